//! The calls about a VM's snapshots and its console. The site's own checks decide, as they do for anybody.

use std::sync::Arc;

use glebe_core::ExposeSecret;
use glebe_reconcile::{Kind, Reconcile};
use glebe_vm::library::snapshot::{Spec, Store};
use glebe_vm::{Console, Outcome, Reversion, Site, Vm};

use super::jobs::{job_id, task};
use super::vms::forward;
use super::work::Worker;
use super::{Caller, Zone, reading};
use crate::api::{
    Code, ConsoleFile, Fault, Job, Located, Reply, ReversionCheck, SnapshotCheck, SnapshotOrder, SnapshotQuery,
    SnapshotRequest, SnapshotView,
};
use crate::store::Work;

fn spec_of(vm: &Vm, description: Option<&str>, content: &SnapshotCheck) -> Spec {
    Spec {
        vm_id: Some(vm.id.clone()),
        description: description.map(Into::into),
        memory: content.memory,
        disks: content.disks.clone(),
    }
}

impl Zone {
    pub async fn snapshots(&self, caller: &Caller, id: &str, query: &SnapshotQuery) -> Reply<Vec<SnapshotView>> {
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.snapshots(id, query), |_, all| all);
        let (home, run) = (self.home(&record).await?, reading());
        let (vm, mut views) = (self.look_at(&home).await?, Vec::new());
        let Some(snapshots) = home.site.library().snapshots() else { return Ok(views) };
        for snapshot in snapshots.list(&run, &vm.id).await? {
            let is_asked = query.disks_of.as_ref() == Some(&snapshot.id);
            let disks = if is_asked { Some(snapshots.disks(&run, &vm.id, &snapshot.id).await?) } else { None };
            views.push(SnapshotView { snapshot, disks });
        }
        Ok(views)
    }

    pub async fn check_snapshot(&self, caller: &Caller, id: &str, check: SnapshotCheck) -> Reply<()> {
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.check_snapshot(id, &check), |_, ()| ());
        let (home, run) = (self.home(&record).await?, reading());
        let vm = self.look_at(&home).await?;
        let checked = async { Store::open(home.site, &run, &vm.id)?.check(&spec_of(&vm, None, &check)).await };
        self.discreetly(caller, &home, &vm, checked.await.map(drop)).await
    }

    pub async fn plan_reversion(&self, caller: &Caller, id: &str, check: ReversionCheck) -> Reply<Reversion> {
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.plan_reversion(id, &check), |_, reversion| reversion);
        let home = self.home(&record).await?;
        let vm = self.look_at(&home).await?;
        self.discreetly(caller, &home, &vm, home.site.preview_reversion(&reading(), &vm.id, &check.snapshot).await)
            .await
    }

    pub async fn order_snapshot(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        mut request: SnapshotRequest,
    ) -> Reply<Job> {
        let job = job_id(request.job.take())?;
        request.job = Some(job.clone());
        let task = task(caller, id, &job, request.timeout, Work::Snapshot(request.order.clone()))?;
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.order_snapshot(id, &request), |_, job| job.below(&peer.name));
        self.submit(task).await
    }

    pub async fn console(&self, caller: &Caller, id: &str) -> Reply<ConsoleFile> {
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.console(id), |_, file| file);
        let home = self.home(&record).await?;
        match home.site.console(&reading(), &self.look_at(&home).await?).await? {
            Console::ViewerFile(text) => Ok(ConsoleFile { viewer_file: text.expose_secret().into() }),
            Console::Serial(_) => Err(Fault::new(Code::Rejected, "a zone does not carry a serial console")
                .with_hint("Use the profile of its host or cluster.")),
        }
    }
}

impl Worker<'_> {
    pub async fn work_on_snapshots(&mut self, order: &SnapshotOrder) -> Outcome<()> {
        let (site, run, vm) = (self.home.site, self.run, self.existing().await?);
        let store = Store::open(site, run, &vm.id)?;
        match order {
            SnapshotOrder::Take { description, content } => {
                let made = std::sync::OnceLock::new();
                let note = |id: &str| drop(made.set(id.to_owned()));
                let taken = store.add(&spec_of(&vm, Some(description), content), &note).await;
                self.outcome.result = taken.as_ref().ok().or(made.get()).cloned();
                taken.map(drop)
            }
            SnapshotOrder::Delete(id) => match store.observe(id, None).await? {
                Some(taken) => store.remove(&taken).await,
                None => Ok(()),
            },
            SnapshotOrder::Revert(announced) => site.revert(run, &vm.id, announced).await,
        }
    }
}
