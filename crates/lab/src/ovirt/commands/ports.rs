//! What the engine does to the logical port of a NIC on an external network, and when.
//!
//! The trap: its update names the host, the MAC address and perhaps the groups, but never `fixed_ips`.

use serde_json::json;
use uuid::Uuid;

use crate::ovirt::failure::{Failure, Result};
use crate::ovirt::model::{Nic, World, find};
use crate::ovirt::ovn::Refusal;
use crate::ovirt::wire::Doc;

/// Why a guest is being plugged in on a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// A start, a cold reboot or a hot plug.
    Plug,
    /// The end of a migration, which leaves the groups alone.
    Migration,
}

/// The engine logs the provider's reason, and tells the caller none.
pub fn provider_failure(_: Refusal) -> Failure {
    Failure::refused(400, "Failed to communicate with the external provider, see log for additional details.")
}

pub fn allocate_all(world: &mut World, vm: Uuid, host: Uuid, occasion: Occasion) -> Result<()> {
    let plugged: Vec<_> = world.vm(vm)?.nics.iter().filter(|nic| nic.plugged).cloned().collect();
    let outcome = plugged.iter().try_for_each(|nic| allocate(world, nic, host, occasion));
    if outcome.is_err() && occasion == Occasion::Plug {
        plugged.iter().for_each(|nic| set_live(world, nic.id, false));
    }
    outcome
}

/// Makes the NIC's port, or adopts the one that carries the NIC's id, on whichever network that is.
pub fn allocate(world: &mut World, nic: &Nic, host: Uuid, occasion: Occasion) -> Result<()> {
    let (Some(external), Some(profile)) = (world.inventory.external_of(nic.profile), nic.profile) else {
        return Ok(());
    };
    let groups = find(&world.inventory.profiles, profile)?.security_groups();
    let (host, now) = (find(&world.inventory.hosts, host)?.address(), world.timeline.timestamp());
    let mut body = json!({"mac_address": nic.mac, "binding:host_id": host});
    if let Some(port) = world.port_of(nic.id) {
        let mut listed = port.listed_groups.clone();
        listed.sort();
        // Where the profile names no groups, a port without any is sent `null`, which changes only its address.
        let regroup = occasion == Occasion::Plug && groups.as_ref().map_or(listed.is_empty(), |all| *all != listed);
        if regroup || port.host != Some(host) {
            body["security_groups"] = json!(groups.filter(|_| regroup));
            world.ovn.update("ports", &port.id.to_string(), &Doc(body), now).map_err(provider_failure)?;
        }
    } else {
        let mut body = Doc(body);
        body.merge(&Doc(json!({
            "name": nic.name,
            "network_id": external.network.to_string(),
            "device_owner": Nic::PORT_OWNER,
            "device_id": nic.id.to_string(),
            "admin_state_up": true,
            "security_groups": groups,
        })));
        world.ovn.add("ports", &body, now).map_err(provider_failure)?;
    }
    set_live(world, nic.id, true);
    Ok(())
}

pub fn set_live(world: &mut World, nic: Uuid, live: bool) {
    let id = world.port_of(nic).map(|port| port.id);
    world.ovn.ports.iter_mut().filter(|port| Some(port.id) == id).for_each(|port| port.live = live);
}

/// Deletes the port of a NIC that leaves an external network. Of several, only the first goes.
pub fn deallocate(world: &mut World, nic: &Nic) {
    if world.inventory.external_of(nic.profile).is_some() {
        let id = world.port_of(nic.id).map(|port| port.id);
        world.ovn.ports.retain(|port| Some(port.id) != id);
    }
}
