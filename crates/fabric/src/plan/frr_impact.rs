//! How much a change to FRR hurts. Most additions are live; most removals, and whatever resets or filters a peering that
//! is up, are disruptive.

use glebe_core::Impact;

use super::routing::is_sonics_own;
use super::step::Operation;
use crate::frr::{neighbor_of, vrf_of};
use crate::observed::Routing;

/// Settings of a peer that FRR applies by closing the session, or that may take its routes away.
const PEER_WORDS: [&str; 16] = [
    "activate",
    "password",
    "update-source",
    "remote-as",
    "local-as",
    "shutdown",
    "ebgp-multihop",
    "ttl-security",
    "capability",
    "passive",
    "route-reflector-client",
    "route-map",
    "prefix-list",
    "filter-list",
    "distribute-list",
    "maximum-prefix",
];

/// The impact of adding or removing a line, given with the blocks around it.
pub(super) fn of_line(routing: &Routing, operation: Operation, path: &[&str]) -> Impact {
    if interrupts(routing, operation, path) { Impact::Disruptive } else { Impact::Live }
}

fn interrupts(routing: &Routing, operation: Operation, path: &[&str]) -> bool {
    let (Some(block), Some(line)) = (path.first(), path.last()) else { return false };
    let has = |words: &[&str]| line.split(' ').any(|word| words.contains(&word));
    if is_sonics_own(path) || has(&["description", "log-neighbor-changes"]) {
        return false;
    }
    let (is_removal, has_peering) = (operation == Operation::Remove, routing.peers.iter().any(|peer| peer.is_up()));
    if !block.starts_with("router bgp ") {
        let filters_kernel = line.starts_with("ip protocol ") || line.starts_with("ipv6 protocol ");
        return is_removal
            || *line == "shutdown"
            || filters_kernel
            || (has_peering && edits_policy_in_use(routing, block));
    }
    let Some(neighbor) = neighbor_of(line) else {
        let is_running = routing.config.lines().any(|(other, _)| other == *block);
        let upsets = has(&["router-id", "shutdown", "table-map", "summary-only", "route-target", "rd"]);
        return has_peering && (is_removal || (is_running && upsets));
    };
    let is_member = |peer: &str| {
        let mut lines =
            routing.config.lines().filter(|(other, _)| other == block).flat_map(|(_, instance)| instance.lines());
        lines.any(|(line, _)| neighbor_of(line) == Some(peer) && line.ends_with(&format!(" peer-group {neighbor}")))
    };
    let mut peers = routing.peers.iter().filter(|peer| peer.is_up() && peer.vrf == vrf_of(block).unwrap_or("default"));
    let is_up = peers.any(|peer| peer.neighbor == neighbor || is_member(&peer.neighbor));
    is_up && (is_removal || line.starts_with("no ") || has(&PEER_WORDS))
}

/// Whether `block` belongs to a route map or a list that another running line names.
fn edits_policy_in_use(routing: &Routing, block: &str) -> bool {
    fn policy(line: &str) -> Option<&str> {
        let mut words = line.split(' ').skip_while(|word| *word != "route-map" && !word.ends_with("-list"));
        words.nth(1).and_then(|name| if ["standard", "expanded"].contains(&name) { words.next() } else { Some(name) })
    }
    let Some(name) = policy(block) else { return false };
    let paths = routing.config.paths();
    paths.iter().any(|path| path.len() > 1 && path.last().is_some_and(|line| line.split(' ').any(|word| word == name)))
}
