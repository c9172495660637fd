//! Starts and stops domains.

use std::time::Duration;

use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{Status, Vm};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::domain::Domain;
use crate::host::Host;
use crate::observe::ASLEEP;

/// A request to shut down is a press of the power button, which a guest that is still booting does not notice.
const BETWEEN_PRESSES: Duration = Duration::from_secs(3);

impl Host<'_> {
    pub(crate) async fn start(self, run: &Run, domain: &Domain) -> Result<()> {
        let handle = &domain.handle;
        match domain.status {
            Status::Paused if self.client.domain_state(run, handle).await?.state == ASLEEP => {
                self.client.wake(run, handle).await
            }
            Status::Paused => self.client.resume(run, handle).await,
            Status::Running => Ok(()),
            _ => {
                super::objections::check_has_not_left(domain)?;
                self.client.start(run, handle).await?;
                self.await_taking(run, domain).await
            }
        }
    }

    /// libvirt reports success as soon as it has asked, whatever the guest does.
    pub(crate) async fn shut_down(self, run: &Run, vm: &Vm, domain: &Domain, limit: Duration) -> Result<()> {
        self.check_persistent(run, domain).await?;
        super::objections::check_stays_down(domain)?;
        let next_press = Mutex::new(Instant::now());
        let is_due = || {
            let (mut next, now) = (next_press.lock(), Instant::now());
            (now >= *next).then(|| *next = now + BETWEEN_PRESSES).is_some()
        };
        let is_active =
            || async { Ok::<_, Error>(self.client.domain_by_uuid(run, domain.handle.uuid).await?.is_active()) };
        let limited = run.with_limit(limit);
        let stopped = wait(&limited, "the guest to shut down", || async {
            if is_active().await? && is_due() {
                match self.client.shut_down(&limited, &domain.handle).await {
                    // A guest that is on its way down refuses another request.
                    Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::Failed) => {
                        let status = self.existing_domain(run, &vm.id, 0).await?.status;
                        if !matches!(status, Status::Stopping | Status::Stopped) {
                            return Err(error);
                        }
                    }
                    other => other?,
                }
            }
            Ok(Poll::when(!is_active().await?))
        });
        stopped.await.map_err(|error| vm.explain_shutdown(error, limit))?;
        if domain.record.clean_seed.is_some() {
            // A guest that obeys the button has booted.
            self.drop_secrets(run, self.existing_domain(run, &vm.id, crate::rpc::flag::XML_SECURE).await?).await?;
        }
        Ok(())
    }

    pub(crate) async fn power_off(self, run: &Run, domain: &Domain) -> Result<()> {
        self.check_persistent(run, domain).await?;
        match domain.status {
            Status::Stopped => Ok(()),
            Status::Suspended => self.client.discard_saved(run, &domain.handle).await,
            _ => self.client.cut_power(run, &domain.handle).await,
        }
    }
}
