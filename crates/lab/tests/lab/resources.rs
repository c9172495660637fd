//! Networks, profiles, tags, affinity groups and pinning.

use serde_json::{Value, json};

use crate::support::{Lab, href, with};

fn network(name: &str, more: Value) -> Value {
    with(json!({"name": name, "data_center": {"name": "Default"}}), more)
}

#[tokio::test]
async fn a_network_comes_with_a_profile_and_stays_while_in_use() {
    let lab = Lab::start().await;
    let made = lab.ok("POST", "/networks", network("lan", json!({"vlan": {"id": 100}, "mtu": 9000, "comment": "c"})));
    assert_eq!((&made["vlan"], &made["mtu"]), (&json!({"id": "100"}), &json!("9000")));
    let (path, profile) = (href(&made), lab.named("vnicprofiles", "lan"));
    assert_eq!(lab.get(&href(&profile["network_filter"]))["name"], "vdsm-no-mac-spoofing");
    let (nics, nic) = (format!("{}/nics", lab.vm), json!({"name": "nic2", "vnic_profile": {"id": profile["id"]}}));
    lab.refused("POST", &nics, nic.clone(), "409 doesn't exist in the current Cluster");
    let attached = format!("{}/networks", href(&lab.named("clusters", "Default")));
    let attachment = lab.ok("POST", &attached, json!({"id": made["id"]}));
    assert_eq!(attachment["required"], "true");
    let nic = href(&lab.ok("POST", &nics, nic));

    let profiles = format!("{path}/vnicprofiles");
    let cases = [
        ("POST", "/networks", network("lan", json!({})), "409 is already used"),
        ("POST", "/networks", network("bond9", json!({})), "400 cannot start with 'bond'"),
        ("POST", "/networks", network("x", json!({"vlan": {"id": 4095}})), "400 VLAN ID"),
        ("POST", &attached, json!({"name": "lan"}), "409 already attached"),
        ("POST", &profiles, json!({"name": "lan"}), "409 already used by an existing profile"),
        (
            "POST",
            &profiles,
            json!({"name": "p", "port_mirroring": true, "pass_through": {"mode": "enabled"}}),
            "400 passthrough",
        ),
        ("PUT", &href(&profile), json!({"port_mirroring": true}), "409 is used by VM: vm0001"),
        ("DELETE", &href(&profile), Value::Null, "409 is used by VM: vm0001"),
        ("DELETE", &href(&attachment), Value::Null, "409 is used by VM: vm0001"),
        ("DELETE", &path, Value::Null, "409 is used by VM: vm0001"),
        ("DELETE", &href(&lab.named("networks", "ovirtmgmt")), Value::Null, "400 is mandatory"),
    ];
    for (method, path, body, expected) in cases {
        lab.refused(method, path, body, expected);
    }
    assert!(lab.ok("POST", &profiles, json!({"name": "open", "network_filter": {}})).get("network_filter").is_none());
    assert!(lab.ok("PUT", &path, json!({"name": "wan", "vlan": {}})).get("vlan").is_none());
    assert_eq!(lab.get(&href(&profile))["name"], "wan");
    assert_eq!(lab.get(&lab.vm)["next_run_configuration_exists"], "true");

    lab.act(&nic, "deactivate");
    lab.ok("DELETE", &nic, Value::Null);
    lab.ok("DELETE", &path, Value::Null);
    lab.refused("GET", &href(&profile), Value::Null, "404");
    assert_eq!(lab.list(&attached).len(), 3);
}

#[tokio::test]
async fn only_its_creation_reaches_the_network_behind_an_avatar() {
    let lab = Lab::start().await;
    let provider = lab.list("/openstacknetworkproviders").remove(0);
    let (external, physical) = (json!({"external_provider": {"id": provider["id"]}}), lab.named("networks", "vlan100"));
    let linked = with(external.clone(), json!({"external_provider_physical_network": {"id": physical["id"]}}));
    let avatar = href(&lab.ok("POST", "/networks", network("blue", linked)));
    let behind = lab.ovn("GET", "/networks?name=blue", Value::Null)[0].clone();
    assert_eq!(
        (&behind["provider:physical_network"], &behind["provider:segmentation_id"]),
        (&json!("vlan100"), &json!(100))
    );

    let attached = format!("{}/networks", href(&lab.named("clusters", "Default")));
    lab.refused("POST", &attached, json!({"name": "blue"}), "400 cannot be set as required");
    lab.ok("POST", &attached, json!({"name": "blue", "required": false}));
    lab.refused("PUT", &avatar, external, "400 cannot be changed");
    lab.refused("DELETE", &href(&physical), Value::Null, "409 linked to external networks: blue");
    lab.ok("PUT", &avatar, json!({"name": "green", "mtu": 1300}));
    lab.ok("DELETE", &avatar, Value::Null);
    assert_eq!(lab.ovn("GET", "/networks?name=blue", Value::Null), json!([behind]));

    let import = format!("{}/networks/{}/import", href(&provider), behind["id"].as_str().unwrap());
    lab.ok("POST", &import, json!({"data_center": {"name": "Default"}}));
    assert_eq!(lab.named("vnicprofiles", "blue")["network"]["id"], lab.named("networks", "blue")["id"]);
    lab.refused("POST", &import, json!({"data_center": {"name": "Default"}}), "409 is already used");
}

