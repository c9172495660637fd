//! `rollback`: chooses checkpoints, and from then on is an apply of the plan that undoes them.

use std::process::ExitCode;

use anyhow::Result;
use glebe_core::Error;
use glebe_fabric::record::Checkpoint;
use glebe_fabric::survey::survey_towards;
use glebe_fabric::{Equipment, Fabric, history};

use super::drain::only_switch;
use super::history::headline;
use super::log::Log;
use super::{apply, plan};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Bring one switch back to where this checkpoint left it; 0 is before the first
    #[arg(long, value_name = "N")]
    to: Option<u32>,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    apply: apply::Args,
}

pub async fn run(Args { to, dry_run, apply: args }: Args, profile: Option<String>) -> Result<ExitCode> {
    let inventory = args.plan.source.load()?;
    let fabric = args.plan.source.fabric(&inventory, Equipment::Asked)?;
    if to.is_some() {
        only_switch(&fabric, "each switch numbers its own checkpoints, so with --to, --limit")?;
    }
    let log = Log::start(&args.plan.log, "rollback");
    let histories = read(&fabric, &log).await?;
    let undone = match to {
        Some(number) => histories.iter().map(|history| history::since(history, number)).collect(),
        None => history::last_run(&histories),
    }?;
    let mut goals = Vec::new();
    for ((switch, history), undone) in fabric.switches.iter().zip(&histories).zip(&undone) {
        undone.iter().rev().for_each(|it| log.say(&format!("{}: to undo {}", switch.host.name(), headline(&it.entry))));
        goals.push((switch, history::undoing(history, undone)));
    }
    let surveys = plan::show(&fabric, survey_towards(goals).await, &args.plan, profile, &log).await?;
    if dry_run {
        plan::conclude(&args.plan, &fabric, &surveys, &log).await
    } else {
        apply::carry_out(&args, &surveys, &fabric.others, &log).await
    }
}

/// Every history, since any of them may hold the last run.
async fn read(fabric: &Fabric<'_>, log: &Log) -> Result<Vec<Vec<Checkpoint>>> {
    let histories = history::read(&fabric.switches).await;
    for (switch, history) in fabric.switches.iter().zip(&histories) {
        history.as_ref().err().iter().flat_map(|it| it.problems()).for_each(|it| log.problem(switch.host.name(), it));
    }
    let refusal = |_| {
        Error::refused("nothing was changed, because a switch's history cannot be read")
            .with_hint("To go ahead, leave that switch out with `-l '!NAME'`.")
    };
    Ok(histories.into_iter().collect::<Result<_, _>>().map_err(refusal)?)
}
