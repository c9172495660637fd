//! The rows and fields that an intent declares.

use std::fmt::Display;

use crate::configdb::{ConfigDb, DEFAULT_MTU, Field, interface_table};
use crate::image::{Image, SagDialect};
use crate::intent::{Access, Address, AdminStatus, At, Intent, Sag, Status, Tagging, VrfName};

/// Holds `vxlan.address`.
pub const VTEP_LOOPBACK: &str = "Loopback255";

/// Writes them into `db`, and leaves whatever else it holds.
pub fn write(intent: &Intent, image: Image, db: &mut ConfigDb) {
    device(intent, image, db);
    ports(intent, db);
    bridging(intent, db);
    routing(intent, db);
    overlay(intent, db);
    match (intent.sag.as_deref(), image.sag_dialect()) {
        (Some(sag), Some(SagDialect::Edgecore)) => edgecore_gateways(sag, db),
        (Some(sag), Some(SagDialect::Community)) => community_gateways(sag, db),
        _ => {}
    }
    services(intent, image, db);
    intent.sections().for_each(|(_, section)| section.write_rows(image, db));
    if let Some(extra) = &intent.config_db_extra {
        db.merge(&extra.present);
        for (table, key, field) in &extra.absent {
            match field {
                Some(field) => db.unset(table, key, field),
                None => db.remove(table, key),
            }
        }
    }
    if let Some(rules) = intent.cacl.as_deref().filter(|_| !image.has_extended_cacl()) {
        super::control_plane::write(rules, image, db);
    }
}

/// Sets the fields of one row. The row is made only by a field or by [`Fields::exists`].
pub(crate) struct Fields<'a> {
    db: &'a mut ConfigDb,
    table: &'a str,
    key: String,
}

pub(crate) fn row<'a>(db: &'a mut ConfigDb, table: &'a str, key: impl Display) -> Fields<'a> {
    Fields { db, table, key: key.to_string() }
}

impl Fields<'_> {
    pub fn exists(&mut self) -> &mut Self {
        self.db.row_mut(self.table, &self.key);
        self
    }

    pub fn set(&mut self, field: &str, value: impl Display) -> &mut Self {
        self.db.set(self.table, &self.key, field, value);
        self
    }

    pub fn maybe(&mut self, field: &str, value: Option<impl Display>) -> &mut Self {
        if let Some(value) = value { self.set(field, value) } else { self }
    }

    /// Config DB cannot hold an empty list.
    fn list(&mut self, field: &str, items: impl Iterator<Item = impl Display>) -> &mut Self {
        let items: Vec<_> = items.map(|item| item.to_string()).collect();
        if !items.is_empty() {
            self.db.row_mut(self.table, &self.key).insert(field.to_owned(), Field::List(items));
        }
        self
    }
}

fn device(intent: &Intent, image: Image, db: &mut ConfigDb) {
    const MODE: &str = "docker_routing_config_mode";
    let keeps_frr =
        db.get("DEVICE_METADATA", "localhost", MODE).is_some_and(|mode| image.routing_modes().contains(&mode));
    row(db, "DEVICE_METADATA", "localhost")
        .maybe("hostname", intent.hostname.as_deref())
        .maybe("type", intent.device.as_ref().and_then(|device| device.role.as_deref()))
        .maybe(MODE, image.routing_modes().first().filter(|_| intent.manages_frr() && !keeps_frr));
    let Some(device) = &intent.device else { return };
    // A missing row already means off, and writing one would restart the management port.
    let has_row = db.row("MGMT_VRF_CONFIG", "vrf_global").is_some();
    let is_enabled = device.mgmt_vrf_enabled.as_deref().filter(|is_enabled| **is_enabled || has_row);
    row(db, "MGMT_VRF_CONFIG", "vrf_global").maybe("mgmtVrfEnabled", is_enabled);
    if let Some(address) = &device.ipaddr {
        let key = format!("eth0|{}", **address);
        if db.row("MGMT_PORT", "eth0").is_none() && db.row("MGMT_INTERFACE", &key).is_none() {
            row(db, "MGMT_PORT", "eth0").set("alias", "eth0").set("admin_status", "up");
        }
        row(db, "MGMT_INTERFACE", key).exists().maybe("gwaddr", device.gwaddr.as_deref());
    }
}

