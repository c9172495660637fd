//! Writes what cloud-init reads. It is JSON, which is YAML, so text stays text.

use glebe_core::ExposeSecret;
use serde_json::{Map, Value, json};

use crate::CloudInit;

/// JSON, but for the characters that it leaves bare and YAML refuses or takes for the end of a line.
pub fn yaml(value: &Value) -> String {
    let escaped = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    format!("{value:#}\n").chars().map(escaped).collect()
}

/// The fields that have a value.
pub fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect::<Map<_, _>>().into()
}

/// The items as texts, unless there are none.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> Option<Value> {
    Some(items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>())
        .filter(|all| !all.is_empty())
        .map(Value::from)
}

/// The text itself. An editor's byte order mark is no part of it, and would hide its first line.
pub fn verbatim(user_data: &str) -> &str {
    user_data.trim_start_matches('\u{feff}')
}

/// cloud-init tells a document's kind by its first line, and ignores one that has none. Here that is cloud-config.
pub fn headed(user_data: &str) -> String {
    const HEADS: [&str; 9] = [
        "#cloud-",
        "#!",
        "#ps1",
        "#include",
        "#part-handler",
        "## template:",
        "content-type:",
        "mime-version:",
        "from ",
    ];
    let user_data = verbatim(user_data);
    let first_line = user_data.trim_start().lines().next().unwrap_or_default().to_ascii_lowercase();
    let head = if HEADS.iter().any(|head| first_line.starts_with(head)) { "" } else { "#cloud-config\n" };
    format!("{head}{user_data}")
}

/// Whether `user_data` is a MIME message, which has headers of its own.
pub fn is_mime(user_data: &str) -> bool {
    let start = user_data.trim_start().to_ascii_lowercase();
    ["content-type:", "mime-version:", "from "].iter().any(|head| start.starts_with(head))
}

/// The cloud-config for the account and the time zone, and for a `hostname` that the platform has no other place for.
pub fn settings(told: &CloudInit, hostname: Option<&str>) -> String {
    let is_root = told.user.as_deref() == Some("root");
    let keys = told.ssh_keys.iter().flat_map(|keys| keys.lines()).map(str::trim).filter(|key| !key.is_empty());
    let settings = object([
        ("user", told.user.as_ref().map(|name| json!({ "name": name }))),
        ("hostname", hostname.map(Value::from)),
        ("disable_root", is_root.then_some(false.into())),
        ("password", told.password.as_ref().map(|password| password.expose_secret().into())),
        ("chpasswd", told.password.as_ref().map(|_| json!({ "expire": false }))),
        ("ssh_authorized_keys", list(keys)),
        ("timezone", told.timezone.as_deref().map(Value::from)),
    ]);
    format!("#cloud-config\n{}", yaml(&settings))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_user_data_without_a_kind_is_given_one() {
        for own in ["#cloud-config\na: 1", "#!/bin/sh", "Content-Type: multipart/mixed", "\n#cloud-config-archive"] {
            assert_eq!(headed(own), own);
        }
        assert_eq!(headed("\u{feff}#!/bin/sh"), "#!/bin/sh");
        assert_eq!(headed("# ours\nruncmd: []"), "#cloud-config\n# ours\nruncmd: []");
    }
}
