//! Moves a disk to another domain: by one copy, or under a running guest by way of a snapshot.
//!
//! The traps: the reply names no job, a live move looks done before it is, and one waits for another inside its request.

use std::time::Duration;

use uuid::Uuid;

use super::{Input, disks};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{Disk, JobId, JobStatus, Lock, Mode, Status, Task, World, find, resolve};

const MOVE: Doing = Doing("move Virtual Disk");

/// One accepted move.
#[derive(Clone, Copy)]
struct Move {
    disk: Uuid,
    domain: Uuid,
    sparse: bool,
}

pub fn relocate(world: &mut World, id: Uuid, input: &Input) -> Result<JobId> {
    let disk = world.disk(id)?;
    let target = input.body.child("storage_domain");
    let target = target.ok_or_else(|| Failure::incomplete("Action", "storageDomain.id|name", "move"))?;
    let target = resolve(&world.inventory.domains, &target)?;
    let live = world.vms_plugged_into(disk).find(|vm| vm.is_running());
    let wait = live.map_or(Duration::ZERO, |vm| vm.moving_until.saturating_sub(world.timeline.now()));
    if wait.is_zero() {
        disks::check_vms_shareable(world, world.vms_with(disk), MOVE)?;
    }
    disks::check_idle(world, disk, MOVE)?;
    if target.id == disk.domain {
        return Err(MOVE.invalid("The source and target storage domains are the same."));
    }
    if target.data_center != disks::data_center_of(world, disk)? {
        return Err(disks::unusable_domain(MOVE));
    }
    match live {
        Some(_) if disk.shareable => {
            let why =
                format!("Cannot move a shareable Virtual Disk ({}). This operation is not supported.", disk.alias);
            return Err(Failure::refused(409, why));
        }
        Some(vm) if !matches!(vm.status, Status::Up | Status::Paused) => return Err(MOVE.wrong_status(vm.status)),
        _ => {}
    }
    // Block storage has no sparse files, so a raw disk arrives preallocated.
    let (domain, sparse) = (target.id, disk.sparse && !(disk.raw && target.block));
    disks::check_placement(world, &Disk { domain, sparse, ..disk.clone() }, MOVE)?;

    let (accepted, correlation) = (Move { disk: id, domain, sparse }, input.correlation.clone());
    match live.map(|vm| vm.id) {
        None => accepted.copy(world, &correlation)?,
        Some(vm) => {
            let begins = world.timeline.now() + wait;
            let length = world.pace.length(Task::MoveDiskLive, begins);
            world.vm_mut(vm)?.moving_until = begins + length + Move::aftermath(world);
            world.reply_delay = wait;
            if wait.is_zero() {
                accepted.mirror(world, vm, length, &correlation)?;
            } else {
                world.after(wait, move |world| accepted.mirror(world, vm, length, &correlation));
            }
        }
    }
    Ok(world.hidden_job(&input.correlation))
}

impl Move {
    /// How long a live move goes on while its disk is already `ok` on the new domain.
    fn aftermath(world: &World) -> Duration {
        world.length(Task::Migrate)
    }

    fn copy(self, world: &mut World, correlation: &str) -> Result<()> {
        let length = world.length(Task::MoveDisk);
        let job = world.begin_job(correlation, format!("Moving {}", self.route(world)?));
        world.finish_job_after(job, length);
        self.lock(world, length, length)
    }

    fn mirror(self, world: &mut World, vm: Uuid, length: Duration, correlation: &str) -> Result<()> {
        let (name, whole) = (world.vm(vm)?.name.clone(), length + Self::aftermath(world));
        let job = world.begin_job(correlation, format!("Migrating {} of VM {name}", self.route(world)?));
        world.finish_job_after(job, whole);
        let snapshot = format!("Snapshot {} Auto-generated for Live Storage Migration", world.disk(self.disk)?.alias);
        let first = world.begin_job(correlation, format!("Creating VM {snapshot} for VM {name}"));
        world.hold_exactly(Lock::Vm(vm), Mode::Exclusive, Busy::SnapshotCreating(name.clone()), length / 6);
        let correlation = correlation.to_owned();
        world.after(length / 6, move |world| {
            world.end_job(first, JobStatus::Finished);
            world.instant_job(&correlation, "CloneImageGroupVolumesStructure".to_owned());
            world.after(length / 3, move |world| {
                let last = world.begin_job(&correlation, format!("Removing {snapshot} of VM {name}"));
                world.finish_job_after(last, length / 2);
                Ok(())
            });
            Ok(())
        });
        self.lock(world, length, whole)
    }

    fn route(self, world: &World) -> Result<String> {
        let (disk, domains) = (world.disk(self.disk)?, &world.inventory.domains);
        let (source, target) = (find(domains, disk.domain)?, find(domains, self.domain)?);
        Ok(format!("Disk {} from {} to {}", disk.alias, source.name, target.name))
    }

    /// Shows the disk as `locked` for `shown`, and holds the locks for `held`.
    fn lock(self, world: &mut World, shown: Duration, held: Duration) -> Result<()> {
        let disk = world.disk_mut(self.disk)?;
        disk.locked = true;
        let (reason, vms) = (Busy::DiskMoving(disk.alias.clone()), disk.vms.clone());
        vms.into_iter().for_each(|vm| world.hold(Lock::Vm(vm), Mode::Shared, reason.clone(), held));
        world.hold(Lock::Disk(self.disk), Mode::Exclusive, reason, held);
        world.after(shown, move |world| {
            let disk = world.disk_mut(self.disk)?;
            (disk.domain, disk.sparse, disk.locked) = (self.domain, self.sparse, false);
            disks::round_size(world, self.disk)
        });
        Ok(())
    }
}
