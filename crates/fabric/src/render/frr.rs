//! The FRR lines that an intent declares.
//!
//! Invariant: each is written as `show running-config` prints it, and none restates a default. Any other line would be
//! taken for a change that FRR has not made.

use super::BANNER;
use crate::frr::FrrConfig;
use crate::intent::{Intent, StaticRoute};

/// The text of `frr.conf`.
pub fn file(config: &FrrConfig) -> String {
    format!("{BANNER}{}", config.to_text())
}

/// Writes the lines into `config`, whose `frr defaults` line says which of them go without saying.
pub fn write(intent: &Intent, config: &mut FrrConfig) {
    for vrf in intent.vrfs.iter().flatten().filter(|_| intent.bgp.is_some()) {
        if let Some(vni) = vrf.vni.as_deref() {
            config.add(format!("vrf {}", *vrf.name)).add(format!("vni {vni}"));
        }
    }
    for route in intent.static_routes.iter().flatten() {
        match route.vrf.as_deref() {
            Some(vrf) => config.add(format!("vrf {vrf}")).add(static_route(route)),
            None => config.add(static_route(route)),
        };
    }
    router_advertisements(intent, config);
    intent.sections().for_each(|(_, section)| section.write_lines(intent, config));
    if let Some(extra) = &intent.frr_extra {
        let theirs = extra.paths();
        *config = config.filter(&|ours| !theirs.iter().any(|theirs| replaces(theirs, ours)));
        config.merge(extra);
    }
}

/// Whether a line of the user's sets what one of ours does. Each is given with the blocks around it.
fn replaces(theirs: &[&str], ours: &[&str]) -> bool {
    const STOCK: [&str; 6] = ["log syslog", "log facility", "log file", "hostname ", "password ", "enable password "];
    match (theirs.split_last(), ours.split_last()) {
        (Some((theirs, [])), Some((ours, []))) => STOCK.iter().any(|it| theirs.starts_with(it) && ours.starts_with(it)),
        (Some((theirs, their_blocks)), Some((ours, our_blocks))) => {
            their_blocks == our_blocks && theirs != ours && setting(theirs) == setting(ours)
        }
        _ => false,
    }
}

/// The words of a line that say what it sets, without the value.
fn setting(line: &str) -> Vec<&str> {
    let words: Vec<_> = line.strip_prefix("no ").unwrap_or(line).split(' ').collect();
    let length = match words[..] {
        ["neighbor", _, "timers", "connect" | "delayopen", ..] | ["bgp", "bestpath", ..] => 4,
        ["neighbor", _, "timers" | "remote-as" | "allowas-in" | "description" | "password" | "update-source", ..]
        | ["advertise", _, _, ..] => 3,
        ["bgp", "router-id", ..] | ["redistribute" | "network", ..] => 2,
        _ => words.len(),
    };
    words.into_iter().take(length).collect()
}

fn static_route(route: &StaticRoute) -> String {
    let family = if route.prefix.addr().is_ipv4() { "ip" } else { "ipv6" };
    let words = [
        Some(format!("{family} route {}", *route.prefix)),
        route.next_hop.as_ref().map(|hop| hop.to_string()),
        route.interface.as_ref().map(|interface| interface.to_string()),
        (route.blackhole == Some(true)).then(|| "blackhole".to_owned()),
        route.distance.filter(|distance| distance.0 != 1).map(|distance| distance.to_string()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// SONiC's own radvd has no settings, and tells servers not to make their own addresses.
fn router_advertisements(intent: &Intent, config: &mut FrrConfig) {
    for interface in intent.vlan_interfaces.iter().flatten() {
        let Some(settings) = interface.router_advertisements.as_deref() else { continue };
        let block = config.add(format!("interface Vlan{}", *interface.vid));
        let lines = [
            settings
                .interval
                .filter(|seconds| seconds.0 != 600)
                .map(|seconds| format!("ipv6 nd ra-interval {seconds}")),
            (settings.managed == Some(true)).then(|| "ipv6 nd managed-config-flag".to_owned()),
            (settings.other_config == Some(true)).then(|| "ipv6 nd other-config-flag".to_owned()),
        ];
        block.extend(lines.into_iter().flatten());
        block.extend(intent.ipv6_networks(interface).map(|network| format!("ipv6 nd prefix {network}")));
        block.extend(settings.dns_servers.iter().map(|server| format!("ipv6 nd rdnss {server}")));
        block.add("no ipv6 nd suppress-ra");
    }
}
