//! Orders the proposed actions around at most one stop of the guest, and gives each change its final impact.
//!
//! Invariant: a guest is stopped only if the spec says `stopped` or allows a reboot. A stop that must be followed by
//! a start is marked on the platform first, so that a later run knows that it owes the start.

use glebe_core::Impact;

use super::{Change, Draft, Plan, Proposal, Step, reject_any};
use crate::{Action, Argument, Labels, Needs, Outcome, Power, Problem, Status, VmMark};

/// What happens to the guest while the plan runs.
#[derive(Clone, Copy, PartialEq)]
enum Guest {
    /// There is none to disturb.
    Absent,
    KeepsRunning,
    Restarts,
    Stops,
}

impl Draft<'_> {
    pub(super) fn schedule(mut self) -> Outcome<Plan> {
        let guest = self.guest();
        let (mut steps, mut while_stopped) = (Vec::new(), Vec::new());
        for proposal in std::mem::take(&mut self.proposals) {
            let needs = proposal.needs();
            let changes =
                proposal.changes.into_iter().map(|(change, needs)| self.weigh(change, needs, guest)).collect();
            let step = Step { action: proposal.action, changes };
            match (guest, &step.action) {
                (Guest::KeepsRunning, Action::EditNic { id, .. }) if needs == Needs::Unplug => {
                    let plug = |plugged| silent(Action::PlugNic { id: id.clone(), plugged });
                    steps.extend([plug(false), step.clone(), plug(true)]);
                }
                // Slow work on disks stays out of the downtime.
                (_, Action::Relabel(_) | Action::Retag { .. } | Action::EditDisk { .. }) if needs == Needs::Nothing => {
                    steps.push(step)
                }
                (Guest::Restarts | Guest::Stops, _) => while_stopped.push(step),
                (Guest::Absent | Guest::KeepsRunning, _) => steps.push(step),
            }
        }
        let mut mark = self.vm.mark.clone();
        if matches!(guest, Guest::Restarts | Guest::Stops) {
            self.stop(guest, &mut mark, &mut steps);
        }
        steps.append(&mut while_stopped);
        self.start(guest, &mut mark, &mut steps);
        steps.extend(self.finish(mark.is_some()));
        steps.extend(super::clearing_leftovers(self.vm));
        reject_any(self.problems).map(|()| Plan { steps })
    }

    fn guest(&self) -> Guest {
        let needs_a_boot = |proposal: &Proposal| {
            proposal.changes.iter().any(|(_, needs)| matches!(needs, Needs::Restart | Needs::Stop))
        };
        if !self.vm.status.has_guest() {
            Guest::Absent
        } else if self.spec.power == Some(Power::Stopped) && self.vm.status.power() == Power::Running {
            Guest::Stops
        } else if self.spec.may_reboot && self.proposals.iter().any(needs_a_boot) {
            Guest::Restarts
        } else {
            Guest::KeepsRunning
        }
    }

    fn weigh(&mut self, mut change: Change, needs: Needs, guest: Guest) -> Change {
        match (guest, needs) {
            // A VM without an id stands in for one that is yet to be made.
            (_, Needs::Never) if self.vm.id.is_empty() => {}
            (_, Needs::Never) => self.problems.extend(self.rules.fixity_of(&change.subject, &change.sentence)),
            (Guest::Absent, _) if change.impact != Impact::Destructive => change.impact = Impact::Live,
            (Guest::Absent | Guest::Stops, _) | (_, Needs::Nothing) => {}
            (Guest::Restarts, _) => change.impact = change.impact.max(Impact::Disruptive),
            (Guest::KeepsRunning, Needs::Restart) => change.impact = change.impact.max(Impact::Staged),
            (Guest::KeepsRunning, Needs::Unplug) if self.spec.may_reboot => {
                change.impact = change.impact.max(Impact::Disruptive);
                change.sentence += ", unplugging it for a moment";
            }
            (Guest::KeepsRunning, Needs::Unplug | Needs::Stop) => {
                let cost = if needs == Needs::Stop { "stopping the VM" } else { "unplugging the device" };
                self.problems.push(Problem::new(
                    change.subject.clone(),
                    format!(
                        "it is reboot-protected, and this cannot be staged or done without {cost}: {}",
                        change.sentence
                    ),
                    "Allow that with `reboot_protected = false`, or apply while the VM is stopped.",
                ));
            }
        }
        change
    }

    fn stop(&mut self, guest: Guest, mark: &mut Option<VmMark>, steps: &mut Vec<Step>) {
        self.problems.extend(super::destroy::check_can_shut_down(self.vm));
        if guest == Guest::Restarts && mark.is_none() {
            *mark = Some(VmMark::Restarting);
            steps.push(silent(Action::Relabel(Labels::marking(mark.clone()))));
        }
        let sentence = if guest == Guest::Restarts { "restart the VM once, gracefully" } else { "shut the VM down" };
        let mut changes = vec![Change::new(Argument::Power, Impact::Disruptive, sentence)];
        let earlier = self.vm.pending_changes();
        if guest == Guest::Restarts && !earlier.is_empty() {
            changes[0].sentence += ", which also applies what was staged before";
        }
        steps.push(Step { action: Action::Shutdown(self.spec.waits.shutdown), changes });
    }

    fn start(&self, guest: Guest, mark: &mut Option<VmMark>, steps: &mut Vec<Step>) {
        // Either mark means that Glebe owes a start, unless the spec has said otherwise since.
        let wanted = self.spec.power.map_or(mark.is_some(), |power| power == Power::Running);
        // A start that keeps fixed addresses pauses the guest on its way, and may have been cut short there.
        let is_half_started = self.vm.mark.is_some() && self.vm.status == Status::Paused;
        let will_be_down = guest == Guest::Restarts || self.vm.status.power() == Power::Stopped || is_half_started;
        if !wanted || !will_be_down {
            return;
        }
        if mark.is_none() && self.vm.fixed_addresses().next().is_some() {
            *mark = Some(VmMark::Restarting);
            steps.push(silent(Action::Relabel(Labels::marking(mark.clone()))));
        }
        if let Some(VmMark::Unfinished { started: started @ false, .. }) = mark {
            *started = true;
            // From its first start it may hold data, so it is protected whatever fails afterwards.
            let delete_protected = self.spec.delete_protected.filter(|&on| on && !self.vm.delete_protected);
            steps.push(silent(Action::Relabel(Labels { delete_protected, ..Labels::marking(mark.clone()) })));
        }
        let changes = Vec::from_iter((guest != Guest::Restarts).then(|| Change::live(Argument::Power, "start the VM")));
        steps.push(Step { action: Action::Start, changes });
    }

    /// The last step clears the mark. Protection waits for it or the first start, since it would block a clean-up.
    fn finish(&self, marked: bool) -> Option<Step> {
        let delete_protected = self.spec.delete_protected.filter(|&want| want != self.vm.delete_protected);
        let unfinished = self.vm.mark.as_ref().map(|mark| match mark {
            VmMark::Unfinished { .. } => Change::live(Argument::Name, "finish creating the VM"),
            VmMark::Restarting => Change::live(Argument::Name, "close the record of an interrupted restart"),
        });
        let protection = delete_protected.map(|on| {
            Change::live(
                Argument::DeleteProtected,
                format!("turn the platform's delete protection {}", if on { "on" } else { "off" }),
            )
        });
        // A start by Glebe does this itself, so it is left only by somebody else's, or by one that was cut short.
        let forgets_secrets = self.vm.keeps_secrets && self.vm.status == Status::Running;
        let secrets = forgets_secrets.then(|| Change::live(Argument::Name, "delete the secrets of its first boot"));
        let labels = Labels { mark: marked.then_some(None), delete_protected, forgets_secrets, ..Labels::default() };
        let changes = secrets.into_iter().chain(unfinished).chain(protection).collect();
        (labels != Labels::default()).then_some(Step { action: Action::Relabel(labels), changes })
    }
}

impl Proposal {
    fn needs(&self) -> Needs {
        self.changes.iter().map(|&(_, needs)| needs).max().unwrap_or(Needs::Nothing)
    }
}

fn silent(action: Action) -> Step {
    Step { action, changes: Vec::new() }
}
