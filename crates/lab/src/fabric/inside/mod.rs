//! The programs that run inside the lab's namespaces.
//!
//! The hub starts each node, and the two talk over the node's standard streams: the node gives its process id, the hub
//! cables it and sends a line, and the node answers with a line once it has booted.

mod accounts;
pub mod enter;
mod files;
pub mod hub;
pub mod mount;
pub mod node;
mod switch;

use std::process::Command;

use anyhow::{Context, Result};

use super::process::command;

/// The names under which the lab's binary is one of these programs.
pub const HUB: &str = "glebe-lab-hub";
pub const NODE: &str = "glebe-lab-node";
pub const ENTER: &str = "glebe-lab-enter";

/// A command that runs `program`, from the working folder, in namespaces that end with it.
pub fn in_new_namespaces(more_options: &[&str], program: &str, argument: &str) -> Command {
    let mut unshare = command("unshare --net --mount --uts --pid --fork --kill-child");
    // The first process of a namespace must collect orphans, which a shell does while it waits.
    unshare.args(more_options).args(["sh", "-c", r#""$@"; exit"#, "init", &format!("./{program}"), argument]);
    unshare
}

/// This process's id as the machine knows it, for as long as the machine's `/proc` is mounted.
fn outer_process_id() -> Result<u32> {
    std::fs::read_link("/proc/self")?.to_string_lossy().parse().context("cannot read /proc/self")
}
