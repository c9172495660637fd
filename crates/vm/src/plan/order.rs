//! Tells which steps of a plan depend on which, so that the others can run together.
//!
//! Invariant: a step only ever waits for steps before it, so the plan's own order is always a valid one. What is not
//! known to be independent waits.

use crate::{Action, DiskEdit, DiskWork, Rules, Vm};

/// What a step occupies while it runs.
#[derive(Clone, Copy)]
enum Scope<'a> {
    /// The VM's settings or its power.
    WholeVm,
    /// The VM's devices, and perhaps the disk with this id. Guests number devices in the order of their arrival.
    Devices(Option<&'a str>),
    /// Only the storage of the disk with this id.
    Storage(&'a str),
    /// Only the storage of a disk that does not exist yet. Attaching it is a later step.
    NewStorage,
}

fn scope<'a>(rules: &Rules, vm: &Vm, action: &'a Action) -> Scope<'a> {
    match action {
        // A live move works through a snapshot of the VM.
        Action::EditDisk { edit: DiskEdit::Move(_), .. } if vm.status.has_guest() => Scope::WholeVm,
        Action::EditDisk { id, edit } if rules.overlaps.contains(&edit.work()) => Scope::Storage(id),
        Action::CreateDisk(..) if rules.overlaps.contains(&DiskWork::Allocate) => Scope::NewStorage,
        Action::EditDisk { id, .. }
        | Action::AttachDisk { id, .. }
        | Action::Reconnect { id, .. }
        | Action::PlugDisk(id)
        | Action::DetachDisk(id)
        | Action::DeleteDisk(id) => Scope::Devices(Some(id)),
        Action::CreateDisk(..)
        | Action::AddNic { .. }
        | Action::EditNic { .. }
        | Action::PlugNic { .. }
        | Action::SetPort { .. }
        | Action::RemoveNic(_) => Scope::Devices(None),
        _ => Scope::WholeVm,
    }
}

pub(crate) fn must_wait(rules: &Rules, vm: &Vm, later: &Action, earlier: &Action) -> bool {
    match (earlier, later) {
        (Action::DeleteDisk(_), Action::DeleteDisk(_)) => return !rules.overlaps.contains(&DiskWork::Delete),
        // A guest that has yet to boot numbers its disks apart from its NICs.
        (Action::AttachDisk { .. }, Action::AddNic { .. }) if !vm.status.has_guest() => {
            return !rules.overlaps.contains(&DiskWork::Attach);
        }
        // The new disk may need the room.
        (Action::DeleteDisk(_), Action::CreateDisk(..)) => return true,
        _ => {}
    }
    match (scope(rules, vm, earlier), scope(rules, vm, later)) {
        (Scope::WholeVm, _) | (_, Scope::WholeVm) | (Scope::Devices(_) | Scope::NewStorage, Scope::Devices(_)) => true,
        (Scope::Storage(one), Scope::Storage(other) | Scope::Devices(Some(other)))
        | (Scope::Devices(Some(one)), Scope::Storage(other)) => one == other,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use glebe_core::Size;

    use super::*;
    use crate::plan::tests::{RULES, vm};
    use crate::plan::{Plan, Step};
    use crate::{Attachment, Backup, DiskBus, DiskMark, Labels, Named, NewDisk, Status};

    /// An action from words such as `grow a`.
    fn action(words: &str) -> Action {
        let (verb, id) = words.split_once(' ').unwrap_or((words, ""));
        let (id, attachment) = (
            id.to_owned(),
            Attachment { bus: DiskBus::Virtio, bootable: false, options: crate::DiskOptions::default() },
        );
        match verb {
            "grow" => Action::EditDisk { id, edit: DiskEdit::Grow(Size::gib(2)) },
            "move" => Action::EditDisk { id, edit: DiskEdit::Move("elsewhere".into()) },
            "attach" => Action::AttachDisk { id, attachment },
            "detach" => Action::DetachDisk(id),
            "delete" => Action::DeleteDisk(id),
            "unplug" => Action::PlugNic { id, plugged: false },
            "create" => {
                let disk = NewDisk {
                    alias: id,
                    description: String::new(),
                    mark: DiskMark::Unfinished,
                    size: Size::gib(1),
                    storage: Named::default(),
                    format: None,
                    sparse: None,
                    backup: Backup::None,
                };
                Action::CreateDisk(disk, attachment)
            }
            "connect" => Action::AddNic { name: id, settings: crate::NicEdit::default(), plugged: true },
            "start" => Action::Start,
            _ => Action::Relabel(Labels::default()),
        }
    }

    #[test]
    fn only_independent_steps_are_ready_together() {
        use DiskWork::{Allocate, Attach, Delete, Grow, Move};
        use Status::{Running, Stopped};
        let all: &[DiskWork] = &[Allocate, Attach, Grow, Move, Delete];
        let cases = [
            ("all disks grow at once", all, Running, "grow a, grow b, grow c", "grow a, grow b, grow c"),
            ("one disk's edits keep their order", all, Stopped, "move a, grow a, move b", "move a, move b"),
            ("a live move has the VM to itself", all, Running, "move a, grow b, create c", "move a"),
            ("new disks are made together", all, Stopped, "create a, grow b, create c", "create a, grow b, create c"),
            ("devices arrive in order", all, Stopped, "attach a, create b, attach c, unplug n", "attach a, create b"),
            ("a NIC need not wait for a disk", all, Stopped, "attach a, connect n, connect m", "attach a, connect n"),
            ("unless the guest runs", all, Running, "attach a, connect n", "attach a"),
            ("nothing is attached ahead of a new disk", all, Stopped, "create a, attach b", "create a"),
            ("a disk leaves after its edit", all, Running, "grow a, detach a, grow b", "grow a, grow b"),
            ("room is freed first", all, Running, "delete a, delete b, create c", "delete a, delete b"),
            ("nothing passes the settings", all, Running, "relabel, grow a, create b", "relabel"),
            ("the start waits for everything", all, Stopped, "grow a, unplug n, start", "grow a, unplug n"),
            ("the platform has the last word", &[Grow], Running, "create a, create b, grow c", "create a, grow c"),
            ("also on deleting", &[], Running, "delete a, delete b, grow c", "delete a"),
        ];
        for (case, overlaps, status, planned, expected) in cases {
            let steps = planned.split(", ").map(|words| Step { action: action(words), changes: Vec::new() });
            let plan = Plan { steps: steps.collect() };
            let ready =
                plan.ready(|later, earlier| must_wait(&Rules { overlaps, ..RULES }, &vm(status), later, earlier));
            let ready: Vec<_> = ready.into_iter().map(|step| step.action.clone()).collect();
            assert_eq!(ready, expected.split(", ").map(action).collect::<Vec<_>>(), "{case}");
        }
    }
}
