//! Reads a Terraform state from a file or from standard input.

use std::path::Path;

use anyhow::{Context, Result};

use crate::adopt::state::{self, Instance};
use crate::cli::terminal::read_input;

/// How messages name the place.
pub fn source(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Vec<Instance>> {
    read_input(path)
        .map_err(Into::into)
        .and_then(|text| state::parse(&text))
        .with_context(|| format!("cannot read the state in {}", source(path)))
}
