//! A snapshot of a VM. It is taken and deleted, never changed and never restored.
//!
//! A snapshot's text cannot be edited, so it carries no mark. Its description is its name within its VM.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use glebe_core::text::{quoted_list, suggest};
use glebe_core::{Error, Impact, Poll, Result, Run, wait};

use super::{Accepted, offered, source_vm, vanished};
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
    async fn take(&self, run: &Run, new: &NewSnapshot<'_>, accepted: Accepted<'_>) -> Result<String>;

    /// Deletes a snapshot and keeps the VM's present data. One that is gone already is no error.
    async fn delete(&self, run: &Run, vm_id: &str, id: &str) -> Result<()>;

    /// Says that the plan being made deletes this snapshot, so that it is no objection to what is planned after it.
    fn expect_deletion(&self, _id: &str) {}
}

/// The ids of the snapshots that the plan being made deletes.
#[derive(Default)]
pub struct Doomed(Mutex<HashSet<String>>);

impl Doomed {
    /// Adds one.
    pub fn insert(&self, id: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(id.into());
    }

    /// Whether the plan deletes that snapshot.
    pub fn contains(&self, id: &str) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains(id)
    }
}

/// A snapshot as a platform lists it.
#[derive(Clone, Debug, PartialEq)]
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

/// The work on a site's snapshots.
pub struct Store<'a> {
    site: &'a dyn Site,
    snapshots: &'a dyn Snapshots,
    run: &'a Run,
}

impl<'a> Store<'a> {
    /// The snapshots of `site`, if it has such.
    pub fn open(site: &'a dyn Site, run: &'a Run) -> Outcome<Self> {
        Ok(Self { site, snapshots: offered(site, site.library().snapshots(), "snapshots", Argument::Vm)?, run })
    }

    async fn list(&self, vm_id: &str) -> Outcome<Vec<Snapshot>> {
        self.snapshots.list(self.run, vm_id).await.map_err(Failure::during("listing the VM's snapshots"))
    }

    /// The VM's snapshot with this id. `None` means that it certainly does not exist.
    pub async fn get(&self, vm_id: &str, id: &str) -> Outcome<Option<Snapshot>> {
        Ok(self.list(vm_id).await?.into_iter().find(|snapshot| snapshot.id == id))
    }

    /// The ids and aliases of the disks in a snapshot.
    pub async fn disks(&self, vm_id: &str, id: &str) -> Outcome<Vec<Named>> {
        self.snapshots.disks(self.run, vm_id, id).await.map_err(Failure::during("listing its disks"))
    }

    /// The VM's one snapshot with this id or description, once it is ready.
    pub async fn find(&self, vm_id: &str, key: &str) -> Outcome<Snapshot> {
        let settled = wait(self.run, "the VM's snapshots to be ready", || async {
            let all = self.snapshots.list(self.run, vm_id).await?;
            Ok(if all.iter().all(|snapshot| snapshot.is_ready) { Poll::Ready(all) } else { Poll::Pending })
        });
        let all = settled.await.map_err(Failure::during("looking for it"))?;
        let found: Vec<_> = all.iter().filter(|have| have.id == key || same_text(&have.description, key)).collect();
        let (message, hint) = match found.as_slice() {
            [only] => return Ok((*only).clone()),
            [] => (
                "the VM has no snapshot of that description or id".into(),
                suggest(key, all.iter().map(|snapshot| snapshot.description.as_str())),
            ),
            several => (
                format!("{} of the VM's snapshots have that description", several.len()),
                format!("Choose one by its id: {}.", quoted_list(several.iter().map(|snapshot| &snapshot.id))),
            ),
        };
        Err(Problem::new(Argument::Description, message, hint).into())
    }

    /// The VM's snapshots that have the spec's description.
    pub async fn namesakes(&self, spec: &Spec) -> Outcome<Vec<Snapshot>> {
        let (Some(vm_id), Some(description)) = (&spec.vm_id, &spec.description) else { return Ok(Vec::new()) };
        Ok(self.list(vm_id).await?.into_iter().filter(|have| same_text(&have.description, description)).collect())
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

    /// Takes one snapshot and reads it back. Others may have its description.
    pub async fn take(&self, spec: &Spec, created: Accepted<'_>) -> Outcome<Snapshot> {
        let disk_ids = self.check(spec).await?;
        let (Some(vm_id), Some(description)) = (&spec.vm_id, &spec.description) else {
            return Err(Problem::new(Argument::Vm, "a snapshot needs a VM and a description", "").into());
        };
        let taking = || Failure::during("taking it");
        self.run.check_cancelled().map_err(taking())?;
        let new = NewSnapshot { vm_id, description, memory: spec.memory, disk_ids };
        let id = self.snapshots.take(self.run, &new, created).await.map_err(taking())?;
        let snapshot = self.get(vm_id, &id).await?.ok_or_else(vanished)?;
        if spec.memory && !snapshot.has_memory {
            let error = Error::failed("the platform saved the disks, but not the memory");
            return Err(taking()(error).about(Some(Argument::Memory.into())));
        }
        Ok(snapshot)
    }

    /// Takes a snapshot, unless the VM has one of its description.
    pub async fn create(&self, spec: &Spec, created: Accepted<'_>) -> Outcome<Snapshot> {
        if let Some(rival) = self.namesakes(spec).await?.first() {
            let message = format!("a snapshot of that description has appeared, with id {}", rival.id);
            return Err(Problem::new(Argument::Description, message, "Plan again.").into());
        }
        self.take(spec, created).await
    }

    /// See [`Snapshots::expect_deletion`].
    pub fn expect_deletion(&self, id: &str) {
        self.snapshots.expect_deletion(id);
    }

    /// Deletes a snapshot. One that is gone already is no error.
    pub async fn delete(&self, vm_id: &str, id: &str) -> Outcome<()> {
        self.snapshots.delete(self.run, vm_id, id).await.map_err(Failure::during("deleting it"))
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
