//! Running a fabric that is built: drains, cabling, the history, and settings that leave the inventory.

use std::process::Command;

use serde_json::{Value, json};

use super::lab::{Fabric, eventually, exits, finish};
use super::live::WATCH;
use super::stock::built;
use crate::support::Output;

const FORCE: &str = "--allow-disruptive --yes";

#[test]
#[ignore = "needs the lab's switches"]
fn a_spine_is_drained_without_loss_and_swapped_cables_are_named() {
    let fabric = built("202505");
    a_drained_spine_restarts_without_loss(&fabric);
    a_drain_says_where_traffic_cannot_leave(&fabric);
    swapped_cables_are_named(&fabric);
}

#[test]
#[ignore = "needs the lab's switches"]
fn what_was_applied_can_be_taken_back() {
    let fabric = built("ec202211");
    a_line_that_leaves_the_inventory_leaves_the_switch(&fabric);
    lines_of_frr_go_without_bgp(&fabric);
    a_rollback_undoes_the_last_run(&fabric);
    a_rollback_is_guarded_and_undone_on_failure(&fabric);
    the_history_is_bounded_and_outlives_a_kill(&fabric);
    every_section_can_leave(&fabric);
}

fn without(variables: &mut Value, names: &[&str]) {
    variables.as_object_mut().unwrap().retain(|name, _| !names.contains(&name.as_str()));
}

fn history(fabric: &Fabric, switch: &str) -> Vec<Value> {
    let all = fabric.run(&format!("history -l {switch} --json")).succeeds().json();
    all["switches"][0]["checkpoints"].as_array().unwrap().clone()
}

fn running(fabric: &Fabric, switch: &str) -> Output {
    fabric.on(switch, "vtysh -c 'show running-config'").succeeds()
}

fn a_drained_spine_restarts_without_loss(fabric: &Fabric) {
    let route = || fabric.on("Leaf01", "ip route show 10.1.10.3").succeeds();
    // Zebra is asked, since that of FRR 8.4 does not mend a group of next hops in the kernel after a link has flapped.
    let both = "[ $(vtysh -c 'show ip route 10.1.10.3' | grep -c 'via Ethernet') = 2 ]";
    let until_both_spines = || fabric.until("Leaf01", both);
    until_both_spines();
    // A drain applies nothing else.
    fabric.edit("Spine01", |spine| spine["syslog"] = json!({"servers": ["192.0.2.6"]}));
    let pings = fabric.start("server1", WATCH);
    let output = fabric.run("drain Spine01").succeeds().says("+ router bgp 65100 > bgp graceful-shutdown");
    output.says("no traffic from `Leaf01`, `Leaf02`, `Leaf03`").omits("disruptive").omits("SYSLOG");
    route().says("Ethernet68").omits("Ethernet64");

    fabric.run("apply -l Spine01").succeeds().says("SYSLOG_SERVER").omits("graceful-shutdown");
    for restart in ["systemctl restart bgp", "reboot"] {
        fabric.on("Spine01", restart).succeeds();
        fabric.until_peers("Spine01", 3);
    }
    fabric.journal();
    fabric.run("drain Spine01").succeeds().says("ok=1 changed=0");
    assert_eq!(fabric.writes(), [""; 0]);
    route().omits("Ethernet64");
    fabric.run("status -l Spine01 --detailed-exitcode").succeeds().says("Spine01 drained 3/3").says("drained by");

    fabric.run("import -l Spine01 --out imported").succeeds();
    let imported = std::fs::read_to_string(fabric.home.path().join("imported/host_vars/Spine01.yml")).unwrap();
    assert!(imported.contains("fabric_ports") && !imported.contains("graceful"), "{imported}");

    fabric.run("undrain Spine01").succeeds().omits("disruptive");
    until_both_spines();
    assert_eq!(finish(pings, "").succeeds().stdout, "1 0\n");
    fabric.run("status -l Spine01 --detailed-exitcode").succeeds().omits("drained");
    let kinds: Vec<_> = history(fabric, "Spine01").iter().map(|entry| entry["kind"].clone()).collect();
    assert_eq!(kinds, ["undrain", "apply", "drain", "apply"]);
}

