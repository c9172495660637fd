//! Makes, changes and deletes a project's disks and images. The site's own planner and checks decide.
//!
//! Invariant: a disk's row is written before its site hears of it, so that no crash leaves a disk without a project.

use glebe_core::{Error, Owner, Run};
use glebe_reconcile::{Kind, Reconcile, Stage};
use glebe_vm::disk::{Spec, Store};
use glebe_vm::library::image;
use glebe_vm::{Argument, DiskEdit, Failure, LocalSite, Outcome, Reference, Site};

use super::disks::{PENDING, disks_of};
use super::{Caller, Zone, reading};
use crate::api::{DiskQuery, DiskRequest, Reply, SentFile};
use crate::store::{Origin, Volume};

/// The site's name and its own id, from the id that `/storage` gives.
fn storage_inward(id: &str) -> Outcome<(&str, Reference)> {
    match id.splitn(3, ':').collect::<Vec<_>>()[..] {
        [site, _, local] => Ok((site, Reference { id: Some(local.into()), name: None })),
        _ => Err(Failure::at(
            Argument::DiskStorage,
            format!("there is no storage with id `{id}`"),
            "`GET /v1/storage` lists them.",
        )),
    }
}

fn spec_of(request: &DiskRequest, site: &str) -> Outcome<Spec> {
    let storage = request.storage.as_deref().map(storage_inward).transpose()?;
    if storage.as_ref().is_some_and(|(its_site, _)| *its_site != site) {
        return Err(Failure::at(
            Argument::DiskStorage,
            "a disk does not move to another site",
            "Choose storage of its own site.",
        ));
    }
    let DiskRequest { alias, description, size, backup, format, sparse, .. } = request.clone();
    Ok(Spec {
        alias,
        description,
        size,
        storage: storage.map(|(_, local)| local),
        backup,
        format,
        sparse,
        found_storage: None,
    })
}

async fn remove(store: &impl Kind<Argument = Argument>, id: &str) -> Outcome<()> {
    match store.observe(id, None).await? {
        Some(have) => store.remove(&have).await,
        None => Ok(()),
    }
}

/// Work for one project.
pub(super) struct DiskWorker<'a> {
    pub zone: &'a Zone,
    pub run: &'a Run,
    pub project: &'a str,
    pub is_limited: bool,
}

