//! Rewrites a template where Ansible reads Jinja differently from the engine.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::mutable;

const STRING: &str = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;
const STEP: &str = r"\.\w+|\[(?:[^\[\]]|\[[^\[\]]*\])*\]";
const GUARD: &str = r"\s*\|\s*(?:default|d)\b|\s+is\s+(?:not\s+)?(?:un)?defined\b";

struct Syntax {
    /// A `set` with its name and its value.
    assignment: Regex,
    /// Also matches strings and unguarded paths, so that the search never starts inside one.
    path: Regex,
    step: Regex,
}

static SYNTAX: LazyLock<Option<Syntax>> = LazyLock::new(|| {
    Some(Syntax {
        assignment: Regex::new(r"(?s)^(\{%[-+]?\s*)set\s+(\w+)(?:\.(\w+))?\s*=(.*?)([-+]?%\})$").ok()?,
        path: Regex::new(&format!(r"{STRING}|(?P<name>\.?\w+)(?P<steps>(?:{STEP})*)(?P<guard>{GUARD})?")).ok()?,
        step: Regex::new(STEP).ok()?,
    })
});

/// Ansible reads a backslash inside `{{ }}` as itself, so that `'\1'` reaches `regex_replace` unharmed.
pub(super) fn with_literal_backslashes(template: &str) -> Cow<'_, str> {
    if !template.contains('\\') {
        return template.into();
    }
    rewrite_tags(template, |tag| if tag.starts_with("{{") { tag.replace('\\', r"\\") } else { tag.into() }).into()
}

/// Routes each `set` through [`mutable`], if the template changes a list, a mapping or a namespace.
pub(super) fn with_changeable_values(template: &str) -> Cow<'_, str> {
    let changes = |name: &str| mutable::METHODS.iter().any(|method| template.contains(&format!("{name}.{method}(")));
    let is_needed = template.contains("{%") && (template.contains("namespace") || changes(""));
    let Some(syntax) = is_needed.then(|| SYNTAX.as_ref()).flatten() else { return template.into() };
    let rewrite = |set: &Captures<'_>| {
        let (open, name, value, close) = (&set[1], &set[2], &set[4], &set[5]);
        let field = set.get(3).map(|field| field.as_str());
        let thaw = if changes(field.unwrap_or(name)) { mutable::THAW_OR_COPY } else { mutable::THAW };
        match field {
            Some(field) => format!("{open}do {name}.{}('{field}', {thaw}(({value}))) {close}", mutable::ASSIGN),
            None => format!("{open}set {name} = {thaw}(({value})) {close}"),
        }
    };
    rewrite_tags(template, |tag| syntax.assignment.replace(tag, rewrite).into_owned()).into()
}

/// Replaces each `{{ }}` and `{% %}`, and leaves comments and raw blocks alone.
fn rewrite_tags(template: &str, rewrite: impl Fn(&str) -> String) -> String {
    let (mut result, mut rest) = (String::new(), template);
    while let Some(start) = rest.as_bytes().windows(2).position(|pair| matches!(pair, [b'{', b'{' | b'%' | b'#'])) {
        let (before, from) = rest.split_at(start);
        let Some(length) = tag_length(from) else { break };
        let (tag, after) = from.split_at(length);
        let is_raw = tag.starts_with("{%") && tag.trim_matches(|c: char| !c.is_alphanumeric()) == "raw";
        let (raw, after) = after.split_at(if is_raw { after.find("endraw").unwrap_or(after.len()) } else { 0 });
        result.extend([before, &if tag.starts_with("{#") { tag.into() } else { rewrite(tag) }, raw]);
        rest = after;
    }
    result + rest
}

/// The length of the tag that `text` starts with. Its end is outside strings and outside the braces of mappings.
fn tag_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    if bytes[1] == b'#' {
        return text[2..].find("#}").map(|at| at + 4);
    }
    let end = if bytes[1] == b'{' { b"}}" } else { b"%}" };
    let (mut quote, mut depth, mut escaped) = (None, 0_usize, false);
    for (at, byte) in bytes.iter().enumerate().skip(2) {
        match (byte, quote) {
            _ if escaped => escaped = false,
            (b'\\', Some(_)) => escaped = true,
            (_, Some(open)) => quote = quote.filter(|_| byte != open),
            (b'"' | b'\'', _) => quote = Some(byte),
            _ if depth == 0 && bytes[at..].starts_with(end) => return Some(at + 2),
            (b'{', _) => depth += 1,
            (b'}', _) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// Lets `a.b.c | default(1)` and `a.b.c is defined` work when `a` or `b` is missing, if the template has such a path.
///
/// The engine can either chain undefined values or be strict about them, and Ansible does both. So the engine stays
/// strict, and just these paths are made to pass through an empty mapping.
pub(super) fn with_optional_paths(template: &str) -> Option<String> {
    let syntax = SYNTAX.as_ref()?;
    let rewrite_path = |path: &Captures<'_>| match (path.name("name"), path.name("guard")) {
        (Some(name), Some(guard)) if !name.as_str().starts_with('.') => {
            let steps: Vec<_> = syntax.step.find_iter(&path["steps"]).map(|step| step.as_str()).collect();
            let rest: String = steps.iter().flat_map(|step| ["|default(dict()))", step]).collect();
            format!("{}{}{rest}{}", "(".repeat(steps.len()), name.as_str(), guard.as_str())
        }
        _ => path[0].to_string(),
    };
    let rewritten = rewrite_tags(template, |tag| syntax.path.replace_all(tag, rewrite_path).into_owned());
    (rewritten != template).then_some(rewritten)
}
