//! Grows a disk, and moves it to another pool: through the guest that has it open, or else by the daemon.

use glebe_core::{Error, Poll, Result, Run, Size, wait};
use glebe_vm::DiskEdit;

use super::vanished;
use crate::domain::Domain;
use crate::domain::disks::{Backing, format, is_encrypted, set_source, target};
use crate::domain::record::{Pair, Place};
use crate::host::Host;
use crate::rpc::flag;
use crate::shared::Age;
use crate::storage::{Pool, Presence, RAW, Volume, moved};
use crate::xml::Element;

const CLEARING_LIMIT: std::time::Duration = std::time::Duration::from_secs(120);

fn unsupported() -> Error {
    Error::refused("libvirt can change nothing of a volume but its size and its pool")
}

impl Host<'_> {
    /// Refuses an edit of the disk with this id, which is at `path` and which `user` has. It writes nothing.
    pub(crate) async fn check_edit(
        self,
        run: &Run,
        user: Option<&Domain>,
        id: &str,
        path: &str,
        edit: &DiskEdit,
    ) -> Result<()> {
        let disk = user.and_then(|user| user.disk(id));
        let is_open = disk.as_ref().is_some_and(|disk| disk.running.is_some());
        if let Some(user) = user.filter(|user| is_open && !user.is_active()) {
            return Err(Error::refused(format!("`{}` is suspended with it. Start that VM first.", user.name())));
        }
        self.check_is_no_base(run, path, Age::Recent).await?;
        let volume = match self.look_for(run, path).await? {
            Presence::Found(volume) => Some(volume),
            _ if is_open && matches!(edit, DiskEdit::Grow(_)) => None,
            _ => {
                return Err(Error::refused(
                    "The disk is in no pool, so it cannot move, and can grow only while the VM runs.",
                ));
            }
        };
        if let Some(volume) = volume.as_ref().filter(|_| !is_open) {
            self.check_format_is_true(run, volume, disk.as_ref().map(|disk| format(disk.element))).await?;
        }
        match (edit, volume) {
            (DiskEdit::Grow(_), Some(volume)) if !volume.is_file => Err(Error::refused(
                "libvirt cannot grow a block device. Grow it with `lvextend` and `virsh blockresize`.",
            )),
            (DiskEdit::Move(pool), Some(volume)) => {
                if let Some((user, disk)) = user.zip(disk) {
                    self.check_in_no_snapshot(run, user, id).await?;
                    self.check_detachable(run, user, id).await?;
                    if is_encrypted(disk.element) {
                        return Err(Error::refused("It is encrypted, and its copy would not be."));
                    } else if user.own_layers(&disk).len() > 1 {
                        return Err(Error::refused("It has an overlay. Merge that with `virsh blockcommit` first."));
                    }
                }
                self.site.check_unheld(run, &[path.into()], user, Age::Recent).await?;
                self.pool_with_room(run, pool, self.space_for_copy(run, &volume).await?).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    /// `domain` has the disk, and was read with its secrets.
    pub(crate) async fn edit_disk(self, run: &Run, mut domain: Domain, id: &str, edit: &DiskEdit) -> Result<()> {
        if matches!(edit, DiskEdit::Move(_)) {
            domain = self.clear_leftovers(run, domain).await?;
        }
        let disk = domain.disk(id).ok_or_else(|| vanished("disk"))?;
        self.check_edit(run, Some(&domain), id, &disk.path, edit).await?;
        match (edit, disk.running) {
            (DiskEdit::Grow(size), Some(running)) => self.grow_open(run, &domain, target(running), *size).await,
            (DiskEdit::Grow(size), None) => {
                self.client.grow_volume(run, &self.existing_volume(run, &disk.path).await?.handle, size.0).await
            }
            (DiskEdit::Move(pool), _) => {
                let vm_id = domain.id();
                let moved = Box::pin(self.move_attached(run, domain, id, pool)).await;
                // A copy that the daemon goes on with is left to the next run.
                let run = &run.with_limit(CLEARING_LIMIT);
                let cleared = async {
                    self.clear_leftovers(run, self.existing_domain(run, &vm_id, flag::XML_SECURE).await?).await
                };
                moved.and(Box::pin(cleared).await.map(drop))
            }
            _ => Err(unsupported()),
        }
    }

    pub(crate) async fn edit_loose_disk(self, run: &Run, id: &str, volume: &Volume, edit: &DiskEdit) -> Result<()> {
        self.check_edit(run, None, id, &volume.path, edit).await?;
        match edit {
            DiskEdit::Grow(size) => self.client.grow_volume(run, &volume.handle, size.0).await,
            DiskEdit::Move(pool) => {
                self.delete_copies(run, id, &volume.path).await?;
                let pool = self.pool_with_room(run, pool, self.space_for_copy(run, volume).await?).await?;
                self.copy_closed(run, volume, &pool, &moved::next_name(id, &volume.path)).await?;
                self.site.check_unheld(run, std::slice::from_ref(&volume.path), None, Age::Fresh).await?;
                // From here on the copy is the disk.
                self.delete_disk(run, &volume.path).await?;
                self.site.ask(run, |host| host.rescan_around(run, &volume.path, Age::Fresh)).await.map(drop)
            }
            _ => Err(unsupported()),
        }
    }

    async fn grow_open(self, run: &Run, domain: &Domain, target: &str, size: Size) -> Result<()> {
        // libvirt would shrink a disk here without a word.
        let present = Size(self.client.block_info(run, &domain.handle, target).await?.capacity);
        if present > size {
            return Err(Error::refused(format!("it has grown to {present} meanwhile, and cannot shrink to {size}")));
        }
        self.client.resize_live_disk(run, &domain.handle, target, size.0).await
    }

    /// Copies a volume that no guest has open, and fails if one has written to it meanwhile.
    async fn copy_closed(self, run: &Run, volume: &Volume, pool: &Pool, name: &str) -> Result<()> {
        let format = if pool.holds_files() { volume.backing().format } else { RAW };
        if format == RAW {
            self.mark_raw(run, pool, name).await?;
        }
        let xml = pool.new_volume(name, format, volume.capacity).to_string();
        self.client.copy_volume(run, &pool.handle, &xml, &volume.handle).await?;
        if self.existing_volume(run, &volume.path).await?.modified != volume.modified {
            return Err(Error::refused("it was written to while it was copied").with_hint("Run again."));
        }
        Ok(())
    }

    /// Leaves the record of both volumes, and so the deleting of the one that the domain does not use, to its caller.
    async fn move_attached(self, run: &Run, mut domain: Domain, id: &str, pool: &str) -> Result<()> {
        let disk = domain.disk(id).ok_or_else(|| vanished("disk"))?;
        let (element, is_open) = (disk.running.unwrap_or(disk.element).clone(), disk.running.is_some());
        let volume = self.existing_volume(run, &disk.path).await?;
        let pool = self.pool_with_room(run, pool, self.space_for_copy(run, &volume).await?).await?;
        let name = moved::next_name(id, &volume.path);
        let (path, is_file) = (pool.path_of(&name), pool.holds_files());
        let backing = Backing { path: &path, is_file, format: if is_file { format(&element) } else { RAW } };
        self.delete_copies(run, id, &volume.path).await?;
        let place = |path: &str| Place { host: String::new(), path: path.into() };
        domain.record.copies.push(Pair { original: place(&volume.path), copy: place(&path) });
        let domain = self.store(run, domain).await?;

        if is_open {
            let size = Size(self.client.block_info(run, &domain.handle, target(&element)).await?.capacity);
            self.create_disk(run, &pool, &name, backing.format, size).await?;
            return self.mirror(run, &domain, target(&element), &backing).await;
        }
        self.copy_closed(run, &volume, &pool, &name).await?;
        let mut domain = self.existing_domain(run, &domain.id(), flag::XML_SECURE).await?;
        if domain.disk(id).is_none_or(|disk| disk.running.is_some()) {
            return Err(Error::refused("somebody has started it meanwhile").with_hint("Run again."));
        }
        domain.set_disk_source(id, &backing);
        self.save(run, domain).await
    }

    /// QEMU writes to both volumes until the copy is whole, and then to the copy alone.
    async fn mirror(self, run: &Run, domain: &Domain, name: &str, copy: &Backing<'_>) -> Result<()> {
        let mut xml = Element::new("disk");
        set_source(&mut xml, copy);
        self.client.begin_block_copy(run, &domain.handle, name, &xml.to_string()).await?;
        wait(run, "the disk's copy", || async {
            let now = self.existing_domain(run, &domain.id(), 0).await?;
            let disk = crate::domain::disks::data_disks(now.current()).find(|disk| target(disk) == name);
            let Some(mirror) = disk.and_then(|disk| disk.find("mirror")) else {
                return Err(Error::failed("QEMU has given up the copy")
                    .with_hint("See that the pool has room, and the domain's log."));
            };
            Ok(Poll::when(mirror.is("ready", "yes")))
        })
        .await?;
        self.client.end_block_job(run, &domain.handle, name, flag::PIVOT).await
    }
}
