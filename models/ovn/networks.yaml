# Networks, subnets and security groups: a part of ../ovn.yaml.
types:
  Network:
    doc: A logical switch.
    one: network
    list: networks
    fields: { id: string, name: string, port_security_enabled: boolean }
  Subnet:
    doc: The addresses of a network, which has at most one.
    one: subnet
    list: subnets
    fields: { id: string, name: string, network_id: string, cidr: string, gateway_ip: string }
  SecurityGroup:
    doc: Rules that ports can be put under.
    one: security_group
    list: security_groups
    fields: { id: string, name: string }

operations:
  list_networks: { request: GET /networks, reply: Networks, repeat: safe }
  list_subnets: { request: GET /subnets, reply: Subnets, repeat: safe }
  list_security_groups: { request: GET /security-groups, reply: SecurityGroups, repeat: safe }
