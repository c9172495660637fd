//! A change to Config DB and FRR, field by field and line by line, and how to take it back.
//!
//! Invariant: taking back touches only what is still as the change left it, so a second time does nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::configdb::{ConfigDb, Field, Row, RowChange};
use crate::frr::{FrrConfig, identity, neighbor_of};
use crate::plan::{is_optional, is_sonics_own};

/// A line of FRR, after the lines that open the blocks around it.
pub(super) type Line = Vec<String>;

/// What was changed, and from what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    /// By table and key.
    pub(super) rows: BTreeMap<String, BTreeMap<String, RowDelta>>,
    pub(super) added: Vec<Line>,
    pub(super) removed: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RowDelta {
    pub existed: bool,
    pub exists: bool,
    /// Each with its value before and after.
    pub fields: BTreeMap<String, (Option<Field>, Option<Field>)>,
}

impl RowDelta {
    fn is_empty(&self) -> bool {
        self.existed == self.exists && self.fields.is_empty()
    }

    fn before(&self) -> Row {
        self.fields.iter().filter_map(|(name, (before, _))| Some((name.clone(), before.clone()?))).collect()
    }

    pub fn after(&self) -> Row {
        self.fields.iter().filter_map(|(name, (_, after))| Some((name.clone(), after.clone()?))).collect()
    }

    /// `row` with the old value in each field that still has the new one.
    pub fn with_old_fields(&self, row: &Row) -> Row {
        let mut row = row.clone();
        for (name, (before, after)) in &self.fields {
            match before {
                _ if row.get(name) != after.as_ref() => None,
                Some(value) => row.insert(name.clone(), value.clone()),
                None => row.remove(name),
            };
        }
        row
    }

    /// What the row `now` becomes. One that was made or removed goes back whole or not at all.
    pub fn undone(&self, now: Option<&Row>) -> Option<Row> {
        match now {
            None => (self.existed && !self.exists).then(|| self.before()),
            Some(row) if self.existed && self.exists => Some(self.with_old_fields(row)),
            Some(row) => (!self.exists || *row != self.after()).then(|| row.clone()),
        }
    }

    fn is_undone(&self, now: Option<&Row>) -> bool {
        now.map_or(!self.existed, |row| {
            self.existed && self.fields.iter().all(|(name, (before, _))| row.get(name) == before.as_ref())
        })
    }
}

/// Whether only the inventory may change this: the way in, and the mode without which SONiC discards `frr.conf`.
fn is_vital(table: &str, field: Option<&str>) -> bool {
    table.starts_with("MGMT_") || (table, field) == ("DEVICE_METADATA", Some("docker_routing_config_mode"))
}

pub(super) fn borrowed(line: &Line) -> Vec<&str> {
    line.iter().map(String::as_str).collect()
}

pub(super) fn set_row(db: &mut ConfigDb, table: &str, key: &str, row: Option<Row>) {
    match row {
        Some(row) => *db.row_mut(table, key) = row,
        None => db.remove(table, key),
    }
}

