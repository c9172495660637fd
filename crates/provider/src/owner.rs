//! Which state this process works for, as the owner that marks name.
//!
//! The client never tells a provider, so it is worked out from where the client keeps the state. That is the same in a
//! rerun after `kill -9`, and with a remote backend also on another machine.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use glebe_core::Owner;
use glebe_tfplugin::Attr;
use serde_json::{Value, json};

/// The settings of the clients' backends that say where a state is. Credentials are left out, since they change.
const LOCATION: &str = "address bucket container_name hostname key namespace organization path prefix schema_name \
                        secret_suffix storage_account_name table_name workspace_key_prefix workspaces";
/// A backend, a setting, and the variable that stands in for it. The saved configuration lacks such values.
const FROM_ENVIRONMENT: [(&str, &str, &str); 7] = [
    ("cloud", "hostname", "TF_CLOUD_HOSTNAME"),
    ("cloud", "organization", "TF_CLOUD_ORGANIZATION"),
    ("http", "address", "TF_HTTP_ADDRESS"),
    ("kubernetes", "namespace", "KUBE_NAMESPACE"),
    ("pg", "conn_str", "PG_CONN_STR"),
    ("pg", "schema_name", "PG_SCHEMA_NAME"),
    ("pg", "table_name", "PG_TABLE_NAME"),
];
const STATE_FILE: &str = "terraform.tfstate";

/// What the client was started with.
#[derive(Clone)]
struct Client<'a> {
    /// The backend, as `init` has saved it.
    backend: &'a Value,
    /// The workspace that is selected in the folder.
    selected: Option<&'a str>,
    folder: &'a Path,
    /// The value of `-state`.
    state_file: Option<&'a str>,
    environment: &'a dyn Fn(&str) -> Option<String>,
}

/// The owner of what this process makes with that `delete_protected`.
pub(crate) fn owner(delete_protected: &Attr<bool>) -> Owner {
    static IDENTITY: LazyLock<String> = LazyLock::new(|| {
        // HCP Terraform runs each job in a new folder, on a local copy of the state.
        std::env::var("TFC_WORKSPACE_ID").unwrap_or_else(|_| {
            let data = PathBuf::from(std::env::var_os("TF_DATA_DIR").unwrap_or(".terraform".into()));
            let read = |name| std::fs::read_to_string(data.join(name)).ok();
            let saved: Value = serde_json::from_str(&read(STATE_FILE).unwrap_or_default()).unwrap_or_default();
            Client {
                backend: &saved["backend"],
                selected: read("environment").as_deref(),
                folder: &std::env::current_dir().unwrap_or_default(),
                state_file: glebe_tfplugin::client_option("state").as_deref(),
                environment: &|name| std::env::var(name).ok(),
            }
            .identity()
        })
    });
    Owner::new(&IDENTITY, *delete_protected != Attr::Known(false))
}

impl Client<'_> {
    fn identity(&self) -> String {
        let selected = self.selected.map(str::trim).filter(|name| !name.is_empty());
        let workspace = self.variable("TF_WORKSPACE").unwrap_or_else(|| selected.unwrap_or("default").into());
        if self.kind() == "local" {
            return json!(["local", self.local_file(&workspace).to_string_lossy()]).to_string();
        }
        let location: Vec<_> = LOCATION.split(' ').map(|name| self.setting(name)).collect();
        json!([self.kind(), location, self.setting("conn_str").as_str().map(database), workspace]).to_string()
    }

    fn kind(&self) -> &str {
        self.backend["type"].as_str().unwrap_or("local")
    }

    fn variable(&self, name: &str) -> Option<String> {
        (self.environment)(name).filter(|value| !value.is_empty())
    }

    fn setting(&self, name: &str) -> Value {
        let saved = &self.backend["config"][name];
        if !saved.is_null() && saved != "" {
            return saved.clone();
        }
        let default = FROM_ENVIRONMENT.iter().find(|(kind, setting, _)| (*kind, *setting) == (self.kind(), name));
        default.and_then(|(.., variable)| self.variable(variable)).into()
    }

    fn local_file(&self, workspace: &str) -> PathBuf {
        let path = |setting, default| PathBuf::from(self.setting(setting).as_str().unwrap_or(default));
        let file = match self.state_file.filter(|file| !file.is_empty()) {
            Some(file) => file.into(),
            None if workspace == "default" => path("path", STATE_FILE),
            None => path("workspace_dir", "terraform.tfstate.d").join(workspace).join(STATE_FILE),
        };
        // The file need not exist yet, so links are resolved as far as the path does.
        let mut absolute = PathBuf::new();
        for part in self.folder.join(file).components() {
            if part == Component::ParentDir {
                absolute.pop();
            } else {
                absolute.push(part);
                absolute = absolute.canonicalize().unwrap_or(absolute);
            }
        }
        absolute
    }
}

