//! Plans and applies an inventory's switches, on a thread of its own, since reading an inventory blocks.
//!
//! Invariant: whatever leaves here has been masked by the fabric's planner or executor.

use std::path::PathBuf;

use glebe_cabling::{Cabling, connections, removed_vlan};
use glebe_core::{Error, Impact, Run};
use glebe_fabric::apply::{Options, Outcome, Report, Watcher, apply};
use glebe_fabric::plan::Change;
use glebe_fabric::survey::{Survey, survey};
use glebe_fabric::{Equipment, Fabric};
use glebe_inventory::{Diagnostic as Problem, Inventory};
use glebe_tfplugin::{Context, Diagnostic, Diagnostics, Path, Result};
use serde::{Deserialize, Serialize};

use crate::provider::{Glebe, reading};
use crate::report::capitalised;

/// Which switches of which inventory.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Source {
    pub inventory: PathBuf,
    pub limit: Option<String>,
    pub vault_password_file: Option<PathBuf>,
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

fn problems_of(survey: &Survey<'_>) -> Vec<Diagnostic> {
    let problems = match &survey.plan {
        Ok(plan) => [plan.warnings.clone(), Report::untouched(survey).problems].concat(),
        Err(trouble) => trouble.problems().to_vec(),
    };
    problems.iter().map(|problem| diagnose(Some(survey.switch.host.name()), problem)).collect()
}

impl Source {
    /// Lends `work` every switch, read and planned, unless one cannot be. Returns the warnings too.
    async fn with_surveys<T: Send + 'static>(
        self,
        work: impl AsyncFnOnce(&[Survey<'_>], &mut Diagnostics) -> T + Send + 'static,
    ) -> Result<(T, Diagnostics)> {
        let task = async move || {
            let vault_password_file =
                self.vault_password_file.or(glebe_inventory::Options::of_environment().vault_password_file);
            let all =
                |problems: &[Problem]| problems.iter().map(|problem| diagnose(None, problem)).collect::<Diagnostics>();
            let inventory = Inventory::load(&self.inventory, &glebe_inventory::Options { vault_password_file })
                .map_err(|it| all(&it))?;
            let fabric =
                Fabric::read(&inventory, self.limit.as_deref(), Equipment::Asked).map_err(|problem| all(&[problem]))?;
            let mut said = all(&fabric.problems);
            let surveys = if said.has_errors() { Vec::new() } else { survey(&fabric.switches).await };
            said.extend(surveys.iter().flat_map(problems_of));
            if said.has_errors() {
                return Err(said);
            }
            let outcome = work(&surveys, &mut said).await;
            if said.has_errors() { Err(said) } else { Ok((outcome, said)) }
        };
        let broken = |cause: String| Diagnostics::from(Diagnostic::error("Cannot work on the fabric", cause));
        let thread = move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| runtime.block_on(task()))
        };
        tokio::task::spawn_blocking(thread)
            .await
            .map_err(|error| broken(error.to_string()))?
            .map_err(|error| broken(error.to_string()))?
    }

    /// Reads and plans. It writes nothing, so an interrupt abandons it.
    pub(super) async fn compare(self, cx: &Context<Glebe>) -> Result<Difference> {
        let reading_all = self.clone().with_surveys(async |surveys, _| {
            let switches = surveys.iter().map(|survey| survey.switch.host.name().to_owned()).collect();
            let changes: Vec<_> =
                changes(surveys).map(|(switch, change)| (switch.to_owned(), change.clone())).collect();
            (switches, changes, Cabling::of(surveys.iter().map(|survey| survey.switch)))
        });
        let interrupted = || Diagnostic::error("Interrupted", "No switch was changed.");
        let ((switches, mut changes, cabling), warnings) =
            cx.stop().run_until_cancelled(reading_all).await.ok_or_else(interrupted)??;
        warnings.into_iter().for_each(|warning| cx.warn(warning));
        self.mark_guests(cx, &reading(cx), &cabling, &mut changes).await;
        let sentences = |is_live: bool| {
            let chosen = changes.iter().filter(|(_, change)| (change.impact < Impact::Disruptive) == is_live);
            chosen.map(|(switch, change)| sentence(switch, change)).collect()
        };
        Ok(Difference { live: sentences(true), disruptive: sentences(false), source: self, switches })
    }

    async fn mark_guests(&self, cx: &Context<Glebe>, run: &Run, cabling: &Cabling, changes: &mut [(String, Change)]) {
        let tied = cx
            .provider()
            .cabled_site()
            .filter(|(_, inventory)| glebe_cabling::is_same_inventory(inventory, &self.inventory));
        let Some((site, _)) = tied.filter(|_| changes.iter().any(|(_, change)| removed_vlan(change).is_some())) else {
            return;
        };
        let warn =
            |error: Error| cx.warn(Diagnostic::warning("Cannot ask which VMs use the VLANs that go", error.chain()));
        let found = connections(site, run).await.map_err(warn).ok();
        changes.iter_mut().for_each(|(switch, change)| cabling.mark_removal(switch, change, found.as_deref()));
    }

    /// Makes the changes, unless one is not among those that were announced. Returns the switches' names.
    pub(super) async fn apply(
        self,
        cx: &Context<Glebe>,
        options: Options,
        live: Vec<String>,
        disruptive: Vec<String>,
    ) -> Result<Vec<String>> {
        let applying = self.with_surveys(async move |surveys, said| {
            let is_announced = |(switch, change): &(&str, &Change)| {
                let text = sentence(switch, change);
                // The plan may have added which VMs it cuts off.
                let is_marked = |known: &String| {
                    known.strip_prefix(&text).is_some_and(|rest| rest.is_empty() || rest.starts_with([';', ' ']))
                };
                disruptive.iter().any(is_marked) || (change.impact < Impact::Disruptive && live.contains(&text))
            };
            match changes(surveys).find(|change| !is_announced(change)) {
                Some((switch, change)) => {
                    let summary = "The inventory or a switch changed after the plan was made, so nothing was applied";
                    said.push(Diagnostic::error(
                        summary,
                        format!("The plan lacks this:\n  {}\nPlan again.", sentence(switch, change)),
                    ));
                }
                None => said.extend(recap(surveys, apply(surveys, &options, &Unwatched).await)),
            }
            surveys.iter().map(|survey| survey.switch.host.name().to_owned()).collect()
        });
        let (switches, warnings) = applying.await?;
        warnings.into_iter().for_each(|warning| cx.warn(warning));
        Ok(switches)
    }
}

fn recap(surveys: &[Survey<'_>], reports: Vec<Report>) -> Vec<Diagnostic> {
    let named = || surveys.iter().map(|survey| survey.switch.host.name()).zip(&reports);
    let mut said: Vec<_> =
        named().flat_map(|(name, report)| report.problems.iter().map(move |it| diagnose(Some(name), it))).collect();
    if reports.iter().any(|report| !report.outcome.is_success()) {
        let line = |(name, report): (&str, &Report)| {
            format!("  {name}: {}", serde_json::json!(report.outcome).as_str().unwrap_or_default())
        };
        let lines: Vec<_> = named().filter(|(_, report)| report.outcome != Outcome::Ok).map(line).collect();
        said.push(
            Diagnostic::error("The fabric does not match its inventory", lines.join("\n")).at(Path::root("inventory")),
        );
    }
    said
}
