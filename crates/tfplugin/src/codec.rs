//! Maps Rust types to Terraform values and back.
//!
//! Invariants: a number is decoded exactly or refused, never rounded; an error never quotes a value, which may be
//! secret. Structs get their codec from [`block!`](crate::block) and [`object!`](crate::object).

use crate::diagnostic::Step;
use crate::schema::{BlockSchema, Type};
use crate::{Attr, Diagnostic, Diagnostics, Path};

/// A MessagePack value that borrows its text from the message or from the model.
pub type Value<'a> = rmpv::ValueRef<'a>;

/// Any extension value means unknown. Its refinements, such as a known prefix, need not be echoed.
pub(crate) const UNKNOWN: Value<'static> = Value::Ext(0, &[0]);

/// Far deeper than any schema, and shallow enough for the stack.
const MAX_DEPTH: usize = 128;

/// What a value is encoded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A plan, which may hold unknowns.
    Plan,
    /// State, which may not: they become nulls.
    State,
}

/// How a Rust type maps to a Terraform type.
///
/// A list with an unknown element can be held only by `Vec<Attr<T>>`; an `Attr<Vec<T>>` then decodes as wholly
/// unknown. A plan must repeat arguments exactly, so declare a resource's list arguments as `Vec<Attr<T>>`.
pub trait Codec: Clone {
    /// The Terraform type.
    fn value_type() -> Type;

    /// Reads a value sent by the client.
    fn decode(value: &Value<'_>) -> Result<Self, DecodeError>;

    /// Writes a value for the client.
    fn encode(&self, target: Target) -> Value<'_>;

    /// Whether no part is unknown.
    fn is_wholly_known(&self) -> bool {
        true
    }

    /// Replaces each unknown part with the same part of `source`.
    fn fill_from(&mut self, _source: &Self) {}
}

/// The body of a block, as declared with [`block!`](crate::block).
pub trait Block: Codec + Default + Send + Sync + 'static {
    /// Its attributes and nested blocks.
    fn schema() -> BlockSchema;

    /// Gives each of its own computed attributes that is null the value in `base`, or without one makes it unknown.
    fn complete(&mut self, base: Option<&Self>);

    /// Whether any part, at any depth, is unknown.
    fn has_unknowns(&self) -> bool {
        !self.is_wholly_known()
    }

    /// Takes each unknown part from `from`, pairing list elements by index, and changes nothing else.
    ///
    /// A plan filled like this is always a valid result of applying it.
    #[must_use]
    fn fill_unknowns(mut self, from: &Self) -> Self {
        self.fill_from(from);
        self
    }
}

/// Why a value does not fit its Rust type, and where it is.
#[derive(Debug, PartialEq, Eq)]
pub struct DecodeError {
    problem: Problem,
    /// Innermost first: steps are added on the way out, so that success costs nothing.
    steps: Vec<Step>,
}

#[derive(Debug, PartialEq, Eq)]
enum Problem {
    /// The nearest enclosing [`Attr`] absorbs this by becoming unknown.
    Unknown,
    Null,
    Expected(&'static str),
}

impl DecodeError {
    /// `found` is not `what`, such as "a string".
    pub fn expected(what: &'static str, found: &Value<'_>) -> Self {
        let problem = match found {
            Value::Ext(..) => Problem::Unknown,
            Value::Nil => Problem::Null,
            _ => Problem::Expected(what),
        };
        Self { problem, steps: Vec::new() }
    }

    pub(crate) fn within(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }
}

impl From<DecodeError> for Diagnostics {
    fn from(DecodeError { problem, mut steps }: DecodeError) -> Self {
        steps.reverse();
        let path = (!steps.is_empty()).then_some(Path(steps));
        let subject = path.as_ref().map_or_else(|| "The value".to_owned(), |path| format!("`{path}`"));
        let detail = match problem {
            Problem::Unknown => format!("{subject} must be known."),
            Problem::Null => format!("{subject} must not be null."),
            Problem::Expected(what) => format!("{subject} must be {what}."),
        };
        Diagnostic { path, ..Diagnostic::error("Invalid value", detail) }.into()
    }
}

impl Codec for String {
    fn value_type() -> Type {
        Type::String
    }

    fn decode(value: &Value<'_>) -> Result<Self, DecodeError> {
        text(value).map(str::to_owned).ok_or_else(|| DecodeError::expected("a string", value))
    }

    fn encode(&self, _: Target) -> Value<'_> {
        self.as_str().into()
    }
}

impl Codec for bool {
    fn value_type() -> Type {
        Type::Bool
    }

    fn decode(value: &Value<'_>) -> Result<Self, DecodeError> {
        match value {
            Value::Boolean(flag) => Ok(*flag),
            _ => Err(DecodeError::expected("true or false", value)),
        }
    }

