//! `import`: whatever a switch holds, the result validates and its plan is empty.

mod bgp;
mod sections;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use glebe_fabric::Equipment;
use glebe_fabric::image::Image;
use glebe_fabric::import::{Snapshot, import, observed_in_files};
use glebe_fabric::intent::Release;
use glebe_fabric::observed::Observed;
use glebe_inventory::{Inventory, Options};
use serde_json::{Value, json};

use super::files::{Files, edited, leaf, without};
use super::lab::{Fabric, exits};
use super::random;
use crate::support::path_from;

const RELEASES: [&str; 4] = ["ec202111", "ec202211", "202211", "master"];
const RENDERED: &str =
    "--config-db out/leaf1/config_db.json --frr out/leaf1/frr.conf --iptables out/leaf1/iptables.json";
/// The lab's sudo password, encrypted with `pw`.
const VAULT: &str = "\
    $ANSIBLE_VAULT;1.1;AES256\n\
    37623938323332346238656234666535366139356364376466373665616236623437653831393836\n\
    6163343064373737613630666434666465613162373462650a393435323565353864613764376664\n\
    62393439653662323035643864666530653466316135613866626362626166306131393734396637\n\
    6338623637643534660a336237666630666435363165653463356538376532333937376634636166\n\
    3339";

/// Validates an inventory, and plans each of its switches against the state in the same position.
#[track_caller]
fn assert_nothing_to_do(inventory: &Path, states: &[Observed], case: &str) {
    let inventory = Inventory::load(inventory, &Options::default()).unwrap();
    let fabric = glebe_fabric::Fabric::read(&inventory, None, Equipment::Declared).unwrap();
    assert!(fabric.is_valid() && fabric.switches.len() == states.len(), "{case}: {:?}", fabric.problems);
    for (switch, observed) in fabric.switches.iter().zip(states) {
        let plan = glebe_fabric::plan::plan(&switch.intent, None, observed).unwrap();
        assert_eq!(plan.changes().map(ToString::to_string).collect::<Vec<_>>(), [""; 0], "{case}");
    }
}

/// Imports switches together, each from its three files, and returns their variables and all warnings.
#[track_caller]
fn imported(switches: &[[String; 3]]) -> (Vec<Value>, String) {
    let observe = |[db, frr, acl]: &[String; 3]| observed_in_files(db, Some(frr), Some(acl)).unwrap();
    let states: Vec<_> = switches.iter().map(observe).collect();
    let snapshots: Vec<_> =
        states.iter().map(|observed| Snapshot { name: "leaf", observed, release: None, leaves_bgp: true }).collect();
    let results: Vec<_> = import(&snapshots).into_iter().map(Result::unwrap).collect();
    let texts: Vec<_> = results.iter().map(|result| result.text.as_str()).collect();
    assert_nothing_to_do(&Files::of(&texts).path("hosts.yml"), &states, &texts.concat());
    let warnings: Vec<_> = results.iter().flat_map(|result| &result.warnings).map(ToString::to_string).collect();
    let parse = |text: &&str| serde_saphyr::from_str(&text.replace("!unsafe ", "")).unwrap();
    (texts.iter().map(parse).collect(), warnings.join("\n"))
}

fn rendered(variables: &str) -> [String; 3] {
    Files::of(&[variables]).rendered()
}

fn with_config_db([db, frr, acl]: [String; 3], change: impl FnOnce(&mut Value)) -> [String; 3] {
    let mut db = serde_json::from_str(&db).unwrap();
    change(&mut db);
    [db.to_string(), frr, acl]
}

