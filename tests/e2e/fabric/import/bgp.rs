//! `import` of BGP and its policy, from frr.conf and from Config DB.

use fastrand::Rng;
use glebe_core::Impact;
use glebe_fabric::Equipment;
use glebe_fabric::import::observed_in_files;
use glebe_fabric::intent::Implied;
use glebe_inventory::{Inventory, Options};
use serde_json::{Value, json};

use super::super::files::{Files, edited, leaf};
use super::super::lab::{Fabric, exits};
use super::super::random::{one, some};
use super::{assert_nothing_to_do, imported, rendered};

/// As someone might have typed it into vtysh.
const TYPED: &str = "\
frr defaults traditional
router bgp 65010
 bgp router-id 10.0.0.1
 bgp always-compare-med
 no bgp ebgp-requires-policy
 neighbor UP peer-group
 neighbor UP remote-as external
 neighbor UP timers 2 6
 neighbor Ethernet0 interface peer-group UP
 neighbor 2001:db8::9 remote-as 64999
 neighbor 10.0.0.2 remote-as 65010
 address-family ipv4 unicast
  redistribute connected route-map OWN
  neighbor UP route-map ODD in
  no neighbor 2001:db8::9 activate
 address-family ipv6 unicast
  neighbor 2001:db8::9 activate
  neighbor 2001:db8::9 prefix-list SIX in
  neighbor 2001:db8::9 route-map OWN out
ipv6 prefix-list SIX seq 5 permit 2001:db8::/32 le 48
bgp community-list standard TAGS seq 5 permit 65010:1
route-map OWN permit 10
 match interface Loopback0
route-map ODD permit 10
 match community TAGS
 set weight 5
";

fn switch(mode: &str) -> Value {
    json!({
        "DEVICE_METADATA": {"localhost": {"hostname": "it", "bgp_asn": "65010", "docker_routing_config_mode": mode}},
        "LOOPBACK_INTERFACE": {"Loopback0": {}, "Loopback0|10.0.0.1/32": {}},
        "PORT": {"Ethernet0": {"admin_status": "up"}},
        "INTERFACE": {"Ethernet0": {"ipv6_use_link_local_only": "enable"}},
    })
}

fn with_frrcfgd() -> Value {
    let mut db = switch("unified");
    db["DEVICE_METADATA"]["localhost"]["frr_mgmt_framework_config"] = json!("true");
    let tables = json!({
        "VERSIONS": {"DATABASE": {"VERSION": "version_202411_01"}},
        "BGP_GLOBALS": {"default": {"local_asn": "65010", "router_id": "10.0.0.1", "load_balance_mp_relax": "true"}},
        "BGP_GLOBALS_AF_NETWORK": {"default|ipv4_unicast|10.0.0.1/32": {}},
        "BGP_GLOBALS_LISTEN_PREFIX": {"default|10.8.0.0/24": {"peer_group": "UP"}},
        "BGP_PEER_GROUP": {"default|UP": {"peer_type": "external", "keepalive": "2", "holdtime": "6", "bfd": "true"}},
        "BGP_PEER_GROUP_AF": {"default|UP|ipv4_unicast": {"admin_status": "up", "route_map_in": ["IN"]}},
        "BGP_NEIGHBOR": {
            "default|Ethernet0": {"peer_group_name": "UP"},
            "default|10.7.0.2": {"peer_group_name": "UP", "admin_status": "down", "name": "old link"},
        },
        "BGP_NEIGHBOR_AF": {"default|10.7.0.2|ipv4_unicast": {"admin_status": "true"}},
        "ROUTE_REDISTRIBUTE": {"default|static|bgp|ipv6": {}},
        "ROUTE_MAP": {"IN|10": {"route_operation": "permit", "match_prefix_set": "OURS", "set_local_pref": "50"}},
        "PREFIX_SET": {"OURS": {"mode": "IPv4"}},
        "PREFIX": {"OURS|10|10.0.0.0/8|8..24": {"action": "permit"}},
        "COMMUNITY_SET": {"TAGS": {"set_type": "STANDARD", "match_action": "ANY", "community_member": ["1:1", "1:2"]}},
    });
    db.as_object_mut().unwrap().extend(tables.as_object().unwrap().clone());
    db
}

