//! Orders the rows of one stage by what they need, and says how to tell that the daemons have taken each.
//!
//! Each daemon follows its own tables at its own pace. So a layer is written only when the one before has taken effect.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::configdb::{ConfigDb, INTERFACE_TABLES, Row, RowChange, head, text};

const APPL_DB: u8 = 0;
const STATE_DB: u8 = 6;

/// Rows that are written in one transaction.
#[derive(Clone, Debug)]
pub struct Layer {
    /// Each with what shows once it has taken effect.
    pub rows: Vec<(RowChange, Vec<Evidence>)>,
    /// Whether Glebe does not know these tables, and leaves their order and side effects to `config apply-patch`.
    pub is_foreign: bool,
    /// Whether the layer before must be given time, since its daemon says nothing.
    pub needs_pause: bool,
}

/// A hash that a daemon writes or deletes.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    db: u8,
    key: String,
    /// Some of its fields, or nothing if it must be gone.
    fields: Option<BTreeMap<&'static str, String>>,
}

/// What a row must wait for. Removals go in the reverse order, before any addition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Device,
    Bundle,
    Attachment,
    Address,
    Service,
    Foreign,
    /// Half of such a change would lock us out, so its removals go with its additions.
    Access,
    /// caclmgrd crashes on the news of a rule whose table is gone.
    EmptiedAcl,
}

/// `rows` are the difference between `from` and `to`.
pub(super) fn layers(rows: &[RowChange], from: &ConfigDb, to: &ConfigDb) -> Vec<Layer> {
    let (mut removals, mut others) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for row in rows {
        let (rank, db) = if row.after.is_some() { (rank(row, to), to) } else { (rank(row, from), from) };
        let group = if row.after.is_none() && rank < Rank::Access { &mut removals } else { &mut others };
        group.entry(rank).or_default().push((row.clone(), evidence(row, db)));
    }
    let layer = |(rank, rows)| Layer { rows, is_foreign: rank == Rank::Foreign, needs_pause: rank == Rank::EmptiedAcl };
    removals.into_iter().rev().chain(others).map(layer).collect()
}

fn rank(row: &RowChange, db: &ConfigDb) -> Rank {
    let (table, has_parts) = (row.table.as_str(), row.key.contains('|'));
    match table {
        "SAG" if has_parts => Rank::Address,
        "PORT" | "BREAKOUT_CFG" | "DEVICE_METADATA" | "FEATURE" | "SAG" | "SAG_GLOBAL" => Rank::Device,
        "VRF" | "VLAN" | "PORTCHANNEL" | "VXLAN_TUNNEL" => Rank::Device,
        "PORTCHANNEL_MEMBER" | "VXLAN_EVPN_NVO" => Rank::Bundle,
        "VLAN_MEMBER" => Rank::Attachment,
        _ if INTERFACE_TABLES.contains(&table) && !has_parts => Rank::Attachment,
        _ if INTERFACE_TABLES.contains(&table) || table == "VXLAN_TUNNEL_MAP" => Rank::Address,
        "NTP" | "NTP_SERVER" | "SNMP" | "SNMP_COMMUNITY" | "SYSLOG_SERVER" | "DHCP_RELAY" => Rank::Service,
        "BGP_NEIGHBOR" | "BGP_PEER_RANGE" => Rank::Service,
        "MGMT_PORT" | "MGMT_INTERFACE" | "MGMT_VRF_CONFIG" => Rank::Access,
        "ACL_TABLE" | "ACL_RULE" if db.get("ACL_TABLE", head(&row.key), "type") == Some("CTRLPLANE") => {
            if table == "ACL_TABLE" && row.after.is_none() { Rank::EmptiedAcl } else { Rank::Access }
        }
        _ => Rank::Foreign,
    }
}

/// A key shows in APPL_DB only once orchagent has read it. `db` holds the row.
fn evidence(change: &RowChange, db: &ConfigDb) -> Vec<Evidence> {
    let (table, key, after) = (change.table.as_str(), change.key.as_str(), change.after.as_ref());
    // These fields, where the change sets them.
    let copied = |names: &[&'static str]| {
        let is_set = |name: &&&str| change.fields().any(|(field, ..)| field == **name);
        let field = |row: &Row, name: &'static str| Some((name, text(row, name)?.to_owned()));
        after.map(|row| names.iter().filter(is_set).filter_map(|name| field(row, name)).collect())
    };
    let applied =
        |name: &str, fields| Evidence { db: APPL_DB, key: format!("{name}:{}", key.replace('|', ":")), fields };
    let stated = |name: &str, fields| Evidence { db: STATE_DB, key: format!("{name}|{key}"), fields };
    match table {
        // A member runs with its port channel's MTU.
        "PORT" if db.table("PORTCHANNEL_MEMBER").any(|(member, _)| member.rsplit('|').next() == Some(key)) => {
            vec![applied("PORT_TABLE", copied(&["admin_status", "fec"]))]
        }
        "PORT" => vec![applied("PORT_TABLE", copied(&["admin_status", "fec", "mtu"]))],
        "PORTCHANNEL" => vec![applied("LAG_TABLE", copied(&["mtu"])), stated("LAG_TABLE", copied(&[]))],
        "PORTCHANNEL_MEMBER" => vec![applied("LAG_MEMBER_TABLE", copied(&[]))],
        "VLAN" => vec![applied("VLAN_TABLE", copied(&["mtu"])), stated("VLAN_TABLE", copied(&[]))],
        "VLAN_MEMBER" => vec![applied("VLAN_MEMBER_TABLE", copied(&["tagging_mode"]))],
        "VXLAN_TUNNEL" => vec![applied("VXLAN_TUNNEL_TABLE", copied(&["src_ip"]))],
        "VXLAN_EVPN_NVO" => vec![applied("VXLAN_EVPN_NVO_TABLE", copied(&["source_vtep"]))],
        "VXLAN_TUNNEL_MAP" => vec![applied("VXLAN_TUNNEL_MAP_TABLE", copied(&["vlan", "vni"]))],
        "VRF" => [applied("VRF_TABLE", copied(&[]))].into_iter().chain(routed_vnis(change, db)).collect(),
        _ if !INTERFACE_TABLES.contains(&table) => Vec::new(),
        // intfmgrd keeps such an address from orchagent.
        _ if key.contains("|169.254.") => vec![stated("INTERFACE_TABLE", copied(&[]))],
        _ if key.contains('|') => vec![applied("INTF_TABLE", copied(&[]))],
        _ => {
            let vrf = after.map(|row| [("vrf", text(row, "vrf_name").unwrap_or_default().to_owned())].into());
            vec![applied("INTF_TABLE", copied(&[])), stated("INTERFACE_TABLE", vrf)]
        }
    }
}

/// `VRF_TABLE` keeps a VNI that was taken away, so this is the only sign of one.
fn routed_vnis(change: &RowChange, db: &ConfigDb) -> Vec<Evidence> {
    let Some(vtep) = db.table("VXLAN_EVPN_NVO").find_map(|(_, nvo)| text(nvo, "source_vtep")) else {
        return Vec::new();
    };
    let changed = change.fields().filter(|(field, ..)| *field == "vni");
    let vnis = changed.flat_map(|(_, old, new)| [(old, None), (new, Some(BTreeMap::new()))]);
    let evidence = |(vni, fields): (Option<&_>, _)| {
        let vni = vni.map(ToString::to_string).filter(|vni| vni != "0")?;
        Some(Evidence { db: APPL_DB, key: format!("VXLAN_VRF_TABLE:{vtep}:evpn_map_{vni}_{}", change.key), fields })
    };
    vnis.filter_map(evidence).collect()
}
