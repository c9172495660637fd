//! One switch's variables, from its place in the design.
//!
//! Invariant: no number comes from a position in a list, so a new line changes nothing that is already there.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use glebe_inventory::{Host, Key, Kind, Origin, Value};
use ipnet::IpNet;

use super::layout::{Attachment, KEEPALIVE_VID, Layout, Place};
use super::variables::Pair;
use crate::intent::{At, Reader, Variable, Vid, VlanRanges};

const PEER_LINK: &str = "PortChannel9999";
/// Keeps the port channels that only the second half of a pair has apart from those that both have.
const SECOND_HALF: u32 = 5000;

fn text(value: impl Display, origin: &Origin) -> Value {
    Value::text(value.to_string(), origin)
}

fn copy(value: &At<impl Display>) -> Value {
    text(&value.value, &value.origin)
}

fn list(items: impl IntoIterator<Item = Value>, origin: &Origin) -> Value {
    Value { kind: Kind::List(items.into_iter().collect()), origin: origin.clone() }
}

/// A list, unless it would be empty.
fn copies(items: &[At<impl Display>]) -> Option<Value> {
    Some(list(items.iter().map(copy), &items.first()?.origin))
}

fn map<const N: usize>(entries: [(&str, Option<Value>); N], origin: &Origin) -> Value {
    let entry =
        |(name, value): (&str, Option<Value>)| Some((Key { name: name.into(), origin: origin.clone() }, value?));
    Value { kind: Kind::Map(entries.into_iter().filter_map(entry).collect()), origin: origin.clone() }
}

/// Nothing if the design does not name the host.
pub(super) fn variables(layout: &Layout, host: Host<'_>) -> Option<Value> {
    let (place, design) = (layout.switches.get(host.name())?, &layout.design);
    let (origin, pair) = (&place.name.origin, place.pair.as_ref().map(|(index, _)| &design.pairs[*index]));
    let mut parts = Parts::default();
    for [ours, theirs] in &place.links {
        let entries = [
            ("name", Some(text(&ours.port, &ours.origin))),
            ("peer", Some(copy(theirs))),
            ("mtu", design.mtu.as_ref().map(copy)),
        ];
        parts.ports.push(map(entries, &ours.origin));
    }
    place.servers.iter().for_each(|server| parts.attach(layout, place, server));
    let halves = [Some(host), place.pair.as_ref().and_then(|(_, mate)| host.inventory().host(mate))];
    let named_in =
        |sections| halves.iter().flatten().flat_map(|half| named_vrfs(*half, sections)).collect::<BTreeSet<_>>();
    let borders = named_in(&["interfaces", "subinterfaces", "bgp", "static_routes"][..]);
    let mclag = pair.zip(layout.mate(place)).map(|(pair, mate)| parts.pair_with(layout, pair, [place, mate], &borders));
    if place.is_leaf {
        for vid in
            halves.iter().flatten().flat_map(|half| own_vlans(*half)).filter(|vid| layout.networks.contains_key(vid))
        {
            parts.members.entry(vid).or_default();
        }
        parts.overlay(layout, &(&borders | &named_in(&["vlan_interfaces"])), pair.is_some());
    }

    // These have a usual value, which the switch's own replaces.
    let usual = |section: &str, key: Option<&str>, value: &str| {
        let own =
            host.get(section).ok().flatten().and_then(|own| key.map_or(Some(own.clone()), |key| own.get(key).cloned()));
        own.is_none().then(|| text(value, origin))
    };
    let lowest_id = layout.mate(place).map_or(*place.id, |mate| (*place.id).min(*mate.id));
    let asn = if place.is_leaf {
        text(design.asn.leaves.0.saturating_add(lowest_id), &place.id.origin)
    } else {
        copy(&design.asn.spines)
    };
    let bgp = [
        ("asn", Some(asn)),
        ("fabric_ports", Some(list(place.links.iter().map(|[ours, _]| text(&ours.port, &ours.origin)), origin))),
        ("fabric_af", Some(list([text("l2vpn_evpn", origin)], origin))),
        ("fabric_bfd", design.bfd.as_ref().map(copy)),
        ("neighbors", pair.map(|_| list(parts.peers, origin))),
    ];
    let vxlan = [
        ("vtep", usual("vxlan", Some("vtep"), "vtep")),
        ("nvo", usual("vxlan", Some("nvo"), "nvo")),
        ("address", pair.map(|pair| copy(&pair.vtep))),
        ("tun_maps", Some(list(parts.maps, origin))),
    ];
    let sag = design
        .gwmac
        .as_ref()
        .map(|mac| map([("gwmac", Some(copy(mac))), ("vlans", Some(list(parts.gateways, origin)))], &mac.origin));
    let of_leaf = |value: Value| place.is_leaf.then_some(value);
    let role = usual("device", Some("type"), if place.is_leaf { "ToRRouter" } else { "SpineRouter" });
    let variables = [
        ("hostname", usual("hostname", None, host.name())),
        ("router_id", layout.router_id(place).map(|id| text(id, &place.id.origin))),
        ("device", role.map(|role| map([("type", Some(role))], origin))),
        ("ports", Some(list(parts.ports, origin))),
        ("portchannels", of_leaf(list(parts.portchannels, origin))),
        ("mclag", mclag),
        ("vlans", of_leaf(list(parts.vlans, origin))),
        ("vlan_interfaces", of_leaf(list(parts.interfaces, origin))),
        ("vrfs", of_leaf(list(parts.vrfs, origin))),
        ("vxlan", of_leaf(map(vxlan, origin))),
        ("sag", sag.and_then(of_leaf)),
        ("bgp", Some(map(bgp, origin))),
    ];
    Some(map(variables, origin))
}

