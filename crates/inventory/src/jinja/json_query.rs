//! `json_query`: JMESPath over a template's values.
//!
//! The `jmespath` crate parses the query and supplies the functions of text and numbers. The walk is done here, because
//! the crate's sorts the keys of a mapping, counts no steps, and would evaluate all of `hostvars` before it starts.

use std::rc::Rc;

use jmespath::ast::{Ast, Comparator};
use jmespath::{Context, DEFAULT_RUNTIME, JmespathError, Variable};
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, State, Value};

use super::environment::{check, invalid, is_collection};
use super::toolkit::{GENERAL, add_filters, entries, is_list, items, pay_for_text};
use crate::limits;

pub(super) fn register(environment: &mut Environment<'static>) {
    add_filters(environment, GENERAL, [("json_query", Value::from_function(json_query))]);
}

fn json_query(state: &State, data: &Value, query: &str) -> Result<Value, Error> {
    // The parser recurses at each of these, and sets itself no limit.
    if query.matches(['(', '[', '{', '!', '&', '*', '.', '|', '=', '<', '>']).count() > limits::QUERY_OPERATORS {
        return Err(invalid(format!("the query has more than {} operators", limits::QUERY_OPERATORS)));
    }
    pay_for_text(state, 64 + query.len())?;
    Walk { state }.eval(&jmespath::parse(&with_quoted_literals(query)).map_err(refusal)?, data)
}

fn refusal(error: JmespathError) -> Error {
    invalid(format!("`json_query` fails: {}", error.reason))
}

/// Python's JMESPath takes a literal that is no JSON for text, and inventories rely on it: ``[?role==`leaf`]``.
fn with_quoted_literals(query: &str) -> String {
    let piece = |(position, text): (usize, &str)| match position % 2 == 1
        && serde_json::from_str::<serde_json::Value>(text).is_err()
    {
        true => format!("\"{}\"", text.trim_start()),
        false => text.into(),
    };
    query.split('`').enumerate().map(piece).collect::<Vec<_>>().join("`")
}

fn is_true(value: &Value) -> bool {
    value.is_true() || value.kind() == ValueKind::Number
}

fn to_json(value: &Value) -> Result<Rc<Variable>, Error> {
    let text = serde_json::to_string(value).map_err(|error| invalid(error.to_string()))?;
    Variable::from_json(&text).map(Rc::new).map_err(invalid)
}

fn from_json(value: &Variable) -> Result<Value, Error> {
    serde_json::to_value(value).and_then(serde_json::from_value).map_err(|error| invalid(error.to_string()))
}

struct Walk<'a, 'template, 'env> {
    state: &'a State<'template, 'env>,
}

