//! Asks for a disk to be moved.

use glebe_core::{ErrorKind, Result, Run};

use super::Work;
use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::link;

impl Ovirt {
    /// While another disk of a running VM moves, the engine keeps the request waiting, for longer than any reply is
    /// awaited. It holds the disk's lock meanwhile, so a repeat cannot move it twice and waits like any other.
    pub(super) async fn request_move<Look: Future<Output = Result<bool>>>(
        &self,
        run: &Run,
        id: &str,
        storage_id: &str,
        is_done: impl Fn() -> Look,
    ) -> Result<Work> {
        let action = wire::Action { storage_domain: link(storage_id), ..wire::Action::default() };
        let send = || self.client.write_unless(run, api::move_disk(id, &action), &is_done);
        match send().await {
            Err(error) if error.kind() == ErrorKind::Unanswered => send().await.map(Work::of_action),
            sent => sent.map(Work::of_action),
        }
    }
}
