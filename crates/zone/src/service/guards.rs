//! What a leaf holds a caller to, beyond the site's own guards.
//!
//! A caller on the site itself could do all this with its own account. A zone's caller has none, and must not reach
//! through the zone to what is not its own.

use std::collections::HashSet;

use glebe_core::{Owner, Run};
use glebe_vm::{
    Argument, Deletion, DiskKey, DiskMark, DiskOwnership, Failure, LocalSite, Outcome, Problem, Site, Vm, VmSpec, Waits,
};

use super::residents::Home;
use super::{Zone, reading};
use crate::api::DiskQuery;
use crate::store::{Origin, Resident, Stored};

/// Refuses host devices that `vm` does not have already. They could be anybody's.
pub(super) fn check_host_devices(spec: &VmSpec, vm: Option<&Vm>) -> Result<(), Problem> {
    let has = |device: &String| vm.is_some_and(|vm| vm.hardware.host_devices.iter().flatten().any(|own| own == device));
    if spec.hardware.host_devices.iter().flatten().all(has) {
        return Ok(());
    }
    Err(Problem::new(
        Argument::HostDevice,
        "a zone hands out no device of a host",
        "Use the profile of the cluster itself.",
    ))
}

impl Zone {
    /// Refuses devices that `vm` does not have already, but for the disks that its project has had on that site.
    pub(super) async fn check_attachments(
        &self,
        site: &str,
        (project, is_limited): (&str, bool),
        spec: &VmSpec,
        vm: Option<&Vm>,
    ) -> Outcome<()> {
        check_host_devices(spec, vm)?;
        let is_new = |key: &&DiskKey| matches!(key, DiskKey::Id(_)) && vm.is_none_or(|vm| key.find(vm).is_empty());
        for id in spec.disks.iter().map(|want| &want.key).filter(is_new).map(DiskKey::text) {
            let own =
                self.volumes(&reading(), project, is_limited, &DiskQuery { id: Some(id.into()), alias: None }).await?;
            if !own.iter().any(|it| it.site == site && it.origin != Origin::Deleted) {
                let message = format!("its project has no disk `{id}` on that site");
                let hint = "Through a zone, a disk is attached by its id only if the project made it, or a VM of the project had it.";
                return Err(Failure::at(Argument::Disk.of(id), message, hint));
            }
        }
        Ok(())
    }

    /// The same for a VM that exists, whose disks may also be taken away.
    pub(super) async fn check_devices(&self, home: &Home<'_>, is_limited: bool, spec: &VmSpec, vm: &Vm) -> Outcome<()> {
        home.resident.check_removals(spec, vm)?;
        self.check_placement(home.resident, spec, vm)?;
        self.check_attachments(&home.resident.site, (&home.record.project, is_limited), spec, Some(vm)).await
    }

    /// Notes whose data the disks of `vm` hold, before any of them can leave it.
    pub(super) async fn note_volumes(&self, home: &Home<'_>, vm: &Vm) -> Stored<()> {
        for disk in vm.disks.iter().map(|have| &have.disk).filter(|disk| !disk.shareable) {
            self.store.give_volume(&home.resident.site, &disk.id, &home.record.project, &disk.alias).await?;
        }
        Ok(())
    }

    /// Records the site's volumes that guests have, and returns the ids of all that any guest has had.
    pub(super) async fn private_volumes(
        &self,
        name: &str,
        site: &LocalSite,
        run: &Run,
    ) -> glebe_core::Result<HashSet<String>> {
        if !site.lends_any_volume() {
            return Ok(HashSet::new());
        }
        let held = site.guest_volumes(run).await?;
        let mut known = self.store.private_volumes().await?;
        for id in held {
            if !known.contains(&id) {
                self.store.add_volume(name, &id).await?;
                known.insert(id);
            }
        }
        Ok(known)
    }

    /// Refuses a guest's volume as a template, in the same words as one that does not exist.
    pub(super) async fn check_template(&self, name: &str, site: &LocalSite, spec: &VmSpec) -> Outcome<()> {
        let Some(wanted) = spec.template.as_ref().filter(|_| site.lends_any_volume()) else { return Ok(()) };
        let run = reading();
        let (private, mut found) =
            (self.private_volumes(name, site, &run).await?, site.catalog()?.templates(&run).await?);
        found.retain(|template| wanted.matches(&template.named));
        if found.is_empty() || found.iter().any(|template| private.contains(&template.named.id)) {
            let hint = "`glebe zone info` lists the templates. A volume that a VM has, or has had, is none.";
            return Err(Failure::at(Argument::Template, format!("there is no template `{wanted}`"), hint));
        }
        Ok(())
    }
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

    fn check_removals(&self, spec: &VmSpec, vm: &Vm) -> Result<(), Problem> {
        let to_delete =
            spec.removed_disks.iter().filter(|removal| removal.delete).filter_map(|removal| vm.disk(&removal.id));
        if let Some(foreign) = to_delete.map(|have| &have.disk).find(|disk| !self.owns(vm, &disk.id)) {
            let message = format!("its zone did not make the disk `{}`, and so does not delete it", foreign.alias);
            return Err(Problem::new(Argument::Disk.of(&foreign.id), message, "Detach it instead."));
        }
        Ok(())
    }

    /// The caller's terms, as far as the zone agrees. Without any, the disks that the zone made go along.
    pub(super) fn terms(&self, given: Option<Deletion>, vm: &Vm) -> Deletion {
        let mut terms = given.unwrap_or_else(|| Deletion {
            // Its site need not have a guard of its own on a VM that was there before.
            protected: self.is_adopted && self.is_guarded,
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
