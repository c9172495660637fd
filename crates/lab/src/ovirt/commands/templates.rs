//! Makes a template from a VM, updates it and removes it.
//!
//! The traps: the engine chooses the id, and the template inherits all of the VM's settings, even `delete_protected`.

use uuid::Uuid;

use super::{Input, assign, check_disks_unlocked, configure, disks};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{
    Attachment, BLANK, Disk, JobId, JobStatus, Lock, Mode, Nic, Settings, Status, Task, Template, Vm, World, find,
    find_mut, resolve,
};
use crate::ovirt::wire::Doc;

const ADD: Doing = Doing("add Template");
const EDIT: Doing = Doing("edit Template");
const REMOVE: Doing = Doing("remove Template");

pub fn create(world: &mut World, input: &Input, seal: bool) -> Result<Uuid> {
    let body = &input.body;
    let (Some(name), Some(source)) = (body.text("name"), body.child("vm")) else {
        return Err(Failure::incomplete("Template", "name, vm.id|name", "add"));
    };
    let is_meant = |vm: &&Vm| source.id("id").map_or(source.text("name") == Some(&vm.name), |id| id == vm.id);
    let vm = world.vms.values().find(is_meant).ok_or_else(|| Failure::no_entity("Vm"))?;
    let cluster = body.child("cluster").map(|cluster| resolve(&world.inventory.clusters, &cluster)).transpose()?;
    let cluster = cluster.map_or(vm.cluster, |cluster| cluster.id);
    let mut settings = configure::layer(world, &vm.settings, body)?;
    settings.set("description", body.text("description").unwrap_or_default());

    configure::check_name(name, ADD)?;
    world.check_lock(&Lock::Vm(vm.id), Mode::Shared, ADD)?;
    if vm.status != Status::Down {
        return Err(ADD.conflict("VM is locked or still running, try again once VM is in the Down state."));
    }
    let base = base_in(world, body)?;
    if base.is_none() {
        check_name_unused(world, name, Some(cluster), ADD)?;
    }
    if seal && settings.is_windows() {
        return Err(ADD.invalid("Sealing of Windows systems is currently not supported."));
    }
    configure::check(&settings, ADD)?;
    check_disks_unlocked(world, vm, ADD)?;
    let (attachments, copies): (Vec<_>, Vec<_>) = copy_disks(world, vm, body)?.into_iter().unzip();

    let id = Uuid::new_v4();
    let versions = world.templates.iter().filter(|other| Some(other.base) == base.map(|base| base.id));
    let template = Template {
        id,
        name: base.map_or(name, |base| &base.name).to_owned(),
        cluster: Some(cluster),
        base: base.map_or(id, |base| base.id),
        version_number: versions.map(|version| version.version_number).max().unwrap_or(0) + 1,
        version_name: base.map_or("base version", |_| body.text("version.version_name").unwrap_or_default()).to_owned(),
        settings,
        attachments,
        nics: vm.nics.iter().map(|nic| Nic { id: Uuid::new_v4(), ..nic.clone() }).collect(),
        cdrom: vm.cdrom,
        created: world.timeline.timestamp(),
        locked: false,
        sealed: seal,
    };
    let (vm, name, base) = (vm.id, template.name.clone(), template.base);
    let job = world.begin_job(&input.correlation, format!("Creating Template {}", template.name));
    world.templates.push(template);
    if copies.is_empty() {
        world.end_job(job, JobStatus::Finished);
        return Ok(id);
    }
    world.disks.extend(copies.into_iter().map(|disk| (disk.id, disk)));
    set_copying(world, id, vm, true)?;
    let length = world.length(Task::AddTemplate);
    world.hold(Lock::Vm(vm), Mode::Shared, Busy::TemplateFromVm, length);
    world.hold(Lock::Template(id), Mode::Exclusive, Busy::TemplateCreating(name.clone()), length);
    world.hold(Lock::Template(base), Mode::Shared, Busy::VersionCreating(name), length);
    world.after(length, move |world| set_copying(world, id, vm, false));
    world.finish_job_after(job, length);
    Ok(id)
}

/// The template of which the new one is to be a version.
fn base_in<'a>(world: &'a World, body: &Doc) -> Result<Option<&'a Template>> {
    let Some(version) = body.child("version") else { return Ok(None) };
    let base = version.id("base_template.id");
    let base = base.ok_or_else(|| Failure::incomplete("TemplateVersion", "baseTemplate", "add"))?;
    match find(&world.templates, base) {
        Err(_) => Err(ADD.invalid("The relevant Template doesn't exist.")),
        Ok(_) if base == BLANK => Err(Failure::refused(400, "Blank template can't have sub-templates.")),
        Ok(found) if found.base != base => {
            Err(ADD.invalid("Only the first template version can be selected as the base template."))
        }
        Ok(found) => world.check_lock(&Lock::Template(base), Mode::Shared, ADD).map(|()| Some(found)),
    }
}

/// Shareable disks are left out.
fn copy_disks(world: &World, vm: &Vm, body: &Doc) -> Result<Vec<(Attachment, Disk)>> {
    let overrides = body.list("vm.disk_attachments.disk_attachment");
    let copy = |(attachment, source): (&Attachment, &Disk)| {
        let mut disk = Disk { in_template: true, base: None, vms: Vec::new(), ..source.copy_for(vm.id) };
        let changes = overrides.iter().find(|entry| entry.id("disk.id") == Some(source.id));
        let changes = changes.and_then(|entry| entry.child("disk")).unwrap_or_default();
        disks::set_layout(&mut disk, &changes);
        assign(&mut disk.alias, disks::alias_in(&changes));
        if let Some(domain) = disks::domain_in(&changes).or_else(|| body.child("storage_domain")) {
            disk.domain = resolve(&world.inventory.domains, &domain)?.id;
        }
        disks::check_placement(world, &disk, ADD)?;
        Ok((Attachment { disk: disk.id, ..attachment.clone() }, disk))
    };
    world.disks_of(vm).filter(|(_, disk)| !disk.shareable).map(copy).collect()
}

