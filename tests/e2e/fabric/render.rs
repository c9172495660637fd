//! `render`, judged by SONiC's own models and by FRR.

use std::path::Path;
use std::process::Command;

use glebe_fabric::platform::{BUILT_IN, PortLayout, built_in};
use serde_json::{Value, json};

use super::files::{Files, edited, leaf, without};
use crate::support::{Output, path_from, require_switches};

fn for_release(release: &str) -> String {
    let text = edited(&leaf(1), "device:\n", &format!("device:\n  release: {release}\n"));
    match release {
        "202211" => without(&without(&text, "cacl"), "sag"),
        "master" => without(&text, "cacl"),
        _ => text,
    }
}

fn config_db(variables: &str) -> Value {
    serde_json::from_str(&Files::of(&[variables]).rendered()[0]).unwrap()
}

fn yang_check(release: &str, file: &Path) -> Output {
    let (data, venv) = (path_from("GLEBE_TEST_DATA"), path_from("GLEBE_TEST_VENV"));
    Output::of(Command::new(venv.join("bin/python")).arg(data.join("tools/yang-check")).arg(release).arg(file))
}

fn vtysh_check(file: &Path) -> Output {
    require_switches();
    Output::of(Command::new("vtysh").args(["-C", "-f"]).arg(file))
}

#[test]
#[ignore = "needs the sample data"]
fn sonics_models_take_every_section_with_samples() {
    for release in ["202211", "master"] {
        let files = Files::of(&[&for_release(release)]);
        let ([db, ..], file) = (files.rendered(), files.path("out/leaf1/config_db.json"));
        yang_check(release, &file).succeeds();
        std::fs::write(&file, edited(&db, "\"untagged\"", "\"native\"")).unwrap();
        assert_eq!(yang_check(release, &file).code, Some(1));
    }
}

#[test]
#[ignore = "needs the sample data"]
fn sonics_models_take_a_whole_design_with_samples() {
    let files = super::design::example();
    let rest = "device: {release: 202505, hwsku: Accton-AS7326-56X}\ndns: {servers: [192.0.2.53]}\n\
                subinterfaces: [{parent: Ethernet48, vid: 10}, {parent: Ethernet52, vid: 1000}]";
    // This branch has no anycast gateway.
    let design = files.read("group_vars/network.yml");
    let bridged =
        design.lines().filter(|line| !line.contains("gwmac")).map(|line| match line.split_once(", gateways") {
            Some((network, _)) => format!("{network}}},\n"),
            None => format!("{line}\n"),
        });
    files.write(
        "group_vars/network.yml",
        bridged.collect::<String>() + "  radius: {passkey: k3y, servers: [192.0.2.18]}\n",
    );
    files.write("host_vars/Leaf01.yml", rest);
    files.run("render --out out").succeeds();
    yang_check("202505", &files.path("out/Leaf01/config_db.json")).succeeds();
}

#[test]
#[ignore = "needs the lab's switches"]
fn frr_reads_every_section() {
    let extra = "frr_extra: |\n  route-map IN permit 10\n   set local-preference 50\n  router bgp 65001\n   \
        address-family ipv4 unicast\n    neighbor FABRIC route-map IN in\n  vrf Vrf_red\n   ip route 10.0.0.0/8 blackhole\n";
    let files = Files::of(&[&(leaf(1) + extra)]);
    let ([_, frr, _], file) = (files.rendered(), files.path("out/leaf1/frr.conf"));
    assert!(
        frr.contains("  neighbor FABRIC activate\n  neighbor FABRIC route-map IN in\n exit-address-family"),
        "{frr}"
    );
    vtysh_check(&file).succeeds();
    std::fs::write(&file, edited(&frr, "advertise-all-vni", "advertise-some-vni")).unwrap();
    assert!(!vtysh_check(&file).is_success());
}

#[test]
#[ignore = "needs the sample data"]
fn the_acceptance_fabric_validates_and_renders_unchanged_with_samples() {
    let data = path_from("GLEBE_TEST_DATA");
    let (files, source) = (Files::of(&[]), data.join("acceptance/fabric"));
    let inventory = source.join("hosts.yml").display().to_string();
    files.run(&format!("validate -i {inventory}")).succeeds().says("5 switches valid, 0 warnings.");
    files.run(&format!("render -i {inventory} --out out")).succeeds();
    for switch in ["Leaf01", "Spine02"] {
        vtysh_check(&files.path(&format!("out/{switch}/frr.conf"))).succeeds();
    }
    // With a model, it can be held against SONiC's own.
    let variables = std::fs::read_to_string(source.join("host_vars/Leaf01.yml")).unwrap();
    let files =
        Files::of(&[&edited(&variables, "device:\n", "device:\n  release: master\n  hwsku: Accton-AS7326-56X\n")]);
    files.rendered();
    yang_check("master", &files.path("out/leaf1/config_db.json")).succeeds();
}

