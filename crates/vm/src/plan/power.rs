//! Plans an operator's order to start, stop, reboot or move a VM.
//!
//! Unlike a spec, an order says what to do and not how the VM should be. So it is planned once, and each step is taken once.

use std::time::Duration;

use glebe_core::Impact;

use super::{Plan, Step, check_can_shut_down, reject_any};
use crate::{Action, Argument, Failure, Labels, Named, Outcome, PowerRequest, Rules, Status, Vm, VmMark};

/// The steps of `request`. `target` is the host that it names, and `limit` the time for the shutdown of a restart.
pub(crate) fn plan_power(
    rules: &Rules,
    vm: &Vm,
    request: &PowerRequest,
    target: Option<&Named>,
    limit: Duration,
) -> Outcome<Plan> {
    let step = |impact, action, sentence: &str| Step::new(Argument::Power, impact, action, sentence);
    let (start, shut_down) = (step(Impact::Live, Action::Start, "start the VM"), |limit| {
        step(Impact::Disruptive, Action::Shutdown(limit), "shut the VM down")
    });
    let has_fixed_address = vm.fixed_addresses().next().is_some();
    let owes_a_start = vm.mark == Some(VmMark::Restarting) && matches!(vm.status, Status::Stopped | Status::Paused);
    // The platform's own reboot applies what is staged by a start of its own, which resets addresses and loses settings.
    let reboots_safely =
        rules.reboots && (vm.staged.is_none() || (!has_fixed_address && vm.lost_by_staging.is_empty()));

    // With each list of steps, whether a later run must know that it owes a start if this one is cut short.
    let (steps, needs_mark) = match (request, vm.status) {
        (PowerRequest::Start, Status::Running) => (vec![], false),
        (PowerRequest::Stop | PowerRequest::Shutdown(_), status) if !status.has_guest() => (vec![], false),
        // A start with a fixed address pauses the guest on its way.
        (PowerRequest::Start, status) => (vec![start], status == Status::Stopped && has_fixed_address),
        (PowerRequest::Reboot, _) if owes_a_start => (vec![start], false),
        (PowerRequest::Stop, _) => (vec![step(Impact::Disruptive, Action::PowerOff, "cut the VM's power")], false),
        (PowerRequest::Shutdown(limit), _) => {
            reject_any(Vec::from_iter(check_can_shut_down(vm)))?;
            (vec![shut_down(*limit)], false)
        }
        (PowerRequest::Reboot, Status::Running) if reboots_safely => {
            (vec![step(Impact::Disruptive, Action::Reboot, "reboot the VM")], false)
        }
        (PowerRequest::Reboot, Status::Running) => (vec![shut_down(limit), start], true),
        (PowerRequest::Migrate(_), Status::Running) => {
            let migration = step(Impact::Live, Action::Migrate(target.map(|host| host.id.clone())), "migrate the VM");
            let moves = target.is_none() || target != vm.host.as_ref();
            return Ok(Plan {
                steps: Vec::from_iter(if moves { Some(migration) } else { super::clearing_leftovers(vm) }),
            });
        }
        (PowerRequest::Reboot | PowerRequest::Migrate(_), status) => {
            let hint = format!("Start it with `glebe vm start {}`.", vm.name);
            return Err(Failure::at(Argument::Power, format!("it is {status}"), hint));
        }
    };
    Ok(between_marks(vm, steps, needs_mark))
}

fn between_marks(vm: &Vm, steps: Vec<Step>, needs_mark: bool) -> Plan {
    let marking = |mark| Step { action: Action::Relabel(Labels::marking(mark)), changes: Vec::new() };
    let is_first_start = vm.awaits_first_start() && steps.iter().any(|step| step.action == Action::Start);
    let (before, is_cleared) = match &vm.mark {
        None => (needs_mark.then_some(VmMark::Restarting), needs_mark),
        // An order ends a restart that was cut short. Its mark would otherwise have a later apply start the VM.
        Some(VmMark::Restarting) => (None, true),
        Some(unfinished) => (is_first_start.then(|| unfinished.with_started(true)), false),
    };
    let before = before.map(|mark| marking(Some(mark)));
    Plan { steps: before.into_iter().chain(steps).chain(is_cleared.then(|| marking(None))).collect() }
}

#[cfg(test)]
mod tests {
    use PowerRequest::{Migrate, Reboot, Shutdown, Start, Stop};
    use Status::{Paused, Running, Stopped};

    use super::*;
    use crate::plan::tests::{RULES, vm};

    #[test]
    fn an_order_is_planned_with_its_impact() {
        let (limit, restarting) = (Duration::from_secs(1), Some(VmMark::Restarting));
        let unstarted = Some(VmMark::Unfinished { template_id: "t".into(), inherited: vec![], started: false });
        let cases = [
            ("a start", Stopped, None, true, Start, "live: start the VM"),
            ("a start of what runs", Running, None, true, Start, ""),
            ("a first start is noted", Stopped, unstarted, true, Start, "mark, live: start the VM"),
            ("a power cut", Paused, None, true, Stop, "disruptive: cut the VM's power"),
            ("a shutdown", Running, None, true, Shutdown(limit), "disruptive: shut the VM down"),
            ("a shutdown ends a restart", Stopped, restarting.clone(), true, Shutdown(limit), "mark"),
            ("a reboot", Running, None, true, Reboot, "disruptive: reboot the VM"),
            (
                "one by hand",
                Running,
                None,
                false,
                Reboot,
                "mark, disruptive: shut the VM down, live: start the VM, mark",
            ),
            ("one that was cut short", Stopped, restarting.clone(), true, Reboot, "live: start the VM, mark"),
            ("a migration keeps a mark", Running, restarting, true, Migrate(None), "live: migrate the VM"),
            ("a reboot of what is down", Stopped, None, true, Reboot, "it is stopped"),
            ("a migration of it", Stopped, None, true, Migrate(None), "it is stopped"),
        ];
        for (case, status, mark, reboots, request, expected) in cases {
            let words = |step: &Step| {
                step.changes.first().map_or("mark".into(), |it| format!("{}: {}", it.impact, it.sentence))
            };
            let planned =
                match plan_power(&Rules { reboots, ..RULES }, &Vm { mark, ..vm(status) }, &request, None, limit) {
                    Ok(plan) => plan.steps.iter().map(words).collect::<Vec<String>>().join(", "),
                    Err(failure) => failure.reason(),
                };
            assert_eq!(planned, expected, "{case}");
        }
    }
}
