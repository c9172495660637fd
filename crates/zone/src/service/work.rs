//! What a job does to a VM on one of the zone's own sites. The site's planner and guards decide as they do for anybody.
//!
//! Invariant: work towards a spec can be taken up again from wherever a crash left it, until its deadline. An order is
//! never given a second time, since somebody may have undone the first meanwhile.

use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::plan::{Change, narrow};
use glebe_vm::{Converged, Deletion, Failure, Outcome, PowerRequest, Reference, Site, Status, Vm, VmMark, VmSpec};

use super::residents::{Home, deleted, in_doubt};
use super::{Zone, reading};
use crate::api::{Action, JobOutcome};
use crate::store::{Record, Resident, Task, Work, after};

/// How long a request that went unanswered may still take effect.
const DOUBT: Duration = Duration::from_secs(300);
const READING: &str = "reading it";
const RECORDING: &str = "recording it in its zone";

/// One job on one VM.
pub(super) struct Worker<'a> {
    pub zone: &'a Zone,
    pub run: &'a Run,
    pub home: Home<'a>,
    is_limited: bool,
    pub outcome: JobOutcome,
}

pub(super) fn not_repeated() -> Failure {
    let error = Error::new(ErrorKind::Unanswered, "its zone was restarted meanwhile");
    let hint = "The order may have taken effect, so it was not repeated. Check before you give it again.";
    Failure::during("carrying out the order")(error.with_hint(hint))
}

fn out_of_time() -> Failure {
    let error = Error::failed("its time ran out while its zone was away");
    Failure::during("taking up its job")(error.with_hint("Nothing more was done. Ask again if you still want it."))
}

impl Zone {
    pub(super) async fn perform(&self, run: &Run, task: Task, is_resumed: bool) -> Result<JobOutcome> {
        if let Work::Operate { project, operation } = &task.work {
            return Ok(Box::pin(self.operate(run, &task, (project, operation), is_resumed)).await);
        }
        // Rewriting the row keeps anybody who has found no VM a moment ago from marking it as deleted now.
        let is_recreation = is_resumed && matches!(task.work, Work::Create { .. });
        let touch = |record: &mut Record| {
            // Until its site has been asked, it may have been finished by a process whose writes the store has lost.
            record.resident().into_iter().for_each(|it| it.was_interrupted |= is_recreation && it.local_id.is_none());
            record.is_live()
        };
        let record = self.store.amend(&task.vm, touch).await?.ok_or_else(|| deleted(&task.vm))?;
        let is_deletion = matches!(task.work, Work::Act { action: Action::Delete, .. });
        if !record.is_live() && is_deletion {
            return Ok(JobOutcome::default());
        }
        let record = self.prepare_record(run, record, &task).await?;
        let mut worker = Worker {
            zone: self,
            run,
            home: self.home(&record).await?,
            is_limited: task.is_discreet,
            outcome: JobOutcome::default(),
        };
        let done = worker.work(task.work.clone(), is_resumed).await;
        if let (Work::Create { .. }, Err(failure)) = (&task.work, &done) {
            worker.note_doubts(failure, is_resumed).await?;
        }
        let mut outcome = worker.outcome;
        let concluded = self.conclude(&task.vm, is_deletion, &mut outcome).await;
        if let Err(failure) = done {
            let known = (&task.work, outcome.vm.clone());
            outcome.record(self.conceal(failure, &record.project, task.is_discreet, &known).await);
        } else if let Err(error) = concluded {
            // The survey and the next look at the VM do the same.
            tracing::warn!(vm = task.vm, reason = error.chain(), "cannot update the index");
        }
        Ok(outcome)
    }

    /// The row with the site that has the VM now, and with what that is to call it after a rename.
    async fn prepare_record(&self, run: &Run, mut record: Record, task: &Task) -> Result<Record> {
        if self.sites.len() > 1
            && let home = self.home(&record).await?
            && matches!(home.locate(run).await, Ok(None))
            && self.follow(&home).await?.is_some()
        {
            record = self.store.vm(&task.vm).await?.ok_or_else(|| deleted(&task.vm))?;
        }
        let (Work::Create { spec } | Work::Change { spec, .. }) = &task.work else { return Ok(record) };
        let Some(names) = self.next_names(&self.home(&record).await?, spec.name.as_deref(), task.is_discreet).await?
        else {
            return Ok(record);
        };
        let note = |record: &mut Record| record.resident().map(|it| it.next_names = Some(names.clone())).is_some();
        Ok(self.store.amend(&task.vm, note).await?.ok_or_else(|| deleted(&task.vm))?)
    }

