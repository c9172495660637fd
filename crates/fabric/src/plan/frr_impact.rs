//! How much a change to FRR hurts, judged by what FRR is running.
//!
//! Invariant: a line is live only if it is listed here as harmless, or concerns something that is not in use.

use glebe_core::Impact;
use ipnet::IpNet;

use super::impact::bridges_servers;
use super::step::Operation;
use crate::frr::{neighbor_of, policy_of, route_of, vrf_of};
use crate::observed::{Observed, Peer, Routing};

/// Starts of the lines at the top level that do not touch routing.
const BOOKKEEPING: [&str; 9] =
    ["hostname ", "domainname ", "log ", "debug ", "password ", "enable password ", "agentx", "banner ", "line vty"];

/// The impact of adding or removing a line, given with the blocks around it.
pub(super) fn of_line(observed: &Observed, routing: &Routing, operation: Operation, path: &[&str]) -> Impact {
    if is_live(observed, routing, operation == Operation::Add, path) { Impact::Live } else { Impact::Disruptive }
}

/// Whether FRR supplies any route.
pub(super) fn is_routing(routing: &Routing) -> bool {
    let is_other_protocol = |line: &str| line.starts_with("router ") && !line.starts_with("router bgp ");
    routing.peers.iter().any(Peer::is_up)
        || routing.config.paths().iter().flatten().any(|line| route_of(line).is_some() || is_other_protocol(line))
}

fn is_live(observed: &Observed, routing: &Routing, is_addition: bool, path: &[&str]) -> bool {
    let (Some(block), Some(line)) = (path.first(), path.last()) else { return true };
    let unsigned = block.strip_prefix("no ").unwrap_or(block);
    if BOOKKEEPING.iter().any(|start| unsigned.starts_with(start)) || line.starts_with("description ") {
        return true;
    }
    if let Some(destination) = route_of(line) {
        return is_addition && destination.parse().is_ok_and(|destination| takes_no_traffic(observed, destination));
    }
    if block.starts_with("router bgp ") {
        return is_live_in_bgp(routing, is_addition, block, line);
    }
    match (line.strip_prefix("vni "), policy_of(block)) {
        (Some(vni), _) if is_addition => !bridges_servers(&observed.db, vni.split(' ').next().unwrap_or(vni)),
        // No peer follows a profile that none names.
        _ if *block == "bfd" => {
            !routing.config.paths().iter().flatten().any(|line| line.contains(" bfd profile "))
                && !path.iter().any(|it| it.starts_with("peer "))
        }
        _ if is_addition && block.starts_with("interface Vlan") && line.contains("ipv6 nd ") => {
            *line != "ipv6 nd suppress-ra"
        }
        (_, Some(name)) => !is_routing(routing) || !is_named_elsewhere(routing, name),
        _ => !is_routing(routing) && *line != "shutdown",
    }
}

/// A new route draws traffic from each route that covers it.
fn takes_no_traffic(observed: &Observed, destination: IpNet) -> bool {
    observed.routes.as_ref().is_some_and(|routes| !routes.iter().any(|route| route.contains(&destination)))
}

fn is_live_in_bgp(routing: &Routing, is_addition: bool, block: &str, line: &str) -> bool {
    if !routing.peers.iter().any(Peer::is_up) || line.ends_with("bgp log-neighbor-changes") {
        return true;
    }
    let vrf = vrf_of(block).unwrap_or("default");
    let mut peers = routing.peers.iter().filter(|peer| peer.is_up() && peer.vrf == vrf);
    if let Some(name) = neighbor_of(line) {
        let is_meant = |peer: &Peer| peer.neighbor == name || peer.group.as_deref() == Some(name);
        return line.split(' ').nth(2) == Some("description") || !peers.any(is_meant);
    }
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
    // A tenant's instance without peers only announces its own networks.
    let is_quiet = vrf != "default" && peers.next().is_none();
    let of_quiet_tenant = [
        "redistribute connected",
        "advertise ipv4 unicast",
        "advertise ipv6 unicast",
        "no bgp ebgp-requires-policy",
        "no bgp default ipv4-unicast",
        "bgp bestpath as-path multipath-relax",
    ];
    is_addition
        && (!routing.config.lines().any(|(running, _)| running == block)
            || starts_with_any(&["network ", "bgp listen range ", "advertise-all-vni"])
            || (is_quiet && of_quiet_tenant.contains(&line)))
}

fn is_named_elsewhere(routing: &Routing, name: &str) -> bool {
    let names = |path: &[&str]| path.last().is_some_and(|line| line.split(' ').any(|word| word == name));
    routing.config.paths().iter().any(|path| !matches!(path[..], [only] if policy_of(only).is_some()) && names(path))
}
