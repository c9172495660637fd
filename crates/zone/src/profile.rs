//! How a zone is configured as somebody's site.

use glebe_core::Error;
use glebe_core::profile::{Password, PlatformSettings};

glebe_core::settings! {
    /// What only a zone needs.
    pub struct Settings {
        /// A zone's token.
        token: Secret(Password),
        /// On a zone, the project that VMs belong to. Defaults to the token's, and else to `default`.
        project: Text(String),
    }
}

/// A URL and a token.
pub static SETTINGS: PlatformSettings = PlatformSettings {
    platform: crate::RULES.platform,
    keys: Settings::KEYS,
    instead_of_account: Some("it takes a token"),
    is_suggested_by: |profile| Settings::of(&profile.own).token.is_some(),
    check: |profile| match &profile.url {
        Some(url) if url.contains(['@', '?']) => Err(Error::invalid("--url must not hold an account or a token")),
        _ => Ok(()),
    },
    ..PlatformSettings::NONE
};
