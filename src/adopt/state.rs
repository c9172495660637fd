//! Finds the managed objects in a Terraform state, as stored or as `show -json` prints it.

use anyhow::{Context, Result, bail};
use serde_json::Value;

/// One object that a state manages.
#[derive(Debug, PartialEq)]
pub struct Instance {
    /// The resource type.
    pub kind: String,
    /// The way to it: each module, then the resource.
    pub path: Vec<Step>,
    pub attributes: Value,
    pub tainted: bool,
    /// Whether it was replaced, and waits to be deleted.
    pub deposed: bool,
}

/// A module or a resource, with the key that `count` or `for_each` gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub name: String,
    /// A number or a text. Null if there is no key.
    pub key: Value,
}

impl Instance {
    /// The attribute, unless it is missing or empty.
    pub fn text(&self, attribute: &str) -> Option<&str> {
        self.attributes[attribute].as_str().filter(|text| !text.is_empty())
    }

    /// Such as `module.app["eu"].ovirt_vm.web[0]`.
    pub fn address(&self) -> String {
        self.spell(|Step { name, key }| if key.is_null() { name.clone() } else { format!("{name}[{key}]") })
    }

    /// The address of the block that made it, such as `module.app.ovirt_vm.web`.
    pub fn block(&self) -> String {
        self.spell(|step| step.name.clone())
    }

    fn spell(&self, word: impl Fn(&Step) -> String) -> String {
        let kind = |index| if index + 1 == self.path.len() { self.kind.as_str() } else { "module" };
        let steps = self.path.iter().enumerate().map(|(index, step)| format!("{}.{}", kind(index), word(step)));
        steps.collect::<Vec<_>>().join(".")
    }
}

pub fn parse(text: &str) -> Result<Vec<Instance>> {
    let state: Value = serde_json::from_str(text).context("it is not JSON")?;
    let mut instances = Vec::new();
    if state["resources"].is_array() {
        collect(&state, &mut instances)?;
    } else if state.get("format_version").is_some() && state.get("planned_values").is_none() {
        collect(&state["values"]["root_module"], &mut instances)?;
    } else if state["modules"].is_array() {
        bail!("it was written by Terraform 0.11 or older; upgrade the configuration and apply it first");
    } else {
        bail!("it is not a Terraform state; use the output of `terraform state pull`");
    }
    Ok(instances)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn collect(module: &Value, instances: &mut Vec<Instance>) -> Result<()> {
    for resource in items(&module["resources"]).filter(|resource| resource["mode"] == "managed") {
        let address = resource["module"].as_str().or(module["address"].as_str()).unwrap_or_default();
        let modules = module_path(address).with_context(|| format!("`{address}` is not a module's address"))?;
        let word = |field: &str| resource[field].as_str().unwrap_or_default().to_owned();
        let instance = |key: &Value, attributes: &Value, tainted, deposed: &Value| Instance {
            kind: word("type"),
            path: modules.iter().cloned().chain([Step { name: word("name"), key: key.clone() }]).collect(),
            attributes: attributes.clone(),
            tainted,
            deposed: !deposed.is_null(),
        };
        instances.extend(items(&resource["instances"]).map(|stored| {
            // An object that no client since 0.11 has refreshed keeps its attributes flat.
            let attributes = stored.get("attributes").unwrap_or(&stored["attributes_flat"]);
            instance(&stored["index_key"], attributes, stored["status"] == "tainted", &stored["deposed"])
        }));
        if let Some(values) = resource.get("values") {
            instances.push(instance(&resource["index"], values, resource["tainted"] == true, &resource["deposed_key"]));
        }
    }
    items(&module["child_modules"]).try_for_each(|child| collect(child, instances))
}

/// Reads an address such as `module.a["x.y"].module.b[0]`.
fn module_path(mut rest: &str) -> Option<Vec<Step>> {
    let mut path = Vec::new();
    while !rest.is_empty() {
        rest = rest.strip_prefix("module.")?;
        let (name, mut tail) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let mut key = Value::Null;
        if let Some(inner) = tail.strip_prefix('[') {
            let (literal, after) = inner.split_at(key_length(inner)?);
            key = serde_json::from_str(literal).unwrap_or_else(|_| literal.trim_matches('"').into());
            tail = after.strip_prefix(']')?;
        }
        path.push(Step { name: name.into(), key });
        rest = tail.strip_prefix('.').unwrap_or(tail);
    }
    Some(path)
}

/// How far it is to the first `]` outside quotes.
fn key_length(text: &str) -> Option<usize> {
    let (mut quoted, mut escaped) = (false, false);
    text.bytes().position(|byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        byte == b']' && !quoted
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_managed_objects_are_found_in_either_form() {
        let module = r#"module.a["x\".]y"].module.b[0]"#;
        let instances = json!([{ "index_key": 1, "status": "tainted", "deposed": "0a", "attributes": { "id": "i" } }]);
        let stored = |mode| json!({ "module": module, "mode": mode, "type": "t", "name": "n", "instances": instances });
        let state = json!({ "resources": [stored("managed"), stored("data")] });
        let resource = json!({
            "mode": "managed", "type": "t", "name": "n", "index": 1, "tainted": true, "deposed_key": "0a",
            "values": { "id": "i" },
        });
        let root = json!({ "child_modules": [{ "address": module, "resources": [resource] }] });
        let shown = json!({ "format_version": "1.0", "values": { "root_module": root } });
        for text in [state.to_string(), shown.to_string()] {
            let [found] = <[Instance; 1]>::try_from(parse(&text).unwrap()).unwrap();
            assert_eq!([found.address(), found.block()], [format!("{module}.t.n[1]"), "module.a.module.b.t.n".into()]);
            assert_eq!((found.text("id"), found.tainted, found.deposed), (Some("i"), true, true));
        }
    }

    #[test]
    fn other_json_is_not_taken_for_an_empty_state() {
        let cases = [
            ("{}", "not a Terraform state"),
            ("[]", "not a Terraform state"),
            (r#"{"format_version":"1.2","planned_values":{}}"#, "not a Terraform state"),
            (r#"{"version":3,"modules":[]}"#, "0.11 or older"),
            (r#"{"resources":[{"mode":"managed","module":"module.a[\"]"}]}"#, "not a module's address"),
        ];
        for (text, words) in cases {
            assert!(parse(text).unwrap_err().to_string().contains(words), "{text}");
        }
    }
}
