//! The general filters that Ansible adds to Jinja, as far as inventories use them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use indexmap::IndexMap;
use minijinja::filters as builtin;
use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value};

use super::environment::{check, invalid, is_collection};
use super::toolkit::{BUILTIN, add_filters, entries, is_list};

/// Ansible also knows Jinja's own filters by its collection's name.
const JINJA_FILTERS: &str = "abs batch capitalize count d default dictsort first float format groupby int items last \
                             length lower map max min reject rejectattr replace reverse round select selectattr slice \
                             string sum title trim unique upper";

pub(super) fn register(environment: &mut Environment<'static>) {
    let filters = [
        ("b64decode", Value::from_function(b64decode)),
        ("b64encode", Value::from_function(|text: String| STANDARD.encode(text))),
        ("basename", Value::from_function(|path: &str| path.rsplit('/').next().map(String::from))),
        ("bool", Value::from_function(to_bool)),
        ("combine", Value::from_function(combine)),
        ("dict2items", Value::from_function(dict2items)),
        ("dirname", Value::from_function(dirname)),
        ("extract", Value::from_function(extract)),
        ("flatten", Value::from_function(flatten)),
        ("items2dict", Value::from_function(items2dict)),
        ("mandatory", Value::from_function(mandatory)),
        ("path_join", Value::from_function(path_join)),
        ("ternary", Value::from_function(ternary)),
    ];
    add_filters(environment, BUILTIN, filters);

    // The engine has these too, but lets an undefined value through them or fails without naming it.
    let made_strict = [
        ("chain", Value::from_function(builtin::chain)),
        ("e", Value::from_function(builtin::escape)),
        ("escape", Value::from_function(builtin::escape)),
        ("indent", Value::from_function(builtin::indent)),
        ("join", Value::from_function(join)),
        ("list", Value::from_function(builtin::list)),
        ("pprint", Value::from_function(builtin::pprint)),
        ("sort", Value::from_function(builtin::sort)),
        ("split", Value::from_function(builtin::split)),
        ("zip", Value::from_function(builtin::zip)),
    ];
    add_filters(environment, BUILTIN, made_strict);

    // These take the name of a filter or a test at this position, and the engine does not repeat an unknown one.
    let indirect = [
        ("map", 1, Value::from_function(builtin::map)),
        ("reject", 1, Value::from_function(builtin::reject)),
        ("rejectattr", 2, Value::from_function(builtin::rejectattr)),
        ("select", 1, Value::from_function(builtin::select)),
        ("selectattr", 2, Value::from_function(builtin::selectattr)),
    ];
    for (name, position, function) in indirect {
        environment.add_filter(name, move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
            let arguments = arguments.into_values();
            function.call(state, &arguments).map_err(|error| match (error.kind(), arguments.get(position)) {
                (kind @ (ErrorKind::UnknownFilter | ErrorKind::UnknownTest), Some(wanted))
                    if error.detail().is_none() =>
                {
                    Error::new(kind, format!("`{wanted}`, given to `{name}`"))
                }
                _ => error,
            })
        });
    }
    environment.add_function("dict", dict);

    for name in JINJA_FILTERS.split(' ') {
        environment
            .add_filter(format!("ansible.builtin.{name}"), move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
                state.apply_filter(name, &arguments.into_values())
            });
    }
}

/// Python's `dict`, which also takes a list of pairs.
pub(super) fn dict(state: &State, items: Option<Value>, more: Kwargs) -> Result<Value, Error> {
    let misuse = || invalid("`dict` needs a mapping, or a list of pairs");
    let pair = |item: Value| match item.try_iter().map(|parts| parts.take(3).collect::<Vec<_>>()).as_deref() {
        Ok([key, value]) => Ok((key.clone(), value.clone())),
        _ => Err(misuse()),
    };
    let mapping = match items {
        Some(items) if is_list(&items) => {
            check(state, &items, 0)?;
            Some(Value::from_pairs(items.try_iter()?.map(pair).collect::<Result<Vec<_>, _>>()?))
        }
        Some(other) if other.kind() != ValueKind::Map => return Err(misuse()),
        mapping => mapping,
    };
    minijinja::functions::dict(mapping, more)
}

fn join(state: &mut State, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    arguments.first().map_or(Ok(()), |items| check(state, items, 0))?;
    Value::from_function(builtin::join).call(state, &arguments)
}

