//! `bgp`: the speaker, its peers and what it announces.

mod check;
mod lines;

use std::net::IpAddr;

use super::Section;
use crate::check::Report;
use crate::configdb::{ConfigDb, interface_table};
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::{
    Asn, At, Family, Implied, Intent, InterfaceName, LinkName, Name, Number, Password, Prefix, RemoteAs, RouteSource,
    Text, VrfName, section,
};
use crate::render::config_db::row;

/// The peer group of the unnumbered peers in `fabric_ports`.
pub const FABRIC_GROUP: &str = "FABRIC";
/// The route map of an external peer that has no policy.
pub const DENY_ALL: &str = "GLEBE_DENY_ALL";
/// The tables from which SONiC's daemons configure BGP: bgpcfgd reads the first two, and frrcfgd all but the first.
pub const BGP_TABLES: &[&str] = &[
    "BGP_PEER_RANGE",
    "BGP_NEIGHBOR",
    "BGP_NEIGHBOR_AF",
    "BGP_PEER_GROUP",
    "BGP_PEER_GROUP_AF",
    "BGP_GLOBALS",
    "BGP_GLOBALS_AF",
    "BGP_GLOBALS_AF_AGGREGATE_ADDR",
    "BGP_GLOBALS_AF_NETWORK",
    "BGP_GLOBALS_EVPN_RT",
    "BGP_GLOBALS_EVPN_VNI",
    "BGP_GLOBALS_EVPN_VNI_RT",
    "BGP_GLOBALS_LISTEN_PREFIX",
    "ROUTE_REDISTRIBUTE",
    "ROUTE_MAP",
    "ROUTE_MAP_SET",
    "PREFIX",
    "PREFIX_SET",
    "COMMUNITY_SET",
    "EXTENDED_COMMUNITY_SET",
    "AS_PATH_SET",
];

section! {
    /// The BGP speaker.
    Bgp {
        /// The switch's AS.
        asn: At<Asn>,
        /// The links with an unnumbered eBGP peer that is a switch of the fabric.
        fabric_ports: Vec<At<LinkName>>,
        /// What those peers exchange. IPv4 always is, since it carries the VTEPs' addresses.
        fabric_af: Vec<Family>,
        /// Whether BFD watches those peers. The first use of BFD on a switch restarts its BGP, to start bfdd.
        fabric_bfd: Option<bool>,
        /// How often the switch's own AS may be in a path from those peers. Leaves that share an AS need it.
        allowas_in: Option<Number<1, 10>>,
        /// What to announce beside `router_id`. The switch must have a route to each.
        networks: Vec<Network>,
        /// Other routes to announce. A VRF with a VNI announces its connected networks without it.
        redistribute: Vec<Redistribution>,
        /// Settings that several peers share.
        peer_groups: Vec<PeerGroup>,
        /// Peers with an address.
        neighbors: Vec<Neighbor>,
        /// [Lines that Glebe would write unasked](fabric-import.md#bgp), and that this switch goes without.
        omit: Vec<Implied>,
    }

    /// A network that BGP announces.
    Network(shorthand) {
        /// The network.
        prefix: Prefix,
        /// Its VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
    }

    /// Routes that BGP passes on.
    Redistribution(shorthand) {
        /// Where they come from.
        source: RouteSource,
        /// Their VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
        /// `ipv4_unicast` if left out.
        address_families: Vec<At<Family>>,
        /// The route map that they must pass.
        route_map: Option<At<Name>>,
    }
}

