//! Every state that a release may have stored still opens.
//!
//! `tests/states/<type>/<version>.json` is a specimen of one schema version, with a value for each attribute that it
//! ever had. `tests/states/releases/<release>.json` is a whole state that the release wrote, private data included.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use glebe_tfplugin::schema::{BlockSchema, Mode, Nesting, Type};
use serde_json::{Value, json};

use crate::support::{Client, Project};

const HOW_TO_RECORD: &str = "record it with `GLEBE_RECORD_STATES=1 cargo test --test e2e states`";

fn is_recording() -> bool {
    std::env::var_os("GLEBE_RECORD_STATES").is_some()
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/states").join(name)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn releases() -> Vec<PathBuf> {
    entries(&folder("releases")).into_iter().filter(|path| path.extension().is_some_and(|end| end == "json")).collect()
}

fn load(path: &Path) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

/// Written whole, since other tests read the folder meanwhile.
fn record(path: &Path, value: &Value) {
    fs::create_dir_all(path.with_file_name("")).unwrap();
    let draft = path.with_extension("draft");
    fs::write(&draft, format!("{value:#}\n")).unwrap();
    fs::rename(draft, path).unwrap();
}

fn specimen(block: &BlockSchema) -> Value {
    let stored = block.attributes.iter().filter(|attribute| attribute.mode != Mode::WriteOnly);
    let attributes = stored.map(|attribute| (attribute.name, sample(attribute.name, &attribute.value_type)));
    let blocks = block.blocks.iter().map(|nested| match nested.nesting {
        Nesting::Single => (nested.name, specimen(&nested.block)),
        Nesting::List => (nested.name, json!([specimen(&nested.block)])),
    });
    attributes.chain(blocks).collect()
}

fn sample(name: &str, value_type: &Type) -> Value {
    match value_type {
        Type::String => json!(name),
        Type::Bool => json!(true),
        Type::Number => json!(1),
        Type::List(element) => json!([sample(name, element)]),
        Type::Object(fields) => {
            fields.iter().map(|field| (field.name, sample(field.name, &field.value_type))).collect()
        }
    }
}

/// Adds what `stored` lacks. Nothing in it changes, so recording again cannot hide a breaking change.
fn complete(stored: &mut Value, specimen: &Value) {
    match (stored, specimen) {
        (stored @ Value::Null, _) => stored.clone_from(specimen),
        (Value::Object(members), Value::Object(all)) => {
            all.iter().for_each(|(name, value)| complete(members.entry(name).or_insert(Value::Null), value));
        }
        (Value::Array(elements), Value::Array(all)) => {
            elements.iter_mut().zip(all).for_each(|(element, value)| complete(element, value));
        }
        _ => {}
    }
}

#[test]
fn every_version_of_every_resource_has_a_specimen_that_opens_whole() {
    for (name, schema) in glebe_provider::schemas().resources {
        let path = |version| folder(name).join(format!("{version}.json"));
        for version in 1..schema.version {
            assert!(path(version).exists(), "the specimen of version {version} of {name} is lost; restore it");
        }
        let stored = if path(schema.version).exists() { load(&path(schema.version)) } else { Value::Null };
        let mut completed = stored.clone();
        complete(&mut completed, &specimen(&schema.block));
        if completed != stored {
            assert!(is_recording(), "{name} is new or has new attributes, and needs a specimen: {HOW_TO_RECORD}");
            record(&path(schema.version), &completed);
        }
    }
    for resource in entries(&folder("")).into_iter().filter(|path| path.is_dir() && !path.ends_with("releases")) {
        for path in entries(&resource) {
            let version = path.file_stem().unwrap().to_str().unwrap().parse().unwrap();
            assert_opens(&path, resource.file_name().unwrap().to_str().unwrap(), version, load(&path));
        }
    }
}

#[track_caller]
fn assert_opens(path: &Path, type_name: &str, version: i64, attributes: Value) {
    if let Err(errors) = glebe_provider::check_stored(type_name, version, attributes) {
        let reasons: Vec<_> = errors.into_iter().map(|error| error.detail).collect();
        panic!(
            "{} no longer opens. {} Add a step to the `MIGRATIONS` of {type_name}.",
            path.display(),
            reasons.join(" ")
        );
    }
}

/// Pairs each id in `old` with the one at the same place in `new`.
fn pair_ids(old: &Value, new: &Value, pairs: &mut Vec<(String, String)>) {
    match (old, new) {
        (Value::Object(members), _) => {
            for (name, member) in members {
                match member.as_str().zip(new[name].as_str()) {
                    Some((old, new)) if ["id", "site"].contains(&name.as_str()) || name.ends_with("_id") => {
                        pairs.push((old.to_owned(), new.to_owned()));
                    }
                    _ => pair_ids(member, &new[name], pairs),
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => old.iter().zip(new).for_each(|(old, new)| pair_ids(old, new, pairs)),
        _ => {}
    }
}

/// A release's state with the ids and the address of the project's lab, in which the same configuration is applied.
/// Resources that the release did not have are today's.
fn transplanted(path: &Path, today: &Value) -> Value {
    let (mut state, mut pairs) = (load(path), Vec::new());
    let mut resources = today["resources"].as_array().unwrap().clone();
    for old in state["resources"].as_array().unwrap() {
        let instance = &old["instances"][0];
        let version = instance["schema_version"].as_i64().unwrap();
        assert_opens(path, old["type"].as_str().unwrap(), version, instance["attributes"].clone());
        let new = resources.iter_mut().find(|new| new["type"] == old["type"] && new["name"] == old["name"]).unwrap();
        pair_ids(old, new, &mut pairs);
        new.clone_from(old);
    }
    let translate = |text: String| pairs.iter().fold(text, |text, (old, new)| text.replace(old, new));
    for private in resources.iter_mut().filter_map(|resource| resource["instances"][0].get_mut("private")) {
        let text = String::from_utf8(BASE64_STANDARD.decode(private.as_str().unwrap()).unwrap()).unwrap();
        *private = BASE64_STANDARD.encode(translate(text)).into();
    }
    state["resources"] = resources.into();
    serde_json::from_str(&translate(state.to_string())).unwrap()
}

fn open_every_release(client: Client) {
    let project = Project::with_vms(client, 1);
    project.configure(&fs::read_to_string(folder("releases/main.tf")).unwrap()).try_apply().succeeds();
    let today: Value = serde_json::from_str(&project.state_text()).unwrap();
    let current = folder("releases").join(concat!(env!("CARGO_PKG_VERSION"), ".json"));
    if !current.exists() && matches!(client, Client::Terraform) {
        assert!(is_recording(), "this release has no stored state: {HOW_TO_RECORD}");
        record(&current, &today);
    }
    project.lab.journal().clear();
    for path in releases() {
        project.lab.write("terraform.tfstate", &transplanted(&path, &today).to_string());
        project.run("plan -refresh=false").succeeds().omits("will be created").omits("destroyed");
        project.try_apply().succeeds().says("0 added, 0 changed, 0 destroyed");
        assert_eq!(project.aliases("deleted_on_destroy"), ["boot", "data", "logs"]);
        if matches!(client, Client::Terraform) {
            assert_eq!(project.instance("glebe_vm.db")["identity"]["id"], project.lab.id("vms", "db"));
        }
    }
    assert_eq!(project.lab.writes(), [""; 0]);
}

#[test]
#[ignore = "needs Terraform"]
fn terraform_opens_the_state_of_every_release() {
    open_every_release(Client::Terraform);
}

#[test]
#[ignore = "needs Terraform"]
fn tofu_opens_the_state_of_every_release() {
    open_every_release(Client::Tofu);
}
