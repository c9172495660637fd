//! What Ansible takes from its surroundings, as far as that bears on an inventory: `ansible.cfg`, the environment and
//! the working folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex_lite::{Captures, Regex};

use crate::source::Source;
use crate::{Diagnostic, Origin, config_file, file};

/// Settings that give Ansible other hosts or values, and that are not followed here: the section, the key, the variable
/// after `ANSIBLE_`, and the values that change nothing.
const UNFOLLOWED: [(&str, &str, &str, &[&str]); 9] = [
    ("defaults", "precedence", "PRECEDENCE", &[]),
    ("defaults", "playbook_dir", "PLAYBOOK_DIR", &[]),
    ("defaults", "force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS", &["never", "ignore"]),
    ("defaults", "vars_plugins_enabled", "VARS_ENABLED", &["host_group_vars", "ansible.builtin.host_group_vars"]),
    ("defaults", "yaml_valid_extensions", "YAML_FILENAME_EXT", &[]),
    ("defaults", "inventory_ignore_extensions", "INVENTORY_IGNORE", &[]),
    ("defaults", "inventory_ignore_patterns", "INVENTORY_IGNORE_REGEX", &[]),
    ("inventory", "ignore_extensions", "INVENTORY_IGNORE", &[]),
    ("inventory", "ignore_patterns", "INVENTORY_IGNORE_REGEX", &[]),
];

/// Ansible's settings. The default is that of an Ansible with no configuration.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The inventories to read when none is named.
    pub inventories: Vec<PathBuf>,
    pub(crate) merges_mappings: bool,
    pub(crate) vault: VaultSettings,
    pub(crate) login: Login,
    pub(crate) working_folder: Option<PathBuf>,
    pub(crate) warnings: Vec<Diagnostic>,
    home: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct VaultSettings {
    pub ids: Vec<String>,
    pub password_file: Option<PathBuf>,
    pub default_label: Option<String>,
    pub labels_must_match: bool,
}

/// For the hosts whose variables do not say.
#[derive(Clone, Debug, Default)]
pub(crate) struct Login {
    pub user: Option<String>,
    pub port: Option<u16>,
    pub private_key_file: Option<PathBuf>,
}

impl Settings {
    /// Those of an Ansible started in place of this process.
    pub fn of_environment() -> Result<Self, Diagnostic> {
        Self::find(Path::new("."), |name| std::env::var_os(name))
    }

    /// Those of an Ansible started in `working_folder` with this environment.
    pub fn find(working_folder: &Path, environment: impl Fn(&str) -> Option<OsString>) -> Result<Self, Diagnostic> {
        let variable = |name: &str| Some(environment(name).filter(|it| !it.is_empty())?.to_string_lossy().into_owned());
        let home = variable("HOME").map(PathBuf::from);
        let mut places = Places { variable: &variable, working_folder, home: home.as_deref(), file: None };
        let mut warnings = Vec::new();
        let named = variable("ANSIBLE_CONFIG").map(|path| places.expand(&path, working_folder));
        let file = config_file::locate(named, working_folder, places.home, &mut warnings);
        places.file = file.map(|path| file::read_plain(&path)).transpose()?;

        for (section, key, variable, harmless) in UNFOLLOWED {
            if let Some(it) = places.find(section, key, variable).filter(|it| !harmless.contains(&&*it.value)) {
                let message = format!("Ansible's setting `{}` is not followed, so variables may differ", it.name);
                warnings.push(it.place(Diagnostic::warning(message)));
            }
        }
        let behaviour = |text: &str| ["merge", "replace"].contains(&text).then_some(text == "merge");
        Ok(Self {
            inventories: places
                .get("inventory")
                .map_or_else(Vec::new, |it| it.items().map(|path| places.expand(path, places.base_of(&it))).collect()),
            merges_mappings: places.parse("hash_behaviour", "`merge` or `replace`", behaviour)?.unwrap_or_default(),
            vault: places.vault(),
            login: Login {
                user: places.parse("remote_user", "a user name", crate::connection::word)?,
                port: places.parse("remote_port", "a port", |text| text.parse().ok().filter(|port| *port > 0))?,
                private_key_file: places.path("private_key_file"),
            },
            working_folder: Some(working_folder.into()),
            warnings,
            home,
        })
    }