/// The VLANs that a switch's own variables declare. A mistake in them is for the reader to report.
fn own_vlans(host: Host<'_>) -> Vec<Vid> {
    let Ok(Some(Value { kind: Kind::List(items), .. })) = host.get("vlans") else { return Vec::new() };
    let ranges = items.iter().filter_map(|item| VlanRanges::read(item.get("vid")?, &mut Reader::default()));
    ranges.flat_map(|ranges| ranges.each().collect::<Vec<_>>()).collect()
}

/// The VRFs that a switch's own variables use, as a border's do.
fn named_vrfs(host: Host<'_>, sections: &[&str]) -> BTreeSet<String> {
    fn collect(value: &Value, found: &mut BTreeSet<String>) {
        found.extend(value.get("vrf").and_then(Value::as_scalar).map(|name| name.text().trim().to_owned()));
        match &value.kind {
            Kind::List(items) => items.iter().for_each(|item| collect(item, found)),
            Kind::Map(entries) => entries.iter().for_each(|(_, item)| collect(item, found)),
            _ => {}
        }
    }
    let mut found = BTreeSet::new();
    for section in sections {
        host.get(section).ok().flatten().inspect(|value| collect(value, &mut found));
    }
    found
}

/// The items of a switch's lists.
#[derive(Default)]
struct Parts {
    ports: Vec<Value>,
    portchannels: Vec<Value>,
    /// The port channels that the other half has too.
    shared: Vec<Value>,
    /// The members of each network.
    members: BTreeMap<Vid, Vec<Value>>,
    vlans: Vec<Value>,
    interfaces: Vec<Value>,
    vrfs: Vec<Value>,
    maps: Vec<Value>,
    gateways: Vec<Value>,
    peers: Vec<Value>,
}

