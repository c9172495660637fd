//! How an account and a place in UCloud are configured.

use glebe_core::profile::{Password, PlatformSettings};
use glebe_core::{Error, Size};

use crate::credentials;

glebe_core::settings! {
    /// What only UCloud needs.
    pub struct Settings {
        /// On UCloud, the region, such as `cn-bj2`.
        region: Text(String),
        /// On UCloud, the availability zone of a VM or a disk that names none.
        zone: Text(String),
        /// On UCloud, the project. Defaults to the account's own default.
        project_id: Text(String),
        /// On UCloud, the account's public key.
        public_key: Text(String),
        /// On UCloud, its private key.
        private_key: Secret(Password),
    }
}

glebe_core::settings! {
    /// The most that a zone may fill the region with.
    pub(crate) struct Quota {
        /// Virtual CPUs.
        quota_cpus: Count(u64),
        /// Memory.
        quota_memory: Size(Size),
        /// Disks.
        quota_disk: Size(Size),
    }
}

/// Keys and a region, also from UCloud's own tools. Nothing else knows the public endpoint.
pub static SETTINGS: PlatformSettings = PlatformSettings {
    platform: crate::RULES.platform,
    keys: Settings::KEYS,
    file_keys: Quota::KEYS,
    default_url: Some("https://api.ucloud.cn"),
    instead_of_account: Some("it takes keys"),
    is_suggested_by: |profile| {
        let Settings { public_key, region, .. } = Settings::of(&profile.own);
        public_key.or(region).is_some()
    },
    check: |profile| match Settings::of(&profile.own) {
        Settings { public_key: Some(_), region: Some(_), .. } => Ok(()),
        _ => Err(Error::invalid("`ucloud` needs --public-key and --region")),
    },
    tool_profiles: credentials::cli_profiles,
    tool_choice: credentials::choice,
    ..PlatformSettings::NONE
};
