//! Small pieces of the messages that people read and the values that they type.

use std::time::Duration;

use crate::{Error, Result};

const MOST_LISTED: usize = 12;

/// Quotes and joins names, as in `` `a`, `b` and 30 more``.
pub fn quoted_list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match names.split_at_checked(MOST_LISTED) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// With its first letter in upper case.
pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// A sentence that offers the names closest to `typed`, or all of them if none is close.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known: Vec<_> = known.into_iter().collect();
    known.sort_unstable();
    known.dedup();
    let typed = typed.to_lowercase();
    // The first measure favours a common start, and the second forgives one slip in a short name.
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::jaro_winkler(&typed, &name).max(if strsim::osa_distance(&typed, &name) <= 1 { 0.9 } else { 0.0 })
    };
    let mut near: Vec<_> = known.iter().map(|name| (likeness(name), *name)).filter(|(score, _)| *score > 0.8).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    match (near.as_slice(), known.as_slice()) {
        ([], []) => "There are none.".into(),
        ([], known) => format!("The choices are {}.", quoted_list(known)),
        (near, _) => {
            let names: Vec<_> = near.iter().take(3).map(|(_, name)| format!("`{name}`")).collect();
            format!("Did you mean {}?", names.join(" or "))
        }
    }
}

/// Names a character that comes with text pasted from a page or a word processor, and is hard to tell from the right one.
pub fn lookalike_in(line: &str) -> Option<&'static str> {
    line.chars().find_map(|character| match character {
        '\u{a0}' => Some("The line has a no-break space (U+00A0). Use an ordinary space."),
        '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}' => Some("The line has curly quotes. Use straight ones."),
        _ => None,
    })
}

/// Reads a time limit such as `90s`, `10m` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    humantime::parse_duration(text.trim()).ok().filter(|duration| !duration.is_zero()).ok_or_else(|| {
        Error::invalid(format!("`{text}` is not a length of time such as \"90s\", \"10m\" or \"1h30m\""))
    })
}

/// Prints a duration in the form that [`parse_duration`] reads.
pub fn format_duration(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggestions_prefer_near_names() {
        assert_eq!(suggest("default", ["Edge", "Default"]), "Did you mean `Default`?");
        assert_eq!(suggest("xyz", ["Edge", "Default", "Edge"]), "The choices are `Default`, `Edge`.");
        assert_eq!(suggest("xyz", []), "There are none.");
    }

    #[test]
    fn long_lists_are_cut() {
        assert!(quoted_list((0..15).map(|n| n.to_string())).ends_with("`11` and 3 more"));
    }

    #[test]
    fn time_limits_need_a_unit_and_a_length() {
        assert_eq!(parse_duration("1h30m").unwrap(), Duration::from_secs(5400));
        for text in ["10", "0s", "soon", ""] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
