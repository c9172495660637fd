//! Writes a model as Rust. Layout is left to rustfmt.

use heck::{ToSnakeCase, ToUpperCamelCase};

use super::model::{FieldType, Model, Operation, QueryType, Type};

pub fn types(model: &Model) -> String {
    let structs: String = model.types.iter().map(|(name, declared)| structure(name, declared)).collect();
    format!(
        "//! The objects of {}. Any field may be absent.\n\nuse serde::{{Deserialize, Serialize}};\n\nuse super::wire;\n{structs}",
        model.name
    )
}

fn structure(name: &str, declared: &Type) -> String {
    let fields: String = declared.fields.iter().map(|(wire_name, kind)| field(wire_name, kind)).collect();
    let (derived, by_hand) = if declared.secret {
        let body = format!("f.debug_struct({name:?}).finish_non_exhaustive()");
        let function = format!("fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {{ {body} }}");
        ("", format!("\nimpl std::fmt::Debug for {name} {{ {function} }}\n"))
    } else {
        ("Debug, ", String::new())
    };
    format!(
        "\n/// {}\n#[derive(Clone, {derived}Default, PartialEq, Serialize, Deserialize)]\n#[serde(default)]\n\
         pub struct {name} {{\n{fields}}}\n{by_hand}",
        declared.doc
    )
}

fn field(wire_name: &str, kind: &FieldType) -> String {
    let (FieldType::One(item) | FieldType::Many([item])) = kind;
    let (rust_type, codec) = match item.as_str() {
        "string" => ("String", None),
        "strings" => ("Vec<String>", None),
        "integer" => ("u64", Some("scalar")),
        "boolean" => ("bool", Some("scalar")),
        "json" => ("serde_json::Value", None),
        named => (named, None),
    };
    let (rust_type, empty) = match kind {
        FieldType::One(_) => (format!("Option<{rust_type}>"), "Option::is_none"),
        FieldType::Many(_) => (format!("Vec<{rust_type}>"), "Vec::is_empty"),
    };
    let name = identifier(wire_name);
    let rename =
        if name.trim_start_matches("r#") == wire_name { String::new() } else { format!("rename = {wire_name:?}, ") };
    let codec = codec.map(|codec| format!("with = \"wire::{codec}\", ")).unwrap_or_default();
    format!("#[serde({rename}{codec}skip_serializing_if = {empty:?})]\npub {name}: {rust_type},\n")
}

fn identifier(wire_name: &str) -> String {
    let name = wire_name.to_snake_case();
    if matches!(name.as_str(), "type" | "use" | "move" | "ref" | "match" | "async") {
        format!("r#{name}")
    } else {
        name
    }
}

pub fn operations(model: &Model) -> String {
    let functions: String = model.operations.iter().map(|(name, operation)| function(name, operation)).collect();
    let mut marks: Vec<_> = model.operations.values().map(|operation| format!("{:?}", operation.repeat)).collect();
    marks.sort();
    marks.dedup();
    format!(
        "//! The requests of {}, as values. The type of each says whether it may be repeated.\n\n\
         use super::types::*;\nuse super::wire::{{Method, Operation, SERVICE, {}}};\n{functions}",
        model.name,
        marks.join(", ")
    )
}

fn function(name: &str, operation: &Operation) -> String {
    let (method, path) = operation.method_and_path();
    let (mut parameters, mut segments, mut calls) = (Vec::new(), Vec::new(), String::new());
    for segment in path.split('/').filter(|segment| !segment.is_empty()) {
        match segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).map(identifier) {
            Some(parameter) => {
                parameters.push(format!("{parameter}: &str"));
                segments.push(parameter);
            }
            None => segments.push(format!("{segment:?}")),
        }
    }
    let mut options = String::new();
    if !operation.query.is_empty() {
        let query = format!("{}Query", name.to_upper_camel_case());
        options = query_structure(&query, name, operation);
        parameters.push(format!("query: {query}"));
        for key in operation.query.keys() {
            calls += &format!(".query({key:?}, query.{})", identifier(key));
        }
    }
    if let Some(body) = &operation.body {
        parameters.push(format!("body: &{body}"));
        calls += ".body(body)";
    }
    format!(
        "{options}\n/// `{}`{}\npub fn {name}({}) -> Operation<{}, {:?}> {{\nOperation::new(SERVICE, Method::{method}, &[{}]){calls}\n}}\n",
        operation.request,
        operation.doc.as_ref().map(|doc| format!("\n///\n/// {doc}")).unwrap_or_default(),
        parameters.join(", "),
        operation.reply,
        operation.repeat,
        segments.join(", "),
    )
}

fn query_structure(name: &str, function: &str, operation: &Operation) -> String {
    let field = |(key, kind): (&String, &QueryType)| {
        let rust_type = match kind {
            QueryType::String => "String",
            QueryType::Boolean => "bool",
        };
        format!("pub {}: Option<{rust_type}>,\n", identifier(key))
    };
    let fields: String = operation.query.iter().map(field).collect();
    format!(
        "\n/// The options of [`{function}`].\n#[derive(Clone, Debug, Default)]\npub struct {name} {{\n{fields}}}\n"
    )
}
