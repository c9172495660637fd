//! What a template can see: a host's variables, `hostvars`, `groups` and the other names that Ansible provides.
//!
//! Each of them is a view that looks one item up at a time, so that mentioning `hostvars` costs nothing.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock};

use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Error, ErrorKind, State, Value as Jinja};

use super::doubt::Doubt;
use super::evaluation::Evaluation;
use super::typing;
use crate::roster::{ALL, Roster};
use crate::{Kind, Value};

/// The name under which filters find the scope. No template can mention it as a variable.
const ITSELF: &str = "the scope";

/// Whether this is a part of the inventory, rather than something that a template has made.
pub(super) fn is_view(value: &Jinja) -> bool {
    value.downcast_object_ref::<Container>().is_some()
        || value.downcast_object_ref::<HostScope>().is_some()
        || value.downcast_object_ref::<RosterView>().is_some()
}

/// The value of `omit`.
#[derive(Debug)]
pub(super) struct Omit;

impl Omit {
    /// Always the same, so that it equals itself.
    pub fn value() -> Jinja {
        static OMIT: LazyLock<Jinja> = LazyLock::new(|| Jinja::from_object(Omit));
        OMIT.clone()
    }
}

impl Object for Omit {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

/// The variables of one host.
pub(super) struct HostScope {
    evaluation: Arc<Evaluation>,
    host: usize,
    /// It is the host that the template runs for, rather than one seen through `hostvars`.
    is_current: bool,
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

    /// That of the running template.
    pub fn of(state: &State) -> Result<Jinja, Error> {
        state.lookup(ITSELF).ok_or_else(|| ErrorKind::InvalidOperation.into())
    }

    pub fn evaluation(state: &State) -> Result<Arc<Evaluation>, Error> {
        let scope = Self::of(state)?.downcast_object::<Self>().ok_or(ErrorKind::InvalidOperation)?;
        Ok(Arc::clone(&scope.evaluation))
    }

    pub fn value(evaluation: &Arc<Evaluation>, host: usize) -> Jinja {
        Jinja::from_object(Self { evaluation: Arc::clone(evaluation), host, is_current: true })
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
            "omit" => Omit::value(),
            ITSELF => Jinja::from_dyn_object(Arc::clone(self)),
            variable => match roster.variable(self.host, variable) {
                Some(value) => self.evaluation.export(self.host, value),
                None if variable == "ansible_host" && self.is_current => name.into(),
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
            Part::Hosts => {
                let host = roster.hosts.get_index_of(key.as_str()?)?;
                Jinja::from_object(HostScope { evaluation: Arc::clone(&self.evaluation), host, is_current: false })
            }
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
        let item = match &self.value.kind {
            Kind::List(items) => items.get(key.as_usize()?)?,
            Kind::Map(entries) => {
                // Keys are kept as text, so `vlans[100]` has to find the key `100`.
                let name = key.as_str().map(Cow::from).or_else(|| Some(key.as_i64()?.to_string().into()))?;
                let (found, item) = entries.iter().find(|(candidate, _)| *candidate.name == *name)?;
                if typing::is_written(found) && typing::key(found).kind() != key.kind() {
                    self.evaluation.doubt(Doubt::KeyType);
                }
                item
            }
            _ => return None,
        };
        Some(self.evaluation.export(self.host, item))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.value.kind {
            Kind::List(items) => Enumerator::Seq(items.len()),
            Kind::Map(entries) => {
                let entries = Arc::clone(entries);
                Enumerator::Iter(Box::new((0..entries.len()).map(move |index| typing::key(&entries[index].0))))
            }
            _ => Enumerator::Empty,
        }
    }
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
