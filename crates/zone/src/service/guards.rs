//! What a leaf holds a caller to, beyond the site's own guards. It is pure.
//!
//! A caller on the site itself could do all this with its own account. A zone's caller has none, and must not reach
//! through the zone to what is not its own.

use glebe_core::Owner;
use glebe_vm::{Argument, Deletion, DiskKey, DiskMark, DiskOwnership, Problem, Vm, VmSpec, Waits};

use crate::store::Resident;

/// Refuses disks and host devices that `vm` does not have already. They could be anybody's, and a zone has none of its own.
pub(super) fn check_attachments(spec: &VmSpec, vm: Option<&Vm>) -> Result<(), Problem> {
    let has = |device: &String| vm.is_some_and(|vm| vm.hardware.host_devices.iter().flatten().any(|own| own == device));
    if !spec.hardware.host_devices.iter().flatten().all(has) {
        let hint = "Use the profile of the cluster itself.";
        return Err(Problem::new(Argument::HostDevice, "a zone hands out no device of a host", hint));
    }
    let is_strange = |key: &&DiskKey| matches!(key, DiskKey::Id(_)) && vm.is_none_or(|vm| key.find(vm).is_empty());
    spec.disks.iter().map(|want| &want.key).find(is_strange).map_or(Ok(()), |key| {
        let hint = "Let the VM make its disk, with `alias`, `size` and `create = true`.";
        Err(Problem::new(Argument::Disk.of(key.text()), "a zone attaches no disk by its id", hint))
    })
}

impl Resident {
    /// The state that began it, with the guard that it has now.
    pub(super) fn maker(&self) -> Option<Owner> {
        let mut maker = Owner::parse(self.owner.as_deref()?)?;
        maker.protects = self.is_guarded;
        Some(maker)
    }

    /// Whether the zone made the disk with this id for `vm`.
    fn owns(&self, vm: &Vm, disk: &str) -> bool {
        self.owned_disks.iter().any(|own| own == disk)
            || vm.disk(disk).is_some_and(|have| {
                [Some(DiskMark::MadeFor(vm.id.clone())), Some(DiskMark::BuiltIn)].contains(&have.disk.mark)
            })
    }

    pub(super) fn check_disks(&self, spec: &VmSpec, vm: &Vm) -> Result<(), Problem> {
        let to_delete =
            spec.removed_disks.iter().filter(|removal| removal.delete).filter_map(|removal| vm.disk(&removal.id));
        if let Some(foreign) = to_delete.map(|have| &have.disk).find(|disk| !self.owns(vm, &disk.id)) {
            let message = format!("its zone did not make the disk `{}`, and so does not delete it", foreign.alias);
            return Err(Problem::new(Argument::Disk.of(&foreign.id), message, "Detach it instead."));
        }
        check_attachments(spec, Some(vm))
    }

    /// The caller's terms, as far as the zone agrees. Without any, the disks that the zone made go along.
    pub(super) fn terms(&self, given: Option<Deletion>, vm: &Vm) -> Deletion {
        let mut terms = given.unwrap_or_else(|| Deletion {
            protected: false,
            ownership: DiskOwnership {
                recorded: vm.disks.iter().map(|have| have.disk.id.clone()).collect(),
                declared: Vec::new(),
            },
            shutdown_limit: Waits::default().shutdown,
        });
        terms.ownership.recorded.retain(|disk| self.owns(vm, disk));
        terms.protected |= self.is_guarded && vm.is_unfinished();
        terms
    }

    pub(super) fn note_disks(&mut self, vm: &Vm, spec: &VmSpec) {
        let declared = spec.disks.iter().map(|want| want.key.clone()).collect();
        let mut ownership = DiskOwnership { recorded: std::mem::take(&mut self.owned_disks), declared };
        ownership.update(vm);
        self.owned_disks = ownership.recorded;
    }
}
