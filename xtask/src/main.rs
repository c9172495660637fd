//! Chores, run as `cargo xtask <task>`.

#[expect(clippy::print_stdout, reason = "the tables are its output")]
mod bench;
mod codegen;
mod docs;
mod generated;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Generate the API clients from models/*.yaml
    Codegen {
        /// Fail if the committed code is stale, and write nothing
        #[arg(long)]
        check: bool,
    },
    /// Generate the provider's reference pages from its schema
    Docs {
        /// Fail if the committed pages are stale, and write nothing
        #[arg(long)]
        check: bool,
    },
    /// Measure what `cargo build --release` has built
    Bench {
        #[command(subcommand)]
        suite: bench::Suite,
    },
}

fn main() -> anyhow::Result<()> {
    if let Some(outcome) = bench::meter_provider() {
        return outcome;
    }
    match Task::parse() {
        Task::Codegen { check } => generated::sync(&codegen::generate()?, check, "codegen"),
        Task::Docs { check } => generated::sync(&docs::generate()?, check, "docs"),
        Task::Bench { suite } => suite.run(),
    }
}

/// The root of the checkout.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}
