//! Snapshots inside a VM's qcow2 files, which leave every disk's path, and so its id, as it is.

use async_trait::async_trait;
use futures_util::future::try_join_all;
use glebe_core::text::quoted_list;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::Created;
use glebe_vm::library::Snapshots;
use glebe_vm::library::snapshot::{NewSnapshot, PlannedDeletions, Snapshot};
use glebe_vm::{Argument, DiskFormat, Named, Problem, Status, Vm};
use uuid::Uuid;

use crate::Libvirt;
use crate::domain::disks::{data_disks, target};
use crate::domain::{Domain, devices, hardware, nics};
use crate::host::Host;
use crate::rpc::{SnapshotRef, flag, if_found};
use crate::steps::random_suffix;
use crate::storage::{Presence, QCOW2};
use crate::xml::Element;

/// The first version that keeps UEFI variables in a snapshot.
const UEFI_SNAPSHOTS: u64 = 10_009_000;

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

    fn has_memory(&self) -> bool {
        self.xml.get("memory", "snapshot").is_some_and(|kind| kind != "no")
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
            has_memory: taken.has_memory(),
            is_ready: true,
        };
        let Some((host, domain)) = self.locate(run, vm_id, 0).await? else { return Ok(Vec::new()) };
        Ok(host.snapshots_of(run, &domain).await?.iter().map(snapshot).collect())
    }

    async fn disks(&self, run: &Run, vm_id: &str, id: &str) -> Result<Vec<Named>> {
        let (host, domain) = self.locate_existing(run, vm_id, 0).await?;
        let all = host.snapshots_of(run, &domain).await?;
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
        let (host, domain) = self.locate_existing(run, &vm.id, 0).await?;
        let may_be_left_out = |disk: &Element| disk.is("snapshot", "no") || disk.find("readonly").is_some();
        let left_out = domain.disks().into_iter().find(|disk| !is_chosen(&disk.id) && !may_be_left_out(disk.element));
        let has_raw_variables = vm.hardware.has_uefi() && domain.current().get("os/nvram", "format") != Some(QCOW2);
        let (argument, message, hint) = if let Some(disk) = unfit {
            let message = format!("disk `{}` is not of the `cow` format, so it cannot hold a snapshot", disk.alias);
            (Argument::SnapshotDisks, message, "Stop the VM, and list the other disks in `disks`.")
        } else if vm.status == Status::Suspended {
            (Argument::Vm, format!("VM `{}` is suspended", vm.name), "Start it first.")
        } else if vm.status.has_guest()
            && (has_raw_variables || (vm.hardware.has_uefi() && host.client.version(run).await? < UEFI_SNAPSHOTS))
        {
            (Argument::Vm, "libvirt takes no snapshot of this UEFI VM while it runs".into(), "Stop the VM first.")
        } else if vm.status.has_guest() && !memory {
            let message = "on `libvirt`, the snapshot of a running VM must hold its memory".into();
            (Argument::Memory, message, "Set `memory = true`, which pauses the guest meanwhile, or stop the VM.")
        } else if memory && !vm.disks.iter().all(|have| is_chosen(&have.disk.id)) {
            (
                Argument::SnapshotDisks,
                "on `libvirt`, a snapshot with memory holds every disk".into(),
                "Leave `disks` out.",
            )
        } else if let Some(disk) = left_out {
            let message = format!("libvirt does not leave disk `{}` out of a snapshot", domain.alias_of(&disk.id));
            (Argument::SnapshotDisks, message, "List it too, or give its `<disk>` `snapshot='no'` with `virsh edit`.")
        } else if memory && hardware::has_plugged_cpus(domain.current()) {
            let message = format!("VM `{}` got CPUs while it ran, and libvirt could not restore its memory", vm.name);
            (Argument::Memory, message, "Reboot it with `glebe vm reboot` first, or stop it.")
        } else {
            return Ok(None);
        };
        Ok(Some(Problem::new(argument, message, hint)))
    }

    async fn take(&self, run: &Run, new: &NewSnapshot<'_>, accepted: Created<'_>) -> Result<String> {
        let (host, domain) = self.locate_existing(run, new.vm_id, 0).await?;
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
        host.client.take_snapshot(run, &domain.handle, &xml.to_string()).await?;
        let taken = host.snapshots_of(run, &domain).await?.into_iter().find(|taken| taken.handle.name == name);
        let id = taken.ok_or_else(|| Error::failed("libvirt reported success, but the snapshot is not there"))?.id;
        accepted(&id);
        Ok(id)
    }

    async fn delete(&self, run: &Run, vm_id: &str, id: &str) -> Result<()> {
        let Some((host, domain)) = self.locate(run, vm_id, 0).await? else { return Ok(()) };
        let find = || host.snapshot(run, &domain, id);
        let Some(taken) = find().await? else { return Ok(()) };
        if_found(host.client.delete_snapshot(run, &taken.handle).await)?;
        find()
            .await?
            .map_or(Ok(()), |_| Err(Error::failed("libvirt reported success, but the snapshot is still there")))
    }

    async fn cost_of_reverting(&self, run: &Run, vm: &Vm, id: &str) -> Result<Vec<String>> {
        let (host, domain) = self.locate_existing(run, &vm.id, 0).await?;
        let taken = host.snapshot(run, &domain, id).await?.ok_or_else(gone)?;
        host.check_restorable(run, &domain, &taken).await?;
        let then: Vec<_> =
            taken.xml.find("domain").into_iter().flat_map(data_disks).map(|it| domain.disk_id(it)).collect();
        let later = vm.disks.iter().filter(|have| !then.contains(&have.disk.id));
        let later =
            later.map(|have| format!("Disk `{}` is detached and kept, since the VM got it later.", have.disk.alias));
        let power = match (taken.has_memory(), vm.status.has_guest()) {
            (true, _) => Some("The guest goes on from where it was then."),
            (false, true) => Some("The guest's power is cut, and the VM stays stopped."),
            (false, false) => None,
        };
        Ok(power.map(Into::into).into_iter().chain(later).collect())
    }

    async fn revert(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        let (host, domain) = self.locate_existing(run, &vm.id, flag::XML_SECURE).await?;
        let domain = host.clear_leftovers(run, domain).await?;
        host.client.revert(run, &host.snapshot(run, &domain, id).await?.ok_or_else(gone)?.handle).await?;
        // The old definition has the old record: it may lack the protection, and the disks that were made since.
        let run = &run.shielded(run.limit());
        let mut reverted = host.existing_domain(run, &vm.id, flag::XML_SECURE).await?;
        let old = std::mem::replace(&mut reverted.record, domain.record);
        reverted.record.nics.extend(old.nics);
        reverted.record.attached.extend(old.attached);
        // The disc that it had then may have been deleted for its secrets.
        if let Some((drive, seed)) = reverted.seed_drive(&reverted.stored).zip(reverted.record.seed.clone()) {
            let name = target(drive).to_owned();
            reverted.fill_drive(&name, Some(&seed));
        }
        host.save(run, reverted).await
    }

    fn planned_deletions(&self) -> &PlannedDeletions {
        &self.leaving_snapshots
    }
}

