//! Plans what to put back after a step has failed, so that a failed change does not also become an outage.

use crate::{Action, Labels, Nic, NicEdit, Status, Vm, VmMark};

/// The actions that undo what `done` did only for the sake of later steps. `before` is the VM as the run found it, and
/// `vm` as it is after `failed` failed.
pub(crate) fn recovery(before: &Vm, vm: &Vm, done: &[Action], failed: &[Action]) -> Vec<Action> {
    let mut actions: Vec<_> = done.iter().chain(failed).filter_map(|action| restore_nic(before, vm, action)).collect();
    if vm.status != Status::Stopped || done.contains(&Action::Start) {
        return actions;
    }
    let is_shutdown = |action: &Action| matches!(action, Action::Shutdown(_));
    let sets_started = |action: &Action| {
        matches!(action, Action::Relabel(Labels { mark: Some(Some(VmMark::Unfinished { started: true, .. })), .. }))
    };
    match &vm.mark {
        Some(VmMark::Restarting) if done.iter().any(is_shutdown) => {
            // No host may take the new hardware. The old is known to run.
            if failed.contains(&Action::Start) && vm.hardware != before.hardware {
                let os_type = before.os_type.clone().filter(|_| before.os_type != vm.os_type);
                actions.push(Action::SetHardware {
                    now: before.hardware.clone(),
                    next: before.hardware.clone(),
                    os_type,
                });
            }
            actions.extend([Action::Start, Action::Relabel(Labels::marking(None))]);
        }
        // It never ran after all, so it may still be replaced.
        Some(mark @ VmMark::Unfinished { started: true, .. }) if done.iter().chain(failed).any(sets_started) => {
            let delete_protected = (vm.delete_protected && !before.delete_protected).then_some(false);
            actions
                .push(Action::Relabel(Labels { delete_protected, ..Labels::marking(Some(mark.with_started(false))) }));
        }
        _ => {}
    }
    actions
}

fn restore_nic(before: &Vm, vm: &Vm, action: &Action) -> Option<Action> {
    fn nic<'a>(vm: &'a Vm, id: &str) -> Option<&'a Nic> {
        vm.nics.iter().find(|nic| nic.id == id)
    }
    match action {
        Action::PlugNic { id, plugged: false } => {
            let (was, now) = (nic(before, id)?, nic(vm, id)?);
            // On a new software-defined network it may lack its security groups yet.
            let is_safe = !now.on_sdn || now.profile == was.profile;
            (!now.plugged && is_safe).then(|| Action::PlugNic { id: id.clone(), plugged: true })
        }
        // It was disconnected for a move to another cluster, which did not come about.
        Action::EditNic { id, edit } if edit.profile == Some(None) && vm.cluster == before.cluster => {
            let profile = nic(before, id)?.profile.as_ref().map(|profile| profile.id.clone());
            Some(Action::EditNic { id: id.clone(), edit: NicEdit { profile: Some(profile), ..NicEdit::default() } })
        }
        _ => None,
    }
}
