//! Plans and applies an inventory's switches, on a thread of its own, since reading an inventory blocks.
//!
//! Invariant: whatever leaves here has been masked by the fabric's planner or executor.

use std::path::PathBuf;

use glebe_cabling::{Connection, connections, is_same_inventory, mark_removals, unmarked};
use glebe_core::text::capitalised;
use glebe_core::{Error, Impact};
use glebe_fabric::apply::{Options, Outcome, Report, Watcher, apply};
use glebe_fabric::plan::Change;
use glebe_fabric::survey::{Survey, survey};
use glebe_fabric::{Equipment, Fabric, Selection, Switch};
use glebe_inventory::{Diagnostic as Problem, Inventory};
use glebe_tfplugin::{Context, Diagnostic, Diagnostics, Path, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::provider::{Glebe, reading};

/// Which switches of which inventory.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Source {
    pub inventory: PathBuf,
    pub group: Option<String>,
    pub limit: Option<String>,
    pub vault_password_file: Option<PathBuf>,
    #[serde(default)]
    pub vault_ids: Vec<String>,
}

/// What it takes to make them match.
#[derive(Serialize, Deserialize)]
pub(super) struct Difference {
    pub source: Source,
    pub switches: Vec<String>,
    pub live: Vec<String>,
    pub disruptive: Vec<String>,
}

/// A resource shows no progress.
struct Unwatched;

impl Watcher for Unwatched {
    fn report(&self, _: &str, _: &str) {}
}

fn diagnose(switch: Option<&str>, problem: &Problem) -> Diagnostic {
    let summary =
        switch.map_or_else(|| capitalised(problem.message()), |name| format!("Switch `{name}`: {}", problem.message()));
    let rendered = problem.render(false);
    let detail = rendered.split_once('\n').map_or("", |(_, rest)| rest).trim_end();
    let diagnostic =
        if problem.is_error() { Diagnostic::error(summary, detail) } else { Diagnostic::warning(summary, detail) };
    diagnostic.at(Path::root("inventory"))
}

fn sentence(switch: &str, change: &Change) -> String {
    format!("{switch}: {change}")
}

fn changes<'a>(surveys: &'a [Survey<'a>]) -> impl Iterator<Item = (&'a str, &'a Change)> {
    surveys.iter().flat_map(|survey| {
        survey.plan.iter().flat_map(|plan| plan.changes()).map(|change| (survey.switch.host.name(), change))
    })
}