fn gone() -> Error {
    Error::failed("the snapshot no longer exists")
}

impl Host<'_> {
    async fn snapshot(self, run: &Run, domain: &Domain, id: &str) -> Result<Option<Taken>> {
        Ok(self.snapshots_of(run, domain).await?.into_iter().find(|taken| taken.id == id))
    }

    /// libvirt would cut the guest's power first, and only then find something missing.
    async fn check_restorable(self, run: &Run, domain: &Domain, taken: &Taken) -> Result<()> {
        let Some(then) = taken.xml.find("domain") else { return Ok(()) };
        let starts = taken.has_memory();
        let disks = devices(then, "disk").filter(|disk| starts || !disk.is("device", "cdrom"));
        for path in disks.filter_map(|disk| domain.source(disk)) {
            if matches!(self.look_for(run, &path).await?, Presence::Absent) {
                return Err(
                    Error::refused(format!("the snapshot needs {path}, which is gone")).with_hint("Put it back first.")
                );
            }
        }
        for profile in devices(then, "interface").filter(|_| starts).filter_map(nics::profile_of) {
            self.check_connects(run, &profile.id).await?;
        }
        Ok(())
    }

    async fn snapshots_of(self, run: &Run, domain: &Domain) -> Result<Vec<Taken>> {
        let uuid = domain.handle.uuid;
        let handles = if_found(self.client.snapshots(run, &domain.handle).await)?.unwrap_or_default();
        let reads = handles.into_iter().map(|handle| async move {
            let Some(xml) = if_found(self.client.snapshot_xml(run, &handle).await)? else { return Ok(None) };
            let xml = Element::parse(&xml)?;
            let key = format!("{} {}", xml.text_at("creationTime").unwrap_or_default(), handle.name);
            Ok::<_, Error>(Some(Taken { id: Uuid::new_v5(&uuid, key.as_bytes()).to_string(), handle, xml }))
        });
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    /// libvirt would let the disk go, and could then neither restore nor delete the snapshot.
    pub(crate) async fn check_in_no_snapshot(self, run: &Run, domain: &Domain, disk_id: &str) -> Result<()> {
        let mut all = self.snapshots_of(run, domain).await?;
        all.retain(|it| {
            !self.site.leaving_snapshots.contains(&it.id) && it.disks(domain).iter().any(|id| id == disk_id)
        });
        if all.is_empty() {
            return Ok(());
        }
        let names = quoted_list(all.iter().map(Taken::description));
        Err(Error::refused(format!("A disk in a snapshot cannot be detached or moved. Delete {names} first.")))
    }
}
