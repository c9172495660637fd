//! Lists and mappings that a template can change: with `append`, `update` and their like, or as a `namespace`.
//!
//! The engine's own values never change, so [`super::dialect`] passes what `set` names through [`THAW`]. As in Python,
//! two names for one list see each other's changes. The inventory itself is never changed.
//!
//! Invariant: each of them has a higher level than all that hold it, and no level passes the limit on nesting. So none
//! can contain itself, or grow deep enough to overflow the stack.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, ValueKind, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value};
use parking_lot::Mutex;

use super::doubt::Doubt;
use super::environment::{check, invalid, is_collection};
use super::filters;
use super::scope::{HostScope, is_view};
use super::toolkit::{entries, items, refuse_undefined};
use crate::limits;

/// Makes a value changeable, except where it is a part of the inventory.
pub(super) const THAW: &str = "__thaw";
/// The same, but a variable of the inventory is copied.
pub(super) const THAW_OR_COPY: &str = "__thaw_or_copy";
/// The method that stands for `set namespace.name = value`.
pub(super) const ASSIGN: &str = "__setitem__";
pub(super) const METHODS: [&str; 10] =
    ["append", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update", ASSIGN];

/// Items that are only passed on cost a fraction of a step, so that `ns.all = ns.all + [one]` reaches thousands.
const ITEMS_PER_STEP: usize = 16;

pub(super) fn register(environment: &mut Environment<'static>) {
    environment.add_function(THAW, |state: &State, value: Value| thaw(state, &value, 0));
    environment.add_function(
        THAW_OR_COPY,
        |state: &State, value: Value| {
            if is_view(&value) { copy(state, &value) } else { thaw(state, &value, 0) }
        },
    );
    environment.add_function("namespace", |state: &State, first: Option<Value>, more: Kwargs| {
        copy(state, &filters::dict(state, first, more)?)
    });
}

#[derive(Clone)]
enum Contents {
    List(Vec<Value>),
    Map(IndexMap<Value, Value>),
}

struct Mutable {
    /// Never locked while the engine runs, which may read it again.
    contents: Mutex<Contents>,
    level: AtomicUsize,
    /// A method has put it into another. There ansible-core 2.19 keeps a copy, and earlier releases share it.
    was_added: AtomicBool,
}

fn too_deep() -> Error {
    invalid(format!("the value contains itself, or is nested more than {} levels deep", limits::NESTING))
}

/// `value` in a form that can be held at `level`.
fn thaw(state: &State, value: &Value, level: usize) -> Result<Value, Error> {
    if let Some(mutable) = value.downcast_object_ref::<Mutable>() {
        mutable.sink(state, level)?;
    } else if is_collection(value) && !is_view(value) {
        return copy_at(state, value, level);
    }
    Ok(value.clone())
}

/// A changeable copy, which shares what is inside.
pub(super) fn copy(state: &State, value: &Value) -> Result<Value, Error> {
    copy_at(state, value, 0)
}

fn copy_at(state: &State, value: &Value, level: usize) -> Result<Value, Error> {
    if level > limits::NESTING {
        return Err(too_deep());
    }
    let inner = |(position, item): (usize, Result<Value, Error>)| {
        state.consume_fuel(u64::from(position % ITEMS_PER_STEP == 0))?;
        thaw(state, &item?, level + 1)
    };
    let contents = if value.kind() == ValueKind::Map {
        let entry = |(position, (key, item))| Ok((plain_key(key)?, inner((position, Ok(item)))?));
        Contents::Map(entries("set", value)?.into_iter().enumerate().map(entry).collect::<Result<_, Error>>()?)
    } else {
        Contents::List(value.try_iter()?.checked().enumerate().map(inner).collect::<Result<_, _>>()?)
    };
    Ok(Value::from_object(Mutable { contents: Mutex::new(contents), level: level.into(), was_added: false.into() }))
}

fn plain_key(key: Value) -> Result<Value, Error> {
    if is_collection(&key) { Err(invalid("a key must be a single value")) } else { Ok(key) }
}

impl Mutable {
    /// Puts it at `level` or below. What would contain itself sinks without end, and so meets the limit.
    fn sink(&self, state: &State, level: usize) -> Result<(), Error> {
        if level > limits::NESTING {
            return Err(too_deep());
        }
        if self.level.fetch_max(level, Ordering::Relaxed) >= level {
            return Ok(());
        }
        let inner = match self.contents.lock().clone() {
            Contents::List(items) => items,
            Contents::Map(entries) => entries.into_values().collect(),
        };
        state.consume_fuel(1 + (inner.len() / ITEMS_PER_STEP) as u64)?;
        inner.iter().filter_map(Value::downcast_object_ref::<Self>).try_for_each(|it| it.sink(state, level + 1))
    }

    /// Readies a method's argument to be put inside.
    fn admit(&self, state: &State, value: &Value) -> Result<Value, Error> {
        value.downcast_object_ref::<Self>().inspect(|it| it.was_added.store(true, Ordering::Relaxed));
        self.place_below(state, value)
    }

    fn place_below(&self, state: &State, value: &Value) -> Result<Value, Error> {
        let level = self.level.load(Ordering::Relaxed);
        let value = thaw(state, value, level + 1)?;
        // Only a value that holds this one can have pushed it down.
        if self.level.load(Ordering::Relaxed) == level { Ok(value) } else { Err(too_deep()) }
    }

    fn with_list<T>(&self, change: impl FnOnce(&mut Vec<Value>) -> T) -> Result<T, Error> {
        match &mut *self.contents.lock() {
            Contents::List(items) => Ok(change(items)),
            Contents::Map(_) => Err(ErrorKind::UnknownMethod.into()),
        }
    }

    fn with_map<T>(&self, change: impl FnOnce(&mut IndexMap<Value, Value>) -> T) -> Result<T, Error> {
        match &mut *self.contents.lock() {
            Contents::Map(entries) => Ok(change(entries)),
            Contents::List(_) => Err(ErrorKind::UnknownMethod.into()),
        }
    }

    fn change_list(self: &Arc<Self>, state: &mut State, method: &str, arguments: &[Value]) -> Result<Value, Error> {
        let (itself, length) = (Value::from_dyn_object(Arc::clone(self)), self.with_list(|items| items.len())?);
        let position = |at: &Value| {
            state.consume_fuel((length / ITEMS_PER_STEP) as u64)?;
            i64::try_from(at.clone()).map(|at| if at < 0 { at.saturating_add(length as i64) } else { at })
        };
        match (method, arguments) {
            ("append", [item]) => self.admit(state, item).and_then(|item| self.with_list(|all| all.push(item)))?,
            ("extend", [more]) => {
                let more: Result<Vec<_>, _> = items(state, more)?.iter().map(|item| self.admit(state, item)).collect();
                more.and_then(|more| self.with_list(|all| all.extend(more)))?;
            }
            ("insert", [at, item]) => {
                let (at, item) = (usize::try_from(position(at)?).unwrap_or(0).min(length), self.admit(state, item)?);
                self.with_list(|all| all.insert(at, item))?;
            }
            ("pop", [] | [_]) => {
                let at = usize::try_from(position(arguments.first().unwrap_or(&Value::from(-1)))?).ok();
                let at = at.filter(|at| *at < length).ok_or_else(|| invalid("`pop` finds no such item"))?;
                return self.with_list(|all| all.remove(at));
            }
            ("remove", [_]) => {
                let at = usize::try_from(itself.call_method(state, "index", arguments)?)?;
                self.with_list(|all| all.remove(at))?;
            }
            ("reverse" | "sort", _) => {
                let (options,): (Kwargs,) = from_args(arguments)?;
                let is_reversed = method == "reverse" || options.get::<Option<bool>>("reverse")? == Some(true);
                options.assert_all_used()?;
                let mut ordered = items(state, &itself)?;
                if method == "sort" {
                    check(state, &itself, 0)?;
                    ordered.sort();
                }
                if is_reversed {
                    ordered.reverse();
                }
                self.with_list(|all| *all = ordered)?;
            }
            _ => return Err(invalid(format!("a list has no method `{method}` with these arguments"))),
        }
        Ok(().into())
    }

    fn change_map(&self, state: &State, method: &str, arguments: &[Value]) -> Result<Value, Error> {
        let entry = |key: &Value, value: &Value| Ok::<_, Error>((plain_key(key.clone())?, self.admit(state, value)?));
        match (method, arguments) {
            ("update", _) => {
                let (first, more): (Option<Value>, Kwargs) = from_args(arguments)?;
                for (key, value) in entries("update", &filters::dict(state, first, more)?)? {
                    state.consume_fuel(1)?;
                    entry(&key, &value).and_then(|(key, value)| self.with_map(|all| all.insert(key, value)))?;
                }
            }
            (ASSIGN, [key, value]) => {
                let (key, value) = (plain_key(key.clone())?, self.place_below(state, value)?);
                self.with_map(|all| all.insert(key, value))?;
            }
            ("setdefault", [key, default @ ..]) if default.len() < 2 => {
                let (key, value) = entry(key, default.first().unwrap_or(&().into()))?;
                return self.with_map(|all| all.entry(key).or_insert(value).clone());
            }
            ("pop", [key, default @ ..]) if default.len() < 2 => {
                let key = plain_key(key.clone())?;
                let (found, length) = self.with_map(|all| (all.shift_remove(&key), all.len()))?;
                state.consume_fuel((length / ITEMS_PER_STEP) as u64)?;
                return found.or(default.first().cloned()).ok_or_else(|| invalid("`pop` finds no such key"));
            }
            _ => return Err(invalid(format!("a mapping has no method `{method}` with these arguments"))),
        }
        Ok(().into())
    }
}

impl Object for Mutable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if matches!(*self.contents.lock(), Contents::List(_)) { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let key = plain_key(key.clone()).ok()?;
        match &*self.contents.lock() {
            Contents::List(items) => items.get(key.as_usize()?).cloned(),
            Contents::Map(entries) => entries.get(&key).cloned(),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &*self.contents.lock() {
            Contents::List(items) => Enumerator::Seq(items.len()),
            Contents::Map(entries) => Enumerator::Values(entries.keys().cloned().collect()),
        }
    }

    fn call_method(self: &Arc<Self>, state: &mut State, method: &str, arguments: &[Value]) -> Result<Value, Error> {
        if !METHODS.contains(&method) {
            return Err(ErrorKind::UnknownMethod.into());
        }
        refuse_undefined(state, arguments)?;
        if self.was_added.load(Ordering::Relaxed) {
            HostScope::evaluation(state)?.doubt(Doubt::SharedChange);
        }
        match self.repr() {
            ObjectRepr::Seq => self.change_list(state, method, arguments),
            _ => self.change_map(state, method, arguments),
        }
    }
}

// The engine demands `Debug`. The contents might be secret.
impl fmt::Debug for Mutable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mutable")
    }
}
