//! Steps that do not depend on each other are under way at the same time, and still leave nothing behind.

use glebe_lab::ovirt::{Behaviour, TemplateDisk, TemplateSpec};
use glebe_lab::{Effect, Fault};
use serde_json::json;

use crate::support::{GIB, Project, vm};

/// Applies, and lets none of the `chosen` requests be answered until all of them have been made.
fn apply_with_all_under_way(project: &Project, configuration: &str, chosen: impl IntoIterator<Item = Fault>) {
    let holds: Vec<_> = chosen.into_iter().map(|fault| project.lab.faults().add(fault)).collect();
    std::thread::scope(|scope| {
        let apply = scope.spawn(|| project.apply(configuration));
        holds.iter().for_each(|hold| project.lab.block_on(hold.held()));
        project.lab.faults().clear();
        apply.join().unwrap();
    });
}

fn held(method: &str, path: &str) -> Fault {
    Fault::new(Effect::Hold).method(method).path(path)
}

fn with_disks(gibibytes: u64) -> String {
    let block = |alias, more| format!(r#"disk_attachment {{; alias = "{alias}"; size = "{gibibytes}GiB"; {more} }}; "#);
    vm(&[block("boot", ""), block("logs", "create = true;"), block("spool", "create = true;")].concat())
}

with_both_clients! {
    fn new_disks_are_made_while_the_template_is_copied(project) {
        let chosen = [held("GET", "/api/vms/"), held("POST", "/api/disks"), held("POST", "/api/disks")];
        apply_with_all_under_way(project, &with_disks(20), chosen);
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db", "logs@db", "spool@db"]);
        assert_eq!(project.lab.boots("db")[0].disks.len(), 4);
    }

    fn all_disks_of_a_vm_grow_at_once(project) {
        project.apply(&with_disks(20));
        apply_with_all_under_way(project, &with_disks(21), [(); 3].map(|()| held("PUT", "/diskattachments/")));
        assert_eq!(project.lab.attachment("db", "spool")["disk"]["provisioned_size"], (21 * GIB).to_string());
    }

    fn a_step_that_fails_lets_the_others_end_and_each_failure_is_named(project) {
        project.apply(&with_disks(20));
        let id = |alias| project.lab.attachment("db", alias)["id"].as_str().unwrap().to_owned();
        for alias in ["boot", "spool"] {
            let refusal = Fault::error(400, &format!("No room for {alias}."));
            project.lab.faults().add(refusal.method("PUT").path(&id(alias)));
        }
        project.configure(&with_disks(21)).try_apply().fails().says("No room for boot").says("No room for spool");
        assert_eq!(project.lab.attachment("db", "logs")["disk"]["provisioned_size"], (21 * GIB).to_string());
        project.apply(&with_disks(21));
    }

    fn a_copy_that_fails_takes_the_new_disks_along(project) {
        project.lab.set_behaviour("db", Behaviour::TemplateCopyFails);
        project.configure(&with_disks(20)).try_apply().fails().says("the copy failed");
        assert_eq!((project.lab.vm_names(), project.lab.disk_names()), (vec![], vec![]));
    }

    fn a_size_that_block_storage_rounds_is_no_drift(project) {
        let configuration = |size: &str| {
            let disk = format!(r#"alias = "tables"; size = "{size}"; storage_domain = "data2"; sparse = false"#);
            let block = "disk_attachment {; id = glebe_disk.tables.id; }";
            format!(r#"resource "glebe_disk" "tables" {{; {disk}; }}; {}"#, vm(block))
        };
        for (size, mebibytes) in [("1500MiB", 1536_u64), ("1600MiB", 1664)] {
            project.apply(&configuration(size));
            assert_eq!(project.lab.attachment("db", "tables")["disk"]["provisioned_size"], (mebibytes << 20).to_string());
            assert_eq!(project.stored("glebe_disk.tables")["size"], size);
        }
        project.refuses(&configuration("1536MiB")).says("cannot shrink");
    }

    fn no_objection_to_an_update_blocks_a_destroy(project) {
        let configuration = |size: u64, more: &str| {
            let disk = format!(r#"alias = "tables"; size = "{size}GiB"; delete_protected = false"#);
            let blocks = format!(r#"disk_attachment {{; alias = "boot"; size = "{size}GiB"; }}; disk_attachment {{; id = glebe_disk.tables.id; }}"#);
            let output = r#"output "address" {; value = glebe_vm.db.nic[0].mac; }"#;
            let vm = vm(&format!(r#"delete_protected = false; {more}; {blocks}; nic {{; name = "nic1"; }}"#));
            format!(r#"resource "glebe_disk" "tables" {{; {disk}; }}; {vm}{output}"#)
        };
        for order in ["destroy -auto-approve", "apply -auto-approve -destroy"] {
            project.apply(&configuration(20, ""));
            project.refuses(&configuration(15, r#"cluster = "Nowhere""#)).says("cannot shrink");
            project.run(order).succeeds();
            assert_eq!((project.lab.vm_names(), project.lab.disk_names()), (vec![], vec![]));
        }
    }

    fn a_destroy_is_still_refused_by_the_guard(project) {
        project.apply(&with_disks(20));
        project.configure(&with_disks(15)).destroy().fails().says("delete_protected").omits("cannot shrink");
        assert_eq!(project.lab.vm_names(), ["db"]);
    }

    fn a_disk_that_was_made_shareable_outlives_its_vm(project) {
        project.lab.add_template(TemplateSpec::new("raw").disk(TemplateDisk::new("logs", GIB).raw())).unwrap();
        project.apply(&vm(r#"template = "raw"; delete_protected = false; power = "stopped""#));
        let id = project.lab.attachment("db", "logs")["id"].as_str().unwrap().to_owned();
        project.lab.act("PUT", &format!("/disks/{id}"), json!({ "shareable": true }));
        project.destroy().succeeds();
        assert_eq!(project.lab.disk_names(), ["logs"]);
    }

    fn a_failed_start_tells_what_the_host_said(project) {
        project.lab.set_behaviour("db", Behaviour::LaunchFails);
        project.configure(&vm("")).try_apply().fails().says("did not come up").says("Exit message");
    }
}
