//! Connects disks to VMs and takes them away.

use glebe_core::text::quoted_list;
use glebe_core::{ErrorKind, Result, Run};
use glebe_vm::{Attachment, DiskBus, DiskOptions, Vm};

use super::{Seen, Work};
use crate::Ovirt;
use crate::api::operations::{self as api, GetVmQuery, RemoveAttachmentQuery};
use crate::api::types::{self as wire, DiskAttachment};
use crate::convert::word;

impl Ovirt {
    pub(crate) async fn attach(&self, run: &Run, vm: &Vm, id: &str, attachment: Attachment) -> Result<()> {
        let body = DiskAttachment {
            id: None,
            active: Some(true),
            bootable: Some(attachment.bootable),
            interface: word(Some(attachment.bus)),
            pass_discard: attachment.options.discard,
            read_only: attachment.options.read_only,
            disk: Some(wire::Disk { id: Some(id.into()), ..wire::Disk::default() }),
        };
        let is_attached = || async {
            self.unlocked(run, id).await?;
            Ok(self.attachment(run, vm, id).await?.is_some())
        };
        let send = || self.client.write_until(run, api::add_attachment(&vm.id, &body), is_attached);
        let receipt = match send().await {
            Err(error) if error.kind() == ErrorKind::Refused => {
                match self.provide_controller(run, vm, Some(attachment.bus)).await? {
                    true => send().await?,
                    false => return Err(error),
                }
            }
            other => other?,
        };
        // Only a hot plug can fail after the reply.
        if !vm.status.has_guest() {
            return Ok(());
        }
        let work = Work::of(receipt);
        let look = || self.look_at_attachment(run, vm, id, |now| now.active == Some(true));
        self.finish(run, &work, "the disk to be plugged", "the disk was not plugged into the guest", look).await
    }

    pub(crate) async fn reconnect(
        &self,
        run: &Run,
        vm: &Vm,
        id: &str,
        bus: Option<DiskBus>,
        bootable: Option<bool>,
        DiskOptions { discard: pass_discard, read_only, .. }: DiskOptions,
    ) -> Result<()> {
        self.provide_controller(run, vm, bus).await?;
        self.update_attachment(
            run,
            vm,
            id,
            DiskAttachment { interface: word(bus), bootable, pass_discard, read_only, ..DiskAttachment::default() },
        )
        .await
    }

    pub(crate) async fn plug_disk(&self, run: &Run, vm: &Vm, id: &str, plugged: bool) -> Result<()> {
        self.update_attachment(run, vm, id, DiskAttachment { active: Some(plugged), ..DiskAttachment::default() }).await
    }

    async fn update_attachment(&self, run: &Run, vm: &Vm, id: &str, patch: DiskAttachment) -> Result<()> {
        let has_landed = |now: &DiskAttachment| {
            (patch.interface.is_none() || patch.interface == now.interface)
                && (patch.bootable.is_none() || patch.bootable == now.bootable)
                && (patch.pass_discard.is_none() || patch.pass_discard == now.pass_discard)
                && (patch.read_only.is_none() || patch.read_only == now.read_only)
                && (patch.active.is_none() || patch.active == now.active)
        };
        let look = || self.look_at_attachment(run, vm, id, has_landed);
        let is_done = || async { Ok(look().await? == Seen::Done) };
        let work = Work::of(self.client.write_unless(run, api::update_attachment(&vm.id, id, &patch), is_done).await?);
        self.finish(run, &work, "the change to the disk", "the engine accepted the change and did not make it", look)
            .await
    }

    pub(crate) async fn detach(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        let is_detached = || async {
            self.unlocked(run, id).await?;
            self.check_still_stopped(run, vm).await?;
            Ok(self.attachment(run, vm, id).await?.is_none())
        };
        let request = api::remove_attachment(&vm.id, id, RemoveAttachmentQuery { detach_only: Some(true) });
        self.client.write_unless(run, request, is_detached).await.map(drop)
    }

    /// The disk stays attached until it is gone, so an interruption cannot leave it behind.
    pub(crate) async fn delete_attached(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        if vm.status.has_guest() && self.unlocked(run, id).await?.is_some() {
            self.plug_disk(run, vm, id, false).await?;
        }
        self.delete_disk(run, Some(vm), id).await
    }

    async fn attachment(&self, run: &Run, vm: &Vm, id: &str) -> Result<Option<DiskAttachment>> {
        let listed = self.client.read(run, api::list_attachments(&vm.id)).await?.disk_attachment;
        Ok(listed.into_iter().find(|attachment| attachment.id.as_deref() == Some(id)))
    }

    async fn look_at_attachment(
        &self,
        run: &Run,
        vm: &Vm,
        id: &str,
        is_right: impl Fn(&DiskAttachment) -> bool,
    ) -> Result<Seen> {
        self.unlocked(run, id).await?;
        Ok(if self.attachment(run, vm, id).await?.is_some_and(|now| is_right(&now)) { Seen::Done } else { Seen::Idle })
    }

    pub(super) async fn lacks_controller(&self, run: &Run, vm: &Vm, bus: Option<DiskBus>) -> Result<bool> {
        if bus != Some(DiskBus::VirtioScsi) || vm.disks.iter().any(|have| have.plugged && have.bus == bus) {
            return Ok(false);
        }
        let whole = self
            .client
            .read(run, api::get_vm(&vm.id, GetVmQuery { all_content: Some(true), ..GetVmQuery::default() }))
            .await?;
        Ok(whole.virtio_scsi.is_some_and(|switch| switch.enabled == Some(false)))
    }

    /// A stopped VM gets the SCSI controller that its disk needs. Returns whether it lacked that.
    async fn provide_controller(&self, run: &Run, vm: &Vm, bus: Option<DiskBus>) -> Result<bool> {
        let lacks_it = !vm.status.has_guest() && self.lacks_controller(run, vm, bus).await?;
        if lacks_it {
            let patch = wire::Vm { virtio_scsi: Some(wire::Switch { enabled: Some(true) }), ..wire::Vm::default() };
            self.stage(run, &vm.id, &patch).await?;
        }
        Ok(lacks_it)
    }

    pub(crate) async fn objection_to_attaching(&self, run: &Run, vm: &Vm, bus: DiskBus) -> Result<Option<String>> {
        let lacking = vm.status.has_guest() && self.lacks_controller(run, vm, Some(bus)).await?;
        Ok(lacking.then(|| {
            "The running VM has no VirtIO-SCSI controller. Use `virtio`, or apply while it is stopped.".into()
        }))
    }

    pub(crate) async fn objection_to_detaching(&self, run: &Run, vm: &Vm, id: &str) -> Result<Option<String>> {
        let snapshots = self.client.find(run, api::list_snapshots(&vm.id)).await?.unwrap_or_default().snapshot;
        let mut holding = Vec::new();
        for snapshot in snapshots.into_iter().filter(crate::library::holds_disks) {
            let Some(snapshot_id) = snapshot.id.filter(|id| !self.leaving_snapshots.contains(id)) else { continue };
            let disks = self.client.read(run, api::list_snapshot_disks(&vm.id, &snapshot_id)).await?.disk;
            if disks.iter().any(|disk| disk.id.as_deref() == Some(id)) {
                holding.push(snapshot.description.unwrap_or(snapshot_id));
            }
        }
        Ok((!holding.is_empty())
            .then(|| format!("A disk in a snapshot cannot be detached. Delete {} first.", quoted_list(holding))))
    }
}
