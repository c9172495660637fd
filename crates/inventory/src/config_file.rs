//! Finds `ansible.cfg`, and reads single values from it. What they mean is left to [`crate::settings`].

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::source::Source;
use crate::{Diagnostic, Origin};

const FILE_NAME: &str = "ansible.cfg";
const SYSTEM_FILE: &str = "/etc/ansible/ansible.cfg";

/// Only the first file that can be read counts.
pub(crate) fn locate(
    named: Option<PathBuf>,
    working_folder: &Path,
    home: Option<&Path>,
    warnings: &mut Vec<Diagnostic>,
) -> Option<PathBuf> {
    let is_readable = |path: &PathBuf| path.is_file() && File::open(path).is_ok();
    let named = named.map(|path| if path.is_dir() { path.join(FILE_NAME) } else { path });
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
pub(crate) fn value_in(source: &Arc<Source>, section: &str, key: &str) -> Option<(String, Origin)> {
    let (mut is_inside, mut key_indent) = (false, None);
    let mut found: Option<(String, Origin)> = None;
    for line in source.text.lines() {
        let comment = line.match_indices(';').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
        let text = comment.map_or(line, |(at, _)| &line[..at]).trim();
        let indent = line.len() - line.trim_start().len();
        if text.is_empty() || text.starts_with(['#', ';']) {
            continue;
        }
        if key_indent.is_some_and(|outer| indent > outer) {
            if let Some((value, _)) = &mut found {
                value.extend(["\n", text]);
            }
        } else if found.is_some() {
            break;
        } else if let Some((name, _)) = text.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            (is_inside, key_indent) = (name == section, None);
        } else if let Some((name, value)) = text.split_once(['=', ':']) {
            if is_inside && name.trim_end().eq_ignore_ascii_case(key) {
                found = Some((value.trim_start().into(), source.origin_of(value.trim_start())));
            }
            key_indent = Some(indent);
        }
    }
    found.map(|(value, origin)| (unquoted(value.trim()).into(), origin))
}

pub(crate) fn unquoted(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}
