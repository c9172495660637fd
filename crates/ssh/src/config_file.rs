//! Reads `~/.ssh/config`: its `Host` blocks and `Include` lines.
//!
//! The file also serves `ssh` itself, so options that mean nothing here are passed over, as are `Match` blocks other
//! than `Match all`.

use std::path::{Path, PathBuf};

use glebe_core::{Error, Result};
use glob::{MatchOptions, Pattern};

use crate::file_cache::FileCache;
use crate::options;
use crate::patterns::Patterns;
use crate::target::Target;
use crate::text::expand_home;

const DEEPEST_INCLUDE: usize = 16;

static FILES: FileCache<Vec<(usize, Line)>> = FileCache::new(parse);

enum Line {
    /// Starts a block for the hosts that match.
    Block(Patterns),
    Include(Vec<String>),
    Option {
        name: String,
        value: String,
    },
}

/// Fills what `target` leaves unset from its configuration file.
pub(crate) fn apply(target: &mut Target, home: &Path) -> Result<()> {
    let named = target.config_file.as_ref().map(|path| expand_home(path, home));
    if let Some(path) = named.as_ref().filter(|path| !path.exists()) {
        return Err(Error::invalid(format!("the SSH configuration file {} does not exist", path.display())));
    }
    apply_file(target, &named.unwrap_or_else(|| home.join(".ssh/config")), home, 0)
}

fn apply_file(target: &mut Target, path: &Path, home: &Path, depth: usize) -> Result<()> {
    if depth > DEEPEST_INCLUDE {
        return Err(Error::invalid(format!("{} includes itself", path.display())));
    }
    let unreadable = |error| Error::invalid(format!("cannot read {}", path.display())).caused_by(error);
    let lines = FILES.read(path).map_err(unreadable)?.unwrap_or_default();
    let mut applies = true;
    for (number, line) in lines.iter() {
        match line {
            Line::Block(patterns) => applies = patterns.matches(&target.host),
            _ if !applies => {}
            Line::Include(patterns) => {
                for pattern in patterns {
                    for included in included_files(pattern, home) {
                        apply_file(target, &included, home, depth + 1)?;
                    }
                }
            }
            Line::Option { name, value } => {
                options::apply(target, name, value)
                    .map_err(|error| Error::invalid(format!("{}:{number}: {error}", path.display())))?;
            }
        }
    }
    Ok(())
}

fn parse(text: &str) -> Vec<(usize, Line)> {
    let parse_line = |line| {
        let (name, value) = options::split(line);
        let words = || shlex::split(value).unwrap_or_default();
        match name.to_ascii_lowercase().as_str() {
            _ if name.is_empty() || name.starts_with('#') => None,
            "host" => Some(Line::Block(Patterns::new(words()))),
            "match" => Some(Line::Block(Patterns::new((words() == ["all"]).then_some("*")))),
            "include" => Some(Line::Include(words())),
            _ => Some(Line::Option { name: name.to_owned(), value: value.to_owned() }),
        }
    };
    (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, parse_line(line)?))).collect()
}

/// The files that an `Include` line's `pattern` matches, in order. As for `ssh`, a malformed one matches none.
fn included_files(pattern: &str, home: &Path) -> Vec<PathBuf> {
    let home = PathBuf::from(Pattern::escape(&home.to_string_lossy()));
    let pattern = home.join(".ssh").join(expand_home(Path::new(pattern), &home));
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let paths = glob::glob_with(&pattern.to_string_lossy(), options);
    paths.into_iter().flatten().flatten().filter(|path| path.is_file()).collect()
}
