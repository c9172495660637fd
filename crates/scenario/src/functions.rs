//! What `${…}` can call. The generator has checked the number of arguments.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use glebe_core::{Error, Result};
use serde_json::Value;

use crate::{Set, extract, find, text};

fn integer(value: &Value) -> Result<i64> {
    text(value).parse().map_err(|_| Error::refused(format!("{value} is no integer")))
}

/// `base64(text)`
pub fn base64(_: &Set, [value]: &[Value; 1]) -> Result<Value> {
    Ok(BASE64_STANDARD.encode(text(value)).into())
}

/// `calculate('+', a, b)`, also with `-`, `*` and `/`.
pub fn calculate(_: &Set, [operator, a, b]: &[Value; 3]) -> Result<Value> {
    let (a, b, operator) = (integer(a)?, integer(b)?, text(operator));
    let result = match operator.as_str() {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        _ => None,
    };
    result.map(Value::from).ok_or_else(|| Error::refused(format!("{a} {operator} {b} has no result")))
}

/// `concat(a, …)`
pub fn concat(_: &Set, parts: &[Value]) -> Result<Value> {
    Ok(parts.iter().map(text).collect::<String>().into())
}

/// `get_timestamp(digits)`: the time since 1970, with 10 digits in seconds and with 13 in milliseconds.
pub fn get_timestamp(_: &Set, [digits]: &[Value; 1]) -> Result<Value> {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos().to_string();
    integer(&now.chars().take(integer(digits)?.clamp(1, 19) as usize).collect::<String>().into()).map(Value::from)
}

/// `random_int(least, most)`
pub fn random_int(set: &Set, [least, most]: &[Value; 2]) -> Result<Value> {
    let range = Some(integer(least)?..=integer(most)?).filter(|range| !range.is_empty());
    Ok(set.random().i64(range.ok_or_else(|| Error::refused(format!("nothing is from {least} to {most}")))?).into())
}

/// `random_uuid()`
pub fn random_uuid(set: &Set, []: &[Value; 0]) -> Result<Value> {
    Ok(uuid::Builder::from_random_bytes(set.random().u128(..).to_be_bytes()).into_uuid().to_string().into())
}

/// `random_word(length)`, of small letters.
pub fn random_word(set: &Set, [length]: &[Value; 1]) -> Result<Value> {
    Ok((0..integer(length)?).map(|_| set.random().lowercase()).collect::<String>().into())
}

/// `search_value(list, field, value, wanted)`: the field `wanted` of the first element whose `field` has that value.
pub fn search_value(_: &Set, [list, field, value, wanted]: &[Value; 4]) -> Result<Value> {
    extract(&find(list, ".", &text(field), value)?, &text(wanted))
}

/// `timedelta(seconds, count, 'days')`, also with `'hours'`.
pub fn timedelta(set: &Set, [time, count, unit]: &[Value; 3]) -> Result<Value> {
    let seconds = match text(unit).as_str() {
        "days" => 86_400,
        "hours" => 3600,
        other => return Err(Error::refused(format!("`{other}` is neither `days` nor `hours`"))),
    };
    calculate(set, &["+".into(), time.clone(), calculate(set, &["*".into(), count.clone(), seconds.into()])?])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn functions_compute_and_refuse() {
        let set = &Set::on_lab();
        assert_eq!(timedelta(set, &[json!("100"), json!(-2), json!("hours")]).unwrap(), -7100);
        assert!(calculate(set, &[json!("/"), json!(1), json!(0)]).is_err());
        assert!(random_int(set, &[json!(2), json!(1)]).is_err());
        assert_eq!(get_timestamp(set, &[json!(13)]).unwrap().to_string().len(), 13);
        let list = json!([{ "k": 1, "v": "a" }, { "k": "2", "v": "b" }]);
        assert_eq!(search_value(set, &[list, json!("k"), json!(2), json!("v")]).unwrap(), "b");
    }

    #[test]
    fn one_seed_gives_the_same_values() {
        let draw = |set: &Set| [(); 2].map(|()| random_uuid(set, &[]).unwrap());
        let [first, second] = draw(&Set::on_lab());
        assert_ne!(first, second);
        assert_eq!(draw(&Set::on_lab()), [first, second]);
    }
}
