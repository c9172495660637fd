//! Finds, before the first step of a plan, what libvirt would refuse or do wrongly.

use glebe_core::{Error, Result, Run};
use glebe_vm::{Action, DiskEdit, NicEdit, NicModel, Status, Vm};

use crate::domain::{Domain, devices, drives, hardware, nics};
use crate::host::Host;
use crate::shared::Age;

impl Host<'_> {
    /// `vm` is as the step will meet it, which may be stopped although it runs now.
    pub(crate) async fn check(self, run: &Run, vm: &Vm, mut domain: Domain, action: &Action) -> Result<()> {
        self.check_persistent(run, &domain).await?;
        let refuse_if = |holds: bool, reason: &str| if holds { Err(Error::refused(reason)) } else { Ok(()) };
        let needs_no_guest =
            matches!(action, Action::Relabel(_) | Action::Retag { .. } | Action::SetHardware { .. } | Action::Start);
        refuse_if(vm.status == Status::Suspended && !needs_no_guest, "Its guest is saved to disk. Start it first.")?;
        match action {
            Action::SetHardware { next, .. } => {
                self.check_hardware(run, vm.next_hardware(), next).await?;
                hardware::write(&mut domain.stored, next)
            }
            Action::Relabel(labels) => refuse_if(
                labels.name.is_some() && vm.hardware.has_uefi() && self.variables_of(&domain).is_none(),
                "Its UEFI variables go by its name. Give `<nvram>` their path with `virsh edit` first.",
            ),
            Action::CreateDisk(disk, _) => {
                self.pool_with_room(run, &disk.storage.id, glebe_core::Size(0)).await.map(drop)
            }
            Action::AttachDisk { id, attachment } => {
                check_has_no_copy(&domain, id)?;
                let is_shared = attachment.options.shareable == Some(true);
                refuse_if(
                    is_shared && self.loose_volume(run, id).await?.is_some_and(|it| it.format == crate::storage::QCOW2),
                    "A `cow` disk cannot be shared. Make it with `format = \"raw\"`.",
                )?;
                if is_shared {
                    self.check_shared_by_all(run, id, Age::Recent).await?;
                }
                self.check_is_no_base(run, id, Age::Recent).await
            }
            Action::DetachDisk(id) => {
                self.check_in_no_snapshot(run, &domain, id).await?;
                self.check_detachable(run, &domain, id).await
            }
            Action::DeleteDisk(id) => {
                self.check_in_no_snapshot(run, &domain, id).await?;
                let layers = domain.disk(id).map(|disk| domain.own_layers(&disk)).unwrap_or_default();
                self.site.check_unheld(run, &layers, Some(&domain), Age::Recent).await
            }
            Action::EditDisk { id, edit: edit @ (DiskEdit::Grow(_) | DiskEdit::Move(_)) } => match domain.disk(id) {
                Some(disk) => self.check_edit(run, Some(&domain), id, &disk.path, edit).await,
                None => Ok(()),
            },
            Action::Migrate(Some(host)) => self.check_migration(run, &domain, self.site.host_named(host)?).await,
            Action::Start if !domain.status.has_guest() => {
                check_has_not_left(&domain)?;
                // One that this plan rewires or removes has been judged by itself.
                for nic in vm.nics.iter().filter_map(|nic| nic.profile.as_ref()) {
                    self.check_connects(run, &nic.id).await?;
                }
                Ok(())
            }
            Action::ChangeMedium(_) => refuse_if(
                vm.status.has_guest() && drives::user_drive(domain.current()).is_none(),
                "The guest has no CD drive, and gets one only while it is stopped.",
            ),
            Action::AddNic { settings, .. } => self.check_nic(run, vm, &domain, None, settings).await,
            Action::EditNic { id, edit } => self.check_nic(run, vm, &domain, Some(id), edit).await,
            Action::Shutdown(_) => {
                if let Some(disk) =
                    domain.disks().iter().find(|disk| domain.has_diverged(disk) && domain.record.copies.is_empty())
                {
                    let reason = format!(
                        "Its guest writes to {}, and its next boot would not. Mend that with `virsh edit`.",
                        disk.path
                    );
                    return Err(Error::refused(reason));
                }
                check_stays_down(&domain)
            }
            Action::Delete => {
                let disks = vm.disks.iter().filter_map(|have| domain.disk(&have.disk.id));
                let layers: Vec<_> = disks.flat_map(|disk| domain.own_layers(&disk)).collect();
                self.site.check_unheld(run, &layers, Some(&domain), Age::Recent).await
            }
            _ => Ok(()),
        }
    }

    async fn check_nic(self, run: &Run, vm: &Vm, domain: &Domain, name: Option<&str>, edit: &NicEdit) -> Result<()> {
        if let Some(Some(profile)) = &edit.profile {
            self.check_connects(run, profile).await?;
        }
        let takes_plain_pci = devices(domain.current(), "controller")
            .any(|it| matches!(it.attribute("model"), Some("pci-root" | "pci-bridge" | "pcie-to-pci-bridge")));
        if vm.status.has_guest() && matches!(edit.model, Some(NicModel::E1000 | NicModel::Rtl8139)) && !takes_plain_pci
        {
            return Err(Error::refused(
                "The guest has no slot for that model. Use `e1000e`, or apply while it is stopped.",
            ));
        }
        check_rewiring(vm, name, edit)
    }
}

/// A second guest would run on the same disks, or on stale copies of them.
pub(super) fn check_has_not_left(domain: &Domain) -> Result<()> {
    if !domain.has_left {
        return Ok(());
    }
    Err(Error::refused(
        "Its guest has migrated to another host, so its local disks here are stale. Define it on that host and undefine it \
         here. Only if all its disks are shared may you start it here, with `virsh start`.",
    ))
}

/// The guest would see two disks with one file system, and might mount the stale one.
pub(super) fn check_has_no_copy(domain: &Domain, id: &str) -> Result<()> {
    domain.suspected_copy(id).map_or(Ok(()), |copy| {
        Err(Error::refused(format!("The VM has {copy}, which may be this disk after a move. If so, declare that one instead. If not, detach it first.")))
    })
}

/// Every press of the power button would restart such a guest.
pub(super) fn check_stays_down(domain: &Domain) -> Result<()> {
    match domain.current().text_at("on_poweroff") {
        Some(action) if action.contains("restart") => Err(Error::refused(
            "Its `<on_poweroff>` makes libvirt start it again at once. Set that to `destroy` with `virsh edit`, which \
             holds from its next start.",
        )),
        _ => Ok(()),
    }
}

fn check_rewiring(vm: &Vm, name: Option<&str>, edit: &NicEdit) -> Result<()> {
    if edit.model == Some(NicModel::Passthrough) {
        return Err(Error::refused("On libvirt, Glebe passes no device through."));
    }
    let stays_plugged = vm.status.has_guest() && edit.model.is_none() && edit.mac.is_none();
    let (Some(have), Some(Some(to))) = (name.and_then(|name| vm.nic(name)), &edit.profile) else { return Ok(()) };
    let is_on_a_bridge = |id: &str| id != nics::USER;
    let is_rewirable = is_on_a_bridge(to) && have.profile.as_ref().is_some_and(|from| is_on_a_bridge(&from.id));
    if stays_plugged && have.plugged && !is_rewirable {
        return Err(Error::refused(
            "A running guest's NIC moves only between networks and bridges. Stop the VM, or give the NIC another name.",
        ));
    }
    Ok(())
}
