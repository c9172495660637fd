//! Plans the way back to an earlier checkpoint, with the stages and the impacts of any other plan.
//!
//! Invariant: only what those runs changed goes back, and only where nobody has changed it since. A drain stays as it is.

use glebe_inventory::Diagnostic;

use super::step::{Action, Change, Step};
use super::{Plan, acl, broken_references, drain, identify, impact, lockout, refuse_errors};
use super::{routing, services, snmp, stages};
use crate::intent::Intent;
use crate::observed::Observed;
use crate::record::Undo;
use crate::remote::SPELLINGS_FILE;
use crate::secrets::Secrets;

/// What is to be undone on one switch.
#[derive(Clone, Debug)]
pub struct WayBack {
    /// The switch's newest checkpoint when this was worked out.
    pub(crate) from: u32,
    pub(crate) undo: Undo,
}

pub(super) fn plan(intent: &Intent, observed: &Observed, way: &WayBack) -> Result<Plan, Vec<Diagnostic>> {
    let (base, undo, mut problems) = (&observed.db, &way.undo, Vec::new());
    let image = identify(intent, observed, &mut problems).ok_or_else(|| problems.clone())?;
    let mut secrets = Secrets::of(intent, observed);
    secrets.add(&Secrets::new(undo.secrets.clone()));
    problems.extend(obstacle(observed, way));
    refuse_errors(&problems)?;

    let mut delta = undo.delta.clone();
    for vital in delta.spare_vitals() {
        problems.push(Diagnostic::warning(format!("{vital} stays as it is: only an apply changes it")));
    }
    let (wanted, mut left) = delta.undo_rows(base);
    problems.extend(broken_references(base, &wanted));
    let mut patches = stages::plan(base, &wanted, &impact::Usage::of(base, observed));
    if let Some(last) = patches.iter_mut().rfind(|step| step.touches("ACL_")) {
        last.changes.extend(acl::final_drop(base, &wanted));
    }
    let is_patched = |tables| patches.iter().any(|step| step.touches(tables));

    // The rules that count are the old ones, and not those that the inventory declares now.
    let (mut earlier, mut rules) = (observed.clone(), None);
    match &undo.acl_file {
        Some((old, new)) if observed.acl_file == *new => {
            earlier.acl_file.clone_from(old);
            rules = acl::on_file(&earlier).and_then(|old| acl::towards(observed, old));
        }
        Some((old, _)) if observed.acl_file != *old => left.push("iptables.json".into()),
        _ => {}
    }
    if rules.is_some() || is_patched("ACL_") {
        problems.extend(lockout::check(&Intent { cacl: None, ..intent.clone() }, image, &earlier, &wanted));
    }
    refuse_errors(&problems)?;
    let changed = |what: &String| format!("{} has been changed since, so that change stays", secrets.mask(what));
    problems.extend(left.iter().map(changed).map(Diagnostic::warning));

    let frr = observed.routing.as_ref().filter(|_| delta.has_lines()).map(|routing| {
        let lines = delta.undo_lines(&drain::set_aside(observed, &routing.config), |_| true);
        routing::towards(observed, routing, drain::keep(observed, lines), patches.iter())
    });
    let frr = frr.unwrap_or_default();
    let snmp = is_patched("SNMP").then(|| snmp::plan(intent, observed, &wanted, true)).flatten();
    let spellings = undo.spellings_file.clone().filter(|(old, _)| *old != observed.spellings_file).map(|(old, _)| {
        let note = Action::Note { path: SPELLINGS_FILE, old: observed.spellings_file.clone(), new: old };
        Step::new(note, vec![Change::write(SPELLINGS_FILE)])
    });

    let mut steps: Vec<_> = frr.withdraw.into_iter().chain(patches).collect();
    steps.extend([frr.apply, spellings, rules, snmp].into_iter().flatten());
    steps.extend(services::plan(image, base, &wanted));
    if steps.iter().any(Step::writes_rows) {
        steps.push(Step::new(Action::Save, vec![Change::write("/etc/sonic/config_db.json")]));
    }
    Ok(Plan::finish(steps, problems, wanted, secrets, observed))
}

fn obstacle(observed: &Observed, way: &WayBack) -> Option<Diagnostic> {
    let delta = &way.undo.delta;
    let (message, hint) = if observed.records.latest() != way.from {
        ("another run has changed the switch meanwhile", "Look at `glebe fabric history`, and run again.")
    } else if delta.touches("BREAKOUT_CFG") {
        ("a rollback cannot undo a breakout", "Declare the old mode in `ports`, and apply.")
    } else if delta.has_lines() && observed.routing.is_none() {
        ("FRR does not answer", "Look at `systemctl status bgp` on the switch.")
    } else {
        return None;
    };
    Some(Diagnostic::error(message).with_hint(hint))
}
