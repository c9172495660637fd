//! A throwaway configuration in which a client finds the toy provider, and nothing else.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;

const PREAMBLE: &str = r#"
terraform {
  required_providers {
    toy = { source = "terraform.local/test/toy" }
  }
}
variable "directory" { default = "boxes" }
provider "toy" { directory = var.directory }
"#;

/// Runs `test` in a new project, with the client that the environment names or else the one on `PATH`.
pub fn with_client(name: &str, test: fn(&Project)) {
    test(&Project::new(env::var_os(format!("GLEBE_TEST_{}", name.to_uppercase())).unwrap_or(name.into()).into()));
}

/// Cargo puts examples beside the directory of the test binaries.
pub fn toy_provider() -> PathBuf {
    let toy = env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples/toy");
    assert!(toy.is_file(), "run `cargo build -p glebe-tfplugin --example toy` first");
    toy
}

/// Whether `condition` comes true within a minute. It does not panic, so that the caller can end its process first.
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}

pub struct Project {
    client: PathBuf,
    home: TempDir,
}

impl Project {
    fn new(client: PathBuf) -> Self {
        let project = Self { client, home: TempDir::new().unwrap() };
        let plugins = project.path("plugins");
        fs::create_dir(&plugins).unwrap();
        fs::create_dir(project.path("tmp")).unwrap();
        std::os::unix::fs::symlink(toy_provider(), plugins.join("terraform-provider-toy")).unwrap();
        // An override needs no `init`, and without a `direct` entry no registry is ever asked.
        let overrides = format!("dev_overrides {{ \"terraform.local/test/toy\" = {plugins:?} }}");
        project.write("cli.tfrc", &format!("provider_installation {{\n{overrides}\n}}\n"));
        project.write("provider.tf", PREAMBLE);
        project
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::write(self.path(name), content).unwrap();
    }

    /// Configures `toy_box.a`, named `a`, with further `arguments`.
    pub fn declare_box(&self, arguments: &str) {
        self.write("main.tf", &format!("resource \"toy_box\" \"a\" {{\nname = \"a\"\n{arguments}\n}}\n"));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.client);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.home.path())
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", self.home.path())
            .env("TMPDIR", self.path("tmp"))
            .env("TF_CLI_CONFIG_FILE", self.path("cli.tfrc"))
            .env("TF_CLI_ARGS", "-no-color")
            .env("CHECKPOINT_DISABLE", "1");
        command
    }

    /// Runs the client, checks its exit code and returns all that it printed.
    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(code), "`{arguments}` printed:\n{printed}");
        printed
    }

    #[track_caller]
    pub fn apply(&self) -> String {
        self.expect(0, "apply -auto-approve")
    }

    #[track_caller]
    pub fn assert_converged(&self) {
        self.expect(0, "plan -detailed-exitcode");
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(&self.read("terraform.tfstate")).unwrap()
    }

    /// The stored instance of `toy_box.a`, or null.
    pub fn stored_box(&self) -> Value {
        let state = self.state();
        let mut resources = state["resources"].as_array().unwrap().iter();
        resources.find(|found| found["type"] == "toy_box").map_or(Value::Null, |found| found["instances"][0].clone())
    }
}

#[track_caller]
pub fn assert_contains(printed: &str, wanted: &str) {
    assert!(printed.contains(wanted), "no `{wanted}` in:\n{printed}");
}
