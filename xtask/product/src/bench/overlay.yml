# The networks of every generated leaf.
vrfs:
  - name: VrfTenant
    vni: 10900
vlans:
  - vid: 10
    members:
      - port: Ethernet0
  - vid: 900
vlan_interfaces:
  - vid: 10
    vrf: VrfTenant
  - vid: 900
    vrf: VrfTenant
vxlan:
  vtep: vtep
  nvo: nvo
  tun_maps:
    - {vid: 10, vni: 10010}
    - {vid: 900, vni: 10900}
sag:
  gwmac: "00:00:5e:00:53:01"
  ipv4:
    status: enable
  vlans:
    - vid: 10
      ipaddr_list:
        - 203.0.113.254/24
snmp:
  location:
    name: hall-1
  communities:
    - name: monitoring
      type: RO
