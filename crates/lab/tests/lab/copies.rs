//! Snapshots and templates, and what a guest is handed: a CD, or a sysprep answer file.

use serde_json::{Value, json};

use crate::support::{GIB, Lab, STEP, href, new_vm, on_domain};

#[tokio::test]
async fn a_snapshot_locks_takes_time_and_binds_its_disks() {
    let lab = Lab::start().await;
    let raw = json!({"alias": "raw", "format": "raw", "provisioned_size": GIB, "storage_domains": on_domain("data1")});
    let attachment =
        lab.ok("POST", &format!("{}/diskattachments", lab.vm), json!({"interface": "virtio", "disk": raw}));
    lab.settle().await;
    let (snapshots, disk) = (format!("{}/snapshots", lab.vm), href(&attachment["disk"]));
    let only_raw =
        json!({"description": "s", "disk_attachments": {"disk_attachment": [{"disk": {"id": attachment["id"]}}]}});
    let (status, first) = lab.operator().call("POST", &snapshots, only_raw);
    assert_eq!(
        (status, &first["snapshot_status"], &first["persist_memorystate"]),
        (201, &json!("locked"), &json!("true"))
    );
    lab.refused("POST", &snapshots, json!({"description": "s"}), "409 Snapshot is currently being created");
    lab.refused("PUT", &lab.vm, json!({"comment": "x"}), "409 Snapshot is currently being created");
    assert_eq!(lab.statuses(&disk), ["locked", "ok"]);
    assert_eq!((lab.list(&format!("{}/disks", href(&first))).len(), &lab.get(&disk)["format"]), (1, &json!("cow")));
    lab.refused("DELETE", &href(&attachment), Value::Null, "409 already configured in a snapshot");

    let twin = href(&lab.ok("POST", &snapshots, json!({"description": "s", "persist_memorystate": false})));
    lab.settle().await;
    assert_eq!((lab.list(&snapshots).len(), lab.list(&format!("{twin}/disks")).len()), (3, 3));
    lab.refused("DELETE", &href(&lab.list(&snapshots)[0]), Value::Null, "409 only allowed for regular");
    lab.ok("DELETE", &twin, Value::Null);
    lab.refused("DELETE", &href(&first), Value::Null, "409 performing an operation on a Snapshot");
    lab.settle().await;
    lab.ok("DELETE", &href(&first), Value::Null);
    lab.settle().await;
    assert_eq!((lab.list(&snapshots).len(), &lab.get(&disk)["format"]), (1, &json!("raw")));
    lab.ok("DELETE", &href(&attachment), Value::Null);
}

#[tokio::test]
async fn a_template_copies_its_vm_and_stays_while_thin_vms_need_it() {
    let lab = Lab::start().await;
    let source = lab.create("source", json!({"memory": 2 * GIB, "delete_protected": true})).await;
    lab.ok("POST", &format!("{source}/nics"), json!({"name": "nic1"}));
    lab.refused("POST", "/templates", json!({"name": "t", "vm": {"name": "vm0001"}}), "409 still running");
    let (chosen, body) = (uuid::Uuid::new_v4().to_string(), json!({"name": "t", "vm": {"name": "source"}}));
    let made = lab.ok("POST", "/templates?seal=true", json!({"id": chosen, "name": "t", "vm": {"name": "source"}}));
    let (template, from_it) = (href(&made), json!({"template": {"id": made["id"]}}));
    assert!(made["id"] != chosen && made["status"] == "locked" && lab.templates()[2].sealed);
    lab.refused("POST", "/vms", new_vm("thin", from_it.clone()), "409 Template t is being created");
    assert_eq!(lab.statuses(&source), ["image_locked", "down"]);
    assert_eq!(["diskattachments", "nics"].map(|devices| lab.list(&format!("{template}/{devices}")).len()), [2, 1]);
    lab.refused("POST", "/templates", body, "409 name is already in use");

    lab.refused("DELETE", &template, Value::Null, "409 Delete protection");
    lab.ok("PUT", &template, json!({"delete_protected": false}));
    let thin = lab.ok("POST", "/vms", new_vm("thin", from_it));
    assert_eq!(thin["memory"], (2 * GIB).to_string());
    lab.refused("DELETE", &template, Value::Null, "409 currently in use to create VM thin");
    lab.settle().await;
    lab.refused("DELETE", &template, Value::Null, "409 used by the following VMs: thin");
    lab.ok("DELETE", &href(&thin), Value::Null);
    lab.settle().await;
    let disks = lab.list("/disks").len();
    lab.ok("DELETE", &template, Value::Null);
    assert_eq!(lab.statuses(&template), ["locked", "gone"]);
    assert_eq!(lab.list("/disks").len(), disks - 2);
}