fn a_drain_says_where_traffic_cannot_leave(fabric: &Fabric) {
    fabric.run("drain spine").fails().says("must name one switch, and names 2");
    fabric.run("drain Spine01").succeeds();
    let output = fabric.run("drain Spine02").fails().says("traffic cannot leave");
    output.says("has no other path for 10.1.10.").says("failed=1 in_use");
    for spine in ["Spine01", "Spine02"] {
        fabric.run(&format!("undrain {spine}")).succeeds();
    }
    fabric.run("drain Leaf02").fails().says("Spine01 has no other path for 10.1.10.2/32").says("servers in its VLANs");
    fabric.run("undrain Leaf02").succeeds();

    let weight = "vtysh -c conf -c 'router bgp 65001' -c 'address-family ipv4' -c 'neighbor Ethernet64 weight 9'";
    fabric.on("Leaf01", weight).succeeds();
    let output = fabric.run("drain Spine01 --verify-timeout 10s").fails();
    output.says("Leaf01 still uses it for 10.1.10.").says("though it has another path");
}

fn swapped_cables_are_named(fabric: &Fabric) {
    fabric.edit("Spine02", |spine| {
        spine["hostname"] = json!("fra-spine-b");
        let cable = |n: u8| json!({"name": format!("Ethernet{}", 4 * n - 4), "peer": format!("Leaf0{n}:Ethernet68")});
        spine["ports"] = (1..=3).map(cable).collect();
    });
    fabric.edit("Leaf02", |leaf| leaf["ports"] = json!([{"name": "Ethernet68", "peer": "Spine02:Ethernet4"}]));
    fabric.run("apply -l Spine02").succeeds();
    let status = "status -l Leaf02,Leaf03,Spine02 --detailed-exitcode";
    let until_cables = |expected: Value| {
        let cables = || -> Value {
            let switches = fabric.run("status --json").json()["switches"].as_array().unwrap().clone();
            let cables = switches.iter().flat_map(|switch| switch["cables"].as_array().unwrap());
            cables.map(|cable| json!([cable["state"], cable["actual"]])).collect()
        };
        assert!(eventually(|| cables() == expected), "{:#}", cables());
    };
    let (first, second, third) = ("Leaf01:Ethernet68", "Leaf02:Ethernet68", "Leaf03:Ethernet68");
    until_cables(json!([["ok", "Spine02:Ethernet4"], ["ok", first], ["ok", second], ["ok", third]]));
    // The aliases of a switch that was not read are not known, which is no fault.
    fabric.run(status).succeeds().says("Spine02 Ethernet0 unknown Leaf01:Ethernet68").omits("miscabled");

    fabric.fault("Spine02", "swap-cables Ethernet4 Ethernet8", "");
    until_cables(json!([
        ["miscabled", "Spine02:Ethernet8"],
        ["ok", first],
        ["miscabled", third],
        ["miscabled", second]
    ]));
    fabric.until_peers("Spine02", 3);
    let output = exits(2, fabric.run(status)).says("Spine02 degraded 3/3");
    output.says("Spine02 Ethernet4 miscabled Leaf02:Ethernet68 Leaf03:Ethernet68");
}

fn a_line_that_leaves_the_inventory_leaves_the_switch(fabric: &Fabric) {
    fabric.on("Leaf01", "redis-cli -n 4 hset 'PORT|Ethernet6' description theirs").succeeds();
    let mut expected = fabric.config("Leaf01");
    fabric.edit("Leaf01", |leaf| {
        let ports = (5..=7).map(|n| json!({"name": format!("Ethernet{n}"), "mtu": 1500, "description": "ours"}));
        leaf["ports"] = ports.collect();
        leaf["syslog"] = json!({"servers": ["192.0.2.6"]});
        leaf["config_db_extra"] = json!({"TACPLUS": {"global": {"passkey": "s3cret"}}});
    });
    fabric.run("apply -l Leaf01").succeeds();
    fabric.edit("Leaf01", |leaf| leaf["ports"][1]["description"] = json!("ours again"));
    fabric.run("apply -l Leaf01").succeeds();
    fabric.on("Leaf01", "redis-cli -n 4 hset 'PORT|Ethernet7' mtu 4000").succeeds();

    fabric.edit("Leaf01", |leaf| without(leaf, &["ports", "syslog", "config_db_extra", "device"]));
    let plan = exits(2, fabric.run("plan -l Leaf01 --detailed-exitcode")).omits("s3cret").omits("MGMT_");
    plan.says("- SYSLOG_SERVER|192.0.2.6 (no longer declared)").says("description: ours again -> theirs");
    // Without the record, as after an earlier release, nothing is taken off.
    let record = "/etc/sonic/glebe/settings.json";
    fabric.on("Leaf01", &format!("mv {record} /run/aside")).succeeds();
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
    fabric.on("Leaf01", &format!("mv /run/aside {record}")).succeeds();

    fabric.run("apply -l Leaf01").succeeds();
    let now = fabric.config("Leaf01");
    expected["PORT"]["Ethernet7"]["mtu"] = json!("4000");
    expected["DEVICE_METADATA"]["localhost"]["type"] = now["DEVICE_METADATA"]["localhost"]["type"].clone();
    assert_eq!(now, expected);
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
    fabric.on("Leaf01", &format!("cat {record}")).omits("s3cret");
    fabric.run("history -l Leaf01 --changes").succeeds().says("+ TACPLUS|global passkey: ********").omits("s3cret");
    let modes = fabric.on("Leaf01", "find /etc/sonic/glebe -type f -printf '%m\\n' | sort -u").succeeds();
    assert_eq!(modes.stdout, "600\n");
}