    fn encode(&self, _: Target) -> Value<'_> {
        Value::Boolean(*self)
    }
}

impl Codec for i64 {
    fn value_type() -> Type {
        Type::Number
    }

    fn decode(value: &Value<'_>) -> Result<Self, DecodeError> {
        let number = match value {
            Value::Integer(integer) => integer.as_i64(),
            Value::F32(float) => exact_integer(f64::from(*float)),
            Value::F64(float) => exact_integer(*float),
            // Clients send as decimal text whatever a float would not hold exactly.
            _ => text(value).and_then(|decimal| decimal.parse().ok()),
        };
        number.ok_or_else(|| DecodeError::expected("a whole number that fits in 64 bits", value))
    }

    fn encode(&self, _: Target) -> Value<'_> {
        (*self).into()
    }
}

/// From 2^53 on, a float may be the rounded form of another number.
fn exact_integer(float: f64) -> Option<i64> {
    const LIMIT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    (float.fract() == 0.0 && float.abs() < LIMIT).then_some(float as i64)
}

impl<T: Codec> Codec for Vec<T> {
    fn value_type() -> Type {
        Type::List(Box::new(T::value_type()))
    }

    fn decode(value: &Value<'_>) -> Result<Self, DecodeError> {
        let Value::Array(elements) = value else { return Err(DecodeError::expected("a list", value)) };
        let decode = |(index, element)| T::decode(element).map_err(|error| error.within(Step::Index(index)));
        elements.iter().enumerate().map(decode).collect()
    }

    fn encode(&self, target: Target) -> Value<'_> {
        Value::Array(self.iter().map(|element| element.encode(target)).collect())
    }

    fn is_wholly_known(&self) -> bool {
        self.iter().all(T::is_wholly_known)
    }

    fn fill_from(&mut self, source: &Self) {
        for (element, source) in self.iter_mut().zip(source) {
            element.fill_from(source);
        }
    }
}

impl<T: Codec> Codec for Attr<T> {
    fn value_type() -> Type {
        T::value_type()
    }

    fn decode(value: &Value<'_>) -> Result<Self, DecodeError> {
        match value {
            Value::Nil => Ok(Self::Null),
            _ => match T::decode(value) {
                Err(DecodeError { problem: Problem::Unknown, .. }) => Ok(Self::Unknown),
                decoded => decoded.map(Self::Known),
            },
        }
    }

    fn encode(&self, target: Target) -> Value<'_> {
        match (self, target) {
            (Self::Known(value), _) => value.encode(target),
            (Self::Unknown, Target::Plan) => UNKNOWN,
            (Self::Unknown, Target::State) | (Self::Null, _) => Value::Nil,
        }
    }

    fn is_wholly_known(&self) -> bool {
        !self.is_unknown() && self.known().is_none_or(T::is_wholly_known)
    }

    fn fill_from(&mut self, source: &Self) {
        match (&mut *self, source) {
            (Self::Unknown, _) => self.clone_from(source),
            (Self::Known(value), Self::Known(source)) => value.fill_from(source),
            _ => {}
        }
    }
}

pub(crate) fn text<'a>(value: &'a Value<'_>) -> Option<&'a str> {
    match value {
        Value::String(text) => text.as_str(),
        _ => None,
    }
}

/// Parses MessagePack. A value that the client left out is null.
pub(crate) fn parse(mut bytes: &[u8]) -> crate::Result<Value<'_>> {
    if bytes.is_empty() {
        return Ok(Value::Nil);
    }
    rmpv::decode::read_value_ref_with_max_depth(&mut bytes, MAX_DEPTH)
        .map_err(|error| Diagnostic::error("Cannot read a value sent by the client", error.to_string()).into())
}

/// Decodes a value as a client sends it.
pub fn from_msgpack<T: Codec>(bytes: &[u8]) -> crate::Result<T> {
    Ok(T::decode(&parse(bytes)?)?)
}

pub(crate) fn to_msgpack(value: &impl Codec, target: Target) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1024);
    // Writing to a vector cannot fail.
    let _ = rmpv::encode::write_value_ref(&mut bytes, &value.encode(target));
    bytes
}

/// Decodes stored state.
pub(crate) fn from_json<T: Codec>(json: &serde_json::Value) -> crate::Result<T> {
    Ok(T::decode(&view_json(json))?)
}

pub(crate) fn view_json(json: &serde_json::Value) -> Value<'_> {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Boolean(*flag),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| Value::F64(number.as_f64().unwrap_or(f64::NAN)), Value::from)
        }
        Json::String(text) => text.as_str().into(),
        Json::Array(elements) => Value::Array(elements.iter().map(view_json).collect()),
        Json::Object(members) => {
            Value::Map(members.iter().map(|(name, member)| (name.as_str().into(), view_json(member))).collect())
        }
    }
}

#[cfg(test)]
mod tests;
