//! Drafts `vrfs`, `vxlan` and `sag`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use ipnet::IpNet;

use super::fields::{addresses, below, is_canonical, named, natural, number, texts, vid, words};
use crate::configdb::{ConfigDb, Row, text};
use crate::image::{Image, SagDialect};
use crate::import::yaml::{Map, Node};

/// Which VLANs and L2 VNIs go together, anywhere in the fabric.
#[derive(Default)]
pub struct FabricVlans {
    vlans_of_vni: BTreeMap<String, BTreeSet<String>>,
    vnis_of_vlan: BTreeMap<String, BTreeSet<String>>,
}

impl FabricVlans {
    pub fn of<'a>(switches: impl Iterator<Item = &'a ConfigDb>) -> Self {
        let mut fabric = Self::default();
        for db in switches {
            let maps = db.table("VXLAN_TUNNEL_MAP").filter_map(|(_, row)| mapping(row));
            for (vlan, vni) in maps.filter(|(_, vni)| !is_l3(db, vni)) {
                fabric.vlans_of_vni.entry(vni.into()).or_default().insert(vlan.into());
                fabric.vnis_of_vlan.entry(vlan.into()).or_default().insert(vni.into());
            }
        }
        fabric
    }

    /// Whether some leaf pairs this VLAN or this VNI otherwise.
    fn is_local(&self, vlan: &str, vni: &str) -> bool {
        [self.vlans_of_vni.get(vni), self.vnis_of_vlan.get(vlan)].iter().flatten().any(|partners| partners.len() > 1)
    }
}

fn mapping(row: &Row) -> Option<(&str, &str)> {
    text(row, "vlan").zip(text(row, "vni"))
}

fn is_l3(db: &ConfigDb, vni: &str) -> bool {
    db.table("VRF").any(|(_, vrf)| text(vrf, "vni") == Some(vni))
}

pub fn vrfs(db: &ConfigDb) -> Option<Node> {
    let vrf = |(name, row): (&str, &Row)| {
        let vni = number(row, "vni").filter(|_| text(row, "vni") != Some("0"));
        Map::default().needs("name", Node::text(name)).with("vni", vni).node()
    };
    Node::list(named(db, "VRF").into_iter().filter_map(vrf))
}

/// The names of the overlay and of its endpoint.
fn endpoint(db: &ConfigDb) -> Option<(&str, &str)> {
    db.table("VXLAN_EVPN_NVO").find_map(|(nvo, row)| Some((nvo, text(row, "source_vtep")?)))
}

/// The endpoint's address, if a loopback has it.
pub fn vtep_address(db: &ConfigDb) -> Option<&str> {
    let address = db.get("VXLAN_TUNNEL", endpoint(db)?.1, "src_ip").filter(|it| is_canonical::<Ipv4Addr>(it))?;
    db.table("LOOPBACK_INTERFACE").any(|(key, _)| key.ends_with(&format!("|{address}/32"))).then_some(address)
}

pub fn vxlan(db: &ConfigDb, fabric: &FabricVlans, address: Option<&str>) -> Option<Node> {
    let (nvo, vtep) = endpoint(db)?;
    db.row("VXLAN_TUNNEL", vtep)?;
    let mut maps: Vec<_> = (below(db, "VXLAN_TUNNEL_MAP", vtep).into_iter())
        .filter_map(|(key, row)| mapping(row).filter(|(vlan, vni)| key == format!("map_{vni}_{vlan}")))
        .collect();
    maps.sort_by_key(|(vlan, _)| natural(vlan));
    let map = |(vlan, vni): (&str, &str)| {
        let local_vid = (fabric.is_local(vlan, vni) && !is_l3(db, vni)).then(|| Node::flag(true));
        let map = Map::default().with("vid", vid(vlan)?).with("vni", Node::number(vni)?).with("local_vid", local_vid);
        Some(Node::Inline(map))
    };
    Map::default()
        .needs("nvo", Node::text(nvo))
        .needs("vtep", Node::text(vtep))
        .with("address", address.map(Node::text))
        .with("tun_maps", Node::list(maps.into_iter().filter_map(map)))
        .node()
}

/// The anycast gateways, from either dialect.
#[derive(Default)]
pub struct Gateways<'a> {
    mac: Option<&'a str>,
    /// The row that switches each family on and off.
    switches: Option<&'a Row>,
    vlans: Vec<(&'a str, Vec<&'a str>)>,
}

impl<'a> Gateways<'a> {
    pub fn of(db: &'a ConfigDb, image: Image) -> Self {
        let interfaces = named(db, "VLAN_INTERFACE").into_iter();
        let gateways = match image.sag_dialect() {
            Some(SagDialect::Edgecore) => {
                let of_vlan = |vlan| {
                    let lists = below(db, "SAG", vlan).into_iter().filter_map(|(_, row)| row.get("gwip"));
                    let all = lists.flat_map(|list| list.items()).map(String::as_str);
                    (vlan, all.filter(|address| is_canonical::<IpNet>(address)).collect())
                };
                let vlans = interfaces.map(|(vlan, _)| of_vlan(vlan)).collect();
                Self { mac: db.get("SAG_GLOBAL", "IP", "gwmac"), switches: db.row("SAG_GLOBAL", "IP"), vlans }
            }
            Some(SagDialect::Community) => {
                let flagged = interfaces.filter(|(_, row)| text(row, "static_anycast_gateway") == Some("true"));
                let vlans = flagged.map(|(vlan, _)| (vlan, addresses(db, "VLAN_INTERFACE", vlan))).collect();
                Self { mac: db.get("SAG", "GLOBAL", "gateway_mac"), switches: None, vlans }
            }
            None => Self::default(),
        };
        if gateways.mac.is_some() { gateways } else { Self::default() }
    }

    pub fn has(&self, vlan: &str, address: &str) -> bool {
        self.vlans.iter().any(|(name, addresses)| *name == vlan && addresses.contains(&address))
    }

    pub fn node(&self) -> Option<Node> {
        let family = |name| Map::default().with("status", words(self.switches?, name)).node();
        let gateway = |(vlan, addresses): &(&str, Vec<&str>)| {
            Map::default().needs("vid", vid(vlan)?).needs("ipaddr_list", texts(addresses.iter().copied())?).node()
        };
        Map::default()
            .needs("gwmac", Node::text(self.mac?))
            .with("ipv4", family("IPv4"))
            .with("ipv6", family("IPv6"))
            .with("vlans", Node::list(self.vlans.iter().filter_map(gateway)))
            .node()
    }
}
