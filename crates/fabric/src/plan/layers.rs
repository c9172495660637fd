//! Orders the rows of one stage by what they need, and says how to tell that the daemons have taken each.
//!
//! Each daemon follows its own tables at its own pace. So a layer is written only when the one before has taken effect.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::configdb::{ConfigDb, INTERFACE_TABLES, Row, RowChange, head, text};
use crate::intent::{AAA_TABLES, BGP_TABLES};

const APPL_DB: u8 = 0;
const COUNTERS_DB: u8 = 2;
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
    /// With a `*`, it stands for every such key.
    key: String,
    /// Some of its fields, each with its value or else absent. Nothing if it must be gone.
    fields: Option<BTreeMap<String, Option<String>>>,
}

/// What a row must wait for. Removals go in the reverse order, before any addition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Device,
    Bundle,
    Pair,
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
        let db = if row.after.is_some() { to } else { from };
        // The kernel refuses a member any MTU but its port channel's, and portmgrd then exits.
        let stays_member = row.table == "PORT" && from.is_bundled(&row.key) && to.is_bundled(&row.key);
        let rank = if stays_member { Rank::Bundle } else { rank(row, db) };
        let group = if row.after.is_none() && rank < Rank::Access { &mut removals } else { &mut others };
        let awaited = evidence(row, db).into_iter().chain(released(row, to)).collect();
        group.entry(rank).or_default().push((row.clone(), awaited));
    }
    let layer = |(rank, rows)| Layer { rows, is_foreign: rank == Rank::Foreign, needs_pause: rank == Rank::EmptiedAcl };
    removals.into_iter().rev().chain(others).map(layer).collect()
}

fn rank(row: &RowChange, db: &ConfigDb) -> Rank {
    let (table, has_parts) = (row.table.as_str(), row.key.contains('|'));
    match table {
        // It waits for its VNET, which Glebe does not know.
        _ if db.get(table, head(&row.key), "vnet_name").is_some() => Rank::Foreign,
        "SAG" if has_parts => Rank::Address,
        "PORT" | "BREAKOUT_CFG" | "DEVICE_METADATA" | "FEATURE" | "SAG" | "SAG_GLOBAL" => Rank::Device,
        "VRF" | "VLAN" | "PORTCHANNEL" | "VXLAN_TUNNEL" => Rank::Device,
        "PORTCHANNEL_MEMBER" | "VXLAN_EVPN_NVO" => Rank::Bundle,
        "VLAN_MEMBER" => Rank::Attachment,
        _ if INTERFACE_TABLES.contains(&table) && !has_parts => Rank::Attachment,
        _ if INTERFACE_TABLES.contains(&table) || table == "VXLAN_TUNNEL_MAP" => Rank::Address,
        "NTP" | "NTP_SERVER" | "SNMP" | "SNMP_COMMUNITY" | "SYSLOG_SERVER" | "DHCP_RELAY" => Rank::Service,
        "BGP_NEIGHBOR" | "BGP_PEER_RANGE" | "DNS_NAMESERVER" => Rank::Service,
        // They refer to each other, so they go together.
        _ if row.after.is_none() && BGP_TABLES.contains(&table) => Rank::Service,
        // iccpd takes a VLAN's unique address only before the VLAN has one.
        "MCLAG_DOMAIN" => Rank::Bundle,
        "MCLAG_INTERFACE" | "MCLAG_UNIQUE_IP" => Rank::Pair,
        _ if AAA_TABLES.contains(&table) => Rank::Access,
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
        let field = |row: &Row, name: &'static str| Some((name.to_owned(), Some(text(row, name)?.to_owned())));
        after.map(|row| names.iter().filter(is_set).filter_map(|name| field(row, name)).collect())
    };
    let applied =
        |name: &str, fields| Evidence { db: APPL_DB, key: format!("{name}:{}", key.replace('|', ":")), fields };
    let stated = |name: &str, fields| Evidence { db: STATE_DB, key: format!("{name}|{key}"), fields };
    match table {
        // A member runs with its port channel's MTU.
        "PORT" if db.is_bundled(key) => {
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
        // intfmgrd gives such an address to the kernel alone.
        _ if key.contains("|169.254.") => Vec::new(),
        _ if key.contains('|') => vec![applied("INTF_TABLE", copied(&[]))],
        _ => {
            let name = |row| text(row, "vnet_name").or(text(row, "vrf_name")).unwrap_or_default().to_owned();
            let vrf = after.map(|row| [("vrf".into(), Some(name(row)))].into());
            vec![applied("INTF_TABLE", copied(&[])), stated("INTERFACE_TABLE", vrf)]
        }
    }
}

/// orchagent takes these removals from APPL_DB at once, but carries them out only when nothing needs the object.
fn released(row: &RowChange, to: &ConfigDb) -> Option<Evidence> {
    match row.table.as_str() {
        _ if row.after.is_some() => None,
        // Until then it would discard a new tunnel of the same name.
        "VXLAN_TUNNEL_MAP" if to.table("VXLAN_TUNNEL").next().is_none() => {
            Some(Evidence { db: STATE_DB, key: "VXLAN_TUNNEL_TABLE|*".into(), fields: None })
        }
        "INTERFACE" if !row.key.contains('|') => {
            let fields = Some([(row.key.clone(), None)].into());
            Some(Evidence { db: COUNTERS_DB, key: "COUNTERS_RIF_NAME_MAP".into(), fields })
        }
        _ => None,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layer_waits_for_what_the_next_needs() {
        let bundle = |mtu| {
            format!(
                r#"{{"PORT": {{"Ethernet0": {{"mtu": "{mtu}"}}}}, "PORTCHANNEL": {{"PortChannel1": {{"mtu": "{mtu}"}}}},
                "PORTCHANNEL_MEMBER": {{"PortChannel1|Ethernet0": {{}}}}}}"#
            )
        };
        let vtep = r#"{"VXLAN_TUNNEL": {"v": {}}, "VXLAN_TUNNEL_MAP": {"v|m": {}}}"#;
        let vnet = r#"{"VNET": {"Vnet1": {}}, "INTERFACE": {"Ethernet0": {"vnet_name": "Vnet1"}}}"#;
        let cases = [
            (bundle(9100), bundle(9216), "LAG_TABLE:PortChannel1 LAG_TABLE|PortChannel1; PORT_TABLE:Ethernet0"),
            (vtep.into(), "{}".into(), "VXLAN_TUNNEL_MAP_TABLE:v:m VXLAN_TUNNEL_TABLE|*; VXLAN_TUNNEL_TABLE:v"),
            (
                r#"{"INTERFACE": {"Ethernet0": {}}}"#.into(),
                "{}".into(),
                "INTF_TABLE:Ethernet0 INTERFACE_TABLE|Ethernet0 COUNTERS_RIF_NAME_MAP",
            ),
            ("{}".into(), vnet.into(), "INTF_TABLE:Ethernet0 INTERFACE_TABLE|Ethernet0"),
        ];
        for (from, to, expected) in cases {
            let [from, to] = [from, to].map(|json| ConfigDb::parse(&json).unwrap());
            let awaited = |layer: &Layer| {
                layer.rows.iter().flat_map(|(_, it)| it).map(|it| it.key.as_str()).collect::<Vec<_>>().join(" ")
            };
            let layers = layers(&from.changes_to(&to), &from, &to);
            assert_eq!(layers.iter().map(awaited).collect::<Vec<_>>().join("; "), expected);
        }
    }
}
