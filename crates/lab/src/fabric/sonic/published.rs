//! What the daemons write to APPL_DB and STATE_DB once they have taken an entry.

use std::collections::BTreeMap;

use super::config::{Config, Entry};

const APPL_DB: u8 = 0;
const STATE_DB: u8 = 6;

/// The hashes, by database and key.
pub type Published = BTreeMap<(u8, String), Entry>;

pub fn of(accepted: &Config) -> Published {
    let mut published = Published::new();
    let vtep = accepted.table("VXLAN_EVPN_NVO").find_map(|(_, nvo)| nvo.text("source_vtep"));
    for (table, key, entry) in accepted.entries() {
        let with =
            |defaults: &[(&str, &str)]| Entry(Entry::of(defaults).0.into_iter().chain(entry.0.clone()).collect());
        let ok = Entry::of(&[("state", "ok")]);
        let (name, applied, state) = match table {
            "PORT" => ("PORT", with(&[("admin_status", "down"), ("mtu", "9100")]), Some(ok)),
            "VLAN" => ("VLAN", with(&[("admin_status", "up"), ("mtu", "9100")]), Some(ok)),
            "VLAN_MEMBER" | "VRF" => (table, with(&[]), Some(ok)),
            "PORTCHANNEL" => {
                let setting = |field| entry.text(field).unwrap_or("false");
                let state = [
                    ("state", "ok"),
                    ("runner.fallback", setting("fallback")),
                    ("runner.fast_rate", setting("fast_rate")),
                ];
                ("LAG", Entry::of(&[("mtu", entry.text("mtu").unwrap_or("9100"))]), Some(Entry::of(&state)))
            }
            "PORTCHANNEL_MEMBER" => ("LAG_MEMBER", Entry::of(&[("status", "disabled")]), None),
            "VXLAN_TUNNEL" | "VXLAN_TUNNEL_MAP" | "VXLAN_EVPN_NVO" => (table, with(&[]), None),
            "INTERFACE" | "VLAN_INTERFACE" | "VLAN_SUB_INTERFACE" | "PORTCHANNEL_INTERFACE" | "LOOPBACK_INTERFACE" => {
                if key.contains("|169.254.") {
                    continue;
                }
                let vrf = Entry::of(&[("vrf", entry.text("vrf_name").unwrap_or_default())]);
                published
                    .insert((STATE_DB, format!("INTERFACE_TABLE|{key}")), if key.contains('|') { ok } else { vrf });
                ("INTF", with(&[]), None)
            }
            _ => continue,
        };
        published.insert((APPL_DB, format!("{name}_TABLE:{}", key.replace('|', ":"))), applied);
        published.extend(state.map(|state| ((STATE_DB, format!("{name}_TABLE|{key}")), state)));
        if let Some((vtep, vni)) = vtep.zip(entry.text("vni").filter(|vni| table == "VRF" && *vni != "0")) {
            let map = Entry::of(&[("vni", vni), ("vrf", key)]);
            published.insert((APPL_DB, format!("VXLAN_VRF_TABLE:{vtep}:evpn_map_{vni}_{key}")), map);
        }
    }
    published
}
