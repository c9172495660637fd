//! Faults that SONiC's users have reported, and what Glebe does about each.
//!
//! The lockout by a management change is in `rollback`, and the rules for `lanes` and for ACLs in `planning`.

use serde_json::json;

use super::lab::{Fabric, finish};

#[test]
#[ignore = "needs the lab's switches"]
fn sonics_known_faults_end_well() {
    let fabric = Fabric::up("ec202111", None);
    a_fault_in_the_images_own_configuration_is_found_before_any_change(&fabric);
    a_false_failure_is_seen_through(&fabric);
    a_command_that_overruns_is_stopped_and_read_back(&fabric);
    a_breakout_that_fails_with_exit_zero_stops_the_switch(&fabric);
    frr_is_reloaded_only_for_a_real_difference(&fabric);
    a_routing_mode_that_deletes_frr_conf_is_drift(&fabric);
    the_stock_snmp_community_does_not_come_back(&fabric);
    a_password_is_removed_without_becoming_an_argument(&fabric);
    a_daemon_that_is_down_does_not_read_as_unconfigured(&fabric);
}

fn a_fault_in_the_images_own_configuration_is_found_before_any_change(fabric: &Fabric) {
    fabric.on("Leaf02", "redis-cli -n 4 hset 'PORT|Ethernet9' colour blue").succeeds();
    fabric.journal();
    let output =
        fabric.run("apply -l Leaf02").fails().says("the inventory is not at fault").says("PORT").says("colour");
    output.says("apply_patch.ignore_paths").says("failed=1 failed");
    assert_eq!(fabric.writes(), [""; 0]);

    fabric.edit("Leaf02", |leaf| leaf["apply_patch"] = json!({"ignore_paths": ["/PORT/Ethernet9"]}));
    fabric.run("apply -l Leaf02").succeeds();
    assert_eq!(fabric.config("Leaf02")["PORT"]["Ethernet9"]["colour"], "blue");

    fabric.edit("Leaf02", |leaf| leaf["config_db_extra"] = json!({"VLAN": {"Vlan100": {"colour": "red"}}}));
    fabric.run("apply -l Leaf02 --allow-disruptive -y").fails().says("refuses the change").omits("not at fault");
}

fn a_false_failure_is_seen_through(fabric: &Fabric) {
    fabric.edit("Leaf01", |leaf| leaf["config_db_extra"] = json!({"MY_TABLE": {"a": {"b": "c"}}}));
    fabric.fault("Leaf01", "false-failure", "apply-patch -n");
    fabric
        .run("apply -l Leaf01 --allow-disruptive -y")
        .succeeds()
        .says("reported a failure, but Config DB shows all of its changes");
    assert!(fabric.config("Leaf01")["BUFFER_PG"].is_object());
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
}

fn a_command_that_overruns_is_stopped_and_read_back(fabric: &Fabric) {
    fabric.edit("Leaf01", |leaf| leaf["config_db_extra"]["MY_TABLE"]["a"]["b"] = json!("d"));
    fabric.fault("Leaf01", "hold", "apply-patch -n");
    fabric
        .run("apply -l Leaf01 --allow-disruptive -y --command-timeout 4s")
        .fails()
        .says("with 0 of 1 rows written")
        .says("stopped after 4 s");
    fabric.fault("Leaf01", "hold --after", "apply-patch -n");
    fabric
        .run("apply -l Leaf01 --allow-disruptive -y --command-timeout 4s")
        .succeeds()
        .says("Config DB shows all of its changes");
    fabric.lab("fault clear").succeeds();
}

fn a_breakout_that_fails_with_exit_zero_stops_the_switch(fabric: &Fabric) {
    fabric.edit("Leaf01", |leaf| {
        leaf["ports"] =
            json!([{"name": "Ethernet48", "breakout": "4x25G"}, {"name": "Ethernet51", "admin_status": "up"}]);
    });
    fabric.fault("Leaf01", "silent-breakout", "");
    fabric.journal();
    fabric.run("apply -l Leaf01").fails().says("did not change Ethernet48's mode").says("Failed to break out Port");
    assert_eq!(fabric.writes(), [""; 0]);
    fabric.run("apply -l Leaf01").succeeds();
    assert_eq!(fabric.config("Leaf01")["PORT"]["Ethernet51"]["admin_status"], "up");
}

