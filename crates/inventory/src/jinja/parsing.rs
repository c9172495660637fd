//! `from_yaml` and `from_json`. What they read is data: braces in it stay text.

use std::path::Path;

use minijinja::{Environment, Error, State, Value as Jinja};

use super::environment::{check, invalid};
use super::scope::HostScope;
use super::toolkit::{BUILTIN, add_filters, pay_for_text};
use super::typing;
use crate::source::Source;
use crate::value::Form;
use crate::{Kind, Value, yaml};

pub(super) fn register(environment: &mut Environment<'static>) {
    let filters = [("from_json", Jinja::from_function(from_json)), ("from_yaml", Jinja::from_function(from_yaml))];
    add_filters(environment, BUILTIN, filters);
}

fn from_json(state: &State, text: &str) -> Result<Jinja, Error> {
    pay_for_text(state, text.len())?;
    let value =
        serde_json::from_str(text).map_err(|error| invalid(format!("`from_json` cannot read this: {error}")))?;
    check(state, &value, 0)?;
    Ok(value)
}

fn from_yaml(state: &State, value: &Jinja) -> Result<Jinja, Error> {
    let Some(text) = value.as_str() else { return Ok(value.clone()) };
    pay_for_text(state, text.len())?;
    let document = yaml::parse(&Source::new(Path::new(""), text.into(), false), &mut Vec::new()).map_err(|error| {
        let line = error.origin().map_or(1, |origin| origin.line());
        invalid(format!("`from_yaml` cannot read line {line} of its text: {}", error.message()))
    })?;
    convert(state, &document)
}

fn convert(state: &State, value: &Value) -> Result<Jinja, Error> {
    state.consume_fuel(1)?;
    match &value.kind {
        Kind::Null => Ok(().into()),
        Kind::Scalar(scalar) if scalar.form == Form::Encrypted => Err(invalid("`from_yaml` does not decrypt `!vault`")),
        Kind::Scalar(scalar) => Ok(HostScope::evaluation(state)?.typed(scalar, None)),
        Kind::List(items) => items.iter().map(|item| convert(state, item)).collect(),
        Kind::Map(entries) => {
            let pairs = entries.iter().map(|(key, value)| Ok((typing::key(key), convert(state, value)?)));
            Ok(Jinja::from_pairs(pairs.collect::<Result<Vec<_>, Error>>()?))
        }
    }
}
