//! The writes, one module for each part of a VM, and what they share: telling finished work from failed work.
//!
//! The engine accepts a request and then works in the background. A failure there changes no status code; it only
//! ends a job and leaves an event.

mod attachments;
mod cdrom;
mod cloud_init;
mod console;
mod disks;
mod lifecycle;
mod maintenance;
mod moves;
mod nics;
mod pinning;
mod power;
mod settings;
mod tags;

use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{Status, Vm};

pub(crate) use self::disks::is_illegal;
use crate::api::operations::{self as api, ListEventsQuery, ListJobsQuery};
use crate::api::types as wire;
use crate::client::Receipt;
use crate::{Ovirt, convert};

/// What a look at the object of some background work found.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Seen {
    /// The effect is there.
    Done,
    /// The work stands still until the next order, and its job may stay open until then.
    Halted,
    /// The engine is visibly at it.
    Working,
    /// Neither: the work has failed, unless its job has yet to get to it.
    Idle,
}

/// How to find the jobs and events of one write.
pub(crate) struct Work {
    correlation_id: String,
    job_id: Option<String>,
    /// Whether it is over only when its job is.
    is_action: bool,
    /// The VM whose events may tell more.
    vm_id: Option<String>,
}

impl Work {
    /// For a write that is answered with the object, which names no job. It is over when the object is unlocked.
    pub(crate) fn of<Reply>(receipt: Receipt<Reply>) -> Self {
        Self { correlation_id: receipt.correlation_id, job_id: None, is_action: false, vm_id: None }
    }

    /// The engine shows an action's effect before its last steps, such as resetting a port or merging a snapshot.
    pub(crate) fn of_action(receipt: Receipt<wire::Action>) -> Self {
        let job_id = receipt.reply.and_then(|action| action.job?.id);
        Self { correlation_id: receipt.correlation_id, job_id, is_action: true, vm_id: None }
    }

    /// A removal is over when its objects are gone. Its job only logs that, up to a round later.
    fn of_removal(receipt: Receipt<wire::Action>) -> Self {
        Self { is_action: false, ..Self::of_action(receipt) }
    }

    /// What a host reports of a guest is logged for the VM, and not for the work.
    fn on(self, vm_id: &str) -> Self {
        Self { vm_id: Some(vm_id.into()), ..self }
    }

    fn search(&self) -> Option<String> {
        Some(format!("correlation_id={}", self.correlation_id))
    }
}

impl Ovirt {
    /// Waits until `look` sees the effect and the work is over. If the work ends without it, fails with `failure` and the engine's reason.
    pub(crate) async fn finish<Look: Future<Output = Result<Seen>>>(
        &self,
        run: &Run,
        work: &Work,
        goal: &str,
        failure: &str,
        look: impl Fn() -> Look,
    ) -> Result<()> {
        let seen = self
            .listings
            .crowd
            .wait(run, goal, || async {
                let mut seen = look().await?;
                if seen == Seen::Idle && !self.is_running(run, work).await? {
                    // The job may have done its work between the look and the question.
                    seen = look().await?;
                    if seen == Seen::Idle {
                        return Err(self.explain(run, work, failure).await);
                    }
                }
                Ok(if matches!(seen, Seen::Done | Seen::Halted) { Poll::Ready(seen) } else { Poll::Pending })
            })
            .await?;
        if seen == Seen::Halted || !work.is_action {
            return Ok(());
        }
        wait(run, goal, || async { Ok(Poll::when(!self.is_running(run, work).await?)) }).await
    }

    async fn is_running(&self, run: &Run, work: &Work) -> Result<bool> {
        let jobs = match &work.job_id {
            Some(id) => self.job(run, id, &work.correlation_id).await.map(Vec::from_iter),
            // For an ordinary user the engine ignores the search, and lists everybody's jobs.
            None if self.estate_size.is_none() => return Ok(false),
            None => self
                .client
                .read(run, api::list_jobs(ListJobsQuery { search: work.search() }))
                .await
                .map(|jobs| jobs.job),
        };
        match jobs {
            // Some engines and some accounts cannot search jobs. Then the object's own status has to do.
            Err(error) if error.kind() == ErrorKind::Refused => Ok(false),
            jobs => Ok(jobs?.iter().any(|job| job.status.as_deref() == Some("started"))),
        }
    }

    /// The error for work that did not have its effect, with what the engine logged about it.
    pub(crate) async fn explain(&self, run: &Run, work: &Work, failure: &str) -> Error {
        let events = self.client.read(run, api::list_events(ListEventsQuery { search: work.search() })).await;
        let mut events = events.unwrap_or_default().event;
        if let Some((id, first)) = work.vm_id.as_ref().zip(events.iter().filter_map(|event| event.index).min()) {
            let of_vm = self.events_of(run, id).await.unwrap_or_default();
            // The host's word is the cause, and the engine's events only say that it gave up.
            let is_of_host = |event: &wire::Event| event.correlation_id.is_none() && event.index > Some(first);
            events.splice(..0, of_vm.into_iter().filter(is_alarming).find(is_of_host));
        }
        let alarming = events.into_iter().filter(is_alarming);
        let reasons: Vec<_> = alarming.filter_map(|event| event.description).take(3).collect();
        let message = if reasons.is_empty() { failure.to_owned() } else { format!("{failure}: {}", reasons.join(" ")) };
        Error::failed(message)
            .with_hint(format!("The engine's log has more under the correlation id {}.", work.correlation_id))
    }

    async fn running_view(&self, run: &Run, id: &str) -> Result<wire::Vm> {
        self.plain_vm(run, id).await?.ok_or_else(|| Error::new(ErrorKind::NotFound, "the VM no longer exists"))
    }

    async fn status(&self, run: &Run, id: &str) -> Result<Status> {
        convert::status(&self.running_view(run, id).await?)
    }

    /// Taking a device from a stopped VM harms nobody, so it must not happen to one that was started meanwhile.
    async fn check_still_stopped(&self, run: &Run, vm: &Vm) -> Result<()> {
        if !vm.status.has_guest() && self.status(run, &vm.id).await?.has_guest() {
            return Err(
                Error::refused("the VM was started meanwhile").with_hint("Plan again to see what it takes now.")
            );
        }
        Ok(())
    }
}

fn is_alarming(event: &wire::Event) -> bool {
    event.severity.as_deref() != Some("normal")
}

/// Tells `accepted` the id of a new object, unless the engine certainly did not make it.
pub(crate) fn report_id<T>(outcome: &Result<T>, id: &str, accepted: &(dyn for<'a> Fn(&'a str) + Sync)) {
    if !outcome.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::Refused | ErrorKind::Invalid)) {
        accepted(id);
    }
}
