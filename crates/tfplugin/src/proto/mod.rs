//! The messages of protocol 6.
//!
//! Only the fields in use are declared; protobuf skips the rest. The compiler cannot check a field's number, so
//! tests send every message through the real clients.

mod convert;

use std::collections::BTreeMap;

use prost::{Message, Oneof};

pub use self::convert::printable;

/// Declares messages, one field to a line: `number name: Type = (prost's kind)`.
macro_rules! messages {
    ($( $name:ident { $( $tag:tt $field:ident : $ty:ty = ($($kind:tt)+), )* } )*) => {$(
        #[derive(Clone, PartialEq, Message)]
        pub struct $name {
            $( #[prost($($kind)+, tag = $tag)] pub $field: $ty, )*
        }
    )*};
}

type SchemaMap = BTreeMap<String, Schema>;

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
        3 move_resource_state: bool = (bool),
    }
    ActionSchema {
        1 schema: Schema = (message, required),
    }
    IdentitySchema {
        2 attributes: Vec<IdentityAttribute> = (message, repeated),
    }
    IdentityAttribute {
        1 name: String = (string),
        2 type_json: Vec<u8> = (bytes),
        3 required_for_import: bool = (bool),
        5 description: String = (string),
    }
    IdentityData {
        1 data: DynamicValue = (message, required),
    }
    ClientCapabilities {
        2 write_only_attributes_allowed: bool = (bool),
    }

    SchemaResponse {
        1 provider: Option<Schema> = (message),
        2 resource_schemas: SchemaMap = (btree_map = "string, message"),
        3 data_source_schemas: SchemaMap = (btree_map = "string, message"),
        6 server_capabilities: Option<ServerCapabilities> = (message),
        9 list_resource_schemas: SchemaMap = (btree_map = "string, message"),
        11 action_schemas: BTreeMap<String, ActionSchema> = (btree_map = "string, message"),
    }
    IdentitySchemasResponse {
        1 schemas: BTreeMap<String, IdentitySchema> = (btree_map = "string, message"),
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
        5 new_identity: Option<IdentityData> = (message),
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
        7 planned_identity: Option<IdentityData> = (message),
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
        5 new_identity: Option<IdentityData> = (message),
    }
    ImportRequest {
        1 type_name: String = (string),
        2 id: String = (string),
        4 identity: Option<IdentityData> = (message),
    }
    ImportResponse {
        1 imported_resources: Vec<ImportedResource> = (message, repeated),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    ImportedResource {
        1 type_name: String = (string),
        2 state: Option<DynamicValue> = (message),
        3 private: Vec<u8> = (bytes),
        4 identity: Option<IdentityData> = (message),
    }
    MoveRequest {
        1 source_provider_address: String = (string),
        2 source_type_name: String = (string),
        4 source_state: RawState = (message, required),
        5 target_type_name: String = (string),
    }
    MoveResponse {
        1 target_state: Option<DynamicValue> = (message),
        2 diagnostics: Vec<Diagnostic> = (message, repeated),
        3 target_private: Vec<u8> = (bytes),
        4 target_identity: Option<IdentityData> = (message),
    }
    ListRequest {
        1 type_name: String = (string),
        2 config: DynamicValue = (message, required),
        3 include_resource_object: bool = (bool),
        4 limit: i64 = (int64),
    }
    ListEvent {
        1 identity: Option<IdentityData> = (message),
        2 display_name: String = (string),
        3 resource_object: Option<DynamicValue> = (message),
        4 diagnostics: Vec<Diagnostic> = (message, repeated),
    }
    InvokeProgress {
        1 message: String = (string),
    }
    ConfigRequest {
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

#[derive(Clone, PartialEq, Message)]
pub struct InvokeEvent {
    #[prost(oneof = "InvokeStage", tags = "1, 2")]
    pub stage: Option<InvokeStage>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum InvokeStage {
    #[prost(message, tag = 1)]
    Progress(InvokeProgress),
    #[prost(message, tag = 2)]
    Completed(DiagnosticsResponse),
}

impl InvokeEvent {
    pub fn progress(message: &str) -> Self {
        Self { stage: Some(InvokeStage::Progress(InvokeProgress { message: printable(message) })) }
    }

    pub fn completed(diagnostics: Vec<Diagnostic>) -> Self {
        Self { stage: Some(InvokeStage::Completed(DiagnosticsResponse { diagnostics })) }
    }
}
