//! One function for each parser of outside data. None may panic, hang or run out of memory, whatever the bytes.
//!
//! Each folder of `seeds` names a target, and holds its first inputs and those that once broke it.

#![expect(clippy::panic, clippy::unwrap_used, reason = "a panic is how a target reports a fault")]

use std::path::Path;
use std::sync::LazyLock;

use glebe_core::Size;
use glebe_inventory::{Diagnostic, Inventory, Options};
use glebe_placement::Requirement;
use glebe_tfplugin::codec::{Target, from_msgpack};
use glebe_tfplugin::{Attr, Codec};

/// The target of this name.
pub fn target(name: &str) -> fn(&[u8]) {
    match name {
        "archive" => glebe_history::fuzz::archive,
        "expression" => |bytes| with_text(bytes, expression),
        "ini" => |bytes| read_all(load("hosts.ini", bytes)),
        "journal" => glebe_history::fuzz::journal,
        "pattern" => |bytes| with_text(bytes, pattern),
        "plugin" => plugin,
        "requirement" => |bytes| with_text(bytes, requirement),
        "size" => |bytes| with_text(bytes, size),
        "vault" => |bytes| with_text(bytes, vault),
        "yaml" => |bytes| read_all(load("hosts.yml", bytes)),
        _ => panic!("there is no target `{name}`"),
    }
}

fn with_text(bytes: &[u8], work: fn(&str)) {
    work(&String::from_utf8_lossy(bytes));
}

fn size(text: &str) {
    if let Ok(size) = text.parse::<Size>() {
        assert_eq!(size.to_string().parse::<Size>().ok(), Some(size));
    }
}

/// Zones pass requirements on as text, so that must mean the same.
fn requirement(text: &str) {
    if let Ok(requirement) = text.parse::<Requirement>() {
        assert_eq!(requirement.to_string().parse::<Requirement>().ok(), Some(requirement));
    }
}

fn expression(text: &str) {
    if let Err(mistake) = xtask_codegen::expression::parse(text) {
        assert!(text.is_char_boundary(mistake.offset));
    }
}

glebe_tfplugin::block! {
    /// Every kind of value that a schema can hold.
    struct Outer {
        /// Text.
        required a: String,
        /// A number.
        optional b: i64,
        /// A list.
        optional c: Vec<Attr<String>>,
        /// Blocks.
        blocks d: Inner,
        /// A block.
        block e: Inner,
    }

    /// A nested block.
    struct Inner {
        /// A flag.
        optional f: bool,
    }
}

fn plugin(bytes: &[u8]) {
    if let Ok(model) = from_msgpack::<Outer>(bytes) {
        // Clients take no null for a list of blocks, so that is sent as an empty one.
        let expected = Outer { d: model.d.clone().or(Vec::new().into()), ..model.clone() };
        assert_eq!(Outer::decode(&model.encode(Target::Plan)), Ok(expected));
        assert!(Outer::decode(&model.encode(Target::State)).unwrap().is_wholly_known());
    }
}

fn load(name: &str, bytes: &[u8]) -> Result<Inventory, Vec<Diagnostic>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    Inventory::load(&folder.path().join(name), &Options::default())
}

/// Evaluates every variable of the first hosts, and prints every problem as a user would see it.
fn read_all(loaded: Result<Inventory, Vec<Diagnostic>>) {
    let problems = loaded.map_or_else(
        |errors| errors,
        |inventory| {
            let mut problems = inventory.warnings().to_vec();
            for host in inventory.hosts().iter().take(3) {
                problems.extend(host.variable_names().iter().filter_map(|key| host.get(&key.name).err()));
                problems.extend(host.connection().err().unwrap_or_default());
            }
            problems
        },
    );
    assert!(problems.iter().all(|problem| !problem.render(false).is_empty()));
}

/// No changed envelope has the right signature, so this is about what comes before the password.
fn vault(text: &str) {
    let variables = format!("secret: !vault |\n  $ANSIBLE_VAULT;{}\n", text.replace('\n', "\n  "));
    read_all(Inventory::of_host("a", Path::new("a.yml"), &variables).map_err(|error| vec![error]));
}

fn pattern(text: &str) {
    static FABRIC: LazyLock<Inventory> = LazyLock::new(|| {
        load("hosts.ini", b"[leaf]\nLeaf[01:04]\n[spine]\nSpine01\n[network:children]\nleaf\nspine\n").unwrap()
    });
    match FABRIC.select(text) {
        Ok(hosts) => assert!(hosts.len() <= FABRIC.hosts().len()),
        Err(problem) => assert!(!problem.render(false).is_empty()),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn no_seed_breaks_its_target() {
        let mut count = 0;
        for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds")).unwrap().map(Result::unwrap) {
            let target = super::target(folder.file_name().to_str().unwrap());
            for seed in fs::read_dir(folder.path()).unwrap() {
                target(&fs::read(seed.unwrap().path()).unwrap());
                count += 1;
            }
        }
        assert!(count >= 10, "{count}");
    }
}
