//! Replacements that the client does not tell the provider about, or tells too late.

use serde_json::json;

use crate::support::{Project, vm};

const UNPROTECTED: &str = "delete_protected = false";

fn created_first(name: &str) -> String {
    vm(&format!("name = {name:?}; {UNPROTECTED}; lifecycle {{; create_before_destroy = true; }}"))
}

fn disk(alias: &str, protected: bool) -> String {
    format!(r#"resource "glebe_disk" "d" {{; alias = "{alias}"; size = "1GiB"; delete_protected = {protected}; }}; "#)
}

/// Leaves the VM in the state as a deposed object only, and returns its id.
fn depose(project: &Project) -> String {
    project.apply(&created_first("db"));
    project.run("plan -replace=glebe_vm.db -out=saved").succeeds();
    project.run("apply saved").fails().says("deposed").says("terraform state rm <resource address>");
    project.lab.id("vms", "db")
}

with_both_clients! {
    fn another_name_finishes_a_replacement_that_creates_first(project) {
        depose(project);
        project.apply(&created_first("new"));
        assert_eq!(project.lab.disk_names(), ["boot@new", "data@new"]);
    }

    fn a_deposed_vm_can_be_taken_back(project) {
        let id = depose(project);
        project.run("state rm glebe_vm.db").succeeds();
        project.run(&format!("import glebe_vm.db {id}")).succeeds();
        project.apply(&created_first("db"));
        assert_eq!(project.lab.take_harm(), []);
    }

    fn an_import_under_another_address_does_not_delete_the_vm(project) {
        let id = depose(project);
        let renamed = vm(UNPROTECTED).replacen("\"db\"", "\"kept\"", 1);
        project.configure(&renamed).run(&format!("import glebe_vm.kept {id}")).succeeds();
        project.refuses(&renamed).says("is in the state twice").says("terraform state rm");
        project.run("state rm glebe_vm.db").succeeds();
        project.apply(&renamed);
        assert_eq!(project.lab.take_harm(), []);
    }

    fn taint_with_a_rename_is_announced_or_else_refused(project) {
        project.apply(&format!("{}{}", disk("old", true), vm(UNPROTECTED)));
        let renamed = format!("{}{}", disk("new", true), vm(&format!(r#"name = "new"; {UNPROTECTED}"#)));
        for address in ["glebe_vm.db", "glebe_disk.d"] {
            project.run(&format!("taint {address}")).succeeds();
        }
        project.configure(&renamed).run("apply -auto-approve -refresh=false").fails().says("the plan did not say");
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db", "old"]);

        let plan = project.plan(&renamed);
        assert_eq!(plan.change["after_unknown"]["planned_changes"]["destructive"], json!(true));
        plan.output.says("Disks deleted with it: `boot`").says("so the apply will stop there");
        project.run("apply saved").fails().says("Cannot destroy disk `old`").says("delete-protected");
        assert_eq!(project.lab.disk_names(), ["boot@new", "data@new", "old"]);
    }

    fn taint_is_recognised_without_a_refresh(project) {
        project.apply(&format!("{}{}", disk("tables", false), vm("")));
        project.run("taint glebe_vm.db").succeeds();
        project.run("plan -refresh=false").fails().says("terraform untaint").omits("terraform import");
        project.run("untaint glebe_vm.db").succeeds();
        project.apply(&format!("{}{}", disk("tables", false), vm(UNPROTECTED)));
        for address in ["glebe_vm.db", "glebe_disk.d"] {
            project.run(&format!("taint {address}")).succeeds();
        }
        project.run("apply -auto-approve -refresh=false").succeeds().says("will be deleted").says("2 added, 0 changed, 2 destroyed");
    }
}
