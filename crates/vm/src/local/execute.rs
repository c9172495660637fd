//! The executor: observe, plan, guard, perform the steps that are ready, and again until the plan is empty.
//!
//! Invariant: every step is judged against the VM as it is just before it, and every write is read back, because a
//! step that did nothing shows up in the next plan. Resuming after a crash is therefore the ordinary path.

use futures_util::future::join_all;
use glebe_core::{Error, ErrorKind, Poll, Run, wait};

use super::LocalSite;
use crate::plan::{Change, LooseDisks, Step, narrow, plan};
use crate::{Action, Converged, Failure, Outcome, Status, Vm, VmSpec, Witness};

/// What one run has done to a VM so far.
#[derive(Default)]
pub(super) struct History {
    pub(super) done: Vec<Action>,
    pub(super) failed: Vec<Action>,
    allocated: LooseDisks,
}

/// What a run may do.
pub(super) enum Leave<'a> {
    /// An update does only this.
    Announced(&'a [Change]),
    /// A creation may do anything that is live. It has made these disks already.
    Creation(LooseDisks),
}

impl LocalSite {
    pub(super) async fn execute(
        &self,
        run: &Run,
        id: &str,
        spec: &VmSpec,
        leave: Leave<'_>,
        witness: &dyn Witness,
    ) -> Outcome<Converged> {
        let (announced, allocated) = match leave {
            Leave::Announced(changes) => (Some(changes), LooseDisks::new()),
            Leave::Creation(disks) => (None, disks),
        };
        let (before, mut history) = (self.observe(run, id).await?, History { allocated, ..History::default() });
        let narrowed = announced.map(|announced| narrow(spec, &before, announced));
        let spec = narrowed.as_ref().unwrap_or(spec);
        match self.step_through(run, before.clone(), spec, announced, witness, &mut history).await {
            Ok(converged) => Ok(converged),
            Err(failure) => Err(self.recover(run, &before, &history, failure, witness).await),
        }
    }

    async fn step_through(
        &self,
        run: &Run,
        mut vm: Vm,
        spec: &VmSpec,
        announced: Option<&[Change]>,
        witness: &dyn Witness,
        history: &mut History,
    ) -> Outcome<Converged> {
        let id = &vm.id.clone();
        let mut bindings = self.bind(run, &vm, spec, &history.allocated).await?;
        let mut cloud_init = spec.cloud_init.as_ref();
        let mut address_limit = spec.waits.address;
        let mut address_missing = false;
        let mut vetted = false;
        loop {
            witness.observed(&vm);
            bindings.loose_disks.extend(history.allocated.clone());
            let plan = plan(self.platform.rules(), &vm, spec, &bindings)?;
            let ready = plan.ready(self.platform.rules(), &vm);
            let just_started = history.done.last() == Some(&Action::Start) || vm.is_unfinished();
            if let Some(limit) = address_limit.take_if(|_| just_started && vm.status == Status::Running) {
                // Before the last step, so that a VM whose wait is killed can still be resumed.
                address_missing = !self.wait_for_address(&run.with_limit(limit), id).await?;
            } else if let Some(step) = ready.first() {
                if vm.status.is_passing() {
                    vm = self.settled(run, id).await?;
                    continue;
                }
                plan.guard(announced.unwrap_or(&self.leave_of_creation(spec)))?;
                if !std::mem::replace(&mut vetted, true) {
                    announced.map_or(Ok(()), |announced| plan.guard_scope(announced))?;
                    self.vet(run, &vm, &plan).await?;
                }
                if self.await_release(run, &ready, &history.allocated, spec.waits.detach).await? {
                    vm = self.observe(run, id).await?;
                    continue;
                }
                // The last moment before the first start, so that it can refer to the VM's devices.
                let is_equipped = matches!(&step.action, Action::Relabel(labels) if labels.mark.is_some());
                match cloud_init.take_if(|_| is_equipped && vm.awaits_first_start()) {
                    Some(cloud_init) => self.platform.initialize(run, &vm, cloud_init).await.map_err(|error| {
                        Failure::during("preparing its first boot")(error).about(Some(cloud_init.argument().into()))
                    })?,
                    None => self.take_steps(run, &vm, &ready, history).await?,
                }
            } else {
                return Ok(Converged { vm, address_missing });
            }
            vm = self.observe(run, id).await?;
        }
    }

