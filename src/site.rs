//! The one place that turns a profile into a platform.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use glebe_core::profile::{ConfigFile, NO_SITE, Profile, Selection};
use glebe_core::text::suggest;
use glebe_core::{Error, Result, Run};
use glebe_libvirt::Libvirt;
use glebe_ovirt::Ovirt;
use glebe_ucloud::Ucloud;
use glebe_ucloud::credentials::{self, CliProfiles};
use glebe_vm::{LocalSite, Rules, Site};
use glebe_zone::{Client, RemoteSite, SiteSource};

/// The platforms that a profile can name.
pub const PLATFORMS: [&str; 4] = ["ovirt", "libvirt", UCLOUD, ZONE];

/// The platform that has keys in place of an account, and an address of its own.
pub const UCLOUD: &str = "ucloud";
/// The platform that is made of others.
pub const ZONE: &str = "zone";
/// The rules of those that a zone's sites can run.
static LEAF_RULES: [&Rules; 3] = [&glebe_ovirt::RULES, &glebe_libvirt::RULES, &glebe_ucloud::RULES];

/// The platform that a profile names, or else the one that its other settings suggest.
pub fn platform_of(profile: &Profile) -> &str {
    let is_libvirt = profile.url.as_ref().is_some_and(|url| url.starts_with("qemu:") || url.starts_with("qemu+"));
    let is_cloud = profile.cloud.public_key.is_some() || profile.cloud.region.is_some();
    let hints = [(is_libvirt, "libvirt"), (profile.token.is_some(), ZONE), (is_cloud, UCLOUD)];
    let likely = hints.into_iter().find(|(applies, _)| *applies).map_or("ovirt", |(_, platform)| platform);
    profile.platform.as_deref().unwrap_or(likely)
}

/// Whether the profile's platform logs in with a user name and a password.
pub fn has_accounts(profile: &Profile) -> bool {
    !["libvirt", UCLOUD, ZONE].contains(&platform_of(profile))
}

/// The settings that the user's arguments, environment and profiles add up to.
fn resolve(mut selection: Selection) -> Result<Profile> {
    selection.name = selection.name.or_else(|| std::env::var("GLEBE_PROFILE").ok()).filter(|name| !name.is_empty());
    if selection.overrides.url.is_some() {
        // The platform of the profile beneath belongs to that profile's URL.
        selection.overrides.platform = Some(platform_of(&selection.overrides).into());
    }
    let (file, ambient) = (ConfigFile::load()?, glebe_ovirt::ambient_profile());
    let base = match &selection.name {
        Some(name) => Some(named_profile(&file, name)?),
        None => ucloud_settings(&file, &selection.overrides, &ambient)?,
    };
    match base {
        Some(base) => Ok(selection.overrides.over(base)),
        None => selection.resolve(&file, ambient),
    }
}

/// One of Glebe's own, or else of UCloud's CLI.
fn named_profile(file: &ConfigFile, name: &str) -> Result<Profile> {
    file.profile(name).or_else(|unknown| {
        let theirs = CliProfiles::load()?;
        if theirs.names().next().is_none() {
            return Err(unknown);
        }
        let known = file.profiles().keys().map(String::as_str).chain(theirs.names());
        theirs
            .profile(name)
            .map_err(|_| Error::invalid(format!("{unknown}, nor in UCloud's files")).with_hint(suggest(name, known)))
    })
}

/// What UCloud's own variables and files say, if with no profile named it is their turn.
fn ucloud_settings(file: &ConfigFile, overrides: &Profile, of_ovirt: &Profile) -> Result<Option<Profile>> {
    let is_asked_for = platform_of(overrides) == UCLOUD;
    let is_another_meant = overrides.platform.is_some()
        || overrides.token.is_some()
        || overrides.username.is_some()
        || of_ovirt.url.is_some();
    if is_another_meant && !is_asked_for {
        return Ok(None);
    }
    let (is_ambient, default) =
        (credentials::is_ambient(), file.default_name().map(|name| file.profile(name)).transpose()?);
    match default {
        // Another account's variables borrow nothing from it.
        Some(default) if platform_of(&default) == UCLOUD && is_ambient => {
            let ambient = credentials::ambient()?;
            Ok(Some(if ambient.cloud.public_key == default.cloud.public_key { ambient.over(default) } else { ambient }))
        }
        Some(default) if platform_of(&default) == UCLOUD => Ok(Some(default)),
        _ if is_ambient || overrides.cloud.public_key.is_some() => credentials::ambient().map(Some),
        Some(_) if !is_asked_for => Ok(None),
        _ => {
            let active = CliProfiles::load()?.active().or(is_asked_for.then(Profile::default));
            active.map(|active| Ok(credentials::ambient()?.over(active))).transpose()
        }
    }
}

/// Connects to the site that the user points at.
pub async fn connect(selection: Selection, run: &Run) -> Result<Box<dyn Site>> {
    let profile = resolve(selection)?;
    Ok(match platform_of(&profile) {
        ZONE => Box::new(RemoteSite::connect(&profile, run, &LEAF_RULES).await?),
        _ => Box::new(open(&profile, run).await?),
    })
}

/// The inventory of the switches of the site that the user points at, if there is such a site and it has one.
pub fn fabric_inventory(selection: Selection) -> Result<Option<PathBuf>> {
    match resolve(selection) {
        Err(error) if error.to_string() == NO_SITE => Ok(None),
        resolved => resolved.map(|profile| profile.fabric_inventory),
    }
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
    let profile = Arc::new(named_profile(&ConfigFile::load()?, name)?);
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
        UCLOUD => Ok(LocalSite::new(Ucloud::connect(&credentials::completed(profile), run).await?)),
        other => Err(Error::invalid(format!("there is no platform `{other}`")).with_hint(suggest(other, PLATFORMS))),
    }
}
