//! A project's disks and images, in whichever zone of the tree has them. No parent keeps an index of those.
//!
//! Invariant: a disk reads as gone only on the word of the zone that had it.

use async_trait::async_trait;
use glebe_core::{Error, Owner, Result, Run};
use glebe_reconcile::Created;
use glebe_vm::catalog::StorageDomain;
use glebe_vm::library::Images;
use glebe_vm::library::image::{Image, Piece, Source};
use glebe_vm::{Backup, Disk, DiskEdit, Disks, Named, NewDisk};

use super::following::{new_id, operate};
use super::snapshots::error_of;
use super::{RemoteSite, persist, read};
use crate::Client;
use crate::api::{DiskQuery, DiskRequest, DiskView, ImageFacts, LARGEST_BODY, Operation, PieceQuery, SentFile};

/// Storage gets the way to its zone in front of that zone's id for it.
fn along(way: &str, storage: &Named) -> Named {
    Named { id: format!("{way}:{}", storage.id), name: storage.name.clone() }
}

/// A disk, and the way to its zone.
struct Found(String, DiskView);

impl Found {
    fn disk(&self) -> Option<Disk> {
        let Self(way, DiskView { disk, owner, .. }) = self;
        let storage = disk.as_ref()?.storage.iter().map(|it| along(way, it)).collect();
        Some(Disk { storage, owner: owner.as_deref().and_then(Owner::parse), ..disk.clone()? })
    }

    fn request(&self, edit: &DiskEdit) -> Result<DiskRequest> {
        let plain = DiskRequest { id: Some(self.1.id.clone()), ..DiskRequest::default() };
        Ok(match edit.clone() {
            DiskEdit::Grow(size) => DiskRequest { size: Some(size), ..plain },
            DiskEdit::SetBackup(backup) => DiskRequest { backup: Some(backup), ..plain },
            DiskEdit::Rename(alias) => DiskRequest { alias: Some(alias), ..plain },
            DiskEdit::Describe(description, _) => DiskRequest { description: Some(description), ..plain },
            DiskEdit::Move(storage) => {
                let storage = storage.strip_prefix(&format!("{}:", self.0));
                let storage = storage.ok_or_else(|| Error::refused("A disk does not move to another zone."))?;
                DiskRequest { storage: Some(storage.into()), ..plain }
            }
        })
    }
}

impl RemoteSite {
    pub(super) async fn all_storage(&self, run: &Run) -> Result<Vec<StorageDomain>> {
        let mut all = Vec::new();
        for (way, storage) in self.ask_each_zone(run, |zone| async move { zone.storage().await }).await? {
            all.extend(storage?.into_iter().map(|it| StorageDomain {
                named: along(&way, &it.named),
                data_center: None,
                backing: String::new(),
                available: it.available,
                is_default: it.is_default,
            }));
        }
        Ok(all)
    }

    /// It fails if a zone does not answer, unless another has the id that is asked for.
    async fn search(&self, run: &Run, query: DiskQuery) -> Result<Vec<Found>> {
        let (mut found, mut silence, query) = (Vec::new(), Ok(()), &query);
        for (way, views) in self.ask_each_zone(run, |zone| async move { zone.disks(query).await }).await? {
            let views = views.map_err(|error| silence = Err(error)).unwrap_or_default();
            found.extend(views.into_iter().map(|view| Found(way.clone(), view)));
        }
        if query.id.is_some() && found.iter().any(|it| it.1.disk.is_some()) {
            Ok(found)
        } else {
            silence.map(|()| found)
        }
    }

    /// Gives `project`, or else the profile's, the disk that a site knows by this id.
    pub async fn adopt_disk(&self, run: &Run, id: &str, project: Option<&str>) -> Result<()> {
        for (way, _) in self.ask_each_zone(run, |_| async { Ok(()) }).await? {
            let zone = self.client.toward(&way).in_project(project.or(self.client.project()));
            if operate(&zone, run, Operation::AdoptDisk(id.into())).await.map_err(error_of)? == id {
                return Ok(());
            }
        }
        Err(Error::invalid("no site has a disk with that id"))
    }

    async fn called(&self, run: &Run, alias: &str) -> Result<Vec<Found>> {
        self.search(run, DiskQuery { id: None, alias: Some(alias.into()) }).await
    }

    /// `None` if `id` is an alias, as an import may give.
    async fn with_id(&self, run: &Run, id: &str) -> Result<Option<Found>> {
        let mut found = self.search(run, DiskQuery { id: Some(id.into()), alias: None }).await?;
        found.sort_by_key(|it| it.1.disk.is_some());
        if found.iter().filter(|it| it.1.disk.is_some()).count() > 1 {
            return Err(Error::refused(format!("several sites have a disk `{id}` of this project")));
        }
        if found.is_empty() && self.called(run, id).await?.is_empty() {
            let hint = "Check the profile's token and project. After a restore of a zone, use `glebe zone adopt --disk`. If it is really gone, forget it with `terraform state rm`.";
            return Err(Error::failed(format!("no zone has a record of a disk `{id}` of this project")).with_hint(hint));
        }
        Ok(found.pop())
    }

