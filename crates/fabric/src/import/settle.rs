//! Cuts a draft down until it fits its switch, giving up as little as it can and saying what it gave up.

use std::collections::BTreeMap;

use glebe_inventory::Diagnostic;

use super::Imported;
use super::attempt::{Fit, Misfit, attempt};
use super::draft::Draft;
use super::snapshot::Snapshot;
use super::yaml::{Node, Place};
use crate::intent::Intent;
use crate::plan::Action;

/// Stands for all of FRR among the names of sections.
const FRR: &str = "FRR";
const IN_FRR: [&str; 6] = ["bgp", "bfd", "prefix_lists", "community_lists", "route_maps", "static_routes"];
/// Sections whose settings no escape hatch takes over.
const WITHOUT_HATCH: [&str; 3] = ["hostname", "ports", "cacl"];

/// A switch, and a draft that fits it.
pub struct Settled<'a> {
    switch: &'a Snapshot<'a>,
    draft: Draft,
    fit: Fit,
}

impl<'a> Settled<'a> {
    pub fn new(switch: &'a Snapshot<'a>, mut draft: Draft) -> Result<Self, Vec<Diagnostic>> {
        loop {
            let problems = match trim(switch, &mut draft) {
                Ok(fit) => return Ok(Self { switch, draft, fit }),
                Err(problems) => problems,
            };
            // These problems point at no variable, so the one to blame is found by doing without each in turn.
            let remaining = |part: &&str| trim(switch, &mut without(&draft, part)).err().map_or(0, |left| left.len());
            let parts = draft.variables.keys().rev().chain(draft.manages_frr.then_some(FRR));
            let (Some(part), Some(first)) = (parts.min_by_key(remaining), problems.first()) else {
                return Err(problems.into_iter().map(Diagnostic::without_excerpt).collect());
            };
            let fate = if part == FRR { "FRR is left unmanaged".into() } else { format!("`{part}` is left out") };
            let warning = Diagnostic::warning(format!("{fate}, because {}", first.message()));
            draft = without(&draft, part);
            draft.warnings.push(warning);
        }
    }

    pub fn intent(&self) -> &Intent {
        &self.fit.intent
    }

    /// Does without the variables that clash with other switches.
    pub fn give_way(mut self, conflicts: Vec<Diagnostic>) -> Result<Self, Vec<Diagnostic>> {
        if conflicts.is_empty() {
            Ok(self)
        } else if remove_refused(&mut self.draft, &conflicts) {
            Self::new(self.switch, self.draft)
        } else {
            Err(conflicts)
        }
    }

    pub fn finish(self, last_word: Option<Diagnostic>) -> Imported {
        let Fit { document, plan, warnings, .. } = self.fit;
        let unsaved = plan.steps.iter().map(|step| {
            let (what, command) = match step.action {
                Action::Save => ("Config DB", "config save -y"),
                _ => ("FRR configuration", "vtysh -c write"),
            };
            Diagnostic::warning(format!("the running {what} is not saved, so a plan will show `{}`", step.action))
                .with_hint(format!("Apply that plan, which changes nothing else, or run `{command}` on the switch."))
        });
        let mask = |warning: Diagnostic| {
            let masked = Diagnostic::warning(plan.secrets.mask(warning.message()));
            warning.hint().into_iter().fold(masked, Diagnostic::with_hint)
        };
        let warnings = self.draft.warnings.into_iter().chain(warnings).map(mask).chain(unsaved).chain(last_word);
        Imported { text: format!("---\n{}", document.text), warnings: warnings.chain(plan.warnings.clone()).collect() }
    }
}

/// Removes whatever is refused by name or line. The problems that it returns point at nothing in the draft.
fn trim(switch: &Snapshot<'_>, draft: &mut Draft) -> Result<Fit, Vec<Diagnostic>> {
    loop {
        match attempt(switch, draft) {
            Ok(fit) => return Ok(fit),
            Err(Misfit::Implies(line)) => draft.variables.append("bgp", "omit", Node::text(line.to_string())),
            Err(Misfit::Problems(problems)) if remove_refused(draft, &problems) => {}
            Err(Misfit::Problems(problems)) => return Err(problems),
        }
    }
}

/// Removes the variables that `problems` point at, and says whether there were any.
fn remove_refused(draft: &mut Draft, problems: &[Diagnostic]) -> bool {
    let places = draft.variables.document().places;
    let place = |problem: &Diagnostic| places.get(problem.origin()?.line().checked_sub(1)?);
    let mut refused: BTreeMap<&Place, _> = problems.iter().filter_map(|it| Some((place(it)?, it.message()))).collect();
    // Removing the inner of two could already remove the outer, whose place would then be its neighbour's.
    let all: Vec<_> = refused.keys().copied().collect();
    refused.retain(|place, _| !all.iter().any(|outer| outer.len() < place.len() && place.starts_with(outer)));

    let sections: Vec<_> = draft.variables.keys().map(str::to_owned).collect();
    for (place, reason) in &refused {
        let section = place.first().and_then(|index| sections.get(*index)).map_or("", String::as_str);
        let extent = if place.len() > 1 { "part of " } else { "" };
        let fate = if WITHOUT_HATCH.contains(&section) { "is left unmanaged" } else { "goes to an escape hatch" };
        draft.warnings.push(Diagnostic::warning(format!("{extent}`{section}` {fate}: {reason}")));
    }
    refused.keys().rev().for_each(|place| draft.variables.remove_at(place));
    !refused.is_empty()
}

fn without(draft: &Draft, part: &str) -> Draft {
    let mut rest = draft.clone();
    rest.variables.remove(part);
    if part == FRR {
        rest.manages_frr = false;
        IN_FRR.iter().for_each(|section| rest.variables.remove(section));
        rest.variables.remove_everywhere("router_advertisements");
    }
    rest
}
