//! What filters share: their registration, and reading their arguments within the budget of steps.

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value};

use super::environment::{invalid, is_collection, undefined};

pub(super) const BUILTIN: &[&str] = &["ansible.builtin", "ansible.legacy"];
pub(super) const GENERAL: &[&str] = &["community.general"];
/// The address filters have moved from the second to the first, and answer to both.
pub(super) const NETWORK: &[&str] = &["ansible.utils", "ansible.netcommon"];

fn spellings(collections: &[&str], name: &str) -> Vec<String> {
    collections.iter().map(|collection| format!("{collection}.{name}")).chain([name.into()]).collect()
}

/// The engine would pass an undefined value on as if it were empty.
pub(super) fn refuse_undefined(state: &State, arguments: &[Value]) -> Result<(), Error> {
    arguments.iter().find(|argument| argument.is_undefined()).map_or(Ok(()), |it| Err(undefined(state, it)))
}

/// Adds each filter under its short name and under its name in the collections.
pub(super) fn add_filters(
    environment: &mut Environment<'static>,
    collections: &[&str],
    filters: impl IntoIterator<Item = (&'static str, Value)>,
) {
    for (name, function) in filters {
        let filter = move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
            let arguments = arguments.into_values();
            if !matches!(name, "mandatory" | "ternary") {
                refuse_undefined(state, &arguments)?;
            }
            function.call(state, &arguments)
        };
        spellings(collections, name).into_iter().for_each(|name| environment.add_filter(name, filter.clone()));
    }
}

/// The same for tests.
pub(super) fn add_tests(
    environment: &mut Environment<'static>,
    collections: &[&str],
    tests: impl IntoIterator<Item = (&'static str, Value)>,
) {
    for (name, function) in tests {
        let test = move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
            let arguments = arguments.into_values();
            refuse_undefined(state, &arguments)?;
            function.call(state, &arguments).map(|answer| answer.is_true())
        };
        spellings(collections, name).into_iter().for_each(|name| environment.add_test(name, test.clone()));
    }
}

pub(super) fn is_list(value: &Value) -> bool {
    is_collection(value) && value.kind() != ValueKind::Map
}

/// What a loop over `value` would see, at a step each.
pub(super) fn items(state: &State, value: &Value) -> Result<Vec<Value>, Error> {
    let paid = |item: Result<Value, Error>| match state.consume_fuel(1).and(item)? {
        item if item.is_undefined() => Err(undefined(state, &item)),
        item => Ok(item),
    };
    value.try_iter()?.checked().map(paid).collect()
}

pub(super) fn entries(filter: &str, map: &Value) -> Result<Vec<(Value, Value)>, Error> {
    if map.kind() != ValueKind::Map {
        return Err(invalid(format!("`{filter}` needs a mapping, but got a {}", map.kind())));
    }
    map.try_iter()?.map(|key| Ok((key.clone(), map.get_item(&key)?))).collect()
}

/// Pays for making or reading this much text.
pub(super) fn pay_for_text(state: &State, bytes: usize) -> Result<(), Error> {
    state.consume_fuel(bytes as u64 / 64)
}

/// A whole number, or the text of one.
pub(super) fn whole_number(value: &Value) -> Option<i128> {
    (!is_collection(value)).then(|| value.to_string().trim().parse().ok()).flatten()
}
