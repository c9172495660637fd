//! The engine's clock, the work that it has scheduled, and its invisible locks.
//!
//! Invariant: nothing runs in the background. Whoever looks at the world first catches it up, and each piece of work
//! then sees the clock at its own due time, so the order of events never depends on the machine's load.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant, SystemTime};

use uuid::Uuid;

use super::World;
use crate::ovirt::failure::{Busy, Doing, Result};

/// Work fails only when its subject has vanished meanwhile, and then there is nothing left to do.
type Work = Box<dyn FnOnce(&mut World) -> Result<()> + Send>;

/// Something that commands lock without any status showing it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Lock {
    VmName(String),
    Vm(Uuid),
    Disk(Uuid),
    Template(Uuid),
}

pub struct Timeline {
    /// `None` when time passes only through [`World::skip`].
    started: Option<Instant>,
    started_at: SystemTime,
    skipped: Duration,
    now: Duration,
    /// Keyed by due time, then by order of scheduling.
    agenda: BTreeMap<(Duration, u64), Work>,
    scheduled: u64,
    locks: HashMap<Lock, (Duration, Busy)>,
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
            locks: HashMap::new(),
        }
    }

    pub fn is_manual(&self) -> bool {
        self.started.is_none()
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
        while let Some(next) = self.timeline.agenda.first_entry().filter(|next| next.key().0 <= present) {
            let ((due, _), work) = next.remove_entry();
            self.timeline.now = due;
            let _ = work(self);
        }
        self.timeline.now = present;
    }

    pub fn skip(&mut self, time: Duration) {
        self.timeline.skipped += time;
        self.catch_up();
    }

    pub fn after(&mut self, delay: Duration, work: impl FnOnce(&mut Self) -> Result<()> + Send + 'static) {
        self.timeline.scheduled += 1;
        self.timeline.agenda.insert((self.timeline.now + delay, self.timeline.scheduled), Box::new(work));
    }

    /// Holds `lock` for work that lasts `length`, and a moment longer: a status never proves that a lock is gone.
    pub fn hold(&mut self, lock: Lock, reason: Busy, length: Duration) {
        self.hold_exactly(lock, reason, length + self.step / 4);
    }

    pub fn hold_exactly(&mut self, lock: Lock, reason: Busy, length: Duration) {
        let until = self.timeline.now + length;
        if self.timeline.locks.get(&lock).is_none_or(|(held_until, _)| *held_until < until) {
            self.timeline.locks.insert(lock.clone(), (until, reason));
        }
        self.after(length, move |world| {
            if world.timeline.locks.get(&lock).is_some_and(|(held_until, _)| *held_until <= until) {
                world.timeline.locks.remove(&lock);
            }
            Ok(())
        });
    }

    pub fn check_free(&self, lock: &Lock, doing: Doing) -> Result<()> {
        self.timeline.locks.get(lock).map_or(Ok(()), |(_, reason)| Err(doing.busy(reason)))
    }
}
