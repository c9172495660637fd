//! Takes, restores and removes snapshots. Each locks the VM and the disks concerned, and finishes later.

use std::time::Duration;

use uuid::Uuid;

use super::{Input, check_disks_unlocked};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{Disk, JobId, Lock, Mode, Settings, Status, Task, Vm, World};
use crate::ovirt::wire::Doc;

const CREATE: Doing = Doing("create Snapshot");
const RESTORE: Doing = Doing("preview Snapshot");
const REMOVE: Doing = Doing("remove Snapshot");

/// Descriptions may repeat. A running VM's memory is saved unless the request says otherwise.
pub fn create(world: &mut World, id: Uuid, input: &Input) -> Result<Uuid> {
    let (vm, body) = (world.vm(id)?, &input.body);
    let description =
        body.text("description").ok_or_else(|| Failure::incomplete("Snapshot", "description", "doAdd"))?;
    world.check_lock(&Lock::Vm(id), Mode::Exclusive, CREATE)?;
    let disks = chosen_disks(world, vm, body)?;
    match vm.status {
        Status::ImageLocked => return Err(CREATE.busy(&Busy::VmLocked)),
        Status::Migrating => return Err(CREATE.conflict("VM migration is in progress")),
        Status::SavingState | Status::RestoringState => return Err(CREATE.busy(&Busy::VmSavingOrRestoring)),
        Status::Down | Status::Up | Status::Paused => {}
        status => return Err(CREATE.wrong_status(status)),
    }
    check_disks_unlocked(world, vm, CREATE)?;

    let memory = vm.is_running() && body.flag("persist_memorystate") != Some(false);
    if memory && vm.settings.is_true(Settings::TPM) {
        return Err(CREATE.conflict("VM has a TPM device attached."));
    }
    let (name, now) = (vm.name.clone(), world.timeline.timestamp());
    let made = world.vm_mut(id)?.take_snapshot(description, disks, memory, now);
    let job = world.begin_job(&input.correlation, format!("Creating VM Snapshot {description} for VM {name}"));
    let length = world.length(Task::AddSnapshot);
    world.hold(Lock::Vm(id), Mode::Exclusive, Busy::SnapshotCreating(name), length);
    work_on(world, id, made, job, length, |_| {}).map(|()| made)
}

pub fn remove(world: &mut World, id: Uuid, snapshot: Uuid, correlation: &str) -> Result<JobId> {
    let vm = world.vm(id)?;
    if snapshot == vm.active_snapshot {
        return Err(REMOVE.conflict("The operation is only allowed for regular snapshots."));
    }
    let description = format!("Removing Snapshot {} of VM {}", vm.snapshot(snapshot)?.description, vm.name);
    world.check_lock(&Lock::Vm(id), Mode::Exclusive, REMOVE)?;
    if !matches!(vm.status, Status::Down | Status::Up | Status::Paused) {
        return Err(REMOVE.conflict(format!("VM {} must be in status Down, Up or Paused.", vm.name)));
    }
    check_disks_unlocked(world, vm, REMOVE)?;
    let length = world.length(if vm.is_running() { Task::RemoveSnapshotLive } else { Task::RemoveSnapshot });
    // The VM can be edited meanwhile, but not started, migrated or removed.
    world.hold(Lock::Vm(id), Mode::Shared, Busy::SnapshotOperation, length);
    let job = world.begin_job(correlation, description);
    let forget = move |vm: &mut Vm| vm.snapshots.retain(|other| other.id != snapshot);
    work_on(world, id, snapshot, job, length, forget).map(|()| job)
}

/// Later snapshots go, and so does a disk that this one lacks.
pub fn restore(world: &mut World, id: Uuid, snapshot: Uuid, input: &Input) -> Result<JobId> {
    let vm = world.vm(id)?;
    let target = vm.snapshot(snapshot)?;
    world.check_lock(&Lock::Vm(id), Mode::Exclusive, RESTORE)?;
    if vm.status != Status::Down {
        return Err(RESTORE.conflict(super::disks::NOT_DOWN));
    }
    check_disks_unlocked(world, vm, RESTORE)?;
    let is_lost = |disk: &&Disk| !disk.shareable && !target.disks.contains(&disk.id);
    let lost: Vec<_> = world.disks_of(vm).map(|(_, disk)| disk).filter(is_lost).map(|disk| disk.id).collect();
    let (settings, description) = (target.settings.clone(), format!("Restoring VM Snapshot of VM {}", vm.name));
    world.disks.retain(|disk, _| !lost.contains(disk));
    let vm = world.vm_mut(id)?;
    vm.attachments.retain(|attachment| !lost.contains(&attachment.disk));
    vm.snapshots.truncate(vm.snapshots.iter().take_while(|other| other.id != snapshot).count() + 1);
    (vm.settings, vm.active_snapshot) = (settings, Uuid::new_v4());
    let (job, length) = (world.begin_job(&input.correlation, description), world.length(Task::RemoveSnapshot));
    world.hold(Lock::Vm(id), Mode::Exclusive, Busy::SnapshotOperation, length);
    work_on(world, id, snapshot, job, length, |_| {}).map(|()| job)
}

/// All but shareable disks, unless the request lists some.
fn chosen_disks(world: &World, vm: &Vm, body: &Doc) -> Result<Vec<Uuid>> {
    let Some(listed) = body.child("disk_attachments").map(|all| all.list("disk_attachment")) else {
        return Ok(world.disks_of(vm).filter(|(_, disk)| !disk.shareable).map(|(_, disk)| disk.id).collect());
    };
    if listed.is_empty() {
        return Err(Failure::Page(500));
    }
    let check = |id: Uuid| {
        let disk = world.disk(id);
        let disk = disk.map_err(|_| CREATE.invalid(format!("The following disk(s) ID(s) does not exist: {id}.")))?;
        let (name, alias) = (&vm.name, &disk.alias);
        match (disk.shareable, vm.attachment(id)) {
            (true, _) => Err(CREATE.invalid(format!("Snapshot is not allowed for the following disk(s): {alias}."))),
            (_, Err(_)) => {
                Err(CREATE.invalid(format!("The following disk(s) are not attached to the VM {name}: {alias}.")))
            }
            _ => Ok(id),
        }
    };
    listed.iter().filter_map(|attachment| attachment.id("disk.id")).map(check).collect()
}

fn work_on(
    world: &mut World,
    id: Uuid,
    snapshot: Uuid,
    job: JobId,
    length: Duration,
    land: impl FnOnce(&mut Vm) + Send + 'static,
) -> Result<()> {
    set_locked(world, id, snapshot, true)?;
    world.finish_job_after(job, length);
    world.after(length, move |world| {
        set_locked(world, id, snapshot, false)?;
        world.vm_mut(id).map(land)
    });
    Ok(())
}

fn set_locked(world: &mut World, id: Uuid, snapshot: Uuid, locked: bool) -> Result<()> {
    let vm = world.vms.get_mut(&id).ok_or(Failure::NOT_FOUND)?;
    for snapshot in vm.snapshots.iter_mut().filter(|other| other.id == snapshot) {
        snapshot.locked = locked;
        for disk in &snapshot.disks {
            world.disks.entry(*disk).and_modify(|disk| disk.locked = locked);
        }
    }
    Ok(())
}
