//! Puts things back after a failed run, and tells the user what condition the VM is in.

use std::time::Duration;

use glebe_core::Run;
use glebe_core::text::quoted_list;

use super::LocalSite;
use super::execute::History;
use crate::plan::recovery;
use crate::{Action, Failure, Labels, Nic, Status, Vm, VmMark, Witness};

/// Time to put things back, which may include a boot.
const LIMIT: Duration = Duration::from_secs(300);
/// The same after Ctrl-C, where a slow exit invites a second one, which loses the result.
const HASTY_LIMIT: Duration = Duration::from_secs(3);

const STILL_DOWN: &str =
    "The VM was being restarted and MAY BE DOWN. The next apply starts it, as does `glebe vm start`.";

impl LocalSite {
    /// Returns `failure` with what the user must know about the aftermath.
    pub(super) async fn recover(
        &self,
        run: &Run,
        before: &Vm,
        history: &History,
        failure: Failure,
        witness: &dyn Witness,
    ) -> Failure {
        if history.done.is_empty() && history.failed.is_empty() {
            return failure;
        }
        let limit = if failure.is_cancellation() { HASTY_LIMIT } else { LIMIT };
        let attempt =
            tokio::time::timeout(limit, async { self.put_back(&run.shielded(limit), before, history, witness).await });
        let marked = Action::Relabel(Labels::marking(Some(VmMark::Restarting)));
        let owes_a_start = history.done.contains(&marked) && !history.done.contains(&Action::Start);
        let notes =
            attempt.await.ok().flatten().unwrap_or_else(|| Vec::from_iter(owes_a_start.then(|| STILL_DOWN.into())));
        failure.with_aftermath(notes.join(" "))
    }

    /// Returns nothing if the VM cannot be read.
    async fn put_back(&self, run: &Run, before: &Vm, history: &History, witness: &dyn Witness) -> Option<Vec<String>> {
        let mut vm = self.observe(run, &before.id).await.ok()?;
        witness.observed(&vm);
        let mut notes = Vec::new();
        for action in recovery(before, &vm, &history.done, &history.failed) {
            if let Err(error) = self.platform.perform(run, &vm, &action).await {
                notes.push(format!("Putting things back failed too, while {}: {}", action.activity(), error.chain()));
                break;
            }
            match action {
                Action::SetHardware { .. } => notes.push("Its old CPU, memory and boot settings were put back.".into()),
                Action::Start => notes.push("The VM was stopped for the change, and has been started again.".into()),
                _ => {}
            }
            vm = self.observe(run, &before.id).await.ok()?;
            witness.observed(&vm);
        }
        let is_connected = |nic: &Nic| nic.profile.is_some() && nic.plugged;
        let is_cut_off = |nic: &&Nic| !is_connected(nic) && before.nic(&nic.name).is_some_and(is_connected);
        let cut_off: Vec<_> = vm.nics.iter().filter(is_cut_off).collect();
        if !cut_off.is_empty() {
            notes.push(format!(
                "Until the next apply, {} has NO NETWORK.",
                quoted_list(cut_off.iter().map(|nic| &nic.name))
            ));
        }
        if vm.mark == Some(VmMark::Restarting)
            && matches!(vm.status, Status::Stopping | Status::Stopped | Status::Paused)
        {
            notes.push(STILL_DOWN.into());
        }
        Some(notes)
    }
}
