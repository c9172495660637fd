//! A plan that says live loses no packet and no session.

use fastrand::Rng;
use serde_json::{Value, json};

use super::lab::finish;
use super::stock::built;

const RESETS: &str =
    "vtysh -c 'show bgp neighbors Ethernet64' -c 'show bgp neighbors Ethernet68' | grep 'Connections est'";

/// Pings server3 until stdin closes, and prints whether any answer came and how many did not. It counts only the
/// requests that have had a second for their answer.
pub const WATCH: &str = "ping -i 0.02 -O 172.16.1.3 >/tmp/ping & read -r _ || true; sleep 1; kill $!; \
    awk -F 'icmp_seq=' '/bytes from/ { seen[$2 + 0]; last = $2 + 0 } NF > 1 { sent = $2 + 0 } \
    END { for (n = 1; n < last || n < sent - 45; n++) if (!(n in seen)) lost++; print (last > 0), lost + 0 }' /tmp/ping";

fn push(list: &mut Value, item: Value) {
    *list = list.as_array().into_iter().flatten().cloned().chain([item]).collect();
}

fn in_bgp(leaf: &mut Value, lines: &[&str]) {
    ["router bgp 65001"].iter().chain(lines).for_each(|line| push(&mut leaf["frr_extra"], json!(line)));
}

/// Changes one variable, harmfully or not. `n` is another number each time.
fn edit(rng: &mut Rng, n: usize, leaf: &mut Value) {
    let (vid, spare) = (300 + n, format!("Ethernet{}", 1 + n % 47));
    let port = *rng.choice(&["Ethernet0", "Ethernet64", &spare]).unwrap();
    let unused = format!("10.90.{n}.0/24");
    let prefix = *rng.choice(&["10.1.10.3/32", "10.1.10.0/24", &unused]).unwrap();
    let mut set_port = |field: &str, value: Value| {
        let others = leaf["ports"].as_array().into_iter().flatten().filter(|other| other["name"] != port);
        leaf["ports"] = others.cloned().chain([json!({"name": port, field: value})]).collect();
    };
    match rng.u8(..27) {
        0 => set_port("mtu", json!(rng.choice([1000, 9100, 9216]))),
        1 => set_port("admin_status", json!(rng.choice(["up", "down"]))),
        2 => set_port("description", json!(format!("cable {n}"))),
        3 => set_port("fec", json!("rs")),
        4 => leaf["hostname"] = json!(format!("leaf-{n}")),
        5 => leaf["router_id"] = json!("10.1.10.9"),
        6 => push(&mut leaf["portchannels"], json!({"name": format!("PortChannel{n}"), "members": [spare]})),
        7 => push(&mut leaf["vlans"][0]["members"], json!(spare)),
        8 => leaf["vlans"][0]["members"][0]["mode"] = json!("untagged"),
        9 => leaf["vlans"][0]["mtu"] = json!(rng.choice([1500, 9216])),
        10 => leaf["vlans"][0]["dhcp_servers"] = json!([format!("192.0.2.{n}"), "2001:db8::1"]),
        11 => {
            push(&mut leaf["vlans"], json!({"vid": vid}));
            push(&mut leaf["vrfs"], json!({"name": format!("Vrf{n}"), "vni": vid}));
            push(&mut leaf["vlan_interfaces"], json!({"vid": vid, "vrf": format!("Vrf{n}")}));
            push(&mut leaf["vxlan"]["tun_maps"], json!({"vid": vid, "vni": vid}));
        }
        12 => leaf["vrfs"][0]["vni"] = json!(rng.choice([None, Some(1000), Some(2500)])),
        13 => push(&mut leaf["vlan_interfaces"][0]["ipaddr_list"], json!(format!("10.91.{n}.1/24"))),
        14 => push(&mut leaf["interfaces"], json!({"name": port, "ipaddr_list": [format!("10.92.{n}.0/31")]})),
        15 => push(&mut leaf["interfaces"], json!({"name": format!("Loopback{n}"), "ipaddr_list": [prefix]})),
        16 => push(&mut leaf["static_routes"], json!({"prefix": prefix, "blackhole": true})),
        17 => push(&mut leaf["bgp"]["networks"], json!(prefix)),
        18 => push(&mut leaf["bgp"]["fabric_ports"], json!(spare)),
        19 => push(&mut leaf["bgp"]["neighbors"], json!({"address": format!("192.0.2.{n}"), "remote_as": 64999})),
        20 => leaf["bgp"]["allowas_in"] = json!(rng.u8(1..4)),
        21 => leaf["ntp"] = json!({"servers": [format!("192.0.2.{n}")]}),
        22 => {
            (leaf["snmp"], leaf["syslog"]) =
                (json!({"contact": format!("team {n}")}), json!({"servers": [format!("192.0.2.{n}")]}))
        }
        23 => {
            push(&mut leaf["cacl"], json!({"protocol": "tcp", "port": rng.choice([179, 9000 + n]), "action": "drop"}))
        }
        24 => in_bgp(
            leaf,
            &[*rng
                .choice(&[
                    " neighbor FABRIC disable-connected-check",
                    " neighbor FABRIC description up",
                    " bgp cluster-id 10.0.0.1",
                ])
                .unwrap()],
        ),
        25 => in_bgp(leaf, &[" address-family ipv4 unicast", "  neighbor FABRIC addpath-tx-all-paths"]),
        _ => leaf["config_db_extra"] = json!({"VLAN": {"Vlan100": {"admin_status": rng.choice(["up", "down"])}}}),
    }
}

