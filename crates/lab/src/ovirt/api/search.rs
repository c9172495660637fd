//! The engine's search language: conditions joined by `and` and `or`, then `sortby`, then `page`.
//!
//! The trap: a syntax error or an unknown field is not an error. It finds nothing.

use super::Parameters;
use crate::ovirt::failure::{Failure, Result};
use crate::ovirt::wire::parse_id;

/// A searchable field: its name, and the values that an entity has for it.
pub type Field<'a, T> = (&'static str, &'a dyn Fn(&T) -> Vec<String>);

/// The same as [`select`], where the engine intersects a search with what the caller may see. It forgets `max` for
/// that search, so that every page but the first is empty.
pub fn select_visible<'a, T>(
    entities: impl IntoIterator<Item = &'a T>,
    fields: &[Field<T>],
    parameters: &Parameters,
) -> Result<Vec<&'a T>> {
    let search = Search::parse(parameters.query.get("search").unwrap_or_default().trim(), fields);
    if search.is_some_and(|search| search.page > 1) { Ok(Vec::new()) } else { select(entities, fields, parameters) }
}

/// The entities that `search` and `max` select, in the order of `sortby` or else as given.
pub fn select<'a, T>(
    entities: impl IntoIterator<Item = &'a T>,
    fields: &[Field<T>],
    parameters: &Parameters,
) -> Result<Vec<&'a T>> {
    let text = parameters.query.get("search").unwrap_or_default().trim();
    if !text.is_empty() && !text.contains([' ', '=', '<', '>']) {
        return Err(Failure::not_emulated("free-text search"));
    }
    let Some(search) = Search::parse(text, fields) else { return Ok(Vec::new()) };
    let is_malformed = |condition: &Condition<T>| condition.field.0 == "id" && parse_id(condition.value).is_none();
    if search.alternatives.iter().flatten().any(is_malformed) {
        return Err(database_error());
    }
    let case_sensitive = parameters.is_true("case_sensitive");
    let matches = |entity: &&T| {
        search.alternatives.iter().any(|all| all.iter().all(|condition| condition.holds(entity, case_sensitive)))
    };
    let mut found: Vec<_> = entities.into_iter().filter(matches).collect();
    if let Some(((_, values), descending)) = search.sort {
        found.sort_by_cached_key(|entity| values(entity));
        if descending {
            found.reverse();
        }
    }
    let max = parameters.number("max").unwrap_or(usize::MAX);
    Ok(found.into_iter().skip(max.saturating_mul(search.page - 1)).take(max).collect())
}

/// A search that parses can still make SQL that the database refuses.
pub fn database_error() -> Failure {
    let detail = "statementcallback; bad sql grammar; nested exception is org.postgresql.util.psqlexception".to_owned();
    Failure::Fault { status: 400, reason: "Operation Failed", detail }
}

struct Search<'a, T> {
    /// `and` binds tighter than `or`.
    alternatives: Vec<Vec<Condition<'a, T>>>,
    sort: Option<(Field<'a, T>, bool)>,
    page: usize,
}

struct Condition<'a, T> {
    field: Field<'a, T>,
    operator: &'a str,
    value: &'a str,
}

impl<'a, T> Search<'a, T> {
    fn parse(text: &'a str, fields: &[Field<'a, T>]) -> Option<Self> {
        let field = |name: &str| fields.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).copied();
        let mut input = Scanner(text);
        let mut alternatives = vec![Vec::new()];
        let mut expects_condition = !(text.is_empty() || input.is_at("sortby") || input.is_at("page"));
        while expects_condition {
            let condition =
                Condition { field: field(input.word())?, operator: input.operator()?, value: input.value()? };
            alternatives.last_mut()?.push(condition);
            if input.keyword("or") {
                alternatives.push(Vec::new());
            } else {
                expects_condition = input.keyword("and");
            }
        }
        let mut sort = None;
        if input.keyword("sortby") {
            let field = field(input.word())?;
            // A page can follow only a direction.
            if input.is_at("page") {
                return None;
            }
            sort = Some((field, !input.keyword("asc") && input.keyword("desc")));
        }
        let page = if input.keyword("page") { input.word().parse().ok().filter(|&page| page > 0)? } else { 1 };
        input.0.trim().is_empty().then_some(Self { alternatives, sort, page })
    }
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.0.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        self.0 = rest;
        taken
    }

    fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_alphanumeric() || c == '_' || c == '.')
    }

    fn is_at(mut self, keyword: &str) -> bool {
        self.word().eq_ignore_ascii_case(keyword)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let found = self.is_at(keyword);
        if found {
            self.word();
        }
        found
    }

    fn operator(&mut self) -> Option<&'a str> {
        Some(self.take_while(|c| "!=<>".contains(c))).filter(|operator| ["=", "!=", "<", ">"].contains(operator))
    }

    fn value(&mut self) -> Option<&'a str> {
        let Some(quoted) = self.0.trim_start().strip_prefix('"') else {
            return Some(self.take_while(|c| !c.is_whitespace()));
        };
        let (value, rest) = quoted.split_once('"')?;
        self.0 = rest;
        Some(value)
    }
}

impl<T> Condition<'_, T> {
    fn holds(&self, entity: &T, case_sensitive: bool) -> bool {
        let values = self.field.1(entity);
        if let "<" | ">" = self.operator {
            let order = |value: &String| Some(value.parse::<i64>().ok()?.cmp(&self.value.parse().ok()?));
            let mut orders = values.iter().filter_map(order);
            return orders.any(|order| if self.operator == "<" { order.is_lt() } else { order.is_gt() });
        }
        let equal = match self.value {
            "" | "null" => values.iter().all(String::is_empty),
            pattern if case_sensitive => values.iter().any(|value| like(pattern, value)),
            pattern => values.iter().any(|value| like(&pattern.to_lowercase(), &value.to_lowercase())),
        };
        equal == (self.operator == "=")
    }
}

/// SQL's `LIKE`, with `*` and `%` as wildcards and `_` literal.
fn like(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split(['*', '%']);
    let Some(mut rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}
