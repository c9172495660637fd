//! Waits for a disk that is on its way from another VM. Nothing orders the two VMs' changes.

use std::time::Duration;

use glebe_core::text::{format_duration, quoted_list};
use glebe_core::{ErrorKind, Poll, Run, wait};

use super::LocalSite;
use crate::plan::{LooseDisks, Step};
use crate::{Action, Argument, Failure, Outcome, Problem};

impl LocalSite {
    /// Waits until the disk that one of `steps` attaches, if any, is free. Returns whether it was held.
    pub(super) async fn await_release(
        &self,
        run: &Run,
        steps: &[&Step],
        just_made: &LooseDisks,
        limit: Duration,
    ) -> Outcome<bool> {
        let attaching = steps.iter().find_map(|step| match &step.action {
            Action::AttachDisk { attachment, .. } if attachment.options.shareable == Some(true) => None,
            Action::AttachDisk { id, .. } if !just_made.values().any(|own| own == id) => Some((step, id)),
            _ => None,
        });
        let Some(((step, id), disks)) = attaching.zip(self.platform.disks()) else { return Ok(false) };
        let subject = step.changes.first().map_or(Argument::Disk.into(), |change| change.subject.clone());
        let failure = |error| Failure::during(step.action.activity())(error).about(Some(subject.clone()));
        let Some(disk) = disks.get(run, id).await.map_err(failure)?.filter(|disk| !disk.shareable) else {
            return Ok(false);
        };
        let holders = disks.holders(run, id).await.map_err(failure)?;
        if holders.is_empty() {
            return Ok(false);
        }
        let is_free = || async { Ok(Poll::when(disks.holders(run, id).await?.is_empty())) };
        match wait(&run.with_limit(limit), "another VM to let go of a disk", is_free).await {
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                let (holders, limit) = (quoted_list(holders), format_duration(limit));
                let message = format!("disk `{}` is still attached to {holders} after {limit}", disk.alias);
                let hint = "Detach it there first, or remove its block from that VM in an apply of its own.";
                Err(Problem::new(subject, message, hint).into())
            }
            other => other.map(|()| true).map_err(failure),
        }
    }
}