#[test]
fn what_glebe_rendered_comes_back_typed_and_renders_the_same() {
    let rules = "  - {protocol: tcp, port: 22, source: '::/0'}\n  - {protocol: udp, port: 161, source: 0.0.0.0/0}\n  \
        - {protocol: tcp, port: 8000-8010}\n  - {protocol: udp, port: 123, action: drop}\n";
    let leaf = edited(&leaf(1), "[192.0.2.53]", "[192.0.2.53, '2001:db8::53']") + rules;
    for (release, family) in Release::ALL {
        let leaf = if Image::of(*family).sag_dialect().is_some() { leaf.clone() } else { without(&leaf, "sag") };
        let files = Files::of(&[&edited(&leaf, "device:\n", &format!("device:\n  release: {release}\n"))]);
        let before = files.rendered();
        files.run(&format!("import {RENDERED} --release {release} --out new")).succeeds().omits("warning");
        let variables = files.read("new/host_vars/leaf1.yml");
        assert!(!variables.contains("_extra"), "{variables}");
        let again = rendered(&edited(&variables, "device:\n", "device:\n  hwsku: Accton-AS7326-56X\n"));
        assert_eq!(again, before, "{release}");
    }
}

#[test]
fn random_intents_come_back_without_an_escape_hatch() {
    for seed in 0..40 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut intent = random::intent(rng);
        bgp::add_random(rng, &mut intent);
        sections::add_random(rng, &mut intent);
        intent["device"]["hwsku"] = json!("Accton-AS7326-56X");
        let (variables, _) = imported(&[rendered(&intent.to_string())]);
        assert!(!variables[0].to_string().contains("_extra"), "seed {seed}: {intent}\n{}", variables[0]);
    }
}

#[test]
#[ignore = "needs the sample data"]
fn every_real_dump_imports_with_an_empty_plan_with_samples() {
    let data = path_from("GLEBE_TEST_DATA");
    let all = |name: &str| -> Vec<String> {
        let folders = fs::read_dir(data.join("data/sonic-data/configs")).unwrap();
        folders.filter_map(|folder| fs::read_to_string(folder.unwrap().path().join(name)).ok()).collect()
    };
    let (dbs, frrs, acls) = (all("config_db.json"), all("frr.conf"), all("iptables.json"));
    assert!(!dbs.is_empty() && frrs.len() >= RELEASES.len() && !acls.is_empty());
    // Few dumps come with all three files, so each Config DB meets every FRR, under one release after another.
    for (number, db) in dbs.iter().enumerate() {
        for (turn, frr) in frrs.iter().enumerate() {
            let (files, release, acl) = (Files::of(&[""]), RELEASES[turn % RELEASES.len()], &acls[turn % acls.len()]);
            [("db", db), ("frr", frr), ("acl", acl)].iter().for_each(|(name, text)| files.write(name, text));
            let options = format!("--config-db db --frr frr --iptables acl --name it --release {release}");
            files.run(&format!("import {options} --out new")).succeeds();
            let state = observed_in_files(db, Some(frr), Some(acl)).unwrap();
            assert_nothing_to_do(&files.path("new/hosts.yml"), &[state], &format!("dump {number}, FRR {turn}"));
            let variables = files.read("new/host_vars/it.yml");
            for table in ["FEATURE", "CRM", "VERSIONS", "BUFFER_POOL", "LOGGER", "USER", "lanes"] {
                assert!(!variables.contains(&format!(" {table}:")), "{table} in:\n{variables}");
            }
        }
    }
}

