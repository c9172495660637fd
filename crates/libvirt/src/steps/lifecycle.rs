//! Makes and deletes domains.
//!
//! The definition comes first and goes last, since it is the only record of the volumes that are the VM's own.

use glebe_core::{Error, Result, Run, Size};
use glebe_reconcile::Created;
use glebe_vm::{DiskBus, DiskOptions, Hardware, NewVm, Status, Vm};
use uuid::Uuid;

use crate::RULES;
use crate::catalog::{BLANK, BOOT};
use crate::domain::disks::{Backing, file_name};
use crate::domain::record::{DiskRecord, Origin};
use crate::domain::{self, Domain, Record, hardware, tuning};
use crate::host::Host;
use crate::rpc::{DomainRef, flag, if_found};
use crate::shared::Age;
use crate::storage::{Pool, Volume};
use crate::xml::Element;

impl Host<'_> {
    pub(crate) async fn create_vm(
        self,
        run: &Run,
        uuid: Uuid,
        vm: &NewVm<'_>,
        accepted: Created<'_>,
    ) -> Result<String> {
        let template = &vm.template.template.id;
        let mut stored = domain::blank(vm.name, uuid, self.site.emulates, vm.hardware.firmware)?;
        if self.site.is_cluster && vm.hardware.cpu_model.is_none() {
            tuning::set_cpu(&mut stored, &self.site.common_cpu(run, self).await?);
        }
        let blank = hardware::read(&stored)?;
        let memory = vm.hardware.memory.unwrap_or(blank.memory);
        let maximum_memory = vm.hardware.maximum_memory.unwrap_or(Size(memory.0.saturating_mul(RULES.memory_headroom)));
        if let Some(folder) = self.variables_folder().filter(|_| blank.has_uefi()) {
            tuning::set_variables(&mut stored, &format!("{folder}/{uuid}_VARS.fd"));
        }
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
        let mut domain = Domain {
            handle,
            status: Status::Stopped,
            has_left: false,
            stored,
            running: None,
            record,
            paths: [].into(),
        };
        domain.set_latched(true);
        let (id, domain) = (uuid.to_string(), self.store(run, domain).await?);
        self.yield_to_namesake(run, &domain).await?;
        accepted(&id);
        self.finish_copy(run, domain, vm).await.map(|()| id)
    }

    /// Each daemon keeps only its own names apart. Of two runs that race for one on two hosts, the later sees the earlier.
    async fn yield_to_namesake(self, run: &Run, domain: &Domain) -> Result<()> {
        for other in self.site.each_host().filter(|other| *other != self) {
            if if_found(other.client.domain_by_name(run, domain.name()).await)?.is_some() {
                self.undefine(run, domain, false).await?;
                let message = format!("a VM of that name has appeared on host `{}`", other.name());
                return Err(Error::refused(message).with_hint("Plan again."));
            }
        }
        Ok(())
    }

    /// Where the daemon keeps UEFI variables. Another machine's user has a home that is not known here.
    pub(super) fn variables_folder(self) -> Option<String> {
        let address = &self.client.address;
        if !address.is_session {
            return Some("/var/lib/libvirt/qemu/nvram".into());
        }
        let named = std::env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).map(std::path::PathBuf::from);
        let settings =
            named.or_else(|| Some(std::env::home_dir()?.join(".config"))).filter(|_| address.ssh.is_none())?;
        Some(format!("{}/libvirt/qemu/nvram", settings.display()))
    }

    /// The file of its UEFI variables, if it has such and that can be known.
    pub(super) fn variables_of(self, domain: &Domain) -> Option<String> {
        let has_uefi = || hardware::read(&domain.stored).is_ok_and(|it| it.has_uefi());
        let derived = || Some(format!("{}/{}_VARS.fd", self.variables_folder().filter(|_| has_uefi())?, domain.name()));
        domain.definitions().find_map(tuning::variables).map(Into::into).or_else(derived)
    }

    /// Earlier releases left a renamed VM the variables of its old name, which a new VM of that name then got too.
    pub(crate) async fn undefine(self, run: &Run, domain: &Domain, keeps_firmware_data: bool) -> Result<()> {
        let mut keeps_variables = keeps_firmware_data;
        if let Some(file) = self.variables_of(domain).filter(|file| !file.contains(&domain.id())) {
            let others = self.domains(run, Age::Fresh).await?;
            let mut others = others.iter().filter(|other| other.handle.uuid != domain.handle.uuid);
            keeps_variables |= others.any(|other| self.variables_of(other).as_ref() == Some(&file));
        }
        let variables = if keeps_variables { flag::KEEP_NVRAM } else { flag::DELETE_NVRAM };
        let tpm = if keeps_firmware_data && hardware::read(&domain.stored)?.has_tpm() { flag::KEEP_TPM } else { 0 };
        if_found(self.client.undefine(run, &domain.handle, flag::UNDEFINE_WHOLLY | variables | tpm).await).map(drop)
    }

    /// The template, and the pool that its copy goes to.
    async fn prepare_copy(self, run: &Run, vm: &NewVm<'_>, template: &str) -> Result<(Volume, Pool)> {
        let original = self.template_volume(run, template).await?;
        if vm.thin
            && let Some(user) = self.domains(run, Age::Recent).await?.iter().find(|domain| domain.writes_to(template))
        {
            let message = format!("the template is a disk of `{}`, which would write beneath a thin copy", user.name());
            return Err(Error::refused(message).with_hint("Set `clone = true`."));
        }
        let chosen = vm.disks.first().and_then(|(storage, _)| storage.as_ref());
        let pool = chosen.map_or(&original.handle.pool, |storage| &storage.id);
        let pool = self.pool_with_room(run, pool, if vm.thin { Size(0) } else { original.allocation }).await?;
        if vm.thin && !pool.holds_files() {
            return Err(Error::refused("a `logical` pool holds no thin copies").with_hint("Set `clone = true`."));
        }
        Ok((original, pool))
    }

    /// Starts again on a copy that was cut short. Nothing tells how far it got.
    pub(crate) async fn copy_template(self, run: &Run, mut domain: Domain, vm: &NewVm<'_>) -> Result<()> {
        let (Some(partial), Some(template)) = (domain.record.unfinished_copy(), &domain.record.template) else {
            return Ok(());
        };
        self.site.check_unheld(run, std::slice::from_ref(&partial.path), None, Age::Fresh).await?;
        self.delete_volume(run, &partial.path).await?;
        let (_, pool) = self.prepare_copy(run, vm, template).await?;
        domain.record.disks.retain(|disk| disk.origin != Origin::Copying);
        domain.record.disks.push(new_copy(&pool, vm.name));
        domain.record.is_thin = vm.thin;
        self.finish_copy(run, self.store(run, domain).await?, vm).await
    }

    async fn finish_copy(self, run: &Run, domain: Domain, vm: &NewVm<'_>) -> Result<()> {
        let (Some(copy), Some(template)) = (domain.record.unfinished_copy(), &domain.record.template) else {
            return Ok(());
        };
        let (original, pool) = self.prepare_copy(run, vm, template).await?;
        let mut xml = pool.new_volume(file_name(&copy.path), pool.usual_format(), original.capacity);
        if vm.thin {
            let format = Element::new("format").with("type", original.backing().format);
            xml.push(Element::new("backingStore").containing([Element::new("path").with_text(template), format]));
            self.client.create_volume(run, &pool.handle, &xml.to_string()).await?;
        } else {
            self.client.copy_volume(run, &pool.handle, &xml.to_string(), &original.handle).await?;
        }
        // The copy may have taken long.
        let mut domain = self.existing_domain(run, &domain.id(), flag::XML_SECURE).await?;
        domain.record.set_origin(&copy.path, Origin::Template);
        let backing = Backing { path: &copy.path, is_file: pool.holds_files(), format: pool.usual_format() };
        domain.add_disk(&copy.path, &backing, DiskBus::Virtio, DiskOptions::default());
        self.save(run, domain).await
    }

    pub(crate) async fn delete_vm(self, run: &Run, vm: &Vm, domain: Domain) -> Result<()> {
        let attached = domain.disks();
        if let Some(stranger) = attached.iter().find(|disk| vm.disk(&disk.id).is_none()) {
            return Err(
                Error::refused(format!("{} was attached to it meanwhile", stranger.path)).with_hint("Run again.")
            );
        }
        let partial = domain.record.unfinished_copy().map(|copy| copy.path.clone());
        let mut to_delete: Vec<_> = attached.iter().flat_map(|disk| domain.own_layers(disk)).chain(partial).collect();
        let seeds: Vec<_> = domain.record.seed.iter().chain(&domain.record.clean_seed).collect();
        let holders = seeds.iter().map(|seed| self.site.holders_but(run, seed, Some(&domain), Age::Fresh));
        let holders = futures_util::future::try_join_all(holders.collect::<Vec<_>>());
        let (holders, ()) =
            futures_util::try_join!(holders, self.site.check_unheld(run, &to_delete, Some(&domain), Age::Fresh))?;
        // A clone of the domain shares the disc.
        to_delete.extend(
            seeds.into_iter().zip(holders).filter(|(_, holders)| holders.is_empty()).map(|(seed, _)| seed.clone()),
        );
        if self.client.domain_by_uuid(run, domain.handle.uuid).await?.is_active() {
            return Err(Error::refused("somebody has started it meanwhile").with_hint("Run again."));
        }
        for path in &to_delete {
            self.delete_disk(run, path).await?;
        }
        self.undefine(run, &domain, domain.record.has_kept_a_disk && vm.may_have_run).await
    }
}

fn new_copy(pool: &Pool, vm_name: &str) -> DiskRecord {
    super::disks::new_record(pool, vm_name, BOOT, pool.usual_format(), Origin::Copying)
}
