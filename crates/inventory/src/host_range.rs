//! Expands the way that an inventory names hosts: `leaf[01:04]`, `rack[a:c]`, `p[1:9:2]` and `name:2222`.

use std::net::Ipv6Addr;

use crate::limits;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The names that `pattern` stands for, and the port that it gives them.
pub(crate) fn expand(pattern: &str) -> Result<(Vec<String>, Option<u16>), String> {
    if pattern.trim().is_empty() {
        return Err("a host needs a name".into());
    }
    if pattern.len() > limits::HOST_NAME_BYTES {
        return Err(format!("this host name is longer than {} bytes", limits::HOST_NAME_BYTES));
    }
    let (mut rest, port) = split_port(pattern)?;
    let mut parts = Vec::new();
    let mut count = 1_usize;
    while let Some((before, after)) = rest.split_once('[') {
        let (text, after) = after.split_once(']').ok_or("this host range has no closing `]`")?;
        let range = Range::parse(text)?;
        count = count.saturating_mul(range.len());
        parts.push((before, range));
        rest = after;
    }
    if count > limits::HOSTS {
        return Err(format!("this range names more than {} hosts", limits::HOSTS));
    }
    let mut names = vec![String::new()];
    for (before, range) in &parts {
        names = names.iter().flat_map(|name| range.items().map(move |item| format!("{name}{before}{item}"))).collect();
    }
    for name in &mut names {
        name.push_str(rest);
    }
    Ok((names, port))
}

fn split_port(pattern: &str) -> Result<(&str, Option<u16>), String> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let Some((name, port)) = pattern.rsplit_once(':').filter(|(name, port)| !name.is_empty() && is_number(port)) else {
        return Ok((pattern, None));
    };
    let bracketed = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
    let name = match bracketed.filter(|inner| !inner.contains(':') || inner.parse::<Ipv6Addr>().is_ok()) {
        Some(address) => address,
        // A further colon outside the ranges makes it an IPv6 address, whose last part is no port.
        None if name.split(['[', ']']).step_by(2).any(|outside| outside.contains(':')) => return Ok((pattern, None)),
        None => name,
    };
    let number = port.parse().ok().filter(|number| *number != 0);
    Ok((name, Some(number.ok_or("the port after this host's name must be from 1 to 65535")?)))
}

struct Range {
    first: usize,
    last: usize,
    step: usize,
    /// The least number of digits, or nothing for a range of letters.
    width: Option<usize>,
}

impl Range {
    fn parse(text: &str) -> Result<Self, String> {
        let malformed = || "a host range looks like `[01:20]`, `[a:f]` or, with a step, `[1:9:2]`".to_string();
        let (first, last, step) = match text.split(':').collect::<Vec<_>>()[..] {
            [first, last] => (first, last, 1),
            [first, last, step] => (first, last, step.parse().ok().filter(|step| *step > 0).ok_or_else(malformed)?),
            _ => return Err(malformed()),
        };
        let first = if first.is_empty() { "0" } else { first };
        let letter = |text: &str| LETTERS.find(text).filter(|_| text.len() == 1);
        let range = if let (Some(first), Some(last)) = (letter(first), letter(last)) {
            Self { first, last, step, width: None }
        } else {
            let (Ok(from), Ok(to)) = (first.parse(), last.parse()) else { return Err(malformed()) };
            let padded = first.len() > 1 && first.starts_with('0');
            if padded && first.len() != last.len() {
                return Err("both ends of a host range with leading zeros need the same number of digits".into());
            }
            Self { first: from, last: to, step, width: Some(if padded { first.len() } else { 0 }) }
        };
        if range.first > range.last { Err("this host range ends before it starts".into()) } else { Ok(range) }
    }

    fn len(&self) -> usize {
        ((self.last - self.first) / self.step).saturating_add(1)
    }

    fn items(&self) -> impl Iterator<Item = String> {
        (self.first..=self.last).step_by(self.step).map(|item| match self.width {
            Some(width) => format!("{item:0width$}"),
            None => LETTERS[item..=item].into(),
        })
    }
}
