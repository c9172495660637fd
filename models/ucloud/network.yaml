# VPCs, subnets, firewalls, EIPs and links between regions: a part of ../ucloud.yaml.
types:
  Vpc:
    doc: A private network. Its remark is never shown.
    fields: { VPCId: string, Name: string, Tag: string, Network: [string] }
  Subnet:
    doc: A range of a VPC.
    fields:
      SubnetId: string
      SubnetName: string
      Tag: string
      Remark: string
      VPCId: string
      VPCName: string
      Subnet: string
      Netmask: integer
      Gateway: string
  Firewall:
    doc: Rules for the traffic that reaches hosts from the internet.
    fields: { FWId: string, Name: string, Tag: string, Remark: string, ResourceCount: integer, Rule: [FirewallRule] }
  FirewallRule:
    doc: One of those rules.
    fields: { ProtocolType: string, DstPort: string, SrcIP: string, RuleAction: string, Priority: string, Remark: string }
  Resource:
    doc: What a firewall guards, or what an EIP is bound to.
    fields: { ResourceID: string, ResourceType: string }
  Eip:
    doc: A public address.
    fields:
      EIPId: string
      Name: string
      Tag: string
      Remark: string
      EIPAddr: [EipAddress]
      Bandwidth: integer
      PayMode: string
      ChargeType: string
      Resource: Resource
  EipAddress:
    doc: An EIP's address and its line.
    fields: { IP: string, OperatorName: string }
  NewEips:
    doc: The EIPs that were bought.
    fields: { EIPSet: [Eip] }
  Udpn:
    doc: A private link between two regions, which come in either order.
    fields: { UDPNId: string, Peer1: string, Peer2: string, Bandwidth: integer, ChargeType: string }
  Labels:
    doc: Labels to write. One that is empty stays as it is.
    fields: { Name: string, Tag: string, Remark: string }
  Terms:
    doc: How something is paid for.
    fields: { ChargeType: string, Quantity: integer }

operations:
  list_vpcs: { action: DescribeVPC, given: { VPCIds: [string] }, page: [DataSet, VPCId], reply: Vpc, gone: [4210], repeat: safe }
  create_vpc: { action: CreateVPC, given: { Network: [string] }, body: Labels, reply: Vpc, repeat: recoverable }
  add_vpc_ranges: { action: AddVPCNetwork, given: { VPCId: string, Network: [string] }, reply: Done, repeat: recoverable }
  keep_vpc_ranges: { doc: It removes the others., action: UpdateVPCNetwork, given: { VPCId: string, Network: [string] }, reply: Done, repeat: recoverable }
  delete_vpc: { action: DeleteVPC, given: { VPCId: string }, reply: Done, gone: [4210], repeat: recoverable }

  list_subnets: { action: DescribeSubnet, given: { SubnetIds: [string] }, page: [DataSet, SubnetId], reply: Subnet, gone: [4210], repeat: safe }
  create_subnet:
    action: CreateSubnet
    given: { VPCId: string, Subnet: string, Netmask: integer, SubnetName: string }
    body: Labels
    reply: Subnet
    repeat: recoverable
  relabel_subnet: { doc: The remark cannot change., action: UpdateSubnetAttribute, given: { SubnetId: string }, body: Labels, reply: Done, repeat: recoverable }
  delete_subnet:
    doc: It is refused for a while after its last host has gone.
    action: DeleteSubnet
    given: { SubnetId: string }
    reply: Done
    busy: [4411]
    gone: [4210]
    repeat: recoverable

  list_firewalls: { action: DescribeFirewall, query: { FWId: string }, page: [DataSet, FWId], reply: Firewall, gone: [4600, 54002], repeat: safe }
  list_firewalls_of_host:
    action: DescribeFirewall
    fixed: { ResourceType: uhost }
    given: { ResourceId: string }
    page: [DataSet, FWId]
    reply: Firewall
    gone: [54002]
    repeat: safe
  list_guarded: { action: DescribeFirewallResource, given: { FWId: string }, page: [ResourceSet, ResourceID], reply: Resource, gone: [4600, 54002], repeat: safe }
  create_firewall:
    doc: A rule is its protocol, ports, source, action, priority and remark, joined by `|`.
    action: CreateFirewall
    given: { Rule: [string] }
    body: Labels
    reply: Firewall
    repeat: recoverable
  replace_rules: { action: UpdateFirewall, given: { FWId: string, Rule: [string] }, reply: Done, repeat: recoverable }
  relabel_firewall: { action: UpdateFirewallAttribute, given: { FWId: string }, body: Labels, reply: Done, repeat: recoverable }
  guard_host: { action: GrantFirewall, fixed: { ResourceType: uhost }, given: { FWId: string, ResourceId: string }, reply: Done, repeat: recoverable }
  delete_firewall: { action: DeleteFirewall, given: { FWId: string }, reply: Done, gone: [4600, 54002], repeat: recoverable }

  list_eips: { action: DescribeEIP, given: { EIPIds: [string] }, page: [EIPSet, EIPId], reply: Eip, repeat: safe }
  allocate_eip:
    action: AllocateEIP
    given: { Name: string, Tag: string, OperatorName: string, Bandwidth: integer, PayMode: string }
    body: Terms
    reply: NewEips
    repeat: recoverable
  bind_eip: { action: BindEIP, fixed: { ResourceType: uhost }, given: { EIPId: string, ResourceId: string }, reply: Done, repeat: recoverable }
  unbind_eip: { action: UnBindEIP, given: { EIPId: string, ResourceType: string, ResourceId: string }, reply: Done, repeat: recoverable }
  set_eip_bandwidth: { action: ModifyEIPBandwidth, given: { EIPId: string, Bandwidth: integer }, reply: Done, repeat: recoverable }
  set_eip_pay_mode: { action: SetEIPPayMode, given: { EIPId: string, PayMode: string, Bandwidth: integer }, reply: Done, repeat: recoverable }
  relabel_eip: { action: UpdateEIPAttribute, given: { EIPId: string }, body: Labels, reply: Done, repeat: recoverable }
  release_eip: { action: ReleaseEIP, given: { EIPId: string }, reply: Done, gone: [8039], repeat: recoverable }

  list_udpns: { action: DescribeUDPN, query: { UDPNId: string }, page: [DataSet, UDPNId], reply: Udpn, repeat: safe }
  allocate_udpn:
    doc: It has no name, and nothing keeps a pair of regions from having several.
    action: AllocateUDPN
    given: { Peer1: string, Peer2: string, Bandwidth: integer }
    body: Terms
    reply: Udpn
    repeat: recoverable
  set_udpn_bandwidth: { action: ModifyUDPNBandwidth, given: { UDPNId: string, Bandwidth: integer }, reply: Done, repeat: recoverable }
  release_udpn: { action: ReleaseUDPN, given: { UDPNId: string }, reply: Done, gone: [4210], repeat: recoverable }
