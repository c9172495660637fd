//! Starts and stops hosts.

use std::time::Duration;

use glebe_core::{Poll, Result, Run, wait};
use glebe_vm::{Status, Vm};

use crate::Ucloud;
use crate::api::operations::{power_off_host, start_host, stop_host};

impl Ucloud {
    async fn is_in(&self, run: &Run, vm: &Vm, statuses: &[Status]) -> Result<bool> {
        Ok(statuses.contains(&self.host(run, &vm.id).await?.status()))
    }

    async fn await_status(&self, run: &Run, vm: &Vm, status: Status) -> Result<()> {
        wait(run, &format!("the host to be {status}"), || async {
            self.is_in(run, vm, &[status]).await.map(Poll::when)
        })
        .await
    }

    pub(crate) async fn start(&self, run: &Run, vm: &Vm) -> Result<()> {
        self.client
            .write_unless(run, &start_host(&vm.id), || self.is_in(run, vm, &[Status::Starting, Status::Running]))
            .await?;
        self.await_status(run, vm, Status::Running).await
    }

    pub(crate) async fn shut_down(&self, run: &Run, vm: &Vm, limit: Duration) -> Result<()> {
        self.client
            .write_unless(run, &stop_host(&vm.id), || self.is_in(run, vm, &[Status::Stopping, Status::Stopped]))
            .await?;
        self.await_status(&run.with_limit(limit), vm, Status::Stopped)
            .await
            .map_err(|error| vm.explain_shutdown(error, limit))
    }

    pub(crate) async fn power_off(&self, run: &Run, vm: &Vm) -> Result<()> {
        self.client.write_unless(run, &power_off_host(&vm.id), || self.is_in(run, vm, &[Status::Stopped])).await?;
        self.await_status(run, vm, Status::Stopped).await
    }
}
