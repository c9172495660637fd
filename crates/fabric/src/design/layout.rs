//! A design, checked and sorted by switch.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr};

use glebe_core::text::suggest;
use glebe_inventory::{Diagnostic, Origin};

use super::variables::{Design, Network, Server};
use crate::check::{Report, once, repeats};
use crate::intent::{At, Endpoint, HostName, Number, Vid};

pub(super) const KEEPALIVE_VID: Vid = Number(4094);
const MOST_VNI: u32 = 16_777_215;

pub(super) struct Layout {
    pub design: Design,
    pub switches: HashMap<String, Place>,
    pub networks: HashMap<Vid, Segment>,
    pub secrets: Vec<String>,
}

/// What the design says of one switch.
pub(super) struct Place {
    pub name: At<HostName>,
    pub id: At<u32>,
    pub is_leaf: bool,
    /// Its index in `pairs`, and the other half.
    pub pair: Option<(usize, String)>,
    /// Its own end of each cable, and the other.
    pub links: Vec<[At<Endpoint>; 2]>,
    pub servers: Vec<Attachment>,
}

/// One server on one leaf.
#[derive(Clone)]
pub(super) struct Attachment {
    pub host: At<HostName>,
    /// Its index in `servers`.
    pub group: usize,
    /// On both halves, if it is on both.
    pub ports: Vec<At<Endpoint>>,
}

/// One VLAN of a network.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub tenant: Option<usize>,
    index: usize,
    pub vni: u32,
}

impl Server {
    /// Its VLANs, each with where it is named and whether it is tagged.
    pub fn vlans(&self) -> impl Iterator<Item = (Vid, &Origin, bool)> {
        let ranges = self.tagged.iter().flat_map(|tagged| &tagged.0);
        let tagged = ranges.flat_map(|ranges| ranges.each().map(|vid| (vid, &ranges.origin, true)));
        self.untagged.iter().map(|vid| (**vid, &vid.origin, false)).chain(tagged)
    }
}

impl Layout {
    /// `hosts` are those that have this design.
    pub fn of(design: Design, hosts: HashSet<&str>, problems: &mut Vec<Diagnostic>) -> Self {
        let (mut switches, mut report) = (HashMap::new(), Report::default());
        let tiers = [(&design.spines, false), (&design.leaves, true)];
        let all =
            || tiers.iter().flat_map(|(tier, is_leaf)| tier.0.iter().map(move |(name, it)| (name, &it.id, *is_leaf)));
        once(&mut report, "switch", all().map(|(name, ..)| name));
        once(&mut report, "id", all().map(|(_, id, _)| id));
        for (name, id, is_leaf) in all() {
            if !hosts.contains(name.as_str()) {
                let message = format!("{} is not among the switches that have this `fabric`", **name);
                report.error(&name.origin, message, suggest(name, hosts.iter().copied()));
            }
            let id = At { value: id.0, origin: id.origin.clone() };
            let place = Place { name: name.clone(), id, is_leaf, pair: None, links: Vec::new(), servers: Vec::new() };
            switches.insert(name.to_string(), place);
        }
        let mut layout = Self { design, switches, networks: HashMap::new(), secrets: Vec::new() };
        layout.numbers(&mut report);
        layout.pair_up(&mut report);
        layout.cable(&mut report);
        layout.index_networks(&mut report);
        layout.attach_servers(&mut report);
        layout.one_job_for_each_port(&mut report);
        problems.append(&mut report.0);
        layout
    }

    pub fn router_id(&self, place: &Place) -> Option<Ipv4Addr> {
        let IpAddr::V4(first) = self.design.loopbacks.addr() else { return None };
        let address = Ipv4Addr::from_bits(first.to_bits().checked_add(*place.id)?);
        self.design.loopbacks.contains(&IpAddr::V4(address)).then_some(address)
    }

    pub fn mate(&self, place: &Place) -> Option<&Place> {
        self.switches.get(&place.pair.as_ref()?.1)
    }

