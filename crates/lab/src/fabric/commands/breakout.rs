//! `config interface breakout`, whose exit code says little.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Invocation;
use super::config::{abort, confirm};
use crate::fabric::platform::{Cage, Mode};
use crate::fabric::process::{complain, say, write_file};
use crate::fabric::sonic::breakout::Breakout;
use crate::fabric::sonic::config::{Entry, pretty_json};
use crate::fabric::sonic::store::Store;
use crate::fabric::{Image, Quirk};

#[derive(clap::Args)]
pub struct Args {
    parent: String,
    mode: String,
    #[arg(short, long)]
    force_remove_dependencies: bool,
    #[arg(short, long)]
    yes: bool,
}

pub fn run(invocation: &mut Invocation, arguments: &Args) -> Result<u8> {
    let Args { parent, mode, .. } = arguments;
    if !arguments.yes && !confirm("Do you want to Breakout the port, continue?") {
        return Ok(abort());
    }
    let refuse = |reason: String| {
        say(format!("[ERROR] {reason}"));
        Ok(abort())
    };
    let mut store = Store::open()?;
    let cage = invocation.device.switch.platform().cages().into_iter().find(|cage| cage.parent() == *parent);
    let Some(cage) = cage else { return refuse(format!("{parent} is not a Parent port.")) };
    let Some(to) = cage.mode(mode) else {
        return refuse(format!("Target mode {mode} is not available for the port {parent}"));
    };
    let from = store.get("BREAKOUT_CFG", parent)?.and_then(|entry| cage.mode(entry.text("brkout_mode")?));
    let (Some(from), Some(_)) = (from, store.get("PORT", parent)?) else {
        return refuse(format!("{parent} is not present in BREAKOUT_CFG and PORT of CONFIG DB"));
    };
    say(format!("\nRunning Breakout Mode : {} \nTarget Breakout Mode : {mode}", from.0));
    if from == to {
        say("[WARNING] No action will be taken as current and desired Breakout Mode are same.");
        return Ok(0);
    }
    let failure_code = u8::from(invocation.device.facts.image >= Image::Community202311);
    Ok(match break_out(invocation, &mut store, &cage, (from, to), arguments.force_remove_dependencies) {
        Ok(true) => 0,
        Ok(false) => failure_code,
        Err(error) => {
            complain(format!("Failed to break out Port. Error: {error:#}"));
            failure_code
        }
    })
}

/// Returns whether it was done.
fn break_out(
    invocation: &mut Invocation,
    store: &mut Store,
    cage: &Cage,
    modes: (Mode, Mode),
    force: bool,
) -> Result<bool> {
    let (image, (from, to)) = (invocation.device.facts.image, modes);
    let Breakout { old_ports, new_ports, dependants, tables_without_models } =
        Breakout::plan(image, &store.dump()?, cage, from, to)?;
    if image.is_202111() {
        let ports: BTreeMap<_, _> = new_ports.iter().cloned().collect();
        write_file("new_port_config.json", pretty_json(&BTreeMap::from([("PORT", ports)]))?)?;
    }
    if !tables_without_models.is_empty() {
        say("Below Config can not be verified, It may cause harm to the system");
        say(tables_without_models.join("\n"));
        ensure!(confirm("Do you wish to Continue?"), "");
    }
    if !force && !dependants.is_empty() {
        let word = if image.is_202111() { "Dependecies" } else { "Dependencies" };
        say(format!("{word} Exist. No further action will be taken"));
        dependants.iter().for_each(|(table, key)| say(format!("{table}|{key}")));
        return Ok(false);
    }
    ensure!(!invocation.quirks.contains(&Quirk::SilentBreakout), "the ports cannot be shut down");

    invocation.wrote = true;
    dependants.iter().try_for_each(|(table, key)| store.set(table, key, None))?;
    old_ports.iter().try_for_each(|name| store.set("PORT", name, None))?;
    ensure!(!invocation.quirks.contains(&Quirk::HalfBreakout), "Ports are present in ASIC DB after 60 secs");
    new_ports.iter().try_for_each(|(name, port)| store.set("PORT", name, Some(port)))?;
    store.set("BREAKOUT_CFG", &cage.parent(), Some(&Entry::of(&[("brkout_mode", to.0)])))?;
    say("Breakout process got successfully completed.");
    Ok(true)
}
