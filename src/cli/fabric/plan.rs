//! `plan`, which is also the first half of `apply`.

use std::process::ExitCode;

use anyhow::Result;
use glebe_fabric::apply::{Outcome, Report, last_paths};
use glebe_fabric::survey::{Survey, survey};
use glebe_fabric::{Equipment, Fabric};
use glebe_inventory::Diagnostic;

use super::log::Log;
use super::recap::{self, Entry};
use super::{Source, diff, guests, log};
use crate::cli::DIFFERENCES;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub source: Source,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Exit with 2 if there are differences
    #[arg(long)]
    pub detailed_exitcode: bool,
    #[command(flatten)]
    pub log: log::Args,
}

impl Args {
    pub fn exit_code(&self, has_failed: bool, entries: &[Entry<'_>]) -> ExitCode {
        if has_failed {
            ExitCode::FAILURE
        } else if self.detailed_exitcode && entries.iter().any(|entry| entry.report.changed > 0) {
            ExitCode::from(DIFFERENCES)
        } else {
            ExitCode::SUCCESS
        }
    }
}

pub async fn run(args: Args, profile: Option<String>) -> Result<ExitCode> {
    let inventory = args.source.load()?;
    let fabric = args.source.fabric(&inventory, Equipment::Asked)?;
    let log = Log::start(&args.log, "plan");
    let surveys = show(&fabric, survey(&fabric.switches).await, &args, profile, &log).await?;
    conclude(&args, &fabric, &surveys, &log).await
}

/// Prints the recap of plans that are not carried out.
pub async fn conclude(args: &Args, fabric: &Fabric<'_>, surveys: &[Survey<'_>], log: &Log) -> Result<ExitCode> {
    let mut entries: Vec<_> = surveys.iter().map(foresee).collect();
    let switches: Vec<_> = fabric.switches.iter().chain(&fabric.others).collect();
    for (name, refusal) in last_paths(&surveys.iter().collect::<Vec<_>>(), &switches).await {
        let warning = refusal.hint().into_iter().fold(Diagnostic::warning(refusal.message()), Diagnostic::with_hint);
        let own = entries.iter_mut().filter(|entry| entry.survey.switch.host.name() == name);
        own.for_each(|entry| entry.report.problems.push(warning.clone()));
    }
    recap::print(&entries, log, args.json)?;
    Ok(args.exit_code(entries.iter().any(Entry::has_failed), &entries))
}

fn foresee<'a>(survey: &'a Survey<'a>) -> Entry<'a> {
    let mut report = Report::untouched(survey);
    let mut status = recap::status(report.outcome);
    if let (Outcome::Skipped, Ok(plan)) = (report.outcome, &survey.plan) {
        (report.outcome, report.changed, status) = (Outcome::Changed, plan.steps.len(), "differs");
    }
    Entry { survey, report, status }
}

/// Marks the VMs that the plans would cut off, and prints them.
pub async fn show<'a>(
    fabric: &'a Fabric<'a>,
    mut surveys: Vec<Survey<'a>>,
    args: &Args,
    profile: Option<String>,
    log: &Log,
) -> Result<Vec<Survey<'a>>> {
    guests::mark(fabric, &mut surveys, &args.source, profile, log).await;
    print(&surveys, log, args.json)?;
    Ok(surveys)
}

/// Prints the diffs and the problems.
pub fn print(surveys: &[Survey<'_>], log: &Log, json: bool) -> Result<()> {
    for survey in surveys {
        let name = survey.switch.host.name();
        match &survey.plan {
            Ok(plan) => {
                if !plan.steps.is_empty() {
                    log.show(&diff::text(name, plan), json)?;
                }
                plan.warnings.iter().for_each(|warning| log.problem(name, warning));
            }
            Err(trouble) => trouble.problems().iter().for_each(|problem| log.problem(name, problem)),
        }
    }
    Ok(())
}
