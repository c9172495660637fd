//! The planner: from an observed VM and a spec to steps, each with its impact.
//!
//! Invariant: planning is pure, and a plan is right from any state, also one that an interrupted run left. So the
//! executor performs only the steps that are ready and plans again. Each feature finds the differences in its part
//! of the VM; [`schedule`] then decides when each happens and what it costs, and [`order`] which of them can overlap.

mod check;
mod create;
mod destroy;
#[cfg(test)]
mod device_tests;
mod narrow;
mod order;
mod power;
mod reach;
mod recovery;
mod schedule;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use glebe_core::Size;
pub(crate) use glebe_reconcile::reject_any;

pub(crate) use self::check::{check, check_description, check_size};
pub use self::create::{Namesake, announce_creation};
pub(crate) use self::create::{check_creation, new_vm};
pub(crate) use self::destroy::{check_can_shut_down, plan_destroy};
pub use self::narrow::narrow;
pub(crate) use self::order::must_wait;
pub(crate) use self::power::plan_power;
pub use self::reach::reach;
pub(crate) use self::recovery::recovery;
use crate::catalog::VnicProfile;
pub(crate) use crate::features::disks::edits as disk_edits;
pub(crate) use crate::features::labels::same_text;
use crate::{Action, Argument, Named, Needs, Outcome, Problem, Reference, Rules, Subject, Vm, VmSpec};

/// The steps that bring a VM to its spec, in order.
pub type Plan = glebe_reconcile::Plan<Action, Argument>;
/// One action and what it means to the user.
pub type Step = glebe_reconcile::Step<Action, Argument>;
/// One sentence of a plan.
pub type Change = glebe_reconcile::Change<Argument>;

/// The making of a disk.
pub fn creating_disk(alias: &str, size: Size) -> Change {
    Change::live(Argument::Disk.of(alias), format!("create disk `{alias}` of {size}"))
}

/// By id alone, since the same run may rename the disk between its plan and its apply.
pub(crate) fn attaching_disk(id: &str) -> Change {
    Change::live(Argument::Disk.of(id), format!("attach disk {id}"))
}

/// It goes last, since it may need a host that is down and must not hold back the rest.
fn clearing_leftovers(vm: &Vm) -> Option<Step> {
    let sentence = "delete the unused copies that an interrupted move has left";
    vm.has_leftovers.then(|| Step::new(Argument::Name, glebe_core::Impact::Live, Action::ClearLeftovers, sentence))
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
    reject_any(check(rules, spec, Some(vm).filter(|vm| !vm.id.is_empty())))?;
    let mut draft = Draft { rules, vm, spec, bindings, proposals: Vec::new(), problems: Vec::new() };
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
    draft.check_static_addresses();
    draft.count_slots();
    draft.cloud_instance();
    draft.hardware();
    draft.schedule()
}

/// A plan in the making.
pub(crate) struct Draft<'a> {
    pub rules: &'a Rules,
    pub vm: &'a Vm,
    pub spec: &'a VmSpec,
    pub bindings: &'a Bindings,
    pub proposals: Vec<Proposal>,
    pub problems: Vec<Problem>,
}

/// An action that is not scheduled yet. Each change has the impact that it would have beside a running guest if it
/// needed nothing.
pub(crate) struct Proposal {
    pub action: Action,
    pub changes: Vec<(Change, Needs)>,
}

impl Draft<'_> {
    pub fn propose(&mut self, action: Action, change: Change, needs: Needs) {
        self.proposals.push(Proposal { action, changes: vec![(change, needs)] });
    }

    /// A live change that needs what the rules say of its argument.
    pub fn ruled(&self, subject: impl Into<Subject>, sentence: String) -> (Change, Needs) {
        let change = Change::live(subject, sentence);
        let needs = self.rules.needs(change.subject.argument);
        (change, needs)
    }

    pub fn refuse(&mut self, subject: impl Into<Subject>, message: String, hint: impl Into<String>) {
        self.problems.push(Problem::new(subject, message, hint));
    }
}

/// A reference that nothing was bound to. Resolving comes first and reports unknown names, so this is a last resort.
pub(crate) fn unbound(subject: Subject, reference: &Reference) -> Problem {
    Problem::new(subject, format!("`{reference}` was not looked up"), "Plan again.")
}
