//! The host behind Glebe's traits: each method names the module that does the work.

use async_trait::async_trait;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::Created;
use glebe_vm::library::{Images, Library, Snapshots};
use glebe_vm::{Action, CloudInit, DiskEdit, Disks, Filter, NewDisk, NewVm, Platform, Rules, Summary, Vm};

use crate::{Libvirt, RULES};

#[async_trait]
impl Platform for Libvirt {
    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn identity(&self) -> &str {
        &self.identity
    }

    fn disks(&self) -> Option<&dyn Disks> {
        Some(self)
    }

    fn library(&self) -> &dyn Library {
        self
    }

    async fn observe(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        self.observe_vm(run, id).await
    }

    async fn demands(&self, run: &Run, _: Option<&str>, _: &str) -> Result<glebe_vm::Demands> {
        self.host_demands(run).await
    }

    async fn list(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>> {
        self.list_vms(run, filter).await
    }

    async fn create(&self, run: &Run, vm: &NewVm<'_>, accepted: Created<'_>) -> Result<String> {
        self.create_vm(run, vm, accepted).await
    }

    async fn resume_creation(&self, run: &Run, half_made: &Vm, vm: &NewVm<'_>) -> Result<()> {
        self.copy_template(run, &half_made.id, vm).await
    }

    async fn allocate(&self, run: &Run, vm_id: &str, disk: &NewDisk) -> Result<String> {
        self.allocate_for(run, vm_id, disk).await
    }

    async fn initialize(&self, run: &Run, vm: &Vm, cloud_init: &CloudInit) -> Result<()> {
        self.store_seed(run, vm, cloud_init).await
    }

    async fn objection(&self, run: &Run, vm: &Vm, action: &Action) -> Result<Option<String>> {
        self.objection_to(run, vm, action).await
    }

    async fn perform(&self, run: &Run, vm: &Vm, action: &Action) -> Result<()> {
        let domain = self.open(run, vm).await?;
        match action {
            Action::Relabel(labels) => self.relabel(run, domain, labels).await,
            Action::SetHardware { now, next, .. } => self.set_hardware(run, domain, now, next).await,
            Action::Retag { add, remove } => self.retag(run, domain, add, remove).await,
            Action::ChangeMedium(id) => self.change_medium(run, domain, id.as_deref()).await,
            Action::AttachDisk { id, attachment } => self.attach(run, domain, id, attachment.bus).await,
            Action::EditDisk { id, edit: DiskEdit::Describe(_, None) } => self.release(run, domain, id).await,
            Action::EditDisk { id, edit } => Disks::edit(self, run, id, edit).await,
            Action::Reconnect { id, bus: Some(bus), bootable: None } => self.reconnect(run, domain, id, *bus).await,
            Action::PlugDisk(id) => self.plug_disk(run, &domain, id).await,
            Action::DetachDisk(id) => self.detach(run, domain, id, false).await,
            Action::DeleteDisk(id) => self.detach(run, domain, id, true).await,
            Action::AddNic { name, settings, .. } => self.add_nic(run, domain, name, settings).await,
            Action::EditNic { id, edit } => self.edit_nic(run, domain, id, edit).await,
            Action::PlugNic { id, plugged: true } => self.plug_nic(run, &domain, id).await,
            Action::PlugNic { id, plugged: false } => self.unplug_nic(run, &domain, id).await,
            Action::RemoveNic(id) => self.remove_nic(run, domain, id).await,
            Action::Start => self.start(run, &domain).await,
            Action::Shutdown(limit) => self.shut_down(run, vm, &domain, *limit).await,
            Action::PowerOff => self.power_off(run, &domain).await,
            Action::Delete => self.delete_vm(run, vm, domain).await,
            Action::Migrate(_) => Err(Error::refused("a libvirt site is one host, so there is none to move it to")
                .with_hint("`virsh migrate` moves it to another site, where it must then be imported.")),
            // The executor and the rules never ask for these.
            Action::CreateDisk(..)
            | Action::ChangeCluster(_)
            | Action::Pin(_)
            | Action::SetPort { .. }
            | Action::Reconnect { .. }
            | Action::SetFirewall(_)
            | Action::Reboot => Err(Error::refused("libvirt cannot do that")),
        }
    }

    async fn close(&self) {
        self.client.close().await;
    }
}

impl Library for Libvirt {
    fn images(&self) -> Option<&dyn Images> {
        Some(self)
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }
}
