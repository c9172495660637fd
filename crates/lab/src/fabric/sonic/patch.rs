//! How `config apply-patch` judges a patch, and the writes that it makes of it.
//!
//! Only the end state counts: the order of the patch's own operations is lost.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::config::{Config, Entry};
use super::models::Models;
use super::validate::validate;
use crate::fabric::Image;

/// What the caller has exempted from the models.
#[derive(Default)]
pub struct Exemptions {
    pub tables_without_models: bool,
    /// JSON pointers, in which `*` matches any name.
    pub paths: Vec<String>,
}

/// One write: an entry's new content, or its removal.
#[derive(Debug)]
pub struct Change {
    pub table: String,
    pub key: String,
    pub entry: Option<Entry>,
}

#[derive(Debug)]
pub enum Sorting {
    /// The writes in their order, and what a dump must equal afterwards.
    Found { changes: Vec<Change>, target: Value },
    /// The search for an order never ends.
    Endless,
}

pub fn sort(image: Image, current: &Config, patch: &Value, exempt: &Exemptions) -> Result<Sorting> {
    const INVALID: &str = "Given patch is not valid because it will result in an invalid config";
    let (models, current_json) = (Models::of(image), serde_json::to_value(current)?);
    let mut target_json = current_json.clone();
    json_patch::patch(&mut target_json, &serde_json::from_value::<json_patch::Patch>(patch.clone())?)?;
    let mut tables = target_json.as_object().into_iter().flatten();
    if let Some((table, _)) = tables.find(|(_, entries)| entries.as_object().is_some_and(|entries| entries.is_empty()))
    {
        bail!(
            "Given patch is not valid because it will result in empty tables which is not allowed in ConfigDb. \
             Table: {table}"
        );
    }
    let target = Config::from_json(&target_json).context(INVALID)?;
    if image >= Image::Community202405 {
        validate(&models, &target).context("Given patch will produce invalid config. Error")?;
    }
    let has_loopback = |config: &Config| config.get("LOOPBACK_INTERFACE", "Loopback0").is_some();
    ensure!(
        image.is_202111() || has_loopback(&target) || !has_loopback(current),
        "Given patch tries to remove /LOOPBACK_INTERFACE/Loopback0, which is not allowed"
    );

    let view = |json: &Value| anyhow::Ok(without_paths(json, &exempt.paths)?.split(|table| models.cover(table)));
    let ((before, unmodelled_before), (after, unmodelled_after)) = (view(&current_json)?, view(&target_json)?);
    ensure!(
        exempt.tables_without_models || unmodelled_before == unmodelled_after,
        "Given patch is not valid because it has changes to tables without YANG models"
    );
    validate(&models, &after).context(INVALID)?;
    if edited("PORT", "lanes", &before, &after).next().is_some() {
        ensure!(!image.is_202111(), "There is no possible sorting");
        return Ok(Sorting::Endless);
    }

    // A loopback's VRF can only be given at creation, so it is removed with its addresses and added again.
    let mut between = current.clone();
    for name in edited("LOOPBACK_INTERFACE", "vrf_name", &before, &after) {
        let own = current.table("LOOPBACK_INTERFACE").filter(|(key, _)| key.split('|').next() == Some(name));
        own.for_each(|(key, _)| between.set("LOOPBACK_INTERFACE", key, None));
    }
    let (mut changes, mut sorted): (Vec<_>, Vec<_>) = differences(current, &between)
        .chain(differences(&between, &target))
        .partition(|Change { table, key, .. }| {
            before.get(table, key) == after.get(table, key) && between.get(table, key) == current.get(table, key)
        });
    sorted.sort_by_key(|Change { table, key, entry }| {
        let rank = models.rank(table, key);
        if entry.is_some() { (Some(rank), None) } else { (None, Some(Reverse(rank))) }
    });
    changes.append(&mut sorted);
    Ok(Sorting::Found { changes, target: target_json })
}

/// The keys of the entries that stay, and in which `field` changes.
fn edited<'a>(table: &'a str, field: &'a str, before: &'a Config, after: &'a Config) -> impl Iterator<Item = &'a str> {
    let differs = move |key, old: &Entry| after.get(table, key).is_some_and(|new| new.text(field) != old.text(field));
    before.table(table).filter(move |(key, old)| differs(key, old)).map(|(key, _)| key)
}