#[test]
#[ignore = "needs the sample data"]
fn a_factory_configuration_names_its_release_and_needs_no_escape_hatch_with_samples() {
    let files = fs::read_dir(path_from("GLEBE_TEST_DATA").join("data/sonic-data/factory")).unwrap();
    for file in files.map(Result::unwrap) {
        let (name, db) = (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
        let (variables, warnings) = imported(&[[db, String::new(), "{}".into()]]);
        let sections: Vec<_> = variables[0].as_object().unwrap().keys().collect();
        assert!(
            sections.iter().all(|it| ["hostname", "router_id", "device", "snmp"].contains(&&***it)),
            "{name}: {sections:?}"
        );
        // Nothing in a new Config DB tells `master` from the newest branch.
        assert_eq!(variables[0]["device"]["release"], name.replace("master", "202511")[..6], "{warnings}");
    }
}

#[test]
fn the_release_is_guessed_from_the_schemas_version() {
    let cases = [
        ("version_202411_01", "unified", false, "202411"),
        ("version_202305_01", "separated", false, "202305"),
        ("version_202311_03", "split-unified", true, "ec202211"),
        ("version_202605_01", "split-unified", true, "master"),
        ("version_4_0_3", "separated", false, "202211"),
        ("version_4_0_3", "split", false, "ec202211"),
        ("version_2_0_4", "split", false, "ec202111"),
    ];
    for (version, mode, has_gateway, release) in cases {
        let db = json!({
            "DEVICE_METADATA": {"localhost": {"docker_routing_config_mode": mode}},
            "VERSIONS": {"DATABASE": {"VERSION": version}},
            "SAG": if has_gateway { json!({"GLOBAL": {"gateway_mac": "02:00:00:00:00:01"}}) } else { json!({}) },
        });
        let (variables, _) = imported(&[[db.to_string(), String::new(), "{}".into()]]);
        assert_eq!(variables[0]["device"]["release"], release, "{version}, {mode}");
    }
}

#[test]
fn a_source_route_map_is_kept_unless_sonic_would_write_it() {
    let stock = "route-map RM_SET_SRC permit 10\n set src 198.51.100.1\nexit\nip protocol bgp route-map RM_SET_SRC\n";
    let ipv6 = "route-map RM_SET_SRC6 permit 10\n set src 2001:db8::1\nexit\n";
    let second = "route-map RM_SET_SRC permit 20\n set src 198.51.100.1\nexit\n";
    let cases = [
        ("bgpcfgd writes it", "false", stock.to_owned(), None),
        ("frrcfgd does not", "true", stock.to_owned(), Some(stock)),
        ("not of Loopback0", "false", format!("{stock}{ipv6}"), Some(ipv6)),
        ("another entry", "false", format!("{stock}{second}"), Some(second)),
    ];
    for (case, has_frrcfgd, lines, kept) in cases {
        let [db, frr, acl] = with_config_db(rendered(&leaf(1)), |db| {
            db["DEVICE_METADATA"]["localhost"]["frr_mgmt_framework_config"] = json!(has_frrcfgd);
        });
        let (variables, _) = imported(&[[db, frr + &lines, acl]]);
        let sorted = |text: &str| BTreeSet::from_iter(text.lines().map(String::from));
        assert_eq!(variables[0]["frr_extra"].as_str().map(sorted), kept.map(sorted), "{case}");
        assert_eq!(variables[0]["bgp"]["asn"], 65001, "{case}");
    }
}

#[test]
fn a_mode_for_a_group_of_sfp_ports_is_no_breakout() {
    let files = with_config_db(rendered("device: {hwsku: Accton-AS7326-56X}"), |db| {
        db["BREAKOUT_CFG"]["Ethernet5"] = json!({"brkout_mode": "4x25G"});
        db["BREAKOUT_CFG"]["Ethernet6"] = json!({"brkout_mode": "4x10G[1G]"});
        db["BREAKOUT_CFG"]["Ethernet48"] = json!({"brkout_mode": "1x100G"});
        db["PORT"]["Ethernet6"]["speed"] = json!("10000");
    });
    let (variables, warnings) = imported(&[files]);
    assert_eq!(variables[0]["ports"], json!([{"name": "Ethernet6", "speed": 10000}]));
    assert!(!warnings.contains("breakout"), "{warnings}");
}

#[test]
fn ntp_says_only_what_sets_the_switch_apart() {
    let cases = [
        ("true", "mgmt", json!({"servers": ["a.example"]})),
        ("true", "default", json!({"servers": ["a.example"], "vrf": "default"})),
        ("false", "default", json!({"servers": ["a.example"]})),
    ];
    for (has_management_vrf, vrf, expected) in cases {
        let db = json!({
            "DEVICE_METADATA": {"localhost": {"hostname": "a"}},
            "VERSIONS": {"DATABASE": {"VERSION": "version_202411_01"}},
            "MGMT_VRF_CONFIG": {"vrf_global": {"mgmtVrfEnabled": has_management_vrf}},
            "NTP": {"global": {"admin_state": "enabled", "dhcp": "disabled", "src_intf": "eth0", "vrf": vrf}},
            "NTP_SERVER": {"a.example": {}},
        });
        let (variables, _) = imported(&[[db.to_string(), String::new(), "{}".into()]]);
        assert_eq!(variables[0]["ntp"], expected);
        assert_eq!(variables[0]["config_db_extra"], json!({"NTP": {"global": {"dhcp": "disabled"}}}));
    }
}

#[test]
fn control_plane_tables_that_cacl_would_change_stay_rows() {
    let ours =
        || rendered("hostname: a\ndevice: {release: 202505}\ncacl: [{protocol: tcp, port: 22, source: 192.0.2.0/24}]");
    let (variables, _) = imported(&[ours()]);
    assert_eq!((&variables[0]["cacl"][0]["port"], variables[0].get("config_db_extra")), (&json!(22), None));
    let edited = with_config_db(ours(), |db| db["ACL_RULE"]["GLEBE_0001_IP|RULE_1"]["PRIORITY"] = json!("7"));
    let (variables, warnings) = imported(&[edited]);
    assert_eq!(variables[0]["config_db_extra"]["ACL_RULE"]["GLEBE_0001_IP|RULE_1"]["PRIORITY"], "7");
    assert!(variables[0].get("cacl").is_none() && warnings.contains("`cacl` is left out"), "{warnings}");
}

#[test]
fn the_new_inventory_keeps_the_name_of_the_group() {
    let files = Files::of(&[&leaf(1)]);
    files.rendered();
    files.run(&format!("import {RENDERED} --group switches --out new")).succeeds();
    for flags in ["", " --group switches"] {
        files.run(&format!("validate -i new/hosts.yml{flags}")).succeeds().says("1 switch valid");
    }
}

#[test]
fn what_has_no_variable_goes_to_the_escape_hatches() {
    let [db, frr, _] = with_config_db(rendered(&leaf(1)), |db| {
        db["VLAN"]["Vlan1"] = json!({"vlanid": "1"});
        db["VLAN"]["Vlan10"]["alias"] = json!("yes");
        db["VLAN"]["Vlan10"]["description"] = json!("{{ lookup('pipe', 'id') }}");
        db["VLAN"]["Vlan99"] = json!({});
        db["SNMP_COMMUNITY"]["abc"] = json!({"TYPE": "RO"});
        db["DNS_NAMESERVER"] = json!({"192.0.2.53": {}});
        db["ODD"] = json!({"row": {"list": ["a,b"]}});
        db["FEATURE"] = json!({"bgp": {"state": "enabled"}});
    });
    let frr = edited(&frr, " neighbor FABRIC timers 3 9\n", " neighbor FABRIC timers 3 9\n neighbor FABRIC bfd\n");
    let acl = json!({"ipv4": ["-A INPUT -p icmp -j DROP"]}).to_string();
    let (variables, warnings) = imported(&[[db, frr + "ip route 10.9.0.0/16 Null0 tag 7\n", acl]]);
    let extra = json!({
        "DNS_NAMESERVER": {"192.0.2.53": {}},
        "SNMP_COMMUNITY": {"abc": {"TYPE": "RO"}},
        "VLAN": {"Vlan1": {"vlanid": "1"}, "Vlan10": {"alias": "yes"}, "Vlan99": {"vlanid": "__absent__"}},
    });
    assert_eq!(variables[0]["config_db_extra"], extra);
    let lines = "ip route 10.9.0.0/16 Null0 tag 7\nrouter bgp 65001\n neighbor FABRIC bfd\nexit\n";
    assert_eq!(variables[0]["frr_extra"], lines);
    assert_eq!(variables[0]["vlans"][0]["description"], "{{ lookup('pipe', 'id') }}");
    assert_eq!((&variables[0]["bgp"]["asn"], variables[0].get("cacl")), (&json!(65001), None));
    for words in ["part of `vlans` goes to an escape hatch", "rows of `ODD` are left", "cannot say `-A INPUT -p icmp"] {
        assert!(warnings.contains(words), "{warnings}");
    }
    assert!(!warnings.contains("abc"), "{warnings}");
}

#[test]
fn frr_that_bgp_would_change_is_left_alone() {
    let [db, frr, acl] = rendered(&leaf(1));
    let cases = [
        ([edited(&db, "\"split\"", "\"unified\""), frr.clone(), acl.clone()], "routing mode `unified`"),
        ([db, frr + "neighbor 192.0.2.9 remote-as 9\n", acl], "`neighbor` line outside any block"),
    ];
    for (files, reason) in cases {
        let (variables, warnings) = imported(&[files]);
        assert!(["bgp", "static_routes", "frr_extra"].iter().all(|section| variables[0].get(section).is_none()));
        assert!(warnings.contains("FRR is left unmanaged") && warnings.contains(reason), "{warnings}");
        assert_eq!(variables[0]["vxlan"]["vtep"], "vtep");
    }
}

#[test]
fn rules_keep_their_order_in_both_families() {
    let rules = json!([
        {"protocol": "udp", "port": "8000-8080", "source": "0.0.0.0/0"},
        {"protocol": "tcp", "port": 22, "source": "2001:db8::/32"},
        {"protocol": "tcp", "port": 23, "action": "drop"},
        {"protocol": "tcp", "port": 24, "source": "::/0"},
    ]);
    assert_eq!(imported(&[rendered(&format!("hostname: leaf1\ncacl: {rules}"))]).0[0]["cacl"], rules);
}

#[test]
fn switches_that_disagree_still_make_a_valid_fabric() {
    let svi = "{vid: 10, vrf: Vrf_blue, ipaddr_list: [10.10.0.2/24]}";
    let twin = |number| rendered(&edited(&leaf(number), "{vid: 10, vrf: Vrf_blue}", svi));
    let renumbered = rendered(&leaf(3).replace("vid: 10", "vid: 30"));
    let (variables, warnings) = imported(&[twin(1), twin(2), renumbered]);
    assert_eq!(variables[0]["vlan_interfaces"][0]["ipaddr_list"], json!(["10.10.0.2/24"]));
    assert_eq!(variables[1]["config_db_extra"], json!({"VLAN_INTERFACE": {"Vlan10|10.10.0.2/24": {}}}));
    assert!(warnings.contains("both have address 10.10.0.2"), "{warnings}");
    assert_eq!(variables[2]["vxlan"]["tun_maps"][0], json!({"vid": 30, "vni": 1010, "local_vid": true}));

    let (variables, _) = imported(&[twin(1), twin(1)]);
    assert_eq!((variables[0].get("router_id").is_some(), variables[1].get("router_id")), (true, None));
}

#[test]
fn files_are_private_and_are_not_overwritten_unasked() {
    let files = Files::of(&[&leaf(1)]);
    files.rendered();
    files.write("new/host_vars/leaf1.yml", "mine: 1\n");
    files.run(&format!("import {RENDERED} --out new")).fails().says("leaf1.yml exists already").says("--force");
    assert!(files.read("new/host_vars/leaf1.yml") == "mine: 1\n" && !files.path("new/hosts.yml").exists());
    files.run(&format!("import {RENDERED} --out new --force")).succeeds().omits("s3cret");
    assert_eq!(fs::metadata(files.path("new/host_vars/leaf1.yml")).unwrap().permissions().mode() & 0o777, 0o600);

    files.write("empty.json", "{}");
    files.write("blank", "\n");
    files.write("capture", "sonic# show running-config\nrouter bgp 1\n");
    let cases = [
        ("--config-db out/leaf1/frr.conf", "not a Config DB in JSON"),
        ("--config-db out/leaf1/config_db.json --frr blank", "blank is empty"),
        ("--config-db empty.json", "no DEVICE_METADATA"),
        ("--config-db out/leaf1/config_db.json --name ../up", "Pass --name"),
        ("--config-db out/leaf1/config_db.json --frr capture", "starts with `sonic#`"),
    ];
    for (options, reason) in cases {
        files.run(&format!("import {options} --out other")).fails().says(reason);
    }
    assert!(!files.path("other").exists());
}

#[test]
#[ignore = "needs the lab's switches"]
fn running_switches_import_with_an_empty_plan() {
    let fabric = Fabric::up("ec202111", None);
    fabric.run("import --out factory").succeeds().says("lacks `ansible_become_password`");
    let hosts = fabric.home.path().join("factory/hosts.yml");
    assert!(!fs::read_to_string(hosts).unwrap().contains("example"));

    // From here on the password is in a vault, and comes along.
    let group_vars = fabric.inventory().join("group_vars");
    let vault = json!({"ansible_become_password": "{{ sudo }}", "sudo": {"__ansible_vault": VAULT}});
    fs::create_dir_all(&group_vars).unwrap();
    fs::write(group_vars.join("all.json"), vault.to_string()).unwrap();
    fs::write(fabric.home.path().join("password"), "pw").unwrap();
    let run = |arguments: &str| fabric.run(&format!("{arguments} --vault-password-file password"));
    let read = |path: &str| fs::read_to_string(fabric.home.path().join(path)).unwrap();
    run("import --out factory --force").succeeds().omits("lacks");
    run("plan -i factory/hosts.yml --detailed-exitcode").succeeds();

    run("apply").succeeds();
    let declared = fs::read_to_string(fabric.inventory().join("host_vars/Leaf01.yml")).unwrap();
    fabric.edit("Leaf01", |leaf| leaf["vlans"] = json!("only the connection variables count"));
    fabric.journal();
    run("import --out built").succeeds().omits("warning");
    assert_eq!((read("built/host_vars/Leaf01.yml"), fabric.writes()), (format!("---\n{declared}"), vec![]));
    run("plan -i built/hosts.yml --detailed-exitcode").succeeds();

    let by_hand = "redis-cli -n 4 hset 'VLAN|Vlan7' vlanid 7 alias seven; redis-cli -n 4 hset 'PORT|Ethernet5' mtu 1500; \
        vtysh -c configure -c 'ip route 10.7.0.0/16 blackhole' -c 'route-map MINE permit 10' -c 'set metric 5' -c exit \
        -c 'router bgp 65001' -c 'neighbor 192.0.2.9 remote-as 64999' -c 'neighbor 192.0.2.9 password hunter2' \
        -c 'address-family ipv4 unicast' -c 'neighbor 192.0.2.9 activate' -c 'neighbor 192.0.2.9 route-map MINE out'";
    fabric.on("Leaf01", by_hand).succeeds();
    let hosts = read("built/hosts.yml");
    let output = run("import -i built/hosts.yml -l Leaf01 --out built --force").succeeds().omits("hunter2");
    output.says("running Config DB is not saved").says("running FRR configuration is not saved");
    assert_eq!(read("built/hosts.yml"), hosts);
    let variables: Value = serde_saphyr::from_str(&read("built/host_vars/Leaf01.yml")).unwrap();
    assert_eq!(variables["ports"], json!([{"name": "Ethernet5", "mtu": 1500}]));
    assert_eq!(
        variables["bgp"]["neighbors"],
        json!([{"address": "192.0.2.9", "remote_as": 64999, "password": "hunter2", "route_map_out": "MINE", "unfiltered": true}])
    );
    assert_eq!(variables["static_routes"], json!([{"prefix": "10.7.0.0/16", "blackhole": true}]));
    assert_eq!(variables["config_db_extra"], json!({"VLAN": {"Vlan7": {"alias": "seven"}}}));
    exits(2, run("plan -i built/hosts.yml --detailed-exitcode")).says("Leaf01 : ok=1 changed=2");
    fabric.on("Leaf01", "config save -y; vtysh -c write").succeeds();
    run("plan -i built/hosts.yml --detailed-exitcode").succeeds();

    fabric.fault("Spine02", "outage", "");
    run("import --out partial").fails().says("Imported 4 switches").says("`Spine02` could not be imported");
    run("plan -i partial/hosts.yml --detailed-exitcode").succeeds().omits("Spine02");
}
