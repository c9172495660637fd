router_id: "10.255.0.{{ number }}"
bgp:
  asn: 65100
  fabric_ports: [Ethernet0, Ethernet4, Ethernet8]
  fabric_af: [l2vpn_evpn]