impl DiskWorker<'_> {
    async fn own(&self, id: &str) -> Outcome<(Volume, &LocalSite)> {
        let query = DiskQuery { id: Some(id.into()), alias: None };
        let unknown = || Failure::at(Argument::DiskAlias, format!("its project has no disk `{id}`"), "");
        let volume =
            self.zone.volumes(self.run, self.project, self.is_limited, &query).await?.pop().ok_or_else(unknown)?;
        let site = self.zone.own_site(&volume.site)?.connected().await?;
        Ok((volume, site))
    }

    async fn record(&self, volume: &Volume, earlier: &str) -> Outcome<()> {
        Ok(self.zone.store.put_volume(self.project, volume, earlier).await.map_err(Error::from)?)
    }

    /// Returns the disk's id. With a file it is an image, which keeps its alias on the site, since all may use it.
    pub async fn create(&self, request: &DiskRequest, file: Option<&SentFile>) -> Outcome<String> {
        let (Some(alias), Some(storage)) = (&request.alias, &request.storage) else {
            return Err(Failure::at(Argument::DiskAlias, "a new disk needs an alias and storage", ""));
        };
        let name = storage_inward(storage)?.0;
        let (site, naming) = (self.zone.own_site(name)?.connected().await?, self.zone.naming(self.project));
        let run = &request.owner.as_deref().and_then(Owner::parse).into_iter().fold(self.run.clone(), Run::owned_by);
        // Nobody else's disk can come to have a random alias, and none is in its way.
        let local_alias = if file.is_some() { alias.clone() } else { naming.spare_name(alias, fastrand::u32(..)) };
        if file.is_some() && !disks_of(site)?.find(run, alias).await?.is_empty() {
            return Err(Failure::at(
                Argument::DiskAlias,
                format!("its site has a disk called `{alias}`"),
                "Choose another alias.",
            ));
        }
        let pending = format!("{PENDING}{local_alias}");
        let (store, mut spec) = (Store::open(site, run)?, Spec { alias: Some(local_alias), ..spec_of(request, name)? });
        store.resolve(&mut spec, None, Stage::Apply).await?;
        let origin = if file.is_some() { Origin::Image } else { Origin::Disk };
        let volume = Volume { id: pending.clone(), site: name.into(), alias: alias.clone(), origin };
        self.record(&volume, &pending).await?;
        let id = match file {
            None => store.add(&spec, &|_| ()).await?,
            Some(file) => {
                let path = self.zone.finish_upload(file).await?;
                let spec =
                    image::Spec { disk: spec, source: Some(path.to_path_buf()), sha256: Some(file.sha256.clone()) };
                image::Store::open(site, run)?.add(&spec, &|_| ()).await?
            }
        };
        self.record(&Volume { id: id.clone(), ..volume }, &pending).await.map(|()| id)
    }

    /// With [`Stage::Plan`] it only checks.
    pub async fn change(&self, id: &str, request: &DiskRequest, stage: Stage) -> Outcome<()> {
        let (volume, site) = self.own(id).await?;
        let (store, mut spec) = (Store::open(site, self.run)?, spec_of(request, &volume.site)?);
        // Only an image is known to others by its site's alias.
        spec.alias.take_if(|_| volume.origin != Origin::Image);
        let have = store
            .observe(id, None)
            .await?
            .filter(|_| volume.origin != Origin::Deleted)
            .ok_or_else(Failure::vanished)?;
        for holder in disks_of(site)?.holders(self.run, id).await? {
            if self.is_limited && self.zone.own_holder(self.project, &holder).await?.is_none() {
                return Err(Failure::at(Argument::DiskAlias, "something outside its project has it now", ""));
            }
        }
        store.resolve(&mut spec, Some(&have), stage).await?;
        let mut plan = store.plan(&have, &spec)?;
        plan.steps.retain(|step| spec.description.is_some() || !matches!(step.action, DiskEdit::Describe(..)));
        store.vet(&have, &spec, &plan, stage).await?;
        if stage != Stage::Apply {
            return Ok(());
        }
        for step in &plan.steps {
            store.perform(&have, &spec, &step.action).await?;
        }
        match &request.alias {
            Some(alias) => self.record(&Volume { alias: alias.clone(), ..volume }, id).await,
            None => Ok(()),
        }
    }

    /// Its row stays, so that the disk reads as gone and not as unknown.
    pub async fn delete(&self, id: &str) -> Outcome<()> {
        let (volume, site) = self.own(id).await?;
        match volume.origin {
            Origin::Deleted => {}
            Origin::Image => remove(&image::Store::open(site, self.run)?, id).await?,
            Origin::Vm | Origin::Disk => remove(&Store::open(site, self.run)?, id).await?,
        }
        self.record(&Volume { origin: Origin::Deleted, ..volume }, id).await
    }

    /// Gives the project a disk that no project has. Returns whether any of the zone's own sites has it.
    pub async fn adopt(&self, id: &str) -> Outcome<bool> {
        for own in &self.zone.sites {
            let Some(disks) = own.connected().await?.disks() else { continue };
            let Some(disk) = disks.get(self.run, id).await? else { continue };
            if self.own(id).await.is_ok_and(|(volume, _)| volume.origin != Origin::Deleted) {
                return Ok(true);
            }
            if self.zone.store.is_volume(own.name(), id).await.map_err(Error::from)? {
                return Err(Failure::at(Argument::DiskAlias, "another project has it", ""));
            }
            let volume = Volume { id: id.into(), site: own.name().into(), alias: disk.alias, origin: Origin::Disk };
            return self.record(&volume, id).await.map(|()| true);
        }
        Ok(false)
    }
}

impl Zone {
    pub async fn check_disk(&self, caller: &Caller, request: &DiskRequest) -> Reply<()> {
        if let Some(peer) = self.toward(caller).await? {
            return peer.client.check_disk(request).await.map_err(|fault| peer.relay(fault));
        }
        let worker = DiskWorker { zone: self, run: &reading(), project: caller.home(), is_limited: caller.is_limited };
        match worker.change(request.id.as_deref().unwrap_or_default(), request, Stage::Plan).await {
            Ok(()) => Ok(()),
            Err(failure) => Err(self.conceal(failure, caller.home(), caller.is_limited, request).await.into()),
        }
    }
}
