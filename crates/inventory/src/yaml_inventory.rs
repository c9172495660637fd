//! Reads groups and hosts from an inventory file in YAML or JSON.

use glebe_core::text::suggest;

use crate::roster::{self, Roster};
use crate::{Diagnostic, Key, Kind, Value, listing};

const SECTIONS: [&str; 3] = ["hosts", "children", "vars"];

pub(crate) fn read(document: &Value, roster: &mut Roster, problems: &mut Vec<Diagnostic>) {
    if let Some(plugin) = document.get("plugin").filter(|plugin| plugin.as_scalar().is_some()) {
        problems.push(
            Diagnostic::error("this file configures an inventory plugin, and plugins are not run")
                .at(&plugin.origin)
                .with_hint(listing::HINT),
        );
        return;
    }
    let mut reader = Reader { roster, problems };
    for (name, body) in reader.entries(document, "an inventory", "Its keys are groups, as in `all:`.") {
        reader.group(name, body);
    }
}

struct Reader<'a> {
    roster: &'a mut Roster,
    problems: &'a mut Vec<Diagnostic>,
}

impl Reader<'_> {
    fn entries<'v>(&mut self, value: &'v Value, what: &str, hint: &str) -> &'v [(Key, Value)] {
        match &value.kind {
            Kind::Map(entries) => return entries,
            Kind::Null => {}
            other => self.problems.push(
                Diagnostic::error(format!("{what} must be a mapping, but this is {}", other.describe()))
                    .at(&value.origin)
                    .with_hint(hint),
            ),
        }
        &[]
    }

    /// The entries of `hosts` or `children`, where one name may also stand alone.
    fn members(&mut self, section: &Key, value: &Value) -> Vec<(Key, Value)> {
        match value.as_scalar().filter(|scalar| !scalar.text().contains(char::is_whitespace)) {
            Some(scalar) => {
                let key = Key { name: scalar.text().into(), origin: value.origin.clone() };
                vec![(key, Value { kind: Kind::Null, origin: value.origin.clone() })]
            }
            None => {
                let hint = "Write each name on a line of its own, with a colon after it and no dash before it.";
                self.entries(value, &format!("`{}`", section.name), hint).to_vec()
            }
        }
    }

    fn group(&mut self, name: &Key, body: &Value) -> usize {
        let group = self.roster.add_group(&name.name);
        let what = format!("the group `{}`", name.name);
        for (section, value) in self.entries(body, &what, "A group has `hosts`, `children` and `vars`.") {
            match &*section.name {
                "hosts" => self.hosts(group, section, value),
                "children" => {
                    for (name, body) in self.members(section, value) {
                        let child = self.group(&name, &body);
                        self.roster.add_child(group, child, Some(&name.origin));
                    }
                }
                "vars" => {
                    let entries = self.entries(value, "`vars`", "Write each variable as `name: value`.");
                    self.problems.extend(self.roster.add_group_variables(group, entries.to_vec()).err());
                }
                other => self.problems.push(
                    Diagnostic::warning(format!("`{other}` is no part of a group, and is ignored in `{}`", name.name))
                        .at(&section.origin)
                        .with_hint(suggest(other, SECTIONS)),
                ),
            }
        }
        group
    }

    fn hosts(&mut self, group: usize, section: &Key, value: &Value) {
        for (pattern, body) in self.members(section, value) {
            let what = format!("the variables of `{}`", pattern.name);
            let entries = self.entries(&body, &what, "Write each below the host, as in `ansible_host: 192.0.2.1`.");
            let variables = (!entries.is_empty()).then(|| roster::layer(entries.iter().cloned()));
            self.problems.extend(self.roster.add_hosts(group, &pattern, variables.as_ref()).err());
        }
    }
}
