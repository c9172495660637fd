//! The sandboxes as operators set them up: with a pooler in front, with settings of their own, with a limited user.

use std::process::Command;

use serde_json::json;

use super::Sandbox;
use crate::support::{Output, require};

impl Sandbox {
    /// PostgreSQL's folder, which has its socket and its `data`.
    pub fn place(&self) -> &str {
        self.url.rsplit_once("host=").unwrap().1
    }

    /// A PgBouncer in front of this PostgreSQL.
    pub fn behind_pgbouncer(&self, mode: &str) -> Self {
        require("/usr/sbin/pgbouncer");
        Self::of("pgbouncer", &[self.place().into(), mode.into()])
    }

    /// Runs statements on PostgreSQL, each in a transaction of its own, and returns their rows.
    #[track_caller]
    pub fn sql(&self, statements: &[&str]) -> String {
        let mut psql = Command::new("psql");
        psql.args(["--no-psqlrc", "--quiet", "--tuples-only", "--set=ON_ERROR_STOP=1", &self.url]);
        psql.args(statements.iter().flat_map(|statement| ["--command", statement]));
        Output::of(&mut psql).succeeds().stdout.trim().into()
    }

    /// A RabbitMQ that also has the user `writer`, with that password, who may only publish.
    pub fn rabbitmq_with_writer() -> Self {
        require("/usr/lib/rabbitmq");
        let folder = tempfile::TempDir::new().unwrap();
        let users = ["guest", "writer"].map(|name| json!({ "name": name, "password": name, "tags": "" }));
        let permissions = [("guest", ".*"), ("writer", "^$")]
            .map(|(user, more)| json!({ "user": user, "vhost": "/", "configure": more, "read": more, "write": ".*" }));
        let [definitions, config] = ["definitions.json", "advanced.config"].map(|name| folder.path().join(name));
        let all = json!({ "users": users, "vhosts": [{ "name": "/" }], "permissions": permissions });
        std::fs::write(&definitions, all.to_string()).unwrap();
        std::fs::write(&config, format!("[{{rabbit, [{{load_definitions, {definitions:?}}}]}}].")).unwrap();
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/rabbitmq-sandbox.sh"));
        script.env("RABBITMQ_ADVANCED_CONFIG_FILE", config).arg(folder.path()).args(super::free_ports::<3>());
        script.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped());
        let mut sandbox = Self { url: String::new(), script, process: None, _folder: folder };
        sandbox.start();
        sandbox
    }
}
