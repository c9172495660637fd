//! Reads groups and hosts from the JSON of `ansible-inventory --list`, which is also what an inventory script prints.
//!
//! Its names are already expanded, so a bracket or a colon in one is part of it.

use crate::roster::{self, Roster};
use crate::{Diagnostic, Key, Kind, Value};

const META: &str = "_meta";

/// How to use what only Ansible can read.
pub(crate) const HINT: &str = "Let Ansible read it: pipe `ansible-inventory -i SOURCE --list` into `-i -`, or save \
                               that output as a `.json` file and use it as the inventory.";

pub(crate) fn is_listing(document: &Value) -> bool {
    document.get(META).is_some_and(|meta| meta.get("hostvars").is_some())
}

pub(crate) fn read(document: &Value, roster: &mut Roster) -> Result<(), Diagnostic> {
    for (name, body) in entries(document)?.iter().filter(|(name, _)| &*name.name != META) {
        let group = roster.add_group(&name.name);
        if matches!(body.kind, Kind::List(_)) {
            add_hosts(group, body, roster)?;
            continue;
        }
        for (section, value) in entries(body)? {
            match &*section.name {
                "hosts" => add_hosts(group, value, roster)?,
                "vars" => roster.add_group_variables(group, entries(value)?.to_vec())?,
                "children" => {
                    for name in names(value)? {
                        let child = roster.add_group(&name.name);
                        roster.add_child(group, child, Some(&name.origin));
                    }
                }
                other => {
                    let error = Diagnostic::error(format!("`{other}` is no part of a group")).at(&section.origin);
                    return Err(error.with_hint("A group has `hosts`, `children` and `vars`."));
                }
            }
        }
    }
    for (name, variables) in document.get(META).and_then(|meta| meta.get("hostvars")).map_or(Ok(&[][..]), entries)? {
        if let Some(host) = roster.hosts.get_mut(&name.name) {
            host.variables.inline.push(roster::layer(entries(variables)?.iter().cloned()));
        }
    }
    Ok(())
}

fn add_hosts(group: usize, list: &Value, roster: &mut Roster) -> Result<(), Diagnostic> {
    names(list)?.iter().try_for_each(|name| roster.add_named_host(group, name))
}

fn unexpected(value: &Value, wanted: &str) -> Diagnostic {
    let found = value.kind.describe();
    Diagnostic::error(format!("the output of `ansible-inventory --list` has {wanted} here, but this is {found}"))
        .at(&value.origin)
}

fn entries(value: &Value) -> Result<&[(Key, Value)], Diagnostic> {
    let Kind::Map(entries) = &value.kind else { return Err(unexpected(value, "a mapping")) };
    Ok(entries)
}

fn names(value: &Value) -> Result<Vec<Key>, Diagnostic> {
    let Kind::List(items) = &value.kind else { return Err(unexpected(value, "a list of names")) };
    let name = |item: &Value| match item.as_scalar() {
        Some(scalar) => Ok(Key { name: scalar.text.clone(), origin: item.origin.clone() }),
        None => Err(unexpected(item, "a name")),
    };
    items.iter().map(name).collect()
}