    pub fn network(&self, segment: Segment) -> &Network {
        &segment.tenant.map_or(&self.design.networks, |tenant| &self.design.tenants[tenant].networks)[segment.index]
    }

    /// In the order of the design.
    fn places(&self) -> impl Iterator<Item = &Place> {
        self.design
            .spines
            .0
            .iter()
            .chain(&self.design.leaves.0)
            .filter_map(|(name, _)| self.switches.get(name.as_str()))
    }

    fn numbers(&self, report: &mut Report) {
        let (loopbacks, asn) = (&self.design.loopbacks, &self.design.asn);
        if loopbacks.addr().is_ipv6() {
            return report.error(&loopbacks.origin, "a router id is an IPv4 address", "Name an IPv4 network.");
        }
        for place in self.places() {
            if self.router_id(place).is_none() {
                let message = format!("{} has no address for id {}", **loopbacks, *place.id);
                report.error(&place.id.origin, message, "Choose a lower id, or a larger `loopbacks`.");
            }
            if place.is_leaf && asn.leaves.0.checked_add(*place.id).is_none_or(|own| own == asn.spines.0) {
                let message = format!("id {} gives {} the spines' AS, or none at all", *place.id, *place.name);
                report.error(&place.id.origin, message, "Choose another id, or another `asn.leaves`.");
            }
        }
        once(report, "VTEP", self.design.pairs.iter().map(|pair| &pair.vtep));
        let owners: HashMap<_, _> = self.places().filter_map(|place| Some((self.router_id(place)?, place))).collect();
        for (vtep, owner) in self.design.pairs.iter().filter_map(|pair| Some((&pair.vtep, owners.get(&*pair.vtep)?))) {
            let message = format!("{} is the router id of {}", **vtep, *owner.name);
            report.clash(&owner.id.origin, &vtep.origin, message, "Give the pair an address of its own.");
        }
    }

    fn knows(&self, name: &str, origin: &Origin, must_be_leaf: bool, report: &mut Report) -> bool {
        let fits = |place: &Place| place.is_leaf || !must_be_leaf;
        let is_known = self.switches.get(name).is_some_and(fits);
        if !is_known {
            let tiers = if must_be_leaf { "`fabric.leaves`" } else { "`fabric.spines` or `fabric.leaves`" };
            let choices = self.places().filter(|place| fits(place)).map(|place| place.name.as_str());
            report.error(origin, format!("{name} is not in {tiers}"), suggest(name, choices));
        }
        is_known
    }

    fn pair_up(&mut self, report: &mut Report) {
        once(report, "the pair of", self.design.pairs.iter().flat_map(|pair| pair.leaves.iter()));
        for (index, pair) in self.design.pairs.iter().enumerate() {
            if pair.peer_link.is_empty() {
                report.error(&pair.peer_link.origin, "a pair needs a peer link", "Name at least one port.");
            }
            if let Some(net) = pair.keepalive.as_ref().filter(|net| net.addr().is_ipv6() || net.prefix_len() > 31) {
                report.error(&net.origin, "`keepalive` needs two IPv4 addresses", "Name a network such as a /31.");
            }
            let [one, other] = &pair.leaves[..] else {
                report.error(&pair.leaves.origin, "a pair has two leaves", "Write `leaves: [Leaf01, Leaf02]`.");
                continue;
            };
            if [one, other].map(|name| self.knows(name, &name.origin, true, report)) == [true, true] {
                for (ours, theirs) in [(one, other), (other, one)] {
                    self.switches.entry(ours.to_string()).and_modify(|it| it.pair = Some((index, theirs.to_string())));
                }
            }
        }
    }

