//! Community images as they ship: factory rows, no frr-reload.py, and daemons that take their time or ignore an edit.

use std::collections::BTreeSet;

use serde_json::json;

use super::lab::{Fabric, exits};

const PING: &str = "ping -c1 -W1 172.16.1.3";
const FORCE: &str = "apply -l Leaf01 --allow-disruptive --yes";

/// The lab's fabric, with all its peerings up.
pub fn built(image: &str) -> Fabric {
    let fabric = Fabric::up(image, None);
    fabric.run("apply").succeeds().omits("disruptive");
    fabric.until("server1", PING);
    ["Leaf01", "Leaf02", "Leaf03"].into_iter().for_each(|leaf| fabric.until_peers(leaf, 2));
    fabric
}

#[track_caller]
fn settles(fabric: &Fabric, apply: &str) {
    fabric.run(apply).succeeds();
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
}

fn applied(fabric: &Fabric, db: u8, key: &str, field: &str) -> String {
    fabric.on("Leaf01", &format!("redis-cli -n {db} hget '{key}' {field}")).succeeds().stdout.trim().to_owned()
}

#[test]
#[ignore = "needs the lab's switches"]
fn a_factory_fabric_forwards_after_one_apply_and_a_reboot_changes_nothing() {
    for image in ["202211", "202505", "master"] {
        let fabric = built(image);
        fabric.edit("Leaf01", |leaf| {
            leaf["ntp"] = json!({"servers": ["192.0.2.5"]});
            leaf["snmp"] = json!({"communities": ["my-s3cret"]});
            leaf["syslog"] = json!({"servers": ["192.0.2.6"]});
            leaf["static_routes"] = json!([{"prefix": "10.80.0.0/16", "blackhole": true}]);
            leaf["vlans"][0]["dhcp_servers"] = json!(["192.0.2.7", "2001:db8::7"]);
        });
        settles(&fabric, "apply");
        let writes = fabric.writes().join("\n");
        assert!(writes.contains("restart rsyslog-config") && !writes.contains("apply-patch"), "{writes}");
        let db = fabric.config("Leaf01");
        let read =
            json!([db["NTP"]["global"]["vrf"], db["DHCP_RELAY"]["Vlan100"], db["FEATURE"]["dhcp_relay"]["state"]]);
        assert_eq!(read, json!(["mgmt", {"dhcpv6_servers": ["2001:db8::7"]}, "enabled"]));

        fabric.on("Leaf01", "reboot; touch /var/log/syslog; cat /var/log/syslog").succeeds().omits("s3cret");
        assert_eq!(fabric.config("Leaf01"), db);
        fabric.until("server1", PING);
        fabric.run("plan --detailed-exitcode").succeeds();
    }
}

#[test]
#[ignore = "needs the lab's switches"]
fn a_change_counts_once_the_daemons_have_it() {
    let fabric = built("202505");
    edits_that_are_ignored_in_place_take_effect(&fabric);
    a_stalled_daemon_fails_the_apply(&fabric);
    a_rollback_takes_back_a_field_that_the_row_lacked(&fabric);
    a_breakout_that_was_cut_short_is_mended(&fabric);
    control_plane_rules_keep_their_meaning(&fabric);
    a_thousand_rows_come_and_go(&fabric);
}

fn edits_that_are_ignored_in_place_take_effect(fabric: &Fabric) {
    let member = "VLAN_MEMBER_TABLE:Vlan7:Ethernet5";
    fabric.edit("Leaf01", |leaf| {
        leaf["portchannels"] = json!([{"name": "PortChannel1", "members": ["Ethernet7"]}]);
        leaf["vlans"].as_array_mut().unwrap().push(json!({"vid": 7, "members": [{"port": "Ethernet5"}, "Ethernet6"]}));
    });
    settles(fabric, "apply -l Leaf01");
    fabric.edit("Leaf01", |leaf| {
        leaf["portchannels"] =
            json!([{"name": "PortChannel1", "members": ["Ethernet6", "Ethernet7"], "fast_rate": true}]);
        leaf["vlans"][2]["members"] = json!([{"port": "Ethernet5", "mode": "untagged"}]);
    });
    settles(fabric, FORCE);
    assert_eq!(applied(fabric, 0, member, "tagging_mode"), "untagged");
    assert_eq!(applied(fabric, 6, "LAG_TABLE|PortChannel1", "runner.fast_rate"), "true");

    // Somebody makes the same edit in Config DB first, where the daemon ignores it.
    fabric.on("Leaf01", "redis-cli -n 4 hset 'VLAN_MEMBER|Vlan7|Ethernet5' tagging_mode tagged").succeeds();
    fabric.edit("Leaf01", |leaf| leaf["vlans"][2]["members"] = json!(["Ethernet5"]));
    settles(fabric, FORCE);
    assert_eq!(applied(fabric, 0, member, "tagging_mode"), "tagged");
}

