//! Creates and removes tags, and puts them on VMs.

use uuid::Uuid;

use super::Input;
use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{JobId, Tag, World, find, resolve};

const ADD: Doing = Doing("add Tag");

pub fn create(world: &mut World, input: &Input) -> Result<Uuid> {
    let tags = &mut world.inventory.tags;
    let name = input.body.text("name").filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| Failure::incomplete("Tag", "name", "add"))?;
    let parent = input.body.child("parent").map(|parent| resolve(tags, &parent)).transpose()?;
    let parent = Some(parent.map_or(Uuid::nil(), |parent| parent.id));
    ADD.check_name(name, 50)?;
    if tags.iter().any(|tag| tag.name == name) {
        return Err(Failure::refused(409, "The specified Tag name already exists."));
    }
    let (id, description) = (Uuid::new_v4(), input.body.text("description").unwrap_or_default().to_owned());
    tags.push(Tag { id, name: name.to_owned(), description, parent });
    Ok(id)
}

pub fn remove(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    let tags = &mut world.inventory.tags;
    let description = format!("Removing Tag {}", find(tags, id)?.name);
    if id.is_nil() || tags.iter().any(|tag| tag.parent == Some(id)) {
        return Err(Failure::not_emulated("removing the root tag or a tag with children"));
    }
    tags.retain(|tag| tag.id != id);
    world.vms.values_mut().for_each(|vm| vm.tags.retain(|&tag| tag != id));
    Ok(world.instant_job(correlation, description))
}

/// The tag must exist. Assigning it again is harmless.
pub fn assign(world: &mut World, id: Uuid, input: &Input) -> Result<Uuid> {
    world.vm(id)?;
    let tag = resolve(&world.inventory.tags, &input.body)?.id;
    let tags = &mut world.vm_mut(id)?.tags;
    if !tags.contains(&tag) {
        tags.push(tag);
    }
    Ok(tag)
}

pub fn unassign(world: &mut World, id: Uuid, tag: Uuid, correlation: &str) -> Result<JobId> {
    let vm = world.vm_mut(id)?;
    let position = vm.tags.iter().position(|&other| other == tag).ok_or(Failure::NOT_FOUND)?;
    vm.tags.remove(position);
    let description = format!("Detaching a Tag from VM {}", vm.name);
    Ok(world.instant_job(correlation, description))
}
