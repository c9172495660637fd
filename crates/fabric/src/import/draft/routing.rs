//! Drafts `router_id`, `static_routes` and `router_advertisements` from the lines that FRR runs.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;

use super::fields::{addresses, is_canonical, switch, texts};
use super::lines::{after, has, inside, value};
use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::import::yaml::{Map, Node};

/// The address of Loopback0. Of several, the one that BGP goes by.
pub fn router_id<'a>(db: &'a ConfigDb, running: Option<&FrrConfig>) -> Option<&'a str> {
    let instance = running.and_then(|running| inside(running, &format!("router bgp {}", running.asn()?)));
    let all = addresses(db, "LOOPBACK_INTERFACE", "Loopback0");
    let ids = all.into_iter().filter_map(|address| address.strip_suffix("/32")).filter(|id| !id.contains(':'));
    ids.min_by_key(|id| !instance.is_some_and(|instance| has(instance, &format!("bgp router-id {id}"))))
}

pub fn router_advertisements(running: &FrrConfig, vlan: &str) -> Option<Node> {
    let is_its = |line: &str| line.strip_prefix("interface ").and_then(|rest| rest.split(' ').next()) == Some(vlan);
    let (_, block) = running.lines().find(|(line, _)| is_its(line))?;
    // Those without a prefix only serve an unnumbered peer.
    value(block, "ipv6 nd prefix ").filter(|_| has(block, "no ipv6 nd suppress-ra"))?;
    let servers = after(block, "ipv6 nd rdnss ").into_iter().filter(|server| is_canonical::<Ipv6Addr>(server));
    let settings = Map::default()
        .with("interval", value(block, "ipv6 nd ra-interval ").and_then(Node::number))
        .with("managed", switch(has(block, "ipv6 nd managed-config-flag")))
        .with("other_config", switch(has(block, "ipv6 nd other-config-flag")))
        .with("dns_servers", texts(servers));
    Some(Node::Map(settings))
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