#[tokio::test]
async fn a_version_bears_its_bases_name_and_succeeds_it() {
    let lab = Lab::start().await;
    lab.create("source", json!({})).await;
    let base = lab.named("templates", "debian12");
    let version =
        |of: &Value| json!({"name": "other", "vm": {"name": "source"}, "version": {"base_template": {"id": of["id"]}}});
    let second = lab.ok("POST", "/templates", version(&base));
    assert_eq!((&second["name"], &second["version"]["version_number"]), (&base["name"], &json!("2")));
    lab.settle().await;
    lab.refused("POST", "/templates", version(&second), "400 Only the first template version");
    lab.refused("PUT", &href(&second), json!({"name": "x"}), "400 Only the Version name");
    lab.ok("PUT", &href(&base), json!({"name": "bookworm"}));
    lab.ok("DELETE", &href(&lab.named("vms", "source")), Value::Null);
    lab.advance(STEP * 2);
    lab.ok("DELETE", &href(&base), Value::Null);
    let heir = lab.get(&href(&second));
    assert_eq!((&heir["name"], &heir["version"]["base_template"]["id"]), (&json!("bookworm"), &second["id"]));
}

#[tokio::test]
async fn the_drive_has_two_media_and_changing_the_next_discards_what_is_staged() {
    let lab = Lab::start().await;
    let iso = lab.add_disk(json!({"alias": "a.iso", "format": "raw", "content_type": "iso"})).await;
    assert_eq!(lab.list("/disks?search=disk_content_type=iso").len(), 1);
    let drive = href(&lab.get(&format!("{}?follow=cdroms", lab.vm))["cdroms"]["cdrom"][0]);
    let (current, medium) = (format!("{drive}?current=true"), json!({"id": iso["id"]}));
    let cores = || lab.get(&format!("{}?next_run=true", lab.vm))["cpu"]["topology"]["cores"].clone();
    lab.ok("PUT", &lab.vm, json!({"cpu": {"topology": {"cores": 2}}}));
    lab.refused("PUT", &drive, json!({"file": {"id": "a.iso"}}), "400 Invalid ISO image path");

    lab.ok("PUT", &current, json!({"file": medium}));
    assert_eq!([&lab.get(&current)["file"], &lab.get(&drive)["file"], &cores()], [&medium, &Value::Null, &json!("2")]);
    lab.ok("PUT", &current, json!({"file": {"id": ""}}));
    lab.ok("PUT", &drive, json!({"file": medium}));
    assert_eq!([&lab.get(&current)["file"], &lab.get(&drive)["file"], &cores()], [&Value::Null, &medium, &json!("1")]);
    lab.refused("DELETE", &href(&iso), Value::Null, "409 attached as CDROM");
    lab.complete(&lab.vm, "stop").await;
    lab.refused("PUT", &current, json!({"file": medium}), "409 Down status");
    lab.complete(&lab.vm, "start").await;
    assert_eq!(lab.boots("vm0001")[0].cdrom.as_deref(), Some("a.iso"));
}

#[tokio::test]
async fn windows_gets_sysprep_and_a_time_zone_of_its_own() {
    let lab = Lab::start().await;
    let (windows, setup) = (json!({"type": "windows_2022"}), json!({"org_name": "Acme", "root_password": "s3cret"}));
    let vm = lab
        .create("win", json!({"os": windows, "time_zone": {"name": "GMT Standard Time"}, "initialization": setup}))
        .await;
    lab.complete(&vm, "start").await;
    let boot = lab.boots("win").remove(0);
    assert_eq!((boot.sysprep, boot.cloud_init), (Some(setup), None));
    lab.refused("PUT", &lab.vm, json!({"os": windows}), "400 Invalid time zone");
    lab.ok("PUT", &lab.vm, json!({"os": windows, "time_zone": {"name": "GMT Standard Time"}}));
}
