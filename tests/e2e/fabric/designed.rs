//! A designed fabric on the lab: traffic, policy, BFD, pairs, logins and last paths.

use std::fs;

use serde_json::{Value, json};

use super::lab::{Fabric, exits};

const PING: &str = "ping -c1 -W1 172.16.1.3";
const FORCE: &str = "apply --allow-disruptive --yes";

fn redesign(fabric: &Fabric, change: impl FnOnce(&mut Value)) {
    let file = fabric.inventory().join("group_vars/network.json");
    let mut variables: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    change(&mut variables["fabric"]);
    fs::write(file, variables.to_string()).unwrap();
}

#[track_caller]
fn settles(fabric: &Fabric, apply: &str) {
    fabric.run(apply).succeeds();
    fabric.run("plan --detailed-exitcode").succeeds();
}

fn designed(image: &str) -> Fabric {
    let fabric = Fabric::up(image, None);
    let link = |leaf: u32, spine: u32| {
        [format!("Leaf0{leaf}:Ethernet{}", 60 + 4 * spine), format!("Spine0{spine}:Ethernet{}", 4 * (leaf - 1))]
    };
    let mode = if fabric.summary["vlan_tags"] == true { "tagged" } else { "untagged" };
    let design = json!({
        "loopbacks": "10.1.10.0/24", "asn": {"spines": 65000, "leaves": 65100}, "gwmac": "02:00:00:00:00:01", "bfd": true,
        "spines": {"Spine01": 101, "Spine02": 102}, "leaves": {"Leaf01": 1, "Leaf02": 2, "Leaf03": 3},
        "links": (1..=3).flat_map(|leaf| [link(leaf, 1), link(leaf, 2)]).collect::<Vec<_>>(),
        "tenants": [{"name": "Vrf_A", "vni": 2500, "vid": 250, "networks": [{"vid": 100, "vni": 1000, "gateways": ["172.16.1.254/24"]}]}],
        "servers": [{"name": "all", mode: 100, "hosts": {"server1": ["Leaf01:Ethernet0"], "server3": ["Leaf03:Ethernet0"]}}],
    });
    fs::create_dir_all(fabric.inventory().join("group_vars")).unwrap();
    let variables = json!({"fabric": design, "bfd": {"interval": 500}});
    fs::write(fabric.inventory().join("group_vars/network.json"), variables.to_string()).unwrap();
    for switch in ["Leaf01", "Leaf02", "Leaf03", "Spine01", "Spine02"] {
        fabric.edit(switch, |variables| *variables = json!({}));
    }
    settles(&fabric, "apply");
    fabric.until("server1", PING);
    ["Leaf01", "Leaf02", "Leaf03"].into_iter().for_each(|leaf| fabric.until_peers(leaf, 2));
    fabric
}

#[test]
#[ignore = "needs the lab's switches"]
fn one_design_builds_a_fabric_that_guards_its_paths() {
    let fabric = designed("master");
    a_new_network_is_live(&fabric);
    policy_filters_a_real_peer(&fabric);
    bfd_sees_a_cut_link_and_the_other_spine_is_spared(&fabric);
}

fn a_new_network_is_live(fabric: &Fabric) {
    redesign(fabric, |design| {
        let network = json!({"vid": 101, "vni": 1001, "gateways": ["172.16.2.1/24", "2001:db8:2::1/64"], "router_advertisements": true});
        design["tenants"][0]["networks"].as_array_mut().unwrap().push(network);
        design["servers"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "new", "ports": ["Leaf01:Ethernet1", "Leaf01:Ethernet2"], "tagged": 101}));
    });
    fabric.edit("Leaf01", |leaf| {
        let tagged =
            |parent, vid, address| json!({"parent": parent, "vid": vid, "vrf": "Vrf_A", "ipaddr_list": [address]});
        leaf["portchannels"] = json!([{"name": "PortChannel100", "members": ["Ethernet8"]}]);
        leaf["subinterfaces"] =
            json!([tagged("Ethernet9", 5, "10.5.0.0/31"), tagged("PortChannel100", 1000, "10.6.0.0/31")]);
        leaf["device"] = json!({"release": "master"});
        leaf["dns"] = json!({"servers": ["192.0.2.53"]});
    });
    settles(fabric, "apply");
    fabric.on("Leaf01", "vtysh -c 'show running-config'").says("ipv6 nd prefix 2001:db8:2::/64");
    fabric.on("Leaf01", "redis-cli -n 0 hget INTF_TABLE:Po100.1000 vlan").says("1000");
}

