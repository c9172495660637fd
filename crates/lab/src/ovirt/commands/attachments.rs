//! Attaches, plugs, unplugs and detaches a VM's disks.

use uuid::Uuid;

use super::{Input, assign, disks};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{Attachment, Code, JobId, Lock, Mode, Status, Vm, World};
use crate::ovirt::truth::{Behaviour, HarmKind};
use crate::ovirt::wire::Doc;

const ATTACH: Doing = Doing("attach Virtual Disk");
const DETACH: Doing = Doing("detach Virtual Disk");
const PLUG: Doing = Doing("hot plug Virtual Disk");
const UNPLUG: Doing = Doing("hot unplug Virtual Disk");

/// Attaches the disk `disk.id`, or else makes a new one. Returns the disk's id.
pub fn add(world: &mut World, id: Uuid, input: &Input) -> Result<Uuid> {
    world.vm(id)?;
    let (Some(disk), true) = (input.body.child("disk"), input.body.has("interface")) else {
        return Err(Failure::incomplete("DiskAttachment", "interface, disk", "add"));
    };
    let attachment = with_options(Attachment::default(), &input.body);
    match disk.id("id") {
        Some(disk) => {
            let active = input.body.is_true("active");
            attach(world, id, Attachment { disk, active, ..attachment }, &input.correlation).map(|()| disk)
        }
        None => add_new(world, id, attachment, &disk, input),
    }
}

fn with_options(mut attachment: Attachment, body: &Doc) -> Attachment {
    assign(&mut attachment.interface, body.text("interface"));
    assign(&mut attachment.bootable, body.flag("bootable"));
    assign(&mut attachment.read_only, body.flag("read_only"));
    assign(&mut attachment.pass_discard, body.flag("pass_discard"));
    assign(&mut attachment.uses_scsi_reservation, body.flag("uses_scsi_reservation"));
    attachment
}

fn attach(world: &mut World, id: Uuid, attachment: Attachment, correlation: &str) -> Result<()> {
    let vm = world.vm(id)?;
    let disk = world.disk(attachment.disk).map_err(|_| Failure::no_entity(attachment.disk))?;
    disks::check_idle(world, disk, ATTACH)?;
    disks::check_holds_data(disk, ATTACH)?;
    check_status(vm, ATTACH)?;
    if disk.vms.contains(&id) {
        return Err(ATTACH.conflict("The disk is already attached to VM."));
    }
    if !disk.shareable && !disk.vms.is_empty() {
        return Err(ATTACH.conflict("The disk is not shareable and is already attached to a VM."));
    }
    if disks::data_center_of(world, disk)? != world.inventory.data_center_of(vm.cluster)? {
        return Err(ATTACH.invalid("The target Data Center does not contain the Virtual Disk."));
    }
    check_fit(world, vm, &attachment, ATTACH)?;
    let hot = attachment.active && vm.is_running();
    if hot {
        check_hot_pluggable(vm, &attachment, &disk.alias, ATTACH)?;
    }
    let job = world.instant_job(correlation, format!("Attaching Disk {} to VM {}", disk.alias, vm.name));
    if hot {
        hot_plug(world, id, attachment.disk, job)?;
    }
    world.disk_mut(attachment.disk)?.vms.push(id);
    world.vm_mut(id)?.attachments.push(attachment);
    Ok(())
}

fn add_new(world: &mut World, id: Uuid, attachment: Attachment, body: &Doc, input: &Input) -> Result<Uuid> {
    let vm = world.vm(id)?;
    let mut disk = disks::design(world, body, &format!("{}_Disk{}", vm.name, vm.attachments.len() + 1))?;
    world.check_lock(&Lock::Vm(id), Mode::Shared, disks::ADD)?;
    if vm.status == Status::ImageLocked {
        return Err(disks::ADD.busy(&Busy::VmLocked));
    }
    if disks::data_center_of(world, &disk)? != world.inventory.data_center_of(vm.cluster)? {
        return Err(disks::unusable_domain(disks::ADD));
    }
    let active = input.body.flag("active").unwrap_or(!vm.is_running());
    let plug_later = active && vm.is_running();
    let attachment = Attachment { disk: disk.id, active: active && !plug_later, ..attachment };
    check_fit(world, vm, &attachment, disks::ADD)?;
    if plug_later {
        check_hot_pluggable(vm, &attachment, &disk.alias, disks::ADD)?;
    }

    let disk_id = disk.id;
    disk.vms.push(id);
    world.vm_mut(id)?.attachments.push(attachment);
    disks::allocate(world, disk, &input.correlation, move |world, job| {
        if plug_later {
            hot_plug(world, id, disk_id, job)?;
            world.vm_mut(id)?.attachment_mut(disk_id)?.active = true;
        }
        Ok(())
    })?;
    Ok(disk_id)
}

/// Two steps, not one: a plug or unplug that succeeded stays done when the update after it is refused.
pub fn update(world: &mut World, id: Uuid, disk: Uuid, input: &Input) -> Result<()> {
    let was_active = world.vm(id)?.attachment(disk)?.active;
    input.check_id(disk)?;
    if let Some(active) = input.body.flag("active").filter(|&active| active != was_active) {
        set_active(world, id, disk, active, &input.correlation)?;
    }

    let vm = world.vm(id)?;
    let old = vm.attachment(disk)?;
    let new = with_options(old.clone(), &input.body);
    disks::check_idle(world, world.disk(disk)?, disks::EDIT)?;
    if (&new.interface, new.bootable, new.read_only) != (&old.interface, old.bootable, old.read_only) {
        if old.active && vm.is_running() {
            return Err(disks::EDIT.conflict(disks::NOT_DOWN));
        }
        check_fit(world, vm, &new, disks::EDIT)?;
    }
    let changes = Input { body: input.body.child("disk").unwrap_or_default(), correlation: input.correlation.clone() };
    disks::revise(world, disk, &changes, Some((id, new)))
}

