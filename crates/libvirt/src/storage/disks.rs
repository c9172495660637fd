//! Volumes as disks of their own, and what holds each.

use async_trait::async_trait;
use glebe_core::text::quoted_list;
use glebe_core::{Error, Result, Run, Size};
use glebe_reconcile::Created;
use glebe_vm::{Disk, DiskEdit, DiskFormat, DiskMark, Disks, NewDisk};

use super::{ISO, Pool, QCOW2, RAW, Volume, is_glebes_own, new_volume};
use crate::Libvirt;
use crate::domain::Domain;
use crate::domain::disks::{file_name, target};
use crate::domain::record::Origin;

#[async_trait]
impl Disks for Libvirt {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Disk>> {
        Ok(self.volume(run, id).await?.map(|volume| volume.to_disk()))
    }

    async fn list(&self, run: &Run) -> Result<Vec<Disk>> {
        Ok(self.volumes(run, |_| true).await?.iter().filter(|it| it.format != ISO).map(Volume::to_disk).collect())
    }

    /// The volumes of that name, and those that a VM has made under that alias.
    async fn find(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        let mut found: Vec<_> = self.volumes(run, |name| name == alias).await?.iter().map(Volume::to_disk).collect();
        for domain in self.domains(run).await? {
            for record in domain.record.disks.iter().filter(|it| it.alias == alias && it.origin != Origin::Copying) {
                let volume = self.listed_volume(run, &record.path).await?;
                found.extend(volume.map(|volume| as_recorded(&domain, volume.to_disk())));
            }
        }
        Ok(found)
    }

    async fn find_unattached(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        let (mut found, domains) = (self.find(run, alias).await?, self.domains(run).await?);
        found.retain(|disk| !domains.iter().any(|domain| domain.uses(&disk.id)));
        Ok(found)
    }

    async fn holders(&self, run: &Run, id: &str) -> Result<Vec<String>> {
        self.holders_but(run, id, None).await
    }

    /// One request makes the whole volume, so it needs no mark.
    async fn create(&self, run: &Run, disk: &NewDisk, accepted: Created<'_>) -> Result<String> {
        let pool = self.pool_with_room(run, &disk.storage.id, Size(0)).await?;
        let path = self.claim_name(run, &pool, &disk.alias).await?;
        let format = if disk.format == Some(DiskFormat::Raw) { RAW } else { QCOW2 };
        self.client.create_volume(run, &pool.handle, &new_volume(&disk.alias, format, disk.size).to_string()).await?;
        accepted(&path);
        Ok(path)
    }

    async fn edit(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<()> {
        match edit {
            DiskEdit::Grow(size) => self.grow(run, id, *size).await,
            _ => Err(Error::refused("libvirt can change nothing of a volume but its size")),
        }
    }

    async fn delete(&self, run: &Run, id: &str) -> Result<()> {
        self.check_unheld(run, id, None).await?;
        self.delete_volume(run, id).await
    }
}

/// The disk with what this domain's record knows of it.
pub(crate) fn as_recorded(domain: &Domain, disk: Disk) -> Disk {
    let Some(record) = domain.record.disk(&disk.id) else { return disk };
    let mark = (record.origin == Origin::Block).then(|| DiskMark::MadeFor(domain.handle.uuid.to_string()));
    Disk { alias: record.alias.clone(), mark, standalone: false, ..disk }
}

impl Libvirt {
    /// The path that a new volume of this name gets, once it is certain that none has it or is taken for unfinished.
    pub(super) async fn claim_name(&self, run: &Run, pool: &Pool, name: &str) -> Result<String> {
        let path = self.free_path(run, pool, name).await?;
        self.clear_markers(run, &path, None).await.map(|()| path)
    }

    pub(super) async fn free_path(&self, run: &Run, pool: &Pool, name: &str) -> Result<String> {
        if is_glebes_own(name) || name.starts_with(['.', '-']) {
            return Err(
                Error::invalid(format!("a volume cannot be called `{name}`")).with_hint("Choose another alias.")
            );
        }
        let path = pool.path_of(name);
        if self.volume(run, &path).await?.is_some() {
            return Err(Error::refused(format!("{path} already exists")).with_hint("Plan again."));
        }
        Ok(path)
    }

    /// The volumes that are layers on this one.
    async fn layers_on(&self, run: &Run, path: &str) -> Result<Vec<String>> {
        // A pool learns what a volume is a layer on when it makes it, or scans it.
        self.rescan_around(run, path).await?;
        let layers = self.volumes(run, |_| true).await?.into_iter().filter(|it| it.base.as_deref() == Some(path));
        Ok(layers.map(|layer| layer.handle.name).collect())
    }

    pub(crate) async fn holders_but(&self, run: &Run, path: &str, own: Option<&Domain>) -> Result<Vec<String>> {
        let mut holders = Vec::new();
        for domain in
            self.domains(run).await?.iter().filter(|it| own.is_none_or(|own| own.handle.uuid != it.handle.uuid))
        {
            let namesakes: Vec<_> = domain.sources().filter(|source| file_name(source) == file_name(path)).collect();
            for source in namesakes {
                // Links cannot be followed from here, so a file of this name that is no other volume may be this one.
                if source == path || self.listed_volume(run, &source).await?.is_none_or(|other| other.path == path) {
                    holders.push(domain.name().to_owned());
                    break;
                }
            }
        }
        holders.extend(self.layers_on(run, path).await?);
        Ok(holders)
    }

    /// libvirt deletes a volume from under whatever uses it.
    pub(crate) async fn check_unheld(&self, run: &Run, path: &str, own: Option<&Domain>) -> Result<()> {
        match self.holders_but(run, path, own).await?.as_slice() {
            [] => Ok(()),
            holders => {
                Err(Error::refused(format!("{path} is still used by {}. Free it there first.", quoted_list(holders))))
            }
        }
    }

    pub(crate) async fn check_is_no_base(&self, run: &Run, path: &str) -> Result<()> {
        match self.layers_on(run, path).await?.as_slice() {
            [] => Ok(()),
            layers => {
                Err(Error::refused(format!("{path} lies beneath {}, so it must not change.", quoted_list(layers))))
            }
        }
    }

    /// Enlarges a disk, through the guest that has it open if there is one.
    pub(crate) async fn grow(&self, run: &Run, path: &str, size: Size) -> Result<()> {
        self.check_is_no_base(run, path).await?;
        let domains = self.domains(run).await?;
        let open = domains.iter().find_map(|domain| Some((domain, target(domain.disk(path)?.running?))));
        let Some((domain, target)) = open else {
            return self.client.grow_volume(run, &self.existing_volume(run, path).await?.handle, size.0).await;
        };
        if !domain.is_active() {
            return Err(
                Error::refused(format!("`{}` is suspended with it", domain.name())).with_hint("Start that VM first.")
            );
        }
        // libvirt would shrink a disk here without a word.
        let present = Size(self.client.block_info(run, &domain.handle, target).await?.capacity);
        if present > size {
            return Err(Error::refused(format!("it has grown to {present} meanwhile, and cannot shrink to {size}")));
        }
        self.client.resize_live_disk(run, &domain.handle, target, size.0).await
    }
}