pub fn add_random(rng: &mut Rng, intent: &mut Value) {
    let entry = json!({"prefix": "10.0.0.0/8", "ge": one(rng, &[None, Some(16)]), "le": one(rng, &[None, Some(24)]), "seq": 15});
    intent["prefix_lists"] = json!([
        {"name": "FOUR", "entries": [{"prefix": "10.9.0.0/16", "action": one(rng, &["permit", "deny"])}, entry]},
        {"name": "SIX", "entries": ["2001:db8::/32"]},
    ]);
    intent["community_lists"] = json!([{"name": "TAGS", "communities": ["65000:1", "no-export"]}]);
    let set = json!({
        "local_preference": one(rng, &[None, Some(50)]),
        "metric": one(rng, &[None, Some(0)]),
        "communities": some(rng, &["no-export", "65000:2"]),
        "additive": rng.bool(),
        "prepend": some(rng, &[65001, 65001]),
    });
    intent["route_maps"] = json!([{"name": "MAP", "entries": [
        {"prefix_list": one(rng, &["FOUR", "SIX"]), "community_list": one(rng, &[None, Some("TAGS")]), "set": set},
        {"interface": one(rng, &[None, Some("Loopback0")]), "action": "deny", "seq": one(rng, &[20, 99])},
    ]}]);
    intent["bfd"] = json!({"interval": one(rng, &[300, 100]), "multiplier": one(rng, &[3, 5])});

    let settings = |rng: &mut Rng, mut own: Value| {
        own["address_families"] = json!(some(rng, &["ipv4_unicast", "ipv6_unicast", "l2vpn_evpn"]));
        let values = json!({
            "route_map_in": "MAP", "route_map_out": "MAP", "maximum_prefixes": 100, "default_originate": true,
            "next_hop_self": true, "bfd": true, "keepalive": 5, "password": "s3cret", "shutdown": true,
        });
        own.as_object_mut().unwrap().extend(values.as_object().unwrap().clone().into_iter().filter(|_| rng.bool()));
        own
    };
    let group = json!({
        "name": "NODES",
        "remote_as": one(rng, &["internal", "external", "64998"]),
        "unfiltered": rng.bool(),
        "listen": some(rng, &["10.90.0.0/24", "2001:db8:91::/64"]),
        "interfaces": some(rng, &["Ethernet21"]),
    });
    let peers =
        [json!({"address": "10.91.0.1", "peer_group": "NODES"}), json!({"address": "10.92.0.1", "remote_as": 64997})];
    let bgp = &mut intent["bgp"];
    bgp["peer_groups"] = json!([settings(rng, group)]);
    bgp["neighbors"].as_array_mut().unwrap().extend(peers.map(|peer| settings(rng, peer)));
    bgp["fabric_bfd"] = json!(rng.bool() && bgp["fabric_ports"] != json!([]));
    let families = some(rng, &["ipv4_unicast", "ipv6_unicast"]);
    bgp["redistribute"] =
        json!([{"source": "static", "address_families": families, "route_map": one(rng, &[None, Some("MAP")])}]);
    bgp["omit"] = Implied::ALL.iter().filter(|_| rng.u8(..4) == 0).map(|(word, _)| *word).collect();
}

#[test]
fn ordinary_bgp_becomes_variables_and_only_odd_lines_stay() {
    let (variables, _) = imported(&[[switch("split").to_string(), TYPED.into(), "{}".into()]]);
    let expected = json!({
        "asn": 65010,
        "redistribute": [{"source": "connected", "route_map": "OWN"}],
        "peer_groups": [{
            "name": "UP", "remote_as": "external", "route_map_in": "ODD", "keepalive": 2, "unfiltered": true,
            "interfaces": ["Ethernet0"],
        }],
        "neighbors": [
            {"address": "2001:db8::9", "remote_as": 64999, "route_map_out": "OWN"},
            {"address": "10.0.0.2", "remote_as": 65010},
        ],
        "omit": ["loopback_networks", "log_neighbor_changes", "multipath_relax", "no_default_ipv4_unicast"],
    });
    assert_eq!(variables[0]["bgp"], expected);
    assert_eq!(variables[0]["route_maps"], json!([{"name": "OWN", "entries": [{"interface": "Loopback0"}]}]));
    assert_eq!(variables[0]["community_lists"], json!([{"name": "TAGS", "communities": ["65010:1"]}]));
    assert_eq!(variables[0]["prefix_lists"][0]["entries"], json!([{"seq": 5, "prefix": "2001:db8::/32", "le": 48}]));
    let odd = "router bgp 65010\n bgp always-compare-med\n address-family ipv6 unicast\n  \
        neighbor 2001:db8::9 prefix-list SIX in\n exit-address-family\nexit\n\
        route-map ODD permit 10\n match community TAGS\n set weight 5\nexit\n";
    assert_eq!(variables[0]["frr_extra"], odd);
}

