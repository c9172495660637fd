//! Somebody who works on the engine beside the client under test.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderValue, header};
use serde_json::Value;

use super::api::{self, Account, Api};
use super::model::API;
use crate::message::{Incoming, JSON, Outgoing};

/// Calls the APIs in-process under the usual rules, but needs no login, is not journalled and meets no faults.
/// It also sees disks in a steady order.
#[derive(Clone)]
pub struct Operator(pub(super) Arc<Api>);

impl Operator {
    /// Sends `body` (`Value::Null` for none) to `path`, such as `/vms?search=name=web`, and returns the status and the
    /// JSON reply (`Value::Null` if there is none).
    pub fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        outcome(&self.0.serve(&request(method, API, path, &body), Account::Admin, 0))
    }

    /// The same for the OVN provider, with a path such as `/ports?name=nic1`.
    pub fn call_ovn(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        outcome(&api::frame(self.0.neutron(&request(method, "/v2.0", path, &body))))
    }
}

fn request(method: &str, base: &str, path: &str, body: &Value) -> Incoming {
    let json = HeaderValue::from_static(JSON);
    Incoming {
        method: method.to_uppercase(),
        target: format!("{base}{}", path.strip_prefix(base).unwrap_or(path)),
        headers: HeaderMap::from_iter([(header::ACCEPT, json.clone()), (header::CONTENT_TYPE, json)]),
        body: if body.is_null() { Vec::new() } else { body.to_string().into_bytes() },
        spooled: None,
    }
}

fn outcome(reply: &Outgoing) -> (u16, Value) {
    (reply.status, serde_json::from_str(&reply.body).unwrap_or_default())
}
