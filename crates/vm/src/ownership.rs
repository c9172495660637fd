//! Which of a VM's disks go with it when it is destroyed.
//!
//! Invariant: a disk is owned only on positive evidence. In doubt it is kept.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AttachedDisk, DiskKey, DiskMark, Vm, VmMark};

/// What a caller knows about a VM's disks.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DiskOwnership {
    /// The ids of the disks that were found to be owned earlier.
    pub recorded: Vec<String>,
    /// How disks are declared now.
    pub declared: Vec<DiskKey>,
}

impl DiskOwnership {
    /// The attached disks that `vm` owns: recorded and built-in ones, those that its blocks made, and, while it is unfinished,
    /// those from its template. A disk that is shareable or declared by id belongs to something else, whatever its past.
    pub fn owned<'a>(&self, vm: &'a Vm) -> Vec<&'a AttachedDisk> {
        let is_lent = |attached: &&AttachedDisk| {
            attached.disk.shareable || self.declared.contains(&DiskKey::Id(attached.disk.id.clone()))
        };
        let candidates: Vec<_> = vm.disks.iter().filter(|attached| !is_lent(attached)).collect();
        let is_inherited = |alias: &String| {
            let Some(VmMark::Unfinished { inherited, .. }) = &vm.mark else { return false };
            // With more disks of an alias than the template gave, nothing tells which are the template's.
            let found = candidates.iter().filter(|attached| attached.disk.alias == *alias).count();
            found <= inherited.iter().filter(|name| *name == alias).count()
        };
        let is_owned = |AttachedDisk { disk, .. }: &AttachedDisk| {
            let made_here = matches!(&disk.mark, Some(DiskMark::MadeFor(id)) if *id == vm.id)
                && self.declared.contains(&DiskKey::Create(disk.alias.clone()));
            self.recorded.contains(&disk.id)
                || made_here
                || disk.mark == Some(DiskMark::BuiltIn)
                || is_inherited(&disk.alias)
        };
        candidates.iter().copied().filter(|attached| is_owned(attached)).collect()
    }

    /// Records what `vm` owns now, and forgets disks that have left it.
    pub fn update(&mut self, vm: &Vm) {
        self.recorded = self.owned(vm).iter().map(|attached| attached.disk.id.clone()).collect();
    }

    /// The attached disks that are neither owned nor declared.
    pub fn foreign<'a>(&self, vm: &'a Vm) -> Vec<&'a AttachedDisk> {
        let mut known = self.owned(vm);
        known.extend(self.declared.iter().flat_map(|key| key.find(vm)));
        vm.disks.iter().filter(|attached| !known.iter().any(|other| other.disk.id == attached.disk.id)).collect()
    }
}
