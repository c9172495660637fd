//! The limits of one piece of work: its deadline, its cancellation, who it is for and who watches it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::text::format_duration;
use crate::{Error, ErrorKind, Owner, Result};

/// Longer time limits are cut to this, so that adding one to the clock cannot overflow.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// Told what a [`Run`] is doing, to show it to a person.
pub trait Progress: Send + Sync {
    /// The run is now doing this.
    fn report(&self, activity: &str);

    /// It is this far, in percent, with that.
    fn report_share(&self, activity: &str, _percent: u64) {
        self.report(activity);
    }

    /// The person must see this, whatever is reported after it.
    fn warn(&self, warning: &str) {
        self.report(&format!("warning: {warning}"));
    }
}

/// Passed to everything that talks to a platform. It ends waits and retries, never a request in flight.
#[derive(Clone)]
pub struct Run {
    cancel: CancellationToken,
    limit: Duration,
    deadline: Instant,
    progress: Option<Arc<dyn Progress>>,
    owner: Option<Owner>,
}

impl Run {
    /// A run that starts now and may take `limit`.
    pub fn new(cancel: CancellationToken, limit: Duration) -> Self {
        let limit = limit.min(LONGEST);
        Self { cancel, limit, deadline: Instant::now() + limit, progress: None, owner: None }
    }

    /// The same run, reporting to `progress`.
    #[must_use]
    pub fn watched_by(self, progress: Arc<dyn Progress>) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// The same run, making objects for `owner`.
    #[must_use]
    pub fn owned_by(self, owner: Owner) -> Self {
        Self { owner: Some(owner), ..self }
    }

    /// Whose the objects are that it begins.
    pub fn owner(&self) -> Option<Owner> {
        self.owner
    }

    /// A part of this run with a time limit of its own, which starts now.
    #[must_use]
    pub fn with_limit(&self, limit: Duration) -> Self {
        Self { progress: self.progress.clone(), owner: self.owner, ..Self::new(self.cancel.clone(), limit) }
    }

    /// A part of this run that cancellation does not reach, for work that must not be left half done.
    #[must_use]
    pub fn shielded(&self, limit: Duration) -> Self {
        Self { progress: self.progress.clone(), owner: self.owner, ..Self::new(CancellationToken::new(), limit) }
    }

    /// How long it may take in all.
    pub fn limit(&self) -> Duration {
        self.limit
    }

    /// Tells the watcher, if any, what is happening.
    pub fn report(&self, activity: &str) {
        if let Some(progress) = &self.progress {
            progress.report(activity);
        }
    }

    /// The same, with how much of it is done, once that is known.
    pub fn report_share(&self, activity: &str, done: u64, total: u64) {
        if let Some((progress, percent)) = self.progress.as_ref().zip(done.saturating_mul(100).checked_div(total)) {
            progress.report_share(activity, percent.min(100));
        }
    }

    /// Tells the watcher, if any, something that must not be missed.
    pub fn warn(&self, warning: &str) {
        self.progress.iter().for_each(|progress| progress.warn(warning));
    }

    /// Fails once the user has asked to stop.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }

    /// Fails once the deadline has passed, for long work that never waits. `doing` completes the words "gave up after".
    pub fn check_deadline(&self, doing: &str) -> Result<()> {
        if Instant::now() < self.deadline {
            return Ok(());
        }
        Err(Error::new(ErrorKind::TimedOut, format!("gave up after {} of {doing}", format_duration(self.limit)))
            .with_hint("Run again, with a longer timeout."))
    }

    /// Drives `work`, which must be safe to abandon, until it ends or the user asks to stop.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(cancelled()))
    }

    /// Sleeps for `pause`, or until the deadline if that is sooner. Fails if it had already passed.
    pub(crate) async fn pause(&self, pause: Duration, waiting_for: &str) -> Result<()> {
        let now = Instant::now();
        if now >= self.deadline {
            let limit = format_duration(self.limit);
            return Err(Error::new(ErrorKind::TimedOut, format!("gave up after {limit} of waiting for {waiting_for}"))
                .with_hint("The platform may still be at work. Run again, with a longer timeout if need be."));
        }
        let sleep = tokio::time::sleep_until(self.deadline.min(now + pause));
        self.cancel.run_until_cancelled(sleep).await.ok_or_else(cancelled)
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "interrupted").with_hint("Run again to continue from here.")
}

/// Pauses that grow by half each time, with jitter so that parallel retries spread out.
pub(crate) struct Pauses {
    next: Duration,
}

impl Pauses {
    /// Leaves room for the request itself within the 2 s in which finished work must be noticed.
    const LONGEST: Duration = Duration::from_millis(1800);

    pub(crate) fn starting_at(first: Duration) -> Self {
        Self { next: first }
    }

    pub(crate) fn next(&mut self) -> Duration {
        let pause = self.next.mul_f64(0.75 + fastrand::f64() / 4.0);
        self.next = self.next.mul_f64(1.5).min(Self::LONGEST);
        pause
    }
}