    async fn existing_disk(&self, run: &Run, id: &str) -> Result<Found> {
        self.with_id(run, id).await?.ok_or_else(|| Error::failed(format!("`{id}` is no disk's id")))
    }

    /// The zone that has this storage, and a request for a disk there.
    fn new_disk(&self, run: &Run, alias: &str, storage: &Named) -> (Client, DiskRequest) {
        let (way, storage) = storage.id.split_once(':').unwrap_or_default();
        let (alias, storage, owner) = (Some(alias.into()), Some(storage.into()), run.owner().map(|it| it.to_string()));
        (self.client.toward(way), DiskRequest { alias, storage, owner, ..DiskRequest::default() })
    }
}

#[async_trait]
impl Disks for RemoteSite {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Disk>> {
        Ok(self.with_id(run, id).await?.as_ref().and_then(Found::disk))
    }

    async fn list(&self, run: &Run) -> Result<Vec<Disk>> {
        Ok(self.search(run, DiskQuery::default()).await?.iter().filter_map(Found::disk).collect())
    }

    async fn find(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        Ok(self.called(run, alias).await?.iter().filter_map(Found::disk).collect())
    }

    async fn find_unattached(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        let is_free = |found: &&Found| found.1.holders.as_ref().is_some_and(Vec::is_empty);
        Ok(self.called(run, alias).await?.iter().filter(is_free).filter_map(Found::disk).collect())
    }

    async fn holders(&self, run: &Run, id: &str) -> Result<Vec<String>> {
        Ok(self.existing_disk(run, id).await?.1.holders.unwrap_or_default())
    }

    async fn create(&self, run: &Run, disk: &NewDisk, accepted: Created<'_>) -> Result<String> {
        let (zone, request) = self.new_disk(run, &disk.alias, &disk.storage);
        let backup = Some(disk.backup).filter(|backup| *backup != Backup::None);
        let request =
            DiskRequest { size: Some(disk.size), format: disk.format, sparse: disk.sparse, backup, ..request };
        operate(&zone, run, Operation::PutDisk(request)).await.inspect(|id| accepted(id)).map_err(error_of)
    }

    async fn objection(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<Option<String>> {
        let found = self.existing_disk(run, id).await?;
        let (zone, request) = match found.request(edit) {
            Ok(request) => (self.client.toward(&found.0), request),
            Err(refusal) => return Ok(Some(refusal.to_string())),
        };
        match read(run, || zone.check_disk(&request)).await? {
            Err(fault) if !fault.problems.is_empty() => {
                Ok(fault.problems.first().map(|it| format!("{}. {}", it.message, it.hint)))
            }
            checked => Ok(checked.map(|()| None)?),
        }
    }

    async fn edit(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<()> {
        let found = self.existing_disk(run, id).await?;
        operate(&self.client.toward(&found.0), run, Operation::PutDisk(found.request(edit)?))
            .await
            .map(drop)
            .map_err(error_of)
    }

    async fn delete(&self, run: &Run, id: &str) -> Result<()> {
        let zone = self.client.toward(&self.existing_disk(run, id).await?.0);
        operate(&zone, run, Operation::DeleteDisk(id.into())).await.map(drop).map_err(error_of)
    }
}

#[async_trait]
impl Images for RemoteSite {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Image>> {
        let Some(found) = self.with_id(run, id).await? else { return Ok(None) };
        let Some(disk) = found.disk() else { return Ok(None) };
        let ImageFacts { format, sha256, is_unfinished, is_damaged } = found
            .1
            .image
            .ok_or_else(|| Error::refused(format!("the disk `{id}` is no image that this token may manage")))?;
        Ok(Some(Image { disk, format, sha256, is_unfinished, is_damaged }))
    }

    async fn upload(
        &self,
        run: &Run,
        alias: &str,
        storage: &Named,
        source: &mut Source,
        accepted: Created<'_>,
    ) -> Result<String> {
        let ((zone, disk), upload) = (self.new_disk(run, alias, storage), new_id());
        while let Some((start, piece)) = source.next(run).await? {
            let Piece::Data(bytes) = piece else { continue };
            for (index, part) in bytes.chunks(LARGEST_BODY).enumerate() {
                let query = PieceQuery { offset: start + (index * LARGEST_BODY) as u64 };
                persist(run, || zone.put_piece(&upload, &query, part.to_vec())).await??;
            }
            run.report_share("sending it to its zone", start, source.length());
        }
        let file = SentFile { upload, length: source.length(), sha256: source.fingerprint().sha256 };
        operate(&zone, run, Operation::PutImage { disk, file }).await.inspect(|id| accepted(id)).map_err(error_of)
    }

    async fn discard(&self, run: &Run, id: &str) -> Result<()> {
        Disks::delete(self, run, id).await
    }
}
