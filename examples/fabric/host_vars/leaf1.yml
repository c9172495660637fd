# One server on two bonded links, and one on a single link.
portchannels:
  - {name: PortChannel01, members: [Ethernet0, Ethernet1]}

server_ports:
  - {port: PortChannel01, mode: tagged}
  - {port: Ethernet2, mode: untagged}
