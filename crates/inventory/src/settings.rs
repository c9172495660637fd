//! What Ansible takes from its surroundings, as far as that changes a variable's value: `ansible.cfg`, the environment
//! and the working folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::source::Source;
use crate::{Diagnostic, Origin, file};

const FILE_NAME: &str = "ansible.cfg";
const SYSTEM_FILE: &str = "/etc/ansible/ansible.cfg";
/// Settings that give Ansible other values, and that are not followed here.
const UNFOLLOWED: [&str; 2] = ["precedence", "playbook_dir"];

/// Ansible's settings. The default is that of an Ansible with no configuration.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) merges_mappings: bool,
    pub(crate) working_folder: Option<PathBuf>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Settings {
    /// Those of an Ansible started in place of this process.
    pub fn of_environment() -> Result<Self, Diagnostic> {
        Self::find(Path::new("."), |name| std::env::var_os(name))
    }

    /// Those of an Ansible started in `working_folder` with this environment.
    pub fn find(working_folder: &Path, environment: impl Fn(&str) -> Option<OsString>) -> Result<Self, Diagnostic> {
        let environment = |name: &str| environment(name).filter(|value| !value.is_empty());
        let mut warnings = Vec::new();
        let source = locate(working_folder, &environment, &mut warnings).map(|path| file::read_plain(&path));
        let source = source.transpose()?;
        let setting = |key: &str| {
            let variable = format!("ANSIBLE_{}", key.to_uppercase());
            if let Some(value) = environment(&variable) {
                return Some(Setting { name: variable, value: value.to_string_lossy().into(), origin: None });
            }
            let source = source.as_ref()?;
            let value = ["defaults", "DEFAULT"].into_iter().find_map(|section| value_in(source, section, key))?;
            Some(Setting { name: key.into(), value: unquoted(value).into(), origin: Some(source.origin_of(value)) })
        };

        for unfollowed in UNFOLLOWED.into_iter().filter_map(setting) {
            let message = format!("Ansible's setting `{}` is not followed, so variables may differ", unfollowed.name);
            warnings.push(unfollowed.place(Diagnostic::warning(message)));
        }
        let merges_mappings = match setting("hash_behaviour") {
            Some(it) if !["merge", "replace"].contains(&&*it.value) => {
                let message = format!("`{}` is `{}`, but must be `merge` or `replace`", it.name, it.value);
                return Err(it.place(Diagnostic::error(message)));
            }
            behaviour => behaviour.is_some_and(|it| it.value == "merge"),
        };
        Ok(Self { merges_mappings, working_folder: Some(working_folder.into()), warnings })
    }
}

struct Setting {
    name: String,
    value: String,
    /// The environment has no place to point at.
    origin: Option<Origin>,
}

impl Setting {
    fn place(&self, problem: Diagnostic) -> Diagnostic {
        self.origin.iter().fold(problem, Diagnostic::at)
    }
}

/// Only the first file that can be read counts.
fn locate(
    working_folder: &Path,
    environment: &impl Fn(&str) -> Option<OsString>,
    warnings: &mut Vec<Diagnostic>,
) -> Option<PathBuf> {
    let is_readable = |path: &PathBuf| path.is_file() && File::open(path).is_ok();
    let home = environment("HOME").map(PathBuf::from);
    let named = environment("ANSIBLE_CONFIG").map(PathBuf::from).map(|path| {
        let path = match (path.strip_prefix("~"), &home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => working_folder.join(path),
        };
        if path.is_dir() { path.join(FILE_NAME) } else { path }
    });
    let local = || {
        let path = Some(working_folder.join(FILE_NAME)).filter(is_readable)?;
        if !is_open_to_all(working_folder) {
            return Some(path);
        }
        let warning = Diagnostic::warning(format!("`{}` is not read: anyone can write to its folder", path.display()));
        warnings.push(warning.with_hint("Ansible passes over it too. Name it in ANSIBLE_CONFIG if you trust it."));
        None
    };
    let general = || home.iter().map(|home| home.join(".ansible.cfg")).chain([SYSTEM_FILE.into()]).find(is_readable);
    named.filter(is_readable).or_else(local).or_else(general)
}

fn is_open_to_all(folder: &Path) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        fs::metadata(folder).is_ok_and(|metadata| metadata.permissions().mode() & 0o002 != 0)
    }
    #[cfg(not(unix))]
    {
        false
    }
}

/// Reads as Python's `configparser` does, where only `;` starts a comment after a value.
fn value_in<'a>(source: &'a Source, section: &str, key: &str) -> Option<&'a str> {
    let (mut is_inside, mut key_indent) = (false, None);
    for line in source.text.lines() {
        let comment = line.match_indices(';').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
        let text = comment.map_or(line, |(at, _)| &line[..at]).trim();
        let indent = line.len() - line.trim_start().len();
        let continues_a_value = key_indent.is_some_and(|outer| indent > outer);
        if text.is_empty() || text.starts_with(['#', ';']) || continues_a_value {
            continue;
        }
        if let Some((name, _)) = text.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            (is_inside, key_indent) = (name == section, None);
        } else if let Some((name, value)) = text.split_once(['=', ':']) {
            if is_inside && name.trim_end().eq_ignore_ascii_case(key) {
                return Some(value.trim_start());
            }
            key_indent = Some(indent);
        }
    }
    None
}

fn unquoted(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}
