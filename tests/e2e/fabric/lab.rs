//! A lab with a fabric, and `glebe fabric` pointed at it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Output, require_switches};

pub const NOBODY: u32 = 65534;

/// A user without privileges, if the tests have them.
pub fn unprivileged() -> Option<u32> {
    rustix::process::geteuid().is_root().then_some(NOBODY)
}

pub struct Fabric {
    pub home: TempDir,
    pub binary: PathBuf,
    /// Who runs the lab, if not the tests' own user.
    user: Option<u32>,
    pub summary: Value,
}

impl Fabric {
    pub fn up(image: &str, user: Option<u32>) -> Self {
        require_switches();
        let (home, mut binary) = (TempDir::new().unwrap(), PathBuf::from(env!("CARGO_BIN_EXE_glebe")));
        if user.is_some() {
            // The build may lie where that user cannot reach it. A child copies it, so that no other child of this
            // process inherits a descriptor that would keep the copy from being run.
            fs::set_permissions(home.path(), fs::Permissions::from_mode(0o777)).unwrap();
            Output::of(Command::new("cp").arg(&binary).arg(env!("CARGO_BIN_EXE_glebe-lab")).arg(home.path()))
                .succeeds();
            binary = home.path().join("glebe");
        }
        let mut fabric = Self { home, binary, user, summary: Value::Null };
        fabric.lab(&format!("up --parts fabric --image {image}")).succeeds();
        let summary: Value = serde_json::from_slice(&fs::read(fabric.dir().join("lab.json")).unwrap()).unwrap();
        fabric.summary = summary["fabric"].clone();
        fabric
    }

    /// It is longer than a socket's path may be.
    pub fn dir(&self) -> PathBuf {
        self.home.path().join("lab".repeat(40))
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env("GLEBE_LAB_DIR", self.dir()).current_dir(self.home.path()).stdin(Stdio::null());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn lab(&self, arguments: &str) -> Output {
        Output::of(self.command(&self.binary).arg("lab").args(arguments.split(' ')))
    }

    pub fn start(&self, node: &str, script: &str) -> Child {
        piped(self.command(&self.binary).args(["lab", "exec", node, "--", "sh", "-ec", script]))
    }

    pub fn on(&self, node: &str, script: &str) -> Output {
        finish(self.start(node, script), "")
    }

    pub fn patch(&self, switch: &str, options: &str, patch: &Value) -> Output {
        finish(
            self.start(switch, &format!("cat >/run/patch; config apply-patch {options} /run/patch")),
            &patch.to_string(),
        )
    }

    pub fn add_tables(&self, switch: &str, tables: &Value) -> Output {
        let add = |(table, entries): (&String, _)| json!({"op": "add", "path": format!("/{table}"), "value": entries});
        self.patch(switch, "-n", &tables.as_object().unwrap().iter().map(add).collect())
    }

    pub fn config(&self, switch: &str) -> Value {
        self.on(switch, "sonic-cfggen -d --print-data").succeeds().json()
    }

    /// Waits until `script` succeeds.
    #[track_caller]
    pub fn until(&self, node: &str, script: &str) {
        let succeeded = eventually(|| self.on(node, script).is_success());
        assert!(succeeded, "{}\n{}", self.on(node, script), self.on(node, "cat /var/log/syslog"));
    }

    /// The journal since it was last read, as `METHOD status path`.
    pub fn journal(&self) -> Vec<String> {
        let requests: Vec<glebe_lab::Request> =
            serde_json::from_value(self.lab("requests --clear --json").json()).unwrap();
        requests.iter().map(|request| format!("{} {} {}", request.method, request.status, request.path)).collect()
    }

    pub fn inventory(&self) -> PathBuf {
        self.dir().join("inventory")
    }

    /// `glebe fabric` with these arguments, on the lab's inventory and none of the user's SSH settings.
    fn glebe(&self, arguments: &str) -> Command {
        let mut glebe = self.command(&self.binary);
        glebe.env("ANSIBLE_INVENTORY", self.inventory().join("hosts.yml")).env("HOME", self.home.path());
        for variable in ["SSH_AUTH_SOCK", "XDG_STATE_HOME", "GLEBE_LOG_DIR", "ANSIBLE_VAULT_PASSWORD_FILE"] {
            glebe.env_remove(variable);
        }
        glebe.arg("fabric").args(arguments.split(' '));
        glebe
    }

    pub fn run(&self, arguments: &str) -> Output {
        Output::of(&mut self.glebe(arguments))
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        piped(&mut self.glebe(arguments))
    }

    /// Changes a switch's variables.
    pub fn edit(&self, switch: &str, change: impl FnOnce(&mut Value)) {
        let file = self.inventory().join(format!("host_vars/{switch}.yml"));
        let mut variables = serde_saphyr::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
        change(&mut variables);
        fs::write(file, format!("{variables:#}")).unwrap();
    }

    /// All that an apply may change on a switch, and whatever it might leave behind.
    pub fn snapshot(&self, switch: &str) -> String {
        let files = "find /etc/sonic /run/glebe /tmp /home -type f ! -name last-run.json ! -name '*.sav' ! -name '.sudo*' 2>/dev/null | sort";
        let script = format!(
            "sonic-cfggen -d --print-data | python3 -m json.tool --sort-keys; vtysh -c 'show running-config'; iptables -S | grep dport; \
             {files} | xargs md5sum"
        );
        self.on(switch, &script).succeeds().stdout
    }

    /// The commands that changed something since the journal was last read.
    pub fn writes(&self) -> Vec<String> {
        self.journal().into_iter().filter(|line| line.starts_with("WRITE")).collect()
    }

    pub fn fault(&self, switch: &str, fault: &str, command: &str) {
        let mut lab = self.command(&self.binary);
        lab.args(["lab", "fault", "switch", switch]).args(fault.split(' '));
        if !command.is_empty() {
            lab.args(["--command", command]);
        }
        Output::of(&mut lab).succeeds();
    }

    /// Waits until `switch` has this many peerings up.
    #[track_caller]
    pub fn until_peers(&self, switch: &str, count: usize) {
        self.until(switch, &format!("[ $(vtysh -c 'show bgp neighbors' | grep -c 'state = Established') = {count} ]"));
    }
}

impl Drop for Fabric {
    fn drop(&mut self) {
        self.lab("down");
    }
}

pub fn eventually(reached: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(180);
    while Instant::now() < deadline {
        if reached() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    false
}

pub fn piped(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn finish(mut child: Child, input: &str) -> Output {
    // A command that has failed already says so through its output.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap().into()
}

#[track_caller]
pub fn exits(code: i32, output: Output) -> Output {
    assert_eq!(output.code, Some(code), "{output}");
    output
}
