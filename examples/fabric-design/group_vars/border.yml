subinterfaces: [{parent: Ethernet48, vid: 10, vrf: Vrf_web, ipaddr_list: ["{{ outside }}"]}]
prefix_lists: [{name: DEFAULT, entries: [0.0.0.0/0]}, {name: OURS, entries: [10.1.0.0/24]}]
route_maps: [{name: IN, entries: [{prefix_list: DEFAULT}]}, {name: OUT, entries: [{prefix_list: OURS}]}]
bgp:
  neighbors:
    - {address: "{{ provider }}", remote_as: 64500, vrf: Vrf_web, route_map_in: IN, route_map_out: OUT, bfd: true}
