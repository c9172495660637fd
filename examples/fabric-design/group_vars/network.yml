fabric:
  loopbacks: 192.0.2.0/24
  asn: {spines: 65000, leaves: 65100}
  gwmac: 02:00:00:00:00:01
  bfd: true
  spines: {Spine01: 101, Spine02: 102}
  leaves: {Leaf01: 1, Leaf02: 2, Leaf03: 3, Leaf04: 4, Leaf05: 5, Leaf06: 6, Leaf07: 7, Leaf08: 8}
  pairs:
    - {leaves: [Leaf01, Leaf02], peer_link: [Ethernet72, Ethernet76], vtep: 192.0.2.201}
    - {leaves: [Leaf03, Leaf04], peer_link: [Ethernet72, Ethernet76], vtep: 192.0.2.203}
    - {leaves: [Leaf05, Leaf06], peer_link: [Ethernet72, Ethernet76], vtep: 192.0.2.205}
    - {leaves: [Leaf07, Leaf08], peer_link: [Ethernet72, Ethernet76], vtep: 192.0.2.207}
  links: [
    [Leaf01:Ethernet64, Spine01:Ethernet0], [Leaf01:Ethernet68, Spine02:Ethernet0],
    [Leaf02:Ethernet64, Spine01:Ethernet4], [Leaf02:Ethernet68, Spine02:Ethernet4],
    [Leaf03:Ethernet64, Spine01:Ethernet8], [Leaf03:Ethernet68, Spine02:Ethernet8],
    [Leaf04:Ethernet64, Spine01:Ethernet12], [Leaf04:Ethernet68, Spine02:Ethernet12],
    [Leaf05:Ethernet64, Spine01:Ethernet16], [Leaf05:Ethernet68, Spine02:Ethernet16],
    [Leaf06:Ethernet64, Spine01:Ethernet20], [Leaf06:Ethernet68, Spine02:Ethernet20],
    [Leaf07:Ethernet64, Spine01:Ethernet24], [Leaf07:Ethernet68, Spine02:Ethernet24],
    [Leaf08:Ethernet64, Spine01:Ethernet28], [Leaf08:Ethernet68, Spine02:Ethernet28],
    ]
  tenants:
    - {name: Vrf_web, vni: 5001, vid: 3001, peer_vid: 4001, networks: [
        {vid: 100, vni: 10100, gateways: [10.1.0.1/24, "2001:db8:1::1/64"], router_advertisements: true},
      ]}
    - {name: Vrf_db, vni: 5002, vid: 3002, networks: [
        {vid: 200, vni: 10200, gateways: [10.2.0.1/24]},
      ]}
    - {name: Vrf_ops, vni: 5003, vid: 3003, networks: [
        {vid: 300, vni: 10300, gateways: [10.3.0.1/24], dhcp_servers: [10.3.0.5]},
      ]}
  servers:
    - name: compute
      untagged: 300
      tagged: [100]
      hosts: {kvm1: [Leaf01:Ethernet0, Leaf02:Ethernet0], kvm2: [Leaf03:Ethernet0, Leaf04:Ethernet0]}
    - {name: db1, ports: [Leaf05:Ethernet0, Leaf06:Ethernet0], untagged: 300, tagged: [200]}
aaa:
  login: [tacacs+, local]
  failthrough: true
  tacacs: {passkey: put-this-in-a-vault, servers: [203.0.113.49]}
