//! `config apply-patch`: writes entry by entry, with no lock and no way back.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Invocation;
use crate::fabric::Quirk;
use crate::fabric::layout::read_json;
use crate::fabric::process::{complain, say};
use crate::fabric::sonic::config::Entry;
use crate::fabric::sonic::patch::{self, Change, Exemptions, Sorting};
use crate::fabric::sonic::store::Store;
use crate::fabric::sonic::syslog;

#[derive(clap::Args)]
pub struct Args {
    #[arg(short, long)]
    dry_run: bool,
    #[arg(short = 'n', long)]
    ignore_non_yang_tables: bool,
    #[arg(short, long, value_name = "POINTER")]
    ignore_path: Vec<String>,
    #[arg(short, long, value_parser = ["CONFIGDB"], ignore_case = true)]
    format: Option<String>,
    #[arg(short, long)]
    verbose: bool,
    file: PathBuf,
}

pub fn run(invocation: &mut Invocation, arguments: Args) -> u8 {
    let Err(error) = apply(invocation, arguments) else {
        say("Patch applied successfully.");
        return 0;
    };
    let cause = if invocation.device.facts.image.is_master() { format!(" due to: {error:#}") } else { String::new() };
    complain(format!("Failed to apply patch{cause}"));
    complain(format!("Usage: config apply-patch [OPTIONS] PATCH_FILE_PATH\n\nError: {error:#}"));
    2
}

fn apply(invocation: &mut Invocation, arguments: Args) -> Result<()> {
    let log = |line: &str| say(format!("Patch Applier: {line}"));
    if arguments.dry_run {
        say("** DRY RUN EXECUTION **");
    }
    let patch: Value = read_json(&arguments.file)?;
    log("Patch application starting.");
    log(&format!("Patch: {patch}"));
    syslog("GenericConfigUpdater", format!("Patch: {patch}"));
    let mut store = Store::open()?;
    let exempt = Exemptions { tables_without_models: arguments.ignore_non_yang_tables, paths: arguments.ignore_path };
    log("Sorting patch updates.");
    let sorting = patch::sort(invocation.device.facts.image, &store.dump()?, &patch, &exempt)?;
    let Sorting::Found { changes, target } = sorting else {
        loop {
            std::thread::park();
        }
    };
    log(&format!("The patch was sorted into {} changes.", changes.len()));
    if arguments.dry_run {
        return Ok(());
    }

    for (done, Change { table, key, entry }) in changes.iter().enumerate() {
        ensure!(!invocation.quirks.contains(&Quirk::PartialPatch(done)), "the lab stopped it after {done} changes");
        invocation.wrote = true;
        store.set(table, key, entry.as_ref())?;
    }
    if invocation.quirks.contains(&Quirk::FalseFailure) {
        invocation.wrote = true;
        edit_buffers(&mut store)?;
    }
    log("Verifying patch updates are reflected on ConfigDB.");
    let reflected = serde_json::to_value(store.dump()?)? == target;
    ensure!(reflected, "After applying patch to config, there are still some parts not updated");
    log("Patch application completed.");
    Ok(())
}

/// What the buffer manager does when a port changes.
fn edit_buffers(store: &mut Store) -> Result<()> {
    let (table, key, profile) = ("BUFFER_PG", "Ethernet0|3-4", "pg_lossless_25000_300m_profile");
    let has_it = store.get(table, key)?.is_some_and(|entry| entry.is("profile", profile));
    store.set(
        table,
        key,
        Some(&Entry::of(&[("profile", if has_it { "pg_lossless_10000_300m_profile" } else { profile })])),
    )
}
