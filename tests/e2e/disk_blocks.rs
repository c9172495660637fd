//! The three kinds of `disk_attachment`, and the disks that have none.

use glebe_lab::ovirt::HarmKind::{DiskDeleted, DiskUnplugged};
use glebe_lab::ovirt::{TemplateDisk, TemplateSpec};
use serde_json::json;

use crate::support::{GIB, vm};

fn block(body: &str) -> String {
    format!("disk_attachment {{; {body}; }}; ")
}

fn logs(more: &str) -> String {
    block(&format!(r#"alias = "logs"; create = true; size = "5GiB"; {more}"#))
}

with_both_clients! {
    fn a_native_disk_grows_and_moves_live_and_stays_when_undeclared(project) {
        project.apply(&vm(&block(r#"alias = "boot"; size = "12GiB"; storage_domain = "data2"; interface = "virtio"; backup = "incremental""#)));
        let boot = project.lab.attachment("db", "boot");
        assert_eq!([&boot["interface"], &boot["disk"]["backup"]], ["virtio", "incremental"]);
        assert_eq!(project.lab.boots("db")[0].disks.iter().find(|disk| disk.alias == "boot").unwrap().size, 12 * GIB);
        assert!(!project.lab.writes().iter().any(|write| write.ends_with("/move")), "it is copied straight to its place");

        let wanted = vm(&block(&format!(r#"alias = "boot"; size = "40GiB"; backup = "none"; storage_domain_id = "{}""#, project.lab.id("storagedomains", "data1"))));
        let moved = "live: move disk `boot` from `data2` to `data1`";
        project.change(&wanted, &[moved, "live: grow disk `boot` from 12GiB to 40GiB", "live: disk `boot`: backup from incremental to none"]);

        let disk = format!("/disks/{}", boot["id"].as_str().unwrap());
        project.lab.act("POST", &format!("{disk}/move"), json!({ "storage_domain": { "name": "data2" } }));
        project.lab.act("PUT", &disk, json!({ "backup": "incremental" }));
        project.change(&wanted, &[moved, "live: disk `boot`: backup from incremental to none"]);

        project.change(&vm(""), &[]);
        assert_eq!((project.lab.disk_names(), project.lab.take_harm()), (vec!["boot@db".into(), "data@db".into()], vec![]));
        assert_eq!(project.lab.attachment("db", "boot")["id"], boot["id"]);
    }

    fn a_made_disk_is_kept_when_its_block_goes(project) {
        project.apply(&vm(""));
        project.change(&vm(&logs("")), &["live: create disk `logs` of 5GiB"]);
        assert_eq!(project.aliases("deleted_on_destroy"), ["boot", "data", "logs"]);

        project.change(&vm(""), &["disruptive: detach disk `logs`, and keep it"]);
        assert_eq!((project.aliases("deleted_on_destroy").len(), project.lab.take_harm()), (2, vec![DiskUnplugged]));
        project.apply(&vm(&logs("")));
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db", "logs", "logs@db"], "the kept disk is not taken back");
    }

    fn a_made_disk_is_deleted_only_if_that_was_applied_before(project) {
        project.apply(&vm(&logs("delete_on_remove = true")));
        project.change(&vm(""), &["destructive: delete disk `logs` and its data"]);
        assert_eq!((project.lab.disk_names().len(), project.lab.take_harm()), (2, vec![DiskUnplugged, DiskDeleted]));
    }

    fn a_made_disk_that_was_detached_or_renamed_is_not_made_again(project) {
        project.apply(&vm(&logs("")));
        let (lab, id) = (&project.lab, project.lab.attachment("db", "logs")["id"].as_str().unwrap().to_owned());
        let detach = |vm| lab.act("DELETE", &format!("{}/diskattachments/{id}", lab.path(vm)), serde_json::Value::Null);
        detach("db");
        lab.act("POST", "/vms", json!({ "name": "rescue", "cluster": { "name": "Default" }, "template": { "name": "Blank" } }));
        lab.act("POST", &format!("{}/diskattachments", lab.path("rescue")), json!({ "disk": { "id": id }, "interface": "virtio" }));
        project.refuses(&vm(&logs(""))).says("its disk `logs` is attached to `rescue` now");
        detach("rescue");
        project.change(&vm(&logs("")), &["live: attach disk `logs`, which this VM made earlier"]);

        lab.act("PUT", &format!("/disks/{id}"), json!({ "alias": "journal" }));
        project.refuses(&vm(&logs(""))).says("was renamed to `journal` outside Glebe").points_at("alias");
        project.change(&vm(&logs("").replace("logs", "journal")), &[]);
        assert_eq!(project.aliases("deleted_on_destroy"), ["boot", "data", "journal"]);
    }

    fn a_disk_that_a_block_only_found_is_never_deleted(project) {
        project.apply(&vm(""));
        project.lab.attach_new_disk("db", "logs");
        project.apply(&vm(&logs("delete_on_remove = true")));
        assert_eq!(project.aliases("deleted_on_destroy"), ["boot", "data"]);
        project.change(&vm(""), &["disruptive: detach disk `logs`, and keep it"]);
    }

    fn a_disk_by_id_is_attached_mended_and_detached(project) {
        let id = project.lab.add_disk("tables");
        let attached = vm(&block(&format!(r#"id = "{id}"; interface = "virtio""#)));
        project.apply(&vm(""));
        project.change(&attached, &[&format!("live: attach disk {id}")]);
        let path = format!("{}/diskattachments/{id}", project.lab.path("db"));
        project.lab.act("PUT", &path, json!({ "active": false }));
        project.change(&attached, &["live: plug disk `tables`"]);
        project.lab.act("DELETE", &path, serde_json::Value::Null);
        project.change(&attached, &[&format!("live: attach disk {id}")]);

        project.change(&vm(&block(r#"alias = "tables""#)), &[]);
        project.change(&attached, &[]);
        project.change(&vm(""), &["disruptive: detach disk `tables`, and keep it"]);
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db", "tables"]);
    }

    fn blocks_pair_by_key_and_not_by_position(project) {
        let [boot, data] = [block(r#"alias = "boot"; size = "11 GB""#), block(r#"alias = "data"; size = "21g""#)];
        let nics = ["nic1", "nic2"].map(|name| format!(r#"nic {{; name = "{name}"; vnic_profile = "ovirtmgmt"; }}; "#));
        project.apply(&vm(&format!("{boot}{data}{}{}", nics[0], nics[1])));
        project.configure(&vm(&format!("{data}{boot}{}{}", nics[1], nics[0]))).assert_settled();

        let nics = nics.concat();
        project.change(&vm(&format!("{}{data}{boot}{nics}", logs(""))), &["live: create disk `logs` of 5GiB"]);
        project.change(&vm(&format!("{data}{boot}{nics}")), &["disruptive: detach disk `logs`, and keep it"]);
        assert_eq!(project.db()["disk_attachment"][1]["id"], project.lab.attachment("db", "boot")["id"]);
    }

    fn foreign_disks_are_shown_and_left_alone(project) {
        project.apply(&vm(&block(r#"alias = "boot""#)));
        project.lab.attach_new_disk("db", "pvc-1");
        project.assert_settled();
        project.change(&vm("cpu_sockets = 2"), &["live: cpu_sockets from 1 to 2"]);
        assert_eq!((project.aliases("foreign_disks"), project.lab.take_harm()), (vec!["pvc-1".to_owned()], vec![]));
    }

    fn a_vm_without_a_template_disk_boots_from_a_made_one(project) {
        project.apply(&vm(&format!("template = \"Blank\"; {}", logs(r#"bootable = true; storage_domain = "data2"; backup = "incremental""#))));
        let made = project.lab.attachment("db", "logs");
        assert_eq!([&made["bootable"], &made["active"], &made["disk"]["backup"]], ["true", "true", "incremental"]);
        assert_eq!(made["disk"]["storage_domains"]["storage_domain"][0]["id"], project.lab.id("storagedomains", "data2"));
    }

    fn a_template_without_a_controller_and_with_a_raw_disk_still_works(project) {
        let disk = TemplateDisk::new("boot", GIB).interface("virtio").bootable().raw();
        project.lab.add_template(TemplateSpec::new("old").virtio_scsi(false).disk(disk)).unwrap();
        let from_old = |blocks: &str| vm(&format!("template = \"old\"; {blocks}"));
        project.apply(&from_old(&block(r#"alias = "boot"; storage_domain = "data2""#)));
        let scsi = from_old(&logs(r#"interface = "virtio_scsi""#));
        project.refuses(&scsi).says("no VirtIO-SCSI controller");
        project.lab.power("db", "shutdown");
        project.apply(&scsi);
        assert_eq!(project.lab.attachment("db", "logs")["interface"], "virtio_scsi");
    }
}
