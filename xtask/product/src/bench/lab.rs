//! The lab's switches, for as long as a benchmark needs them.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::measure::output;
use super::{glebe, target};

/// The `fabric` part of `lab.json`.
#[derive(Deserialize)]
pub struct Lab {
    pub inventory: PathBuf,
    pub ports: BTreeMap<String, u16>,
    user: String,
    password: String,
    key_file: PathBuf,
    known_hosts: PathBuf,
}

/// Always the same, so that the lab of an interrupted run is found and stopped by the next.
fn folder() -> PathBuf {
    target().join("bench-lab")
}

fn lab(arguments: &str) -> Result<String> {
    output(Command::new(glebe()).args(["lab", "--dir"]).arg(folder()).args(arguments.split(' ')))
}

impl Lab {
    pub fn up() -> Result<Self> {
        let _ = lab("down");
        lab("up --parts fabric")?;
        let facts: serde_json::Value = serde_json::from_slice(&fs::read(folder().join("lab.json"))?)?;
        Ok(Self::deserialize(&facts["fabric"])?)
    }

    /// Waits until traffic crosses the fabric.
    pub fn await_traffic(&self) -> Result<()> {
        let has_reply = (0..30).any(|_| lab("exec server1 -- ping -c 1 -W 2 172.16.1.3").is_ok());
        ensure!(has_reply, "server1 does not reach server3");
        Ok(())
    }

    /// Runs a shell script as root on all switches at once, over a new connection to each.
    pub fn ssh(&self, script: &str, needs_sudo: bool) -> Result<()> {
        let start = |port: &u16| {
            let mut ssh = Command::new("ssh");
            // OpenSSH's first choice of key exchange is much slower, which would raise a floor.
            ssh.args(["-F", "none", "-o", "BatchMode=yes", "-o", "KexAlgorithms=curve25519-sha256", "-o"]);
            ssh.arg(format!("UserKnownHostsFile={:?}", self.known_hosts)).arg("-i").arg(&self.key_file);
            ssh.args(["-p", &port.to_string(), "-l", &self.user, "127.0.0.1"]);
            ssh.arg(if needs_sudo { format!("sudo -S -p '' sh -c '{script}'") } else { script.to_owned() });
            let mut ssh = ssh.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().context("cannot run ssh")?;
            writeln!(ssh.stdin.take().context("ssh has no stdin")?, "{}", self.password)?;
            Ok(ssh)
        };
        for mut ssh in self.ports.values().map(start).collect::<Result<Vec<_>>>()? {
            ensure!(ssh.wait()?.success(), "`{script}` failed on a switch");
        }
        Ok(())
    }

    /// A lab that runs without root has no `sudo`.
    pub fn needs_sudo(&self) -> Result<bool> {
        Ok(fs::read_to_string(&self.inventory)?.contains("ansible_become: true"))
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let _ = lab("down");
    }
}
