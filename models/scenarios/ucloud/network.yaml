about: A VPC with a subnet, a firewall and an EIP, each changed in every way that it can be.
inputs: { Zone: cn-bj2-02, Line: Bgp }
variables:
  Net: "10.${random_int(100, 200)}"
  Started: "${timedelta(get_timestamp(10), -1, 'hours')}"

steps:
  - { call: get_zones, find: [Regions, Zone, $Zone], extract: { Region: Region } }
  - { call: get_projects, check: [[ProjectSet, len_ge, 1], [ProjectSet.0.ProjectId, startswith, org-]] }
  - { call: list_images, check: [[., len_ge, 1], [0.Zone, startswith, $Region]] }

  - { call: create_vpc, with: { Network: [$Net.0.0/16] }, body: { Name: $Prefix }, extract: { Vpc: VPCId } }
  - { call: add_vpc_ranges, with: { VPCId: $Vpc, Network: [192.168.0.0/20] } }
  - { call: list_vpcs, with: { VPCIds: [$Vpc] }, until: [[0.Network, contains, 192.168.0.0/20]] }
  - { call: keep_vpc_ranges, with: { VPCId: $Vpc, Network: [$Net.0.0/16] } }
  - { call: list_vpcs, with: { VPCIds: [$Vpc] }, check: [[0.Network, len_eq, 1]] }
  - { call: create_subnet, with: { VPCId: $Vpc, Subnet: $Net.1.0, Netmask: 24, SubnetName: $Prefix }, body: { Tag: glebe-new } }
  - { call: list_subnets, with: { SubnetIds: [] }, find: [., VPCId, $Vpc], until: [[Tag, eq, glebe-new]], extract: { Subnet: SubnetId } }
  - { call: relabel_subnet, with: { SubnetId: $Subnet }, body: { Tag: Default } }
  - { call: list_subnets, with: { SubnetIds: [$Subnet] }, check: [[0.Tag, eq, Default], [0.Netmask, eq, 24], [0.Gateway, eq, $Net.1.1]] }

  - { call: create_firewall, with: { Rule: ["TCP|22|10.0.0.0/8|ACCEPT|HIGH"] }, body: { Name: $Prefix }, extract: { Firewall: FWId } }
  - { call: replace_rules, with: { FWId: $Firewall, Rule: ["UDP|53-54|10.0.0.0/8|DROP|LOW|why"] } }
  - { call: relabel_firewall, with: { FWId: $Firewall }, body: { Remark: made after $Started } }
  - { call: list_firewalls, with: { FWId: $Firewall }, until: [[0.Rule, len_eq, 1], [0.Rule.0.DstPort, eq, 53-54], [0.Remark, endswith, $Started]] }

  - call: allocate_eip
    with: { Name: $Prefix, Tag: glebe-new, OperatorName: $Line, Bandwidth: 1, PayMode: Bandwidth }
    body: { ChargeType: Dynamic }
    extract: { Eip: EIPSet.0.EIPId }
  - { call: set_eip_bandwidth, with: { EIPId: $Eip, Bandwidth: 2 } }
  - { call: list_eips, with: { EIPIds: [$Eip] }, until: [[0.Bandwidth, eq, 2]] }
  - { call: set_eip_pay_mode, with: { EIPId: $Eip, PayMode: Traffic, Bandwidth: 3 } }
  - { call: relabel_eip, with: { EIPId: $Eip }, body: { Tag: Default } }
  - { call: list_eips, with: { EIPIds: [$Eip] }, check: [[0.PayMode, eq, Traffic], [0.Bandwidth, eq, 3], [0.Tag, eq, Default]] }

# Each object is looked for by name, in case the reply with its id was lost.
cleanup:
  - { call: list_eips, with: { EIPIds: [] }, find: [., Name, $Prefix], until: [], extract: { Eip: EIPId } }
  - { call: release_eip, with: { EIPId: $Eip } }
  - { call: list_firewalls, find: [., Name, $Prefix], until: [], extract: { Firewall: FWId } }
  - { call: delete_firewall, with: { FWId: $Firewall } }
  - { call: list_subnets, with: { SubnetIds: [] }, find: [., SubnetName, $Prefix], until: [], extract: { Subnet: SubnetId } }
  - { call: delete_subnet, with: { SubnetId: $Subnet } }
  - { call: list_vpcs, with: { VPCIds: [] }, find: [., Name, $Prefix], until: [], extract: { Vpc: VPCId } }
  - { call: delete_vpc, with: { VPCId: $Vpc } }
  - { call: list_vpcs, with: { VPCIds: [$Vpc] }, until: [[., len_eq, 0]] }
