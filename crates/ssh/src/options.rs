//! The meaning of OpenSSH's named options, whether they follow `-o` or stand in a configuration file.
//!
//! Invariant: an option never replaces a value that the target already has.

use std::path::PathBuf;
use std::time::Duration;

use glebe_core::{Error, Result};

use crate::target::{Agent, HostKeyCheck, Proxy, Target};

/// The options that have an effect.
pub(crate) const HONOURED: [&str; 13] = [
    "ConnectTimeout",
    "GlobalKnownHostsFile",
    "HostKeyAlias",
    "HostName",
    "IdentitiesOnly",
    "IdentityAgent",
    "IdentityFile",
    "Port",
    "ProxyCommand",
    "ProxyJump",
    "StrictHostKeyChecking",
    "User",
    "UserKnownHostsFile",
];

/// Options that change neither which machine is reached nor whether it is trusted.
const HARMLESS: &[&str] = &[
    "AddKeysToAgent",
    "BatchMode",
    "ChallengeResponseAuthentication",
    "CheckHostIP",
    "Compression",
    "ConnectionAttempts",
    "ControlMaster",
    "ControlPath",
    "ControlPersist",
    "ForwardAgent",
    "ForwardX11",
    "GSSAPIAuthentication",
    "GSSAPIDelegateCredentials",
    "HashKnownHosts",
    "IPQoS",
    "KbdInteractiveAuthentication",
    "LogLevel",
    "NumberOfPasswordPrompts",
    "PasswordAuthentication",
    "PreferredAuthentications",
    "PubkeyAuthentication",
    "RequestTTY",
    "ServerAliveCountMax",
    "ServerAliveInterval",
    "TCPKeepAlive",
    "UpdateHostKeys",
    "UseKeychain",
    "VisualHostKey",
];

/// Harmless when they only allow more (`+name`). A restriction that is not kept must not pass in silence.
const ALGORITHM_LISTS: &[&str] =
    &["Ciphers", "HostKeyAlgorithms", "KexAlgorithms", "MACs", "PubkeyAcceptedAlgorithms", "PubkeyAcceptedKeyTypes"];

pub(crate) enum Outcome {
    Understood,
    Unsupported,
}

/// Splits `Name=value` or `Name value`.
pub(crate) fn split(line: &str) -> (&str, &str) {
    let line = line.trim();
    let (name, rest) = line.split_at(line.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(line.len()));
    let rest = rest.trim_start();
    (name, rest.strip_prefix('=').unwrap_or(rest).trim_start())
}

/// Applies one option. A value that makes no sense is an error even where an earlier one wins.
pub(crate) fn apply(target: &mut Target, name: &str, text: &str) -> Result<Outcome> {
    let value = Value { name, text };
    match name.to_ascii_lowercase().as_str() {
        "connecttimeout" => target.connect_timeout = target.connect_timeout.or(value.time_limit()?),
        "globalknownhostsfile" => fill_paths(&mut target.global_known_hosts, value.words()?),
        "hostkeyalias" => fill(&mut target.host_key_alias, value.word()?),
        "hostname" => fill(&mut target.host_name, value.word()?),
        "identitiesonly" => fill(&mut target.identities_only, value.yes_or_no()?),
        "identityagent" => fill(&mut target.agent, value.agent()?),
        "identityfile" => target.key_files.push(value.word()?.into()),
        "port" => fill(&mut target.port, port(&value.word()?).ok_or_else(|| value.must_be("a port from 1 to 65535"))?),
        "proxycommand" => fill(&mut target.proxy, value.proxy_command()?),
        "proxyjump" => fill(&mut target.proxy, value.jump_hosts()?),
        "stricthostkeychecking" => fill(&mut target.host_key_check, value.host_key_check()?),
        "user" => fill(&mut target.user, value.word()?),
        "userknownhostsfile" => fill_paths(&mut target.known_hosts, value.words()?),
        _ => {
            let among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
            let harmless = among(HARMLESS) || (among(ALGORITHM_LISTS) && text.starts_with('+'));
            return Ok(if harmless { Outcome::Understood } else { Outcome::Unsupported });
        }
    }
    Ok(Outcome::Understood)
}