fn frr_is_reloaded_only_for_a_real_difference(fabric: &Fabric) {
    let reloads = || fabric.writes().iter().filter(|line| line.contains("vtysh -f")).count();
    fabric.edit("Leaf01", |leaf| leaf["frr_extra"] = json!("ip prefix-list MINE permit 10.0.0.0/8"));
    fabric.run("apply -l Leaf01").succeeds();
    assert_ne!(reloads(), 0);
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();

    fabric.edit("Leaf01", |leaf| {
        leaf["frr_extra"] = json!("ip prefix-list MINE seq 5 permit 10.0.0.0/8");
        leaf["hostname"] = json!("renamed");
    });
    fabric.run("apply -l Leaf01").succeeds();
    assert_eq!(reloads(), 0);

    fabric.edit("Leaf01", |leaf| leaf["frr_extra"] = json!("router bgp 65001\n neighbor FABRIC timers 1 3"));
    fabric
        .run("apply -l Leaf01 --allow-disruptive --yes")
        .succeeds()
        .says("- router bgp 65001 > neighbor FABRIC timers 3 9");
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
    fabric.journal();

    fabric.edit("Leaf01", |leaf| leaf["frr_extra"] = json!("ip prefix-lisst MINE"));
    fabric
        .run("apply -l Leaf01 --allow-disruptive --yes")
        .fails()
        .says("FRR cannot read the new configuration")
        .says("lisst");
    assert_eq!(fabric.writes(), [""; 0]);
    fabric.edit("Leaf01", |leaf| leaf["frr_extra"] = json!(null));
    fabric.run("apply -l Leaf01 --allow-disruptive --yes").succeeds();
}

fn a_routing_mode_that_deletes_frr_conf_is_drift(fabric: &Fabric) {
    let revert =
        "redis-cli -n 4 hset 'DEVICE_METADATA|localhost' docker_routing_config_mode separated; systemctl restart bgp";
    fabric.on("Leaf01", &format!("{revert}; test ! -e /etc/sonic/frr/frr.conf")).succeeds();
    fabric.run("apply -l Leaf01").succeeds().says("docker_routing_config_mode: separated -> split");
    fabric.on("Leaf01", "systemctl restart bgp").succeeds();
    fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
}

fn the_stock_snmp_community_does_not_come_back(fabric: &Fabric) {
    fabric.edit("Leaf01", |leaf| leaf["snmp"] = json!({"communities": [{"name": "private-one"}]}));
    fabric.run("apply -l Leaf01").succeeds().says("snmp.yml");
    fabric.on("Leaf01", "systemctl restart snmp").succeeds();
    let db = fabric.config("Leaf01");
    assert_eq!((&db["SNMP_COMMUNITY"], &db["SNMP"]), (&json!({"private-one": {"TYPE": "RO"}}), &json!(null)));
}

fn a_password_is_removed_without_becoming_an_argument(fabric: &Fabric) {
    // vtysh now notes its arguments.
    let spy = r#"printf '#!/bin/sh\necho "$*" >>/run/arguments\nexec /run/vtysh "$@"\n' >/run/spy; chmod +x /run/spy
        touch /run/vtysh; mount --bind /usr/bin/vtysh /run/vtysh; mount --bind /run/spy /usr/bin/vtysh"#;
    finish(fabric.start("Leaf01", "docker exec -i bgp sh -e"), spy).succeeds();
    for password in [json!("first-s3cret"), json!("second-s3cret"), json!(null)] {
        let peer = json!({"address": "192.0.2.9", "remote_as": 1, "password": password});
        fabric.edit("Leaf01", |leaf| leaf["bgp"]["neighbors"] = json!([peer]));
        fabric.run("apply -l Leaf01").succeeds().omits("s3cret");
    }
    fabric.on("Leaf01", "cat /run/arguments").says("glebe-draft").omits("s3cret");
}

fn a_daemon_that_is_down_does_not_read_as_unconfigured(fabric: &Fabric) {
    fabric.on("Leaf01", "kill $(cat /run/frr/bgpd.pid)").succeeds();
    fabric.until("Leaf01", "! vtysh -c 'show daemons' | grep bgpd");
    fabric.run("plan -l Leaf01").fails().says("bgpd and staticd is down");
    fabric.on("Leaf01", "systemctl restart bgp").succeeds();
}
