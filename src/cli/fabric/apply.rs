//! `apply`: shows the plan, gets permission for what is disruptive, and carries it out.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use glebe_core::text::quoted_list;
use glebe_core::{Error, Impact};
use glebe_fabric::Equipment;
use glebe_fabric::apply::{Options, Outcome, Report, apply, holder, time_limit};
use glebe_fabric::survey::Survey;

use super::log::Log;
use super::plan;
use super::recap::{self, Entry};
use crate::cli::{cancel_on_interrupt, terminal};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    plan: plan::Args,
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
    /// How long a switch waits for word from Glebe before it rolls back
    #[arg(long, default_value = Options::LEASE, value_name = "TIME", value_parser = time_limit)]
    rollback_after: Duration,
    /// How long a changed switch may take to accept a new connection and bring its peerings back
    #[arg(long, default_value = Options::VERIFY_TIMEOUT, value_name = "TIME", value_parser = time_limit)]
    verify_timeout: Duration,
    /// How long one of SONiC's commands may run
    #[arg(long, default_value = Options::COMMAND_TIMEOUT, value_name = "TIME", value_parser = time_limit)]
    command_timeout: Duration,
}

pub async fn run(args: Args, profile: Option<String>) -> Result<ExitCode> {
    let (source, json) = (&args.plan.source, args.plan.json);
    let inventory = source.load()?;
    let fabric = source.fabric(&inventory, Equipment::Asked)?;
    let log = Log::start(&args.plan.log, "apply");
    let surveys = plan::show(&fabric, &args.plan, profile, &log).await?;

    let permission = get_permission(&args, &surveys);
    let reports = if permission.is_ok() {
        let options = Options {
            batch: args.batch.get(),
            lease: args.rollback_after,
            verify_timeout: args.verify_timeout,
            command_timeout: args.command_timeout,
            peers_that_may_drop: args.allow_peer_down.clone(),
            last_paths: args.allow_last_path.clone(),
            holder: holder(),
            cancel: cancel_on_interrupt()?,
        };
        let tell_of_interrupt = async {
            options.cancel.cancelled().await;
            log.say("Interrupted: rolling back after the running commands. Ctrl-C again leaves that to the switches.");
            std::future::pending().await
        };
        tokio::select! {
            reports = apply(&surveys, &fabric.others, &options, &log) => reports,
            reports = tell_of_interrupt => reports,
        }
    } else {
        surveys.iter().map(Report::untouched).collect()
    };
    let entry = |(survey, report): (_, Report)| Entry { survey, status: recap::status(report.outcome), report };
    let entries: Vec<_> = surveys.iter().zip(reports).map(entry).collect();
    recap::print(&entries, &log, json)?;
    permission.inspect_err(|refusal| log.keep(&format!("error: {refusal:#}")))?;
    Ok(args.plan.exit_code(entries.iter().any(|entry| !entry.report.outcome.is_success()), &entries))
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
