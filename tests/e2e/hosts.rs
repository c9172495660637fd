//! On oVirt, the orders that libvirt's clusters have too: drains, consoles and reverting.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Client, Lab, Project, vm};

#[test]
fn a_drain_is_migrations_and_then_maintenance() {
    let lab = Lab::with_vms(4);
    for name in ["vm0001", "vm0002", "vm0003", "vm0004"] {
        lab.glebe(&format!("vm start {name}")).succeeds();
        lab.glebe(&format!("vm migrate {name} --host host1 --yes")).succeeds();
    }
    let status = || lab.get(&format!("/hosts/{}", lab.id("hosts", "host1")))["status"].take();
    let on_it = || lab.glebe("vm list --json --on host1").succeeds().json().as_array().unwrap().len();
    let policy = |affinity: &str| json!({ "placement_policy": { "affinity": affinity, "hosts": { "host": [{ "name": "host1" }] } } });
    lab.act("PUT", &lab.path("vm0004"), policy("pinned"));
    lab.glebe("host drain host1 --yes").fails().says("pinned").says("still runs `vm0004`");
    assert_eq!((status(), on_it()), (json!("up"), 1));

    lab.act("PUT", &lab.path("vm0004"), policy("migratable"));
    for _ in 0..2 {
        lab.glebe("host drain host1 --yes").succeeds();
        assert_eq!((status(), on_it()), (json!("maintenance"), 0));
    }
    let hosts = lab.glebe("host list --json").succeeds().json();
    let drained = hosts.as_array().unwrap().iter().filter(|host| host["drained"] == true);
    assert_eq!(drained.map(|host| &host["name"]).collect::<Vec<_>>(), ["host1"]);
    lab.glebe("host undrain host1").succeeds();
    assert_eq!((status(), lab.take_harm()), (json!("up"), vec![]));
    lab.glebe("host drain hots1").fails().says("`host1`");
}

#[test]
fn a_console_is_a_file_for_its_owner_alone() {
    let lab = Lab::with_vms(1);
    lab.glebe("vm start vm0001").succeeds();
    lab.glebe("vm console vm0001").succeeds().omits("password");
    let file = lab.home().join("console.vv");
    assert!(std::fs::read_to_string(&file).unwrap().starts_with("[virt-viewer]"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    lab.glebe("vm stop vm0001 --yes").succeeds();
    lab.glebe("vm console vm0001").fails().says("has no console");
}

#[test]
fn reverting_names_its_losses_and_spares_a_newer_disk() {
    let lab = Lab::with_vms(1);
    let path = lab.path("vm0001");
    lab.glebe("vm start vm0001").succeeds();
    for name in ["first", "second"] {
        lab.act("POST", &format!("{path}/snapshots"), json!({ "description": name, "persist_memorystate": false }));
        lab.act("PUT", &path, json!({ "description": format!("after {name}") }));
    }
    lab.glebe("vm revert vm0001 first --yes").fails().says("only a stopped VM");
    lab.glebe("vm stop vm0001 --yes").succeeds();
    let disk = lab.attach_new_disk("vm0001", "newer");
    lab.glebe("vm revert vm0001 first --yes").fails().says("lacks `newer`");
    lab.act("DELETE", &format!("{path}/diskattachments/{disk}"), json!(null));

    lab.glebe("vm revert vm0001 first").fails().says("Later snapshots are deleted: `second`");
    assert_eq!(lab.vm("vm0001")["description"], "after second");
    lab.glebe("vm revert vm0001 second --yes").succeeds().omits("Later");
    assert_eq!(lab.vm("vm0001")["description"], "after first");
}

#[test]
fn a_disk_is_read_only_or_discards_from_the_next_boot() {
    let project = Project::new(Client::Tofu);
    let disk = |more: &str, options: &str| {
        vm(&format!(r#"{more}; disk_attachment {{; alias = "d"; size = "1GiB"; create = true; {options}; }}"#))
    };
    let options = || {
        ["read_only", "pass_discard"]
            .map(|name| project.lab.attachment("db", "d")[name].take().to_string().contains("true"))
    };
    project.apply(&disk("", "read_only = true"));
    assert_eq!(options(), [true, false]);
    project.refuses(&disk("", "discard = true")).says("reboot-protected");
    project.refuses(&disk("", r#"cache = "none""#)).points_at("cache");
    project.apply(&disk("reboot_protected = false", "read_only = false; discard = true"));
    assert_eq!(options(), [false, true]);
}
