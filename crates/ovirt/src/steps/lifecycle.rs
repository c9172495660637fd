//! Makes and deletes VMs.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::try_join_all;
use glebe_core::{Error, Result, Run};
use glebe_vm::{Backup, DiskFormat, NewVm, Status, Vm};

use super::{Seen, Work, report_id};
use crate::Ovirt;
use crate::api::operations::{self as api, AddVmQuery};
use crate::api::types as wire;
use crate::client::Receipt;
use crate::convert::{self, link, word};

impl Ovirt {
    pub(crate) async fn create_vm(
        &self,
        run: &Run,
        new: &NewVm<'_>,
        accepted: &(dyn for<'a> Fn(&'a str) + Sync),
    ) -> Result<String> {
        // With an id of our own, a lost reply leaves no doubt about whose VM has the name.
        let id = uuid::Uuid::new_v4().to_string();
        let body = wire::Vm {
            id: Some(id.clone()),
            name: Some(new.name.into()),
            cluster: link(new.cluster_id),
            template: link(&new.template.template.id),
            delete_protected: Some(false),
            disk_attachments: self.disk_overrides(run, new).await?,
            ..self.creation_settings(run, new).await?
        };
        let request = api::add_vm(AddVmQuery { clone: Some(!new.thin) }, &body);
        let exists = || async { Ok(self.plain_vm(run, &id).await?.is_some()) };
        // Filed under the VM's id, the copy can be followed by any later run.
        let sent = self.client.write_filed_under(run, id.clone(), request, exists).await;
        report_id(&sent, &id, accepted);
        sent.map(|_| id)
    }

    /// If the copy fails, the engine deletes the VM.
    pub(crate) async fn await_copy(&self, run: &Run, id: &str) -> Result<()> {
        let was_copying = AtomicBool::new(false);
        let look = || async {
            let Some(vm) = self.plain_vm(run, id).await? else { return Ok(Seen::Idle) };
            let status = convert::status(&vm)?;
            // No guest starts and stops between two looks, so its events need not be asked.
            if was_copying.swap(status == Status::Creating, Relaxed) && status == Status::Stopped {
                self.note_unused(id, vm.stop_time);
            }
            Ok(if status == Status::Creating { Seen::Working } else { Seen::Done })
        };
        let work = Work::of(Receipt::<()> { correlation_id: id.into(), reply: None });
        self.finish(run, &work, "the template to be copied", "the copy failed, and the engine removed the VM", look)
            .await
    }

    /// The engine takes overrides for all of the template's disks or for none.
    async fn disk_overrides(&self, run: &Run, new: &NewVm<'_>) -> Result<Option<wire::DiskAttachments>> {
        if new.disks.iter().all(|(storage, backup)| storage.is_none() && *backup != Some(Backup::Incremental)) {
            return Ok(None);
        }
        let mut overrides = Vec::new();
        for (source, (storage, backup)) in new.template.disks.iter().map(|have| &have.disk).zip(&new.disks) {
            let storage =
                &convert::required(storage.as_ref().or(source.storage.first()), "a template disk's domain")?.id;
            let sparse_on_block = source.sparse == Some(true) && self.is_block_storage(run, storage).await?;
            let must_be_cow = new.thin || sparse_on_block || *backup == Some(Backup::Incremental);
            let disk = wire::Disk {
                id: Some(source.id.clone()),
                format: word(if must_be_cow { Some(DiskFormat::Cow) } else { source.format }),
                sparse: if must_be_cow { Some(true) } else { source.sparse },
                storage_domains: Some(wire::StorageLinks { storage_domain: Vec::from_iter(link(storage)) }),
                ..wire::Disk::default()
            };
            overrides.push(wire::DiskAttachment { disk: Some(disk), ..wire::DiskAttachment::default() });
        }
        Ok(Some(wire::DiskAttachments { disk_attachment: overrides }))
    }

    pub(crate) async fn delete_vm(&self, run: &Run, vm: &Vm) -> Result<()> {
        // The request may wait on a lock for long, and a disk attached in that time would be destroyed.
        let is_gone = || async {
            let Some(now) = self.observe_vm(run, &vm.id).await? else { return Ok(true) };
            match now.disks.iter().find(|have| vm.disk(&have.disk.id).is_none()) {
                Some(new) => Err(Error::refused(format!("disk `{}` was attached meanwhile", new.disk.alias))
                    .with_hint("Run again, and it will be detached and kept.")),
                None => Ok(false),
            }
        };
        let work = Work::of_removal(self.client.write_unless(run, api::remove_vm(&vm.id), is_gone).await?);
        let is_removed =
            || async { Ok(if self.plain_vm(run, &vm.id).await?.is_none() { Seen::Done } else { Seen::Idle }) };
        self.finish(run, &work, "the VM to be removed", "the VM is still there", is_removed).await?;
        for nic in &vm.nics {
            self.clear_port(run, nic).await?;
        }
        // A directly mapped volume is only detached.
        let images = vm.disks.iter().filter(|have| have.disk.size.is_some());
        try_join_all(images.map(|have| self.await_removal(run, &work, &have.disk.id))).await.map(drop)
    }
}