fn lines_of_frr_go_without_bgp(fabric: &Fabric) {
    // Its BGP is from before Glebe's records.
    fabric
        .on("Spine02", "rm -r /etc/sonic/glebe; vtysh -c conf -c 'ip prefix-list THEIRS permit 10.0.0.0/8'")
        .succeeds();
    let before = running(fabric, "Spine02").stdout;
    let lines = ["ip prefix-list A permit 10.1.0.0/16", "ip prefix-list B permit 10.2.0.0/16"];
    fabric.edit("Spine02", |spine| *spine = json!({"hostname": "Spine02", "frr_extra": lines}));
    fabric.run("apply -l Spine02").succeeds();
    fabric.edit("Spine02", |spine| spine["frr_extra"] = json!([lines[1]]));
    fabric.run("apply -l Spine02").succeeds().says("- ip prefix-list A seq 5").omits("prefix-list B");

    fabric.edit("Spine02", |spine| *spine = json!({}));
    fabric.run("apply -l Spine02").says("declares nothing");
    running(fabric, "Spine02").says("prefix-list B");
    fabric.edit("Spine02", |spine| spine["hostname"] = json!("Spine02"));
    fabric.run("apply -l Spine02").succeeds().says("- ip prefix-list B seq 5");
    assert_eq!(running(fabric, "Spine02").stdout, before);
    fabric.run("plan -l Spine02 --detailed-exitcode").succeeds();
}

fn every_section_can_leave(fabric: &Fabric) {
    fabric.edit("Leaf01", |leaf| *leaf = json!({"hostname": "Leaf01"}));
    fabric.run("apply -l Leaf01").fails().says("--allow-disruptive");
    fabric.run(&format!("apply -l Leaf01 {FORCE}")).succeeds();
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
    running(fabric, "Leaf01").omits("router bgp");
    let db = fabric.config("Leaf01");
    assert!(["VLAN", "VRF", "VXLAN_TUNNEL", "SAG"].iter().all(|table| db[table].is_null()), "{db}");
}

