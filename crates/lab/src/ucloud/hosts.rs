//! Making, showing, changing and deleting hosts.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::account::{IMAGE_SIZE, IMAGES, Image};
use super::call::{Action, Call, Result, refusal, require, unusable};
use super::disks::KINDS;
use super::model::{Disk, Host, Item, World};
use crate::ovirt::HarmKind;

pub const CHARGE_TYPES: [&str; 4] = ["Month", "Year", "Dynamic", "Postpay"];

pub const ACTIONS: &[Action] = &[
    (
        "CreateUHostInstance",
        "ImageId LoginMode Password KeyPairId Name Tag CPU Memory MachineType ChargeType Quantity VPCId SubnetId PrivateIp.N \
         SecurityGroupId UserData Disks.N.IsBoot Disks.N.Type Disks.N.Size",
        create,
    ),
    ("DescribeUHostInstance", "UHostIds.N Tag SubnetId Offset Limit", describe),
    ("ModifyUHostInstanceName", "UHostId Name", relabel),
    ("ModifyUHostInstanceTag", "UHostId Tag", relabel),
    ("ModifyUHostInstanceRemark", "UHostId Remark", relabel),
    ("ResizeUHostInstance", "UHostId CPU Memory", resize),
    ("TerminateUHostInstance", "UHostId ReleaseEIP ReleaseUDisk", terminate),
];

fn size(call: &Call, cpus: u64, memory: u64) -> Result<(u64, u64)> {
    let (cpus, memory) =
        (call.number("CPU", Some(cpus), 0..=u64::MAX)?, call.number("Memory", Some(memory), 0..=u64::MAX)?);
    require(cpus == 1 || ((2..=64).contains(&cpus) && cpus.is_multiple_of(2)), 8044, "Wrong CPU count")?;
    require((1024..=262_144).contains(&memory) && memory.is_multiple_of(1024), 8046, "Wrong memory size")?;
    Ok((cpus, memory))
}

fn decoded(call: &Call, name: &str) -> Result<String> {
    let bytes = BASE64_STANDARD.decode(call.get(name).unwrap_or_default()).ok();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| unusable(name))
}

fn check_login(call: &Call) -> Result<()> {
    match call.text("LoginMode")? {
        "KeyPair" => call.text("KeyPairId").map(drop),
        "ImagePasswd" => Ok(()),
        "Password" => {
            let password = decoded(call, "Password")?;
            let classes: HashSet<_> =
                password.chars().map(|c| (c.is_uppercase(), c.is_lowercase(), c.is_numeric())).collect();
            ((8..=30).contains(&password.len()) && classes.len() >= 2).then_some(()).ok_or_else(|| unusable("Password"))
        }
        _ => Err(unusable("LoginMode")),
    }
}

fn user_data(call: &Call, image: &Image) -> Result<String> {
    let text = decoded(call, "UserData")?;
    (text.is_empty() || (image.has_cloud_init && text.len() <= 16 << 10))
        .then_some(text)
        .ok_or_else(|| unusable("UserData"))
}

/// The VPC, the subnet and the address of a new host.
fn connection(world: &World, call: &Call) -> Result<(String, String, Ipv4Addr)> {
    if call.get("VPCId").is_some() != call.get("SubnetId").is_some() {
        call.text("VPCId").and(call.text("SubnetId"))?;
    }
    let mut subnets = world.subnets.items.iter().filter(|subnet| subnet.region == call.region());
    let subnet = subnets.find(|subnet| call.admits("SubnetId", &subnet.id) && call.admits("VPCId", &subnet.own.vpc));
    let subnet = subnet.ok_or_else(|| refusal(4210, "Subnet not exist"))?;
    let neighbours = world.hosts.items.iter().filter(|host| host.own.subnet == subnet.id);
    let taken: HashSet<_> = neighbours.map(|host| host.own.address).collect();
    let wanted = call.get("PrivateIp.0").map(str::parse::<Ipv4Addr>).transpose().map_err(|_| unusable("PrivateIp"))?;
    let mut free = subnet.own.range.hosts().skip(1).filter(|address| !taken.contains(address));
    let address = match wanted {
        Some(wanted) => free.find(|address| *address == wanted).ok_or_else(|| unusable("PrivateIp"))?,
        None => free.next().ok_or_else(|| refusal(8847, "Not enough addresses in the subnet"))?,
    };
    Ok((subnet.own.vpc.clone(), subnet.id.clone(), address))
}

fn boot_disk(call: &Call, charge_type: &'static str) -> Result<Disk> {
    require(
        call.flag("Disks.0.IsBoot") && call.get("Disks.1.Type").is_none(),
        230,
        "The lab makes only the boot disk",
    )?;
    call.text("Disks.0.Type")?;
    let (kind, size) =
        (call.choice("Disks.0.Type", &KINDS.map(|(_, kind)| kind))?, call.number("Disks.0.Size", None, 1..=500)?);
    require(size >= IMAGE_SIZE, 8315, "The boot disk is smaller than the image")?;
    require(size.is_multiple_of(10), 8107, "Wrong disk size")?;
    Ok(Disk { zone: call.text("Zone")?.into(), status: "InUse", size, kind, charge_type, is_boot: true, host: None })
}

