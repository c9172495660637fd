//! Creates a VM from a template, as a thin layer or as a clone.

use std::time::Duration;

use uuid::Uuid;

use super::{Input, configure, disks};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{
    Attachment, BLANK, Code, Disk, JobId, JobStatus, Lock, Mode, Nic, Settings, Status, Task, Template, Vm, World,
    resolve,
};
use crate::ovirt::truth::Behaviour;
use crate::ovirt::wire::Doc;

const ADD: Doing = Doing("add VM");
const COMPLETED: &str = "VM {vm} creation has been completed.";

pub fn create(world: &mut World, input: &Input, clone: bool) -> Result<Uuid> {
    let body = &input.body;
    let required = |field| Failure::incomplete("Vm", field, "add");
    let name = body.text("name").ok_or_else(|| required("name"))?;
    let cluster =
        resolve(&world.inventory.clusters, &body.child("cluster").ok_or_else(|| required("cluster.id|name"))?)?;
    let template = resolve(&world.templates, &body.child("template").ok_or_else(|| required("template.id|name"))?)?;
    let id = body.id("id").unwrap_or_else(Uuid::new_v4);
    let mut vm = Vm::new(id, name, cluster.id, template, world.timeline.timestamp());
    vm.settings = configure::layer(world, &vm.settings, body)?;
    derive_memory_policy(&mut vm.settings, body);
    vm.settings.default_time_zone();

    configure::check_name(name, ADD)?;
    world.check_lock(&Lock::VmName(name.to_owned()), Mode::Exclusive, ADD)?;
    world.check_lock(&Lock::Template(template.id), Mode::Shared, ADD)?;
    configure::check_name_unused(world, name, cluster.id, ADD)?;
    if world.vms.contains_key(&id) {
        return Err(ADD.invalid("VM with the given Id already exists in the system."));
    }
    if template.cluster.is_some_and(|home| world.inventory.data_center_of(home).ok() != Some(cluster.data_center)) {
        return Err(Failure::refused(400, "The specified Template doesn't exist in the current Data Center."));
    }
    configure::check(&vm.settings, ADD)?;
    vm.payload = configure::payload_in(body)?;
    if !body.has("placement_policy.hosts") && template.cluster != Some(vm.cluster) {
        vm.settings.remove("placement_policy.hosts");
    }
    configure::check_hosts(world, &vm.settings, vm.cluster, ADD)?;
    let disks = inherit_disks(world, template, &vm, body, clone)?;

    let sources: Vec<_> = template.attachments.iter().map(|attachment| attachment.disk).collect();
    if clone {
        vm.template = BLANK;
    }
    for inherited in template.nics.clone() {
        let profile = inherited.profile.filter(|&profile| world.inventory.cluster_offers(vm.cluster, Some(profile)));
        vm.nics.push(Nic { interface: inherited.interface, ..world.new_nic(&inherited.name, profile) });
    }
    for (attachment, disk) in disks {
        vm.attachments.push(attachment);
        world.disks.insert(disk.id, disk);
    }
    admit(world, vm, &sources, clone, &input.correlation);
    Ok(id)
}

/// Only creation derives these from `memory`; an update leaves them as they are.
fn derive_memory_policy(settings: &mut Settings, body: &Doc) {
    let memory = settings.memory();
    for (path, derived) in [(Settings::GUARANTEED, memory), (Settings::MAX_MEMORY, memory.saturating_mul(4))] {
        if body.has(Settings::MEMORY) && !body.has(path) {
            settings.set(path, derived);
        }
    }
}

