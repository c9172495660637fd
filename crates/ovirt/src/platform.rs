//! The engine behind Glebe's traits: each method names the module that does the work.

use async_trait::async_trait;
use glebe_core::{Result, Run};
use glebe_vm::library::Library;
use glebe_vm::{
    Action, Argument, CloudInit, Console, Copying, Disk, DiskEdit, Disks, Drain, Filter, NewDisk, NewVm, Platform,
    Rules, Summary, Vm,
};

use crate::{Ovirt, RULES};

const AS_ADMINISTRATOR: &str = "It takes an administrator's account.";

#[async_trait]
impl Platform for Ovirt {
    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn identity(&self) -> &str {
        &self.identity
    }

    fn is_known_as(&self, identity: &str) -> bool {
        crate::identity::is_same_engine(&self.identity, identity)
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

    async fn glance(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        self.glance_at_vm(run, id).await
    }

    async fn complete(&self, run: &Run, vm: Vm) -> Result<Vm> {
        self.with_unlisted(run, vm).await
    }

    async fn demands(&self, run: &Run, os_type: Option<&str>, cluster_id: &str) -> Result<glebe_vm::Demands> {
        self.system_demands(run, os_type, cluster_id).await
    }

    async fn objections_to_creation(&self, run: &Run, vm: &NewVm<'_>) -> Result<Vec<glebe_vm::Problem>> {
        let mut problems = Vec::new();
        for (argument, wanted) in [(Argument::Tags, &vm.spec.tags), (Argument::PinnedHosts, &vm.spec.pinned_hosts)] {
            if wanted.iter().flatten().next().is_some() && !self.is_administrator(run).await? {
                problems.push(glebe_vm::Problem::new(
                    argument,
                    format!("this account may not set `{}`", argument.name()),
                    AS_ADMINISTRATOR,
                ));
            }
        }
        if vm.spec.cloud_init.is_some() {
            let inherited = self.template_initialization(run, &vm.template.template.id).await?;
            problems.extend(crate::first_boot::objection(vm, inherited));
        }
        Ok(problems)
    }

    async fn confirm_absence(&self, run: &Run) -> Result<()> {
        self.check_sees_all(run).await
    }

    async fn list(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>> {
        self.list_vms(run, filter).await
    }

    async fn set_drain(&self, run: &Run, host_id: &str, drain: Drain) -> Result<()> {
        match drain {
            // Maintenance would send the VMs to hosts of the engine's choice, so it comes when they have left.
            Drain::Begun => Ok(()),
            Drain::Complete => self.begin_maintenance(run, host_id).await,
            Drain::Undone => self.end_maintenance(run, host_id).await,
        }
    }

    async fn console(&self, run: &Run, vm: &Vm) -> Result<Console> {
        self.viewer_file(run, vm).await.map(Console::ViewerFile)
    }

    async fn create(&self, run: &Run, vm: &NewVm<'_>, accepted: &(dyn for<'a> Fn(&'a str) + Sync)) -> Result<String> {
        self.create_vm(run, vm, accepted).await
    }

    fn copying<'a>(&'a self, run: &'a Run, id: &'a str) -> Option<Copying<'a>> {
        Some(Box::pin(self.await_copy(run, id)))
    }

    async fn allocate(&self, run: &Run, vm_id: &str, disk: &NewDisk) -> Result<String> {
        self.create_disk_for(run, vm_id, disk).await
    }

    async fn initialize(&self, run: &Run, vm: &Vm, cloud_init: &CloudInit) -> Result<()> {
        self.store_cloud_init(run, vm, cloud_init).await
    }

    async fn objection(&self, run: &Run, vm: &Vm, action: &Action) -> Result<Option<String>> {
        match action {
            Action::DetachDisk(id) => self.objection_to_detaching(run, vm, id).await,
            Action::AttachDisk { attachment, .. } | Action::CreateDisk(_, attachment) => {
                self.objection_to_attaching(run, vm, attachment.bus).await
            }
            Action::Pin(_) if !self.is_administrator(run).await? => Ok(Some(AS_ADMINISTRATOR.into())),
            Action::SetPort { profile_id, edit, .. } => self.objection_to_port(run, vm, profile_id, edit).await,
            _ => self.objection_to_settings(run, vm, action).await,
        }
    }

    async fn perform(&self, run: &Run, vm: &Vm, action: &Action) -> Result<()> {
        if !vm.status.has_guest() && vm.staged.is_some() {
            self.await_staged_settings(run, &vm.id).await?;
        }
        match action {
            Action::Relabel(labels) if labels.forgets_secrets => {
                self.forget_secrets(run, vm).await?;
                self.relabel(run, vm, labels).await
            }
            Action::Relabel(labels) => self.relabel(run, vm, labels).await,
            Action::SetHardware { now, next, os_type } => {
                self.set_hardware(run, vm, now, next, os_type.as_deref()).await
            }
            Action::ChangeCluster(cluster_id) => self.change_cluster(run, vm, cluster_id).await,
            Action::Retag { add, remove } => self.retag(run, vm, add, remove).await,
            Action::Pin(host_ids) => self.pin(run, vm, host_ids).await,
            Action::ChangeMedium(id) => self.change_medium(run, vm, id.as_deref()).await,
            Action::SetPort { nic, profile_id, edit } => self.set_port(run, vm, nic, profile_id, edit).await,
            Action::AttachDisk { id, attachment } => self.attach(run, vm, id, *attachment).await,
            Action::EditDisk { id, edit } => self.edit_disk(run, Some(&vm.id), id, edit).await,
            Action::Reconnect { id, bus, bootable, options } => {
                self.reconnect(run, vm, id, *bus, *bootable, *options).await
            }
            Action::PlugDisk(id) => self.plug_disk(run, vm, id, true).await,
            Action::DetachDisk(id) => self.detach(run, vm, id).await,
            Action::DeleteDisk(id) => self.delete_attached(run, vm, id).await,
            Action::AddNic { name, settings, plugged } => self.add_nic(run, vm, name, settings, *plugged).await,
            Action::EditNic { id, edit } => self.edit_nic(run, vm, id, edit).await,
            Action::PlugNic { id, plugged } => self.plug_nic(run, vm, id, *plugged).await,
            Action::RemoveNic(id) => self.remove_nic(run, vm, id).await,
            // The executor and the rules never ask for these.
            Action::CreateDisk(..) | Action::SetFirewall(_) | Action::ClearLeftovers => {
                Err(glebe_core::Error::refused("oVirt cannot do that"))
            }
            Action::Start if vm.keeps_secrets => {
                self.start(run, vm).await?;
                // An account that may start a VM need not be allowed to change it.
                crate::inventory::unless_forbidden(self.forget_secrets(run, vm).await)
            }
            Action::Start => self.start(run, vm).await,
            Action::Shutdown(limit) => self.keeping_over_stop(run, vm, self.shut_down(run, vm, *limit)).await,
            Action::PowerOff => self.keeping_over_stop(run, vm, self.power_off(run, vm)).await,
            Action::Reboot => self.reboot(run, vm).await,
            Action::Migrate(host_id) => self.migrate(run, vm, host_id.as_deref()).await,
            Action::Delete => self.delete_vm(run, vm).await,
        }
    }

    async fn services(&self, run: &Run) -> Vec<glebe_vm::ServiceCheck> {
        self.try_services(run).await
    }

    async fn close(&self) {
        self.client.log_out().await;
    }
}

#[async_trait]
impl Disks for Ovirt {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Disk>> {
        self.observe_disk(run, id).await
    }

    async fn list(&self, run: &Run) -> Result<Vec<Disk>> {
        self.list_disks(run).await
    }

    async fn find(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        self.search_disks(run, alias, false).await
    }

    async fn find_unattached(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        self.search_disks(run, alias, true).await
    }

    async fn holders(&self, run: &Run, id: &str) -> Result<Vec<String>> {
        self.disk_holders(run, id).await
    }

    async fn create(&self, run: &Run, disk: &NewDisk, accepted: &(dyn for<'a> Fn(&'a str) + Sync)) -> Result<String> {
        self.create_disk(run, disk, accepted).await
    }

    async fn objection(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<Option<String>> {
        if matches!(edit, DiskEdit::Move(_)) { Ok(None) } else { self.objection_to_editing(run, id).await }
    }

    async fn edit(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<()> {
        self.edit_disk(run, None, id, edit).await
    }

    async fn delete(&self, run: &Run, id: &str) -> Result<()> {
        self.delete_disk(run, None, id).await
    }
}
