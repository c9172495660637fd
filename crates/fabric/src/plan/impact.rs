//! How much a change to Config DB hurts. Additions are live; taking away what carries traffic is disruptive.

use glebe_core::Impact;

use crate::configdb::{ConfigDb, Field, Row, RowChange, head, text};

/// Tables through which no traffic flows.
pub(super) fn is_service(table: &str) -> bool {
    ["NTP", "SNMP", "SYSLOG_", "DNS_", "LLDP", "BANNER_"].iter().any(|prefix| table.starts_with(prefix))
}

/// The impact of one row's change on a switch that runs `current`.
pub(super) fn of_row(row: &RowChange, current: &ConfigDb) -> Impact {
    let is_live = match (row.table.as_str(), &row.before, &row.after) {
        (table, ..) if table.starts_with("MGMT_") => false,
        (table, ..) if is_service(table) => true,
        ("ACL_TABLE" | "ACL_RULE", None, Some(added)) => !filters_traffic(row, added, current),
        (_, None, _) => true,
        // Traffic flows through members and interfaces, whose removal speaks for itself.
        ("VLAN" | "VRF" | "PORTCHANNEL", _, None) => !is_needed(row, current),
        (_, _, None) => false,
        ("PORT", Some(port), _) if text(port, "admin_status") != Some("up") => true,
        (table, ..) => row.fields().all(|(field, old, new)| is_live_edit(table, field, old, new)),
    };
    if is_live { Impact::Live } else { Impact::Disruptive }
}

/// An ACL on ports ends in a drop, so only a rule that forwards, in a table that is already there, is harmless.
fn filters_traffic(row: &RowChange, added: &Row, current: &ConfigDb) -> bool {
    if row.table == "ACL_TABLE" {
        return text(added, "type") != Some("CTRLPLANE");
    }
    let is_on_ports =
        current.row("ACL_TABLE", head(&row.key)).is_some_and(|table| text(table, "type") != Some("CTRLPLANE"));
    is_on_ports && !matches!(text(added, "PACKET_ACTION"), Some("FORWARD" | "ACCEPT"))
}

fn is_needed(row: &RowChange, current: &ConfigDb) -> bool {
    let mut without = current.clone();
    without.remove(&row.table, &row.key);
    without.dangling().iter().any(|dangling| dangling.needs.0 == row.table && dangling.needs.1 == row.key)
}

fn is_live_edit(table: &str, field: &str, old: Option<&Field>, new: Option<&Field>) -> bool {
    const DEFAULT_MTU: u32 = 9100;
    let word = |value: Option<&'_ Field>| value.and_then(|value| value.items().first().cloned());
    let mtu = |value| word(value).map_or(Some(DEFAULT_MTU), |mtu| mtu.parse().ok());
    match (table, field) {
        (_, "description" | "alias" | "policy_desc") => true,
        // A new routing mode acts only at the restart, which is a step of its own.
        ("DEVICE_METADATA", "hostname" | "type" | "bgp_asn" | "docker_routing_config_mode") => true,
        (_, "admin_status") => word(new).as_deref() == Some("up") || (new.is_none() && table == "VLAN"),
        (_, "mtu") => mtu(new) >= mtu(old),
        // Any other setting of a link that is up retrains it or changes its bundle.
        ("PORT" | "PORTCHANNEL", _) => false,
        ("VRF", "vni") => word(old).is_none_or(|vni| vni == "0"),
        _ => match (old, new) {
            (Some(Field::List(old)), Some(Field::List(new))) => old.iter().all(|item| new.contains(item)),
            _ => old.is_none(),
        },
    }
}
