//! Makes examples from the released OpenAPI document, and checks values against it.

use std::sync::LazyLock;

use serde_json::{Value, json};

pub static RELEASED: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(include_str!("openapi.json")).unwrap());

/// How much of a schema an example uses.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// Only what is required.
    Least,
    /// Every object and list, each with only the plain values that it requires.
    Hollow,
    /// Every field. The number picks among alternatives.
    Whole(usize),
}

impl Extent {
    /// Together they use every field and every word. No list of words is longer than this.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Least, Self::Hollow].into_iter().chain((0..80).map(Self::Whole))
    }

    fn pick<T: Clone>(self, choices: &[T]) -> T {
        choices[if let Self::Whole(turn) = self { turn % choices.len() } else { 0 }].clone()
    }
}

pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn resolved(schema: &Value) -> &Value {
    schema["$ref"].as_str().map_or(schema, |path| RELEASED.pointer(&path[1..]).unwrap())
}

/// A value of the released `schema`, for the field `key`.
pub fn example(schema: &Value, key: &str, extent: Extent) -> Value {
    let schema = resolved(schema);
    let alternatives: Vec<_> = list(&schema["oneOf"]).iter().filter(|it| it["type"] != "null").collect();
    if !alternatives.is_empty() {
        return example(extent.pick(&alternatives), key, extent);
    }
    if let Some(words) = schema["enum"].as_array() {
        return extent.pick(words);
    }
    // The document says less of some fields than their types demand.
    match (schema["type"].as_str().or(schema["type"][0].as_str()), key) {
        (None, "action") => json!("start"),
        (Some("object"), "sockets") => json!({ "start": 1, "end": 2 }),
        (Some("string"), "ip" | "gateway" | "address" | "fixed_address" | "dns_servers") => json!("192.0.2.1"),
        (Some("string"), "network") => json!("192.0.2.1/24"),
        (Some("string"), _) => json!("a"),
        (Some("boolean"), _) => json!(true),
        (Some("integer"), _) => json!(1),
        (Some("number") | None, _) => json!(1.5),
        (Some("array"), _) => json!([example(&schema["items"], key, extent)]),
        _ if schema["additionalProperties"].is_object() => {
            let key = example(&schema["propertyNames"], "", extent);
            json!({ key.as_str().unwrap(): example(&schema["additionalProperties"], "", extent) })
        }
        _ => {
            let fields = members(&schema["properties"]).map(|(key, it)| (key.clone(), example(it, key, extent)));
            let is_used = |(key, value): &(String, Value)| match extent {
                _ if list(&schema["required"]).contains(&json!(key)) => true,
                Extent::Least => false,
                Extent::Hollow => value.is_object() || value.is_array(),
                Extent::Whole(_) => true,
            };
            Value::Object(fields.filter(is_used).collect())
        }
    }
}

/// Whether `value` is of the released `schema`. An unknown field is a fault, also where the release would ignore it.
pub fn check(schema: &Value, value: &Value) -> Result<(), String> {
    let schema = resolved(schema);
    if let Some(alternatives) = schema["oneOf"].as_array() {
        let faults: Option<Vec<_>> = alternatives.iter().map(|it| check(it, value).err()).collect();
        return faults.map_or(Ok(()), |faults| Err(faults.join(", or ")));
    }
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let has_kind = schema["type"].is_null() || schema["type"] == kind || list(&schema["type"]).contains(&json!(kind));
    if !has_kind || schema["enum"].as_array().is_some_and(|words| !words.contains(value)) {
        return Err(format!("this {kind} is not allowed"));
    }
    let required = list(&schema["required"]).iter().filter_map(Value::as_str);
    if let Some(key) = required.into_iter().find(|key| value.get(key).is_none()) {
        return Err(format!("missing field `{key}`"));
    }
    list(value).iter().try_for_each(|item| check(&schema["items"], item))?;
    members(value).try_for_each(|(key, member)| {
        let known = match schema.get("properties") {
            Some(fields) => fields.get(key).ok_or_else(|| format!("unknown field `{key}`"))?,
            None => &schema["additionalProperties"],
        };
        check(known, member).map_err(|fault| format!("{key}: {fault}"))
    })
}
