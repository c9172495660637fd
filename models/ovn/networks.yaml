# Networks, subnets and security groups: a part of ../ovn.yaml.
types:
  Network:
    doc: A logical switch.
    one: network
    list: networks
    fields:
      id: string
      name: string
      port_security_enabled: boolean
      mtu: integer
      "provider:network_type": string
      "provider:physical_network": string
      "provider:segmentation_id": integer
  Subnet:
    doc: The addresses of a network, which has at most one.
    one: subnet
    list: subnets
    fields:
      id: string
      name: string
      network_id: string
      cidr: string
      gateway_ip: string
      ip_version: integer
      dns_nameservers: [string]
  SecurityGroup:
    doc: Rules that ports can be put under.
    one: security_group
    list: security_groups
    fields: { id: string, name: string, description: string, security_group_rules: [SecurityGroupRule] }
  SecurityGroupRule:
    doc: Traffic that a group allows. For ICMP, the two port numbers are the type and the code.
    one: security_group_rule
    fields:
      id: string
      security_group_id: string
      direction: string
      ethertype: string
      protocol: string
      port_range_min: integer
      port_range_max: integer
      remote_ip_prefix: string
      remote_group_id: string

operations:
  list_networks: { request: GET /networks, reply: Networks, repeat: safe }
  update_network:
    doc: Without the `provider` fields it cuts the link to the physical network.
    request: PUT /networks/{network}
    body: OneNetwork
    reply: OneNetwork
    repeat: safe
  remove_network:
    doc: It takes the subnet along.
    request: DELETE /networks/{network}
    reply: Nothing
    repeat: recoverable

  list_subnets: { request: GET /subnets, reply: Subnets, repeat: safe }
  add_subnet: { request: POST /subnets, body: OneSubnet, reply: OneSubnet, repeat: recoverable }
  update_subnet:
    doc: It passes over empty values, and keeps only the first DNS server.
    request: PUT /subnets/{subnet}
    body: OneSubnet
    reply: OneSubnet
    repeat: safe
  remove_subnet:
    doc: It also succeeds while ports have addresses in it.
    request: DELETE /subnets/{subnet}
    reply: Nothing
    repeat: recoverable

  list_security_groups: { request: GET /security-groups, reply: SecurityGroups, repeat: safe }
  add_security_group:
    doc: The group begins with two rules, which let all IPv4 and IPv6 traffic out.
    request: POST /security-groups
    body: OneSecurityGroup
    reply: OneSecurityGroup
    repeat: recoverable
  update_security_group:
    doc: It needs the name, and passes over an empty description.
    request: PUT /security-groups/{group}
    body: OneSecurityGroup
    reply: OneSecurityGroup
    repeat: safe
  remove_security_group:
    doc: It also succeeds while a rule of another group names it, after which no group can be listed.
    request: DELETE /security-groups/{group}
    reply: Nothing
    repeat: recoverable
  add_security_group_rule:
    { request: POST /security-group-rules, body: OneSecurityGroupRule, reply: OneSecurityGroupRule, repeat: recoverable }
  remove_security_group_rule: { request: "DELETE /security-group-rules/{rule}", reply: Nothing, repeat: recoverable }
