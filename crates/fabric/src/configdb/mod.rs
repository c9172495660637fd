//! SONiC's Config DB as a value: tables of rows of fields.
//!
//! Invariant: no table is empty, as in Redis.

mod patch;
mod references;

use std::collections::BTreeMap;
use std::fmt;

use glebe_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::patch::{RowChange, patch};
pub use self::references::Dangling;

/// The MTU of a link that names none.
pub const DEFAULT_MTU: u32 = 9100;

/// The value of one field.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Field {
    /// Numbers and flags are text too.
    Text(String),
    /// A set: its order means nothing to SONiC.
    List(Vec<String>),
}

impl Field {
    /// The one text, or each item.
    pub fn items(&self) -> &[String] {
        match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::List(items) => items,
        }
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => {
                a == b || (a.iter().all(|item| b.contains(item)) && b.iter().all(|item| a.contains(item)))
            }
            _ => false,
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::List(items) => write!(f, "[{}]", items.join(", ")),
        }
    }
}

/// Fields by name.
pub type Row = BTreeMap<String, Field>;

/// The text of a row's field, unless it is missing or a list.
pub fn text<'a>(row: &'a Row, field: &str) -> Option<&'a str> {
    match row.get(field)? {
        Field::Text(text) => Some(text),
        Field::List(_) => None,
    }
}

/// The part of a key before its first `|`.
pub fn head(key: &str) -> &str {
    key.split_once('|').map_or(key, |(head, _)| head)
}

/// The address in the key of an interface's address row.
pub fn address_of(key: &str) -> Option<ipnet::IpNet> {
    key.split_once('|')?.1.parse().ok()
}

/// The tables whose rows make an interface routed.
pub const INTERFACE_TABLES: [&str; 5] =
    ["INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE", "VLAN_SUB_INTERFACE", "LOOPBACK_INTERFACE"];

/// The table whose rows make the interface `name` routed.
pub fn interface_table(name: &str) -> &'static str {
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        _ if name.contains('.') => "VLAN_SUB_INTERFACE",
        "PortChannel" => "PORTCHANNEL_INTERFACE",
        "Vlan" => "VLAN_INTERFACE",
        "Loopback" => "LOOPBACK_INTERFACE",
        _ => "INTERFACE",
    }
}

/// A whole Config DB, or a part of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ConfigDb(BTreeMap<String, BTreeMap<String, Row>>);

impl ConfigDb {
    /// Whether a port is a member of a port channel.
    pub fn is_bundled(&self, port: &str) -> bool {
        self.table("PORTCHANNEL_MEMBER").any(|(member, _)| member.rsplit('|').next() == Some(port))
    }

    /// Reads a dump or a saved file. Whatever is not a table of rows, such as `bgpraw`, is passed over.
    pub fn parse(json: &str) -> Result<Self> {
        let tables: serde_json::Map<String, Value> = serde_json::from_str(json)
            .map_err(|cause| Error::failed(format!("not a Config DB in JSON, at line {}", cause.line())))?;
        let mut db = Self::default();
        for (table, rows) in tables {
            let Value::Object(rows) = rows else { continue };
            for (key, row) in rows {
                let Value::Object(fields) = row else { continue };
                let row =
                    fields.into_iter().filter(|(name, _)| name != "NULL").map(|(name, value)| (name, field(value)));
                db.row_mut(&table, &key).extend(row);
            }
        }
        Ok(db)
    }

    /// Indented JSON, in the order of the keys.
    pub fn to_json(&self) -> String {
        // Maps of strings always serialise.
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// One row.
    pub fn row(&self, table: &str, key: &str) -> Option<&Row> {
        self.0.get(table)?.get(key)
    }

    /// One text field.
    pub fn get(&self, table: &str, key: &str, field: &str) -> Option<&str> {
        text(self.row(table, key)?, field)
    }

    /// The rows of one table, with their keys.
    pub fn table(&self, table: &str) -> impl Iterator<Item = (&str, &Row)> + use<'_> {
        self.0.get(table).into_iter().flatten().map(|(key, row)| (key.as_str(), row))
    }

    /// Every row, with its table and key.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &str, &Row)> {
        self.0.iter().flat_map(|(table, rows)| rows.iter().map(move |(key, row)| (table.as_str(), key.as_str(), row)))
    }

    /// One row, made if it is missing.
    pub fn row_mut(&mut self, table: &str, key: &str) -> &mut Row {
        self.0.entry(table.to_owned()).or_default().entry(key.to_owned()).or_default()
    }

    /// Sets a text field, making its row if need be.
    pub fn set(&mut self, table: &str, key: &str, field: &str, value: impl ToString) {
        self.row_mut(table, key).insert(field.to_owned(), Field::Text(value.to_string()));
    }

    /// Removes a field, if it is there.
    pub fn unset(&mut self, table: &str, key: &str, field: &str) {
        if let Some(row) = self.0.get_mut(table).and_then(|rows| rows.get_mut(key)) {
            row.remove(field);
        }
    }

    /// Removes a row, if it is there.
    pub fn remove(&mut self, table: &str, key: &str) {
        if self.0.get_mut(table).is_some_and(|rows| rows.remove(key).is_some() && rows.is_empty()) {
            self.0.remove(table);
        }
    }

    /// Removes the rows of a table that `condition` picks by key and fields.
    pub fn remove_where(&mut self, table: &str, mut condition: impl FnMut(&str, &Row) -> bool) {
        if let Some(rows) = self.0.get_mut(table) {
            rows.retain(|key, row| !condition(key, row));
            if rows.is_empty() {
                self.0.remove(table);
            }
        }
    }

    /// Adds the rows and fields of `other`, whose values win.
    pub fn merge(&mut self, other: &Self) {
        for (table, key, row) in other.rows() {
            self.row_mut(table, key).extend(row.clone());
        }
    }
}

fn field(value: Value) -> Field {
    let text = |value: Value| match value {
        Value::String(text) => text,
        // As SONiC's loader, which is written in Python, stores them.
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        other => other.to_string(),
    };
    match value {
        Value::Array(items) => Field::List(items.into_iter().map(text).collect()),
        other => Field::Text(text(other)),
    }
}
