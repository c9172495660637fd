//! Plans a drain and its end: BGP's graceful shutdown (RFC 8326), in FRR and in `frr.conf`.
//!
//! The peers keep the switch's routes but like them least, so no session ends and no last path is lost. Nothing else of
//! the inventory is applied. Whether traffic has then left is the job of [`crate::traffic`].

use glebe_core::Impact;
use glebe_inventory::Diagnostic;

use super::step::{Action, Change, Operation, Step};
use super::{Plan, identify, refuse_errors};
use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::intent::Intent;
use crate::observed::Observed;
use crate::record::{self, Author, DRAIN_FILE};
use crate::secrets::Secrets;

/// It goes into each instance, since the FRR of older images does not take it at the top level.
const LINE: &str = "bgp graceful-shutdown";

/// Whether a line, given with the blocks around it, drains BGP.
pub fn is_drain_line(path: &[&str]) -> bool {
    path.last() == Some(&LINE)
}

fn without(config: &FrrConfig) -> FrrConfig {
    config.filter(&|path| !is_drain_line(path))
}

fn with(mut config: FrrConfig) -> FrrConfig {
    // FRR refuses the line in an instance beside the one at the top level.
    if !config.lines().any(|(line, _)| line == LINE) {
        let blocks = config.lines().map(|(line, _)| line.to_owned());
        for instance in blocks.filter(|line| line.starts_with("router bgp ")).collect::<Vec<_>>() {
            config.add(instance).add(LINE);
        }
    }
    config
}

/// `config` without a drain that [`keep`] will put back.
pub(super) fn set_aside(observed: &Observed, config: &FrrConfig) -> FrrConfig {
    if observed.records.drain.is_some() { without(config) } else { config.clone() }
}

/// `config`, drained if the switch is to stay so.
pub(super) fn keep(observed: &Observed, config: FrrConfig) -> FrrConfig {
    if observed.records.drain.is_some() { with(config) } else { config }
}

/// Plans a drain by `author`, or without one its end.
pub(super) fn plan(intent: &Intent, observed: &Observed, author: Option<&Author>) -> Result<Plan, Vec<Diagnostic>> {
    let refusal = |message: &str, hint: &str| vec![Diagnostic::error(message).with_hint(hint)];
    let mut problems = Vec::new();
    let image = identify(intent, observed, &mut problems).ok_or_else(|| problems.clone())?;
    refuse_errors(&problems)?;
    let running =
        observed.routing.as_ref().map(|routing| &routing.config).filter(|it| author.is_none() || it.asn().is_some());
    let running =
        running.ok_or_else(|| refusal("the switch runs no BGP", "Look at `systemctl status bgp` on the switch."))?;
    let keeps_file = |db: &ConfigDb| {
        let mode = db.get("DEVICE_METADATA", "localhost", "docker_routing_config_mode");
        mode.is_some_and(|mode| image.routing_modes().contains(&mode))
    };
    let is_lasting = keeps_file(&observed.db) && observed.saved.as_ref().is_some_and(keeps_file);
    if author.is_some() && !is_lasting {
        let message = "the switch's routing mode discards frr.conf, so a restart would end the drain";
        return Err(refusal(message, "Declare `bgp` or `frr_extra`, and apply that first."));
    }
    if author.is_none() && intent.frr_extra.iter().flat_map(|extra| extra.paths()).any(|path| is_drain_line(&path)) {
        return Err(refusal("`frr_extra` drains this switch", &format!("Take `{LINE}` out of it, and run again.")));
    }

    let wanted = if author.is_some() { with(running.clone()) } else { without(running) };
    let (typed, stored) = (changes(running, &wanted), observed.frr_file.as_deref().map(FrrConfig::parse));
    let mut steps = Vec::new();
    if !typed.is_empty() {
        steps.push(Step::new(Action::ReloadFrr(wanted), typed));
    } else if !changes(&stored.unwrap_or_default(), &wanted).is_empty() {
        let write = Change::write("/etc/sonic/frr/frr.conf").because("a restart would load something else");
        steps.push(Step::new(Action::WriteFrr(wanted), vec![write]));
    }
    let recorded = observed.records.drain.as_ref();
    if recorded.is_some() != author.is_some() {
        let (operation, reason) = match author {
            Some(_) => (Operation::Add, "an apply keeps the drain"),
            None => (Operation::Remove, ""),
        };
        let note =
            Action::Note { path: DRAIN_FILE, old: recorded.map(record::encode), new: author.map(record::encode) };
        steps.push(Step::new(note, vec![Change::new(operation, DRAIN_FILE, Impact::Live).because(reason)]));
    }
    Ok(Plan::finish(steps, problems, observed.db.clone(), Secrets::of(intent, observed), observed))
}

fn changes(from: &FrrConfig, to: &FrrConfig) -> Vec<Change> {
    let lacking = |a, b, operation| {
        let lines = FrrConfig::missing_from(a, b).into_iter().filter(|path| is_drain_line(path));
        lines.map(move |path| Change::new(operation, path.join(" > "), Impact::Live))
    };
    lacking(from, to, Operation::Remove).chain(lacking(to, from, Operation::Add)).collect()
}
