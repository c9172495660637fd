//! Spells out the items of `vlans` and `vxlan.tun_maps` whose `vid` is a range.

use glebe_inventory::{Key, Kind, Value};

use super::{Reader, Variable, VlanRanges};

/// The value of the variable `name`, with one item for each VLAN.
pub(super) fn expand(name: &'static str, value: Value, reader: &mut Reader) -> Value {
    match name {
        "vlans" => reader.within(name, |reader| expand_list(value, reader)),
        "vxlan" => edited(&value, |key, item| match key {
            "tun_maps" => reader.within("vxlan.tun_maps", |reader| expand_list(item.clone(), reader)),
            _ => item.clone(),
        }),
        _ => value,
    }
}

fn expand_list(list: Value, reader: &mut Reader) -> Value {
    let Kind::List(items) = &list.kind else { return list };
    let mut expanded = Vec::new();
    for item in items.iter() {
        let is_range =
            |vid: &&Value| vid.as_scalar().is_some_and(|it| it.text().trim_start_matches('-').contains(['-', ',']));
        let Some(vid) = item.get("vid").filter(is_range) else {
            expanded.push(item.clone());
            continue;
        };
        let Some(ranges) = reader.within("vid", |reader| VlanRanges::read(vid, reader)) else { continue };
        let first = ranges.each().min().map_or(0, |vid| vid.0);
        // The VNIs keep the distances of their VLANs.
        let first_vni = item.get("vni").and_then(Value::as_scalar).and_then(|vni| vni.text().parse::<u32>().ok());
        expanded.extend(ranges.each().map(|vid| {
            edited(item, |key, value| match (key, first_vni) {
                ("vid", _) => Value::text(vid.to_string(), &value.origin),
                ("vni", Some(vni)) => Value::text(vni.saturating_add(vid.0 - first).to_string(), &value.origin),
                _ => value.clone(),
            })
        }));
        // Each VLAN is declared once, so more is a mistake that the checks name.
        if expanded.len() > 4094 {
            break;
        }
    }
    Value { kind: Kind::List(expanded.into()), origin: list.origin }
}

fn edited(map: &Value, mut edit: impl FnMut(&str, &Value) -> Value) -> Value {
    let Kind::Map(entries) = &map.kind else { return map.clone() };
    let entry = |(key, value): &(Key, Value)| (key.clone(), edit(&key.name, value));
    Value { kind: Kind::Map(entries.iter().map(entry).collect()), origin: map.origin.clone() }
}
