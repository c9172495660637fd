//! Makes and deletes domains.
//!
//! The definition comes first and goes last, since it is the only record of the volumes that are the VM's own.

use glebe_core::{Error, Result, Run, Size};
use glebe_reconcile::Created;
use glebe_vm::{Catalog, CloudInit, DiskBus, Hardware, NewVm, Status, Vm};
use uuid::Uuid;

use super::random_suffix;
use crate::catalog::{BLANK, BOOT};
use crate::domain::disks::{Backing, boot_disk, file_name};
use crate::domain::record::{DiskRecord, Origin};
use crate::domain::{self, Domain, Record, hardware};
use crate::rpc::{DomainRef, flag, if_found};
use crate::storage::{Pool, Presence, QCOW2, RAW, SEED_SUFFIX, Volume, new_volume};
use crate::xml::Element;
use crate::{Libvirt, RULES, seed};

impl Libvirt {
    pub(crate) async fn create_vm(&self, run: &Run, vm: &NewVm<'_>, accepted: Created<'_>) -> Result<String> {
        let (uuid, template) = (Uuid::new_v4(), &vm.template.template.id);
        let mut stored = domain::blank(vm.name, uuid, self.emulates, vm.hardware.firmware)?;
        let blank = hardware::read(&stored)?;
        let memory = vm.hardware.memory.unwrap_or(blank.memory);
        let maximum_memory = vm.hardware.maximum_memory.unwrap_or(Size(memory.0.saturating_mul(RULES.memory_headroom)));
        hardware::write(&mut stored, &Hardware { memory, maximum_memory, ..blank })?;
        let mut record = Record {
            mark: Some(vm.mark.clone()),
            owner: run.owner(),
            template: Some(template.clone()),
            is_thin: vm.thin,
            ..Record::default()
        };
        if template != BLANK {
            let (_, pool) = self.prepare_copy(run, vm, template).await?;
            record.disks.push(new_copy(&pool, vm.name));
        }
        let handle = DomainRef::of(uuid);
        let mut domain = Domain { handle, status: Status::Stopped, stored, running: None, record, paths: [].into() };
        domain.set_latched(true);
        let (id, domain) = (uuid.to_string(), self.store(run, domain).await?);
        accepted(&id);
        self.finish_copy(run, domain, vm).await.map(|()| id)
    }

    /// The template, and the pool that its copy goes to.
    async fn prepare_copy(&self, run: &Run, vm: &NewVm<'_>, template: &str) -> Result<(Volume, Pool)> {
        let original = self.template_volume(run, template).await?;
        if vm.thin
            && let Some(user) = self.domains(run).await?.iter().find(|domain| domain.disk(template).is_some())
        {
            let message = format!("the template is a disk of `{}`, which would write beneath a thin copy", user.name());
            return Err(Error::refused(message).with_hint("Set `clone = true`."));
        }
        let chosen = vm.disks.first().and_then(|(storage, _)| storage.as_ref());
        let pool = chosen.map_or(&original.handle.pool, |storage| &storage.id);
        let pool = self.pool_with_room(run, pool, if vm.thin { Size(0) } else { original.allocation }).await?;
        Ok((original, pool))
    }

    /// Starts again on a copy that was cut short. Nothing tells how far it got.
    pub(crate) async fn copy_template(&self, run: &Run, id: &str, vm: &NewVm<'_>) -> Result<()> {
        let mut domain = self.existing_domain(run, id, flag::XML_SECURE).await?;
        let (Some(partial), Some(template)) = (domain.record.unfinished_copy(), &domain.record.template) else {
            return Ok(());
        };
        self.check_unheld(run, &partial.path, None).await?;
        self.delete_volume(run, &partial.path).await?;
        let (_, pool) = self.prepare_copy(run, vm, template).await?;
        domain.record.disks.retain(|disk| disk.origin != Origin::Copying);
        domain.record.disks.push(new_copy(&pool, vm.name));
        domain.record.is_thin = vm.thin;
        self.finish_copy(run, self.store(run, domain).await?, vm).await
    }

