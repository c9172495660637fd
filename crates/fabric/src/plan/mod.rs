//! Decides what must be done to one switch, in which order, and how much each change hurts.
//!
//! Invariant: a plan is a pure function of the intent and the observed state, and is empty once it has been carried out.

mod acl;
mod breakout;
mod drain;
mod factory;
mod frr_impact;
mod goal;
mod impact;
mod layers;
mod lockout;
mod ownership;
mod release;
mod rollback;
mod routing;
mod services;
mod snmp;
mod spelling;
mod stages;
mod step;

use glebe_core::Impact;
use glebe_inventory::Diagnostic;
use glebe_reconcile::Argument;

pub use self::drain::is_drain_line;
pub(crate) use self::factory::placeholders;
pub use self::goal::Goal;
pub use self::impact::bridges_servers;
pub use self::layers::Layer;
pub use self::ownership::target;
pub use self::rollback::WayBack;
pub use self::routing::{SONICS_OWN, is_optional, is_sonics_own};
pub use self::spelling::Spellings;
pub use self::step::{Action, Change, Operation, Step};
use crate::check;
use crate::configdb::{ConfigDb, Dangling};
use crate::image::Image;
use crate::intent::Intent;
use crate::observed::{Observed, RunState};
use crate::platform::{PortLayout, built_in};
use crate::secrets::Secrets;

/// What is to be done to one switch.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In order. None if the switch is as it should be.
    pub steps: Vec<Step>,
    /// What the user should know.
    pub warnings: Vec<Diagnostic>,
    /// The Config DB that it leads to.
    pub config_db: ConfigDb,
    /// What must not be shown.
    pub secrets: Secrets,
    /// What it is for.
    pub goal: Goal,
}

impl Plan {
    /// Masks the steps, and warns of an apply that is unfinished.
    fn finish(
        mut steps: Vec<Step>,
        mut warnings: Vec<Diagnostic>,
        config_db: ConfigDb,
        secrets: Secrets,
        observed: &Observed,
    ) -> Self {
        steps.iter_mut().flat_map(|step| &mut step.changes).for_each(|change| change.mask(&secrets));
        warnings.extend(unfinished_run(observed, &secrets));
        Self { steps, warnings, config_db, secrets, goal: Goal::Inventory }
    }

    /// The most harm that a step does.
    pub fn impact(&self) -> Option<Impact> {
        self.steps.iter().map(Step::impact).max()
    }

    /// Every change, in order.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.steps.iter().flat_map(|step| &step.changes)
    }

    /// Whether the management port is touched.
    pub fn changes_management(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::RestartManagement))
    }

    /// Refuses what goes beyond `announced`. Once an apply `has_begun`, live changes may follow from its own steps.
    pub fn guard(&self, announced: &Self, has_begun: bool) -> glebe_reconcile::Outcome<()> {
        let shared = |change: &Change| {
            glebe_reconcile::Change::new("inventory".of(&change.subject), change.impact, change.to_string())
        };
        let [changes, announced] = [self, announced].map(|plan| plan.changes().map(shared).collect::<Vec<_>>());
        glebe_reconcile::guard(&changes, &announced, |_| has_begun)
    }
}

/// Plans one switch. `known` is its model as known offline. A refusal is at least one error, among any warnings.
pub fn plan(intent: &Intent, known: Option<&PortLayout>, observed: &Observed) -> Result<Plan, Vec<Diagnostic>> {
    let mut problems = Vec::new();
    let image = identify(intent, observed, &mut problems).ok_or_else(|| problems.clone())?;
    problems.extend(check::against_image(intent, image));

    if let Some(mclag) =
        intent.mclag.as_ref().filter(|_| !image.is_edgecore() && observed.db.row("FEATURE", "iccpd").is_none())
    {
        let hint = "Community images are built without it. Build one with INCLUDE_ICCPD=y, or run Edgecore's.";
        problems
            .push(Diagnostic::error("this image has no iccpd, which MC-LAG needs").at(&mclag.origin).with_hint(hint));
    }

    let built_in = observed.hwsku().filter(|_| observed.platform.is_none() && known.is_none()).and_then(built_in);
    let platform = observed.platform.as_ref().or(known).or(built_in.as_ref());
    let (breakouts, base) = breakout::plan(intent, platform, observed, &mut problems);
    refuse_errors(&problems)?;
    problems.extend(check::against_ports(intent, &base));
    refuse_errors(&problems)?;

    let owned = target(intent, image, &base);
    let wanted = release::rows(intent, image, observed, &owned);
    problems.extend(broken_references(&base, &wanted));
    problems.extend(acl::dropped_protocols(intent, &wanted));
    let in_effect =
        stages::as_in_effect(&base, &wanted, &target(intent, image, &ConfigDb::default()), &observed.in_effect);
    let mut patches = stages::plan(&in_effect, &wanted, &impact::Usage::of(&base, observed));
    release::explain(&mut patches, &owned, &wanted);
    if let Some(last) = patches.iter_mut().rfind(|step| step.touches("ACL_")) {
        last.changes.extend(acl::final_drop(&base, &wanted));
    }
    let frr = routing::plan(intent, image, observed, &wanted, breakouts.iter().chain(&patches), &mut problems);
    let rules = acl::plan(intent, image, observed, patches.iter().any(|step| step.touches("ACL_")));
    if rules.is_some() || patches.iter().any(|step| step.touches("ACL_")) {
        problems.extend(lockout::check(intent, image, observed, &wanted));
    }
    refuse_errors(&problems)?;

    let is_patched = |tables| patches.iter().any(|step| step.touches(tables));
    let snmp = snmp::plan(intent, observed, &wanted, is_patched("SNMP"));
    let management = is_patched("MGMT_")
        .then(|| Step::new(Action::RestartManagement, vec![Change::restart("interfaces-config", Impact::Disruptive)]));

    let mut steps: Vec<_> = frr.withdraw.into_iter().chain(breakouts).chain(patches).collect();
    steps.extend([frr.apply, rules, snmp].into_iter().flatten());
    steps.extend(services::plan(image, &base, &wanted).into_iter().chain(management));
    let is_saved = observed.saved.as_ref().is_some_and(|saved| target(intent, image, saved) == *saved);
    if !is_saved || steps.iter().any(Step::writes_rows) {
        steps.push(Step::new(Action::Save, vec![Change::write("/etc/sonic/config_db.json")]));
    }

    Ok(Plan::finish(steps, problems, wanted, Secrets::of(intent, observed), observed))
}