/// The host, the port and the database of a PostgreSQL connection string, which is a URL or a list of `key=value`.
fn database(connection: &str) -> [&str; 3] {
    let (mut found, mut pairs) = (["", "5432", ""], connection);
    if let Some(url) = ["postgres://", "postgresql://"].iter().find_map(|scheme| connection.strip_prefix(scheme)) {
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let place = place.rsplit_once('@').map_or(place, |(_, place)| place);
        let (server, name) = place.split_once('/').unwrap_or((place, ""));
        let (host, port) = server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, found[1]));
        (found, pairs) = ([host, port, name], query);
    }
    for (key, value) in pairs.split([' ', '&']).filter_map(|pair| pair.split_once('=')) {
        if let Some(index) = ["host", "port", "dbname"].iter().position(|known| *known == key) {
            found[index] = value.trim_matches('\'');
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The identity of a client in the folder `/a`, unless `words` say otherwise. Any other word sets a variable.
    fn of(kind: &str, config: Value, words: &str) -> String {
        let word = |name: &str| words.split(';').find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        Client {
            backend: &if kind.is_empty() { Value::Null } else { json!({ "type": kind, "config": config }) },
            selected: word("selected"),
            folder: Path::new(word("folder").unwrap_or("/a")),
            state_file: word("state"),
            environment: &|name| word(name).map(Into::into),
        }
        .identity()
    }

    #[test]
    fn one_state_has_one_identity() {
        let plain = |words| of("", Value::Null, words);
        let spaces = |folder| of("local", json!({ "workspace_dir": folder }), "selected=test");
        let s3 = |key, secret, words| of("s3", json!({ "key": key, "secret_key": secret }), words);
        let pg = |connection| of("pg", json!({ "conn_str": connection }), "");
        let cases = [
            ("the default workspace", plain(""), plain("selected=default\n"), true),
            ("an empty variable", plain("selected=test"), plain("selected=test;TF_WORKSPACE="), true),
            ("a workspace by variable", plain("selected=test"), plain("selected=b;TF_WORKSPACE=test"), true),
            ("another local workspace", plain(""), plain("selected=test"), false),
            ("another folder", plain(""), plain("folder=/b"), false),
            ("another file", plain(""), plain("state=b"), false),
            ("the default file", plain(""), plain("state=./terraform.tfstate"), true),
            ("one file from two folders", plain("state=/a/b"), plain("folder=/c;state=../a/b"), true),
            ("the backend's file", plain("state=b"), of("local", json!({ "path": "b" }), ""), true),
            ("another folder of workspaces", spaces("x"), spaces("y"), false),
            ("another workspace", s3("db", "old", ""), s3("db", "old", "selected=test"), false),
            ("another machine", s3("db", "old", ""), s3("db", "new", "folder=/b"), true),
            ("another key", s3("db", "old", ""), s3("web", "old", ""), false),
            ("another backend's variable", s3("db", "old", ""), s3("db", "old", "KUBE_NAMESPACE=b"), true),
            ("another account", pg("postgres://a:b@h/db"), pg("postgresql://c:d@h:5432/db?sslmode=disable"), true),
            ("another spelling", pg("postgres://h/db"), pg("user=a password=b host=h dbname='db'"), true),
            ("another database", pg("postgres://h/db"), pg("postgres://h/web"), false),
            ("another server", pg("host=h dbname=db"), pg("host=i dbname=db"), false),
        ];
        for (case, first, second, is_same) in cases {
            assert_eq!(first == second, is_same, "{case}");
        }
    }

    #[test]
    fn a_link_to_its_folder_names_the_same_state() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(".", folder.path().join("link")).unwrap();
        let at = |file| of("", Value::Null, &format!("folder={};state={file}", folder.path().display()));
        assert_eq!(at("new/db.tfstate"), at("link/new/db.tfstate"));
    }

    #[test]
    fn a_variable_stands_in_for_a_setting_that_is_left_out() {
        for (kind, setting, variable) in FROM_ENVIRONMENT {
            let with = |saved: Value, host| of(kind, json!({ setting: saved }), &format!("{variable}=host={host}"));
            assert_ne!(with(Value::Null, "a"), with(Value::Null, "b"), "{variable}");
            assert_eq!(with(Value::Null, "a"), with("host=a".into(), "b"), "{variable}");
        }
    }
}
