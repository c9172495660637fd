//! Drafts the peers of `bgp`, and `bfd`.
//!
//! A variable holds for all of a peer's families, so a setting that differs between them is left to `frr_extra`.

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::bgp::Instance;
use super::fields::{is_canonical, natural, switch, texts};
use super::lines::{EVPN, FAMILIES, IPV4, IPV6, after, has, in_family, inside, value};
use crate::configdb::{ConfigDb, interface_table};
use crate::frr::FrrConfig;
use crate::import::takeover::runs_frrcfgd;
use crate::import::yaml::{Map, Node};
use crate::intent::{DENY_ALL, FABRIC_GROUP};
use crate::sections::bfd::PROFILE;

/// Glebe's own profile, where a variable may ask for BFD: that switches frrcfgd on.
pub fn bfd(running: &FrrConfig, db: &ConfigDb) -> Option<Node> {
    let profile = inside(inside(running, "bfd")?, &format!("profile {PROFILE}")).filter(|_| runs_frrcfgd(db))?;
    let interval = value(profile, "transmit-interval ").filter(|it| value(profile, "receive-interval ") == Some(it));
    let timers = Map::default()
        .with("interval", interval.and_then(Node::number))
        .with("multiplier", value(profile, "detect-multiplier ").and_then(Node::number));
    Some(Node::Map(timers))
}

/// A peer or a group in its instance.
#[derive(Clone, Copy)]
struct Peer<'a> {
    name: &'a str,
    block: &'a FrrConfig,
}

impl<'a> Peer<'a> {
    fn has(self, setting: &str) -> bool {
        has(self.block, &format!("neighbor {} {setting}", self.name))
    }

    fn value(self, setting: &str) -> Option<&'a str> {
        value(self.block, &format!("neighbor {} {setting} ", self.name))
    }

    fn settings_in(self, family: &str) -> Vec<&'a str> {
        in_family(self.block, family, &format!("neighbor {} ", self.name))
    }

    /// The settings that it has in each of `families`.
    fn settings_in_all(self, families: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let shared = |mut all: Vec<&'a str>, next: Vec<&'a str>| {
            all.retain(|setting| next.contains(setting));
            all
        };
        families.map(|family| self.settings_in(family)).reduce(shared).unwrap_or_default()
    }

    /// What it exchanges, beside what it has from a group.
    fn families(self) -> Vec<&'static str> {
        let has_ipv4_unasked = !has(self.block, "no bgp default ipv4-unicast")
            && self.value("peer-group").is_none()
            && in_family(self.block, IPV4, &format!("no neighbor {} activate", self.name)).is_empty();
        let is_active = |it: &&str| self.settings_in(it).contains(&"activate") || (*it == IPV4 && has_ipv4_unasked);
        FAMILIES.into_iter().filter(is_active).collect()
    }

    fn is_filtered(self, direction: &str) -> bool {
        let filters = |setting: &str| match setting.split(' ').collect::<Vec<_>>()[..] {
            ["route-map" | "prefix-list" | "filter-list" | "distribute-list", _, way] => way == direction,
            _ => false,
        };
        FAMILIES.iter().flat_map(|family| self.settings_in(family)).any(filters)
    }

    /// What stands between `start` and `end` in the lines that name it as their group.
    fn joiners(self, start: &str, end: &str) -> Vec<&'a str> {
        let end = format!("{end} peer-group {}", self.name);
        after(self.block, start).into_iter().filter_map(|rest| rest.strip_suffix(&end)).collect()
    }
}

/// The peers of one switch, as far as they are drafted.
pub struct Peers<'a> {
    db: &'a ConfigDb,
    asn: &'a str,
    /// Whether FRR itself exchanges nothing with an external peer that has no policy.
    requires_policy: bool,
    has_bfd_profile: bool,
    /// The variables have a group's name once, whatever its VRF.
    names: HashSet<&'a str>,
    pub groups: Vec<Node>,
    pub neighbors: Vec<Node>,
}

impl<'a> Peers<'a> {
    pub fn new(running: &FrrConfig, db: &'a ConfigDb, asn: &'a str, requires_policy: bool) -> Self {
        let (has_bfd_profile, names) = (bfd(running, db).is_some(), HashSet::new());
        Self { db, asn, requires_policy, has_bfd_profile, names, groups: Vec::new(), neighbors: Vec::new() }
    }

    /// Adds `fabric_ports`, if their group is like the one that Glebe makes.
    pub fn fabric(&mut self, bgp: Map, instance: Instance<'a>) -> Map {
        let group = Peer { name: FABRIC_GROUP, block: instance.block };
        let (ports, families) = (self.interfaces(group), group.families());
        let is_ours = group.has("remote-as external")
            && group.value("timers").is_some_and(|timers| timers.starts_with(char::is_numeric))
            && families.contains(&IPV4);
        if ports.is_empty() || !is_ours {
            return bgp;
        }
        self.names.insert(FABRIC_GROUP);
        let everywhere = group.settings_in_all(families.iter().copied());
        let allowance = everywhere.iter().find_map(|setting| setting.strip_prefix("allowas-in"));
        bgp.with("fabric_ports", texts(ports))
            .with("fabric_af", texts(families.iter().copied().filter(|name| *name != IPV4)))
            .with("fabric_bfd", self.bfd(group))
            .with("allowas_in", allowance.and_then(|it| Node::number(if it.is_empty() { "3" } else { it.trim() })))
    }

