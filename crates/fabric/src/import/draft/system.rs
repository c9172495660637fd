//! Drafts `hostname`, `device`, `snmp`, `ntp`, `dns` and `syslog`.

use std::net::IpAddr;

use super::fields::{addresses, flag, is_canonical, number, texts, words};
use crate::configdb::{ConfigDb, Row, text};
use crate::import::snapshot::Snapshot;
use crate::import::yaml::{Map, Node};
use crate::intent::Release;

pub fn hostname(db: &ConfigDb) -> Option<Node> {
    words(db.row("DEVICE_METADATA", "localhost")?, "hostname")
}

pub fn device(switch: &Snapshot<'_>) -> Option<Node> {
    let (db, release) = (&switch.observed.db, switch.image().release);
    let goes_without_saying = release == Release::Ec202111 && switch.reported_image().is_some();
    let with_gateway = |address| {
        let gateway = db.get("MGMT_INTERFACE", &format!("eth0|{address}"), "gwaddr");
        Some((address, gateway.filter(|gateway| is_canonical::<IpAddr>(gateway))?))
    };
    let management = addresses(db, "MGMT_INTERFACE", "eth0").into_iter().filter_map(with_gateway);
    let (address, gateway): (Option<&str>, _) = management.min_by_key(|(address, _)| address.contains(':')).unzip();
    Map::default()
        .with("type", db.row("DEVICE_METADATA", "localhost").and_then(|row| words(row, "type")))
        .with("release", (!goes_without_saying).then(|| Node::text(release.to_string())))
        .with("mgmt_vrf_enabled", db.row("MGMT_VRF_CONFIG", "vrf_global").and_then(|row| flag(row, "mgmtVrfEnabled")))
        .with("ipaddr", address.map(Node::text))
        .with("gwaddr", gateway.map(Node::text))
        .node()
}

pub fn snmp(db: &ConfigDb) -> Option<Node> {
    let community = |(name, row): (&str, &Row)| {
        let access = text(row, "TYPE").filter(|access| ["RO", "RW"].contains(access))?;
        Map::default().needs("name", Node::text(name)).needs("type", Node::text(access)).node()
    };
    let label = |key, field| Map::default().needs("name", words(db.row("SNMP", key)?, field)).node();
    Map::default()
        .with("communities", Node::list(db.table("SNMP_COMMUNITY").filter_map(community)))
        .with("location", label("LOCATION", "Location"))
        .with("contact", label("CONTACT", "Contact"))
        .node()
}

/// `own` is `db` without the factory's settings.
pub fn ntp(db: &ConfigDb, own: &ConfigDb) -> Option<Node> {
    let is_exact = |server: &&str| !server.contains(':') || is_canonical::<IpAddr>(server);
    let servers = texts(db.table("NTP_SERVER").map(|(server, _)| server).filter(is_exact));
    let setting = |db: &ConfigDb, field| words(db.row("NTP", "global")?, field);
    let section = Map::default().with("servers", servers).with("source_interface", setting(own, "src_intf"));
    if section.is_empty() {
        return section.with("vrf", setting(own, "vrf")).node();
    }
    // The section always writes a VRF: the management port's, unless it names another.
    let implied =
        if db.get("MGMT_VRF_CONFIG", "vrf_global", "mgmtVrfEnabled") == Some("true") { "mgmt" } else { "default" };
    section.with("vrf", setting(db, "vrf").filter(|vrf| *vrf != Node::text(implied))).node()
}

pub fn dns(db: &ConfigDb) -> Option<Node> {
    let servers = db.table("DNS_NAMESERVER").map(|(server, _)| server).filter(|it| is_canonical::<IpAddr>(it));
    Map::default().with("servers", texts(servers)).node()
}

pub fn syslog(db: &ConfigDb) -> Option<Node> {
    let server = |(address, row): (&str, &Row)| {
        Map::default()
            .needs("address", Node::text(address))
            .with("port", number(row, "port"))
            .with("source", text(row, "source").filter(|source| is_canonical::<IpAddr>(source)).map(Node::text))
            .with("vrf", words(row, "vrf"))
            .node()
    };
    let servers = db.table("SYSLOG_SERVER").filter(|(address, _)| is_canonical::<IpAddr>(address));
    Map::default().with("servers", Node::list(servers.filter_map(server))).node()
}
