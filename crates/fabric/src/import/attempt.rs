//! Tries one draft: completes it with the escape hatches, and hands its text to the real reader, checks and planner.

use std::path::Path;

use glebe_inventory::{Diagnostic, Inventory};

use super::draft::Draft;
use super::leftovers;
use super::snapshot::Snapshot;
use super::yaml::Document;
use crate::check;
use crate::image::Image;
use crate::intent::Intent;
use crate::plan::{Action, Plan, plan};

/// A draft that fits its switch.
pub struct Fit {
    pub document: Document,
    pub intent: Intent,
    /// At most, it stores what is running already.
    pub plan: Plan,
    pub warnings: Vec<Diagnostic>,
}

/// Why a draft does not fit.
pub enum Misfit {
    /// Errors, most of which point at a line of the draft, or changes that a plan would make.
    Problems(Vec<Diagnostic>),
    /// A section renders this line, which FRR does not run. No escape hatch takes a line away.
    Renders { section: &'static str, line: String },
}

pub fn attempt(switch: &Snapshot<'_>, draft: &Draft) -> Result<Fit, Misfit> {
    let (observed, mut warnings) = (switch.observed, Vec::new());
    let typed = read(switch, &draft.variables.document())?;
    let running = observed.routing.as_ref().map(|routing| &routing.config).filter(|_| draft.manages_frr);
    let frr_extra = running.map(|running| leftovers::frr(&typed, running, &observed.db)).transpose()?.flatten();
    let config_db_extra = leftovers::config_db(&typed, switch.image(), &observed.db, &mut warnings);

    let whole = draft.variables.clone().with("config_db_extra", config_db_extra).with("frr_extra", frr_extra);
    let document = whole.document();
    let intent = read(switch, &document)?;
    let plan = plan(&intent, None, observed).map_err(errors)?;
    let steps = plan.steps.iter().filter(|step| !matches!(step.action, Action::Save | Action::WriteFrr(_)));
    let changes = steps.flat_map(|step| &step.changes);
    let changes: Vec<_> = changes.map(|change| Diagnostic::error(format!("a plan would show `{change}`"))).collect();
    if changes.is_empty() { Ok(Fit { document, intent, plan, warnings }) } else { Err(Misfit::Problems(changes)) }
}

/// Reads a document as `validate` will.
fn read(switch: &Snapshot<'_>, document: &Document) -> Result<Intent, Misfit> {
    let inventory = Inventory::of_host("switch", Path::new(switch.name), &document.text);
    let inventory = inventory.map_err(|problem| errors(vec![problem]))?;
    let mut problems = Vec::new();
    let intent = inventory.host("switch").map(|host| Intent::read(host, &mut problems));
    if let Some(intent) = &intent {
        problems.extend(check::within(intent));
        problems.extend(check::against_image(intent, Image::of(intent.release())));
        problems.extend(check::against_ports(intent, &switch.observed.db));
    }
    intent.filter(|_| !problems.iter().any(Diagnostic::is_error)).ok_or_else(|| errors(problems))
}

fn errors(problems: Vec<Diagnostic>) -> Misfit {
    Misfit::Problems(problems.into_iter().filter(Diagnostic::is_error).collect())
}
