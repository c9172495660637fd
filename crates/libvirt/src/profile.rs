//! How a libvirt host, or a cluster of them, is configured.

use std::collections::BTreeMap;

use glebe_core::profile::{PlatformSettings, Profile};
use glebe_core::text::suggest;
use glebe_core::{Error, Result};

use crate::RULES;
use crate::rpc::{Address, URL_FORMS};

glebe_core::settings! {
    /// What only libvirt needs.
    pub struct Settings {
        /// On libvirt, what runs the guests of new VMs: `kvm`, the default, or `tcg` for emulation.
        accelerator: Text(String),
    }
}

glebe_core::settings! {
    /// What a cluster has in place of `url`.
    pub struct ClusterSettings {
        /// Its name, which is the site's identity.
        cluster: Text(String),
        /// The URL of each host, by the host's name.
        hosts: Table(BTreeMap<String, String>),
    }
}

/// One URL or several, and no account.
pub static SETTINGS: PlatformSettings = PlatformSettings {
    platform: RULES.platform,
    keys: Settings::KEYS,
    file_keys: ClusterSettings::KEYS,
    instead_of_account: Some("a remote user goes into --url"),
    is_suggested_by: |it| match &it.url {
        Some(url) => url.starts_with("qemu:") || url.starts_with("qemu+"),
        None => it.own.contains_key("hosts"),
    },
    check: |profile| emulates(profile).map(drop),
    ..PlatformSettings::NONE
};

/// Where a site's daemons are.
pub(crate) enum Layout {
    Host(Address),
    Cluster(String, Vec<(String, Address)>),
}

pub(crate) fn layout(profile: &Profile) -> Result<Layout> {
    let ClusterSettings { cluster, hosts } = ClusterSettings::of(&profile.own);
    let form = r#"A cluster has `cluster = "rack1"` and `hosts = { kvm1 = "qemu+ssh://kvm1/system" }`."#;
    let wrong = |message: &str| Err(Error::invalid(message).with_hint(form));
    let (cluster, hosts) = match (&profile.url, cluster, hosts) {
        (Some(url), None, None) => return Address::parse(url).map(Layout::Host),
        (None, None, None) => return Err(Error::invalid("no `url` is given for libvirt").with_hint(URL_FORMS)),
        (Some(_), ..) => return wrong("libvirt takes `url`, or `cluster` and `hosts`, but not both"),
        (None, Some(cluster), Some(hosts)) if !hosts.is_empty() => (cluster, hosts),
        (None, ..) => return wrong("a cluster of libvirt needs `cluster` and at least one of `hosts`"),
    };
    if let Some(objection) = hosts.keys().chain([&cluster]).find_map(|name| RULES.vm_name.objection(name)) {
        return wrong(&format!("the name {objection}"));
    }
    let mut members: Vec<(String, Address)> = Vec::new();
    for (name, url) in hosts {
        let address = Address::parse(&url)
            .map_err(|error| Error::invalid(format!("host `{name}`: {}", error.chain())).with_hint(URL_FORMS))?;
        if let Some((twin, _)) = members.iter().find(|(_, other)| other.to_string() == address.to_string()) {
            return wrong(&format!("the hosts `{twin}` and `{name}` have the same URL"));
        }
        members.push((name, address));
    }
    Ok(Layout::Cluster(cluster, members))
}

pub(crate) fn emulates(profile: &Profile) -> Result<bool> {
    match Settings::of(&profile.own).accelerator.as_deref() {
        None | Some("kvm") => Ok(false),
        Some("tcg") => Ok(true),
        Some(other) => {
            Err(Error::invalid(format!("there is no accelerator `{other}`")).with_hint(suggest(other, ["kvm", "tcg"])))
        }
    }
}
