//! `validate`: each mistake is found, named and placed.

use serde_json::Value;

use super::files::{Files, edited, leaf, without};

/// Each problem as `severity file:line message`.
fn problems(files: &Files, arguments: &str) -> Vec<String> {
    let output = files.run(&format!("validate --json{arguments}"));
    let found = output.json()["problems"].as_array().unwrap().clone();
    let has_error = found.iter().any(|problem| problem["severity"] == "error");
    assert_eq!(output.code, Some(has_error.into()), "{output}");
    let describe = |problem: &Value| {
        assert!(problem["hint"].is_string(), "no hint: {problem}");
        let text = |name: &str| problem[name].as_str().unwrap_or_default();
        format!(
            "{} {}:{} {}",
            text("severity"),
            text("file").rsplit('/').next().unwrap(),
            problem["line"],
            text("message")
        )
    };
    found.iter().map(describe).collect()
}

/// Each case edits `leaf2`, and expects a problem of `severity` on the edited line.
fn expect_on_edited_line(severity: &str, cases: &[(&str, &str, &str)]) {
    for (old, new, message) in cases {
        let text = edited(&leaf(2), old, new);
        let line = text[..leaf(2).find(old).unwrap() + new.len()].lines().count();
        let found = problems(&Files::of(&[&leaf(1), &text]), "");
        let is_it = |problem: &String| {
            problem.starts_with(&format!("{severity} leaf2.yml:{line} ")) && problem.contains(message)
        };
        assert!(found.iter().any(is_it), "{new}: expected `{message}` on line {line}, in {found:#?}");
    }
}

#[test]
fn a_fabric_that_uses_every_section_is_clean() {
    Files::of(&[&leaf(1), &leaf(2)]).run("validate").succeeds().says("2 switches valid, 0 warnings.");
}

#[test]
fn wrong_values_are_errors() {
    expect_on_edited_line(
        "error",
        &[
            ("asn: 65002", "asn:", "`bgp.asn` is blank"),
            ("asn: 65002", "asn: 4294967296", "from 1 to 4294967295"),
            ("asn: 65002", "asn: 65000.10", "not `65000.10`"),
            ("- vid: 99", "- vid: 099", "not `099`"),
            ("- vid: 99", "- vid: 4095", "from 2 to 4094"),
            ("- vid: 99", "- mtu: 1500", "`vlans.vid` is missing"),
            ("- vid: 99", "- 99", "each item of `vlans` must be a mapping"),
            ("fabric_af:", "fabric_afs:", "`bgp` has no key `fabric_afs`"),
            ("[l2vpn_evpn]", "l2vpn_evpn", "must be a list"),
            ("[l2vpn_evpn]", "[evpn]", "must be one of"),
            ("198.51.100.2", "198.51.100.2/32", "must be an IPv4 address"),
            ("198.51.100.2", "'2001:db8::2'", "must be an IPv4 address"),
            ("192.0.2.2/24", "192.0.2.2", "with a prefix length"),
            ("192.0.2.2/24", "192.0.2.2/33", "with a prefix length"),
            ("10.10.0.1/24", "10.10.0.0/24", "with a prefix length"),
            ("203.0.113.0/24", "203.0.113.7/24", "must be a network"),
            ("gwaddr: 192.0.2.254", "gwaddr: 192.0.3.254", "cannot be the gateway"),
            ("next_hop: 10.2.0.1", "next_hop: '2001:db8::1'", "not of the same family"),
            ("52:54:00:12:34:56", "53:54:00:12:34:56", "must be a MAC address"),
            ("name: Vrf_blue", "name: blue", "starts with `Vrf`"),
            ("vtep: vtep", "vtep: endpoint-001", "at most 10 characters"),
            ("mgmt_vrf_enabled: true", "mgmt_vrf_enabled: maybe", "`true` or `false`"),
            ("port: 9100, source", "port: 9-1, source", "a port, or a range"),
        ],
    );
}

