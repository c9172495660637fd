//! What this process has seen of all its resources, for the checks that no single one can make.

use std::collections::{HashMap, HashSet};

use glebe_tfplugin::{Diagnostic, Diagnostics, Path, Result, is_client_skipping_refresh};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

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

/// An object as its refresh left it, or as it was loaded by a client that does not refresh.
#[derive(Clone)]
pub(crate) struct Refreshed {
    pub terms: DeletionTerms,
    pub title: String,
    pub at: Instant,
    pub is_read: bool,
    type_name: &'static str,
}

#[derive(Default)]
pub(crate) struct Registry(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    stored: HashMap<String, DeletionTerms>,
    refreshed: HashMap<String, Refreshed>,
    /// The ids of those that have had a plan of their own, which a tainted one never has.
    planned: HashSet<String>,
    /// The ids of those whose deletion the plan of a new object has told of.
    announced: HashSet<String>,
    /// By id, those that a new object of their name counts on replacing or finishing, with its error if they stay.
    claimed: HashMap<String, Diagnostics>,
    /// The ids of those that are planned to stay, under their present name.
    staying: HashSet<String>,
    /// By id, what the first resource to be planned does with its object.
    dispositions: HashMap<String, Disposition>,
    created: HashSet<String>,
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

    /// Notes an object of the state, when the client loads it and again once it `is_read` from its platform.
    pub fn note_stored(&self, terms: DeletionTerms, type_name: &'static str, title: String, is_read: bool) {
        let mut entries = self.entries();
        entries.stored.insert(terms.id.clone(), terms.clone());
        if is_read || is_client_skipping_refresh() {
            entries
                .refreshed
                .insert(terms.id.clone(), Refreshed { terms, title, at: Instant::now(), is_read, type_name });
        }
    }

    /// What the state says of an object, once the client has loaded it. Nothing else tells a tainted object from a
    /// stranger's.
    pub fn stored(&self, id: &str) -> Option<DeletionTerms> {
        self.entries().stored.get(id).cloned()
    }

    pub fn is_refreshed(&self, id: &str) -> bool {
        self.entries().refreshed.get(id).is_some_and(|refreshed| refreshed.is_read)
    }

    pub fn refreshed_at(&self, id: &str) -> Option<Instant> {
        self.entries().refreshed.get(id).map(|refreshed| refreshed.at)
    }

    /// Notes that the client has planned this object's update or its destruction.
    pub fn note_planned(&self, id: &str) {
        self.entries().planned.insert(id.to_owned());
    }

    /// Notes that a plan tells of this object's deletion. Returns whether it is the first to do so.
    pub fn announce(&self, id: &str) -> bool {
        self.entries().announced.insert(id.to_owned())
    }

    pub fn is_announced(&self, id: &str) -> bool {
        self.entries().announced.contains(id)
    }

    /// Notes that this object keeps its name. Whichever of it and a new one of that name is planned second fails.
    pub fn note_staying(&self, id: &str) -> Result<()> {
        let mut entries = self.entries();
        entries.staying.insert(id.to_owned());
        entries.claimed.get(id).cloned().map_or(Ok(()), Err)
    }

    /// Notes that a new object replaces or finishes this one of its name, and fails with `refusal` if that stays.
    pub fn claim_namesake(&self, id: &str, refusal: Diagnostics) -> Result<()> {
        let mut entries = self.entries();
        if entries.staying.contains(id) {
            return Err(refusal);
        }
        entries.claimed.insert(id.to_owned(), refusal);
        Ok(())
    }

    pub fn is_planned(&self, id: &str) -> bool {
        self.entries().planned.contains(id)
    }

    /// The objects of this type that were refreshed and have not been planned.
    pub fn unplanned(&self, type_name: &str) -> Vec<Refreshed> {
        let entries = self.entries();
        let is_waiting = |it: &&Refreshed| it.type_name == type_name && !entries.planned.contains(&it.terms.id);
        entries.refreshed.values().filter(is_waiting).cloned().collect()
    }

    /// Keeps an object that was imported beside an older record of it from being deleted with that record.
    pub fn note_disposition(&self, id: &str, disposition: Disposition, title: &str) -> Result<()> {
        if *self.entries().dispositions.entry(id.to_owned()).or_insert(disposition) == disposition {
            return Ok(());
        }
        let summary = format!("The {title} is in the state twice, and would be both kept and deleted");
        let detail = "Forget the record that is no longer configured:\n  terraform state rm <old resource address>\n\
                      If that is a deposed object, as `create_before_destroy` leaves one, both have one address. Then:\n  \
                      terraform state rm <resource address>\n  terraform import <resource address> <id>";
        Err(Diagnostic::error(summary, detail).into())
    }

    /// Notes that a creation has ended with this object, which may be the half-made one that it was to replace.
    pub fn note_created(&self, id: &str) {
        self.entries().created.insert(id.to_owned());
    }

    pub fn is_created(&self, id: &str) -> bool {
        self.entries().created.contains(id)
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
