//! `config`, and its `save`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Invocation, apply_patch, breakout};
use crate::fabric::process::{complain, say, write_file};
use crate::fabric::sonic::store::{BOOT_COPY, Store};

#[derive(clap::Subcommand)]
pub enum Command {
    ApplyPatch(apply_patch::Args),
    #[command(subcommand)]
    Interface(Interface),
    Save {
        #[arg(short, long)]
        yes: bool,
        #[arg(default_value = BOOT_COPY)]
        file: PathBuf,
    },
}

#[derive(clap::Subcommand)]
pub enum Interface {
    Breakout(breakout::Args),
}

pub fn run(invocation: &mut Invocation, command: Command) -> Result<u8> {
    if !invocation.device.is_privileged() {
        complain("Root privileges are required for this operation");
        return Ok(1);
    }
    match command {
        Command::ApplyPatch(arguments) => Ok(apply_patch::run(invocation, arguments)),
        Command::Interface(Interface::Breakout(arguments)) => breakout::run(invocation, &arguments),
        Command::Save { yes, .. } if !yes && !confirm("Existing files will be overwritten, continue?") => Ok(abort()),
        Command::Save { file, .. } => {
            say(format!("Running command: /usr/local/bin/sonic-cfggen -d --print-data > {}", file.display()));
            write_file(file, Store::open()?.dump()?.to_pretty_json()?)?;
            invocation.wrote = true;
            Ok(0)
        }
    }
}

/// Asks on stdin, whether or not that is a terminal.
pub fn confirm(question: &str) -> bool {
    say(format!("{question} [y/N]: "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// Gives up as SONiC's command-line library does, and returns the exit code.
pub fn abort() -> u8 {
    complain("Aborted!");
    1
}
