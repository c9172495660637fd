//! `lookup` and `query`, with the plugins that only read or compute. None of them runs a program or asks a server.

use std::path::Path;

use minijinja::value::{Kwargs, Rest, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, State, Value};

use super::environment::invalid;
use super::lists::{combinations, each_as_list, side_by_side};
use super::scope::HostScope;
use super::toolkit::{entries, is_list, items, pay_for_text, refuse_undefined, whole_number};

const AVAILABLE: &str = "`dict`, `env`, `file`, `indexed_items`, `items`, `list`, `nested`, `sequence`, \
                         `subelements`, `together`, `varnames` and `vars`";

pub(super) fn register(environment: &mut Environment<'static>) {
    for (name, wants_list) in [("lookup", false), ("query", true), ("q", true)] {
        environment.add_function(name, move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
            lookup(state, &arguments.into_values(), wants_list)
        });
    }
}

fn lookup(state: &mut State, arguments: &[Value], wants_list: bool) -> Result<Value, Error> {
    let (plugin, terms, options): (&str, &[Value], Kwargs) = from_args(arguments)?;
    refuse_undefined(state, terms)?;
    let wants_list = options.get::<Option<bool>>("wantlist")?.unwrap_or_default() || wants_list;
    let is_lenient = options.get::<Option<&str>>("errors")?.is_some_and(|errors| errors != "strict");
    let plugin = plugin.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.");
    let found = match plugin {
        "file" => files(state, terms, &options, is_lenient)?,
        _ => Some(run(state, plugin, terms, &options)?),
    };
    options.assert_all_used()?;
    Ok(match found {
        found if wants_list => found.unwrap_or_default().into(),
        None => ().into(),
        Some(found) => match &found[..] {
            [only] => only.clone(),
            [_, ..] if found.iter().all(|item| item.as_str().is_some()) => {
                pay_for_text(state, found.iter().filter_map(Value::as_str).map(str::len).sum())?;
                found.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",").into()
            }
            _ => found.into(),
        },
    })
}

fn run(state: &mut State, plugin: &str, terms: &[Value], options: &Kwargs) -> Result<Vec<Value>, Error> {
    let default = || options.has("default").then(|| options.get::<Value>("default")).transpose();
    let names = terms.iter().map(Value::to_string);
    let rows = |rows: Vec<Vec<Value>>| rows.iter().map(|row| Ok(unpacked(state, row)?.into())).collect();
    match plugin {
        "env" => {
            let default = default()?.unwrap_or_else(|| "".into());
            Ok(names.map(|name| std::env::var(name).map_or_else(|_| default.clone(), Value::from)).collect())
        }
        "vars" => {
            let default = default()?.unwrap_or_default();
            let scope = HostScope::of(state)?;
            names
                .map(|name| scope.get_attr(&name).map(|it| if it.is_undefined() { default.clone() } else { it }))
                .collect()
        }
        "varnames" => variable_names(state, terms),
        "list" => Ok(terms.to_vec()),
        "items" => unpacked(state, terms),
        "indexed_items" => {
            Ok(unpacked(state, terms)?.into_iter().enumerate().map(|(at, it)| vec![at.into(), it].into()).collect())
        }
        "nested" => rows(combinations(state, &each_as_list(state, terms)?)?),
        "together" => rows(side_by_side(state, terms, &().into())?),
        "dict" => {
            let listed = terms.iter().map(|term| entries("dict", term)).collect::<Result<Vec<_>, _>>()?.concat();
            state.consume_fuel(listed.len() as u64)?;
            Ok(listed.into_iter().map(|(key, value)| Value::from_pairs([("key", key), ("value", value)])).collect())
        }
        "subelements" => {
            let skips =
                terms.get(2).map(|flags| flags.get_attr("skip_missing")).transpose()?.is_some_and(|it| it.is_true());
            let pairs = state.apply_filter("subelements", &[&terms[..terms.len().min(2)], &[skips.into()]].concat())?;
            let path = terms.get(1).map(Value::to_string).unwrap_or_default();
            items(state, &pairs)?.iter().map(|pair| without_the_list(pair, &path)).collect()
        }
        "sequence" if terms.is_empty() => sequence(state, "", options),
        "sequence" => Ok(names.map(|term| sequence(state, &term, options)).collect::<Result<Vec<_>, _>>()?.concat()),
        _ => Err(invalid(format!("the lookup `{plugin}` is not available, only {AVAILABLE} are"))),
    }
}

