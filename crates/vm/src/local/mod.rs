//! A site made of the planner and the executor over one platform.

mod create;
mod delete;
mod demands;
mod execute;
mod handover;
mod hosting;
mod hosts;
mod power;
mod recover;
mod resolve;
mod revert;

use std::any::Any;
use std::borrow::Cow;

use async_trait::async_trait;
use glebe_core::text::suggest;
use glebe_core::{Result, Run};

use self::execute::Purpose;
pub(crate) use self::resolve::catalog_of;
use crate::library::Library;
use crate::plan::{Change, LooseDisks, Namesake, Plan, plan, reject_any};
use crate::{
    Action, Argument, Catalog, Converged, Deletion, Disks, Failure, Filter, Outcome, Platform, PowerRequest, Problem,
    Rules, Site, Status, Summary, Vm, VmSpec, Witness,
};

/// A [`Site`] that plans here and performs on one [`Platform`].
pub struct LocalSite {
    platform: Box<dyn Platform>,
}

impl LocalSite {
    /// The site that `platform` reaches.
    pub fn new(platform: impl Platform + 'static) -> Self {
        Self { platform: Box::new(platform) }
    }

    /// Asks the platform about every step before the first is taken.
    async fn vet(&self, run: &Run, vm: &Vm, plan: &Plan) -> Outcome<()> {
        let mut problems = Vec::new();
        let stopped = || Vm { status: Status::Stopped, ..vm.clone() };
        let mut vm = Cow::Borrowed(vm);
        for step in &plan.steps {
            if matches!(step.action, Action::Shutdown(_)) {
                vm = Cow::Owned(stopped());
            }
            let Some(change) = step.changes.first() else { continue };
            let objection =
                self.platform.objection(run, &vm, &step.action).await.map_err(Failure::during("checking it"))?;
            match &step.action {
                Action::DetachDisk(id) => vm.to_mut().disks.retain(|have| have.disk.id != *id),
                Action::RemoveNic(id) | Action::EditNic { id, edit: crate::NicEdit { profile: Some(_), .. } } => {
                    vm.to_mut().nics.retain(|have| have.id != *id);
                }
                _ => {}
            }
            problems.extend(objection.map(|reason| Problem::refusing(change, reason)));
        }
        reject_any(problems)
    }
}

#[async_trait]
impl Site for LocalSite {
    fn rules(&self) -> &Rules {
        self.platform.rules()
    }

    fn identity(&self) -> &str {
        self.platform.identity()
    }

    fn is_known_as(&self, identity: &str) -> bool {
        self.platform.is_known_as(identity)
    }

    fn catalog(&self) -> Result<&dyn Catalog> {
        Ok(self.platform.as_ref())
    }

    fn disks(&self) -> Option<&dyn Disks> {
        self.platform.disks()
    }

    fn library(&self) -> &dyn Library {
        self.platform.library()
    }

    fn platform(&self) -> Option<&dyn Any> {
        Some(self.platform.as_ref())
    }

    async fn get(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        self.platform.observe(run, id).await
    }

    async fn glance(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        self.platform.glance(run, id).await
    }

    async fn confirm_absence(&self, run: &Run) -> Result<()> {
        self.platform.confirm_absence(run).await
    }

    async fn list(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>> {
        self.platform.list(run, filter).await
    }

    async fn list_partly(&self, run: &Run, filter: &Filter) -> Result<(Vec<Summary>, Vec<crate::OutOfReach>)> {
        self.platform.list_partly(run, filter).await
    }

    async fn find(&self, run: &Run, id_or_name: &str) -> Outcome<Vm> {
        let looking = || Failure::during("looking for it");
        if let Some(vm) = self.get(run, id_or_name).await.map_err(looking())? {
            return Ok(vm);
        }
        let filter = Filter { name: Some(id_or_name.into()), ..Filter::default() };
        let (message, hint) = match self.list(run, &filter).await.map_err(looking())?.as_slice() {
            [only] => return self.observe(run, &only.id).await,
            [] => {
                let all = self.list(run, &Filter::default()).await.map_err(looking())?;
                ("no VM has that name or id".to_owned(), suggest(id_or_name, all.iter().map(|vm| vm.name.as_str())))
            }
            several => {
                let lines: String =
                    several.iter().map(|vm| format!("\n  {} in cluster `{}`", vm.id, vm.cluster.name)).collect();
                (format!("{} VMs have that name", several.len()), format!("Choose one by its id:{lines}"))
            }
        };
        Err(Problem::new(Argument::Name, message, hint).into())
    }

    async fn preview_creation(&self, run: &Run, spec: &VmSpec) -> Outcome<Option<Namesake>> {
        Ok(self.prepare_creation(run, spec).await?.namesake)
    }

    async fn preview(&self, run: &Run, vm: &Vm, spec: &VmSpec) -> Outcome<Plan> {
        let vm = &*self.in_full(run, vm, spec).await?;
        let plan = plan(self.rules(), vm, spec, &self.bind(run, vm, spec, &LooseDisks::new()).await?)?;
        self.vet(run, vm, &plan).await?;
        Ok(plan)
    }

    async fn preview_deletion(&self, run: &Run, vm: &Vm, deletion: &Deletion) -> Outcome<()> {
        self.vet(run, vm, &crate::plan::plan_destroy(vm, deletion)?).await
    }

    async fn create(&self, run: &Run, spec: &VmSpec, witness: &dyn Witness) -> Outcome<Converged> {
        let (id, disks) = self.bring_into_being(run, spec, witness).await?;
        self.execute(run, &id, spec, Purpose::Creation(disks), witness).await
    }

    async fn converge(&self, run: &Run, id: &str, spec: &VmSpec, announced: &[Change]) -> Outcome<Converged> {
        self.execute(run, id, spec, Purpose::Update(announced), &()).await
    }

    async fn power(&self, run: &Run, id: &str, request: &PowerRequest) -> Outcome<bool> {
        self.carry_out(run, id, request).await
    }

    async fn delete(&self, run: &Run, id: &str, deletion: &Deletion) -> Outcome<()> {
        self.destroy(run, id, deletion).await
    }

    async fn hosts(&self, run: &Run) -> Result<Vec<crate::HostSummary>> {
        self.host_summaries(run).await
    }

    async fn preview_drain(&self, run: &Run, host: &str) -> Outcome<Vec<crate::Departure>> {
        self.departures(run, host).await
    }

    async fn set_drain(&self, run: &Run, host: &str, drain: crate::Drain) -> Outcome<()> {
        Ok(self.platform.set_drain(run, &self.host_named(run, host).await?.named.id, drain).await?)
    }

    async fn evacuate(&self, run: &Run, host: &str, departure: &crate::Departure) -> Outcome<String> {
        self.depart(run, host, departure).await
    }

    async fn preview_reversion(&self, run: &Run, vm_id: &str, snapshot: &str) -> Outcome<crate::Reversion> {
        self.plan_reversion(run, &self.settled(run, vm_id).await?, snapshot).await
    }

    async fn revert(&self, run: &Run, vm_id: &str, announced: &crate::Reversion) -> Outcome<()> {
        self.carry_out_reversion(run, vm_id, announced).await
    }

    async fn console(&self, run: &Run, vm: &Vm) -> Result<crate::Console> {
        self.platform.console(run, vm).await
    }

    async fn rates(&self, run: &Run, id: &str) -> Result<crate::Rates> {
        self.platform.rates(run, id).await
    }

    async fn services(&self, run: &Run) -> Result<Vec<crate::ServiceCheck>> {
        Ok(self.platform.services(run).await)
    }

    async fn close(&self) {
        self.platform.close().await;
    }
}