#[tokio::test]
async fn tags_form_a_tree_that_is_searched_and_removed_as_one() {
    let lab = Lab::start().await;
    let parent = href(&lab.ok("POST", "/tags", json!({"name": "env"})));
    let child = href(&lab.ok("POST", "/tags", json!({"name": "prd", "parent": {"name": "env"}})));
    lab.ok("PUT", &child, json!({"name": "prod"}));
    lab.ok("POST", &format!("{}/tags", lab.vm), json!({"name": "prod"}));
    assert_eq!(lab.get(&format!("{}?follow=tags", lab.vm))["tags"]["tag"][0]["name"], "prod");
    assert_eq!(["prod", "env", "root"].map(|tag| lab.list(&format!("/vms?search=tag={tag}")).len()), [1, 1, 0]);
    lab.refused("PUT", &parent, json!({"parent": {"name": "prod"}}), "409 recursive");
    lab.refused("PUT", &child, json!({"name": "env"}), "409 already exists");
    lab.refused("POST", "/tags", json!({"name": "a b"}), "400 Invalid tag name");
    lab.ok("DELETE", &parent, Value::Null);
    assert_eq!((lab.list("/tags").len(), lab.list(&format!("{}/tags", lab.vm)).len()), (1, 0));
}

#[tokio::test]
async fn an_enforced_affinity_rule_binds_the_scheduler() {
    let lab = Lab::start().await;
    let (vm, first) = (lab.create("db", json!({})).await, lab.get(&lab.vm));
    let groups = format!("{}/affinitygroups", href(&lab.named("clusters", "Default")));
    let body =
        json!({"name": "g", "priority": 2.5, "vms_rule": {"enabled": true}, "vms": {"vm": [{"id": first["id"]}]}});
    let group = lab.ok("POST", &groups, body.clone());
    assert_eq!((&group["vms_rule"]["enabled"], &group["priority"]), (&json!("false"), &json!(2.5)));
    let (path, member) = (href(&group), json!({"id": lab.get(&vm)["id"]}));
    lab.ok("PUT", &path, json!({"vms_rule": {"positive": true, "enforcing": true}}));
    lab.ok("POST", &format!("{path}/vms"), member.clone());
    lab.refused("POST", &format!("{path}/vms"), member, "400 Duplicate VM");
    lab.refused("POST", &groups, body, "400 name already exists");
    lab.refused(
        "PUT",
        &path,
        json!({"hosts": {"host": [{"id": lab.named("hosts", "edge1")["id"]}]}}),
        "400 another Cluster",
    );

    lab.complete(&vm, "start").await;
    assert_eq!(lab.get(&vm)["host"], first["host"]);
    lab.refused("POST", &format!("{vm}/migrate"), json!({}), "409 VmAffinityGroups");
    assert_eq!(lab.ok("PUT", &path, json!({"vms_rule": {"positive": false}}))["broken"], "true");
    lab.complete(&vm, "stop").await;
    lab.ok("PUT", &vm, json!({"cluster": {"name": "Edge"}}));
    assert_eq!(lab.list(&format!("{path}/vms")).iter().map(|vm| &vm["name"]).collect::<Vec<_>>(), ["vm0001"]);
}

#[tokio::test]
async fn a_pinned_vm_runs_only_on_its_hosts() {
    let lab = Lab::start().await;
    let pin = |host| json!({"placement_policy": {"affinity": "pinned", "hosts": {"host": [{"name": host}]}}});
    let vm = lab.create("db", pin("host3")).await;
    lab.refused("PUT", &vm, pin("edge1"), "409 cluster must be the same");
    lab.complete(&vm, "start").await;
    assert_eq!(lab.boots("db")[0].host, "host3");
    lab.refused("POST", &format!("{vm}/migrate"), json!({}), "409 pinned to Host");
    lab.refused("PUT", &vm, pin("host2"), "409 Running VM is hosted on host3");
    lab.complete(&vm, "stop").await;
    assert_eq!(
        lab.ok("PUT", &vm, json!({"cluster": {"name": "Edge"}}))["placement_policy"],
        json!({"affinity": "pinned"})
    );
}