#[test]
fn the_example_is_clean() {
    let inventory = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/fabric/hosts.yml");
    Files::of(&[]).run(&format!("validate -i {}", inventory.display())).succeeds().says("valid, 0 warnings.");
}

#[test]
#[ignore = "needs the sample data"]
fn the_built_in_models_match_the_vendors_files_with_samples() {
    let data = path_from("GLEBE_TEST_DATA");
    for hwsku in BUILT_IN {
        let folder = data.join("data/sonic-data/platforms").join(hwsku.trim_start_matches("Accton-"));
        let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
        let (ours, defaults): (_, Value) =
            (built_in(hwsku).unwrap(), serde_json::from_str(&read("hwsku.json")).unwrap());
        assert_eq!(ours, PortLayout::parse(&read("platform.json")).unwrap(), "{hwsku}");
        for (name, cage) in &ours.cages {
            assert_eq!(
                cage.plain_mode(),
                defaults["interfaces"][name]["default_brkout_mode"].as_str(),
                "{hwsku} {name}"
            );
        }
    }
}

#[test]
fn each_image_gets_its_own_gateway_dialect() {
    let old = config_db(&for_release("ec202111"));
    assert_eq!(old["SAG_GLOBAL"], json!({"IP": {"gwmac": "52:54:00:12:34:56", "IPv4": "enable"}}));
    assert_eq!(old["SAG"], json!({"Vlan10|IPv4": {"gwip": ["10.10.0.1/24"]}}));
    assert_eq!(old["VLAN_INTERFACE"], json!({"Vlan10": {"vrf_name": "Vrf_blue"}, "Vlan99": {"vrf_name": "Vrf_blue"}}));
    assert_eq!(
        config_db(&edited(&leaf(1), "  vlans:\n    - {vid: 10, ip", "  ipv4:\n   vlans:\n    - {vid: 10, ip")),
        old
    );
    for release in ["ec202211", "master"] {
        let new = config_db(&for_release(release));
        assert_eq!(
            (&new["SAG"], &new["SAG_GLOBAL"]),
            (&json!({"GLOBAL": {"gateway_mac": "52:54:00:12:34:56"}}), &Value::Null)
        );
        assert_eq!(new["VLAN_INTERFACE"]["Vlan10"]["static_anycast_gateway"], "true");
        assert_eq!(new["VLAN_INTERFACE"]["Vlan10|10.10.0.1/24"], json!({}));
    }
    let community = edited(&leaf(1), "device:\n", "device:\n  release: 202211\n");
    Files::of(&[&community]).run("validate").fails().says("has no static anycast gateway");
}

#[test]
fn ports_are_whole_only_with_a_model() {
    let whole = config_db(&leaf(1));
    assert_eq!(whole["PORT"].as_object().unwrap().len(), 56 + 3);
    assert_eq!(
        whole["PORT"]["Ethernet50"],
        json!({"alias": "Eth49/3(Port49)", "index": "49", "lanes": "79", "speed": "25000"})
    );
    let owned = config_db(&edited(&leaf(1), "  hwsku: Accton-AS7326-56X\n", ""));
    assert_eq!(
        (&owned["PORT"]["Ethernet0"], &owned["PORT"]["Ethernet1"]),
        (&json!({"admin_status": "up"}), &Value::Null)
    );
}

#[test]
fn a_management_vrf_that_is_off_is_written_so() {
    let db = config_db("device: {mgmt_vrf_enabled: no}");
    assert_eq!(db, json!({"MGMT_VRF_CONFIG": {"vrf_global": {"mgmtVrfEnabled": "false"}}}));
}

#[test]
fn rules_go_to_their_family() {
    let rules: Value = serde_json::from_str(&Files::of(&[&leaf(1)]).rendered()[2]).unwrap();
    let drop = "-A INPUT -p tcp -m tcp --dport 9100 -j DROP";
    assert_eq!(
        rules,
        json!({"ipv4": ["-A INPUT -s 192.0.2.0/24 -p tcp -m tcp --dport 9100 -j ACCEPT", drop], "ipv6": [drop]})
    );
}

#[test]
fn a_render_clears_the_last_one_and_nothing_else() {
    let files = Files::of(&[&leaf(1), &leaf(2), &leaf(3)]);
    let first = files.rendered();
    files.write("out/leaf3/notes.txt", "mine");
    files.write("out/backup/frr.conf", "hostname a-copy-that-someone-made-by-hand\n");
    files.run("render --out out -l leaf1").succeeds();
    let exists = ["leaf2", "leaf3/frr.conf", "leaf3/notes.txt", "backup/frr.conf"]
        .map(|name| files.path("out").join(name).exists());
    assert_eq!(exists, [false, false, true, true]);
    files.write("host_vars/leaf1.yml", "vlans: 1\n");
    files.run("render --out out").fails();
    assert_eq!(files.read("out/leaf1/config_db.json"), first[0]);
}