    /// Makes the index and the ledger say what the job has left, however it ended.
    async fn conclude(&self, id: &str, is_deletion: bool, outcome: &mut JobOutcome) -> Result<()> {
        let Some(record) = self.store.vm(id).await?.filter(Record::is_live) else { return Ok(()) };
        let home = self.home(&record).await?;
        let Some(vm) = home.locate(&reading()).await? else {
            outcome.vm = None;
            let is_elsewhere = !is_deletion && self.follow(&home).await?.is_some();
            return if is_elsewhere || home.may_yet_appear() || home.resident.is_unrecorded() {
                Ok(())
            } else {
                Ok(self.store.mark_deleted(&record).await?)
            };
        };
        outcome.vm.get_or_insert_with(|| home.outward(vm.clone()));
        self.note_name(&record, home.naming.public_name(&vm.name), Some(&vm.name), false).await;
        self.note_volumes(&home, &vm).await?;
        Ok(self.record_usage(&home, &vm).await.map(drop)?)
    }
}

impl Worker<'_> {
    async fn work(&mut self, work: Work, is_resumed: bool) -> Outcome<()> {
        match work {
            _ if self.run.limit().is_zero() => Err(out_of_time()),
            Work::Create { spec } => Box::pin(self.create(&spec)).await,
            Work::Change { spec, announced } => Box::pin(self.change(&spec, &announced)).await,
            Work::Act { action, host, terms } => Box::pin(self.act(action, host, terms, is_resumed)).await,
            Work::Snapshot(order) if !is_resumed => Box::pin(self.work_on_snapshots(&order)).await,
            Work::Snapshot(_) | Work::Operate { .. } => Err(not_repeated()),
        }
    }

    /// After a creation has failed, notes why not finding its VM may prove nothing.
    async fn note_doubts(&self, failure: &Failure, is_resumed: bool) -> Result<()> {
        let is_unanswered = matches!(failure, Failure::Step { cause, .. } if cause.kind() == ErrorKind::Unanswered);
        // Its site may show the VM finished, and so without the mark that would prove it to be this one.
        let may_be_finished = is_resumed
            && !matches!(self.home.locate(&reading()).await, Ok(Some(_)))
            && self.home.namesakes(&reading()).await.map_or(true, |found| !found.is_empty());
        let note = |resident: &mut Resident| {
            resident.in_doubt_until = if is_unanswered { after(DOUBT) } else { resident.in_doubt_until };
            resident.was_interrupted = if is_resumed { may_be_finished } else { resident.was_interrupted };
        };
        let edit = |record: &mut Record| record.resident().map(note).is_some() && (is_unanswered || is_resumed);
        Ok(self.zone.store.amend(&self.home.record.id, edit).await.map(drop)?)
    }

    async fn find(&self) -> Outcome<Option<Vm>> {
        self.home.locate(self.run).await.map_err(Failure::during(READING))
    }

    /// The VM, with its id on record, since the work that follows may remove the mark that it was found by.
    pub async fn existing(&self) -> Outcome<Vm> {
        let vm = self.find().await?.ok_or_else(|| Failure::during(READING)(deleted(&self.home.record.id).into()))?;
        if self.home.resident.local_id.is_none() {
            self.record_birth(&vm, &VmSpec::default()).await?;
        }
        Ok(vm)
    }

    pub async fn amend(&self, edit: impl Fn(&mut Resident)) -> Outcome<()> {
        let amended =
            self.zone.store.amend(&self.home.record.id, |record| record.resident().map(&edit).is_some()).await;
        amended.map(drop).map_err(|refusal| Failure::during(RECORDING)(refusal.into()))
    }

    async fn record_birth(&self, vm: &Vm, spec: &VmSpec) -> Outcome<()> {
        let born = self.home.outward(vm.clone());
        self.amend(|resident| {
            (resident.local_id, resident.born) = (Some(vm.id.clone()), Some(born.clone()));
            resident.note_disks(vm, spec);
        })
        .await
    }

    async fn record_result(&mut self, Converged { vm, address_missing }: Converged, spec: &VmSpec) -> Outcome<()> {
        (self.outcome.vm, self.outcome.address_missing) = (Some(self.home.outward(vm.clone())), address_missing);
        self.amend(|resident| {
            resident.note_disks(&vm, spec);
            resident.cluster_id.clone_from(&vm.cluster.id);
            resident.born.take_if(|_| !resident.is_provisional);
        })
        .await
    }

    /// Checks the spec's devices and cluster, and notes whose the VM's disks are.
    async fn prepare(&self, spec: &VmSpec, vm: &Vm) -> Outcome<()> {
        self.zone.check_devices(&self.home, self.is_limited, spec, vm).await?;
        self.zone.note_volumes(&self.home, vm).await.map_err(|refusal| Failure::during(RECORDING)(refusal.into()))
    }

    /// Notes the guard before any step, so that no failure leaves a VM which has run without it.
    async fn note_guard(&self, spec: &VmSpec) -> Outcome<()> {
        match spec.delete_protected.filter(|&asked| asked != self.home.resident.is_guarded) {
            Some(asked) => self.amend(|resident| resident.is_guarded = asked).await,
            None => Ok(()),
        }
    }

    async fn create(&mut self, spec: &VmSpec) -> Outcome<()> {
        let (Home { site, resident, .. }, run) = (&self.home, self.run);
        // Only the template that it was admitted with has been checked.
        let spec = self.home.naming.spec_inward(&VmSpec { template: resident.template.clone(), ..spec.clone() });
        self.outcome.born.clone_from(&resident.born);
        self.note_guard(&spec).await?;
        let found = if resident.local_id.is_some() { Some(self.existing().await?) } else { None };
        let mut spec = self.home.naming.tags_inward(spec, found.as_ref());
        match &found {
            Some(vm) => self.prepare(&spec, vm).await?,
            None => {
                self.zone
                    .check_attachments(&resident.site, (&self.home.record.project, self.is_limited), &spec, None)
                    .await?
            }
        }
        let vm = match found {
            Some(finished) if !finished.is_unfinished() => finished,
            found => {
                let owner = self.zone.owner(*spec.delete_protected.get_or_insert(resident.is_guarded));
                let run = &run.clone().owned_by(owner);
                // The site finds an earlier try by its name and place, so any change of those has to wait.
                let (name, cluster) = found
                    .map_or((resident.local_name.clone(), resident.cluster_id.clone()), |vm| (vm.name, vm.cluster.id));
                let as_begun = VmSpec {
                    name: Some(name),
                    cluster: Some(Reference { id: Some(cluster), name: None }),
                    ..spec.clone()
                };
                let vm = site.find(run, &site.begin_creation(run, &as_begun, &()).await?).await?;
                self.record_birth(&vm, &spec).await?;
                self.outcome.born = Some(self.home.outward(vm.clone()));
                self.hold_to_placement(&vm).await?;
                vm
            }
        };
        self.make_room(&vm, &spec).await?;
        let converged = site.finish_creation(run, &vm.id, &spec, &()).await?;
        if converged.vm.cluster != vm.cluster {
            self.hold_to_placement(&converged.vm).await?;
        }
        self.record_result(converged, &spec).await
    }

    async fn change(&mut self, spec: &VmSpec, announced: &[Change]) -> Outcome<()> {
        let (vm, naming) = (self.existing().await?, self.home.naming);
        let spec = naming.tags_inward(naming.spec_inward(spec), Some(&vm));
        if self.home.resident.is_provisional {
            // Whoever has planned a change to it knows its id.
            self.amend(|resident| resident.is_provisional = false).await?;
        }
        self.note_guard(&spec).await?;
        self.prepare(&spec, &vm).await?;
        self.make_room(&vm, &narrow(&spec, &vm, announced)).await?;
        if vm.is_unfinished() || vm.cluster.id != self.home.resident.cluster_id {
            self.hold_to_placement(&vm).await?;
        }
        let converged = self.home.site.converge(self.run, &vm.id, &spec, announced).await?;
        if converged.vm.cluster.id != self.home.resident.cluster_id {
            self.hold_to_placement(&converged.vm).await?;
        }
        self.record_result(converged, &spec).await
    }

    async fn act(
        &mut self,
        action: Action,
        host: Option<String>,
        terms: Option<Deletion>,
        is_resumed: bool,
    ) -> Outcome<()> {
        let (site, run) = (self.home.site, self.run);
        let request = match action {
            Action::Delete => {
                let Some(vm) = self.find().await? else {
                    let doubt = || Failure::during(READING)(in_doubt(&self.home.record.id).into());
                    return if self.home.may_yet_appear() { Err(doubt()) } else { Ok(()) };
                };
                self.outcome.acted = true;
                self.prepare(&VmSpec::default(), &vm).await?;
                return site.delete(run, &vm.id, &self.home.resident.terms(terms, &vm)).await;
            }
            Action::Start => PowerRequest::Start,
            Action::Shutdown => PowerRequest::Shutdown(run.limit()),
            Action::Stop => PowerRequest::Stop,
            Action::Reboot => PowerRequest::Reboot,
            Action::Migrate => PowerRequest::Migrate(host.map(Reference::by_name)),
        };
        let vm = self.existing().await?;
        let lacks_only_its_start =
            vm.mark == Some(VmMark::Restarting) && matches!(vm.status, Status::Stopped | Status::Paused);
        if is_resumed {
            self.outcome.acted = true;
            match &request {
                PowerRequest::Start | PowerRequest::Reboot if lacks_only_its_start => {}
                PowerRequest::Start
                    if !matches!(vm.status, Status::Stopped | Status::Paused) && vm.status.has_guest() => {}
                PowerRequest::Stop | PowerRequest::Shutdown(_) if !vm.status.has_guest() => return Ok(()),
                PowerRequest::Migrate(Some(to)) if vm.host.as_ref().is_some_and(|host| to.matches(host)) => {}
                _ => return Err(not_repeated()),
            }
        }
        if vm.is_unfinished() || vm.cluster.id != self.home.resident.cluster_id {
            self.hold_to_placement(&vm).await?;
        }
        self.outcome.acted |= site.power(run, &vm.id, &request).await?;
        Ok(())
    }
}
