//! What the generated code stands on: a request as a value, flattened as a form has it.

use std::collections::BTreeMap;
use std::marker::PhantomData;

pub use glebe_core::retry::{Recoverable, Safe};
pub use glebe_http::scalar;
use serde::Serialize;
use serde_json::Value;

/// A request that is answered with a `Reply`. The client has one way to send each `Mark`.
pub struct Operation<Reply, Mark> {
    pub request: Request,
    kind: PhantomData<fn() -> (Reply, Mark)>,
}

impl<Reply, Mark> Clone for Operation<Reply, Mark> {
    fn clone(&self) -> Self {
        Self { request: self.request.clone(), kind: PhantomData }
    }
}

impl<Reply, Mark> PartialEq for Operation<Reply, Mark> {
    fn eq(&self, other: &Self) -> bool {
        self.request == other.request
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Request {
    pub action: &'static str,
    pub parameters: BTreeMap<String, String>,
    /// For a listing: the member that holds a page, then the fields that tell its items apart.
    pub page: &'static [&'static str],
    /// The codes that mean "not now".
    pub busy: &'static [u64],
    /// The codes that mean that the object does not exist.
    pub gone: &'static [u64],
}

/// Nested values get dotted names, and the elements of an array count from 0.
fn flatten(name: &str, value: Value, into: &mut BTreeMap<String, String>) {
    let below = |key: &str| if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") };
    match value {
        Value::Null => {}
        Value::Object(members) => members.into_iter().for_each(|(key, member)| flatten(&below(&key), member, into)),
        Value::Array(items) => items
            .into_iter()
            .zip(0..)
            .for_each(|(item, index): (_, u32)| flatten(&below(&index.to_string()), item, into)),
        Value::String(text) => drop(into.insert(name.into(), text)),
        bare => drop(into.insert(name.into(), bare.to_string())),
    }
}

impl<Reply, Mark> Operation<Reply, Mark> {
    pub fn new(action: &'static str) -> Self {
        Self { request: Request { action, ..Request::default() }, kind: PhantomData }
    }

    pub fn query(mut self, name: &str, value: impl Serialize) -> Self {
        // Only maps with keys that are not text fail to serialise, and the generated types have none.
        flatten(name, serde_json::to_value(value).unwrap_or_default(), &mut self.request.parameters);
        self
    }

    pub fn body(self, body: &impl Serialize) -> Self {
        self.query("", body)
    }

    pub fn page(mut self, page: &'static [&'static str]) -> Self {
        self.request.page = page;
        self
    }

    pub fn busy(mut self, codes: &'static [u64]) -> Self {
        self.request.busy = codes;
        self
    }

    pub fn gone(mut self, codes: &'static [u64]) -> Self {
        self.request.gone = codes;
        self
    }
}
