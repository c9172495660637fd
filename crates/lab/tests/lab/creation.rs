//! Creating VMs from templates, and removing them.

use glebe_lab::ovirt::{Behaviour, HarmKind, TemplateDisk, TemplateSpec};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::{GIB, Lab, STEP, href, new_vm, number, on_domain, with};

/// Overrides for the first disks of `debian12`.
fn overrides(lab: &Lab, disks: &[Value]) -> Value {
    let inherited = lab.list(&format!("{}/diskattachments", href(&lab.named("templates", "debian12"))));
    let entry = |(source, disk): (&Value, &Value)| json!({"disk": with(json!({"id": source["id"]}), disk.clone())});
    json!({"disk_attachments": {"disk_attachment": inherited.iter().zip(disks).map(entry).collect::<Value>()}})
}

#[tokio::test]
async fn the_name_stays_locked_a_moment_after_the_copy() {
    let lab = Lab::start().await;
    let body = new_vm("web", json!({"id": Uuid::new_v4().to_string(), "memory": 2 * GIB + 5}));
    let (status, vm) = lab.operator().call("POST", "/vms", body.clone());
    assert_eq!((status, &vm["id"], &vm["status"]), (202, &body["id"], &json!("image_locked")));
    assert_eq!((number(&vm["memory"]), number(&vm["memory_policy"]["max"])), (2 * GIB, 8 * GIB));
    lab.refused("POST", "/vms", body.clone(), "409 Related operation is currently in progress");
    lab.refused("POST", &format!("{}/start", href(&vm)), json!({}), "409 Cannot run VM: VM is locked");

    lab.advance(STEP);
    assert_eq!(lab.get(&href(&vm))["status"], "down");
    lab.refused("PUT", &href(&vm), json!({"comment": "x"}), "409 Related operation is currently in progress");
    lab.settle().await;
    lab.refused("POST", "/vms", body.clone(), "409 name is already in use");
    lab.refused("POST", "/vms", with(body, json!({"name": "Web"})), "400 given Id already exists");
}

#[tokio::test]
async fn creation_is_refused() {
    let lab = Lab::start().await;
    lab.add_data_center("Far", "FarCluster", &["ovirtmgmt"]);
    let guest_nic = json!({"nic_configurations": {"nic_configuration": [{"name": "eth0"}]}});
    let raw_on_block = json!({"format": "raw", "storage_domains": on_domain("data2")});
    let cases = [
        ("", json!({"template": null}), "400 Incomplete parameters"),
        ("", json!({"name": "a b"}), "400 special characters"),
        ("", json!({"name": "a".repeat(65)}), "400 too long"),
        ("", json!({"description": "a \u{2014} b"}), "400 description contains special characters"),
        ("", json!({"cluster": {"name": "FarCluster"}}), "400 doesn't exist in the current Data Center"),
        ("", json!({"memory_policy": {"guaranteed": 2 * GIB}}), "400 Guaranteed cannot exceed"),
        ("", json!({"memory": 2 * GIB, "memory_policy": {"max": GIB}}), "409 (2048MB) cannot exceed maximum"),
        ("", json!({"initialization": guest_nic}), "400 Start On Boot"),
        ("", json!({"custom_properties": {"custom_property": [{"name": "x"}]}}), "400 The keys are: x"),
        ("", json!({"storage_domain": {"name": "data2"}}), "400 does not contain the VM Template"),
        ("", overrides(&lab, &[json!({})]), "400 One or more provided storage domains"),
        ("", overrides(&lab, &[json!({"id": Uuid::new_v4().to_string()})]), "404 Entity not found"),
        ("", overrides(&lab, &[json!({}), json!({"format": "raw"})]), "400 can not be defined as Raw"),
        ("?clone=true", overrides(&lab, &[json!({}), raw_on_block]), "409 (RAW Sparse backup-None) is incompatible"),
    ];
    for (query, more, expected) in cases {
        lab.refused("POST", &format!("/vms{query}"), new_vm("web", more), expected);
    }
    assert_eq!((lab.vm_names().len(), lab.disks().len()), (1, 2));
}

