//! Completes a [`Target`] from the configuration file, the environment and the defaults.
//!
//! Invariant: a jump host gets neither the target's password nor its leniency about host keys.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use glebe_core::{Error, Result, SecretString};

use crate::config_file;
use crate::target::{Agent, HostKeyCheck, Proxy, Target};
use crate::text::{expand_home, expand_tokens};

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_CONNECT_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const DEFAULT_KEY_FILES: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];
const DEFAULT_KNOWN_HOSTS: &str = "~/.ssh/known_hosts";
const DEFAULT_GLOBAL_KNOWN_HOSTS: &str = "/etc/ssh/ssh_known_hosts";
const MOST_JUMPS: usize = 8;

static LOCAL_USER: LazyLock<Option<String>> = LazyLock::new(|| {
    let from_environment = ["USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    // Containers and services often set neither variable.
    let from_id = || String::from_utf8(std::process::Command::new("id").arg("-un").output().ok()?.stdout).ok();
    from_environment.or_else(from_id).map(|name| name.trim().to_owned()).filter(|name| !name.is_empty())
});

/// Everything that one connection needs. It displays as the host and port.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The host as the caller named it.
    pub name: String,
    /// The host as it is dialled.
    pub address: String,
    pub port: u16,
    pub user: String,
    pub password: Option<SecretString>,
    pub key_files: Vec<PathBuf>,
    /// Keys that nobody asked for by name, and which therefore need not exist.
    pub fallback_key_files: Vec<PathBuf>,
    pub identities_only: bool,
    pub agent: Option<PathBuf>,
    pub host_key_check: HostKeyCheck,
    pub host_key_alias: Option<String>,
    /// Never empty. New keys go into the first.
    pub known_hosts: Vec<PathBuf>,
    pub connect_timeout: Duration,
    pub route: Route,
}

#[derive(Clone, Debug)]
pub(crate) enum Route {
    Direct,
    Jump(Box<Settings>),
    Command(String),
}

impl Settings {
    pub(crate) fn resolve(target: &Target) -> Result<Self> {
        let home = target.home.clone().or_else(std::env::home_dir).unwrap_or_else(|| "/nonexistent".into());
        Self::resolve_hop(target.clone(), &home, None, 0)
    }

    /// `behind` is the host to which this one is the jump host.
    fn resolve_hop(mut target: Target, home: &Path, behind: Option<&Self>, depth: usize) -> Result<Self> {
        config_file::apply(&mut target, home)?;
        let name = target.host.clone();
        let address = checked_address(&expand_tokens(target.host_name.as_deref().unwrap_or("%h"), &[('h', &name)]))?;
        let port = target.port.unwrap_or(22);
        let user = target.user.clone().or_else(|| LOCAL_USER.clone());
        let user = user.ok_or_else(|| Error::invalid(format!("no user is named for logging in to {name}")))?;

        let expand = |path: &Path| {
            let (port, home_text) = (port.to_string(), home.to_string_lossy());
            let tokens = [('d', &*home_text), ('h', &address), ('n', &name), ('p', &port), ('r', &user)];
            expand_home(
                &path.to_str().map_or_else(|| path.into(), |text| PathBuf::from(expand_tokens(text, &tokens))),
                home,
            )
        };
        let expand_or = |paths: &[PathBuf], default: &str| match paths {
            [] => vec![expand(Path::new(default))],
            paths => paths.iter().map(|path| expand(path)).collect(),
        };
        let mut known_hosts = expand_or(&target.known_hosts, DEFAULT_KNOWN_HOSTS);
        known_hosts.extend(expand_or(&target.global_known_hosts, DEFAULT_GLOBAL_KNOWN_HOSTS));
        known_hosts.extend(behind.iter().flat_map(|behind| behind.known_hosts.clone()));
        let mut fallback_key_files = Vec::new();
        if target.key_files.is_empty() {
            fallback_key_files.extend(DEFAULT_KEY_FILES.map(|path| expand(Path::new(path))));
            for path in behind.iter().flat_map(|behind| behind.key_files.iter().chain(&behind.fallback_key_files)) {
                if !fallback_key_files.contains(path) {
                    fallback_key_files.push(path.clone());
                }
            }
        }
        let agent = match (&target.agent, behind) {
            (Some(Agent::None), _) => None,
            (Some(Agent::Socket(path)), _) => Some(expand(path)),
            (Some(Agent::Variable(variable)), _) => socket_in(variable),
            (None, Some(behind)) => behind.agent.clone(),
            (None, None) => socket_in("SSH_AUTH_SOCK"),
        };
        let key_files = target.key_files.iter().map(|path| expand(path)).collect();
        let connect_timeout = target.connect_timeout.or(behind.map(|behind| behind.connect_timeout));

        let mut settings = Self {
            name,
            address,
            port,
            user,
            password: target.password.clone(),
            key_files,
            fallback_key_files,
            identities_only: target.identities_only.unwrap_or(false),
            agent,
            host_key_check: target.host_key_check.unwrap_or_default(),
            host_key_alias: target.host_key_alias.clone(),
            known_hosts,
            connect_timeout: connect_timeout.unwrap_or(DEFAULT_CONNECT_TIMEOUT).min(LONGEST_CONNECT_TIMEOUT),
            route: Route::Direct,
        };
        settings.route = settings.resolve_route(target, home, depth)?;
        Ok(settings)
    }

    fn resolve_route(&self, target: Target, home: &Path, depth: usize) -> Result<Route> {
        let mut nearer = match target.proxy {
            None | Some(Proxy::Direct) => return Ok(Route::Direct),
            Some(Proxy::Command(command)) => return Ok(Route::Command(command)),
            Some(Proxy::Jump(hosts)) => hosts,
        };
        let Some(mut last) = nearer.pop() else { return Ok(Route::Direct) };
        if depth == MOST_JUMPS {
            return Err(Error::invalid(format!("the jump hosts before {self} form a loop"))
                .with_hint("Give the jump host `ProxyJump none` at the top of the SSH configuration file."));
        }
        if !nearer.is_empty() {
            last.proxy = Some(Proxy::Jump(nearer));
        }
        last.config_file = last.config_file.or(target.config_file);
        if last.global_known_hosts.is_empty() {
            last.global_known_hosts = target.global_known_hosts;
        }
        Ok(Route::Jump(Box::new(Self::resolve_hop(last, home, Some(self), depth + 1)?)))
    }

    /// The same settings for another address of the machine.
    pub(crate) fn at(&self, address: &str) -> Result<Self> {
        let address = checked_address(address)?;
        Ok(Self { name: address.clone(), address, ..self.clone() })
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name != self.address {
            write!(f, "{} at ", self.name)?;
        }
        write!(f, "{} port {}", self.address, self.port)
    }
}

fn socket_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// An address ends up in `known_hosts` and in proxy commands, where other characters would mean something.
fn checked_address(text: &str) -> Result<String> {
    let address = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let plain = address.chars().all(|c| c.is_ascii_alphanumeric() || "._-:%".contains(c));
    if address.is_empty() || address.starts_with('-') || !plain {
        return Err(Error::invalid(format!("`{}` is not a host name or an address", text.escape_debug())));
    }
    Ok(address.to_owned())
}
