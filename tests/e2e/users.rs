//! An account that is no administrator.

use glebe_lab::{Effect, Fault};
use serde_json::json;

use crate::support::{Project, Scenario, vm};

fn log_in_as_user(project: &Project) {
    let access = project.lab.access();
    project.lab.log_in_as(&access.user_name, &access.user_password);
}

fn run_as_user(project: &Project, scenario: Scenario) {
    log_in_as_user(project);
    scenario.prepare(project);
    scenario.finish(project, &project.run(scenario.arguments()).succeeds(), "as a user");
}

with_both_clients! {
    fn a_user_makes_and_changes_a_whole_vm(project) {
        run_as_user(project, Scenario::LiveUpdate);
    }

    fn a_user_who_cannot_see_a_templates_disks_still_owns_their_copies(project) {
        log_in_as_user(project);
        let listing = format!("/templates/{}/diskattachments", project.lab.id("templates", "debian12"));
        project.lab.faults().add(Fault::error(200, "").path(&listing).always());
        project.apply(&vm("delete_protected = false"));
        project.destroy().succeeds();
        assert_eq!(project.lab.disk_names(), [""; 0]);
    }

    fn what_only_an_administrator_may_set_fails_the_plan(project) {
        log_in_as_user(project);
        project.refuses(&vm(r#"tags = ["prod"]"#)).says("administrator's account").points_at("tags");
    }

    fn a_user_destroys_a_vm(project) {
        run_as_user(project, Scenario::Destroy);
    }

    fn a_state_passes_between_an_administrator_and_a_user(project) {
        project.apply(&vm(""));
        log_in_as_user(project);
        project.assert_settled();
        project.apply(&vm(r#"comment = "by a user""#));
        let access = project.lab.access();
        project.lab.log_in_as(&access.username, &access.password);
        project.assert_settled();
    }

    fn a_user_moves_and_deletes_a_disk_of_a_vm(project) {
        log_in_as_user(project);
        let with = |domain: &str| vm(&format!(r#"power = "stopped"; delete_protected = false
            disk_attachment {{; alias = "logs"; create = true; delete_on_remove = true; size = "1GiB"; storage_domain = "{domain}"; }}"#));
        project.apply(&with("data1"));
        // As many as end any other request.
        let silence = project.lab.faults().add(Fault::new(Effect::DropRequest).path("/move").times(4));
        project.apply(&with("data2"));
        assert_eq!(silence.count(), 4);
        project.apply(&vm(r#"power = "stopped"; delete_protected = false"#));
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db"]);
    }

    fn what_a_user_may_not_do_is_an_error_and_harms_nothing(project) {
        log_in_as_user(project);
        project.apply(&vm(""));
        project.refuses(&vm(r#"pinned_hosts = ["host1"]"#)).says("no host `host1`");
        project.refuses(&vm(r#"nic {; name = "nic1"; vnic_profile = "sdn1"; sdn_port {; mac_learning = true; }; }"#)).says("administrator");
        project.refuses(&vm("tags = []")).says("may not see its tags").points_at("tags");
        project.lab.glebe("vm inventory").succeeds().says("warning: tags and their groups are missing");
        assert_eq!(project.lab.take_harm(), []);
    }

    fn what_a_user_cannot_find_is_never_taken_as_deleted(project) {
        log_in_as_user(project);
        project.apply(&vm(r#"power = "stopped"; delete_protected = false"#));
        project.lab.act("DELETE", &project.lab.path("db"), json!(null));
        project.run("plan").fails().says("either gone or hidden").says("terraform state rm");
    }
}
