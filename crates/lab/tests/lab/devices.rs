//! Disks, attachments and NICs.

use glebe_lab::ovirt::{Behaviour, HarmKind};
use serde_json::{Value, json};

use crate::support::{GIB, Lab, STEP, href, number, on_domain, with};

fn new_disk(more: Value) -> Value {
    with(
        json!({"alias": "logs", "format": "cow", "provisioned_size": GIB, "storage_domains": on_domain("data1")}),
        more,
    )
}

/// The paths of the attachment and of the disk `data` of `vm`.
fn data_disk(lab: &Lab, vm: &str) -> (String, String) {
    let attachment = &lab.list(&format!("{vm}/diskattachments"))[1];
    (href(attachment), href(&attachment["disk"]))
}

#[tokio::test]
async fn disk_creation_is_refused() {
    let lab = Lab::start().await;
    let cases = [
        (json!({"format": null}), "400 Incomplete parameters"),
        (json!({"storage_domains": null}), "400 Storage Domain hasn't been specified"),
        (json!({"id": lab.disks()[0].id}), "409 already used by the following existing disk: boot"),
        (json!({"sparse": false}), "409 (COW Preallocated backup-None)"),
        (json!({"format": "raw", "backup": "incremental"}), "409 (RAW Sparse backup-Incremental)"),
        (json!({"format": "raw", "sparse": false, "provisioned_size": 99_999 * GIB}), "409 Low disk space"),
        (json!({"provisioned_size": 9000 * GIB, "storage_domains": on_domain("data2")}), "400 more than 8192 GiB"),
    ];
    for (more, expected) in cases {
        lab.refused("POST", "/disks", new_disk(more), expected);
    }
}

#[tokio::test]
async fn an_update_lands_later_and_its_lock_outlasts_the_status() {
    let lab = Lab::start().await;
    let (_, disk) = data_disk(&lab, &lab.vm);
    lab.refused("PUT", &disk, json!({"provisioned_size": GIB}), "400 must be larger");
    let state = |disk: Value| (disk["status"].clone(), number(&disk["provisioned_size"]) / GIB);
    assert_eq!(state(lab.ok("PUT", &disk, json!({"provisioned_size": 30 * GIB}))), (json!("locked"), 20));
    lab.advance(STEP);
    assert_eq!(state(lab.get(&disk)), (json!("ok"), 30));
    lab.refused("PUT", &disk, json!({}), "409 The following disks are locked: ${diskAliases}");
    lab.refused("POST", &format!("{}/migrate", lab.vm), json!({}), "409 VM is locked");
}

#[tokio::test]
async fn a_live_move_looks_done_before_its_job_is() {
    let lab = Lab::start().await;
    let to = |name: &str| json!({"storage_domain": {"name": name}});
    let (_, thin) = data_disk(&lab, &lab.create("thin", json!({})).await);
    lab.refused("POST", &format!("{thin}/move"), to("data2"), "400 does not contain the VM Template");
    let (_, disk) = data_disk(&lab, &lab.vm);
    lab.refused("POST", &format!("{disk}/move"), to("data1"), "400 are the same");

    assert!(lab.ok("POST", &format!("{disk}/move"), to("data2")).get("job").is_none());
    let job = href(lab.list("/jobs").iter().find(|job| job["description"].to_string().contains("Migrating")).unwrap());
    lab.advance(STEP);
    let moved = lab.get(&disk);
    assert_eq!(moved["storage_domains"]["storage_domain"][0]["id"], lab.named("storagedomains", "data2")["id"]);
    lab.refused("PUT", &disk, json!({}), "409 Disk data is being moved");
    assert_eq!(lab.statuses(&job), ["started", "finished"]);
}