fn set_copying(world: &mut World, id: Uuid, vm: Uuid, copying: bool) -> Result<()> {
    set_locked(world, id, copying)?;
    let vm = world.vms.get_mut(&vm).ok_or(Failure::NOT_FOUND)?;
    vm.status = if copying { Status::ImageLocked } else { Status::Down };
    for attachment in &vm.attachments {
        world.disks.entry(attachment.disk).and_modify(|disk| disk.locked = copying && !disk.shareable);
    }
    Ok(())
}

fn set_locked(world: &mut World, id: Uuid, locked: bool) -> Result<()> {
    let template = find_mut(&mut world.templates, id)?;
    template.locked = locked;
    for attachment in &template.attachments {
        world.disks.entry(attachment.disk).and_modify(|disk| disk.locked = locked);
    }
    Ok(())
}

fn check_name_unused(world: &World, name: &str, cluster: Option<Uuid>, doing: Doing) -> Result<()> {
    let home = |cluster: Option<Uuid>| world.inventory.data_center_of(cluster?).ok();
    let is_near = |other: &&Template| other.cluster.is_none() || home(other.cluster) == home(cluster);
    if world.templates.iter().filter(is_near).any(|other| other.name == name) {
        return Err(doing.conflict("The Template name is already in use, please choose a unique name and try again."));
    }
    Ok(())
}

/// Renaming the base renames every version.
pub fn update(world: &mut World, id: Uuid, input: &Input) -> Result<()> {
    let (old, body) = (find(&world.templates, id)?, &input.body);
    input.check_id(id)?;
    if body.child("cluster").is_some_and(|cluster| cluster.id("id") != old.cluster) {
        return Err(Failure::not_emulated("moving a template to another cluster"));
    }
    let settings = configure::layer(world, &old.settings, body)?;
    if old.locked {
        return Err(Failure::refused(409, "Template is currently locked (temporarily)."));
    }
    let name = body.text("name").filter(|&name| name != old.name);
    if let Some(name) = name {
        if old.base != id {
            let why = "Cannot update the name of Sub-Templates, Only the Version name can be updated.";
            return Err(Failure::refused(400, why));
        }
        configure::check_name(name, EDIT)?;
        check_name_unused(world, name, old.cluster, EDIT)?;
    }
    // Only the request's word on the TPM counts here, and not the device that the template has.
    let mut judged = settings.clone();
    judged.set(Settings::TPM, body.is_true(Settings::TPM));
    configure::check(&judged, EDIT)?;
    world.templates.iter_mut().filter(|other| other.base == id).for_each(|version| assign(&mut version.name, name));
    let template = find_mut(&mut world.templates, id)?;
    template.settings = settings;
    assign(&mut template.version_name, body.text("version.version_name"));
    Ok(())
}

/// A base can go before its versions: the oldest of them takes its place.
pub fn remove(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    let template = find(&world.templates, id)?;
    world.check_lock(&Lock::Template(id), Mode::Exclusive, REMOVE)?;
    if id == BLANK {
        return Err(REMOVE.conflict("Removing Blank Template is not allowed."));
    }
    if template.settings.is_true("delete_protected") {
        return Err(REMOVE.conflict(super::remove::PROTECTED));
    }
    if template.locked {
        return Err(Failure::refused(409, "Template's Image is locked (temporarily)."));
    }
    let thin: Vec<_> = world.vms.values().filter(|vm| vm.template == id).map(|vm| &*vm.name).collect();
    if !thin.is_empty() {
        let why = format!("Cannot delete Template. Template is being used by the following VMs: {}.", thin.join(","));
        return Err(Failure::refused(409, why));
    }
    let own: Vec<_> = template.attachments.iter().map(|attachment| attachment.disk).collect();
    if let Some(disk) = world.disks.values().find(|disk| disk.base.is_some_and(|base| own.contains(&base))) {
        return Err(REMOVE.conflict(format!("The following Disk(s) are based on it: {}.", disk.alias)));
    }

    let is_version = |other: &Template| other.base == id && other.id != id;
    let heir = world.templates.iter().filter(|other| is_version(other)).min_by_key(|other| other.version_number);
    let (heir, name) = (heir.map(|heir| heir.id), template.name.clone());
    let length = world.length(Task::RemoveDisk) * u32::from(!own.is_empty());
    if let Some(heir) = heir {
        world.check_lock(&Lock::Template(heir), Mode::Shared, REMOVE)?;
        world.hold(Lock::Template(heir), Mode::Shared, Busy::TemplateSucceeding(name.clone(), heir), length);
    }
    let job = world.begin_job(correlation, format!("Removing Template {name}"));
    world.hold(Lock::Template(id), Mode::Exclusive, Busy::TemplateRemoving(name, id), length);
    world.templates.iter_mut().filter(|other| is_version(other)).for_each(|other| assign(&mut other.base, heir));
    set_locked(world, id, true)?;
    find_mut(&mut world.templates, id)?.settings.remove("initialization");
    world.after(length, move |world| {
        world.templates.retain(|other| other.id != id);
        world.disks.retain(|disk, _| !own.contains(disk));
        Ok(())
    });
    world.finish_job_after(job, length);
    Ok(job)
}