#[test]
#[ignore = "needs the lab's switches"]
fn no_live_plan_loses_a_packet_or_a_session() {
    let fabric = built("202505");
    let rounds = std::env::var("GLEBE_TEST_ROUNDS").map_or(36, |rounds| rounds.parse().unwrap());
    let (rng, sessions) = (&mut Rng::with_seed(rounds as u64), fabric.on("Leaf01", RESETS).succeeds().stdout);
    let mut applied = Vec::new();
    for n in 1..=rounds {
        let mut old = Value::Null;
        fabric.edit("Leaf01", |leaf| {
            old = leaf.clone();
            edit(rng, n, leaf);
        });
        let plan = fabric.run("plan -l Leaf01 --json");
        if !plan.is_success() || plan.json()["switches"][0]["impact"] != "live" {
            fabric.edit("Leaf01", |leaf| *leaf = old);
            continue;
        }
        let pings = fabric.start("server1", WATCH);
        let output = fabric.run("apply -l Leaf01 --verify-timeout 5m").succeeds();
        assert_eq!(finish(pings, "").succeeds().stdout, "1 0\n", "{output}");
        assert_eq!(fabric.on("Leaf01", RESETS).stdout, sessions, "{output}");
        applied.push(n);
    }
    assert!((rounds / 5..rounds * 9 / 10).contains(&applied.len()), "these were live: {applied:?}");
}

#[test]
#[ignore = "needs the lab's switches"]
fn a_live_change_that_costs_a_session_is_undone_and_halts_the_run() {
    let fabric = built("202211");
    for leaf in ["Leaf01", "Leaf02"] {
        fabric.edit(leaf, |leaf| leaf["snmp"]["contact"] = json!("ops"));
    }
    fabric.fault("Leaf01", "hold", "restart snmp");
    let apply = fabric.spawn("apply");
    fabric.fault("Leaf01", "wait 120", "");
    fabric.on("Leaf01", "vtysh -c 'clear bgp Ethernet64'").succeeds();
    fabric.until_peers("Leaf01", 2);
    fabric.fault("Leaf01", "release", "");
    let output = finish(apply, "").fails().says("was called live, but the BGP peering with Ethernet64");
    output.says("Leaf01 : ok=0 changed=0 failed=1 rolled_back").says("Leaf02 : ok=0 changed=0 failed=0 skipped");

    // A VRF that takes the VNI of the servers' VLAN.
    for leaf in ["Leaf02", "Leaf03"] {
        fabric.edit(leaf, |leaf| *leaf = json!({"hostname": leaf["hostname"]}));
    }
    fabric.edit("Leaf01", |leaf| leaf["vrfs"][0]["vni"] = json!(null));
    fabric.run("apply -l Leaf01 --allow-disruptive --yes").succeeds();
    fabric.edit("Leaf01", |leaf| leaf["vrfs"][0]["vni"] = json!(1000));
    fabric.run("apply -l Leaf01").fails().says("has members, which the L3 VNI").says("--allow-disruptive");

    // A dynamic peer is known by its group.
    fabric.edit("Leaf01", |leaf| {
        leaf["vrfs"][0]["vni"] = json!(null);
        leaf["interfaces"] = json!([{"name": "Ethernet64", "ipaddr_list": ["10.9.0.1/24"]}]);
        in_bgp(
            leaf,
            &[
                " neighbor NODES peer-group",
                " neighbor NODES remote-as external",
                " bgp listen range 10.9.0.0/24 peer-group NODES",
            ],
        );
        in_bgp(leaf, &[" address-family ipv4 unicast", "  neighbor NODES activate"]);
    });
    fabric.edit("Spine01", |spine| {
        spine["interfaces"] = json!([{"name": "Ethernet0", "ipaddr_list": ["10.9.0.2/24"]}]);
        spine["bgp"]["neighbors"] = json!([{"address": "10.9.0.1", "remote_as": 65001}]);
    });
    fabric.run("apply -l Leaf01,Spine01").succeeds();
    fabric.until_peers("Leaf01", 3);
    fabric.edit("Leaf01", |leaf| in_bgp(leaf, &[" neighbor NODES password s3cret"]));
    fabric.run("apply -l Leaf01").fails().says("--allow-disruptive");
    fabric.run("apply -l Leaf01 --allow-disruptive --yes --verify-timeout 5s").fails().says("peering with 10.9.0.2");
}
