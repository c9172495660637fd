//! Ansible's filters that pair lists up, regroup them, or treat them as sets.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use minijinja::value::{Kwargs, Rest, Tuple, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, State, Value};

use super::doubt::Doubt;
use super::environment::{check, invalid, is_collection};
use super::filters::Merge;
use super::scope::HostScope;
use super::toolkit::{BUILTIN, GENERAL, add_filters, entries, is_list, items};

pub(super) fn register(environment: &mut Environment<'static>) {
    let set = |keeps: fn(bool, bool) -> bool| {
        Value::from_function(move |state: &State, first: &Value, second: &Value| as_sets(state, first, second, keeps))
    };
    let filters = [
        ("difference", set(|first, second| first && !second)),
        ("intersect", set(|first, second| first && second)),
        ("symmetric_difference", set(|first, second| first != second)),
        ("union", set(|_, _| true)),
        ("product", Value::from_function(product)),
        ("rekey_on_member", Value::from_function(rekey_on_member)),
        ("subelements", Value::from_function(subelements)),
        ("zip_longest", Value::from_function(zip_longest)),
    ];
    add_filters(environment, BUILTIN, filters);
    let filters = [
        ("dict_kv", Value::from_function(|value: Value, key: Value| Value::from_pairs([(key, value)]))),
        ("groupby_as_dict", Value::from_function(groupby_as_dict)),
        ("lists_mergeby", Value::from_function(lists_mergeby)),
    ];
    add_filters(environment, GENERAL, filters);
}

fn tuple(parts: Vec<Value>) -> Value {
    Tuple::from(parts).into()
}

/// The distinct items, in the order of their first mention, that `keeps` wants by which of the lists they are in.
fn as_sets(state: &State, first: &Value, second: &Value, keeps: fn(bool, bool) -> bool) -> Result<Value, Error> {
    [first, second].into_iter().filter(|list| is_list(list)).try_for_each(|list| check(state, list, 0))?;
    let lists = [items(state, first)?, items(state, second)?];
    let [first, second] = lists.each_ref().map(HashSet::<_>::from_iter);
    let mut seen = HashSet::new();
    let kept = lists.iter().flatten().filter(|it| keeps(first.contains(it), second.contains(it)) && seen.insert(*it));
    let kept: Vec<_> = kept.cloned().collect();
    // Ansible keeps the order only of what Python cannot put in a set.
    if kept.len() > 1 && !lists.iter().flatten().any(|item| is_collection(item) && !item.is_tuple()) {
        HostScope::evaluation(state)?.doubt(Doubt::SetOrder);
    }
    Ok(kept.into())
}

/// Each way to take one item from every list.
pub(super) fn combinations(state: &State, lists: &[Vec<Value>]) -> Result<Vec<Vec<Value>>, Error> {
    lists.iter().try_fold(vec![Vec::new()], |rows, list| {
        let width = 1 + rows.first().map_or(0, Vec::len) as u64;
        state.consume_fuel((rows.len() as u64).saturating_mul(list.len() as u64).saturating_mul(width))?;
        Ok(rows
            .iter()
            .flat_map(|row| list.iter().map(move |item| [&row[..], std::slice::from_ref(item)].concat()))
            .collect())
    })
}

pub(super) fn each_as_list(state: &State, lists: &[Value]) -> Result<Vec<Vec<Value>>, Error> {
    lists.iter().map(|list| items(state, list)).collect()
}

fn product(state: &State, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (lists, options): (&[Value], Kwargs) = from_args(&arguments)?;
    let mut factors = Vec::new();
    for _ in 0..options.get::<Option<u8>>("repeat")?.unwrap_or(1) {
        factors.extend(each_as_list(state, lists)?);
    }
    options.assert_all_used()?;
    Ok(combinations(state, &factors)?.into_iter().map(tuple).collect())
}

/// The first items of the lists, then the second, and so on until the longest ends.
pub(super) fn side_by_side(state: &State, lists: &[Value], filler: &Value) -> Result<Vec<Vec<Value>>, Error> {
    let lists = each_as_list(state, lists)?;
    let longest = lists.iter().map(Vec::len).max().unwrap_or_default();
    state.consume_fuel((longest * lists.len()) as u64)?;
    Ok((0..longest).map(|at| lists.iter().map(|list| list.get(at).unwrap_or(filler).clone()).collect()).collect())
}

