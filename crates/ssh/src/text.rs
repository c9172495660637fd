//! Small jobs on text: OpenSSH's `~` and `%` tokens, and making a peer's words fit for a message.

use std::path::{Path, PathBuf};

const LONGEST_EXCERPT: usize = 400;

/// Replaces a leading `~`.
pub(crate) fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

/// Replaces `%%` and each `%x` that `tokens` has a value for.
pub(crate) fn expand_tokens(text: &str, tokens: &[(char, &str)]) -> String {
    let mut expanded = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let token = tokens.iter().chain(&[('%', "%")]).find(|(token, _)| c == '%' && chars.peek() == Some(token));
        match token {
            Some((_, value)) => {
                expanded.push_str(value);
                chars.next();
            }
            None => expanded.push(c),
        }
    }
    expanded
}

/// The start of what another program said, on one line and without control characters.
pub(crate) fn excerpt(said: &[u8]) -> String {
    let said = String::from_utf8_lossy(said);
    let lines: Vec<_> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("; ").chars().filter(|c| !c.is_control()).take(LONGEST_EXCERPT).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_expanded_once() {
        assert_eq!(expand_tokens("%h:%p %%h %z 5%", &[('h', "fe80::1%p"), ('p', "22")]), "fe80::1%p:22 %h %z 5%");
    }

    #[test]
    fn an_excerpt_is_one_short_plain_line() {
        assert_eq!(excerpt(b"\r\n one\x1b\r\n\ntwo\n"), "one; two");
        assert_eq!(excerpt(&[b'x'; 1000]).len(), LONGEST_EXCERPT);
    }
}
