//! Starts, stops, reboots and migrates guests.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{Status, Vm};
use parking_lot::Mutex;

use super::{Seen, Work};
use crate::Ovirt;
use crate::api::operations as api;
use crate::api::types::Action;
use crate::convert::{self, id_of, link};

/// A cold reboot passes through `down`. One that stays there this long has failed to start again.
const COLD_REBOOT_GAP: Duration = Duration::from_secs(60);

/// A shutdown whose reply was lost may still be on its way inside the engine, and a second would overtake it.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(15);

impl Ovirt {
    pub(crate) async fn start(&self, run: &Run, vm: &Vm) -> Result<()> {
        let mut status = vm.status;
        if status == Status::Stopped && vm.fixed_addresses().next().is_some() {
            // A start resets fixed addresses and a resume does not, so they are put back while the guest stands still.
            status = self.start_from(run, vm, status, true).await?;
        }
        if status == Status::Paused {
            self.restore_addresses(run, vm).await.map_err(|error| {
                error.with_hint(format!(
                    "The VM is PAUSED, so that its guest gets no wrong address. Mend that, then apply again or run \
                     `glebe vm start {}`.",
                    vm.name
                ))
            })?;
        }
        // A VM that is set to start paused takes a second start.
        for _ in 0..2 {
            if status != Status::Running {
                status = self.start_from(run, vm, status, false).await?;
            }
            if status != Status::Paused {
                return self.restore_addresses(run, vm).await;
            }
        }
        Err(Error::failed("the VM stays paused").with_hint("The engine pauses a VM whose storage fails. Check that."))
    }

    async fn start_from(&self, run: &Run, vm: &Vm, before: Status, paused: bool) -> Result<Status> {
        let id = &vm.id;
        let has_moved = || async { Ok(self.status(run, id).await? != before) };
        let request = api::start_vm(id, &Action { pause: paused.then_some(true), ..Action::default() });
        let request = self.client.write_until(run, request, has_moved);
        let receipt =
            if before == Status::Stopped { self.start_clear_of_claims(run, vm, request).await } else { request.await }?;
        if before == Status::Suspended {
            // The request has reset the addresses, and nothing holds the guest back. A failure shows after the start.
            self.restore_addresses(run, vm).await.ok();
        }
        let work = Work::of_action(receipt).on(id);
        let latest = Mutex::new(before);
        let look = || async {
            let status = self.status(run, id).await?;
            *latest.lock() = status;
            Ok(match status {
                status if status == before => Seen::Idle,
                Status::Running => Seen::Done,
                Status::Paused => Seen::Halted,
                Status::Stopped => Seen::Idle,
                _ => Seen::Working,
            })
        };
        self.finish(run, &work, "the VM to come up", "the VM did not come up", look).await?;
        Ok(latest.into_inner())
    }

    pub(crate) async fn shut_down(&self, run: &Run, vm: &Vm, limit: Duration) -> Result<()> {
        let id = &vm.id;
        // The request is graceful only in the status `up`, so that is read just before each try.
        let is_repeat = AtomicBool::new(false);
        let is_under_way = || {
            let grace = if is_repeat.swap(true, Ordering::Relaxed) { SHUTDOWN_GRACE } else { Duration::ZERO };
            let send_after = Instant::now() + grace;
            wait(run, "the VM to settle", move || async move {
                match self.status(run, id).await? {
                    Status::Running if Instant::now() < send_after => Ok(Poll::Pending),
                    Status::Running => Ok(Poll::Ready(false)),
                    Status::Stopping | Status::Stopped => Ok(Poll::Ready(true)),
                    status if status.is_passing() => Ok(Poll::Pending),
                    status => Err(Error::refused(format!("the VM is {status}, so a shutdown would cut its power"))),
                }
            })
        };
        self.client.write_unless(run, api::shutdown_vm(id, &Action::default()), is_under_way).await?;
        // The status goes back to `up` while a slow guest is still at it, so only the time limit ends this wait.
        self.await_down(&run.with_limit(limit), id, true).await.map_err(|error| vm.explain_shutdown(error, limit))
    }

    pub(crate) async fn power_off(&self, run: &Run, vm: &Vm) -> Result<()> {
        self.client.write(run, api::stop_vm(&vm.id, &Action::default())).await?;
        self.await_down(run, &vm.id, false).await
    }

    async fn await_down(&self, run: &Run, id: &str, is_graceful: bool) -> Result<()> {
        let is_down = || async {
            let now = self.running_view(run, id).await?;
            match convert::status(&now)? {
                Status::Stopped => Ok(Poll::Ready(now)),
                // A suspension looks like a shutdown until it has ended.
                Status::Suspended if is_graceful => Err(Error::refused("somebody has suspended the VM meanwhile")
                    .with_hint("Resume it with `glebe vm start`, and run again.")),
                _ => Ok(Poll::Pending),
            }
        };
        if wait(run, "the VM to go down", is_down).await?.next_run_configuration_exists == Some(true) {
            self.await_staged_settings(run, id).await?;
        }
        Ok(())
    }

    pub(crate) async fn reboot(&self, run: &Run, vm: &Vm) -> Result<()> {
        // The guest is about to ask for its address again.
        self.restore_addresses(run, vm).await?;
        let work =
            Work::of_action(self.client.write_once(run, api::reboot_vm(&vm.id, &Action::default())).await?).on(&vm.id);
        let down_since = Mutex::new(None);
        let is_between_boots = || down_since.lock().get_or_insert_with(Instant::now).elapsed() < COLD_REBOOT_GAP;
        let look = || async {
            let now = convert::required(self.observe_vm(run, &vm.id).await?, "the VM")?;
            Ok(match now.status {
                Status::Running if now.pending_changes().is_empty() => Seen::Done,
                Status::Stopped if is_between_boots() => Seen::Working,
                status if status.is_passing() => Seen::Working,
                _ => Seen::Idle,
            })
        };
        let outcome = self.finish(run, &work, "the VM to come up again", "the guest did not restart", look).await;
        outcome.map_err(|error| match error.kind() {
            ErrorKind::Failed => error,
            _ => {
                error.with_hint("The reboot was sent and goes on by itself. Running this again would reboot it again.")
            }
        })
    }

    pub(crate) async fn migrate(&self, run: &Run, vm: &Vm, host_id: Option<&str>) -> Result<()> {
        let origin = vm.host.as_ref().map(|host| host.id.as_str());
        let look = || async {
            let now = self.running_view(run, &vm.id).await?;
            let host = id_of(&now.host);
            Ok(match convert::status(&now)? {
                Status::Migrating => Seen::Working,
                _ if host.is_some() && host != origin && host_id.is_none_or(|wanted| host == Some(wanted)) => {
                    Seen::Done
                }
                _ => Seen::Idle,
            })
        };
        let request = api::migrate_vm(&vm.id, &Action { host: host_id.and_then(link), ..Action::default() });
        let receipt = self.client.write_unless(run, request, || async { Ok(look().await? != Seen::Idle) }).await?;
        let work = Work::of_action(receipt).on(&vm.id);
        let moved = self.finish(run, &work, "the migration to end", "the VM is still on its old host", look).await;
        // The engine resets fixed addresses as the migration ends.
        moved.and(self.restore_addresses(run, vm).await)
    }
}
