//! Carries out an operator's order to start, stop, reboot or move a VM.

use glebe_core::{Error, Run};

use super::LocalSite;
use super::execute::History;
use crate::plan::{Step, check_can_shut_down, reject_any};
use crate::{Action, Argument, Failure, Labels, Outcome, PowerRequest, Problem, Status, Vm, VmMark};

impl LocalSite {
    pub(super) async fn obey(&self, run: &Run, id: &str, request: &PowerRequest) -> Outcome<bool> {
        // Cutting the power is the way out of a status that never settles.
        let mut vm = match request {
            PowerRequest::Stop => self.observe(run, id).await?,
            _ => self.settled(run, id).await?,
        };
        // Such a start pauses the guest on its way, and a later apply must know to resume it.
        let pauses = matches!(request, PowerRequest::Start)
            && vm.status == Status::Stopped
            && vm.fixed_addresses().next().is_some();
        if pauses && vm.mark.is_none() {
            vm = self.set_mark(run, &vm, Some(VmMark::Restarting)).await?;
        }
        // An order ends a restart that was cut short. Its mark would otherwise have a later apply start the VM.
        let ends_restart = vm.mark == Some(VmMark::Restarting) && !matches!(request, PowerRequest::Migrate(_));
        let is_down = matches!(vm.status, Status::Stopped | Status::Paused);
        let request = if ends_restart && is_down && matches!(request, PowerRequest::Reboot) {
            &PowerRequest::Start
        } else {
            request
        };
        let acted = self.carry_out(run, vm, request).await?;
        if ends_restart {
            self.set_mark(run, &self.observe(run, id).await?, None).await?;
        }
        Ok(acted)
    }

    async fn set_mark(&self, run: &Run, vm: &Vm, mark: Option<VmMark>) -> Outcome<Vm> {
        let step = Step { action: Action::Relabel(Labels::marking(mark)), changes: Vec::new() };
        self.take_steps(run, vm, &[&step], &mut History::default()).await?;
        self.observe(run, &vm.id).await
    }

    async fn carry_out(&self, run: &Run, vm: Vm, request: &PowerRequest) -> Outcome<bool> {
        let Some((action, expected)) = self.translate(run, &vm, request).await? else { return Ok(false) };
        let failure = || Failure::during(action.activity());
        run.check_cancelled().map_err(failure())?;
        if let Some(reason) = vm.ports_unread.as_ref().filter(|_| expected == Status::Running) {
            run.warn(&format!("any fixed SDN address may be lost, since the ports cannot be read: {reason}"));
        }
        // A reboot that applies staged changes ends in a start of the platform's own, which resets fixed addresses.
        let loses_addresses = vm.staged.is_some() && vm.fixed_addresses().next().is_some();
        let loses_settings = vm.staged.is_some() && !vm.lost_by_staging.is_empty();
        if action == Action::Reboot && (loses_addresses || loses_settings || !self.platform.rules().reboots) {
            return self.restart(run, &vm).await.map(|()| true);
        }
        if action == Action::Start && vm.awaits_first_start() {
            let mark = vm.mark.as_ref().map(|mark| mark.with_started(true));
            self.platform.perform(run, &vm, &Action::Relabel(Labels::marking(mark))).await.map_err(failure())?;
        }
        run.report(action.activity());
        let may_lose_address = matches!(action, Action::Migrate(_)) && vm.fixed_addresses().next().is_some();
        let aftermath =
            if may_lose_address { "If it has moved, it lacks its fixed address until the next apply." } else { "" };
        self.platform
            .perform(run, &vm, &action)
            .await
            .map_err(|error| failure()(error).with_aftermath(aftermath.into()))?;
        match self.settled(run, &vm.id).await?.status {
            status if status == expected => Ok(true),
            status => Err(failure()(Error::failed(format!("the platform reported success, but the VM is {status}")))),
        }
    }

    /// A shutdown and a start, marked so that a later run knows if it owes the start.
    async fn restart(&self, run: &Run, before: &Vm) -> Outcome<()> {
        let marking = |mark| Some(Action::Relabel(Labels::marking(mark))).filter(|_| !before.is_unfinished());
        let actions = [
            marking(Some(VmMark::Restarting)),
            Some(Action::Shutdown(run.limit())),
            Some(Action::Start),
            marking(None),
        ];
        let mut history = History::default();
        for action in actions.into_iter().flatten() {
            let step = Step { action, changes: Vec::new() };
            let outcome =
                async { self.take_steps(run, &self.observe(run, &before.id).await?, &[&step], &mut history).await };
            if let Err(failure) = outcome.await {
                return Err(self.recover(run, before, &history, failure, &()).await);
            }
        }
        Ok(())
    }

    /// The action for a request and the status that it ends in, unless there is nothing to do.
    async fn translate(&self, run: &Run, vm: &Vm, request: &PowerRequest) -> Outcome<Option<(Action, Status)>> {
        Ok(match (request, vm.status) {
            (PowerRequest::Start, Status::Running) => None,
            (PowerRequest::Stop | PowerRequest::Shutdown(_), status) if !status.has_guest() => None,
            (PowerRequest::Start, _) => Some((Action::Start, Status::Running)),
            (PowerRequest::Stop, _) => Some((Action::PowerOff, Status::Stopped)),
            (PowerRequest::Shutdown(limit), _) => {
                reject_any(check_can_shut_down(vm).into_iter().collect())?;
                Some((Action::Shutdown(*limit), Status::Stopped))
            }
            (PowerRequest::Reboot, Status::Running) => Some((Action::Reboot, Status::Running)),
            (PowerRequest::Migrate(None), Status::Running) => Some((Action::Migrate(None), Status::Running)),
            (PowerRequest::Migrate(Some(reference)), Status::Running) => {
                let host = self.host(run, reference, Some(&vm.cluster), Argument::Cluster).await?;
                (vm.host.as_ref() != Some(&host)).then_some((Action::Migrate(Some(host.id)), Status::Running))
            }
            (PowerRequest::Reboot | PowerRequest::Migrate(_), status) => {
                let hint = format!("Start it with `glebe vm start {}`.", vm.name);
                return Err(Problem::new(Argument::Power, format!("it is {status}"), hint).into());
            }
        })
    }
}