#[test]
fn values_that_do_not_fit_together_are_errors() {
    expect_on_edited_line(
        "error",
        &[
            ("breakout: 4x25G", "breakout: 8x10G", "no breakout mode `8x10G`"),
            ("Ethernet48, breakout", "Ethernet50, breakout", "cannot be broken out"),
            ("Ethernet64, Ethernet68", "Ethernet65, Ethernet68", "no port Ethernet65"),
            ("Accton-AS7326-56X", "Accton-AS7326", "are not known"),
            ("speed: 25G", "speed: 100G", "Ethernet49 cannot run at 100000 Mb/s"),
            ("fec: rs", "fec: auto", "has no `fec: auto`"),
            ("{vid: 10, vrf: Vrf_blue}", "{vid: 10, vrf: Vrf_bleu}", "Vrf_bleu is not in `vrfs`"),
            ("{vid: 10, vni: 1010}", "{vid: 11, vni: 1011}", "VLAN 11 is not in `vlans`"),
            ("{vid: 10, ipaddr_list", "{vid: 11, ipaddr_list", "VLAN 11 is not in `vlan_interfaces`"),
            ("- PortChannel01", "- PortChannel1", "PortChannel1 is not in `portchannels`"),
            ("- PortChannel01", "- Ethernet2", "cannot be both"),
            ("Ethernet64, Ethernet68", "Ethernet0, Ethernet68", "cannot be both"),
            ("- vid: 99", "- vid: 10", "VLAN 10 is declared twice"),
            ("- vid: 99", "- {vid: 99, members: [{port: Ethernet0, mode: untagged}]}", "untagged in two VLANs"),
            ("{vid: 99, vni: 9900}", "{vid: 99, vni: 1010}", "VNI 1010 is declared twice"),
            ("Vrf_blue, vni: 9900", "Vrf_blue, vni: 9901", "no VLAN is mapped to VNI 9901"),
            ("10.10.0.1/24", "10.2.0.1/24", "overlaps"),
            ("blackhole: true", "distance: 5", "needs one way to go"),
        ],
    );
}

#[test]
fn switches_that_disagree_are_errors() {
    expect_on_edited_line(
        "error",
        &[
            ("198.51.100.2", "198.51.100.1", "leaf1 and leaf2 both have router id 198.51.100.1"),
            ("192.0.2.2/24", "192.0.2.1/24", "both have address 192.0.2.1"),
            ("10.2.0.0/31", "10.1.0.0/31", "both have address 10.1.0.0"),
            ("hostname: leaf2", "hostname: LEAF1", "the same `hostname`"),
            (
                "{vid: 10, vni: 1010}",
                "{vid: 20, vni: 1010}",
                "VNI 1010 is VLAN 20 on leaf2, but VLAN 10 in VRF Vrf_blue on leaf1",
            ),
            ("Vrf_blue, vni: 9900", "Vrf_blue, vni: 1010", "Vrf_blue has VNI 1010 on leaf2, but VNI 9900 on leaf1"),
            ("52:54:00:12:34:56", "52:54:00:12:34:57", "the anycast MAC is"),
            ("10.10.0.1/24", "10.10.0.2/24", "the gateway of VNI 1010 is 10.10.0.2/24 on leaf2"),
        ],
    );
}

#[test]
fn a_vni_means_one_thing_in_the_whole_fabric() {
    let swapped = leaf(2).replace("9900", "X").replace("1010", "9900").replace("vni: X", "vni: 1010");
    let output = Files::of(&[&leaf(1), &swapped]).run("validate").fails();
    output
        .says("VNI 1010 is the L3 VNI of Vrf_blue on leaf2, but VLAN 10 in VRF Vrf_blue on leaf1")
        .says("leaf1.yml:33");
    let renamed = Files::of(&[&leaf(1), &leaf(2).replace("Vrf_blue", "Vrf_red")]);
    renamed.run("validate").fails().says("VNI 9900 is the L3 VNI of Vrf_red on leaf2, but the L3 VNI of Vrf_blue");
}

#[test]
fn what_may_be_meant_is_a_warning() {
    expect_on_edited_line(
        "warning",
        &[
            ("asn: 65002", "asn: 65001", "share AS 65001"),
            ("{vid: 10, vni: 1010}", "{vid: 10, vni: 1011}", "VLAN 10 is VNI 1011 on leaf2"),
            ("type: ToRRouter", "type: TorRouter", "not a role"),
            ("speed: 25G", "speed: 10G", "does not list speed"),
            ("[192.0.2.51]", "[{address: 192.0.2.51, port: 515}]", "may take no `port`"),
            ("vlans:", "vlan:", "`vlan` is not a variable"),
        ],
    );
    let files = Files::of(&[&(without(&leaf(1), "ntp") + "ntp:\nstp: on\nmy_own: '{{ undefined }}'\n")]);
    files.write("host_vars/leaf01.yml", "hostname: x\n");
    files.run("validate").succeeds().says("2 warnings").says("`ntp` is blank").says("leaf01");
}