    fn cable(&mut self, report: &mut Report) {
        for link in &self.design.links {
            let [one, other] = &link[..] else {
                report.error(
                    &link.origin,
                    "a link has two ends",
                    "Write it as `[Leaf01:Ethernet64, Spine01:Ethernet0]`.",
                );
                continue;
            };
            if [one, other].map(|end| self.knows(&end.switch, &end.origin, false, report)) != [true, true] {
                continue;
            }
            let [ours, theirs] = [one, other].map(|end| &self.switches[&end.switch]);
            let is_mate = ours.pair.as_ref().is_some_and(|(_, mate)| *mate == other.switch);
            if one.switch == other.switch || is_mate || !(ours.is_leaf || theirs.is_leaf) {
                let message = format!("{} and {} have one AS, so this link cannot peer", one.switch, other.switch);
                report.error(
                    &link.origin,
                    message,
                    "Link a leaf to a spine. The halves of a pair have their `peer_link`.",
                );
            }
            for (ours, theirs) in [(one, other), (other, one)] {
                self.switches.entry(ours.switch.clone()).and_modify(|it| it.links.push([ours.clone(), theirs.clone()]));
            }
        }
        for place in self.places().filter(|place| place.links.is_empty() && self.switches.len() > 2) {
            report.warning(
                &place.name.origin,
                format!("{} has no link to another switch", *place.name),
                "Add its cables to `links`.",
            );
        }
    }

    fn index_networks(&mut self, report: &mut Report) {
        let design = &self.design;
        once(report, "tenant", design.tenants.iter().map(|tenant| &tenant.name));
        let mut vids: Vec<_> = design.tenants.iter().map(|tenant| (tenant.vid.0, &tenant.vid.origin)).collect();
        vids.extend(design.tenants.iter().flat_map(|tenant| &tenant.peer_vid).map(|vid| (vid.0, &vid.origin)));
        let mut vnis: Vec<_> = design.tenants.iter().map(|tenant| (tenant.vni.0, &tenant.vni.origin)).collect();
        let lists = design.tenants.iter().enumerate().map(|(index, tenant)| (Some(index), &tenant.networks));
        for (tenant, networks) in lists.chain([(None, &design.networks)]) {
            for (index, network) in networks.iter().enumerate() {
                check_network(network, tenant.is_some(), design.gwmac.is_some(), report);
                let first = network.vid.each().min().map_or(0, |vid| vid.0);
                if network.vid.each().any(|vid| network.vni.0 + vid.0 - first > MOST_VNI) {
                    report.error(&network.vni.origin, format!("these VNIs would pass {MOST_VNI}"), "Start lower.");
                }
                for vid in network.vid.each() {
                    let vni = network.vni.0 + vid.0 - first;
                    vids.push((vid.0, &network.vid.origin));
                    vnis.push((vni, &network.vni.origin));
                    if self.networks.insert(vid, Segment { tenant, index, vni }).is_some() {
                        break;
                    }
                }
            }
        }
        design.tenants.iter().for_each(|tenant| check_subnets(&tenant.networks, report));
        let taken: HashMap<_, _> = vids.iter().copied().collect();
        for pair in &design.pairs {
            let (vid, origin) =
                pair.keepalive_vid.as_ref().map_or((KEEPALIVE_VID, &pair.leaves.origin), |it| (**it, &it.origin));
            if let Some(first) = taken.get(&vid.0) {
                report.clash(
                    first,
                    origin,
                    format!("this pair talks in VLAN {vid}"),
                    "Give it another `keepalive_vid`.",
                );
            }
        }
        for (what, numbers) in [("VLAN", vids), ("VNI", vnis)] {
            for (first, second) in repeats(numbers.iter(), |(number, _)| *number) {
                report.clash(
                    first.1,
                    second.1,
                    format!("{what} {} is declared twice", second.0),
                    "Each is used once in a fabric.",
                );
            }
        }
    }

