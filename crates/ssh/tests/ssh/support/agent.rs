//! A real `ssh-agent` of the test's own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use glebe_ssh::Agent;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{output_of, tool};

pub struct SshAgent {
    socket: PathBuf,
    _process: tokio::process::Child,
}

impl SshAgent {
    pub async fn start(socket: PathBuf, keys: &[PathBuf]) -> Self {
        let mut command = tokio::process::Command::new(tool("ssh-agent"));
        let mut process = command.arg("-Da").arg(&socket).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        // It prints its variables once it listens.
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut String::new()).await.unwrap();
        let agent = Self { socket, _process: process };
        keys.iter().for_each(|key| agent.add(key));
        agent
    }

    pub fn add(&self, key: &Path) {
        output_of(Command::new("ssh-add").arg(key).env("SSH_AUTH_SOCK", &self.socket));
    }

    pub fn setting(&self) -> Option<Agent> {
        Some(Agent::Socket(self.socket.clone()))
    }
}
