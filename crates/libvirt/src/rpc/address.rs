//! Reads the URLs that name a QEMU daemon.

use std::fmt;

use glebe_core::text::suggest;
use glebe_core::{Error, Result};
use url::{Host, Url};

pub(crate) const URL_FORMS: &str = "Write qemu:///system, qemu:///session or qemu+ssh://user@host/system.";

const LOCAL_PARAMETERS: [&str; 1] = ["socket"];
const SSH_PARAMETERS: [&str; 4] = ["socket", "keyfile", "command", "no_verify"];

#[derive(Debug, PartialEq)]
pub(crate) struct Address {
    /// Whether it is the user's own daemon rather than the system's.
    pub is_session: bool,
    /// Where it listens, unless that is the usual place.
    pub socket: Option<String>,
    pub ssh: Option<Ssh>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Ssh {
    pub program: String,
    pub user: Option<String>,
    pub host: String,
    pub port: Option<u16>,
    pub key_file: Option<String>,
    pub verifies_host: bool,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        // The URL is never quoted, in case it holds a password.
        let wrong = |what: &str| Error::invalid(format!("libvirt's `url` {what}")).with_hint(URL_FORMS);
        let url = Url::parse(text.trim()).map_err(|error| wrong("cannot be read").caused_by(error))?;
        if url.password().is_some() {
            return Err(wrong("must not hold a password").with_hint("Log in with an SSH key or an agent."));
        }
        let host = url.host().map(|host| if let Host::Ipv6(ip) = host { ip.to_string() } else { host.to_string() });
        let known: &[&str] = match (url.scheme(), &host) {
            ("qemu" | "qemu+unix", None) => &LOCAL_PARAMETERS,
            ("qemu+ssh", Some(_)) => &SSH_PARAMETERS,
            ("qemu" | "qemu+unix", Some(_)) => return Err(wrong("names a host, which needs `qemu+ssh`")),
            ("qemu+ssh", None) => return Err(wrong("names no host")),
            (other, _) => return Err(wrong(&format!("has the scheme `{other}`, which is not supported"))),
        };
        let is_session = match url.path().trim_end_matches('/') {
            "/system" => false,
            "/session" => true,
            _ => return Err(wrong("must end in /system or /session")),
        };
        if let Some((key, _)) = url.query_pairs().find(|(key, _)| !known.contains(&key.as_ref())) {
            return Err(wrong(&format!("has the unknown parameter `{key}`")).with_hint(suggest(&key, known.to_vec())));
        }
        let parameter =
            |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
        let ssh = host.map(|host| Ssh {
            program: parameter("command").unwrap_or_else(|| "ssh".into()),
            user: Some(url.username().replace("%40", "@")).filter(|user| !user.is_empty()),
            host,
            port: url.port(),
            key_file: parameter("keyfile"),
            verifies_host: parameter("no_verify").is_none_or(|value| value != "1"),
        });
        Ok(Self { is_session, socket: parameter("socket"), ssh })
    }

    /// How another host's daemon reaches this one, which calls its machine `hostname`. Our keys and programs are not there.
    pub fn for_peers(&self, hostname: &str) -> String {
        let path = self.driver().trim_start_matches("qemu://");
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.socket.iter().map(|socket| ("socket", socket)));
        let place = match &self.ssh {
            None if self.socket.is_some() => {
                return format!("qemu+unix://{path}?{}", query.finish().replace('+', "%20"));
            }
            None => hostname.to_owned(),
            Some(Ssh { user, host, port, verifies_host, .. }) => {
                query.extend_pairs((!verifies_host).then_some(("no_verify", "1")));
                let user = user.as_ref().map(|user| user.replace('@', "%40") + "@").unwrap_or_default();
                let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
                format!("{user}{host}{}", port.map(|port| format!(":{port}")).unwrap_or_default())
            }
        };
        format!("qemu+ssh://{place}{path}?{}", query.append_pair("no_tty", "1").finish().replace('+', "%20"))
    }

    /// What the daemon calls itself.
    pub fn driver(&self) -> &'static str {
        if self.is_session { "qemu:///session" } else { "qemu:///system" }
    }
}

/// Only what tells one daemon from another. It is part of a site's identity, and so a stored format.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.ssh {
            None if self.is_session => write!(f, "{} of user {}", self.driver(), rustix::process::geteuid().as_raw())?,
            None => f.write_str(self.driver())?,
            Some(Ssh { user, host, port, .. }) => {
                let user = user.as_ref().filter(|_| self.is_session).map(|user| format!("{user}@")).unwrap_or_default();
                let port = port.map(|port| format!(":{port}")).unwrap_or_default();
                write!(f, "qemu+ssh://{user}{host}{port}/{}", if self.is_session { "session" } else { "system" })?;
            }
        }
        self.socket.iter().try_for_each(|socket| write!(f, " at {socket}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_shows_what_tells_daemons_apart() {
        let cases = [
            ("qemu:///system", "qemu:///system"),
            (" qemu+unix:///system/?socket=/a%20b ", "qemu:///system at /a b"),
            ("qemu+ssh://ops@kvm1/system?keyfile=k&no_verify=1", "qemu+ssh://kvm1/system"),
            ("qemu+ssh://ops@[::1]:2222/session", "qemu+ssh://ops@::1:2222/session"),
        ];
        for (url, shown) in cases {
            assert_eq!(Address::parse(url).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_peer_is_told_nothing_that_holds_only_on_this_machine() {
        let cases = [
            ("qemu:///system", "qemu+ssh://kvm1/system?no_tty=1"),
            ("qemu:///system?socket=/a%20b", "qemu+unix:///system?socket=%2Fa%20b"),
            (
                "qemu+ssh://ops@[::1]:22/system?keyfile=k&no_verify=1",
                "qemu+ssh://ops@[::1]:22/system?no_verify=1&no_tty=1",
            ),
        ];
        for (url, told) in cases {
            assert_eq!(Address::parse(url).unwrap().for_peers("kvm1"), told);
        }
    }

    #[test]
    fn a_wrong_url_is_explained_and_never_quoted() {
        let cases = [
            ("s3cret", "cannot be read"),
            ("qemu://system", "names a host"),
            ("qemu:///sytem", "must end in"),
            ("qemu+tcp://s3cret/system", "`qemu+tcp`"),
            ("qemu+ssh:///system", "names no host"),
            ("qemu+ssh://ops:s3cret@kvm1/system", "password"),
            ("qemu:///system?keyfile=s3cret", "`keyfile`"),
        ];
        for (url, reason) in cases {
            let message = Address::parse(url).unwrap_err().chain();
            assert!(message.contains(reason) && !message.contains("s3cret"), "{url}: {message}");
        }
    }
}
