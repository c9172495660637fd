//! Reads and edits `config.toml`.
//!
//! Invariant: no error quotes the file's values, because one of them is a password.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use toml_edit::{Array, Document, DocumentMut, Item, Table, TableLike, value};

use super::{Cloud, Password, Profile};
use crate::text::{lookalike_in, suggest};
use crate::{Error, Result, Size};

const FILE_KEYS: [&str; 2] = ["default_profile", "profiles"];
const PROFILE_KEYS: [&str; 21] = [
    "platform",
    "url",
    "username",
    "password",
    "password_command",
    "ca_file",
    "insecure",
    "accelerator",
    "token",
    "token_command",
    "project",
    "region",
    "zone",
    "project_id",
    "public_key",
    "private_key",
    "private_key_command",
    "quota_cpus",
    "quota_memory",
    "quota_disk",
    "fabric_inventory",
];

/// The file of profiles.
pub struct ConfigFile {
    path: PathBuf,
    document: DocumentMut,
    default_name: Option<String>,
    profiles: BTreeMap<String, Profile>,
}

impl ConfigFile {
    /// Reads `GLEBE_CONFIG`, or else `~/.config/glebe/config.toml`. A missing file has no profiles.
    pub fn load() -> Result<Self> {
        let named = std::env::var_os("GLEBE_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = named.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".config/glebe/config.toml"));
        let text = match crate::text::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            other => {
                other.map_err(|error| Error::invalid(format!("cannot read {}", path.display())).caused_by(error))?
            }
        };
        Self::parse(path, &text)
    }

    pub(super) fn parse(path: PathBuf, text: &str) -> Result<Self> {
        let source = Source { path: &path, text };
        let document = Document::parse(source.text.to_owned()).map_err(|error| {
            let usual = "The file must be TOML: put text in quotes, and text with backslashes in single quotes.";
            let hint = source.text.lines().nth(source.lines_before(error.span())).and_then(lookalike_in);
            source.error(error.span(), error.message().trim()).with_hint(hint.unwrap_or(usual))
        })?;
        let root = document.as_table();
        source.check_keys(root, &FILE_KEYS)?;
        let default_name = source.text_of(root, "default_profile")?;
        let mut profiles = BTreeMap::new();
        if let Some(item) = root.get("profiles") {
            for (name, item) in source.table(item, "profiles")?.iter() {
                profiles.insert(name.to_owned(), source.profile(source.table(item, name)?)?);
            }
        }
        Ok(Self { document: document.into_mut(), path, default_name, profiles })
    }

    /// Where the file is, or would be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name of the profile to use when none is named.
    pub fn default_name(&self) -> Option<&str> {
        self.default_name.as_deref()
    }

    /// All profiles by name.
    pub fn profiles(&self) -> &BTreeMap<String, Profile> {
        &self.profiles
    }

    /// The profile of that name.
    pub fn profile(&self, name: &str) -> Result<Profile> {
        self.profiles.get(name).cloned().ok_or_else(|| {
            let hint = if self.profiles.is_empty() {
                "Make it with `glebe profile add`, or point GLEBE_CONFIG at the right file.".into()
            } else {
                suggest(name, self.profiles.keys().map(String::as_str))
            };
            Error::invalid(format!("there is no profile `{name}` in {}", self.path.display())).with_hint(hint)
        })
    }

    /// Stores a profile, keeping the rest of the file and its comments. Only the owner can read the result.
    pub fn save_profile(mut self, name: &str, profile: &Profile, as_default: bool) -> Result<()> {
        if as_default {
            self.document["default_profile"] = value(name);
        }
        let profiles = self.document.entry("profiles").or_insert_with(|| {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        });
        if let Some(profiles) = profiles.as_table_like_mut() {
            profiles.insert(name, Item::Table(to_table(profile)));
        }
        replace_file(&self.path, &self.document.to_string())
            .map_err(|error| Error::invalid(format!("cannot write {}", self.path.display())).caused_by(error))
    }
}

