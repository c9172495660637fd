//! Finds the files of an inventory, has each read in its format, and answers questions about the whole.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::Mutex;

use crate::file::{self, Entry};
use crate::passwords::{Passwords, Prompt};
use crate::roster::{self, Roster};
use crate::source::Source;
use crate::vault::Vault;
use crate::{Diagnostic, Host, Key, Settings, ini_inventory, listing, pattern, vars_folder, yaml, yaml_inventory};

const STANDARD_INPUT: &str = "-";
const IGNORED_NAMES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const IGNORED_ENDINGS: [&str; 11] =
    [".bak", ".cfg", ".md", ".orig", ".pyc", ".pyo", ".retry", ".rpm", ".rst", ".swp", ".txt"];

/// How to read an inventory.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Vault passwords as `[LABEL@]SOURCE`, where the source is a password file or `prompt`.
    pub vault_ids: Vec<String>,
    /// Files that hold a vault password or, if they are executable, print it.
    pub vault_password_files: Vec<PathBuf>,
    /// How to ask for a password whose source is `prompt`.
    pub prompt: Option<Prompt>,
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
    pub settings: Settings,
    /// Where a template that has been evaluated may give Ansible another result.
    pub doubts: Mutex<HashSet<Diagnostic>>,
}

impl Inventory {
    /// Reads one inventory, under the [`Settings`] of this process's surroundings.
    pub fn load(path: &Path, options: &Options) -> Result<Inventory, Vec<Diagnostic>> {
        let path = if path == STANDARD_INPUT { Path::new(".").join(path) } else { path.into() };
        Self::load_all(&[path], options, &Settings::of_environment().map_err(|error| vec![error])?)
    }

    /// Reads inventory files, or folders of them, with the `group_vars` and `host_vars` beside each. Later ones win.
    /// `-` is standard input, which has nothing beside it.
    ///
    /// Templates and `!vault` scalars are left until they are used. On failure, the result holds every error and no
    /// warnings.
    pub fn load_all(paths: &[PathBuf], options: &Options, settings: &Settings) -> Result<Inventory, Vec<Diagnostic>> {
        // Before a password program can take any of it.
        let input = paths.iter().any(|path| path == STANDARD_INPUT).then(file::read_input);
        let input = input.transpose().map_err(|error| vec![error])?;
        let vault = Vault::new(Passwords::gather(options, settings).map_err(|error| vec![error])?);
        let (mut roster, mut problems) = (Roster::new(), settings.warnings.clone());
        roster.merges_mappings = settings.merges_mappings;
        let mut folders: Vec<&Path> = Vec::new();
        for path in paths {
            if let Some(input) = input.clone().filter(|_| path == STANDARD_INPUT) {
                let outcome = file::decrypt(input, &vault).and_then(|it| read_source(&it, &mut roster, &mut problems));
                problems.extend(outcome.err());
                continue;
            }
            let (folder, files) = if path.is_dir() {
                (&**path, inventory_files(path, &vault.passwords).map_err(|error| vec![error])?)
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
        match &settings.working_folder {
            // `ansible-inventory` has read the variables that are there.
            Some(folder) if input.is_some() => roster.folders.push(folder.clone()),
            Some(folder) => problems.extend(vars_folder::unread_in(folder, &roster)),
            None => {}
        }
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
        Ok(Self::new(roster, vault, settings.clone(), warnings))
    }

    /// An inventory of one host, whose variables are `text` as if it were the file at `path`. Nothing is read from disk.
    pub fn of_host(name: &str, path: &Path, text: &str) -> Result<Inventory, Diagnostic> {
        let (mut roster, mut warnings) = (Roster::new(), Vec::new());
        let source = Source::new(path, text.into(), false);
        let variables = vars_folder::parse(&source, &mut warnings)?;
        roster.add_hosts(roster::ALL, &Key { name: name.into(), origin: source.origin(0..0) }, Some(&variables))?;
        roster.finish()?;
        Ok(Self::new(roster, Vault::default(), Settings::default(), warnings))
    }

    fn new(roster: Roster, vault: Vault, settings: Settings, warnings: Vec<Diagnostic>) -> Self {
        Self { contents: Arc::new(Contents { roster, vault, settings, doubts: Mutex::default() }), warnings }
    }

    /// What looked like a mistake but did not stop the reading.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Where the templates that have been evaluated so far may give Ansible another result.
    pub fn template_warnings(&self) -> Vec<Diagnostic> {
        let mut warnings: Vec<_> = self.contents.doubts.lock().iter().cloned().collect();
        warnings
            .sort_by_cached_key(|it| (it.origin().map(|at| (at.path().to_owned(), at.span().start)), it.to_string()));
        warnings
    }

    /// The folders of the inventories, with the working folder for standard input, from the weakest to the strongest.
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

fn inventory_files(folder: &Path, passwords: &Passwords) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_inventory = |entry: &Entry| {
        !IGNORED_NAMES.contains(&&*entry.name)
            && !IGNORED_ENDINGS.iter().any(|ending| entry.name.ends_with(ending))
            // It describes a switch's hardware, and is kept beside the inventory.
            && entry.name != "platform.json"
    };
    let mut files = file::walk(folder, is_inventory)?;
    // Read as INI, the password would become the name of a host, and be printed.
    for password_file in passwords.files().filter_map(|path| path.canonicalize().ok()) {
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
            .with_hint(listing::HINT)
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
        if listing::is_listing(&document) {
            return listing::read(&document, roster);
        }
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
