//! `glebe lab`: hands over to `glebe-lab`, so that the binary that holds real passwords has none of the lab's code.

#[path = "../lab/args.rs"]
mod args;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result, bail};
use glebe_core::Error;

pub use self::args::Args;

/// Becomes the `glebe-lab` beside this binary, and so returns only if that fails.
pub fn run() -> Result<()> {
    let own = std::env::current_exe().and_then(std::fs::canonicalize).context("cannot find Glebe's binary")?;
    let lab = own.with_file_name("glebe-lab");
    let mut words: Vec<OsString> = std::env::args_os().skip(1).collect();
    // Only `--profile` can come before `lab`, and a profile may have that name too.
    let before = if words.first().is_some_and(|word| word == "--profile") { 2 } else { 0 };
    words.drain(..words.iter().skip(before).position(|word| word == "lab").map_or(0, |at| before + at + 1));
    let cause = std::process::Command::new(&lab).args(words).exec();
    let error = Error::invalid(format!("cannot run {}", lab.display()));
    if cause.kind() == ErrorKind::NotFound {
        let hint = "The lab is a second binary. Put the `glebe-lab` of the same archive or build beside `glebe`.";
        bail!(error.caused_by(cause).with_hint(hint));
    }
    bail!(error.caused_by(cause))
}