    /// A path that may start with `~`, from the working folder.
    pub(crate) fn path(&self, text: &str) -> PathBuf {
        from_folder(text, self.working_folder.as_deref().unwrap_or(Path::new("")), self.home.as_deref())
    }
}

fn from_folder(text: &str, folder: &Path, home: Option<&Path>) -> PathBuf {
    let path = match (Path::new(text).strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(text),
    };
    path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(&path).into()
}

/// Where settings are looked up. The environment wins over the file.
struct Places<'a> {
    variable: &'a dyn Fn(&str) -> Option<String>,
    working_folder: &'a Path,
    home: Option<&'a Path>,
    file: Option<Arc<Source>>,
}

impl Places<'_> {
    fn find(&self, section: &str, key: &str, variable: &str) -> Option<Setting> {
        let name = format!("ANSIBLE_{variable}");
        if let Some(value) = (self.variable)(&name) {
            return Some(Setting { name, value, origin: None });
        }
        let file = self.file.as_ref()?;
        let (value, origin) = [section, "DEFAULT"].into_iter().find_map(|it| config_file::value_in(file, it, key))?;
        (!value.is_empty()).then(|| Setting { name: key.into(), value, origin: Some(origin) })
    }

    fn get(&self, key: &str) -> Option<Setting> {
        self.find("defaults", key, &key.to_uppercase())
    }

    fn parse<T>(&self, key: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Diagnostic> {
        let Some(it) = self.get(key) else { return Ok(None) };
        let wrong = || it.place(Diagnostic::error(format!("`{}` is `{}`, but must be {wanted}", it.name, it.value)));
        parse(&it.value).map(Some).ok_or_else(wrong)
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        self.get(key).map(|it| self.expand(&it.value, self.base_of(&it)))
    }

    fn base_of<'a>(&'a self, setting: &'a Setting) -> &'a Path {
        setting.origin.as_ref().and_then(|origin| origin.path().parent()).unwrap_or(self.working_folder)
    }

    fn expand(&self, path: &str, base: &Path) -> PathBuf {
        from_folder(&self.with_variables(path), base, self.home)
    }

    /// Fills in `$NAME` and `${NAME}`, where they are set.
    fn with_variables(&self, text: &str) -> String {
        let Some(Ok(mention)) = text.contains('$').then(|| Regex::new(r"\$(?:\w+|\{\w+\})")) else {
            return text.into();
        };
        let value = |it: &Captures<'_>| (self.variable)(it[0].trim_matches(['$', '{', '}'])).unwrap_or(it[0].into());
        mention.replace_all(text, value).into_owned()
    }

    fn vault(&self) -> VaultSettings {
        let is_off = |it: &Setting| ["false", "no", "off", "0"].contains(&&*it.value.to_lowercase());
        let ids = self.get("vault_identity_list");
        VaultSettings {
            ids: ids.iter().flat_map(Setting::items).map(|id| self.with_variables(id)).collect(),
            password_file: self.path("vault_password_file"),
            default_label: self.get("vault_identity").map(|it| it.value),
            labels_must_match: self.get("vault_id_match").is_some_and(|it| !is_off(&it)),
        }
    }
}

struct Setting {
    name: String,
    value: String,
    /// The environment has no place to point at.
    origin: Option<Origin>,
}

impl Setting {
    fn items(&self) -> impl Iterator<Item = &str> {
        self.value.split(',').map(|item| config_file::unquoted(item.trim())).filter(|item| !item.is_empty())
    }

    fn place(&self, problem: Diagnostic) -> Diagnostic {
        self.origin.iter().fold(problem, Diagnostic::at)
    }
}
