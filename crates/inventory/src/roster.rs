//! The hosts and groups that inventory files declare, how they are related, and whose variable wins.
//!
//! Invariant: a set of variables is stored once, and every host that inherits it looks it up there.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};

use crate::value::Form;
use crate::{Diagnostic, Key, Kind, Origin, Value, host_range, limits};

pub(crate) const ALL: usize = 0;
pub(crate) const UNGROUPED: usize = 1;
pub(crate) const GROUP_PRIORITY: &str = "ansible_group_priority";

/// The variables that one place defines.
pub(crate) type Layer = Arc<IndexMap<Arc<str>, (Key, Value)>>;

pub(crate) fn layer(entries: impl IntoIterator<Item = (Key, Value)>) -> Layer {
    Arc::new(entries.into_iter().map(|entry| (Arc::clone(&entry.0.name), entry)).collect())
}

/// The variables of a host or a group. Later layers win, and files win over the inventory's own.
#[derive(Default)]
pub(crate) struct Variables {
    pub inline: Vec<Layer>,
    /// By the number of the folder that they are in.
    pub from_files: BTreeMap<usize, Vec<Layer>>,
}

impl Variables {
    fn in_folder(&self, folder: usize) -> &[Layer] {
        self.from_files.get(&folder).map_or(&[], Vec::as_slice)
    }
}

pub(crate) struct HostRecord {
    name: Arc<str>,
    pub origin: Origin,
    pub variables: Variables,
    /// The groups that list it.
    parents: Vec<usize>,
    /// Those groups and their ancestors, from the weakest to the strongest.
    pub groups: Arc<[usize]>,
    /// Its mappings, if they are merged.
    merged: OnceLock<HashMap<Arc<str>, Value>>,
}

#[derive(Default)]
pub(crate) struct GroupRecord {
    name: Arc<str>,
    pub variables: Variables,
    hosts: IndexSet<usize>,
    children: IndexSet<usize>,
    parents: Vec<(usize, Option<Origin>)>,
    depth: usize,
    priority: Option<i64>,
    members: OnceLock<IndexSet<usize>>,
}

#[derive(Default)]
pub(crate) struct Roster {
    pub hosts: IndexMap<Arc<str>, HostRecord>,
    pub groups: IndexMap<Arc<str>, GroupRecord>,
    /// Where `group_vars` and `host_vars` were looked for, from the weakest to the strongest.
    pub folders: Vec<PathBuf>,
    pub merges_mappings: bool,
    memberships: usize,
}

impl Roster {
    pub fn new() -> Self {
        let mut roster = Self::default();
        roster.add_group("all");
        roster.add_group("ungrouped");
        roster.add_child(ALL, UNGROUPED, None);
        roster
    }

    pub fn host_name(&self, host: usize) -> &Arc<str> {
        &self.hosts[host].name
    }

    pub fn group_name(&self, group: usize) -> &Arc<str> {
        &self.groups[group].name
    }

    pub fn add_group(&mut self, name: &str) -> usize {
        let entry = self.groups.entry(name.into());
        let index = entry.index();
        entry.or_insert_with_key(|name| GroupRecord { name: Arc::clone(name), ..GroupRecord::default() });
        index
    }

    pub fn add_child(&mut self, parent: usize, child: usize, origin: Option<&Origin>) {
        if self.groups[parent].children.insert(child) {
            self.groups[child].parents.push((parent, origin.cloned()));
        }
    }

    pub fn add_group_variables(&mut self, group: usize, mut entries: Vec<(Key, Value)>) -> Result<(), Diagnostic> {
        let group = &mut self.groups[group];
        for (_, value) in entries.extract_if(.., |(key, _)| &*key.name == GROUP_PRIORITY) {
            let priority = value.as_scalar().and_then(|scalar| scalar.text().parse().ok());
            let not_a_number = || Diagnostic::error(format!("`{GROUP_PRIORITY}` must be a whole number"));
            group.priority = Some(priority.ok_or_else(|| not_a_number().at(&value.origin))?);
        }
        group.variables.inline.push(layer(entries));
        Ok(())
    }

    /// Adds the hosts that `pattern` names, such as `leaf[01:04]:2222`.
    pub fn add_hosts(&mut self, group: usize, pattern: &Key, variables: Option<&Layer>) -> Result<(), Diagnostic> {
        // Checked before expanding, so that a file full of large ranges is refused in bounded time.
        if self.memberships > limits::MEMBERSHIPS {
            return Ok(());
        }
        let (names, port) =
            host_range::expand(&pattern.name).map_err(|message| Diagnostic::error(message).at(&pattern.origin))?;
        self.enlist(group, pattern, names, port, variables)
    }

