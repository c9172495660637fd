//! The command line: one module for each group of commands.
//!
//! Data goes to stdout, and everything else to stderr.

mod check;
mod fabric;
mod host;
mod lab;
#[cfg(test)]
mod manual;
mod profile;
mod provider;
mod terminal;
mod vm;
mod zone;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use glebe_core::profile::Selection;
use glebe_core::{CancellationToken, Run};
use glebe_vm::Site;
use tokio::signal::unix::{SignalKind, signal};

pub use self::terminal::print_error;

/// The exit code under `--detailed-exitcode`.
const DIFFERENCES: u8 = 2;

/// Reading never waits for a guest, so this bounds only throttling and a slow platform.
const READ_LIMIT: Duration = Duration::from_secs(300);

/// Infrastructure as code for machines that must not be lost
#[derive(Parser)]
#[command(name = "glebe", version)]
struct Cli {
    /// The profile to use [default: GLEBE_PROFILE, then the platform's variables, then default_profile]
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List, inspect, start, stop, move and import VMs
    #[command(subcommand)]
    Vm(vm::Command),
    /// List hosts, and empty one for maintenance
    #[command(subcommand)]
    Host(host::Command),
    /// Configure SONiC switches from an Ansible inventory
    #[command(subcommand)]
    Fabric(fabric::Command),
    /// Find the VMs whose VLANs do not reach every host that they could run on
    Check(check::Args),
    /// Run and manage a tree of zones, which places VMs across sites
    #[command(subcommand)]
    Zone(zone::Command),
    /// Manage the profiles that say how to reach sites
    #[command(subcommand)]
    Profile(profile::Command),
    /// Set up the Terraform and OpenTofu provider
    #[command(subcommand)]
    Provider(provider::Command),
    /// Run emulated sites on this machine
    Lab(lab::Args),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command
    Man {
        /// Where they go, such as ~/.local/share/man/man1
        dir: PathBuf,
    },
}

/// Runs the command that the process's arguments name.
pub async fn run() -> anyhow::Result<ExitCode> {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // Status 2 is kept for "differences found", so a mistake in the arguments is a plain failure.
        Err(message) => {
            message.print()?;
            return Ok(if message.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS });
        }
    };
    match cli.command {
        Command::Vm(command) => vm::run(command, cli.profile).await?,
        Command::Host(command) => host::run(command, cli.profile).await?,
        Command::Fabric(command) => return fabric::run(command, cli.profile).await,
        Command::Check(args) => return check::run(args, cli.profile).await,
        Command::Zone(command) => zone::run(command, cli.profile).await?,
        Command::Profile(command) => profile::run(command, cli.profile).await?,
        Command::Provider(command) => provider::run(command)?,
        Command::Lab(_) => lab::run()?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "glebe", &mut script);
            terminal::print(String::from_utf8_lossy(&script).trim_end())?;
        }
        Command::Man { dir } => std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
            .with_context(|| format!("cannot write into {}", dir.display()))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Connects, lends the site to `work`, and ends the session.
async fn with_site(
    profile: Option<String>,
    work: impl AsyncFnOnce(&dyn Site, &Run) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let run = reading();
    let site = crate::site::connect(Selection { name: profile, ..Selection::default() }, &run).await?;
    let outcome = work(site.as_ref(), &run).await;
    site.close().await;
    outcome
}

/// A run for calls that only read.
fn reading() -> Run {
    Run::new(CancellationToken::new(), READ_LIMIT)
}

/// Such as `1 switch` or `2 errors`.
fn count(number: usize, noun: &str) -> String {
    let ending = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}

/// From now on Ctrl-C ends waits and lets a write in flight finish. A second one ends the process.
fn cancel_on_interrupt() -> std::io::Result<CancellationToken> {
    const INTERRUPTED: i32 = 130;
    let (mut interrupts, mut terminations) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let token = CancellationToken::new();
    let cancel = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupts.recv() => {}
                _ = terminations.recv() => {}
            }
            if cancel.is_cancelled() {
                std::process::exit(INTERRUPTED);
            }
            cancel.cancel();
        }
    });
    Ok(token)
}
