//! Disks, snapshots and images through a zone.

use serde_json::json;

use super::Estate;
use crate::library::{resource, write_file, write_iso};
use crate::support::{Client, GIB, Kvm, Lab, Project, TEMPLATE, Zone};

const UNPROTECTED: &str = "delete_protected = false";

fn vm(name: &str, body: &str) -> String {
    resource("vm", name, &format!(r#"name = "{name}"; template = "debian12"; {UNPROTECTED}; {body}"#))
}

with_both_clients! {
    fn a_vm_goes_to_the_site_of_its_disk_and_has_snapshots(project) {
        let estate = Estate::for_users_of(&project.lab);
        estate.root.serve_users_of(&project.lab, &estate.root.new_token("shop", "operator", Some("shop")));
        let engine = &estate.engines[1];
        let storage = format!("us:lab:ovirt:{}", engine.id("storagedomains", "data1"));
        let disk = |body: &str| resource("disk", "wal", &format!(r#"alias = "wal"; {UNPROTECTED}; {body}"#));
        project.refuses(&disk(r#"size = "1GiB"; storage_domain = "data1""#)).says(&storage);
        let with = |size: &str, more: &str| {
            let attached = vm("db", r#"disk_attachment {; id = glebe_disk.wal.id; }"#);
            disk(&format!("size = {size:?}; storage_domain_id = {storage:?}")) + &attached + more
        };
        project.apply(&with("1GiB", ""));
        assert_eq!(project.db()["zone"], "us");
        let snapshot = resource("snapshot", "s", &format!(r#"vm_id = glebe_vm.db.id; description = "before"; {UNPROTECTED}"#));
        project.apply(&with("2GiB", ""));
        project.apply(&with("2GiB", &snapshot));
        let id = project.stored("glebe_disk.wal")["id"].take();
        assert_eq!(engine.get(&format!("/disks/{}", id.as_str().unwrap()))["provisioned_size"], (2 * GIB).to_string());

        project.lab.glebe("vm console db").succeeds();
        project.lab.glebe("vm stop db --yes").succeeds();
        project.lab.glebe("vm revert db before --yes").succeeds().says("since the snapshot is lost");
        engine.take_harm();
        project.destroy().succeeds();
        assert_eq!((engine.disk_names(), engine.vm_names()), (Vec::new(), Vec::new()));
    }
}

#[test]
fn a_kept_disk_is_found_by_its_project_alone_and_never_reads_as_gone_for_want_of_a_record() {
    let (project, engine) = (Project::new(Client::Tofu), Lab::with_vms(0));
    let mut zone = Zone::on(&engine, "eu", "");
    let [shop, other] = ["shop", "other"].map(|name| zone.new_token(name, "operator", Some(name)));
    zone.serve_users_of(&project.lab, &shop);
    let payroll = r#"power = "stopped"; disk_attachment {; alias = "payroll"; size = "1GiB"; create = true; }"#;
    project.apply(&vm("db", payroll));
    project.apply(&vm("db", r#"power = "stopped""#));
    let disk = resource("disk", "kept", r#"alias = "payroll"; size = "1GiB""#);
    project.configure(&(vm("db", "") + &disk));
    zone.serve_users_of(&project.lab, &other);
    project.run("import glebe_disk.kept payroll").fails().says("no zone has a record");
    zone.serve_users_of(&project.lab, &shop);
    project.run("import glebe_disk.kept payroll").succeeds();
    project.apply(&(disk + &vm("next", "disk_attachment {; id = glebe_disk.kept.id; }")));
    assert!(engine.disk_names().contains(&"payroll@next.shop".to_owned()), "{:?}", engine.disk_names());

    zone.kill();
    project.run("plan -target=glebe_disk.kept").fails().omits("will be created");
}

#[test]
fn what_was_made_since_the_backup_of_a_leaf_is_adopted_under_its_old_ids() {
    let (project, engine) = (Project::new(Client::Tofu), Lab::with_vms(0));
    let (root, mut leaf) = (Zone::start("root", ""), Zone::on(&engine, "eu", ""));
    root.adopt(&leaf, json!({}));
    root.serve_users_of(&project.lab, &root.token);
    let folder = leaf.folder().display().to_string();
    engine.glebe(&format!("zone backup eu.backup --dir {folder}")).succeeds();
    let configuration = vm("db", "") + &resource("disk", "wal", r#"alias = "wal"; size = "1GiB""#);
    project.apply(&configuration);
    leaf.kill();
    engine.glebe(&format!("zone restore eu.backup --dir {folder}")).succeeds();
    leaf.revive();
    engine.journal().clear();

    project.run("plan").fails().says("glebe zone adopt").omits("will be created");
    let disk = project.stored("glebe_disk.wal")["id"].take();
    project.lab.glebe(&format!("zone adopt db --disk {}", disk.as_str().unwrap())).succeeds().says("Adopted 1 VM");
    project.apply(&configuration).says("0 added");
    assert_eq!(
        (root.column("/vms", "id"), engine.writes()),
        (vec![project.db()["id"].as_str().unwrap().to_owned()], Vec::new())
    );
}

#[test]
fn an_image_arrives_whole_through_a_parent() {
    let (project, engine) = (Project::new(Client::Tofu), Lab::with_vms(0));
    let (root, leaf) = (Zone::start("root", ""), Zone::on(&engine, "eu", ""));
    root.adopt(&leaf, json!({}));
    write_iso(&project, "tools.iso");
    write_file(&project, "raw.img", 12 << 20, &[(1 << 20, &vec![7; 3 << 20])]);
    let image = |name: &str, file: &str| {
        resource("image", name, &format!("alias = {name:?}; source = {file:?}; {UNPROTECTED}"))
    };
    root.serve_users_of(&project.lab, &root.new_token("shop", "operator", Some("shop")));
    project.configure(&image("raw", "raw.img")).try_apply().fails().says("limited to a project");

    root.serve_users_of(&project.lab, &root.token);
    project
        .apply(&(image("raw", "raw.img") + &image("tools", "tools.iso") + &vm("db", "cdrom = glebe_image.tools.id")));
    for state in ["raw", "tools"].map(|name| project.stored(&format!("glebe_image.{name}"))) {
        assert_eq!(engine.disk_content(state["id"].as_str().unwrap()).unwrap().sha256, state["sha256"]);
    }
    let (limited, id) = (
        root.with_token(&root.new_token("own", "operator", Some("default"))),
        &project.stored("glebe_image.raw")["id"],
    );
    limited.expect(422, "PUT /vms/writer", super::new_vm("writer", json!({ "disks": [{ "key": { "id": id } }] })));
    limited.expect(202, "PUT /operations/o?zone=eu", json!({ "operation": { "delete_disk": id } }));
    assert_eq!(limited.get("/operations/o?zone=eu&wait=10")["state"], "failed");
    assert_eq!(std::fs::read_dir(leaf.folder().join("uploads")).unwrap().count(), 0);
    project.destroy().succeeds();
    assert_eq!(engine.disk_names(), [""; 0]);
}

#[test]
#[ignore = "needs libvirt"]
fn on_libvirt_an_image_is_a_template_and_a_disk_is_none() {
    let (project, kvm, rack) = (Project::new(Client::Tofu), Kvm::start(), Lab::with_vms(0));
    rack.write("config.toml", &format!("[profiles.kvm]\nurl = {:?}\naccelerator = 'tcg'\n", kvm.url));
    let zone = Zone::on(&rack, "eu", "--site kvm");
    zone.serve_users_of(&project.lab, &zone.token);
    let image =
        resource("image", "os", &format!(r#"alias = "os.qcow2"; source = {:?}; {UNPROTECTED}"#, kvm.path(TEMPLATE)));
    let with = |size: &str| {
        let disk = resource("disk", "wal", &format!(r#"alias = "wal"; size = {size:?}; {UNPROTECTED}"#));
        let body = r#"name = "db"; template_id = glebe_image.os.id; memory = "128MiB"; power = "stopped"; disk_attachment {; id = glebe_disk.wal.id; }"#;
        format!("{image}{disk}{}", resource("vm", "db", &format!("{body}; {UNPROTECTED}")))
    };
    project.apply(&with("64MiB"));
    project.apply(&with("128MiB"));
    let copy = json!({ "spec": { "name": "copy", "template": { "id": project.stored("glebe_disk.wal")["id"] } } });
    zone.expect(422, "PUT /vms/copy?project=other", copy);
    project.destroy().succeeds();
    assert_eq!(kvm.volumes(), [""; 0]);
}
