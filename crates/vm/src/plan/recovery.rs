//! Plans what to put back after a step has failed, so that a failed change does not also become an outage.

use crate::{Action, Labels, Status, Vm, VmMark};

/// The actions that undo what `done` did only for the sake of later steps. `vm` was read after `failed` failed.
pub(crate) fn recovery(vm: &Vm, done: &[Action], failed: Option<&Action>) -> Vec<Action> {
    let left_unplugged = |action: &Action| match action {
        Action::PlugNic { id, plugged: false } if vm.nics.iter().any(|nic| nic.id == *id && !nic.plugged) => {
            Some(Action::PlugNic { id: id.clone(), plugged: true })
        }
        _ => None,
    };
    let mut actions: Vec<_> = done.iter().filter_map(left_unplugged).collect();
    let is_down_on_our_account = vm.status == Status::Stopped && !done.contains(&Action::Start);
    let sets_started = |action: &Action| {
        matches!(action, Action::Relabel(Labels { mark: Some(Some(VmMark::Unfinished { started: true, .. })), .. }))
    };
    match &vm.mark {
        Some(VmMark::Restarting) if is_down_on_our_account && done.iter().any(|a| matches!(a, Action::Shutdown(_))) => {
            actions.extend([Action::Start, Action::Relabel(Labels::marking(None))]);
        }
        // It never ran after all, so it may still be replaced.
        Some(VmMark::Unfinished { template_id, inherited, started: true })
            if is_down_on_our_account && done.iter().chain(failed).any(sets_started) =>
        {
            let mark =
                VmMark::Unfinished { template_id: template_id.clone(), inherited: inherited.clone(), started: false };
            actions.push(Action::Relabel(Labels::marking(Some(mark))));
        }
        _ => {}
    }
    actions
}