    fn attach_servers(&mut self, report: &mut Report) {
        for (group, server) in self.design.servers.iter().enumerate() {
            if server.ports.is_empty() == server.hosts.0.is_empty() {
                report.error(
                    &server.origin,
                    format!("{} needs either `ports` or `hosts`", *server.name),
                    "`hosts` is for a group.",
                );
            }
            if let Some((vid, origin, _)) = server.vlans().find(|(vid, ..)| !self.networks.contains_key(vid)) {
                report.error(
                    origin,
                    format!("no network has VLAN {vid}"),
                    "Add it to a tenant's `networks`, or to `fabric.networks`.",
                );
            }
            let vlans: Vec<_> = server.vlans().take(2 * 4094).collect();
            if let Some((first, second)) = repeats(vlans.iter(), |(vid, ..)| *vid).first() {
                report.clash(
                    first.1,
                    second.1,
                    format!("{} has VLAN {} twice", *server.name, second.0),
                    "Keep one of them.",
                );
            }
            let hosts = server.hosts.0.iter().map(|(name, ports)| (name, ports)).chain([(&server.name, &server.ports)]);
            for (host, ports) in hosts {
                let Some(first) = ports.first() else { continue };
                if ports.iter().filter(|end| !self.knows(&end.switch, &end.origin, true, report)).count() > 0 {
                    continue;
                }
                let mate = self.switches[&first.switch].pair.as_ref().map(|(_, mate)| mate.clone());
                if let Some(stray) =
                    ports.iter().find(|end| end.switch != first.switch && Some(&end.switch) != mate.as_ref())
                {
                    let message = format!("{} is on {} and {}, which are no pair", **host, first.switch, stray.switch);
                    report.clash(&first.origin, &stray.origin, message, "Add them to `pairs`, or use one leaf.");
                    continue;
                }
                for leaf in ports.iter().map(|end| &end.switch).collect::<HashSet<_>>() {
                    let attachment = Attachment { host: host.clone(), group, ports: ports.clone() };
                    self.switches.entry(leaf.clone()).and_modify(|place| place.servers.push(attachment));
                }
            }
        }
    }

    fn one_job_for_each_port(&self, report: &mut Report) {
        for place in self.places() {
            let served = place.servers.iter().flat_map(|server| &server.ports).filter(|end| end.switch == **place.name);
            let ends = place.links.iter().map(|[ours, _]| ours).chain(served).map(|end| (&end.port, &end.origin));
            let joined = place.pair.iter().flat_map(|(pair, _)| self.design.pairs[*pair].peer_link.iter());
            for (first, second) in repeats(ends.chain(joined.map(|port| (&**port, &port.origin))), |(port, _)| port) {
                report.clash(
                    first.1,
                    second.1,
                    format!("{}:{} has two cables", *place.name, second.0),
                    "Use another port.",
                );
            }
        }
    }
}

fn check_network(network: &Network, has_tenant: bool, has_mac: bool, report: &mut Report) {
    let Some(gateway) = network.gateways.first() else {
        if let Some(server) = network.dhcp_servers.first() {
            report.error(&server.origin, "DHCP is relayed only from a gateway", "Give the network `gateways`.");
        }
        return;
    };
    if !has_tenant {
        report.error(
            &gateway.origin,
            "a network without a tenant is only bridged",
            "Move it to a tenant's `networks`.",
        );
    } else if network.vid.each().nth(1).is_some() {
        report.error(&gateway.origin, "several VLANs cannot share a gateway", "Give each a line of its own.");
    } else if !has_mac {
        report.error(&gateway.origin, "gateways need `fabric.gwmac`", "Add one, such as `gwmac: 02:00:00:00:00:01`.");
    }
}

/// No leaf need have both networks, so the checks of a switch could miss this.
fn check_subnets(networks: &[Network], report: &mut Report) {
    let all =
        networks.iter().enumerate().flat_map(|(index, network)| network.gateways.iter().map(move |it| (index, it)));
    let mut all: Vec<_> =
        all.filter(|(_, it)| !matches!(it.addr(), IpAddr::V6(it) if it.is_unicast_link_local())).collect();
    all.sort_by_key(|(_, gateway)| gateway.trunc());
    for pair in all.windows(2) {
        if let [(one, first), (other, second)] = pair
            && one != other
            && first.contains(&second.addr())
        {
            let message = format!("{} overlaps {} in the same tenant", second.value, first.value);
            report.clash(&first.origin, &second.origin, message, "Give each network its own addresses.");
        }
    }
}
