//! Which settings hold, among arguments, variables, Glebe's profiles and those of UCloud's CLI.

use glebe_core::profile::{ConfigFile, Profile, Selection};
use glebe_core::text::suggest;
use glebe_core::{Error, Result};
use glebe_ucloud::credentials::{self, CliProfiles};

use super::{UCLOUD, platform_of};

/// The settings that the user's arguments, environment and profiles add up to, if they point anywhere.
pub fn find(mut selection: Selection) -> Result<Option<Profile>> {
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
        Some(base) => Ok(Some(selection.overrides.over(base))),
        None => selection.resolve(&file, ambient),
    }
}

/// The same, for work that needs a site.
pub fn resolve(selection: Selection) -> Result<Profile> {
    find(selection)?.ok_or_else(no_site)
}

/// The error for settings that point nowhere.
pub fn no_site() -> Error {
    let advise = |file: ConfigFile| {
        Error::invalid("no site is configured").with_hint(format!(
            "Name a profile of {}, or make one with `glebe profile add`. To try Glebe without a site, run \
             `glebe lab up` and then `eval \"$(glebe lab env)\"`.",
            file.path().display()
        ))
    };
    ConfigFile::load().map_or_else(|error| error, advise)
}

/// One of Glebe's own, or else of UCloud's CLI.
pub fn named_profile(file: &ConfigFile, name: &str) -> Result<Profile> {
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