fn b64decode(text: &str) -> Result<String, Error> {
    let decoded = STANDARD.decode(text.trim()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    decoded.ok_or_else(|| invalid("`b64decode` needs text in base64"))
}

fn dirname(path: &str) -> String {
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    Some(folder.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(folder).into()
}

fn path_join(parts: Vec<String>) -> String {
    parts.iter().collect::<std::path::PathBuf>().to_string_lossy().into()
}

fn to_bool(value: &Value) -> bool {
    matches!(value.to_string().to_lowercase().as_str(), "true" | "yes" | "on" | "1") || *value == Value::from(1)
}

fn mandatory(value: Value, message: Option<String>) -> Result<Value, Error> {
    if value.is_undefined() {
        return Err(invalid(message.unwrap_or_else(|| "a mandatory variable is not defined".into())));
    }
    Ok(value)
}

fn ternary(condition: &Value, if_true: Value, if_false: Value, if_none: Option<Value>) -> Value {
    match if_none {
        _ if condition.is_undefined() => condition.clone(),
        Some(if_none) if condition.is_none() => if_none,
        _ if condition.is_true() => if_true,
        _ => if_false,
    }
}

fn extract(key: &Value, container: &Value, more: Option<Value>) -> Result<Value, Error> {
    let path = match more {
        Some(more) if is_collection(&more) => more.try_iter()?.collect(),
        more => Vec::from_iter(more),
    };
    path.iter().try_fold(container.get_item(key)?, |value, key| value.get_item(key))
}

fn field_names(options: &Kwargs) -> Result<(&str, &str), Error> {
    let names = (options.get::<Option<&str>>("key_name")?, options.get::<Option<&str>>("value_name")?);
    options.assert_all_used()?;
    Ok((names.0.unwrap_or("key"), names.1.unwrap_or("value")))
}

fn dict2items(map: &Value, options: Kwargs) -> Result<Value, Error> {
    let (key_name, value_name) = field_names(&options)?;
    let item = |(key, value)| Value::from_pairs([(key_name, key), (value_name, value)]);
    Ok(entries("dict2items", map)?.into_iter().map(item).collect())
}

fn items2dict(items: &Value, options: Kwargs) -> Result<Value, Error> {
    let (key_name, value_name) = field_names(&options)?;
    let pairs = items.try_iter()?.map(|item| Ok((item.get_attr(key_name)?, item.get_attr(value_name)?)));
    Ok(Value::from_pairs(pairs.collect::<Result<Vec<_>, Error>>()?))
}

fn flatten(state: &State, list: &Value, levels: Option<usize>, options: Kwargs) -> Result<Value, Error> {
    fn append(list: &Value, levels: usize, skips_nulls: bool, flat: &mut Vec<Value>) -> Result<(), Error> {
        let is_null = |item: &Value| item.is_none() || matches!(item.as_str(), Some("None" | "null"));
        for item in list.try_iter()?.filter(|item| !(skips_nulls && is_null(item))) {
            match levels.checked_sub(1).filter(|_| is_list(&item)) {
                Some(levels) => append(&item, levels, skips_nulls, flat)?,
                None => flat.push(item),
            }
        }
        Ok(())
    }
    let levels = levels.or(options.get("levels")?).unwrap_or(usize::MAX);
    let skips_nulls = options.get::<Option<bool>>("skip_nulls")?.unwrap_or(true);
    options.assert_all_used()?;
    check(state, list, 0)?;
    let mut flat = Vec::new();
    append(list, levels, skips_nulls, &mut flat)?;
    Ok(flat.into())
}

fn combine(state: &State, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (maps, options): (&[Value], Kwargs) = minijinja::value::from_args(&arguments)?;
    let merge = Merge::of(&options)?;
    let mut combined = Value::from_pairs::<_, Value, Value>([]);
    for argument in maps {
        check(state, argument, 0)?;
        for map in if is_list(argument) { argument.try_iter()?.collect() } else { vec![argument.clone()] } {
            combined = merge.mappings(state, &combined, &map)?;
        }
    }
    Ok(combined)
}

/// How two mappings become one.
pub(super) struct Merge<'a> {
    recursive: bool,
    lists: &'a str,
}

impl<'a> Merge<'a> {
    pub fn of(options: &'a Kwargs) -> Result<Self, Error> {
        let recursive = options.get::<Option<bool>>("recursive")?.unwrap_or_default();
        let lists = options.get::<Option<&str>>("list_merge")?.unwrap_or("replace");
        options.assert_all_used()?;
        Ok(Self { recursive, lists })
    }

    pub fn mappings(&self, state: &State, old: &Value, new: &Value) -> Result<Value, Error> {
        let mut merged: IndexMap<_, _> = entries("combine", old)?.into_iter().collect();
        state.consume_fuel(merged.len() as u64 / 16)?;
        let is_same = self.lists != "replace" && old == new;
        for (key, new) in entries("combine", new)? {
            let value = match merged.get(&key) {
                Some(old) if self.recursive && old.kind() == ValueKind::Map && new.kind() == ValueKind::Map => {
                    self.mappings(state, old, &new)?
                }
                // Ansible passes over a mapping that equals the other, so its lists are not doubled.
                Some(inner) if is_list(inner) && is_list(&new) && !is_same => merge_lists(inner, &new, self.lists)?,
                _ => new,
            };
            merged.insert(key, value);
        }
        Ok(Value::from_pairs(merged))
    }
}

fn merge_lists(old: &Value, new: &Value, how: &str) -> Result<Value, Error> {
    let added: Vec<_> = new.try_iter()?.collect();
    let kept: Vec<_> = old.try_iter()?.filter(|item| !how.ends_with("_rp") || !added.contains(item)).collect();
    match how {
        "replace" => Ok(new.clone()),
        "keep" => Ok(old.clone()),
        "append" | "append_rp" => Ok([kept, added].concat().into()),
        "prepend" | "prepend_rp" => Ok([added, kept].concat().into()),
        _ => Err(invalid("`list_merge` is `replace`, `keep`, `append`, `prepend`, `append_rp` or `prepend_rp`")),
    }
}
