//! Reads files and folders: bounded, decoded as editors save text, and decrypted if need be.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glebe_core::{ExposeSecret, text};

use crate::source::Source;
use crate::vault::{self, Vault};
use crate::{Diagnostic, limits};

/// Something in a folder. A link counts as what it points to.
pub(crate) struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub is_folder: bool,
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read `{}`: {error}", path.display()))
}

/// The entries of a folder in name order, without hidden files and editors' backups.
pub(crate) fn list(folder: &Path) -> Result<Vec<Entry>, Diagnostic> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| unreadable(folder, &error))? {
        let entry = entry.map_err(|error| unreadable(folder, &error))?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if !name.starts_with('.') && !name.ends_with('~') {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && path.is_dir()));
            entries.push(Entry { name, path, is_folder });
        }
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

/// The files in and below `folder` in name order, leaving out the files and folders that are not `wanted`.
pub(crate) fn walk(folder: &Path, wanted: fn(&Entry) -> bool) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    walk_below(folder, wanted, &mut Vec::new(), &mut files)?;
    Ok(files)
}

fn walk_below(
    folder: &Path,
    wanted: fn(&Entry) -> bool,
    ancestors: &mut Vec<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Diagnostic> {
    let real = fs::canonicalize(folder).map_err(|error| unreadable(folder, &error))?;
    if ancestors.contains(&real) {
        return Err(Diagnostic::error(format!("`{}` is a link to a folder that contains it", folder.display())));
    }
    if ancestors.len() == limits::NESTING {
        return Err(Diagnostic::error(format!("`{}` is more than {} folders deep", folder.display(), limits::NESTING)));
    }
    ancestors.push(real);
    for entry in list(folder)?.into_iter().filter(wanted) {
        if entry.is_folder {
            walk_below(&entry.path, wanted, ancestors, files)?;
        } else {
            files.push(entry.path);
        }
    }
    ancestors.pop();
    Ok(())
}

/// Whether anyone may run the file.
pub(crate) fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
    }
    #[cfg(not(unix))]
    {
        path.extension().is_some_and(|extension| extension == "exe")
    }
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    read_all(path, File::open(path).map_err(|error| unreadable(path, &error))?)
}

/// Reads standard input to its end.
pub(crate) fn read_input() -> Result<Arc<Source>, Diagnostic> {
    let (path, input) = (Path::new("<stdin>"), io::stdin());
    let bytes = if input.is_terminal() { Vec::new() } else { read_all(path, input)? };
    if bytes.trim_ascii().is_empty() {
        return Err(Diagnostic::error("the inventory is `-`, but nothing came on standard input")
            .with_hint("Pipe `ansible-inventory --list` into it, and see whether that has failed."));
    }
    decode(path, &bytes, false)
}

fn read_all(path: &Path, reader: impl Read) -> Result<Vec<u8>, Diagnostic> {
    // Enough for most files, so that one read takes them whole.
    let mut bytes = Vec::with_capacity(4096);
    reader.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        let message = format!("`{}` is larger than {} MiB", path.display(), limits::FILE_BYTES >> 20);
        return Err(Diagnostic::error(message));
    }
    Ok(bytes)
}

/// Reads a file that cannot be encrypted.
pub(crate) fn read_plain(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    decode(path, &read_bytes(path)?, false)
}

/// Reads a file, and decrypts it if it is a vault.
pub(crate) fn read(path: &Path, vault: &Vault) -> Result<Arc<Source>, Diagnostic> {
    decrypt(read_plain(path)?, vault)
}

/// What `source` holds, if it is a vault, and else `source` itself.
pub(crate) fn decrypt(source: Arc<Source>, vault: &Vault) -> Result<Arc<Source>, Diagnostic> {
    if !source.text.starts_with(vault::HEADER) {
        return Ok(source);
    }
    let plain = vault.decrypt(&source.text).map_err(|failure| failure.explain("this file", &source.origin(0..0)))?;
    decode(&source.path, &plain, true)
}

fn decode(path: &Path, bytes: &[u8], secret: bool) -> Result<Arc<Source>, Diagnostic> {
    let source = |text: String| {
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
        Source::new(path, text, secret)
    };
    text::decode(bytes).map(source).map_err(|error| {
        let before = source(error.before.expose_secret().into());
        let place = before.origin(before.text.len()..before.text.len());
        let message = format!("this file {}", error.fault);
        Diagnostic::error(message).at(&place).without_excerpt().with_hint("Save it as UTF-8.")
    })
}
