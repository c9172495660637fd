//! Chooses what a diagnostic shows of a file: one line, without its secrets.
//!
//! The line may be one that did not parse, so this works on the text alone and masks too much rather than too little.

use std::ops::Range;

use crate::Origin;

const MASK: &str = "********";
const SECRET_WORDS: [&str; 4] = ["pass", "secret", "token", "communit"];
/// How much of a long line is kept on each side of the place.
const CONTEXT_BYTES: usize = 200;

/// A line that is safe to show, and the part of it to underline.
pub(crate) struct Excerpt {
    pub text: String,
    pub span: Range<usize>,
}

impl Excerpt {
    pub fn of(origin: &Origin) -> Option<Self> {
        let (before, rest) = origin.source().text.split_at(origin.line_start());
        let line = rest.split('\n').next().unwrap_or_default();
        if origin.source().secret || line.trim().is_empty() || continues_a_secret(before, line) {
            return None;
        }
        let span = [origin.span().start, origin.span().end].map(|offset| (offset - before.len()).min(line.len()));
        let (mut text, mut shown, mut copied) = (String::new(), span, 0);
        for secret in secrets(line) {
            text.push_str(&line[copied..secret.start]);
            let mask = text.len()..text.len() + MASK.len();
            text.push_str(MASK);
            copied = secret.end;
            for (side, inside) in [mask.start, mask.end].into_iter().enumerate() {
                if span[side] > secret.start {
                    shown[side] = span[side].checked_sub(secret.end).map_or(inside, |past| mask.end + past);
                }
            }
        }
        text.push_str(&line[copied..]);
        let from = text.floor_char_boundary(shown[0].saturating_sub(CONTEXT_BYTES));
        let to = text.floor_char_boundary(shown[0] + CONTEXT_BYTES);
        Some(Self { text: text[from..to].into(), span: shown[0] - from..shown[1].min(to) - from })
    }
}

/// Whether an excerpt would hide the text at `origin`.
pub(crate) fn is_masked(origin: &Origin) -> bool {
    Excerpt::of(origin).is_none_or(|excerpt| excerpt.text[excerpt.span.start..].starts_with(MASK))
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn names_a_secret(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|part| word.contains(part))
}

/// Whether `line` is indented under a password-like key, as the text of `password: |` is.
fn continues_a_secret(before: &str, line: &str) -> bool {
    // YAML lets a list stand in the same column as its key, so a dash counts as half a step inwards.
    let indent =
        |line: &str| 2 * (line.len() - line.trim_start().len()) + usize::from(line.trim_start().starts_with('-'));
    let own = indent(line);
    let mut earlier = before.lines().rev().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    earlier
        .find(|candidate| indent(candidate) < own)
        .and_then(|parent| parent.split([':', '=']).next())
        .is_some_and(names_a_secret)
}

/// Where the values of password-like keys are, from left to right.
fn secrets(line: &str) -> Vec<Range<usize>> {
    let (mut found, mut at, mut leads_the_line) = (Vec::new(), 0, true);
    while let Some(skipped) = line[at..].find(is_word_character) {
        let start = at + skipped;
        at = line[start..].find(|c| !is_word_character(c)).map_or(line.len(), |length| start + length);
        let is_first_word = std::mem::take(&mut leads_the_line);
        if !names_a_secret(&line[start..at]) {
            continue;
        }
        let after_key = line[at..].trim_start_matches(['"', '\'']).trim_start();
        let value = after_key.strip_prefix([':', '=']).unwrap_or(after_key).trim_start();
        let length = match after_key.chars().next() {
            _ if is_first_word => value.len(),
            Some('=') => value_length(value, char::is_whitespace),
            Some(':') if line[..start].contains('{') => value_length(value, |c| matches!(c, ',' | '}')),
            Some(':') => value.len(),
            _ => 0,
        };
        if length > 0 {
            let value_start = line.len() - value.len();
            at = value_start + length;
            found.push(value_start..at);
        }
    }
    found
}

/// The length up to the first character that `ends` a value outside quotes and brackets.
fn value_length(text: &str, ends: impl Fn(char) -> bool) -> usize {
    let (mut quote, mut depth, mut escaped) = (None, 0_usize, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '"' | '\'' => quote = Some(c),
            _ if depth == 0 && ends(c) => return at,
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text.len()
}
