//! A VM's snapshots, through its zone.

use async_trait::async_trait;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::Created;
use glebe_vm::library::Snapshots;
use glebe_vm::library::snapshot::{NewSnapshot, Snapshot};
use glebe_vm::{Failure, Named, Outcome, Problem, Site, Vm};

use super::following::{new_id, outcome_of};
use super::{RemoteSite, read};
use crate::api::{Code, JobOutcome, SnapshotCheck, SnapshotOrder, SnapshotQuery, SnapshotRequest};

pub(super) fn error_of(failure: Failure) -> Error {
    match failure {
        Failure::Step { cause, .. } => *cause,
        Failure::Rejected(problems) => {
            let error = Error::refused(problems.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("; "));
            problems.into_iter().take(1).fold(error, |error, first| error.with_hint(first.hint))
        }
    }
}

impl RemoteSite {
    pub(super) async fn order(&self, run: &Run, vm_id: &str, order: SnapshotOrder) -> Outcome<JobOutcome> {
        let request = SnapshotRequest { order, job: Some(new_id()), timeout: Some(run.limit().as_secs_f64()) };
        outcome_of(&self.client, run, || self.client.order_snapshot(vm_id, &request)).await
    }
}

#[async_trait]
impl Snapshots for RemoteSite {
    async fn list(&self, run: &Run, vm_id: &str) -> Result<Vec<Snapshot>> {
        let query = SnapshotQuery::default();
        match read(run, || self.client.snapshots(vm_id, &query)).await? {
            Err(fault) if fault.code == Code::Deleted => Ok(Vec::new()),
            Err(fault) if fault.code == Code::Unknown => Err(Error::failed(fault.message)),
            views => Ok(views?.into_iter().map(|view| view.snapshot).collect()),
        }
    }

    async fn disks(&self, run: &Run, vm_id: &str, id: &str) -> Result<Vec<Named>> {
        let query = SnapshotQuery { disks_of: Some(id.into()) };
        Ok(read(run, || self.client.snapshots(vm_id, &query))
            .await??
            .into_iter()
            .flat_map(|view| view.disks)
            .flatten()
            .collect())
    }

    async fn objection(
        &self,
        run: &Run,
        vm: &Vm,
        memory: bool,
        disk_ids: Option<&[String]>,
    ) -> Result<Option<Problem>> {
        let check = SnapshotCheck { memory, disks: disk_ids.map(Into::into) };
        match read(run, || self.client.check_snapshot(&vm.id, &check)).await? {
            Err(fault) if !fault.problems.is_empty() => Ok(fault.problems.into_iter().next()),
            checked => Ok(checked.map(|()| None)?),
        }
    }

    async fn take(&self, run: &Run, new: &NewSnapshot<'_>, accepted: Created<'_>) -> Result<String> {
        let content = SnapshotCheck { memory: new.memory, disks: new.disk_ids.clone() };
        let order = SnapshotOrder::Take { description: new.description.into(), content };
        let outcome = self.order(run, new.vm_id, order).await.map_err(error_of)?;
        outcome.result.iter().for_each(|id| accepted(id));
        outcome.into_result().map_err(error_of)
    }

    async fn delete(&self, run: &Run, vm_id: &str, id: &str) -> Result<()> {
        self.order(run, vm_id, SnapshotOrder::Delete(id.into()))
            .await
            .and_then(JobOutcome::into_result)
            .map(drop)
            .map_err(error_of)
    }

    async fn cost_of_reverting(&self, run: &Run, vm: &Vm, id: &str) -> Result<Vec<String>> {
        Ok(self.preview_reversion(run, &vm.id, id).await.map_err(error_of)?.losses.into_iter().skip(1).collect())
    }

    async fn revert(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        async { Site::revert(self, run, &vm.id, &self.preview_reversion(run, &vm.id, id).await?).await }
            .await
            .map_err(error_of)
    }
}