fn to_table(profile: &Profile) -> Table {
    let secret = |given: &Password, [literal, command]: [&'static str; 2]| match given {
        Password::Literal(text) => (literal, value(text.expose_secret())),
        Password::Command(words) => (command, value(words.iter().collect::<Array>())),
    };
    let entries = [
        profile.platform.as_ref().map(|text| ("platform", value(text))),
        profile.url.as_ref().map(|text| ("url", value(text))),
        profile.username.as_ref().map(|text| ("username", value(text))),
        profile.password.as_ref().map(|given| secret(given, ["password", "password_command"])),
        profile.token.as_ref().map(|given| secret(given, ["token", "token_command"])),
        profile.project.as_ref().map(|text| ("project", value(text))),
        profile.ca_file.as_ref().map(|path| ("ca_file", value(path.to_string_lossy().as_ref()))),
        profile.insecure.map(|flag| ("insecure", value(flag))),
        profile.accelerator.as_ref().map(|text| ("accelerator", value(text))),
        profile.cloud.region.as_ref().map(|text| ("region", value(text))),
        profile.cloud.zone.as_ref().map(|text| ("zone", value(text))),
        profile.cloud.project_id.as_ref().map(|text| ("project_id", value(text))),
        profile.cloud.public_key.as_ref().map(|text| ("public_key", value(text))),
        profile.cloud.private_key.as_ref().map(|given| secret(given, ["private_key", "private_key_command"])),
    ];
    let mut table = Table::new();
    for (key, item) in entries.into_iter().flatten() {
        table.insert(key, item);
    }
    table
}

/// Writes beside the file and renames, so that an interruption cannot leave half of it.
fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

