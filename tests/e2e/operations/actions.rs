//! Actions that reboot, start and shut down a VM.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use glebe_lab::ovirt::{Behaviour, HarmKind};
use glebe_lab::{Effect, Fault};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::on_terraform;
use crate::support::{Output, Project, vm};

fn action(verb: &str, config: &str) -> String {
    format!("action \"glebe_vm_{verb}\" \"it\" {{; config {{; {config}; }}; }}; ")
}

fn invoke(project: &Project, verb: &str, config: &str) -> Output {
    project.configure(&action(verb, config)).run(&format!("apply -auto-approve -invoke=action.glebe_vm_{verb}.it"))
}

#[test]
#[ignore = "needs Terraform"]
fn a_trigger_reboots_only_for_staged_changes_and_the_plan_says_so() {
    on_terraform(0, |project| {
        let trigger = "lifecycle {; action_trigger {; events = [after_create, after_update]; \
                       actions = [action.glebe_vm_reboot.it]; }; }";
        let with = |body| {
            action("reboot", "vm_id = glebe_vm.db.id; only_if_pending = true") + &vm(&format!("{body}; {trigger}"))
        };
        project.apply(&with("")).says("will reboot a VM that is not known yet").says("nothing waits for a reboot");
        project.apply(&with("comment = \"live\"")).says("nothing waits for a reboot");
        assert_eq!(project.lab.take_harm(), []);

        let title = format!("VM `db` ({})", project.lab.id("vms", "db"));
        let plan = project.plan(&with("cpu_cores = 2"));
        plan.output.says(&format!("Disruptive: an action will reboot {title} if it has staged changes"));
        assert_eq!(project.lab.take_harm(), []);
        project.run("apply saved").succeeds().says(&format!("{title}: rebooting it"));
        assert_eq!(project.lab.take_harm(), [HarmKind::Reboot]);
        assert_eq!(project.lab.boots("db").last().unwrap().cpus, 2);
        project.assert_settled();
    });
}

#[test]
#[ignore = "needs Terraform"]
fn a_name_may_be_that_of_a_vm_which_the_same_apply_makes() {
    on_terraform(0, |project| {
        let trigger =
            "lifecycle {; action_trigger {; events = [after_create]; actions = [action.glebe_vm_shutdown.it]; }; }";
        project.apply(&(action("shutdown", "vm = \"db\"") + &vm(trigger))).says("VM `db`, which does not exist yet");
        assert_eq!(project.lab.take_harm(), [HarmKind::Shutdown]);
    });
}

#[test]
#[ignore = "needs Terraform"]
fn each_action_can_be_invoked() {
    on_terraform(2, |project| {
        let (lab, by_name) = (&project.lab, "vm = \"vm0001\"");
        let id = lab.id("vms", "vm0001");
        invoke(project, "shutdown", by_name).succeeds().says(&format!("will shut down VM `vm0001` ({id})"));
        assert_eq!((lab.take_harm(), &lab.vm("vm0001")["status"]), (vec![HarmKind::Shutdown], &json!("down")));
        invoke(project, "shutdown", by_name).succeeds().says("nothing to do");
        invoke(project, "reboot", by_name).fails().says(&format!("Cannot reboot VM `vm0001` ({id}): it is stopped"));
        invoke(project, "start", &format!("vm_id = {id:?}")).succeeds().says("starting it").omits("Disruptive");
        invoke(project, "reboot", &format!("vm_id = {id:?}; {by_name}")).succeeds().says("Disruptive");
        assert_eq!((lab.take_harm(), &lab.vm("vm0001")["status"]), (vec![HarmKind::Reboot], &json!("up")));
        assert_eq!(lab.writes().len(), 3);
    });
}

#[test]
#[ignore = "needs Terraform"]
fn each_run_of_the_snapshot_action_takes_one_even_if_the_reply_is_lost() {
    on_terraform(1, |project| {
        let take =
            |more: &str| invoke(project, "snapshot", &format!(r#"vm = "vm0001"; description = "nightly"; {more}"#));
        take("").succeeds().says("taking snapshot").omits("Disruptive");
        project.lab.faults().add(Fault::new(Effect::DropReply).method("POST").path("/snapshots"));
        take("memory = true").succeeds().says("Disruptive: an action will snapshot VM `vm0001`");
        take(r#"disks = ["bot"]"#).fails().says("Did you mean `boot`");
        assert_eq!(crate::library::snapshots_of(project, "vm0001"), ["nightly", "nightly"]);
    });
}

#[test]
#[ignore = "needs Terraform"]
fn a_wrong_target_is_refused_without_a_write() {
    on_terraform(2, |project| {
        let lab = &project.lab;
        let id = lab.id("vms", "vm0001");
        lab.add_data_center("West", "West1", &[]);
        lab.act(
            "POST",
            "/vms",
            json!({ "name": "vm0002", "cluster": { "name": "West1" }, "template": { "name": "Blank" } }),
        );
        let cases = [
            ("vm = null".to_owned(), "Set `vm` or `vm_id`"),
            ("vm = \"\"".into(), "It is empty"),
            ("vm = \"vm0001\"; timeout = \"soon\"".into(), "not a length of time"),
            ("vm = \"vm001\"".into(), "Did you mean `vm0001`"),
            ("vm = \"vm*\"".into(), "no VM has that name"),
            ("vm = \"vm0002\"".into(), "2 VMs have that name"),
            ("vm_id = \"vm0001\"".into(), "does not match VM `vm0001`"),
            (format!("vm = \"vm0002\"; vm_id = {id:?}"), "does not match VM `vm0001`"),
        ];
        for (config, reason) in cases {
            invoke(project, "reboot", &config).fails().says(reason);
        }
        assert_eq!(lab.writes(), [""; 0]);
    });
}

#[test]
#[ignore = "needs Terraform"]
fn a_guest_that_will_not_stop_keeps_its_power_at_the_time_limit_and_at_ctrl_c() {
    on_terraform(2, |project| {
        let lab = &project.lab;
        for name in ["vm0001", "vm0002"] {
            lab.set_behaviour(name, Behaviour::IgnoresShutdown);
        }
        invoke(project, "shutdown", "vm = \"vm0001\"; timeout = \"1s\"").fails().says("did not shut down within 1s");

        let hold = lab.faults().add(Fault::new(Effect::Hold).method("POST").path("/shutdown"));
        project.configure(&action("shutdown", "vm = \"vm0002\""));
        let mut command = project.command("apply -auto-approve -invoke=action.glebe_vm_shutdown.it");
        let mut child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        lab.block_on(hold.held());
        kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
        // The provider's next line of progress then comes at the moment when it would crash the client.
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("Stopping operation")));
        hold.release();
        Output::from(child.wait_with_output().unwrap()).fails().says("while shutting it down: interrupted");
        assert!(!lab.take_harm().contains(&HarmKind::PowerCut));
    });
}
