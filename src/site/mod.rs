//! The one place that turns a profile into a platform.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use futures_util::future::BoxFuture;
use glebe_core::profile::{ConfigFile, PlatformSettings, Platforms, Profile, Selection};
use glebe_core::{Error, Result, Run};
use glebe_libvirt::Libvirt;
use glebe_ovirt::Ovirt;
use glebe_provider::Reached;
use glebe_ucloud::Ucloud;
use glebe_vm::{LocalSite, Platform, Rules, Site};
use glebe_zone::{Client, RemoteSite, SiteSource};

type Opening<'a> = BoxFuture<'a, Result<LocalSite>>;
type Open = for<'a> fn(&'a Profile, &'a Run) -> Opening<'a>;

/// Every platform, in the order in which a profile suggests them. A zone is made of others, and is opened by none.
static ALL: [(&PlatformSettings, &Rules, Option<Open>); 4] = [
    (&glebe_libvirt::profile::SETTINGS, &glebe_libvirt::RULES, Some(|it, run| local(Libvirt::connect(it, run)))),
    (&glebe_zone::profile::SETTINGS, &glebe_zone::RULES, None),
    (&glebe_ucloud::profile::SETTINGS, &glebe_ucloud::RULES, Some(|it, run| local(Ucloud::connect(it, run)))),
    (&glebe_ovirt::profile::SETTINGS, &glebe_ovirt::RULES, Some(|it, run| local(Ovirt::connect(it, run)))),
];

/// The platforms that a profile can name.
pub static PLATFORMS: LazyLock<Platforms> = LazyLock::new(|| Platforms(ALL.map(|(settings, ..)| settings).into()));
static RULES: LazyLock<Vec<&Rules>> = LazyLock::new(|| ALL.map(|(_, rules, _)| rules).into());

fn local<'a>(connect: impl Future<Output = Result<impl Platform + 'static>> + Send + 'a) -> Opening<'a> {
    Box::pin(async { Ok(LocalSite::new(connect.await?)) })
}

/// The whole profile, and what opens its site unless that is a zone.
fn prepare(profile: Profile) -> Result<(Profile, Option<Open>)> {
    let settings = PLATFORMS.of(&profile)?;
    let open = ALL.iter().find(|(known, ..)| known.platform == settings.platform).and_then(|&(.., open)| open);
    Ok((settings.completed(profile), open))
}

/// The settings that the user's arguments, environment and profiles add up to, if they point anywhere.
fn find(mut selection: Selection) -> Result<Option<Profile>> {
    selection.name = selection.name.or_else(|| std::env::var("GLEBE_PROFILE").ok()).filter(|name| !name.is_empty());
    PLATFORMS.resolve(&PLATFORMS.load_file()?, selection)
}

/// The error for settings that point nowhere.
fn no_site() -> Error {
    let advise = |file: ConfigFile| {
        Error::invalid("no site is configured").with_hint(format!(
            "Name a profile of {}, or make one with `glebe profile add`. To try Glebe without a site, run \
             `glebe lab up` and then `eval \"$(glebe lab env)\"`.",
            file.path().display()
        ))
    };
    PLATFORMS.load_file().map_or_else(|error| error, advise)
}

/// Connects to the site that the user points at.
pub async fn connect(selection: Selection, run: &Run) -> Result<Box<dyn Site>> {
    connect_to(find(selection)?.ok_or_else(no_site)?, run).await
}

/// The same for the provider, some of whose resources need no site.
pub async fn reach(selection: Selection, run: Run) -> Result<Reached> {
    Ok(match find(selection)? {
        Some(profile) => Reached::Site(connect_to(profile.clone(), &run).await?, profile.fabric_inventory),
        None => Reached::Nothing(no_site()),
    })
}

async fn connect_to(profile: Profile, run: &Run) -> Result<Box<dyn Site>> {
    Ok(match prepare(profile)? {
        (profile, Some(open)) => Box::new(open(&profile, run).await?),
        (profile, None) => Box::new(RemoteSite::connect(&profile, run, &RULES).await?),
    })
}

/// The inventory of the switches of the site that the user points at, if there is such a site and it has one.
pub fn fabric_inventory(selection: Selection) -> Result<Option<PathBuf>> {
    Ok(find(selection)?.and_then(|profile| profile.fabric_inventory))
}

/// The API of the zone that the user points at.
pub async fn zone_client(name: Option<String>, run: &Run) -> Result<Client> {
    match prepare(find(Selection { name, ..Selection::default() })?.ok_or_else(no_site)?)? {
        (profile, None) => Client::of_profile(&profile, run).await,
        (other, _) => {
            Err(Error::invalid(format!("the profile is for `{}`, not for a zone", PLATFORMS.name_of(&other)))
                .with_hint(
                    "Name a zone's profile with --profile, or make one with `glebe profile add --platform zone`.",
                ))
        }
    }
}

/// The site of the profile `name`, for a zone to own.
pub fn source(name: &str) -> Result<SiteSource> {
    let (profile, Some(open)) = prepare(PLATFORMS.named(&PLATFORMS.load_file()?, name)?)? else {
        return Err(Error::invalid(format!("the profile `{name}` is a zone, not a site"))
            .with_hint("Link it with `glebe zone add`."));
    };
    let connect = move |run: Run| -> Opening<'static> {
        let profile = profile.clone();
        Box::pin(async move { open(&profile, &run).await })
    };
    Ok(SiteSource { name: name.into(), connect: Arc::new(connect) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_provider_block_takes_the_settings_of_every_platform() {
        let block = glebe_provider::schemas().provider;
        for key in PLATFORMS.argument_keys() {
            assert_eq!(block.attributes.iter().filter(|it| it.name == key.name).count(), 1, "{}", key.name);
        }
    }
}
