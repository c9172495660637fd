//! How an engine is configured. It needs only what any profile may have.

use glebe_core::Error;
use glebe_core::profile::{Password, PlatformSettings, Profile};

use crate::RULES;

/// An account, also from the environment variables that oVirt's own tools read.
pub static SETTINGS: PlatformSettings = PlatformSettings {
    platform: RULES.platform,
    is_suggested_by: |profile| profile.username.is_some(),
    check: |profile| match (&profile.url, &profile.username) {
        (Some(url), _) if url.contains('@') => Err(Error::invalid("--url must not hold an account; use --username")),
        (_, None) => Err(Error::invalid("--username is needed, such as admin@internal")),
        _ => Ok(()),
    },
    variables,
    ..PlatformSettings::NONE
};

fn variables() -> Profile {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let url = variable("OVIRT_URL");
    Profile {
        platform: url.as_ref().map(|_| RULES.platform.into()),
        url,
        username: variable("OVIRT_USERNAME"),
        password: variable("OVIRT_PASSWORD").map(|password| Password::Literal(password.into())),
        ca_file: variable("OVIRT_CAFILE").map(Into::into),
        ..Profile::default()
    }
}
