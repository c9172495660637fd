//! Reads how to reach a host from Ansible's connection variables and their aliases.

use std::path::PathBuf;
use std::time::Duration;

use glebe_core::SecretString;

use crate::{Diagnostic, Host, Kind, Origin, Scalar};

// In each list, the last name that has a value wins.
const ADDRESS: &[&str] = &["ansible_host", "ansible_ssh_host"];
const PORT: &[&str] = &["ansible_port", "ansible_ssh_port"];
const USER: &[&str] = &["ansible_user", "ansible_ssh_user"];
const PASSWORD: &[&str] = &["ansible_password", "ansible_ssh_pass", "ansible_ssh_password"];
const PRIVATE_KEY_FILE: &[&str] = &["ansible_private_key_file", "ansible_ssh_private_key_file"];
const BECOME: &[&str] = &["ansible_become"];
const BECOME_PASSWORD: &[&str] = &["ansible_become_password", "ansible_become_pass", "ansible_sudo_pass"];
const HOST_KEY_CHECKING: &[&str] = &["ansible_host_key_checking", "ansible_ssh_host_key_checking"];
const TIMEOUT: &[&str] = &["ansible_timeout", "ansible_ssh_timeout"];
// These add up instead.
const SSH_ARGS: [&str; 3] = ["ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"];

/// What the inventory and Ansible's settings say about reaching a host. Defaults are left to whoever connects.
#[derive(Clone, Debug)]
pub struct Connection {
    /// `ansible_host`, or else the host's name.
    pub address: String,
    /// `ansible_port`.
    pub port: Option<u16>,
    /// `ansible_user`.
    pub user: Option<String>,
    /// `ansible_password`.
    pub password: Option<SecretString>,
    /// `ansible_private_key_file`, with a leading `~/` expanded.
    pub private_key_file: Option<PathBuf>,
    /// `ansible_become`.
    pub escalate: Option<bool>,
    /// `ansible_become_password`.
    pub become_password: Option<SecretString>,
    /// `ansible_host_key_checking`.
    pub host_key_checking: Option<bool>,
    /// `ansible_ssh_timeout`.
    pub timeout: Option<Duration>,
    /// The text of `ansible_ssh_args`, `ansible_ssh_common_args` and `ansible_ssh_extra_args`, in that order.
    pub ssh_args: Vec<(String, Origin)>,
}

pub(crate) fn read(host: Host<'_>) -> Result<Connection, Vec<Diagnostic>> {
    let mut reader = Reader { host, errors: Vec::new() };
    let login = &host.inventory.contents.settings.login;
    let secret = |scalar: &Scalar| Some(SecretString::from(scalar.text()));
    let connection = Connection {
        address: reader
            .read(ADDRESS, "a host name or an address without a prefix length", address)
            .unwrap_or_else(|| host.name().into()),
        port: reader.read(PORT, "a port from 1 to 65535", positive).or(login.port),
        user: reader.read(USER, "a user name", |scalar| word(scalar.text())).or_else(|| login.user.clone()),
        password: reader.read(PASSWORD, "text", secret),
        private_key_file: reader
            .read(PRIVATE_KEY_FILE, "a path", |scalar| Some(expand_home(scalar.text())))
            .or_else(|| login.private_key_file.clone()),
        escalate: reader.read(BECOME, "`true` or `false`", switch),
        become_password: reader.read(BECOME_PASSWORD, "text", secret),
        host_key_checking: reader.read(HOST_KEY_CHECKING, "`true` or `false`", switch),
        timeout: reader.read(TIMEOUT, "from 1 to 65535 seconds", positive).map(|n| Duration::from_secs(n.into())),
        ssh_args: SSH_ARGS
            .iter()
            .filter_map(|name| reader.find(&[name], "text"))
            .map(|(_, scalar, origin)| (scalar.text().into(), origin))
            .collect(),
    };
    if reader.errors.is_empty() { Ok(connection) } else { Err(reader.errors) }
}

struct Reader<'a> {
    host: Host<'a>,
    errors: Vec<Diagnostic>,
}

impl Reader<'_> {
    /// The last of `names` that is neither null nor empty. The ones that it overrides are not evaluated.
    fn find<'n>(&mut self, names: &[&'n str], expected: &str) -> Option<(&'n str, Scalar, Origin)> {
        for name in names.iter().rev() {
            let Some(value) = self.host.get(name).map_err(|error| self.errors.push(error)).ok()? else { continue };
            match value.kind {
                Kind::Null => {}
                Kind::Scalar(scalar) if scalar.text().is_empty() => {}
                Kind::Scalar(scalar) => return Some((name, scalar, value.origin)),
                other => {
                    let message = format!("`{name}` must be {expected}, but this is {}", other.describe());
                    self.errors.push(Diagnostic::error(message).at(&value.origin));
                    break;
                }
            }
        }
        None
    }

    fn read<T>(&mut self, names: &[&str], expected: &str, parse: impl Fn(&Scalar) -> Option<T>) -> Option<T> {
        let (name, scalar, origin) = self.find(names, expected)?;
        let parsed = parse(&scalar);
        if parsed.is_none() {
            self.errors.push(Diagnostic::error(format!("`{name}` must be {expected}")).at(&origin));
        }
        parsed
    }
}

/// Text that no program could take for an option or for two arguments.
pub(crate) fn word(text: &str) -> Option<String> {
    let text = text.trim();
    let is_word =
        !text.is_empty() && !text.starts_with('-') && !text.contains(|c: char| c.is_whitespace() || c.is_control());
    is_word.then(|| text.into())
}

fn address(scalar: &Scalar) -> Option<String> {
    word(scalar.text()).filter(|address| !address.contains('/'))
}

fn positive(scalar: &Scalar) -> Option<u16> {
    scalar.text().trim().parse().ok().filter(|number| *number > 0)
}

fn switch(scalar: &Scalar) -> Option<bool> {
    match scalar.text() {
        "1" | "y" | "Y" => Some(true),
        "0" | "n" | "N" => Some(false),
        _ => scalar.as_bool(),
    }
}

fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}
