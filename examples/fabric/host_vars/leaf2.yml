# A 100G port split into Ethernet48 to Ethernet51, with servers on the first two.
ports:
  - {name: Ethernet48, breakout: 4x25G}

server_ports:
  - {port: Ethernet48, mode: untagged}
  - {port: Ethernet49, mode: untagged}
