//! A real PostgreSQL, RabbitMQ or SeaweedFS for one test.

mod setups;

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{path_from, require};

fn free_ports<const N: usize>() -> [String; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().port().to_string())
}

pub struct Sandbox {
    pub url: String,
    script: Command,
    process: Option<Child>,
    _folder: TempDir,
}

impl Sandbox {
    pub fn postgres() -> Self {
        require("/usr/lib/postgresql");
        Self::of("postgres", &[])
    }

    pub fn rabbitmq() -> Self {
        require("/usr/lib/rabbitmq");
        Self::of("rabbitmq", &free_ports::<3>())
    }

    pub fn s3() -> Self {
        let weed = path_from("GLEBE_TEST_SEAWEEDFS").join("bin/weed");
        Self::of("s3", &[&[weed.display().to_string()], &free_ports::<8>()[..]].concat())
    }

    fn of(name: &str, arguments: &[String]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut script = Command::new(format!("{}/scripts/{name}-sandbox.sh", env!("CARGO_MANIFEST_DIR")));
        script.arg(folder.path()).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut sandbox = Self { url: String::new(), script, process: None, _folder: folder };
        sandbox.start();
        sandbox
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
