//! Fields and keys of Config DB as variables, wherever a variable would write the very same text back.

use std::fmt::Display;
use std::str::FromStr;

use ipnet::IpNet;

use crate::configdb::{ConfigDb, Row, text};
use crate::import::yaml::Node;

/// Whether `text` is a `T`, spelt as Glebe would spell it.
pub fn is_canonical<T: FromStr + Display>(text: &str) -> bool {
    text.parse::<T>().is_ok_and(|value| value.to_string() == text)
}

pub fn words(row: &Row, field: &str) -> Option<Node> {
    text(row, field).filter(|text| !text.is_empty() && text.trim() == *text).map(Node::text)
}

pub fn number(row: &Row, field: &str) -> Option<Node> {
    Node::number(text(row, field)?)
}

pub fn flag(row: &Row, field: &str) -> Option<Node> {
    text(row, field)?.parse().ok().map(Node::flag)
}

/// A field that is left out where it holds its `default`.
pub fn unless(row: &Row, field: &str, default: &str) -> Option<Node> {
    words(row, field).filter(|_| text(row, field) != Some(default))
}

/// The id in a VLAN's name.
pub fn vid(name: &str) -> Option<Node> {
    Node::number(name.strip_prefix("Vlan")?)
}

/// Puts `Ethernet8` before `Ethernet12`.
pub fn natural(name: &str) -> (&str, usize, &str) {
    let (kind, digits) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    (kind, digits.len(), digits)
}

/// The rows of a table whose key is a single name, in natural order.
pub fn named<'a>(db: &'a ConfigDb, table: &str) -> Vec<(&'a str, &'a Row)> {
    sorted(db.table(table).filter(|(key, _)| !key.contains('|')))
}

/// The rows whose key is `parent|child`, each with its child, in natural order.
pub fn below<'a>(db: &'a ConfigDb, table: &str, parent: &str) -> Vec<(&'a str, &'a Row)> {
    sorted(db.table(table).filter_map(|(key, row)| Some((key.strip_prefix(parent)?.strip_prefix('|')?, row))))
}

fn sorted<'a>(rows: impl Iterator<Item = (&'a str, &'a Row)>) -> Vec<(&'a str, &'a Row)> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|(name, _)| natural(name));
    rows
}

/// The addresses of one interface.
pub fn addresses<'a>(db: &'a ConfigDb, table: &str, name: &str) -> Vec<&'a str> {
    below(db, table, name).into_iter().map(|(address, _)| address).filter(|it| is_canonical::<IpNet>(it)).collect()
}

/// A flag that is left out unless it is set.
pub fn switch(is_on: bool) -> Option<Node> {
    is_on.then(|| Node::flag(true))
}

pub fn texts<'a>(items: impl IntoIterator<Item = &'a str>) -> Option<Node> {
    Node::list(items.into_iter().map(Node::text))
}
