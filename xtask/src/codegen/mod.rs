//! Generates a client from each of `models/*.yaml`, and a test from each set in `models/scenarios`.

mod emit;
mod model;
mod scenario;

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use self::model::Model;
use crate::generated::File;

pub fn generate() -> Result<Vec<File>> {
    let (mut files, mut models) = (Vec::new(), scenario::Models::new());
    let folder = crate::root().join("models");
    for entry in std::fs::read_dir(&folder)? {
        let path = entry?.path();
        if path.is_dir() {
            continue;
        }
        let source = format!("models/{}", path.file_name().unwrap_or_default().display());
        let model =
            Model::parse(&std::fs::read_to_string(&path)?, |part| Ok(std::fs::read_to_string(folder.join(part))?))
                .with_context(|| format!("in {source}"))?;
        let header = format!("//! Generated from `{source}` by `cargo xtask codegen`. Do not edit.\n//!\n");
        for (name, code) in [("types.rs", emit::types(&model)), ("operations.rs", emit::operations(&model))] {
            files.push((model.output.join(name), rustfmt(&format!("{header}{code}"))?));
        }
        models.insert(path.file_stem().unwrap_or_default().display().to_string(), model);
    }
    for (path, code) in scenario::generate(&folder.join("scenarios"), &models)? {
        files.push((path, rustfmt(&code)?));
    }
    Ok(files)
}

fn rustfmt(code: &str) -> Result<String> {
    let mut command = Command::new("rustfmt");
    command.args(["--edition", "2024"]).current_dir(crate::root()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().context("cannot start rustfmt")?;
    child.stdin.take().context("rustfmt has no input")?.write_all(code.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the generated code is not valid Rust");
    Ok(String::from_utf8(output.stdout)?)
}
