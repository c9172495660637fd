//! `docker exec` for `bgp` and `lldp`, and `vtysh`, which is short for the first.

use std::fs;
use std::process::Stdio;

use anyhow::{Result, ensure};

use super::Invocation;
use crate::fabric::process::{Run, exit_code, say};
use crate::fabric::sonic::store::Store;
use crate::fabric::sonic::{bgp, lldp};
use crate::fabric::{Image, Quirk};

/// Exists once the package that holds frr-reload.py has been installed on a community image.
const PYTHONTOOLS: &str = "/run/frr-pythontools";

#[derive(clap::Subcommand)]
pub enum Command {
    Exec {
        #[arg(short, long)]
        interactive: bool,
        container: String,
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
}

pub fn run(invocation: &mut Invocation, Command::Exec { interactive, container, words }: &Command) -> Result<u8> {
    if let ("lldp", [program, arguments @ ..]) = (container.as_str(), &words[..]) {
        invocation.wrote = program != "lldpctl";
        return Ok(exit_code(lldp::enter(invocation.device, program)?.args(arguments).stdin(Stdio::null()).status()?));
    }
    ensure!(container == "bgp", "Error: No such container: {container}");
    let image = invocation.device.facts.image;
    if words.iter().filter(|word| *word != "-y").eq(["apt-get", "install", "frr-pythontools"]) {
        invocation.wrote = true;
        fs::write(PYTHONTOOLS, "")?;
        return Ok(0);
    }
    let is_installed = image.is_edgecore() || fs::exists(PYTHONTOOLS)?;
    bgp::provide_reload_script(is_installed && !invocation.quirks.contains(&Quirk::NoFrrReload))?;
    exec(invocation, &words.iter().map(String::as_str).collect::<Vec<_>>(), *interactive)
}

pub fn exec(invocation: &mut Invocation, words: &[&str], with_stdin: bool) -> Result<u8> {
    // A container does not inherit its caller's.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    let writes = is_write(words);
    let before = writes.is_none().then(frr_state);
    let stdin = if with_stdin { Stdio::inherit() } else { Stdio::null() };
    if words.contains(&"show running-config") && invocation.device.facts.image >= Image::Community202411 {
        let output = bgp::enter()?.args(words).stderr(Stdio::inherit()).output()?;
        say(bgp::with_patched_zebra(&String::from_utf8_lossy(&output.stdout), &Store::open()?.dump()?).trim_end());
        return Ok(exit_code(output.status));
    }
    let status = exit_code(bgp::enter()?.args(words).stdin(stdin).status()?);
    invocation.wrote = writes.unwrap_or_else(|| before != Some(frr_state()));
    Ok(status)
}

/// Whether a command writes, if its words tell. Any other is judged by comparing FRR before and after it.
fn is_write(words: &[&str]) -> Option<bool> {
    let has = |option| words.contains(&option);
    match words.first()?.rsplit('/').next()? {
        "cat" | "ls" | "stat" | "test" | "[" | "true" => Some(false),
        "frr-reload" => Some(true),
        "frr-reload.py" => Some(has("--reload")),
        "vtysh" if has("-C") || has("--dryrun") => Some(false),
        "vtysh" => {
            let shows =
                |pair: &[&str]| matches!(pair, ["-c", line] if line.lines().all(|line| line.starts_with("show ")));
            (words.len() > 1 && words[1..].chunks(2).all(shows)).then_some(false)
        }
        "sh" | "bash" => words.iter().any(|word| word.contains("--reload")).then_some(true),
        _ => None,
    }
}

/// The running configuration, and each of FRR's files with the time of its last change.
fn frr_state() -> (Option<String>, Vec<String>) {
    let running = bgp::enter().and_then(|mut enter| enter.args(["vtysh", "-c", "show running-config"]).run());
    let files = fs::read_dir(bgp::CONFIG_FOLDER).into_iter().flatten().flatten();
    let stamp =
        |file: fs::DirEntry| format!("{:?} {:?}", file.file_name(), file.metadata().and_then(|file| file.modified()));
    (running.ok(), files.map(stamp).collect())
}
