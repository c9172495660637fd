//! Turns one VM's samples into stretches of time with their rates, and holds those until an archive has them.

use std::time::Duration;

use glebe_vm::{PerMeasure, Usage};

/// Bounds the memory while storage is down: six hours, at one sample a minute.
const MOST_PENDING: usize = 360;

/// The time between two samples, in milliseconds since 1970. A rate that is unknown is NaN.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub start: u64,
    pub end: u64,
    pub rates: PerMeasure<f32>,
}

pub(crate) fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

#[derive(Default)]
pub(crate) struct Track {
    last: Option<Usage>,
    /// The stretch that ended with it.
    latest: Option<Stretch>,
    pending: Vec<Stretch>,
    /// No journal has those that end later.
    saved_until: u64,
}

impl Track {
    /// A sample that comes more than `heartbeat` after the last says nothing of the time between.
    pub fn record(&mut self, usage: Usage, heartbeat: Duration) {
        let Some(last) = self.last.replace(usage) else { return };
        let (start, end) = (millis(last.time), millis(usage.time));
        if start < end && end - start <= millis(heartbeat) {
            let rates = usage.rates_since(&last).map(|rate| rate.map_or(f32::NAN, |rate| rate as f32));
            let stretch = Stretch { start, end, rates };
            self.latest = Some(stretch);
            if self.pending.len() == MOST_PENDING {
                self.pending.remove(0);
            }
            self.pending.push(stretch);
        }
    }

    pub fn pending(&self) -> &[Stretch] {
        &self.pending
    }

    pub fn unsaved(&self) -> Vec<Stretch> {
        self.pending.iter().filter(|stretch| stretch.end > self.saved_until).copied().collect()
    }

    pub fn note_saved(&mut self, until: u64) {
        self.saved_until = until;
    }

    pub fn drop_until(&mut self, time: u64) {
        self.pending.retain(|stretch| stretch.end > time);
    }

    pub fn latest(&self) -> Option<Stretch> {
        self.latest
    }

    pub fn sampled_at(&self) -> Duration {
        self.last.map(|last| last.time).unwrap_or_default()
    }
}
