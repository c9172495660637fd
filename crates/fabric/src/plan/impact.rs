//! How much a change to Config DB hurts.
//!
//! Invariant: a change is live only if it is listed here as harmless, or concerns something that is not in use.

use std::collections::HashSet;
use std::net::IpAddr;

use glebe_core::Impact;
use ipnet::IpNet;

use super::factory::placeholders;
use crate::configdb::{ConfigDb, DEFAULT_MTU, Field, INTERFACE_TABLES, Row, RowChange, address_of, head, text};
use crate::frr::takes_over_peering;
use crate::image::Image;
use crate::intent::VTEP_LOOPBACK;
use crate::observed::Observed;

/// Tables through which no traffic flows.
pub(super) fn is_service(table: &str) -> bool {
    const SERVICES: &str = "NTP SNMP SYSLOG_ DNS_ LLDP BANNER_ TACPLUS RADIUS AAA CRM FLEX_COUNTER AUTO_TECHSUPPORT KDUMP \
                            LOGGER DEVICE_NEIGHBOR PASSW_HARDENING";
    SERVICES.split(' ').any(|prefix| table.starts_with(prefix))
}

/// Tables that have rows for a port whether or not it has a job.
fn is_of_every_port(table: &str) -> bool {
    ["PORT", "BREAKOUT_CFG", "QUEUE", "PORT_QOS_MAP", "PFC_WD"].contains(&table)
        || table.starts_with("BUFFER_")
        || is_service(table)
}

/// What is in use on a switch.
pub(super) struct Usage<'a> {
    db: &'a ConfigDb,
    observed: &'a Observed,
    /// The keys of the factory's `INTERFACE` rows that lead to nobody.
    idle: HashSet<String>,
    /// The ports and port channels that some row gives a job.
    links: HashSet<&'a str>,
    needed: HashSet<(&'a str, &'a str)>,
}

impl<'a> Usage<'a> {
    /// `db` is the switch's, or what its breakouts will leave.
    pub fn of(db: &'a ConfigDb, observed: &'a Observed) -> Self {
        let mut usage =
            Self { db, observed, idle: HashSet::new(), links: HashSet::new(), needed: db.needed().collect() };
        for placeholder in placeholders(db) {
            if !usage.has_peering(|peer| peer == placeholder.neighbor) {
                usage.idle.extend(placeholder.is_alone_in(db).then_some(placeholder.port));
                usage.idle.insert(placeholder.address);
            }
        }
        let jobs = db.rows().filter(|(table, key, _)| {
            !(is_of_every_port(table) || (*table == "INTERFACE" && usage.idle.contains(*key)))
        });
        let named = jobs.flat_map(|(_, key, row)| [key].into_iter().chain(text(row, "dst_port")));
        usage.links = named.flat_map(|key| key.split(['|', '.'])).collect();
        usage
    }

    fn has_peering(&self, with: impl Fn(&str) -> bool) -> bool {
        self.observed.peers().iter().any(|peer| peer.is_up() && with(&peer.neighbor))
    }

    pub fn uses_port(&self, port: &str) -> bool {
        self.db.get("PORT", port, "admin_status") == Some("up") && self.links.contains(port)
    }

    fn carries_traffic(&self) -> bool {
        self.has_peering(|_| true) || self.db.table("PORT").any(|(port, _)| self.uses_port(port))
    }

    /// The impact of one row's change.
    pub fn impact(&self, row: &RowChange) -> Impact {
        let (table, key) = (row.table.as_str(), row.key.as_str());
        let is_live = match (&row.before, &row.after) {
            _ if table.starts_with("MGMT_") => false,
            _ if is_service(table) || !self.carries_traffic() => true,
            _ if table.starts_with("ACL_") => self.is_control_plane(row) && !self.loses_exemptions(),
            (None, Some(added)) => self.is_live_addition(table, key, added),
            (_, None) => self.is_live_removal(table, key),
            _ if table == "PORT" && !self.uses_port(key) => true,
            _ => row.fields().all(|(field, old, new)| self.is_live_edit((table, key, field), old, new)),
        };
        if is_live { Impact::Live } else { Impact::Disruptive }
    }

