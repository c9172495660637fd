//! The engine's clock, and the work that it has scheduled.
//!
//! Invariant: nothing runs in the background. Whoever looks at the world first catches it up, and each piece of work
//! then sees the clock at its own due time, so the order of events never depends on the machine's load.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use super::{Task, World};
use crate::ovirt::failure::Result;

/// Work fails only when its subject has vanished meanwhile, and then there is nothing left to do.
type Work = Box<dyn FnOnce(&mut World) -> Result<()> + Send>;

/// The request on whose behalf the engine is working.
#[derive(Clone, Default)]
pub struct Cause {
    pub correlation: String,
    /// The caller, as events name it.
    pub user: &'static str,
}

pub struct Timeline {
    /// `None` when time passes only through [`World::skip`].
    started: Option<Instant>,
    started_at: SystemTime,
    skipped: Duration,
    now: Duration,
    /// Keyed by due time, then by order of scheduling.
    agenda: BTreeMap<(Duration, u64), (Cause, Work)>,
    scheduled: u64,
    pub cause: Cause,
}

impl Timeline {
    pub fn new(manual: bool) -> Self {
        Self {
            started: (!manual).then(Instant::now),
            started_at: SystemTime::now(),
            skipped: Duration::ZERO,
            now: Duration::ZERO,
            agenda: BTreeMap::new(),
            scheduled: 0,
            cause: Cause::default(),
        }
    }

    pub fn is_manual(&self) -> bool {
        self.started.is_none()
    }

    /// How long the engine has run.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// Milliseconds since 1970.
    pub fn timestamp(&self) -> u64 {
        let since_epoch = self.started_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default() + self.now;
        u64::try_from(since_epoch.as_millis()).unwrap_or(u64::MAX)
    }

    /// How long until the next piece of work is due, if there is any.
    pub fn next_due(&self) -> Option<Duration> {
        self.agenda.first_key_value().map(|((due, _), _)| due.saturating_sub(self.now))
    }
}

impl World {
    pub fn catch_up(&mut self) {
        let present = self.timeline.skipped + self.timeline.started.map_or(Duration::ZERO, |at| at.elapsed());
        while let Some(&key) = self.timeline.agenda.keys().next().filter(|(due, _)| *due <= present) {
            self.perform(key);
        }
        self.timeline.now = present;
    }

    pub fn skip(&mut self, time: Duration) {
        self.timeline.skipped += time;
        self.catch_up();
    }

    /// Does the next piece of one request's work ahead of all other work, and returns how early that was.
    pub fn hasten(&mut self, correlation: &str) -> Option<Duration> {
        let (&key, _) = self.timeline.agenda.iter().find(|(_, (cause, _))| cause.correlation == correlation)?;
        let present = self.timeline.now;
        self.perform(key);
        self.timeline.now = present;
        Some(key.0.saturating_sub(present))
    }

    fn perform(&mut self, key: (Duration, u64)) {
        if let Some((cause, work)) = self.timeline.agenda.remove(&key) {
            (self.timeline.now, self.timeline.cause) = (key.0, cause);
            let _ = work(self);
        }
    }

    /// How long `task` takes if it begins now.
    pub fn length(&self, task: Task) -> Duration {
        self.pace.length(task, self.timeline.now)
    }

    pub fn after(&mut self, delay: Duration, work: impl FnOnce(&mut Self) -> Result<()> + Send + 'static) {
        let timeline = &mut self.timeline;
        timeline.scheduled += 1;
        timeline.agenda.insert((timeline.now + delay, timeline.scheduled), (timeline.cause.clone(), Box::new(work)));
    }
}
