//! Tries one draft: completes it with the escape hatches, and hands its text to the real reader, checks and planner.

use std::path::Path;

use glebe_inventory::{Diagnostic, Inventory};

use super::draft::Draft;
use super::snapshot::Snapshot;
use super::yaml::Document;
use super::{leftovers, surplus};
use crate::check;
use crate::image::Image;
use crate::intent::{Implied, Intent};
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
    /// `bgp` writes this unasked, and FRR does not run it.
    Implies(Implied),
}

pub fn attempt(switch: &Snapshot<'_>, draft: &Draft) -> Result<Fit, Misfit> {
    let (observed, mut warnings) = (switch.observed, Vec::new());
    let typed = read(switch, &draft.variables.document())?;
    let running = observed.routing.as_ref().map(|routing| &routing.config).filter(|_| draft.manages_frr);
    let frr_extra = running.and_then(|running| leftovers::frr(&typed, running, &observed.db));
    let config_db_extra = leftovers::config_db(&typed, switch.image(), &observed.db, &mut warnings);

    let whole = draft.variables.clone().with("config_db_extra", config_db_extra).with("frr_extra", frr_extra);
    let document = whole.document();
    let intent = read(switch, &document)?;
    let (image, db) = (Image::of(intent.release()), &observed.db);
    refuse([check::within(&intent), check::against_image(&intent, image), check::against_ports(&intent, db)].concat())?;
    refuse(surplus::fields(&intent, switch.image(), db))?;
    running.map_or(Ok(()), |running| surplus::lines(&intent, running, db))?;
    let plan = plan(&intent, None, observed).map_err(errors)?;
    let steps = plan.steps.iter().filter(|step| !matches!(step.action, Action::Save | Action::WriteFrr(_)));
    let changes = steps.flat_map(|step| &step.changes);
    let changes: Vec<_> = changes.map(|change| Diagnostic::error(format!("a plan would show `{change}`"))).collect();
    if changes.is_empty() { Ok(Fit { document, intent, plan, warnings }) } else { Err(Misfit::Problems(changes)) }
}

/// Reads a document as `validate` will. How its values fit together shows only once it has its escape hatches.
fn read(switch: &Snapshot<'_>, document: &Document) -> Result<Intent, Misfit> {
    let inventory = Inventory::of_host("switch", Path::new(switch.name), &document.text);
    let inventory = inventory.map_err(|problem| errors(vec![problem]))?;
    let mut problems = Vec::new();
    let intent = inventory.host("switch").map(|host| Intent::read(host, &mut problems));
    intent.filter(|_| !problems.iter().any(Diagnostic::is_error)).ok_or_else(|| errors(problems))
}

fn refuse(problems: Vec<Diagnostic>) -> Result<(), Misfit> {
    if problems.iter().any(Diagnostic::is_error) { Err(errors(problems)) } else { Ok(()) }
}

fn errors(problems: Vec<Diagnostic>) -> Misfit {
    Misfit::Problems(problems.into_iter().filter(Diagnostic::is_error).collect())
}
