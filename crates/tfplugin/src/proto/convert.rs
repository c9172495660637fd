//! Turns schemas and diagnostics into messages.

use std::collections::BTreeMap;

use super::{
    ActionSchema, Attribute, AttributePath, Block, Diagnostic, DynamicValue, NestedBlock, Schema, SchemaResponse,
    Selector, ServerCapabilities, Step,
};
use crate::schema::{self, BlockSchema, Mode, Nesting};
use crate::{Diagnostics, Severity, diagnostic};

const SEVERITY_ERROR: i32 = 1;
const SEVERITY_WARNING: i32 = 2;
const NESTING_SINGLE: i32 = 1;
const NESTING_LIST: i32 = 2;
const DESCRIPTION_MARKDOWN: i32 = 1;

/// With U+FFFD for each control or direction character but newline and tab.
///
/// A message may quote any remote system, and the clients pass it on to the terminal as it is.
pub fn printable(text: &str) -> String {
    let is_direction =
        |c| matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let steers = |c: char| is_direction(c) || (c.is_control() && !matches!(c, '\n' | '\t'));
    text.replace("\r\n", "\n").replace(steers, "\u{fffd}")
}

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
            summary: printable(&summary),
            detail: printable(&detail),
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
    fn from(schema::Schemas { provider, resources, data_sources, actions, lists }: schema::Schemas) -> Self {
        let schema = |version, block: BlockSchema| Schema { version, block: Some(block.into()) };
        let unversioned = |blocks: BTreeMap<&'static str, BlockSchema>| {
            blocks.into_iter().map(|(name, block)| (name.to_owned(), schema(0, block)))
        };
        Self {
            provider: Some(schema(0, provider)),
            resource_schemas: resources
                .into_iter()
                .map(|(name, resource)| (name.to_owned(), schema(resource.version, resource.block)))
                .collect(),
            data_source_schemas: unversioned(data_sources).collect(),
            list_resource_schemas: unversioned(lists).collect(),
            action_schemas: unversioned(actions).map(|(name, schema)| (name, ActionSchema { schema })).collect(),
            server_capabilities: Some(ServerCapabilities {
                plan_destroy: true,
                // This lets the client fetch the schema once per command instead of once per process.
                get_provider_schema_optional: true,
                move_resource_state: true,
            }),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::{InvokeEvent, InvokeProgress, InvokeStage};

    #[test]
    fn no_message_can_steer_the_terminal() {
        let (raw, shown) =
            ("\u{1b}[2J\u{9b}\u{202e}\u{2067}\ré\r\n\tb", "\u{fffd}[2J\u{fffd}\u{fffd}\u{fffd}\u{fffd}é\n\tb");
        let sent = Vec::<Diagnostic>::from(Diagnostics::from(crate::Diagnostic::warning(raw, raw)));
        assert_eq!([&sent[0].summary, &sent[0].detail], [shown; 2]);
        let progress = InvokeStage::Progress(InvokeProgress { message: shown.into() });
        assert_eq!(InvokeEvent::progress(raw).stage, Some(progress));
    }
}
