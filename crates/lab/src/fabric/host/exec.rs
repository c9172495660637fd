//! Running a command on one of the lab's nodes.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::fabric::inside::ENTER;
use crate::fabric::layout::{self, Facts, Layout, Processes};
use crate::fabric::process::NODE_PATH;
use crate::fabric::topology::CONTROLLER;

/// A command that runs `words` on `node` of the running lab in the folder `lab`, with every privilege there.
pub fn command_on(lab: &Path, node: &str, words: &[OsString]) -> Result<Command> {
    let private = Layout::of(lab).private;
    ensure!(private.join(layout::PROCESSES).exists(), "this lab has no fabric; `glebe lab up --parts fabric` has");
    let processes: Processes = layout::read_json(private.join(layout::PROCESSES))?;
    let facts: Facts = layout::read_json(private.join(layout::SHARED).join(layout::FACTS))?;
    let names = processes.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let process = processes.get(node).with_context(|| format!("there is no `{node}` in the lab, only {names}"))?;

    let mut command = Command::new(if facts.rootless { std::env::current_exe()? } else { "nsenter".into() });
    if facts.rootless {
        command.arg0(ENTER).arg(process.to_string());
    }
    command.arg(format!("--target={process}")).args(["--net", "--mount"]);
    if node == CONTROLLER {
        // It stands for the user's own machine, so it keeps their files and variables. Outside the lab's process
        // namespace no parent stays in between, and a signal reaches the command itself.
        command.arg("--wd=.").env("HOME", private.join(layout::CONTROLLER_HOME));
    } else {
        command.args(["--uts", "--pid", "--wd"]).env_clear().envs([("PATH", NODE_PATH), ("HOME", "/root")]);
        command.envs(std::env::var_os("TERM").map(|terminal| ("TERM", terminal)));
    }
    command.arg("--").args(words);
    Ok(command)
}
