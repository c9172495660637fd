//! What the macros' expansions call, so that logic lives in ordinary functions.

use crate::codec::{DecodeError, Target, Value, text};
use crate::diagnostic::Step;
use crate::schema::{Attribute, BlockSchema, Mode, NestedBlock, Nesting, ObjectField};
use crate::{Attr, Block, Codec};

/// Lets a field be called `r#type`.
pub const fn unraw(identifier: &'static str) -> &'static str {
    match identifier.as_bytes() {
        [b'r', b'#', ..] => identifier.split_at(2).1,
        _ => identifier,
    }
}

/// The members of an object or of a block's body.
pub struct Members<'a>(&'a [(Value<'a>, Value<'a>)]);

impl<'a> Members<'a> {
    pub fn of(value: &'a Value<'a>) -> Result<Self, DecodeError> {
        match value {
            Value::Map(members) => Ok(Self(members)),
            _ => Err(DecodeError::expected("an object", value)),
        }
    }

    /// A missing member is null, as in state that was stored before the member was declared.
    pub fn get(&self, name: &str) -> &'a Value<'a> {
        self.0.iter().find(|(key, _)| text(key) == Some(name)).map_or(&Value::Nil, |(_, value)| value)
    }

    pub fn decode<T: Codec>(&self, name: &str) -> Result<T, DecodeError> {
        T::decode(self.get(name)).map_err(|error| error.within(Step::Attribute(name.to_owned())))
    }
}

/// Clients refuse null for a list of blocks.
pub fn encode_blocks<B: Block>(blocks: &Attr<Vec<B>>, target: Target) -> Value<'_> {
    match blocks.encode(target) {
        Value::Nil => Value::Array(Vec::new()),
        value => value,
    }
}

#[derive(Debug)]
pub struct Hidden;

pub fn hide<T>(secret: &Attr<T>) -> Attr<Hidden> {
    secret.as_ref().map(|_| Hidden)
}

pub enum Member {
    Attribute(Attribute),
    Block(NestedBlock),
}

pub fn attribute<T: Codec>(name: &'static str, doc: &[&str], mode: Mode) -> Member {
    Member::Attribute(Attribute { name, description: markdown(doc), mode, value_type: T::value_type() })
}

pub fn nested<B: Block>(name: &'static str, doc: &[&str], nesting: Nesting) -> Member {
    Member::Block(NestedBlock { name, description: markdown(doc), nesting, block: B::schema() })
}

pub fn object_field<T: Codec>(name: &'static str, doc: &[&str]) -> ObjectField {
    ObjectField { name, description: markdown(doc), value_type: T::value_type() }
}

pub fn block_schema(doc: &[&str], members: impl IntoIterator<Item = Member>) -> BlockSchema {
    let mut schema = BlockSchema { description: markdown(doc), ..BlockSchema::default() };
    for member in members {
        match member {
            Member::Attribute(attribute) => schema.attributes.push(attribute),
            Member::Block(block) => schema.blocks.push(block),
        }
    }
    schema
}

/// Drops only the space after `///`, since further indentation has a meaning.
fn markdown(doc: &[&str]) -> String {
    let lines: Vec<_> = doc.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().to_owned()
}
