//! Plans the deletion of a VM.
//!
//! Invariant: the deletion is the first step only when every disk still attached is the VM's own.

use glebe_core::Impact;

use super::{Change, Plan, Step, reject_any};
use crate::{Action, Argument, Deletion, Outcome, Problem, Vm};

pub(crate) fn plan_destroy(vm: &Vm, deletion: &Deletion) -> Outcome<Plan> {
    if deletion.protected && !vm.is_disposable() {
        return Err(Problem::delete_protected(Argument::DeleteProtected).into());
    }
    if vm.delete_protected {
        let hint = "Glebe did not turn it on, so it does not turn it off. Clear it on the platform.";
        return Err(Problem::new(Argument::DeleteProtected, "the platform's own delete protection is on", hint).into());
    }
    let step = |action, subject, impact, sentence: String| Step {
        action,
        changes: vec![Change { subject, impact, sentence }],
    };
    let mut steps = Vec::new();
    if vm.status.has_guest() {
        reject_any(check_can_shut_down(vm).into_iter().collect())?;
        let action = Action::Shutdown(deletion.shutdown_limit);
        steps.push(step(action, Argument::Power.into(), Impact::Disruptive, "shut the VM down".into()));
    }
    // Of a VM that may hold data, only the disks that the user was shown are deleted.
    let owned = deletion.ownership.owned(vm);
    let goes_along = |id: &String| {
        owned.iter().any(|have| have.disk.id == *id) && (vm.is_disposable() || deletion.ownership.recorded.contains(id))
    };
    for disk in vm.disks.iter().map(|have| &have.disk).filter(|disk| !goes_along(&disk.id)) {
        let sentence = format!("detach disk `{}`, and keep it", disk.alias);
        steps.push(step(Action::DetachDisk(disk.id.clone()), Argument::Disk.of(&disk.id), Impact::Live, sentence));
    }
    steps.push(step(Action::Delete, Argument::Name.into(), Impact::Destructive, "delete the VM".into()));
    Ok(Plan { steps })
}

/// To a guest that cannot answer, a request to shut down is a power cut.
pub(crate) fn check_can_shut_down(vm: &Vm) -> Option<Problem> {
    let name = &vm.name;
    (!vm.status.is_responsive()).then(|| {
        Problem::new(
            Argument::Power,
            format!("its status is `{}`, so it cannot be shut down gracefully", vm.status),
            format!("Resume it with `glebe vm start {name}`, or cut its power with `glebe vm stop {name}`."),
        )
    })
}
