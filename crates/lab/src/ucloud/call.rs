//! One action's parameters, and the ways in which it can be refused.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::model::World;

pub struct Refusal {
    pub code: u32,
    pub message: String,
}

pub type Result<T = Value> = std::result::Result<T, Refusal>;

/// Its name, the parameters that it takes with `N` for an index, and what it does.
pub type Action = (&'static str, &'static str, fn(&mut World, &Call) -> Result);

pub fn refusal(code: u32, message: &str) -> Refusal {
    Refusal { code, message: message.to_owned() }
}

pub fn require(holds: bool, code: u32, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(refusal(code, message)) }
}

pub fn unusable(name: &str) -> Refusal {
    refusal(230, &format!("Params [{name}] not available"))
}

pub struct Call(pub BTreeMap<String, String>);

impl Call {
    /// An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| refusal(220, &format!("Missing params [{name}]")))
    }

    pub fn region(&self) -> &str {
        self.get("Region").unwrap_or_default()
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        (0..).map_while(|index| self.get(&format!("{name}.{index}"))).collect()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn number(&self, name: &str, default: Option<u64>, range: RangeInclusive<u64>) -> Result<u64> {
        match default.filter(|_| self.get(name).is_none()) {
            Some(default) => Ok(default),
            None => self.text(name)?.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| unusable(name)),
        }
    }

    /// One of `choices`, by default the first.
    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Result<&'static str> {
        let is_meant = |choice: &&str| self.get(name).is_none_or(|given| given == *choice);
        choices.iter().copied().find(is_meant).ok_or_else(|| unusable(name))
    }

    /// A name or a business group.
    pub fn word(&self, name: &str, default: Option<&str>) -> Result<String> {
        let word = self.text(name).or_else(|missing| default.ok_or(missing))?;
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c) || ('一'..='龥').contains(&c);
        (word.chars().count() <= 63 && word.chars().all(is_allowed)).then(|| word.into()).ok_or_else(|| unusable(name))
    }

    pub fn remark(&self, default: &str) -> Result<String> {
        let remark = self.get("Remark").unwrap_or(default);
        (remark.chars().count() <= 255).then(|| remark.into()).ok_or_else(|| unusable("Remark"))
    }

    /// Whether an object passes the filter `name`, which holds one value or a list.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        let wanted: Vec<_> = self.get(name).into_iter().chain(self.list(name)).collect();
        wanted.is_empty() || wanted.contains(&value)
    }

    /// The part of `all` that is asked for, under the key `member`.
    pub fn page<T>(&self, member: &str, all: impl Iterator<Item = T>, view: impl Fn(T) -> Value) -> Result {
        let (offset, limit) =
            (self.number("Offset", Some(0), 0..=u32::MAX.into())?, self.number("Limit", Some(20), 1..=100)?);
        let all: Vec<_> = all.collect();
        let total = all.len();
        let part: Vec<_> = all.into_iter().skip(offset as usize).take(limit as usize).map(view).collect();
        Ok(json!({ "TotalCount": total, member: part }))
    }
}

pub fn private_range(name: &str, text: &str) -> Result<Ipv4Net> {
    let is_usable = |range: &Ipv4Net| {
        range.addr().is_private()
            && range.broadcast().is_private()
            && range.prefix_len() <= 29
            && *range == range.trunc()
    };
    text.parse().ok().filter(is_usable).ok_or_else(|| unusable(name))
}