fn ports(intent: &Intent, db: &mut ConfigDb) {
    for link in intent.links().filter(|link| link.name.starts_with("Ethernet")) {
        row(db, "PORT", link.name).set("admin_status", AdminStatus::Up);
    }
    for port in intent.ports.iter().flatten() {
        row(db, "BREAKOUT_CFG", &*port.name).maybe("brkout_mode", port.breakout.as_deref());
        row(db, "PORT", &*port.name)
            .maybe("speed", port.speed.as_deref())
            .maybe("mtu", port.mtu)
            .maybe("fec", port.fec.as_deref())
            .maybe("autoneg", port.autoneg.map(|is_on| if is_on { "on" } else { "off" }))
            .maybe("admin_status", port.admin_status)
            .maybe("description", port.description.as_ref());
    }
}

fn bridging(intent: &Intent, db: &mut ConfigDb) {
    for group in intent.portchannels.iter().flatten() {
        row(db, "PORTCHANNEL", &*group.name)
            .set("admin_status", group.admin_status.unwrap_or(AdminStatus::Up))
            .maybe("mtu", group.mtu)
            .maybe("min_links", group.min_links)
            .maybe("fast_rate", group.fast_rate)
            .maybe("fallback", group.fallback);
        for member in &group.members {
            row(db, "PORTCHANNEL_MEMBER", format_args!("{}|{}", *group.name, **member)).exists();
            // portmgrd exits if the kernel refuses a member's own MTU.
            let mtu = group.mtu.map(|mtu| mtu.0).or(db.get("PORT", member, "mtu").map(|_| DEFAULT_MTU));
            row(db, "PORT", &**member).maybe("mtu", mtu);
        }
    }
    for vlan in intent.vlans.iter().flatten() {
        row(db, "VLAN", format_args!("Vlan{}", *vlan.vid))
            .set("vlanid", *vlan.vid)
            .maybe("mtu", vlan.mtu)
            .maybe("description", vlan.description.as_ref())
            .list("dhcp_servers", vlan.dhcp_servers.iter().filter(|server| server.is_ipv4()));
        row(db, "DHCP_RELAY", format_args!("Vlan{}", *vlan.vid))
            .list("dhcpv6_servers", vlan.dhcp_servers.iter().filter(|server| server.is_ipv6()));
        // The factory leaves the relay's container off.
        if !vlan.dhcp_servers.is_empty() && db.get("FEATURE", "dhcp_relay", "state") == Some("disabled") {
            row(db, "FEATURE", "dhcp_relay").set("state", "enabled");
        }
        for member in &vlan.members {
            row(db, "VLAN_MEMBER", format_args!("Vlan{}|{}", *vlan.vid, *member.port))
                .set("tagging_mode", member.mode.unwrap_or(Tagging::Tagged));
        }
    }
}

pub(crate) fn routed(db: &mut ConfigDb, name: &str, vrf: Option<&VrfName>, addresses: &[At<Address>]) {
    let table = interface_table(name);
    row(db, table, name).exists().maybe("vrf_name", vrf);
    for address in addresses {
        row(db, table, format_args!("{name}|{}", **address)).exists();
    }
}

fn routing(intent: &Intent, db: &mut ConfigDb) {
    if let Some(id) = &intent.router_id {
        row(db, "LOOPBACK_INTERFACE", "Loopback0").exists();
        row(db, "LOOPBACK_INTERFACE", format_args!("Loopback0|{}/32", **id)).exists();
    }
    for vrf in intent.vrfs.iter().flatten() {
        row(db, "VRF", &*vrf.name).exists().maybe("vni", vrf.vni.as_deref());
    }
    for interface in intent.interfaces.iter().flatten() {
        routed(db, &interface.name, interface.vrf.as_deref(), &interface.ipaddr_list);
    }
    for interface in intent.vlan_interfaces.iter().flatten() {
        routed(db, &format!("Vlan{}", *interface.vid), interface.vrf.as_deref(), &interface.ipaddr_list);
    }
}