/// Unlike the filter, the lookup `subelements` takes the list out of its owner.
fn without_the_list(pair: &Value, path: &str) -> Result<Value, Error> {
    fn without(owner: &Value, path: &[&str]) -> Result<Value, Error> {
        let kept = entries("subelements", owner)?.into_iter().filter_map(|(key, value)| match path {
            [last] if key.as_str() == Some(last) => None,
            [first, rest @ ..] if key.as_str() == Some(first) => Some(without(&value, rest).map(|value| (key, value))),
            _ => Some(Ok((key, value))),
        });
        Ok(Value::from_pairs(kept.collect::<Result<Vec<_>, _>>()?))
    }
    let path: Vec<_> = path.split('.').collect();
    Ok(vec![without(&pair.get_item_by_index(0)?, &path)?, pair.get_item_by_index(1)?].into())
}

/// The terms, with each list among them replaced by its items.
fn unpacked(state: &State, terms: &[Value]) -> Result<Vec<Value>, Error> {
    let each = terms.iter().map(|term| if is_list(term) { items(state, term) } else { Ok(vec![term.clone()]) });
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

fn variable_names(state: &mut State, patterns: &[Value]) -> Result<Vec<Value>, Error> {
    let (names, mut found) = (items(state, &HostScope::of(state)?)?, Vec::new());
    for pattern in patterns {
        for name in &names {
            if state.perform_test("search", &[name.clone(), pattern.clone()])? {
                found.push(name.clone());
            }
        }
    }
    Ok(found)
}

/// Nothing, if one is missing and the template has asked to overlook that.
fn files(state: &State, names: &[Value], options: &Kwargs, is_lenient: bool) -> Result<Option<Vec<Value>>, Error> {
    let (strips_start, strips_end) = (options.get::<Option<bool>>("lstrip")?, options.get::<Option<bool>>("rstrip")?);
    let (evaluation, mut texts) = (HostScope::evaluation(state)?, Vec::new());
    for name in names.iter().map(Value::to_string) {
        let in_files = (!name.starts_with('~')).then(|| Path::new("files").join(&name).to_string_lossy().into_owned());
        let mut places = in_files.iter().chain([&name]).map(|place| evaluation.contents.settings.path(place));
        let text = match places.find(|path| path.is_file()) {
            Some(path) => evaluation.read_file(&path)?,
            None if is_lenient => return Ok(None),
            None => return Err(invalid(format!("there is no file `{name}` in the working folder or its `files`"))),
        };
        pay_for_text(state, text.len())?;
        let text = if strips_start == Some(true) { text.trim_start() } else { &text };
        texts.push(if strips_end == Some(false) { text } else { text.trim_end() }.into());
    }
    Ok(Some(texts))
}

/// Reads `start=1 end=4 stride=1 format=%d`, the same as named arguments, or the short form `1-4/1:%d`.
fn sequence(state: &mut State, term: &str, options: &Kwargs) -> Result<Vec<Value>, Error> {
    const FIELDS: [&str; 5] = ["start", "end", "count", "stride", "format"];
    let misuse = || invalid("`sequence` needs `end` or `count`, and takes `start`, `stride` and `format`");
    let mut given = Vec::new();
    if term.starts_with(|c: char| c.is_ascii_digit()) {
        let mut rest = term;
        for (field, mark) in [("format", ':'), ("stride", '/'), ("end", '-')] {
            if let Some((before, after)) = rest.split_once(mark) {
                given.push((field, after));
                rest = before;
            }
        }
        given.push((if given.iter().any(|(field, _)| *field == "end") { "start" } else { "end" }, rest));
    } else {
        for word in term.split_whitespace() {
            given.push(word.split_once('=').filter(|(field, _)| FIELDS.contains(field)).ok_or_else(misuse)?);
        }
    }
    let [start, end, count, stride, format] = FIELDS.map(|field| {
        let named = options.get::<Option<Value>>(field).ok().flatten();
        given.iter().find(|(name, _)| *name == field).map(|(_, text)| text.trim_matches(['"', '\'']).into()).or(named)
    });
    let number = |field: Option<Value>| {
        field.map(|it| whole_number(&it).filter(|it| i64::try_from(*it).is_ok()).ok_or_else(misuse)).transpose()
    };
    let (start, stride) = (number(start)?.unwrap_or(1), number(stride)?.unwrap_or(1));
    let end = match (number(end)?, number(count)?) {
        (None, Some(0)) => return Ok(Vec::new()),
        (None, Some(count)) => start + count * stride - 1,
        (Some(end), None) => end,
        _ => return Err(misuse()),
    };
    if (end - start).signum() * stride.signum() < 0 {
        return Err(invalid("the `stride` of `sequence` leads away from its end"));
    }
    let length = (end - start).checked_div(stride).map_or(0, |steps| steps + 1);
    state.consume_fuel(length.try_into().unwrap_or(u64::MAX))?;
    let format = format.unwrap_or_else(|| "%d".into());
    (0..length).map(|step| state.apply_filter("format", &[format.clone(), (start + step * stride).into()])).collect()
}
