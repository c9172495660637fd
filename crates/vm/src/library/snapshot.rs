//! A snapshot of a VM. It is taken and deleted, and never changed. Only an operator's order restores one.
//!
//! A snapshot's text cannot be edited, so it carries no mark. Its description is its name within its VM.

use std::collections::HashSet;

use async_trait::async_trait;
use glebe_core::text::{quoted_list, suggest};
use glebe_core::{Error, Impact, Poll, Result, Run, wait};
use glebe_reconcile::{Created, Kind, Namesake, Plan, Reconcile, Relation, Stage, only_match};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{offered, source_vm};
use crate::plan::{Change, check_description, reject_any, same_text};
use crate::{Argument, Failure, Named, Outcome, Power, Problem, Site, Vm};

/// A platform's snapshots.
#[async_trait]
pub trait Snapshots: Send + Sync {
    /// Those of the VM. A VM that certainly does not exist has none.
    async fn list(&self, run: &Run, vm_id: &str) -> Result<Vec<Snapshot>>;

    /// The ids and aliases of the disks in a snapshot that is ready.
    async fn disks(&self, run: &Run, vm_id: &str, id: &str) -> Result<Vec<Named>>;

    /// Why such a snapshot of `vm` cannot be taken, and what to do. `disk_ids` is `None` for all disks.
    async fn objection(
        &self,
        _: &Run,
        _vm: &Vm,
        _memory: bool,
        _disk_ids: Option<&[String]>,
    ) -> Result<Option<Problem>> {
        Ok(None)
    }

    /// Takes exactly one snapshot, whatever others have its description, and returns its id.
    async fn take(&self, run: &Run, new: &NewSnapshot<'_>, accepted: Created<'_>) -> Result<String>;

    /// Deletes a snapshot and keeps the VM's present data. One that is gone already is no error.
    async fn delete(&self, run: &Run, vm_id: &str, id: &str) -> Result<()>;

    /// What reverting `vm` to this snapshot would cost beyond its present data, a sentence for each. It writes nothing.
    async fn cost_of_reverting(&self, run: &Run, vm: &Vm, id: &str) -> Result<Vec<String>>;

    /// Puts the VM's disks and settings back as the snapshot has them.
    async fn revert(&self, run: &Run, vm: &Vm, id: &str) -> Result<()>;

    /// Says that the plan being made deletes this snapshot, so that it is no objection to what is planned after it.
    fn expect_deletion(&self, _id: &str) {}
}

/// The ids of the snapshots that the plan being made deletes.
#[derive(Default)]
pub struct PlannedDeletions(Mutex<HashSet<String>>);

impl PlannedDeletions {
    /// Adds one.
    pub fn insert(&self, id: &str) {
        self.0.lock().insert(id.into());
    }

    /// Whether the plan deletes that snapshot.
    pub fn contains(&self, id: &str) -> bool {
        self.0.lock().contains(id)
    }
}

/// A snapshot as a platform lists it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Snapshot {
    /// The platform's id.
    pub id: String,
    /// What it is called.
    pub description: String,
    /// Whether it holds the guest's memory.
    pub has_memory: bool,
    /// False while it is being taken or deleted.
    pub is_ready: bool,
}

/// A snapshot with what a listing leaves out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taken {
    /// Of which VM.
    pub vm_id: String,
    /// What the platform lists.
    pub snapshot: Snapshot,
    /// The ids and aliases of its disks, as they were when it was first seen ready.
    pub disks: Option<Vec<Named>>,
}

/// A snapshot to take.
#[derive(Debug)]
pub struct NewSnapshot<'a> {
    /// Of which VM.
    pub vm_id: &'a str,
    /// What to call it.
    pub description: &'a str,
    /// Whether to save the guest's memory.
    pub memory: bool,
    /// The disks to include, unless that is all of them.
    pub disk_ids: Option<Vec<String>>,
}

/// What a user asks of a snapshot. Whatever is `None` is left out, or not known yet.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// Of which VM.
    pub vm_id: Option<String>,
    /// What to call it.
    pub description: Option<String>,
    /// Whether to save the guest's memory.
    pub memory: bool,
    /// The aliases or ids of the disks to include, unless that is all of them.
    pub disks: Option<Vec<String>>,
}

