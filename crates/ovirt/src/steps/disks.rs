//! Makes, changes and deletes disks. Each of these locks the disk, and lands after the reply.

use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{Backup, DiskEdit, DiskFormat, DiskMark, Mark, NewDisk, Vm};

use super::{Seen, Work, report_id};
use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::{link, standalone_disk_id, word};

pub(super) fn is_locked(disk: &wire::Disk) -> bool {
    disk.status.as_deref() == Some("locked")
}

pub(crate) fn is_illegal(disk: &wire::Disk) -> bool {
    disk.status.as_deref() == Some("illegal")
}

impl Ovirt {
    pub(crate) async fn create_disk(
        &self,
        run: &Run,
        new: &NewDisk,
        accepted: &(dyn for<'a> Fn(&'a str) + Sync),
    ) -> Result<String> {
        let (id, body) = self.describe_new_disk(run, new).await?;
        self.allocate(run, &id, body, accepted).await.map(|()| id)
    }

    /// Makes a disk for a VM. While that is being copied, looks at the disk would only add to the engine's load.
    pub(crate) async fn create_disk_for(&self, run: &Run, vm_id: &str, new: &NewDisk) -> Result<String> {
        let (id, body) = self.describe_new_disk(run, new).await?;
        let work = self.request_disk(run, &id, body, &|_| ()).await?;
        // The creation has a wait of its own for the copy, which reports any failure.
        self.await_copy(run, vm_id).await.ok();
        self.await_allocation(run, &work, &id).await.map(|()| id)
    }

    async fn describe_new_disk(&self, run: &Run, new: &NewDisk) -> Result<(String, wire::Disk)> {
        // Aliases need not be unique, so only an id of our own keeps a repeat from making a second disk.
        let (id, owner) = match new.mark {
            DiskMark::Unfinished => (standalone_disk_id(&new.alias), run.owner()),
            DiskMark::MadeFor(_) | DiskMark::BuiltIn => (uuid::Uuid::new_v4().to_string(), None),
        };
        let is_preallocated = new.sparse == Some(false) && new.backup == Backup::None;
        let format = new.format.unwrap_or(if is_preallocated { DiskFormat::Raw } else { DiskFormat::Cow });
        let can_be_sparse = format == DiskFormat::Cow || !self.is_block_storage(run, &new.storage.id).await?;
        let body = wire::Disk {
            alias: Some(new.alias.clone()),
            description: Some(DiskMark::join_owned(Some(&new.mark), owner, &new.description)),
            provisioned_size: Some(new.size.0),
            format: word(Some(format)),
            sparse: Some(new.sparse.unwrap_or(can_be_sparse)),
            backup: word(Some(new.backup)),
            storage_domains: Some(wire::StorageLinks { storage_domain: Vec::from_iter(link(&new.storage.id)) }),
            ..wire::Disk::default()
        };
        Ok((id, body))
    }

    /// Makes the disk that `body` describes, under this id.
    pub(crate) async fn allocate(
        &self,
        run: &Run,
        id: &str,
        body: wire::Disk,
        accepted: &(dyn for<'a> Fn(&'a str) + Sync),
    ) -> Result<()> {
        let work = self.request_disk(run, id, body, accepted).await?;
        self.await_allocation(run, &work, id).await
    }

    async fn request_disk(
        &self,
        run: &Run,
        id: &str,
        body: wire::Disk,
        accepted: &(dyn for<'a> Fn(&'a str) + Sync),
    ) -> Result<Work> {
        let request = api::add_disk(&wire::Disk { id: Some(id.into()), ..body });
        let exists = || async { Ok(self.plain_disk(run, id).await?.is_some()) };
        let sent = self.client.write_until(run, request, exists).await;
        report_id(&sent, id, accepted);
        sent.map(Work::of)
    }

    async fn await_allocation(&self, run: &Run, work: &Work, id: &str) -> Result<()> {
        let look = || self.look_at_disk(run, id, |disk| !is_illegal(disk));
        self.finish(run, work, "the disk to be allocated", "the disk was not allocated", look).await
    }

    async fn look_at_disk(&self, run: &Run, id: &str, is_right: impl Fn(&wire::Disk) -> bool) -> Result<Seen> {
        Ok(match self.plain_disk(run, id).await? {
            Some(disk) if is_locked(&disk) => Seen::Working,
            Some(disk) if is_right(&disk) => Seen::Done,
            _ => Seen::Idle,
        })
    }

    /// The disk once nothing is being done to it, or `None` if it is gone.
    pub(crate) async fn unlocked(&self, run: &Run, id: &str) -> Result<Option<wire::Disk>> {
        wait(run, "the disk to be unlocked", || async {
            let disk = self.plain_disk(run, id).await?;
            Ok(if disk.as_ref().is_some_and(is_locked) { Poll::Pending } else { Poll::Ready(disk) })
        })
        .await
    }

    /// A disk on a VM is changed through its attachment, which is the only way on older engines.
    pub(crate) async fn edit_disk(&self, run: &Run, vm_id: Option<&str>, id: &str, edit: &DiskEdit) -> Result<()> {
        let is_right = |disk: &wire::Disk| has_landed(edit, disk);
        // An interrupted run may have left this very edit under way.
        let is_done = || async {
            let gone = || Error::new(ErrorKind::NotFound, "the disk no longer exists");
            Ok(is_right(&self.unlocked(run, id).await?.ok_or_else(gone)?))
        };
        let work = match (edit, vm_id) {
            (DiskEdit::Move(storage_id), _) => self.request_move(run, id, storage_id, is_done).await?,
            (_, Some(vm_id)) => {
                let attachment = wire::DiskAttachment { disk: Some(patch(edit)), ..wire::DiskAttachment::default() };
                Work::of(self.client.write_unless(run, api::update_attachment(vm_id, id, &attachment), is_done).await?)
            }
            (_, None) => Work::of(self.client.write_unless(run, api::update_disk(id, &patch(edit)), is_done).await?),
        };
        let look = || self.look_at_disk(run, id, is_right);
        self.finish(run, &work, "the change to the disk", "the engine accepted the change and did not make it", look)
            .await
    }

    /// The engine would delete a disk that a stopped VM holds, so without `holder` it must be free at every try.
    pub(crate) async fn delete_disk(&self, run: &Run, holder: Option<&Vm>, id: &str) -> Result<()> {
        let is_gone = || async {
            if self.unlocked(run, id).await?.is_none() {
                return Ok(true);
            }
            let others = self.disk_holders(run, id).await?;
            match others.iter().find(|name| holder.is_none_or(|vm| vm.name != **name)) {
                Some(other) => {
                    Err(Error::refused(format!("it is attached to `{other}`")).with_hint("Detach it first."))
                }
                None => Ok(false),
            }
        };
        let work = Work::of_removal(self.client.write_unless(run, api::remove_disk(id), is_gone).await?);
        self.await_removal(run, &work, id).await
    }

    pub(super) async fn await_removal(&self, run: &Run, work: &Work, id: &str) -> Result<()> {
        let look = || async {
            Ok(match self.plain_disk(run, id).await? {
                None => Seen::Done,
                Some(disk) if is_locked(&disk) => Seen::Working,
                Some(_) => Seen::Idle,
            })
        };
        self.finish(run, work, "the disk to be removed", &format!("disk {id} is still there"), look).await
    }
}

fn patch(edit: &DiskEdit) -> wire::Disk {
    let mut disk = wire::Disk::default();
    match edit {
        DiskEdit::Grow(size) => disk.provisioned_size = Some(size.0),
        DiskEdit::SetBackup(backup) => disk.backup = word(Some(*backup)),
        DiskEdit::Rename(alias) => disk.alias = Some(alias.clone()),
        DiskEdit::Describe(text, mark) => disk.description = Some(DiskMark::join(mark.as_ref(), text)),
        DiskEdit::Move(_) => {}
    }
    disk
}

fn has_landed(edit: &DiskEdit, disk: &wire::Disk) -> bool {
    let wanted = patch(edit);
    match edit {
        DiskEdit::Grow(_) => disk.provisioned_size >= wanted.provisioned_size,
        DiskEdit::SetBackup(_) => disk.backup == wanted.backup,
        DiskEdit::Rename(_) => disk.alias == wanted.alias,
        DiskEdit::Describe(..) => {
            disk.description.as_deref().unwrap_or_default() == wanted.description.unwrap_or_default()
        }
        DiskEdit::Move(to) => {
            disk.storage_domains.iter().flat_map(|list| &list.storage_domain).any(|at| at.id.as_ref() == Some(to))
        }
    }
}
