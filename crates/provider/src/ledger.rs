//! What this process has seen of all its resources, for the checks that no single one can make.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use glebe_tfplugin::{Diagnostic, Path, Result};
use serde::{Deserialize, Serialize};

/// What the state says about deleting an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Custody {
    pub id: String,
    pub protected: bool,
    pub owned_disks: Vec<String>,
}

impl Custody {
    pub fn to_note(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    pub fn from_note(note: Option<String>) -> Option<Self> {
        serde_json::from_str(&note?).ok()
    }
}

#[derive(Default)]
pub(crate) struct Ledger(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    refreshed: HashMap<String, Custody>,
    new_names: HashSet<String>,
    /// The titles of `glebe_disk` resources, by disk id.
    standalone_disks: HashMap<String, String>,
    /// The titles of VMs, by the id of each disk that they would delete.
    disk_owners: HashMap<String, String>,
}

impl Ledger {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_refreshed(&self, custody: Custody) {
        self.entries().refreshed.insert(custody.id.clone(), custody);
    }

    /// What the state says of an object, if it was refreshed. Nothing else tells a tainted object from a stranger's.
    pub fn refreshed(&self, id: &str) -> Option<Custody> {
        self.entries().refreshed.get(id).cloned()
    }

    /// Keeps two resources of one name from each taking the other's half-made object for its own earlier try.
    pub fn claim_name(&self, what: String, argument: &str) -> Result<()> {
        let summary = format!("Cannot create {what}: another resource creates one of that {argument} too");
        if self.entries().new_names.insert(what) {
            return Ok(());
        }
        Err(Diagnostic::error(summary, format!("Give each its own `{argument}`.")).at(Path::root(argument)).into())
    }

    /// Notes that a `glebe_disk` manages this disk. Whichever of it and an owning VM is planned second fails.
    pub fn claim_disk(&self, id: &str, title: String) -> Result<()> {
        let mut entries = self.entries();
        entries.standalone_disks.insert(id.to_owned(), title);
        entries.check_disk(id)
    }

    /// Notes that a VM would delete these disks.
    pub fn claim_owned_disks(&self, ids: &[String], title: &str) -> Result<()> {
        let mut entries = self.entries();
        ids.iter().try_for_each(|id| {
            entries.disk_owners.insert(id.clone(), title.to_owned());
            entries.check_disk(id)
        })
    }
}

impl Entries {
    fn check_disk(&self, id: &str) -> Result<()> {
        let Some((disk, vm)) = self.standalone_disks.get(id).zip(self.disk_owners.get(id)) else { return Ok(()) };
        let summary = format!("The {disk} is a resource of its own, but {vm} would delete it");
        let detail =
            "Declare it in the VM with `disk_attachment { id = … }` and apply that. Then the VM no longer owns it.";
        Err(Diagnostic::error(summary, detail).into())
    }
}