/// Reads `[ssh://][user@]host[:port]`, where an IPv6 address needs brackets before a port.
pub(crate) fn destination(text: &str) -> Result<Target> {
    // The text is not quoted, in case someone wrote `user:password@host`.
    let malformed = || Error::invalid("a jump host must be written as [user@]host[:port]");
    let text = text.strip_prefix("ssh://").unwrap_or(text);
    let (user, place) = text.rsplit_once('@').map_or((None, text), |(user, place)| (Some(user), place));
    let (host, port_text) = match place.strip_prefix('[') {
        Some(bracketed) => match bracketed.split_once(']').ok_or_else(malformed)? {
            (host, "") => (host, None),
            (host, rest) => (host, Some(rest.strip_prefix(':').ok_or_else(malformed)?)),
        },
        None => match place.split_once(':') {
            Some((host, port)) if !port.contains(':') => (host, Some(port)),
            _ => (place, None),
        },
    };
    if host.is_empty() || user.is_some_and(|user| user.is_empty() || user.contains(':')) {
        return Err(malformed());
    }
    let port = port_text.map(|text| port(text).ok_or_else(malformed)).transpose()?;
    Ok(Target { user: user.map(str::to_owned), port, ..Target::new(host) })
}

fn port(text: &str) -> Option<u16> {
    text.parse().ok().filter(|port| *port != 0)
}

fn fill<T>(field: &mut Option<T>, value: T) {
    field.get_or_insert(value);
}

fn fill_paths(field: &mut Vec<PathBuf>, words: Vec<String>) {
    if field.is_empty() {
        field.extend(words.into_iter().map(|word| if word == "none" { "/dev/null".into() } else { word.into() }));
    }
}

/// An option's value, which knows the option's name for the sake of errors.
struct Value<'a> {
    name: &'a str,
    text: &'a str,
}

impl Value<'_> {
    fn must_be(&self, what: &str) -> Error {
        Error::invalid(format!("the SSH option `{}` must be {what}, not `{}`", self.name, self.text))
    }

    fn missing(&self) -> Error {
        Error::invalid(format!("the SSH option `{}` needs a value", self.name))
    }

    fn words(&self) -> Result<Vec<String>> {
        let words = shlex::split(self.text).ok_or_else(|| self.must_be("properly quoted"))?;
        if words.is_empty() { Err(self.missing()) } else { Ok(words) }
    }

    fn word(&self) -> Result<String> {
        let [word] = <[String; 1]>::try_from(self.words()?).map_err(|_| self.must_be("one word"))?;
        Ok(word)
    }

    fn yes_or_no(&self) -> Result<bool> {
        match self.word()?.to_ascii_lowercase().as_str() {
            "yes" | "true" => Ok(true),
            "no" | "false" => Ok(false),
            _ => Err(self.must_be("yes or no")),
        }
    }

    fn time_limit(&self) -> Result<Option<Duration>> {
        let word = self.word()?;
        match word.parse::<u32>() {
            Ok(0) => Ok(None),
            Ok(seconds) => Ok(Some(Duration::from_secs(seconds.into()))),
            Err(_) if word == "none" => Ok(None),
            Err(_) => {
                glebe_core::text::parse_duration(&word).map(Some).map_err(|_| self.must_be("a number of seconds"))
            }
        }
    }

    fn host_key_check(&self) -> Result<HostKeyCheck> {
        match self.word()?.to_ascii_lowercase().as_str() {
            // There is nobody to ask.
            "yes" | "true" | "ask" => Ok(HostKeyCheck::Strict),
            "accept-new" => Ok(HostKeyCheck::AcceptNew),
            "no" | "false" | "off" => Ok(HostKeyCheck::Off),
            _ => Err(self.must_be("yes, accept-new or no")),
        }
    }

    fn agent(&self) -> Result<Agent> {
        let word = self.word()?;
        Ok(match word.strip_prefix('$') {
            Some(variable) => Agent::Variable(variable.trim_matches(['{', '}']).to_owned()),
            None if word == "SSH_AUTH_SOCK" => Agent::Variable(word),
            None if word == "none" => Agent::None,
            None => Agent::Socket(word.into()),
        })
    }

    fn jump_hosts(&self) -> Result<Proxy> {
        match self.word()?.as_str() {
            "none" => Ok(Proxy::Direct),
            hosts => hosts.split(',').map(destination).collect::<Result<_>>().map(Proxy::Jump),
        }
    }

    fn proxy_command(&self) -> Result<Proxy> {
        match self.text {
            "" => Err(self.missing()),
            "none" => Ok(Proxy::Direct),
            command => Ok(match crate::args::jump_host_of(command) {
                Some(jump) => Proxy::Jump(vec![jump]),
                None => Proxy::Command(command.to_owned()),
            }),
        }
    }
}
