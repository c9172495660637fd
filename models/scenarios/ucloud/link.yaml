about: A link between two regions. It has no name, so the set runs only in a project that has no link yet.
inputs: { Region: cn-bj2, Peer: hk }
variables:
  Link: unknown
  Bandwidth: "${random_int(3, 9)}"

steps:
  - { call: list_udpns, check: [[., len_eq, 0]], extract: { Before: . } }
  - call: allocate_udpn
    with: { Peer1: $Region, Peer2: $Peer, Bandwidth: $Bandwidth }
    body: { ChargeType: Dynamic }
    extract: { Link: UDPNId }
  - { call: list_udpns, with: { UDPNId: $Link }, until: [[0.Peer1, contained_by, [$Region, $Peer]]], extract: { Links: . } }
  - { call: set_udpn_bandwidth, with: { UDPNId: $Link, Bandwidth: "${calculate('-', search_value($Links, 'UDPNId', $Link, 'Bandwidth'), 1)}" } }
  - { call: list_udpns, with: { UDPNId: $Link }, until: [[0.Bandwidth, lt, $Bandwidth]] }

# Without its id, a link is the set's own only if there was none before, and it has the set's regions and its bandwidth.
cleanup:
  - call: list_udpns
    only_if: ["${concat($Before, $Link)}", eq, "[]unknown"]
    find: [., Bandwidth, $Bandwidth]
    until: [[Peer1, contained_by, [$Region, $Peer]], [Peer2, contained_by, [$Region, $Peer]]]
    extract: { Link: UDPNId }
  - { call: release_udpn, with: { UDPNId: $Link }, only_if: [$Link, ne, unknown] }
  - { call: list_udpns, with: { UDPNId: $Link }, until: [[., len_eq, 0]] }
