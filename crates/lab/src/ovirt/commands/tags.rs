//! Creates, updates and removes tags, and puts them on VMs.

use uuid::Uuid;

use super::Input;
use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{JobId, Tag, World, find, find_mut, resolve};

const ADD: Doing = Doing("add Tag");

pub fn create(world: &mut World, input: &Input) -> Result<Uuid> {
    let tags = &mut world.inventory.tags;
    let name = input.body.text("name").filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| Failure::incomplete("Tag", "name", "add"))?;
    let parent = input.body.child("parent").map(|parent| resolve(tags, &parent)).transpose()?;
    let parent = Some(parent.map_or(Uuid::nil(), |parent| parent.id));
    check_name(tags, name, None)?;
    let (id, description) = (Uuid::new_v4(), input.body.text("description").map(str::to_owned));
    tags.push(Tag { id, name: name.to_owned(), description, parent });
    Ok(id)
}

/// Two steps, not one: the tag has moved even if its new name is then refused.
pub fn update(world: &mut World, id: Uuid, input: &Input) -> Result<()> {
    let (inventory, body) = (&mut world.inventory, &input.body);
    find(&inventory.tags, id)?;
    input.check_id(id)?;
    if id.is_nil() {
        return Err(Failure::refused(409, "Cannot edit readonly tag"));
    }
    if let Some(parent) = body.child("parent").filter(|parent| parent.has("id") || parent.has("name")) {
        let parent = resolve(&inventory.tags, &parent)?.id;
        if inventory.lineage(parent).any(|ancestor| ancestor.id == id) {
            return Err(Failure::refused(409, "Operation canceled, recursive Tag hierarchy cannot be defined."));
        }
        find_mut(&mut inventory.tags, id)?.parent = Some(parent);
    }
    body.text("name").into_iter().try_for_each(|name| check_name(&inventory.tags, name, Some(id)))?;
    let tag = find_mut(&mut inventory.tags, id)?;
    super::assign(&mut tag.name, body.text("name"));
    super::assign(&mut tag.description, body.text("description").map(str::to_owned));
    Ok(())
}

/// Everything beneath the tag goes too, and off every VM.
pub fn remove(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    let inventory = &mut world.inventory;
    find(&inventory.tags, id)?;
    if id.is_nil() {
        return Err(Failure::refused(400, "Cannot remove tag. Tag does not exist."));
    }
    let all = inventory.tags.iter().map(|tag| tag.id);
    let to_delete: Vec<_> = all.filter(|&tag| inventory.lineage(tag).any(|ancestor| ancestor.id == id)).collect();
    inventory.tags.retain(|tag| !to_delete.contains(&tag.id));
    world.vms.values_mut().for_each(|vm| vm.tags.retain(|tag| !to_delete.contains(tag)));
    Ok(world.hidden_job(correlation))
}

fn check_name(tags: &[Tag], name: &str, own: Option<Uuid>) -> Result<()> {
    if name.is_empty() || ADD.check_name(name, 50).is_err() {
        let why = "Invalid tag name. Only letters, numbers, '-', and '_' are valid characters.";
        return Err(Failure::refused(400, why));
    }
    if tags.iter().any(|tag| tag.name == name && Some(tag.id) != own) {
        return Err(Failure::refused(409, "The specified Tag name already exists."));
    }
    Ok(())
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
    Ok(world.hidden_job(correlation))
}
