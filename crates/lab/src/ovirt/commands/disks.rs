//! Creates, updates and removes disks.
//!
//! Invariant: each of these only locks the disk and replies. The change itself lands later, even a rename.

use std::time::Duration;

use uuid::Uuid;

use super::{Input, assign};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{Attachment, Disk, GIB, JobId, Lock, Mode, Status, Task, Vm, World, find, resolve};
use crate::ovirt::truth::HarmKind;
use crate::ovirt::wire::Doc;

pub const ADD: Doing = Doing("add Virtual Disk");
pub const EDIT: Doing = Doing("edit Virtual Disk");
const REMOVE: Doing = Doing("remove Virtual Disk");
pub const MAX_ALIAS: usize = 255;
const MAX_BLOCK_DISK_GIB: u64 = 8192;
pub const NOT_DOWN: &str = "At least one of the VMs is not down.";

pub fn alias_in(body: &Doc) -> Option<&str> {
    body.text("alias").or(body.text("name"))
}

pub fn domain_in(body: &Doc) -> Option<Doc> {
    body.list("storage_domains.storage_domain").into_iter().next()
}

pub fn data_center_of(world: &World, disk: &Disk) -> Result<Uuid> {
    Ok(find(&world.inventory.domains, disk.domain)?.data_center)
}

pub fn unusable_domain(doing: Doing) -> Failure {
    doing.invalid(
        "One or more provided storage domains are either not in active status or of an illegal type for the requested \
         operation.",
    )
}

/// Takes the fields that decide how a disk is stored.
pub fn set_layout(disk: &mut Disk, body: &Doc) {
    assign(&mut disk.raw, body.text("format").map(|format| format == "raw"));
    assign(&mut disk.sparse, body.flag("sparse"));
    assign(&mut disk.incremental_backup, body.text("backup").map(|backup| backup == "incremental"));
}

fn set_properties(disk: &mut Disk, body: &Doc, doing: Doing) -> Result<()> {
    set_layout(disk, body);
    assign(&mut disk.alias, alias_in(body));
    assign(&mut disk.description, body.text("description"));
    assign(&mut disk.size, body.number("provisioned_size"));
    assign(&mut disk.shareable, body.flag("shareable"));
    assign(&mut disk.wipe_after_delete, body.flag("wipe_after_delete"));
    doing.check_name(&disk.alias, MAX_ALIAS)?;
    doing.check_description(&disk.description)
}

/// Checks that the disk's domain can hold it as it is.
pub fn check_placement(world: &World, disk: &Disk, doing: Doing) -> Result<()> {
    let domain = find(&world.inventory.domains, disk.domain)?;
    if disk.base.is_some_and(|base| world.disk(base).is_ok_and(|base| base.domain != domain.id)) {
        return Err(doing.invalid("The selected Storage Domain does not contain the VM Template."));
    }
    let compatible = if disk.raw {
        !(disk.incremental_backup || disk.sparse && domain.block)
    } else {
        disk.sparse || disk.incremental_backup
    };
    if !compatible {
        let format = disk.format().to_uppercase();
        let allocation = if disk.sparse { "Sparse" } else { "Preallocated" };
        let backup = if disk.incremental_backup { "Incremental" } else { "None" };
        return Err(doing.conflict(format!(
            "Disk configuration ({format} {allocation} backup-{backup}) is incompatible with the storage domain type."
        )));
    }
    if disk.shareable && !disk.raw {
        return Err(doing.conflict("Disk's volume format is not supported for shareable disk."));
    }
    if domain.block && disk.size > MAX_BLOCK_DISK_GIB * GIB {
        return Err(Failure::refused(400, format!("Cannot create disk more than {MAX_BLOCK_DISK_GIB} GiB")));
    }
    let present = world.disks.get(&disk.id).filter(|old| old.domain == domain.id).map_or(0, Disk::actual_size);
    if disk.actual_size() > present && disk.actual_size() - present > world.free_space(domain) {
        return Err(doing.conflict(format!("Low disk space on Storage Domain {}.", domain.name)));
    }
    Ok(())
}

/// Checks that no other command is at work on `disk`.
pub fn check_idle(world: &World, disk: &Disk, doing: Doing) -> Result<()> {
    world.check_lock(&Lock::Disk(disk.id), Mode::Exclusive, doing)?;
    if disk.in_template {
        return Err(Failure::not_emulated("changing or attaching a template's disk"));
    }
    if disk.illegal && !disk.locked && doing.0 != REMOVE.0 {
        let why = format!("The following attached disks are in ILLEGAL status: {} - please remove them", disk.alias);
        return Err(Failure::refused(500, format!("Cannot {}. {why} and try again.", doing.0)));
    }
    let reason = if doing.0 == REMOVE.0 { Busy::RelatedOperation } else { Busy::DisksLocked(disk.alias.clone()) };
    if disk.locked { Err(doing.busy(&reason)) } else { Ok(()) }
}

