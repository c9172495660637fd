//! Private links between regions. They belong to none, and nothing keeps a pair of regions from having several.

use serde_json::json;

use super::account::ZONES;
use super::call::{Action, Call, Result, refusal, require, unusable};
use super::model::{Item, Link, World};

pub const ACTIONS: &[Action] = &[
    ("AllocateUDPN", "Peer1 Peer2 Bandwidth ChargeType Quantity", allocate),
    ("DescribeUDPN", "UDPNId Offset Limit", describe),
    ("ModifyUDPNBandwidth", "UDPNId Bandwidth", resize),
    ("ReleaseUDPN", "UDPNId", release),
];

fn bandwidth(call: &Call) -> Result<u64> {
    call.number("Bandwidth", None, 2..=1000).map_err(|_| refusal(4031, "Wrong bandwidth"))
}

fn link<'a>(world: &'a mut World, call: &Call) -> Result<&'a mut Item<Link>> {
    world.links.get(call.text("UDPNId")?).ok_or_else(|| refusal(4210, "UDPN not exist"))
}

fn allocate(world: &mut World, call: &Call) -> Result {
    let peer = |name| {
        let region = call.text(name)?;
        ZONES.iter().any(|(known, _)| *known == region).then(|| region.to_owned()).ok_or_else(|| unusable(name))
    };
    let mut peers = [peer("Peer1")?, peer("Peer2")?];
    require(peers[0] != peers[1], 230, "The peers are the same")?;
    // They do not come back in the order in which they were sent.
    peers.sort_by(|a, b| b.cmp(a));
    let link = Link {
        peers,
        bandwidth: bandwidth(call)?,
        charge_type: call.choice("ChargeType", &["Month", "Year", "Dynamic"])?,
    };
    let mut link = world.buy(call, "udpn", String::new(), link)?;
    link.region.clear();
    let reply = json!({ "UDPNId": link.id });
    world.links.items.push(link);
    Ok(reply)
}

fn describe(world: &mut World, call: &Call) -> Result {
    call.page("DataSet", world.links.listed("").filter(|link| call.admits("UDPNId", &link.id)), |item| {
        let Link { peers: [first, second], bandwidth, charge_type } = &item.own;
        json!({ "UDPNId": item.id, "Peer1": first, "Peer2": second, "Bandwidth": bandwidth, "ChargeType": charge_type, "CreateTime": item.created })
    })
}

fn resize(world: &mut World, call: &Call) -> Result {
    link(world, call)?.own.bandwidth = bandwidth(call)?;
    Ok(json!({}))
}

fn release(world: &mut World, call: &Call) -> Result {
    link(world, call)?;
    world.links.remove(call.text("UDPNId")?);
    Ok(json!({}))
}