impl Walk<'_, '_, '_> {
    fn eval(&self, node: &Ast, data: &Value) -> Result<Value, Error> {
        self.state.consume_fuel(1)?;
        let null = Value::from(());
        let here = |node| self.eval(node, data);
        let found = |item: Result<Value, Error>| item.map(|item| if item.is_undefined() { ().into() } else { item });
        Ok(match node {
            Ast::Identity { .. } => data.clone(),
            Ast::Literal { value, .. } => from_json(value)?,
            Ast::Field { name, .. } if data.kind() == ValueKind::Map => found(data.get_attr(name))?,
            Ast::Index { idx, .. } if is_list(data) => found(data.get_item(&Value::from(*idx)))?,
            Ast::Slice { start, stop, step, .. } if is_list(data) => self.slice(data, *start, *stop, *step)?,
            Ast::Subexpr { lhs, rhs, .. } => self.eval(rhs, &here(lhs)?)?,
            Ast::Or { lhs, rhs, .. } => here(lhs).and_then(|left| if is_true(&left) { Ok(left) } else { here(rhs) })?,
            Ast::And { lhs, rhs, .. } => {
                here(lhs).and_then(|left| if is_true(&left) { here(rhs) } else { Ok(left) })?
            }
            Ast::Not { node, .. } => (!is_true(&here(node)?)).into(),
            Ast::Condition { predicate, then, .. } if is_true(&here(predicate)?) => here(then)?,
            Ast::Comparison { comparator, lhs, rhs, .. } => self.compare(comparator, &here(lhs)?, &here(rhs)?)?,
            Ast::ObjectValues { node, .. } => match here(node)? {
                map if map.kind() == ValueKind::Map => self.values(&map)?,
                _ => null,
            },
            Ast::Projection { lhs, rhs, .. } => self.gather(&here(lhs)?, |item| {
                Ok(Vec::from_iter(Some(self.eval(rhs, item)?).filter(|result| !result.is_none())))
            })?,
            Ast::Flatten { node, .. } => {
                self.gather(
                    &here(node)?,
                    |item| {
                        if is_list(item) { items(self.state, item) } else { Ok(vec![item.clone()]) }
                    },
                )?
            }
            Ast::MultiList { elements, .. } if !data.is_none() => {
                elements.iter().map(here).collect::<Result<_, _>>()?
            }
            Ast::MultiHash { elements, .. } if !data.is_none() => {
                let pairs = elements.iter().map(|pair| Ok((pair.key.as_str(), here(&pair.value)?)));
                Value::from_pairs(pairs.collect::<Result<Vec<_>, Error>>()?)
            }
            Ast::Function { name, args, .. } => self.call(name, args, data)?,
            _ => null,
        })
    }

    /// All that `each` makes of the items, or null if this is no list.
    fn gather(&self, list: &Value, each: impl Fn(&Value) -> Result<Vec<Value>, Error>) -> Result<Value, Error> {
        if !is_list(list) {
            return Ok(().into());
        }
        Ok(items(self.state, list)?.iter().map(each).collect::<Result<Vec<_>, _>>()?.concat().into())
    }

    fn values(&self, map: &Value) -> Result<Value, Error> {
        self.state.consume_fuel(map.len().unwrap_or_default() as u64)?;
        Ok(entries("json_query", map)?.into_iter().map(|(_, value)| value).collect())
    }

    fn slice(&self, list: &Value, start: Option<i32>, stop: Option<i32>, step: i32) -> Result<Value, Error> {
        let all = items(self.state, list)?;
        let length = all.len() as i64;
        let (low, high) = if step < 0 { (-1, length - 1) } else { (0, length) };
        let place = |at: i32| (i64::from(at) + if at < 0 { length } else { 0 }).clamp(low, high);
        let (from, to) = if step < 0 { (high, low) } else { (low, high) };
        let (from, to) = (start.map_or(from, place), stop.map_or(to, place));
        let positions: Vec<_> = match step {
            0 => return Err(invalid("the step of a slice cannot be 0")),
            1.. => (from..to).collect(),
            _ => (to + 1..=from).rev().collect(),
        };
        Ok(positions.into_iter().step_by(step.unsigned_abs() as usize).map(|at| all[at as usize].clone()).collect())
    }

    fn compare(&self, comparator: &Comparator, left: &Value, right: &Value) -> Result<Value, Error> {
        check(self.state, left, 0).and_then(|()| check(self.state, right, 0))?;
        let is_alike = left.kind() == right.kind() || (is_list(left) && is_list(right));
        Ok(match comparator {
            Comparator::Equal => is_alike && left == right,
            Comparator::NotEqual => !is_alike || left != right,
            _ if !is_alike || !matches!(left.kind(), ValueKind::Number | ValueKind::String) => return Ok(().into()),
            Comparator::LessThan => left < right,
            Comparator::LessThanEqual => left <= right,
            Comparator::GreaterThan => left > right,
            Comparator::GreaterThanEqual => left >= right,
        }
        .into())
    }

    fn call(&self, name: &str, arguments: &[Ast], data: &Value) -> Result<Value, Error> {
        if let ("map", [Ast::Expref { ast, .. }, list])
        | ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) = (name, arguments)
        {
            return self.call_with_key(name, &self.eval(list, data)?, ast);
        }
        let values = arguments.iter().map(|argument| self.eval(argument, data)).collect::<Result<Vec<_>, _>>()?;
        match (name, &values[..]) {
            ("keys", [map]) if map.kind() == ValueKind::Map => return Ok(items(self.state, map)?.into()),
            ("values", [map]) => return self.values(map),
            ("length", [all]) if is_collection(all) => return Ok(items(self.state, all)?.len().into()),
            ("reverse", [list]) if is_list(list) => return self.slice(list, None, None, -1),
            ("not_null", [_, ..]) => return Ok(values.into_iter().find(|it| !it.is_none()).unwrap_or(().into())),
            _ => values.iter().try_for_each(|value| check(self.state, value, 0))?,
        }
        match (name, &values[..]) {
            ("merge", _) => {
                let maps = values.iter().map(|map| entries("merge", map)).collect::<Result<Vec<_>, _>>()?;
                return Ok(Value::from_pairs(maps.concat()));
            }
            ("join", [glue, list]) => {
                pay_for_text(self.state, glue.len().unwrap_or(0).saturating_mul(list.len().unwrap_or(0)))?
            }
            _ => {}
        }
        let function =
            DEFAULT_RUNTIME.get_function(name).ok_or_else(|| invalid(format!("JMESPath has no function `{name}`")))?;
        let values = values.iter().map(to_json).collect::<Result<Vec<_>, _>>()?;
        let result =
            from_json(&*function.evaluate(&values, &mut Context::new("", &DEFAULT_RUNTIME)).map_err(refusal)?)?;
        // The crate computes these in floating point.
        let whole = matches!(name, "sum" | "abs" | "ceil" | "floor").then(|| i64::try_from(result.clone()).ok());
        Ok(whole.flatten().map_or(result, Value::from))
    }

    fn call_with_key(&self, name: &str, list: &Value, key: &Ast) -> Result<Value, Error> {
        if !is_list(list) {
            return Err(invalid(format!("`{name}` in `json_query` needs a list")));
        }
        let keyed = items(self.state, list)?.into_iter().map(|item| Ok((self.eval(key, &item)?, item)));
        let mut keyed = keyed.collect::<Result<Vec<_>, Error>>()?;
        if name == "map" {
            return Ok(keyed.into_iter().map(|(key, _)| key).collect());
        }
        if ![ValueKind::Number, ValueKind::String].iter().any(|kind| keyed.iter().all(|(key, _)| key.kind() == *kind)) {
            return Err(invalid(format!("`{name}` in `json_query` needs keys that are all numbers or all text")));
        }
        keyed.sort_by(|(a, _), (b, _)| if name == "max_by" { b.cmp(a) } else { a.cmp(b) });
        let mut sorted = keyed.into_iter().map(|(_, item)| item);
        Ok(if name == "sort_by" { sorted.collect() } else { sorted.next().unwrap_or(().into()) })
    }
}