#[test]
fn a_vlan_id_may_be_local_where_that_is_said() {
    let local = leaf(2).replace("vid: 10", "vid: 20").replace("vni: 1010", "vni: 1010, local_vid: true");
    assert_eq!(problems(&Files::of(&[&leaf(1), &local]), ""), [""; 0]);
}

#[test]
fn every_mistake_is_shown_once_with_its_line_and_without_echoes() {
    let first = edited(&edited(&leaf(1), "- vid: 10", "- vid: ten"), "asn: 65001", "asn: x");
    let files = Files::of(&[&without(&first, "ntp"), &without(&leaf(2), "ntp")]);
    files.write("group_vars/network.yml", "ntp:\n  sever: [a]\n");
    assert_eq!(problems(&files, "").len(), 3, "{:#?}", problems(&files, ""));
    let output = files.run("validate").fails().says("host_vars/leaf1.yml:15:10").says("15 | - vid: ten");
    output.says("Did you mean `servers`?").says("the inventory has 3 errors");
}

#[test]
fn a_limit_hides_the_mistakes_of_others_but_not_conflicts_with_them() {
    let files = Files::of(&[&leaf(1), &edited(&leaf(2), "asn: 65002", "asn: x"), &edited(&leaf(3), "100.3", "100.2")]);
    assert_eq!(problems(&files, " -l leaf1"), [""; 0]);
    assert_eq!(problems(&files, " -l leaf3"), ["error leaf3.yml:2 leaf2 and leaf3 both have router id 198.51.100.2"]);
    files.run("validate -l leaf9").fails().says("leaf9");
}

