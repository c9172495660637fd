//! The kernel devices that stand for a configuration, and do the work of the switch's ASIC.
//!
//! Each VLAN is a bridge, which is also its interface. Making the devices is the job of [`super::kernel`].

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::IpAddr;

use ipnet::IpNet;

use super::Device;
use super::config::{Config, Entry};
use super::validate::is_mac;
use crate::fabric::image::GatewayDialect;

const DEFAULT_MTU: u16 = 9100;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// The hub has made it.
    #[default]
    Cabled,
    /// A port with nothing at the other end.
    Unplugged,
    /// Without ports it also serves as a loopback, since not every kernel has dummy devices.
    Bridge,
    Vrf {
        table: u64,
    },
    Vxlan {
        vni: u32,
        source: IpAddr,
    },
    Tag {
        port: String,
        vlan: u16,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Link {
    pub kind: Kind,
    pub up: bool,
    pub master: Option<String>,
    pub mtu: Option<u16>,
    pub mac: Option<String>,
    pub ipv6: bool,
    pub addresses: BTreeSet<IpNet>,
    pub suppresses_neighbours: bool,
}

pub type Links = BTreeMap<String, Link>;

pub fn plan(device: Device, config: &Config) -> Links {
    let mut plan = Plan { device, config, links: Links::new() };
    plan.add_ports();
    plan.add_vlans_loopbacks_and_vrfs();
    plan.add_members();
    plan.add_interfaces();
    plan.add_gateways();
    plan.add_tunnels();
    let is_word = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    plan.links.retain(|name, _| (1..=15).contains(&name.len()) && is_word(name));
    plan.links
}

struct Plan<'a> {
    device: Device,
    config: &'a Config,
    links: Links,
}

impl Plan<'_> {
    fn add_ports(&mut self) {
        self.links.extend(self.device.switch.cabled_ports().map(|name| (name.to_owned(), Link::default())));
        for (name, port) in self.config.table("PORT").chain(self.config.table("PORTCHANNEL")) {
            let kind = if self.links.contains_key(name) { Kind::Cabled } else { Kind::Unplugged };
            let link = Link { kind, up: port.is("admin_status", "up"), mtu: mtu(port), ..Link::default() };
            self.links.insert(name.to_owned(), link);
        }
    }

    fn add_vlans_loopbacks_and_vrfs(&mut self) {
        let bridge = Link { kind: Kind::Bridge, up: true, ..Link::default() };
        for (name, vlan) in self.config.table("VLAN") {
            let (up, mac) = (!vlan.is("admin_status", "down"), Some(self.device.switch.mac()));
            self.links.insert(name.to_owned(), Link { up, mac, mtu: Some(DEFAULT_MTU), ..bridge.clone() });
        }
        for (name, _) in self.config.table("LOOPBACK_INTERFACE").filter(|(key, _)| !key.contains('|')) {
            self.links.insert(name.to_owned(), bridge.clone());
        }
        for (name, _) in self.config.table("VRF").filter(|_| self.device.facts.kernel.vrfs) {
            // Taken from the name, a table's number does not change when other VRFs come and go.
            let table = 10_000 + BuildHasherDefault::<DefaultHasher>::default().hash_one(name) % 1_000_000_000;
            self.links.insert(name.to_owned(), Link { kind: Kind::Vrf { table }, ipv6: true, ..bridge.clone() });
        }
    }

    fn add_members(&mut self) {
        for (key, member) in self.config.table("VLAN_MEMBER") {
            let Some((vlan, port)) = key.split_once('|') else { continue };
            let id = vlan_id(vlan).filter(|_| self.links.contains_key(vlan));
            let (Some(id), Some(link)) = (id, self.links.get_mut(port)) else { continue };
            let (master, tagged) = (Some(vlan.to_owned()), member.is("tagging_mode", "tagged"));
            if tagged && self.device.facts.kernel.vlan_tags {
                let kind = Kind::Tag { port: port.to_owned(), vlan: id };
                let tag = Link { kind, master, up: link.up, mtu: link.mtu, ..Link::default() };
                let short_name = port.replace("Ethernet", "Eth").replace("PortChannel", "Po");
                self.links.insert(format!("{short_name}.{id}"), tag);
            } else if !tagged || link.master.is_none() {
                // Without tags a port can carry one VLAN only: its untagged one, or else its first.
                link.master = master;
            }
        }
    }

    fn add_interfaces(&mut self) {
        for table in ["INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE", "LOOPBACK_INTERFACE"] {
            for (name, interface) in self.config.table(table) {
                let Some(link) = self.routed_link(name, interface) else { continue };
                link.master = interface.text("vrf_name").map(str::to_owned).or(link.master.take());
                link.ipv6 = interface.is("ipv6_use_link_local_only", "enable");
                let config = self.config;
                self.add_addresses(name, config.under(table, name).map(|(prefix, _)| prefix));
            }
        }
    }

    fn add_gateways(&mut self) {
        let config = self.config;
        for (name, interface) in config.table("VLAN_INTERFACE") {
            let (mac, addresses): (_, Vec<_>) = match self.device.facts.image.gateway_dialect() {
                Some(GatewayDialect::InterfaceFlag) if interface.is("static_anycast_gateway", "true") => {
                    (config.text("SAG", "GLOBAL", "gateway_mac"), Vec::new())
                }
                Some(GatewayDialect::AddressList) => {
                    let is_enabled = |family| config.text("SAG_GLOBAL", "IP", family) == Some("enable");
                    let lists = config.under("SAG", name).filter(|(family, _)| is_enabled(family));
                    let addresses: Vec<_> =
                        lists.flat_map(|(_, list)| list.items("gwip")).map(String::as_str).collect();
                    (config.text("SAG_GLOBAL", "IP", "gwmac").filter(|_| !addresses.is_empty()), addresses)
                }
                _ => continue,
            };
            if let (Some(mac), Some(link)) = (mac.filter(|mac| is_mac(mac)), self.routed_link(name, interface)) {
                link.mac = Some(mac.to_owned());
                self.add_addresses(name, addresses);
            }
        }
    }

    fn add_tunnels(&mut self) {
        let config = self.config;
        for (tunnel, entry) in config.table("VXLAN_TUNNEL") {
            let Some(source) = entry.text("src_ip").and_then(|address| address.parse().ok()) else { continue };
            let has_evpn = config.table("VXLAN_EVPN_NVO").any(|(_, nvo)| nvo.is("source_vtep", tunnel));
            for (_, map) in config.under("VXLAN_TUNNEL_MAP", tunnel) {
                let vlan = map.text("vlan").filter(|vlan| self.links.contains_key(*vlan)).unwrap_or_default();
                let (Some(id), Some(Ok(vni))) = (vlan_id(vlan), map.text("vni").map(str::parse)) else { continue };
                // A VLAN of a VRF that has no members serves as its L3VNI, which the ASIC learns from `VRF.vni`.
                let vrf = config.text("VLAN_INTERFACE", vlan, "vrf_name");
                let vrf = vrf.filter(|_| config.under("VLAN_MEMBER", vlan).next().is_none());
                let link = Link {
                    kind: Kind::Vxlan { vni, source },
                    up: has_evpn && vrf.is_none_or(|vrf| config.text("VRF", vrf, "vni") == map.text("vni")),
                    master: Some(vlan.to_owned()),
                    mtu: Some(DEFAULT_MTU),
                    suppresses_neighbours: config.text("SUPPRESS_VLAN_NEIGH", vlan, "suppress") == Some("on"),
                    ..Link::default()
                };
                self.links.insert(format!("{tunnel}-{id}"), link);
            }
        }
    }

    /// The link of an interface, unless it is in a VRF that has no device: its routes would leak.
    fn routed_link(&mut self, name: &str, interface: &Entry) -> Option<&mut Link> {
        let can_route = interface.text("vrf_name").is_none_or(|vrf| self.links.contains_key(vrf));
        self.links.get_mut(name).filter(|_| can_route)
    }

    fn add_addresses<'a>(&mut self, name: &str, prefixes: impl IntoIterator<Item = &'a str>) {
        let Some(link) = self.links.get_mut(name) else { return };
        link.addresses.extend(prefixes.into_iter().filter_map(|prefix| prefix.parse::<IpNet>().ok()));
        link.ipv6 |= link.addresses.iter().any(|prefix| prefix.addr().is_ipv6());
    }
}