impl Parts {
    fn attach(&mut self, layout: &Layout, place: &Place, server: &Attachment) {
        let (group, origin) = (&layout.design.servers[server.group], &server.host.origin);
        let own: Vec<_> = server.ports.iter().filter(|end| end.switch == **place.name).collect();
        let (names, mtu) = (own.iter().map(|end| text(&end.port, &end.origin)), group.mtu.as_ref().map(copy));
        let is_bundle = server.ports.len() > 1;
        for name in names.clone() {
            let entries =
                [("name", Some(name)), ("host", Some(copy(&server.host))), ("mtu", mtu.clone().filter(|_| !is_bundle))];
            self.ports.push(map(entries, origin));
        }
        let Some(mut link) = names.clone().next() else { return };
        if is_bundle {
            link = text(bundle_name(layout, server), origin);
            self.portchannels.push(map(
                [("name", Some(link.clone())), ("members", Some(list(names, origin))), ("mtu", mtu)],
                origin,
            ));
            self.shared.extend((own.len() < server.ports.len()).then(|| link.clone()));
        }
        for (vid, origin, is_tagged) in group.vlans() {
            let untagged = || map([("port", Some(link.clone())), ("mode", Some(text("untagged", origin)))], origin);
            self.members.entry(vid).or_default().push(if is_tagged { link.clone() } else { untagged() });
        }
    }

    /// Returns `mclag`.
    fn pair_with(
        &mut self,
        layout: &Layout,
        pair: &Pair,
        [place, mate]: [&Place; 2],
        named_vrfs: &BTreeSet<String>,
    ) -> Value {
        let (origin, link) = (&pair.leaves.origin, Some(text(PEER_LINK, &pair.peer_link.origin)));
        for port in pair.peer_link.iter() {
            let peer = text(format_args!("{}:{}", *mate.name, **port), &port.origin);
            self.ports.push(map([("name", Some(copy(port))), ("peer", Some(peer))], &port.origin));
        }
        let mtu = layout.design.mtu.as_ref().map(copy);
        self.portchannels
            .push(map([("name", link.clone()), ("members", copies(&pair.peer_link)), ("mtu", mtu)], origin));
        // The other leaves send to the common VTEP, so either half may get any server's traffic.
        for (vid, ..) in mate.servers.iter().flat_map(|server| layout.design.servers[server.group].vlans()) {
            self.members.entry(vid).or_default();
        }

        let usual = IpNet::new_assert([10, 255, 255, 254].into(), 31);
        let network = pair.keepalive.as_ref().map_or(usual, |network| ***network);
        let mut addresses: Vec<_> = network.hosts().take(2).collect();
        if *place.id > *mate.id {
            addresses.reverse();
        }
        let [ours, theirs] = [0, 1].map(|index| addresses.get(index).map(|address| text(address, origin)));
        let own = addresses.first().map(|address| text(format_args!("{address}/{}", network.prefix_len()), origin));
        let vid = Some(pair.keepalive_vid.as_ref().map_or_else(|| text(KEEPALIVE_VID, origin), copy));
        // A half that loses its uplinks reaches the fabric through the other. FRR ignores EVPN's routes to its own VTEP, so
        // what only one half reaches in a VRF needs a peering in that VRF.
        let borders = layout.design.tenants.iter().filter(|tenant| named_vrfs.contains(tenant.name.as_str()));
        let borders: Vec<_> =
            borders.filter_map(|tenant| Some((copy(tenant.peer_vid.as_ref()?), copy(&tenant.name)))).collect();
        let peerings = borders.iter().map(|(vid, vrf)| (Some(vid.clone()), Some(vrf.clone())));
        for (vid, vrf) in [(vid.clone(), None)].into_iter().chain(peerings) {
            let families = ["ipv4_unicast", if vrf.is_some() { "ipv6_unicast" } else { "l2vpn_evpn" }];
            let peer = [
                ("address", theirs.clone()),
                ("remote_as", Some(text("internal", origin))),
                ("vrf", vrf.clone()),
                ("address_families", Some(list(families.map(|family| text(family, origin)), origin))),
                ("next_hop_self", Some(text(true, origin))),
            ];
            self.peers.push(map(peer, origin));
            self.vlans.push(map([("vid", vid.clone()), ("members", Some(list(link.clone(), origin)))], origin));
            self.interfaces
                .push(map([("vid", vid), ("vrf", vrf), ("ipaddr_list", Some(list(own.clone(), origin)))], origin));
        }

        let [a, b, c, d] = pair.vtep.octets();
        let mclag = [
            ("peer_link", link),
            ("keepalive_vid", vid),
            ("unique_vids", Some(list(borders.into_iter().map(|(vid, _)| vid), origin))),
            ("source_ip", ours),
            ("peer_ip", theirs),
            ("system_mac", Some(text(format_args!("02:1a:{a:02x}:{b:02x}:{c:02x}:{d:02x}"), &pair.vtep.origin))),
            ("members", Some(list(std::mem::take(&mut self.shared), origin))),
        ];
        map(mclag, origin)
    }

