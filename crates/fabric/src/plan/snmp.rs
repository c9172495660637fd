//! Plans the SNMP agent, which reads Config DB only when it starts.
//!
//! Each start also copies communities and a location from `snmp.yml` into Config DB. The stock file would thus bring
//! the community `public` back.

use glebe_core::Impact;
use serde_json::Value;

use super::step::{Action, Change, Step};
use crate::configdb::ConfigDb;
use crate::intent::Intent;
use crate::observed::Observed;

pub(super) fn plan(intent: &Intent, observed: &Observed, wanted: &ConfigDb, is_patched: bool) -> Option<Step> {
    let seeds: Option<Value> = observed.snmp_file.as_deref().and_then(|yaml| serde_saphyr::from_str(yaml).ok());
    let is_unwanted = |(name, value): (&String, &Value)| {
        let is_gone = |community: &Value| {
            wanted
                .row("SNMP_COMMUNITY", &community.as_str().map_or_else(|| community.to_string(), str::to_owned))
                .is_none()
        };
        match (name.as_str(), value) {
            (_, Value::Null) => false,
            ("snmp_location", _) => wanted.row("SNMP", "LOCATION").is_none(),
            (name, Value::Array(communities)) => name.contains("communit") && communities.iter().any(is_gone),
            (name, community) => name.contains("communit") && is_gone(community),
        }
    };
    let is_managed = intent.snmp.is_some() || is_patched;
    let clears_seeds =
        is_managed && seeds.as_ref().and_then(Value::as_object).is_some_and(|seeds| seeds.iter().any(is_unwanted));
    let clear =
        || Change::write("/etc/sonic/snmp.yml").because("emptied, since it would bring back what is not declared");
    let changes = clears_seeds.then(clear).into_iter().chain([Change::restart("snmp", Impact::Live)]);
    (is_patched || clears_seeds).then(|| Step::new(Action::RestartSnmp { clears_seeds }, changes.collect()))
}
