//! Schemas as plain data, for the client and for generated reference pages.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::json;

/// Everything that a provider declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schemas {
    /// The `provider` block.
    pub provider: BlockSchema,
    /// Resources by type name.
    pub resources: BTreeMap<&'static str, ResourceSchema>,
    /// Data sources by type name.
    pub data_sources: BTreeMap<&'static str, BlockSchema>,
    /// The `config` blocks of actions, by type name.
    pub actions: BTreeMap<&'static str, BlockSchema>,
    /// The `config` blocks of list resources, by the name of the resource type that each finds.
    pub lists: BTreeMap<&'static str, BlockSchema>,
}

/// The schema of a resource type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceSchema {
    /// Stored with the state, so that older state can be upgraded.
    pub version: i64,
    /// Whether its `id` serves as its identity.
    pub has_identity: bool,
    /// The body of the `resource` block.
    pub block: BlockSchema,
}

/// The body of a block. Members are in the order of their declaration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockSchema {
    /// Markdown.
    pub description: String,
    /// Members written as `name = value`.
    pub attributes: Vec<Attribute>,
    /// Members written as `name { … }`.
    pub blocks: Vec<NestedBlock>,
}

/// A member written as `name = value`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    /// The name in configuration.
    pub name: &'static str,
    /// Markdown.
    pub description: String,
    /// Who sets it, and who may see it.
    pub mode: Mode,
    /// What it holds.
    pub value_type: Type,
}

/// Who sets an attribute, and who may see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The user must set it.
    Required,
    /// The user may set it.
    Optional,
    /// The provider sets it unless the user does.
    OptionalComputed,
    /// Only the provider sets it.
    Computed,
    /// Optional, and hidden in the client's output. It is still stored in state.
    Sensitive,
    /// Optional, hidden, and never stored in a plan or in state.
    WriteOnly,
}

/// A member written as `name { … }`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NestedBlock {
    /// The name in configuration.
    pub name: &'static str,
    /// Markdown, from the field. The description in [`Self::block`] is that of the field's type.
    pub description: String,
    /// How often it may appear.
    pub nesting: Nesting,
    /// Its body.
    pub block: BlockSchema,
}

/// How often a nested block may appear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// At most once.
    Single,
    /// Any number of times, in order.
    List,
}

/// A Terraform type. It displays as words, such as `list of string`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// Text.
    String,
    /// True or false.
    Bool,
    /// A number.
    Number,
    /// Elements of one type, in order.
    List(Box<Type>),
    /// Named fields, in the order of their declaration.
    Object(Vec<ObjectField>),
}

/// A field of an object type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectField {
    /// The name in configuration.
    pub name: &'static str,
    /// Markdown. The protocol has no place for it, so only reference pages show it.
    pub description: String,
    /// What it holds.
    pub value_type: Type,
}

impl Type {
    /// The type in the protocol's notation.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        match self {
            Self::String | Self::Bool | Self::Number => json!(self.to_string()),
            Self::List(element) => json!(["list", element.to_json()]),
            Self::Object(fields) => {
                let fields: BTreeMap<_, _> =
                    fields.iter().map(|field| (field.name, field.value_type.to_json())).collect();
                json!(["object", fields])
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String => f.write_str("string"),
            Self::Bool => f.write_str("bool"),
            Self::Number => f.write_str("number"),
            Self::List(element) => write!(f, "list of {element}"),
            Self::Object(_) => f.write_str("object"),
        }
    }
}
