about: An SDN network with a subnet, a port and a security group. It needs oVirt's OVN provider.
inputs: { Cluster: Default }
variables:
  Net: "10.${random_int(100, 200)}.0"

steps:
  - { call: list_clusters, find: [cluster, name, $Cluster], extract: { DataCenter: data_center.id } }
  - { call: list_network_providers, find: [openstack_network_provider, name, ovirt-provider-ovn], extract: { Provider: id } }
  - { call: add_network, body: { name: $Prefix, data_center: { id: $DataCenter }, external_provider: { id: $Provider } } }
  - { call: ovn.list_networks, find: [networks, name, $Prefix], extract: { Switch: id } }
  - { call: ovn.update_network, with: { network: $Switch }, body: { network: { name: $Prefix, mtu: 1400 } }, check: [[network.mtu, eq, 1400]] }
  - call: ovn.add_subnet
    body: { subnet: { name: $Prefix, network_id: $Switch, cidr: $Net.0/24, ip_version: 4 } }
    extract: { Subnet: subnet.id }
  - { call: ovn.update_subnet, with: { subnet: $Subnet }, body: { subnet: { gateway_ip: $Net.254 } } }
  - { call: ovn.list_subnets, find: [subnets, id, $Subnet], check: [[gateway_ip, eq, $Net.254]] }
  - { call: ovn.add_security_group, body: { security_group: { name: $Prefix } }, extract: { Group: security_group.id } }
  - { call: ovn.update_security_group, with: { group: $Group }, body: { security_group: { name: $Prefix, description: changed } } }
  - call: ovn.add_security_group_rule
    body: { security_group_rule: { security_group_id: $Group, direction: ingress, ethertype: IPv4, protocol: tcp, port_range_min: 22, port_range_max: 22 } }
    extract: { Rule: security_group_rule.id }
  - { call: ovn.list_security_groups, find: [security_groups, id, $Group], check: [[description, eq, changed], [security_group_rules, len_eq, 3]] }
  - { call: ovn.remove_security_group_rule, with: { rule: $Rule } }
  - call: ovn.add_port
    body: { port: { name: $Prefix, network_id: $Switch, mac_address: "56:6f:ff:00:00:01", port_security_enabled: true, security_groups: [$Group] } }
    extract: { Port: port.id }
  - { call: ovn.update_port, with: { port: $Port }, body: { port: { fixed_ips: [{ subnet_id: $Subnet, ip_address: $Net.99 }] } } }
  - { call: ovn.list_ports, with: { network_id: $Switch }, check: [[ports.0.fixed_ips.0.ip_address, eq, $Net.99]] }

cleanup:
  - { call: ovn.list_ports, find: [ports, name, $Prefix], extract: { Port: id } }
  - { call: ovn.remove_port, with: { port: $Port } }
  - { call: ovn.list_security_groups, find: [security_groups, name, $Prefix], extract: { Group: id } }
  - { call: ovn.remove_security_group, with: { group: $Group } }
  - { call: ovn.list_subnets, find: [subnets, name, $Prefix], extract: { Subnet: id } }
  - { call: ovn.remove_subnet, with: { subnet: $Subnet } }
  - { call: list_networks, find: [network, name, $Prefix], extract: { Network: id } }
  - { call: remove_network, with: { network: $Network } }
  - { call: ovn.list_networks, find: [networks, name, $Prefix], extract: { Switch: id } }
  - { call: ovn.remove_network, with: { network: $Switch } }
