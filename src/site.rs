//! The one place that turns a profile into a platform.

use glebe_core::profile::{ConfigFile, Profile, Selection};
use glebe_core::text::suggest;
use glebe_core::{Error, Result, Run};
use glebe_ovirt::Ovirt;
use glebe_vm::{LocalSite, Site};

/// The platforms that a profile can name. The first is the default.
pub const PLATFORMS: [&str; 1] = ["ovirt"];

/// Connects to the site that the user's arguments, environment and profiles point at.
pub async fn connect(mut selection: Selection, run: &Run) -> Result<Box<dyn Site>> {
    selection.name = selection.name.or_else(|| std::env::var("GLEBE_PROFILE").ok()).filter(|name| !name.is_empty());
    open(&selection.resolve(&ConfigFile::load()?, glebe_ovirt::ambient_profile())?, run).await
}

async fn open(profile: &Profile, run: &Run) -> Result<Box<dyn Site>> {
    match profile.platform.as_deref().unwrap_or(PLATFORMS[0]) {
        "ovirt" => Ok(Box::new(LocalSite::new(Ovirt::connect(profile, run).await?))),
        other => Err(Error::invalid(format!("there is no platform `{other}`")).with_hint(suggest(other, PLATFORMS))),
    }
}
