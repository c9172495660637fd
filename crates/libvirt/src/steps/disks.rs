//! Gives a domain disks, and takes them away.

use glebe_core::{Error, Result, Run, Size};
use glebe_vm::{Attachment, DiskBus, DiskFormat, DiskOptions, NewDisk};

use super::{random_suffix, vanished};
use crate::domain::Domain;
use crate::domain::disks::{file_name, format, scsi_controller};
use crate::domain::record::{DiskRecord, Origin};
use crate::host::Host;
use crate::rpc::flag;
use crate::shared::Age;
use crate::storage::{Pool, RAW, Volume};

/// The name of an imported VM may hold anything.
pub(super) fn plain_name(vm_name: &str) -> String {
    let plain: String = vm_name.chars().filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c)).take(64).collect();
    Some(plain.trim_start_matches(['.', '-'])).filter(|it| !it.is_empty()).unwrap_or("vm").into()
}

pub(super) fn new_record(pool: &Pool, vm_name: &str, alias: &str, format: &str, origin: Origin) -> DiskRecord {
    let name = format!("{}-{alias}-{}.{format}", plain_name(vm_name), random_suffix());
    DiskRecord { path: pool.path_of(&name), alias: alias.into(), origin }
}

impl Host<'_> {
    /// The record comes first, since it is all that ties the volume to the VM.
    pub(crate) async fn allocate_for(self, run: &Run, mut domain: Domain, new: &NewDisk) -> Result<String> {
        let pool = self.pool_with_room(run, &new.storage.id, Size(0)).await?;
        let format = if new.format == Some(DiskFormat::Raw) { RAW } else { pool.usual_format() };
        let record = new_record(&pool, domain.name(), &new.alias, format, Origin::Block);
        // The planner has found no volume for any earlier record of this alias.
        domain.record.disks.retain(|earlier| earlier.alias != new.alias || earlier.origin != Origin::Block);
        domain.record.disks.push(record.clone());
        self.save(run, domain).await?;
        self.create_disk(run, &pool, file_name(&record.path), format, new.size).await.map(|()| record.path)
    }

    pub(crate) async fn attach(self, run: &Run, domain: Domain, id: &str, attachment: &Attachment) -> Result<()> {
        super::objections::check_has_no_copy(&domain, id)?;
        let is_own = domain.record.disk(id).is_some();
        if attachment.options.shareable == Some(true) {
            self.check_shared_by_all(run, id, Age::Fresh).await?;
        }
        let (mut domain, volume) = self.bring_disk(run, domain, id).await?;
        if !is_own && self.is_unfinished(run, id).await? {
            return Err(Error::refused(format!("{id} is not completely uploaded")));
        }
        self.check_attachable(run, &volume).await?;
        if volume.backing().format == RAW {
            self.mark_if_in_a_pool(run, &volume.path).await?;
        }
        let before = domain.clone();
        domain.add_disk(id, &volume.backing(), attachment.bus, attachment.options);
        let domain = self.store(run, domain).await?;
        let plugged = self.plug_disk(run, &domain, id).await;
        self.undo_if_refused(run, before, plugged).await?;
        if !is_own {
            self.readings.domains.outdate();
        }
        if domain.record.has_leftovers() {
            self.clear_leftovers(run, self.existing_domain(run, &domain.id(), flag::XML_SECURE).await?).await?;
        }
        Ok(())
    }

    async fn mark_if_in_a_pool(self, run: &Run, path: &str) -> Result<()> {
        let Some(pool) = self.running_pool_around(run, path).await? else { return Ok(()) };
        self.mark_raw(run, &pool, file_name(path)).await
    }

    pub(crate) async fn plug_disk(self, run: &Run, domain: &Domain, id: &str) -> Result<()> {
        let disk = domain.disk(id).ok_or_else(|| vanished("disk"))?;
        let Some(running) = domain.running.as_ref().filter(|_| disk.running.is_none()) else { return Ok(()) };
        if disk.element.get("target", "bus") == Some("scsi")
            && let (None, Some(controller)) = (scsi_controller(running), scsi_controller(&domain.stored))
        {
            self.plug(run, domain, controller).await?;
        }
        self.plug(run, domain, disk.element).await
    }

    pub(crate) async fn release(self, run: &Run, mut domain: Domain, id: &str) -> Result<()> {
        domain.record.set_origin(id, Origin::Released);
        self.save(run, domain).await
    }

    pub(crate) async fn reconnect(
        self,
        run: &Run,
        mut domain: Domain,
        id: &str,
        bus: Option<DiskBus>,
        options: DiskOptions,
    ) -> Result<()> {
        domain.set_disk_options(id, options);
        bus.inspect(|&bus| domain.reconnect_disk(id, bus));
        self.save(run, domain).await
    }

    /// Refuses to share a disk with a VM that takes it for its own.
    pub(super) async fn check_shared_by_all(self, run: &Run, id: &str, age: Age) -> Result<()> {
        let users = self.site.ask(run, |host| host.user_of(run, id, age)).await?.all()?;
        let keeps_it = |user: &Domain| user.disk(id).is_some_and(|disk| disk.element.find("shareable").is_none());
        users.into_iter().filter_map(|(_, user)| user).find(keeps_it).map_or(Ok(()), |user| {
            Err(Error::refused(format!("`{}` has it too. Make it `shareable` there first.", user.name())))
        })
    }

    /// Refuses to let go of a disk, or to move it, while its id would lead to another volume.
    pub(super) async fn check_detachable(self, run: &Run, domain: &Domain, id: &str) -> Result<()> {
        // What an interrupted move has left is cleared away first.
        let Some(disk) = domain.disk(id).filter(|it| it.path != id && domain.record.copies.is_empty()) else {
            return Ok(());
        };
        let leads_nowhere_else = |found: Option<Volume>| found.is_none_or(|volume| volume.path == disk.path);
        if domain.record.disk(id).is_some() || self.loose_volume(run, id).await.is_ok_and(leads_nowhere_else) {
            return Ok(());
        }
        Err(Error::refused(format!(
            "Its data is in {} now, and afterwards {id} would be taken for it. Merge an overlay with `virsh blockcommit`, \
             or delete the original of a copy.",
            disk.path
        )))
    }

    pub(crate) async fn detach(self, run: &Run, mut domain: Domain, id: &str, delete: bool) -> Result<()> {
        self.check_in_no_snapshot(run, &domain, id).await?;
        let disk = domain.disk(id).ok_or_else(|| vanished("disk"))?;
        let layers = domain.own_layers(&disk);
        if delete {
            self.site.check_unheld(run, &layers, Some(&domain), Age::Fresh).await?;
        } else {
            self.check_detachable(run, &domain, id).await?;
            if format(disk.element) == RAW {
                self.mark_if_in_a_pool(run, &disk.path).await?;
            }
        }
        if let Some(running) = domain.disk(id).and_then(|disk| disk.running) {
            self.unplug(run, &domain, running, |now| now.disk(id).is_some_and(|disk| disk.running.is_some())).await?;
            domain = self.existing_domain(run, &domain.id(), flag::XML_SECURE).await?;
        }
        // While the definition has the disk, a later run knows to finish this.
        for layer in layers.iter().filter(|_| delete) {
            self.delete_disk(run, layer).await?;
        }
        domain.record.has_kept_a_disk |= !delete;
        domain.remove_disk(id);
        self.save(run, domain).await.inspect(|()| self.readings.domains.outdate())
    }
}
