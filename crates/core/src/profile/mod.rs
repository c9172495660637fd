//! Profiles: how to reach a site, shared by the CLI and the provider.
//!
//! Only what any site may have is declared here. The rest is each platform's own, in its [`PlatformSettings`].

mod file;
mod password;
mod platforms;
mod settings;

use std::path::PathBuf;

use secrecy::SecretString;

pub use self::file::{ConfigFile, locate};
pub use self::platforms::{PlatformSettings, Platforms, Selection};
pub use self::settings::{Key, Kind, Value, Values};

crate::settings! {
    /// Connection settings from one source. Every field may be missing until the sources are layered.
    pub struct Profile {
        /// The kind of site. Defaults to what the other settings suggest.
        platform: Text(String),
        /// The address of the site's API.
        url: Text(String),
        /// The account.
        username: Text(String),
        /// The account's password.
        password: Secret(Password),
        /// A PEM file of the certificate authorities to trust, in place of the system's.
        ca_file: Path(PathBuf),
        /// Turns TLS verification off.
        insecure: Flag(bool),
        /// The Ansible inventory of the switches that the site's hosts hang off. A plan then warns of a VLAN that does
        /// not reach a host.
        fabric_inventory: Path(PathBuf),
        ..own
    }
}

/// A password or a token, or the way to get it.
#[derive(Clone, Debug)]
pub enum Password {
    /// The password itself.
    Literal(SecretString),
    /// A program and its arguments. The first line that it prints is the password.
    Command(Vec<String>),
}

impl Profile {
    /// These settings, with their gaps filled from `base`.
    #[must_use]
    pub fn over(self, base: Self) -> Self {
        Self::of(&Values::from(base).into_iter().chain(Values::from(self)).collect())
    }
}
