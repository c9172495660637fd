//! What a template can see: a host's variables, `hostvars`, `groups` and the other names that Ansible provides.
//!
//! Each of them is a view that looks one item up at a time, so that mentioning `hostvars` costs nothing.

use std::fmt;
use std::sync::Arc;

use minijinja::Value as Jinja;
use minijinja::value::{Enumerator, Object, ObjectRepr};

use super::evaluation::Evaluation;
use crate::roster::{ALL, Roster};
use crate::{Kind, Value};

/// The variables of one host.
pub(super) struct HostScope {
    evaluation: Arc<Evaluation>,
    host: usize,
}

impl HostScope {
    pub const PROVIDED: [&str; 8] = [
        "group_names",
        "groups",
        "hostvars",
        "inventory_dir",
        "inventory_file",
        "inventory_hostname",
        "inventory_hostname_short",
        "omit",
    ];

    pub fn provides(name: &str) -> bool {
        Self::PROVIDED.contains(&name)
    }

    pub fn value(evaluation: &Arc<Evaluation>, host: usize) -> Jinja {
        Jinja::from_object(Self { evaluation: Arc::clone(evaluation), host })
    }
}

impl Object for HostScope {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let roster = &self.evaluation.contents.roster;
        let (name, host) = (roster.host_name(self.host), &roster.hosts[self.host]);
        let file = || std::path::absolute(host.origin.path()).ok();
        let view = |of| Jinja::from_object(RosterView { evaluation: Arc::clone(&self.evaluation), of });
        Some(match key.as_str()? {
            "inventory_hostname" => name.into(),
            "inventory_hostname_short" if name.parse::<std::net::IpAddr>().is_ok() => name.into(),
            "inventory_hostname_short" => name.split('.').next().into(),
            "inventory_file" => file()?.to_string_lossy().into(),
            "inventory_dir" => file()?.parent()?.to_string_lossy().into(),
            "group_names" => {
                let groups = host.groups.iter().filter(|group| **group != ALL);
                let mut names: Vec<_> = groups.map(|group| roster.group_name(*group)).collect();
                names.sort_unstable();
                names.into_iter().collect()
            }
            "groups" => view(Part::Groups),
            "hostvars" => view(Part::Hosts),
            "omit" => ().into(),
            variable => match roster.variable(self.host, variable) {
                Some(value) => self.evaluation.export(self.host, value),
                None if variable == "ansible_host" => name.into(),
                None => return None,
            },
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let keys = self.evaluation.contents.roster.variable_names(self.host);
        Enumerator::Values(keys.into_iter().map(|key| Jinja::from(&key.name)).collect())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug)]
enum Part {
    Hosts,
    Groups,
    MembersOf(usize),
}

/// `hostvars`, `groups`, or one group in `groups`.
pub(super) struct RosterView {
    evaluation: Arc<Evaluation>,
    of: Part,
}

impl RosterView {
    /// Where a host is in a group. Inventories number their hosts by it, so it must not take a search.
    pub fn position(&self, name: &Jinja) -> Option<usize> {
        let Part::MembersOf(group) = self.of else { return None };
        self.roster().members(group).get_index_of(&self.roster().hosts.get_index_of(name.as_str()?)?)
    }

    fn roster(&self) -> &Roster {
        &self.evaluation.contents.roster
    }
}

impl Object for RosterView {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if matches!(self.of, Part::MembersOf(_)) { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let roster = self.roster();
        Some(match self.of {
            Part::Hosts => HostScope::value(&self.evaluation, roster.hosts.get_index_of(key.as_str()?)?),
            Part::Groups => {
                let of = Part::MembersOf(roster.groups.get_index_of(key.as_str()?)?);
                Jinja::from_object(Self { evaluation: Arc::clone(&self.evaluation), of })
            }
            Part::MembersOf(group) => roster.host_name(*roster.members(group).get_index(key.as_usize()?)?).into(),
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let view = Arc::clone(self);
        let (hosts, groups) = (0..self.roster().hosts.len(), 0..self.roster().groups.len());
        match self.of {
            Part::Hosts => Enumerator::Iter(Box::new(hosts.map(move |host| view.roster().host_name(host).into()))),
            Part::Groups => Enumerator::Iter(Box::new(groups.map(move |group| view.roster().group_name(group).into()))),
            Part::MembersOf(group) => Enumerator::Seq(self.roster().members(group).len()),
        }
    }
}

/// A list or a mapping from the inventory, whose items are resolved as they are read.
pub(super) struct Container {
    pub evaluation: Arc<Evaluation>,
    pub host: usize,
    pub value: Value,
}

impl Object for Container {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if matches!(self.value.kind, Kind::List(_)) { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let item = match (&self.value.kind, key.as_str()) {
            (Kind::List(items), _) => items.get(key.as_usize()?),
            (_, Some(name)) => self.value.get(name),
            // Keys are kept as text, so `vlans[100]` has to find the key `100`.
            (_, None) => self.value.get(&key.as_i64()?.to_string()),
        };
        Some(self.evaluation.export(self.host, item?))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.value.kind {
            Kind::List(items) => Enumerator::Seq(items.len()),
            Kind::Map(entries) => {
                let entries = Arc::clone(entries);
                Enumerator::Iter(Box::new((0..entries.len()).map(move |index| key_of(&entries[index].0.name))))
            }
            _ => Enumerator::Empty,
        }
    }
}

fn key_of(name: &Arc<str>) -> Jinja {
    name.parse::<i64>().ok().filter(|number| number.to_string() == **name).map_or_else(|| name.into(), Jinja::from)
}

// The engine demands `Debug`. None of these shows a value, which might be secret.
impl fmt::Debug for HostScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HostScope").field(&self.host).finish()
    }
}

impl fmt::Debug for RosterView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.of.fmt(f)
    }
}

impl fmt::Debug for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Container").field(&self.value.origin).finish()
    }
}
