//! What the generated code stands on: a request as a value, and the engine's way of writing scalars.

use std::marker::PhantomData;

use glebe_core::SecretString;
pub use reqwest::Method;
use serde::Serialize;

/// Marks an operation that may be repeated freely.
pub struct Safe;
/// Marks an operation that may be repeated only after a look shows that it had no effect.
pub struct Recoverable;
/// Marks an operation that must not be repeated if it may have had its effect.
pub struct Once;

/// A request that is answered with a `Reply`. The client has one way to send each `Mark`.
pub struct Operation<Reply, Mark> {
    pub(crate) request: Request,
    kind: PhantomData<fn() -> (Reply, Mark)>,
}

/// Who answers a request.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Service {
    Engine,
    Sdn,
}

pub(super) const SERVICE: Service = Service::Engine;

pub(crate) struct Request {
    pub service: Service,
    pub method: Method,
    pub segments: Vec<String>,
    pub query: Vec<(&'static str, String)>,
    pub body: Option<serde_json::Value>,
    /// Parts of the body that no error may quote, should the engine echo them.
    pub secrets: Vec<SecretString>,
}

impl<Reply, Mark> Operation<Reply, Mark> {
    pub(crate) fn new(service: Service, method: Method, segments: &[&str]) -> Self {
        let segments = segments.iter().map(|&segment| segment.to_owned()).collect();
        Self {
            request: Request { service, method, segments, query: Vec::new(), body: None, secrets: Vec::new() },
            kind: PhantomData,
        }
    }

    pub(crate) fn query(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.request.query.extend(value.map(|value| (name, value.to_string())));
        self
    }

    pub(crate) fn body(mut self, body: &impl Serialize) -> Self {
        // Only maps with keys that are not text fail to serialise, and the generated types have none.
        self.request.body = serde_json::to_value(body).ok();
        self
    }

    pub(crate) fn concealing(mut self, secrets: Vec<SecretString>) -> Self {
        self.request.secrets = secrets;
        self
    }
}

/// Integers and booleans travel as strings. Bare ones are read too.
pub(crate) mod scalar {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};
    use serde_json::Value;

    pub fn serialize<T: Display, S: Serializer>(value: &Option<T>, serializer: S) -> Result<S::Ok, S::Error> {
        match value {
            Some(value) => serializer.collect_str(value),
            None => serializer.serialize_none(),
        }
    }

    pub fn deserialize<'de, T: FromStr, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::Null => return Ok(None),
            Value::String(text) => text,
            bare => bare.to_string(),
        };
        text.parse().map(Some).map_err(|_| D::Error::custom(format!("`{text}` is no {}", std::any::type_name::<T>())))
    }
}
