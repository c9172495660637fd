//! Which VM of this run has or wants each disk and address. No VM can see that of another.
//!
//! Invariant: the client plans resources in any order, so whichever of two rivals comes second finds the first.

use std::collections::HashMap;
use std::net::IpAddr;

use glebe_tfplugin::{Diagnostic, Result};
use parking_lot::{Mutex, MutexGuard};

/// Something that only one VM can have.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Disk(String),
    Mac(String),
    /// On the network with this id.
    Address(String, IpAddr),
}

#[derive(Clone)]
pub(crate) struct Occupant {
    /// A new VM has none.
    pub id: Option<String>,
    pub title: String,
}

#[derive(Default)]
pub(crate) struct Occupancy(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// With each VM, whether it has yet to get the place.
    claims: HashMap<Place, Vec<(Occupant, bool)>>,
    /// By disk id, the VM that has it now, whether or not it keeps it.
    holders: HashMap<String, Occupant>,
    /// The titles of the disks that are replaced, by id.
    replaced_disks: HashMap<String, String>,
}

impl Occupancy {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock()
    }

    /// Returns the title of a rival. VMs that both have the place already are none: the platform has allowed that.
    pub fn claim(&self, place: Place, vm: &Occupant, is_new: bool) -> Option<String> {
        let mut entries = self.entries();
        let claims = entries.claims.entry(place).or_default();
        let rival = claims.iter().find(|(other, wants)| (is_new || *wants) && (vm.id.is_none() || other.id != vm.id));
        let rival = rival.map(|(other, _)| other.title.clone());
        claims.push((vm.clone(), is_new));
        rival
    }

    /// Forgets a VM that was planned as an update and turns out to be replaced.
    pub fn vacate(&self, id: &str) {
        let stays = |vm: &Occupant| vm.id.as_deref() != Some(id);
        let mut entries = self.entries();
        entries.claims.values_mut().for_each(|claims| claims.retain(|(vm, _)| stays(vm)));
        entries.holders.retain(|_, vm| stays(vm));
    }

    /// Notes that the disk is attached to a VM which stays.
    pub fn hold_disk(&self, id: &str, vm: &Occupant) -> Result<()> {
        let mut entries = self.entries();
        entries.holders.insert(id.to_owned(), vm.clone());
        entries.check_replacement(id)
    }

    /// Notes that the disk is deleted before any VM is updated.
    pub fn replace_disk(&self, id: &str, title: String) -> Result<()> {
        let mut entries = self.entries();
        entries.replaced_disks.insert(id.to_owned(), title);
        entries.check_replacement(id)
    }
}

impl Entries {
    fn check_replacement(&self, id: &str) -> Result<()> {
        let Some((disk, vm)) = self.replaced_disks.get(id).zip(self.holders.get(id)) else { return Ok(()) };
        let summary = format!("Cannot replace {disk}: it is attached to {}", vm.title);
        let detail = "If it is tainted, untaint it. Remove its `disk_attachment` block and apply that, then replace it. \
                      To replace the VM along with it, taint the VM.";
        Err(Diagnostic::error(summary, detail).into())
    }
}
