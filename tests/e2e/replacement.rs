//! Replacements that the client does not tell the provider about, or tells too late.

use glebe_lab::Fault;
use serde_json::json;

use crate::support::{Project, vm};

const UNPROTECTED: &str = "delete_protected = false";

fn created_first(name: &str) -> String {
    vm(&format!("name = {name:?}; {UNPROTECTED}; lifecycle {{; create_before_destroy = true; }}"))
}

fn disk(alias: &str, protected: bool) -> String {
    format!(r#"resource "glebe_disk" "d" {{; alias = "{alias}"; size = "1GiB"; delete_protected = {protected}; }}; "#)
}

/// The same resource under the name `other`.
fn other(resource: &str) -> String {
    let (head, body) = resource.split_once('{').unwrap();
    format!("{} other {{{body}", head.trim_end().rsplit_once(' ').unwrap().0)
}

fn named(name: &str) -> String {
    vm(&format!("name = {name:?}; {UNPROTECTED}"))
}

fn tag(name: &str, body: &str) -> String {
    format!(r#"resource "glebe_tag" "t" {{; name = "{name}"; {body}; }}; "#)
}

/// Leaves the tag `half` unfinished, and tainted.
fn half_make_tag(project: &Project, body: &str) {
    project.lab.faults().add(Fault::error(500, "Broken.").method("PUT").path("/tags/"));
    project.configure(&tag("half", body)).try_apply().fails();
    assert_eq!(project.instance("glebe_tag.t")["status"], "tainted");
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
        project.run("apply saved").fails().says("Cannot destroy disk `old`").says("run `terraform untaint` before");
        assert_eq!(project.lab.disk_names(), ["boot@new", "data@new", "old"]);
    }

    fn a_half_made_object_that_its_successor_has_finished_is_not_deleted(project) {
        let first = "lifecycle {; create_before_destroy = true; }";
        half_make_tag(project, first);
        project.lab.faults().add(Fault::error(409, "No.").path("/start"));
        project.configure(&created_first("db")).run("apply -auto-approve -target=glebe_vm.db").fails();
        let (both, ids) = (tag("half", first) + &created_first("db"), [project.lab.id("tags", "half"), project.lab.id("vms", "db")]);
        project.apply(&both).says("is not deleted after all");
        assert_eq!([&project.stored("glebe_tag.t")["id"], &project.db()["id"]], ids.each_ref());
        assert!(!project.state_text().contains("deposed"));
        assert_eq!(project.lab.take_harm(), []);
    }

    fn a_plan_without_a_refresh_warns_of_a_tainted_object_and_of_no_other(project) {
        let both = |name| created_first(name) + &disk(name, false).replace('}', "lifecycle {; create_before_destroy = true; }; }");
        project.apply(&(both("old") + &other(&disk("gone", false))));
        let added = other(&disk("added", false)).replace("other", "added");
        project.configure(&(both("old") + &added)).run("apply -auto-approve -refresh=false").succeeds().omits("is tainted");
        for address in ["glebe_vm.db", "glebe_disk.d"] {
            project.run(&format!("taint {address}")).succeeds();
        }
        let plan = project.configure(&(both("new") + &added)).run("plan -refresh=false").succeeds();
        plan.says("If VM `old`").says("If disk `old`").omits("If disk `added`");
    }

    fn a_failed_creation_is_destroyed_without_a_refresh(project) {
        half_make_tag(project, "");
        project.run("destroy -auto-approve -refresh=false").succeeds().says("1 destroyed");
    }

    fn taint_with_the_name_of_a_removed_object_is_announced(project) {
        project.apply(&[named("a"), other(&named("b")), disk("a", false), other(&disk("b", false))].concat());
        for address in ["glebe_vm.db", "glebe_disk.d"] {
            project.run(&format!("taint {address}")).succeeds();
        }
        let plan = project.configure(&(named("b") + &disk("b", false))).run("plan").succeeds();
        plan.says("VM `b` will be deleted").says("If VM `a`").says("If disk `a`");
    }

    fn a_new_object_may_take_the_name_that_a_tainted_one_gives_up(project) {
        project.apply(&(named("a") + &tag("a", "")));
        for address in ["glebe_vm.db", "glebe_tag.t"] {
            project.run(&format!("taint {address}")).succeeds();
        }
        let heirs = other(&named("a")) + &other(&tag("a", ""));
        project.configure(&(named("b") + &tag("b", "") + &heirs)).run("plan -out=saved").succeeds().says("Disks deleted with it");
        // Nothing orders the deletions before the new namesakes, so those may need a second apply.
        project.run("apply saved").omits("the plan did not say");
        project.try_apply().succeeds();
        assert_eq!(project.lab.vm_names(), ["a", "b"]);
    }

    fn an_object_that_is_forgotten_is_doubted_once_at_most(project) {
        project.apply(&disk("old", false));
        let removed = "removed {; from = glebe_disk.d; lifecycle {; destroy = false; }; }; ";
        let new = r#"resource "glebe_disk" "new" {; count = 4; alias = "new${count.index}"; size = "1GiB"; }"#;
        let plan = project.configure(&format!("{removed}{new}")).run("plan -json -parallelism=1").succeeds().text();
        let doubts: Vec<_> = plan.lines().filter(|line| line.contains("is tainted")).collect();
        assert!(doubts.len() <= 1 && doubts.iter().all(|line| line.contains("If a `removed` block forgets it")), "{plan}");
    }

    fn a_namesake_that_is_kept_is_neither_replaced_nor_finished(project) {
        half_make_tag(project, "");
        project.run("untaint glebe_tag.t").succeeds();
        let after = |address: &str| format!("depends_on = [{address}]");
        project.refuses(&(tag("half", "") + &other(&tag("half", &after("glebe_tag.t"))))).says("it already exists");
        project.refuses(&(tag("half", &after("glebe_tag.other")) + &other(&tag("half", "")))).says("it already exists");

        project.apply(&named("db"));
        let second = other(&vm(&after("glebe_vm.db")));
        project.refuses(&(named("db") + &second)).says("it already exists").omits("will be deleted");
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