    /// Adds the groups and the numbered peers of one instance.
    pub fn add(&mut self, Instance { vrf, block }: Instance<'a>) {
        let (lines, mut groups) = (after(block, "neighbor "), Vec::new());
        for name in lines.iter().filter_map(|rest| rest.strip_suffix(" peer-group")) {
            let group = Peer { name, block };
            if !group.families().is_empty() && self.names.insert(name) {
                self.groups.extend(self.group(group, vrf));
                groups.push(group);
            }
        }
        let mut seen = HashSet::new();
        let names = lines.iter().filter_map(|rest| rest.split(' ').next());
        for name in names.filter(|name| is_canonical::<IpAddr>(name) && seen.insert(*name)) {
            let peer = Peer { name, block };
            let group = groups.iter().find(|group| peer.value("peer-group") == Some(group.name));
            self.neighbors.extend(match group {
                Some(group) => self.member(peer, *group),
                None => self.neighbor(peer, vrf),
            });
        }
    }

    fn group(&self, group: Peer<'a>, vrf: Option<&str>) -> Option<Node> {
        let (families, has_as) = (group.families(), group.value("remote-as").is_some());
        let mut ranges = group.joiners("bgp listen range ", "");
        ranges.retain(|range| has_as && is_canonical::<IpNet>(range));
        let members = group.joiners("neighbor ", "");
        let is_implied = families == [IPV4] && !ranges.iter().chain(&members).any(|it| it.contains(':'));
        let is_external = members.iter().chain([&group.name]).any(|name| self.is_external(Peer { name, ..group }));
        let named = Map::default()
            .needs("name", Node::text(group.name))
            .needs("vrf", vrf.map(Node::text))
            .needs("address_families", texts(families.iter().copied()).filter(|_| !is_implied));
        self.settings(named, group, &families)
            .needs("unfiltered", self.unfiltered(group).filter(|_| is_external))
            .with("listen", texts(ranges))
            .with("interfaces", texts(self.interfaces(group)).filter(|_| has_as))
            .node()
    }

    fn member(&self, peer: Peer<'a>, group: Peer<'a>) -> Option<Node> {
        let (inherited, mut own) = (group.families(), peer.families());
        own.retain(|family| !inherited.contains(family));
        let named = Map::default()
            .needs("address", Node::text(peer.name))
            .needs("peer_group", Node::text(group.name))
            .needs("address_families", texts(own.iter().copied()));
        self.settings(named, peer, &[own, inherited].concat()).node()
    }

    fn neighbor(&self, peer: Peer<'a>, vrf: Option<&str>) -> Option<Node> {
        let families = Some(peer.families()).filter(|all| !all.is_empty() && peer.value("remote-as").is_some())?;
        let is_implied = families == [if peer.name.contains(':') { IPV6 } else { IPV4 }];
        let named = Map::default()
            .needs("address", Node::text(peer.name))
            .needs("vrf", vrf.map(Node::text))
            .needs("address_families", texts(families.iter().copied()).filter(|_| !is_implied));
        let unfiltered = self.unfiltered(peer).filter(|_| self.is_external(peer));
        self.settings(named, peer, &families).needs("unfiltered", unfiltered).node()
    }

    /// Adds what a peer and a group both have.
    fn settings(&self, named: Map, peer: Peer<'a>, families: &[&'a str]) -> Map {
        let everywhere = peer.settings_in_all(families.iter().copied());
        let unicast = peer.settings_in_all(families.iter().copied().filter(|family| *family != EVPN));
        let map = |way| everywhere.iter().find_map(|it| it.strip_prefix("route-map ")?.strip_suffix(way));
        let map = |way| map(way).filter(|name| *name != DENY_ALL);
        let limit = unicast.iter().find_map(|setting| Node::number(setting.strip_prefix("maximum-prefix ")?));
        let keepalive = peer.value("timers").and_then(|timers| timers.split_once(' ')).filter(|(keepalive, hold)| {
            keepalive.parse::<u16>().is_ok_and(|seconds| hold.parse() == Ok(3 * u32::from(seconds)))
        });
        let source = peer.value("update-source").filter(|source| source.parse::<IpAddr>().is_err());
        named
            .needs("remote_as", peer.value("remote-as").map(|asn| Node::number(asn).unwrap_or(Node::text(asn))))
            .with("route_map_in", map(" in").map(Node::text))
            .with("route_map_out", map(" out").map(Node::text))
            .with("maximum_prefixes", limit)
            .with("default_originate", switch(unicast.contains(&"default-originate")))
            .with("next_hop_self", switch(unicast.contains(&"next-hop-self")))
            .with("bfd", self.bfd(peer))
            .with("keepalive", keepalive.and_then(|(seconds, _)| Node::number(seconds)))
            .with("ebgp_multihop", peer.value("ebgp-multihop").filter(|hops| *hops != "255").and_then(Node::number))
            .with("update_source", source.map(Node::text))
            .with("password", peer.value("password").map(Node::text))
            .with("shutdown", switch(peer.has("shutdown")))
            .with("description", peer.value("description").map(Node::text))
    }

    /// A group's unnumbered peers, where the interface has the row that the variables would give it.
    fn interfaces(&self, group: Peer<'a>) -> Vec<&'a str> {
        let mut names = group.joiners("neighbor ", " interface");
        names.retain(|name| self.db.get(interface_table(name), name, "ipv6_use_link_local_only") == Some("enable"));
        names.sort_by_key(|name| natural(name));
        names
    }

    fn is_external(&self, peer: Peer<'_>) -> bool {
        peer.value("remote-as").is_some_and(|asn| asn != "internal" && asn != self.asn)
    }

    fn unfiltered(&self, peer: Peer<'_>) -> Option<Node> {
        switch(!(self.requires_policy || (peer.is_filtered("in") && peer.is_filtered("out"))))
    }

    fn bfd(&self, peer: Peer<'_>) -> Option<Node> {
        let has_profile = !self.has_bfd_profile || peer.value("bfd profile") == Some(PROFILE);
        switch(peer.has("bfd") && has_profile && runs_frrcfgd(self.db))
    }
}