    /// Adds the host of exactly this name.
    pub fn add_named_host(&mut self, group: usize, name: &Key) -> Result<(), Diagnostic> {
        if !(1..=limits::HOST_NAME_BYTES).contains(&name.name.len()) || name.name.contains(char::is_control) {
            let message = format!("a host's name has from 1 to {} bytes of printable text", limits::HOST_NAME_BYTES);
            return Err(Diagnostic::error(message).at(&name.origin));
        }
        self.enlist(group, name, vec![name.name.to_string()], None, None)
    }

    fn enlist(
        &mut self,
        group: usize,
        pattern: &Key,
        names: Vec<String>,
        port: Option<u16>,
        variables: Option<&Layer>,
    ) -> Result<(), Diagnostic> {
        let refuse = |message: String| Diagnostic::error(message).at(&pattern.origin);
        self.memberships += names.len();
        if self.memberships > limits::MEMBERSHIPS {
            return Err(refuse(format!("the groups list more than {} hosts between them", limits::MEMBERSHIPS)));
        }
        let port = port.map(|port| {
            let key = Key { name: "ansible_port".into(), origin: pattern.origin.clone() };
            layer([(key, Value::scalar(port.to_string(), Form::Bare, pattern.origin.clone()))])
        });
        for name in names {
            if self.hosts.len() == limits::HOSTS && !self.hosts.contains_key(name.as_str()) {
                return Err(refuse(format!("the inventory has more than {} hosts", limits::HOSTS)));
            }
            let entry = self.hosts.entry(name.into());
            let index = entry.index();
            // As in Ansible, only the first mention of a host can give it a port in this way.
            let host = entry.or_insert_with_key(|name| HostRecord {
                name: Arc::clone(name),
                origin: pattern.origin.clone(),
                variables: Variables { inline: port.iter().cloned().collect(), from_files: BTreeMap::new() },
                parents: Vec::new(),
                groups: Arc::default(),
                merged: OnceLock::new(),
            });
            host.variables.inline.extend(variables.cloned());
            if self.groups[group].hosts.insert(index) {
                host.parents.push(group);
            }
        }
        Ok(())
    }

    /// Completes the hierarchy once every file has been read, and ranks each host's groups.
    pub fn finish(&mut self) -> Result<(), Diagnostic> {
        for group in UNGROUPED..self.groups.len() {
            if self.groups[group].parents.is_empty() {
                self.add_child(ALL, group, None);
            }
        }
        self.measure_depths()?;
        let mut rankings: HashMap<Vec<usize>, Arc<[usize]>> = HashMap::new();
        for host in 0..self.hosts.len() {
            let mut parents = std::mem::take(&mut self.hosts[host].parents);
            parents.retain(|group| *group > UNGROUPED);
            if parents.is_empty() {
                parents.push(UNGROUPED);
                self.groups[UNGROUPED].hosts.insert(host);
            }
            let ranking = rankings.entry(parents).or_insert_with_key(|parents| self.rank(parents));
            self.hosts[host].groups = Arc::clone(ranking);
        }
        let hosts = &self.hosts;
        self.groups[UNGROUPED].hosts.retain(|host| hosts[*host].groups.contains(&UNGROUPED));
        Ok(())
    }

