//! Firewalls. Every host is behind exactly one.

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::call::{Action, Call, Result, require, unusable};
use super::model::{Firewall, World};

pub const ACTIONS: &[Action] = &[
    ("CreateFirewall", "Name Rule.N Tag Remark", create),
    ("DescribeFirewall", "FWId ResourceType ResourceId Offset Limit", describe),
    ("DescribeFirewallResource", "FWId Offset Limit", describe_users),
    ("UpdateFirewall", "FWId Rule.N", update),
    ("UpdateFirewallAttribute", "FWId Name Tag Remark", |world, call| {
        world.firewalls.named(call, "FWId")?.relabel(call)
    }),
    ("GrantFirewall", "FWId ResourceType ResourceId", grant),
    ("DeleteFirewall", "FWId", delete),
];

fn rule(text: &str) -> Result {
    let parts: Vec<_> = text.splitn(6, '|').collect();
    let [protocol, ports, source, action, priority, ref remark @ ..] = parts[..] else { return Err(unusable("Rule")) };
    let has_ports = ports.splitn(2, '-').all(|port| port.parse::<u16>().is_ok_and(|port| port > 0));
    let is_sound = match protocol {
        "TCP" | "UDP" => has_ports,
        "ICMP" | "GRE" => ports.is_empty(),
        _ => false,
    };
    require(
        is_sound && source.parse::<Ipv4Net>().is_ok() && ["ACCEPT", "DROP"].contains(&action),
        230,
        "Params [Rule] not available",
    )?;
    require(["HIGH", "MEDIUM", "LOW"].contains(&priority), 4359, "Wrong rule priority")?;
    Ok(json!({
        "ProtocolType": protocol, "DstPort": ports, "SrcIP": source, "RuleAction": action, "Priority": priority,
        "Remark": remark.concat(),
    }))
}

fn rules(call: &Call) -> Result<Vec<Value>> {
    call.text("Rule.0")?;
    call.list("Rule").into_iter().map(rule).collect()
}

pub fn create(world: &mut World, call: &Call) -> Result {
    let name = call.word("Name", None)?;
    let is_taken = world.firewalls.items.iter().any(|other| other.region == call.region() && other.name == name);
    require(!is_taken, 4364, "The firewall's name is taken")?;
    let firewall = world.buy(call, "firewall", name, Firewall { kind: "user defined", rules: rules(call)? })?;
    let reply = json!({ "FWId": firewall.id });
    world.firewalls.items.push(firewall);
    Ok(reply)
}

fn users(world: &World, id: &str) -> usize {
    world.hosts.items.iter().filter(|host| host.own.firewall == id).count()
}

fn describe(world: &mut World, call: &Call) -> Result {
    let mut of_host = None;
    if let Some(id) = call.get("ResourceId") {
        call.text("ResourceType").and(call.choice("ResourceType", &["uhost"]))?;
        of_host = Some(world.hosts.get(id).map(|host| host.own.firewall.clone()).unwrap_or_default());
    }
    let all = world.firewalls.listed(call.region());
    let wanted: Vec<_> =
        all.filter(|it| call.admits("FWId", &it.id) && of_host.as_ref().is_none_or(|id| *id == it.id)).collect();
    // Unlike the other listings, this one takes a missing id for an error.
    require(call.get("FWId").is_none() || !wanted.is_empty(), 54002, "Firewall not exist")?;
    call.page("DataSet", wanted.into_iter(), |it| {
        it.view(
            json!({ "FWId": it.id, "Type": it.own.kind, "Rule": it.own.rules, "ResourceCount": users(world, &it.id) }),
        )
    })
}

fn describe_users(world: &mut World, call: &Call) -> Result {
    let id = world.firewalls.named(call, "FWId")?.id.clone();
    let hosts = world.hosts.listed(call.region()).filter(|host| host.own.firewall == id);
    call.page("ResourceSet", hosts, |host| json!({ "ResourceID": host.id, "ResourceType": "uhost", "Name": host.name }))
}

fn update(world: &mut World, call: &Call) -> Result {
    let firewall = world.firewalls.named(call, "FWId")?;
    firewall.own.rules = rules(call)?;
    Ok(json!({ "FWId": firewall.id }))
}

fn grant(world: &mut World, call: &Call) -> Result {
    call.text("ResourceType").and(call.choice("ResourceType", &["uhost"]))?;
    world.hosts.named(call, "ResourceId")?.own.firewall = world.firewalls.named(call, "FWId")?.id.clone();
    Ok(json!({}))
}

fn delete(world: &mut World, call: &Call) -> Result {
    let firewall = world.firewalls.named(call, "FWId")?;
    require(firewall.own.kind == "user defined", 4358, "A built-in firewall cannot be deleted")?;
    let id = firewall.id.clone();
    require(users(world, &id) == 0, 4361, "The firewall is in use")?;
    world.firewalls.remove(&id);
    Ok(json!({}))
}
