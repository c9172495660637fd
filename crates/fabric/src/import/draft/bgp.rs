//! Drafts `bgp`: its instances and what they announce. Its `omit` is found by trying the draft.

use ipnet::IpNet;

use super::fields::{is_canonical, texts};
use super::lines::{EVPN, IPV4, IPV6, has, in_family};
use super::peers::Peers;
use crate::configdb::ConfigDb;
use crate::frr::{FrrConfig, vrf_of};
use crate::import::yaml::{Map, Node};
use crate::intent::RouteSource;

/// One `router bgp` block.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub vrf: Option<&'a str>,
    pub block: &'a FrrConfig,
}

pub fn bgp(running: &FrrConfig, db: &ConfigDb, router_id: &str, vtep_address: Option<&str>) -> Option<Node> {
    let asn = running.asn()?;
    let is_ours = |line: &str| line.strip_prefix("router bgp ").is_some_and(|rest| rest.split(' ').next() == Some(asn));
    let blocks = running.lines().filter(|(line, _)| is_ours(line) && (vrf_of(line).is_some() || line.ends_with(asn)));
    let mut instances: Vec<_> = blocks.map(|(line, block)| Instance { vrf: vrf_of(line), block }).collect();
    instances.sort_by_key(|instance| instance.vrf.is_some());

    let is_open = |instance: &Instance<'_>| has(instance.block, "no bgp ebgp-requires-policy");
    let requires_policy = !has(running, "frr defaults datacenter") && !instances.iter().any(is_open);
    let mut peers = Peers::new(running, db, asn, requires_policy);
    let mut bgp = Map::default().needs("asn", Node::number(asn)?);
    // Such a default holds only for the peers that follow it, and `frr_extra` comes last.
    let defaults = ["bgp default ipv6-unicast", "bgp default l2vpn-evpn"];
    for instance in instances.iter().filter(|instance| !defaults.iter().any(|line| has(instance.block, line))) {
        if instance.vrf.is_none() {
            bgp = peers.fabric(bgp, *instance);
        }
        peers.add(*instance);
    }

    let loopbacks: Vec<_> = [router_id].into_iter().chain(vtep_address).map(|it| format!("{it}/32")).collect();
    bgp.with("networks", Node::list(instances.iter().flat_map(|instance| networks(*instance, &loopbacks))))
        .with("redistribute", Node::list(instances.iter().flat_map(|instance| redistribution(*instance, db))))
        .with("peer_groups", Node::list(peers.groups))
        .with("neighbors", Node::list(peers.neighbors))
        .node()
}

fn networks(Instance { vrf, block }: Instance<'_>, loopbacks: &[String]) -> Vec<Node> {
    let mut all: Vec<_> = [IPV4, IPV6].into_iter().flat_map(|family| in_family(block, family, "network ")).collect();
    if vrf.is_none() && loopbacks.iter().all(|loopback| all.contains(&loopback.as_str())) {
        all.retain(|network| !loopbacks.iter().any(|loopback| loopback == network));
    }
    let network = |prefix: &str| match vrf {
        Some(vrf) => Node::Inline(Map::default().with("prefix", Node::text(prefix)).with("vrf", Node::text(vrf))),
        None => Node::text(prefix),
    };
    all.into_iter().filter(|prefix| is_canonical::<IpNet>(prefix)).map(network).collect()
}

fn redistribution(Instance { vrf, block }: Instance<'_>, db: &ConfigDb) -> Vec<Node> {
    let is_tenant = vrf.and_then(|vrf| db.get("VRF", vrf, "vni")).is_some_and(|vni| vni != "0");
    let mut sources = Vec::<(&str, Vec<_>)>::new();
    for family in [IPV4, IPV6] {
        let is_advertised = in_family(block, EVPN, "advertise ").contains(&family.replace('_', " ").as_str());
        let is_implied = |rest: &str| is_tenant && is_advertised && rest == "connected";
        for rest in in_family(block, family, "redistribute ").into_iter().filter(|rest| !is_implied(rest)) {
            match sources.iter_mut().find(|(other, _)| *other == rest) {
                Some((_, families)) => families.push(family),
                None => sources.push((rest, vec![family])),
            }
        }
    }
    let routes = |(rest, families): (&str, Vec<&str>)| {
        let (source, map) = rest.split_once(" route-map ").map_or((rest, None), |(source, map)| (source, Some(map)));
        RouteSource::ALL.iter().find(|(known, _)| *known == source)?;
        Map::default()
            .needs("source", Node::text(source))
            .needs("vrf", vrf.map(Node::text))
            .needs("address_families", texts(families.iter().copied()).filter(|_| families != [IPV4]))
            .needs("route_map", map.map(Node::text))
            .node()
    };
    sources.into_iter().filter_map(routes).collect()
}
