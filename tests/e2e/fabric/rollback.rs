//! An apply that fails, is cut off or is killed leaves the switch as it was.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::lab::{Fabric, finish};

const APPLY: &str = "apply -l Leaf01 --allow-disruptive --yes";
const IS_ROLLED_BACK: &str = "grep -q rolled_back /run/glebe/last-run.json && flock -n /run/glebe true";

/// A leaf in service, whose variables now ask for every kind of step but a change of management.
fn about_to_change() -> (Fabric, String) {
    let fabric = Fabric::up("ec202111", None);
    fabric.edit("Leaf01", |leaf| leaf["interfaces"] = json!([{"name": "Ethernet48", "ipaddr_list": ["10.9.0.0/31"]}]));
    fabric.run("apply -l Leaf01,Spine01").succeeds();
    fabric.until_peers("Leaf01", 1);
    fabric.edit("Leaf01", |leaf| {
        leaf["ports"] = json!([{"name": "Ethernet48", "breakout": "4x25G"}]);
        leaf["interfaces"][0]["name"] = json!("Ethernet49");
        leaf["bgp"]["fabric_ports"] = json!(["Ethernet64", "Ethernet72"]);
        leaf["vxlan"]["tun_maps"][0]["vni"] = json!(1001);
        leaf["snmp"]["communities"] = json!([{"name": "an0ther-s3cret"}]);
        leaf["config_db_extra"] = json!({"MY_TABLE": {"a": {"b": "c"}, "d": {"e": "f"}}});
        leaf["cacl"] = json!([{"protocol": "udp", "port": 161, "action": "drop"}]);
    });
    let before = fabric.snapshot("Leaf01");
    (fabric, before)
}

#[track_caller]
fn is_as_before(fabric: &Fabric, before: &str) {
    let now = fabric.snapshot("Leaf01");
    let only_in = |a: &str, b: &str| a.lines().filter(|line| !b.contains(line)).collect::<Vec<_>>().join("\n");
    assert!(now == before, "gone:\n{}\nnew:\n{}", only_in(before, &now), only_in(&now, before));
}

/// Starts an apply, and returns when the switch is about to run `command`.
fn held_at(fabric: &Fabric, command: &str, options: &str) -> Child {
    fabric.fault("Leaf01", "hold", command);
    let apply = fabric.spawn(&format!("{APPLY}{options}"));
    fabric.fault("Leaf01", "wait 120", "");
    apply
}

#[test]
#[ignore = "needs the lab's switches"]
fn a_failure_at_any_step_is_undone() {
    let (fabric, before) = about_to_change();
    let failures = [
        ("fail --times 6", "vtysh -f", "cannot withdraw from FRR"),
        ("fail", "breakout", "cannot break out Ethernet48"),
        ("half-breakout", "", "after it had deleted Ethernet48"),
        ("partial-patch 1", "apply-patch -n", "cannot patch Config DB (additions): with 1 of 2"),
        // Now the rollback's own patches fail too.
        ("partial-patch 1 --always", "apply-patch -n", "cannot patch Config DB (additions): with 1 of 2"),
        ("fail --skip 1 --times 3", "vtysh -f", "cannot reload FRR"),
        ("fail", "restart caclmgrd", "cannot apply control-plane ACLs"),
        ("fail", "restart snmp", "cannot restart SNMP"),
    ];
    for (fault, command, message) in failures {
        fabric.fault("Leaf01", fault, command);
        fabric.run(APPLY).fails().says(message).says("failed=1 rolled_back").omits("s3cret");
        is_as_before(&fabric, &before);
        fabric.lab("fault clear").succeeds();
    }
    // Without its validator, a switch is patched by SONiC's command.
    fabric.on("Leaf01", "rm -r /usr/local/lib/python3*/*/generic_config_updater").succeeds();
    fabric.fault("Leaf01", "partial-patch 2 --skip 1", "apply-patch -n");
    fabric.run(APPLY).fails().says("cannot patch Config DB (additions): with 2 of").says("rolled_back");
    is_as_before(&fabric, &before);
    fabric.run(APPLY).succeeds();
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
    fabric.on("Leaf01", "cat /var/log/syslog").says("Patch:").omits("s3cret");
}

#[test]
#[ignore = "needs the lab's switches"]
fn an_apply_that_is_killed_or_interrupted_is_undone() {
    let (fabric, before) = about_to_change();
    for command in ["breakout", "restart snmp"] {
        let mut apply = held_at(&fabric, command, " --rollback-after 5s");
        apply.kill().unwrap();
        apply.wait().unwrap();
        // The switch waits for the running command, and lets no other apply in meanwhile.
        fabric.run(APPLY).fails().says(&format!("(process {}), holds this switch", apply.id()));
        fabric.fault("Leaf01", "release", "");
        fabric.until("Leaf01", IS_ROLLED_BACK);
        is_as_before(&fabric, &before);
    }

    let apply = held_at(&fabric, "restart caclmgrd", "");
    kill_process(Pid::from_child(&apply), Signal::INT).unwrap();
    fabric.fault("Leaf01", "release", "");
    finish(apply, "").fails().says("interrupted").says("rolled_back");
    is_as_before(&fabric, &before);

    // The lease outlasts a command that is longer than itself, and a broken connection repeats nothing.
    fabric.journal();
    fabric.fault("Leaf01", "slow 7000", "restart snmp");
    let apply = held_at(&fabric, "restart caclmgrd", " --rollback-after 6s");
    // A connection has several processes, and the end of one may take the next along.
    let cut = "for pid in $(ss -Htnp state established sport 22 | grep -o 'pid=[0-9]*' | cut -d= -f2); do
        kill $pid && echo cut; done; true";
    fabric.on("Leaf01", cut).succeeds().says("cut");
    fabric.fault("Leaf01", "release", "");
    finish(apply, "").succeeds();
    assert_eq!(fabric.writes().iter().filter(|line| line.contains("restart caclmgrd")).count(), 1);
}

