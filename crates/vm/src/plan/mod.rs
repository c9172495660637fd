//! The planner: from an observed VM and a spec to steps, each with its impact.
//!
//! Invariant: planning is pure, and a plan is right from any state, also one that an interrupted run left. So the
//! executor performs only the steps that are ready and plans again. Each module finds the differences in one part of
//! the VM; [`schedule`] then decides when each happens and what it costs, and [`order`] which of them can overlap.

mod check;
mod create;
mod demands;
mod destroy;
mod disks;
mod hardware;
mod labels;
mod narrow;
mod nics;
mod order;
mod ports;
mod reach;
mod recovery;
mod rental;
mod schedule;
#[cfg(test)]
mod tests;
mod trimmings;

use std::collections::BTreeMap;

use glebe_core::{Impact, Size};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::check::{check, check_description, check_size};
pub use self::create::{Namesake, announce_creation};
pub(crate) use self::create::{check_creation, new_vm};
pub(crate) use self::destroy::{check_can_shut_down, plan_destroy};
pub(crate) use self::disks::edits as disk_edits;
pub(crate) use self::labels::same_text;
pub use self::narrow::narrow;
pub use self::reach::reach;
pub(crate) use self::recovery::recovery;
use crate::catalog::VnicProfile;
use crate::{Action, Argument, Failure, Named, Needs, Outcome, Problem, Reference, Rules, Subject, Vm, VmSpec};

const PLAN_AGAIN: &str = "Plan again, with refresh, to see what it takes now.";

/// The steps that bring a VM to its spec, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// Empty if the VM matches.
    pub steps: Vec<Step>,
}

/// One action and what it means to the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    /// What the platform does. Its form is Glebe's own, and not for other programs.
    #[schema(value_type = Value)]
    pub action: Action,
    /// Empty for a step that only serves others, such as setting a mark.
    pub changes: Vec<Change>,
}

/// One sentence of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// The part of the spec that asks for it.
    pub subject: Subject,
    /// The harm that it does.
    pub impact: Impact,
    /// What happens, in words.
    pub sentence: String,
}

impl Change {
    pub(crate) fn new(subject: impl Into<Subject>, impact: Impact, sentence: impl Into<String>) -> Self {
        Self { subject: subject.into(), impact, sentence: sentence.into() }
    }

    /// The making of a disk.
    pub fn creating_disk(alias: &str, size: Size) -> Self {
        Self::live(Argument::Disk.of(alias), format!("create disk `{alias}` of {size}"))
    }

    /// By id alone, since the same run may rename the disk between its plan and its apply.
    fn attaching_disk(id: &str) -> Self {
        Self::live(Argument::Disk.of(id), format!("attach disk {id}"))
    }

    /// The problem of a change to which the platform objects.
    pub(crate) fn refused(&self, reason: String) -> Problem {
        Problem::new(self.subject.clone(), format!("the platform would refuse \"{}\"", self.sentence), reason)
    }

    pub(crate) fn live(subject: impl Into<Subject>, sentence: impl Into<String>) -> Self {
        Self::new(subject, Impact::Live, sentence)
    }
}

impl Plan {
    /// Every change, in order.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.steps.iter().flat_map(|step| &step.changes)
    }

    /// Refuses a plan that does more harm to any one thing than was announced for it. Live changes pass, since
    /// one step may bring about others, such as the plugging of a NIC that it unplugged.
    pub fn guard(&self, announced: &[Change]) -> Outcome<()> {
        let is_covered = |change: &&Change| {
            change.impact == Impact::Live
                || announced.iter().any(|known| known.subject == change.subject && known.impact >= change.impact)
        };
        let problems = self.changes().filter(|change| !is_covered(change)).map(|change| {
            let Change { subject, impact, sentence } = change;
            let message = format!("it changed after the plan was made, and this would now be {impact}: {sentence}");
            Problem::new(subject.clone(), message, PLAN_AGAIN)
        });
        reject_any(problems.collect())
    }

    /// Refuses a plan that touches anything for which nothing was announced. It is for the time before the first step.
    pub(crate) fn guard_scope(&self, announced: &[Change]) -> Outcome<()> {
        // What is said of the name of a VM that is not renamed is the clearing of Glebe's own mark.
        let is_covered = |change: &&Change| {
            change.subject.argument == Argument::Name || announced.iter().any(|known| known.subject == change.subject)
        };
        let problems = self.changes().filter(|change| !is_covered(change)).map(|change| {
            let message =
                format!("it changed after the plan was made, and this would be needed too: {}", change.sentence);
            Problem::new(change.subject.clone(), message, PLAN_AGAIN)
        });
        reject_any(problems.collect())
    }
}

