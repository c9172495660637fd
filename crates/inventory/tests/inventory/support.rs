//! Writes inventories to a temporary folder, and reads results back as plain data.
#![expect(clippy::unwrap_used, reason = "a helper fails the test that called it")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use glebe_inventory::{Diagnostic, Host, Inventory, Kind, Options, Settings, Value};
use serde_json::Value as Json;

pub type Files<'a> = &'a [(&'a str, &'a str)];

pub const VARS: &str = "host_vars/h.yml";

/// A folder of files. The first is the inventory, and one named `password` is the vault's password file.
pub struct Project {
    folder: tempfile::TempDir,
    pub source: PathBuf,
}

impl Project {
    pub fn new(files: Files<'_>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self { source: folder.path().join(files[0].0), folder };
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// One host, `h`, with these variables.
    pub fn of_host(variables: &str) -> Self {
        Self::new(&[("hosts.yml", "leaf:\n  hosts:\n    h:\n"), (VARS, variables)])
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn make_executable(&self, name: &str) {
        fs::set_permissions(self.root().join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn try_load(&self) -> Result<Inventory, Vec<Diagnostic>> {
        let vault_password_files = Vec::from_iter(Some(self.root().join("password")).filter(|path| path.exists()));
        Inventory::load_all(
            std::slice::from_ref(&self.source),
            &Options { vault_password_files, ..Options::default() },
            &Settings::default(),
        )
    }

    /// Reads these sources as if started in the project's folder, with `home` in it and with only these variables.
    pub fn load_with(&self, sources: &[&str], environment: &[(&str, &str)]) -> Result<Inventory, Vec<Diagnostic>> {
        let settings = self.settings(environment).map_err(|error| vec![error])?;
        let paths: Vec<_> = sources.iter().map(|source| self.root().join(source)).collect();
        Inventory::load_all(&paths, &Options::default(), &settings)
    }

    pub fn settings(&self, environment: &[(&str, &str)]) -> Result<Settings, Diagnostic> {
        Settings::find(self.root(), |name| match name {
            "HOME" => Some(self.root().join("home").into()),
            _ => environment.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into()),
        })
    }

    /// Links a script of the tests in, because a file cannot be run while a forking thread holds it open for writing.
    pub fn link_program(&self, name: &str, script: &str) {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inventory").join(script);
        std::os::unix::fs::symlink(script, self.root().join(name)).unwrap();
    }

    pub fn load(&self) -> Inventory {
        self.try_load().unwrap()
    }

    /// A variable of the host `h`.
    pub fn get(&self, name: &str) -> Result<Value, Diagnostic> {
        self.load().host("h").unwrap().get(name).map(Option::unwrap)
    }

    /// The diagnostics as a person sees them, with short paths.
    pub fn show(&self, diagnostics: &[Diagnostic]) -> String {
        let rendered: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect();
        rendered.join("\n").replace(&format!("{}/", self.root().display()), "")
    }

    pub fn errors(&self) -> String {
        self.show(&self.try_load().unwrap_err())
    }
}

/// A value as JSON, in which every scalar is a string.
pub fn plain(value: &Value) -> Json {
    match &value.kind {
        Kind::Null => Json::Null,
        Kind::Scalar(scalar) => scalar.text().into(),
        Kind::List(items) => items.iter().map(plain).collect(),
        Kind::Map(entries) => entries.iter().map(|(key, value)| (key.name.to_string(), plain(value))).collect(),
    }
}

pub fn variables(host: Host<'_>) -> Json {
    let value = |name| plain(&host.get(name).unwrap().unwrap());
    host.variable_names().into_iter().map(|key| (key.name.to_string(), value(&key.name))).collect()
}

pub fn names(hosts: &[Host<'_>]) -> String {
    hosts.iter().map(Host::name).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_contains(case: &str, text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{case}: no `{part}` in:\n{text}");
    }
}
