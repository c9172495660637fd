//! Profiles: how to reach a site, shared by the CLI and the provider.
//!
//! Invariant: the environment never redirects a named profile, and never borrows a profile's password for another URL.

mod file;
mod password;

use std::path::PathBuf;

use secrecy::SecretString;

pub use self::file::{ConfigFile, locate};
use crate::{Result, Size};

/// Connection settings from one source. Every field may be missing until the sources are layered.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Which kind of site this is.
    pub platform: Option<String>,
    /// Where its API is.
    pub url: Option<String>,
    /// The account.
    pub username: Option<String>,
    /// The account's password.
    pub password: Option<Password>,
    /// The PEM file of the only certificate authorities to trust.
    pub ca_file: Option<PathBuf>,
    /// Whether to skip TLS verification.
    pub insecure: Option<bool>,
    /// What runs the guests of new VMs on a hypervisor.
    pub accelerator: Option<String>,
    /// What a zone knows the caller by.
    pub token: Option<Password>,
    /// The project of a zone that VMs belong to.
    pub project: Option<String>,
    /// The Ansible inventory of the switches that the site's hosts hang off.
    pub fabric_inventory: Option<PathBuf>,
    /// What only a public cloud needs.
    pub cloud: Cloud,
}

/// The account and the place in a public cloud.
#[derive(Clone, Debug, Default)]
pub struct Cloud {
    /// The region.
    pub region: Option<String>,
    /// The availability zone of whatever names none.
    pub zone: Option<String>,
    /// The project that resources belong to.
    pub project_id: Option<String>,
    /// Names the account.
    pub public_key: Option<String>,
    /// Signs its requests.
    pub private_key: Option<Password>,
    /// The most CPUs that a zone may fill the region with.
    pub quota_cpus: Option<u64>,
    /// The same for memory.
    pub quota_memory: Option<Size>,
    /// The same for disks.
    pub quota_disk: Option<Size>,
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
        Self {
            platform: self.platform.or(base.platform),
            url: self.url.or(base.url),
            username: self.username.or(base.username),
            password: self.password.or(base.password),
            ca_file: self.ca_file.or(base.ca_file),
            insecure: self.insecure.or(base.insecure),
            accelerator: self.accelerator.or(base.accelerator),
            token: self.token.or(base.token),
            project: self.project.or(base.project),
            fabric_inventory: self.fabric_inventory.or(base.fabric_inventory),
            cloud: Cloud {
                region: self.cloud.region.or(base.cloud.region),
                zone: self.cloud.zone.or(base.cloud.zone),
                project_id: self.cloud.project_id.or(base.cloud.project_id),
                public_key: self.cloud.public_key.or(base.cloud.public_key),
                private_key: self.cloud.private_key.or(base.cloud.private_key),
                quota_cpus: self.cloud.quota_cpus.or(base.cloud.quota_cpus),
                quota_memory: self.cloud.quota_memory.or(base.cloud.quota_memory),
                quota_disk: self.cloud.quota_disk.or(base.cloud.quota_disk),
            },
        }
    }
}

/// What the user said about the site to use.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The profile that was named, if any.
    pub name: Option<String>,
    /// Arguments, which override every other source.
    pub overrides: Profile,
}

impl Selection {
    /// Layers the sources. `ambient` holds the platforms' own environment variables. They may point nowhere.
    pub fn resolve(self, file: &ConfigFile, ambient: Profile) -> Result<Option<Profile>> {
        if let Some(name) = &self.name {
            return Ok(Some(self.overrides.over(file.profile(name)?)));
        }
        let default = match file.default_name() {
            Some(name) => file.profile(name)?,
            None => Profile::default(),
        };
        let points_elsewhere = ambient.url.is_some() && ambient.url != default.url;
        let profile = self.overrides.over(if points_elsewhere { ambient } else { ambient.over(default) });
        Ok(Some(profile).filter(|profile| profile.url.is_some() || profile.cloud.public_key.is_some()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(url: Option<&str>, username: Option<&str>) -> Profile {
        Profile { url: url.map(Into::into), username: username.map(Into::into), ..Profile::default() }
    }

    #[test]
    fn sources_are_layered_without_mixing_sites() {
        let text = "default_profile = 'a'\n[profiles.a]\nurl = 'A'\nusername = 'a'\n[profiles.b]\nurl = 'B'\n";
        let file = ConfigFile::parse("config.toml".into(), text).unwrap();
        let none = || at(None, None);
        let cases = [
            ("default", None, none(), none(), ("A", Some("a"))),
            ("named ignores the environment", Some("b"), none(), at(Some("E"), Some("e")), ("B", None)),
            ("arguments win", Some("a"), at(Some("X"), None), none(), ("X", Some("a"))),
            ("another URL borrows nothing", None, none(), at(Some("E"), None), ("E", None)),
            ("the environment fills in", None, none(), at(None, Some("e")), ("A", Some("e"))),
        ];
        for (case, name, overrides, ambient, (url, username)) in cases {
            let profile = Selection { name: name.map(Into::into), overrides }.resolve(&file, ambient).unwrap().unwrap();
            assert_eq!((profile.url.as_deref(), profile.username.as_deref()), (Some(url), username), "{case}");
        }
    }
}
