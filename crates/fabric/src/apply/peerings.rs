//! Judges whether the BGP peerings have survived a change.

use std::time::Duration;

use glebe_core::{Error, Result};

use crate::frr::{neighbor_of, vrf_of};
use crate::observed::{Observed, Peer};

fn find<'a>(peer: &Peer, observed: &'a Observed) -> Option<&'a Peer> {
    observed.peers().iter().find(|other| (&other.vrf, &other.neighbor) == (&peer.vrf, &peer.neighbor))
}

fn lost(peer: &Peer, how: &str) -> Error {
    let (neighbor, vrf) = (&peer.neighbor, &peer.vrf);
    Error::failed(format!("the BGP peering with {neighbor} in VRF {vrf} was up, and {how}"))
        .with_hint(format!("If its other end must change too, pass `--allow-peer-down {neighbor}`."))
}

/// The peerings that were up `before` and are still declared, as they are `now`. It is an error if one is down.
pub(super) fn awaited_peers<'a>(before: &Observed, now: &'a Observed, excused: &[String]) -> Result<Vec<&'a Peer>> {
    let is_excused =
        |peer: &Peer| excused.iter().any(|name| name == "all" || name.eq_ignore_ascii_case(&peer.neighbor));
    let awaited =
        before.peers().iter().filter(|peer| peer.is_up() && !is_excused(peer) && is_still_declared(peer, now));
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
    let lines: Vec<_> = instances
        .flat_map(|(_, block)| block.lines())
        .filter(|(line, _)| neighbor_of(line) == Some(&peer.neighbor))
        .collect();
    !is_shut && !lines.is_empty() && !lines.iter().any(|(line, _)| line.split(' ').nth(2) == Some("shutdown"))
}