fn a_stalled_daemon_fails_the_apply(fabric: &Fabric) {
    let before = fabric.snapshot("Leaf01");
    fabric
        .edit("Leaf01", |leaf| leaf["vlans"].as_array_mut().unwrap().push(json!({"vid": 8, "members": ["Ethernet5"]})));
    fabric.on("Leaf01", "systemctl stop swss").succeeds();
    let output = fabric.run("apply -l Leaf01 --command-timeout 5s").fails();
    output.says("have not taken VLAN|Vlan8").says("VLAN_TABLE:Vlan8 in APPL_DB").says("rolled_back");
    fabric.on("Leaf01", "systemctl start swss").succeeds();
    assert_eq!(fabric.snapshot("Leaf01"), before);
    settles(fabric, "apply -l Leaf01");
}

fn a_rollback_takes_back_a_field_that_the_row_lacked(fabric: &Fabric) {
    let before = fabric.snapshot("Leaf01");
    fabric.edit("Leaf01", |leaf| {
        leaf["ports"] = json!([{"name": "Ethernet9", "fec": "rs"}]);
        leaf["interfaces"] = json!([{"name": "Ethernet9", "ipaddr_list": ["169.254.7.1/24"]}]);
    });
    fabric.fault("Leaf01", "fail", "sonic-cfggen");
    fabric.run("apply -l Leaf01").fails().says("cannot commit").says("rolled_back");
    assert_eq!((fabric.snapshot("Leaf01"), applied(fabric, 0, "PORT_TABLE:Ethernet9", "fec")), (before, "none".into()));
    settles(fabric, "apply -l Leaf01");
}

fn a_breakout_that_was_cut_short_is_mended(fabric: &Fabric) {
    fabric.fault("Leaf01", "half-breakout", "");
    fabric.on("Leaf01", "echo y | config interface breakout Ethernet48 4x25G -f -y").fails();
    fabric.edit("Leaf01", |leaf| {
        leaf["ports"].as_array_mut().unwrap().push(json!({"name": "Ethernet48", "breakout": "4x25G"}))
    });
    exits(2, fabric.run("plan -l Leaf01 --detailed-exitcode")).says("ports of an unfinished breakout");
    settles(fabric, "apply -l Leaf01");
    assert_eq!(applied(fabric, 0, "PORT_TABLE:Ethernet51", "lanes"), "80");

    // Here it stopped before it could record the mode.
    fabric.on("Leaf01", "redis-cli -n 4 hset 'BREAKOUT_CFG|Ethernet48' brkout_mode '1x100G[40G]'").succeeds();
    settles(fabric, "apply -l Leaf01");
}

fn control_plane_rules_keep_their_meaning(fabric: &Fabric) {
    let rules = json!([
        {"protocol": "tcp", "port": 22, "source": "192.168.10.0/24"},
        {"protocol": "tcp", "port": "20-23", "action": "drop"},
        {"protocol": "udp", "port": 161, "source": "2001:db8::1"},
    ]);
    fabric.edit("Leaf01", |leaf| leaf["cacl"] = json!([rules[1]]));
    fabric.run("apply -l Leaf01").fails().says("would shut out SSH from 192.168.10.254");
    fabric.edit("Leaf01", |leaf| leaf["cacl"] = rules);
    settles(fabric, "apply -l Leaf01");
    let in_force = fabric.on("Leaf01", "iptables -S INPUT").stdout;
    let order = [
        "--dport 22 -j ACCEPT",
        "--dport 22 -j DROP",
        "-d 10.1.10.1/32 -j DROP",
        "-A INPUT -j ACCEPT",
        "-A INPUT -j DROP",
    ];
    assert!(order.map(|rule| in_force.find(rule).unwrap()).is_sorted(), "{in_force}");
    fabric.on("Leaf01", "ip6tables -F INPUT").succeeds();
    fabric.run("apply -l Leaf01").succeeds().says("restart caclmgrd");
    fabric.edit("Leaf01", |leaf| leaf["cacl"] = json!([]));
    settles(fabric, "apply -l Leaf01");
    fabric.on("Leaf01", "iptables -S INPUT").omits("--dport 22").omits("-A INPUT -j DROP");
}

