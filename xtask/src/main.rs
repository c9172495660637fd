//! Chores, run as `cargo xtask <task>`.
//!
//! The clients must be generated before they compile, so the chores that link them are a package of their own.

mod codegen;

use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;
use xtask::{generated, root};

#[derive(Parser)]
#[command(after_help = "Further tasks: docs, bench. Each has its own --help.")]
enum Task {
    /// Generate the API clients and the scenario tests from models/
    Codegen {
        /// Fail if the committed code is stale, and write nothing
        #[arg(long)]
        check: bool,
    },
    #[command(external_subcommand)]
    Product(Vec<String>),
}

fn main() -> Result<ExitCode> {
    match Task::parse() {
        Task::Codegen { check } => generated::sync(&codegen::generate()?, check, "codegen").map(|()| ExitCode::SUCCESS),
        Task::Product(words) => {
            let mut cargo = Command::new(env!("CARGO"));
            cargo.current_dir(root()).args(["run", "--quiet", "--package", "xtask-product", "--"]).args(words);
            // Build scripts watch these, and would run again if they saw this package's.
            for (name, _) in std::env::vars_os().filter(|(name, _)| is_of_package(&name.to_string_lossy())) {
                cargo.env_remove(name);
            }
            Ok(if cargo.status().context("cannot start cargo")?.success() {
                ExitCode::SUCCESS
            } else {
                ExitCode::FAILURE
            })
        }
    }
}

fn is_of_package(variable: &str) -> bool {
    variable.starts_with("CARGO_PKG_") || variable.starts_with("CARGO_MANIFEST_")
}
