//! Ansible's filters and tests for regular expressions, with Python's way of naming groups in a replacement.

use minijinja::value::{Kwargs, Rest, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, State, Value};
use regex_lite::{Captures, Regex, RegexBuilder};

use super::doubt::Doubt;
use super::environment::invalid;
use super::scope::HostScope;
use super::toolkit::{BUILTIN, add_filters, add_tests};

pub(super) fn register(environment: &mut Environment<'static>) {
    let filters = [
        ("regex_escape", Value::from_function(|text: &str| regex_lite::escape(text).replace(' ', r"\ "))),
        ("regex_findall", Value::from_function(find_all)),
        ("regex_replace", Value::from_function(replace)),
        ("regex_search", Value::from_function(search)),
    ];
    add_filters(environment, BUILTIN, filters);
    let test = |anchored: bool| {
        Value::from_function(move |state: &State, text: String, pattern: &str, options: Kwargs| {
            let found = compile(state, pattern, &text, &options)?.find(&text);
            Ok::<_, Error>(found.is_some_and(|found| !anchored || found.start() == 0))
        })
    };
    add_tests(environment, BUILTIN, [("match", test(true)), ("search", test(false)), ("regex", test(false))]);
}

/// Compiles `pattern`, and pays for running it over `text`.
fn compile(state: &State, pattern: &str, text: &str, options: &Kwargs) -> Result<Regex, Error> {
    let flag = |name| options.get::<Option<bool>>(name).map(Option::unwrap_or_default);
    let regex = RegexBuilder::new(pattern).case_insensitive(flag("ignorecase")?).multi_line(flag("multiline")?).build();
    options.assert_all_used()?;
    if text.ends_with('\n') && pattern.contains('$') && !flag("multiline")? && !pattern.contains("(?m") {
        HostScope::evaluation(state)?.doubt(Doubt::FinalNewline);
    }
    state.consume_fuel(4 + (pattern.len() as u64 + 1) * text.len() as u64 / 64)?;
    regex.map_err(|error| invalid(format!("the regular expression is not valid: {error}")))
}

/// Every match. As in Python, an empty one may directly follow another, so `(.*)` matches twice.
fn matches<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = Captures<'a>> {
    std::iter::successors(regex.captures(text), move |earlier| {
        let found = earlier.get(0)?;
        let skipped = if found.is_empty() { text[found.end()..].chars().next()?.len_utf8() } else { 0 };
        regex.captures_at(text, found.end() + skipped)
    })
}

/// Fills in `\1` and `\g<name>`.
fn expand(replacement: &str, captures: &Captures<'_>) -> Result<String, Error> {
    let (mut text, mut rest) = (String::new(), replacement);
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        let digits = escape.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let named = escape.strip_prefix("g<").and_then(|named| named.split_once('>'));
        if let Some((group, after)) = named.or((digits > 0).then(|| escape.split_at(digits))) {
            let found = match group.parse() {
                Ok(number) if number >= captures.len() => return Err(invalid(format!("there is no group {number}"))),
                Ok(number) => captures.get(number),
                Err(_) => captures.name(group),
            };
            text.push_str(found.map_or("", |found| found.as_str()));
            rest = after;
        } else {
            let (c, length) = match escape.chars().next() {
                Some('n') => ('\n', 1),
                Some('t') => ('\t', 1),
                other => ('\\', usize::from(other == Some('\\'))),
            };
            text.push(c);
            rest = &escape[length..];
        }
    }
    Ok(text + rest)
}

fn replace(state: &State, text: String, pattern: &str, with: Option<String>, options: Kwargs) -> Result<String, Error> {
    let count = options.get::<Option<usize>>("count")?.filter(|count| *count > 0).unwrap_or(usize::MAX);
    let (mut result, mut copied) = (String::new(), 0);
    for captures in matches(&compile(state, pattern, &text, &options)?, &text).take(count) {
        let Some(found) = captures.get(0) else { continue };
        let with = with.as_deref().unwrap_or_default();
        state.consume_fuel(1 + (with.len() + with.matches('\\').count() * found.len()) as u64 / 64)?;
        result.push_str(&text[copied..found.start()]);
        result.push_str(&expand(with, &captures)?);
        copied = found.end();
    }
    Ok(result + &text[copied..])
}

fn search(state: &State, text: String, pattern: &str, rest: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let rest = rest.into_values();
    let (groups, options): (&[Value], Kwargs) = from_args(&rest)?;
    match compile(state, pattern, &text, &options)?.captures(&text) {
        None => Ok(().into()),
        Some(captures) if groups.is_empty() => Ok(captures[0].into()),
        Some(captures) => groups.iter().map(|name| group(&name.to_string(), &captures)).collect(),
    }
}

/// The text of `\1` or `\g<name>`, or null if that group took no part in the match.
fn group(mention: &str, captures: &Captures<'_>) -> Result<Value, Error> {
    let name = mention.strip_prefix(r"\g<").and_then(|rest| rest.strip_suffix('>')).or(mention.strip_prefix('\\'));
    let found = match name.map(|name| name.parse().map_err(|_| name)) {
        Some(Ok(number)) if number < captures.len() => captures.get(number),
        Some(Err(name)) if mention.ends_with('>') => captures.name(name),
        _ => return Err(invalid(format!("there is no group `{mention}`"))),
    };
    Ok(found.map(|found| found.as_str()).into())
}

fn find_all(state: &State, text: String, pattern: &str, options: Kwargs) -> Result<Value, Error> {
    let item = |captures: Captures<'_>| {
        let group = |number| Value::from(captures.get(number).map_or("", |found| found.as_str()));
        match captures.len() {
            count @ (1 | 2) => group(count - 1),
            count => (1..count).map(group).collect(),
        }
    };
    Ok(matches(&compile(state, pattern, &text, &options)?, &text).map(item).collect())
}
