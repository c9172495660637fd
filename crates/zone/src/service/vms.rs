//! The calls about one VM. Each goes to the zone's own site, or along the VM's route.

use std::sync::Arc;

use glebe_history::{Chart, Span};
use glebe_vm::plan::Plan;
use glebe_vm::{Argument, Failure, Site, Vm};

use super::admission::Admission;
use super::jobs::task;
use super::residents::Home;
use super::telemetry::Placed;
use super::unique_names::check_name;
use super::{Caller, Zone, new_id, reading};
use crate::api::{
    Action, ActionRequest, DeletionCheck, Fault, Job, Located, PlanRequest, Reply, VmRequest, VmView, check_word,
};
use crate::store::{Place, Record, Stage, Work};

/// If `$record` is routed, returns `$call`'s fault as it reads here, or else gives its reply to `$then` and returns that.
macro_rules! forward {
    ($zone:ident, $caller:ident, $record:ident, |$peer:ident| $call:expr, |$route:pat_param, $reply:pat_param| $then:expr) => {
        if let Place::Below(route) = &$record.place {
            let $peer = $zone.peer_of(&$caller.via, &$record, route).await?;
            return match ($call.await, route) {
                (Ok($reply), $route) => Ok($then),
                (Err(fault), _) => Err($zone.heed(&$record, route, &$peer, fault).await),
            };
        }
    };
}

fn job_id(given: Option<String>) -> Reply<String> {
    given.map_or_else(|| Ok(new_id()), |id| check_word("a job's id", &id).map(|()| id))
}

impl Zone {
    pub async fn vm(&self, caller: &Caller, id: &str) -> Reply<VmView> {
        let record = self.live_record(caller, id).await?;
        let view = self.view(caller, &record).await?;
        self.note_name(&record, &view.vm.name, view.is_busy).await;
        Ok(view)
    }

    async fn view(&self, caller: &Caller, record: &Record) -> Reply<VmView> {
        forward!(self, caller, record, |peer| peer.client.vm(&record.id), |_, view| view.below(&peer.name));
        let home = self.home(record).await?;
        let (is_busy, vm) = (self.store.is_busy(&record.id).await?, self.look_at(&home).await?);
        let resumable_from = home.resident.template.clone().filter(|_| home.resident.is_provisional);
        let resumable_by = resumable_from.as_ref().and(home.resident.maker()).map(|maker| maker.to_string());
        Ok(VmView { project: record.project.clone(), vm: home.outward(vm), is_busy, resumable_from, resumable_by })
    }

    pub async fn metrics(&self, caller: &Caller, id: &str, span: Span) -> Reply<Chart> {
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.metrics(id, span), |_, chart| chart);
        self.chart(&record, span).await
    }

    pub async fn put_vm(self: &Arc<Self>, caller: &Caller, id: &str, mut request: VmRequest) -> Reply<Job> {
        let job = job_id(request.job.take())?;
        request.job = Some(job.clone());
        check_name(request.spec.name.as_deref())?;
        request.handover.iter().try_for_each(|handover| check_word("a ticket", &handover.ticket))?;
        let work =
            Work::Change { spec: request.spec.clone(), announced: request.announced.clone().unwrap_or_default() };
        let task = task(id, &job, request.timeout, work)?;
        let Some(announced) = &request.announced else {
            let admission = Admission { zone: self, caller, id, request: &request };
            return self.latency.of(Placed::Vm, Box::pin(admission.run())).await;
        };
        let renames = announced.iter().any(|change| change.subject.argument == Argument::Name);
        let record = self.live_record(caller, id).await?;
        let record = self.reserve_name(record, request.spec.name.as_deref().filter(|_| renames)).await?;
        forward!(self, caller, record, |peer| peer.client.put_vm(id, &request, caller.owner), |_, job| job
            .below(&peer.name));
        self.submit(task).await
    }

    pub async fn act(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        action: Action,
        mut request: ActionRequest,
    ) -> Reply<Job> {
        if (request.host.is_some() && action != Action::Migrate)
            || (request.terms.is_some() && action != Action::Delete)
        {
            return Err(Fault::invalid("`host` is only for `migrate`, and `terms` only for `delete`"));
        }
        let job = job_id(request.job.take())?;
        request.job = Some(job.clone());
        let task = task(
            id,
            &job,
            request.timeout,
            Work::Act { action, host: request.host.clone(), terms: request.terms.clone() },
        )?;
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.act(id, action, &request), |route, job| {
            if action == Action::Delete {
                self.set_stage(&record, route, Stage::Working).await?;
            }
            job.below(&peer.name)
        });
        self.submit(task).await
    }

    pub async fn plan(&self, caller: &Caller, id: &str, request: PlanRequest) -> Reply<Plan> {
        let record = self.live_record(caller, id).await?;
        if let Some(name) = request.spec.name.as_deref().filter(|name| *name != record.name) {
            self.check_is_free(&record, name).await?;
        }
        forward!(self, caller, record, |peer| peer.client.plan(id, &request), |_, plan| plan);
        let home = self.home(&record).await?;
        let vm = self.recall(&home, request.vm).await?;
        home.resident.check_disks(&request.spec, &vm).map_err(Failure::from)?;
        Ok(home.site.preview(&reading(), &vm, &home.naming.spec_inward(&request.spec)).await?)
    }

    pub async fn check_deletion(&self, caller: &Caller, id: &str, request: DeletionCheck) -> Reply<()> {
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.check_deletion(id, &request), |_, ()| ());
        let home = self.home(&record).await?;
        let vm = self.recall(&home, request.vm).await?;
        Ok(home.site.preview_deletion(&reading(), &vm, &home.resident.terms(request.terms, &vm)).await?)
    }

    /// The VM that the caller read earlier, or else as it is now. Its id is never the caller's to choose.
    async fn recall(&self, home: &Home<'_>, earlier: Option<Vm>) -> Reply<Vm> {
        match earlier.zip(home.resident.local_id.as_ref()) {
            Some((vm, local_id)) => Ok(home.naming.vm_inward(vm, local_id)),
            None => self.look_at(home).await,
        }
    }

    /// Notes that the VM's maker knows its id, so that nobody takes it up by name any more.
    pub async fn confirm(&self, caller: &Caller, id: &str) -> Reply<()> {
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.confirm(id), |_, ()| ());
        let confirm =
            |record: &mut Record| record.resident().map(|it| (it.is_provisional, it.born) = (false, None)).is_some();
        Ok(self.store.amend(id, confirm).await.map(drop)?)
    }
}