    async fn finish_copy(&self, run: &Run, domain: Domain, vm: &NewVm<'_>) -> Result<()> {
        let (Some(copy), Some(template)) = (domain.record.unfinished_copy(), &domain.record.template) else {
            return Ok(());
        };
        let (original, pool) = self.prepare_copy(run, vm, template).await?;
        let mut xml = new_volume(file_name(&copy.path), QCOW2, original.capacity);
        if vm.thin {
            let format = Element::new("format").with("type", original.backing().format);
            xml.push(Element::new("backingStore").containing([Element::new("path").with_text(template), format]));
            self.client.create_volume(run, &pool.handle, &xml.to_string()).await?;
        } else {
            self.client.copy_volume(run, &pool.handle, &xml.to_string(), &original.handle).await?;
        }
        // The copy may have taken long.
        let mut domain = self.existing_domain(run, &domain.handle.uuid.to_string(), flag::XML_SECURE).await?;
        domain.record.set_origin(&copy.path, Origin::Template);
        domain.add_disk(&Backing { path: &copy.path, is_file: true, format: QCOW2 }, DiskBus::Virtio);
        self.store(run, domain).await.map(drop)
    }

    /// Replaces cloud-init's disc. It stays in the VM, since cloud-init looks for it at every boot.
    pub(crate) async fn store_seed(&self, run: &Run, vm: &Vm, told: &CloudInit) -> Result<()> {
        let mut domain = self.open(run, vm).await?;
        let disc = seed::disc(vm, told);
        let length = Size(disc.len() as u64);
        let pool = self.pool_with_room(run, &self.home_pool(run, &domain).await?, length).await?;
        if let Some(old) = domain.record.seed.take() {
            self.delete_volume(run, &old).await?;
            domain.set_own_drive(&old, false);
        }
        let name = format!("{}-{}{SEED_SUFFIX}", vm.name, random_suffix());
        domain.record.seed = Some(pool.path_of(&name));
        let mut domain = self.store(run, domain).await?;
        let volume = self.client.create_volume(run, &pool.handle, &new_volume(&name, RAW, length).to_string()).await?;
        self.client.upload(run, &volume, length.0, &mut Some(disc)).await?;
        domain.set_own_drive(&pool.path_of(&name), true);
        self.store(run, domain).await.map(drop)
    }

    /// The pool of the VM's boot disk, or else the default one.
    async fn home_pool(&self, run: &Run, domain: &Domain) -> Result<String> {
        if let Some(path) = boot_disk(&domain.stored).and_then(|disk| domain.source(disk))
            && let Presence::Found(volume) = self.look_for(run, &path).await?
            && volume.is_file
        {
            return Ok(volume.handle.pool);
        }
        let default = self.storage_domains(run).await?.into_iter().find(|pool| pool.is_default);
        default.map(|pool| pool.named.id).ok_or_else(|| {
            Error::refused("nothing tells where to store cloud-init's disc").with_hint("Make a pool called `default`.")
        })
    }

    pub(crate) async fn delete_vm(&self, run: &Run, vm: &Vm, domain: Domain) -> Result<()> {
        let attached: Vec<_> = domain.disks().into_iter().map(|disk| disk.id).collect();
        if let Some(stranger) = attached.iter().find(|id| vm.disk(id).is_none()) {
            return Err(Error::refused(format!("{stranger} was attached to it meanwhile")).with_hint("Run again."));
        }
        let partial = domain.record.unfinished_copy().map(|copy| copy.path.clone());
        let mut to_delete: Vec<_> = attached.into_iter().chain(partial).collect();
        for path in &to_delete {
            self.check_unheld(run, path, Some(&domain)).await?;
        }
        // A clone of the domain shares the disc.
        if let Some(seed) = &domain.record.seed
            && self.holders_but(run, seed, Some(&domain)).await?.is_empty()
        {
            to_delete.push(seed.clone());
        }
        if self.client.domain_by_uuid(run, domain.handle.uuid).await?.is_active() {
            return Err(Error::refused("somebody has started it meanwhile").with_hint("Run again."));
        }
        for path in &to_delete {
            self.delete_volume(run, path).await?;
        }
        if_found(self.client.undefine(run, &domain.handle).await).map(drop)
    }
}

fn new_copy(pool: &Pool, vm_name: &str) -> DiskRecord {
    super::disks::new_record(pool, vm_name, BOOT, Origin::Copying)
}
