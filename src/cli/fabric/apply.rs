//! `apply`: shows the plan, gets permission for what is disruptive, and carries it out.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use glebe_core::text::quoted_list;
use glebe_core::{Error, Impact};
use glebe_fabric::apply::{Options, Outcome, Report, apply, author, time_limit};
use glebe_fabric::record::Author;
use glebe_fabric::survey::{Survey, survey};
use glebe_fabric::{Equipment, Switch};

use super::log::Log;
use super::{Source, plan, recap};
use crate::cli::{cancel_on_interrupt, terminal};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub plan: plan::Args,
    /// Allow steps that interrupt traffic or touch the management port
    #[arg(long)]
    allow_disruptive: bool,
    /// Do not ask before disruptive steps
    #[arg(short, long)]
    yes: bool,
    /// Do not wait for the peering with this address or interface, or `all`, as when both of its ends must change
    #[arg(long, value_name = "NEIGHBOR", value_delimiter = ',', requires = "allow_disruptive")]
    allow_peer_down: Vec<String>,
    /// Disrupt this switch even if it is the last working path of a leaf or a server
    #[arg(long, value_name = "HOST", value_delimiter = ',', requires = "allow_disruptive")]
    allow_last_path: Vec<String>,
    /// How many leaves change at a time, after the first
    #[arg(long, default_value = Options::BATCH, value_name = "N")]
    batch: NonZeroUsize,
    #[command(flatten)]
    limits: Limits,
}

/// The time limits of any change.
#[derive(clap::Args)]
#[group(skip)]
pub struct Limits {
    /// How long a switch waits for word from Glebe before it rolls back
    #[arg(long, default_value = Options::LEASE, value_name = "TIME", value_parser = time_limit)]
    rollback_after: Duration,
    /// How long a changed switch may take to accept a new connection and bring its peerings back
    #[arg(long, default_value = Options::VERIFY_TIMEOUT, value_name = "TIME", value_parser = time_limit)]
    pub verify_timeout: Duration,
    /// How long one of SONiC's commands may run
    #[arg(long, default_value = Options::COMMAND_TIMEOUT, value_name = "TIME", value_parser = time_limit)]
    command_timeout: Duration,
}

impl Limits {
    /// The options of a run that changes one switch at a time and excuses no peering.
    pub fn options(&self, author: Author) -> Result<Options> {
        Ok(Options {
            batch: 1,
            lease: self.rollback_after,
            verify_timeout: self.verify_timeout,
            command_timeout: self.command_timeout,
            peers_that_may_drop: Vec::new(),
            last_paths: Vec::new(),
            author,
            cancel: cancel_on_interrupt()?,
        })
    }
}

pub async fn run(args: Args, profile: Option<String>) -> Result<ExitCode> {
    let source = &args.plan.source;
    let inventory = source.load()?;
    let fabric = source.fabric(&inventory, Equipment::Asked)?;
    let log = Log::start(&args.plan.log, "apply");
    let surveys = plan::show(&fabric, survey(&fabric.switches).await, &args.plan, profile, &log).await?;
    carry_out(&args, &surveys, &fabric.others, &log).await
}

/// Gets permission for plans that have been shown, applies them, and prints the recap.
pub async fn carry_out(args: &Args, surveys: &[Survey<'_>], others: &[Switch<'_>], log: &Log) -> Result<ExitCode> {
    let permission = get_permission(args, surveys);
    let reports = if permission.is_ok() {
        let options = Options {
            batch: args.batch.get(),
            peers_that_may_drop: args.allow_peer_down.clone(),
            last_paths: args.allow_last_path.clone(),
            ..args.limits.options(author_of(&args.plan.source))?
        };
        perform(surveys, others, &options, log).await
    } else {
        surveys.iter().map(Report::untouched).collect()
    };
    let entries = recap::entries(surveys, reports);
    recap::print(&entries, log, args.plan.json)?;
    permission.inspect_err(|refusal| log.keep(&format!("error: {refusal:#}")))?;
    Ok(args.plan.exit_code(entries.iter().any(|entry| !entry.report.outcome.is_success()), &entries))
}

/// Who is running, and from which commit of the inventory that wins.
pub fn author_of(source: &Source) -> Author {
    author(source.paths().last().map(AsRef::as_ref))
}

/// Applies the plans, and says so if it is interrupted.
pub async fn perform(surveys: &[Survey<'_>], others: &[Switch<'_>], options: &Options, log: &Log) -> Vec<Report> {
    let tell_of_interrupt = async {
        options.cancel.cancelled().await;
        log.say("Interrupted: rolling back after the running commands. Ctrl-C again leaves that to the switches.");
        std::future::pending().await
    };
    tokio::select! {
        reports = apply(surveys, others, options, log) => reports,
        reports = tell_of_interrupt => reports,
    }
}

fn get_permission(args: &Args, surveys: &[Survey<'_>]) -> Result<()> {
    let is_disrupted =
        |survey: &&Survey<'_>| survey.plan.as_ref().is_ok_and(|plan| plan.impact() >= Some(Impact::Disruptive));
    let names: Vec<_> = surveys.iter().filter(is_disrupted).map(|survey| survey.switch.host.name()).collect();
    let is_refused_anyway = surveys.iter().any(|survey| Report::untouched(survey).outcome == Outcome::Failed);
    if names.is_empty() || is_refused_anyway {
        return Ok(());
    }
    let names = quoted_list(names);
    if !args.allow_disruptive {
        let refusal = Error::refused(format!("nothing was changed, because the plan is disruptive on {names}"));
        return Err(refusal.with_hint("Pass --allow-disruptive to go ahead.").into());
    }
    if args.yes { Ok(()) } else { terminal::confirm(&format!("Interrupt traffic on {names}?")) }
}