    /// A group's depth is its longest way down from `all`. A group is visited after all of its parents.
    fn measure_depths(&mut self) -> Result<(), Diagnostic> {
        let mut waiting: Vec<_> = self.groups.values().map(|group| group.parents.len()).collect();
        let mut ready = if waiting[ALL] == 0 { vec![ALL] } else { Vec::new() };
        while let Some(parent) = ready.pop() {
            let depth = self.groups[parent].depth + 1;
            for child in self.groups[parent].children.clone() {
                if depth > limits::NESTING {
                    return Err(self.refuse_link(
                        parent,
                        child,
                        &format!("is more than {} groups deep", limits::NESTING),
                    ));
                }
                self.groups[child].depth = self.groups[child].depth.max(depth);
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    ready.push(child);
                }
            }
        }
        // Each group that is left has a parent that is left, so climbing from one of them must come round.
        let Some(mut child) = waiting.iter().position(|count| *count > 0) else { return Ok(()) };
        let mut climbed = IndexSet::from([child]);
        while let Some((parent, _)) = self.groups[child].parents.iter().find(|(parent, _)| waiting[*parent] > 0) {
            if !climbed.insert(*parent) {
                // The links to `all` that nobody wrote have no place to point at.
                let (parent, child) = if *parent == ALL { (climbed[1 % climbed.len()], ALL) } else { (*parent, child) };
                return Err(self.refuse_link(parent, child, "contains itself"));
            }
            child = *parent;
        }
        Ok(())
    }

    fn refuse_link(&self, parent: usize, child: usize, fault: &str) -> Diagnostic {
        let (child_name, parent_name) = (self.group_name(child), self.group_name(parent));
        let error = Diagnostic::error(format!("as a child of `{parent_name}`, the group `{child_name}` {fault}"));
        match self.groups[child].parents.iter().find(|(candidate, _)| *candidate == parent) {
            Some((_, Some(origin))) => error.at(origin),
            _ => error,
        }
    }

    fn rank(&self, parents: &[usize]) -> Arc<[usize]> {
        let mut groups = reachable(parents, |group| self.groups[group].parents.iter().map(|(parent, _)| *parent));
        groups.sort_by_key(|&group| {
            (self.groups[group].depth, self.groups[group].priority.unwrap_or(1), self.group_name(group))
        });
        groups.into()
    }

    /// The hosts of a group in Ansible's order: its own, then its children's, and so on level by level.
    pub fn members(&self, group: usize) -> &IndexSet<usize> {
        self.groups[group].members.get_or_init(|| {
            let groups = reachable(&[group], |group| self.groups[group].children.iter().copied());
            groups.iter().flat_map(|group| &self.groups[*group].hosts).copied().collect()
        })
    }

    /// Every layer that applies to a host, from the weakest to the strongest.
    fn layers(&self, host: usize) -> impl DoubleEndedIterator<Item = &Layer> {
        let host = &self.hosts[host];
        let (all, others) = host.groups.split_at(1);
        let inline = host.groups.iter().flat_map(|group| &self.groups[*group].variables.inline);
        // A later folder wins even over a deeper group, but its `all` does not.
        let from_files = [all, others]
            .into_iter()
            .flat_map(move |groups| (0..self.folders.len()).flat_map(move |folder| self.in_folder(groups, folder)));
        inline.chain(from_files).chain(&host.variables.inline).chain(host.variables.from_files.values().flatten())
    }

    fn in_folder<'a>(&'a self, groups: &'a [usize], folder: usize) -> impl DoubleEndedIterator<Item = &'a Layer> {
        groups.iter().flat_map(move |group| self.groups[*group].variables.in_folder(folder))
    }

    /// A variable as it was written: its winning definition, or what its definitions merge into.
    pub fn variable(&self, host: usize, name: &str) -> Option<&Value> {
        let (_, strongest) = self.layers(host).rev().find_map(|layer| layer.get(name))?;
        if !self.merges_mappings || !matches!(strongest.kind, Kind::Map(_)) {
            return Some(strongest);
        }
        let merge_all = || {
            let names = self.variable_names(host).into_iter().map(|key| &key.name);
            names.filter_map(|name| Some((Arc::clone(name), self.merge(host, name)?))).collect()
        };
        self.hosts[host].merged.get_or_init(merge_all).get(name)
    }

    /// Ansible merges each kind of source within itself first. So a value that is no mapping discards only the weaker
    /// mappings of its own kind, if a stronger one of that kind follows it.
    fn merge(&self, host: usize, name: &str) -> Option<Value> {
        fn of_layers<'a>(layers: impl IntoIterator<Item = &'a Layer>, name: &str) -> Option<Value> {
            layers.into_iter().filter_map(|layer| Some(layer.get(name)?.1.clone())).reduce(Value::merged)
        }
        let host = &self.hosts[host];
        let (all, others) = host.groups.split_at(1);
        let inline = |groups: &[usize]| {
            let each = groups.iter().filter_map(|group| of_layers(&self.groups[*group].variables.inline, name));
            each.reduce(Value::merged)
        };
        let from_files = |groups: &[usize]| {
            let each = (0..self.folders.len()).filter_map(|folder| of_layers(self.in_folder(groups, folder), name));
            each.reduce(Value::merged)
        };
        let own_inline = of_layers(&host.variables.inline, name);
        let own_files = host.variables.from_files.values().filter_map(|it| of_layers(it, name)).reduce(Value::merged);
        let kinds = [inline(all), inline(others), from_files(all), from_files(others), own_inline, own_files];
        kinds.into_iter().flatten().reduce(Value::merged)
    }

    /// The key of each variable's winning definition.
    pub fn variable_names(&self, host: usize) -> Vec<&Key> {
        let keys = self.layers(host).flat_map(|layer| layer.values()).map(|(key, _)| (&*key.name, key));
        keys.collect::<IndexMap<_, _>>().into_values().collect()
    }
}

/// `start` and all that it leads to, breadth first.
fn reachable<I: Iterator<Item = usize>>(start: &[usize], neighbours: impl Fn(usize) -> I) -> Vec<usize> {
    let mut found: IndexSet<_> = start.iter().copied().collect();
    let mut visited = 0;
    while let Some(&next) = found.get_index(visited) {
        found.extend(neighbours(next));
        visited += 1;
    }
    found.into_iter().collect()
}
