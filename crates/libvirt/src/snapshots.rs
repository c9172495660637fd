//! Snapshots inside a VM's qcow2 files, which leave every disk's path, and so its id, as it is.

use async_trait::async_trait;
use futures_util::future::try_join_all;
use glebe_core::text::quoted_list;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::Created;
use glebe_vm::library::Snapshots;
use glebe_vm::library::snapshot::{NewSnapshot, Snapshot};
use glebe_vm::{Argument, DiskFormat, Named, Problem, Status, Vm};
use uuid::Uuid;

use crate::Libvirt;
use crate::domain::disks::{data_disks, target};
use crate::domain::{Domain, hardware};
use crate::rpc::{DomainRef, SnapshotRef, if_found};
use crate::steps::random_suffix;
use crate::xml::Element;

struct Taken {
    /// A name is unique only within its domain, and only for now. How the id is derived is a stored format.
    id: String,
    handle: SnapshotRef,
    xml: Element,
}

impl Taken {
    fn description(&self) -> &str {
        self.xml.text_at("description").filter(|text| !text.is_empty()).unwrap_or(&self.handle.name)
    }

    /// The ids of the disks that it holds.
    fn disks(&self, domain: &Domain) -> Vec<String> {
        let listed = || self.xml.find("disks").into_iter().flat_map(|disks| disks.all("disk"));
        let is_held = |disk: &&Element| !listed().any(|it| it.is("name", target(disk)) && it.is("snapshot", "no"));
        self.xml.find("domain").into_iter().flat_map(data_disks).filter(is_held).map(|it| domain.disk_id(it)).collect()
    }
}

#[async_trait]
impl Snapshots for Libvirt {
    async fn list(&self, run: &Run, vm_id: &str) -> Result<Vec<Snapshot>> {
        let snapshot = |taken: &Taken| Snapshot {
            id: taken.id.clone(),
            description: taken.description().into(),
            has_memory: taken.xml.get("memory", "snapshot").is_some_and(|kind| kind != "no"),
            is_ready: true,
        };
        Ok(self.snapshots_of(run, vm_id).await?.iter().map(snapshot).collect())
    }

    async fn disks(&self, run: &Run, vm_id: &str, id: &str) -> Result<Vec<Named>> {
        let (domain, all) = (self.existing_domain(run, vm_id, 0).await?, self.snapshots_of(run, vm_id).await?);
        let held = all.iter().filter(|taken| taken.id == id).flat_map(|taken| taken.disks(&domain));
        Ok(held.map(|id| Named { name: domain.alias_of(&id).into(), id }).collect())
    }

    async fn objection(
        &self,
        run: &Run,
        vm: &Vm,
        memory: bool,
        disk_ids: Option<&[String]>,
    ) -> Result<Option<Problem>> {
        let is_chosen = |id: &String| disk_ids.is_none_or(|ids| ids.contains(id));
        let unfit =
            vm.disks.iter().map(|it| &it.disk).find(|it| is_chosen(&it.id) && it.format != Some(DiskFormat::Cow));
        let (argument, message, hint) = if let Some(disk) = unfit {
            let message = format!("disk `{}` is not of the `cow` format, so it cannot hold a snapshot", disk.alias);
            (Argument::SnapshotDisks, message, "Stop the VM, and list the other disks in `disks`.")
        } else if vm.status == Status::Suspended {
            (Argument::Vm, format!("VM `{}` is suspended", vm.name), "Start it first.")
        } else if vm.status.has_guest() && !memory {
            let message = "on `libvirt`, the snapshot of a running VM must hold its memory".into();
            (Argument::Memory, message, "Set `memory = true`, which pauses the guest meanwhile, or stop the VM.")
        } else if memory && !vm.disks.iter().all(|have| is_chosen(&have.disk.id)) {
            (
                Argument::SnapshotDisks,
                "on `libvirt`, a snapshot with memory holds every disk".into(),
                "Leave `disks` out.",
            )
        } else if memory && hardware::has_plugged_cpus(self.existing_domain(run, &vm.id, 0).await?.current()) {
            let message = format!("VM `{}` got CPUs while it ran, and libvirt could not restore its memory", vm.name);
            (Argument::Memory, message, "Reboot it with `glebe vm reboot` first, or stop it.")
        } else {
            return Ok(None);
        };
        Ok(Some(Problem::new(argument, message, hint)))
    }

