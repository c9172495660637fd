//! Which rows of Config DB an intent owns. A declared section owns its tables whole, and an absent one nothing.

use std::collections::{BTreeMap, BTreeSet};

use crate::configdb::{ConfigDb, address_of, head, interface_table, text};
use crate::frr::takes_over_peering;
use crate::image::Image;
use crate::intent::Intent;
use crate::render;

/// What `current` becomes: what the intent owns is replaced, and the rest stays.
pub fn target(intent: &Intent, image: Image, current: &ConfigDb) -> ConfigDb {
    let mut db = current.clone();
    for table in intent.sections().flat_map(|(_, section)| section.tables()) {
        db.remove_where(table, |_, _| true);
    }
    for placeholder in super::factory::placeholders(current) {
        if intent.bgp.is_some() || intent.interfaces.is_some() || intent.links().any(|it| it.name == placeholder.port) {
            placeholder.remove_from(&mut db);
        }
    }
    clear_shared_tables(intent, image, &mut db);
    clear_interfaces(intent, current, &mut db);
    share_gateways(intent, current, &mut db);
    if let Some(address) = intent.device.as_ref().and_then(|device| device.ipaddr.as_deref()) {
        let ours = format!("eth0|{address}");
        let is_rival = |key: &str| key.starts_with("eth0|") && key.contains(':') == ours.contains(':') && key != ours;
        db.remove_where("MGMT_INTERFACE", |key, _| is_rival(key));
    }
    render::config_db::write(intent, image, &mut db);
    db
}

/// In these, a section owns some fields or some rows.
fn clear_shared_tables(intent: &Intent, image: Image, db: &mut ConfigDb) {
    if intent.ntp.is_some() {
        db.unset("NTP", "global", "src_intf");
    }
    if intent.vlans.is_some() {
        let vlans: Vec<_> = db.table("DHCP_RELAY").map(|(vlan, _)| vlan.to_owned()).collect();
        vlans.iter().for_each(|vlan| db.unset("DHCP_RELAY", vlan, "dhcpv6_servers"));
        db.remove_where("DHCP_RELAY", |_, row| row.is_empty());
    }
    if intent.cacl.is_some() && !image.has_extended_cacl() {
        for table in ["ACL_TABLE", "ACL_RULE"] {
            db.remove_where(table, |key, _| key.starts_with(render::control_plane::PREFIX));
        }
    }
}

/// The interface tables are shared: `bgp` owns the rows of unnumbered ports, and `interfaces` the rest.
fn clear_interfaces(intent: &Intent, current: &ConfigDb, db: &mut ConfigDb) {
    for name in intent.interfaces.iter().flatten().map(|interface| interface.name.as_str()) {
        db.remove_where(interface_table(name), |key, _| head(key) == name);
    }
    for table in ["INTERFACE", "PORTCHANNEL_INTERFACE"] {
        let addressed: BTreeSet<_> = current.table(table).filter_map(|(key, _)| Some(key.split_once('|')?.0)).collect();
        for (name, row) in current.table(table) {
            let is_unnumbered =
                row.len() == 1 && text(row, "ipv6_use_link_local_only") == Some("enable") && !addressed.contains(name);
            if is_unnumbered && intent.bgp.is_some() {
                db.remove(table, name);
            } else if is_unnumbered && !intent.links().any(|link| link.name == name) {
                db.row_mut(table, name).clone_from(row);
            }
        }
    }
    // The fabric runs in the default VRF, and on link-local addresses.
    for port in intent.bgp.iter().flat_map(|bgp| &bgp.fabric_ports) {
        db.unset(interface_table(port), port, "vrf_name");
        db.remove_where(interface_table(port), |key, _| {
            head(key) == port.as_str() && address_of(key).is_some_and(|address| takes_over_peering(&address))
        });
    }
}

/// In the community's dialect a gateway lives in `VLAN_INTERFACE`, yet belongs to `sag`.
fn share_gateways(intent: &Intent, current: &ConfigDb, db: &mut ConfigDb) {
    const FLAG: &str = "static_anycast_gateway";
    for (vlan, _) in current.table("VLAN_INTERFACE").filter(|(_, row)| text(row, FLAG) == Some("true")) {
        let is_address = |key: &str| key.split_once('|').is_some_and(|(name, _)| name == vlan);
        if intent.sag.is_some() {
            db.unset("VLAN_INTERFACE", vlan, FLAG);
            db.remove_where("VLAN_INTERFACE", |key, _| is_address(key));
        } else if intent.vlan_interfaces.iter().flatten().any(|interface| format!("Vlan{}", *interface.vid) == vlan) {
            db.set("VLAN_INTERFACE", vlan, FLAG, true);
            for (key, row) in current.table("VLAN_INTERFACE").filter(|(key, _)| is_address(key)) {
                db.row_mut("VLAN_INTERFACE", key).clone_from(row);
            }
        }
    }
}

/// Links that are in two tables which exclude each other.
pub(super) fn double_duties(db: &ConfigDb) -> Vec<(&str, &'static str, &'static str)> {
    let (mut duties, mut doubles) = (BTreeMap::new(), Vec::new());
    for table in ["PORTCHANNEL_MEMBER", "VLAN_MEMBER", "INTERFACE", "PORTCHANNEL_INTERFACE"] {
        let link = |key| if table.ends_with("_MEMBER") { str::rsplit(key, '|').next() } else { Some(head(key)) };
        for link in db.table(table).filter_map(|(key, _)| link(key)).collect::<BTreeSet<_>>() {
            doubles.extend(duties.insert(link, table).map(|first| (link, first, table)));
        }
    }
    doubles
}
