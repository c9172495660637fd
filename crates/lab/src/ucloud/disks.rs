//! Cloud disks.

use serde_json::json;

use super::call::{Action, Call, Result, require, unusable};
use super::model::{Disk, Item, World};
use crate::ovirt::HarmKind;

/// Each under its old name and its new one.
pub const KINDS: [(&str, &str); 3] =
    [("DataDisk", "CLOUD_NORMAL"), ("SSDDataDisk", "CLOUD_SSD"), ("RSSDDataDisk", "CLOUD_RSSD")];

pub const ACTIONS: &[Action] = &[
    ("CreateUDisk", "Name Size DiskType ChargeType Quantity Tag", create),
    ("DescribeUDisk", "UDiskId ProtocolVersion Offset Limit", describe),
    ("AttachUDisk", "UDiskId UHostId MultiAttach", attach),
    ("DetachUDisk", "UDiskId UHostId", detach),
    ("RenameUDisk", "UDiskId UDiskName", rename),
    ("ResizeUDisk", "UDiskId Size", resize),
    ("ResizeAttachedDisk", "UHostId DiskId DiskSpace DryRun", resize_attached),
    ("DeleteUDisk", "UDiskId", delete),
];

fn name(call: &Call, parameter: &str) -> Result<String> {
    let name = call.word(parameter, None)?;
    (name.chars().count() >= 6 && !name.contains('.')).then_some(name).ok_or_else(|| unusable(parameter))
}

/// The disk that `call` is about, if no work is under way on it.
fn idle<'a>(world: &'a mut World, call: &Call, parameter: &str) -> Result<&'a mut Item<Disk>> {
    let (zone, disk) = (call.text("Zone")?, world.disks.named(call, parameter)?);
    require(disk.own.zone == zone, 17041, "The disk is not in this zone")?;
    require(disk.own.status != "Attaching", 17026, "The disk is being attached")?;
    require(disk.own.status != "Detaching", 17061, "The disk is being detached")?;
    require(disk.own.status != "Initializating", 230, "The disk is not ready")?;
    Ok(disk)
}

fn become_soon(world: &mut World, steps: u32, id: String, status: &'static str) {
    world.after(steps, move |world| {
        let disk = &mut world.disks.get(&id)?.own;
        disk.host.take_if(|_| status == "Available");
        disk.status = if disk.host.is_some() { status } else { "Available" };
        Some(())
    });
}

fn create(world: &mut World, call: &Call) -> Result {
    let asked = call.choice("DiskType", &KINDS.map(|(old, _)| old))?;
    let disk = Disk {
        zone: call.text("Zone")?.into(),
        status: "Initializating",
        size: call.number("Size", None, 1..=8000)?,
        kind: KINDS.iter().find(|(old, _)| *old == asked).map_or(asked, |(_, new)| new),
        charge_type: call.choice("ChargeType", &["Dynamic", "Month", "Year", "Postpay"])?,
        is_boot: false,
        host: None,
    };
    let disk = world.buy(call, "bsm", name(call, "Name")?, disk)?;
    let id = disk.id.clone();
    world.disks.items.push(disk);
    become_soon(world, 2, id.clone(), "Available");
    Ok(json!({ "UDiskId": [id] }))
}

fn describe(world: &mut World, call: &Call) -> Result {
    let wanted = world
        .disks
        .listed(call.region())
        .filter(|disk| call.admits("UDiskId", &disk.id) && call.admits("Zone", &disk.own.zone));
    call.page("DataSet", wanted, |item| {
        let disk = &item.own;
        let old_kind = KINDS.iter().find(|(_, new)| *new == disk.kind && call.get("ProtocolVersion") != Some("1"));
        let host = world.hosts.items.iter().find(|host| Some(&host.id) == disk.host.as_ref());
        let (host_id, host_name) = host.map_or(("", ""), |host| (&host.id, &host.name));
        json!({
            "UDiskId": item.id, "Name": item.name, "Tag": item.tag, "CreateTime": item.created, "Zone": disk.zone,
            "Size": disk.size, "Status": disk.status, "DiskType": old_kind.map_or(disk.kind, |(old, _)| old),
            "IsBoot": if disk.is_boot { "True" } else { "False" }, "ChargeType": disk.charge_type,
            "UHostId": host_id, "UHostName": host_name, "HostId": host_id, "HostName": host_name,
        })
    })
}

fn attach(world: &mut World, call: &Call) -> Result {
    let host = world.hosts.named(call, "UHostId")?;
    require(host.own.zone == call.text("Zone")?, 230, "The host is in another zone")?;
    require(
        ["Running", "Stopped"].contains(&host.own.state),
        8905,
        "The host's state does not allow this, try again later",
    )?;
    let (host, disk) = (host.id.clone(), idle(world, call, "UDiskId")?);
    require(disk.own.host.is_none(), 17057, "The disk is attached already")?;
    (disk.own.host, disk.own.status) = (Some(host.clone()), "Attaching");
    let id = disk.id.clone();
    become_soon(world, 1, id.clone(), "InUse");
    Ok(json!({ "UDiskId": id, "UHostId": host }))
}

fn detach(world: &mut World, call: &Call) -> Result {
    let host = world.hosts.named(call, "UHostId")?;
    let (host, is_running) = (host.id.clone(), host.own.state == "Running");
    let disk = idle(world, call, "UDiskId")?;
    require(disk.own.host.as_ref() == Some(&host) && !disk.own.is_boot, 17060, "Detaching the disk failed")?;
    disk.own.status = "Detaching";
    let id = disk.id.clone();
    world.harm.extend(is_running.then_some(HarmKind::DiskUnplugged));
    become_soon(world, 1, id.clone(), "Available");
    Ok(json!({ "UDiskId": id, "UHostId": host }))
}

fn rename(world: &mut World, call: &Call) -> Result {
    idle(world, call, "UDiskId")?.name = name(call, "UDiskName")?;
    Ok(json!({}))
}

fn resize(world: &mut World, call: &Call) -> Result {
    let disk = &mut idle(world, call, "UDiskId")?.own;
    require(disk.host.is_none(), 17057, "The disk is attached")?;
    disk.size = call.number("Size", None, disk.size + 1..=8000)?;
    Ok(json!({}))
}

fn resize_attached(world: &mut World, call: &Call) -> Result {
    let host = world.hosts.named(call, "UHostId")?;
    let (id, name, is_running) = (host.id.clone(), host.name.clone(), host.own.state == "Running");
    let needs_restart = is_running && world.rigid.contains(&name);
    let (size, disk) = (call.number("DiskSpace", None, 1..=8000)?, idle(world, call, "DiskId")?);
    require(disk.own.host == Some(id), 17041, "The host has no such disk")?;
    require(size > disk.own.size, if disk.own.is_boot { 8319 } else { 8107 }, "A disk can only grow")?;
    require(size.is_multiple_of(10) && (size <= 500 || !disk.own.is_boot), 8107, "Wrong disk size")?;
    if !call.flag("DryRun") {
        disk.own.size = size;
    }
    Ok(json!({ "DiskId": disk.id, "NeedRestart": needs_restart }))
}

fn delete(world: &mut World, call: &Call) -> Result {
    let disk = idle(world, call, "UDiskId")?;
    require(disk.own.host.is_none(), 17057, "The disk is attached")?;
    world.disks.remove(call.text("UDiskId")?);
    world.harm.push(HarmKind::DiskDeleted);
    Ok(json!({}))
}
