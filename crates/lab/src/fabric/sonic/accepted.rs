//! The changes that Config DB takes and SONiC's daemons do not. Each needs a delete, then an add.

use super::config::{Config, Entry};

/// The line that a daemon logs if it ignores `new`, given what it has `accepted` so far.
pub fn refusal(accepted: &Config, table: &str, key: &str, new: &Entry) -> Option<String> {
    let old = accepted.get(table, key);
    let edits = |field| old.is_some_and(|old| old.text(field) != new.text(field));
    let mut others = accepted.table(table).filter(|(other, _)| *other != key).map(|(_, entry)| entry);
    let shares = |other: &Entry, field| other.text(field) == new.text(field);
    match table {
        "INTERFACE" | "VLAN_INTERFACE" | "VLAN_SUB_INTERFACE" | "PORTCHANNEL_INTERFACE" | "LOOPBACK_INTERFACE"
            if edits("vrf_name") =>
        {
            Some(format!("{key} can not change to {} directly, skipping", new.text("vrf_name").unwrap_or("default")))
        }
        "PORTCHANNEL_MEMBER"
            if accepted.table("VLAN_MEMBER").any(|(it, _)| it.rsplit('|').next() == key.rsplit('|').next()) =>
        {
            Some(format!("the port of {key} is already enslaved, skipping"))
        }
        "VXLAN_TUNNEL" if edits("src_ip") => Some(format!("Tunnel already present : {key}")),
        "VXLAN_TUNNEL_MAP" if edits("vni") || edits("vlan") => Some(format!("Map already present : {key}")),
        "VXLAN_TUNNEL_MAP" if others.any(|other| shares(other, "vni") || shares(other, "vlan")) => {
            Some(format!("The VLAN or the VNI of {key} is already mapped"))
        }
        "VXLAN_EVPN_NVO" if edits("source_vtep") || others.next().is_some() => {
            Some("Only Single NVO object allowed".to_owned())
        }
        "VRF" if edits("vni") && vni(new).is_some() => {
            old.and_then(vni).map(|mapped| format!("vrf {key} is already mapped to vni {mapped}"))
        }
        _ => None,
    }
}

/// `new` without the edits of `old` that a daemon passes over without a word.
pub fn taken(old: Option<&Entry>, table: &str, mut new: Entry) -> Entry {
    let fixed: &[_] = match table {
        "VLAN_MEMBER" => &["tagging_mode"],
        "PORTCHANNEL" => &["min_links", "fallback", "fast_rate"],
        _ => &[],
    };
    for (old, field) in old.into_iter().flat_map(|old| fixed.iter().map(move |field| (old, *field))) {
        new.0.remove(field);
        old.text(field).inspect(|text| new.put(field, text));
    }
    // These keep their last value when the field goes.
    let sticky: &[_] = match table {
        "PORT" => &["admin_status", "autoneg", "fec", "mtu"],
        "VLAN_INTERFACE" => &["static_anycast_gateway"],
        _ => &[],
    };
    for field in sticky {
        old.and_then(|old| old.text(field)).filter(|_| new.text(field).is_none()).inspect(|text| new.put(field, text));
    }
    new
}

fn vni(vrf: &Entry) -> Option<&str> {
    vrf.text("vni").filter(|vni| *vni != "0")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn some_edits_in_place_are_ignored() {
        let accepted = Config::from_json(&json!({
            "VRF": {"VrfA": {"vni": "5"}, "VrfB": {}},
            "VLAN_INTERFACE": {"Vlan5": {}},
            "VXLAN_TUNNEL_MAP": {"t|m": {"vlan": "Vlan5", "vni": "5"}},
        }))
        .unwrap();
        let cases: [(_, _, _, &[_], _); 7] = [
            ("another VNI", "VRF", "VrfA", &[("vni", "6")], true),
            ("no VNI", "VRF", "VrfA", &[("vni", "0")], false),
            ("a first VNI", "VRF", "VrfB", &[("vni", "6")], false),
            ("into a VRF", "VLAN_INTERFACE", "Vlan5", &[("vrf_name", "VrfA")], true),
            ("made in a VRF", "VLAN_INTERFACE", "Vlan6", &[("vrf_name", "VrfA")], false),
            ("a second map", "VXLAN_TUNNEL_MAP", "t|n", &[("vlan", "Vlan5"), ("vni", "6")], true),
            ("the same map", "VXLAN_TUNNEL_MAP", "t|m", &[("vlan", "Vlan5"), ("vni", "5")], false),
        ];
        for (case, table, key, fields, ignored) in cases {
            assert_eq!(refusal(&accepted, table, key, &Entry::of(fields)).is_some(), ignored, "{case}");
        }
    }
}