fn inherit_disks(
    world: &World,
    template: &Template,
    vm: &Vm,
    body: &Doc,
    clone: bool,
) -> Result<Vec<(Attachment, Disk)>> {
    let entries = body.list("disk_attachments.disk_attachment");
    let overrides: Vec<_> =
        entries.iter().filter_map(|entry| Some((entry.id("disk.id")?, entry.child("disk")?))).collect();
    let is_inherited = |id: Uuid| template.attachments.iter().any(|attachment| attachment.disk == id);
    if let Some((unknown, _)) = overrides.iter().find(|(id, _)| !is_inherited(*id)) {
        return Err(Failure::no_entity(unknown));
    }
    let default_domain = body.child("storage_domain").filter(|_| !clone);
    let data_center = world.inventory.data_center_of(vm.cluster)?;

    let mut inherited = Vec::new();
    for attachment in &template.attachments {
        let source = world.disk(attachment.disk)?;
        let mut disk = Disk { locked: true, base: (!clone).then_some(source.id), ..source.copy_for(vm.id) };
        let changes = overrides.iter().find(|(id, _)| *id == source.id).map(|(_, changes)| changes);
        match changes {
            Some(changes) => {
                disks::set_layout(&mut disk, changes);
                super::assign(&mut disk.alias, disks::alias_in(changes));
            }
            None if !overrides.is_empty() => return Err(disks::unusable_domain(ADD)),
            None => disk.raw &= clone,
        }
        if let Some(domain) = changes.and_then(disks::domain_in).or_else(|| default_domain.clone()) {
            disk.domain = resolve(&world.inventory.domains, &domain)?.id;
        }
        if disks::data_center_of(world, &disk)? != data_center {
            return Err(disks::unusable_domain(ADD));
        }
        if !clone {
            if disk.raw {
                return Err(ADD.invalid("Thin provisioned template disks can not be defined as Raw."));
            }
            disk.sparse = true;
        }
        ADD.check_name(&disk.alias, disks::MAX_ALIAS)?;
        disks::check_placement(world, &disk, ADD)?;
        inherited.push((Attachment { disk: disk.id, ..attachment.clone() }, disk));
    }
    Ok(inherited)
}

/// Only the name is locked, so a VM that is `image_locked` takes NICs and tags, but no update.
fn admit(world: &mut World, mut vm: Vm, sources: &[Uuid], clone: bool, correlation: &str) {
    let (id, name, template) = (vm.id, vm.name.clone(), vm.original_template);
    let job = world.begin_job(correlation, format!("Creating VM {name} from Template"));
    vm.status = if sources.is_empty() { Status::Down } else { Status::ImageLocked };
    world.vms.insert(id, vm);
    if template == BLANK && !clone {
        world.log(job, id, Code::Added, "VM {vm} was created by {user}.");
        return world.end_job(job, JobStatus::Finished);
    }
    let length = world.length(match (sources, clone) {
        ([], _) => Task::AddDisklessVm,
        (_, true) => Task::CloneVm,
        (_, false) => Task::LayerVm,
    });
    world.log(job, id, Code::CreationStarted, "VM {vm} creation was initiated by {user}.");
    world.hold(Lock::Template(template), Mode::Shared, Busy::TemplateInUse(name.clone()), length);
    for &source in sources {
        world.hold(Lock::Disk(source), Mode::Shared, Busy::DiskInUse(name.clone()), length);
    }
    world.hold(Lock::VmName(name), Mode::Exclusive, Busy::RelatedOperation, length);
    world.after(length, move |world| {
        let outcome = finish_copy(world, id, job).unwrap_or(JobStatus::Failed);
        world.end_job_after(job, outcome, Duration::ZERO);
        Ok(())
    });
}

fn finish_copy(world: &mut World, id: Uuid, job: JobId) -> Result<JobStatus> {
    let vm = world.vm(id)?;
    if vm.status != Status::ImageLocked {
        world.log(job, id, Code::CreationDone, COMPLETED);
        return Ok(JobStatus::Finished);
    }
    let disks: Vec<_> = vm.attachments.iter().map(|attachment| attachment.disk).collect();
    if world.behaves(vm, Behaviour::TemplateCopyFails) {
        world.log(job, id, Code::CreationFailed, "Failed to complete VM {vm} creation.");
        world.vms.remove(&id);
        world.disks.retain(|disk, _| !disks.contains(disk));
        return Ok(JobStatus::Failed);
    }
    for disk in disks {
        disks::round_size(world, disk)?;
        world.disk_mut(disk)?.locked = false;
    }
    // Leaving the lock counts as a stop, although the VM has never run.
    let now = world.timeline.timestamp();
    let vm = world.vm_mut(id)?;
    (vm.status, vm.stopped) = (Status::Down, now);
    world.log(job, id, Code::CreationDone, COMPLETED);
    Ok(JobStatus::Finished)
}
