//! Drafts `router_id`, `bgp` and `static_routes` from the lines that FRR runs.
//!
//! A peer is drafted only if FRR has every line that its variables would render. Lines beyond those are no obstacle,
//! since `frr_extra` can add them.

use std::net::IpAddr;

use ipnet::IpNet;

use super::fields::{addresses, is_canonical, natural, texts};
use crate::configdb::{ConfigDb, interface_table};
use crate::frr::{FrrConfig, vrf_of};
use crate::import::yaml::{Map, Node};

const IPV4: &str = "ipv4_unicast";
const IPV6: &str = "ipv6_unicast";
const FAMILIES: [&str; 3] = [IPV4, IPV6, "l2vpn_evpn"];
/// What `bgp` gives an instance that has peers, whatever FRR's defaults are.
const PEERING: [&str; 2] = ["no bgp default ipv4-unicast", "bgp bestpath as-path multipath-relax"];

fn has(block: &FrrConfig, wanted: &str) -> bool {
    block.lines().any(|(line, _)| line == wanted)
}

/// The rest of each line that begins with `start`.
fn after<'a>(block: &'a FrrConfig, start: &str) -> Vec<&'a str> {
    block.lines().filter_map(|(line, _)| line.strip_prefix(start)).collect()
}

fn inside<'a>(block: &'a FrrConfig, opening: &str) -> Option<&'a FrrConfig> {
    block.lines().find(|(line, _)| *line == opening).map(|(_, inner)| inner)
}

fn family<'a>(instance: &'a FrrConfig, name: &str) -> Option<&'a FrrConfig> {
    inside(instance, &format!("address-family {}", name.replace('_', " ")))
}

fn active_families(instance: &FrrConfig, peer: &str) -> Vec<&'static str> {
    let activation = format!("neighbor {peer} activate");
    FAMILIES.into_iter().filter(|name| family(instance, name).is_some_and(|block| has(block, &activation))).collect()
}

fn default_instance(running: &FrrConfig) -> Option<&FrrConfig> {
    inside(running, &format!("router bgp {}", running.asn()?))
}

/// The address of Loopback0. Of several, the one that BGP goes by.
pub fn router_id<'a>(db: &'a ConfigDb, running: Option<&FrrConfig>) -> Option<&'a str> {
    let instance = running.and_then(default_instance);
    let all = addresses(db, "LOOPBACK_INTERFACE", "Loopback0");
    let ids = all.into_iter().filter_map(|address| address.strip_suffix("/32")).filter(|id| !id.contains(':'));
    ids.min_by_key(|id| !instance.is_some_and(|instance| has(instance, &format!("bgp router-id {id}"))))
}

pub fn bgp(running: &FrrConfig, db: &ConfigDb, router_id: &str) -> Option<Node> {
    let (asn, instance) = (running.asn()?, default_instance(running)?);
    let announced = [IPV4, IPV6].into_iter().filter_map(|name| family(instance, name));
    let networks = (announced.flat_map(|block| after(block, "network ")))
        .filter(|network| is_canonical::<IpNet>(network) && network.strip_suffix("/32") != Some(router_id));

    let is_datacenter = has(running, "frr defaults datacenter");
    let can_peer = |instance: &FrrConfig| {
        PEERING.iter().all(|line| has(instance, line))
            && has(instance, &format!("bgp router-id {router_id}"))
            && (is_datacenter
                || has(instance, "bgp log-neighbor-changes") && has(instance, "no bgp ebgp-requires-policy"))
    };
    let instances = running.lines().filter(|(line, block)| line.starts_with("router bgp ") && can_peer(block));
    let neighbors = instances.flat_map(|(line, block)| neighbors(block, vrf_of(line)));
    fabric(Map::default().needs("asn", Node::number(asn)?), instance, db)
        .with("networks", texts(networks))
        .with("neighbors", Node::list(neighbors))
        .node()
}

