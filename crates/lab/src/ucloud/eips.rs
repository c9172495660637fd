//! Public addresses. They come from a range that is set aside for tests.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::call::{Action, Call, Result, require};
use super::hosts::CHARGE_TYPES;
use super::model::{Eip, World};

const PAY_MODES: [&str; 2] = ["Bandwidth", "Traffic"];

pub const ACTIONS: &[Action] = &[
    ("AllocateEIP", "OperatorName Bandwidth PayMode ChargeType Quantity Name Tag Remark", allocate),
    ("DescribeEIP", "EIPIds.N Offset Limit", describe),
    ("BindEIP", "EIPId ResourceType ResourceId", bind),
    ("UnBindEIP", "EIPId ResourceType ResourceId", unbind),
    ("ModifyEIPBandwidth", "EIPId Bandwidth", reprice),
    ("SetEIPPayMode", "EIPId PayMode Bandwidth", reprice),
    ("UpdateEIPAttribute", "EIPId Name Tag Remark", |world, call| world.eips.named(call, "EIPId")?.relabel(call)),
    ("ReleaseEIP", "EIPId", release),
];

fn bandwidth(call: &Call, pay_mode: &str) -> Result<u64> {
    call.number("Bandwidth", None, 1..=if pay_mode == "Traffic" { 300 } else { 10_000 })
}

fn addresses(eip: &Eip) -> Value {
    json!([{ "IP": eip.address, "OperatorName": if eip.operator == "Bgp" { "BGP" } else { eip.operator } }])
}

fn allocate(world: &mut World, call: &Call) -> Result {
    call.text("OperatorName")?;
    // The mainland has one kind of line, and the rest of the world the other.
    let operator =
        call.choice("OperatorName", &[if call.region().starts_with("cn-") { "Bgp" } else { "International" }])?;
    let (pay_mode, charge_type) = (call.choice("PayMode", &PAY_MODES)?, call.choice("ChargeType", &CHARGE_TYPES)?);
    let address = Ipv4Addr::from_bits(Ipv4Addr::new(198, 18, 0, 1).to_bits() + world.purchases.len() as u32);
    let eip = Eip { address, operator, bandwidth: bandwidth(call, pay_mode)?, pay_mode, charge_type, host: None };
    let eip = world.buy(call, "eip", call.word("Name", Some("EIP"))?, eip)?;
    let reply = json!({ "EIPSet": [{ "EIPId": eip.id, "EIPAddr": addresses(&eip.own) }] });
    world.eips.items.push(eip);
    Ok(reply)
}

fn describe(world: &mut World, call: &Call) -> Result {
    call.page("EIPSet", world.eips.listed(call.region()).filter(|eip| call.admits("EIPIds", &eip.id)), |item| {
        let eip = &item.own;
        let (status, kind) = if eip.host.is_some() { ("used", "uhost") } else { ("free", "") };
        item.view(json!({
            "EIPId": item.id, "EIPAddr": addresses(eip), "Status": status, "Bandwidth": eip.bandwidth, "PayMode": eip.pay_mode,
            "ChargeType": eip.charge_type, "Resource": { "ResourceID": eip.host.clone().unwrap_or_default(), "ResourceType": kind },
        }))
    })
}

fn bind(world: &mut World, call: &Call) -> Result {
    call.text("ResourceType").and(call.choice("ResourceType", &["uhost"]))?;
    let host = Some(world.hosts.named(call, "ResourceId")?.id.clone());
    require(world.eips.named(call, "EIPId")?.own.host.is_none(), 4212, "The EIP is in use")?;
    require(!world.eips.items.iter().any(|other| other.own.host == host), 4154, "The resource has an EIP already")?;
    world.eips.named(call, "EIPId")?.own.host = host;
    Ok(json!({}))
}

fn unbind(world: &mut World, call: &Call) -> Result {
    call.text("ResourceType").and(call.choice("ResourceType", &["uhost"]))?;
    let (host, eip) = (call.text("ResourceId")?, world.eips.named(call, "EIPId")?);
    require(eip.own.host.take_if(|bound| bound == host).is_some(), 230, "The EIP is not bound to that resource")?;
    Ok(json!({}))
}

fn reprice(world: &mut World, call: &Call) -> Result {
    let eip = &mut world.eips.named(call, "EIPId")?.own;
    let pay_mode = if call.get("PayMode").is_some() { call.choice("PayMode", &PAY_MODES)? } else { eip.pay_mode };
    (eip.bandwidth, eip.pay_mode) = (bandwidth(call, pay_mode)?, pay_mode);
    Ok(json!({}))
}

fn release(world: &mut World, call: &Call) -> Result {
    require(world.eips.named(call, "EIPId")?.own.host.is_none(), 4212, "The EIP is in use")?;
    world.eips.remove(call.text("EIPId")?);
    Ok(json!({}))
}