fn policy_filters_a_real_peer(fabric: &Fabric) {
    let heard = "vtysh -c 'show bgp ipv4 unicast neighbors 10.9.0.2 routes'";
    fabric.edit("Spine01", |spine| {
        let networks = ["10.77.0.0/24", "10.78.0.0/24", "10.79.0.0/24"];
        *spine = json!({
            "interfaces": [{"name": "Ethernet0", "ipaddr_list": ["10.9.0.2/24"]}],
            "static_routes": networks.map(|prefix| json!({"prefix": prefix, "blackhole": true})),
            "prefix_lists": [{"name": "MARKED", "entries": [networks[2]]}],
            "route_maps": [{"name": "OUT", "entries": [{"prefix_list": "MARKED", "set": {"communities": ["no-export", "65000:9"], "prepend": [65000]}}, {}]}],
            "bgp": {"redistribute": ["static"], "neighbors": [{"address": "10.9.0.1", "remote_as": 65101, "route_map_out": "OUT", "keepalive": 2}]},
        });
    });
    fabric.edit("Leaf01", |leaf| {
        leaf["interfaces"] = json!([{"name": "Ethernet64", "ipaddr_list": ["10.9.0.1/24"]}]);
        leaf["bgp"] = json!({
            "peer_groups": [{"name": "NODES", "remote_as": "external", "listen": ["10.9.0.0/24"], "maximum_prefixes": 99}],
            "neighbors": [{"address": "192.0.2.8", "peer_group": "NODES", "shutdown": true, "ebgp_multihop": 2}],
            "networks": [{"prefix": "10.5.0.0/16", "vrf": "Vrf_A"}],
        });
    });
    fabric.run("validate").succeeds().says("external peer NODES has no policy");
    settles(fabric, FORCE);
    fabric.until_peers("Leaf01", 3);
    fabric
        .until("Spine01", "vtysh -c 'show bgp ipv4 unicast neighbors 10.9.0.1 advertised-routes' | grep -q 10.79.0.0");
    fabric.on("Leaf01", heard).omits("10.7");

    fabric.edit("Leaf01", |leaf| {
        leaf["bgp"]["peer_groups"][0]["route_map_in"] = json!("IN");
        leaf["bgp"]["neighbors"][0]["route_map_in"] = json!("IN");
        leaf["bfd"] = json!({"multiplier": 4});
        leaf["prefix_lists"] = json!([{"name": "WANTED", "entries": [{"prefix": "10.77.0.0/16", "ge": 20, "le": 24}]}]);
        leaf["community_lists"] = json!([{"name": "MARKED", "communities": ["65000:9", "graceful-shutdown"]}]);
        let entries = json!([{"prefix_list": "WANTED", "set": {"local_preference": 50, "metric": 7}}, {"community_list": "MARKED"}]);
        leaf["route_maps"] = json!([{"name": "IN", "entries": entries}]);
    });
    settles(fabric, FORCE);
    fabric.until("Leaf01", &format!("{heard} | grep -q 10.79.0.0"));
    fabric.on("Leaf01", heard).says("10.77.0.0/24").omits("10.78.0.0");

    // A group's password goes with the group.
    let mut bgp = Value::Null;
    fabric.edit("Leaf01", |leaf| {
        bgp = leaf["bgp"].clone();
        leaf["bgp"]["peer_groups"][0]["password"] = json!("my-s3cret");
    });
    for next in [json!({}), bgp] {
        fabric.run(&format!("{FORCE} -l Leaf01 --allow-peer-down 10.9.0.2")).succeeds();
        fabric.edit("Leaf01", |leaf| leaf["bgp"] = next);
    }
    settles(fabric, FORCE);
    fabric.on("Spine01", "vtysh -c 'clear bgp 10.9.0.1'").succeeds();
    fabric.until_peers("Leaf01", 3);
}

