//! What this process has seen of all its resources, for the checks that no single one can make.

use std::collections::{HashMap, HashSet};

use glebe_tfplugin::{Diagnostic, Path, Result};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::report::owned_twice;

/// What the state says about deleting an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DeletionTerms {
    pub id: String,
    pub protected: bool,
    pub owned_disks: Vec<String>,
}

impl DeletionTerms {
    pub fn to_note(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    pub fn from_note(note: Option<String>) -> Option<Self> {
        serde_json::from_str(&note?).ok()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Disposition {
    Kept,
    Destroyed,
}

#[derive(Default)]
pub(crate) struct Registry(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    stored: HashMap<String, DeletionTerms>,
    /// By id, the type and the title of each object that was refreshed.
    refreshed: HashMap<String, (&'static str, String)>,
    planned: HashSet<String>,
    /// The ids of those that are planned to stay, under their present name.
    staying: HashSet<String>,
    /// By id, what the first resource to be planned does with its object.
    dispositions: HashMap<String, Disposition>,
    new_names: HashSet<String>,
    /// The titles of `glebe_disk` resources, by disk id.
    standalone_disks: HashMap<String, String>,
    /// The titles of VMs, by the id of each disk that they would delete.
    disk_owners: HashMap<String, String>,
    /// The titles of protected snapshots that stay, by the id of their VM.
    guarded_snapshots: HashMap<String, String>,
    /// The titles of VMs that are destroyed or replaced, by id.
    deleted_vms: HashMap<String, String>,
}

impl Registry {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock()
    }

    pub fn note_stored(&self, terms: DeletionTerms) {
        self.entries().stored.insert(terms.id.clone(), terms);
    }

    pub fn note_refreshed(&self, terms: DeletionTerms, type_name: &'static str, title: String) {
        self.entries().refreshed.insert(terms.id.clone(), (type_name, title));
        self.note_stored(terms);
    }

    /// What the state says of an object, once the client has loaded it. Nothing else tells a tainted object from a
    /// stranger's.
    pub fn stored(&self, id: &str) -> Option<DeletionTerms> {
        self.entries().stored.get(id).cloned()
    }

    pub fn is_refreshed(&self, id: &str) -> bool {
        self.entries().refreshed.contains_key(id)
    }

    /// Notes that some plan has dealt with this object.
    pub fn note_planned(&self, id: &str) {
        self.entries().planned.insert(id.to_owned());
    }

    pub fn note_staying(&self, id: &str) {
        self.entries().staying.insert(id.to_owned());
    }

    pub fn is_staying(&self, id: &str) -> bool {
        self.entries().staying.contains(id)
    }

    pub fn is_planned(&self, id: &str) -> bool {
        self.entries().planned.contains(id)
    }

    /// The objects of this type that were refreshed and have not been planned, with their titles.
    pub fn unplanned(&self, type_name: &str) -> Vec<(DeletionTerms, String)> {
        let entries = self.entries();
        let waiting =
            entries.refreshed.iter().filter(|(id, (of, _))| *of == type_name && !entries.planned.contains(*id));
        waiting.filter_map(|(id, (_, title))| Some((entries.stored.get(id)?.clone(), title.clone()))).collect()
    }

    /// Keeps an object that was imported beside an older record of it from being deleted with that record.
    pub fn note_disposition(&self, id: &str, disposition: Disposition, title: &str) -> Result<()> {
        if *self.entries().dispositions.entry(id.to_owned()).or_insert(disposition) == disposition {
            return Ok(());
        }
        let summary = format!("The {title} is in the state twice, and would be both kept and deleted");
        let detail = "Forget the record that is no longer configured:\n  terraform state rm <old resource address>";
        Err(Diagnostic::error(summary, detail).into())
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

    /// Notes that a protected snapshot of this VM stays. Whichever of it and the VM's deletion is planned second fails.
    pub fn guard_snapshot(&self, vm_id: &str, title: String) -> Result<()> {
        let mut entries = self.entries();
        entries.guarded_snapshots.insert(vm_id.to_owned(), title);
        entries.check_snapshots(vm_id)
    }

    /// Notes that this VM is deleted, and its snapshots with it.
    pub fn note_vm_deletion(&self, id: &str, title: String) -> Result<()> {
        let mut entries = self.entries();
        entries.deleted_vms.insert(id.to_owned(), title);
        entries.check_snapshots(id)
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
    fn check_snapshots(&self, vm_id: &str) -> Result<()> {
        let Some((snapshot, vm)) = self.guarded_snapshots.get(vm_id).zip(self.deleted_vms.get(vm_id)) else {
            return Ok(());
        };
        let summary = format!("Cannot delete {vm}: {snapshot} would go with it, and is delete-protected");
        let detail = "If you mean it, apply `delete_protected = false` to the snapshot first, as a change of its own.";
        Err(Diagnostic::error(summary, detail).into())
    }

    fn check_disk(&self, id: &str) -> Result<()> {
        let Some((disk, vm)) = self.standalone_disks.get(id).zip(self.disk_owners.get(id)) else { return Ok(()) };
        Err(owned_twice(disk, vm))
    }
}
