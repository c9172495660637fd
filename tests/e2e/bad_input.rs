//! A site that cannot be used gives one clear error, and the state loses nothing.

use glebe_lab::{Effect, Fault};

use crate::support::{Lab, Output, Project, vm};

fn three_vms() -> String {
    vm(r#"count = 3; name = "db${count.index}"; power = "stopped""#)
}

fn with_provider(arguments: &str) -> String {
    format!("provider \"glebe\" {{; {arguments}; }}; {}", three_vms())
}

/// Applies, which must fail, and leave the VMs in the state.
#[track_caller]
fn fails_and_keeps_state(project: &Project, configuration: &str) -> Output {
    project.lab.journal().clear();
    let output = project.configure(configuration).try_apply().fails().omits("will be created");
    project.lab.faults().clear();
    assert!(project.lab.writes().is_empty() && project.db()["id"].is_string(), "{output}");
    output
}

with_both_clients! {
    fn a_site_that_cannot_be_entered_is_one_error(project) {
        project.apply(&three_vms());
        let output = fails_and_keeps_state(project, &with_provider(r#"password = "wr0ng-guess""#));
        output.has_one_error().says("refused the login").says("Check `username`").omits("wr0ng-guess");
        assert_eq!(project.lab.journal().requests().len(), 1, "a wrong password is sent once");

        let other = Lab::with_vms(0);
        let foreign_ca = format!("ca_file = {:?}", other.home().join("ca.pem"));
        fails_and_keeps_state(project, &with_provider(&foreign_ca)).has_one_error().says("is not trusted").says("Set `ca_file`");
        project.configure(&with_provider(&format!("{foreign_ca}; insecure = true"))).assert_settled();

        fails_and_keeps_state(project, &with_provider(r#"profile = "lob""#)).has_one_error().says("Did you mean `lab`?");
        fails_and_keeps_state(project, &with_provider(r#"ca_file = "main.tf""#)).has_one_error().says("holds no certificate");
        for (effect, words) in [(Effect::Outage(None), "the engine at 127.0.0.1"), (Effect::ErrorPage(503), "with an HTML page"), (Effect::ErrorPage(200), "with an HTML page")] {
            project.lab.faults().add(Fault::new(effect).always());
            fails_and_keeps_state(project, &with_provider("")).has_one_error().says(words).omits("<html");
        }
        project.assert_settled();
    }

    fn unreachable_never_reads_as_gone(project) {
        project.apply(&three_vms());
        for effect in [Effect::Outage(None), Effect::ErrorPage(404), Effect::ErrorPage(500), Effect::ErrorPage(200)] {
            project.lab.faults().add(Fault::new(effect).path("/vms").always());
            fails_and_keeps_state(project, &three_vms()).says("Cannot refresh VM `db0`");
        }
        project.assert_settled();
    }

    fn a_sparse_reply_is_harmless_or_named(project) {
        project.apply(&three_vms());
        let optional = ["original_template", "description", "comment", "bios", "os", "high_availability", "creation_time", "nics", "disk_attachments"];
        project.lab.faults().add(Fault::strip(&optional).path("/vms").always());
        project.assert_settled();
        project.lab.faults().clear();
        for field in ["status", "memory", "cpu", "cluster", "name", "alias", "active"] {
            project.lab.faults().add(Fault::strip(&[field]).path("follow").always());
            project.lab.faults().add(Fault::strip(&[field]).path("/disks/").always());
            fails_and_keeps_state(project, &three_vms()).says("the engine's reply lacks").says(field);
        }
    }

    fn a_vm_is_recorded_even_if_it_cannot_be_read(project) {
        project.lab.faults().add(Fault::strip(&["memory"]).path("follow").always());
        project.configure(&vm("")).try_apply().fails().says("lacks a VM's `memory`");
        assert_eq!(project.db()["id"], project.lab.id("vms", "db"));
    }

    fn another_site_is_an_error_until_the_move_is_accepted(project) {
        project.apply(&three_vms());
        let old = project.db()["site"].as_str().unwrap().to_owned();
        let renamed = format!("url = {:?}", project.lab.access().url.replace("127.0.0.1", "localhost"));
        fails_and_keeps_state(project, &with_provider(&renamed)).says("is on another site").says(&format!("moved_from = \"{old}\""));

        let other = Lab::with_vms(0);
        let access = other.access();
        let elsewhere = format!("url = {:?}; password = {:?}; insecure = true; moved_from = {old:?}", access.url, access.password);
        fails_and_keeps_state(project, &with_provider(&elsewhere)).says("did not move to this site");

        project.apply(&with_provider(&format!("{renamed}; moved_from = {old:?}"))).says("0 added, 0 changed");
        project.configure(&with_provider(&renamed)).assert_settled();
    }

    fn an_expired_token_a_lock_and_a_throttle_are_ridden_out(project) {
        let faults = [
            Fault::new(Effect::ErrorPage(401)).method("POST").path("/api/vms"),
            Fault::error(409, "Cannot run VM: VM is locked. Please try again in a few minutes.").path("/start").times(3),
            Fault::new(Effect::ErrorPage(429)).method("PUT").times(2),
        ];
        let faults = faults.map(|fault| project.lab.faults().add(fault));
        project.apply(&vm("")).omits("Warning: Cannot");
        assert_eq!(faults.map(|fault| fault.count()), [1, 3, 2]);
    }

    fn an_engine_that_echoes_a_secret_does_not_leak_it(project) {
        project.lab.faults().add(Fault::error(400, "Bad value \"s3cret-data\".").method("PUT"));
        let configuration = format!("variable \"v\" {{; ephemeral = true; }}; {}", vm("cloud_init {; user_data_wo = var.v; }"));
        let output = Output::of(project.configure(&configuration).command("apply -auto-approve").env("TF_VAR_v", "s3cret-data"));
        output.fails().says("while preparing its first boot").says("Bad value \"(secret)\"").omits("s3cret");
    }
}
