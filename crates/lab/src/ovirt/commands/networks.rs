//! Adds, imports, updates and removes logical networks, and attaches them to clusters.
//!
//! The trap: only adding reaches the OVN provider. An update or a removal leaves the OVN network as it is.

use serde_json::json;
use uuid::Uuid;

use super::{Input, assign, ports};
use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{
    External, Inventory, JobId, Network, Nic, PROVIDER, Profile, World, find, find_mut, resolve,
};
use crate::ovirt::wire::Doc;

const ADD: Doing = Doing("add Network");
const EDIT: Doing = Doing("edit Network");
const REMOVE: Doing = Doing("remove Network");
const ATTACH: Doing = Doing("attach Network");
const DETACH: Doing = Doing("detach Network");

/// `data_center` is the one in the URL, if there is one.
pub fn create(world: &mut World, data_center: Option<Uuid>, input: &Input) -> Result<Uuid> {
    let (body, inventory) = (&input.body, &world.inventory);
    let required = || Failure::incomplete("Network", "name, dataCenter.name|id", "add");
    let name = body.text("name").ok_or_else(required)?;
    let data_center = match data_center {
        Some(id) => find(&inventory.data_centers, id)?.id,
        None => resolve(&inventory.data_centers, &body.child("data_center").ok_or_else(required)?)?.id,
    };
    let mut network = with_changes(inventory.design_network(name, data_center), body)?;
    check(inventory, &network, ADD)?;
    if body.has("external_provider") {
        if body.id("external_provider.id") != Some(PROVIDER) {
            return Err(ADD.invalid("The provider doesn't exist in the system."));
        }
        let physical = body.id("external_provider_physical_network.id");
        let request = provider_request(inventory, &network, physical)?;
        let made = world.ovn.add("networks", &request, world.timeline.timestamp());
        network.external = Some(External { network: made.map_err(ports::provider_failure)?, physical });
    }
    world.instant_job(&input.correlation, format!("Adding Network {name}"));
    Ok(world.inventory.admit_network(network, body.flag("profile_required") != Some(false)))
}

fn provider_request(inventory: &Inventory, network: &Network, physical: Option<Uuid>) -> Result<Doc> {
    if !network.for_vms {
        return Err(ADD.invalid("An external network cannot be a non-VM network."));
    }
    if network.port_isolation {
        return Err(ADD.conflict("Port isolation cannot be enabled on External Networks."));
    }
    let mut request = Doc(json!({"name": network.name, "mtu": (network.mtu > 0).then_some(network.mtu)}));
    let Some(physical) = physical else { return Ok(request) };
    if network.vlan.is_some() {
        return Err(ADD.invalid("Label and VLAN must be set by an external network."));
    }
    let physical = find(&inventory.networks, physical).ok().filter(|other| other.data_center == network.data_center);
    let physical = physical.ok_or_else(|| ADD.invalid("Selected network does not exist on Datacenter."))?;
    request.set("provider:physical_network", physical.vdsm_name());
    request.set("provider:network_type", if physical.vlan.is_some() { "vlan" } else { "flat" });
    if let Some(vlan) = physical.vlan {
        request.set("provider:segmentation_id", vlan);
    }
    Ok(request)
}

/// Gives an OVN network an avatar, which takes only its name and is in no cluster.
pub fn import(world: &mut World, source: Uuid, input: &Input) -> Result<JobId> {
    let name = &world.ovn.networks.iter().find(|network| network.id == source).ok_or(Failure::NOT_FOUND)?.name;
    let data_center = input.body.child("data_center");
    let data_center = data_center.ok_or_else(|| Failure::incomplete("Action", "dataCenter.id|name", "doImport"))?;
    let inventory = &mut world.inventory;
    let data_center = resolve(&inventory.data_centers, &data_center)?.id;
    let external = Some(External { network: source, physical: None });
    let network = Network { external, ..inventory.design_network(name, data_center) };
    check(inventory, &network, ADD)?;
    if let Some(twin) = inventory.networks.iter().find(|old| (old.data_center, old.external) == (data_center, external))
    {
        return Err(ADD.conflict(format!("The external network already exists as '{}' in the data center.", twin.name)));
    }
    inventory.admit_network(network, true);
    Ok(world.instant_job(&input.correlation, "Importing a Network".to_owned()))
}