    /// Performs steps that do not depend on each other. If one fails the others are seen to their end, so that nothing
    /// is under way when the run ends.
    pub(super) async fn take_steps(&self, run: &Run, vm: &Vm, steps: &[&Step], history: &mut History) -> Outcome<()> {
        for step in steps {
            // The platform's success was not one.
            if history.done.contains(&step.action) {
                let missing: String = step.changes.iter().map(|change| format!(": {}", change.sentence)).collect();
                let error =
                    Error::failed(format!("the platform reported success, but the change is not there{missing}"))
                        .with_hint("Look at the platform's log, and at whatever else manages this VM.");
                return Err(failure_of(step, error));
            }
            run.check_cancelled().map_err(|error| failure_of(step, error))?;
        }
        let outcomes = join_all(steps.iter().map(|step| self.perform(run, vm, &step.action))).await;
        let mut failures = Vec::new();
        for (step, outcome) in steps.iter().zip(outcomes) {
            match outcome {
                Ok(allocated) => {
                    history.allocated.extend(allocated);
                    history.done.push(step.action.clone());
                }
                Err(error) => {
                    history.failed.push(step.action.clone());
                    failures.push((step, error));
                }
            }
        }
        let mut failures = failures.into_iter();
        let Some((step, error)) = failures.next() else { return Ok(()) };
        let others = failures.filter(|(_, error)| error.kind() != ErrorKind::Cancelled).map(|(step, error)| {
            let what = step.changes.first().map_or(step.action.activity(), |change| &change.sentence);
            format!("\"{what}\" failed too: {}", error.chain())
        });
        Err(failure_of(step, error).with_aftermath(others.collect::<Vec<_>>().join(" ")))
    }

    /// Returns the alias and the id of the disk that it made, if any.
    async fn perform(&self, run: &Run, vm: &Vm, action: &Action) -> glebe_core::Result<Option<(String, String)>> {
        run.report(action.activity());
        match action {
            Action::CreateDisk(disk, _) => {
                Ok(Some((disk.alias.clone(), self.platform.allocate(run, &vm.id, disk).await?)))
            }
            _ => self.platform.perform(run, vm, action).await.map(|()| None),
        }
    }

    pub(super) async fn observe(&self, run: &Run, id: &str) -> Outcome<Vm> {
        let found = self.platform.observe(run, id).await;
        found.and_then(|vm| vm.ok_or_else(vanished)).map_err(Failure::during("reading it"))
    }

    /// The VM once the platform has ended what it was doing with it, or `None` if it is gone.
    pub(super) async fn settled_or_gone(&self, run: &Run, id: &str) -> Outcome<Option<Vm>> {
        let settled = wait(run, "the VM to settle", || async {
            let vm = self.platform.observe(run, id).await?;
            Ok(if vm.as_ref().is_some_and(|vm| vm.status.is_passing()) { Poll::Pending } else { Poll::Ready(vm) })
        });
        settled.await.map_err(Failure::during("reading it"))
    }

    pub(super) async fn settled(&self, run: &Run, id: &str) -> Outcome<Vm> {
        self.settled_or_gone(run, id).await?.ok_or_else(vanished).map_err(Failure::during("reading it"))
    }

    /// Whether the guest reported an address in time.
    async fn wait_for_address(&self, run: &Run, id: &str) -> Outcome<bool> {
        let reported = wait(run, "the guest to report an address", || async {
            Ok(Poll::when(!self.platform.observe(run, id).await?.ok_or_else(vanished)?.ip_addresses.is_empty()))
        });
        match reported.await {
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(false),
            other => other.map(|()| true).map_err(Failure::during("waiting for its address")),
        }
    }
}

fn failure_of(step: &Step, error: Error) -> Failure {
    Failure::during(step.action.activity())(error).about(step.changes.first().map(|change| change.subject.clone()))
}

fn vanished() -> Error {
    Error::new(ErrorKind::NotFound, "it no longer exists").with_hint("Somebody deleted it meanwhile. Plan again.")
}
