//! `status`: peerings, tunnels and drift, as tables, JSON or a picture.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use glebe_fabric::status::{CableState, Health, Status, SwitchStatus, svg};
use glebe_fabric::{Equipment, Fabric, survey};

use super::history::moment;
use super::{Source, count, refuse};
use crate::cli::terminal;

const NEEDS_ATTENTION: u8 = 2;
/// More remote VTEPs than this are counted in the table, and listed only in JSON.
const MOST_VTEPS_LISTED: usize = 4;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Also draw the topology into this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Exit with 2 if a switch has drifted, a peering is down, a link is miscabled or an apply is unfinished
    #[arg(long)]
    detailed_exitcode: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let inventory = args.source.load()?;
    let fabric = Fabric::select(&inventory, args.source.selection(), Equipment::Asked);
    let fabric = fabric.map_err(|problem| refuse(&[problem]))?;
    // A slip in the inventory must not hide the peerings from someone who is looking for an outage.
    fabric.problems.iter().for_each(|problem| terminal::say_problem(None, problem));
    let readings = survey::each(&fabric.switches, survey::read_with_cables).await;
    let status = Status::of(&fabric, &readings);

    for switch in &status.switches {
        switch.problems.iter().for_each(|problem| terminal::say_problem(Some(&switch.name), problem));
    }
    if args.json {
        terminal::print_json(&status)?;
    } else {
        terminal::print(&tables(&status))?;
    }
    if let Some(path) = &args.svg {
        std::fs::write(path, svg(&status)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(match status.switches.iter().map(|switch| switch.health).max() {
        Some(Health::Failed | Health::Unreachable) => ExitCode::FAILURE,
        Some(Health::Drifted | Health::Degraded) if args.detailed_exitcode => ExitCode::from(NEEDS_ATTENTION),
        _ => ExitCode::SUCCESS,
    })
}

fn tables(status: &Status) -> String {
    let header = ["SWITCH", "STATUS", "BGP", "VTEP", "REMOTE VTEPS", "DRIFT"];
    let mut parts = vec![terminal::table(&header, status.switches.iter().map(summary))];
    let peerings: Vec<_> = status.switches.iter().flat_map(peerings).collect();
    if !peerings.is_empty() {
        parts.push(terminal::table(&["SWITCH", "VRF", "NEIGHBOR", "STATE", "PEER", "AS", "PREFIXES"], peerings));
    }
    let cables: Vec<_> = status.switches.iter().flat_map(doubtful_cables).collect();
    if !cables.is_empty() {
        parts.push(terminal::table(&["SWITCH", "PORT", "CABLE", "EXPECTED", "ACTUAL"], cables));
    }
    for switch in &status.switches {
        if switch.drained {
            let how = switch.drained_by.as_ref().map(|author| format!("{} at {}", author.by, moment(author)));
            let how = how.unwrap_or_else(|| "a line in FRR that is not from `drain`".into());
            parts.push(terminal::one_line(&format!("{}: drained by {how}.", switch.name)));
        }
        if let Some(apply) = &switch.unfinished_apply {
            let note = format!("{}: an apply by {} is {}. {}", switch.name, apply.holder, apply.word(), apply.output);
            parts.push(note.trim_end().into());
        }
    }
    parts.join("\n\n")
}

fn summary(switch: &SwitchStatus) -> Vec<String> {
    let remote_vteps = match switch.remote_vteps.len() {
        0 => None,
        1..=MOST_VTEPS_LISTED => Some(switch.remote_vteps.join(",")),
        many => Some(count(many, "VTEP")),
    };
    vec![
        switch.name.clone(),
        switch.health.to_string(),
        cell(switch.bgp.as_ref().map(|bgp| format!("{}/{}", bgp.up, bgp.total))),
        cell(switch.vtep.as_ref()),
        cell(remote_vteps),
        match switch.drift {
            None => "unknown".into(),
            Some(0) => "none".into(),
            Some(changes) => count(changes, "change"),
        },
    ]
}

fn peerings(switch: &SwitchStatus) -> impl Iterator<Item = Vec<String>> {
    switch.bgp.iter().flat_map(|bgp| &bgp.peers).map(|peering| {
        let peer = &peering.peer;
        vec![
            switch.name.clone(),
            peer.vrf.clone(),
            peer.neighbor.clone(),
            peer.state.clone(),
            cell(peering.switch.as_ref().or(peer.hostname.as_ref())),
            cell(peer.remote_as),
            peer.prefixes.to_string(),
        ]
    })
}

fn doubtful_cables(switch: &SwitchStatus) -> impl Iterator<Item = Vec<String>> {
    switch.cables.iter().filter_map(|cable| {
        let state = match cable.state {
            CableState::Ok => return None,
            CableState::Unknown => "unknown",
            CableState::Silent => "silent",
            CableState::Miscabled => "miscabled",
        };
        Some(vec![
            switch.name.clone(),
            cable.port.clone(),
            state.into(),
            cable.expected.clone(),
            cell(cable.actual.as_ref()),
        ])
    })
}

fn cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
