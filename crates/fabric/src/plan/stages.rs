//! Cuts the way from one Config DB to another into stages that SONiC's daemons follow.
//!
//! The models do not know of the edits that the daemons ignore, nor that an L3 VNI needs its map.

use super::impact::{self, Usage};
use super::layers::layers;
use super::step::{Action, Change, Step};
use crate::configdb::{ConfigDb, INTERFACE_TABLES, RowChange, patch, text};
use crate::intent::AAA_TABLES;

/// The patches from `current` to `wanted`: removals, additions, and then the VNIs of VRFs.
pub(super) fn plan(current: &ConfigDb, wanted: &ConfigDb, usage: &Usage<'_>) -> Vec<Step> {
    let reduced = reduce(current, wanted);
    // A service would be without its old rows for no reason.
    let is_needed = current.changes_to(&reduced).iter().any(|row| !impact::is_service(&row.table));
    let reduced = if is_needed { &reduced } else { current };

    let mut unrouted = wanted.clone();
    for (name, row) in wanted.table("VRF") {
        let vni = text(row, "vni");
        if vni != reduced.get("VRF", name, "vni")
            && vni.is_some_and(|vni| is_mapped(wanted, vni) && !is_mapped(reduced, vni))
        {
            unrouted.unset("VRF", name, "vni");
        }
    }
    let mut unbound = current.clone();
    for (name, row) in current.table("VRF") {
        if text(row, "vni").is_some_and(|vni| is_mapped(current, vni) && !is_mapped(reduced, vni)) {
            unbound.unset("VRF", name, "vni");
        }
    }
    let stages = [
        ("L3 VNI removals", current, &unbound),
        ("removals", &unbound, reduced),
        (if is_needed { "additions" } else { "changes" }, reduced, &unrouted),
        ("L3 VNIs", &unrouted, wanted),
    ];
    stages.into_iter().filter_map(|(purpose, from, to)| stage(purpose, from, to, usage, wanted)).collect()
}

pub(super) fn stage(
    purpose: &'static str,
    from: &ConfigDb,
    to: &ConfigDb,
    usage: &Usage<'_>,
    wanted: &ConfigDb,
) -> Option<Step> {
    let rows = from.changes_to(to);
    let describe = |row: &RowChange| {
        let change = Change::of_row(row, usage.impact(row));
        let comes_back = row.after.is_none() && wanted.row(&row.table, &row.key).is_some();
        if comes_back { change.because("to be added again: SONiC ignores this edit in place") } else { change }
    };
    let changes = rows.iter().map(describe).collect();
    let action = |rows: Vec<RowChange>| Action::Patch {
        purpose,
        operations: patch(from, to),
        layers: layers(&rows, from, to),
        undo: layers(&rows.iter().map(RowChange::reversed).collect::<Vec<_>>(), to, from),
        rows,
    };
    (!rows.is_empty()).then(|| Step::new(action(rows), changes))
}

/// `current` with the daemons' own values, where they have ignored an earlier edit of a row that is `declared`.
pub(super) fn as_in_effect(
    current: &ConfigDb,
    wanted: &ConfigDb,
    declared: &ConfigDb,
    in_effect: &ConfigDb,
) -> ConfigDb {
    let mut db = current.clone();
    for (table, key, row) in in_effect.rows().filter(|(table, key, _)| declared.row(table, key).is_some()) {
        for field in row.keys().filter(|_| current.row(table, key).is_some_and(|it| !it.contains_key("vnet_name"))) {
            let (configured, running) = (current.get(table, key, field), text(row, field).unwrap_or_default());
            let is_unset = ["", "false"].contains(&running);
            if configured == wanted.get(table, key, field) && configured.map_or(!is_unset, |value| value != running) {
                if running.is_empty() { db.unset(table, key, field) } else { db.set(table, key, field, running) }
            }
        }
    }
    db
}

fn is_mapped(db: &ConfigDb, vni: &str) -> bool {
    db.table("VXLAN_TUNNEL_MAP").any(|(_, map)| text(map, "vni") == Some(vni))
}

/// `current` without what must go before anything comes.
fn reduce(current: &ConfigDb, wanted: &ConfigDb) -> ConfigDb {
    let mut reduced = current.clone();
    // Between two patches, half of a change to these tables would lock us out.
    let keeps_access =
        |table: &str| table.starts_with("MGMT_") || table.starts_with("ACL_") || AAA_TABLES.contains(&table);
    for row in current.changes_to(wanted).iter().filter(|row| row.before.is_some() && !keeps_access(&row.table)) {
        if row.after.is_none() || row.fields().any(|(field, _, new)| is_fixed(&row.table, field, new.is_some())) {
            reduced.remove(&row.table, &row.key);
            continue;
        }
        for (field, old, new) in row.fields() {
            let is_remapped = row.table == "VRF" && field == "vni" && old.is_some_and(|old| old.items() != ["0"]);
            if new.is_none() || is_remapped {
                reduced.unset(&row.table, &row.key, field);
            }
        }
    }
    // The overlay cannot go while it has maps.
    if current.table("VXLAN_EVPN_NVO").next().is_some() && reduced.table("VXLAN_EVPN_NVO").next().is_none() {
        reduced.remove_where("VXLAN_TUNNEL_MAP", |_, _| true);
    }
    reduced.remove_orphans_since(current);
    for (name, row) in current.table("VRF") {
        if text(row, "vni").is_some_and(|vni| is_mapped(current, vni) && !is_mapped(&reduced, vni)) {
            reduced.unset("VRF", name, "vni");
        }
    }
    reduced
}

/// Fields whose edit Config DB accepts and the daemons ignore.
fn is_fixed(table: &str, field: &str, is_kept: bool) -> bool {
    match (table, field) {
        ("VXLAN_TUNNEL_MAP", "vni" | "vlan") | ("VXLAN_EVPN_NVO", "source_vtep") | ("VXLAN_TUNNEL", "src_ip") => true,
        ("VLAN_MEMBER", "tagging_mode") | ("PORTCHANNEL", "min_links" | "fallback" | "fast_rate" | "lacp_key") => true,
        ("VLAN_SUB_INTERFACE", "vlan") => true,
        (_, "ipv6_use_link_local_only") => !is_kept,
        (_, "vrf_name") => INTERFACE_TABLES.contains(&table),
        _ => false,
    }
}
