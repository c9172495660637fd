//! The addresses of one switch: each once, in the right family, and on networks that do not overlap.

use std::net::IpAddr;

use glebe_inventory::Origin;
use ipnet::IpNet;

use super::Report;
use crate::intent::{Address, At, Intent, VTEP_LOOPBACK, Vid};

/// An address that a switch answers on.
pub(super) struct Held<'a> {
    pub net: IpNet,
    pub origin: &'a Origin,
    pub interface: String,
    pub vrf: &'a str,
    /// The VLAN, if this is an anycast gateway.
    pub gateway_of: Option<Vid>,
}

pub(super) fn held(intent: &Intent) -> Vec<Held<'_>> {
    fn on<'a>(address: &'a At<Address>, interface: String, vrf: Option<&'a str>) -> Held<'a> {
        Held { net: ***address, origin: &address.origin, interface, vrf: vrf.unwrap_or("default"), gateway_of: None }
    }
    let mut all = Vec::new();
    if let Some(id) = &intent.router_id {
        let net = IpAddr::from(**id).into();
        all.push(Held { net, origin: &id.origin, interface: "Loopback0".into(), vrf: "default", gateway_of: None });
    }
    if let Some(device) = &intent.device {
        let vrf = (device.mgmt_vrf_enabled.as_deref() != Some(&false)).then_some("mgmt");
        all.extend(device.ipaddr.iter().map(|address| on(address, "eth0".into(), vrf)));
    }
    for interface in intent.interfaces.iter().flatten() {
        let vrf = interface.vrf.as_ref().map(|vrf| vrf.as_str());
        all.extend(interface.ipaddr_list.iter().map(|address| on(address, interface.name.to_string(), vrf)));
    }
    for interface in intent.vlan_interfaces.iter().flatten() {
        let vrf = interface.vrf.as_ref().map(|vrf| vrf.as_str());
        all.extend(interface.ipaddr_list.iter().map(|address| on(address, format!("Vlan{}", *interface.vid), vrf)));
    }
    for interface in intent.subinterfaces.iter().flatten() {
        let vrf = interface.vrf.as_ref().map(|vrf| vrf.as_str());
        all.extend(interface.ipaddr_list.iter().map(|address| on(address, interface.name(), vrf)));
    }
    if let Some(address) = intent.vtep_address().filter(|it| !all.iter().any(|held| held.net.addr() == ***it)) {
        let (net, interface) = (IpAddr::from(**address).into(), VTEP_LOOPBACK.into());
        all.push(Held { net, origin: &address.origin, interface, vrf: "default", gateway_of: None });
    }
    for (vid, address) in intent.sag.iter().flat_map(|sag| sag.addresses()) {
        let vrf = intent.vrf_of(vid).map(|vrf| vrf.as_str());
        all.push(Held { gateway_of: Some(vid), ..on(address, format!("Vlan{vid}"), vrf) });
    }
    // Link-local addresses repeat by design.
    all.retain(|held| !matches!(held.net.addr(), IpAddr::V6(address) if address.is_unicast_link_local()));
    all
}

pub(super) fn check(intent: &Intent, report: &mut Report) {
    // With a VRF unread, addresses would seem to share the default one.
    if !["interfaces", "vlan_interfaces"].iter().any(|section| intent.damaged.contains(section)) {
        overlaps(&held(intent), report);
    }
    if let Some((Some(address), Some(gateway))) = intent.device.as_ref().map(|device| (&device.ipaddr, &device.gwaddr))
        && (!address.contains(&**gateway) || address.addr() == **gateway)
        && !matches!((address.addr(), **gateway), (IpAddr::V6(_), IpAddr::V6(gateway)) if gateway.is_unicast_link_local())
    {
        let message = format!("{} cannot be the gateway of {}", **gateway, **address);
        report.error(&gateway.origin, message, format!("Name another host in {}.", address.trunc()));
    }
    let mut same_family = |first: IpAddr, second: Option<&At<IpAddr>>| {
        if let Some(second) = second.filter(|second| second.is_ipv4() != first.is_ipv4()) {
            let message = format!("{} is not of the same family as {first}", **second);
            report.error(&second.origin, message, "Use IPv4 for both, or IPv6 for both.");
        }
    };
    for route in intent.static_routes.iter().flatten() {
        same_family(route.prefix.addr(), route.next_hop.as_ref());
    }
    for server in intent.syslog.iter().flat_map(|syslog| &syslog.servers) {
        same_family(*server.address, server.source.as_ref());
    }
}

fn overlaps(held: &[Held<'_>], report: &mut Report) {
    for (index, second) in held.iter().enumerate() {
        // A loopback inside a link's network is odd but works.
        let is_link = |held: &Held<'_>| !held.interface.starts_with("Loopback");
        let overlap = |first: &Held<'_>| {
            first.interface != second.interface
                && (is_link(first) && is_link(second))
                && (first.net.contains(&second.net) || second.net.contains(&first.net))
        };
        let earlier = || held.iter().take(index).filter(|first| first.vrf == second.vrf);
        if let Some(first) = earlier().find(|first| first.net.addr() == second.net.addr()) {
            let message = format!("address {} is declared twice", second.net.addr());
            report.clash(first.origin, second.origin, message, "Keep one of them.");
        } else if let Some(first) = earlier().find(|first| overlap(first)) {
            let message =
                format!("{} on {} overlaps {} on {}", second.net, second.interface, first.net, first.interface);
            report.clash(
                first.origin,
                second.origin,
                message,
                "Give each interface a network of its own, or another VRF.",
            );
        }
    }
}
