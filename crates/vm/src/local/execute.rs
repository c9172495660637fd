//! A VM's part in the one loop: what it waits for between steps, and which steps run together.

use std::time::Duration;

use async_trait::async_trait;
use glebe_core::{ErrorKind, Poll, Run, wait};
use glebe_reconcile::{Permission, Reconcile, Stage, converge};
use parking_lot::Mutex;

use super::LocalSite;
use crate::plan::{Bindings, Change, LooseDisks, Plan, Step, must_wait, narrow, plan};
use crate::{Action, Argument, CloudInit, Converged, Failure, Outcome, Status, Vm, VmSpec, Witness};

/// What one run has done to a VM so far.
pub(super) type History = glebe_reconcile::History<Action>;

/// Why a VM is brought to a spec, and so what may be done to it.
pub(super) enum Purpose<'a> {
    /// An update does only what was announced.
    Update(&'a [Change]),
    /// A creation may do anything that is live. It has made these disks already.
    Creation(LooseDisks),
}

/// The work on one VM towards one spec.
struct Execution<'a> {
    site: &'a LocalSite,
    run: &'a Run,
    witness: &'a dyn Witness,
    is_creation: bool,
    detach_limit: Duration,
    progress: Mutex<Progress<'a>>,
}

struct Progress<'a> {
    bindings: Bindings,
    /// The disks that this run has made, which nobody else can hold.
    allocated: LooseDisks,
    /// Until it is stored.
    cloud_init: Option<&'a CloudInit>,
    /// Until the guest's address has been waited for.
    address_limit: Option<Duration>,
    address_missing: bool,
}

#[async_trait]
impl Reconcile for Execution<'_> {
    type Argument = Argument;
    type Spec = VmSpec;
    type Observed = Vm;
    type Action = Action;

    fn run(&self) -> &Run {
        self.run
    }

    async fn observe(&self, id: &str, _: Option<&Vm>) -> Outcome<Option<Vm>> {
        Ok(Some(self.site.observe(self.run, id).await?).inspect(|vm| self.witness.observed(vm)))
    }

    fn plan(&self, vm: &Vm, spec: &VmSpec) -> Outcome<Plan> {
        plan(self.site.platform.rules(), vm, spec, &self.progress.lock().bindings)
    }

    fn waits_for(&self, vm: &Vm, later: &Action, earlier: &Action) -> bool {
        must_wait(self.site.platform.rules(), vm, later, earlier)
    }

    /// One step may bring about others, such as the plugging of a NIC that it unplugged. The clearing of Glebe's own
    /// mark is listed under the VM's name.
    fn is_implied(&self, change: &Change, has_begun: bool) -> bool {
        self.is_creation || has_begun || change.subject.argument == Argument::Name
    }

    async fn settle(&self, vm: &Vm, done: &[Action], has_work: bool) -> Outcome<bool> {
        // Before the last step, so that a VM whose wait is killed can still be resumed.
        let has_just_started =
            (done.last() == Some(&Action::Start) || vm.is_unfinished()) && vm.status == Status::Running;
        let address_limit = self.progress.lock().address_limit.take_if(|_| has_just_started);
        if let Some(limit) = address_limit {
            let is_reported = self.site.wait_for_address(&self.run.with_limit(limit), &vm.id).await?;
            self.progress.lock().address_missing = !is_reported;
            return Ok(true);
        }
        self.site.await_rest(self.run, vm, has_work).await
    }

    async fn vet(&self, vm: &Vm, _: &VmSpec, plan: &Plan, _: Stage) -> Outcome<()> {
        self.site.vet(self.run, vm, plan).await
    }

    async fn prepare(&self, vm: &Vm, steps: &[&Step]) -> Outcome<bool> {
        let allocated = self.progress.lock().allocated.clone();
        if self.site.await_release(self.run, steps, &allocated, self.detach_limit).await? {
            return Ok(true);
        }
        // The mark changes when all devices are in place, and the guest's settings may refer to those.
        let has_all_devices = |step: &&Step| matches!(&step.action, Action::Relabel(labels) if labels.mark.is_some());
        let is_due = steps.first().is_some_and(has_all_devices) && vm.awaits_first_start();
        let Some(cloud_init) = self.progress.lock().cloud_init.take_if(|_| is_due) else { return Ok(false) };
        let stored = self.site.platform.initialize(self.run, vm, cloud_init).await;
        stored.map(|()| true).map_err(|error| {
            Failure::during("preparing its first boot")(error).about(Some(cloud_init.argument().into()))
        })
    }

    fn activity(&self, action: &Action) -> Option<&'static str> {
        Some(action.activity())
    }

    async fn perform(&self, vm: &Vm, _: &VmSpec, action: &Action) -> Outcome<()> {
        let Action::CreateDisk(disk, _) = action else {
            return Ok(self.site.platform.perform(self.run, vm, action).await?);
        };
        let id = self.site.platform.allocate(self.run, &vm.id, disk).await?;
        let mut progress = self.progress.lock();
        progress.bindings.loose_disks.insert(disk.alias.clone(), id.clone());
        progress.allocated.insert(disk.alias.clone(), id);
        Ok(())
    }
}

