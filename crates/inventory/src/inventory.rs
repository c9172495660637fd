//! Finds the files of an inventory, has each read in its format, and answers questions about the whole.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::file::{self, Entry};
use crate::roster::{self, Roster};
use crate::source::Source;
use crate::vault::Vault;
use crate::{Diagnostic, Host, Key, Settings, ini_inventory, pattern, vars_folder, yaml, yaml_inventory};

const IGNORED_NAMES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const IGNORED_ENDINGS: [&str; 11] =
    [".bak", ".cfg", ".md", ".orig", ".pyc", ".pyo", ".retry", ".rpm", ".rst", ".swp", ".txt"];

/// How to read an inventory.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A file that holds the vault password or, if it is executable, prints it.
    pub vault_password_file: Option<PathBuf>,
}

impl Options {
    /// Those that Ansible's own variables give.
    pub fn of_environment() -> Self {
        Self {
            vault_password_file: std::env::var_os("ANSIBLE_VAULT_PASSWORD_FILE")
                .filter(|path| !path.is_empty())
                .map(Into::into),
        }
    }
}

/// Hosts, groups and their variables.
pub struct Inventory {
    pub(crate) contents: Arc<Contents>,
    warnings: Vec<Diagnostic>,
}

/// The part of an inventory that templates can see.
pub(crate) struct Contents {
    pub roster: Roster,
    pub vault: Vault,
}

impl Inventory {
    /// Reads one inventory, under the [`Settings`] of this process's surroundings.
    pub fn load(path: &Path, options: &Options) -> Result<Inventory, Vec<Diagnostic>> {
        Self::load_all(&[path.into()], options, &Settings::of_environment().map_err(|error| vec![error])?)
    }

    /// Reads inventory files, or folders of them, with the `group_vars` and `host_vars` beside each. Later ones win.
    ///
    /// Templates and `!vault` scalars are left until they are used. On failure, the result holds every error and no
    /// warnings.
    pub fn load_all(paths: &[PathBuf], options: &Options, settings: &Settings) -> Result<Inventory, Vec<Diagnostic>> {
        let vault = Vault::new(options.vault_password_file.as_deref()).map_err(|error| vec![error])?;
        let (mut roster, mut problems) = (Roster::new(), settings.warnings.clone());
        roster.merges_mappings = settings.merges_mappings;
        let mut folders: Vec<&Path> = Vec::new();
        for path in paths {
            let (folder, files) = if path.is_dir() {
                (&**path, inventory_files(path, options).map_err(|error| vec![error])?)
            } else {
                (path.parent().unwrap_or(path), vec![path.clone()])
            };
            for path in &files {
                let outcome = file::read(path, &vault).and_then(|it| read_source(&it, &mut roster, &mut problems));
                problems.extend(outcome.err());
            }
            folders.retain(|earlier| *earlier != folder);
            folders.push(folder);
        }
        problems.extend(roster.finish().err());
        for folder in folders {
            vars_folder::read(folder, &vault, &mut roster, &mut problems);
        }
        problems.extend(settings.working_folder.iter().flat_map(|folder| vars_folder::unread_in(folder, &roster)));
        if roster.hosts.is_empty() {
            problems
                .extend(paths.iter().map(|path| Diagnostic::warning(format!("`{}` names no hosts", path.display()))));
        }

        // An alias repeats the problems of its anchor.
        let distinct: IndexSet<_> = problems.into_iter().collect();
        let (errors, warnings): (Vec<_>, _) = distinct.into_iter().partition(Diagnostic::is_error);
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(Self { contents: Arc::new(Contents { roster, vault }), warnings })
    }

    /// An inventory of one host, whose variables are `text` as if it were the file at `path`. Nothing is read from disk.
    pub fn of_host(name: &str, path: &Path, text: &str) -> Result<Inventory, Diagnostic> {
        let (mut roster, mut warnings) = (Roster::new(), Vec::new());
        let source = Source::new(path, text.into(), false);
        let variables = vars_folder::parse(&source, &mut warnings)?;
        roster.add_hosts(roster::ALL, &Key { name: name.into(), origin: source.origin(0..0) }, Some(&variables))?;
        roster.finish()?;
        Ok(Self { contents: Arc::new(Contents { roster, vault: Vault::new(None)? }), warnings })
    }