impl Spec {
    /// What taking it does, as far as it is known.
    pub fn changes(&self) -> Vec<Change> {
        let taking = |description| Change::live(Argument::Description, format!("take snapshot `{description}`"));
        let pause = || Change::new(Argument::Memory, Impact::Disruptive, "pause the guest while its memory is saved");
        self.description.iter().map(taking).chain(self.memory.then(pause)).collect()
    }
}

/// The work on the snapshots of one VM.
pub struct Store<'a> {
    site: &'a dyn Site,
    pub(crate) snapshots: &'a dyn Snapshots,
    run: &'a Run,
    vm_id: String,
}

impl<'a> Store<'a> {
    /// The snapshots of the VM with this id, if `site` has such. A spec and an import name their VM themselves.
    pub fn open(site: &'a dyn Site, run: &'a Run, vm_id: &str) -> Outcome<Self> {
        let snapshots = offered(site, site.library().snapshots(), "snapshots", Argument::Vm)?;
        Ok(Self { site, snapshots, run, vm_id: vm_id.into() })
    }

    async fn list(&self, vm_id: &str) -> Outcome<Vec<Snapshot>> {
        self.snapshots.list(self.run, vm_id).await.map_err(Failure::during("listing the VM's snapshots"))
    }

    /// Checks as much of a new snapshot's spec as is given, and returns the ids of the disks that it names.
    pub async fn check(&self, spec: &Spec) -> Outcome<Option<Vec<String>>> {
        let text = spec.description.as_deref();
        let mut problems =
            Vec::from_iter(text.and_then(|text| check_description(self.site.rules(), text, Argument::Description)));
        if text.is_some_and(|text| text.trim().is_empty()) {
            problems.push(Problem::new(Argument::Description, "`description` is empty", "Say what it is for."));
        }
        let Some(vm_id) = &spec.vm_id else { return reject_any(problems).map(|()| None) };
        let vm = source_vm(self.site, self.run, vm_id).await?;
        if spec.memory && vm.status.power() != Power::Running {
            let message = format!("VM `{}` is {}, so it has no memory to save", vm.name, vm.status);
            problems.push(Problem::new(Argument::Memory, message, "Start it first, or leave `memory` out."));
        }
        let disks: Vec<_> =
            vm.disks.iter().map(|have| Named { id: have.disk.id.clone(), name: have.disk.alias.clone() }).collect();
        let chosen = spec.disks.as_ref().map(|keys| choose(&disks, keys)).transpose();
        let chosen = chosen.map_err(|problem| problems.push(problem)).unwrap_or_default();
        let objection = self.snapshots.objection(self.run, &vm, spec.memory, chosen.as_deref()).await;
        problems.extend(objection.map_err(Failure::during("checking its VM"))?);
        reject_any(problems).map(|()| chosen)
    }
}

#[async_trait]
impl Reconcile for Store<'_> {
    type Argument = Argument;
    type Spec = Spec;
    type Observed = Taken;
    type Action = std::convert::Infallible;

    fn run(&self) -> &Run {
        self.run
    }

    async fn observe(&self, id: &str, earlier: Option<&Taken>) -> Outcome<Option<Taken>> {
        let found = self.list(&self.vm_id).await?.into_iter().find(|snapshot| snapshot.id == id);
        let Some(snapshot) = found else { return Ok(None) };
        let mut disks = earlier.and_then(|earlier| earlier.disks.clone());
        if disks.is_none() && snapshot.is_ready {
            disks = Some(
                self.snapshots.disks(self.run, &self.vm_id, id).await.map_err(Failure::during("listing its disks"))?,
            );
        }
        Ok(Some(Taken { vm_id: self.vm_id.clone(), snapshot, disks }))
    }

    fn plan(&self, _: &Taken, _: &Spec) -> Outcome<Plan<Self::Action, Argument>> {
        Ok(Plan::default())
    }

    async fn perform(&self, _: &Taken, _: &Spec, action: &Self::Action) -> Outcome<()> {
        match *action {}
    }
}

