//! The difference between two Config DBs: as rows for people and the keeper, and as an RFC 6902 patch for tools.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{ConfigDb, Field, Row};

/// One row that is added, removed or edited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowChange {
    /// The row's table.
    pub table: String,
    /// The row's key.
    pub key: String,
    /// The row as it is, if it exists.
    pub before: Option<Row>,
    /// The row as it will be, if it stays.
    pub after: Option<Row>,
}

impl RowChange {
    /// The fields that differ, each with its old and new value.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Option<&Field>, Option<&Field>)> {
        let names: BTreeSet<_> = self.before.iter().chain(&self.after).flat_map(Row::keys).collect();
        let values = |name: &'_ String| {
            (self.before.as_ref().and_then(|row| row.get(name)), self.after.as_ref().and_then(|row| row.get(name)))
        };
        names.into_iter().filter_map(move |name| {
            let (old, new) = values(name);
            (old != new).then_some((name.as_str(), old, new))
        })
    }

    /// The change that undoes it.
    #[must_use]
    pub fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }
}

impl ConfigDb {
    /// The rows that differ in `target`, in the order of tables and keys.
    pub fn changes_to(&self, target: &Self) -> Vec<RowChange> {
        let keys: BTreeSet<_> = self.rows().chain(target.rows()).map(|(table, key, _)| (table, key)).collect();
        let change = |(table, key): (&str, &str)| {
            let (before, after) = (self.row(table, key), target.row(table, key));
            (before != after).then(|| RowChange {
                table: table.to_owned(),
                key: key.to_owned(),
                before: before.cloned(),
                after: after.cloned(),
            })
        };
        keys.into_iter().filter_map(change).collect()
    }
}

/// The smallest patch from `from` to `to`. A table comes with its first row and goes with its last, and a list is
/// replaced whole.
pub fn patch(from: &ConfigDb, to: &ConfigDb) -> Vec<Value> {
    let mut operations = Vec::new();
    for changes in from.changes_to(to).chunk_by(|a, b| a.table == b.table) {
        let Some(RowChange { table, .. }) = changes.first() else { continue };
        let (old_rows, new_rows) = (from.0.get(table), to.0.get(table));
        if old_rows.is_none() || new_rows.is_none() {
            operations.push(operation(&[table], old_rows, new_rows));
            continue;
        }
        for change @ RowChange { key, before, after, .. } in changes {
            if before.is_some() && after.is_some() {
                operations.extend(change.fields().map(|(name, old, new)| operation(&[table, key, name], old, new)));
            } else {
                operations.push(operation(&[table, key], before.as_ref(), after.as_ref()));
            }
        }
    }
    operations
}

fn operation<T: serde::Serialize>(path: &[&str], old: Option<&T>, new: Option<&T>) -> Value {
    let path: String =
        path.iter().flat_map(|part| ["/".to_owned(), part.replace('~', "~0").replace('/', "~1")]).collect();
    match (old, new) {
        (_, None) => json!({"op": "remove", "path": path}),
        (None, Some(value)) => json!({"op": "add", "path": path, "value": value}),
        (Some(_), Some(value)) => json!({"op": "replace", "path": path, "value": value}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_touch_only_what_differs() {
        let cases = [
            ("nothing", json!({"T": {"a": {"l": ["1", "2"]}}}), json!({"T": {"a": {"l": ["2", "1"]}}}), json!([])),
            ("first row", json!({}), json!({"T": {"a": {}}}), json!([{"op": "add", "path": "/T", "value": {"a": {}}}])),
            ("last row", json!({"T": {"a": {}}}), json!({}), json!([{"op": "remove", "path": "/T"}])),
            (
                "escaped key",
                json!({"T": {"a": {}}}),
                json!({"T": {"a": {}, "a|10.0.0.1/32~": {}}}),
                json!([{"op": "add", "path": "/T/a|10.0.0.1~132~0", "value": {}}]),
            ),
            (
                "fields",
                json!({"T": {"a": {"gone": "1", "kept": "1", "list": ["1"]}}}),
                json!({"T": {"a": {"kept": "1", "list": ["1", "2"], "new": "1"}}}),
                json!([
                    {"op": "remove", "path": "/T/a/gone"},
                    {"op": "replace", "path": "/T/a/list", "value": ["1", "2"]},
                    {"op": "add", "path": "/T/a/new", "value": "1"},
                ]),
            ),
        ];
        for (case, from, to, expected) in cases {
            let db = |json: Value| ConfigDb::parse(&json.to_string()).unwrap();
            assert_eq!(Value::from(patch(&db(from), &db(to))), expected, "{case}");
        }
    }
}