    /// caclmgrd accepts BGP and open connections before any such rule. Its final drop is a change of its own.
    fn is_control_plane(&self, row: &RowChange) -> bool {
        let is_it = |table: &Row| text(table, "type") == Some("CTRLPLANE");
        if row.table == "ACL_TABLE" {
            return row.before.iter().chain(&row.after).all(is_it);
        }
        // The rules of a new table are as harmful as the table.
        self.db.row("ACL_TABLE", head(&row.key)).is_none_or(is_it)
    }

    /// Whether a change to any ACL ends caclmgrd's acceptance of VXLAN or BFD, which it needs.
    fn loses_exemptions(&self) -> bool {
        let image = self.observed.branch.as_deref().and_then(Image::of_branch);
        let needs_one = ["VXLAN_TUNNEL", "BFD_PEER_SINGLE_HOP"].iter().any(|it| self.db.table(it).next().is_some());
        needs_one && image.is_some_and(Image::forgets_acl_exemptions)
    }

    fn is_live_addition(&self, table: &str, key: &str, row: &Row) -> bool {
        match (table, address_of(key)) {
            ("VRF", _) => text(row, "vni").is_none_or(|vni| !bridges_servers(self.db, vni)),
            // It draws the traffic that the other half of a pair has carried alone.
            ("LOOPBACK_INTERFACE", Some(_)) if head(key) == VTEP_LOOPBACK => false,
            // The VLAN's device goes down to enter a VRF.
            ("VLAN_INTERFACE", None) => text(row, "vrf_name").is_none() || !has_members(self.db, key),
            (_, Some(address)) if INTERFACE_TABLES.contains(&table) => {
                let takes_peering = takes_over_peering(&address) && self.has_peering(|peer| peer == head(key));
                !takes_peering && self.is_free(address, table == "VLAN_INTERFACE" || takes_over_peering(&address))
            }
            ("PORT" | "VLAN" | "VLAN_MEMBER" | "PORTCHANNEL" | "PORTCHANNEL_MEMBER" | "DHCP_RELAY", _) => true,
            ("VXLAN_TUNNEL" | "VXLAN_EVPN_NVO" | "VXLAN_TUNNEL_MAP" | "SAG" | "SAG_GLOBAL", _) => true,
            ("MCLAG_UNIQUE_IP", _) => self.db.row("VLAN_INTERFACE", key).is_none(),
            // The port channel then has another LACP system id.
            ("MCLAG_INTERFACE", _) => key.rsplit('|').next().is_some_and(|name| !self.links.contains(name)),
            _ => INTERFACE_TABLES.contains(&table),
        }
    }

    /// Whether a new address takes no traffic from elsewhere. Others may announce a network that `is_shared`.
    fn is_free(&self, address: IpNet, is_shared: bool) -> bool {
        let vteps = self.observed.routing.iter().flat_map(|routing| routing.remote_vteps());
        let peers = self.observed.peers().iter().filter(|peer| peer.is_up()).map(|peer| peer.neighbor.clone());
        let mut in_use = vteps
            .chain(peers)
            .filter_map(|it| it.parse::<IpAddr>().ok())
            .chain(self.observed.client.map(|it| it.address));
        let covers = |route: &IpNet| {
            route.prefix_len() > 0 && route.contains(&address) && !(is_shared && *route == address.trunc())
        };
        // In a network that the switch already has, the address may be a neighbour's.
        let keys =
            INTERFACE_TABLES.iter().flat_map(|table| self.db.table(table)).filter(|(key, _)| !self.idle.contains(*key));
        let is_link_local = matches!(address.addr(), IpAddr::V6(address) if address.is_unicast_link_local());
        let mut own = keys.filter_map(|(key, _)| address_of(key));
        is_link_local
            || !(in_use.any(|other| address.contains(&other))
                || own.any(|network| network.contains(&address.addr()))
                || self.observed.routes.iter().flatten().any(|route| covers(route) && !self.is_idle_route(route)))
    }

