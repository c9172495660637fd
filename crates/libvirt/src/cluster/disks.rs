//! Volumes as disks of their own, on whichever host has them.

use async_trait::async_trait;
use glebe_core::text::quoted_list;
use glebe_core::{Error, ErrorKind, Result, Run, Size};
use glebe_reconcile::Created;
use glebe_vm::{Disk, DiskEdit, DiskFormat, Disks, NewDisk};

use super::catalog::union;
use crate::Libvirt;
use crate::domain::Domain;
use crate::domain::record::{Origin, Pair, Place};
use crate::host::Host;
use crate::rpc::flag;
use crate::shared::Age;
use crate::storage::disks::as_recorded;
use crate::storage::{ISO, QCOW2, RAW, Volume, moved};

#[async_trait]
impl Disks for Libvirt {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Disk>> {
        Ok(self.places_of(run, id, Age::Recent).await?.first().map(|(_, volume)| volume.to_disk_with_id(id)))
    }

    async fn list(&self, run: &Run) -> Result<Vec<Disk>> {
        let listings = self.ask(run, |host| host.disks(run, |_| true)).await?;
        Ok(union(listings, |disk| &disk.id))
    }

    /// The volumes of that name, and those that a VM has made under that alias.
    async fn find(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        let given = self.ask(run, |host| host.disks_called(run, alias)).await?.all()?;
        Ok(union(super::Answers { given, silent: Vec::new() }, |disk| &disk.id))
    }

    async fn find_made_for(&self, run: &Run, vm_id: &str, alias: &str) -> Result<Option<Disk>> {
        let Some((host, domain)) = self.locate(run, vm_id, 0).await? else { return Ok(None) };
        let is_it = |it: &&crate::domain::record::DiskRecord| it.alias == alias && it.origin == Origin::Block;
        let Some(record) = domain.record.disks.iter().find(is_it) else { return Ok(None) };
        let volume = host.loose_volume(run, &record.path).await?;
        Ok(volume.map(|volume| as_recorded(&domain, volume.to_disk_with_id(&record.path))))
    }

    async fn find_unattached(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        let mut found = self.find(run, alias).await?;
        for (_, domains) in self.ask(run, |host| host.domains(run, Age::Fresh)).await?.all()? {
            found.retain(|disk| !domains.iter().any(|domain| domain.uses(&disk.id) || domain.disk(&disk.id).is_some()));
        }
        Ok(found)
    }

    async fn holders(&self, run: &Run, id: &str) -> Result<Vec<String>> {
        let places = self.places_of(run, id, Age::Fresh).await?;
        self.holders_but(run, places.first().map_or(id, |(_, volume)| &volume.path), None, Age::Fresh).await
    }

    /// One request makes the whole volume, so it needs no mark. A VM on another host fetches it when it attaches it.
    async fn create(&self, run: &Run, disk: &NewDisk, accepted: Created<'_>) -> Result<String> {
        let host = self.hosts_with_pool(run, &disk.storage.id).await?.swap_remove(0);
        let pool = host.pool_with_room(run, &disk.storage.id, Size(0)).await?;
        let path = host.claim_name(run, &pool, &disk.alias).await?;
        let format = match (disk.format, pool.holds_files()) {
            (Some(DiskFormat::Cow), false) => return Err(Error::refused("a `logical` pool holds only `raw` disks")),
            (Some(DiskFormat::Raw), _) | (_, false) => RAW,
            _ => QCOW2,
        };
        host.create_disk(run, &pool, &disk.alias, format, disk.size).await?;
        accepted(&path);
        Ok(path)
    }

    async fn objection(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<Option<String>> {
        let (host, volume) = self.only_place_of(run, id, Age::Recent).await?;
        let user = host.user_of(run, id, Age::Recent).await?;
        super::as_obstacle(host.check_edit(run, user.as_ref(), id, &volume.path, edit).await)
    }

    async fn edit(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<()> {
        let (host, volume) = self.only_place_of(run, id, Age::Fresh).await?;
        let Some(user) = host.user_of(run, id, Age::Recent).await? else {
            return host.edit_loose_disk(run, id, &volume, edit).await;
        };
        // Each disk is a resource of its own, and one's move would take the other's copy for a leftover.
        let turn = std::sync::Arc::clone(self.notes.lock().turns.entry(user.handle.uuid).or_default());
        let _turn = turn.lock().await;
        host.edit_disk(run, host.existing_domain(run, &user.id(), flag::XML_SECURE).await?, id, edit).await
    }

    async fn delete(&self, run: &Run, id: &str) -> Result<()> {
        let (host, volume) = match self.only_place_of(run, id, Age::Fresh).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            found => found?,
        };
        self.check_unheld(run, std::slice::from_ref(&volume.path), None, Age::Fresh).await?;
        host.delete_copies(run, id, &volume.path).await?;
        host.delete_disk(run, &volume.path).await?;
        // The others of a shared pool would go on listing it.
        self.ask(run, |other| other.rescan_around(run, &volume.path, Age::Fresh)).await.map(drop)
    }
}

impl Libvirt {
    /// The hosts that run a pool of this name, those that are not drained first. There is at least one.
    pub(super) async fn hosts_with_pool(&self, run: &Run, name: &str) -> Result<Vec<Host<'_>>> {
        let offers = self.ask(run, |host| async move {
            let has_it = host.running_pools(run, Age::Fresh).await?.iter().any(|pool| pool.handle.name == name);
            Ok(if has_it { Some(host.is_drained(run).await?) } else { None })
        });
        let mut hosts = offers.await?.found()?;
        hosts.sort_by_key(|&(_, is_drained)| is_drained);
        let hosts: Vec<_> = hosts.into_iter().map(|(host, _)| host).collect();
        if hosts.is_empty() { Err(Error::refused(format!("pool `{name}` is not running"))) } else { Ok(hosts) }
    }

