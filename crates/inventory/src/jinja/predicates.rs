//! The general tests that Ansible adds to Jinja.

use std::cmp::Ordering;
use std::collections::HashSet;

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value};

use super::environment::{check, invalid};
use super::toolkit::{BUILTIN, add_tests, items};

pub(super) fn register(environment: &mut Environment<'static>) {
    let superset = || Value::from_function(|state: &State, all: &Value, part: &Value| is_subset(state, part, all));
    let contains = |state: &mut State, all: Value, item: Value| state.perform_test("in", &[item, all]);
    let tests = [
        (
            "all",
            Value::from_function(|state: &State, list: &Value| {
                items(state, list).map(|it| it.iter().all(Value::is_true))
            }),
        ),
        (
            "any",
            Value::from_function(|state: &State, list: &Value| {
                items(state, list).map(|it| it.iter().any(Value::is_true))
            }),
        ),
        ("contains", Value::from_function(contains)),
        ("falsy", Value::from_function(|value: &Value| !value.is_true())),
        ("truthy", Value::from_function(|value: &Value| value.is_true())),
        ("subset", Value::from_function(is_subset)),
        ("issubset", Value::from_function(is_subset)),
        ("superset", superset()),
        ("issuperset", superset()),
        ("version", Value::from_function(version)),
    ];
    add_tests(environment, BUILTIN, tests);
    // The engine's own is false for text and for mappings.
    environment.add_test("sequence", |value: &Value| value.len().is_some());
}

fn is_subset(state: &State, part: &Value, all: &Value) -> Result<bool, Error> {
    check(state, part, 0).and_then(|()| check(state, all, 0))?;
    let all: HashSet<_> = items(state, all)?.into_iter().collect();
    Ok(items(state, part)?.iter().all(|item| all.contains(item)))
}

/// Compares piece by piece, with each run of digits as a number.
fn version(own: String, other: String, operator: Option<&str>, options: Kwargs) -> Result<bool, Error> {
    let operator = operator.or(options.get("operator")?).unwrap_or("eq");
    options.assert_all_used()?;
    let pieces = |text: &str| {
        let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase(), *byte == b'.');
        let runs = text.as_bytes().chunk_by(|a, b| class(a) == class(b)).filter(|run| run[0] != b'.');
        runs.map(String::from_utf8_lossy)
            .map(|run| run.parse::<u128>().map_err(|_| run.into_owned()))
            .collect::<Vec<_>>()
    };
    let (own, other) = (pieces(&own), pieces(&other));
    if own.iter().zip(&other).find(|(a, b)| a != b).is_some_and(|(a, b)| a.is_ok() != b.is_ok()) {
        return Err(invalid("`version` cannot compare a number with a word"));
    }
    let holds = match operator {
        "==" | "=" | "eq" => Ordering::is_eq,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        _ => return Err(invalid(format!("`version` has no operator `{operator}`"))),
    };
    Ok(holds(own.cmp(&other)))
}
