//! Brings a marked, stopped VM into being, or finds the one that an earlier try left.

use std::time::Duration;

use futures_util::future::{join, join_all};
use glebe_core::{Impact, Run};

use super::LocalSite;
use super::execute::Purpose;
use super::resolve::{LOOKING_UP, look_up, set_aside};
use crate::catalog::{Blueprint, Cluster, Template, newest_versions};
use crate::plan::{Bindings, Change, LooseDisks, Namesake, check_creation, new_vm, reject_any};
use crate::{
    Action, Argument, Converged, Copying, DiskMark, Failure, NewDisk, Outcome, Power, Problem, Reference, Site, Vm,
    VmMark, VmSpec, Witness,
};

/// Time to delete the new disks of a VM whose copy failed.
const CLEANING_LIMIT: Duration = Duration::from_secs(120);

/// All that creation needs. A part is missing if the spec does not name it yet.
#[derive(Default)]
pub(super) struct Preparation {
    pub(super) namesake: Option<Namesake>,
    pub(super) template: Option<Blueprint>,
    bindings: Bindings,
    /// The disks that its blocks make.
    new_disks: Vec<NewDisk>,
}

impl LocalSite {
    pub(super) async fn prepare_creation(&self, run: &Run, spec: &VmSpec) -> Outcome<Preparation> {
        let mut problems = crate::plan::check(self.platform.rules(), spec, None);
        set_aside(self.check_os_type(run, spec.os_type.as_ref()).await, &mut problems)?;
        let cluster = match &spec.cluster {
            Some(reference) => set_aside(self.cluster(run, reference).await, &mut problems)?,
            None => None,
        };
        let template = match &spec.template {
            Some(reference) => set_aside(self.blueprint(run, reference, cluster.as_ref()).await, &mut problems)?,
            None => None,
        };
        // Without the cluster a profile's name may be ambiguous, so the devices wait until it is known.
        let Some(cluster) = cluster else { return reject_any(problems).map(|()| Preparation::default()) };
        let bindings = set_aside(self.bind_devices(run, spec, Some(&cluster)).await, &mut problems)?;
        reject_any(problems)?;

        let os_type = spec.os_type.as_ref().or(template.as_ref().and_then(|template| template.os_type.as_ref()));
        let demands = self.demands(run, os_type, &cluster.named.id).await?;
        let bindings = Bindings { demands, ..bindings.unwrap_or_default() };
        let completion = template.as_ref().map(|it| check_creation(self.platform.rules(), spec, it, &bindings));
        let completion = completion.transpose()?;
        if let Some(template) = &template {
            let request = new_vm(spec, template, &cluster.named.id, &bindings);
            let objections = self.platform.objections_to_creation(run, &request).await;
            reject_any(objections.map_err(Failure::during("checking it"))?)?;
        }
        let mut namesake = None;
        if let Some(name) = &spec.name
            && let Some(found) = self.namesakes(run, name, &cluster).await?.first()
            && let Some(vm) =
                self.platform.observe(run, &found.id).await.map_err(Failure::during("checking its name"))?
        {
            let resumable = self.is_earlier_try(run, &vm, spec).await? && self.can_finish_live(run, &vm, spec).await?;
            namesake = Some(if resumable { Namesake::Resumable(vm) } else { Namesake::Other(vm) });
        }
        let new_disks = completion.iter().flat_map(|plan| &plan.steps).filter_map(|step| match &step.action {
            Action::CreateDisk(disk, _) => Some(disk.clone()),
            _ => None,
        });
        let new_disks = new_disks.collect();
        if let Some((mut plan, template)) = completion.zip(template.as_ref()) {
            // Only ports can be judged without the VM. What a namesake holds is no obstacle: it is this VM, or goes first.
            plan.steps.retain(|step| matches!(step.action, Action::SetPort { .. }));
            let blank = Vm::blank(template.hardware.clone());
            self.vet(run, namesake.as_ref().map_or(&blank, Namesake::vm), &plan).await?;
        }
        Ok(Preparation { namesake, template, bindings, new_disks })
    }

    /// The second half of a creation: whatever live changes bring the VM to `spec`.
    pub async fn finish_creation(
        &self,
        run: &Run,
        id: &str,
        spec: &VmSpec,
        witness: &dyn Witness,
    ) -> Outcome<Converged> {
        self.execute(run, id, spec, Purpose::Creation(LooseDisks::new()), witness).await
    }

    /// The first half of a creation. It returns the id of a marked VM that has its template's disks.
    pub async fn begin_creation(&self, run: &Run, spec: &VmSpec, witness: &dyn Witness) -> Outcome<String> {
        self.bring_into_being(run, spec, witness).await.map(|(id, _)| id)
    }

    /// The VM's id, and the disks that were made for it while its template was copied.
    pub(super) async fn bring_into_being(
        &self,
        run: &Run,
        spec: &VmSpec,
        witness: &dyn Witness,
    ) -> Outcome<(String, LooseDisks)> {
        let Preparation { namesake, template, bindings, new_disks } = self.prepare_creation(run, spec).await?;
        match (namesake, &template, &bindings.cluster) {
            (Some(Namesake::Resumable(vm)), template, _) => {
                glebe_reconcile::check_resumption(Argument::Name, &vm.id, vm.owner, run.owner())?;
                witness.observed(&vm);
                if let Some(template) = template {
                    let request = new_vm(spec, template, &vm.cluster.id, &bindings);
                    self.platform.resume_creation(run, &vm, &request).await.map_err(copying)?;
                }
                if let Some(copy) = self.platform.copying(run, &vm.id) {
                    copy.await.map_err(copying)?;
                }
                Ok((vm.id, LooseDisks::new()))
            }
            (Some(other), ..) => {
                let message = format!("a VM of that name has appeared, with id {}", other.vm().id);
                Err(Problem::new(Argument::Name, message, "Plan again.").into())
            }
            (None, Some(template), Some(cluster)) if spec.name.is_some() => {
                run.check_cancelled().map_err(copying)?;
                let request = new_vm(spec, template, &cluster.id, &bindings);
                let id = self.platform.create(run, &request, &|id| witness.created(id)).await.map_err(copying)?;
                let disks = match self.platform.copying(run, &id) {
                    Some(copy) => {
                        let disks = self.allocate_during(run, copy, &id, new_disks).await;
                        if template.disks.is_empty() && disks.is_ok() {
                            self.claim_hidden_disks(run, &id).await?;
                        }
                        disks?
                    }
                    None => LooseDisks::new(),
                };
                Ok((id, disks))
            }
            (None, ..) => {
                Err(Problem::new(Argument::Name, "a new VM needs a name, a cluster and a template", "").into())
            }
        }
    }

