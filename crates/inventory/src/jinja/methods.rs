//! The methods of Python's strings, lists and dictionaries that the engine's own emulation lacks.

use minijinja::value::{Tuple, ValueKind, from_args};
use minijinja::{Error, State, Value};

use super::environment::{invalid, is_collection};
use super::mutable;
use super::scope::RosterView;
use super::toolkit::{is_list, items, pay_for_text, refuse_undefined};

pub(super) fn call(state: &mut State, value: &Value, method: &str, arguments: &[Value]) -> Result<Value, Error> {
    if method != "get" {
        refuse_undefined(state, arguments)?;
    }
    match (method, value.as_str()) {
        ("index", None) if is_list(value) => index(state, value, arguments),
        ("copy", None) if is_collection(value) => mutable::copy(state, value),
        (_, None) if is_collection(value) && mutable::METHODS.contains(&method) => Err(invalid(format!(
            "`{method}` can change only a list or a mapping that `set` has named in the same template"
        ))),
        ("title", Some(text)) if arguments.is_empty() => pay_for_text(state, text.len()).map(|()| title(text).into()),
        ("zfill" | "rjust" | "ljust", Some(text)) => pad(state, text, method, arguments),
        ("partition" | "rpartition" | "rsplit" | "removeprefix" | "removesuffix" | "index", Some(text)) => {
            pay_for_text(state, text.len())?;
            cut(state, text, method, arguments)
        }
        _ => minijinja_contrib::pycompat::unknown_method_callback(state, value, method, arguments),
    }
}

fn index(state: &State, list: &Value, arguments: &[Value]) -> Result<Value, Error> {
    let (wanted,): (&Value,) = from_args(arguments)?;
    let position = match list.downcast_object_ref::<RosterView>() {
        Some(group) => group.position(wanted),
        None if list.kind() == ValueKind::Seq => {
            state.consume_fuel(list.len().unwrap_or_default() as u64)?;
            list.try_iter()?.position(|item| item == *wanted)
        }
        None => items(state, list)?.iter().position(|item| item == wanted),
    };
    position.map(Value::from).ok_or_else(|| invalid("`index` did not find the item in the list"))
}

/// A word starts after anything but a letter, so `100g` becomes `100G`.
fn title(text: &str) -> String {
    let before = [' '].into_iter().chain(text.chars());
    let cased = |(before, c): (char, char)| {
        if before.is_alphabetic() { c.to_lowercase().to_string() } else { c.to_uppercase().to_string() }
    };
    before.zip(text.chars()).map(cased).collect()
}

fn pad(state: &State, text: &str, method: &str, arguments: &[Value]) -> Result<Value, Error> {
    let (width, filler): (i64, Option<char>) = from_args(arguments)?;
    let width = usize::try_from(width).unwrap_or_default();
    pay_for_text(state, width.max(text.len()))?;
    let filler = if method == "zfill" { '0' } else { filler.unwrap_or(' ') };
    let (before, after) = text.split_at(match method {
        "ljust" => text.len(),
        "zfill" => usize::from(text.starts_with(['+', '-'])),
        _ => 0,
    });
    Ok([before, &filler.to_string().repeat(width.saturating_sub(text.chars().count())), after].concat().into())
}

fn cut(state: &State, text: &str, method: &str, arguments: &[Value]) -> Result<Value, Error> {
    let (mark, most): (&str, Option<i64>) = from_args(arguments)?;
    if most.is_some() && method != "rsplit" {
        return Err(minijinja::ErrorKind::TooManyArguments.into());
    }
    let three = |parts: [&str; 3]| Tuple::from(parts.map(Value::from)).into();
    Ok(match method {
        "removeprefix" => text.strip_prefix(mark).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(mark).unwrap_or(text).into(),
        "index" => {
            text.split_once(mark).ok_or_else(|| invalid("`index` did not find the text"))?.0.chars().count().into()
        }
        "partition" => three(text.split_once(mark).map_or([text, "", ""], |(before, after)| [before, mark, after])),
        "rpartition" => three(text.rsplit_once(mark).map_or(["", "", text], |(before, after)| [before, mark, after])),
        _ => {
            state.consume_fuel(text.matches(mark).count() as u64)?;
            let most = most.and_then(|most| usize::try_from(most).ok()).map_or(usize::MAX, |most| most + 1);
            text.rsplitn(most, mark).collect::<Vec<_>>().into_iter().rev().collect()
        }
    })
}