impl Delta {
    /// What became of the `written` rows between two readings. What others did meanwhile is no part of it.
    pub(crate) fn of_rows<'a>(written: impl Iterator<Item = &'a RowChange>, from: &ConfigDb, to: &ConfigDb) -> Self {
        let mut delta = Self::default();
        for change in written {
            let [before, after] = [from, to].map(|db| db.row(&change.table, &change.key));
            let blank = RowDelta { existed: before.is_some(), exists: after.is_some(), fields: BTreeMap::new() };
            let row = delta.rows.entry(change.table.clone()).or_default().entry(change.key.clone()).or_insert(blank);
            let value = |row: Option<&Row>, name| row.and_then(|row| row.get(name)).cloned();
            for (name, ..) in change.fields() {
                row.fields.insert(name.to_owned(), (value(before, name), value(after, name)));
            }
        }
        delta.tidy();
        delta
    }

    /// Adds how FRR went from `from` to `to`, as far as that follows from having been given `typed`.
    pub(crate) fn with_lines(mut self, typed: &FrrConfig, from: &FrrConfig, to: &FrrConfig) -> Self {
        let typed: HashSet<_> = typed.paths().into_iter().collect();
        let differing = |a, b, is_typed| {
            let mut paths = FrrConfig::missing_from(a, b);
            paths.retain(|path| typed.contains(path) == is_typed);
            paths
        };
        let (added, removed) = (differing(to, from, true), differing(from, to, false));
        // Some of SONiC's own lines are never removed, so one can go back only by being typed over.
        let reversible = |paths: &[Vec<&str>], others: &[Vec<&str>]| -> Vec<Line> {
            let kept = paths
                .iter()
                .filter(|path| !is_sonics_own(path) || is_optional(path) || others.iter().any(|it| is_rival(it, path)));
            kept.map(|path| path.iter().map(ToString::to_string).collect()).collect()
        };
        (self.added, self.removed) = (reversible(&added, &removed), reversible(&removed, &added));
        self
    }

    /// Leaves out the lines that `is_foreign` picks.
    pub(crate) fn without_lines(mut self, is_foreign: impl Fn(&[&str]) -> bool) -> Self {
        [&mut self.added, &mut self.removed]
            .into_iter()
            .for_each(|lines| lines.retain(|it| !is_foreign(&borrowed(it))));
        self
    }

    /// Adds a change that came after this one.
    pub(crate) fn extend(&mut self, later: &Self) {
        for (table, key, next) in later.each_row() {
            let rows = self.rows.entry(table.to_owned()).or_default();
            let row = rows.entry(key.to_owned()).or_insert_with(|| next.clone());
            row.exists = next.exists;
            for (name, edit) in &next.fields {
                row.fields.entry(name.clone()).or_insert_with(|| edit.clone()).1.clone_from(&edit.1);
            }
        }
        let net = |own: &[Line], cancelled: &[Line], more: &[Line], opposite: &[Line]| -> Vec<Line> {
            let (cancelled, known): (HashSet<_>, HashSet<_>) =
                (cancelled.iter().collect(), own.iter().chain(opposite).collect());
            let own = own.iter().filter(|line| !cancelled.contains(line));
            own.chain(more.iter().filter(|line| !known.contains(line))).cloned().collect()
        };
        (self.added, self.removed) = (
            net(&self.added, &later.removed, &later.added, &self.removed),
            net(&self.removed, &later.added, &later.removed, &self.added),
        );
        self.tidy();
    }

    pub(super) fn tidy(&mut self) {
        for rows in self.rows.values_mut() {
            rows.values_mut().for_each(|row| row.fields.retain(|_, (before, after)| before != after));
            rows.retain(|_, row| (row.existed || row.exists) && !row.is_empty());
        }
        self.rows.retain(|_, rows| !rows.is_empty());
    }

    pub(super) fn each_row(&self) -> impl Iterator<Item = (&str, &str, &RowDelta)> {
        self.rows.iter().flat_map(|(table, rows)| rows.iter().map(move |(key, row)| (&**table, &**key, row)))
    }

    /// Whether it changes this table.
    pub(crate) fn touches(&self, table: &str) -> bool {
        self.rows.contains_key(table)
    }

    /// Whether it changes FRR.
    pub(crate) fn has_lines(&self) -> bool {
        !self.added.is_empty() || !self.removed.is_empty()
    }

    /// Leaves out what only the inventory may change, and returns the tables concerned.
    pub(crate) fn spare_vitals(&mut self) -> BTreeSet<String> {
        let mut spared: BTreeSet<_> = self.rows.keys().filter(|table| is_vital(table, None)).cloned().collect();
        self.rows.retain(|table, _| !spared.contains(table));
        for (table, rows) in &mut self.rows {
            for row in rows.values_mut() {
                let vital = row.fields.extract_if(.., |name, _| is_vital(table, Some(name)));
                spared.extend(vital.map(|(name, _)| format!("{table}'s {name}")));
            }
        }
        self.tidy();
        spared
    }

    /// `db` without this change, and the rows that somebody else has changed since, which stay.
    pub(crate) fn undo_rows(&self, db: &ConfigDb) -> (ConfigDb, Vec<String>) {
        let (mut undone, mut left) = (db.clone(), Vec::new());
        for (table, key, change) in self.each_row() {
            let row = change.undone(db.row(table, key));
            left.extend((!change.is_undone(row.as_ref())).then(|| format!("{table}|{key}")));
            set_row(&mut undone, table, key, row);
        }
        (undone, left)
    }

    /// `running` without the added lines, and with those of the removed ones that `comes_back` picks.
    pub(crate) fn undo_lines(&self, running: &FrrConfig, comes_back: impl Fn(&[&str]) -> bool) -> FrrConfig {
        let added: HashSet<_> = self.added.iter().map(borrowed).collect();
        let others: Vec<_> = running.paths().into_iter().filter(|path| !added.contains(path)).collect();
        let peers_of_others: HashSet<_> = others.iter().filter_map(|path| peer_of(path)).collect();
        // With the line that makes a peer, FRR would drop all of that peer's.
        let is_needed = |path: &[&str]| {
            let setting = path.last().and_then(|line| line.split(' ').nth(2));
            matches!(setting, Some("remote-as" | "peer-group" | "interface"))
                && peer_of(path).is_some_and(|peer| peers_of_others.contains(&peer))
                && !self.removed.iter().any(|line| is_rival(&borrowed(line), path))
        };
        let said: HashSet<_> = others.iter().map(Vec::as_slice).collect();
        let mut undone = running.filter(&|path| match path {
            // Even an empty one tells how this FRR spells it.
            [block] if block.starts_with("interface ") => true,
            _ => {
                let path: Vec<_> = path.iter().map(|line| identity(line)).collect();
                said.contains(&path[..]) || (added.contains(&path) && is_needed(&path))
            }
        });
        for line in self.removed.iter().filter(|line| comes_back(&borrowed(line))) {
            line.iter().fold(&mut undone, |block, line| block.add(line));
        }
        undone.make_peers_first();
        undone
    }
}

/// The BGP instance and the peer that a line is about.
fn peer_of<'a>(path: &[&'a str]) -> Option<(&'a str, &'a str)> {
    Some((path.first()?, neighbor_of(path.last()?)?))
}

/// Whether two lines give one setting two values.
pub(super) fn is_rival(a: &[&str], b: &[&str]) -> bool {
    let Some(((a, a_blocks), (b, b_blocks))) = a.split_last().zip(b.split_last()) else { return false };
    let words = match a.split(' ').next() {
        Some("router" | "route-map") => return false,
        Some("neighbor" | "ip" | "ipv6") => 3,
        _ => (a.split(' ').count() - 1).clamp(1, 2),
    };
    a_blocks == b_blocks && a != b && a.split(' ').take(words).eq(b.split(' ').take(words))
}
