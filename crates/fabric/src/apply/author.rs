//! Finds out who is running, and from which commit of the inventory.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use crate::record::Author;

/// The author of a run that begins now. `inventory` is its file or its folder.
pub fn author(inventory: Option<&Path>) -> Author {
    let user = std::env::var("USER").or_else(|_| std::env::var("LOGNAME")).map(|user| user + "@").unwrap_or_default();
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    Author {
        by: format!("{user}{machine} (process {})", std::process::id()),
        time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
        commit: inventory.and_then(commit),
    }
}

fn commit(inventory: &Path) -> Option<String> {
    let inventory = std::path::absolute(inventory).ok()?;
    let folder = if inventory.is_dir() { &inventory } else { inventory.parent()? };
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        let output =
            git.arg("--no-optional-locks").args(arguments).current_dir(folder).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    // An inventory that merely lies in an ignored folder of some checkout has no commit.
    git(&["ls-files", "--error-unmatch", "."])?;
    let suffix = if git(&["status", "--porcelain", "."])?.is_empty() { "" } else { "-dirty" };
    Some(git(&["rev-parse", "--short=12", "HEAD"])? + suffix)
}
