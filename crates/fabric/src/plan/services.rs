//! Plans the restarts of the services that read Config DB only when they start.

use glebe_core::Impact;

use super::step::{Action, Change, Step};
use crate::configdb::{ConfigDb, RowChange, head};
use crate::image::Image;

/// The restarts that the way from `current` to `wanted` calls for.
pub(super) fn plan(image: Image, current: &ConfigDb, wanted: &ConfigDb) -> Vec<Step> {
    let rows = current.changes_to(wanted);
    let edits = |row: &RowChange, name: &str| row.fields().any(|(field, ..)| field == name);
    let relays = |vlan: &str| {
        wanted.row("DHCP_RELAY", vlan).is_some()
            || wanted.row("VLAN", vlan).is_some_and(|it| it.contains_key("dhcp_servers"))
    };
    // hostcfgd starts a container that has just been enabled, and one that is disabled cannot start.
    let is_on = |db: &ConfigDb| db.get("FEATURE", "dhcp_relay", "state").is_some_and(|it| it.ends_with("enabled"));
    let has_relay = is_on(current) && is_on(wanted);
    let service_of = |row: &RowChange| match row.table.as_str() {
        "SYSLOG_SERVER" => Some("rsyslog-config"),
        "NTP_SERVER" => Some(image.ntp_service()),
        "DEVICE_METADATA" if edits(row, "hostname") && !image.follows_hostname() => Some("hostname-config"),
        _ if !has_relay => None,
        "DHCP_RELAY" => Some("dhcp_relay"),
        "VLAN" if edits(row, "dhcp_servers") => Some("dhcp_relay"),
        "VLAN_INTERFACE" if relays(head(&row.key)) => Some("dhcp_relay"),
        _ => None,
    };
    let services: std::collections::BTreeSet<_> = rows.iter().filter_map(service_of).collect();
    services
        .into_iter()
        .map(|name| Step::new(Action::Restart(name), vec![Change::restart(name, Impact::Live)]))
        .collect()
}
