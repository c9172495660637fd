about: A link between two regions. It has no name, so the set runs only in a project that has no link yet.
inputs: { Region: cn-bj2, Peer: hk }

steps:
  - { call: list_udpns, check: [[., len_eq, 0]], extract: { Before: . } }
  - { call: allocate_udpn, with: { Peer1: $Region, Peer2: $Peer, Bandwidth: 2 }, body: { ChargeType: Dynamic }, extract: { Link: UDPNId } }
  - { call: list_udpns, until: [[., len_eq, 1]], extract: { Links: . } }
  - { call: set_udpn_bandwidth, with: { UDPNId: "${search_value($Links, 'Bandwidth', 2, 'UDPNId')}", Bandwidth: 3 } }
  - { call: list_udpns, with: { UDPNId: $Link }, check: [[0.Bandwidth, eq, 3], [0.Peer1, contained_by, [$Region, $Peer]]] }

# `$Before` is set only if there was no link, so one that is there now is the set's own.
cleanup:
  - { call: list_udpns, only_if: [$Before, len_eq, 0], find: [., ChargeType, Dynamic], until: [[Peer1, contained_by, [$Region, $Peer]], [Peer2, contained_by, [$Region, $Peer]]], extract: { Link: UDPNId } }
  - { call: release_udpn, with: { UDPNId: $Link } }
  - { call: list_udpns, with: { UDPNId: $Link }, until: [[., len_eq, 0]] }
