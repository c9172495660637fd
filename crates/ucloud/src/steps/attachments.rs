//! Connects disks to hosts, and takes them away.

use glebe_core::{ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{Disks, Vm};

use crate::Ucloud;
use crate::api::operations::{attach_disk, detach_disk};

impl Ucloud {
    /// Whether the disk is at rest, and both it and the host agree that it is `attached`, or that it is not.
    async fn has_settled(&self, run: &Run, vm: &Vm, id: &str, attached: bool) -> Result<Poll<()>> {
        let disk = self.disk(run, id).await?;
        let is_at_rest = !matches!(disk.status.as_deref(), Some("Attaching" | "Detaching"));
        if !is_at_rest || (disk.holder() == Some(&vm.id)) != attached {
            return Ok(Poll::Pending);
        }
        let host = self.host(run, &vm.id).await?;
        Ok(Poll::when(host.disk_set.iter().any(|disk| disk.disk_id.as_deref() == Some(id)) == attached))
    }

    pub(crate) async fn attach(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        self.await_disk(run, id).await?;
        let is_done = || async { Ok(self.disk(run, id).await?.holder() == Some(&vm.id)) };
        self.client.write_unless(run, &attach_disk(&vm.cluster.id, id, &vm.id), is_done).await?;
        wait(run, "the disk to be attached", || self.has_settled(run, vm, id, true)).await
    }

    async fn detach(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        let is_done = || async {
            let disk = self.disk(run, id).await?;
            Ok(disk.holder() != Some(&vm.id) || disk.status.as_deref() == Some("Detaching"))
        };
        self.client.write_unless(run, &detach_disk(&vm.cluster.id, id, &vm.id), is_done).await?;
        wait(run, "the disk to be detached", || self.has_settled(run, vm, id, false)).await
    }

    async fn spare(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        self.amend_remark(run, vm, None, |record| drop(record.dropping.take_if(|to_delete| to_delete == id))).await
    }

    /// Takes back a disk whose deletion was cut short.
    pub(crate) async fn plug(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        self.attach(run, vm, id).await?;
        self.spare(run, vm, id).await
    }

    /// Detaches a disk for good, and keeps it.
    pub(crate) async fn release(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        self.detach(run, vm, id).await?;
        self.spare(run, vm, id).await
    }

    /// The host notes the disk first, or nothing would lead to it once it is detached.
    pub(crate) async fn drop_disk(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        self.amend_remark(run, vm, None, |record| record.dropping = Some(id.into())).await?;
        if let Err(error) = self.detach(run, vm, id).await {
            if error.kind() == ErrorKind::Refused {
                self.spare(run, vm, id).await.ok();
            }
            return Err(error);
        }
        Disks::delete(self, run, id).await?;
        self.spare(run, vm, id).await
    }
}
