//! The one place that turns a profile into a platform.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use glebe_core::profile::{ConfigFile, Profile, Selection};
use glebe_core::text::suggest;
use glebe_core::{Error, Result, Run};
use glebe_libvirt::Libvirt;
use glebe_ovirt::Ovirt;
use glebe_vm::{LocalSite, Rules, Site};
use glebe_zone::{Client, RemoteSite, SiteSource};

/// The platforms that a profile can name.
pub const PLATFORMS: [&str; 3] = ["ovirt", "libvirt", ZONE];
/// The platform that is made of others.
pub const ZONE: &str = "zone";
/// The rules of those that a zone's sites can run.
static LEAF_RULES: [&Rules; 2] = [&glebe_ovirt::RULES, &glebe_libvirt::RULES];

/// The platform that a profile names, or else the one that its URL or its token suggests.
pub fn platform_of(profile: &Profile) -> &str {
    let is_libvirt = profile.url.as_ref().is_some_and(|url| url.starts_with("qemu:") || url.starts_with("qemu+"));
    let likely = if profile.token.is_some() { ZONE } else { "ovirt" };
    profile.platform.as_deref().unwrap_or(if is_libvirt { "libvirt" } else { likely })
}

/// Whether the profile's platform logs in with a user name and a password.
pub fn has_accounts(profile: &Profile) -> bool {
    !["libvirt", ZONE].contains(&platform_of(profile))
}

/// The settings that the user's arguments, environment and profiles add up to.
fn resolve(mut selection: Selection) -> Result<Profile> {
    selection.name = selection.name.or_else(|| std::env::var("GLEBE_PROFILE").ok()).filter(|name| !name.is_empty());
    if selection.overrides.url.is_some() {
        // The platform of the profile beneath belongs to that profile's URL.
        selection.overrides.platform = Some(platform_of(&selection.overrides).into());
    }
    selection.resolve(&ConfigFile::load()?, glebe_ovirt::ambient_profile())
}

/// Connects to the site that the user points at.
pub async fn connect(selection: Selection, run: &Run) -> Result<Box<dyn Site>> {
    let profile = resolve(selection)?;
    Ok(match platform_of(&profile) {
        ZONE => Box::new(RemoteSite::connect(&profile, run, &LEAF_RULES).await?),
        _ => Box::new(open(&profile, run).await?),
    })
}

/// The API of the zone that the user points at.
pub async fn zone_client(name: Option<String>, run: &Run) -> Result<Client> {
    let profile = resolve(Selection { name, ..Selection::default() })?;
    match platform_of(&profile) {
        ZONE => Client::of_profile(&profile, run).await,
        other => Err(Error::invalid(format!("the profile is for `{other}`, not for a zone"))
            .with_hint("Name a zone's profile with --profile, or make one with `glebe profile add --platform zone`.")),
    }
}

/// The site of the profile `name`, for a zone to own.
pub fn source(name: &str) -> Result<SiteSource> {
    let profile = Arc::new(ConfigFile::load()?.profile(name)?);
    if platform_of(&profile) == ZONE {
        return Err(Error::invalid(format!("the profile `{name}` is a zone, not a site"))
            .with_hint("Link it with `glebe zone add`."));
    }
    let connect = move |run: Run| -> BoxFuture<'static, _> {
        let profile = Arc::clone(&profile);
        Box::pin(async move { open(&profile, &run).await })
    };
    Ok(SiteSource { name: name.into(), connect: Arc::new(connect) })
}

async fn open(profile: &Profile, run: &Run) -> Result<LocalSite> {
    match platform_of(profile) {
        "ovirt" => Ok(LocalSite::new(Ovirt::connect(profile, run).await?)),
        "libvirt" => Ok(LocalSite::new(Libvirt::connect(profile, run).await?)),
        other => Err(Error::invalid(format!("there is no platform `{other}`")).with_hint(suggest(other, PLATFORMS))),
    }
}