    /// What looked like a mistake but did not stop the reading.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The folders that `host_vars` is looked for in, from the weakest to the strongest.
    pub fn folders(&self) -> &[PathBuf] {
        &self.contents.roster.folders
    }

    /// The name of every group.
    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.contents.roster.groups.keys().map(|name| &**name)
    }

    /// Every host, in the order of first mention.
    pub fn hosts(&self) -> Vec<Host<'_>> {
        self.in_order((0..self.contents.roster.hosts.len()).collect())
    }

    /// The host of exactly this name.
    pub fn host(&self, name: &str) -> Option<Host<'_>> {
        Some(Host { inventory: self, index: self.contents.roster.hosts.get_index_of(name)? })
    }

    /// The hosts of a group and of its descendants, each once, in inventory order.
    pub fn group(&self, name: &str) -> Option<Vec<Host<'_>>> {
        let roster = &self.contents.roster;
        Some(self.in_order(roster.members(roster.groups.get_index_of(name)?).iter().copied().collect()))
    }

    /// The hosts that a pattern of `ansible --limit` selects, in inventory order.
    ///
    /// A term that matches nothing is an error. Terms that match but cancel out give an empty list.
    pub fn select(&self, pattern: &str) -> Result<Vec<Host<'_>>, Diagnostic> {
        Ok(self.in_order(pattern::select(&self.contents.roster, pattern)?))
    }

    fn in_order(&self, mut indices: Vec<usize>) -> Vec<Host<'_>> {
        indices.sort_unstable();
        indices.into_iter().map(|index| Host { inventory: self, index }).collect()
    }
}

impl fmt::Debug for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inventory").field("folders", &self.folders()).field("hosts", &self.hosts()).finish()
    }
}

fn inventory_files(folder: &Path, options: &Options) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_inventory = |entry: &Entry| {
        !IGNORED_NAMES.contains(&&*entry.name)
            && !IGNORED_ENDINGS.iter().any(|ending| entry.name.ends_with(ending))
            // It describes a switch's hardware, and is kept beside the inventory.
            && entry.name != "platform.json"
    };
    let mut files = file::walk(folder, is_inventory)?;
    // Read as INI, the password would become the name of a host, and be printed.
    if let Some(password_file) = options.vault_password_file.as_ref().and_then(|path| path.canonicalize().ok()) {
        files.retain(|path| path.canonicalize().ok().as_ref() != Some(&password_file));
    }
    if files.is_empty() {
        return Err(Diagnostic::error(format!("the folder `{}` holds no inventory file", folder.display())));
    }
    Ok(files)
}

fn read_source(source: &Arc<Source>, roster: &mut Roster, problems: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let unsupported = |what: &str| {
        Diagnostic::error(format!("`{}` is {what}, and only YAML, JSON and INI are read", source.path.display()))
            .with_hint("Convert it with `ansible-inventory --list --yaml --export`.")
    };
    let is_yaml = match source.path.extension().and_then(|extension| extension.to_str()) {
        Some("yml" | "yaml" | "json") => true,
        Some("ini") => false,
        Some("toml") => return Err(unsupported("TOML")),
        _ if source.text.starts_with("#!") && file::is_executable(&source.path) => {
            return Err(unsupported("a program"));
        }
        _ => starts_like_yaml(&source.text),
    };
    if is_yaml {
        let document = yaml::parse(source, problems)?;
        yaml_inventory::read(&document, roster, problems);
    } else {
        ini_inventory::read(source, roster, problems);
    }
    Ok(())
}

/// Judging by the first word, rather than by which reader succeeds, keeps a broken file's errors in its own language.
fn starts_like_yaml(text: &str) -> bool {
    let mut first_words = text.lines().filter_map(|line| line.split_whitespace().next());
    first_words.find(|word| !word.starts_with('#')).is_some_and(|word| {
        word == "---" || word.starts_with(['{', '%']) || (word.ends_with(':') && !word.ends_with("::"))
    })
}
