//! Puts a host into maintenance, and takes it out.

use glebe_core::{Result, Run};

use super::{Seen, Work};
use crate::Ovirt;
use crate::api::{operations as api, types as wire};

impl Ovirt {
    pub(crate) async fn begin_maintenance(&self, run: &Run, id: &str) -> Result<()> {
        let look = || self.look_at_host(run, id, "maintenance", &["preparing_for_maintenance"]);
        let is_under_way = || async { Ok(look().await? != Seen::Idle) };
        let request = api::deactivate_host(id, &wire::Action::default());
        let work = Work::of_action(self.client.write_unless(run, request, is_under_way).await?);
        self.finish(run, &work, "the host to enter maintenance", "the host is not in maintenance", look)
            .await
            .map(|()| self.forget_inventory())
    }

    pub(crate) async fn end_maintenance(&self, run: &Run, id: &str) -> Result<()> {
        let look = || self.look_at_host(run, id, "up", &["unassigned", "initializing", "connecting"]);
        let is_under_way = || async { Ok(look().await? != Seen::Idle) };
        let request = api::activate_host(id, &wire::Action::default());
        let work = Work::of_action(self.client.write_unless(run, request, is_under_way).await?);
        self.finish(run, &work, "the host to come up", "the host did not come up", look)
            .await
            .map(|()| self.forget_inventory())
    }

    async fn look_at_host(&self, run: &Run, id: &str, goal: &str, on_the_way: &[&str]) -> Result<Seen> {
        Ok(match self.client.read(run, api::get_host(id)).await?.status.as_deref() {
            Some(status) if status == goal => Seen::Done,
            Some(status) if on_the_way.contains(&status) => Seen::Working,
            _ => Seen::Idle,
        })
    }
}
