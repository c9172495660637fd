//! Finds, before the first step of a plan, what libvirt would refuse or do wrongly.

use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::{Action, DiskEdit, NicEdit, NicModel, Status, Vm};

use crate::Libvirt;
use crate::domain::{Domain, devices, drives, hardware, nics};
use crate::rpc::flag;
use crate::storage::Presence;

impl Libvirt {
    /// `vm` is as the step will meet it, which may be stopped although it runs now.
    pub(crate) async fn objection_to(&self, run: &Run, vm: &Vm, action: &Action) -> Result<Option<String>> {
        let Some(domain) = self.domain(run, &vm.id, 0).await? else { return Ok(None) };
        match self.check(run, vm, domain, action).await {
            Err(error) if error.kind() == ErrorKind::Refused => Ok(Some(error.chain())),
            other => other.map(|()| None),
        }
    }

    async fn check(&self, run: &Run, vm: &Vm, mut domain: Domain, action: &Action) -> Result<()> {
        self.check_persistent(run, &domain).await?;
        let refuse_if = |holds: bool, reason: &str| if holds { Err(Error::refused(reason)) } else { Ok(()) };
        let needs_no_guest =
            matches!(action, Action::Relabel(_) | Action::Retag { .. } | Action::SetHardware { .. } | Action::Start);
        refuse_if(vm.status == Status::Suspended && !needs_no_guest, "Its guest is saved to disk. Start it first.")?;
        match action {
            Action::SetHardware { next, .. } => hardware::write(&mut domain.stored, next),
            Action::AttachDisk { id, .. } => self.check_is_no_base(run, id).await,
            Action::DetachDisk(id) => self.check_in_no_snapshot(run, &domain, id).await,
            Action::DeleteDisk(id) => {
                self.check_in_no_snapshot(run, &domain, id).await?;
                self.check_unheld(run, id, Some(&domain)).await
            }
            Action::EditDisk { id, edit: DiskEdit::Grow(_) } => refuse_if(
                !domain.is_active() && matches!(self.look_for(run, id).await?, Presence::OutsidePools),
                "The disk is in no pool, so it can grow only while the VM runs.",
            ),
            Action::ChangeMedium(_) => refuse_if(
                vm.status.has_guest() && drives::user_drive(domain.current()).is_none(),
                "The guest has no CD drive, and gets one only while it is stopped.",
            ),
            Action::AddNic { settings, .. } => self.check_nic(run, vm, &domain, None, settings).await,
            Action::EditNic { id, edit } => self.check_nic(run, vm, &domain, Some(id), edit).await,
            Action::Shutdown(_) => check_stays_down(&domain),
            Action::Delete => {
                for have in &vm.disks {
                    self.check_unheld(run, &have.disk.id, Some(&domain)).await?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    async fn check_nic(&self, run: &Run, vm: &Vm, domain: &Domain, name: Option<&str>, edit: &NicEdit) -> Result<()> {
        if let Some(network) = edit.profile.as_ref().and_then(|id| id.as_ref()?.strip_prefix("network:"))
            && !self.client.networks(run, true, flag::ONLY_ACTIVE_NETWORKS).await?.iter().any(|it| it.name == network)
        {
            return Err(Error::refused(format!(
                "The network is not running. Start it with `virsh net-start {network}`."
            )));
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