#[test]
#[ignore = "needs the lab's switches"]
fn a_change_that_cuts_off_ssh_or_a_peering_is_undone() {
    let fabric = Fabric::up("ec202211", None);
    // On a new switch, the routing mode and the restart of FRR must be undone too.
    let before = fabric.snapshot("Leaf01");
    fabric.edit("Leaf01", |leaf| leaf["device"]["ipaddr"] = json!("192.168.10.77/24"));
    fabric.edit("Leaf02", |leaf| leaf["device"]["ipaddr"] = json!("192.168.10.78/24"));
    fabric.run("apply -l leaf:!Leaf03").fails().says("--allow-disruptive");
    let output = fabric.run("apply -l leaf:!Leaf03 --allow-disruptive --yes --rollback-after 5s").fails();
    output.says("Leaf01 : ok=0 changed=0 failed=1 rolled_back").says("Leaf02 : ok=0 changed=0 failed=0 skipped");
    is_as_before(&fabric, &before);

    fabric.edit("Leaf01", |leaf| leaf["device"]["ipaddr"] = json!("192.168.10.1/24"));
    fabric.run("apply -l Leaf01,Spine01").succeeds();
    fabric.until_peers("Leaf01", 1);
    let before = fabric.snapshot("Leaf01");
    fabric.edit("Leaf01", |leaf| leaf["frr_extra"] = json!("router bgp 65001\n neighbor FABRIC password one-sided"));
    fabric
        .run(&format!("{APPLY} --verify-timeout 5s"))
        .fails()
        .says("peering with Ethernet64 in VRF default was up")
        .says("rolled_back");
    is_as_before(&fabric, &before);
    fabric.until_peers("Leaf01", 1);

    // This link is dead at once, but its peering looks established until the hold time is over.
    fabric.edit("Leaf01", |leaf| {
        leaf["frr_extra"] = json!("");
        leaf["ports"] = json!([{"name": "Ethernet64", "mtu": 1000}]);
    });
    fabric
        .run(&format!("{APPLY} --verify-timeout 5s --allow-last-path Leaf01"))
        .fails()
        .says("--allow-peer-down Ethernet64")
        .says("rolled_back");
    is_as_before(&fabric, &before);
    fabric.run(&format!("{APPLY} --allow-peer-down Ethernet64 --allow-last-path Leaf01")).succeeds();
}

#[test]
#[ignore = "needs the lab's switches"]
fn a_breakout_that_cannot_be_reversed_is_not_papered_over() {
    let fabric = Fabric::up("ec202111", None);
    let ports = ["Ethernet48", "Ethernet52"].map(|name| json!({"name": name, "breakout": "4x25G"}));
    fabric.edit("Leaf01", |leaf| *leaf = json!({"ports": ports}));
    fabric.fault("Leaf01", "silent-breakout --skip 1 --always", "");
    fabric.run(APPLY).fails().says("Ethernet48 does not have its old lanes").says("stranded");
    let db = fabric.config("Leaf01");
    assert_eq!(
        (&db["BREAKOUT_CFG"]["Ethernet48"]["brkout_mode"], &db["PORT"]["Ethernet48"]["lanes"]),
        (&json!("4x25G"), &json!("77"))
    );
}

#[test]
#[ignore = "needs the lab's switches"]
fn harm_that_was_not_announced_is_not_done_and_a_failed_rollback_is_told() {
    let fabric = Fabric::up("ec202111", None);
    // The second read is the one that follows the arming.
    fabric.fault("Leaf01", "hold --skip 1", "show daemons");
    let apply = fabric.spawn(APPLY);
    fabric.fault("Leaf01", "wait 120", "");
    fabric.run("apply -l Leaf01").fails().says("holds this switch");
    let added = "redis-cli -n 4 hset 'VLAN|Vlan7' vlanid 7; redis-cli -n 4 hset 'VLAN_MEMBER|Vlan7|Ethernet7' tagging_mode tagged";
    fabric.on("Leaf01", added).succeeds();
    fabric.journal();
    fabric.fault("Leaf01", "release", "");
    finish(apply, "").fails().says("it changed after the plan was made").says("Vlan7");
    assert_eq!(fabric.writes(), [""; 0]);

    fabric.fault("Leaf01", "fail --always", "restart bgp");
    fabric.run(APPLY).fails().says("the rollback failed").says("failed=1 stranded");
    fabric.lab("fault clear").succeeds();
    fabric.run(APPLY).succeeds().says("could not be undone");
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds().omits("could not be undone");
}
