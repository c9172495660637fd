//! The variables described for editors, as a JSON Schema, and for people, as a reference page.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{Entry, Intent, Shape};

/// A JSON Schema for a `host_vars` or `group_vars` file.
pub fn json_schema() -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Variables of a SONiC switch for Glebe",
        "type": "object",
        "properties": properties(&variables()),
        "$defs": {
            "deferred": {
                "description": "A Jinja template or a vault, whose value is known only when it is used.",
                "type": "string",
                "pattern": r"\{[{%]|^\$ANSIBLE_VAULT",
            },
        },
    })
}

fn variables() -> Vec<Entry> {
    [crate::design::entry()].into_iter().chain(Intent::entries()).collect()
}

fn properties(entries: &[Entry]) -> Value {
    let property = |entry: &Entry| {
        let mut forms = forms(&entry.shape);
        if !entry.required {
            forms.push(json!({"type": "null"}));
        }
        (entry.name.to_owned(), json!({"description": entry.doc, "anyOf": forms}))
    };
    entries.iter().map(property).collect()
}

/// The ways to write a value of this shape.
fn forms(shape: &Shape) -> Vec<Value> {
    let mut all = match shape {
        // An editor's YAML parser may take text such as a MAC address for a number.
        Shape::Text(_) => vec![json!({"type": ["string", "number"]})],
        Shape::Lines => vec![json!({"type": ["string", "array"], "items": {"type": "string"}})],
        Shape::Number(least, most) => vec![
            json!({"type": "integer", "minimum": least, "maximum": most}),
            json!({"type": "string", "pattern": "^[0-9]+$"}),
        ],
        Shape::Flag => vec![json!({"type": "boolean"}), any_case(&["true", "false", "yes", "no", "on", "off"])],
        Shape::Choice(words) => {
            let numbers = words.iter().filter_map(|word| word.parse::<u32>().ok()).map(Value::from);
            let choices: Vec<_> = words.iter().map(|word| Value::from(*word)).chain(numbers).collect();
            vec![json!({"enum": choices}), any_case(words)]
        }
        Shape::List(item) => vec![json!({"type": "array", "items": {"anyOf": forms(item)}})],
        Shape::OneOrList(item) => {
            [forms(item), vec![json!({"type": "array", "items": {"anyOf": forms(item)}})]].concat()
        }
        Shape::Named(item) => vec![json!({"type": "object", "additionalProperties": {"anyOf": forms(item)}})],
        Shape::Section { entries, shorthand } => {
            let required: Vec<_> = entries.iter().filter(|entry| entry.required).map(|entry| entry.name).collect();
            let mapping = json!({
                "type": "object",
                "properties": properties(entries),
                "required": required,
                "additionalProperties": false,
            });
            let lone = entries.first().filter(|_| *shorthand).map(|first| json!({"anyOf": forms(&first.shape)}));
            [mapping].into_iter().chain(lone).collect()
        }
        Shape::Tables => vec![json!({"type": "object", "additionalProperties": {"type": ["object", "null"]}})],
    };
    all.push(json!({"$ref": "#/$defs/deferred"}));
    all
}

fn any_case(words: &[&str]) -> Value {
    let letter = |c: char| format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase());
    let patterns: Vec<String> = words.iter().map(|word| word.chars().map(letter).collect()).collect();
    json!({"type": "string", "pattern": format!("^({})$", patterns.join("|"))})
}

/// A Markdown section for each variable.
pub fn reference() -> String {
    let mut page = String::new();
    for variable in variables() {
        let _ = write!(page, "\n## `{}`\n\n{}\n\n", variable.name, variable.doc);
        let mut rows = String::new();
        list_keys(&variable.shape, "", &mut rows);
        let _ = match (&variable.shape, rows.is_empty()) {
            (shape, true) => writeln!(page, "It is {shape}."),
            (Shape::List(_), false) => write!(page, "| Key of each item | Value | Meaning |\n|---|---|---|\n{rows}"),
            (_, false) => write!(page, "| Key | Value | Meaning |\n|---|---|---|\n{rows}"),
        };
    }
    page
}

fn list_keys(shape: &Shape, path: &str, rows: &mut String) {
    match shape {
        Shape::List(item) if path.is_empty() => list_keys(item, path, rows),
        Shape::List(item) => list_keys(item, &format!("{path}[]"), rows),
        Shape::Named(item) => list_keys(item, &format!("{path}.NAME"), rows),
        Shape::Section { entries, shorthand } => {
            for (index, entry) in entries.iter().enumerate() {
                let path = if path.is_empty() { entry.name.to_owned() } else { format!("{path}.{}", entry.name) };
                let required = if entry.required { " (required)" } else { "" };
                let lone = if *shorthand && index == 0 { " A lone value stands for this key." } else { "" };
                let _ = writeln!(rows, "| `{path}`{required} | {} | {}{lone} |", entry.shape, entry.doc);
                list_keys(&entry.shape, &path, rows);
            }
        }
        _ => {}
    }
}
