//! What each platform says of its settings, and which source of them holds.
//!
//! Invariant: the environment never redirects a named profile, and never borrows a profile's password for another URL.

use std::collections::BTreeMap;

use super::{ConfigFile, Key, Profile};
use crate::text::suggest;
use crate::{Error, Result};

/// How one platform is configured.
pub struct PlatformSettings {
    /// Its name.
    pub platform: &'static str,
    /// Its own settings.
    pub keys: &'static [Key],
    /// More of them, which only the profile file can give.
    pub file_keys: &'static [Key],
    /// Where it is, unless a profile says otherwise.
    pub default_url: Option<&'static str>,
    /// What to tell somebody who gives a user name, if it takes none.
    pub instead_of_account: Option<&'static str>,
    /// Whether a profile that names no platform looks like its own.
    pub is_suggested_by: fn(&Profile) -> bool,
    /// Checks a profile before it is stored.
    pub check: fn(&Profile) -> Result<()>,
    /// Its environment variables, where they lie over the default profile.
    pub variables: fn() -> Profile,
    /// The profiles of its own tools, by name.
    pub tool_profiles: fn() -> Result<BTreeMap<String, Profile>>,
    /// What those tools would use, if that goes before the default profile.
    pub tool_choice: ToolChoice,
}

type ToolChoice = fn(arguments: &Profile, default: Option<&Profile>) -> Result<Option<Profile>>;

impl PlatformSettings {
    /// For what a platform leaves out.
    pub const NONE: Self = Self {
        platform: "",
        keys: &[],
        file_keys: &[],
        default_url: None,
        instead_of_account: None,
        is_suggested_by: |_| false,
        check: |_| Ok(()),
        variables: Profile::default,
        tool_profiles: || Ok(BTreeMap::new()),
        tool_choice: |_, _| Ok(None),
    };

    /// `profile` with the default URL, unless it has another.
    pub fn completed(&self, profile: Profile) -> Profile {
        Profile { url: profile.url.or(self.default_url.map(Into::into)), ..profile }
    }
}

/// What the user said about the site to use.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The profile that was named, if any.
    pub name: Option<String>,
    /// Arguments, which override every other source.
    pub overrides: Profile,
}

/// The platforms that a profile can be for. The first that it suggests has it, or else the last.
pub struct Platforms(pub Vec<&'static PlatformSettings>);

impl Platforms {
    /// The settings that arguments can give.
    pub fn argument_keys(&self) -> impl Iterator<Item = &'static Key> {
        Profile::KEYS.iter().chain(self.0.iter().flat_map(|it| it.keys))
    }

    /// Reads the file of profiles.
    pub fn load_file(&self) -> Result<ConfigFile> {
        ConfigFile::load(self.argument_keys().chain(self.0.iter().flat_map(|it| it.file_keys)).collect(), None)
    }

    fn suggested<'a>(&self, profile: &'a Profile) -> Option<&'a str> {
        profile.platform.as_deref().or_else(|| Some(self.0.iter().find(|it| (it.is_suggested_by)(profile))?.platform))
    }

    /// The name of a profile's platform.
    pub fn name_of<'a>(&self, profile: &'a Profile) -> &'a str {
        self.suggested(profile).or(self.0.last().map(|it| it.platform)).unwrap_or_default()
    }

    /// A profile's platform.
    pub fn of(&self, profile: &Profile) -> Result<&'static PlatformSettings> {
        let name = self.name_of(profile);
        self.0.iter().copied().find(|it| it.platform == name).ok_or_else(|| {
            let hint = suggest(name, self.0.iter().map(|it| it.platform));
            Error::invalid(format!("there is no platform `{name}`")).with_hint(hint)
        })
    }

    /// One of the file's profiles, or else of a platform's own tools.
    pub fn named(&self, file: &ConfigFile, name: &str) -> Result<Profile> {
        file.profile(name).or_else(|unknown| {
            let mut theirs = BTreeMap::new();
            for platform in &self.0 {
                theirs.extend((platform.tool_profiles)()?);
            }
            theirs.remove(name).ok_or_else(|| {
                let hint = suggest(name, file.profiles().keys().chain(theirs.keys()).map(String::as_str));
                let nowhere = Error::invalid(format!("{unknown}, nor in a platform's own files")).with_hint(hint);
                if theirs.is_empty() { unknown } else { nowhere }
            })
        })
    }

    /// What the arguments, the environment and the profiles add up to, if they point anywhere.
    pub fn resolve(&self, file: &ConfigFile, Selection { name, mut overrides }: Selection) -> Result<Option<Profile>> {
        if overrides.url.is_some() {
            // The platform of the profile beneath belongs to that profile's URL.
            overrides.platform = Some(self.name_of(&overrides).into());
        }
        if let Some(name) = name {
            return Ok(Some(overrides.over(self.named(file, &name)?)));
        }
        let default = file.default_name().map(|name| file.profile(name)).transpose()?;
        let ambient = self.0.iter().fold(Profile::default(), |all, it| all.over((it.variables)()));
        let meant = self.suggested(&overrides).or(ambient.platform.as_deref());
        let arguments = Profile { platform: meant.map(Into::into), ..overrides.clone() };
        let labelled = default.as_ref().map(|it| Profile { platform: Some(self.name_of(it).into()), ..it.clone() });
        for platform in self.0.iter().filter(|it| meant.is_none_or(|name| name == it.platform)) {
            if let Some(choice) = (platform.tool_choice)(&arguments, labelled.as_ref())? {
                return Ok(Some(overrides.over(choice)));
            }
        }
        let default = default.unwrap_or_default();
        let points_elsewhere = ambient.url.is_some() && ambient.url != default.url;
        let profile = overrides.over(if points_elsewhere { ambient } else { ambient.over(default) });
        let lists_places = profile.own.values().any(|value| matches!(value, super::Value::Table(_)));
        let has_place =
            profile.url.is_some() || lists_places || self.of(&profile).is_ok_and(|it| it.default_url.is_some());
        Ok(has_place.then_some(profile))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(url: Option<&str>, username: Option<&str>) -> Profile {
        Profile { url: url.map(Into::into), username: username.map(Into::into), ..Profile::default() }
    }

    #[test]
    fn sources_are_layered_without_mixing_sites() {
        let text = "default_profile = 'a'\n[profiles.a]\nurl = 'A'\nusername = 'a'\n[profiles.b]\nurl = 'B'\n";
        let file = ConfigFile::parse("config.toml".into(), text, Profile::KEYS.iter().collect(), None).unwrap();
        let none: fn() -> Profile = Profile::default;
        let cases = [
            ("default", None, none(), none, ("A", Some("a"))),
            ("named ignores the environment", Some("b"), none(), || at(Some("E"), Some("e")), ("B", None)),
            ("arguments win", Some("a"), at(Some("X"), None), none, ("X", Some("a"))),
            ("another URL borrows nothing", None, none(), || at(Some("E"), None), ("E", None)),
            ("the environment fills in", None, none(), || at(None, Some("e")), ("A", Some("e"))),
        ];
        for (case, name, overrides, variables, (url, username)) in cases {
            let platforms =
                Platforms(vec![Box::leak(Box::new(PlatformSettings { variables, ..PlatformSettings::NONE }))]);
            let profile =
                platforms.resolve(&file, Selection { name: name.map(Into::into), overrides }).unwrap().unwrap();
            assert_eq!((profile.url.as_deref(), profile.username.as_deref()), (Some(url), username), "{case}");
        }
    }
}