fn set_active(world: &mut World, id: Uuid, disk: Uuid, active: bool, correlation: &str) -> Result<()> {
    let (vm, doing) = (world.vm(id)?, if active { PLUG } else { UNPLUG });
    let (attachment, alias) = (vm.attachment(disk)?, world.disk(disk)?.alias.clone());
    world.check_lock(&Lock::Vm(id), Mode::Shared, doing)?;
    disks::check_idle(world, world.disk(disk)?, doing)?;
    check_status(vm, doing)?;
    if active {
        check_fit(world, vm, attachment, doing)?;
    }
    let (name, running) = (vm.name.clone(), vm.is_running());
    if running {
        check_hot_pluggable(vm, attachment, &alias, doing)?;
    }
    let job = world.instant_job(correlation, format!("Changing the plug of Disk {alias} on VM {name}"));
    match (running, active) {
        (true, true) => hot_plug(world, id, disk, job)?,
        (true, false) => hot_unplug(world, id, &alias)?,
        (false, _) => {}
    }
    world.vm_mut(id)?.attachment_mut(disk)?.active = active;
    Ok(())
}

/// Alone among the commands on disks, this takes no lock and heeds none.
pub fn detach(world: &mut World, id: Uuid, disk: Uuid, correlation: &str) -> Result<JobId> {
    let (vm, stored) = (world.vm(id)?, world.disk(disk)?);
    let not_attached = |_| DETACH.invalid(format!("The specified disk is not attached to the VM {}.", vm.name));
    let attachment = vm.attachment(disk).map_err(not_attached)?;
    if !matches!(vm.status, Status::Up | Status::Down) {
        return Err(DETACH.wrong_status(vm.status));
    }
    if world.is_in_snapshot(stored) {
        let why = "The disk is already configured in a snapshot. In order to detach it, remove the disk's snapshots.";
        return Err(DETACH.conflict(why));
    }
    let alias = stored.alias.clone();
    if attachment.active && vm.is_running() {
        check_hot_pluggable(vm, attachment, &alias, DETACH)?;
        hot_unplug(world, id, &alias)?;
    }
    world.vm_mut(id)?.attachments.retain(|attachment| attachment.disk != disk);
    world.disk_mut(disk)?.vms.retain(|&vm| vm != id);
    Ok(world.hidden_job(correlation))
}

/// Asks the host to plug the disk into the running guest.
fn hot_plug(world: &mut World, id: Uuid, disk: Uuid, job: JobId) -> Result<()> {
    if !world.behaves(world.vm(id)?, Behaviour::DiskHotPlugFails) {
        return Ok(());
    }
    let description = format!("Failed to plug disk {} to VM {{vm}} (User: {{user}}).", world.disk(disk)?.alias);
    world.log(job, id, Code::DiskHotPlugFailed, &description);
    Err(Failure::refused(400, "Failed to hot-plug disk"))
}

fn hot_unplug(world: &mut World, id: Uuid, alias: &str) -> Result<()> {
    let vm = world.vm(id)?;
    if world.behaves(vm, Behaviour::DiskUnplugFails) {
        return Err(Failure::refused(400, "Failed to hot-unplug disk"));
    }
    let name = vm.name.clone();
    world.truth.hurt(&name, HarmKind::DiskUnplugged, Some(alias));
    Ok(())
}

fn check_status(vm: &Vm, doing: Doing) -> Result<()> {
    match vm.status {
        Status::Up | Status::Paused | Status::Down => Ok(()),
        status => Err(doing.wrong_status(status)),
    }
}

/// Checks the interface and the boot flag against the rest of the VM.
fn check_fit(world: &World, vm: &Vm, attachment: &Attachment, doing: Doing) -> Result<()> {
    let other_boot_disk = world.disks_of(vm).find(|(other, _)| other.bootable && other.disk != attachment.disk);
    if let Some((_, other)) = other_boot_disk.filter(|_| attachment.bootable) {
        return Err(doing.conflict(format!("Disk {} in VM {} is already marked as boot.", other.alias, vm.name)));
    }
    match attachment.interface.as_str() {
        "virtio_scsi" if !vm.settings.has_scsi_controller() => {
            Err(doing.conflict("VirtIO-SCSI is disabled for the VM"))
        }
        "virtio" | "virtio_scsi" => Ok(()),
        "sata" if vm.settings.is_q35() => Ok(()),
        "ide" if !vm.settings.is_q35() => Ok(()),
        _ => Err(unsupported_interface(vm, doing)),
    }
}

fn check_hot_pluggable(vm: &Vm, attachment: &Attachment, alias: &str, doing: Doing) -> Result<()> {
    match attachment.interface.as_str() {
        "virtio" | "virtio_scsi" => Ok(()),
        "ide" => {
            let (action, name) = (doing.0.trim_end_matches(" Virtual Disk"), &vm.name);
            let why = "Hot plugging a disk to an IDE interface is not supported.";
            Err(Failure::refused(400, format!("Cannot {action} {alias} to {name}. {why}")))
        }
        _ => Err(unsupported_interface(vm, doing)),
    }
}

fn unsupported_interface(vm: &Vm, doing: Doing) -> Failure {
    let os = vm.settings.text("os.type").unwrap_or_default();
    Failure::refused(400, format!("Cannot {}: The disk interface is not supported by the VM OS: {os}.", doing.0))
}
