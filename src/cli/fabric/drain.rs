//! `drain` and `undrain`: one switch out of the traffic's way, and back.

use std::process::ExitCode;

use anyhow::{Result, bail};
use glebe_core::text::quoted_list;
use glebe_fabric::plan::Goal;
use glebe_fabric::survey::{self, survey_towards};
use glebe_fabric::traffic::{self, Verdict};
use glebe_fabric::{Equipment, Fabric, Switch};
use glebe_inventory::Diagnostic;

use super::apply::{Limits, author_of, perform};
use super::log::{self, Log};
use super::{Source, plan, recap};

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("limit", |limit| limit.hide(true).conflicts_with("host")))]
pub struct Args {
    /// The switch, by its name in the inventory
    host: String,
    #[command(flatten)]
    source: Source,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    log: log::Args,
    #[command(flatten)]
    limits: Limits,
}

pub async fn run(mut args: Args, drains: bool) -> Result<ExitCode> {
    args.source.limit = Some(args.host.clone());
    let inventory = args.source.load()?;
    let fabric = args.source.fabric(&inventory, Equipment::Asked)?;
    let switch = only_switch(&fabric, &format!("`{}`", args.host))?;
    let options = args.limits.options(author_of(&args.source))?;
    let goal = if drains { Goal::Drain(options.author.clone()) } else { Goal::Undrain };
    let log = Log::start(&args.log, &goal.kind().to_string());
    let surveys = survey_towards([(switch, goal)]).await;
    plan::print(&surveys, &log, args.json)?;

    let mut entries = recap::entries(&surveys, perform(&surveys, &fabric.others, &options, &log).await);
    for entry in entries.iter_mut().filter(|entry| drains && entry.report.outcome.is_success()) {
        let name = switch.host.name();
        log.say(&format!("{name}: asking its neighbours whether traffic has left"));
        let verdict = options.cancel.run_until_cancelled(ask(switch, &fabric, &args.limits)).await;
        let verdict = verdict.unwrap_or_else(|| unconfirmed(vec![Diagnostic::error("interrupted")]));
        if verdict.problems.iter().any(Diagnostic::is_error) {
            entry.status = recap::IN_USE;
            log.say(&format!("{name}: it stays drained, but is not known to be free of traffic"));
        } else if !verdict.confirmed.is_empty() {
            log.say(&format!("{name}: no traffic from {} passes through it", quoted_list(&verdict.confirmed)));
        }
        entry.report.problems.extend(verdict.problems);
    }
    recap::print(&entries, &log, args.json)?;
    let is_done = entries.iter().all(|entry| entry.report.outcome.is_success() && !entry.has_failed());
    Ok(if is_done { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The one switch that `selector` must come to.
pub fn only_switch<'a>(fabric: &'a Fabric<'a>, selector: &str) -> Result<&'a Switch<'a>> {
    let [switch] = &fabric.switches[..] else {
        bail!("{selector} must name one switch, and names {}", fabric.switches.len());
    };
    Ok(switch)
}

async fn ask(switch: &Switch<'_>, fabric: &Fabric<'_>, limits: &Limits) -> Verdict {
    match survey::read(switch.host).await {
        Ok((_, observed)) => traffic::has_left(&observed, &fabric.others, limits.verify_timeout).await,
        Err(trouble) => unconfirmed(trouble.problems().to_vec()),
    }
}

fn unconfirmed(problems: Vec<Diagnostic>) -> Verdict {
    Verdict { problems, ..Verdict::default() }
}
