router_id: "10.255.1.{{ number }}"
bgp:
  asn: "6500{{ number }}"
  fabric_ports: [Ethernet64, Ethernet68]
  fabric_af: [l2vpn_evpn]
ports:
  - name: Ethernet0
    host: "host{{ number }}"
vlans:
  - vid: 200
    members:
      - port: Ethernet0
vxlan:
  vtep: vtep
  nvo: nvo
  tun_maps:
    - { vid: 200, vni: 10200 }
