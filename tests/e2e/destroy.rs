//! Nothing is deleted without permission, and a VM takes only its own disks with it.

use glebe_lab::Fault;
use glebe_lab::ovirt::Behaviour;
use glebe_lab::ovirt::HarmKind::{DiskDeleted, Shutdown, VmDeleted};
use serde_json::{Value, json};

use crate::support::vm;

const UNPROTECTED: &str = "delete_protected = false";

with_both_clients! {
    fn every_way_to_delete_a_protected_vm_fails_at_plan_time(project) {
        project.apply(&vm(""));
        assert_eq!(project.lab.vm("db")["delete_protected"], "true");
        project.lab.act("PUT", &project.lab.path("db"), json!({ "delete_protected": false }));
        project.lab.journal().clear();

        project.run("plan -destroy").fails().says("Cannot destroy VM `db`").says("it is delete-protected");
        project.run("plan -replace=glebe_vm.db").fails().says("Cannot replace VM `db`").says("it is delete-protected");
        project.configure("").run("plan").fails().says("delete-protected");
        // The prior value counts, so lifting the guard in the same run is not enough.
        project.configure(&vm(UNPROTECTED)).run("plan -destroy").fails().says("delete-protected");
        project.configure(&vm(&format!("name = \"new\"; {UNPROTECTED}; lifecycle {{; create_before_destroy = true; }}")));
        project.run("plan -replace=glebe_vm.db -refresh=false").fails().says("delete-protected");
        project.run("taint glebe_vm.db").succeeds();
        project.configure(&vm("")).run("plan").fails().says("delete-protected").says("terraform untaint");
        assert_eq!(project.lab.writes(), [""; 0]);

        // A tainted and renamed VM leaves no trace in any plan, and meets the guard at apply.
        project.configure(&vm(r#"name = "new""#)).try_apply().fails().says("delete-protected");
        assert_eq!((project.lab.vm_names(), project.lab.take_harm()), (vec!["db".to_owned()], vec![]));
    }

    fn destroy_deletes_its_own_disks_and_keeps_the_rest(project) {
        let lent = project.lab.add_disk("lent");
        let blocks = format!(r#"clone = false; disk_attachment {{; id = "{lent}"; }}; disk_attachment {{; alias = "logs"; size = "1GiB"; create = true; }}"#);
        project.apply(&vm(&blocks));
        project.lab.attach_new_disk("db", "native");
        let blocks = format!(r#"{UNPROTECTED}; {blocks}; disk_attachment {{; alias = "native"; }}"#);
        project.change(&vm(&blocks), &["live: turn the platform's delete protection off"]);

        let output = project.run("plan -destroy -out=saved").succeeds();
        output.says("Disks deleted with it: `boot`, `data`, `logs`.").says("Disks detached and kept: `lent`, `native`.");
        project.lab.attach_new_disk("db", "late");
        project.run("apply saved").succeeds();
        assert_eq!(project.lab.disk_names(), ["late", "lent", "native"]);
        let mut harm = project.lab.take_harm();
        harm.sort();
        assert_eq!(harm, [Shutdown, DiskDeleted, DiskDeleted, DiskDeleted, VmDeleted]);
    }

    fn an_unprotected_vm_can_be_replaced(project) {
        project.apply(&vm(UNPROTECTED));
        let first = project.db()["id"].clone();
        project.run("apply -auto-approve -replace=glebe_vm.db").succeeds().says("~ destructive = [] -> (known after apply)");
        project.run("taint glebe_vm.db").succeeds();
        let plan = project.plan(&vm(UNPROTECTED));
        assert_eq!(plan.sentences()[2..], ["disruptive: ?", "destructive: ?"]);
        plan.output.says("VM `db` will be deleted");
        project.apply(&vm(UNPROTECTED)).says("1 added, 0 changed, 1 destroyed");
        assert_ne!(project.db()["id"], first);
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db"]);
    }

    fn what_would_stop_the_destroy_is_found_while_the_guest_still_runs(project) {
        project.apply(&vm(UNPROTECTED));
        project.run("plan -destroy -out=saved").succeeds();
        project.lab.attach_new_disk("db", "pvc");
        project.lab.add_snapshot("db", "nightly");
        project.run("apply saved").fails().says("would refuse \"detach disk `pvc`").says("Delete `nightly` first");
        project.lab.act("PUT", &project.lab.path("db"), json!({ "delete_protected": true }));
        project.destroy().fails().says("the platform's own delete protection is on");
        assert_eq!(project.lab.take_harm(), []);
    }

    fn a_guest_that_will_not_stop_is_not_deleted(project) {
        project.lab.set_behaviour("db", Behaviour::IgnoresShutdown);
        project.apply(&vm(&format!(r#"{UNPROTECTED}; timeouts {{; shutdown = "200ms"; }}"#)));
        project.destroy().fails().says("glebe vm stop db");
        assert_eq!(project.lab.take_harm(), []);
        project.lab.glebe("vm stop db --yes").succeeds();
        project.destroy().succeeds();
        assert_eq!(project.lab.disk_names(), [""; 0]);
    }

    fn a_vm_deleted_elsewhere_is_made_again(project) {
        project.apply(&vm(&format!(r#"{UNPROTECTED}; power = "stopped""#)));
        project.lab.act("DELETE", &project.lab.path("db"), Value::Null);
        assert_eq!(project.plan(&vm("")).change["actions"], json!(["create"]));
    }

    fn a_protected_vm_that_is_not_found_stops_the_plan(project) {
        project.apply(&vm(r#"power = "stopped""#));
        project.lab.act("PUT", &project.lab.path("db"), json!({ "delete_protected": false }));
        project.lab.act("DELETE", &project.lab.path("db"), Value::Null);
        project.refuses(&vm("")).says("delete-protected, and was not found").says("terraform state rm");
        project.run("state rm glebe_vm.db").succeeds();
        assert_eq!(project.plan(&vm("")).change["actions"], json!(["create"]));
    }

    fn a_half_made_vm_that_never_ran_is_replaced_despite_the_guard(project) {
        project.lab.faults().add(Fault::error(409, "The host host1 did not satisfy internal filter Memory.").path("/start"));
        project.configure(&vm("")).try_apply().fails().says("while starting it").says("Free memory");
        let instance = project.instance("glebe_vm.db");
        assert_eq!([&instance["status"], &instance["attributes"]["id"]], ["tainted", &project.lab.id("vms", "db")]);
        project.apply(&vm("")).says("1 added, 0 changed, 1 destroyed");
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db"]);
    }

    fn a_half_made_vm_that_has_run_is_kept_and_finished(project) {
        project.lab.faults().add(Fault::error(500, "Broken.").method("PUT").skip(1));
        project.configure(&vm("")).try_apply().fails().says("Cannot create VM `db`").says("the next apply finishes it");
        assert_eq!(project.lab.vm("db")["delete_protected"], "true");
        project.destroy().succeeds().says("0 destroyed");
        project.refuses(&vm("delete_protected = false")).says("was begun with `delete_protected = true`");
        project.run("workspace new other").succeeds();
        project.refuses(&vm("")).says("another state or a zone is making it");
        project.run("workspace select default").succeeds();
        project.apply(&vm("")).says("exists, and will be finished");
        assert_eq!((project.lab.boots("db").len(), project.aliases("deleted_on_destroy").len()), (1, 2));
    }

    fn a_half_made_vm_that_never_ran_is_announced_when_it_is_renamed(project) {
        project.lab.faults().add(Fault::error(409, "No.").path("/start"));
        project.configure(&vm("")).try_apply().fails();
        let plan = project.plan(&vm(r#"name = "new""#));
        assert_eq!(plan.change["after_unknown"]["planned_changes"]["destructive"], json!(true));
        plan.output.says("It is then deleted").says("Disks deleted with it: `boot`, `data`").omits("will stop there");
        project.run("apply saved").succeeds();
        assert_eq!(project.lab.disk_names(), ["boot@new", "data@new"]);
    }

    fn another_state_takes_a_half_made_vm_over_with_an_import_and_an_apply(project) {
        project.lab.faults().add(Fault::error(500, "Broken.").method("PUT").skip(1));
        project.configure(&vm("")).try_apply().fails();
        project.run("plan -state terraform.tfstate").succeeds().says("will be finished");
        project.run("plan -state other").fails().says("with an import and then an apply");
        project.run("import -state other glebe_vm.db db").succeeds();
        project.run("apply -auto-approve -state other").succeeds().says("finish creating the VM");
        assert!(!project.lab.vm("db")["comment"].to_string().contains("glebe"));
        project.refuses(&vm("")).says("it already exists").omits("is making it");
    }

    fn a_vm_whose_creation_keeps_failing_can_be_destroyed(project) {
        project.lab.faults().add(Fault::error(500, "Broken.").method("PUT").skip(1));
        project.configure(&vm("")).try_apply().fails();
        project.lab.faults().add(Fault::error(409, "No.").method("POST").path("/nics").always());
        project.configure(&vm(r#"nic {; name = "second"; vnic_profile = "ovirtmgmt"; }"#)).try_apply().fails().says("finishes it. If the apply keeps failing");
        project.run("import glebe_vm.db db").succeeds();
        project.apply(&vm(UNPROTECTED));
        project.destroy().succeeds();
        assert_eq!((project.lab.vm_names(), project.lab.disk_names()), (vec![], vec![]));
    }

    fn a_half_made_vm_that_an_operator_started_is_protected(project) {
        project.lab.set_behaviour("db", Behaviour::LaunchFails);
        project.configure(&vm("")).try_apply().fails().says("the VM did not come up: ");
        project.lab.clear_behaviour("db", Behaviour::LaunchFails);
        for action in ["start", "shutdown"] {
            project.lab.power("db", action);
            project.try_apply().fails().says("terraform untaint");
        }
        project.run("untaint glebe_vm.db").succeeds();
        project.apply(&vm("")).says("0 added, 1 changed, 0 destroyed");
    }

    fn a_failed_copy_is_reported_and_made_again(project) {
        project.lab.set_behaviour("db", Behaviour::TemplateCopyFails);
        project.configure(&vm("")).try_apply().fails().says("the copy failed, and the engine removed the VM").points_at("template");
        project.lab.clear_behaviour("db", Behaviour::TemplateCopyFails);
        project.apply(&vm("")).says("1 added, 0 changed, 0 destroyed");
    }
}
