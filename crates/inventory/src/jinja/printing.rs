//! `to_json` and `to_yaml`, laid out as Python does it, except that no line is folded.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::environment::{check, is_collection};
use super::toolkit::{BUILTIN, add_filters, entries, is_list, items, pay_for_text};
use super::typing;

pub(super) fn register(environment: &mut Environment<'static>) {
    let json = |is_nice: bool| {
        Value::from_function(move |state: &State, value: &Value, indent: Option<u8>, options: Kwargs| {
            let layout = Layout::of(state, value, indent.or(is_nice.then_some(4)), is_nice, &options)?;
            layout.json(value, 0)
        })
    };
    let yaml = |is_nice: bool| {
        Value::from_function(move |state: &State, value: &Value, indent: Option<u8>, options: Kwargs| {
            options.get::<Option<Value>>("width")?;
            let is_all_block = options.get::<Option<bool>>("default_flow_style")?.map_or(is_nice, |flows| !flows);
            let layout = Layout::of(state, value, indent.or(is_nice.then_some(4)), true, &options)?;
            Ok::<_, Error>(layout.yaml(value, is_all_block)?.join("\n") + "\n")
        })
    };
    let filters = [
        ("to_json", json(false)),
        ("to_nice_json", json(true)),
        ("to_yaml", yaml(false)),
        ("to_nice_yaml", yaml(true)),
    ];
    add_filters(environment, BUILTIN, filters);
}

struct Layout<'a, 'template, 'env> {
    state: &'a State<'template, 'env>,
    indent: Option<usize>,
    sorts_keys: bool,
}

impl<'a, 'template, 'env> Layout<'a, 'template, 'env> {
    fn of(
        state: &'a State<'template, 'env>,
        value: &Value,
        indent: Option<u8>,
        sorts_keys: bool,
        options: &Kwargs,
    ) -> Result<Self, Error> {
        let indent = options.get::<Option<u8>>("indent")?.or(indent).map(usize::from);
        let sorts_keys = options.get::<Option<bool>>("sort_keys")?.unwrap_or(sorts_keys);
        options.assert_all_used()?;
        check(state, value, 0)?;
        Ok(Self { state, indent, sorts_keys })
    }

    /// What a list or a mapping holds, with the keys if it has them.
    fn members(&self, value: &Value) -> Result<Vec<(Option<Value>, Value)>, Error> {
        if is_list(value) {
            return Ok(items(self.state, value)?.into_iter().map(|item| (None, item)).collect());
        }
        let mut entries = entries("to_json", value)?;
        if self.sorts_keys {
            entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        }
        Ok(entries.into_iter().map(|(key, value)| (Some(key), value)).collect())
    }

    fn json(&self, value: &Value, depth: usize) -> Result<String, Error> {
        if !is_collection(value) {
            return Ok(literal(value).unwrap_or_else(|| ascii(&quoted(&value.to_string()))));
        }
        let line = |depth| self.indent.map(|indent| format!("\n{}", " ".repeat(indent * depth))).unwrap_or_default();
        let mut parts = Vec::new();
        for (key, item) in self.members(value)? {
            let key = key.map(|key| ascii(&quoted(&literal(&key).unwrap_or_else(|| key.to_string()))) + ": ");
            let part = [line(depth + 1), key.unwrap_or_default(), self.json(&item, depth + 1)?].concat();
            pay_for_text(self.state, part.len())?;
            parts.push(part);
        }
        let end = if parts.is_empty() { String::new() } else { line(depth) };
        Ok(bracketed(value, &(parts.join(if self.indent.is_some() { "," } else { ", " }) + &end)))
    }

    /// The lines. Unless `is_all_block`, a collection of single values takes just one.
    fn yaml(&self, value: &Value, is_all_block: bool) -> Result<Vec<String>, Error> {
        if !is_collection(value) {
            return Ok(vec![yaml_scalar(value, false)]);
        }
        let members = self.members(value)?;
        let name = |key: &Option<Value>, in_flow| key.as_ref().map(|key| yaml_scalar(key, in_flow) + ":");
        if !self.is_block(value, is_all_block)? {
            let part = |(key, item): &(_, Value)| {
                name(key, true).map(|it| it + " ").unwrap_or_default() + &yaml_scalar(item, true)
            };
            return Ok(vec![bracketed(value, &members.iter().map(part).collect::<Vec<_>>().join(", "))]);
        }
        let (width, mut lines) = (self.indent.filter(|it| (2..10).contains(it)).unwrap_or(2), Vec::new());
        for (key, item) in &members {
            let inner = self.yaml(item, is_all_block)?;
            pay_for_text(self.state, inner.iter().map(|line| line.len() + width).sum())?;
            let moved = |lead: &str, line: &String| format!("{lead:width$}{line}");
            match (name(key, false), self.is_block(item, is_all_block)?) {
                (name, false) => lines.push(format!("{} {}", name.as_deref().unwrap_or("-"), inner.concat())),
                (None, true) => {
                    lines.extend(inner.iter().enumerate().map(|(at, line)| moved(if at == 0 { "-" } else { "" }, line)))
                }
                (Some(name), true) if is_list(item) => lines.extend([name].into_iter().chain(inner)),
                (Some(name), true) => lines.extend([name].into_iter().chain(inner.iter().map(|line| moved("", line)))),
            }
        }
        Ok(lines)
    }

    fn is_block(&self, value: &Value, is_all_block: bool) -> Result<bool, Error> {
        Ok(is_collection(value) && self.members(value)?.iter().any(|(_, item)| is_all_block || is_collection(item)))
    }
}

fn bracketed(collection: &Value, inside: &str) -> String {
    if is_list(collection) { format!("[{inside}]") } else { format!("{{{inside}}}") }
}

/// How both languages write a single value that is no text.
fn literal(value: &Value) -> Option<String> {
    match value.kind() {
        ValueKind::None => Some("null".into()),
        ValueKind::Bool => Some(value.is_true().to_string()),
        ValueKind::Number => Some(value.to_string()),
        _ => None,
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn ascii(text: &str) -> String {
    let unit = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |it| char::from(it).into())
    };
    text.encode_utf16().map(unit).collect()
}

fn yaml_scalar(value: &Value, in_flow: bool) -> String {
    const WORDS: [&str; 11] = ["", "~", "null", "true", "false", "yes", "no", "on", "off", "=", "<<"];
    let text = value.to_string();
    let needs_quotes = WORDS.contains(&&*text.to_lowercase())
        || typing::is_number_in_ansible(&text)
        || text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "--- "].iter().any(|mark| format!("{text} ").starts_with(mark))
        || text.ends_with([' ', ':'])
        || [": ", " #"].iter().any(|mark| text.contains(mark))
        || (in_flow && text.contains(|c| ",?[]{}:".contains(c)));
    match literal(value) {
        Some(literal) => literal,
        None if text.contains(char::is_control) => quoted(&text),
        None if needs_quotes => format!("'{}'", text.replace('\'', "''")),
        None => text,
    }
}
