//! The format of `models/*.yaml`.
//!
//! A field's type is `string`, `integer`, `boolean`, `json` (carried but not read), `strings` (an array that is sent even
//! when it is empty), the name of a type, or one of these in brackets for an array. Every field may be absent.
//!
//! An operation is either a REST `request`, or a named `action` that is posted as a form.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use heck::ToSnakeCase;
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
    /// Words with a capital inside that stay whole in snake case.
    #[serde(default)]
    words: Vec<String>,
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

#[derive(Clone, Deserialize)]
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
    pub request: Option<String>,
    pub action: Option<String>,
    /// The parameters that an action always has, with their values.
    #[serde(default)]
    pub fixed: IndexMap<String, String>,
    /// Those that its caller must give.
    #[serde(default)]
    pub given: IndexMap<String, FieldType>,
    /// For an action that lists its `reply` in pages: the member that holds one, then the fields that tell items apart.
    #[serde(default)]
    pub page: Vec<String>,
    /// The codes with which an action says "not now".
    #[serde(default)]
    pub busy: Vec<u64>,
    /// Those with which it says that its object does not exist.
    #[serde(default)]
    pub gone: Vec<u64>,
    /// The optional parameters.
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
#[derive(Debug, PartialEq, Deserialize)]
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
        self.request.as_ref().and_then(|request| request.split_once(' ')).unwrap_or_default()
    }

    /// What its caller must give, in order: the parameters of its path, or those of its action.
    pub fn required(&self) -> Vec<(&str, FieldType)> {
        let in_path =
            self.method_and_path().1.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let in_path = in_path.map(|name| (name, FieldType::One("string".into())));
        in_path.chain(self.given.iter().map(|(name, kind)| (name.as_str(), kind.clone()))).collect()
    }

    pub fn reply_type(&self) -> FieldType {
        if self.page.is_empty() { FieldType::One(self.reply.clone()) } else { FieldType::Many([self.reply.clone()]) }
    }
}

impl Model {
    /// The Rust name for a name on the wire.
    pub fn identifier(&self, wire_name: &str) -> String {
        let whole = |name: String, word: &String| name.replace(word, &format!("_{}_", word.to_lowercase()));
        let name = self.words.iter().fold(wire_name.to_owned(), whole).to_snake_case();
        if matches!(name.as_str(), "type" | "use" | "move" | "ref" | "match" | "async") {
            format!("r#{name}")
        } else {
            name
        }
    }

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
            ensure!(
                is_request != operation.action.is_some(),
                "`{name}` needs a request such as `GET /vms/{{vm}}`, or an action"
            );
            ensure!(operation.page.len() != 1, "the `page` of `{name}` needs a field that tells its items apart");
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
