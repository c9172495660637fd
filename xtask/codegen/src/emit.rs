//! Writes a model as Rust. Layout is left to rustfmt.

use heck::ToUpperCamelCase;

use super::model::{FieldType, Model, Operation, QueryType, Type};

pub fn types(model: &Model) -> String {
    let structs: String = model.types.iter().map(|(name, declared)| structure(model, name, declared)).collect();
    format!(
        "//! The objects of {}. Any field may be absent.\n\nuse serde::{{Deserialize, Serialize}};\n\nuse super::wire;\n{structs}",
        model.name
    )
}

fn structure(model: &Model, name: &str, declared: &Type) -> String {
    let fields: String = declared.fields.iter().map(|(wire_name, kind)| field(model, wire_name, kind)).collect();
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

fn field(model: &Model, wire_name: &str, kind: &FieldType) -> String {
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
    let name = model.identifier(wire_name);
    let rename =
        if name.trim_start_matches("r#") == wire_name { String::new() } else { format!("rename = {wire_name:?}, ") };
    let codec = codec.map(|codec| format!("with = \"wire::{codec}\", ")).unwrap_or_default();
    format!("#[serde({rename}{codec}skip_serializing_if = {empty:?})]\npub {name}: {rust_type},\n")
}

pub fn operations(model: &Model) -> String {
    let functions: String = model.operations.iter().map(|(name, operation)| function(model, name, operation)).collect();
    let mut used: Vec<_> = model.operations.values().map(|operation| format!("{:?}", operation.repeat)).collect();
    if model.operations.values().any(|operation| operation.request.is_some()) {
        used.extend(["Method".into(), "SERVICE".into()]);
    }
    used.sort();
    used.dedup();
    format!(
        "//! The requests of {}, as values. The type of each says whether it may be repeated.\n\n\
         use super::types::*;\nuse super::wire::{{Operation, {}}};\n{functions}",
        model.name,
        used.join(", ")
    )
}

pub fn query_type(function: &str) -> String {
    format!("{}Query", function.to_upper_camel_case())
}

/// How a function takes a parameter of this type.
pub fn parameter_type(kind: &FieldType) -> &'static str {
    match kind {
        FieldType::Many(_) => "&[String]",
        FieldType::One(kind) if kind == "integer" => "u64",
        FieldType::One(kind) if kind == "boolean" => "bool",
        FieldType::One(_) => "&str",
    }
}

/// The expression that begins the operation, with all that its caller must give.
fn opening(model: &Model, operation: &Operation) -> String {
    let Some(action) = &operation.action else {
        let (method, path) = operation.method_and_path();
        let segment = |segment: &str| match segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(parameter) => model.identifier(parameter),
            None => format!("{segment:?}"),
        };
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).map(segment).collect();
        return format!("Operation::new(SERVICE, Method::{method}, &[{}])", segments.join(", "));
    };
    let lists = [
        ("page", format!("{:?}", operation.page)),
        ("busy", format!("{:?}", operation.busy)),
        ("gone", format!("{:?}", operation.gone)),
    ];
    let lists = lists.into_iter().filter(|(_, list)| list != "[]").map(|(name, list)| format!(".{name}(&{list})"));
    let fixed = operation.fixed.iter().map(|(key, value)| format!(".query({key:?}, {value:?})"));
    let given = operation.given.keys().map(|key| format!(".query({key:?}, {})", model.identifier(key)));
    format!("Operation::new({action:?}){}", lists.chain(fixed).chain(given).collect::<String>())
}

fn function(model: &Model, name: &str, operation: &Operation) -> String {
    let required = operation.required().into_iter();
    let mut parameters: Vec<_> =
        required.map(|(key, kind)| format!("{}: {}", model.identifier(key), parameter_type(&kind))).collect();
    let (mut calls, mut options) = (opening(model, operation), String::new());
    if !operation.query.is_empty() {
        options = query_structure(model, name, operation);
        parameters.push(format!("query: {}", query_type(name)));
        for key in operation.query.keys() {
            calls += &format!(".query({key:?}, query.{})", model.identifier(key));
        }
    }
    if let Some(body) = &operation.body {
        parameters.push(format!("body: &{body}"));
        calls += ".body(body)";
    }
    format!(
        "{options}\n/// `{}`{}\npub fn {name}({}) -> Operation<{}, {:?}> {{\n{calls}\n}}\n",
        operation.request.as_deref().or(operation.action.as_deref()).unwrap_or_default(),
        operation.doc.as_ref().map(|doc| format!("\n///\n/// {doc}")).unwrap_or_default(),
        parameters.join(", "),
        if operation.page.is_empty() { operation.reply.clone() } else { format!("Vec<{}>", operation.reply) },
        operation.repeat,
    )
}

fn query_structure(model: &Model, function: &str, operation: &Operation) -> String {
    let field = |(key, kind): (&String, &QueryType)| {
        let rust_type = match kind {
            QueryType::String => "String",
            QueryType::Boolean => "bool",
        };
        format!("pub {}: Option<{rust_type}>,\n", model.identifier(key))
    };
    let (name, fields) = (query_type(function), operation.query.iter().map(field).collect::<String>());
    format!(
        "\n/// The options of [`{function}`].\n#[derive(Clone, Debug, Default)]\npub struct {name} {{\n{fields}}}\n"
    )
}