fn mtu(entry: &Entry) -> Option<u16> {
    entry.text("mtu").map_or(Some(DEFAULT_MTU), |mtu| mtu.parse().ok())
}

fn vlan_id(name: &str) -> Option<u16> {
    name.strip_prefix("Vlan")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fabric::Image;
    use crate::fabric::sonic::seed;

    fn links(image: Image, full_kernel: bool, more: &Value) -> Links {
        let (mut device, config) = seed::leaf(image);
        (device.facts.kernel.vlan_tags, device.facts.kernel.vrfs) = (full_kernel, full_kernel);
        let tenant = json!({
            "VRF": {"VrfA": {}},
            "VLAN": {"Vlan5": {}},
            "VLAN_MEMBER": {"Vlan5|Ethernet0": {"tagging_mode": "tagged"}},
            "VLAN_INTERFACE": {"Vlan5": {"vrf_name": "VrfA"}},
        });
        plan(device, &seed::with(seed::with(config, &tenant), more))
    }

    #[test]
    fn a_kernel_without_tags_and_vrfs_bridges_untagged_and_does_not_route() {
        let address = json!({"VLAN_INTERFACE": {"Vlan5|192.0.2.1/24": {}}});
        let (full, plain) = (links(Image::Master, true, &address), links(Image::Master, false, &address));
        assert_eq!((full["Eth0.5"].master.as_deref(), &full["Ethernet0"].master), (Some("Vlan5"), &None));
        assert_eq!((full["Vlan5"].master.as_deref(), full["Vlan5"].addresses.len()), (Some("VrfA"), 1));
        assert_eq!((plain["Ethernet0"].master.as_deref(), plain["Vlan5"].addresses.len()), (Some("Vlan5"), 0));
    }

    #[test]
    fn an_image_understands_only_its_own_gateway_dialect() {
        let mac = "e0:11:22:33:44:55";
        let list = json!({
            "SAG_GLOBAL": {"IP": {"gwmac": mac, "IPv4": "enable"}},
            "SAG": {"Vlan5|IPv4": {"gwip": ["192.0.2.1/24"]}},
        });
        let flag = json!({
            "SAG": {"GLOBAL": {"gateway_mac": mac}},
            "VLAN_INTERFACE": {"Vlan5": {"vrf_name": "VrfA", "static_anycast_gateway": "true"}, "Vlan5|192.0.2.1/24": {}},
        });
        let works = |image, tables| links(image, true, tables)["Vlan5"].mac.as_deref() == Some(mac);
        let seen = [Image::Edgecore202111, Image::Edgecore202211, Image::Community202211]
            .map(|image| (works(image, &list), works(image, &flag)));
        assert_eq!(seen, [(true, false), (false, true), (false, false)]);
    }
}
