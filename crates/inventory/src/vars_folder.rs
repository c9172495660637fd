//! Reads `group_vars` and `host_vars`.
//!
//! Each folder is listed once, rather than probed for every name, and its files are parsed in parallel.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glebe_core::text::suggest;
use indexmap::IndexMap;
use rayon::prelude::*;

use crate::file::{self, Entry};
use crate::roster::{self, GROUP_PRIORITY, Layer, Roster};
use crate::source::Source;
use crate::vault::Vault;
use crate::{Diagnostic, Kind, yaml};

/// In the order that Ansible tries them. It reads only the first that exists.
const EXTENSIONS: [&str; 4] = ["", ".yml", ".yaml", ".json"];
/// A suggestion costs a pass over all names, which must not be paid for thousands of stray files.
const MOST_SUGGESTIONS: usize = 20;

/// Reads a folder, which is stronger than those read before it.
pub(crate) fn read(folder: &Path, vault: &Vault, roster: &mut Roster, problems: &mut Vec<Diagnostic>) {
    let number = roster.folders.len();
    roster.folders.push(folder.into());
    for (group, layers) in read_for("group", &roster.groups, folder, vault, problems) {
        for (key, _) in layers.iter().filter_map(|layer| layer.get(GROUP_PRIORITY)) {
            let warning = Diagnostic::warning(format!("`{GROUP_PRIORITY}` has no effect in `group_vars`"));
            problems
                .push(warning.at(&key.origin).with_hint("Set it among the group's variables in the inventory file."));
        }
        roster.groups[group].variables.from_files.insert(number, layers);
    }
    for (host, layers) in read_for("host", &roster.hosts, folder, vault, problems) {
        roster.hosts[host].variables.from_files.insert(number, layers);
    }
}

/// Warns of the variables that `ansible-inventory` would take from the working folder, unless they have been read.
pub(crate) fn unread_in(working_folder: &Path, roster: &Roster) -> impl Iterator<Item = Diagnostic> {
    fn unread<T>(noun: &str, owners: &IndexMap<Arc<str>, T>, here: &Path, read: &[PathBuf]) -> Option<Diagnostic> {
        let name = format!("{noun}_vars");
        let real = here.join(&name).canonicalize().ok()?;
        if read.iter().any(|folder| folder.join(&name).canonicalize().is_ok_and(|other| other == real)) {
            return None;
        }
        let entries = file::list(&real).ok()?;
        let (_, first) = *choose(noun, owners, &entries, &mut Vec::new()).first()?;
        let message =
            format!("`{name}` in the working folder is not read, though Ansible would use its `{}`", first.name);
        Some(Diagnostic::warning(message).with_hint("Move it beside the inventory, or link to it from there."))
    }
    let groups = unread("group", &roster.groups, working_folder, &roster.folders);
    groups.into_iter().chain(unread("host", &roster.hosts, working_folder, &roster.folders))
}

/// The layers of each of the `owners`, which are all hosts or all groups.
fn read_for<T>(
    noun: &str,
    owners: &IndexMap<Arc<str>, T>,
    folder: &Path,
    vault: &Vault,
    problems: &mut Vec<Diagnostic>,
) -> Vec<(usize, Vec<Layer>)> {
    let folder = folder.join(format!("{noun}_vars"));
    if !folder.exists() {
        return Vec::new();
    }
    let entries = file::list(&folder).map_err(|error| problems.push(error)).unwrap_or_default();
    let results: Vec<_> = choose(noun, owners, &entries, problems)
        .into_par_iter()
        .map(|(owner, entry)| {
            let mut problems = Vec::new();
            ((owner, read_entry(entry, vault, &mut problems)), problems)
        })
        .collect();
    let (layers, found): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    problems.extend(found.into_iter().flatten());
    layers
}

/// Picks the one entry that counts for each owner, and warns of those that nobody will read.
fn choose<'e, T>(
    noun: &str,
    owners: &IndexMap<Arc<str>, T>,
    entries: &'e [Entry],
    problems: &mut Vec<Diagnostic>,
) -> Vec<(usize, &'e Entry)> {
    let mut claimed = vec![false; entries.len()];
    let mut chosen: BTreeMap<usize, &Entry> = BTreeMap::new();
    for extension in EXTENSIONS {
        for (entry, claimed) in entries.iter().zip(&mut claimed) {
            let Some(owner) = entry.name.strip_suffix(extension).and_then(|name| owners.get_index_of(name)) else {
                continue;
            };
            *claimed = true;
            let first = chosen.entry(owner).or_insert(entry);
            if first.name != entry.name {
                let message = format!("`{}` is not read, because `{}` hides it", entry.path.display(), first.name);
                let hint = format!("Merge the two, or put both in a folder named after the {noun}.");
                problems.push(Diagnostic::warning(message).with_hint(hint));
            }
        }
    }
    let strays = entries.iter().zip(claimed).filter(|(_, claimed)| !claimed).filter_map(|(entry, _)| {
        let stem = entry.name.rsplit_once('.').map_or(&*entry.name, |(stem, _)| stem);
        let is_misnamed = !entry.is_folder && owners.contains_key(stem);
        (entry.is_folder || holds_variables(entry) || is_misnamed).then_some((entry, stem, is_misnamed))
    });
    for (count, (entry, stem, is_misnamed)) in strays.enumerate() {
        let path = entry.path.display();
        let warning = Diagnostic::warning(format!("`{path}` matches no {noun}, and is not read"));
        problems.push(match count {
            _ if is_misnamed => warning.with_hint("The extensions are `.yml`, `.yaml` and `.json`."),
            0..MOST_SUGGESTIONS => warning.with_hint(suggest(stem, owners.keys().map(|name| &**name))),
            _ => warning,
        });
    }
    chosen.into_iter().collect()
}

fn holds_variables(entry: &Entry) -> bool {
    let extension = entry.name.rfind('.').map_or("", |dot| &entry.name[dot..]);
    if entry.is_folder { extension.is_empty() } else { EXTENSIONS.contains(&extension) }
}

fn read_entry(entry: &Entry, vault: &Vault, problems: &mut Vec<Diagnostic>) -> Vec<Layer> {
    let paths = if entry.is_folder { file::walk(&entry.path, holds_variables) } else { Ok(vec![entry.path.clone()]) };
    let mut layers = Vec::new();
    for path in paths.map_err(|error| problems.push(error)).unwrap_or_default() {
        match file::read(&path, vault).and_then(|source| parse(&source, problems)) {
            Ok(layer) => layers.push(layer),
            Err(error) => problems.push(error),
        }
    }
    layers
}

/// Reads one file of variables.
pub(crate) fn parse(source: &Arc<Source>, warnings: &mut Vec<Diagnostic>) -> Result<Layer, Diagnostic> {
    let document = yaml::parse(source, warnings)?;
    match &document.kind {
        Kind::Map(entries) => Ok(roster::layer(entries.iter().cloned())),
        Kind::Null => Ok(Layer::default()),
        // A lone value may be a password file that was put in the wrong place.
        other => {
            Err(Diagnostic::error(format!("a file of variables must be a mapping, but this is {}", other.describe()))
                .at(&document.origin)
                .without_excerpt()
                .with_hint("Write each variable as `name: value`, with a space after the colon."))
        }
    }
}