/// Of all that can be done to a disk, an ISO one can only be moved, transferred and removed.
pub fn check_holds_data(disk: &Disk, doing: Doing) -> Result<()> {
    if disk.iso { Err(doing.conflict("The operation is not supported for ISO disks.")) } else { Ok(()) }
}

/// Checks that nothing has one of the disk's VMs to itself.
pub fn check_vms_shareable<'a>(world: &World, mut vms: impl Iterator<Item = &'a Vm>, doing: Doing) -> Result<()> {
    vms.try_for_each(|vm| world.check_lock(&Lock::Vm(vm.id), Mode::Shared, doing))
}

/// Gives the disk the size that its storage made of the one asked for.
pub fn round_size(world: &mut World, id: Uuid) -> Result<()> {
    let block = find(&world.inventory.domains, world.disk(id)?.domain)?.block;
    let disk = world.disk_mut(id)?;
    disk.size = disk.size_on(block);
    Ok(())
}

/// Shows the disk as `locked` for `length`, then runs `land`. It has its new `size` well before that.
fn work_on(
    world: &mut World,
    id: Uuid,
    job: JobId,
    (size, length): (u64, Duration),
    land: impl FnOnce(&mut World) -> Result<()> + Send + 'static,
) -> Result<()> {
    world.disk_mut(id)?.locked = true;
    world.finish_job_after(job, length);
    world.after(length * 3 / 4, move |world| {
        world.disk_mut(id)?.size = size;
        round_size(world, id)
    });
    world.after(length, move |world| {
        world.disk_mut(id)?.locked = false;
        land(world)
    });
    Ok(())
}

/// The disk that `body` describes, checked but not yet stored.
pub fn design(world: &World, body: &Doc, default_alias: &str) -> Result<Disk> {
    let (Some(size), true) = (body.number("provisioned_size"), body.has("format")) else {
        return Err(Failure::incomplete("Disk", "provisionedSize, format", "add"));
    };
    let domain = domain_in(body).ok_or_else(|| ADD.invalid("Storage Domain hasn't been specified."))?;
    let domain = resolve(&world.inventory.domains, &domain)?;
    let mut disk = Disk::new(default_alias, size, domain.id);
    disk.sparse = !(domain.block && body.text("format") == Some("raw"));
    disk.iso = body.text("content_type") == Some("iso");
    disk.initial_size = body.number("initial_size");
    assign(&mut disk.id, body.id("id"));
    set_properties(&mut disk, body, ADD)?;
    if let Some(existing) = world.disks.get(&disk.id) {
        let (id, alias) = (disk.id, &existing.alias);
        let why = format!("The selected disk ID: {id} is already used by the following existing disk: {alias}.");
        return Err(ADD.conflict(why));
    }
    if disk.iso && !disk.raw {
        return Err(Failure::not_emulated("an ISO disk that is not `raw`"));
    }
    if size == 0 {
        return Err(ADD.invalid("Disk size must be greater than 0."));
    }
    check_placement(world, &disk, ADD).map(|()| disk)
}

/// Stores a designed disk, and runs `ready` once storage has made it.
pub fn allocate(
    world: &mut World,
    disk: Disk,
    correlation: &str,
    ready: impl FnOnce(&mut World, JobId) -> Result<()> + Send + 'static,
) -> Result<()> {
    let (id, size) = (disk.id, disk.size);
    let job = world.begin_job(correlation, format!("Adding Disk {}", disk.alias));
    world.disks.insert(id, disk);
    let length = world.length(Task::AddDisk);
    // Until the disk reads `ok` its status speaks for it. The lock is felt only in the moment after.
    world.after(length, move |world| {
        world.hold(Lock::Disk(id), Mode::Exclusive, Busy::RelatedOperation, Duration::ZERO);
        Ok(())
    });
    work_on(world, id, job, (size, length), move |world| ready(world, job))
}

pub fn create(world: &mut World, input: &Input) -> Result<Uuid> {
    let disk = design(world, &input.body, "")?;
    let id = disk.id;
    allocate(world, disk, &input.correlation, |_, _| Ok(())).map(|()| id)
}

