//! Chores, run as `cargo xtask <task>`.

mod codegen;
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
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Codegen { check } => generated::sync(&codegen::generate()?, check, "codegen"),
    }
}

/// The root of the checkout.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}
