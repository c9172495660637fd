//! The start of the SNMP container, which adds to Config DB what `snmp.yml` has and Config DB lacks.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use serde_json::Value;

use super::config::Entry;
use super::store::Store;

pub fn restart() -> Result<()> {
    // The container starts without a file that it can read, too.
    let text = fs::read_to_string("/etc/sonic/snmp.yml").unwrap_or_default();
    let seeds: BTreeMap<String, Value> = serde_saphyr::from_str(&text).unwrap_or_default();
    let mut store = Store::open()?;
    for (name, value) in &seeds {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        for text in values.iter().filter_map(Value::as_str) {
            let (table, key, field) = match name.as_str() {
                "snmp_rocommunity" | "snmp_rocommunities" => ("SNMP_COMMUNITY", text, ("TYPE", "RO")),
                "snmp_rwcommunity" | "snmp_rwcommunities" => ("SNMP_COMMUNITY", text, ("TYPE", "RW")),
                "snmp_location" => ("SNMP", "LOCATION", ("Location", text)),
                _ => continue,
            };
            if store.get(table, key)?.is_none() {
                store.set(table, key, Some(&Entry::of(&[field])))?;
            }
        }
    }
    Ok(())
}
