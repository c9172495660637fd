//! Reads a Terraform state from a file or from standard input.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use crate::adopt::state::{self, Instance};

/// How messages name the place.
pub fn source(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Vec<Instance>> {
    let mut bytes = Vec::new();
    let outcome = if path == "-" {
        std::io::stdin().read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    outcome
        .map_err(Into::into)
        .and_then(|_| state::parse(&bytes))
        .with_context(|| format!("cannot read the state in {}", source(path)))
}