/// Declares a peer and a peer group with the settings that both have.
macro_rules! peers {
    ($($(#[doc = $doc:literal])+ $name:ident { $($own:tt)+ })+) => {$(
        section! {
            $(#[doc = $doc])+
            $name {
                $($own)+
                /// The peer's AS. A peer or its group must have one.
                remote_as: Option<RemoteAs>,
                /// The peer's VRF; the default one if left out.
                vrf: Option<At<VrfName>>,
                /// What is exchanged. If left out, it is the group's, or else the family of the addresses.
                address_families: Vec<Family>,
                /// The route map for what it sends. Without one, nothing is taken from an external peer.
                route_map_in: Option<At<Name>>,
                /// The route map for what it is sent. Without one, nothing is sent to an external peer.
                route_map_out: Option<At<Name>>,
                /// Lets everything pass where an external peer has no route map. A switch of the same inventory needs none.
                unfiltered: Option<bool>,
                /// The session ends if it sends more prefixes.
                maximum_prefixes: Option<Number<1, { u32::MAX }>>,
                /// Whether it is sent a default route, which no route map filters.
                default_originate: Option<bool>,
                /// Whether the switch names itself as the next hop.
                next_hop_self: Option<bool>,
                /// Whether BFD watches it.
                bfd: Option<bool>,
                /// Seconds between two keepalives. The hold time is three times that.
                keepalive: Option<Number<1, 21845>>,
                /// How many hops away an external peer may be.
                ebgp_multihop: Option<Number<2, 254>>,
                /// The interface whose address the switch uses.
                update_source: Option<At<InterfaceName>>,
                /// The TCP MD5 password.
                password: Option<Password>,
                /// Keeps the session down.
                shutdown: Option<bool>,
                /// A note for people.
                description: Option<At<Text>>,
            }
        }

        impl $name {
            fn settings(&self) -> Settings<'_> {
                let is_on = |flag: Option<bool>| flag == Some(true);
                let description = self.description.as_ref().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
                let general = [
                    self.remote_as.as_ref().map(|asn| format!("remote-as {asn}")),
                    description.map(|text| format!("description {text}")),
                    self.password.as_ref().map(|password| format!("password {password}")),
                    self.update_source.as_deref().map(|source| format!("update-source {source}")),
                    self.ebgp_multihop.map(|hops| format!("ebgp-multihop {hops}")),
                    self.keepalive.map(|seconds| format!("timers {seconds} {}", 3 * seconds.0)),
                    is_on(self.shutdown).then(|| "shutdown".to_owned()),
                ];
                let unicast = [
                    self.maximum_prefixes.map(|most| format!("maximum-prefix {most}")),
                    is_on(self.default_originate).then(|| "default-originate".to_owned()),
                    is_on(self.next_hop_self).then(|| "next-hop-self".to_owned()),
                ];
                Settings {
                    general: general.into_iter().flatten().collect(),
                    unicast: unicast.into_iter().flatten().collect(),
                    remote_as: self.remote_as.as_ref(),
                    vrf: self.vrf.as_ref(),
                    route_maps: [("in", self.route_map_in.as_ref()), ("out", self.route_map_out.as_ref())],
                    is_unfiltered: is_on(self.unfiltered),
                    has_bfd: is_on(self.bfd),
                    update_source: self.update_source.as_ref(),
                    password: self.password.as_ref(),
                }
            }
        }
    )+};
}

peers! {
    /// A numbered BGP peer.
    Neighbor {
        /// The peer's address.
        address: At<IpAddr>,
        /// The group whose settings it has.
        peer_group: Option<At<Name>>,
    }

    /// A group of BGP peers.
    PeerGroup {
        /// The group's name.
        name: At<Name>,
        /// Any host in these networks may become a peer, as the nodes of Kubernetes do.
        listen: Vec<At<Prefix>>,
        /// The interfaces that have an unnumbered peer.
        interfaces: Vec<At<InterfaceName>>,
    }
}

/// What a peer or a group declares. The lists hold the ends of its lines in FRR.
struct Settings<'a> {
    general: Vec<String>,
    unicast: Vec<String>,
    remote_as: Option<&'a RemoteAs>,
    vrf: Option<&'a At<VrfName>>,
    route_maps: [(&'static str, Option<&'a At<Name>>); 2],
    is_unfiltered: bool,
    has_bfd: bool,
    update_source: Option<&'a At<InterfaceName>>,
    password: Option<&'a Password>,
}

fn unicast(address: IpAddr) -> Family {
    if address.is_ipv4() { Family::Ipv4 } else { Family::Ipv6 }
}

