//! HTTP requests and replies as plain values: all that an emulator knows of the network.

use std::time::Duration;

use axum::http::HeaderMap;

use crate::sparse::SparseFile;
use crate::stream::Download;

pub(crate) const JSON: &str = "application/json";

/// A request whose body has arrived in full.
pub(crate) struct Incoming {
    pub method: String,
    /// The path with its query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// In place of `body`, for a PUT to an emulator that spools.
    pub spooled: Option<SparseFile>,
}

impl Incoming {
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn query(&self) -> Form {
        Form::parse(self.target.split_once('?').map_or("", |(_, query)| query).as_bytes())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// Decoded `key=value` pairs of a query or a form.
#[derive(Default)]
pub(crate) struct Form(Vec<(String, String)>);

impl Form {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs().find(|&(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

/// A whole reply.
pub(crate) struct Outgoing {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// Sent in place of `body`.
    pub download: Option<Download>,
    /// How long the client has to wait for it.
    pub delay: Duration,
}

impl Outgoing {
    /// No reply: the connection closes.
    pub const HANG_UP: Self = Self::empty(0);

    pub const fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: String::new(), download: None, delay: Duration::ZERO }
    }

    pub fn new(status: u16, content_type: &str, body: String) -> Self {
        Self { body, ..Self::empty(status) }.with_header("content-type", content_type)
    }

    /// The page that an application server or a proxy sends, whatever the client asked for.
    pub fn error_page(status: u16) -> Self {
        let code = axum::http::StatusCode::from_u16(status).ok();
        let reason = code.and_then(|code| code.canonical_reason()).unwrap_or("Error");
        let page = format!("<html><head><title>Error</title></head><body>{reason}</body></html>");
        Self::new(status, "text/html;charset=UTF-8", page)
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }
}
