//! Mounts. They are made in a node's own mount namespace, so the machine never sees them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};

use crate::fabric::process::{Run, command};

/// Where a node finds the machine's `/etc` and `/usr`, read-only.
pub const MACHINE: &str = "/run/machine";

pub fn mount(options: &str, source: impl AsRef<Path>, target: &str) -> Result<()> {
    command("mount --no-mtab").args(options.split(' ')).arg(source.as_ref()).arg(target).run().map(drop)
}

/// Hides `folder` under an empty one in memory.
pub fn empty(folder: &str, mode: u32) -> Result<()> {
    mount(&format!("-t tmpfs -o mode={mode:o}"), "tmpfs", folder)
}

/// Shows the folder `source` at `target` too.
pub fn bind(source: impl AsRef<Path>, target: &str) -> Result<()> {
    fs::create_dir_all(target).with_context(|| format!("cannot make {target}"))?;
    // A relative source must stay so: its absolute path may be hidden by now.
    mount("--no-canonicalize --rbind", source, target)
}

pub fn make_read_only(mount_point: &str) -> Result<()> {
    command("mount --no-mtab -o remount,bind,ro").arg(mount_point).run().map(drop)
}

/// Fills `target` with links to those entries of the machine's `folder` whose names are `wanted`.
pub fn link_entries(folder: &str, target: &str, wanted: impl Fn(&str) -> bool) -> Result<()> {
    fs::create_dir_all(target)?;
    for entry in fs::read_dir(format!("{MACHINE}{folder}"))? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(&wanted) {
            symlink(entry.path(), Path::new(target).join(entry.file_name()))?;
        }
    }
    Ok(())
}