    /// The hosts that list the disk with this id, or the one whose domain has it, each with the disk's present volume.
    pub(super) async fn places_of(&self, run: &Run, id: &str, age: Age) -> Result<Vec<(Host<'_>, Volume)>> {
        let places = self.ask(run, |host| host.disk_volume(run, id, age)).await?.found()?;
        let is_attached = places.iter().any(|(_, (_, is_attached))| *is_attached);
        Ok(places.into_iter().filter(|(_, it)| it.1 == is_attached).map(|(host, (volume, _))| (host, volume)).collect())
    }

    /// The same for a write, which must not choose between two volumes that only share a path.
    pub(super) async fn only_place_of(&self, run: &Run, id: &str, age: Age) -> Result<(Host<'_>, Volume)> {
        let mut places = self.places_of(run, id, age).await?.into_iter();
        let (host, volume) =
            places.next().ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{id} does not exist")))?;
        for (other, rival) in places.filter(|_| age == Age::Fresh) {
            if rival.path != volume.path || !host.shares_with(run, other, &volume.path).await? {
                let [first, second] =
                    [(host, &volume), (other, &rival)].map(|(host, it)| format!("{} on `{}`", it.path, host.name()));
                return Err(Error::refused(format!("two volumes pass for it: {first}, and {second}"))
                    .with_hint("Move away the one that is not this disk."));
            }
        }
        Ok((host, volume))
    }

    /// The domains and layers that use this path on any host, since any may share the pool.
    pub(crate) async fn holders_but(
        &self,
        run: &Run,
        path: &str,
        own: Option<&Domain>,
        age: Age,
    ) -> Result<Vec<String>> {
        let answers = self.ask(run, |host| host.holders_here(run, path, own, age)).await?.all()?;
        let mut holders: Vec<_> = answers.into_iter().flat_map(|(_, names)| names).collect();
        holders.sort();
        holders.dedup();
        Ok(holders)
    }

    /// libvirt deletes a volume from under whatever uses it. The paths go together, so they may be layers on each other.
    pub(crate) async fn check_unheld(&self, run: &Run, paths: &[String], own: Option<&Domain>, age: Age) -> Result<()> {
        for age in if age == Age::Recent { [Age::Recent, Age::Fresh].as_slice() } else { &[Age::Fresh] } {
            let asked = paths.iter().map(|path| self.holders_but(run, path, own, *age));
            let mut held = paths.iter().zip(futures_util::future::try_join_all(asked.collect::<Vec<_>>()).await?);
            let is_stranger = |name: &String| !paths.iter().any(|path| crate::domain::disks::file_name(path) == name);
            match held.find(|(_, holders)| holders.iter().any(is_stranger)) {
                None => break,
                Some((path, holders)) if *age == Age::Fresh => {
                    let holders = quoted_list(holders);
                    return Err(Error::refused(format!("{path} is still used by {holders}. Free it there first.")));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

impl Host<'_> {
    async fn disks(self, run: &Run, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Disk>> {
        let pools = self.pools(run, 0).await?;
        let volumes = self.volumes(run, is_wanted).await?.into_iter().filter(|it| it.format != ISO);
        Ok(volumes.map(|volume| volume.to_disk_with_id(&moved::original_id(&volume.path, &pools))).collect())
    }

    async fn disks_called(self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        let pools = self.pools(run, 0).await?;
        let named = self.volumes(run, |name| moved::original_name(name) == alias).await?;
        let mut found: Vec<_> =
            named.iter().map(|it| it.to_disk_with_id(&moved::original_id(&it.path, &pools))).collect();
        for domain in self.domains(run, Age::Recent).await?.iter() {
            for record in domain.record.disks.iter().filter(|it| it.alias == alias && it.origin != Origin::Copying) {
                let path = domain.disk(&record.path).map_or(record.path.clone(), |disk| disk.path);
                let volume = self.listed_volume(run, &path).await?;
                found.extend(volume.map(|volume| as_recorded(domain, volume.to_disk_with_id(&record.path))));
            }
        }
        Ok(found)
    }

    /// The volume of a disk that is about to be attached here, which is fetched if only another host has it.
    pub(crate) async fn bring_disk(self, run: &Run, mut domain: Domain, id: &str) -> Result<(Domain, Volume)> {
        if self.site.daemons.len() == 1 || domain.record.disk(id).is_some() {
            let missing = || Error::new(ErrorKind::NotFound, format!("{id} does not exist"));
            return Ok((domain, self.loose_volume(run, id).await?.ok_or_else(missing)?));
        }
        let (holder, volume) = self.site.only_place_of(run, id, Age::Fresh).await?;
        if holder == self || self.shares_with(run, holder, &volume.path).await? {
            return Ok((domain, volume));
        }
        self.site.check_unheld(run, std::slice::from_ref(&volume.path), None, Age::Fresh).await?;
        let place = |host: Host| Place { host: host.name().into(), path: volume.path.clone() };
        domain.record.copies.push(Pair { original: place(holder), copy: place(self) });
        let domain = self.store(run, domain).await?;
        holder.send(run, &volume, self).await?;
        Ok((domain, volume))
    }
}
