//! Rewrites a template where Ansible reads Jinja differently from the engine.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

const STRING: &str = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;
const STEP: &str = r"\.\w+|\[(?:[^\[\]]|\[[^\[\]]*\])*\]";
const GUARD: &str = r"\s*\|\s*(?:default|d)\b|\s+is\s+(?:not\s+)?(?:un)?defined\b";

struct Syntax {
    tag: Regex,
    /// Also matches strings and unguarded paths, so that the search never starts inside one.
    path: Regex,
    step: Regex,
}

static SYNTAX: LazyLock<Option<Syntax>> = LazyLock::new(|| {
    Some(Syntax {
        tag: Regex::new(&format!(r"(?s)\{{[{{%](?:{STRING}|.)*?[}}%]\}}")).ok()?,
        path: Regex::new(&format!(r"{STRING}|(?P<name>\.?\w+)(?P<steps>(?:{STEP})*)(?P<guard>{GUARD})?")).ok()?,
        step: Regex::new(STEP).ok()?,
    })
});

/// Ansible reads a backslash inside `{{ }}` as itself, so that `'\1'` reaches `regex_replace` unharmed.
pub(super) fn with_literal_backslashes(template: &str) -> Cow<'_, str> {
    let Some(syntax) = template.contains('\\').then(|| SYNTAX.as_ref()).flatten() else { return template.into() };
    syntax.tag.replace_all(template, |tag: &Captures<'_>| match &tag[0] {
        expression if expression.starts_with("{{") => expression.replace('\\', r"\\"),
        statement => statement.to_string(),
    })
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
    let rewrite_tag = |tag: &Captures<'_>| syntax.path.replace_all(&tag[0], rewrite_path).into_owned();
    Some(syntax.tag.replace_all(template, rewrite_tag).into_owned()).filter(|rewritten| rewritten != template)
}
