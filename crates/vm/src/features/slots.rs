//! The slots into which a running guest takes disks and NICs.

use crate::plan::Draft;
use crate::{Action, DiskBus, Needs};

impl Draft<'_> {
    /// A device for which no slot is left arrives only while the VM is stopped.
    pub(crate) fn count_slots(&mut self) {
        let vm = self.vm;
        let Some(mut free) = vm.live_limits.as_ref().and_then(|limits| limits.free_slots) else { return };
        let is_in_a_slot = |id: &str| vm.disk(id).is_some_and(|it| it.plugged && it.bus == Some(DiskBus::Virtio));
        for proposal in &mut self.proposals {
            let takes_one = match &proposal.action {
                Action::CreateDisk(_, attachment) | Action::AttachDisk { attachment, .. } => {
                    attachment.bus == DiskBus::Virtio
                }
                Action::AddNic { .. } => true,
                Action::DetachDisk(id) | Action::DeleteDisk(id) => {
                    free += usize::from(is_in_a_slot(id));
                    false
                }
                Action::RemoveNic(id) => {
                    free += usize::from(vm.nics.iter().any(|nic| nic.id == *id && nic.plugged));
                    false
                }
                _ => false,
            };
            if takes_one && free == 0 {
                for (change, needs) in &mut proposal.changes {
                    change.sentence += ", for which the running guest has no slot left";
                    *needs = Needs::Stop;
                }
            }
            free = free.saturating_sub(usize::from(takes_one));
        }
    }
}
