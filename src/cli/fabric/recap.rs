//! How a plan or an apply ended for each switch.

use anyhow::Result;
use console::style;
use glebe_fabric::apply::{Outcome, Report};
use glebe_fabric::survey::Survey;
use serde_json::{Value, json};

use super::diff;
use super::log::Log;
use crate::cli::terminal::{self, one_line};

/// The status of a switch that is drained, and may still carry traffic.
pub const IN_USE: &str = "in_use";

/// One line of the recap.
pub struct Entry<'a> {
    pub survey: &'a Survey<'a>,
    pub report: Report,
    /// A word for the outcome.
    pub status: &'static str,
}

pub fn status(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Ok => "ok",
        Outcome::Changed => "changed",
        Outcome::Skipped => "skipped",
        Outcome::Unreachable => "unreachable",
        Outcome::Failed => "failed",
        Outcome::RolledBack => "rolled_back",
        Outcome::Stranded => "stranded",
        Outcome::Unknown => "unknown",
    }
}

/// Pairs each survey with its report.
pub fn entries<'a>(surveys: &'a [Survey<'a>], reports: Vec<Report>) -> Vec<Entry<'a>> {
    let entry = |(survey, report): (_, Report)| Entry { survey, status: status(report.outcome), report };
    surveys.iter().zip(reports).map(entry).collect()
}

impl Entry<'_> {
    pub fn has_failed(&self) -> bool {
        self.status == IN_USE || (!self.report.outcome.is_success() && self.report.outcome != Outcome::Skipped)
    }

    fn line(&self, width: usize) -> String {
        let (outcome, name) = (self.report.outcome, one_line(self.survey.switch.host.name()));
        let (ok, failed) = (u8::from(outcome.is_success() && !self.has_failed()), u8::from(self.has_failed()));
        let line =
            style(format!("{name:width$} : ok={ok} changed={} failed={failed}  {}", self.report.changed, self.status));
        match outcome {
            _ if self.has_failed() => line.red(),
            Outcome::Ok => line.green(),
            _ => line.yellow(),
        }
        .to_string()
    }

    fn json(&self) -> Value {
        let plan = self.survey.plan.as_ref();
        let planned = plan.map_or_else(|trouble| trouble.problems(), |plan| &plan.warnings);
        json!({
            "name": self.survey.switch.host.name(),
            "status": self.status,
            "changed": self.report.changed,
            "failed": self.has_failed(),
            "impact": plan.ok().and_then(|plan| plan.impact()).map(|impact| impact.to_string()),
            "steps": plan.map(diff::json).unwrap_or_default(),
            "problems": planned.iter().chain(&self.report.problems).collect::<Vec<_>>(),
        })
    }
}

/// Prints what went wrong, and then the recap or the JSON.
pub fn print(entries: &[Entry<'_>], log: &Log, json: bool) -> Result<()> {
    for entry in entries {
        entry.report.problems.iter().for_each(|problem| log.problem(entry.survey.switch.host.name(), problem));
    }
    let width = entries.iter().map(|entry| entry.survey.switch.host.name().chars().count()).max().unwrap_or(0);
    let lines: Vec<_> = entries.iter().map(|entry| entry.line(width)).collect();
    log.show(&format!("{}\n{}", style("RECAP").bold(), lines.join("\n")), json)?;
    if let Some(path) = log.path() {
        terminal::say(&format!("Log: {}", path.display()));
    }
    if json {
        terminal::print_json(
            &json!({"switches": entries.iter().map(Entry::json).collect::<Vec<_>>(), "log": log.path()}),
        )?;
    }
    Ok(())
}
