//! The one place that turns a profile into a platform.

use glebe_core::profile::{ConfigFile, Profile, Selection};
use glebe_core::text::suggest;
use glebe_core::{Error, Result, Run};
use glebe_libvirt::Libvirt;
use glebe_ovirt::Ovirt;
use glebe_vm::{LocalSite, Site};

/// The platforms that a profile can name.
pub const PLATFORMS: [&str; 2] = ["ovirt", "libvirt"];

/// The platform that a profile names, or else the one that its URL suggests.
pub fn platform_of(profile: &Profile) -> &str {
    let is_libvirt = profile.url.as_ref().is_some_and(|url| url.starts_with("qemu:") || url.starts_with("qemu+"));
    profile.platform.as_deref().unwrap_or(if is_libvirt { "libvirt" } else { "ovirt" })
}

/// Whether the profile's platform logs in with a user name and a password.
pub fn has_accounts(profile: &Profile) -> bool {
    platform_of(profile) != "libvirt"
}

/// Connects to the site that the user's arguments, environment and profiles point at.
pub async fn connect(mut selection: Selection, run: &Run) -> Result<Box<dyn Site>> {
    selection.name = selection.name.or_else(|| std::env::var("GLEBE_PROFILE").ok()).filter(|name| !name.is_empty());
    if selection.overrides.url.is_some() {
        // The platform of the profile beneath belongs to that profile's URL.
        selection.overrides.platform = Some(platform_of(&selection.overrides).into());
    }
    open(&selection.resolve(&ConfigFile::load()?, glebe_ovirt::ambient_profile())?, run).await
}

async fn open(profile: &Profile, run: &Run) -> Result<Box<dyn Site>> {
    match platform_of(profile) {
        "ovirt" => Ok(Box::new(LocalSite::new(Ovirt::connect(profile, run).await?))),
        "libvirt" => Ok(Box::new(LocalSite::new(Libvirt::connect(profile, run).await?))),
        other => Err(Error::invalid(format!("there is no platform `{other}`")).with_hint(suggest(other, PLATFORMS))),
    }
}