/// Adds the unnumbered peers, if their group is the one that Glebe makes.
fn fabric(bgp: Map, instance: &FrrConfig, db: &ConfigDb) -> Map {
    let members = after(instance, "neighbor ").into_iter();
    let mut ports: Vec<_> = members.filter_map(|rest| rest.strip_suffix(" interface peer-group FABRIC")).collect();
    ports.retain(|port| db.get(interface_table(port), port, "ipv6_use_link_local_only") == Some("enable"));
    ports.sort_by_key(|port| natural(port));
    let families = active_families(instance, "FABRIC");
    let settings = ["peer-group", "remote-as external", "timers 3 9"];
    let is_ours = settings.iter().all(|setting| has(instance, &format!("neighbor FABRIC {setting}")));
    if ports.is_empty() || !is_ours || !families.contains(&IPV4) {
        return bgp;
    }
    let allowance = |name: &&str| after(family(instance, name)?, "neighbor FABRIC allowas-in").first().copied();
    let everywhere = allowance(&IPV4).filter(|count| families.iter().all(|name| allowance(name) == Some(count)));
    bgp.with("fabric_ports", texts(ports))
        .with("fabric_af", texts(families.iter().copied().filter(|name| *name != IPV4)))
        .with(
            "allowas_in",
            everywhere.and_then(|count| Node::number(if count.is_empty() { "3" } else { count.trim() })),
        )
}

fn neighbors(instance: &FrrConfig, vrf: Option<&str>) -> Vec<Node> {
    let neighbor = |rest: &str| {
        let (address, remote_as) = rest.split_once(" remote-as ").filter(|(peer, _)| is_canonical::<IpAddr>(peer))?;
        let setting = |name| after(instance, &format!("neighbor {address} {name} ")).first().copied();
        let families = Some(active_families(instance, address)).filter(|families| !families.is_empty())?;
        let is_implied = families == [if address.contains(':') { IPV6 } else { IPV4 }];
        Map::default()
            .needs("address", Node::text(address))
            .needs("remote_as", Node::number(remote_as).unwrap_or(Node::text(remote_as)))
            .needs("vrf", vrf.map(Node::text))
            .with("address_families", texts(families).filter(|_| !is_implied))
            .with("unfiltered", (remote_as != "internal").then(|| Node::flag(true)))
            .with("update_source", setting("update-source").map(Node::text))
            .with("password", setting("password").map(Node::text))
            .with("description", setting("description").map(Node::text))
            .node()
    };
    after(instance, "neighbor ").into_iter().filter_map(neighbor).collect()
}

/// The words of a static route, from its prefix on.
fn route_words(line: &str) -> Option<std::str::Split<'_, char>> {
    Some(line.strip_prefix("ip route ").or(line.strip_prefix("ipv6 route "))?.split(' '))
}

/// Whether a line is a route that SONiC itself gives FRR, from `STATIC_ROUTE`.
pub fn is_from_config_db(line: &str, db: &ConfigDb) -> bool {
    let prefix = route_words(line).and_then(|mut words| words.next());
    prefix.is_some() && db.table("STATIC_ROUTE").any(|(key, _)| key.rsplit('|').next() == prefix)
}

pub fn static_routes(running: &FrrConfig, db: &ConfigDb) -> Option<Node> {
    let vrfs = running.lines().filter_map(|(line, block)| Some((Some(line.strip_prefix("vrf ")?), block)));
    let lines =
        [(None, running)].into_iter().chain(vrfs).flat_map(|(vrf, it)| it.lines().map(move |(it, _)| (vrf, it)));
    Node::list(lines.filter(|(_, line)| !is_from_config_db(line, db)).filter_map(|(vrf, line)| route(line, vrf)))
}

fn route(line: &str, vrf: Option<&str>) -> Option<Node> {
    let mut words = route_words(line)?.peekable();
    let prefix = words.next_if(|word| is_canonical::<IpNet>(word))?;
    let next_hop = words.next_if(|word| is_canonical::<IpAddr>(word));
    let blackhole = words.next_if_eq(&"blackhole");
    let interface = words.next_if(|word| word.starts_with(char::is_alphabetic) && word.ends_with(char::is_numeric));
    let distance = words.next_if(|word| is_canonical::<u8>(word) && *word != "1");
    let route = Map::default()
        .needs("prefix", Node::text(prefix))
        .needs("next_hop", next_hop.map(Node::text))
        .needs("interface", interface.map(Node::text))
        .needs("blackhole", blackhole.map(|_| Node::flag(true)))
        .needs("vrf", vrf.map(Node::text))
        .needs("distance", distance.and_then(Node::number));
    route.node().filter(|_| words.next().is_none())
}
