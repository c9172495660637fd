//! Which state this process works for, as the owner that marks name.
//!
//! The client never tells a provider, so it is worked out from where the client keeps the state. That is the same in a
//! rerun after `kill -9`, and with a remote backend also on another machine.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use glebe_core::Owner;
use glebe_tfplugin::Attr;
use serde_json::{Value, json};

/// The settings of the clients' backends that say where a state is. Credentials are left out, since they change.
const LOCATION: &str = "address bucket container_name hostname key namespace organization path prefix schema_name \
                        secret_suffix storage_account_name table_name workspace_key_prefix workspaces";

/// The owner of what this process makes with that `delete_protected`.
pub(crate) fn owner(delete_protected: &Attr<bool>) -> Owner {
    static IDENTITY: LazyLock<String> = LazyLock::new(|| {
        // HCP Terraform runs each job in a new folder, on a local copy of the state.
        std::env::var("TFC_WORKSPACE_ID").unwrap_or_else(|_| {
            let data = PathBuf::from(std::env::var_os("TF_DATA_DIR").unwrap_or(".terraform".into()));
            let read = |name| std::fs::read_to_string(data.join(name)).ok();
            let backend = serde_json::from_str(&read("terraform.tfstate").unwrap_or_default()).unwrap_or_default();
            let workspace = std::env::var("TF_WORKSPACE").ok().or_else(|| read("environment"));
            let arguments = glebe_tfplugin::client_arguments().unwrap_or_default();
            identity(&backend, workspace.as_deref(), &std::env::current_dir().unwrap_or_default(), &arguments)
        })
    });
    Owner::new(&IDENTITY, *delete_protected != Attr::Known(false))
}

fn identity(initialized: &Value, workspace: Option<&str>, folder: &Path, arguments: &[String]) -> String {
    let backend = &initialized["backend"];
    let kind = backend["type"].as_str().unwrap_or("local");
    let location: Vec<_> = LOCATION.split(' ').map(|setting| &backend["config"][setting]).collect();
    let file = arguments.iter().find_map(|argument| argument.strip_prefix("-state="));
    let local = (kind == "local").then(|| (folder.to_string_lossy(), file));
    json!([kind, location, workspace.map_or("default", str::trim), local]).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_state_has_one_identity() {
        let s3 = |key, secret| json!({"backend": {"type": "s3", "config": {"key": key, "secret_key": secret}}});
        let of = |backend: &Value, workspace, folder, argument: &str| {
            identity(backend, workspace, Path::new(folder), &[argument.into()])
        };
        let (none, remote) = (&Value::Null, &s3("db", "old"));
        let cases = [
            ("another command", of(none, None, "/a", "plan"), of(none, Some("default\n"), "/a", "apply"), true),
            ("another folder", of(none, None, "/a", ""), of(none, None, "/b", ""), false),
            ("another file", of(none, None, "/a", ""), of(none, None, "/a", "-state=b"), false),
            ("another workspace", of(remote, None, "/a", ""), of(remote, Some("test"), "/a", ""), false),
            ("another machine", of(remote, None, "/a", ""), of(&s3("db", "new"), None, "/b", ""), true),
            ("another key", of(remote, None, "/a", ""), of(&s3("web", "old"), None, "/a", ""), false),
        ];
        for (case, first, second, is_same) in cases {
            assert_eq!(first == second, is_same, "{case}");
        }
    }
}
