//! The engine's two encodings.
//!
//! Inside the emulator a document is JSON in the engine's layout, with real numbers and booleans. Only this module
//! knows that the wire spells them as strings, or as XML.

mod doc;
mod parse;
pub mod schema;
mod xml;

use serde_json::Value;
use time::OffsetDateTime;

pub use doc::Doc;
pub use parse::{parse_id, read};

use crate::message::{JSON, Outgoing};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Xml,
}

impl Format {
    /// The first format that an `Accept` or `Content-Type` header names.
    pub fn named_in(header: &str) -> Option<Self> {
        header.split([',', ';']).find_map(|media| match media.trim() {
            JSON => Some(Self::Json),
            "application/xml" | "text/xml" | "*/*" | "application/*" => Some(Self::Xml),
            _ => None,
        })
    }

    /// Encodes `document`, whose XML element is `root`.
    pub fn reply(self, status: u16, root: &str, mut document: Value) -> Outgoing {
        match self {
            Self::Xml => Outgoing::new(status, "application/xml", xml::write(root, &document)),
            Self::Json => {
                stringify(&mut document);
                Outgoing::new(status, JSON, document.to_string())
            }
        }
    }
}

/// Milliseconds since 1970 in ISO 8601, without a zone.
pub fn date_and_time(millis: u64) -> String {
    let at = OffsetDateTime::UNIX_EPOCH.saturating_add(time::Duration::milliseconds(millis.cast_signed()));
    let (hour, minute, second, milli) = at.to_hms_milli();
    format!("{}T{hour:02}:{minute:02}:{second:02}.{milli:03}", at.date())
}

fn is_date(field: &str) -> bool {
    matches!(field, "time" | "date" | "creation_time" | "start_time" | "stop_time" | "end_time" | "last_updated")
}

/// Turns integers and booleans into strings, and drops unset fields. Dates and decimals stay numbers.
fn stringify(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {}
        Value::Bool(_) | Value::Number(_) => *value = Value::String(value.to_string()),
        Value::Array(items) => items.iter_mut().for_each(stringify),
        Value::Object(fields) => {
            // The speed of a CPU is a decimal, and that of a link an integer.
            let is_cpu = fields.contains_key("topology");
            fields.retain(|name, value| {
                if !(is_date(name) || (is_cpu && name == "speed")) {
                    stringify(value);
                }
                !value.is_null()
            });
        }
        Value::Null | Value::String(_) => {}
    }
}