impl Bgp {
    fn all_settings(&self) -> impl Iterator<Item = Settings<'_>> {
        self.peer_groups.iter().map(PeerGroup::settings).chain(self.neighbors.iter().map(Neighbor::settings))
    }

    fn group_of(&self, peer: &Neighbor) -> Option<&PeerGroup> {
        self.peer_groups.iter().find(|group| peer.peer_group.as_deref() == Some(&*group.name))
    }

    fn members<'a>(&'a self, group: &'a PeerGroup) -> impl Iterator<Item = &'a Neighbor> {
        self.neighbors.iter().filter(|peer| peer.peer_group.as_deref() == Some(&*group.name))
    }

    pub(crate) fn is_external(&self, remote_as: Option<&RemoteAs>) -> bool {
        remote_as.is_some_and(|asn| **asn != "internal" && **asn != self.asn.to_string())
    }

    /// The directions in which a peer or a group would exchange everything with another AS, unasked.
    fn unguarded(&self, intent: &Intent, name: &str, settings: &Settings<'_>, is_external: bool) -> Vec<&'static str> {
        let is_filtered_by_hand = |direction: &str| {
            let filters = |line: &str| {
                let words: Vec<_> = line.split(' ').collect();
                let kinds = ["route-map", "prefix-list", "filter-list", "distribute-list"];
                matches!(words[..], ["neighbor", peer, kind, _, way] if peer == name && kinds.contains(&kind) && way == direction)
            };
            intent
                .frr_extra
                .iter()
                .flat_map(|extra| extra.paths())
                .any(|path| path.last().is_some_and(|line| filters(line)))
        };
        let open =
            settings.route_maps.iter().filter(|(_, map)| map.is_none() && is_external && !settings.is_unfiltered);
        open.map(|(direction, _)| *direction).filter(|direction| !is_filtered_by_hand(direction)).collect()
    }

    fn unguarded_of_group(&self, intent: &Intent, group: &PeerGroup) -> Vec<&'static str> {
        let mut numbers = self.members(group).map(|peer| peer.remote_as.as_ref()).chain([group.remote_as.as_ref()]);
        self.unguarded(intent, &group.name, &group.settings(), numbers.any(|asn| self.is_external(asn)))
    }

    /// A member has its group's guard.
    fn unguarded_of_peer(&self, intent: &Intent, peer: &Neighbor) -> Vec<&'static str> {
        let is_external = peer.peer_group.is_none() && self.is_external(peer.remote_as.as_ref());
        self.unguarded(intent, &peer.address.to_string(), &peer.settings(), is_external)
    }

    /// Whether BFD watches any peer.
    pub fn uses_bfd(&self) -> bool {
        self.fabric_bfd == Some(true) || self.all_settings().any(|settings| settings.has_bfd)
    }

    /// The VRFs in which it peers with another AS outside `fabric_ports`.
    pub fn external_vrfs(&self) -> impl Iterator<Item = &str> {
        let external = self.all_settings().filter(|settings| self.is_external(settings.remote_as));
        external.map(|settings| settings.vrf.map_or("default", |vrf| vrf.as_str()))
    }
}

impl Section for At<Bgp> {
    /// SONiC would put these peers into FRR at each restart. A factory configuration has one on every port.
    fn tables(&self) -> &'static [&'static str] {
        BGP_TABLES
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        row(db, "DEVICE_METADATA", "localhost")
            .set("bgp_asn", *self.asn)
            // Only with this does the container start bfdd.
            .maybe("frr_mgmt_framework_config", self.uses_bfd().then_some(true));
        let grouped = self.peer_groups.iter().flat_map(|group| &group.interfaces).map(|name| name.as_str());
        for name in self.fabric_ports.iter().map(|port| port.as_str()).chain(grouped) {
            row(db, interface_table(name), name).set("ipv6_use_link_local_only", "enable");
        }
    }

    fn write_lines(&self, intent: &Intent, config: &mut FrrConfig) {
        lines::write(self, intent, config);
    }

    fn check(&self, intent: &Intent, report: &mut Report) {
        check::check(self, intent, report);
    }

    fn secrets(&self) -> Vec<String> {
        self.all_settings().filter_map(|settings| settings.password).map(ToString::to_string).collect()
    }
}
