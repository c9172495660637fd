//! The FRR lines that an intent declares.
//!
//! Invariant: each is written as `show running-config` prints it, and none restates a default. Any other line would be
//! taken for a change that FRR has not made.

use std::net::IpAddr;

use super::BANNER;
use crate::frr::FrrConfig;
use crate::intent::{Bgp, Family, Intent, Neighbor, StaticRoute, Vrf};

/// The peer group of the unnumbered peers.
const FABRIC: &str = "FABRIC";

/// The text of `frr.conf`.
pub fn file(config: &FrrConfig) -> String {
    format!("{BANNER}{}", config.to_text())
}

/// Writes the lines into `config`, whose `frr defaults` line says which of them go without saying.
pub fn write(intent: &Intent, config: &mut FrrConfig) {
    let vrfs = || intent.vrfs.iter().flatten();
    for vrf in vrfs().filter(|_| intent.bgp.is_some()) {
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
    if let Some(bgp) = intent.bgp.as_deref() {
        let is_datacenter = config.lines().any(|(line, _)| line == "frr defaults datacenter");
        let speaker = Speaker { intent, bgp, is_datacenter };
        speaker.fabric(config);
        vrfs().filter(|vrf| vrf.vni.is_some()).for_each(|vrf| speaker.tenant(vrf, config));
        bgp.neighbors.iter().for_each(|peer| speaker.neighbor(peer, config));
    }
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

fn family(instance: &mut FrrConfig, family: Family) -> &mut FrrConfig {
    instance.add(match family {
        Family::Ipv4 => "address-family ipv4 unicast",
        Family::Ipv6 => "address-family ipv6 unicast",
        Family::Evpn => "address-family l2vpn evpn",
    })
}

fn unicast(address: IpAddr) -> Family {
    if address.is_ipv4() { Family::Ipv4 } else { Family::Ipv6 }
}

struct Speaker<'a> {
    intent: &'a Intent,
    bgp: &'a Bgp,
    is_datacenter: bool,
}

impl Speaker<'_> {
    fn instance<'c>(&self, vrf: Option<&str>, config: &'c mut FrrConfig) -> &'c mut FrrConfig {
        let suffix = vrf.map(|vrf| format!(" vrf {vrf}")).unwrap_or_default();
        let instance = config.add(format!("router bgp {}{suffix}", *self.bgp.asn));
        if let Some(id) = self.intent.router_id.as_deref() {
            instance.add(format!("bgp router-id {id}"));
        }
        instance
    }

    /// An instance that has peers.
    fn peering<'c>(&self, vrf: Option<&str>, config: &'c mut FrrConfig) -> &'c mut FrrConfig {
        let instance = self.instance(vrf, config);
        if !self.is_datacenter {
            instance.add("bgp log-neighbor-changes");
            instance.add("no bgp ebgp-requires-policy");
        }
        instance.add("no bgp default ipv4-unicast");
        instance.add("bgp bestpath as-path multipath-relax");
        instance
    }

    fn fabric(&self, config: &mut FrrConfig) {
        let (bgp, instance) = (self.bgp, self.peering(None, config));
        if let Some(id) = self.intent.router_id.as_deref() {
            family(instance, Family::Ipv4).add(format!("network {id}/32"));
        }
        for network in &bgp.networks {
            family(instance, unicast(network.addr())).add(format!("network {network}"));
        }
        if !bgp.fabric_ports.is_empty() {
            for setting in ["peer-group", "remote-as external", "timers 3 9"] {
                instance.add(format!("neighbor {FABRIC} {setting}"));
            }
            for port in &bgp.fabric_ports {
                instance.add(format!("neighbor {} interface peer-group {FABRIC}", **port));
            }
            for exchanged in [Family::Ipv4].iter().chain(&bgp.fabric_af) {
                let block = family(instance, *exchanged);
                block.add(format!("neighbor {FABRIC} activate"));
                if let Some(count) = bgp.allowas_in {
                    let count = if count.0 == 3 { String::new() } else { format!(" {count}") };
                    block.add(format!("neighbor {FABRIC} allowas-in{count}"));
                }
            }
        }
        if self.intent.is_vtep() {
            family(instance, Family::Evpn).add("advertise-all-vni");
        }
    }

    /// Announces a VRF's own networks to the other leaves.
    fn tenant(&self, vrf: &Vrf, config: &mut FrrConfig) {
        let intent = self.intent;
        let is_ours = |name: Option<&_>| name == Some(&*vrf.name);
        let vlans = intent
            .vlan_interfaces
            .iter()
            .flatten()
            .filter(|it| is_ours(it.vrf.as_deref()))
            .flat_map(|it| &it.ipaddr_list);
        let links =
            intent.interfaces.iter().flatten().filter(|it| is_ours(it.vrf.as_deref())).flat_map(|it| &it.ipaddr_list);
        let gateways =
            intent.sag.iter().flat_map(|sag| sag.addresses()).filter(|(vid, _)| is_ours(intent.vrf_of(*vid)));
        let has_ipv6 =
            vlans.chain(links).chain(gateways.map(|(_, address)| address)).any(|address| address.addr().is_ipv6());

        let instance = self.instance(Some(&vrf.name), config);
        let exchanged = [(Family::Ipv4, "ipv4"), (Family::Ipv6, "ipv6")];
        let exchanged = || exchanged.into_iter().filter(|(exchanged, _)| has_ipv6 || *exchanged == Family::Ipv4);
        for (exchanged, _) in exchanged() {
            family(instance, exchanged).add("redistribute connected");
        }
        for (_, word) in exchanged() {
            family(instance, Family::Evpn).add(format!("advertise {word} unicast"));
        }
    }

    fn neighbor(&self, peer: &Neighbor, config: &mut FrrConfig) {
        let instance = self.peering(peer.vrf.as_ref().map(|vrf| vrf.as_str()), config);
        let description = peer.description.as_ref().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        let settings = [
            Some(format!("remote-as {}", peer.remote_as)),
            description.map(|text| format!("description {text}")),
            peer.password.as_ref().map(|password| format!("password {password}")),
            peer.update_source.as_deref().map(|source| format!("update-source {source}")),
        ];
        for setting in settings.into_iter().flatten() {
            instance.add(format!("neighbor {} {setting}", *peer.address));
        }
        let own = [unicast(*peer.address)];
        for exchanged in if peer.address_families.is_empty() { &own[..] } else { &peer.address_families } {
            family(instance, *exchanged).add(format!("neighbor {} activate", *peer.address));
        }
    }
}
