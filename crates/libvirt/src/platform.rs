//! The site behind Glebe's traits: each method finds the host, and names the module that does the work there.

use async_trait::async_trait;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::Created;
use glebe_vm::library::{Images, Library, Snapshots};
use glebe_vm::{
    Action, Argument, CloudInit, Console, Demands, DiskEdit, Disks, Drain, Filter, NewDisk, NewVm, OutOfReach,
    Platform, Problem, Rules, ServiceCheck, Summary, Vm,
};
use uuid::Uuid;

use crate::cluster::as_obstacle;
use crate::domain::Domain;
use crate::host::Host;
use crate::rpc::flag;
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
        let Some((host, domain)) = self.locate(run, id, 0).await? else { return Ok(None) };
        match host.observe_vm(run, domain).await? {
            // It has left that host meanwhile.
            None if self.is_cluster => match self.locate(run, id, 0).await? {
                Some((host, domain)) => host.observe_vm(run, domain).await,
                None => Ok(None),
            },
            found => Ok(found),
        }
    }

    async fn demands(&self, run: &Run, _: Option<&str>, _: &str) -> Result<Demands> {
        let each = self.ask(run, |host| host.demands(run)).await?.given;
        Ok(each.into_iter().map(|(_, demands)| demands).find(|it| it.no_tpm.is_some()).unwrap_or_default())
    }

    async fn list(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>> {
        let (vms, mut silent) = self.list_vms(run, filter).await?;
        silent.pop().map_or(Ok(vms), |(_, error)| Err(error))
    }

    async fn list_partly(&self, run: &Run, filter: &Filter) -> Result<(Vec<Summary>, Vec<OutOfReach>)> {
        let (vms, silent) = self.list_vms(run, filter).await?;
        Ok((vms, silent.into_iter().map(|(host, _)| host).collect()))
    }

    async fn set_drain(&self, run: &Run, host_id: &str, drain: Drain) -> Result<()> {
        self.host_named(host_id)?.set_drain(run, drain).await
    }

    async fn console(&self, run: &Run, vm: &Vm) -> Result<Console> {
        let (host, domain) = self.locate_existing(run, &vm.id, 0).await?;
        host.client.console(&domain.handle).await.map(Console::Serial)
    }

    async fn objections_to_creation(&self, run: &Run, vm: &NewVm<'_>) -> Result<Vec<Problem>> {
        let obstacle = as_obstacle(self.place(run, vm, None).await.map(drop))?;
        Ok(Vec::from_iter(obstacle.map(|reason| Problem::new(Argument::Name, reason, ""))))
    }

    async fn create(&self, run: &Run, vm: &NewVm<'_>, accepted: Created<'_>) -> Result<String> {
        let uuid = Uuid::new_v4();
        self.place(run, vm, Some(uuid)).await?.create_vm(run, uuid, vm, accepted).await
    }

    async fn resume_creation(&self, run: &Run, half_made: &Vm, vm: &NewVm<'_>) -> Result<()> {
        let (host, domain) = self.locate_existing(run, &half_made.id, flag::XML_SECURE).await?;
        host.copy_template(run, domain, vm).await
    }

    async fn allocate(&self, run: &Run, vm_id: &str, disk: &NewDisk) -> Result<String> {
        let (host, domain) = self.locate_existing(run, vm_id, flag::XML_SECURE).await?;
        host.allocate_for(run, domain, disk).await
    }

    async fn initialize(&self, run: &Run, vm: &Vm, cloud_init: &CloudInit) -> Result<()> {
        let (host, domain) = self.open(run, vm).await?;
        host.store_seed(run, domain, vm, cloud_init).await
    }

    async fn objection(&self, run: &Run, vm: &Vm, action: &Action) -> Result<Option<String>> {
        let Some((host, domain)) = self.locate(run, &vm.id, 0).await? else { return Ok(None) };
        as_obstacle(Box::pin(host.check(run, vm, domain, action)).await)
    }

    async fn perform(&self, run: &Run, vm: &Vm, action: &Action) -> Result<()> {
        let (host, domain) = self.open(run, vm).await?;
        let domain = Box::pin(host.prepare(run, domain, action)).await?;
        Box::pin(host.perform(run, vm, domain, action)).await
    }

    async fn services(&self, run: &Run) -> Vec<ServiceCheck> {
        let mut checks = Vec::new();
        for host in self.each_host().filter(|_| self.is_cluster) {
            checks.push(ServiceCheck::tried(format!("its host `{}`", host.name()), host.check_answers(run).await));
        }
        checks.extend(glebe_vm::try_listings(self, run).await);
        checks
    }

    async fn close(&self) {
        for daemon in &self.daemons {
            daemon.client.close().await;
        }
    }
}

impl Libvirt {
    /// The domain with its secrets, which writing it back would otherwise drop.
    async fn open(&self, run: &Run, vm: &Vm) -> Result<(Host<'_>, Domain)> {
        let (host, domain) = self.locate_existing(run, &vm.id, flag::XML_SECURE).await?;
        // The step was weighed for a VM without a guest.
        if domain.status.has_guest() && !vm.status.has_guest() {
            return Err(Error::refused("somebody has started it meanwhile").with_hint("Plan again."));
        }
        Ok((host, domain))
    }
}

impl Host<'_> {
    /// Ends what earlier runs have left open, as far as this action depends on it.
    async fn prepare(self, run: &Run, domain: Domain, action: &Action) -> Result<Domain> {
        match action {
            // Once it is stopped, nothing tells which of two hosts' definitions is the real one.
            Action::Shutdown(_) | Action::PowerOff if domain.record.has_leftovers() => {
                self.clear_leftovers(run, domain.clone()).await.or(Ok(domain))
            }
            Action::ClearLeftovers
            | Action::AttachDisk { .. }
            | Action::DetachDisk(_)
            | Action::DeleteDisk(_)
            | Action::Delete => self.clear_leftovers(run, domain).await,
            Action::Relabel(_) | Action::Retag { .. } | Action::SetHardware { .. } | Action::Migrate(_) => {
                self.drop_secrets_if_taken(run, domain).await
            }
            _ => Ok(domain),
        }
    }

    async fn perform(self, run: &Run, vm: &Vm, domain: Domain, action: &Action) -> Result<()> {
        match action {
            Action::Relabel(labels) => self.relabel(run, domain, labels).await,
            Action::SetHardware { now, next, .. } => self.set_hardware(run, domain, now, next).await,
            Action::Retag { add, remove } => self.retag(run, domain, add, remove).await,
            Action::ChangeMedium(id) => self.change_medium(run, domain, id.as_deref()).await,
            Action::AttachDisk { id, attachment } => Box::pin(self.attach(run, domain, id, attachment)).await,
            Action::EditDisk { id, edit: DiskEdit::Describe(_, None) } => self.release(run, domain, id).await,
            Action::EditDisk { id, edit } => Box::pin(self.edit_disk(run, domain, id, edit)).await,
            Action::Reconnect { id, bus, bootable: None, options } => {
                self.reconnect(run, domain, id, *bus, *options).await
            }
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
            Action::Migrate(host) => Box::pin(self.migrate(run, domain, host.as_deref())).await,
            Action::ClearLeftovers => Ok(()),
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
}

impl Library for Libvirt {
    fn images(&self) -> Option<&dyn Images> {
        Some(self)
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }
}
