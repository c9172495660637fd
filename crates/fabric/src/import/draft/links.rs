//! Drafts `portchannels`, `vlans`, `vlan_interfaces` and `interfaces`.

use std::net::IpAddr;

use super::fields::{addresses, below, flag, is_canonical, named, number, texts, unless, vid, words};
use super::overlay::Gateways;
use crate::configdb::{ConfigDb, Field, Row, text};
use crate::import::yaml::{Map, Node};

pub fn portchannels(db: &ConfigDb) -> Option<Node> {
    let group = |(name, row): (&str, &Row)| {
        Map::default()
            .needs("name", Node::text(name))
            .with("members", texts(below(db, "PORTCHANNEL_MEMBER", name).into_iter().map(|(port, _)| port)))
            .with("mtu", number(row, "mtu"))
            .with("min_links", number(row, "min_links"))
            .with("fast_rate", flag(row, "fast_rate"))
            .with("fallback", flag(row, "fallback"))
            .with("admin_status", unless(row, "admin_status", "up"))
            .node()
    };
    Node::list(named(db, "PORTCHANNEL").into_iter().filter_map(group))
}

pub fn vlans(db: &ConfigDb) -> Option<Node> {
    let member = |(port, row): (&str, &Row)| {
        Map::default().needs("port", Node::text(port)).needs("mode", unless(row, "tagging_mode", "tagged")).node()
    };
    let vlan = |(name, row): (&str, &Row)| {
        let servers = |field| match row.get(field) {
            Some(Field::List(servers)) if servers.iter().all(|server| is_canonical::<IpAddr>(server)) => &servers[..],
            _ => &[],
        };
        let servers = ["dhcp_servers", "dhcpv6_servers"].into_iter().flat_map(servers);
        Map::default()
            .needs("vid", vid(name)?)
            .with("members", Node::list(below(db, "VLAN_MEMBER", name).into_iter().filter_map(member)))
            .with("mtu", number(row, "mtu"))
            .with("dhcp_servers", texts(servers.map(String::as_str)))
            .with("description", words(row, "description"))
            .node()
    };
    Node::list(named(db, "VLAN").into_iter().filter_map(vlan))
}

pub fn vlan_interfaces(db: &ConfigDb, gateways: &Gateways<'_>) -> Option<Node> {
    let interface = |(name, row): (&str, &Row)| {
        let own = addresses(db, "VLAN_INTERFACE", name).into_iter().filter(|address| !gateways.has(name, address));
        routed(Map::default().needs("vid", vid(name)?), row, own)
    };
    Node::list(named(db, "VLAN_INTERFACE").into_iter().filter_map(interface))
}

pub fn interfaces(db: &ConfigDb, router_id: Option<&str>) -> Option<Node> {
    let interface = |table: &str, name: &str, row: &Row| {
        let mut own = addresses(db, table, name);
        let holds_router_id = name == "Loopback0" && router_id.is_some();
        own.retain(|address| !holds_router_id || address.strip_suffix("/32") != router_id);
        // `router_id` makes the one row, and `bgp` the other.
        let is_unnumbered = row.len() == 1 && text(row, "ipv6_use_link_local_only") == Some("enable");
        if own.is_empty() && (holds_router_id || is_unnumbered) {
            return None;
        }
        routed(Map::default().needs("name", Node::text(name)), row, own)
    };
    let of_table = |table| named(db, table).into_iter().filter_map(move |(name, row)| interface(table, name, row));
    Node::list(["INTERFACE", "PORTCHANNEL_INTERFACE", "LOOPBACK_INTERFACE"].into_iter().flat_map(of_table))
}

fn routed<'a>(interface: Map, row: &Row, addresses: impl IntoIterator<Item = &'a str>) -> Option<Node> {
    interface.needs("vrf", words(row, "vrf_name")).with("ipaddr_list", texts(addresses)).node()
}
