//! Deletes a VM, reading it again before every step so that no other disk can go with it.

use glebe_core::Run;

use super::LocalSite;
use super::execute::History;
use crate::plan::plan_destroy;
use crate::{Deletion, DiskKey, DiskMark, Failure, Outcome, Vm};

impl LocalSite {
    pub(super) async fn destroy(&self, run: &Run, id: &str, deletion: &Deletion) -> Outcome<()> {
        let mut history = History::default();
        let mut checked = false;
        while let Some(vm) = self.settled_or_gone(run, id).await? {
            let plan = plan_destroy(&vm, deletion)?;
            if !std::mem::replace(&mut checked, true) {
                // A disk that cannot be detached must come to light while the guest still runs.
                self.vet(run, &vm, &plan).await?;
                if vm.is_disposable() {
                    self.sweep(run, &vm, deletion).await.map_err(Failure::during("deleting a half-made disk"))?;
                }
            }
            self.take_steps(run, &vm, &plan.ready(self.platform.rules(), &vm), &mut history).await?;
        }
        Ok(())
    }

    /// Deletes the disks that a failed creation made and did not get to attach.
    async fn sweep(&self, run: &Run, vm: &Vm, deletion: &Deletion) -> glebe_core::Result<()> {
        let Some(disks) = self.platform.disks() else { return Ok(()) };
        for key in deletion.claims.declared.iter().filter(|key| matches!(key, DiskKey::Create(_))) {
            for disk in disks.find_unattached(run, key.text()).await? {
                if disk.mark == Some(DiskMark::MadeFor(vm.id.clone())) {
                    disks.delete(run, &disk.id).await?;
                }
            }
        }
        Ok(())
    }
}
