//! Selects hosts by the patterns of `ansible --limit`.
//!
//! As in Ansible, the order of terms does not matter: plain terms add up, then `&` narrows, then `!` removes.

use std::collections::HashSet;
use std::net::Ipv6Addr;
use std::path::Path;

use glebe_core::text::suggest;
use regex_lite::Regex;

use crate::roster::Roster;
use crate::{Diagnostic, file};

pub(crate) fn select(roster: &Roster, pattern: &str) -> Result<Vec<usize>, Diagnostic> {
    let mut terms = Vec::new();
    for term in split(pattern) {
        match term.strip_prefix('@') {
            Some(path) => terms.extend(terms_in_file(Path::new(path))?),
            None => terms.push(term.to_string()),
        }
    }
    if terms.is_empty() {
        // An empty shell variable must not stand for every host.
        return Err(Diagnostic::error("the host pattern is empty").with_hint("`all` selects every host."));
    }
    let (mut added, mut filters) = (None::<HashSet<usize>>, Vec::new());
    for term in &terms {
        match term.strip_prefix(['&', '!']).filter(|_| !roster.hosts.contains_key(term.as_str())) {
            Some(rest) => filters.push((term.starts_with('&'), HashSet::<_>::from_iter(matches(roster, rest)?))),
            None => added.get_or_insert_default().extend(matches(roster, term)?),
        }
    }
    let mut hosts = added.map_or_else(|| (0..roster.hosts.len()).collect(), Vec::from_iter);
    hosts.retain(|host| filters.iter().all(|(wanted, hosts)| hosts.contains(host) == *wanted));
    Ok(hosts)
}

fn terms_in_file(path: &Path) -> Result<Vec<String>, Diagnostic> {
    let source = file::read_plain(path)?;
    let terms: Vec<_> = source.text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect();
    if terms.is_empty() { Err(Diagnostic::error(format!("`{}` names no hosts", path.display()))) } else { Ok(terms) }
}

/// Splits at commas or, if there is none, at the colons and spaces outside brackets.
fn split(pattern: &str) -> Vec<&str> {
    let mut in_brackets = false;
    let separates = |c: char| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        !in_brackets && (c == ':' || c.is_whitespace())
    };
    let terms: Vec<_> = if pattern.contains(',') || pattern.starts_with('@') || pattern.parse::<Ipv6Addr>().is_ok() {
        pattern.split(',').collect()
    } else {
        pattern.split(separates).collect()
    };
    terms.into_iter().map(str::trim).filter(|term| !term.is_empty()).collect()
}

fn matches(roster: &Roster, term: &str) -> Result<Vec<usize>, Diagnostic> {
    if let Some(host) = roster.hosts.get_index_of(term) {
        return Ok(vec![host]);
    }
    let (name, subscript) = split_subscript(term).map_or((term, None), |(name, range)| (name, Some(range)));
    let (groups, hosts): (Vec<_>, Vec<_>) = match expression(name)? {
        Some(regex) => (
            (0..roster.groups.len()).filter(|group| regex.is_match(roster.group_name(*group))).collect(),
            (0..roster.hosts.len()).filter(|host| regex.is_match(roster.host_name(*host))).collect(),
        ),
        None => (Vec::from_iter(roster.groups.get_index_of(name)), Vec::from_iter(roster.hosts.get_index_of(name))),
    };
    if groups.is_empty() && hosts.is_empty() {
        let names = roster.groups.keys().chain(roster.hosts.keys()).map(|name| &**name);
        return Err(Diagnostic::error(format!("`{name}` matches no host or group")).with_hint(suggest(name, names)));
    }
    let found: Vec<_> = groups.iter().flat_map(|group| roster.members(*group)).copied().chain(hosts).collect();
    let Some((first, last)) = subscript else { return Ok(found) };
    let position = |index: isize| if index < 0 { found.len().checked_add_signed(index) } else { index.try_into().ok() };
    let part =
        position(first).zip(position(last)).and_then(|(first, last)| found.get(first..found.len().min(last + 1)));
    part.filter(|part| !part.is_empty()).map(<[usize]>::to_vec).ok_or_else(|| {
        Diagnostic::error(format!("`{term}` matches no host"))
            .with_hint(format!("Positions count from 0, and `{name}` has {} of them.", found.len()))
    })
}

/// Takes `[2]`, `[-1]`, `[0:3]` or `[1:]` off the end of a term, as a first and a last position.
fn split_subscript(term: &str) -> Option<(&str, (isize, isize))> {
    let (name, inside) = term.strip_suffix(']').filter(|_| !term.starts_with('~'))?.rsplit_once('[')?;
    let range = match inside.split_once(':') {
        Some((first, "")) => (first.parse().ok()?, -1),
        Some(("", last)) => (0, last.parse().ok()?),
        Some((first, last)) => (first.parse().ok()?, last.parse().ok()?),
        None => (inside.parse().ok()?, inside.parse().ok()?),
    };
    (!name.is_empty()).then_some((name, range))
}

/// The expression for a `~regex` or a glob, or nothing for a plain name.
fn expression(term: &str) -> Result<Option<Regex>, Diagnostic> {
    let regex = match term.strip_prefix('~') {
        Some(regex) => format!("^(?:{regex})"),
        None if term.contains(['*', '?', '[']) => format!("^{}$", glob_to_regex(term)),
        None => return Ok(None),
    };
    Regex::new(&regex).map(Some).map_err(|error| Diagnostic::error(format!("`{term}` is not a valid pattern: {error}")))
}

fn glob_to_regex(glob: &str) -> String {
    let mut regex = String::new();
    let mut in_class = false;
    for c in glob.chars() {
        match c {
            '[' | ']' if in_class == (c == ']') => {
                in_class = !in_class;
                regex.push(c);
            }
            '!' if in_class && regex.ends_with('[') => regex.push('^'),
            '-' if in_class => regex.push(c),
            '*' if !in_class => regex.push_str(".*"),
            '?' if !in_class => regex.push('.'),
            _ => regex.push_str(&regex_lite::escape(c.encode_utf8(&mut [0; 4]))),
        }
    }
    regex
}
