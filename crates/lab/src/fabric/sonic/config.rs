//! The content of Config DB as a value: tables of entries of fields.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Field {
    Text(String),
    List(Vec<String>),
}

impl Field {
    /// Anything but a list is written as Python's `str` would.
    fn from_json(value: &Value) -> Self {
        let text = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Bool(true) => "True".to_owned(),
            Value::Bool(false) => "False".to_owned(),
            Value::Null => "None".to_owned(),
            other => other.to_string(),
        };
        value.as_array().map_or_else(|| Self::Text(text(value)), |items| Self::List(items.iter().map(text).collect()))
    }

    pub fn items(&self) -> &[String] {
        match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::List(items) => items,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Entry(pub BTreeMap<String, Field>);

impl Entry {
    pub fn of(fields: &[(&str, &str)]) -> Self {
        Self(fields.iter().map(|&(name, text)| (name.to_owned(), Field::Text(text.to_owned()))).collect())
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        match self.0.get(field)? {
            Field::Text(text) => Some(text),
            Field::List(_) => None,
        }
    }

    pub fn is(&self, field: &str, text: &str) -> bool {
        self.text(field) == Some(text)
    }

    pub fn items(&self, field: &str) -> &[String] {
        self.0.get(field).map_or(&[], Field::items)
    }

    pub fn put(&mut self, field: &str, text: &str) {
        self.0.insert(field.to_owned(), Field::Text(text.to_owned()));
    }
}

/// Invariant: no table is empty, as none can be in Redis.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Config(BTreeMap<String, BTreeMap<String, Entry>>);

impl Config {
    pub fn from_json(tables: &Value) -> Result<Self> {
        let mut config = Self::default();
        for (table, entries) in tables.as_object().context("the config is not an object")? {
            for (key, fields) in entries.as_object().with_context(|| format!("{table} is not an object"))? {
                let fields = fields.as_object().with_context(|| format!("{table}|{key} is not an object"))?;
                let fields = fields.iter().map(|(name, value)| (name.clone(), Field::from_json(value)));
                config.set(table, key, Some(Entry(fields.collect())));
            }
        }
        Ok(config)
    }

    pub fn to_pretty_json(&self) -> Result<String> {
        pretty_json(self)
    }

    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn table(&self, table: &str) -> impl Iterator<Item = (&str, &Entry)> + use<'_> {
        self.0.get(table).into_iter().flatten().map(|(key, entry)| (key.as_str(), entry))
    }

    /// Every entry, with its table and key.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str, &Entry)> {
        self.tables().flat_map(|table| self.table(table).map(move |(key, entry)| (table, key, entry)))
    }

    /// The entries whose key is `first|rest`, each with its `rest`.
    pub fn under<'a>(&'a self, table: &str, first: &'a str) -> impl Iterator<Item = (&'a str, &'a Entry)> + use<'a> {
        self.table(table).filter_map(move |(key, entry)| Some((key.strip_prefix(first)?.strip_prefix('|')?, entry)))
    }

    pub fn get(&self, table: &str, key: &str) -> Option<&Entry> {
        self.0.get(table)?.get(key)
    }

    pub fn text(&self, table: &str, key: &str, field: &str) -> Option<&str> {
        self.get(table, key)?.text(field)
    }

    /// Replaces an entry, or removes it.
    pub fn set(&mut self, table: &str, key: &str, entry: Option<Entry>) {
        let entries = self.0.entry(table.to_owned()).or_default();
        match entry {
            Some(entry) => entries.insert(key.to_owned(), entry),
            None => entries.remove(key),
        };
        if entries.is_empty() {
            self.0.remove(table);
        }
    }

    /// Splits it into the tables that are `chosen`, and the others.
    pub fn split(self, chosen: impl Fn(&str) -> bool) -> (Self, Self) {
        let (first, second) = self.0.into_iter().partition(|(table, _)| chosen(table));
        (Self(first), Self(second))
    }

    pub fn has_management_vrf(&self) -> bool {
        self.text("MGMT_VRF_CONFIG", "vrf_global", "mgmtVrfEnabled") == Some("true")
    }
}

/// JSON as SONiC's tools print it.
pub fn pretty_json(value: &impl Serialize) -> Result<String> {
    let mut text = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(b"    ")))?;
    Ok(String::from_utf8(text)?)
}
