//! Writes generated files, or checks that the committed ones are current.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// A path from the root of the checkout, and what belongs there.
pub type File = (PathBuf, String);

/// Writes the files, or with `check` fails unless they are there as `task` would write them.
pub fn sync(files: &[File], check: bool, task: &str) -> Result<()> {
    let mut stale = Vec::new();
    for (path, text) in files {
        let full = crate::root().join(path);
        if std::fs::read_to_string(&full).is_ok_and(|present| present == *text) {
            continue;
        }
        if check {
            stale.push(path.display().to_string());
        } else {
            std::fs::create_dir_all(full.with_file_name(""))?;
            std::fs::write(&full, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    ensure!(stale.is_empty(), "out of date: {}; run `cargo xtask {task}`", stale.join(", "));
    Ok(())
}
