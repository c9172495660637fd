//! What the engine does to a NIC's logical port, and what the guest then meets.

use glebe_lab::ovirt::{BootPort, Options, OvnMode};
use serde_json::{Value, json};

use crate::support::{Lab, href, with};

const FIXED: &str = "192.168.0.50";

/// A lab with the stopped VM `db`, whose NIC is on the SDN. Returns the VM's path and the NIC.
async fn lab_with_nic(ovn_mode: OvnMode) -> (Lab, String, Value) {
    let lab = Lab::with(Options { vms: 1, ovn_mode, ..Options::default() }).await;
    let vm = lab.create("db", json!({"initialization": {"host_name": "db"}})).await;
    let nic = lab.ok("POST", &format!("{vm}/nics"), sdn_nic(&lab, "nic1"));
    (lab, vm, nic)
}

fn sdn_nic(lab: &Lab, name: &str) -> Value {
    json!({"name": name, "vnic_profile": {"id": lab.named("vnicprofiles", "sdn1")["id"]}})
}

fn port(lab: &Lab) -> BootPort {
    lab.plugged_nics("db").remove(0).port.unwrap()
}

fn fix(lab: &Lab, more: Value) {
    lab.ovn("PUT", &format!("/ports/{}", port(lab).id), with(json!({"fixed_ips": [{"ip_address": FIXED}]}), more));
}

#[tokio::test]
async fn each_mode_resets_a_fixed_address_at_its_own_moments() {
    let ungrouped = json!({"port_security_enabled": false, "security_groups": []});
    // Whether the address survives a warm reboot, a cold one, a stop and start, a replug and a migration.
    let cases = [
        (OvnMode::Resetting, json!({}), [true, false, false, false, false]),
        (OvnMode::Preserving, json!({}), [true, true, true, true, false]),
        (OvnMode::Preserving, ungrouped, [true, false, false, false, false]),
    ];
    for (mode, groups, expected) in cases {
        let (lab, vm, nic) = lab_with_nic(mode).await;
        lab.complete(&vm, "start").await;
        let (nic, mut survived) = (href(&nic), Vec::new());
        for (entity, actions) in [
            (&vm, "reboot"),
            (&vm, "stage reboot"),
            (&vm, "stop start"),
            (&nic, "deactivate activate"),
            (&vm, "migrate"),
        ] {
            if !port(&lab).fixed {
                fix(&lab, groups.clone());
            }
            for action in actions.split(' ') {
                match action {
                    "stage" => drop(lab.ok("PUT", &vm, json!({"cpu": {"topology": {"cores": 2}}}))),
                    _ => lab.complete(entity, action).await,
                }
            }
            survived.push(port(&lab).address.unwrap() == FIXED);
        }
        assert_eq!(survived, expected, "{mode:?} {groups}");
    }
}

#[tokio::test]
async fn a_paused_start_leaves_time_to_fix_the_address() {
    let (lab, vm, nic) = lab_with_nic(OvnMode::Resetting).await;
    assert_eq!(lab.ovn("GET", "/ports", Value::Null), json!([]));
    let group = lab.ovn("POST", "/security-groups", json!({"name": "web"}))["id"].clone();
    let made = lab.add_port(json!({"device_owner": "oVirt", "device_id": nic["id"], "security_groups": [group]}));
    fix(&lab, json!({}));

    lab.ok("POST", &format!("{vm}/start"), json!({"pause": true}));
    assert_eq!(lab.statuses(&vm), ["wait_for_launch", "paused"]);
    assert_eq!((port(&lab).fixed, lab.boots("db").len()), (false, 0));
    fix(&lab, json!({}));
    lab.complete(&vm, "start").await;

    let boot = lab.boots("db").remove(0);
    let met = BootPort {
        id: made["id"].as_str().unwrap().to_owned(),
        address: Some(FIXED.to_owned()),
        fixed: true,
        port_security: true,
        security_groups: vec![group.as_str().unwrap().to_owned()],
        enforced_groups: vec!["Default".to_owned(), "web".to_owned()],
    };
    assert_eq!((&boot.nics[0].port, boot.cloud_init.is_some()), (&Some(met), true));
    assert_eq!(lab.list(&format!("{vm}/reporteddevices"))[0]["ips"]["ip"][0]["address"], FIXED);
    let seen = &lab.ovn("GET", "/ports", Value::Null)[0];
    assert_eq!((&seen["mac_address"], &seen["admin_state_up"]), (&nic["mac"]["address"], &json!(true)));
}

#[tokio::test]
async fn ports_come_with_a_plug_and_go_with_their_nic() {
    let (lab, vm, nic) = lab_with_nic(OvnMode::Resetting).await;
    let names = || {
        lab.ovn("GET", "/ports", Value::Null)
            .as_array()
            .unwrap()
            .iter()
            .map(|port| port["name"].clone())
            .collect::<Value>()
    };
    let group = lab.ovn("POST", "/security-groups", json!({"name": "forced"}))["id"].clone();
    let forcing = json!({"custom_properties": {"custom_property": [{"name": "SecurityGroups", "value": group}]}});
    lab.complete(&vm, "start").await;
    lab.ok("PUT", &href(&lab.named("vnicprofiles", "sdn1")), forcing);
    let second = href(&lab.ok("POST", &format!("{vm}/nics"), sdn_nic(&lab, "nic2")));
    let met = lab.hot_plugs("db").remove(0).port.unwrap();
    assert_eq!((met.address.as_deref(), json!(met.security_groups)), (Some("192.168.0.3"), json!([group])));

    lab.act(&second, "deactivate");
    lab.complete(&vm, "stop").await;
    assert_eq!(names(), json!(["nic1", "nic2"]));
    lab.complete(&vm, "start").await;
    assert_eq!(port(&lab).enforced_groups, ["forced"]);
    lab.ok("DELETE", &second, Value::Null);
    assert_eq!(names(), json!(["nic1"]));
    lab.complete(&vm, "stop").await;
    lab.ok("PUT", &href(&nic), json!({"vnic_profile": {}}));
    assert_eq!(names(), json!([]));

    lab.ok("POST", &format!("{vm}/nics"), sdn_nic(&lab, "nic3"));
    lab.complete(&vm, "start").await;
    lab.complete(&vm, "stop").await;
    assert_eq!(names(), json!(["nic3"]));
    lab.ok("DELETE", &vm, Value::Null);
    assert_eq!(names(), json!([]));
}

#[tokio::test]
async fn a_vm_cannot_start_on_an_avatar_whose_network_is_gone() {
    let (lab, vm, _) = lab_with_nic(OvnMode::Resetting).await;
    let network = lab.ovn("GET", "/networks", Value::Null)[0]["id"].as_str().unwrap().to_owned();
    lab.ovn("DELETE", &format!("/networks/{network}"), Value::Null);
    lab.refused("POST", &format!("{vm}/start"), json!({}), "400 Failed to communicate with the external provider");
    assert_eq!(lab.statuses(&vm), ["down"]);
}