pub fn update(world: &mut World, id: Uuid, input: &Input) -> Result<()> {
    let old = find(&world.inventory.networks, id)?.clone();
    input.check_id(id)?;
    let new = with_changes(old.clone(), &input.body)?;
    if input.body.id("data_center.id").is_some_and(|data_center| data_center != old.data_center) {
        return Err(EDIT.invalid("The Data Center cannot be changed."));
    }
    check(&world.inventory, &new, EDIT)?;
    if old.for_vms && !new.for_vms {
        check_unused(world, id, None, EDIT)?;
    }
    if old.port_isolation != new.port_isolation {
        return Err(EDIT.conflict("Port isolation cannot be changed."));
    }
    if old.name != new.name {
        in_use(&world.templates_using(on_network(world, id), None), "Template", EDIT)?;
    }
    // Naming the provider, even the same one, makes the engine forget which of its networks this is.
    let details_differ = (old.vlan, old.for_vms) != (new.vlan, new.for_vms);
    if input.body.has("external_provider.id") || old.external.is_some() && details_differ {
        return Err(EDIT.invalid("External network details (except name, description and MTU) cannot be changed."));
    }

    let profiles = &mut world.inventory.profiles;
    profiles.retain(|profile| new.for_vms || profile.network != id);
    let mut own: Vec<&mut Profile> = profiles.iter_mut().filter(|profile| profile.network == id).collect();
    if (old.mtu, old.vlan) != (new.mtu, new.vlan) {
        let plugged = world.vms.values_mut().filter(|vm| vm.is_running()).flat_map(|vm| &mut vm.nics);
        for nic in plugged.filter(|nic| nic.plugged && own.iter().any(|profile| nic.profile == Some(profile.id))) {
            nic.synced = false;
        }
    }
    if own.iter().all(|profile| profile.name != new.name) {
        own.iter_mut()
            .filter(|profile| profile.name == old.name)
            .for_each(|profile| profile.name.clone_from(&new.name));
    }
    world.instant_job(&input.correlation, format!("Editing Network {}", new.name));
    *find_mut(&mut world.inventory.networks, id)? = new;
    Ok(())
}

pub fn remove(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    let network = find(&world.inventory.networks, id)?;
    check_not_management(network)?;
    check_unused(world, id, None, REMOVE)?;
    let is_linked = |other: &&Network| other.external.is_some_and(|external| external.physical == Some(id));
    let linked: Vec<_> = world.inventory.networks.iter().filter(is_linked).map(|other| &*other.name).collect();
    if !linked.is_empty() {
        let linked = linked.join(", ");
        return Err(REMOVE.conflict(format!("Cannot remove physical network linked to external networks: {linked}.")));
    }
    let job = world.instant_job(correlation, format!("Removing Network {}", network.name));
    let inventory = &mut world.inventory;
    inventory.clusters.iter_mut().for_each(|cluster| cluster.networks.retain(|&network, _| network != id));
    inventory.profiles.retain(|profile| profile.network != id);
    inventory.networks.retain(|network| network.id != id);
    Ok(job)
}

/// A network is `required` unless the request says otherwise, which for an external one it must.
pub fn attach(world: &mut World, cluster: Uuid, input: &Input) -> Result<Uuid> {
    let (body, inventory) = (&input.body, &mut world.inventory);
    let cluster = find_mut(&mut inventory.clusters, cluster)?;
    let is_meant = |network: &&Network| match (body.id("id"), body.text("name")) {
        (Some(id), _) => network.id == id,
        (None, name) => Some(network.name.as_str()) == name,
    };
    if !body.has("id") && !body.has("name") {
        return Err(Failure::incomplete("Network", "id|name", "add"));
    }
    let mut local = inventory.networks.iter().filter(|network| network.data_center == cluster.data_center);
    let network = local.find(is_meant).ok_or(Failure::NOT_FOUND)?;
    if cluster.networks.contains_key(&network.id) {
        return Err(Failure::refused(409, "Logical Network is already attached to Cluster."));
    }
    for_vms(body)?;
    let required = body.flag("required").unwrap_or(true);
    if required && network.external.is_some() {
        return Err(ATTACH.invalid("External network cannot be set as required in the cluster."));
    }
    cluster.networks.insert(network.id, required);
    Ok(network.id)
}

