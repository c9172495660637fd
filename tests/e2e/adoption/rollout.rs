//! `glebe vm reboot --pending`, on an engine whose clock the test holds.

use std::process::{Child, Stdio};
use std::time::Duration;

use glebe_lab::ovirt::{Behaviour, Options};
use serde_json::json;

use crate::support::{GIB, Lab, Output};

fn stage(lab: &Lab, vms: &[&str], memory: u64) {
    for vm in vms {
        lab.act("PUT", &format!("{}?next_run=true", lab.path(vm)), json!({ "memory": memory }));
    }
}

/// Waits until Glebe has ordered these VMs to reboot and has then looked at each a few times. Returns all that it wrote.
fn await_batch(lab: &Lab, glebe: &mut Child, paths: &[String]) -> Vec<String> {
    let is_watched = |path: &String| {
        let requests = lab.journal().requests();
        let since = requests.iter().skip_while(|request| !request.path.contains(&format!("{path}/reboot")));
        since.filter(|request| request.path.contains(path.as_str())).count() > 3
    };
    lab.block_on(async {
        while !paths.iter().all(is_watched) && glebe.try_wait().unwrap().is_none() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    });
    lab.writes()
}

#[test]
fn each_batch_is_up_with_its_changes_before_the_next_goes_down() {
    let lab = Lab::with_options(Options { vms: 7, manual_clock: true, ..Options::default() });
    stage(&lab, &["vm0001", "vm0002", "vm0004", "vm0005", "vm0006", "vm0007"], 2 * GIB);
    let batches = [&["vm0001", "vm0002"][..], &["vm0004", "vm0005"], &["vm0007"]];
    let batches = batches.map(|batch| batch.iter().map(|vm| lab.path(vm)).collect::<Vec<_>>());
    let mut command = lab.glebe_command("vm reboot --pending --batch 2 --yes --timeout 5m");
    let mut glebe = command.stderr(Stdio::piped()).spawn().unwrap();

    let mut ordered = Vec::new();
    for batch in &batches {
        ordered.push(await_batch(&lab, &mut glebe, batch).len());
        // Time passes with each of these calls. The first takes a change back, long after Glebe chose that VM.
        stage(&lab, &["vm0006"], GIB);
    }
    Output::from(glebe.wait_with_output().unwrap()).succeeds().says("vm0006: nothing to do");
    assert_eq!(ordered, [2, 4, 5]);
    let boots =
        lab.vm_names().into_iter().map(|vm| lab.boots(&vm).iter().filter(|boot| boot.memory == 2 * GIB).count());
    assert_eq!((boots.collect::<Vec<_>>(), lab.writes().len()), (vec![1, 1, 0, 1, 1, 0, 1], 5));
    lab.glebe("vm reboot --pending --yes").succeeds().says("No selected VM waits");
}

#[test]
fn a_guest_that_does_not_come_back_halts_the_rollout() {
    for behaviour in [Behaviour::IgnoresShutdown, Behaviour::LaunchFails] {
        let lab = Lab::with_vms(4);
        stage(&lab, &["vm0001", "vm0002", "vm0003", "vm0004"], 2 * GIB);
        lab.set_behaviour("vm0002", behaviour);
        let output = lab.glebe("vm reboot --pending --batch 2 --yes --timeout 4s").fails();
        output.says("cannot reboot VM `vm0002`").says("left untouched: `vm0003`, `vm0004`");
        assert_eq!(lab.writes().len(), 2, "{behaviour:?}");
    }
}

#[test]
fn an_order_ends_a_restart_that_was_cut_short() {
    let lab = Lab::with_vms(1);
    for (order, status) in [("reboot --pending --yes", "up"), ("shutdown vm0001 --yes", "down"), ("start vm0001", "up")]
    {
        if lab.vm("vm0001")["status"] == "up" {
            lab.power("vm0001", "stop");
        }
        lab.act("PUT", &lab.path("vm0001"), serde_json::json!({ "comment": "[glebe:restarting] db" }));
        lab.glebe(&format!("vm {order}")).succeeds();
        assert_eq!([&lab.vm("vm0001")["status"], &lab.vm("vm0001")["comment"]], [status, "db"], "{order}");
    }
}

#[test]
fn a_stopped_vm_does_not_halt_a_rolling_reboot() {
    let lab = Lab::with_vms(2);
    lab.power("vm0001", "stop");
    lab.glebe("vm reboot vm* --yes").succeeds().says("vm0001: skipped").says("vm0002: rebooted");
}
