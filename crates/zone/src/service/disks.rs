//! Shows a project its disks on the zone's own sites, and the storage there.
//!
//! Invariant: a site is asked only about the disks that the store gives to the caller's project.

use std::collections::HashMap;

use glebe_core::{Error, Result, Run};
use glebe_vm::library::image::Image;
use glebe_vm::{Disk, Disks, LocalSite, Named, Site};

use super::discretion::HIDDEN;
use super::{Caller, Zone, reading};
use crate::api::{DEFAULT_PROJECT, DiskQuery, DiskView, ImageFacts, Reply, Storage};
use crate::settings::Kind;
use crate::store::{Origin, Place, Record, Volume};

/// Begins the id of a row whose disk has been asked for, and is followed by its site's alias for it.
pub(super) const PENDING: &str = "?";

pub(super) fn disks_of(site: &LocalSite) -> Result<&dyn Disks> {
    site.disks().ok_or_else(|| {
        Error::refused(format!("the platform `{}` has no disks apart from its VMs", site.rules().platform))
    })
}

impl Zone {
    fn storage_outward(&self, site: &str, platform: &str, storage: &Named) -> Named {
        let name = self.naming(DEFAULT_PROJECT).public(Kind::Storage, &storage.name).into();
        Named { id: format!("{site}:{platform}:{}", storage.id), name }
    }

    pub async fn storage(&self, caller: &Caller) -> Reply<Vec<Storage>> {
        if let Some(peer) = self.toward(caller).await? {
            return peer.client.storage().await.map_err(|fault| peer.relay(fault));
        }
        let mut all = Vec::new();
        for own in &self.sites {
            let site = own.connected().await?;
            let domains =
                if site.disks().is_some() { site.storage_domains(&reading(), true).await? } else { Vec::new() };
            all.extend(domains.into_iter().map(|it| Storage {
                named: self.storage_outward(own.name(), site.rules().platform, &it.named),
                available: it.available,
                is_default: it.is_default,
            }));
        }
        Ok(all)
    }

    /// The rows that a caller of the project may use. One whose creation was cut short gets its id here, if its disk
    /// has come to be.
    pub(super) async fn volumes(
        &self,
        run: &Run,
        project: &str,
        is_limited: bool,
        query: &DiskQuery,
    ) -> Result<Vec<Volume>> {
        let (mut rows, mut volumes) =
            (self.store.volumes(project, query.id.as_deref(), query.alias.as_deref()).await?, Vec::new());
        // An image is for all projects, so no single one may change it.
        rows.retain(|volume| volume.origin != Origin::Image || !is_limited);
        for mut volume in rows {
            if let Some(local_alias) = volume.id.strip_prefix(PENDING) {
                let site = self.own_site(&volume.site)?.connected().await?;
                let Some(disk) = disks_of(site)?.find_unattached(run, local_alias).await?.pop() else { continue };
                // An image's alias is not random, so a finished one may be somebody else's.
                let is_strange = match site.library().images().filter(|_| volume.origin == Origin::Image) {
                    Some(images) => images.get(run, &disk.id).await?.is_none_or(|image| !image.is_unfinished),
                    None => false,
                };
                if is_strange || self.store.is_volume(&volume.site, &disk.id).await? {
                    continue;
                }
                let earlier = std::mem::replace(&mut volume.id, disk.id);
                self.store.put_volume(project, &volume, &earlier).await?;
            }
            volumes.push(volume);
        }
        Ok(volumes)
    }

    /// What the project calls the VM that its site knows by this name, if that is one of its own.
    pub(super) async fn own_holder(&self, project: &str, local_name: &str) -> Result<Option<String>> {
        let is_it = |record: &Record| matches!(&record.place, Place::Here(it) if it.local_name == local_name);
        let mut candidates = self.store.vms_named(Some(project), self.naming(project).public_name(local_name)).await?;
        candidates.extend(self.store.vm_called(local_name).await?);
        Ok(candidates.into_iter().find(|record| record.project == project && is_it(record)).map(|record| record.name))
    }

    pub async fn disks(&self, caller: &Caller, query: &DiskQuery) -> Reply<Vec<DiskView>> {
        if let Some(peer) = self.toward(caller).await? {
            return peer.client.disks(query).await.map_err(|fault| peer.relay(fault));
        }
        let (run, is_narrow) = (&reading(), query.id.is_some() || query.alias.is_some());
        let (mut views, mut listings) = (Vec::new(), HashMap::new());
        for volume in self.volumes(run, caller.home(), caller.is_limited, query).await? {
            let site = self.own_site(&volume.site)?.connected().await?;
            let Some(disks) = site.disks() else { continue };
            if !is_narrow && !listings.contains_key(&volume.site) {
                let all = disks.list(run).await?.into_iter().map(|disk| (disk.id.clone(), disk));
                listings.insert(volume.site.clone(), all.collect::<HashMap<_, _>>());
            }
            let found = match listings.get_mut(&volume.site) {
                _ if volume.origin == Origin::Deleted => None,
                Some(all) => all.remove(&volume.id),
                None => disks.get(run, &volume.id).await?,
            };
            match found {
                Some(disk) => views.push(self.view_of(caller, site, volume, disk, is_narrow).await?),
                None if query.id.is_some() => {
                    site.confirm_absence(run).await?;
                    views.push(DiskView { id: volume.id, disk: None, owner: None, holders: None, image: None });
                }
                None => {}
            }
        }
        Ok(views)
    }

    async fn view_of(
        &self,
        caller: &Caller,
        site: &LocalSite,
        volume: Volume,
        mut disk: Disk,
        in_full: bool,
    ) -> Result<DiskView> {
        let (run, mut holders, mut image) = (&reading(), None, None);
        if in_full {
            let mut names = Vec::new();
            for local_name in disks_of(site)?.holders(run, &disk.id).await? {
                let shown = if caller.is_limited { HIDDEN.into() } else { local_name.clone() };
                names.push(self.own_holder(caller.home(), &local_name).await?.unwrap_or(shown));
            }
            holders = Some(names);
            // A limited caller may not upload, so it has no images.
            if let Some(images) = site.library().images().filter(|_| volume.origin != Origin::Vm && !caller.is_limited)
                && let Some(found) = images.get(run, &disk.id).await?
            {
                let Image { format, sha256, is_unfinished, is_damaged, disk: as_image } = found;
                image = Some(ImageFacts { format, sha256, is_unfinished, is_damaged });
                disk = if volume.origin == Origin::Image { as_image } else { disk };
            }
        }
        disk.storage =
            disk.storage.iter().map(|it| self.storage_outward(&volume.site, site.rules().platform, it)).collect();
        let owner = disk.owner.map(|owner| owner.to_string());
        Ok(DiskView { id: volume.id, disk: Some(Disk { alias: volume.alias, ..disk }), owner, holders, image })
    }
}
