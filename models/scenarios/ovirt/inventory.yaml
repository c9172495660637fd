about: What Glebe reads of an engine before it plans. It writes nothing.
inputs: { Cluster: Default, Template: debian12, Storage: data1, Vnic_profile: ovirtmgmt }

steps:
  - { call: get_api, check: [[product_info.name, ne, ""]] }
  - { call: list_clusters, find: [cluster, name, $Cluster], extract: { ClusterId: id, DataCenter: data_center.id } }
  - { call: list_data_centers, find: [data_center, id, $DataCenter] }
  - { call: list_hosts, find: [host, cluster.id, $ClusterId], check: [[memory, gt, 0], [cpu.topology.sockets, ge, 1]] }
  - { call: list_hosts_following, with: { follow: nics }, find: [host, cluster.id, $ClusterId], check: [[nics.host_nic, len_ge, 1]] }
  - { call: list_storage_domains, find: [storage_domain, name, $Storage], check: [[type, eq, data], [available, gt, 0]] }
  - { call: list_operating_systems, find: [operating_system, name, other] }
  - { call: list_templates, find: [template, name, $Template], extract: { TemplateId: id } }
  - { call: get_template, with: { template: $TemplateId }, check: [[status, eq, ok], [version.version_number, ge, 1]] }
  - { call: list_template_attachments, with: { template: $TemplateId }, check: [[disk_attachment, len_ge, 1]] }
  - { call: list_template_nics, with: { template: 00000000-0000-0000-0000-000000000000 }, check: [[nic, len_eq, 0]] }
  - { call: list_vnic_profiles, find: [vnic_profile, name, $Vnic_profile], extract: { Network: network.id } }
  - { call: list_networks, find: [network, id, $Network] }
  - { call: list_cluster_networks, with: { cluster: $ClusterId }, check: [[network, len_ge, 1]] }
