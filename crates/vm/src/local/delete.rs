//! Deletes a VM, reading it again before every step so that no other disk can go with it.

use async_trait::async_trait;
use glebe_core::Run;
use glebe_reconcile::{Permission, Reconcile, Stage, converge};

use super::LocalSite;
use super::execute::History;
use crate::plan::{Plan, must_wait, plan_destroy};
use crate::{Action, Argument, Deletion, DiskKey, DiskMark, Failure, Outcome, Vm};

struct Removal<'a> {
    site: &'a LocalSite,
    run: &'a Run,
}

#[async_trait]
impl Reconcile for Removal<'_> {
    type Argument = Argument;
    type Spec = Deletion;
    type Observed = Vm;
    type Action = Action;

    fn run(&self) -> &Run {
        self.run
    }

    async fn observe(&self, id: &str, _: Option<&Vm>) -> Outcome<Option<Vm>> {
        self.site.settled_or_gone(self.run, id).await
    }

    fn plan(&self, vm: &Vm, deletion: &Deletion) -> Outcome<Plan> {
        plan_destroy(vm, deletion)
    }

    fn waits_for(&self, vm: &Vm, later: &Action, earlier: &Action) -> bool {
        must_wait(self.site.platform.rules(), vm, later, earlier)
    }

    /// A disk that cannot be detached must come to light while the guest still runs.
    async fn vet(&self, vm: &Vm, _: &Deletion, plan: &Plan, _: Stage) -> Outcome<()> {
        self.site.vet(self.run, vm, plan).await
    }

    fn activity(&self, action: &Action) -> Option<&'static str> {
        Some(action.activity())
    }

    async fn perform(&self, vm: &Vm, deletion: &Deletion, action: &Action) -> Outcome<()> {
        if *action == Action::Delete && vm.is_disposable() {
            self.site.sweep(self.run, vm, deletion).await.map_err(Failure::during("deleting a half-made disk"))?;
        }
        Ok(self.site.platform.perform(self.run, vm, action).await?)
    }
}

impl LocalSite {
    pub(super) async fn destroy(&self, run: &Run, id: &str, deletion: &Deletion) -> Outcome<()> {
        let Some(vm) = self.settled_or_gone(run, id).await? else { return Ok(()) };
        // The terms of the deletion bound its plan, so there is nothing more to guard.
        let removal = Removal { site: self, run };
        converge(&removal, (id, vm), deletion, Permission::Unlimited, &mut History::default()).await.map(drop)
    }

    /// Deletes the disks that a failed creation made and did not get to attach.
    async fn sweep(&self, run: &Run, vm: &Vm, deletion: &Deletion) -> glebe_core::Result<()> {
        let Some(disks) = self.platform.disks() else { return Ok(()) };
        for key in deletion.ownership.declared.iter().filter(|key| matches!(key, DiskKey::Create(_))) {
            for disk in disks.find_unattached(run, key.text()).await? {
                if disk.mark == Some(DiskMark::MadeFor(vm.id.clone())) {
                    disks.delete(run, &disk.id).await?;
                }
            }
        }
        Ok(())
    }
}
