//! The messages of protocol 6, and conversions into them.
//!
//! Only the fields in use are declared; protobuf skips the rest. The compiler cannot check a field's number, so
//! `tests/clients` sends every message through the real clients.

use prost::{Message, Oneof};

use crate::schema::{self, BlockSchema, Mode, Nesting};
use crate::{Diagnostics, Severity, diagnostic};

/// Declares messages, one field to a line: `number name: Type = (prost's kind)`.
macro_rules! messages {
    ($( $name:ident { $( $tag:tt $field:ident : $ty:ty = ($($kind:tt)+), )* } )*) => {$(
        #[derive(Clone, PartialEq, Message)]
        pub struct $name {
            $( #[prost($($kind)+, tag = $tag)] pub $field: $ty, )*
        }
    )*};
}

type SchemaMap = std::collections::BTreeMap<String, Schema>;

messages! {
    Empty {}
    DynamicValue {
        1 msgpack: Vec<u8> = (bytes),
    }
    RawState {
        1 json: Vec<u8> = (bytes),
    }
    Diagnostic {
        1 severity: i32 = (int32),
        2 summary: String = (string),
        3 detail: String = (string),
        4 attribute: Option<AttributePath> = (message),
    }
    AttributePath {
        1 steps: Vec<Step> = (message, repeated),
    }
    Schema {
        1 version: i64 = (int64),
        2 block: Option<Block> = (message),
    }
    Block {
        2 attributes: Vec<Attribute> = (message, repeated),
        3 block_types: Vec<NestedBlock> = (message, repeated),
        4 description: String = (string),
        5 description_kind: i32 = (int32),
    }
    Attribute {
        1 name: String = (string),
        2 type_json: Vec<u8> = (bytes),
        3 description: String = (string),
        4 required: bool = (bool),
        5 optional: bool = (bool),
        6 computed: bool = (bool),
        7 sensitive: bool = (bool),
        8 description_kind: i32 = (int32),
        11 write_only: bool = (bool),
    }
    NestedBlock {
        1 type_name: String = (string),
        2 block: Option<Block> = (message),
        3 nesting: i32 = (int32),
    }
    ServerCapabilities {
        1 plan_destroy: bool = (bool),
        2 get_provider_schema_optional: bool = (bool),
    }
    ClientCapabilities {
        2 write_only_attributes_allowed: bool = (bool),
    }

    SchemaResponse {
        1 provider: Option<Schema> = (message),
        2 resource_schemas: SchemaMap = (btree_map = "string, message"),
        3 data_source_schemas: SchemaMap = (btree_map = "string, message"),
        6 server_capabilities: Option<ServerCapabilities> = (message),
    }
    ValidateProviderRequest {
        1 config: DynamicValue = (message, required),
    }
    ValidateProviderResponse {
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    ConfigureRequest {
        2 config: DynamicValue = (message, required),
    }
    DiagnosticsResponse {
        1 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    StateResponse {
        1 state: Option<DynamicValue> = (message),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    ReadResponse {
        1 new_state: Option<DynamicValue> = (message),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
        3 private: Vec<u8> = (bytes),
    }
    ValidateResourceRequest {
        1 type_name: String = (string),
        2 config: DynamicValue = (message, required),
        3 client_capabilities: ClientCapabilities = (message, required),
    }
    UpgradeRequest {
        1 type_name: String = (string),
        2 version: i64 = (int64),
        3 raw_state: RawState = (message, required),
    }
    ReadRequest {
        1 type_name: String = (string),
        2 current_state: DynamicValue = (message, required),
        3 private: Vec<u8> = (bytes),
    }
    PlanRequest {
        1 type_name: String = (string),
        2 prior_state: DynamicValue = (message, required),
        4 config: DynamicValue = (message, required),
        5 prior_private: Vec<u8> = (bytes),
    }
    PlanResponse {
        1 planned_state: Option<DynamicValue> = (message),
        3 planned_private: Vec<u8> = (bytes),
        4 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    ApplyRequest {
        1 type_name: String = (string),
        2 prior_state: DynamicValue = (message, required),
        3 planned_state: DynamicValue = (message, required),
        4 config: DynamicValue = (message, required),
        5 planned_private: Vec<u8> = (bytes),
    }
    ApplyResponse {
        1 new_state: Option<DynamicValue> = (message),
        2 private: Vec<u8> = (bytes),
        3 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    ImportRequest {
        1 type_name: String = (string),
        2 id: String = (string),
    }
    ImportResponse {
        1 imported_resources: Vec<ImportedResource> = (message, repeated),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    ImportedResource {
        1 type_name: String = (string),
        2 state: Option<DynamicValue> = (message),
        3 private: Vec<u8> = (bytes),
    }
    DataSourceRequest {
        1 type_name: String = (string),
        2 config: DynamicValue = (message, required),
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Step {
    #[prost(oneof = "Selector", tags = "1, 3")]
    pub selector: Option<Selector>,
}

/// A true `oneof`, because a plain field would not send index 0.
#[derive(Clone, PartialEq, Oneof)]
pub enum Selector {
    #[prost(string, tag = 1)]
    AttributeName(String),
    #[prost(int64, tag = 3)]
    ElementKeyInt(i64),
}

const SEVERITY_ERROR: i32 = 1;
const SEVERITY_WARNING: i32 = 2;
const NESTING_SINGLE: i32 = 1;
const NESTING_LIST: i32 = 2;
const DESCRIPTION_MARKDOWN: i32 = 1;

impl From<Vec<u8>> for DynamicValue {
    fn from(msgpack: Vec<u8>) -> Self {
        Self { msgpack }
    }
}

impl From<Diagnostics> for Vec<Diagnostic> {
    fn from(diagnostics: Diagnostics) -> Self {
        let convert = |crate::Diagnostic { severity, summary, detail, path }| Diagnostic {
            severity: match severity {
                Severity::Error => SEVERITY_ERROR,
                Severity::Warning => SEVERITY_WARNING,
            },
            summary,
            detail,
            attribute: path.map(|path| AttributePath { steps: path.0.into_iter().map(Step::from).collect() }),
        };
        diagnostics.into_iter().map(convert).collect()
    }
}

impl From<diagnostic::Step> for Step {
    fn from(step: diagnostic::Step) -> Self {
        let selector = match step {
            diagnostic::Step::Attribute(name) => Selector::AttributeName(name),
            diagnostic::Step::Index(index) => Selector::ElementKeyInt(index.try_into().unwrap_or(i64::MAX)),
        };
        Self { selector: Some(selector) }
    }
}

impl From<schema::Schemas> for SchemaResponse {
    fn from(schema::Schemas { provider, resources, data_sources }: schema::Schemas) -> Self {
        let schema = |version, block: BlockSchema| Schema { version, block: Some(block.into()) };
        Self {
            provider: Some(schema(0, provider)),
            resource_schemas: resources
                .into_iter()
                .map(|(name, resource)| (name.to_owned(), schema(resource.version, resource.block)))
                .collect(),
            data_source_schemas: data_sources
                .into_iter()
                .map(|(name, block)| (name.to_owned(), schema(0, block)))
                .collect(),
            // The second lets the client fetch the schema once per command instead of once per process.
            server_capabilities: Some(ServerCapabilities { plan_destroy: true, get_provider_schema_optional: true }),
        }
    }
}

impl From<BlockSchema> for Block {
    fn from(block: BlockSchema) -> Self {
        Self {
            attributes: block.attributes.into_iter().map(Attribute::from).collect(),
            block_types: block.blocks.into_iter().map(NestedBlock::from).collect(),
            description: block.description,
            description_kind: DESCRIPTION_MARKDOWN,
        }
    }
}

impl From<schema::Attribute> for Attribute {
    fn from(schema::Attribute { name, description, mode, value_type }: schema::Attribute) -> Self {
        Self {
            name: name.to_owned(),
            type_json: value_type.to_json().to_string().into_bytes(),
            description,
            description_kind: DESCRIPTION_MARKDOWN,
            required: mode == Mode::Required,
            optional: !matches!(mode, Mode::Required | Mode::Computed),
            computed: matches!(mode, Mode::OptionalComputed | Mode::Computed),
            sensitive: matches!(mode, Mode::Sensitive | Mode::WriteOnly),
            write_only: mode == Mode::WriteOnly,
        }
    }
}

impl From<schema::NestedBlock> for NestedBlock {
    fn from(schema::NestedBlock { name, description, nesting, mut block }: schema::NestedBlock) -> Self {
        // The protocol has room for one description, and the field's is the more specific.
        if !description.is_empty() {
            block.description = description;
        }
        let nesting = match nesting {
            Nesting::Single => NESTING_SINGLE,
            Nesting::List => NESTING_LIST,
        };
        Self { type_name: name.to_owned(), block: Some(block.into()), nesting }
    }
}
