# Every switch. Ansible replaces a mapping whole, so what differs inside one comes from a variable of the role.
ansible_host: "192.0.2.{{ number }}"
ansible_user: admin

hostname: "{{ inventory_hostname }}"
router_id: "198.51.100.{{ number }}"

device:
  type: "{{ device_type }}"
  hwsku: "{{ model }}" # lets `validate` check ports and breakouts without a switch
  mgmt_vrf_enabled: true
  ipaddr: "{{ ansible_host }}/24"
  gwaddr: 192.0.2.254

# Unnumbered eBGP: the links between switches need no addresses.
bgp:
  asn: "{{ asn }}"
  fabric_ports: "{{ fabric_ports }}"
  fabric_af: [l2vpn_evpn]

ntp:
  servers: [192.0.2.251, 192.0.2.252]
  vrf: mgmt

# SSH only from the management network. The first rule that matches wins.
cacl:
  - {protocol: tcp, port: 22, source: 192.0.2.0/24}
  - {protocol: tcp, port: 22, action: drop}
