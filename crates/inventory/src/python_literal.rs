//! Reads the value of an INI variable, which is a Python literal if it can be one and a string otherwise.

use indexmap::IndexMap;

use crate::value::Form;
use crate::{Key, Kind, Origin, Value, limits};

/// Reads `text`. Quoting may have changed it on the way here, so every part gets the same `origin`.
pub(crate) fn read(text: &str, origin: &Origin) -> Value {
    let mut reader = Reader { rest: text, origin };
    let whole = reader.value(0).and_then(|first| {
        if !reader.take(",") {
            return Some(first);
        }
        // Python needs no brackets around a tuple.
        let rest = reader.sequence("", |reader| reader.value(1))?;
        Some(Value { kind: Kind::List([first].into_iter().chain(rest).collect()), origin: origin.clone() })
    });
    whole.filter(|_| reader.take("")).unwrap_or_else(|| string(text, origin))
}

fn string(text: &str, origin: &Origin) -> Value {
    Value::scalar(text, Form::Text.or_template(text), origin.clone())
}

struct Reader<'a> {
    rest: &'a str,
    origin: &'a Origin,
}

impl Reader<'_> {
    /// Skips `token` if it is next. The empty token is the end of the text, or a comment.
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        if token.is_empty() {
            return self.rest.is_empty() || self.rest.starts_with('#');
        }
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        let kind = if depth > limits::NESTING {
            return None;
        } else if self.take("[") {
            Kind::List(self.sequence("]", |reader| reader.value(depth + 1))?.into())
        } else if self.take("(") {
            Kind::List(self.sequence(")", |reader| reader.value(depth + 1))?.into())
        } else if self.take("{") {
            let entries = self.sequence("}", |reader| reader.entry(depth + 1))?;
            let distinct: IndexMap<_, _> = entries.into_iter().map(|entry| (entry.0.name.clone(), entry)).collect();
            Kind::Map(distinct.into_values().collect())
        } else if self.take("None") {
            Kind::Null
        } else if let Some(quote) = self.rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
            return Some(string(&self.quoted(quote)?, self.origin));
        } else {
            return self.word();
        };
        Some(Value { kind, origin: self.origin.clone() })
    }

    fn sequence<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if !self.take(",") {
                return self.take(end).then_some(items);
            }
        }
        Some(items)
    }

    fn entry(&mut self, depth: usize) -> Option<(Key, Value)> {
        let name = self.value(depth)?.as_scalar()?.text().into();
        self.take(":").then_some(())?;
        Some((Key { name, origin: self.origin.clone() }, self.value(depth)?))
    }

    fn quoted(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        let mut characters = self.rest[1..].chars();
        loop {
            match characters.next()? {
                c if c == quote => break,
                '\\' => match characters.next()? {
                    'n' => text.push('\n'),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    c @ ('\\' | '"' | '\'') => text.push(c),
                    c => text.extend(['\\', c]),
                },
                c => text.push(c),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }

    /// A number or a boolean.
    fn word(&mut self) -> Option<Value> {
        let end =
            self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-._".contains(c)).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        let digits = word.trim_start_matches(['+', '-']);
        let has_leading_zero = digits.len() > 1 && digits.starts_with('0') && !digits.contains('.');
        let is_number =
            digits.starts_with(|c: char| c.is_ascii_digit()) && !has_leading_zero && word.parse::<f64>().is_ok();
        (is_number || matches!(word, "True" | "False")).then(|| Value::scalar(word, Form::Bare, self.origin.clone()))
    }
}
