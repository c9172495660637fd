//! Generates the reference pages: the fabric's variables, the zone API, and the provider's schema as registries read it.
//!
//! A page's example is `examples/reference/<kind>/<type>.tf`, and its import section the `.sh` file beside that.
//! A list resource's ends in `.tfquery.hcl`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use glebe_tfplugin::schema::{Attribute, BlockSchema, Mode, NestedBlock, Nesting, ObjectField, Type};

use crate::generated::File;

const VARIABLES: &str = "\
<!-- Generated from the variables' types by `cargo xtask docs`. Do not edit. -->

# Fabric variables

Every section is optional, and one that is left out [owns nothing](fabric.md#what-glebe-owns). An unknown key inside a
section is an error, and other variables are ignored. Numbers may be quoted, flags may be `yes` or `on`, and keywords, MAC
addresses and interface names may be in any case.
";

const BY_IDENTITY: &str = "\nIn Terraform, an `import` block may give `identity = { id = \"…\" }` in place of `id`.\n";

pub fn generate() -> Result<Vec<File>> {
    let schemas = glebe_provider::schemas();
    let mut files = vec![("docs/index.md".into(), page("Glebe Provider", "Glebe", &schemas.provider, "provider")?)];
    let resources = schemas.resources.iter().map(|(name, schema)| (*name, schema.block.clone())).collect();
    let kinds = [
        ("resources", "Resource", &resources),
        ("data-sources", "Data Source", &schemas.data_sources),
        ("actions", "Action", &schemas.actions),
        ("list-resources", "List Resource", &schemas.lists),
    ];
    for (folder, kind, blocks) in kinds {
        for (name, block) in blocks {
            let path = PathBuf::from(format!("docs/{folder}/{}.md", name.trim_start_matches("glebe_")));
            let mut text = page(
                &format!("{name} {kind} - Glebe"),
                &format!("{name} ({kind})"),
                block,
                &format!("{folder}/{name}"),
            )?;
            if folder == "resources" && schemas.resources.get(name).is_some_and(|schema| schema.has_identity) {
                text += BY_IDENTITY;
            }
            files.push((path, text));
        }
    }
    files
        .push(("docs/fabric-variables.md".into(), format!("{VARIABLES}{}", glebe_fabric::intent::schema::reference())));
    files.push(("docs/platforms.md".into(), crate::platforms::page()?));
    files.push(("docs/zone-api.json".into(), glebe_zone::openapi()));
    Ok(files)
}

fn page(title: &str, heading: &str, block: &BlockSchema, example: &str) -> Result<String> {
    let read =
        |extension| std::fs::read_to_string(crate::root().join(format!("examples/reference/{example}.{extension}")));
    let extension = if example.starts_with("list-resources/") { "tfquery.hcl" } else { "tf" };
    let usage = read(extension).with_context(|| format!("cannot read examples/reference/{example}.{extension}"))?;
    let summary = one_line(block.description.split("\n\n").next().unwrap_or_default());
    let mut text = format!(
        "---\n# Generated from the provider's schema by `cargo xtask docs`. Do not edit.\npage_title: {title:?}\n\
         description: {summary:?}\n---\n\n# {heading}\n\n{}\n\n## Example Usage\n\n```terraform\n{usage}```\n\n## Schema\n",
        block.description
    );
    text += &members(block, "");
    if let Ok(import) = read("sh") {
        let commands: String =
            import.lines().filter(|line| !line.starts_with("#!")).map(|line| format!("{line}\n")).collect();
        text += &format!("\n## Import\n\n```shell\n{commands}```\n");
    }
    Ok(text)
}

/// The block's members by who sets them, then a section for each block nested in it.
fn members(block: &BlockSchema, path: &str) -> String {
    let group = |attribute: &Attribute| match attribute.mode {
        Mode::Required => "Required",
        Mode::Computed => "Read-Only",
        Mode::Optional | Mode::OptionalComputed | Mode::Sensitive | Mode::WriteOnly => "Optional",
    };
    let mut text = String::new();
    for heading in ["Required", "Optional", "Read-Only"] {
        let attributes = block.attributes.iter().filter(|member| group(member) == heading).map(attribute);
        let blocks = block.blocks.iter().filter(|_| heading == "Optional").map(|nested| block_line(nested, path));
        let lines: String = attributes.chain(blocks).collect();
        if !lines.is_empty() {
            let heading = if path.is_empty() { format!("### {heading}") } else { format!("{heading}:") };
            text += &format!("\n{heading}\n\n{lines}");
        }
    }
    for nested in &block.blocks {
        let path = nested_path(path, nested);
        text += &format!("\n### Nested Schema for `{path}`\n{}", members(&nested.block, &path));
    }
    text
}

fn nested_path(parent: &str, nested: &NestedBlock) -> String {
    if parent.is_empty() { nested.name.into() } else { format!("{parent}.{}", nested.name) }
}

fn block_line(nested: &NestedBlock, parent: &str) -> String {
    let kind = if nested.nesting == Nesting::List { "repeatable block" } else { "block" };
    let anchor = nested_path(parent, nested).replace('.', "");
    format!("- [`{}`](#nested-schema-for-{anchor}) ({kind}) {}\n", nested.name, one_line(&nested.description))
}

fn attribute(attribute: &Attribute) -> String {
    let remark = match attribute.mode {
        Mode::Sensitive => ", sensitive",
        Mode::WriteOnly => ", write-only",
        _ => "",
    };
    let field =
        |field: &ObjectField| format!("  - `{}` ({}) {}\n", field.name, field.value_type, one_line(&field.description));
    let Attribute { name, description, value_type, .. } = attribute;
    let fields: String = fields_of(value_type).iter().map(field).collect();
    format!("- `{name}` ({value_type}{remark}) {}\n{fields}", one_line(description))
}

fn fields_of(value_type: &Type) -> &[ObjectField] {
    match value_type {
        Type::Object(fields) => fields,
        Type::List(element) => fields_of(element),
        Type::String | Type::Bool | Type::Number => &[],
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
