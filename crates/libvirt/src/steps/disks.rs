//! Gives a domain disks, and takes them away.

use glebe_core::{Error, Result, Run, Size};
use glebe_vm::{DiskBus, NewDisk};

use super::{random_suffix, vanished};
use crate::Libvirt;
use crate::domain::Domain;
use crate::domain::disks::{file_name, scsi_controller};
use crate::domain::record::{DiskRecord, Origin};
use crate::rpc::flag;
use crate::storage::{Pool, QCOW2, new_volume};

pub(super) fn new_record(pool: &Pool, vm_name: &str, alias: &str, origin: Origin) -> DiskRecord {
    // The name of an imported VM may hold anything.
    let owner: String = vm_name.chars().filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c)).take(64).collect();
    DiskRecord {
        path: pool.path_of(&format!("{owner}-{alias}-{}.qcow2", random_suffix())),
        alias: alias.into(),
        origin,
    }
}

impl Libvirt {
    /// The record comes first, since it is all that ties the volume to the VM.
    pub(crate) async fn allocate_for(&self, run: &Run, vm_id: &str, new: &NewDisk) -> Result<String> {
        let mut domain = self.existing_domain(run, vm_id, flag::XML_SECURE).await?;
        let pool = self.pool_with_room(run, &new.storage.id, Size(0)).await?;
        let record = new_record(&pool, domain.name(), &new.alias, Origin::Block);
        // The planner has found no volume for any earlier record of this alias.
        domain.record.disks.retain(|earlier| earlier.alias != new.alias || earlier.origin != Origin::Block);
        domain.record.disks.push(record.clone());
        self.store(run, domain).await?;
        let xml = new_volume(file_name(&record.path), QCOW2, new.size);
        self.client.create_volume(run, &pool.handle, &xml.to_string()).await?;
        Ok(record.path)
    }

    pub(crate) async fn attach(&self, run: &Run, mut domain: Domain, id: &str, bus: DiskBus) -> Result<()> {
        let volume = self.existing_volume(run, id).await?;
        if self.is_unfinished(run, id).await? {
            return Err(Error::refused(format!("{id} is not completely uploaded")));
        }
        // A pool guesses the format from bytes that a guest may have written, and a forged layer opens any file.
        if let Some(base) = &volume.base
            && self.listed_volume(run, base).await?.is_none()
        {
            let error = Error::refused(format!("{id} says that it is a layer on {base}, which is in no pool"));
            return Err(error.with_hint("If that is right, attach it with `virsh attach-disk`."));
        }
        let before = domain.clone();
        domain.add_disk(&volume.backing(), bus);
        let plugged = self.plug_disk(run, &self.store(run, domain).await?, id).await;
        self.undo_if_refused(run, before, plugged).await
    }

    pub(crate) async fn plug_disk(&self, run: &Run, domain: &Domain, id: &str) -> Result<()> {
        let disk = domain.disk(id).ok_or_else(|| vanished("disk"))?;
        let Some(running) = domain.running.as_ref().filter(|_| disk.running.is_none()) else { return Ok(()) };
        if disk.element.get("target", "bus") == Some("scsi")
            && let (None, Some(controller)) = (scsi_controller(running), scsi_controller(&domain.stored))
        {
            self.plug(run, domain, controller).await?;
        }
        self.plug(run, domain, disk.element).await
    }

    pub(crate) async fn release(&self, run: &Run, mut domain: Domain, id: &str) -> Result<()> {
        domain.record.set_origin(id, Origin::Released);
        self.store(run, domain).await.map(drop)
    }

    pub(crate) async fn reconnect(&self, run: &Run, mut domain: Domain, id: &str, bus: DiskBus) -> Result<()> {
        domain.reconnect_disk(id, bus);
        self.store(run, domain).await.map(drop)
    }

    pub(crate) async fn detach(&self, run: &Run, mut domain: Domain, id: &str, delete: bool) -> Result<()> {
        self.check_in_no_snapshot(run, &domain, id).await?;
        if delete {
            self.check_unheld(run, id, Some(&domain)).await?;
        }
        if let Some(running) = domain.disk(id).and_then(|disk| disk.running) {
            self.unplug(run, &domain, running, |now| now.disk(id).is_some_and(|disk| disk.running.is_some())).await?;
            domain = self.existing_domain(run, &domain.handle.uuid.to_string(), flag::XML_SECURE).await?;
        }
        if delete {
            // While the definition has the disk, a later run knows to finish this.
            self.delete_volume(run, id).await?;
        }
        domain.remove_disk(id);
        self.store(run, domain).await.map(drop)
    }
}
