//! `nsenter` for a lab without root: joins the lab's user namespace first, and keeps the capabilities that this gives.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

/// The arguments are the id of a process of the lab, then those of `nsenter`.
pub fn run(arguments: &[String]) -> Result<u8> {
    let (process, rest) = arguments.split_first().context("no process id")?;
    join_user_namespace(process).context("cannot join the lab's user namespace")?;
    Err(Command::new("nsenter").args(rest).exec()).context("cannot start nsenter")
}

#[cfg(target_os = "linux")]
fn join_user_namespace(process: &str) -> Result<()> {
    use std::os::fd::AsFd;

    use rustix::thread::{self, CapabilitySets, LinkNameSpaceType};

    let namespace = std::fs::File::open(format!("/proc/{process}/ns/user"))?;
    thread::move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::User))?;
    // Only ambient capabilities survive an exec by a user other than root.
    let held = thread::capabilities(None)?;
    thread::set_capabilities(None, CapabilitySets { inheritable: held.permitted, ..held })?;
    for (_, capability) in held.permitted.iter_names() {
        thread::configure_capability_in_ambient_set(capability, true)?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn join_user_namespace(_process: &str) -> Result<()> {
    anyhow::bail!("only Linux has them")
}
