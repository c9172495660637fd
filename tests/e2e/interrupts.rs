//! Ctrl-C and `kill -9` at every write of a scenario, just after it took effect. The clients take turns.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use glebe_lab::{Effect, Fault};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use crate::support::{Client, Output, Project, Scenario, vm};

/// Runs a command, and signals its process group while the engine holds back the reply to the chosen request.
/// Returns nothing if the command ended without making that request.
pub fn interrupted(project: &Project, arguments: &str, chosen: Fault, signal: Signal) -> Option<Output> {
    interrupted_at_first(project, arguments, [chosen], signal)
}

/// The same at whichever of several requests comes first.
pub fn interrupted_at_first(
    project: &Project,
    arguments: &str,
    chosen: impl IntoIterator<Item = Fault>,
    signal: Signal,
) -> Option<Output> {
    let holds: Vec<_> = chosen.into_iter().map(|fault| project.lab.faults().add(fault)).collect();
    let earlier_state = project.state_text();
    let mut command = project.command(arguments);
    // A killed client cannot remove its provider's socket folder.
    command.env("TMPDIR", project.lab.home()).process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    let group = Pid::from_child(&child);
    let output = project.lab.block_on(async {
        let mut exit = tokio::task::spawn_blocking(|| child.wait_with_output().unwrap());
        let mut held: tokio::task::JoinSet<_> =
            holds.into_iter().map(|hold| async move { hold.held().await }).collect();
        tokio::select! {
            _ = &mut exit => return None,
            _ = held.join_next() => kill_process_group(group, signal).unwrap(),
        }
        project.lab.faults().clear();
        Some(exit.await.unwrap().into())
    });
    project.lab.faults().clear();
    // The clients rewrite their state file in place, so a kill can cut it short. The manual says to put a copy back.
    if signal == Signal::KILL && output.is_some() && serde_json::from_str::<Value>(&project.state_text()).is_err() {
        project.lab.write("terraform.tfstate", &earlier_state);
    }
    output
}

fn sweep(scenario: Scenario) {
    for (turn, signal) in [Signal::INT, Signal::KILL].into_iter().enumerate() {
        let at_write = |method: &str, index| {
            let client = Client::in_turn(turn + index);
            let project = Project::new(client);
            scenario.prepare(&project);
            let chosen = Fault::new(Effect::Hold).method(method).path("/api/").skip(index);
            let output = interrupted(&project, scenario.arguments(), chosen, signal)?;
            let case = format!("{client:?} {scenario:?} {signal:?} at {method} {index}");
            if signal == Signal::INT && scenario == Scenario::Create && !project.lab.vm_names().is_empty() {
                assert_eq!(project.db()["id"], project.lab.id("vms", "db"), "{case}: {output}");
            }
            scenario.finish(&project, &output, &case);
            Some(())
        };
        let count = |method| (0..).map_while(|index| at_write(method, index)).count();
        let points: usize = ["POST", "PUT", "DELETE"].map(count).iter().sum();
        assert!(points >= 5, "{scenario:?} was interrupted at only {points} points");
    }
}

#[test]
#[ignore = "needs Terraform"]
fn create() {
    sweep(Scenario::Create);
}

#[test]
#[ignore = "needs Terraform"]
fn live_update() {
    sweep(Scenario::LiveUpdate);
}

#[test]
#[ignore = "needs Terraform"]
fn restart() {
    sweep(Scenario::Restart);
}

#[test]
#[ignore = "needs Terraform"]
fn destroy() {
    sweep(Scenario::Destroy);
}

with_both_clients! {
    fn a_killed_create_resumes_the_same_vm(project) {
        project.configure(&vm(""));
        interrupted(project, "apply -auto-approve", Fault::new(Effect::Hold).method("POST").path("/api/vms"), Signal::KILL).unwrap();
        let id = project.lab.id("vms", "db");
        project.refuses(&vm(r#"template = "Blank""#)).says("already exists");
        project.apply(&vm(r#"memory = "2GiB""#)).says("exists, and will be finished");
        assert_eq!(project.db()["id"], id);
    }

    fn a_killed_create_that_runs_is_not_resumed_if_that_would_disturb_it(project) {
        project.configure(&vm(""));
        interrupted(project, "apply -auto-approve", Fault::new(Effect::Hold).path("/start"), Signal::KILL).unwrap();
        project.refuses(&vm(r#"power = "stopped""#)).says("terraform import");
    }

    fn a_state_that_a_kill_emptied_makes_nothing_twice(project) {
        Scenario::LiveUpdate.prepare(project);
        let (earlier_state, disks) = (project.state_text(), project.lab.disk_names());
        project.lab.write("terraform.tfstate", "");
        let refused = project.try_apply().fails().says("terraform import");
        assert_eq!((project.lab.vm_names(), project.lab.disk_names()), (vec!["db".to_owned()], disks));
        project.lab.write("terraform.tfstate", &earlier_state);
        Scenario::LiveUpdate.finish(project, &refused, "from the copy");
    }

    fn ctrl_c_ends_a_wait_that_would_last_a_day(project) {
        project.lab.set_behaviour("db", glebe_lab::ovirt::Behaviour::NoGuestAgent);
        project.configure(&vm(r#"wait_for_ip = true; timeouts {; wait_for_ip = "24h"; }"#));
        let waiting = Fault::new(Effect::Hold).path("follow").skip(8);
        interrupted(project, "apply -auto-approve", waiting, Signal::INT).unwrap().says("while waiting for its address: interrupted");
        assert!(project.db()["id"].is_string() && project.instance("glebe_vm.db")["status"].is_null());
        project.apply(&vm("")).says("0 added, 1 changed, 0 destroyed");
    }

    fn a_killed_create_is_applied_before_it_is_destroyed(project) {
        let disk = r#"resource "glebe_disk" "tables" {; alias = "tables"; size = "1GiB"; delete_protected = false; }; "#;
        project.apply(disk);
        project.configure(&format!("{disk}{}", vm("delete_protected = false; disk_attachment {; id = glebe_disk.tables.id; }")));
        interrupted(project, "apply -auto-approve", Fault::new(Effect::Hold).path("/start"), Signal::KILL).unwrap();
        project.destroy().fails().says("apply first, then destroy").omits("Remove its `disk_attachment`");
        project.try_apply().succeeds().says("apply first, then destroy");
        project.destroy().succeeds();
        assert_eq!((project.lab.vm_names().len(), project.lab.disk_names().len()), (0, 0));
    }
}
