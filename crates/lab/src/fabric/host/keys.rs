//! The SSH keys of one lab: the user's, and one for each switch.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::Forward;
use crate::fabric::layout::{self, Layout};
use crate::fabric::process::{Run, SYSTEM_PATH, command, set_mode, write_file};

pub fn make(layout: &Layout, forwards: &[Forward]) -> Result<()> {
    let authorized_keys = layout.private.join(layout::SHARED).join(layout::AUTHORIZED_KEYS);
    write_file(&authorized_keys, generate(&layout.private.join(layout::USER_KEY))? + "\n")?;
    set_mode(&authorized_keys, 0o644)?;

    let (mut from_host, mut from_controller) = (String::new(), String::new());
    for (switch, port) in forwards {
        let key = generate(&layout.private.join(layout::SHARED).join(layout::host_key(switch.name)))?;
        writeln!(from_host, "[127.0.0.1]:{port} {key}")?;
        writeln!(from_controller, "{} {key}", switch.address())?;
    }
    write_file(layout.known_hosts(), from_host + &from_controller)?;
    write_file(layout.private.join(layout::CONTROLLER_HOME).join(".ssh/known_hosts"), from_controller)
}

/// Makes a key at `path`, and returns its public half.
fn generate(path: &Path) -> Result<String> {
    command("ssh-keygen -q -t ed25519").args(["-N", "", "-C", "", "-f"]).arg(path).env("PATH", SYSTEM_PATH).run()?;
    Ok(fs::read_to_string(path.with_added_extension("pub"))?.trim().to_owned())
}
