//! Drafts `portchannels`, `vlans`, `vlan_interfaces`, `interfaces`, `subinterfaces` and `mclag`.

use std::fmt::Display;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use ipnet::IpNet;

use super::fields::{addresses, below, flag, is_canonical, named, number, texts, unless, vid, words};
use super::overlay::Gateways;
use super::routing::router_advertisements;
use crate::configdb::{ConfigDb, Field, Row, text};
use crate::frr::FrrConfig;
use crate::image::Image;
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
        let relayed = [
            servers::<Ipv4Addr>(Some(row), "dhcp_servers"),
            servers::<Ipv6Addr>(db.row("DHCP_RELAY", name), "dhcpv6_servers"),
        ];
        Map::default()
            .needs("vid", vid(name)?)
            .with("members", Node::list(below(db, "VLAN_MEMBER", name).into_iter().filter_map(member)))
            .with("mtu", number(row, "mtu"))
            .with("dhcp_servers", texts(relayed.into_iter().flatten().map(String::as_str)))
            .with("description", words(row, "description"))
            .node()
    };
    Node::list(named(db, "VLAN").into_iter().filter_map(vlan))
}

/// A list of DHCP servers, if each is a `T`.
fn servers<'a, T: FromStr + Display>(row: Option<&'a Row>, field: &str) -> &'a [String] {
    match row.and_then(|row| row.get(field)) {
        Some(Field::List(servers)) if servers.iter().all(|server| is_canonical::<T>(server)) => servers,
        _ => &[],
    }
}

pub fn vlan_interfaces(db: &ConfigDb, gateways: &Gateways<'_>, frr: Option<&FrrConfig>) -> Option<Node> {
    let interface = |(name, row): (&str, &Row)| {
        let own = addresses(db, "VLAN_INTERFACE", name).into_iter().filter(|address| !gateways.has(name, address));
        routed(Map::default().needs("vid", vid(name)?), row, own)
            .with("router_advertisements", frr.and_then(|running| router_advertisements(running, name)))
            .node()
    };
    Node::list(named(db, "VLAN_INTERFACE").into_iter().filter_map(interface))
}

pub fn interfaces(db: &ConfigDb, router_id: Option<&str>, vtep_address: Option<&str>) -> Option<Node> {
    let interface = |table: &str, name: &str, row: &Row| {
        let mut own = addresses(db, table, name);
        let holds_router_id = name == "Loopback0" && router_id.is_some();
        own.retain(|address| !holds_router_id || address.strip_suffix("/32") != router_id);
        // `router_id` makes the one row, and `bgp` the other.
        let is_unnumbered = row.len() == 1 && text(row, "ipv6_use_link_local_only") == Some("enable");
        let is_of_vtep = name == "Loopback255"
            && row.is_empty()
            && vtep_address.is_some_and(|address| own == [format!("{address}/32")]);
        if is_of_vtep || (own.is_empty() && (holds_router_id || is_unnumbered)) {
            return None;
        }
        routed(Map::default().needs("name", Node::text(name)), row, own).node()
    };
    let of_table = |table| named(db, table).into_iter().filter_map(move |(name, row)| interface(table, name, row));
    Node::list(["INTERFACE", "PORTCHANNEL_INTERFACE", "LOOPBACK_INTERFACE"].into_iter().flat_map(of_table))
}

fn routed<'a>(interface: Map, row: &Row, addresses: impl IntoIterator<Item = &'a str>) -> Map {
    interface.needs("vrf", words(row, "vrf_name")).with("ipaddr_list", texts(addresses))
}

pub fn subinterfaces(db: &ConfigDb) -> Option<Node> {
    let subinterface = |(name, row): (&str, &Row)| {
        let (link, tag) = name.split_once('.').filter(|_| text(row, "admin_status") == Some("up"))?;
        let digits = link.trim_start_matches(char::is_alphabetic);
        let parent = format!("{}{digits}", if link.starts_with("Eth") { "Ethernet" } else { "PortChannel" });
        // The variables give a short name only where the long one does not fit a kernel's device.
        let (is_short, is_too_long) = (link != parent, parent.len() + 1 + tag.len() > 15);
        let is_exact = is_short == is_too_long && text(row, "vlan").map_or(!is_short, |vlan| vlan == tag);
        let interface = Map::default().needs("parent", Node::text(parent)).needs("vid", Node::number(tag)?);
        routed(interface, row, addresses(db, "VLAN_SUB_INTERFACE", name)).node().filter(|_| is_exact)
    };
    Node::list(named(db, "VLAN_SUB_INTERFACE").into_iter().filter_map(subinterface))
}

pub fn mclag(db: &ConfigDb, image: Image) -> Option<Node> {
    let [(domain, row)] = named(db, "MCLAG_DOMAIN")[..] else { return None };
    let source = text(row, "source_ip")?;
    let holds_source = |vlan: &&str| {
        let mut own = addresses(db, "VLAN_INTERFACE", vlan).into_iter().filter_map(|it| it.parse::<IpNet>().ok());
        own.any(|address| address.addr().to_string() == source)
    };
    let keepalive = db.table("MCLAG_UNIQUE_IP").map(|(vlan, _)| vlan).find(holds_source)?;
    let mac = text(row, "mclag_system_id").filter(|mac| image.is_edgecore() && *mac == mac.to_lowercase());
    Map::default()
        .needs("peer_link", words(row, "peer_link")?)
        .needs("keepalive_vid", vid(keepalive)?)
        .needs("source_ip", Node::text(source))
        .needs("peer_ip", words(row, "peer_ip")?)
        .with("members", texts(below(db, "MCLAG_INTERFACE", domain).into_iter().map(|(name, _)| name)))
        .with("system_mac", mac.map(Node::text))
        .needs("domain", Some(Node::number(domain)?).filter(|_| domain != "1"))
        .node()
}
