//! Chores, run as `cargo xtask <task>`.
//!
//! The clients must be generated before they compile, so the chores that link them are a package of their own.

use std::io::Write;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use xtask::{dist, generated, glebe, root, target};

#[derive(Parser)]
#[command(after_help = "Further tasks: docs, bench. Each has its own --help.")]
enum Task {
    /// Generate the API clients from models/
    Codegen {
        /// Fail if the committed code is stale, and write nothing
        #[arg(long)]
        check: bool,
    },
    /// Build this platform's release files into target/dist
    Dist {
        /// Build nothing, and list the files that are there, such as those of several platforms
        #[arg(long)]
        checksums_only: bool,
    },
    #[command(external_subcommand)]
    Product(Vec<String>),
}

fn main() -> Result<ExitCode> {
    match Task::parse() {
        Task::Codegen { check } => {
            generated::sync(&xtask_codegen::clients(&root())?, check, "codegen").map(|()| ExitCode::SUCCESS)
        }
        Task::Dist { checksums_only } => {
            let folder = target().join("dist");
            if !checksums_only {
                ensure!(cargo("build --release --locked", &[])?, "the build failed");
                dist::pack(&glebe(), &folder)?;
            }
            for file in dist::seal(&folder)? {
                writeln!(std::io::stdout(), "{}", file.display())?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Task::Product(words) => Ok(if cargo("run --quiet --package xtask-product --", &words)? {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        }),
    }
}

/// Returns whether it succeeded.
fn cargo(command: &str, words: &[String]) -> Result<bool> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).args(command.split(' ')).args(words);
    // Build scripts watch these, and would run again if they saw this package's.
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_of_package(&name.to_string_lossy())) {
        cargo.env_remove(name);
    }
    Ok(cargo.status().context("cannot start cargo")?.success())
}

fn is_of_package(variable: &str) -> bool {
    variable.starts_with("CARGO_PKG_") || variable.starts_with("CARGO_MANIFEST_")
}
