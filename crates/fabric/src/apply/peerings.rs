//! Judges whether the BGP peerings have survived a change.

use std::net::IpAddr;
use std::time::Duration;

use glebe_core::{Error, Result};
use ipnet::IpNet;

use crate::frr::{neighbor_of, vrf_of};
use crate::observed::{Observed, Peer};

pub(super) fn find<'a>(peer: &Peer, observed: &'a Observed) -> Option<&'a Peer> {
    observed.peers().iter().find(|other| (&other.vrf, &other.neighbor) == (&peer.vrf, &peer.neighbor))
}

pub(super) fn is_excused(peer: &Peer, excused: &[String]) -> bool {
    excused.iter().any(|name| name == "all" || name.eq_ignore_ascii_case(&peer.neighbor))
}

fn lost(peer: &Peer, how: &str) -> Error {
    let (neighbor, vrf) = (&peer.neighbor, &peer.vrf);
    Error::failed(format!("the BGP peering with {neighbor} in VRF {vrf} was up, and {how}"))
        .with_hint(format!("If its other end must change too, pass `--allow-peer-down {neighbor}`."))
}

/// The peerings that were up `before` and are still declared, as they are `now`. It is an error if one is down.
pub(super) fn awaited_peers<'a>(before: &Observed, now: &'a Observed, excused: &[String]) -> Result<Vec<&'a Peer>> {
    let awaited =
        before.peers().iter().filter(|peer| peer.is_up() && !is_excused(peer, excused) && is_still_declared(peer, now));
    awaited
        .map(|peer| find(peer, now).filter(|peer| peer.is_up()).ok_or_else(|| lost(peer, "is not any more")))
        .collect()
}

/// A peering over a link that no longer works looks established until its hold time is over. So each must have been
/// heard from since `earlier`.
pub(super) fn have_spoken(peers: &[&Peer], earlier: &Observed) -> Result<()> {
    // A peering without keepalives may be silent for ever.
    let is_silent = |peer: &&&Peer| {
        !peer.keepalive.is_zero() && find(peer, earlier).is_some_and(|earlier| earlier.messages == peer.messages)
    };
    peers.iter().find(is_silent).map_or(Ok(()), |peer| Err(lost(peer, "has been silent since the change")))
}

/// How long a healthy one of these peers may say nothing, with room to spare.
pub(super) fn longest_silence(peers: &[&Peer]) -> Duration {
    peers.iter().map(|peer| peer.keepalive).max().unwrap_or_default() + Duration::from_secs(5)
}

fn is_still_declared(peer: &Peer, now: &Observed) -> bool {
    let is_shut =
        ["PORT", "PORTCHANNEL"].iter().any(|table| now.db.get(table, &peer.neighbor, "admin_status") == Some("down"));
    let Some(routing) = &now.routing else { return true };
    let instances = routing
        .config
        .lines()
        .filter(|(block, _)| block.starts_with("router bgp ") && vrf_of(block).unwrap_or("default") == peer.vrf);
    let lines: Vec<_> = instances.flat_map(|(_, block)| block.lines()).map(|(line, _)| line).collect();
    let group = find(peer, now).unwrap_or(peer).group.as_deref();
    let declares = |line: &str| match line.strip_prefix("bgp listen range ").and_then(|rest| rest.split(' ').next()) {
        Some(range) => {
            let place = range.parse::<IpNet>().ok().zip(peer.neighbor.parse::<IpAddr>().ok());
            peer.is_dynamic && place.is_some_and(|(range, address)| range.contains(&address))
        }
        None => neighbor_of(line) == Some(&peer.neighbor),
    };
    let shuts = |line: &str| {
        let is_ours = neighbor_of(line).is_some_and(|name| name == peer.neighbor || Some(name) == group);
        line.starts_with("bgp shutdown") || (is_ours && line.split(' ').nth(2) == Some("shutdown"))
    };
    !is_shut && lines.iter().any(|line| declares(line)) && !lines.iter().any(|line| shuts(line))
}
