//! `validate` and `render`, which ask no switch.

use std::collections::HashSet;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use glebe_fabric::render::{BANNER, FILE_NAMES};
use glebe_fabric::{Equipment, Fabric, Switch, design};
use glebe_inventory::Diagnostic;
use rayon::prelude::*;
use serde_json::json;

use super::{Source, count};
use crate::cli::terminal;

const DERIVED: &str = "derived_variables.yml";

pub fn validate(source: &Source, json: bool) -> Result<ExitCode> {
    if !json {
        let inventory = source.load()?;
        let fabric = source.fabric(&inventory, Equipment::Declared)?;
        let warnings = count(fabric.problems.len(), "warning");
        terminal::print(&format!("{} valid, {warnings}.", count(fabric.switches.len(), "switch")))?;
        return Ok(ExitCode::SUCCESS);
    }
    let checked = source.try_load().and_then(|inventory| {
        let fabric = Fabric::select(&inventory, source.selection(), Equipment::Declared).map_err(|it| vec![it])?;
        Ok((fabric.switches.iter().map(|switch| switch.host.name().to_owned()).collect(), fabric.problems))
    });
    let (switches, problems): (Vec<_>, _) = checked.unwrap_or_else(|problems| (Vec::new(), problems));
    let is_valid = !problems.iter().any(Diagnostic::is_error);
    terminal::print_json(&json!({"valid": is_valid, "switches": switches, "problems": problems}))?;
    Ok(if is_valid { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn render(source: &Source, out: &Path) -> Result<ExitCode> {
    let inventory = source.load()?;
    let fabric = source.fabric(&inventory, Equipment::Declared)?;
    let names: HashSet<_> = fabric.switches.iter().map(|switch| switch.host.name()).collect();
    for name in &names {
        ensure!(is_folder_name(name), "the host name `{name}` cannot be a folder's name");
    }
    fs::create_dir_all(out).with_context(|| format!("cannot make {}", out.display()))?;
    clear_others(out, &names).with_context(|| format!("cannot clear the earlier render from {}", out.display()))?;
    fabric.switches.par_iter().try_for_each(|switch| write(&fabric, switch, out))?;
    for (name, text, start) in [
        ("cabling.csv", design::cabling(&fabric.switches), "switch,port,other_end,"),
        ("fabric.svg", design::diagram(&fabric.switches), "<title>Fabric design</title>"),
    ] {
        let path = out.join(name);
        match text {
            Some(text) => write_private(&path, &text)?,
            None if fs::read_to_string(&path).is_ok_and(|old| old.contains(start)) => fs::remove_file(path)?,
            None => {}
        }
    }
    terminal::say(&format!("Rendered {} into {}.", count(names.len(), "switch"), out.display()));
    Ok(ExitCode::SUCCESS)
}

pub(super) fn is_folder_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0'])
}

fn write(fabric: &Fabric<'_>, switch: &Switch<'_>, out: &Path) -> Result<()> {
    let folder = out.join(switch.host.name());
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for (name, text) in FILE_NAMES.iter().zip(glebe_fabric::render::files(&switch.intent, switch.platform.as_deref())) {
        write_private(&folder.join(name), &text)?;
    }
    match fabric.designs.variables_of(switch.host) {
        Some(derived) => write_private(&folder.join(DERIVED), &design::variables_file(&derived)),
        None if folder.join(DERIVED).exists() => Ok(fs::remove_file(folder.join(DERIVED))?),
        None => Ok(()),
    }
}

/// The files hold communities and passwords.
fn write_private(path: &Path, text: &str) -> Result<()> {
    let file = fs::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Removes what an earlier render wrote for other switches. It is known by its banner, and nothing else is touched.
fn clear_others(out: &Path, names: &HashSet<&str>) -> std::io::Result<()> {
    for entry in fs::read_dir(out)? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() || entry.file_name().to_str().is_some_and(|name| names.contains(name)) {
            continue;
        }
        let (folder, mut start) = (entry.path(), [0; BANNER.len()]);
        let has_start =
            fs::File::open(folder.join("frr.conf")).and_then(|mut file| file.read_exact(&mut start)).is_ok();
        if has_start && start == BANNER.as_bytes() {
            for file in FILE_NAMES.iter().chain([&DERIVED]).map(|name| folder.join(name)).filter(|file| file.exists()) {
                fs::remove_file(file)?;
            }
            if fs::read_dir(&folder)?.next().is_none() {
                fs::remove_dir(&folder)?;
            }
        }
    }
    Ok(())
}
