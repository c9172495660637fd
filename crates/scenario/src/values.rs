//! Looks into replies, and compares what is there with what is expected.

use glebe_core::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A comparator. The APIs quote numbers as they please, so `2` and `"2"` are equal.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Is {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    LenEq,
    LenGe,
    Contains,
    ContainedBy,
    Startswith,
    Endswith,
}

/// A value as text, without quotes.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A value as the type that an operation takes.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| Error::refused("a value has the wrong type").caused_by(error))
}

fn contains(whole: &Value, part: &Value) -> bool {
    whole
        .as_array()
        .map_or_else(|| text(whole).contains(&text(part)), |items| items.iter().any(|item| text(item) == text(part)))
}

impl Is {
    /// Nothing holds of an absent value, except that it has no elements.
    pub fn holds(self, actual: &Value, expected: &Value) -> bool {
        let number = |value| text(value).parse::<f64>().ok();
        let order = number(actual).zip(number(expected)).and_then(|(actual, expected)| actual.partial_cmp(&expected));
        let length = actual.as_array().map(Vec::len).or(actual.is_null().then_some(0)).map(|length| length as u64);
        match self {
            Self::LenEq => length.is_some() && length == expected.as_u64(),
            Self::LenGe => length.zip(expected.as_u64()).is_some_and(|(length, least)| length >= least),
            _ if actual.is_null() => false,
            Self::Eq => text(actual) == text(expected),
            Self::Ne => text(actual) != text(expected),
            Self::Lt => order.is_some_and(|order| order.is_lt()),
            Self::Le => order.is_some_and(|order| order.is_le()),
            Self::Gt => order.is_some_and(|order| order.is_gt()),
            Self::Ge => order.is_some_and(|order| order.is_ge()),
            Self::Contains => contains(actual, expected),
            Self::ContainedBy => contains(expected, actual),
            Self::Startswith => text(actual).starts_with(&text(expected)),
            Self::Endswith => text(actual).ends_with(&text(expected)),
        }
    }
}

fn at<'a>(root: &'a Value, path: &str) -> &'a Value {
    let below = |value: &'a Value, part: &str| part.parse::<usize>().map_or(&value[part], |index| &value[index]);
    path.split('.').filter(|part| !part.is_empty()).fold(root, below)
}

/// Fails unless the value at `path` is as expected.
pub fn check(reply: &Value, path: &str, is: Is, expected: &Value) -> Result<()> {
    let actual = at(reply, path);
    if is.holds(actual, expected) {
        Ok(())
    } else {
        Err(Error::failed(format!("`{path}` is {actual}, which is not {is:?} {expected}")))
    }
}

/// The value at `path`, which must be there.
pub fn extract(reply: &Value, path: &str) -> Result<Value> {
    Some(at(reply, path).clone())
        .filter(|value| !value.is_null())
        .ok_or_else(|| Error::failed(format!("the reply lacks `{path}`")))
}

/// The first element of the list at `list` that has `wanted` at `field`.
pub fn find(reply: &Value, list: &str, field: &str, wanted: &Value) -> Result<Value> {
    let found = at(reply, list).as_array().into_iter().flatten().find(|item| Is::Eq.holds(at(item, field), wanted));
    found
        .cloned()
        .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("nothing in `{list}` has the `{field}` {wanted}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_comparator_can_hold_and_can_fail() {
        let cases = [
            (Is::Eq, json!("2"), json!(2), json!(3)),
            (Is::Ne, json!("a"), json!("b"), json!("a")),
            (Is::Lt, json!("9"), json!(10), json!(9)),
            (Is::Le, json!(9), json!(9), json!(8)),
            (Is::Gt, json!("10"), json!(9), json!("ten")),
            (Is::Ge, json!(9), json!(9), json!(10)),
            (Is::LenEq, json!(null), json!(0), json!(1)),
            (Is::LenGe, json!([1, 2]), json!(2), json!(3)),
            (Is::Contains, json!(["ab"]), json!("ab"), json!("a")),
            (Is::ContainedBy, json!("b"), json!("abc"), json!(["abc"])),
            (Is::Startswith, json!("ab"), json!("a"), json!("b")),
            (Is::Endswith, json!("ab"), json!("b"), json!("a")),
        ];
        for (is, actual, right, wrong) in cases {
            assert!(is.holds(&actual, &right) && !is.holds(&actual, &wrong), "{is:?}");
        }
        assert!(check(&json!({}), "absent", Is::Ne, &json!("a")).is_err());
    }
}