#[tokio::test]
async fn a_clone_forgets_its_template_and_takes_overrides_except_size() {
    let lab = Lab::start().await;
    let changes = json!({"alias": "moved", "provisioned_size": GIB, "storage_domains": on_domain("data2")});
    let vm = lab.ok("POST", "/vms?clone=true", new_vm("web", overrides(&lab, &[json!({}), changes])));
    assert_eq!(vm["template"]["id"], Uuid::nil().to_string());
    assert_eq!(vm["original_template"]["id"], lab.named("templates", "debian12")["id"]);
    let disk = lab.named("disks", "moved");
    assert_eq!((number(&disk["provisioned_size"]), &disk["status"]), (20 * GIB, &json!("locked")));
    assert_eq!(disk["storage_domains"]["storage_domain"][0]["id"], lab.named("storagedomains", "data2")["id"]);
}

#[tokio::test]
async fn versions_share_a_name_and_nics_lose_profiles_that_the_cluster_lacks() {
    let lab = Lab::start().await;
    let spec = TemplateSpec::new("debian12").version(2, "next").disk(TemplateDisk::new("boot", GIB));
    let id = lab.add_template(spec.nic("nic1", Some("ovirtmgmt")).nic("nic2", Some("vlan100"))).unwrap();
    let versions = lab.list("/templates?search=name=debian12");
    assert_eq!(versions[1]["version"]["base_template"]["id"], versions[0]["id"]);
    let vm = lab.create("web", json!({"template": {"id": id}, "cluster": {"name": "Edge"}})).await;
    let nics = lab.list(&format!("{vm}/nics"));
    assert_eq!(nics.iter().map(|nic| nic.get("vnic_profile").is_some()).collect::<Vec<_>>(), [true, false]);
}

#[tokio::test]
async fn a_failed_copy_makes_the_vm_vanish() {
    let lab = Lab::start().await;
    lab.set_behaviour("web", Behaviour::TemplateCopyFails);
    let vm = href(&lab.ok("POST", "/vms", new_vm("web", json!({}))));
    assert_eq!(lab.statuses(&vm), ["image_locked", "gone"]);
    assert!(lab.has_event(60));
    assert_eq!(lab.disks().len(), 2);
}

#[tokio::test]
async fn removal_destroys_every_disk_that_is_not_shareable() {
    let lab = Lab::start().await;
    lab.refused("DELETE", &format!("{}?force=true", lab.vm), Value::Null, "409 VM is running");
    let vm = lab.create("web", json!({"delete_protected": true})).await;
    lab.refused("DELETE", &format!("{vm}?force=true"), Value::Null, "409 Delete protection is enabled");
    lab.ok("PUT", &vm, json!({"delete_protected": false}));
    lab.refused("DELETE", &format!("{vm}?detach_only=true"), Value::Null, "409 VM is based from template");
    for (alias, shareable) in [("own", false), ("shared", true)] {
        let disk = json!({"alias": alias, "shareable": shareable, "format": "raw", "provisioned_size": GIB});
        let disk = with(disk, json!({"storage_domains": on_domain("data1")}));
        lab.ok("POST", &format!("{vm}/diskattachments"), json!({"interface": "virtio", "disk": disk}));
    }
    lab.refused("DELETE", &vm, Value::Null, "409 The following disks are locked: own, shared");
    lab.settle().await;

    lab.ok("DELETE", &vm, Value::Null);
    lab.refused("GET", &vm, Value::Null, "404");
    assert_eq!(lab.statuses(&href(&lab.named("disks", "own"))), ["locked", "gone"]);
    assert_eq!(lab.disks().iter().map(|disk| &*disk.alias).collect::<Vec<_>>(), ["boot", "data", "shared"]);
    assert_eq!(lab.harm_kinds(), [&[HarmKind::VmDeleted][..], &[HarmKind::DiskDeleted; 3]].concat());
}