fn refuse_errors(problems: &[Diagnostic]) -> Result<(), Vec<Diagnostic>> {
    if problems.iter().any(Diagnostic::is_error) { Err(problems.to_vec()) } else { Ok(()) }
}

/// Finds the switch's image, and makes sure that it is the switch that the inventory describes.
fn identify(intent: &Intent, observed: &Observed, problems: &mut Vec<Diagnostic>) -> Option<Image> {
    if let Some((declared, real)) = intent.hwsku().zip(observed.hwsku())
        && declared.to_string() != real
    {
        let mismatch = Diagnostic::error(format!("the switch is a `{real}`, not a `{}`", **declared));
        problems.push(mismatch.at(&declared.origin).with_hint("Check the host's address, or correct `device.hwsku`."));
    }
    let declared = intent.device.as_ref().and_then(|device| device.release.as_ref());
    let branch = observed.branch.as_deref().unwrap_or("unknown");
    match (Image::of_branch(branch), declared) {
        (Some(image), Some(declared)) if image.release != **declared => {
            let warning =
                Diagnostic::warning(format!("the switch runs `{branch}`, so it is planned as `{}`", image.release));
            problems.push(warning.at(&declared.origin).with_hint("Correct `device.release`, so that `render` agrees."));
            Some(image)
        }
        (Some(image), _) => Some(image),
        (None, Some(declared)) => Some(Image::of(**declared)),
        (None, None) => {
            let unknown =
                Diagnostic::error(format!("the switch's image, of branch `{branch}`, is not one that Glebe knows"));
            problems.push(unknown.with_hint("Set `device.release` to the nearest one."));
            None
        }
    }
}

/// What the intent would break among rows that it does not own.
fn broken_references(base: &ConfigDb, wanted: &ConfigDb) -> Vec<Diagnostic> {
    let already = base.dangling();
    let broken = wanted.dangling().into_iter().filter(|dangling| !already.contains(dangling));
    let describe = |Dangling { row: (table, key), needs: (needed_table, needed_key) }| {
        let (row, needed) = (format!("{table}|{key}"), format!("{needed_table}|{needed_key}"));
        if base.row(needed_table, &needed_key).is_some() {
            Diagnostic::error(format!("{needed} would be removed, but {row} needs it"))
                .with_hint(format!("Keep it, or declare the section that owns {table} without that row."))
        } else {
            Diagnostic::error(format!("{row} needs {needed}, which is neither on the switch nor declared"))
                .with_hint(format!("Declare it in the section that owns {needed_table}."))
        }
    };
    let mut problems: Vec<_> = broken.map(describe).collect();
    for (port, _) in wanted.table("PORT").filter(|(port, _)| base.row("PORT", port).is_none()) {
        problems
            .push(Diagnostic::error(format!("this switch has no port {port}")).with_hint("Correct `config_db_extra`."));
    }
    let already = ownership::double_duties(base);
    for (link, first, second) in ownership::double_duties(wanted).into_iter().filter(|duty| !already.contains(duty)) {
        let hint = "Declare the section that owns the row to be dropped, even as `[]`.";
        problems.push(Diagnostic::error(format!("{link} would be in both {first} and {second}")).with_hint(hint));
    }
    problems
}

fn unfinished_run(observed: &Observed, secrets: &Secrets) -> Option<Diagnostic> {
    let run = observed.last_run.as_ref()?;
    let fate = match run.state {
        RunState::Armed => "is changing this switch now".to_owned(),
        RunState::Abandoned => "was neither finished nor undone".to_owned(),
        RunState::Stranded => format!("could not be undone: {}", secrets.mask(&run.output)),
        RunState::Committed | RunState::RolledBack => return None,
    };
    Some(Diagnostic::warning(format!("an apply by {} {fate}", run.holder)))
}