    fn overlay(&mut self, layout: &Layout, named_vrfs: &BTreeSet<String>, is_paired: bool) {
        let (design, mut tenants) = (&layout.design, BTreeSet::new());
        for (vid, mut members) in std::mem::take(&mut self.members) {
            let Some(segment) = layout.networks.get(&vid) else { continue };
            let network = layout.network(*segment);
            let (origin, vid) = (&network.vid.origin, Some(text(vid, &network.vid.origin)));
            members.extend(is_paired.then(|| text(PEER_LINK, origin)));
            let vlan = [
                ("vid", vid.clone()),
                ("members", Some(list(members, origin))),
                ("dhcp_servers", copies(&network.dhcp_servers)),
                ("description", network.description.as_ref().map(copy)),
            ];
            self.vlans.push(map(vlan, origin));
            self.maps.push(map([("vid", vid.clone()), ("vni", Some(text(segment.vni, &network.vni.origin)))], origin));
            let Some(tenant) = segment.tenant.filter(|_| !network.gateways.is_empty()) else { continue };
            tenants.insert(tenant);
            let advertises =
                network.router_advertisements.as_ref().filter(|flag| ***flag).map(|flag| map([], &flag.origin));
            let vrf = Some(copy(&design.tenants[tenant].name));
            self.interfaces
                .push(map([("vid", vid.clone()), ("vrf", vrf), ("router_advertisements", advertises)], origin));
            self.gateways.push(map([("vid", vid), ("ipaddr_list", copies(&network.gateways))], origin));
        }
        let is_needed = |(index, tenant): &(usize, &super::variables::Tenant)| {
            tenants.contains(index) || named_vrfs.contains(tenant.name.as_str())
        };
        for (_, tenant) in design.tenants.iter().enumerate().filter(is_needed) {
            let ([vid, vni, name], origin) =
                ([copy(&tenant.vid), copy(&tenant.vni), copy(&tenant.name)].map(Some), &tenant.name.origin);
            self.vrfs.push(map([("name", name.clone()), ("vni", vni.clone())], origin));
            // Only then does iccpd give both halves one router MAC.
            let members = is_paired.then(|| list([text(PEER_LINK, origin)], origin));
            self.vlans.push(map([("vid", vid.clone()), ("members", members)], origin));
            self.interfaces.push(map([("vid", vid.clone()), ("vrf", name)], origin));
            self.maps.push(map([("vid", vid), ("vni", vni)], origin));
        }
    }
}

/// It is numbered after the server's lowest port on the leaf with the lower id, so both halves agree.
fn bundle_name(layout: &Layout, server: &Attachment) -> String {
    let numbered = server.ports.iter().filter_map(|end| {
        let (leaf, port) = (layout.switches.get(&end.switch)?, end.port.strip_prefix("Ethernet")?.parse::<u32>().ok()?);
        Some(if layout.mate(leaf).is_some_and(|mate| *mate.id < *leaf.id) { SECOND_HALF + port } else { port })
    });
    format!("PortChannel{}", numbered.min().unwrap_or_default() + 1)
}