pub fn detach(world: &mut World, cluster: Uuid, id: Uuid, correlation: &str) -> Result<JobId> {
    find(&world.inventory.clusters, cluster)?.networks.get(&id).ok_or(Failure::NOT_FOUND)?;
    check_not_management(find(&world.inventory.networks, id)?)?;
    check_unused(world, id, Some(cluster), DETACH)?;
    find_mut(&mut world.inventory.clusters, cluster)?.networks.remove(&id);
    Ok(world.instant_job(correlation, "Detaching a Network from a Cluster".to_owned()))
}

fn for_vms(body: &Doc) -> Result<Option<bool>> {
    let usages = body.list("usages.usage");
    if usages.iter().any(|usage| usage.0 != "vm") {
        return Err(Failure::not_emulated("usages other than `vm`"));
    }
    Ok(body.has("usages").then_some(!usages.is_empty()))
}

fn with_changes(mut network: Network, body: &Doc) -> Result<Network> {
    assign(&mut network.name, body.text("name"));
    assign(&mut network.description, body.text("description"));
    assign(&mut network.comment, body.text("comment"));
    assign(&mut network.mtu, body.number("mtu"));
    assign(&mut network.vlan, body.child("vlan").map(|vlan| vlan.number("id")));
    assign(&mut network.port_isolation, body.flag("port_isolation"));
    assign(&mut network.for_vms, for_vms(body)?);
    Ok(network)
}

/// Two networks may share a VLAN; only a host refuses to carry both on one interface.
fn check(inventory: &Inventory, network: &Network, doing: Doing) -> Result<()> {
    let name = &network.name;
    if name.chars().count() > 256 {
        return Err(Failure::refused(400, "size must be between 0 and 256, Attribute: network.name"));
    }
    if network.vlan.is_some_and(|vlan| vlan > 4094) {
        return Err(Failure::refused(400, "VLAN ID must be a number between 0 and 4094."));
    }
    if (1..68).contains(&network.mtu) {
        return Err(Failure::refused(400, "MTU value is invalid."));
    }
    if name.to_lowercase().starts_with("bond") {
        return Err(Failure::refused(400, "Bad network name, network cannot start with 'bond'"));
    }
    let is_namesake = |other: &Network| other.id != network.id && other.name == *name;
    if inventory.networks.iter().any(|other| other.data_center == network.data_center && is_namesake(other)) {
        return Err(doing.conflict(format!(
            "The name of the logical network '{name}' is already used by an existing logical network in the same \
             data-center.\n-Please choose a different name."
        )));
    }
    Ok(())
}

fn check_not_management(network: &Network) -> Result<()> {
    if network.name != Network::MANAGEMENT {
        return Ok(());
    }
    let why = format!("The Management Network ('{}') is mandatory and cannot be removed.", network.name);
    Err(Failure::refused(400, why))
}

fn on_network(world: &World, id: Uuid) -> impl Fn(&Nic) -> bool {
    move |nic| world.inventory.network_of(nic.profile).is_some_and(|network| network.id == id)
}

fn check_unused(world: &World, id: Uuid, cluster: Option<Uuid>, doing: Doing) -> Result<()> {
    in_use(&world.vms_using(on_network(world, id), cluster), "VM", doing)?;
    in_use(&world.templates_using(on_network(world, id), cluster), "Template", doing)
}

fn in_use(users: &[&str], kind: &str, doing: Doing) -> Result<()> {
    doing.check_unused("logical network", kind, users)
}
