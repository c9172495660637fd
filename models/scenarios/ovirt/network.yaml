about: A logical network with a vNIC profile. No host is required to have it.
inputs: { Cluster: Default }

steps:
  - { call: list_clusters, find: [cluster, name, $Cluster], extract: { ClusterId: id, DataCenter: data_center.id } }
  - { call: add_network, body: { name: $Prefix, data_center: { id: $DataCenter } }, extract: { Network: id } }
  - { call: update_network, with: { network: $Network }, body: { mtu: 1400 } }
  - { call: get_network, with: { network: $Network }, check: [[mtu, eq, 1400]] }
  - { call: attach_network, with: { cluster: $ClusterId }, body: { id: $Network, required: false } }
  - { call: list_cluster_networks, with: { cluster: $ClusterId }, find: [network, id, $Network], check: [[required, eq, false]] }
  - { call: add_vnic_profile, body: { name: $Prefix-2, network: { id: $Network } }, extract: { Profile: id } }
  - { call: update_vnic_profile, with: { profile: $Profile }, body: { description: changed } }
  - { call: get_vnic_profile, with: { profile: $Profile }, check: [[description, eq, changed]] }
  - { call: remove_vnic_profile, with: { profile: $Profile } }
  - { call: detach_network, with: { cluster: $ClusterId, network: $Network } }

cleanup:
  - { call: list_networks, find: [network, name, $Prefix], extract: { Network: id } }
  - { call: remove_network, with: { network: $Network } }
  - { call: get_network, with: { network: $Network }, until_gone: true }
