//! Puts a VM back to a snapshot, at an operator's order.

use glebe_core::Run;
use glebe_core::text::quoted_list;
use glebe_reconcile::Kind;

use super::LocalSite;
use crate::library::snapshot::Store;
use crate::{Argument, Failure, Outcome, Reversion, Vm};

impl LocalSite {
    pub(super) async fn plan_reversion(&self, run: &Run, vm: &Vm, snapshot: &str) -> Outcome<Reversion> {
        let store = Store::open(self, run, &vm.id)?;
        let snapshot_id = store.find(&format!("{}/{snapshot}", vm.id)).await?.snapshot.id;
        let disks = store.snapshots.disks(run, &vm.id, &snapshot_id).await?;
        let disks = quoted_list(disks.iter().map(|disk| &disk.name));
        let mut losses = vec![format!(
            "All that was written to {disks} since the snapshot is lost, and the VM's settings go back too."
        )];
        losses.extend(store.snapshots.cost_of_reverting(run, vm, &snapshot_id).await?);
        Ok(Reversion { snapshot_id, losses })
    }

    pub(super) async fn carry_out_reversion(&self, run: &Run, vm_id: &str, announced: &Reversion) -> Outcome<()> {
        let vm = self.settled(run, vm_id).await?;
        if self.plan_reversion(run, &vm, &announced.snapshot_id).await? != *announced {
            return Err(Failure::at(
                Argument::Vm,
                "it has changed meanwhile, and would lose something else",
                "Run again.",
            ));
        }
        let reverted = Store::open(self, run, vm_id)?.snapshots.revert(run, &vm, &announced.snapshot_id).await;
        reverted.map_err(Failure::during("reverting it"))
    }
}
