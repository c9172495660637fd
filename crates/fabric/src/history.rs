//! Reads the switches' checkpoints, and chooses those that a rollback undoes.

use std::sync::Arc;

use glebe_core::{Error, Result};

use crate::plan::{Goal, WayBack};
use crate::record::{Checkpoint, Kind, Undo};
use crate::survey::{self, Trouble};
use crate::{Switch, remote};

/// The checkpoints of each switch, the oldest first.
pub async fn read(switches: &[Switch<'_>]) -> Vec<std::result::Result<Vec<Checkpoint>, Trouble>> {
    let read = async |switch: &Switch<'_>| {
        remote::checkpoints(&survey::connect(switch.host).await?).await.map_err(|error| Trouble::of(&error))
    };
    survey::each(switches, read).await
}

/// A drain is ended by `undrain` alone.
fn is_reversible(checkpoint: &&Checkpoint) -> bool {
    matches!(checkpoint.entry.kind, Kind::Apply | Kind::Rollback)
}

/// For each of the `histories`, what the newest run among them all did there.
pub fn last_run(histories: &[Vec<Checkpoint>]) -> Result<Vec<Vec<&Checkpoint>>> {
    let newest: Vec<_> = histories.iter().map(|history| history.iter().rfind(is_reversible)).collect();
    let run = newest.iter().flatten().map(|checkpoint| &checkpoint.entry.author).max_by_key(|author| &author.time);
    let run = run.ok_or_else(|| Error::refused("no apply is on record, so there is nothing to roll back"))?;
    Ok(newest.iter().map(|newest| newest.filter(|it| it.entry.author == *run).into_iter().collect()).collect())
}

/// What came after the checkpoint of this `number`.
pub fn since(history: &[Checkpoint], number: u32) -> Result<Vec<&Checkpoint>> {
    let latest = history.last().map_or(0, |checkpoint| checkpoint.entry.number);
    let unbroken = history.iter().rev().zip((1..=latest).rev()).take_while(|(it, next)| it.entry.number == *next);
    let earliest = unbroken.last().map_or(latest, |(_, number)| number - 1);
    if !(earliest..=latest).contains(&number) {
        return Err(Error::refused(format!("the switch cannot go back to checkpoint {number}"))
            .with_hint(format!("Its history reaches from {earliest} to {latest}.")));
    }
    Ok(history.iter().filter(|checkpoint| checkpoint.entry.number > number).filter(is_reversible).collect())
}

/// The goal of undoing these checkpoints of a `history`.
pub fn undoing(history: &[Checkpoint], undone: &[&Checkpoint]) -> Goal {
    let from = history.last().map_or(0, |checkpoint| checkpoint.entry.number);
    Goal::Rollback(Arc::new(WayBack { from, undo: Undo::over(undone.iter().copied()) }))
}