fn names(surveys: &[Survey<'_>]) -> Vec<String> {
    surveys.iter().map(|survey| survey.switch.host.name().to_owned()).collect()
}

fn problems_of(survey: &Survey<'_>) -> Vec<Diagnostic> {
    let problems = match &survey.plan {
        Ok(plan) => [plan.warnings.clone(), Report::untouched(survey).problems].concat(),
        Err(trouble) => trouble.problems().to_vec(),
    };
    problems.iter().map(|problem| diagnose(Some(survey.switch.host.name()), problem)).collect()
}

fn interrupted() -> Diagnostic {
    Diagnostic::error("Interrupted", "No switch was changed.")
}

/// The fabric's thread asks for the VMs by sending where they should go.
type Question = oneshot::Sender<Option<Vec<Connection>>>;

/// The site stays on the provider's thread. If it is not tied to `inventory`, it has no VMs there.
async fn answer(cx: &Context<Glebe>, inventory: PathBuf, question: oneshot::Receiver<Question>) {
    let Ok(reply) = question.await else { return };
    let warn = |error: Error| cx.warn(Diagnostic::warning("Cannot ask which VMs use the VLANs that go", error.chain()));
    let found = match cx.provider().cabled_site().filter(|(_, tied)| is_same_inventory(tied, &inventory)) {
        Some((site, _)) => connections(site, &reading(cx)).await.map_err(warn).ok(),
        None => Some(Vec::new()),
    };
    reply.send(found).ok();
}

impl Source {
    fn load(&self) -> Result<Inventory> {
        let options = glebe_inventory::Options {
            vault_ids: self.vault_ids.clone(),
            vault_password_files: self.vault_password_file.iter().cloned().collect(),
            prompt: None,
        };
        Inventory::load(&self.inventory, &options)
            .map_err(|problems| problems.iter().map(|problem| diagnose(None, problem)).collect())
    }

    /// Lends `work` every switch, read and planned, unless one cannot be.
    async fn with_surveys<T: Send + 'static>(
        self,
        cx: &Context<Glebe>,
        work: impl AsyncFnOnce(&[Survey<'_>], &[Switch<'_>], &mut Diagnostics) -> T + Send + 'static,
    ) -> Result<T> {
        let ((ask, question), stop) = (oneshot::channel(), cx.stop().clone());
        let answering = answer(cx, self.inventory.clone(), question);
        let task = async move || {
            let inventory = self.load()?;
            let selection = Selection { group: self.group.as_deref(), limit: self.limit.as_deref() };
            let fabric =
                Fabric::select(&inventory, selection, Equipment::Asked).map_err(|problem| diagnose(None, &problem))?;
            let mut said: Diagnostics = fabric.problems.iter().map(|problem| diagnose(None, problem)).collect();
            let switches = if said.has_errors() { &[] } else { fabric.switches.as_slice() };
            let mut surveys = stop.run_until_cancelled(survey(switches)).await.ok_or_else(interrupted)?;
            said.extend(surveys.iter().flat_map(problems_of));
            if said.has_errors() {
                return Err(said);
            }
            let asking = async || {
                let (reply, found) = oneshot::channel();
                ask.send(reply).ok()?;
                found.await.ok()?
            };
            mark_removals(&fabric, &mut surveys, asking).await;
            if stop.is_cancelled() {
                return Err(interrupted().into());
            }
            let outcome = work(&surveys, &fabric.others, &mut said).await;
            if said.has_errors() { Err(said) } else { Ok((outcome, said)) }
        };
        let broken = |cause: String| Diagnostics::from(Diagnostic::error("Cannot work on the fabric", cause));
        let thread = move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| runtime.block_on(task()))
        };
        let (ended, ()) = tokio::join!(tokio::task::spawn_blocking(thread), answering);
        let (outcome, warnings) =
            ended.map_err(|error| broken(error.to_string()))?.map_err(|error| broken(error.to_string()))??;
        warnings.into_iter().for_each(|warning| cx.warn(warning));
        Ok(outcome)
    }

    /// Reads and plans, and writes nothing.
    pub(super) async fn compare(self, cx: &Context<Glebe>) -> Result<Difference> {
        let source = self.clone();
        let describe = async move |surveys: &[Survey<'_>], _: &[Switch<'_>], _: &mut Diagnostics| {
            let sentences = |is_live: bool| {
                let chosen = changes(surveys).filter(|(_, change)| (change.impact < Impact::Disruptive) == is_live);
                chosen.map(|(switch, change)| sentence(switch, change)).collect()
            };
            Difference { source, switches: names(surveys), live: sentences(true), disruptive: sentences(false) }
        };
        self.with_surveys(cx, describe).await
    }

    /// Makes the changes, unless one is not among those that were announced. Returns the switches' names.
    pub(super) async fn apply(
        self,
        cx: &Context<Glebe>,
        options: Options,
        live: Vec<String>,
        disruptive: Vec<String>,
    ) -> Result<Vec<String>> {
        let options = Options { author: glebe_fabric::apply::author(Some(&self.inventory)), ..options };
        let applying = self.with_surveys(cx, async move |surveys, others, said| {
            let is_announced = |(switch, change): &(&str, &Change)| {
                let text = sentence(switch, change);
                // The same run may have moved or deleted VMs that the plan names.
                disruptive.iter().any(|known| unmarked(known) == unmarked(&text))
                    || (change.impact < Impact::Disruptive && live.contains(&text))
            };
            match changes(surveys).find(|change| !is_announced(change)) {
                Some((switch, change)) => {
                    let summary =
                        "The inventory, a switch or a VM changed after the plan was made, so nothing was applied";
                    said.push(Diagnostic::error(
                        summary,
                        format!("The plan lacks this:\n  {}\nPlan again.", sentence(switch, change)),
                    ));
                }
                None => said.extend(recap(surveys, apply(surveys, others, &options, &Unwatched).await, &options)),
            }
            names(surveys)
        });
        applying.await
    }
}

fn recap(surveys: &[Survey<'_>], reports: Vec<Report>, options: &Options) -> Vec<Diagnostic> {
    let named = || surveys.iter().map(|survey| survey.switch.host.name()).zip(&reports);
    let mut said: Vec<_> =
        named().flat_map(|(name, report)| report.problems.iter().map(move |it| diagnose(Some(name), it))).collect();
    if reports.iter().any(|report| !report.outcome.is_success()) {
        let line = |(name, report): (&str, &Report)| {
            format!("  {name}: {}", serde_json::json!(report.outcome).as_str().unwrap_or_default())
        };
        let lines: Vec<_> = named().filter(|(_, report)| report.outcome != Outcome::Ok).map(line).collect();
        let cause = if options.cancel.is_cancelled() { "Interrupted, so the" } else { "The" };
        said.push(
            Diagnostic::error(format!("{cause} fabric does not match its inventory"), lines.join("\n"))
                .at(Path::root("inventory")),
        );
    }
    said
}
