//! The chores that link Glebe's own crates, run as `cargo xtask <task>`.

#[expect(clippy::print_stdout, reason = "the tables are its output")]
mod bench;
mod docs;
mod platforms;

use clap::Parser;
use xtask::{generated, root};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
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
        Task::Docs { check } => generated::sync(&docs::generate()?, check, "docs"),
        Task::Bench { suite } => suite.run(),
    }
}