#[tokio::test]
async fn an_existing_disk_is_attached_unplugged_and_names_its_vm_only_with_all_content() {
    let lab = Lab::with_vms(2).await;
    let disk = lab.ok("POST", "/disks", new_disk(json!({})));
    let attachments = format!("{}/diskattachments", lab.vm);
    let attach = |more| with(json!({"disk": {"id": disk["id"]}, "interface": "virtio"}), more);
    lab.refused("POST", &attachments, attach(json!({})), "409 disks are locked");
    lab.settle().await;
    lab.refused("POST", &attachments, attach(json!({"bootable": true})), "409 already marked as boot");
    lab.refused("POST", &attachments, attach(json!({"interface": "sata", "active": true})), "400 not supported");

    assert_eq!(lab.ok("POST", &attachments, attach(json!({})))["active"], "false");
    lab.refused("POST", &attachments, attach(json!({})), "409 already attached to VM");
    let other = format!("{}/diskattachments", href(&lab.named("vms", "vm0002")));
    lab.refused("POST", &other, attach(json!({})), "409 not shareable");
    assert_eq!(href(&lab.get(&format!("{}?all_content=true", href(&disk)))["vms"]["vm"][0]), lab.vm);
    assert!(lab.get(&href(&disk)).get("vms").is_none());
    assert!(lab.list("/disks?all_content=true").iter().all(|disk| disk.get("vms").is_none()));
}

#[tokio::test]
async fn a_new_disk_is_plugged_once_ready_and_a_failure_is_only_an_event() {
    for fails in [false, true] {
        let lab = Lab::start().await;
        if fails {
            lab.set_behaviour("vm0001", Behaviour::DiskHotPlugFails);
        }
        let body = json!({"disk": new_disk(json!({})), "interface": "virtio_scsi", "active": true});
        let attachment = lab.ok("POST", &format!("{}/diskattachments", lab.vm), body);
        assert_eq!(attachment["active"], "false");
        lab.settle().await;
        assert_eq!((lab.get(&href(&attachment))["active"] == "false", lab.has_event(2001)), (fails, fails));
    }
}

#[tokio::test]
async fn an_attachment_update_is_not_atomic_and_delete_detaches() {
    let lab = Lab::start().await;
    let (attachment, disk) = data_disk(&lab, &lab.vm);
    lab.refused("PUT", &attachment, json!({"interface": "virtio"}), "409 VMs is not down");
    lab.refused("DELETE", &disk, Value::Null, "409 VMs is not down");
    lab.refused("PUT", &attachment, json!({"active": false, "disk": {"provisioned_size": 1}}), "400 must be larger");
    assert_eq!(lab.get(&attachment)["active"], "false");

    lab.ok("DELETE", &attachment, Value::Null);
    lab.refused("DELETE", &attachment, Value::Null, "400 not attached to the VM vm0001");
    assert_eq!(lab.statuses(&disk), ["ok"]);
    assert_eq!(lab.harm_kinds(), [HarmKind::DiskUnplugged]);
}

#[tokio::test]
async fn a_plugged_nic_resists_change() {
    let lab = Lab::start().await;
    let nics = format!("{}/nics", lab.vm);
    let first = lab.list(&nics).remove(0);
    let nic = href(&first);
    let profile = |name| json!({"vnic_profile": {"id": lab.named("vnicprofiles", name)["id"]}});
    let edge = format!("{}/nics", lab.create("edge", json!({"cluster": {"name": "Edge"}})).await);
    let cases = [
        ("POST", &nics, json!({"name": "nic1"}), "409 name is already in use"),
        ("POST", &nics, json!({"name": "nic2", "mac": first["mac"]}), "409 in use by VM or snapshot: vm0001"),
        ("POST", &nics, with(profile("sdn1"), json!({"name": "nic2", "linked": false})), "400 Plugged and unlinked"),
        ("POST", &edge, with(profile("vlan100"), json!({"name": "nic1"})), "409 doesn't exist in the current Cluster"),
        ("PUT", &nic, json!({"interface": "e1000e"}), "409 while the interface is plugged"),
        ("PUT", &nic, profile("sdn1"), "400 External network cannot be changed"),
        ("DELETE", &nic, Value::Null, "409 plugged to a running VM"),
    ];
    for (method, path, body, expected) in cases {
        lab.refused(method, path, body, expected);
    }
    lab.ok("PUT", &nic, profile("vlan100"));
    assert_eq!(lab.harm(), []);

    lab.act(&nic, "deactivate");
    lab.ok("PUT", &nic, profile("sdn1"));
    lab.act(&nic, "activate");
    assert_eq!(lab.list(&format!("{nic}/reporteddevices"))[0]["ips"]["ip"][0]["address"], "192.168.0.2");
    assert_eq!(lab.harm_kinds(), [HarmKind::NicUnplugged]);
    lab.set_behaviour("vm0001", Behaviour::NoGuestAgent);
    assert_eq!(lab.get(&format!("{}/reporteddevices", lab.vm)), json!({}));
}
