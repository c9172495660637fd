//! Reads and edits `config.toml`.
//!
//! Invariant: no error quotes the file's values, because one of them is a password.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use toml_edit::{Array, Document, DocumentMut, InlineTable, Item, Table, TableLike, value};

use super::{Key, Kind, Password, Profile, Value, Values};
use crate::text::{lookalike_in, suggest};
use crate::{Error, Result};

const FILE_KEYS: [&str; 2] = ["default_profile", "profiles"];

/// The file of profiles.
pub struct ConfigFile {
    path: PathBuf,
    keys: Vec<&'static Key>,
    document: DocumentMut,
    default_name: Option<String>,
    profiles: BTreeMap<String, Profile>,
}

impl ConfigFile {
    /// Reads `GLEBE_CONFIG`, or else `~/.config/glebe/config.toml`. A missing file has no profiles.
    ///
    /// `keys` are all that a profile may have. With `only`, the other profiles are not looked at.
    pub fn load(keys: Vec<&'static Key>, only: Option<&str>) -> Result<Self> {
        let named = std::env::var_os("GLEBE_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = named.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".config/glebe/config.toml"));
        let text = match crate::text::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            other => {
                other.map_err(|error| Error::invalid(format!("cannot read {}", path.display())).caused_by(error))?
            }
        };
        Self::parse(path, &text, keys, only)
    }

    pub(super) fn parse(path: PathBuf, text: &str, keys: Vec<&'static Key>, only: Option<&str>) -> Result<Self> {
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
            for (name, item) in
                source.table(item, "profiles")?.iter().filter(|(name, _)| only.is_none_or(|it| it == *name))
            {
                profiles.insert(name.to_owned(), source.profile(source.table(item, name)?, &keys)?);
            }
        }
        Ok(Self { document: document.into_mut(), path, keys, default_name, profiles })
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
    pub fn save_profile(mut self, name: &str, profile: Profile, as_default: bool) -> Result<()> {
        if as_default {
            self.document["default_profile"] = value(name);
        }
        let profiles = self.document.entry("profiles").or_insert_with(|| {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        });
        if let Some(profiles) = profiles.as_table_like_mut() {
            profiles.insert(name, Item::Table(to_table(&self.keys, &profile.into())));
        }
        replace_file(&self.path, &self.document.to_string())
            .map_err(|error| Error::invalid(format!("cannot write {}", self.path.display())).caused_by(error))
    }
}

fn to_table(keys: &[&Key], values: &Values) -> Table {
    let entry = |(name, given): (&&str, &Value)| match given {
        Value::Text(text) => (name.to_string(), value(text)),
        Value::Path(path) => (name.to_string(), value(path.to_string_lossy().as_ref())),
        Value::Flag(flag) => (name.to_string(), value(*flag)),
        Value::Count(count) => (name.to_string(), value(i64::try_from(*count).unwrap_or(i64::MAX))),
        Value::Size(size) => (name.to_string(), value(size.to_string())),
        Value::Table(texts) => (name.to_string(), value(texts.iter().collect::<InlineTable>())),
        Value::Secret(Password::Literal(text)) => (name.to_string(), value(text.expose_secret())),
        Value::Secret(Password::Command(words)) => (format!("{name}_command"), value(words.iter().collect::<Array>())),
    };
    keys.iter().filter_map(|key| values.get_key_value(key.name)).map(entry).collect()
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

    fn check_keys(&self, table: &dyn TableLike, known: &[impl AsRef<str>]) -> Result<()> {
        let known = || known.iter().map(AsRef::as_ref);
        match table.iter().find(|(key, _)| !known().any(|name| name == *key)) {
            None => Ok(()),
            Some((key, _)) => Err(self
                .error(table.key(key).and_then(toml_edit::Key::span), &format!("unknown key `{key}`"))
                .with_hint(suggest(key, known()))),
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

    fn profile(&self, table: &dyn TableLike, keys: &[&Key]) -> Result<Profile> {
        let commands = keys.iter().filter(|key| key.kind == Kind::Secret).map(|key| format!("{}_command", key.name));
        self.check_keys(table, &keys.iter().map(|key| key.name.into()).chain(commands).collect::<Vec<String>>())?;
        let (count, size) = (|it: &Item| it.as_integer()?.try_into().ok(), |it: &Item| it.as_str()?.parse().ok());
        let texts = |it: &Item| {
            it.as_table_like()?.iter().map(|(key, text)| Some((key.into(), text.as_str()?.into()))).collect()
        };
        let mut values = Values::new();
        for &&Key { name, kind, .. } in keys {
            let given = match kind {
                Kind::Text => self.text_of(table, name)?.map(Value::Text),
                Kind::Path => self.text_of(table, name)?.map(|path| Value::Path(locate(self.path, path.as_ref()))),
                Kind::Flag => self.field(table, name, "true or false", Item::as_bool)?.map(Value::Flag),
                Kind::Count => self.field(table, name, "a whole number", count)?.map(Value::Count),
                Kind::Size => self.field(table, name, r#"a size, such as "512GiB""#, size)?.map(Value::Size),
                Kind::Table => self.field(table, name, r#"a table, as in { a = "text" }"#, texts)?.map(Value::Table),
                Kind::Secret => self.secret(table, name)?.map(Value::Secret),
            };
            values.extend(given.map(|given| (name, given)));
        }
        Ok(Profile::of(&values))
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

    fn parse(path: PathBuf, text: &str) -> Result<ConfigFile> {
        ConfigFile::parse(path, text, Profile::KEYS.iter().collect(), None)
    }

    #[test]
    fn a_windows_file_is_read_and_its_paths_start_beside_it() {
        let text = "[profiles.a]\r\nca_file = 'ca.pem'\r\n";
        let file = parse("/etc/glebe/config.toml".into(), text).unwrap();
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
            let error = parse("c.toml".into(), &format!("[profiles.a]\n{line}\n")).err().unwrap();
            assert!(error.chain().starts_with(start) && !format!("{error:?}").contains("s3cret"), "{error:?}");
        }
    }

    #[test]
    fn saving_keeps_comments_and_odd_text() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/config.toml");
        let profile = Profile { username: Some("a\"b\n[c]".into()), ..Profile::default() };
        let file = parse(path.clone(), "# ours\n[profiles.a]\nurl = 'A'\n").unwrap();
        file.save_profile("b.c", profile.clone(), true).unwrap();

        let text = std::fs::read_to_string(&path).unwrap();
        let file = parse(path.clone(), &text).unwrap();
        assert!(text.contains("# ours"));
        assert_eq!((file.default_name(), file.profiles().len()), (Some("b.c"), 2));
        assert_eq!(file.profile("b.c").unwrap().username, profile.username);
        assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_pasted_lookalike_is_named() {
        for (line, expected) in [("url\u{a0}= 'x'", "no-break space"), ("url = \u{201c}x\u{201d}", "curly quotes")] {
            let error = parse("c.toml".into(), &format!("[profiles.a]\n{line}\n")).err().unwrap();
            assert!(error.hint().unwrap().contains(expected), "{error:?}");
        }
    }
}
