//! Adds, updates and removes vNIC profiles.

use uuid::Uuid;

use super::{Input, assign};
use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{Filter, Inventory, JobId, Nic, Profile, World, find, find_mut};
use crate::ovirt::wire::Doc;

const ADD: Doing = Doing("add VM network interface profile");
const EDIT: Doing = Doing("edit VM network interface profile");
const REMOVE: Doing = Doing("remove VM network interface profile");
const KIND: &str = "VM network interface profile";

/// `network` is the one in the URL, if there is one.
pub fn create(world: &mut World, network: Option<Uuid>, input: &Input) -> Result<Uuid> {
    let body = &input.body;
    let (Some(name), Some(network)) = (body.text("name"), network.or(body.id("network.id"))) else {
        return Err(Failure::incomplete("VnicProfile", "name, network.id", "validateParameters"));
    };
    let mut profile = with_changes(Profile::new(name, network), body);
    if !body.has("network_filter") && !profile.pass_through {
        profile.filter = Some(Filter::id_of(Filter::DEFAULT));
    }
    check(&world.inventory, &profile, ADD)?;
    let id = profile.id;
    world.inventory.profiles.push(profile);
    Ok(id)
}

pub fn update(world: &mut World, id: Uuid, input: &Input) -> Result<()> {
    let old = find(&world.inventory.profiles, id)?;
    input.check_id(id)?;
    let new = with_changes(old.clone(), &input.body);
    if input.body.id("network.id").is_some_and(|network| network != old.network) {
        return Err(EDIT.invalid("VM network interface profile's network cannot be changed."));
    }
    if (old.port_mirroring, old.pass_through) != (new.port_mirroring, new.pass_through) {
        EDIT.check_unused(KIND, "VM", &world.vms_using(|nic| nic.profile == Some(id), None))?;
    }
    check(&world.inventory, &new, EDIT)?;
    *find_mut(&mut world.inventory.profiles, id)? = new;
    Ok(())
}

pub fn remove(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    find(&world.inventory.profiles, id)?;
    let has_it = |nic: &Nic| nic.profile == Some(id);
    REMOVE.check_unused(KIND, "VM", &world.vms_using(has_it, None))?;
    REMOVE.check_unused(KIND, "Template", &world.templates_using(has_it, None))?;
    world.inventory.profiles.retain(|profile| profile.id != id);
    Ok(world.hidden_job(correlation))
}

fn with_changes(mut profile: Profile, body: &Doc) -> Profile {
    assign(&mut profile.name, body.text("name"));
    assign(&mut profile.description, body.text("description").map(str::to_owned));
    assign(&mut profile.port_mirroring, body.flag("port_mirroring"));
    assign(&mut profile.pass_through, body.text("pass_through.mode").map(|mode| mode == "enabled"));
    // Only the id counts: a filter given by name alone leaves the profile without one.
    assign(&mut profile.filter, body.child("network_filter").map(|filter| filter.id("id")));
    assign(&mut profile.properties, body.child("custom_properties").map(|all| all.list("custom_property")));
    profile
}

fn check(inventory: &Inventory, profile: &Profile, doing: Doing) -> Result<()> {
    let network = find(&inventory.networks, profile.network);
    let network = network.map_err(|_| doing.invalid("The specified Logical Network doesn't exist."))?;
    if !network.for_vms {
        return Err(doing.invalid(
            "VM network interface profiles cannot be added to a non-VM network. Please make sure the network is a VM \
             network.",
        ));
    }
    let is_namesake = |other: &Profile| other.id != profile.id && other.name == profile.name;
    if inventory.profiles.iter().any(|other| other.network == network.id && is_namesake(other)) {
        return Err(doing.conflict(
            "The VM network interface profile's name is already used by an existing profile for the same \
             network.\n-Please choose a different name.",
        ));
    }
    if profile.port_mirroring && network.external.is_some() {
        return Err(doing.invalid("External network cannot be used when port mirroring is set."));
    }
    doing.check_properties(&profile.properties, &[Profile::SECURITY_GROUPS, "queues"])?;
    if profile.pass_through && (profile.port_mirroring || profile.filter.is_some()) {
        return Err(
            doing.invalid("'Port Mirroring,'Qos' and 'Network Filter' are not supported on passthrough profiles.")
        );
    }
    match profile.filter.filter(|&id| Filter::all().all(|filter| filter.id != id)) {
        Some(id) => {
            Err(doing.invalid(format!("vNIC profile '{}' has an invalid network filter id '{id}'.", profile.name)))
        }
        None => Ok(()),
    }
}
