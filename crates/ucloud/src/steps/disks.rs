//! Cloud disks themselves, attached or not.

use async_trait::async_trait;
use glebe_core::{Error, Poll, Result, Run, wait};
use glebe_reconcile::Created;
use glebe_vm::{Disk, DiskEdit, DiskMark, Disks, NewDisk};

use crate::Ucloud;
use crate::api::operations::{create_disk, delete_disk, grow_attached_disk, grow_disk, rename_disk};
use crate::api::types as wire;
use crate::convert::{gigabytes, needed, place_of};
use crate::marks::Origin;

impl Ucloud {
    /// The disk, once it is listed and no work is under way on it.
    pub(super) async fn await_disk(&self, run: &Run, id: &str) -> Result<wire::Disk> {
        wait(run, "the disk to be ready", || async {
            let Some(disk) = self.find_disk(run, id).await? else { return Ok(Poll::Pending) };
            match disk.status.as_deref() {
                Some("Available" | "InUse") => Ok(Poll::Ready(disk)),
                Some(status @ ("Failed" | "RestoreFailed")) => {
                    Err(Error::failed(format!("disk {id} has the status `{status}`"))
                        .with_hint("Delete it in UCloud's console."))
                }
                _ => Ok(Poll::Pending),
            }
        })
        .await
    }

    async fn objection_to_growth_on(
        &self,
        run: &Run,
        zone: &str,
        host: &str,
        id: &str,
        size: u64,
    ) -> Result<Option<String>> {
        let has_guest = self.host(run, host).await?.status().has_guest();
        self.objection_to_growth(run, zone, host, has_guest, id, size).await
    }

    async fn grow(&self, run: &Run, id: &str, size: u64, zone: &str, holder: Option<&str>) -> Result<()> {
        let is_done = || async { Ok(self.disk(run, id).await?.size >= Some(size)) };
        let Some(host) = holder else {
            self.client.write_unless(run, &grow_disk(zone, id, size), is_done).await?;
            return wait(run, "the disk to grow", || async { is_done().await.map(Poll::when) }).await;
        };
        if let Some(reason) = self.objection_to_growth_on(run, zone, host, id, size).await? {
            return Err(Error::refused(format!("an attached disk cannot grow to {size}GiB")).with_hint(reason));
        }
        // By the host, since a local disk is in no listing of disks.
        let has_grown = || async {
            let disks = self.host(run, host).await?.disk_set;
            Ok(disks.iter().any(|disk| disk.disk_id.as_deref() == Some(id) && disk.size >= Some(size)))
        };
        self.client.write_unless(run, &grow_attached_disk(zone, host, id, size), has_grown).await?;
        wait(run, "the disk to grow", || async { has_grown().await.map(Poll::when) }).await
    }

    /// A disk that loses its mark becomes `unmarked`.
    pub(crate) async fn edit_disk(&self, run: &Run, id: &str, edit: &DiskEdit, unmarked: Origin) -> Result<()> {
        self.disk(run, id).await?;
        let disk = self.await_disk(run, id).await?;
        let (zone, (alias, origin)) =
            (needed(disk.zone.as_ref(), "Zone")?, Origin::of(needed(disk.name.as_ref(), "Name")?));
        let name = match edit {
            DiskEdit::Grow(size) => return self.grow(run, id, gigabytes(*size), zone, disk.holder()).await,
            DiskEdit::Rename(alias) => origin.unwrap_or(unmarked).name(alias),
            DiskEdit::Describe(_, mark) => mark.clone().map_or(unmarked, Origin::Marked).name(alias),
            DiskEdit::Move(_) | DiskEdit::SetBackup(_) => return Err(Error::refused("UCloud cannot do that")),
        };
        self.client.write(run, rename_disk(zone, id, &name)).await
    }

    pub(crate) async fn grow_on_host(
        &self,
        run: &Run,
        vm: &glebe_vm::Vm,
        id: &str,
        size: glebe_core::Size,
    ) -> Result<()> {
        self.grow(run, id, gigabytes(size), &vm.cluster.id, Some(&vm.id)).await
    }

    async fn data_disks(&self, run: &Run, keep: impl Fn(&wire::Disk) -> bool) -> Result<Vec<Disk>> {
        self.all_disks(run).await?.iter().filter(|disk| !disk.boots() && keep(disk)).map(wire::Disk::to_disk).collect()
    }
}

fn has_alias(disk: &wire::Disk, alias: &str) -> bool {
    disk.name.as_ref().is_none_or(|name| Origin::of(name).0 == alias)
}

#[async_trait]
impl Disks for Ucloud {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Disk>> {
        self.find_disk(run, id).await?.as_ref().map(wire::Disk::to_disk).transpose()
    }

    async fn list(&self, run: &Run) -> Result<Vec<Disk>> {
        self.data_disks(run, |_| true).await
    }

    async fn find(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        self.data_disks(run, |disk| has_alias(disk, alias)).await
    }

    async fn find_unattached(&self, run: &Run, alias: &str) -> Result<Vec<Disk>> {
        self.data_disks(run, |disk| has_alias(disk, alias) && disk.holder_name().is_none()).await
    }

    async fn holders(&self, run: &Run, id: &str) -> Result<Vec<String>> {
        Ok(self.find_disk(run, id).await?.iter().filter_map(wire::Disk::holder_name).map(str::to_owned).collect())
    }

    async fn create(&self, run: &Run, disk: &NewDisk, accepted: Created<'_>) -> Result<String> {
        let owner = run.owner().filter(|_| disk.mark == DiskMark::Unfinished);
        let name = owner.map_or_else(|| Origin::Marked(disk.mark.clone()), Origin::BegunBy).name(&disk.alias);
        let (zone, (_, kind)) = place_of(&disk.storage)?;
        let is_it = |other: &wire::Disk| other.name.as_ref() == Some(&name) && other.zone.as_deref() == Some(zone);
        let look = || async { Ok(self.all_disks(run).await?.into_iter().find(is_it).and_then(|disk| disk.udisk_id)) };
        let request = create_disk(zone, &name, gigabytes(disk.size), kind);
        let id = self.client.buy(run, request, |mut made| made.udisk_id.pop(), look).await?;
        accepted(&id);
        self.await_disk(run, &id).await.map(|_| id)
    }

    async fn objection(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<Option<String>> {
        let DiskEdit::Grow(size) = edit else { return Ok(None) };
        let disk = self.disk(run, id).await?;
        let Some((zone, host)) = disk.zone.as_ref().zip(disk.holder()) else { return Ok(None) };
        self.objection_to_growth_on(run, zone, host, id, gigabytes(*size)).await
    }

    async fn edit(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<()> {
        self.edit_disk(run, id, edit, Origin::Standalone).await
    }

    async fn delete(&self, run: &Run, id: &str) -> Result<()> {
        let Some(disk) = self.find_disk(run, id).await? else { return Ok(()) };
        if disk.status.as_deref() == Some("Initializating") {
            self.await_disk(run, id).await?;
        }
        let is_gone = || async { Ok(self.find_disk(run, id).await?.is_none()) };
        self.client.write_unless(run, &delete_disk(needed(disk.zone.as_ref(), "Zone")?, id), is_gone).await?;
        wait(run, "the disk to go", || async { is_gone().await.map(Poll::when) }).await
    }
}
