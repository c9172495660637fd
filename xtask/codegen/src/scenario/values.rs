//! Checks a scenario's values and paths against the model, and writes the values as Rust.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::{Error, Result, anyhow};
use serde_json::Value;

use crate::expression::{Expression, parse};
use crate::model::{FieldType, Model};

/// Those of `glebe_scenario::functions`, with how many arguments each takes.
const FUNCTIONS: [(&str, RangeInclusive<usize>); 9] = [
    ("base64", 1..=1),
    ("calculate", 3..=3),
    ("concat", 1..=usize::MAX),
    ("get_timestamp", 1..=1),
    ("random_int", 2..=2),
    ("random_uuid", 0..=0),
    ("random_word", 1..=1),
    ("search_value", 4..=4),
    ("timedelta", 3..=3),
];

/// How far the translation of one file has come.
pub struct Scope<'a> {
    pub file: &'a str,
    pub text: &'a str,
    /// Where the step or the variable at hand begins.
    pub line: usize,
    pub defined: HashSet<String>,
}

impl Scope<'_> {
    /// An error at `offset` in `culprit`, which is looked for from the line at hand on.
    fn mistake_within(&self, culprit: &str, offset: usize, message: &str) -> Error {
        let mut lines = self.text.lines().zip(1..).skip(self.line.saturating_sub(1));
        let found =
            lines.find_map(|(text, line)| Some((line, text.get(..text.find(culprit)? + offset)?.chars().count() + 1)));
        let (line, column) = found.unwrap_or((self.line, 1));
        anyhow!("{}:{line}:{column}: {message}", self.file)
    }

    pub fn mistake(&self, culprit: &str, message: &str) -> Error {
        self.mistake_within(culprit, 0, message)
    }

    fn expression(&self, whole: &str, expression: &Expression) -> Result<String> {
        match expression {
            Expression::Text(text) => Ok(format!("json!({text:?})")),
            Expression::Number(number) => Ok(format!("json!({number}_i64)")),
            Expression::Variable(_, name) if self.defined.contains(name) => Ok(format!("set.get({name:?})?")),
            Expression::Variable(offset, name) => {
                Err(self.mistake_within(whole, *offset, &format!("`${name}` is not set by then")))
            }
            Expression::Call(offset, name, arguments) => {
                let fault = match FUNCTIONS.iter().find(|(known, _)| known == name) {
                    None => format!("there is no function `{name}`"),
                    Some((_, counts)) if !counts.contains(&arguments.len()) => {
                        format!("`{name}` does not take {} arguments", arguments.len())
                    }
                    Some(_) => return self.call(whole, name, arguments),
                };
                Err(self.mistake_within(whole, *offset, &fault))
            }
        }
    }

    fn call(&self, whole: &str, name: &str, arguments: &[Expression]) -> Result<String> {
        let arguments =
            arguments.iter().map(|argument| self.expression(whole, argument)).collect::<Result<Vec<_>>>()?;
        Ok(format!("functions::{name}(set, &[{}])?", arguments.join(", ")))
    }

    /// A Rust expression of the type `Value`.
    pub fn value(&self, value: &Value) -> Result<String> {
        match value {
            Value::String(text) if text.contains('$') => self.inside_json(value),
            _ => Ok(format!("json!({})", self.inside_json(value)?)),
        }
    }

    fn inside_json(&self, value: &Value) -> Result<String> {
        let joined = |parts: Result<Vec<String>>| parts.map(|parts| parts.join(", "));
        Ok(match value {
            Value::Array(items) => format!("[{}]", joined(items.iter().map(|item| self.inside_json(item)).collect())?),
            Value::Object(members) => {
                let members = members.iter().map(|(key, member)| Ok(format!("{key:?}: {}", self.inside_json(member)?)));
                format!("{{{}}}", joined(members.collect())?)
            }
            Value::String(text) if text.contains('$') => {
                match parse(text)
                    .map_err(|mistake| self.mistake_within(text, mistake.offset, &mistake.message))?
                    .as_slice()
                {
                    [only] => self.expression(text, only)?,
                    parts => self.call(text, "concat", parts)?,
                }
            }
            Value::String(text) => format!("{text:?}"),
            Value::Number(number) if number.as_i64().is_some_and(|whole| i32::try_from(whole).is_err()) => {
                format!("{number}_i64")
            }
            bare => bare.to_string(),
        })
    }

    /// Refuses a value that cannot be of this type. What an expression yields shows only when the test runs.
    pub fn check_fit(&self, model: &Model, name: &str, kind: &FieldType, value: &Value) -> Result<()> {
        let fits = match (kind, value) {
            (_, Value::String(text)) if text.contains('$') => true,
            (FieldType::Many([item]), Value::Array(items)) => {
                return items
                    .iter()
                    .try_for_each(|value| self.check_fit(model, name, &FieldType::One(item.clone()), value));
            }
            (FieldType::One(own), Value::Object(members)) if model.types.contains_key(own) => {
                return members
                    .iter()
                    .try_for_each(|(key, member)| self.check_fit(model, key, &self.follow(model, kind, key)?, member));
            }
            (FieldType::One(own), _) => matches!(
                (own.as_str(), value),
                ("json", _)
                    | ("string", Value::String(_))
                    | ("integer", Value::Number(_))
                    | ("boolean", Value::Bool(_))
                    | ("strings", Value::Array(_))
            ),
            (FieldType::Many(_), _) => false,
        };
        if fits { Ok(()) } else { Err(self.mistake(name, &format!("`{name}` cannot be {value}"))) }
    }

    /// The type at a dotted `path` below a value of the type `root`. The path `.` is that value itself.
    pub fn follow(&self, model: &Model, root: &FieldType, path: &str) -> Result<FieldType> {
        path.split('.').filter(|part| !part.is_empty()).try_fold(root.clone(), |kind, part| match &kind {
            FieldType::Many([item]) if part.parse::<usize>().is_ok() => Ok(FieldType::One(item.clone())),
            FieldType::Many([item]) => {
                Err(self.mistake(path, &format!("a list of `{item}` needs an index, not `{part}`")))
            }
            FieldType::One(own) if own == "json" => Ok(kind),
            FieldType::One(own) => {
                let field = model.types.get(own).and_then(|declared| declared.fields.get(part));
                field.cloned().ok_or_else(|| self.mistake(path, &format!("`{own}` has no field `{part}`")))
            }
        })
    }
}