    fn is_idle_route(&self, route: &IpNet) -> bool {
        self.idle.iter().filter_map(|key| address_of(key)).any(|address| address.trunc() == *route)
    }

    fn is_live_removal(&self, table: &str, key: &str) -> bool {
        match (table, address_of(key)) {
            // Traffic flows through members and interfaces, whose removal speaks for itself.
            ("VLAN" | "VRF" | "PORTCHANNEL", _) => !self.needed.contains(&(table, key)),
            ("BGP_NEIGHBOR", _) => !self.has_peering(|peer| key.rsplit('|').next() == Some(peer)),
            ("INTERFACE", _) if self.idle.contains(key) => true,
            // Such an address is what keeps an unnumbered peering down.
            ("INTERFACE", Some(address)) if takes_over_peering(&address) => {
                let peer = self.observed.peers().iter().find(|peer| peer.neighbor == head(key));
                peer.is_some_and(|peer| !peer.is_up())
            }
            ("LOOPBACK_INTERFACE", _) => key == "Loopback0|10.1.0.1/32" && !self.has_peering(|_| true),
            _ => false,
        }
    }

    fn is_live_edit(&self, (table, key, field): (&str, &str, &str), old: Option<&Field>, new: Option<&Field>) -> bool {
        let word = |value: Option<&'_ Field>| value.and_then(|value| value.items().first().cloned());
        let mtu = |value| word(value).map_or(Some(DEFAULT_MTU), |mtu| mtu.parse().ok());
        let becomes = |expected: &str| word(new).as_deref() == Some(expected);
        match (table, field) {
            (_, "description" | "alias") => true,
            ("BREAKOUT_CFG", "brkout_mode") => true,
            // A new routing mode acts only at the restart, which is a step of its own.
            ("DEVICE_METADATA", "hostname" | "type" | "bgp_asn" | "docker_routing_config_mode" | "timezone") => true,
            ("DEVICE_METADATA", "frr_mgmt_framework_config") => becomes("true"),
            ("FEATURE", "state") => ["dhcp_relay", "iccpd"].contains(&key) && becomes("enabled"),
            ("PORT" | "PORTCHANNEL" | "VLAN", "admin_status") => becomes("up") || (new.is_none() && table == "VLAN"),
            // A member runs with its port channel's.
            ("PORT", "mtu") if self.db.is_bundled(key) => true,
            ("PORT" | "PORTCHANNEL" | "VLAN", "mtu") => mtu(new) >= mtu(old),
            ("VRF", "vni") => {
                word(old).is_none_or(|vni| vni == "0") && word(new).is_none_or(|vni| !bridges_servers(self.db, &vni))
            }
            (_, "ipv6_use_link_local_only") => becomes("enable"),
            ("VLAN_INTERFACE", "static_anycast_gateway") => {
                !self.db.table(table).any(|(other, _)| other != key && head(other) == key)
            }
            ("SAG_GLOBAL", "IPv4" | "IPv6") => becomes("enable"),
            // No daemon reads this one.
            ("VLAN", "dhcpv6_servers") => true,
            ("VLAN", "dhcp_servers") | ("DHCP_RELAY", "dhcpv6_servers") | ("SAG", "gwip") => {
                old.into_iter().flat_map(Field::items).all(|item| new.is_some_and(|new| new.items().contains(item)))
            }
            _ => false,
        }
    }
}

/// A pair's peer link is no server's.
fn has_members(db: &ConfigDb, vlan: &str) -> bool {
    let peer_link = db.table("MCLAG_DOMAIN").find_map(|(_, domain)| text(domain, "peer_link"));
    db.table("VLAN_MEMBER").any(|(key, _)| head(key) == vlan && key.rsplit('|').next() != peer_link)
}

/// Whether this VNI carries a VLAN that has members. A VRF that takes it ends that.
pub fn bridges_servers(db: &ConfigDb, vni: &str) -> bool {
    let mut maps = db.table("VXLAN_TUNNEL_MAP").filter(|(_, map)| text(map, "vni") == Some(vni));
    maps.any(|(_, map)| text(map, "vlan").is_some_and(|vlan| has_members(db, vlan)))
}