#[test]
fn a_platform_file_beside_the_inventory_wins() {
    let files = Files::of(&["device: {hwsku: Accton-AS7726-32X}\nports: [{name: Ethernet0, breakout: 2x10G}]\n"]);
    files.run("validate").fails().says("Its modes are `1x100G[40G]`, `2x50G`, `4x10G`, `4x25G`.");
    let cage = r#"{"index": "1,1", "lanes": "7,8", "breakout_modes": {"1x20G": ["a"], "2x10G": ["b", "c"]}}"#;
    for place in ["platform.json", "platforms/Accton-AS7726-32X/platform.json"] {
        files.write(place, format!(r#"{{"interfaces": {{"Ethernet0": {cage}}}}}"#));
        let db: Value = serde_json::from_str(&files.rendered()[0]).unwrap();
        assert_eq!((&db["PORT"]["Ethernet1"]["lanes"], &db["PORT"]["Ethernet1"]["alias"]), (&"8".into(), &"c".into()));
        files.write(place, "{");
        files.run("validate").fails().says(&format!("{place}: not a platform.json"));
    }
}

#[test]
fn files_as_people_save_them_render_the_same() {
    let clean = Files::of(&[&leaf(1).replace("52:54:00:12:34:56", "e2:54:00:ab:34:56")]).rendered();
    let typed = leaf(1)
        .replace("52:54:00:12:34:56", "E2-54-00-AB-34-56")
        .replace("asn: 65001", "asn: \"65001\"")
        .replace("vid: 10", "vid: '10'")
        .replace("mgmt_vrf_enabled: true", "mgmt_vrf_enabled: Yes\n  release:")
        .replace("autoneg: false", "autoneg: off")
        .replace("Ethernet", "ethernet")
        .replace("type: RO", "type: ro")
        .replace("2001:db8::1", "2001:DB8:0::1")
        .replace("speed: 25G", "speed: 25000")
        .replace('\n', "  \r\n");
    assert_eq!(Files::of(&[&format!("\u{feff}---\r\n{typed}")]).rendered(), clean);
}

#[test]
fn no_text_outside_the_escape_hatches_becomes_a_line_a_word_or_a_flag() {
    fn scalars(value: &Value, pointer: &str) -> Vec<String> {
        match value {
            Value::Object(map) => {
                map.iter().flat_map(|(key, inner)| scalars(inner, &format!("{pointer}/{key}"))).collect()
            }
            Value::Array(list) => {
                (0..).zip(list).flat_map(|(n, inner)| scalars(inner, &format!("{pointer}/{n}"))).collect()
            }
            _ => vec![pointer.to_owned()],
        }
    }
    let variables: Value = serde_saphyr::from_str(&leaf(1)).unwrap();
    let pointers = scalars(&variables, "");
    assert!(pointers.len() > 70);
    // One switch for each value, so that one run judges them all.
    for (tail, free_text) in [("\nrouter bgp 666", 0), (" -j ACCEPT; $(reboot)", 3)] {
        let poisoned = |pointer: &String| {
            let mut variables = variables.clone();
            let value = variables.pointer_mut(pointer).unwrap();
            *value = format!("{}{tail}", value.as_str().map_or_else(|| value.to_string(), str::to_owned)).into();
            variables.to_string()
        };
        let leaves: Vec<_> = pointers.iter().map(poisoned).collect();
        let found = problems(&Files::of(&leaves.iter().map(String::as_str).collect::<Vec<_>>()), "");
        let is_refused = |number: usize| {
            found.iter().any(|it| it.contains(&format!(" leaf{number}.yml:")) && it.contains("` must be "))
        };
        let taken: Vec<_> = (1..).zip(&pointers).filter(|(number, _)| !is_refused(*number)).map(|(_, it)| it).collect();
        assert_eq!(taken.len(), free_text, "{taken:?}");
        assert!(taken.iter().all(|pointer| pointer.ends_with("/description") || pointer.ends_with("/location")));
    }
}

#[test]
fn no_error_shows_a_secret() {
    let cases = [
        ("snmp-s3cret, type: RO", "snmp-s3cret, type: XX"),
        ("snmp-s3cret,", "snmp-s3cret@x,"),
        ("- {name: snmp-s3cret, type: RO}", "- snmp-s3cret: RO"),
        ("- {name: snmp-s3cret, type: RO}", "- {name: snmp-s3cret}\n    - {name: snmp-s3cret}"),
        ("peer-s3cret", "peer-s3cret x"),
        ("remote_as: 64999", "remote_as: x"),
        ("hostname: leaf1", "config_db_extra: {SNMP_COMMUNITY: {snmp-s3cret: 1}}"),
        ("hostname: leaf1", "frr_extra: neighbor a password peer-s3cret"),
    ];
    for (old, new) in cases {
        let files = Files::of(&[&edited(&leaf(1), old, new)]);
        files.run("validate").fails().omits("s3cret");
        files.run("validate --json").fails().omits("s3cret");
    }
    let flow = without(&leaf(1), "snmp") + "snmp: {communities: [{name: snmp-s3cret}], locaton: x}\n";
    Files::of(&[&flow]).run("validate").fails().says("Did you mean `location`?").omits("s3cret");
}

#[test]
#[ignore = "needs the Python tools"]
fn the_schema_takes_what_glebe_takes() {
    let venv = crate::support::path_from("GLEBE_TEST_VENV");
    let files = Files::of(&[]);
    files.write("schema.json", files.run("schema").succeeds().stdout);
    let cases = [
        ("asn: 65001", "asn: '{{ base + 1 }}'", true),
        ("asn: 65001", "asn: '65001'", true),
        ("type: RO", "type: ro", true),
        ("hostname: leaf1", "ansible_host: 192.0.2.1", true),
        ("- vid: 99", "- vid: 5000", false),
        ("- vid: 99", "- mtu: 1500", false),
        ("fabric_af:", "fabric_afs:", false),
        ("fec: rs", "fec: reed", false),
    ];
    let texts: Vec<_> = cases.iter().map(|(old, new, _)| edited(&leaf(1), old, new)).collect();
    files.write("cases.json", serde_json::to_string(&texts).unwrap());
    let script = "import json, jsonschema, yaml\n\
        schema, checker = json.load(open('schema.json')), jsonschema.Draft202012Validator\n\
        checker.check_schema(schema)\n\
        print(json.dumps([checker(schema).is_valid(yaml.safe_load(it)) for it in json.load(open('cases.json'))]))";
    let mut python = std::process::Command::new(venv.join("bin/python"));
    let verdicts =
        crate::support::Output::of(python.current_dir(files.path("")).args(["-c", script])).succeeds().json();
    assert_eq!(verdicts, Value::from(cases.map(|(.., is_valid)| is_valid).to_vec()));
}