#[test]
fn a_peer_that_frr_itself_keeps_silent_is_not_called_unfiltered() {
    let strict = edited(TYPED, " no bgp ebgp-requires-policy\n", "");
    let (variables, _) = imported(&[[switch("split").to_string(), strict, "{}".into()]]);
    let bgp = variables[0]["bgp"].to_string();
    assert!(bgp.contains("no_ebgp_requires_policy") && bgp.contains("UP") && !bgp.contains("unfiltered"), "{bgp}");
}

#[test]
fn no_single_missing_line_costs_the_section() {
    let [db, frr, acl] = rendered(&leaf(1));
    let lines =
        frr.lines().filter(|line| line.starts_with(' ') && !line.contains(['!']) && !line.contains("address-family"));
    for line in lines {
        let (variables, warnings) = imported(&[[db.clone(), edited(&frr, &format!("\n{line}\n"), "\n"), acl.clone()]]);
        assert_eq!(variables[0]["bgp"]["asn"], 65001, "{line}: {warnings}");
    }
}

#[test]
fn bgp_in_config_db_moves_to_frr_conf_with_a_restart() {
    let (files, db) = (Files::of(&[""]), with_frrcfgd().to_string());
    files.write("db", &db);
    files.run("import --config-db db --out new").succeeds().says("the first apply moves it to frr.conf");
    let variables: Value = serde_saphyr::from_str(&files.read("new/host_vars/it.yml")).unwrap();
    let expected = json!({
        "asn": 65010,
        "redistribute": [{"source": "static", "address_families": ["ipv6_unicast"]}],
        "peer_groups": [{
            "name": "UP", "remote_as": "external", "route_map_in": "IN", "bfd": true, "keepalive": 2,
            "listen": ["10.8.0.0/24"], "interfaces": ["Ethernet0"],
        }],
        "neighbors": [{"address": "10.7.0.2", "peer_group": "UP", "shutdown": true, "description": "old link"}],
        "omit": ["log_neighbor_changes", "no_ebgp_requires_policy"],
    });
    assert_eq!(variables["bgp"], expected);
    assert_eq!(
        variables["route_maps"][0]["entries"],
        json!([{"prefix_list": "OURS", "set": {"local_preference": 50}}])
    );
    assert_eq!(variables["prefix_lists"][0]["entries"], json!([{"prefix": "10.0.0.0/8", "le": 24}]));
    assert_eq!(variables["community_lists"][0]["communities"], json!(["1:1", "1:2"]));
    assert!(!variables.to_string().contains("_extra"), "{variables}");

    files.run("render -i new/hosts.yml --out out").succeeds();
    let running = files.read("out/it/frr.conf");
    let inventory = Inventory::load(&files.path("new/hosts.yml"), &Options::default()).unwrap();
    let fabric = glebe_fabric::Fabric::read(&inventory, None, Equipment::Declared).unwrap();
    for mode in ["unified", "split-unified"] {
        let before = observed_in_files(&db.replace("unified", mode), Some(&running), None).unwrap();
        let plan = glebe_fabric::plan::plan(&fabric.switches[0].intent, None, &before).unwrap();
        assert_eq!(plan.impact(), Some(Impact::Disruptive));
        assert!(plan.changes().any(|change| change.to_string().contains("frrcfgd takes down")), "{mode}");
        let after = plan.config_db.to_json();
        assert!(!["BGP_", "ROUTE_", "PREFIX", "COMMUNITY"].iter().any(|table| after.contains(table)), "{after}");
        let after = observed_in_files(&after, Some(&running), None).unwrap();
        assert_nothing_to_do(&files.path("new/hosts.yml"), &[after], mode);
    }
}