impl LocalSite {
    pub(super) async fn execute(
        &self,
        run: &Run,
        id: &str,
        spec: &VmSpec,
        purpose: Purpose<'_>,
        witness: &dyn Witness,
    ) -> Outcome<Converged> {
        let (before, is_creation) = (self.observe(run, id).await?, matches!(purpose, Purpose::Creation(_)));
        let (spec, announced, allocated) = match purpose {
            Purpose::Update(announced) => (narrow(spec, &before, announced), announced.to_vec(), LooseDisks::new()),
            Purpose::Creation(disks) => (spec.clone(), self.allowed_at_creation(spec), disks),
        };
        let mut bindings = self.bind(run, &before, &spec, &allocated).await?;
        bindings.loose_disks.extend(allocated.clone());
        witness.observed(&before);

        let (cloud_init, address_limit) = (spec.cloud_init.as_ref(), spec.waits.address);
        let progress = Mutex::new(Progress { bindings, allocated, cloud_init, address_limit, address_missing: false });
        let execution = Execution { site: self, run, witness, is_creation, detach_limit: spec.waits.detach, progress };
        let (permission, mut history) = (Permission::Announced(&announced), History::default());
        let outcome = converge(&execution, (id, before.clone()), &spec, permission, &mut history).await;
        match outcome.and_then(|vm| vm.ok_or_else(Failure::vanished)) {
            Ok(vm) => Ok(Converged { vm, address_missing: execution.progress.lock().address_missing }),
            Err(failure) => Err(self.recover(run, &before, &history, failure, witness).await),
        }
    }

    pub(super) async fn observe(&self, run: &Run, id: &str) -> Outcome<Vm> {
        self.platform.observe(run, id).await.map_err(Failure::during("reading it"))?.ok_or_else(Failure::vanished)
    }

    /// Waits while the platform is busy with a VM that there is work for. Returns whether it was.
    async fn await_rest(&self, run: &Run, vm: &Vm, has_work: bool) -> Outcome<bool> {
        if has_work && vm.status.is_passing() { self.settled(run, &vm.id).await.map(|_| true) } else { Ok(false) }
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
        self.settled_or_gone(run, id).await?.ok_or_else(Failure::vanished)
    }

    /// Whether the guest reported an address in time. A VM that is gone ends the wait too.
    async fn wait_for_address(&self, run: &Run, id: &str) -> Outcome<bool> {
        let reported = wait(run, "the guest to report an address", || async {
            Ok(Poll::when(self.platform.observe(run, id).await?.is_none_or(|vm| !vm.ip_addresses.is_empty())))
        });
        match reported.await {
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(false),
            other => other.map(|()| true).map_err(Failure::during("waiting for its address")),
        }
    }
}