    /// The VM exists already, so each disk's mark leads a later run to it.
    async fn allocate_during(
        &self,
        run: &Run,
        copy: Copying<'_>,
        id: &str,
        disks: Vec<NewDisk>,
    ) -> Outcome<LooseDisks> {
        let allocations = disks.into_iter().map(|disk| async move {
            let disk = NewDisk { mark: DiskMark::MadeFor(id.into()), ..disk };
            let failure = |error| Failure::during("creating a disk")(error).about(Some(Argument::Disk.of(&disk.alias)));
            run.check_cancelled().map_err(failure)?;
            Ok((disk.alias.clone(), self.platform.allocate(run, id, &disk).await.map_err(failure)?))
        });
        let (copied, made): (_, Vec<Outcome<_>>) = join(copy, join_all(allocations)).await;
        let Err(error) = copied else { return made.into_iter().collect() };

        // Without the VM, nothing would ever lead to them.
        let (run, mut left) = (&run.with_limit(CLEANING_LIMIT), Vec::new());
        if let Some(disks) = self.platform.disks()
            && matches!(self.platform.observe(run, id).await, Ok(None))
        {
            for (alias, disk_id) in made.into_iter().flatten() {
                if disks.delete(run, &disk_id).await.is_err() {
                    left.push(format!("Its new, empty disk `{alias}` ({disk_id}) could not be deleted."));
                }
            }
        }
        Err(copying(error).with_aftermath(left.join(" ")))
    }

    /// An account may copy a template whose disks it cannot see. Whatever the VM has as the copy ends is from there.
    async fn claim_hidden_disks(&self, run: &Run, id: &str) -> Outcome<()> {
        let vm = self.observe(run, id).await?;
        let Some(VmMark::Unfinished { template_id, started, .. }) = vm.mark.clone().filter(|_| !vm.disks.is_empty())
        else {
            return Ok(());
        };
        let inherited = vm.disks.iter().map(|have| have.disk.alias.clone()).collect();
        let marking =
            Action::Relabel(crate::Labels::marking(Some(VmMark::Unfinished { template_id, inherited, started })));
        self.platform.perform(run, &vm, &marking).await.map_err(copying)
    }

    /// A name means the newest version; an id means exactly that version.
    async fn blueprint(&self, run: &Run, reference: &Reference, cluster: Option<&Cluster>) -> Outcome<Blueprint> {
        let catalog = self.platform.as_ref();
        let data_center = cluster.map(|cluster| &cluster.data_center);
        let usable = || async {
            let mut templates: Vec<Template> = catalog.templates(run).await?;
            templates.retain(|template| {
                template.data_center.is_none() || data_center.is_none_or(|dc| template.data_center.as_ref() == Some(dc))
            });
            Ok(if reference.id.is_some() { templates } else { newest_versions(&templates) })
        };
        let scope =
            data_center.map(|data_center| format!(" in data center `{}`", data_center.name)).unwrap_or_default();
        let template = look_up(catalog, usable, reference, &scope, Argument::Template.into()).await?;
        catalog.blueprint(run, &template.named.id).await.map_err(Failure::during(LOOKING_UP))
    }

    /// What a creation may do that is not live: stop a guest that runs only because the platform boots every new VM.
    pub(super) fn allowed_at_creation(&self, spec: &VmSpec) -> Vec<Change> {
        let is_unasked = self.platform.rules().boots_at_creation && spec.power == Some(Power::Stopped);
        Vec::from_iter(is_unasked.then(|| Change::new(Argument::Power, Impact::Disruptive, "shut the VM down")))
    }

    /// A creation announces only live changes, which may not be enough for a VM that runs already.
    async fn can_finish_live(&self, run: &Run, vm: &Vm, spec: &VmSpec) -> Outcome<bool> {
        if !vm.status.has_guest() {
            return Ok(true);
        }
        let checked = self
            .preview(run, vm, spec)
            .await
            .and_then(|plan| glebe_reconcile::guard(plan.changes(), &self.allowed_at_creation(spec), |_| true));
        Ok(set_aside(checked, &mut Vec::new())?.is_some())
    }

    /// Any version of the template will do, since a newer one may have appeared since the first try.
    async fn is_earlier_try(&self, run: &Run, vm: &Vm, spec: &VmSpec) -> Outcome<bool> {
        let Some(VmMark::Unfinished { template_id, .. }) = &vm.mark else { return Ok(false) };
        let Some(reference) = &spec.template else { return Ok(true) };
        let templates = self.platform.templates(run).await.map_err(Failure::during(LOOKING_UP))?;
        Ok(templates.iter().any(|template| template.named.id == *template_id && reference.matches(&template.named)))
    }
}

fn copying(error: glebe_core::Error) -> Failure {
    Failure::during("copying its template")(error).about(Some(Argument::Template.into()))
}
