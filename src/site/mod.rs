//! The one place that turns a profile into a platform.

mod settings;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use glebe_core::profile::{ConfigFile, Profile, Selection};
use glebe_core::text::suggest;
use glebe_core::{Error, Result, Run};
use glebe_libvirt::Libvirt;
use glebe_ovirt::Ovirt;
use glebe_provider::Reached;
use glebe_ucloud::{Ucloud, credentials};
use glebe_vm::{LocalSite, Rules, Site};
use glebe_zone::{Client, RemoteSite, SiteSource};

use self::settings::{find, named_profile, no_site, resolve};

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

/// Connects to the site that the user points at.
pub async fn connect(selection: Selection, run: &Run) -> Result<Box<dyn Site>> {
    connect_to(&resolve(selection)?, run).await
}

/// The same for the provider, some of whose resources need no site.
pub async fn reach(selection: Selection, run: Run) -> Result<Reached> {
    Ok(match find(selection)? {
        Some(profile) => Reached::Site(connect_to(&profile, &run).await?, profile.fabric_inventory),
        None => Reached::Nothing(no_site()),
    })
}

async fn connect_to(profile: &Profile, run: &Run) -> Result<Box<dyn Site>> {
    Ok(match platform_of(profile) {
        ZONE => Box::new(RemoteSite::connect(profile, run, &LEAF_RULES).await?),
        _ => Box::new(open(profile, run).await?),
    })
}

/// The inventory of the switches of the site that the user points at, if there is such a site and it has one.
pub fn fabric_inventory(selection: Selection) -> Result<Option<PathBuf>> {
    Ok(find(selection)?.and_then(|profile| profile.fabric_inventory))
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
