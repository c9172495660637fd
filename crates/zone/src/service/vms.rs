//! The calls about one VM. Each goes to the zone's own site, or along the VM's route.

use std::sync::Arc;

use glebe_history::{Chart, Span};
use glebe_vm::plan::Plan;
use glebe_vm::{Argument, Site, Vm};

use super::admission::Admission;
use super::jobs::{job_id, task};
use super::residents::{Home, deleted};
use super::telemetry::Placed;
use super::unique_names::check_name;
use super::{Caller, Zone, reading};
use crate::api::{
    Action, ActionRequest, DeletionCheck, Fault, Job, Located, PlanRequest, Reply, VmRequest, VmView, check_word,
};
use crate::store::{Place, Record, Stage, Work};

/// If `$record` is routed, returns `$call`'s fault as it reads here, or else gives its reply to `$then` and returns that.
macro_rules! forward {
    ($zone:ident, $caller:ident, $record:ident, |$peer:ident| $call:expr, |$route:pat_param, $reply:pat_param| $then:expr) => {
        if let $crate::store::Place::Below(route) = &$record.place {
            let $peer = $zone.peer_of(&$caller.via, &$record, route).await?.serving($caller);
            return match ($call.await, route) {
                (Ok($reply), $route) => Ok($then),
                (Err(fault), _) => Err($zone.heed(&$record, route, &$peer, fault).await),
            };
        }
    };
}

pub(super) use forward;

impl Zone {
    pub async fn vm(&self, caller: &Caller, id: &str) -> Reply<VmView> {
        let record = match self.indexed(caller, id).await? {
            Some(record) => record,
            None => return Box::pin(self.unmanaged_vm(caller, id)).await,
        };
        forward!(self, caller, record, |peer| peer.client.vm(&record.id), |_, view| {
            self.note_name(&record, &view.vm.name, None, view.is_busy).await;
            VmView { pending_changes: view.vm.pending_changes(), ..view }.below(&peer.name)
        });
        let home = self.home(&record).await?;
        let (is_busy, vm) = (self.store.is_busy(&record.id).await?, self.look_at(&home).await?);
        self.note_name(&record, home.naming.public_name(&vm.name), Some(&vm.name), is_busy).await;
        let resumable_from = home.resident.template.clone().filter(|_| home.resident.is_provisional);
        let resumable_by = resumable_from.as_ref().and(home.resident.maker()).map(|maker| maker.to_string());
        let (project, pending_changes) = (record.project.clone(), vm.pending_changes());
        Ok(VmView {
            project,
            vm: home.outward(vm),
            is_busy,
            resumable_from,
            resumable_by,
            unmanaged: false,
            pending_changes,
        })
    }

    pub async fn metrics(&self, caller: &Caller, id: &str, span: Span) -> Reply<Chart> {
        let Some(record) = self.indexed(caller, id).await? else {
            return Box::pin(self.unmanaged_chart(caller, id, span)).await;
        };
        forward!(self, caller, record, |peer| peer.client.metrics(id, span), |_, chart| chart);
        let Place::Here(resident) = &record.place else { return Err(deleted(id)) };
        self.chart(&resident.site, id, resident.local_id.as_deref(), span).await
    }

    pub async fn put_vm(self: &Arc<Self>, caller: &Caller, id: &str, mut request: VmRequest) -> Reply<Job> {
        let job = job_id(request.job.take())?;
        request.job = Some(job.clone());
        check_name(request.spec.name.as_deref())?;
        request.handover.iter().try_for_each(|handover| check_word("a ticket", &handover.ticket))?;
        let work =
            Work::Change { spec: request.spec.clone(), announced: request.announced.clone().unwrap_or_default() };
        let task = task(caller, id, &job, request.timeout, work)?;
        let Some(announced) = &request.announced else {
            let admission = Admission { zone: self, caller, id, request: &request };
            return self.latency.of(Placed::Vm, Box::pin(admission.run())).await;
        };
        let renames = announced.iter().any(|change| change.subject.argument == Argument::Name);
        let record = self.live_record(caller, id).await?;
        Box::pin(self.charge_growth(caller, &record, &request.spec)).await?;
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
            caller,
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
        let next_names = self.next_names(&home, request.spec.name.as_deref(), caller.is_limited).await?;
        let mut naming = home.naming;
        naming.own_names[1] = next_names.as_ref().map(|(public, local)| (public.as_str(), local.as_str()));
        let spec = naming.tags_inward(naming.spec_inward(&request.spec), Some(&vm));
        let plan = async {
            self.check_devices(&home, caller.is_limited, &spec, &vm).await?;
            home.without_snapshots(&vm, &request.leaving_snapshots, home.site.preview(&reading(), &vm, &spec)).await
        };
        self.discreetly(caller, &home, &(&request.spec, &vm), plan.await).await.map(|plan| naming.plan_outward(plan))
    }

    pub async fn check_deletion(&self, caller: &Caller, id: &str, request: DeletionCheck) -> Reply<()> {
        let record = self.live_record(caller, id).await?;
        forward!(self, caller, record, |peer| peer.client.check_deletion(id, &request), |_, ()| ());
        let home = self.home(&record).await?;
        let vm = self.recall(&home, request.vm).await?;
        let (run, terms) = (reading(), home.resident.terms(request.terms, &vm));
        let checked = home
            .without_snapshots(&vm, &request.leaving_snapshots, home.site.preview_deletion(&run, &vm, &terms))
            .await;
        self.discreetly(caller, &home, &vm, checked).await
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
