//! Carries out plans: one switch first, then batches, until the first failure.

mod author;
mod checkpoint;
mod losses;
mod options;
mod order;
mod paths;
mod peerings;
mod switch;
mod verify;

use futures_util::future::join_all;
use glebe_core::Impact;
use glebe_inventory::Diagnostic;
use serde::Serialize;

pub use self::author::author;
pub use self::options::{Options, time_limit};
use self::order::Pending;
pub use self::paths::last_paths;
use crate::fabric::Switch;
use crate::observed::RunState;
use crate::survey::{Survey, Trouble};

/// Told what happens to each switch. Nothing that it hears holds a secret.
pub trait Watcher: Sync {
    /// The switch `host` is now doing this.
    fn report(&self, host: &str, activity: &str);
}

/// How an apply ended for one switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It was as it should be.
    Ok,
    /// It was changed, verified and saved.
    Changed,
    /// It was left alone because of another switch.
    Skipped,
    /// It could not be reached, and is unchanged.
    Unreachable,
    /// It failed before anything was changed.
    Failed,
    /// It failed, and is as it was.
    RolledBack,
    /// It failed, and so did the rollback.
    Stranded,
    /// It went silent. Unless it had been told to commit, it rolls back by itself.
    Unknown,
}

impl Outcome {
    /// Whether the switch is as it should be.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Ok | Self::Changed)
    }
}

/// What became of one switch.
#[derive(Clone, Debug)]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// How many steps took effect.
    pub changed: usize,
    /// Errors and warnings beyond those of its plan.
    pub problems: Vec<Diagnostic>,
}

impl Report {
    fn new(outcome: Outcome, problems: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self { outcome, changed: 0, problems: problems.into_iter().collect() }
    }

    /// The report of a switch that no apply has touched.
    pub fn untouched(survey: &Survey<'_>) -> Self {
        let last_run = survey.observed.as_ref().and_then(|observed| observed.last_run.as_ref());
        match (&survey.plan, last_run.filter(|run| run.state == RunState::Armed)) {
            (Err(Trouble::Unreachable(_)), _) => Self::new(Outcome::Unreachable, None),
            (Err(Trouble::Failed(_)), _) => Self::new(Outcome::Failed, None),
            // What was read may yet be rolled back.
            (Ok(_), Some(run)) => Self::new(Outcome::Failed, [switch::taken_by(&run.holder)]),
            (Ok(plan), None) => Self::new(if plan.steps.is_empty() { Outcome::Ok } else { Outcome::Skipped }, None),
        }
    }
}

/// Applies the plans, and returns a report for each survey. The caller has seen to permission for disruptive steps.
///
/// A switch whose plan was refused stops everything. One that is unreachable stops only disruptive plans, since it may
/// be the very switch that their traffic would move to.
/// `others` are the switches that a limit leaves out.
pub async fn apply(
    surveys: &[Survey<'_>],
    others: &[Switch<'_>],
    options: &Options,
    watcher: &dyn Watcher,
) -> Vec<Report> {
    let mut reports: Vec<_> = surveys.iter().map(Report::untouched).collect();
    if reports.iter().any(|report| report.outcome == Outcome::Failed) {
        return reports;
    }
    let has_unreachable = reports.iter().any(|report| report.outcome == Outcome::Unreachable);
    let mut pending = Vec::new();
    for (index, survey) in surveys.iter().enumerate() {
        let Some(plan) = survey.plan.as_ref().ok().filter(|plan| !plan.steps.is_empty()) else { continue };
        if has_unreachable && plan.impact() >= Some(Impact::Disruptive) {
            let warning = Diagnostic::warning("disruptive changes wait while another switch is unreachable");
            reports[index].problems.push(warning.with_hint("To go ahead, leave that switch out with `-l '!NAME'`."));
        } else {
            pending.push(Pending::of(index, &survey.switch.intent, plan.changes_management()));
        }
    }
    let fabric: Vec<_> = surveys.iter().map(|survey| survey.switch).chain(others).collect();
    let is_refused = async |indices: &[usize], reports: &mut [Report]| {
        let name = |index: &usize| surveys[*index].switch.host.name();
        let guarded = indices.iter().filter(|index| !options.last_paths.iter().any(|allowed| allowed == name(index)));
        let refusals = last_paths(&guarded.map(|index| &surveys[*index]).collect::<Vec<_>>(), &fabric).await;
        for (switch, refusal) in &refusals {
            for index in indices.iter().filter(|index| name(index) == *switch) {
                reports[*index] = Report::new(Outcome::Failed, [refusal.clone()]);
            }
        }
        !refusals.is_empty()
    };
    if is_refused(&pending.iter().map(|switch| switch.index).collect::<Vec<_>>(), &mut reports).await {
        return reports;
    }
    let mut is_calm = true;
    for (number, wave) in order::waves(&pending, options.batch).into_iter().enumerate() {
        // A path may have gone meanwhile, perhaps through this very run.
        if options.cancel.is_cancelled() || (number > 0 && is_refused(&wave, &mut reports).await) {
            break;
        }
        is_calm &=
            wave.iter().flat_map(|index| &surveys[*index].plan).all(|plan| plan.impact() < Some(Impact::Disruptive));
        let done = join_all(wave.iter().map(|index| switch::apply(&surveys[*index], is_calm, options, watcher))).await;
        let has_failure = done.iter().any(|report| !report.outcome.is_success());
        for (index, report) in wave.into_iter().zip(done) {
            reports[index] = report;
        }
        if has_failure {
            break;
        }
    }
    reports
}