/// In alphabetical order.
fn differences<'a>(from: &'a Config, to: &'a Config) -> impl Iterator<Item = Change> {
    let keys: BTreeSet<_> = from.entries().chain(to.entries()).map(|(table, key, _)| (table, key)).collect();
    let differing = keys.into_iter().filter(|(table, key)| from.get(table, key) != to.get(table, key));
    differing.map(|(table, key)| Change { table: table.into(), key: key.into(), entry: to.get(table, key).cloned() })
}

fn without_paths(json: &Value, pointers: &[String]) -> Result<Config> {
    fn remove(value: &mut Value, names: &[String]) {
        let Some(members) = value.as_object_mut() else { return };
        let Some((first, rest)) = names.split_first() else { return members.clear() };
        members.retain(|name, member| {
            let matches = first == "*" || first == name;
            if matches {
                remove(member, rest);
            }
            !(matches && rest.is_empty())
        });
    }
    let mut json = json.clone();
    for pointer in pointers {
        ensure!(pointer.is_empty() || pointer.starts_with('/'), "Location must start with /");
        let names = pointer.split('/').skip(1).map(|name| name.replace("~1", "/").replace("~0", "~"));
        remove(&mut json, &names.collect::<Vec<_>>());
    }
    Config::from_json(&json)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fabric::sonic::seed;

    /// The writes as `+TABLE|key` and `-TABLE|key`, or the refusal.
    fn outcome(image: Image, present: &Value, patch: &Value, exempt: &Exemptions) -> String {
        let spelt = |Change { table, key, entry }| format!("{}{table}|{key}", if entry.is_some() { '+' } else { '-' });
        match sort(image, &seed::with(seed::leaf(image).1, present), patch, exempt) {
            Ok(Sorting::Found { changes, .. }) => changes.into_iter().map(spelt).collect::<Vec<_>>().join(" "),
            Ok(Sorting::Endless) => "endless".to_owned(),
            Err(error) => format!("{error:#}"),
        }
    }

    #[test]
    fn tables_without_models_need_permission_and_go_first() {
        let patch = json!([
            {"op": "add", "path": "/VLAN_INTERFACE", "value": {"Vlan5|192.0.2.1/24": {}, "Vlan5": {}}},
            {"op": "add", "path": "/VLAN", "value": {"Vlan5": {}}},
            {"op": "add", "path": "/ZEBRA", "value": {"z": {}}},
        ]);
        let run = |exempt| outcome(Image::default(), &json!({}), &patch, &exempt);
        assert!(run(Exemptions::default()).contains("tables without YANG models"));
        assert_eq!(
            run(Exemptions { tables_without_models: true, paths: vec![] }),
            "+ZEBRA|z +VLAN|Vlan5 +VLAN_INTERFACE|Vlan5 +VLAN_INTERFACE|Vlan5|192.0.2.1/24"
        );
    }

    #[test]
    fn a_fault_anywhere_blocks_an_empty_patch_unless_it_is_ignored_and_the_image_is_old() {
        let present = json!({"FEATURE": {"telemetry": {"status": "enabled"}}});
        let ignoring = |path: &str| Exemptions { tables_without_models: false, paths: vec![path.to_owned()] };
        let run = |image, path| outcome(image, &present, &json!([]), &ignoring(path));
        assert!(run(Image::default(), "/CRM").contains("FEATURE|telemetry"));
        for path in ["", "/FEATURE", "/FEATURE/*/status"] {
            assert_eq!(run(Image::default(), path), "", "{path}");
            assert!(run(Image::Master, path).contains("invalid config"), "{path}");
        }
    }

    #[test]
    fn fields_that_only_creation_can_set() {
        let run = |image, present, patch| outcome(image, &present, patch, &Exemptions::default());
        let lanes = json!([{"op": "replace", "path": "/PORT/Ethernet48/lanes", "value": "77"}]);
        assert_eq!(run(Image::Edgecore202111, json!({}), &lanes), "There is no possible sorting");
        assert_eq!(run(Image::Community202211, json!({}), &lanes), "endless");

        let loopback = json!({"VRF": {"VrfA": {}}, "LOOPBACK_INTERFACE": {"Lo1": {}, "Lo1|192.0.2.1/32": {}}});
        let vrf = json!([{"op": "add", "path": "/LOOPBACK_INTERFACE/Lo1/vrf_name", "value": "VrfA"}]);
        let writes = run(Image::default(), loopback, &vrf).replace("LOOPBACK_INTERFACE|", "");
        assert_eq!(writes, "-Lo1|192.0.2.1/32 -Lo1 +Lo1 +Lo1|192.0.2.1/32");
    }
}
