//! Things that one switch may declare only once, and links that are given two jobs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Display;
use std::hash::Hash;

use glebe_inventory::Diagnostic;

use super::Report;
use crate::intent::{At, Intent, Job, Link, Tagging};

pub(super) fn check(intent: &Intent, report: &mut Report) {
    once(report, "port", intent.ports.iter().flatten().map(|port| &port.name));
    once(report, "port channel", intent.portchannels.iter().flatten().map(|group| &group.name));
    once(report, "VLAN", intent.vlans.iter().flatten().map(|vlan| &vlan.vid));
    once(report, "the interface of VLAN", intent.vlan_interfaces.iter().flatten().map(|interface| &interface.vid));
    once(report, "interface", intent.interfaces.iter().flatten().map(|interface| &interface.name));
    once(report, "VRF", intent.vrfs.iter().flatten().map(|vrf| &vrf.name));
    once(report, "L3 VNI", intent.vrfs.iter().flatten().filter_map(|vrf| vrf.vni.as_ref()));
    once(report, "a map for VLAN", intent.tunnel_maps().map(|map| &map.vid));
    once(report, "a map for VNI", intent.tunnel_maps().map(|map| &map.vni));
    once(report, "NTP server", intent.ntp.iter().flat_map(|ntp| &ntp.servers));
    once(
        report,
        "syslog server",
        intent.syslog.iter().flat_map(|syslog| &syslog.servers).map(|server| &server.address),
    );
    once(report, "port channel member", intent.portchannels.iter().flatten().flat_map(|group| &group.members));
    for vlan in intent.vlans.iter().flatten() {
        once(report, "member", vlan.members.iter().map(|member| &member.port));
    }

    let members = intent.vlans.iter().flatten().flat_map(|vlan| &vlan.members);
    let untagged = members.filter(|member| member.mode == Some(Tagging::Untagged));
    for (first, second) in repeats(untagged, |member| &*member.port) {
        let message = format!("{} is untagged in two VLANs", *second.port);
        report.clash(&first.port.origin, &second.port.origin, message, "Tag it in all but one.");
    }
    let routes = intent.static_routes.iter().flatten();
    let route_key = |route: &'_ crate::intent::StaticRoute| {
        (
            route.vrf.as_deref().cloned(),
            (*route.prefix).clone(),
            route.next_hop.as_deref().copied(),
            route.interface.as_deref().cloned(),
        )
    };
    for (first, second) in repeats(routes, route_key) {
        let message = format!("this route to {} is declared twice", *second.prefix);
        report.clash(&first.prefix.origin, &second.prefix.origin, message, "Keep one of them.");
    }
    for (_, second) in repeats(intent.snmp.iter().flat_map(|snmp| &snmp.communities), |community| &*community.name) {
        let repeat = Diagnostic::error("an SNMP community is declared twice").with_hint("Keep one of them.");
        report.0.push(repeat.at(&second.name.origin).without_excerpt());
    }
    one_job_each(intent, report);
}

/// Each item whose key an earlier one has, after that earlier one.
pub(crate) fn repeats<T: Copy, K: Hash + Eq>(items: impl Iterator<Item = T>, key: impl Fn(T) -> K) -> Vec<(T, T)> {
    let mut seen = HashMap::new();
    let repeat = |item: T| match seen.entry(key(item)) {
        Entry::Occupied(first) => Some((*first.get(), item)),
        Entry::Vacant(place) => {
            place.insert(item);
            None
        }
    };
    items.filter_map(repeat).collect()
}

pub(crate) fn once<'a, T: Hash + Eq + Display + 'a>(
    report: &mut Report,
    what: &str,
    items: impl Iterator<Item = &'a At<T>>,
) {
    for (first, second) in repeats(items, |item| &item.value) {
        report.clash(
            &first.origin,
            &second.origin,
            format!("{what} {} is declared twice", second.value),
            "Keep one of them.",
        );
    }
}

fn one_job_each(intent: &Intent, report: &mut Report) {
    let describe = |link: &Link<'_>| match link.job {
        Job::Bundled => "a port channel's member",
        Job::Bridged => "a VLAN's member",
        Job::Routed | Job::Unnumbered => "routed",
    };
    let links: Vec<_> = intent.links().collect();
    for (first, second) in repeats(links.iter(), |link| link.name) {
        if describe(first) != describe(second) {
            let message = format!("{} cannot be both {} and {}", first.name, describe(first), describe(second));
            report.clash(first.origin, second.origin, message, "Give it one job.");
        }
    }
    for interface in intent.interfaces.iter().flatten() {
        let Some(vrf) = &interface.vrf else { continue };
        if links.iter().any(|link| link.job == Job::Unnumbered && link.name == **interface.name) {
            let message = format!("fabric port {} cannot be in a VRF", *interface.name);
            report.error(&vrf.origin, message, "The fabric runs in the default VRF.");
        } else if **interface.name == "Loopback0" {
            report.error(&vrf.origin, "Loopback0 cannot be in a VRF", "It holds `router_id`. Use another loopback.");
        }
    }
}
