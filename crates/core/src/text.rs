//! Text on its way in and out: the files and values that people type, and the messages that they read.

use std::io;
use std::path::Path;
use std::time::Duration;

use crate::{Error, Result, SecretString};

const MOST_LISTED: usize = 12;

/// Bytes that [`decode`] refuses.
#[derive(Debug, thiserror::Error)]
#[error("line {line} {fault}; save the file as UTF-8")]
pub struct NotText {
    /// What is wrong, as the rest of a sentence.
    pub fault: &'static str,
    /// The text up to the fault, which may hold a password.
    pub before: SecretString,
    line: usize,
}

impl From<NotText> for io::Error {
    fn from(error: NotText) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// The text in a user's file: UTF-8, or what a byte-order mark says, such as the UTF-16 that PowerShell writes.
pub fn decode(bytes: &[u8]) -> std::result::Result<String, NotText> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let (fault, at) = match text.find('\0') {
        // UTF-16 without its mark is valid UTF-8, and would puzzle each parser in another way.
        Some(at) => ("holds a zero byte, so it is not UTF-8 text", at),
        None if is_malformed => ("is not valid UTF-8", text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default()),
        None => return Ok(text.into_owned()),
    };
    Err(NotText { fault, before: text[..at].into(), line: text[..at].split('\n').count() })
}

/// Reads and [decodes](decode) a user's file. As with any I/O error, the caller names the file.
pub fn read(path: &Path) -> io::Result<String> {
    Ok(decode(&std::fs::read(path)?)?)
}

/// Whether a terminal would obey the character rather than show it. Newlines and tabs are left for layout.
fn steers_terminal(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // The marks, separators, overrides and isolates of bidirectional text.
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

/// With U+FFFD for each character by which a platform's text could steer a terminal, or reorder what it shows.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(steers_terminal, "\u{fffd}")
}

/// Like [`printable`], but with escapes such as `\u202e`, so that JSON still holds the same data.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_terminal(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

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
    fn each_way_of_saving_gives_the_same_text() {
        let clean = "Zürich \u{1f5a5} \u{fffd}\r\n";
        let marked = format!("\u{feff}{clean}");
        let cases: [(&str, Vec<u8>); 4] = [
            ("UTF-8", clean.into()),
            ("UTF-8 with a mark", marked.clone().into()),
            ("UTF-16LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("UTF-16BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ];
        for (case, bytes) in cases {
            assert_eq!(decode(&bytes).unwrap(), clean, "{case}");
        }
    }

    #[test]
    fn what_is_not_text_is_refused_by_its_line_and_never_quoted() {
        let cases: [(&str, &[u8], &str); 3] = [
            ("Latin-1", b"s3cret\nZ\xfcrich", "line 2 is not valid UTF-8"),
            ("UTF-16 that is cut short", b"\xff\xfea\0\n\0b", "line 2 is not valid"),
            ("UTF-16 without a mark", b"a\0b\0", "line 1 holds a zero byte"),
        ];
        for (case, bytes, start) in cases {
            let error = decode(bytes).unwrap_err();
            assert!(error.to_string().starts_with(start) && !format!("{error:?}").contains("s3cret"), "{case}");
        }
    }

    #[test]
    fn only_what_steers_a_terminal_is_hidden() {
        let cases = [
            ("escape", "\u{1b}[2J", "\u{fffd}[2J", r"\u001b[2J"),
            ("C1", "\u{9b}2J", "\u{fffd}2J", r"\u009b2J"),
            ("overwriting", "a\rb\u{7f}", "a\u{fffd}b\u{fffd}", r"a\u000db\u007f"),
            ("direction", "\u{202e}\u{2066}\u{200f}", "\u{fffd}\u{fffd}\u{fffd}", r"\u202e\u2066\u200f"),
            ("layout", "a\tb\r\nc", "a\tb\nc", "a\tb\\u000d\nc"),
            ("other scripts", "ВМ 主机 שלום", "ВМ 主机 שלום", "ВМ 主机 שלום"),
        ];
        for (case, text, shown, with_escapes) in cases {
            assert_eq!([printable(text), escaped(text)], [shown, with_escapes], "{case}");
        }
    }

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
