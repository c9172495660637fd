//! One condition on a host, such as `region=eu;us` or `compute_memory>=256GiB`.
//!
//! Invariant: [`Requirement::may_hold`] is false for a summary only if [`Requirement::holds`] is false for each of its
//! hosts.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use glebe_core::{Error, Result, Size};

use crate::{Range, Spread, Value, check_key, key};

/// How many requirements one request may have.
pub const MOST_REQUIREMENTS: usize = 32;
/// How long each may be, in bytes.
pub const LONGEST_REQUIREMENT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// A spelling comes before those that it begins with.
const OPERATORS: [(&str, Operator); 6] = [
    ("!=", Operator::Unequal),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

/// A condition on one capability.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    key: String,
    operator: Operator,
    /// Each as written, and as a number if it is one.
    alternatives: Vec<(String, Option<f64>)>,
}

fn number(word: &str) -> Option<f64> {
    let plain = word.parse::<f64>().ok().filter(|number| number.is_finite());
    plain.or_else(|| word.parse::<Size>().ok().map(|size| size.0 as f64))
}

impl Requirement {
    /// That `key` has one of these words, whatever characters they hold.
    pub fn one_of(key: &str, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let alternatives = words.into_iter().map(|word| (word.into(), None)).collect();
        Self { key: key.into(), operator: Operator::Equal, alternatives }
    }

    /// Reads a request's whole list, within the limits.
    pub fn parse_all(texts: &[String]) -> Result<Vec<Self>> {
        if texts.len() > MOST_REQUIREMENTS {
            return Err(Error::invalid(format!("there are more than {MOST_REQUIREMENTS} requirements")));
        }
        texts.iter().map(|text| text.parse()).collect()
    }

    /// The capability that it is about.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Which of the free amounts it is about, if any. Those change with every claim.
    pub(crate) fn free_amount(&self) -> Option<usize> {
        key::FREE.iter().position(|key| *key == self.key)
    }

    /// Whether a host with this value for the key meets it. One that lacks the key meets only `!=`.
    pub fn holds(&self, value: Option<&Value>) -> bool {
        let is_met = value.is_some_and(|value| match value {
            Value::Number(have) => self.is_met_within(Range::of(*have)),
            Value::Words(words) => self.is_met_by(words),
        });
        is_met != (self.operator == Operator::Unequal)
    }

    /// Whether any of the hosts that have the key, and whose values `spread` sums up, could meet it.
    pub(crate) fn may_hold(&self, spread: &Spread) -> bool {
        match self.operator {
            Operator::Unequal => !self.is_met_by(&spread.common),
            _ => {
                spread.is_cut || self.is_met_by(&spread.words) || spread.range.is_some_and(|it| self.is_met_within(it))
            }
        }
    }

    /// For `!=`, these two answer as for `=`.
    fn is_met_by(&self, words: &BTreeSet<String>) -> bool {
        match self.operator {
            Operator::Equal | Operator::Unequal => self.alternatives.iter().any(|(word, _)| words.contains(word)),
            _ => words.iter().filter_map(|word| number(word)).any(|have| self.is_met_within(Range::of(have))),
        }
    }

    fn is_met_within(&self, Range { min, max }: Range) -> bool {
        self.alternatives.iter().filter_map(|(_, number)| *number).any(|want| match self.operator {
            Operator::Equal | Operator::Unequal => (min..=max).contains(&want),
            Operator::Less => min < want,
            Operator::AtMost => min <= want,
            Operator::Greater => max > want,
            Operator::AtLeast => max >= want,
        })
    }
}

impl FromStr for Requirement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > LONGEST_REQUIREMENT {
            return Err(Error::invalid(format!("a requirement is longer than {LONGEST_REQUIREMENT} bytes")));
        }
        let invalid = |why: &str| {
            Error::invalid(format!("the requirement `{text}` {why}"))
                .with_hint("Write one condition, such as `region=eu`, `os!=windows;bsd` or `compute_memory>=256GiB`.")
        };
        let (key, rest) = text.split_at(text.find(['=', '!', '<', '>']).unwrap_or(text.len()));
        let found = OPERATORS.iter().find_map(|&(sign, operator)| Some((operator, rest.strip_prefix(sign)?)));
        let (operator, words) = found.ok_or_else(|| invalid("has none of `=`, `!=`, `<`, `<=`, `>` and `>=`"))?;
        check_key(key.trim()).map_err(|why| invalid(&why))?;
        if words.contains(['=', '<', '>']) {
            return Err(invalid("has more than one operator"));
        }
        if words.contains(',') {
            return Err(invalid("holds a comma, and alternatives are parted by `;`"));
        }
        let alternatives: Vec<_> =
            words.split(';').map(str::trim).map(|word| (word.to_owned(), number(word))).collect();
        if alternatives.iter().any(|(word, _)| word.is_empty()) {
            return Err(invalid("has an empty value"));
        }
        if !matches!(operator, Operator::Equal | Operator::Unequal) && !matches!(alternatives[..], [(_, Some(_))]) {
            return Err(invalid("must compare with one number or size"));
        }
        Ok(Self { key: key.trim().into(), operator, alternatives })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = OPERATORS.iter().find(|(_, operator)| *operator == self.operator).map_or("", |(sign, _)| sign);
        let words: Vec<_> = self.alternatives.iter().map(|(word, _)| word.as_str()).collect();
        write!(f, "{}{sign}{}", self.key, words.join(";"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_judges_words_numbers_and_a_missing_key() {
        let (words, amount) = (|words: &[&str]| Some(Value::words(words.to_vec())), |it| Some(Value::Number(it)));
        let cases = [
            ("k=eu", words(&["eu", "us"]), true),
            ("k = us ; eu", words(&["eu"]), true),
            ("k=EU", words(&["eu"]), false),
            ("k=eu", None, false),
            ("k!=eu", None, true),
            ("k!=eu;us", words(&["us", "ap"]), false),
            ("k!=eu", words(&["us"]), true),
            ("k=1KiB", amount(1024.0), true),
            ("k!=0", amount(0.0), false),
            ("k>=0", amount(0.0), true),
            ("k>0", amount(0.0), false),
            ("k<0.75", amount(0.7), true),
            ("k<=-1", amount(-1.0), true),
            ("k<8GiB", None, false),
            ("k>=2", words(&["gold", "10"]), true),
            ("k>=2", words(&["gold"]), false),
            ("k=4.1", words(&["4.10"]), false),
        ];
        for (text, value, expected) in cases {
            assert_eq!(text.parse::<Requirement>().unwrap().holds(value.as_ref()), expected, "{text} on {value:?}");
        }
    }

    #[test]
    fn a_bad_requirement_names_its_fault() {
        let long = format!("k={}", "x".repeat(LONGEST_REQUIREMENT));
        let cases = [
            ("region", "has none of"),
            ("a!b", "has none of"),
            ("=eu", "needs a key"),
            ("a==b", "more than one operator"),
            ("a=>1", "more than one operator"),
            ("a=eu,us", "parted by `;`"),
            ("a=eu;", "empty value"),
            ("a>=big", "one number"),
            ("a>=nan", "one number"),
            ("a>1;2", "one number"),
            (&long, "longer than"),
        ];
        for (text, fault) in cases {
            let error = text.parse::<Requirement>().unwrap_err().to_string();
            assert!(error.contains(fault), "{text}: {error}");
        }
    }
}
