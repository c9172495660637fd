//! Checks a request body of either encoding against its schema, and gives each field its real type.

use serde_json::{Map, Number, Value};
use uuid::Uuid;

use super::schema::{DECORATIONS, Fields, Kind, Schema};
use super::{Doc, Format, xml};
use crate::ovirt::failure::{Failure, Result};

pub fn read(format: Format, body: &[u8], schema: &Schema) -> Result<Doc> {
    let tree = match format {
        Format::Json => serde_json::from_slice(body).ok(),
        Format::Xml => xml::read(body, schema.root),
    };
    object(format, tree.ok_or_else(Failure::syntax)?, schema.fields).map(Doc)
}

/// Accepts only the hyphenated form, as the engine does.
pub fn parse_id(text: &str) -> Option<Uuid> {
    text.parse::<uuid::fmt::Hyphenated>().ok().map(Uuid::from)
}

fn object(format: Format, value: Value, fields: Fields) -> Result<Value> {
    let given = match value {
        Value::Object(given) => given,
        Value::String(text) if format == Format::Xml && text.trim().is_empty() => Map::new(),
        _ => return Err(Failure::syntax()),
    };
    let mut checked = Map::new();
    for (name, value) in given {
        match fields.iter().find(|(known, _)| *known == name) {
            None if DECORATIONS.contains(&name.as_str()) => {}
            None => return Err(Failure::syntax()),
            Some(_) if value.is_null() => {}
            Some((_, Kind::Ignored)) => {}
            Some((_, Kind::NotEmulated)) => return Err(Failure::not_emulated(format!("the field `{name}`"))),
            Some((_, kind)) => {
                checked.insert(name, typed(format, value, kind)?);
            }
        }
    }
    Ok(Value::Object(checked))
}

fn typed(format: Format, value: Value, kind: &Kind) -> Result<Value> {
    match (kind, value) {
        (Kind::Object(fields), value) => object(format, value, fields),
        (Kind::List(kind), Value::Array(items)) => items.into_iter().map(|item| typed(format, item, kind)).collect(),
        // XML cannot tell a list of one from a single element.
        (Kind::List(kind), item) if format == Format::Xml => Ok(Value::Array(vec![typed(format, item, kind)?])),
        (kind, Value::String(text)) => scalar(format, text, kind),
        (kind, value @ (Value::Number(_) | Value::Bool(_))) => scalar(format, value.to_string(), kind),
        _ => Err(Failure::syntax()),
    }
}

fn scalar(format: Format, text: String, kind: &Kind) -> Result<Value> {
    let invalid = |reason, detail| Failure::Fault { status: 400, reason, detail };
    match kind {
        Kind::Text => Ok(text.into()),
        Kind::Integer => match text.trim().parse::<i64>() {
            Ok(number) if number >= 0 => Ok(number.into()),
            Ok(_) => Err(Failure::refused(400, "must be greater than or equal to 0")),
            Err(_) => Err(Failure::syntax()),
        },
        Kind::Decimal => {
            text.trim().parse().ok().and_then(Number::from_f64).map(Value::from).ok_or_else(Failure::syntax)
        }
        Kind::Flag => text.trim().parse::<bool>().map(Value::from).map_err(|_| Failure::syntax()),
        Kind::Id => match parse_id(&text) {
            Some(id) => Ok(id.to_string().into()),
            None => Err(invalid("Operation failed", format!("Invalid UUID string: {text}"))),
        },
        Kind::Choice(words) if words.split(' ').any(|word| word == text) => Ok(text.into()),
        Kind::Choice(words) if format == Format::Xml => {
            Err(invalid("Invalid value", format!("'{text}' is not one of: {}", words.replace(' ', ", "))))
        }
        _ => Err(Failure::syntax()),
    }
}
