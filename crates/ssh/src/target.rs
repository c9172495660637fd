//! What the caller says about a machine and the way into it.
//!
//! Invariant: the first value wins, as in OpenSSH. A field that is set beats [`Target::apply_ssh_args`], which beats
//! `~/.ssh/config`, which beats the default. Filling in the last two is the job of [`crate::settings`].

use std::path::PathBuf;
use std::time::Duration;

use glebe_core::{Result, SecretString};

/// A machine, and how to log in to it. Paths may start with `~`.
#[derive(Clone, Debug)]
pub struct Target {
    /// A name, an address, or a `Host` of the configuration file.
    pub host: String,
    /// The port; 22 by default.
    pub port: Option<u16>,
    /// Who logs in; the local user by default.
    pub user: Option<String>,
    /// Answers the `password` and `keyboard-interactive` methods.
    pub password: Option<SecretString>,
    /// Private keys; `~/.ssh/id_*` if there are none.
    pub key_files: Vec<PathBuf>,
    /// How the host key is judged; strictly by default.
    pub host_key_check: Option<HostKeyCheck>,
    /// Where host keys are on file; `~/.ssh/known_hosts` if there are none. New keys go into the first.
    pub known_hosts: Vec<PathBuf>,
    /// The limit for connecting and exchanging keys; 10 seconds by default.
    pub connect_timeout: Option<Duration>,
    /// How scripts become root.
    pub escalation: Escalation,
    /// The name or address to dial in place of `host`.
    pub host_name: Option<String>,
    /// The name under which the host key is on file.
    pub host_key_alias: Option<String>,
    /// More files of host keys, never written; `/etc/ssh/ssh_known_hosts` if there are none.
    pub global_known_hosts: Vec<PathBuf>,
    /// Whether to leave out those of the agent's keys that no key file names.
    pub identities_only: Option<bool>,
    /// The SSH agent; that of the environment by default.
    pub agent: Option<Agent>,
    /// What lies between here and the machine; nothing by default.
    pub proxy: Option<Proxy>,
    /// OpenSSH's configuration file; `~/.ssh/config` by default.
    pub config_file: Option<PathBuf>,
    /// What `~` stands for; the local user's home by default.
    pub home: Option<PathBuf>,
}

/// How a host key is judged. A revoked key is always refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostKeyCheck {
    /// The key must be on file.
    #[default]
    Strict,
    /// The key of a host that has none on file is accepted and written down.
    AcceptNew,
    /// Any key is accepted, and none is written down.
    Off,
}

/// How scripts become root.
#[derive(Clone, Debug, Default)]
pub enum Escalation {
    /// They run as the user who logged in.
    #[default]
    None,
    /// They run under sudo, unless the login is already uid 0.
    Sudo {
        /// Sent only if sudo asks for it.
        password: Option<SecretString>,
    },
}

/// Which SSH agent to ask for keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Agent {
    /// The one whose socket this environment variable names, if any.
    Variable(String),
    /// The one at this socket.
    Socket(PathBuf),
    /// None.
    None,
}

/// What lies between here and a machine.
#[derive(Clone, Debug)]
pub enum Proxy {
    /// Nothing, whatever the configuration file says.
    Direct,
    /// Jump hosts, the nearest first.
    Jump(Vec<Target>),
    /// A shell command whose standard input and output lead to the machine.
    Command(String),
}

impl Target {
    /// The machine `host`, with every default and no escalation.
    pub fn new(host: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            port: None,
            user: None,
            password: None,
            key_files: Vec::new(),
            host_key_check: None,
            known_hosts: Vec::new(),
            connect_timeout: None,
            escalation: Escalation::None,
            host_name: None,
            host_key_alias: None,
            global_known_hosts: Vec::new(),
            identities_only: None,
            agent: None,
            proxy: None,
            config_file: None,
            home: None,
        }
    }

    /// Takes OpenSSH options as people write them in `ansible_ssh_common_args`.
    ///
    /// They fill only what is still unset, except that key files add up. After an error the target is unchanged.
    pub fn apply_ssh_args(&mut self, text: &str) -> Result<()> {
        let mut changed = self.clone();
        crate::args::apply(&mut changed, text)?;
        *self = changed;
        Ok(())
    }
}
