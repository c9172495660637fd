//! The variable `fabric`, and what `validate` knows cannot work. None of this needs a switch.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::files::{Files, edited, leaf};

const DESIGN: &str = "group_vars/network.yml";

pub fn example() -> Files {
    let (files, source) = (Files::of(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/fabric-design"));
    for name in ["hosts.yml", DESIGN, "group_vars/border.yml"] {
        files.write(name, fs::read(source.join(name)).unwrap());
    }
    files
}

/// Each switch's Config DB and FRR.
fn rendered(files: &Files) -> BTreeMap<String, String> {
    files.run("render --out out").succeeds();
    let folders =
        fs::read_dir(files.path("out")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let both =
        |name: &str| ["config_db.json", "frr.conf"].map(|file| files.read(&format!("out/{name}/{file}"))).concat();
    folders.filter(|name| !name.contains('.')).map(|name| (name.clone(), both(&name))).collect()
}

fn changed_by(old: &str, new: &str) -> Vec<String> {
    let files = example();
    let before = rendered(&files);
    files.write(DESIGN, edited(&files.read(DESIGN), old, new));
    rendered(&files).into_iter().filter(|(name, text)| before[name] != *text).map(|(name, _)| name).collect()
}

#[test]
fn the_example_is_short_clean_and_takes_no_escape_hatch() {
    let files = example();
    files.run("validate").succeeds().says("10 switches valid, 0 warnings.");
    let text = ["hosts.yml", DESIGN, "group_vars/border.yml"].map(|name| files.read(name)).concat();
    assert!(text.lines().count() < 70 && !text.contains("_extra"));

    let switches = rendered(&files);
    for (switch, has, lacks) in [
        (
            "Leaf02",
            ["router bgp 65101", "\"src_ip\": \"192.0.2.201\"", "\"1|PortChannel1\"", "Vlan300|PortChannel9999"],
            "Vlan200",
        ),
        (
            "Leaf08",
            [
                "router bgp 65107 vrf Vrf_web",
                "Ethernet48.10|198.51.100.2/31",
                "frr_mgmt_framework_config",
                "tacacs+,local",
            ],
            "Vlan100",
        ),
        ("Spine02", ["router bgp 65000", "bgp router-id 192.0.2.102", "neighbor FABRIC bfd", "l2vpn evpn"], "VXLAN"),
    ] {
        assert!(
            has.iter().all(|part| switches[switch].contains(part)) && !switches[switch].contains(lacks),
            "{}",
            switches[switch]
        );
    }
    let of_pair = ["Vlan3001|PortChannel9999", "Vlan4001|10.255.255.255/31"];
    assert!(of_pair.iter().all(|part| switches["Leaf08"].contains(part)) && !switches["Leaf02"].contains("Vlan4001"));
    assert_eq!(switches["Leaf08"].matches("neighbor 10.255.255.254 activate").count(), 4);
    let cabling = files.read("out/cabling.csv");
    assert_eq!(cabling.lines().count(), 1 + 16 + 8 + 6, "{cabling}");
    assert!(cabling.contains("Spine02,Ethernet4,Leaf02,Ethernet68\n") && cabling.contains("Leaf06,Ethernet0,db1,\n"));
    assert_eq!(files.read("out/fabric.svg").matches("<path").count(), 16 + 8);
}

#[test]
fn the_derived_variables_render_as_the_design_does() {
    let files = example();
    fs::remove_file(files.path("group_vars/border.yml")).unwrap();
    let designed = rendered(&files);
    for name in designed.keys() {
        files.write(&format!("host_vars/{name}.yml"), files.read(&format!("out/{name}/derived_variables.yml")));
    }
    assert_eq!(rendered(&files), designed, "on top of the design");
    files.write(DESIGN, format!("aaa:{}", files.read(DESIGN).split_once("\naaa:").unwrap().1));
    assert_eq!(rendered(&files), designed, "without it");
    assert!(!files.path("out/Leaf01/derived_variables.yml").exists());
}

#[test]
fn a_line_changes_only_the_switches_that_it_is_about() {
    let network = "gateways: [10.2.0.1/24]},\n";
    assert_eq!(changed_by(network, &format!("{network}        {{vid: 201, vni: 10201}},\n")), [""; 0]);
    assert_eq!(changed_by("tagged: [200]", "tagged: '100,200'"), ["Leaf05", "Leaf06"]);
    let server = "  servers:\n    - {name: new, ports: [Leaf04:Ethernet1, Leaf04:Ethernet2], tagged: 100}\n";
    assert_eq!(changed_by("  servers:\n", server), ["Leaf04"]);
    assert_eq!(changed_by("{Leaf01: 1, Leaf02: 2,", "{Leaf02: {id: 2}, Leaf01: 1,"), [""; 0]);
}

#[test]
fn a_mistake_is_shown_at_the_designs_own_line() {
    let cases = [
        ("Leaf03: 3,", "Leaf03: 2,", "id 2 is declared twice", 7),
        ("Leaf03: 3,", "Leaf03: 300,", "192.0.2.0/24 has no address for id 300", 7),
        ("Spine02: 102", "Spine02: 102, Spine3: 103", "Spine3 is not among the switches", 6),
        ("leaves: 65100", "leaves: 64999", "gives Leaf01 the spines' AS", 7),
        ("vtep: 192.0.2.203", "vtep: 192.0.2.4", "is the router id of Leaf04", 10),
        ("[Leaf03, Leaf04]", "[Leaf03]", "a pair has two leaves", 10),
        ("Spine01:Ethernet4]", "Spine01:Ethernet0]", "Spine01:Ethernet0 has two cables", 15),
        ("Spine01:Ethernet4]", "Spine1:Ethernet4]", "Spine1 is not in `fabric.spines`", 15),
        ("Spine01:Ethernet4]", "Leaf01:Ethernet9]", "have one AS", 15),
        ("Spine01:Ethernet4]", "Spine01]", "must be a switch and a port", 15),
        ("vni: 10200", "vni: 5001", "VNI 5001 is declared twice", 28),
        ("vid: 200,", "vid: 100-200,", "several VLANs cannot share a gateway", 28),
        (
            "vni: 10200, gateways: [10.2.0.1/24]}",
            "vni: 10200, gateways: [10.2.0.1/24]}, {vid: 9, vni: 9, gateways: [10.2.0.2/25]}",
            "overlaps 10.2.0.1/24",
            28,
        ),
        ("vid: 200, vni: 10200, gateways: [10.2.0.1/24]", "vid: 200-203, vni: 16777214", "would pass 16777215", 28),
        ("vid: 3002", "vid: 4094", "this pair talks in VLAN 4094", 9),
        ("  gwmac: 02:00:00:00:00:01\n", "\n", "gateways need `fabric.gwmac`", 25),
        ("tagged: [200]", "tagged: [201]", "no network has VLAN 201", 38),
        ("tagged: [200]", "tagged: [300]", "db1 has VLAN 300 twice", 38),
        ("Leaf06:Ethernet0]", "Leaf07:Ethernet0]", "db1 is on Leaf05 and Leaf07, which are no pair", 38),
        ("  bfd: true", "  bdf: true", "`fabric` has no key `bdf`", 5),
        // These are found in the derived variables.
        ("[10.3.0.1/24]", "[10.3.0.1/24, 10.3.0.1/25]", "address 10.3.0.1 is declared twice", 31),
        ("  bfd: true", "  mtu: 1500", "VXLAN needs 1550", 14),
    ];
    for (old, new, message, line) in cases {
        let files = example();
        files.write(DESIGN, edited(&files.read(DESIGN), old, new));
        files.run("validate").says(message).says(&format!("{DESIGN}:{line}:")).omits(" 0 warnings");
    }
}

#[test]
fn the_variables_of_a_switch_go_on_top() {
    let files = example();
    let own = "hostname: rack1\nports: [{name: Ethernet0, speed: 10G}]\nvlans: [{vid: 100, members: [Ethernet9]}, {vid: 7}, {vid: 200}]\n";
    files.write("host_vars/Leaf01.yml", format!("{own}bgp: {{asn: 65101, networks: [10.9.0.0/16]}}"));
    let text = &rendered(&files)["Leaf01"];
    let expected = [
        "hostname rack1",
        "\"speed\": \"10000\"",
        "Vlan100|Ethernet9",
        "map_10200_Vlan200",
        "Vlan100|PortChannel1",
        "\"Vlan7\"",
        "network 10.9.0.0/16",
    ];
    assert!(expected.iter().all(|part| text.contains(part)), "{text}");

    files.write("host_vars/Leaf01.yml", "vxlan:\n  tun_maps: [{vid: 100, vni: 9}]");
    let output =
        files.run("validate").fails().says("`vxlan.tun_maps.vni` contradicts the design, which makes it `10100`");
    output.says("host_vars/Leaf01.yml:2:").says(&format!("{DESIGN}:25:"));

    // Somebody's own variable of that name is no design.
    Files::of(&[&format!("fabric: {{name: west, asn: 7, leaves: [a]}}\n{}", leaf(1))])
        .run("validate")
        .succeeds()
        .says("0 warnings");
}

#[test]
fn ranges_declare_many_vlans() {
    let ranges = "router_id: 198.51.100.1\nvlans: [{vid: '7,200-202', members: [Ethernet0]}]\n\
                  vxlan: {vtep: v, nvo: n, tun_maps: [{vid: 200-202, vni: 1200}]}";
    let [db, ..] = Files::of(&[ranges]).rendered();
    assert!(["Vlan7|Ethernet0", "Vlan201|Ethernet0", "map_1202_Vlan202"].iter().all(|key| db.contains(key)), "{db}");
    for wrong in ["202-200", "1-5", "7,,8", "2-4094,2-4094"] {
        Files::of(&[&ranges.replace("7,200-202", wrong)]).run("validate").fails().says("`vlans.vid` must be VLAN ids");
    }
}

#[test]
fn validate_knows_what_cannot_work_on_one_switch() {
    let group = |settings: &str| format!("  peer_groups: [{{name: G, {settings}}}]\n  neighbors:\n");
    let tacacs = "tacacs: {passkey: k3y, servers: [192.0.2.9]}";
    let list = |entries: &str| format!("prefix_lists: [{{name: L, entries: [{entries}]}}]\nsnmp:");
    let cases = [
        ("min_links: 1", "min_links: 3".into(), "needs 3 members to be up, and has 2"),
        (
            "ports:\n",
            "ports:\n  - {name: Ethernet2, speed: 10G}\n  - {name: Ethernet3, speed: 25G}\n".into(),
            "have two speeds",
        ),
        ("ports:\n", "ports:\n  - {name: Ethernet2, mtu: 1500}\n".into(), "runs with the MTU of PortChannel01"),
        ("ports:\n", "ports:\n  - {name: Ethernet64, mtu: 1500}\n".into(), "has MTU 1500, and VXLAN needs 1550"),
        ("  - vid: 99\n", "  - vid: 99\n  - {vid: 7, dhcp_servers: [192.0.2.9]}\n".into(), "VLAN 7 has no interface"),
        (", unfiltered: true", String::new(), "external peer 10.1.0.1 has no policy, so it exchanges nothing"),
        ("unfiltered: true", "route_map_in: X".into(), "route map X is not in `route_maps`"),
        ("unfiltered: true", "peer_group: G".into(), "peer group G is not in"),
        ("remote_as: 64999, ", String::new(), "`bgp.neighbors.remote_as` is missing"),
        ("  neighbors:\n", group("listen: [10.9.0.0/24]"), "group G needs `remote_as`"),
        ("  neighbors:\n", group("remote_as: 1, listen: [10.9.0.0/24, 10.9.0.0/16]"), "ranges to listen on overlap"),
        (
            "  neighbors:\n",
            group("remote_as: 1") + "    - {address: 10.9.0.1, peer_group: G, remote_as: 2}\n",
            "another `remote_as`",
        ),
        ("  neighbors:\n", group("remote_as: internal, ebgp_multihop: 2"), "has a peer in the switch's own AS"),
        ("password: peer-s3cret", "passwort: two s3cret words".into(), "Did you mean `password`?"),
        ("unfiltered: true", "bfd: true".into(), "drops BFD that is sent to 10.1.0.0"),
        ("snmp:", "frr_extra: [router bgp 65009]\nsnmp:".into(), "the switch's AS is 65001"),
        (
            "snmp:",
            "frr_extra: [router bgp 65001, ' neighbor FABRIC route-map X in']\nsnmp:".into(),
            "route map X is not in",
        ),
        ("snmp:", "route_maps: [{name: M, entries: [{prefix_list: L}]}]\nsnmp:".into(), "prefix list L is not in"),
        (
            "snmp:",
            "route_maps: [{name: M, entries: [{seq: 20}, {seq: 10}]}]\nsnmp:".into(),
            "number 10 cannot follow 20",
        ),
        ("snmp:", list("{prefix: 10.0.0.0/16, le: 8}"), "no network inside 10.0.0.0/16"),
        ("snmp:", list("10.0.0.0/16, '2001:db8::/32'"), "a prefix list has one family"),
        ("snmp:", "community_lists: [{name: C, communities: ['1:70000']}]\nsnmp:".into(), "must be a community"),
        ("snmp:", "subinterfaces: [{parent: Ethernet0, vid: 5}]\nsnmp:".into(), "both a VLAN's member and routed"),
        ("snmp:", "dns: {servers: [192.0.2.53]}\nsnmp:".into(), "does not read name servers"),
        ("snmp:", "aaa: {login: [tacacs+, local]}\nsnmp:".into(), "`tacacs+` has no server"),
        ("snmp:", format!("aaa: {{login: [tacacs+, radius], {tacacs}}}\nsnmp:"), "no rules for this list"),
        ("snmp:", "aaa: {tacacs: {passkey: 'two s3cret words'}}\nsnmp:".into(), "must be a shared secret"),
    ];
    for (old, new, message) in cases {
        Files::of(&[&edited(&leaf(1), old, &new)]).run("validate").says(message).omits("s3cret words");
    }
}

#[test]
fn validate_knows_what_cannot_work_between_switches() {
    let spine = |asn: u32, rest: &str| {
        format!("router_id: 198.51.100.9\nbgp: {{asn: {asn}, fabric_ports: [Ethernet0]{rest}}}\n")
    };
    let sound = spine(65000, ", fabric_af: [l2vpn_evpn]");
    let cable = |ours: &str| format!("{sound}ports: [{{name: Ethernet0, peer: 'leaf1:Ethernet49', {ours}}}]");
    let cases = [
        (leaf(2), spine(65001, ", fabric_af: [l2vpn_evpn]"), "leaf leaf1 has the AS of spine leaf3"),
        (leaf(2), spine(65000, ""), "spine leaf3 does not pass EVPN"),
        (leaf(2), cable("fec: none"), "have different FEC"),
        (leaf(2), cable("speed: 10G"), "have different speeds"),
        (
            edited(&leaf(2), "    - {vid: 10, vni: 1010}\n", ""),
            sound.clone(),
            "VLAN 10 has a VNI on leaf1, but none on leaf2",
        ),
        (edited(&leaf(2), "  - vid: 10\n", "  - vid: 10\n    mtu: 9216\n"), sound.clone(), "VXLAN needs 9266"),
        (
            edited(&leaf(2), "  nvo: nvo\n", "  nvo: nvo\n  address: 198.51.100.1\n"),
            sound.clone(),
            "both have address 198.51.100.1",
        ),
        (leaf(2), sound, "3 switches valid, 0 warnings"),
    ];
    for (second, third, message) in cases {
        Files::of(&[&leaf(1), &second, &third]).run("validate").says(message);
    }

    let files = example();
    files.write("host_vars/Leaf05.yml", "static_routes: [{prefix: 0.0.0.0/0, next_hop: 10.2.0.9, vrf: Vrf_db}]");
    files.run("validate").succeeds().says("the other half of the pair drops what only this one reaches in Vrf_db");
    for (own, message) in [
        ("portchannels: [{name: PortChannel1, fallback: true}]", "cannot have `fallback` in an MC-LAG"),
        ("vlans: [{vid: 7, members: [PortChannel1]}]", "VLAN 7 must cross the peer link"),
        (
            "vlans: [{vid: 7}]\nvxlan: {tun_maps: [{vid: 7, vni: 7}]}",
            "the pair Leaf01 and Leaf02 has different `vxlan.tun_maps`",
        ),
        ("mclag: {domain: 2}", "has different `domain`"),
    ] {
        files.write("host_vars/Leaf01.yml", own);
        files.run("validate").fails().says(message);
    }
}

#[test]
fn only_an_outsider_needs_a_policy() {
    let peer = |address: &str| {
        edited(&leaf(1), "  neighbors:\n", &format!("  neighbors:\n    - {{address: {address}, remote_as: 65002}}\n"))
    };
    let frr = |variables: &str| Files::of(&[variables, &leaf(2)]).rendered()[1].clone();
    assert!(!frr(&peer("198.51.100.2")).contains("DENY"));
    let outsider = peer("198.51.100.77");
    assert_eq!(frr(&outsider).matches("neighbor 198.51.100.77 route-map GLEBE_DENY_ALL").count(), 2);
    let by_hand = "frr_extra: |\n  ip prefix-list L permit any\n  router bgp 65001\n   address-family ipv4 unicast\n    \
                   neighbor 198.51.100.77 prefix-list L in\n";
    let text = frr(&(outsider + by_hand));
    assert!(text.contains("GLEBE_DENY_ALL out") && !text.contains("GLEBE_DENY_ALL in"), "{text}");
}
