//! Writes one step of a scenario as a Rust statement.

use anyhow::Result;
use heck::ToUpperCamelCase;
use serde_json::Value;

use super::format::{Check, Step};
use super::values::Scope;
use crate::emit::{parameter_type, query_type};
use crate::model::{FieldType, Model, Operation, Repeat};

/// Those of `glebe_scenario::Is`.
const COMPARATORS: [&str; 12] =
    ["eq", "ne", "lt", "le", "gt", "ge", "len_eq", "len_ge", "contains", "contained_by", "startswith", "endswith"];

/// The operation that a step calls.
pub struct Target<'a> {
    pub model: &'a Model,
    pub name: &'a str,
    pub operation: &'a Operation,
}

impl Scope<'_> {
    fn request(&self, step: &Step, Target { model, name, operation }: &Target) -> Result<String> {
        let module = format!("crate::{}::operations", model.output.file_name().unwrap_or_default().display());
        let (required, mut arguments) = (operation.required(), Vec::new());
        let is_known =
            |key: &&String| operation.query.contains_key(*key) || required.iter().any(|(known, _)| known == key);
        if let Some(key) = step.with.keys().find(|key| !is_known(key)) {
            return Err(self.mistake(key, &format!("`{name}` takes no `{key}`")));
        }
        for (key, kind) in &required {
            let value = step.with.get(*key).ok_or_else(|| self.mistake(name, &format!("`{name}` needs `{key}`")))?;
            self.check_fit(model, key, kind, value)?;
            arguments.push(match (parameter_type(kind), self.value(value)?) {
                ("&str", value) => format!("&text(&{value})"),
                ("&[String]", value) => format!("&typed::<Vec<String>>({value})?"),
                (_, value) => format!("typed({value})?"),
            });
        }
        if !operation.query.is_empty() {
            let option = |key: &String| {
                let value = step.with.get(key).map(|value| self.value(value)).transpose()?;
                Ok(format!(
                    "{}: {},",
                    model.identifier(key),
                    value.map_or("None".into(), |value| format!("typed({value})?"))
                ))
            };
            let options = operation.query.keys().map(option).collect::<Result<String>>()?;
            arguments.push(format!("{module}::{} {{ {options} }}", query_type(name)));
        }
        match (&operation.body, &step.body) {
            (Some(kind), Some(body)) => {
                self.check_fit(model, "body", &FieldType::One(kind.clone()), body)?;
                arguments.push(format!("&typed({})?", self.value(body)?));
            }
            (Some(_), None) => arguments.push("&Default::default()".into()),
            (None, Some(_)) => return Err(self.mistake("body", &format!("`{name}` takes no body"))),
            (None, None) => {}
        }
        Ok(format!("{module}::{name}({})", arguments.join(", ")))
    }

    fn comparison(&self, (_, comparator, expected): &Check) -> Result<(String, String)> {
        if !COMPARATORS.contains(&comparator.as_str()) {
            return Err(self.mistake(comparator, &format!("`{comparator}` is none of {}", COMPARATORS.join(", "))));
        }
        Ok((format!("Is::{}", comparator.to_upper_camel_case()), self.value(expected)?))
    }

    fn expectation(&self, step: &Step, target: &Target) -> Result<String> {
        let name = target.name;
        if (step.until.is_some() || step.until_gone) && target.operation.repeat != Repeat::Safe {
            return Err(self.mistake("until", &format!("`{name}` is not safe to repeat")));
        }
        match (&step.until, step.until_gone, &step.refused) {
            (None, false, None) => Ok("Success".into()),
            (Some(_), false, None) => Ok("Eventually".into()),
            (None, true, None) => Ok("Gone".into()),
            (None, false, Some(words)) => Ok(format!("Refusal({words:?})")),
            _ => Err(self.mistake(name, "a step has only one of `until`, `until_gone` and `refused`")),
        }
    }

    /// The statements that look at `reply`.
    fn examination(&mut self, step: &Step, Target { model, operation, .. }: &Target) -> Result<String> {
        let (mut kind, mut code) = (operation.reply_type(), String::new());
        if let Some((list, field, value)) = &step.find {
            kind = self.follow(model, &kind, &format!("{list}.0"))?;
            self.follow(model, &kind, field)?;
            let narrowed = format!("find(&reply, {list:?}, {field:?}, &{})?;\n", self.value(value)?);
            let is_read = !step.check.is_empty()
                || !step.extract.is_empty()
                || step.until.iter().any(|checks| !checks.is_empty());
            code += &format!("{}{narrowed}", if is_read { "let reply = " } else { "" });
        }
        for check in step.check.iter().chain(step.until.iter().flatten()) {
            self.follow(model, &kind, &check.0)?;
            let (comparator, expected) = self.comparison(check)?;
            code += &format!("check(&reply, {:?}, {comparator}, &{expected})?;\n", check.0);
        }
        for (variable, path) in &step.extract {
            self.follow(model, &kind, path)?;
            code += &format!("set.put({variable:?}, extract(&reply, {path:?})?);\n");
            self.defined.insert(variable.clone());
        }
        Ok(code)
    }

    pub fn step(&mut self, step: &Step, target: &Target) -> Result<String> {
        let mut code = String::new();
        if let Some(condition) = &step.only_if {
            let (subject, (comparator, expected)) =
                (self.value(&Value::from(condition.0.as_str()))?, self.comparison(condition)?);
            code += &format!("if !{comparator}.holds(&{subject}, &{expected}) {{ return Ok(()); }}\n");
        }
        code += &format!("let request = {};\n", self.request(step, target)?);
        let examination = self.examination(step, target)?;
        let binding = if examination.is_empty() { "" } else { "let reply = " };
        code += &format!("{binding}set.receive(site.send(&set.run(), request).await?)?;\n{examination}");
        let (place, expectation) = (format!("{}:{}", self.file, self.line), self.expectation(step, target)?);
        Ok(format!("set.step({place:?}, Expect::{expectation}, || async {{\n{code}Ok(())\n}}).await?;\n"))
    }
}
