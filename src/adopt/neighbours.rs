//! What the other files of a module declare, so that a new file neither repeats nor lacks anything.

use std::collections::BTreeMap;

use anyhow::Result;
use hcl_edit::structure::Body;
use serde_json::Value;

/// The declarations of one module.
#[derive(Debug, Default, PartialEq)]
pub struct Module {
    /// The names in its `required_providers` block, if it has one.
    pub required_providers: Option<Vec<String>>,
    /// The names of its `provider` blocks.
    pub providers: Vec<String>,
    /// By address, the file of each resource.
    pub resources: BTreeMap<String, String>,
}

impl Module {
    /// Whether the clients read a file of this name.
    pub fn reads(file: &str) -> bool {
        let native = file.strip_suffix(".json").unwrap_or(file);
        !file.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"))
    }

    pub fn add_file(&mut self, file: &str, text: &str) -> Result<()> {
        if file.ends_with(".json") {
            self.add_json(file, &serde_json::from_str(text)?);
        } else {
            self.add_native(file, &text.parse()?);
        }
        Ok(())
    }

    fn add_native(&mut self, file: &str, body: &Body) {
        for block in body.blocks() {
            match (block.ident.as_str(), block.labels.as_slice()) {
                ("resource", [kind, name]) => self.add_resource(kind.as_str(), name.as_str(), file),
                ("provider", [name]) => self.providers.push(name.as_str().into()),
                ("terraform", _) => {
                    for required in block.body.get_blocks("required_providers") {
                        let names = required.body.attributes().map(|entry| entry.key.as_str().to_owned());
                        self.required_providers.get_or_insert_default().extend(names);
                    }
                }
                _ => {}
            }
        }
    }

    fn add_json(&mut self, file: &str, root: &Value) {
        for (kind, resources) in members(&root["resource"]) {
            members(resources).into_iter().for_each(|(name, _)| self.add_resource(kind, name, file));
        }
        self.providers.extend(members(&root["provider"]).into_iter().map(|(name, _)| name.clone()));
        for (_, required) in members(&root["terraform"]).into_iter().filter(|(key, _)| *key == "required_providers") {
            let names = members(required).into_iter().map(|(name, _)| name.clone());
            self.required_providers.get_or_insert_default().extend(names);
        }
    }

    fn add_resource(&mut self, kind: &str, name: &str, file: &str) {
        self.resources.insert(format!("{kind}.{name}"), file.into());
    }
}

/// In the JSON syntax, a list of objects may stand for one object.
fn members(value: &Value) -> Vec<(&String, &Value)> {
    match value {
        Value::Array(objects) => objects.iter().flat_map(members).collect(),
        _ => value.as_object().into_iter().flatten().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_syntaxes_are_read_and_comments_are_not() {
        let native = "# provider \"glebe\" {}\nterraform {\n required_providers {\n a = {}\n /* glebe = {} */\n }\n}\n\
                      provider a {}\nresource \"a_b\" \"c\" {}\n";
        let json = r#"{"terraform": [{"required_providers": {"a": {}}}], "provider": {"a": {}},
                       "resource": [{"a_b": {"c": {}}}]}"#;
        let windows = native.replace('\n', "\r\n");
        for (file, text) in [("x.tf", native), ("x.tofu", &windows), ("x.tf.json", json)] {
            let mut module = Module::default();
            module.add_file(file, text).unwrap();
            let resources = [("a_b.c".into(), file.into())].into();
            let expected =
                Module { required_providers: Some(vec!["a".into()]), providers: vec!["a".into()], resources };
            assert_eq!((Module::reads(file), module), (true, expected), "{file}");
        }
    }
}
