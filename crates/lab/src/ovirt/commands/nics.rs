//! Adds, updates, plugs and removes a VM's NICs. Unlike disk commands, these are done when they reply.

use uuid::Uuid;

use super::ports::{self, Occasion};
use super::{Input, assign};
use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{JobId, Nic, Status, Vm, World, find};
use crate::ovirt::truth::{BootNic, HarmKind};
use crate::ovirt::wire::Doc;

const ADD: Doing = Doing("add Interface");
const EDIT: Doing = Doing("edit Interface");
const REMOVE: Doing = Doing("remove Interface");

pub fn add(world: &mut World, id: Uuid, input: &Input) -> Result<Uuid> {
    world.vm(id)?;
    let name = input.body.text("name").ok_or_else(|| Failure::incomplete("Nic", "name", "add"))?;
    let nic = with_changes(world.new_nic(name, None), &input.body);
    let (vm, nic_id) = (world.vm(id)?, nic.id);
    check(world, vm, &nic, ADD)?;
    if nic.plugged {
        plug(world, id, &nic)?;
    }
    world.vm_mut(id)?.nics.push(nic);
    Ok(nic_id)
}

pub fn update(world: &mut World, id: Uuid, nic: Uuid, input: &Input) -> Result<()> {
    let old = world.vm(id)?.nic(nic)?.clone();
    input.check_id(nic)?;
    replace(world, id, with_changes(old, &input.body), &input.correlation).map(drop)
}

pub fn set_plugged(world: &mut World, id: Uuid, nic: Uuid, plugged: bool, correlation: &str) -> Result<JobId> {
    let old = world.vm(id)?.nic(nic)?.clone();
    replace(world, id, Nic { plugged, ..old }, correlation)
}

pub fn remove(world: &mut World, id: Uuid, nic: Uuid, correlation: &str) -> Result<JobId> {
    let vm = world.vm(id)?;
    let old = vm.nic(nic)?.clone();
    if old.plugged && vm.is_running() {
        return Err(REMOVE.conflict("The VM Network Interface is plugged to a running VM."));
    }
    let job = world.hidden_job(correlation);
    ports::deallocate(world, &old);
    world.vm_mut(id)?.nics.retain(|other| other.id != nic);
    Ok(job)
}

/// Shows the NIC to the guest, if one is running.
fn plug(world: &mut World, id: Uuid, nic: &Nic) -> Result<()> {
    let vm = world.vm(id)?;
    let (Some(host), name) = (vm.host(), vm.name.clone()) else { return Ok(()) };
    ports::allocate(world, nic, host, Occasion::Plug)?;
    let seen = BootNic::of(world, nic);
    world.truth.hot_plugs.entry(name).or_default().push(seen);
    Ok(())
}

fn with_changes(mut nic: Nic, body: &Doc) -> Nic {
    assign(&mut nic.name, body.text("name"));
    assign(&mut nic.interface, body.text("interface"));
    assign(&mut nic.mac, body.text("mac.address").map(str::to_lowercase));
    assign(&mut nic.plugged, body.flag("plugged"));
    assign(&mut nic.linked, body.flag("linked"));
    // Only the id counts: a profile given by name alone leaves the NIC without one.
    assign(&mut nic.profile, body.child("vnic_profile").map(|profile| profile.id("id")));
    nic
}

fn replace(world: &mut World, id: Uuid, mut new: Nic, correlation: &str) -> Result<JobId> {
    let vm = world.vm(id)?;
    let old = &vm.nic(new.id)?.clone();
    let in_use = vm.is_running() && old.plugged;
    if in_use && new.plugged {
        if (&old.interface, &old.mac) != (&new.interface, &new.mac) {
            return Err(EDIT.conflict(
                "Updating some of the properties is not supported while the interface is plugged into a running \
                 virtual machine. Please un-plug the interface, update the properties, and then plug it back.",
            ));
        }
        let rewired = (old.profile, old.linked) != (new.profile, new.linked);
        if rewired && (is_external(world, old) || is_external(world, &new)) {
            return Err(EDIT.invalid(
                "External network cannot be changed while plugged into a running virtual machine. Stop the VM or \
                 unplug the vNIC before editing.",
            ));
        }
    }
    check(world, vm, &new, EDIT)?;

    let name = vm.name.clone();
    let network = |nic: &Nic| world.inventory.network_of(nic.profile).map(|network| network.id);
    if network(old) != network(&new) {
        ports::deallocate(world, old);
    }
    if new.plugged && !old.plugged {
        plug(world, id, &new)?;
    }
    if in_use && !new.plugged {
        new.synced = true;
        ports::set_live(world, new.id, false);
        world.truth.hurt(&name, HarmKind::NicUnplugged, Some(&new.name));
    }
    let job = world.hidden_job(correlation);
    if let Some(nic) = world.vm_mut(id)?.nics.iter_mut().find(|nic| nic.id == new.id) {
        *nic = new;
    }
    Ok(job)
}

fn is_external(world: &World, nic: &Nic) -> bool {
    world.inventory.external_of(nic.profile).is_some()
}

fn is_mac(text: &str) -> bool {
    text.len() == 17 && text.split(':').all(|octet| octet.len() == 2 && octet.bytes().all(|b| b.is_ascii_hexdigit()))
}

fn check(world: &World, vm: &Vm, nic: &Nic, doing: Doing) -> Result<()> {
    if nic.name.is_empty() || !nic.name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        return Err(doing.special_characters());
    }
    if !is_mac(&nic.mac) {
        let why = "MAC address must be in format \"HH:HH:HH:HH:HH:HH\" where H is a hexadecimal character (either a \
                   digit or A-F, case is insignificant).";
        return Err(Failure::refused(400, why));
    }
    if !matches!(vm.status, Status::Up | Status::Down | Status::ImageLocked) {
        let action = doing.0.trim_end_matches(" Interface");
        let why = format!("Cannot {action} a Network Interface when VM is not Down, Up or Image-Locked.");
        return Err(Failure::refused(409, why));
    }
    if vm.nics.iter().any(|other| other.id != nic.id && other.name == nic.name) {
        return Err(Failure::refused(409, "Network interface name is already in use"));
    }
    if nic.profile.is_some_and(|profile| find(&world.inventory.profiles, profile).is_err()) {
        return Err(doing.invalid("The specified VM network interface profile doesn't exist."));
    }
    if !world.inventory.cluster_offers(vm.cluster, nic.profile) {
        return Err(Failure::refused(409, "The specified Logical Network doesn't exist in the current Cluster."));
    }
    if nic.plugged && !nic.linked && is_external(world, nic) {
        return Err(doing.invalid("Plugged and unlinked VM network interface with external network is not supported."));
    }
    let has_same_mac = |other: &Nic| other.id != nic.id && other.mac == nic.mac;
    if let Some(owner) = world.vms.values().find(|vm| vm.nics.iter().any(has_same_mac)) {
        let why = format!("MAC Address {} is already in use by VM or snapshot: {}.", nic.mac, owner.name);
        return Err(Failure::refused(409, why));
    }
    Ok(())
}