/// By alias, the ids of disks that a VM made and that are attached to nothing.
pub type LooseDisks = BTreeMap<String, String>;

/// What the spec's references stand for. Only those that differ from what the VM has are needed.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    /// The cluster to be in.
    pub cluster: Option<Named>,
    /// Storage domains.
    pub storage: BTreeMap<Reference, Named>,
    /// Where a new disk goes if the spec does not say and the VM has no disk to follow.
    pub default_storage: Option<Named>,
    /// The disks that the VM made and does not have.
    pub loose_disks: LooseDisks,
    /// Profiles.
    pub profiles: BTreeMap<Reference, VnicProfile>,
    /// By the id of each profile that the cluster offers, the id of its network.
    pub networks: BTreeMap<String, String>,
    /// By name, the ids of the hosts to be pinned to.
    pub hosts: BTreeMap<String, String>,
    /// What goes into the drive.
    pub medium: Option<Named>,
    /// What the VM's system asks of its hardware.
    pub demands: crate::Demands,
}

/// What it takes to bring `vm` to `spec`, or every reason why that cannot be done.
pub fn plan(rules: &Rules, vm: &Vm, spec: &VmSpec, bindings: &Bindings) -> Outcome<Plan> {
    reject_any(check(rules, spec))?;
    let mut draft = Draft { rules, vm, spec, bindings, wishes: Vec::new(), problems: Vec::new() };
    draft.labels();
    draft.tags();
    draft.medium();
    draft.check_ports_are_known();
    draft.disks();
    // NICs leave the old cluster's networks before the move, and join the new one's after it.
    draft.release_nics();
    draft.cluster();
    draft.pinning();
    draft.connect_nics();
    draft.rental();
    draft.hardware();
    draft.schedule()
}

pub(crate) fn reject_any(problems: Vec<Problem>) -> Outcome<()> {
    if problems.is_empty() { Ok(()) } else { Err(Failure::Rejected(problems)) }
}

/// A plan in the making.
struct Draft<'a> {
    rules: &'a Rules,
    vm: &'a Vm,
    spec: &'a VmSpec,
    bindings: &'a Bindings,
    wishes: Vec<Wish>,
    problems: Vec<Problem>,
}

/// An action that is not scheduled yet. Each change has the impact that it would have beside a running guest if it
/// needed nothing.
struct Wish {
    action: Action,
    changes: Vec<(Change, Needs)>,
}

impl Draft<'_> {
    fn wish(&mut self, action: Action, change: Change, needs: Needs) {
        self.wishes.push(Wish { action, changes: vec![(change, needs)] });
    }

    /// A live change that needs what the rules say of its argument.
    fn ruled(&self, subject: impl Into<Subject>, sentence: String) -> (Change, Needs) {
        let change = Change::live(subject, sentence);
        let needs = self.rules.needs(change.subject.argument);
        (change, needs)
    }

    fn refuse(&mut self, subject: impl Into<Subject>, message: String, hint: impl Into<String>) {
        self.problems.push(Problem::new(subject, message, hint));
    }
}

/// A reference that nothing was bound to. Resolving comes first and reports unknown names, so this is a last resort.
fn unbound(subject: Subject, reference: &Reference) -> Problem {
    Problem::new(subject, format!("`{reference}` was not looked up"), "Plan again.")
}