    async fn take(&self, run: &Run, new: &NewSnapshot<'_>, accepted: Created<'_>) -> Result<String> {
        let domain = self.existing_domain(run, new.vm_id, 0).await?;
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let name =
            format!("glebe-{}-{}", new.description.chars().take(40).map(plain).collect::<String>(), random_suffix());
        let disks = data_disks(domain.current()).map(|disk| {
            let is_chosen = new.disk_ids.as_ref().is_none_or(|ids| ids.contains(&domain.disk_id(disk)));
            Element::new("disk").with("name", target(disk)).with("snapshot", if is_chosen { "internal" } else { "no" })
        });
        // With the memory spelt out, libvirt refuses if the guest has started or stopped since the plan.
        let xml = Element::new("domainsnapshot").containing([
            Element::new("name").with_text(&name),
            Element::new("description").with_text(new.description),
            Element::new("memory").with("snapshot", if new.memory { "internal" } else { "no" }),
            Element::new("disks").containing(disks),
        ]);
        self.client.take_snapshot(run, &domain.handle, &xml.to_string()).await?;
        let taken = self.snapshots_of(run, new.vm_id).await?.into_iter().find(|taken| taken.handle.name == name);
        let id = taken.ok_or_else(|| Error::failed("libvirt reported success, but the snapshot is not there"))?.id;
        accepted(&id);
        Ok(id)
    }

    async fn delete(&self, run: &Run, vm_id: &str, id: &str) -> Result<()> {
        let find = || async { Ok::<_, Error>(self.snapshots_of(run, vm_id).await?.into_iter().find(|it| it.id == id)) };
        let Some(taken) = find().await? else { return Ok(()) };
        if_found(self.client.delete_snapshot(run, &taken.handle).await)?;
        find()
            .await?
            .map_or(Ok(()), |_| Err(Error::failed("libvirt reported success, but the snapshot is still there")))
    }

    fn expect_deletion(&self, id: &str) {
        self.leaving_snapshots.insert(id);
    }
}

impl Libvirt {
    async fn snapshots_of(&self, run: &Run, vm_id: &str) -> Result<Vec<Taken>> {
        let Ok(uuid) = Uuid::try_parse(vm_id) else { return Ok(Vec::new()) };
        let handles = if_found(self.client.snapshots(run, &DomainRef::of(uuid)).await)?.unwrap_or_default();
        let reads = handles.into_iter().map(|handle| async move {
            let Some(xml) = if_found(self.client.snapshot_xml(run, &handle).await)? else { return Ok(None) };
            let xml = Element::parse(&xml)?;
            let key = format!("{} {}", xml.text_at("creationTime").unwrap_or_default(), handle.name);
            Ok::<_, Error>(Some(Taken { id: Uuid::new_v5(&uuid, key.as_bytes()).to_string(), handle, xml }))
        });
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    /// libvirt would let the disk go, and could then neither restore nor delete the snapshot.
    pub(crate) async fn check_in_no_snapshot(&self, run: &Run, domain: &Domain, disk_id: &str) -> Result<()> {
        let mut all = self.snapshots_of(run, &domain.handle.uuid.to_string()).await?;
        all.retain(|it| !self.leaving_snapshots.contains(&it.id) && it.disks(domain).iter().any(|id| id == disk_id));
        if all.is_empty() {
            return Ok(());
        }
        let names = quoted_list(all.iter().map(Taken::description));
        Err(Error::refused(format!("A disk in a snapshot cannot be detached. Delete {names} first.")))
    }
}
