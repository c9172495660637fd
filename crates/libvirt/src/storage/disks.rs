//! Finds the volume of a disk by the disk's id, and names new ones.

use glebe_core::{Error, Result, Run};
use glebe_vm::{Disk, DiskMark};

use super::{Pool, Presence, Volume, is_glebes_own, moved};
use crate::domain::Domain;
use crate::domain::disks::format;
use crate::domain::record::Origin;
use crate::host::Host;
use crate::shared::Age;

/// The disk with what this domain's record knows of it.
pub(crate) fn as_recorded(domain: &Domain, disk: Disk) -> Disk {
    let Some(record) = domain.record.disk(&disk.id) else { return disk };
    let mark = (record.origin == Origin::Block).then(|| DiskMark::MadeFor(domain.id()));
    Disk { alias: record.alias.clone(), mark, standalone: false, ..disk }
}

impl Host<'_> {
    /// The path that a new volume of this name gets, once it is certain that none has it or is taken for unfinished.
    pub(crate) async fn claim_name(self, run: &Run, pool: &Pool, name: &str) -> Result<String> {
        let path = self.free_path(run, pool, name).await?;
        self.clear_markers(run, &path, None).await.map(|()| path)
    }

    pub(super) async fn free_path(self, run: &Run, pool: &Pool, name: &str) -> Result<String> {
        if is_glebes_own(name) || name.starts_with(['.', '-']) || moved::original_name(name) != name {
            return Err(
                Error::invalid(format!("a volume cannot be called `{name}`")).with_hint("Choose another alias.")
            );
        }
        let path = pool.path_of(name);
        if self.loose_volume(run, &path).await?.is_some() {
            return Err(Error::refused(format!("{path} already exists")).with_hint("Plan again."));
        }
        Ok(path)
    }

    /// The domain that has the disk with this id, and one with a guest if several do.
    pub(crate) async fn user_of(self, run: &Run, id: &str, age: Age) -> Result<Option<Domain>> {
        let domains = self.domains(run, age).await?;
        let may_have_it = |it: &&Domain| {
            it.record.attached.iter().any(|known| known.id == id) || it.record.disk(id).is_some() || it.uses(id)
        };
        Ok(domains
            .iter()
            .filter(may_have_it)
            .filter(|it| it.disk(id).is_some())
            .max_by_key(|it| it.is_active())
            .cloned())
    }

    /// The volume that holds the disk with this id now, and whether a domain has it.
    pub(crate) async fn disk_volume(self, run: &Run, id: &str, age: Age) -> Result<Option<(Volume, bool)>> {
        if let Some(user) = self.user_of(run, id, age).await?
            && let Some(disk) = user.disk(id)
            && let Presence::Found(volume) = self.look_for(run, &disk.path).await?
        {
            let format = format(disk.running.unwrap_or(disk.element)).to_owned();
            let capacity = if format == super::RAW { volume.length } else { volume.capacity };
            return Ok(Some((Volume { format, capacity, ..volume }, true)));
        }
        Ok(self.loose_volume(run, id).await?.map(|volume| (volume, false)))
    }

    /// The same for a disk that no domain has, in its true format.
    pub(crate) async fn loose_volume(self, run: &Run, id: &str) -> Result<Option<Volume>> {
        let found = match (self.volume(run, id).await, self.site.is_cluster) {
            (Ok(Some(volume)), _) => Some(self.unless_usurper(run, volume).await?),
            (absent, is_cluster) => {
                // Another host may have moved it within storage that both have.
                *self.readings.must_rescan.lock() |= is_cluster;
                match self.copies_of(run, id, Age::Fresh).await?.first() {
                    // While its first pool is stopped, a copy may be half of one.
                    Some(path) if self.look_for(run, id).await.is_ok() => self.volume(run, path).await?,
                    _ => absent?,
                }
            }
        };
        let Some(volume) = found else { return Ok(None) };
        self.with_true_format(run, volume).await.map(Some)
    }

    /// The original of an interrupted move is older than its copy. A newer file may be anybody's.
    async fn unless_usurper(self, run: &Run, volume: Volume) -> Result<Volume> {
        for path in self.copies_of(run, &volume.path, Age::Recent).await? {
            if self.listed_volume(run, &path).await?.is_some_and(|copy| copy.changed < volume.changed) {
                let message =
                    format!("Glebe has moved {} to {path}, and now there is a newer file at the old path", volume.path);
                return Err(Error::failed(message).with_hint("Move away the one that is not this disk."));
            }
        }
        Ok(volume)
    }

    /// The paths to which Glebe has moved that disk or begun to, the earliest first.
    async fn copies_of(self, run: &Run, id: &str, age: Age) -> Result<Vec<String>> {
        let handles = self.volume_handles(run, age).await?;
        let mut copies = Vec::new();
        // The key of a logical volume is not its path.
        for (moves, handle) in
            handles.iter().filter_map(|it| Some((moved::moves(&it.name, id).filter(|&moves| moves > 0)?, it)))
        {
            copies.extend(self.describe_volume(run, handle.clone()).await?.map(|volume| (moves, volume.path)));
        }
        copies.sort();
        Ok(copies.into_iter().map(|(_, path)| path).collect())
    }

    /// Deletes what interrupted moves have made of the disk, which is at `path`.
    pub(crate) async fn delete_copies(self, run: &Run, id: &str, path: &str) -> Result<()> {
        for copy in self.copies_of(run, id, Age::Fresh).await?.into_iter().filter(|copy| copy != path) {
            self.site.check_unheld(run, std::slice::from_ref(&copy), None, Age::Fresh).await?;
            self.delete_disk(run, &copy).await?;
        }
        Ok(())
    }
}