#[test]
fn bgp_stays_in_config_db_if_asked_or_if_anything_would_be_lost() {
    let cases = [
        (" --leave-bgp", "/VERSIONS", None, "FRR is left unmanaged"),
        (
            "",
            "/BGP_PEER_GROUP/default|UP",
            Some(json!({"auth_password": "s3cret"})),
            "`auth_password` of BGP_PEER_GROUP",
        ),
        ("", "/LOOPBACK_INTERFACE", Some(json!({})), "`bgp` does not fit this switch"),
    ];
    for (flag, place, replacement, reason) in cases {
        let (files, mut db) = (Files::of(&[""]), with_frrcfgd());
        replacement.into_iter().for_each(|value| *db.pointer_mut(place).unwrap() = value);
        files.write("db", db.to_string());
        files.run(&format!("import --config-db db --out new{flag}")).succeeds().says(reason).omits("s3cret");
        assert!(files.read("new/host_vars/it.yml").contains("  BGP_GLOBALS:"), "{reason}");
        let state = observed_in_files(&db.to_string(), Some(""), None).unwrap();
        assert_nothing_to_do(&files.path("new/hosts.yml"), &[state], reason);
    }
}

#[test]
#[ignore = "needs the lab's switches"]
fn frr_prints_what_omit_leaves_and_bgp_takes_over_from_config_db() {
    let fabric = Fabric::up("ec202111", None);
    let neighbors = json!([
        {"address": "192.0.2.9", "peer_group": "SIX", "address_families": ["ipv4_unicast"]},
        {"address": "2001:db8::9", "remote_as": 64999, "route_map_in": "MAP", "unfiltered": true},
    ]);
    let omitted = json!(["log_neighbor_changes", "multipath_relax", "no_default_ipv4_unicast"]);
    fabric.edit("Leaf01", |leaf| {
        leaf["bgp"]["omit"] = omitted.clone();
        leaf["bgp"]["peer_groups"] =
            json!([{"name": "SIX", "remote_as": "internal", "address_families": ["ipv6_unicast"]}]);
        leaf["bgp"]["neighbors"] = neighbors.clone();
        leaf["community_lists"] = json!([{"name": "TAGS", "communities": ["65000:1", "no-export"]}]);
        leaf["route_maps"] =
            json!([{"name": "MAP", "entries": [{"community_list": "TAGS", "interface": "Loopback0"}]}]);
    });
    fabric.run("apply").succeeds();
    let rows = "redis-cli -n 4 hset 'DEVICE_METADATA|localhost' frr_mgmt_framework_config true; \
        redis-cli -n 4 hset 'BGP_GLOBALS|default' local_asn 65001; \
        redis-cli -n 4 hset 'ROUTE_MAP|MAP|10' route_operation permit";
    fabric.on("Leaf01", rows).succeeds();
    fabric.run("import -l Leaf01 --out new").succeeds().says("the first apply moves it");
    let text = std::fs::read_to_string(fabric.home.path().join("new/host_vars/Leaf01.yml")).unwrap();
    let variables: Value = serde_saphyr::from_str(&text).unwrap();
    assert_eq!((&variables["bgp"]["neighbors"], &variables["bgp"]["omit"]), (&neighbors, &omitted));
    assert!(!text.contains("config_db_extra") && !text.contains("router bgp"), "{text}");

    std::fs::write(fabric.inventory().join("host_vars/Leaf01.yml"), text).unwrap();
    exits(2, fabric.run("plan --detailed-exitcode")).says("BGP_GLOBALS|default").says("frrcfgd takes down");
    fabric.run("apply --yes").fails().says("--allow-disruptive");
    fabric.run("apply --yes --allow-disruptive --allow-last-path Leaf01").succeeds();
    fabric.run("plan --detailed-exitcode").succeeds();
    fabric.until_peers("Leaf01", 2);
}
