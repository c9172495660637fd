//! What the generated code stands on: a request as a value, and the engine's way of writing scalars.

use std::marker::PhantomData;

use glebe_core::SecretString;
pub use glebe_core::retry::{Once, Recoverable, Safe};
pub(crate) use glebe_http::scalar;
pub use reqwest::Method;
use serde::Serialize;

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
