//! How a libvirt host is configured.

use glebe_core::profile::{PlatformSettings, Profile};
use glebe_core::text::suggest;
use glebe_core::{Error, Result};

glebe_core::settings! {
    /// What only libvirt needs.
    pub struct Settings {
        /// On libvirt, what runs the guests of new VMs: `kvm`, the default, or `tcg` for emulation.
        accelerator: Text(String),
    }
}

/// A URL, and no account.
pub static SETTINGS: PlatformSettings = PlatformSettings {
    platform: crate::RULES.platform,
    keys: Settings::KEYS,
    instead_of_account: Some("a remote user goes into --url"),
    is_suggested_by: |it| it.url.as_ref().is_some_and(|url| url.starts_with("qemu:") || url.starts_with("qemu+")),
    check: |profile| emulates(profile).map(drop),
    ..PlatformSettings::NONE
};

pub(crate) fn emulates(profile: &Profile) -> Result<bool> {
    match Settings::of(&profile.own).accelerator.as_deref() {
        None | Some("kvm") => Ok(false),
        Some("tcg") => Ok(true),
        Some(other) => {
            Err(Error::invalid(format!("there is no accelerator `{other}`")).with_hint(suggest(other, ["kvm", "tcg"])))
        }
    }
}