fn a_thousand_rows_come_and_go(fabric: &Fabric) {
    let ports: Vec<_> = (10..30).map(|port| format!("Ethernet{port}")).collect();
    let vlans = (300..350).map(|vid| json!({"vid": vid, "members": ports}));
    fabric.edit("Leaf01", |leaf| leaf["vlans"].as_array_mut().unwrap().extend(vlans));
    settles(fabric, "apply -l Leaf01");
    assert_eq!(applied(fabric, 0, "VLAN_MEMBER_TABLE:Vlan349:Ethernet29", "tagging_mode"), "tagged");
    fabric.edit("Leaf01", |leaf| leaf["vlans"].as_array_mut().unwrap().truncate(2));
    settles(fabric, FORCE);
    assert_eq!(applied(fabric, 0, "VLAN_TABLE:Vlan349", "vlanid"), "");
}

#[test]
#[ignore = "needs the lab's switches"]
fn frr_is_judged_by_what_it_runs_and_prints() {
    let fabric = built("202411");
    let declare = |extra: &str| fabric.edit("Leaf01", |leaf| leaf["frr_extra"] = json!(extra));
    let running = || fabric.on("Leaf01", "vtysh -c 'show running-config'");
    let lines = || running().stdout.lines().map(str::to_owned).collect::<BTreeSet<_>>();
    let stock = lines();

    // Each of these is printed otherwise, or not at all.
    let policy =
        "ip prefix-list A permit 10.0.0.0/8\nroute-map M permit 010\n match ip addr prefix-list A\n set metric 5\n";
    let bgp = "router bgp 65001\n bgp default local-preference 100\n neighbor 2001:DB8::9 remote-as 9\n neighbor 2001:DB8::9 ebgp-multihop\n";
    declare(&format!("{policy}{bgp}"));
    settles(&fabric, FORCE);
    declare(&format!("{policy}ip prefix-list B permit 10.1.0.0/16"));
    settles(&fabric, FORCE);
    running().says("ip prefix-list A seq 5 permit").omits("db8::9");
    fabric.on("Leaf01", "reboot").succeeds();
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
    fabric.until_peers("Leaf01", 2);

    declare("router bgp 65001\n neighbor 192.0.2.9 passive");
    fabric.run(FORCE).fails().says("FRR refuses a line").says("192.0.2.9").says("rolled_back");
    declare(
        "route-map M permit 10\n set local-preference 5\n match ip address prefix-list A\n match ip address prefix-list B\nip prefix-list A permit any\nip prefix-list B permit any",
    );
    fabric.run(FORCE).fails().says("FRR has dropped `route-map M permit 10 > match ip address prefix-list A`");
    // An entry takes its place in the list, and lines that look like SONiC's own are rolled back too.
    declare("ip prefix-list A deny 10.5.0.0/16\nip prefix-list A permit 10.0.0.0/8");
    settles(&fabric, FORCE);
    running().says("A seq 5 deny 10.5.0.0/16").says("A seq 10 permit 10.0.0.0/8").omits("A seq 15");
    declare("log commands\npassword my-s3cret\nrouter bgp 65001\n neighbor FABRIC pass other-s3cret");
    fabric.run(&format!("{FORCE} --verify-timeout 2s")).fails().says("rolled_back").omits("s3cret");
    running().omits("log commands").omits("s3cret");
    for undo in ["rollback -l Leaf01 --allow-disruptive --yes", FORCE] {
        declare("log commands\npassword my-s3cret\nno ipv6 forwarding");
        fabric.run(&format!("{FORCE} --allow-peer-down all")).succeeds();
        declare("");
        fabric.run(undo).succeeds().omits("s3cret");
        running().omits("log commands").omits("s3cret").omits("no ipv6 forwarding");
    }
    fabric.until_peers("Leaf01", 2);
    let bfd = "bfd\n profile fast\n  detect-multiplier 5\n";
    declare(bfd);
    fabric.run(FORCE).fails().says("needs bfdd");

    // A peer that is shut through its group is not awaited.
    fabric.until_peers("Leaf01", 2);
    declare("router bgp 65001\n neighbor FABRIC shutdown");
    fabric.run(FORCE).fails().says("the last working path of Leaf01 itself");
    settles(&fabric, &format!("{FORCE} --verify-timeout 10s --allow-last-path Leaf01"));
    fabric.edit("Leaf01", |leaf| leaf["frr_extra"] = json!(null));
    settles(&fabric, FORCE);
    assert_eq!(lines(), stock);
    fabric.until_peers("Leaf01", 2);

    declare(bfd);
    let framework = json!({"DEVICE_METADATA": {"localhost": {"frr_mgmt_framework_config": "true"}}});
    fabric.edit("Leaf01", |leaf| leaf["config_db_extra"] = framework);
    settles(&fabric, FORCE);
    running().says("detect-multiplier 5");
}
