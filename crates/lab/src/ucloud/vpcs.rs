//! VPCs and their subnets.

use ipnet::Ipv4Net;
use serde_json::json;

use super::call::{Action, Call, Result, private_range, require, unusable};
use super::model::{Subnet, World};

pub const ACTIONS: &[Action] = &[
    ("CreateVPC", "Name Network.N Tag Remark", create),
    ("DescribeVPC", "VPCIds.N Offset Limit", describe),
    ("AddVPCNetwork", "VPCId Network.N", add_ranges),
    ("UpdateVPCNetwork", "VPCId Network.N", keep_ranges),
    ("DeleteVPC", "VPCId", delete),
    ("CreateSubnet", "VPCId Subnet Netmask SubnetName Tag Remark", create_subnet),
    ("DescribeSubnet", "SubnetId SubnetIds.N VPCId Offset Limit", describe_subnets),
    ("UpdateSubnetAttribute", "SubnetId Name Tag", |world, call| world.subnets.named(call, "SubnetId")?.relabel(call)),
    ("DeleteSubnet", "SubnetId", delete_subnet),
];

fn overlap(a: &Ipv4Net, b: &Ipv4Net) -> bool {
    a.contains(b) || b.contains(a)
}

/// `ranges` and those of `call`, none of which may overlap.
fn joined(mut ranges: Vec<Ipv4Net>, call: &Call) -> Result<Vec<Ipv4Net>> {
    call.text("Network.0")?;
    for text in call.list("Network") {
        let range = private_range("Network", text)?;
        require(!ranges.iter().any(|other| overlap(other, &range)), 230, "The networks overlap")?;
        ranges.push(range);
    }
    Ok(ranges)
}

fn subnet_ranges(world: &World, vpc: &str) -> Vec<Ipv4Net> {
    world.subnets.items.iter().filter(|subnet| subnet.own.vpc == vpc).map(|subnet| subnet.own.range).collect()
}

pub fn create(world: &mut World, call: &Call) -> Result {
    let vpc = world.buy(call, "uvnet", call.word("Name", None)?, joined(Vec::new(), call)?)?;
    let reply = json!({ "VPCId": vpc.id });
    world.vpcs.items.push(vpc);
    Ok(reply)
}

fn describe(world: &mut World, call: &Call) -> Result {
    call.page("DataSet", world.vpcs.listed(call.region()).filter(|vpc| call.admits("VPCIds", &vpc.id)), |vpc| {
        let ranges: Vec<_> = vpc.own.iter().map(ToString::to_string).collect();
        let subnets = subnet_ranges(world, &vpc.id).len();
        json!({ "VPCId": vpc.id, "Name": vpc.name, "Tag": vpc.tag, "Network": ranges, "SubnetCount": subnets, "CreateTime": vpc.created })
    })
}

fn add_ranges(world: &mut World, call: &Call) -> Result {
    let vpc = world.vpcs.named(call, "VPCId")?;
    vpc.own = joined(vpc.own.clone(), call)?;
    Ok(json!({}))
}

fn keep_ranges(world: &mut World, call: &Call) -> Result {
    let (kept, used) = (joined(Vec::new(), call)?, subnet_ranges(world, call.text("VPCId")?));
    let vpc = world.vpcs.named(call, "VPCId")?;
    require(kept.iter().all(|range| vpc.own.contains(range)), 230, "Networks can only be removed")?;
    require(used.iter().all(|subnet| kept.iter().any(|range| range.contains(subnet))), 230, "The network has subnets")?;
    vpc.own = kept;
    Ok(json!({}))
}

fn delete(world: &mut World, call: &Call) -> Result {
    let id = world.vpcs.named(call, "VPCId")?.id.clone();
    require(subnet_ranges(world, &id).is_empty(), 230, "The VPC has subnets")?;
    world.vpcs.remove(&id);
    Ok(json!({}))
}

pub fn create_subnet(world: &mut World, call: &Call) -> Result {
    let range =
        private_range("Subnet", &format!("{}/{}", call.text("Subnet")?, call.number("Netmask", Some(24), 8..=29)?))?;
    let vpc = world.vpcs.named(call, "VPCId")?;
    let vpc =
        vpc.own.iter().any(|own| own.contains(&range)).then(|| vpc.id.clone()).ok_or_else(|| unusable("Subnet"))?;
    require(!subnet_ranges(world, &vpc).iter().any(|other| overlap(other, &range)), 230, "The subnets overlap")?;
    let subnet = world.buy(call, "subnet", call.word("SubnetName", Some("Subnet"))?, Subnet { vpc, range })?;
    let reply = json!({ "SubnetId": subnet.id });
    world.subnets.items.push(subnet);
    Ok(reply)
}

fn describe_subnets(world: &mut World, call: &Call) -> Result {
    let wanted = world.subnets.listed(call.region()).filter(|subnet| {
        call.admits("SubnetId", &subnet.id)
            && call.admits("SubnetIds", &subnet.id)
            && call.admits("VPCId", &subnet.own.vpc)
    });
    call.page("DataSet", wanted, |item| {
        let Subnet { vpc, range } = &item.own;
        let vpc_name = world.vpcs.items.iter().find(|other| other.id == *vpc).map(|other| &other.name);
        json!({
            "SubnetId": item.id, "SubnetName": item.name, "Tag": item.tag, "Remark": item.remark, "CreateTime": item.created,
            "VPCId": vpc, "VPCName": vpc_name, "Subnet": range.addr(), "Netmask": range.prefix_len().to_string(),
            "Gateway": range.hosts().next(),
        })
    })
}

fn delete_subnet(world: &mut World, call: &Call) -> Result {
    let id = world.subnets.named(call, "SubnetId")?.id.clone();
    require(!world.hosts.items.iter().any(|host| host.own.subnet == id), 4411, "The subnet has resources")?;
    world.subnets.remove(&id);
    Ok(json!({}))
}
