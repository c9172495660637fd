# Every leaf carries the same networks. Its host_vars say where the servers are.
device_type: ToRRouter
model: Accton-AS7326-56X
asn: "{{ 64496 + number }}"
fabric_ports: [Ethernet72, Ethernet76] # to spine1 and spine2

vlans:
  - {vid: 100, description: servers, members: "{{ server_ports }}"}
  - {vid: 900, description: routed traffic between leaves}

vrfs:
  - {name: VrfBlue, vni: 10900}

vlan_interfaces:
  - {vid: 100, vrf: VrfBlue}
  - {vid: 900, vrf: VrfBlue}

vxlan:
  vtep: vtep
  nvo: nvo
  tun_maps:
    - {vid: 100, vni: 10100}
    - {vid: 900, vni: 10900}

# A server finds the same gateway on whichever leaf it is plugged into.
sag:
  gwmac: "00:00:5e:00:53:01"
  vlans:
    - {vid: 100, ipaddr_list: [203.0.113.254/24]}