fn overlay(intent: &Intent, db: &mut ConfigDb) {
    let Some((vxlan, vtep)) = intent.vxlan.as_ref().and_then(|vxlan| Some((vxlan, vxlan.vtep.as_deref()?))) else {
        return;
    };
    row(db, "VXLAN_TUNNEL", vtep).maybe("src_ip", intent.vtep_address().map(|address| **address));
    if let Some(address) = vxlan.address.as_deref() {
        let ending = format!("|{address}/32");
        if !db.table("LOOPBACK_INTERFACE").any(|(key, _)| key.ends_with(&ending)) {
            row(db, "LOOPBACK_INTERFACE", VTEP_LOOPBACK).exists();
            row(db, "LOOPBACK_INTERFACE", format_args!("{VTEP_LOOPBACK}{ending}")).exists();
        }
    }
    if let Some(nvo) = vxlan.nvo.as_deref() {
        row(db, "VXLAN_EVPN_NVO", nvo).set("source_vtep", vtep);
    }
    for map in &vxlan.tun_maps {
        // SONiC's CLI deletes a map by this name.
        row(db, "VXLAN_TUNNEL_MAP", format_args!("{vtep}|map_{}_Vlan{}", *map.vni, *map.vid))
            .set("vlan", format_args!("Vlan{}", *map.vid))
            .set("vni", *map.vni);
    }
}

fn edgecore_gateways(sag: &Sag, db: &mut ConfigDb) {
    let Some(mac) = sag.gwmac.as_deref() else { return };
    row(db, "SAG_GLOBAL", "IP").set("gwmac", mac);
    for (family, ipv4, declared) in [("IPv4", true, &sag.ipv4), ("IPv6", false, &sag.ipv6)] {
        let status =
            if sag.is_enabled(ipv4) { Some(Status::Enable) } else { declared.as_ref().and_then(|it| it.status) };
        row(db, "SAG_GLOBAL", "IP").maybe(family, status);
        for gateway in sag.declared() {
            let ours =
                sag.addresses().filter(|(vid, address)| *vid == *gateway.vid && address.addr().is_ipv4() == ipv4);
            row(db, "SAG", format_args!("Vlan{}|{family}", *gateway.vid))
                .list("gwip", ours.map(|(_, address)| &**address));
        }
    }
}

fn community_gateways(sag: &Sag, db: &mut ConfigDb) {
    row(db, "SAG", "GLOBAL").maybe("gateway_mac", sag.gwmac.as_deref());
    // This dialect has no switch for a family, so a disabled one has no addresses.
    for (vid, address) in sag.addresses().filter(|(_, address)| sag.is_enabled(address.addr().is_ipv4())) {
        row(db, "VLAN_INTERFACE", format_args!("Vlan{vid}")).set("static_anycast_gateway", true);
        row(db, "VLAN_INTERFACE", format_args!("Vlan{vid}|{}", **address)).exists();
    }
}

fn services(intent: &Intent, image: Image, db: &mut ConfigDb) {
    if let Some(snmp) = &intent.snmp {
        row(db, "SNMP", "LOCATION").maybe("Location", snmp.location.as_ref().map(|label| &label.name));
        row(db, "SNMP", "CONTACT").maybe("Contact", snmp.contact.as_ref().map(|label| &label.name));
        for community in &snmp.communities {
            row(db, "SNMP_COMMUNITY", &*community.name).set("TYPE", community.access.unwrap_or(Access::ReadOnly));
        }
    }
    if let Some(ntp) = &intent.ntp {
        // A field that is left out would be filled in by the next boot.
        let source = ntp.source_interface.as_ref().map(|name| name.as_str()).or(image.default_ntp_source());
        let is_managed_apart = db.get("MGMT_VRF_CONFIG", "vrf_global", "mgmtVrfEnabled") == Some("true");
        row(db, "NTP", "global")
            .maybe("src_intf", source)
            .set("vrf", if is_managed_apart { "mgmt" } else { "default" })
            .maybe("vrf", ntp.vrf.as_deref());
        for server in &ntp.servers {
            row(db, "NTP_SERVER", &**server).exists();
        }
    }
    for server in intent.syslog.iter().flat_map(|syslog| &syslog.servers) {
        row(db, "SYSLOG_SERVER", *server.address)
            .exists()
            .maybe("port", server.port)
            .maybe("source", server.source.as_deref())
            .maybe("vrf", server.vrf.as_deref());
    }
}
