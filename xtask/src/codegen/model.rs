//! The format of `models/*.yaml`.
//!
//! A field's type is `string`, `integer`, `boolean`, `json` (carried but not read), `strings` (an array that is sent even
//! when it is empty), the name of a type, or one of these in brackets for an array. Every field may be absent.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;

const SCALARS: [&str; 5] = ["string", "strings", "integer", "boolean", "json"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// What the API belongs to, for comments.
    pub name: String,
    /// The folder of the generated files. Its `wire` module supplies `Operation` and the scalar codecs.
    pub output: PathBuf,
    /// Files with more types and operations, relative to this one.
    #[serde(default)]
    parts: Vec<String>,
    pub types: IndexMap<String, Type>,
    pub operations: IndexMap<String, Operation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    types: IndexMap<String, Type>,
    operations: IndexMap<String, Operation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Type {
    pub doc: String,
    /// Also declares `<Type>s`, an object that holds an array of these under this key.
    pub list: Option<String>,
    /// Also declares `One<Type>`, an object that holds one of these under this key.
    pub one: Option<String>,
    /// Keeps the fields out of `Debug`.
    #[serde(default)]
    pub secret: bool,
    /// By their names on the wire.
    pub fields: IndexMap<String, FieldType>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum FieldType {
    One(String),
    Many([String; 1]),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub doc: Option<String>,
    /// The method and the path, with parameters in braces.
    pub request: String,
    #[serde(default)]
    pub query: IndexMap<String, QueryType>,
    pub body: Option<String>,
    pub reply: String,
    pub repeat: Repeat,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueryType {
    String,
    Boolean,
}

/// Whether a call may be sent again when its reply was lost.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    /// Yes.
    Safe,
    /// Only after a look shows that it had no effect.
    Recoverable,
    /// No.
    Once,
}

impl Operation {
    pub fn method_and_path(&self) -> (&str, &str) {
        self.request.split_once(' ').unwrap_or_default()
    }
}

impl Model {
    pub fn parse(text: &str, read_part: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let mut model: Self = serde_saphyr::from_str(text)?;
        for name in std::mem::take(&mut model.parts) {
            read_part(&name).and_then(|text| model.take_in(&text)).with_context(|| format!("in {name}"))?;
        }
        model.declare_envelopes();
        for (name, declared) in &model.types {
            for (field, FieldType::One(kind) | FieldType::Many([kind])) in &declared.fields {
                let is_known = SCALARS.contains(&kind.as_str()) || model.types.contains_key(kind);
                ensure!(is_known, "`{name}.{field}` has the unknown type `{kind}`");
            }
        }
        for (name, operation) in &model.operations {
            let (method, path) = operation.method_and_path();
            let is_request = ["GET", "POST", "PUT", "DELETE"].contains(&method) && path.starts_with('/');
            ensure!(is_request, "`{name}` needs a request such as `GET /vms/{{vm}}`");
            if let Some(kind) =
                operation.body.iter().chain([&operation.reply]).find(|kind| !model.types.contains_key(*kind))
            {
                bail!("`{name}` uses the unknown type `{kind}`");
            }
        }
        Ok(model)
    }

    fn take_in(&mut self, text: &str) -> Result<()> {
        let part: Part = serde_saphyr::from_str(text)?;
        for (name, declared) in part.types {
            ensure!(self.types.insert(name.clone(), declared).is_none(), "`{name}` is declared twice");
        }
        for (name, operation) in part.operations {
            ensure!(self.operations.insert(name.clone(), operation).is_none(), "`{name}` is declared twice");
        }
        Ok(())
    }

    fn declare_envelopes(&mut self) {
        let envelope =
            |doc, key, kind| Type { doc, list: None, one: None, secret: false, fields: [(key, kind)].into() };
        for (name, item) in std::mem::take(&mut self.types) {
            let list = item.list.clone().map(|key| {
                (format!("{name}s"), envelope(format!("A list of [`{name}`]."), key, FieldType::Many([name.clone()])))
            });
            let one = item.one.clone().map(|key| {
                (format!("One{name}"), envelope(format!("One [`{name}`]."), key, FieldType::One(name.clone())))
            });
            self.types.insert(name, item);
            self.types.extend(list.into_iter().chain(one));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faulty_model_is_refused_by_name() {
        let cases = [
            ("{ a: Bee }", "request: GET /, reply: A, repeat: safe", "`A.a` has the unknown type `Bee`"),
            ("{}", "request: GET /, reply: As, repeat: safe", "`op` uses the unknown type `As`"),
            ("{}", "request: /vms, reply: A, repeat: safe", "`op` needs a request"),
            ("{}", "request: POST /, reply: A", "missing field `repeat`"),
        ];
        for (fields, operation, expected) in cases {
            let text = format!(
                "name: x\noutput: x\ntypes:\n  A: {{ doc: x, fields: {fields} }}\noperations:\n  op: {{ {operation} }}\n"
            );
            let error = Model::parse(&text, |_| Ok(String::new())).err().unwrap().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
