//! A real PostgreSQL or RabbitMQ for one test.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub struct Sandbox {
    pub url: String,
    script: Command,
    process: Option<Child>,
    _folder: TempDir,
}

impl Sandbox {
    pub fn postgres() -> Option<Self> {
        Self::of("postgres", "/usr/lib/postgresql", &[])
    }

    pub fn rabbitmq() -> Option<Self> {
        let ports = [(); 3]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|it| it.local_addr().unwrap().port().to_string());
        Self::of("rabbitmq", "/usr/lib/rabbitmq", &ports)
    }

    fn of(name: &str, installed_at: &str, arguments: &[String]) -> Option<Self> {
        if !Path::new(installed_at).exists() {
            assert!(std::env::var_os("GLEBE_REQUIRE_TEST_TOOLS").is_none(), "{name} is not installed");
            eprintln!("skipped: {name} is not installed; `make test` installs it");
            return None;
        }
        let folder = TempDir::new().unwrap();
        let mut script = Command::new(format!("{}/scripts/{name}-sandbox.sh", env!("CARGO_MANIFEST_DIR")));
        script.arg(folder.path()).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut sandbox = Self { url: String::new(), script, process: None, _folder: folder };
        sandbox.start();
        Some(sandbox)
    }

    pub fn start(&mut self) {
        let mut process = self.script.spawn().unwrap();
        self.url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        self.process = Some(process);
    }

    /// Ends the server without letting it tidy up.
    pub fn crash(&mut self) {
        // This closes its standard input first, which ends it.
        self.process.take().map(|mut process| process.wait());
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.crash();
    }
}
