//! Generates a client from each of `models/*.yaml`, and a test from each set in `models/scenarios`.
//!
//! A build script uses it, so each dependency is compiled once more. Keep them few.

mod emit;
pub mod expression;
mod model;
mod scenario;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use self::model::Model;

/// By the stems of their files.
type Models = BTreeMap<String, Model>;

/// The clients' files, each with its path from `root`, the root of the checkout.
pub fn clients(root: &Path) -> Result<Vec<(PathBuf, String)>> {
    let mut files = Vec::new();
    for (stem, model) in models(root)? {
        let header = format!("//! Generated from `models/{stem}.yaml` by `cargo xtask codegen`. Do not edit.\n//!\n");
        for (name, code) in [("types.rs", emit::types(&model)), ("operations.rs", emit::operations(&model))] {
            files.push((model.output.join(name), rustfmt(root, &format!("{header}{code}"))?));
        }
    }
    Ok(files)
}

/// The source of the macro `sets!`, which holds every platform's scenario tests.
pub fn scenarios(root: &Path) -> Result<String> {
    scenario::generate(&root.join("models/scenarios"), &models(root)?)
}

fn models(root: &Path) -> Result<Models> {
    let (folder, mut models) = (root.join("models"), Models::new());
    for (stem, path) in entries(&folder)?.into_iter().filter(|(_, path)| !path.is_dir()) {
        let model =
            Model::parse(&std::fs::read_to_string(&path)?, |part| Ok(std::fs::read_to_string(folder.join(part))?))
                .with_context(|| format!("in models/{stem}.yaml"))?;
        models.insert(stem, model);
    }
    Ok(models)
}

/// Each with its stem, in order. An editor's hidden files and backups are left out, since they would break the build.
fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let stem = |path: PathBuf| (path.file_stem().unwrap_or_default().display().to_string(), path);
    let mut all = std::fs::read_dir(folder)?.map(|entry| Ok(stem(entry?.path()))).collect::<Result<Vec<_>>>()?;
    all.retain(|(stem, path)| !stem.starts_with('.') && !path.to_string_lossy().ends_with('~'));
    all.sort();
    Ok(all)
}

fn rustfmt(root: &Path, code: &str) -> Result<String> {
    let mut command = Command::new("rustfmt");
    command.args(["--edition", "2024"]).current_dir(root).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().context("cannot start rustfmt")?;
    child.stdin.take().context("rustfmt has no input")?.write_all(code.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the generated code is not valid Rust");
    Ok(String::from_utf8(output.stdout)?)
}
