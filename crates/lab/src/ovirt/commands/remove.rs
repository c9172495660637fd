//! Removes a VM and, unless told otherwise, destroys every attached disk that is not shareable.

use uuid::Uuid;

use super::{affinity, check_disks_unlocked, disks, ports};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{BLANK, Code, JobId, Lock, Mode, Status, Task, World};
use crate::ovirt::truth::HarmKind;

const REMOVE: Doing = Doing("remove VM");
pub const PROTECTED: &str = "Delete protection is enabled. In order to delete, disable Delete protection first.";

pub fn remove(world: &mut World, id: Uuid, correlation: &str, keep_disks: bool, force: bool) -> Result<JobId> {
    let vm = world.vm(id)?;
    world.check_lock(&Lock::Vm(id), Mode::Exclusive, REMOVE)?;
    if vm.settings.is_true("delete_protected") {
        return Err(REMOVE.conflict(PROTECTED));
    }
    if keep_disks && vm.template != BLANK {
        return Err(Failure::refused(409, "Cannot remove VM with detaching disks, VM is based from template."));
    }
    if keep_disks && world.disks_of(vm).any(|(_, disk)| world.is_in_snapshot(disk)) {
        return Err(Failure::refused(409, "Cannot remove VM with detaching disks, snapshots exist."));
    }
    if vm.status == Status::Suspended {
        return Err(Failure::refused(409, "Cannot remove VM that its state is not down.\n-Please stop the VM first."));
    }
    if vm.is_running() {
        return Err(REMOVE.conflict("VM is running."));
    }
    if !force {
        check_disks_unlocked(world, vm, REMOVE)?;
        if vm.status == Status::ImageLocked {
            return Err(REMOVE.busy(&Busy::VmLocked));
        }
    }

    let name = vm.name.clone();
    let attached: Vec<_> = world.disks_of(vm).map(|(_, disk)| (disk.id, keep_disks || disk.shareable)).collect();
    let job = world.begin_job(correlation, format!("Removing VM {name} from system"));
    world.log(job, id, Code::Removed, "VM {vm} was successfully removed by {user}.");
    world.truth.hurt(&name, HarmKind::VmDeleted, None);
    let destroys = attached.iter().any(|(_, survives)| !survives);
    for (disk, survives) in attached {
        if survives {
            world.disk_mut(disk)?.vms.retain(|&vm| vm != id);
        } else {
            disks::destroy(world, disk)?;
        }
    }
    for nic in world.vms.remove(&id).into_iter().flat_map(|vm| vm.nics) {
        ports::deallocate(world, &nic);
    }
    affinity::forget(world, id);
    world.finish_job_after(job, world.length(Task::RemoveDisk) * u32::from(destroys));
    Ok(job)
}
