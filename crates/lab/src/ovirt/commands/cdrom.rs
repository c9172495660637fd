//! Changes the medium in a VM's one CD-ROM drive: the next boot's, or the running guest's.

use serde_json::json;
use uuid::Uuid;

use super::{Input, disks, update};
use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{Vm, World};
use crate::ovirt::wire::{Doc, parse_id};

const CHANGE: Doing = Doing("change CD VM");

pub fn change(world: &mut World, id: Uuid, input: &Input, current: bool) -> Result<()> {
    let vm = world.vm(id)?;
    let file = input.body.child("file").ok_or_else(|| Failure::incomplete("Cdrom", "file", "update"))?;
    if current && !vm.is_running() {
        return Err(CHANGE.wrong_status(vm.status));
    }
    let medium = match file.text("id") {
        None if !current => vm.cdrom,
        None | Some("") => None,
        Some(file) => Some(parse_id(file).filter(|&disk| is_at_hand(world, vm, disk)).ok_or_else(no_image)?),
    };
    if current {
        world.vm_mut(id)?.run.iter_mut().for_each(|run| run.cdrom = medium);
        return Ok(());
    }
    // This is a plain update of the VM, and so discards what was staged.
    update::update(world, id, &Input { body: Doc(json!({})), correlation: input.correlation.clone() }, false)?;
    world.vm_mut(id)?.cdrom = medium;
    Ok(())
}

fn no_image() -> Failure {
    Failure::refused(400, "Invalid ISO image path")
}

/// There is no ISO domain, so only an ISO disk in the VM's data center will do.
fn is_at_hand(world: &World, vm: &Vm, disk: Uuid) -> bool {
    let home = world.inventory.data_center_of(vm.cluster).ok();
    world.disk(disk).is_ok_and(|disk| disk.iso && disks::data_center_of(world, disk).ok() == home)
}
