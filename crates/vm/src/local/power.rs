//! Carries out an operator's order to start, stop, reboot or move a VM.

use glebe_core::{Error, Run};

use super::LocalSite;
use super::execute::History;
use crate::plan::{Plan, plan_power};
use crate::{Action, Argument, Failure, Outcome, PowerRequest, Status, Vm};

impl LocalSite {
    /// Returns whether there was anything to do.
    pub(super) async fn carry_out(&self, run: &Run, id: &str, request: &PowerRequest) -> Outcome<bool> {
        // Cutting the power is the way out of a status that never settles.
        let vm = match request {
            PowerRequest::Stop => self.observe(run, id).await?,
            _ => self.settled(run, id).await?,
        };
        let target = match request {
            PowerRequest::Migrate(Some(host)) => {
                Some(self.host(run, host, Some(&vm.cluster), Argument::Cluster).await?)
            }
            _ => None,
        };
        let (plan, mut history) =
            (plan_power(self.platform.rules(), &vm, request, target.as_ref(), run.limit())?, History::default());
        match self.take_in_turn(run, vm.clone(), &plan, &mut history).await {
            Ok(()) => Ok(plan.changes().next().is_some()),
            Err(failure) if history.done.is_empty() => Err(failure),
            Err(failure) => Err(self.recover(run, &vm, &history, failure, &()).await),
        }
    }

    async fn take_in_turn(&self, run: &Run, mut vm: Vm, plan: &Plan, history: &mut History) -> Outcome<()> {
        for action in plan.steps.iter().map(|step| &step.action) {
            let failure = || Failure::during(action.activity());
            let expected = match action {
                Action::Relabel(_) | Action::ClearLeftovers => None,
                Action::Shutdown(_) | Action::PowerOff => Some(Status::Stopped),
                _ => Some(Status::Running),
            };
            run.check_cancelled().map_err(failure())?;
            if let Some(reason) = vm.ports_unread.as_ref().filter(|_| expected == Some(Status::Running)) {
                run.warn(&format!("any fixed SDN address may be lost, since the ports cannot be read: {reason}"));
            }
            run.report(action.activity());
            if let Err(error) = self.platform.perform(run, &vm, action).await {
                history.failed.push(action.clone());
                let may_lose_address = matches!(action, Action::Migrate(_)) && vm.fixed_addresses().next().is_some();
                let aftermath =
                    may_lose_address.then_some("If it has moved, it lacks its fixed address until the next apply.");
                return Err(failure()(error).with_aftermath(aftermath.unwrap_or_default().into()));
            }
            history.done.push(action.clone());
            vm = self.settled(run, &vm.id).await?;
            if expected.is_some_and(|expected| expected != vm.status) {
                return Err(failure()(Error::failed(format!(
                    "the platform reported success, but the VM is {}",
                    vm.status
                ))));
            }
        }
        Ok(())
    }
}