fn zip_longest(state: &State, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (lists, options): (&[Value], Kwargs) = from_args(&arguments)?;
    let filler = options.get::<Option<Value>>("fillvalue")?.unwrap_or(().into());
    options.assert_all_used()?;
    Ok(side_by_side(state, lists, &filler)?.into_iter().map(tuple).collect())
}

/// The items of a list, or the values of a mapping.
fn members(state: &State, collection: &Value) -> Result<Vec<Value>, Error> {
    let listed = items(state, collection)?;
    if collection.kind() == ValueKind::Map {
        listed.iter().map(|key| collection.get_item(key)).collect()
    } else {
        Ok(listed)
    }
}

pub(super) fn subelements(
    state: &State,
    owners: &Value,
    path: &Value,
    skip: Option<bool>,
    options: Kwargs,
) -> Result<Value, Error> {
    let skips_missing = skip.or(options.get("skip_missing")?).unwrap_or_default();
    options.assert_all_used()?;
    let keys = match path.as_str() {
        Some(dotted) => dotted.split('.').map(Value::from).collect(),
        None => items(state, path)?,
    };
    let mut pairs = Vec::new();
    for (position, owner) in members(state, owners)?.into_iter().enumerate() {
        let step = |value: Value, key| value.get_item(key).ok().filter(|inner| !inner.is_undefined());
        match keys.iter().try_fold(owner.clone(), step) {
            Some(list) if is_list(&list) => {
                pairs.extend(items(state, &list)?.into_iter().map(|item| tuple(vec![owner.clone(), item])));
            }
            None if skips_missing => {}
            _ => return Err(invalid(format!("`subelements` finds no list `{path}` in item {}", position + 1))),
        }
    }
    Ok(pairs.into())
}

fn by_field(state: &State, filter: &str, all: &Value, field: &Value, overwrites: bool) -> Result<Value, Error> {
    let mut keyed = IndexMap::new();
    for item in members(state, all)? {
        let key = item.get_item(field)?;
        if key.is_undefined() || is_collection(&key) {
            return Err(invalid(format!("`{filter}` needs a single value for `{field}` in every item")));
        }
        if keyed.insert(key.clone(), item).is_some() && !overwrites {
            return Err(invalid(format!("`{filter}` finds `{key}` in more than one item")));
        }
    }
    Ok(Value::from_pairs(keyed))
}

fn rekey_on_member(
    state: &State,
    all: &Value,
    field: &Value,
    duplicates: Option<&str>,
    options: Kwargs,
) -> Result<Value, Error> {
    let overwrites = duplicates.or(options.get("duplicates")?) == Some("overwrite");
    options.assert_all_used()?;
    by_field(state, "rekey_on_member", all, field, overwrites)
}

fn groupby_as_dict(state: &State, all: &Value, field: &Value) -> Result<Value, Error> {
    by_field(state, "groupby_as_dict", all, field, false)
}

fn lists_mergeby(state: &State, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (terms, options): (&[Value], Kwargs) = from_args(&arguments)?;
    let merge = Merge::of(&options)?;
    let Some((field, terms)) =
        terms.split_last().filter(|(field, terms)| field.as_str().is_some() && terms.iter().all(is_list))
    else {
        return Err(invalid("`lists_mergeby` needs lists, and then the name of the field to merge them by"));
    };
    let mut lists = Vec::new();
    for term in terms {
        check(state, term, 0)?;
        let inner = items(state, term)?;
        lists.extend(if inner.iter().all(is_list) { inner } else { vec![term.clone()] });
    }
    // From the strongest down, as in Ansible: with `list_merge`, the direction shows in the result.
    let strongest = lists.pop().unwrap_or_else(|| Vec::<Value>::new().into());
    lists.iter().rev().try_fold(strongest, |stronger, weaker| {
        let mut merged = BTreeMap::new();
        for item in [items(state, weaker)?, items(state, &stronger)?].concat() {
            if let Some((_, key)) = entries("lists_mergeby", &item)?.into_iter().find(|(name, _)| name == field) {
                let both =
                    merged.get(&key).map_or(Ok(item.clone()), |earlier| merge.mappings(state, earlier, &item))?;
                merged.insert(key, both);
            }
        }
        Ok(merged.into_values().collect())
    })
}