#[async_trait]
impl Kind for Store<'_> {
    fn key(&self) -> Argument {
        Argument::Description
    }

    fn id<'a>(&self, have: &'a Taken) -> &'a str {
        &have.snapshot.id
    }

    async fn find(&self, vm_and_key: &str) -> Outcome<Taken> {
        let Some((vm, key)) = vm_and_key.split_once('/') else {
            let hint = "Write it as VM/SNAPSHOT, with the VM's name or id and the snapshot's description or id.";
            return Err(Failure::at(Argument::Vm, "it names no VM", hint));
        };
        let vm_id = self.site.find(self.run, vm).await?.id;
        let all = wait(self.run, "the VM's snapshots to be ready", || async {
            let all = self.snapshots.list(self.run, &vm_id).await?;
            Ok(if all.iter().all(|snapshot| snapshot.is_ready) { Poll::Ready(all) } else { Poll::Pending })
        })
        .await?;
        let found = all.iter().filter(|have| have.id == key || same_text(&have.description, key)).cloned().collect();
        let names = all.iter().map(|snapshot| snapshot.description.as_str());
        let snapshot = only_match(("snapshot", self.key()), key, found, |it: &Snapshot| &it.id, names)?;
        Ok(Taken { vm_id, snapshot, disks: None })
    }

    async fn namesakes(&self, spec: &Spec) -> Outcome<Vec<Namesake>> {
        let (Some(vm_id), Some(description)) = (&spec.vm_id, &spec.description) else { return Ok(Vec::new()) };
        let found = self.list(vm_id).await?.into_iter().filter(|have| same_text(&have.description, description));
        Ok(found.map(|have| Namesake { id: have.id, relation: Relation::Conflicting }).collect())
    }

    async fn check_creation(&self, spec: &Spec, _: &[String], stage: Stage) -> Outcome<()> {
        // Taking it checks for itself.
        if stage == Stage::Apply { Ok(()) } else { self.check(spec).await.map(drop) }
    }

    /// Others may have its description.
    async fn add(&self, spec: &Spec, created: Created<'_>) -> Outcome<String> {
        let disk_ids = self.check(spec).await?;
        let (Some(vm_id), Some(description)) = (&spec.vm_id, &spec.description) else {
            return Err(Failure::at(Argument::Vm, "a snapshot needs a VM and a description", ""));
        };
        let taking = || Failure::during("taking it");
        self.run.check_cancelled().map_err(taking())?;
        let new = NewSnapshot { vm_id, description, memory: spec.memory, disk_ids };
        let id = self.snapshots.take(self.run, &new, created).await.map_err(taking())?;
        let snapshot = self.list(vm_id).await?.into_iter().find(|have| have.id == id).ok_or_else(Failure::vanished)?;
        if spec.memory && !snapshot.has_memory {
            let error = Error::failed("the platform saved the disks, but not the memory");
            return Err(taking()(error).about(Some(Argument::Memory.into())));
        }
        Ok(id)
    }

    /// The client plans a destroy in its order, so the VM comes later and finds its disks free to be detached.
    async fn check_deletion(&self, id: &str, _: Option<&Taken>) -> Outcome<()> {
        self.snapshots.expect_deletion(id);
        Ok(())
    }

    async fn remove(&self, have: &Taken) -> Outcome<()> {
        Ok(self.snapshots.delete(self.run, &have.vm_id, &have.snapshot.id).await?)
    }
}

/// The ids of the disks that these aliases or ids name, sorted.
pub fn choose(disks: &[Named], keys: &[String]) -> std::result::Result<Vec<String>, Problem> {
    let problem = |message: String, hint: String| Problem::new(Argument::SnapshotDisks, message, hint);
    let one = |key: &String| {
        let found: Vec<_> = disks.iter().filter(|disk| disk.id == *key || same_text(&disk.name, key)).collect();
        match found.as_slice() {
            [only] => Ok(only.id.clone()),
            [] => Err(problem(
                format!("the VM has no disk `{key}`"),
                suggest(key, disks.iter().map(|disk| disk.name.as_str())),
            )),
            several => Err(problem(
                format!("{} of the VM's disks are called `{key}`", several.len()),
                format!("Choose by id: {}.", quoted_list(several.iter().map(|disk| &disk.id))),
            )),
        }
    };
    let mut ids = keys.iter().map(one).collect::<std::result::Result<Vec<_>, _>>()?;
    ids.sort();
    ids.dedup();
    Ok(ids)
}
