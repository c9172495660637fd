# The part of ovirt-provider-ovn's API that Glebe uses. `cargo xtask codegen` turns it into a client.
# The format is described in xtask/codegen/src/model.rs.
#
# Ids cannot be chosen and names are not unique, so every POST can make a duplicate.
name: the OVN provider
output: crates/ovirt/src/ovn
parts: [ovn/networks.yaml]

types:
  Nothing:
    doc: The reply to a deletion.
    fields: {}

  Port:
    doc: Where a NIC joins a network.
    one: port
    list: ports
    fields:
      id: string
      name: string
      network_id: string
      mac_address: string
      device_id: string
      device_owner: string
      admin_state_up: boolean
      fixed_ips: [FixedIp]
      port_security_enabled: boolean
      security_groups: strings
  FixedIp:
    doc: A port's address. Despite the name, a dynamic one reads the same.
    fields: { subnet_id: string, ip_address: string }

operations:
  list_ports:
    request: GET /ports
    query: { device_id: string, network_id: string }
    reply: Ports
    repeat: safe
  add_port:
    doc: A refusal may leave the port behind.
    request: POST /ports
    body: OnePort
    reply: OnePort
    repeat: recoverable
  update_port:
    doc: Without `fixed_ips` it makes the address dynamic, and with the port's own address it is refused.
    request: PUT /ports/{port}
    body: OnePort
    reply: OnePort
    repeat: recoverable
  remove_port: { request: "DELETE /ports/{port}", reply: Nothing, repeat: recoverable }