fn a_rollback_undoes_the_last_run(fabric: &Fabric) {
    let state = |leaf| {
        (fabric.config(leaf), running(fabric, leaf).stdout, fabric.on(leaf, "iptables -S | grep -c 9000").stdout)
    };
    let before = ["Leaf01", "Leaf02", "Leaf03"].map(state);
    for leaf in ["Leaf02", "Leaf03"] {
        fabric.edit(leaf, |leaf| {
            leaf["vlans"].as_array_mut().unwrap().push(json!({"vid": 7}));
            leaf["snmp"]["communities"] = json!(["new-s3cret"]);
            leaf["frr_extra"] = json!("ip prefix-list A permit 10.1.0.0/16");
            leaf["cacl"] = json!([{"protocol": "tcp", "port": 9000, "action": "drop"}]);
        });
    }
    let git = "git init -q; git add .; git -c user.name=a -c user.email=a@example.net commit -qm x; git rev-parse HEAD";
    let commit = Output::of(Command::new("sh").args(["-ec", git]).current_dir(fabric.inventory())).succeeds().stdout;
    fabric.run("apply").succeeds();
    assert_eq!(history(fabric, "Leaf02")[0]["commit"], commit[..12]);

    fabric.journal();
    let plan =
        exits(2, fabric.run("rollback --dry-run --detailed-exitcode")).says("Leaf03: to undo checkpoint 2: apply");
    plan.says("- VLAN|Vlan7").says("Leaf01 : ok=1 changed=0").omits("s3cret").omits("public");
    assert_eq!(fabric.writes(), [""; 0]);
    fabric.run("rollback").succeeds();
    assert_eq!(["Leaf01", "Leaf02", "Leaf03"].map(state), before);
    assert_eq!(fabric.on("Leaf02", "cat /etc/sonic/config_db.json").json(), before[1].0);
    fabric.run("history -l Leaf03").succeeds().says("Leaf03 3").says("rollback");

    // A rollback can be rolled back, and Glebe knows again what it had set.
    fabric.run("rollback").succeeds().says("+ VLAN|Vlan7");
    fabric.run("plan --detailed-exitcode").succeeds();
    fabric.edit("Leaf03", |leaf| without(leaf, &["snmp"]));
    fabric.run("plan -l Leaf03").succeeds().says("- SNMP_COMMUNITY|********");
}

fn a_rollback_is_guarded_and_undone_on_failure(fabric: &Fabric) {
    fabric.edit("Leaf02", |leaf| {
        leaf["vlans"][2]["members"] = json!(["Ethernet5"]);
        leaf["ports"] = json!([{"name": "Ethernet6", "description": "ours"}]);
    });
    fabric.run("apply -l Leaf02").succeeds();
    fabric.on("Leaf02", "redis-cli -n 4 hset 'PORT|Ethernet6' description theirs").succeeds();
    let before = fabric.snapshot("Leaf02");
    fabric.run("rollback --to 1").fails().says("must name one switch");
    fabric.run("rollback -l Leaf02 --to 9").fails().says("reaches from 0 to 5");
    fabric.run("rollback -l Leaf02 --to 1").fails().says("(disruptive)").says("--allow-disruptive");
    fabric.fault("Leaf02", "fail", "sonic-cfggen");
    fabric.run(&format!("rollback -l Leaf02 --to 1 {FORCE}")).fails().says("rolled_back");
    assert_eq!(fabric.snapshot("Leaf02"), before);

    fabric.run(&format!("rollback -l Leaf02 --to 1 {FORCE}")).succeeds().says("PORT|Ethernet6 has been changed since");
    let db = fabric.config("Leaf02");
    assert_eq!(json!([db["VLAN"]["Vlan7"], db["PORT"]["Ethernet6"]["description"]]), json!([null, "theirs"]));

    // All the way to the factory's state, and forward again.
    fabric.run(&format!("rollback -l Leaf02 --to 0 {FORCE}")).succeeds().says("docker_routing_config_mode stays");
    running(fabric, "Leaf02").omits("FABRIC");
    fabric.run(&format!("rollback -l Leaf02 --to 1 {FORCE}")).succeeds();
    assert_eq!(fabric.config("Leaf02"), db);
    fabric.until_peers("Leaf02", 2);
}

fn the_history_is_bounded_and_outlives_a_kill(fabric: &Fabric) {
    let copy = r#"for n in $(seq 2 20); do sed "s/\"number\":1,/\"number\":$n,/" 1.json >$n.json; done"#;
    fabric.on("Spine01", &format!("cd /etc/sonic/glebe/history; {copy}")).succeeds();
    fabric.edit("Spine01", |spine| spine["hostname"] = json!("spine-a"));
    fabric.fault("Spine01", "hold", "sonic-cfggen");
    let mut apply = fabric.spawn("apply -l Spine01");
    fabric.fault("Spine01", "wait 120", "");
    apply.kill().and_then(|()| apply.wait()).unwrap();
    fabric.fault("Spine01", "release", "");
    fabric.until("Spine01", "grep -q committed /run/glebe/last-run.json");
    let numbers: Vec<_> = history(fabric, "Spine01").iter().map(|entry| entry["number"].as_u64().unwrap()).collect();
    assert_eq!(numbers, (2..=21).rev().collect::<Vec<_>>());
    fabric.run("rollback -l Spine01 --to 0").fails().says("reaches from 1 to 21");
}
