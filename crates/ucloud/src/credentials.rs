//! The settings that UCloud's own tools keep: their environment variables, and the two profile files of their CLI.
//!
//! Invariant: no error quotes a file's values, because one of them is a key.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glebe_core::profile::{Password, Profile};
use glebe_core::text::suggest;
use glebe_core::{Error, Result};
use serde_json::{Map, Value};

use crate::RULES;
use crate::profile::Settings;

pub(crate) fn missing(field: &str) -> Error {
    let hint = format!("Put it in the profile. With no profile named, UCLOUD_{} works too.", field.to_uppercase());
    Error::invalid(format!("no `{field}` is given for UCloud")).with_hint(hint)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("UCLOUD_{}", name.to_uppercase())).ok().filter(|value| !value.is_empty())
}

fn profile(url: Option<String>, field: impl Fn(&str) -> Option<String>) -> Profile {
    let own = Settings {
        region: field("region"),
        zone: field("zone"),
        project_id: field("project_id"),
        public_key: field("public_key"),
        private_key: field("private_key").map(|key| Password::Literal(key.into())),
    };
    Profile { platform: Some(RULES.platform.into()), url, own: own.into(), ..Profile::default() }
}

/// What the variables and the CLI's files say, where that goes before Glebe's `default` profile or stands in for one.
pub(crate) fn choice(arguments: &Profile, default: Option<&Profile>) -> Result<Option<Profile>> {
    let is_ours = |profile: &Profile| profile.platform.as_deref() == Some(RULES.platform);
    let account = |profile: &Profile| Settings::of(&profile.own).public_key;
    let names_an_account = variable("profile").or(variable("public_key")).is_some();
    Ok(match default {
        Some(default) if is_ours(default) && names_an_account => {
            // Another account's variables borrow nothing from it.
            let ambient = ambient()?;
            Some(if account(&ambient) == account(default) { ambient.over(default.clone()) } else { ambient })
        }
        Some(default) if is_ours(default) => Some(default.clone()),
        _ if names_an_account || account(arguments).is_some() => Some(ambient()?),
        Some(_) if !is_ours(arguments) => None,
        _ => match CliProfiles::load()?.active() {
            None if !is_ours(arguments) => None,
            active => Some(ambient()?.over(active.unwrap_or_default())),
        },
    })
}

pub(crate) fn cli_profiles() -> Result<BTreeMap<String, Profile>> {
    let files = CliProfiles::load()?;
    files.names().map(|name| Ok((name.into(), files.profile(name)?))).collect()
}

/// The settings in the environment, above those of the CLI's profile that it names.
fn ambient() -> Result<Profile> {
    let named = variable("profile").map(|name| CliProfiles::load()?.profile(&name)).transpose()?;
    Ok(profile(variable("api_base_url"), variable).over(named.unwrap_or_default()))
}

/// The entries of both files, in order.
struct CliProfiles(Vec<Map<String, Value>>);

fn entries(variable_name: &str, file: &str) -> Result<Vec<Map<String, Value>>> {
    let default = || std::env::home_dir().unwrap_or_default().join(".ucloud").join(file);
    let path = variable(variable_name).map_or_else(default, PathBuf::from);
    let text = match glebe_core::text::read(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        other => other.map_err(|error| Error::invalid(format!("cannot read {}", path.display())).caused_by(error))?,
    };
    match text.trim_end() {
        "" => Ok(Vec::new()),
        text => serde_json::from_str(text).map_err(|error| {
            Error::invalid(format!("{}:{}: it must be a JSON array of profiles", path.display(), error.line()))
                .with_hint("`ucloud config` writes it.")
        }),
    }
}

impl CliProfiles {
    /// Reads the files. Missing ones have no profiles.
    fn load() -> Result<Self> {
        Ok(Self(
            [entries("shared_config_file", "config.json")?, entries("shared_credential_file", "credential.json")?]
                .concat(),
        ))
    }

    /// The names of the profiles.
    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|entry| entry.get("profile")?.as_str())
    }

    /// The profile of that name.
    fn profile(&self, name: &str) -> Result<Profile> {
        if !self.names().any(|known| known == name) {
            return Err(
                Error::invalid(format!("UCloud's CLI has no profile `{name}`")).with_hint(suggest(name, self.names()))
            );
        }
        let field = |key: &str| {
            let own = self.0.iter().rev().filter(|entry| entry.get("profile").is_some_and(|known| known == name));
            own.filter_map(|entry| entry.get(key)?.as_str()).find(|text| !text.is_empty()).map(str::to_owned)
        };
        Ok(profile(field("base_url"), field))
    }

    /// The one that the CLI uses when none is named.
    fn active(&self) -> Option<Profile> {
        let entry = self.0.iter().rfind(|entry| entry.get("active") == Some(&Value::Bool(true)))?;
        self.profile(entry.get("profile")?.as_str()?).ok()
    }
}
