//! The variable `fabric`: one design, from which each switch's variables are derived.
//!
//! Invariant: every derived value keeps the origin of what it was derived from, so a mistake is shown in the design.

mod derive;
mod documents;
mod layout;
mod merge;
mod variables;

use std::collections::HashMap;

use glebe_inventory::{Diagnostic, Host, Kind, Origin, Value};

pub use self::documents::{cabling, diagram, variables_file};
use self::layout::Layout;
pub(crate) use self::merge::merge;
use self::variables::Design;
use crate::intent::{Entry, Reader, Variable};

const NAME: &str = "fabric";

/// The variable, for the schema and the reference.
pub fn entry() -> Entry {
    let doc = "The whole fabric, [designed once](fabric-design.md). Each switch's other variables go on top of it.";
    Entry { name: NAME, doc, required: false, shape: Design::shape() }
}

/// The designs that an inventory's switches have, by where each is written.
#[derive(Default)]
pub struct Designs(HashMap<Origin, Option<Layout>>);

fn place(host: Host<'_>) -> Option<&Origin> {
    host.variable_names().into_iter().find(|key| &*key.name == NAME).map(|key| &key.origin)
}

impl Designs {
    /// Reads each design once, with the variables of the first host that has it.
    pub fn read(hosts: &[Host<'_>], problems: &mut Vec<Diagnostic>) -> Self {
        let (mut designs, mut names) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (host, origin) in hosts.iter().filter_map(|host| Some((host, place(*host)?))) {
            names.entry(origin).or_default().push(*host);
        }
        let mut names: Vec<_> = names.into_iter().collect();
        names.sort_by_key(|(_, hosts)| hosts[0].name());
        for (origin, hosts) in names {
            match hosts[0].get(NAME) {
                // An inventory may have a variable of this name for its own templates.
                Ok(Some(value)) if is_design(&value) => {
                    designs.insert(origin.clone(), read_layout(&value, &hosts, problems));
                }
                Ok(_) => {}
                Err(problem) => problems.push(problem),
            }
        }
        Self(designs)
    }

    /// The variables that its design gives a host, as one mapping.
    pub fn variables_of(&self, host: Host<'_>) -> Option<Value> {
        let layout = self.0.get(place(host).filter(|_| !self.0.is_empty())?)?.as_ref()?;
        derive::variables(layout, host)
    }

    /// Text in any design that came from a vault.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        self.0.values().flatten().flat_map(|layout| layout.secrets.clone())
    }

    /// Whether the host's design has a mistake, and so gives it nothing.
    pub fn is_broken_for(&self, host: Host<'_>) -> bool {
        !self.0.is_empty() && place(host).and_then(|origin| self.0.get(origin)).is_some_and(Option::is_none)
    }
}

fn is_design(value: &Value) -> bool {
    let has = |key: &str| value.get(key).is_some();
    let has_switches =
        ["leaves", "spines"].iter().any(|key| value.get(key).is_some_and(|it| matches!(it.kind, Kind::Map(_))));
    (has_switches || has("loopbacks"))
        && ["loopbacks", "asn", "links", "tenants"].iter().filter(|key| has(key)).count() > 1
}

fn read_layout(value: &Value, hosts: &[Host<'_>], problems: &mut Vec<Diagnostic>) -> Option<Layout> {
    let mut reader = Reader::default();
    let design = reader.within(NAME, |reader| Design::read(value, reader)).filter(|_| reader.problems.is_empty());
    let layout = design.map(|design| Layout::of(design, hosts.iter().map(Host::name).collect(), &mut reader.problems));
    let is_sound = !reader.problems.iter().any(Diagnostic::is_error);
    problems.append(&mut reader.problems);
    layout.filter(|_| is_sound).map(|layout| Layout { secrets: reader.secrets, ..layout })
}