/// The file's text, to turn spans into line numbers.
struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn lines_before(&self, span: Option<Range<usize>>) -> usize {
        self.text.bytes().take(span.map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count()
    }

    fn error(&self, span: Option<Range<usize>>, message: &str) -> Error {
        Error::invalid(format!("{}:{}: {message}", self.path.display(), self.lines_before(span) + 1))
    }

    fn check_keys(&self, table: &dyn TableLike, known: &[&str]) -> Result<()> {
        match table.iter().find(|(key, _)| !known.contains(key)) {
            None => Ok(()),
            Some((key, _)) => Err(self
                .error(table.key(key).and_then(toml_edit::Key::span), &format!("unknown key `{key}`"))
                .with_hint(suggest(key, known.iter().copied()))),
        }
    }

    fn table<'t>(&self, item: &'t Item, key: &str) -> Result<&'t dyn TableLike> {
        let message = || format!("`{key}` must be a table, as in `[profiles.prod]`");
        item.as_table_like().ok_or_else(|| self.error(item.span(), &message()))
    }

    fn field<T>(
        &self,
        table: &dyn TableLike,
        key: &str,
        kind: &str,
        read: fn(&Item) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong_kind = |item: &Item| self.error(item.span(), &format!("`{key}` must be {kind}"));
        table.get(key).map(|item| read(item).ok_or_else(|| wrong_kind(item))).transpose()
    }

    fn text_of(&self, table: &dyn TableLike, key: &str) -> Result<Option<String>> {
        self.field(table, key, "text in quotes", |item| item.as_str().map(str::to_owned))
    }

    /// The secret under `key`, or the command that prints it.
    fn secret(&self, table: &dyn TableLike, key: &str) -> Result<Option<Password>> {
        let words = |item: &Item| item.as_array()?.iter().map(|word| word.as_str().map(str::to_owned)).collect();
        let command =
            self.field(table, &format!("{key}_command"), r#"a list, as in ["pass", "show", "engine"]"#, words)?;
        match (self.text_of(table, key)?, command) {
            (Some(_), Some(_)) => {
                let span = table.get(key).and_then(Item::span);
                Err(self.error(span, &format!("give `{key}` or `{key}_command`, not both")))
            }
            (Some(text), None) => Ok(Some(Password::Literal(text.into()))),
            (None, command) => Ok(command.map(Password::Command)),
        }
    }

    fn profile(&self, table: &dyn TableLike) -> Result<Profile> {
        self.check_keys(table, &PROFILE_KEYS)?;
        Ok(Profile {
            platform: self.text_of(table, "platform")?,
            url: self.text_of(table, "url")?,
            username: self.text_of(table, "username")?,
            password: self.secret(table, "password")?,
            token: self.secret(table, "token")?,
            project: self.text_of(table, "project")?,
            ca_file: self.text_of(table, "ca_file")?.map(|path| locate(self.path, path.as_ref())),
            insecure: self.field(table, "insecure", "true or false", Item::as_bool)?,
            accelerator: self.text_of(table, "accelerator")?,
            fabric_inventory: self.text_of(table, "fabric_inventory")?.map(|path| locate(self.path, path.as_ref())),
            cloud: self.cloud(table)?,
        })
    }

    fn cloud(&self, table: &dyn TableLike) -> Result<Cloud> {
        let size =
            |key| self.field::<Size>(table, key, r#"a size, such as "512GiB""#, |item| item.as_str()?.parse().ok());
        Ok(Cloud {
            region: self.text_of(table, "region")?,
            zone: self.text_of(table, "zone")?,
            project_id: self.text_of(table, "project_id")?,
            public_key: self.text_of(table, "public_key")?,
            private_key: self.secret(table, "private_key")?,
            quota_cpus: self.field(table, "quota_cpus", "a whole number", |item| item.as_integer()?.try_into().ok())?,
            quota_memory: size("quota_memory")?,
            quota_disk: size("quota_disk")?,
        })
    }
}

/// What `path` means in the settings file `file`. A relative one starts at its folder, and so is the same from anywhere.
pub fn locate(file: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => file.with_file_name("").join(path),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_windows_file_is_read_and_its_paths_start_beside_it() {
        let text = "[profiles.a]\r\nca_file = 'ca.pem'\r\n";
        let file = ConfigFile::parse("/etc/glebe/config.toml".into(), text).unwrap();
        assert_eq!(file.profile("a").unwrap().ca_file, Some("/etc/glebe/ca.pem".into()));
    }

    #[test]
    fn errors_give_the_line_and_never_the_password() {
        let cases = [
            ("password = s3cret", "c.toml:2: "),
            ("password = 's3cret", "c.toml:2: "),
            ("password = ['s3cret']", "c.toml:2: `password` must be text"),
            ("pasword = 's3cret'", "c.toml:2: unknown key `pasword`"),
            ("password_command = 'echo s3cret'", "c.toml:2: `password_command` must be a list"),
            ("password = 's3cret'\npassword_command = ['x']", "c.toml:2: give `password` or"),
        ];
        for (line, start) in cases {
            let error = ConfigFile::parse("c.toml".into(), &format!("[profiles.a]\n{line}\n")).err().unwrap();
            assert!(error.chain().starts_with(start) && !format!("{error:?}").contains("s3cret"), "{error:?}");
        }
    }

    #[test]
    fn saving_keeps_comments_and_odd_text() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/config.toml");
        let profile = Profile { username: Some("a\"b\n[c]".into()), ..Profile::default() };
        let file = ConfigFile::parse(path.clone(), "# ours\n[profiles.a]\nurl = 'A'\n").unwrap();
        file.save_profile("b.c", &profile, true).unwrap();

        let text = std::fs::read_to_string(&path).unwrap();
        let file = ConfigFile::parse(path.clone(), &text).unwrap();
        assert!(text.contains("# ours"));
        assert_eq!((file.default_name(), file.profiles().len()), (Some("b.c"), 2));
        assert_eq!(file.profile("b.c").unwrap().username, profile.username);
        assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_pasted_lookalike_is_named() {
        for (line, expected) in [("url\u{a0}= 'x'", "no-break space"), ("url = \u{201c}x\u{201d}", "curly quotes")] {
            let error = ConfigFile::parse("c.toml".into(), &format!("[profiles.a]\n{line}\n")).err().unwrap();
            assert!(error.hint().unwrap().contains(expected), "{error:?}");
        }
    }
}
