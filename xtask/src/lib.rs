//! What the chores share.

pub mod dist;
pub mod generated;
pub mod manual;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The root of the checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// Where Cargo builds.
pub fn target() -> PathBuf {
    // Joining leaves an absolute path as it is.
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// What `cargo build --release` builds.
pub fn glebe() -> PathBuf {
    target().join("release/glebe")
}

/// The stdout of a command that must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{name} failed:\n{stdout}{stderr}");
    Ok(stdout.into_owned())
}
