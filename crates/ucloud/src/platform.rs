//! The region behind Glebe's traits: each method names the module that does the work.

use async_trait::async_trait;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::Created;
use glebe_vm::library::Library;
use glebe_vm::{Action, CloudInit, DiskEdit, Disks, Filter, NewVm, Platform, Problem, Rules, Summary, Vm};

use crate::marks::Origin;
use crate::{RULES, Ucloud};

#[async_trait]
impl Platform for Ucloud {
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

    fn home_cluster(&self) -> Option<&str> {
        self.home_zone.as_deref()
    }

    async fn observe(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        self.observe_vm(run, id).await
    }

    async fn glance(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        self.glance_at_vm(run, id).await
    }

    async fn list(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>> {
        self.list_vms(run, filter).await
    }

    async fn objections_to_creation(&self, run: &Run, vm: &NewVm<'_>) -> Result<Vec<Problem>> {
        self.vet_creation(run, vm).await
    }

    async fn create(&self, run: &Run, vm: &NewVm<'_>, accepted: Created<'_>) -> Result<String> {
        self.create_vm(run, vm, accepted).await
    }

    /// The guest was told with the request that made it.
    async fn initialize(&self, _: &Run, _: &Vm, _: &CloudInit) -> Result<()> {
        Ok(())
    }

    async fn objection(&self, run: &Run, vm: &Vm, action: &Action) -> Result<Option<String>> {
        self.objection_to(run, vm, action).await
    }

    async fn perform(&self, run: &Run, vm: &Vm, action: &Action) -> Result<()> {
        match action {
            Action::Delete => self.delete_vm(run, vm).await,
            Action::DetachDisk(id) => self.release(run, vm, id).await,
            // Its protection must remain liftable.
            Action::Relabel(labels) if !vm.is_unfinished() => self.relabel(run, vm, labels).await,
            _ if !vm.may_have_run => {
                Err(Error::refused("UCloud could not install its image: its state is `Install Fail`")
                    .with_hint("It cannot be started. Check the image, then replace the VM."))
            }
            Action::Relabel(labels) => self.relabel(run, vm, labels).await,
            Action::SetHardware { next, .. } => self.resize(run, vm, next).await,
            Action::SetFirewall(id) => self.set_firewall(run, vm, id).await,
            Action::AttachDisk { id, .. } => self.attach(run, vm, id).await,
            Action::PlugDisk(id) => self.plug(run, vm, id).await,
            Action::EditDisk { id, edit: DiskEdit::Grow(size) } => self.grow_on_host(run, vm, id, *size).await,
            Action::EditDisk { id, edit } => self.edit_disk(run, id, edit, Origin::Kept).await,
            Action::DeleteDisk(id) => self.drop_disk(run, vm, id).await,
            Action::Start => self.start(run, vm).await,
            Action::Shutdown(limit) => self.shut_down(run, vm, *limit).await,
            Action::PowerOff => self.power_off(run, vm).await,
            Action::Migrate(_) => Err(Error::refused("UCloud alone decides where a host runs")),
            // The rules keep the planner from asking for any other.
            _ => Err(Error::refused("UCloud cannot do that")),
        }
    }

    async fn close(&self) {}
}

impl Library for Ucloud {}