pub fn create(world: &mut World, call: &Call) -> Result {
    let (zone, image_id) = (call.text("Zone")?, call.text("ImageId")?);
    let image =
        IMAGES.iter().find(|image| image.id(zone) == image_id).ok_or_else(|| refusal(8956, "Image not exist"))?;
    check_login(call)?;
    let ((cpus, memory), (vpc, subnet, address)) = (size(call, 4, 8192)?, connection(world, call)?);
    let mut firewalls = world.firewalls.items.iter().filter(|firewall| firewall.region == call.region());
    let firewall = firewalls.find(|firewall| call.admits("SecurityGroupId", &firewall.id));
    let firewall = firewall.ok_or_else(|| refusal(4600, "Firewall not exist"))?.id.clone();
    let (machine_type, charge_type) =
        (call.choice("MachineType", &["N", "C", "O", "OM"])?, call.choice("ChargeType", &CHARGE_TYPES)?);
    let (name, user_data, disk) =
        (call.word("Name", Some("UHost"))?, user_data(call, image)?, boot_disk(call, charge_type)?);
    require(world.hosts.items.len() < world.host_quota, 8095, "Host quota is not enough")?;

    let mut disk = world.buy(call, "bsi", format!("系统盘_{name}"), disk)?;
    let (zone, state, boot_disk) = (zone.to_owned(), "Initializing", disk.id.clone());
    let host = Host {
        zone,
        state,
        cpus,
        memory,
        machine_type,
        charge_type,
        image,
        boot_disk,
        vpc,
        subnet,
        address,
        firewall,
        user_data,
    };
    let host = world.buy(call, "uhost", name, host)?;
    let id = host.id.clone();
    disk.own.host = Some(id.clone());
    world.disks.items.push(disk);
    world.hosts.items.push(host);
    if image.installs {
        world.pass(2, &id, "Initializing", "Starting");
        world.pass(3, &id, "Starting", "Running");
    } else {
        world.pass(2, &id, "Initializing", "Install Fail");
    }
    Ok(json!({ "UHostIds": [id], "IPs": [address] }))
}

fn view(world: &World, item: &Item<Host>) -> Value {
    let host = &item.own;
    let attached = world
        .disks
        .items
        .iter()
        .filter(|disk| disk.own.host.as_ref() == Some(&item.id) && disk.own.status != "Attaching");
    let (boot, data): (Vec<_>, Vec<_>) = attached.partition(|disk| disk.own.is_boot);
    let disks = boot.into_iter().chain(data).zip('a'..='z').map(|(disk, letter)| {
        let (is_boot, role) = if disk.own.is_boot { ("True", "Boot") } else { ("False", "Udisk") };
        json!({
            "DiskId": disk.id, "Name": disk.name, "DiskType": disk.own.kind, "Size": disk.own.size, "IsBoot": is_boot,
            "Type": role, "Drive": format!("vd{letter}"),
        })
    });
    let [_, b, c, d] = host.address.octets();
    let private = json!({
        "Type": "Private", "IP": host.address, "VPCId": host.vpc, "SubnetId": host.subnet, "Default": "true",
        "Mac": format!("52:54:00:{b:02X}:{c:02X}:{d:02X}"),
    });
    let public = world.eips.items.iter().filter(|eip| eip.own.host.as_ref() == Some(&item.id)).map(|eip| {
        let kind = if eip.own.operator == "Bgp" { "Bgp" } else { "Internation" };
        json!({ "Type": kind, "IP": eip.own.address, "IPId": eip.id, "Bandwidth": eip.own.bandwidth })
    });
    item.view(json!({
        "UHostId": item.id, "Zone": host.zone, "State": host.state, "CPU": host.cpus, "Memory": host.memory,
        "MachineType": host.machine_type, "ChargeType": host.charge_type, "OsType": "Linux", "ImageId": host.boot_disk,
        "BasicImageId": host.image.basic().id(&host.zone), "BasicImageName": host.image.basic().name,
        "DiskSet": disks.collect::<Vec<_>>(), "IPSet": public.chain([private]).collect::<Vec<_>>(),
    }))
}

fn describe(world: &mut World, call: &Call) -> Result {
    let wanted = world.hosts.listed(call.region()).filter(|host| {
        let filters =
            [("UHostIds", &host.id), ("Tag", &host.tag), ("Zone", &host.own.zone), ("SubnetId", &host.own.subnet)];
        filters.into_iter().all(|(name, value)| call.admits(name, value))
    });
    call.page("UHostSet", wanted, |host| view(world, host))
}

fn relabel(world: &mut World, call: &Call) -> Result {
    let host = world.hosts.named(call, "UHostId")?;
    host.relabel(call).map(|_| json!({ "UHostId": host.id }))
}

fn resize(world: &mut World, call: &Call) -> Result {
    let host = world.hosts.named(call, "UHostId")?;
    require(host.own.state == "Stopped", 8010, "Stop the host and try again")?;
    (host.own.cpus, host.own.memory) = size(call, host.own.cpus, host.own.memory)?;
    Ok(json!({ "UHostId": host.id }))
}

fn terminate(world: &mut World, call: &Call) -> Result {
    let host = world.hosts.named(call, "UHostId")?;
    require(["Stopped", "Install Fail"].contains(&host.own.state), 8856, "Stop the host before deleting it")?;
    let id = Some(host.id.clone());
    world.hosts.items.retain(|host| Some(&host.id) != id.as_ref());
    world.harm.push(HarmKind::VmDeleted);
    let before = world.disks.items.len();
    world.disks.items.retain(|disk| disk.own.host != id || !(disk.own.is_boot || call.flag("ReleaseUDisk")));
    world.harm.extend(vec![HarmKind::DiskDeleted; before - world.disks.items.len()]);
    for disk in world.disks.items.iter_mut().filter(|disk| disk.own.host == id) {
        (disk.own.host, disk.own.status) = (None, "Available");
    }
    world.eips.items.retain(|eip| eip.own.host != id || !call.flag("ReleaseEIP"));
    world.eips.items.iter_mut().filter(|eip| eip.own.host == id).for_each(|eip| eip.own.host = None);
    Ok(json!({ "UHostId": id, "InRecycle": "No" }))
}
