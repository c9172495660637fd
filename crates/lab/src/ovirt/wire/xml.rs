//! Translates between XML and the JSON layout: attributes and child elements are fields, repeats are a list.

use std::fmt::Write;

use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use serde_json::{Map, Value};

const ATTRIBUTES: [&str; 3] = ["href", "id", "rel"];
/// Far deeper than any schema; it keeps a malformed body from exhausting the stack.
const MAX_DEPTH: usize = 32;

pub fn write(root: &str, document: &Value) -> String {
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n");
    // Writing to a string cannot fail.
    let _ = write_element(&mut out, root, document);
    out
}

fn write_element(out: &mut String, name: &str, value: &Value) -> std::fmt::Result {
    match value {
        Value::Null => Ok(()),
        Value::Array(items) => items.iter().try_for_each(|item| write_element(out, name, item)),
        Value::String(text) => write!(out, "<{name}>{}</{name}>", escape(text)),
        Value::Number(millis) if super::is_date(name) => {
            write!(out, "<{name}>{}+00:00</{name}>", super::date_and_time(millis.as_u64().unwrap_or_default()))
        }
        Value::Number(_) | Value::Bool(_) => write!(out, "<{name}>{value}</{name}>"),
        Value::Object(fields) => {
            write!(out, "<{name}")?;
            for attribute in ATTRIBUTES {
                if let Some(Value::String(text)) = fields.get(attribute) {
                    write!(out, " {attribute}=\"{}\"", escape(text))?;
                }
            }
            let mut children = fields.iter().filter(|(name, _)| !ATTRIBUTES.contains(&name.as_str())).peekable();
            if children.peek().is_none() {
                return write!(out, "/>");
            }
            out.push('>');
            children.try_for_each(|(name, value)| write_element(out, name, value))?;
            write!(out, "</{name}>")
        }
    }
}

/// Returns `None` unless `body` is well formed and its root element is `root`.
pub fn read(body: &[u8], root: &str) -> Option<Value> {
    let mut reader = Reader::from_str(std::str::from_utf8(body).ok()?);
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event().ok()? {
            Event::Start(start) if start.name().0 == root => return read_element(&mut reader, &start, 0),
            Event::Decl(_) | Event::Comment(_) => {}
            Event::Text(text) if text.trim().is_empty() => {}
            _ => return None,
        }
    }
}

fn read_element(reader: &mut Reader<&[u8]>, start: &BytesStart, depth: usize) -> Option<Value> {
    let (mut fields, mut text) = (Map::new(), String::new());
    for attribute in start.attributes() {
        let attribute = attribute.ok()?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
        fields.insert(attribute.key.0.to_owned(), value.into());
    }
    loop {
        match reader.read_event().ok()? {
            Event::Start(child) if depth < MAX_DEPTH => {
                let value = read_element(reader, &child, depth + 1)?;
                match fields.entry(child.name().0).or_insert(Value::Null) {
                    slot @ Value::Null => *slot = value,
                    Value::Array(items) => items.push(value),
                    first => *first = Value::Array(vec![first.take(), value]),
                }
            }
            Event::Text(part) => text.push_str(&part.xml10_content()),
            Event::CData(part) => text.push_str(&part.xml10_content()),
            Event::GeneralRef(entity) => text.push_str(&unescape(&format!("&{};", &*entity)).ok()?),
            Event::Comment(_) => {}
            Event::End(_) if fields.is_empty() => return Some(Value::String(text)),
            Event::End(_) => return Some(Value::Object(fields)),
            _ => return None,
        }
    }
}