fn bfd_sees_a_cut_link_and_the_other_spine_is_spared(fabric: &Fabric) {
    fabric.until("Leaf03", "[ $(vtysh -c 'show bfd peers' | grep -c 'Status: up') = 2 ]");
    // The carrier stays, as behind a media converter.
    fabric
        .on("Spine01", "ip6tables -I INPUT -i Ethernet8 -j DROP; ip6tables -I OUTPUT -o Ethernet8 -j DROP")
        .succeeds();
    fabric.until("Leaf03", "vtysh -c 'show bgp neighbors Ethernet64' | grep -q 'Last reset.*BFD'");

    fabric.edit("Spine02", |spine| spine["bgp"] = json!({"allowas_in": 1}));
    let refusal = "the last working path of Leaf03, whose uplink Ethernet64 is down";
    exits(2, fabric.run("plan -l Spine02 --detailed-exitcode")).says(refusal);
    fabric.journal();
    fabric.run(&format!("{FORCE} -l Spine02")).fails().says(refusal).says("--allow-last-path Spine02");
    assert_eq!(fabric.writes(), [""; 0]);
    settles(fabric, &format!("{FORCE} --allow-last-path Spine02"));

    fabric.until_peers("Leaf03", 1);
    fabric.edit("Leaf03", |leaf| leaf["ports"] = json!([{"name": "Ethernet68", "admin_status": "down"}]));
    fabric.run(FORCE).fails().says("the last working path of Leaf03 itself, through Ethernet68");
}

#[test]
#[ignore = "needs the lab's switches, and passwords in them"]
fn a_pair_changes_half_by_half_and_a_lockout_is_undone_as_root() {
    let fabric = designed("ec202211");
    redesign(&fabric, |design| {
        design["pairs"] = json!([{"leaves": ["Leaf02", "Leaf03"], "peer_link": ["Ethernet72"], "vtep": "10.1.10.202"}]);
        design["servers"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "db", "ports": ["Leaf02:Ethernet5", "Leaf03:Ethernet5"], "tagged": 100}));
    });
    settles(&fabric, FORCE);
    fabric.until(
        "Leaf01",
        "vtysh -c 'show evpn vni 1000' | grep -q 10.1.10.202 && ping -c1 -W1 -I 10.1.10.1 10.1.10.202",
    );
    ["Leaf02", "Leaf03"].into_iter().for_each(|leaf| fabric.until_peers(leaf, 2));

    for leaf in ["Leaf01", "Leaf02", "Leaf03"] {
        fabric.edit(leaf, |leaf| leaf["snmp"] = json!({"contact": "ops"}));
    }
    let progress = fabric.run("apply").succeeds().stderr;
    assert!(progress.rfind("Leaf02: ").unwrap() < progress.find("Leaf03: ").unwrap(), "{progress}");

    fabric.edit("Leaf03", |leaf| leaf["bgp"] = json!({"allowas_in": 1}));
    fabric.on("Leaf03", "redis-cli -n 0 hset LAG_TABLE:PortChannel6 oper_status up").succeeds();
    fabric.run(&format!("{FORCE} -l Leaf03")).fails().says("the server on PortChannel6, which is down on Leaf02");
    fabric.on("Leaf02", "kill $(cat /run/frr/bgpd.pid); sleep 1").succeeds();
    fabric.run(&format!("{FORCE} -l Leaf03")).fails().says("since Leaf02 has no working uplink");

    let aaa = json!({"login": ["tacacs+", "local"], "tacacs": {"passkey": "my-s3cret", "servers": ["192.0.2.49"]}});
    fabric.edit("Leaf01", |leaf| {
        *leaf = json!({"aaa": aaa, "ansible_password": "example", "ansible_ssh_private_key_file": null})
    });
    fabric.run("apply -l Leaf01 --verify-timeout 3s --rollback-after 5s").fails().says("rolled_back").omits("s3cret");
    fabric.edit("Leaf01", |leaf| leaf["aaa"]["failthrough"] = json!(true));
    fabric.run("apply -l Leaf01").succeeds().omits("s3cret");
    assert_eq!(
        fabric.config("Leaf01")["TACPLUS_SERVER"]["192.0.2.49"],
        json!({"priority": "8", "tcp_port": "49", "vrf": "mgmt"})
    );
}