pub fn update(world: &mut World, id: Uuid, input: &Input) -> Result<()> {
    world.disk(id)?;
    input.check_id(id)?;
    revise(world, id, input, None)
}

/// Updates a disk and, with it, the way in which one VM attaches it.
pub fn revise(world: &mut World, id: Uuid, input: &Input, attachment: Option<(Uuid, Attachment)>) -> Result<()> {
    let old = world.disk(id)?;
    let mut new = old.clone();
    set_properties(&mut new, &input.body, EDIT)?;
    check_vms_shareable(world, world.vms_plugged_into(old), EDIT)?;
    check_idle(world, old, EDIT)?;
    check_holds_data(old, EDIT)?;
    if (new.raw, new.sparse) != (old.raw, old.sparse) {
        return Err(Failure::not_emulated("changing a disk's format or allocation by an update"));
    }
    if new.size < old.size {
        return Err(EDIT.invalid("New disk size must be larger than the current disk size."));
    }
    for vm in world.vms_plugged_into(old) {
        if new.shareable != old.shareable && vm.is_running() {
            return Err(EDIT.conflict(NOT_DOWN));
        }
        if new.size > old.size {
            check_extendable(vm, id)?;
        }
    }
    check_placement(world, &new, EDIT)?;

    let vms: Vec<_> = world.vms_plugged_into(old).map(|vm| vm.id).collect();
    let length = world.length(if new.size > old.size { Task::ExtendDisk } else { Task::DescribeDisk });
    let job = world.begin_job(&input.correlation, format!("Editing Disk {} properties", old.alias));
    vms.into_iter().for_each(|vm| world.hold(Lock::Vm(vm), Mode::Shared, Busy::VmLocked, length));
    // The engine forgets to fill in this message.
    world.hold(Lock::Disk(id), Mode::Exclusive, Busy::DisksLocked("${diskAliases}".to_owned()), length);
    work_on(world, id, job, (new.size, length), move |world| {
        let disk = world.disk_mut(id)?;
        *disk = Disk { vms: std::mem::take(&mut disk.vms), size: disk.size, ..new };
        if let Some((vm, attachment)) = attachment {
            *world.vm_mut(vm)?.attachment_mut(id)? = attachment;
        }
        Ok(())
    })
}

fn check_extendable(vm: &Vm, disk: Uuid) -> Result<()> {
    if !matches!(vm.status, Status::Up | Status::Down) {
        return Err(EDIT.wrong_status(vm.status));
    }
    if vm.attachment(disk)?.read_only {
        return Err(EDIT.conflict("Read-only disk cannot be resized."));
    }
    Ok(())
}

pub fn remove(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    let disk = world.disk(id)?;
    check_vms_shareable(world, world.vms_with(disk), REMOVE)?;
    check_idle(world, disk, REMOVE)?;
    if world.vms_plugged_into(disk).any(Vm::is_running) {
        return Err(REMOVE.conflict(NOT_DOWN));
    }
    let vms = world
        .vms
        .values()
        .filter(|vm| vm.cdrom == Some(id) || vm.run.as_ref().is_some_and(|run| run.cdrom == Some(id)));
    let templates = world.templates.iter().filter(|template| template.cdrom == Some(id));
    let users: Vec<_> = vms.map(|vm| &*vm.name).chain(templates.map(|template| &*template.name)).collect();
    if !users.is_empty() {
        let why = "The disk is an ISO disk attached as CDROM to the following VMs/Templates";
        return Err(REMOVE.conflict(format!("{why}: {}.", users.join(", "))));
    }
    let job = world.begin_job(correlation, format!("Removing Disk {}", disk.alias));
    world.finish_job_after(job, world.length(Task::RemoveDisk));
    destroy(world, id).map(|()| job)
}

/// Locks the disk until storage has deleted it.
pub fn destroy(world: &mut World, id: Uuid) -> Result<()> {
    let disk = world.disk(id)?;
    let (alias, owner) = (disk.alias.clone(), world.vms_with(disk).next().map(|vm| vm.name.clone()));
    world.truth.hurt(&owner.unwrap_or_default(), HarmKind::DiskDeleted, Some(&alias));
    world.disk_mut(id)?.locked = true;
    world.after(world.length(Task::RemoveDisk), move |world| {
        for vm in world.disks.remove(&id).into_iter().flat_map(|disk| disk.vms) {
            if let Some(vm) = world.vms.get_mut(&vm) {
                vm.attachments.retain(|attachment| attachment.disk != id);
            }
        }
        Ok(())
    });
    Ok(())
}
