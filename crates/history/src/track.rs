//! Turns one VM's samples into stretches of time with their rates, and holds those until an archive has them.

use std::collections::VecDeque;
use std::time::Duration;

use glebe_vm::{PerMeasure, Usage};

use crate::archive::END_OF_TIME;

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
    /// The last stretch that was made.
    latest: Option<Stretch>,
    /// Each with the number of its round, since times may be in any order.
    pending: VecDeque<(u64, Stretch)>,
}

impl Track {
    /// A sample that comes more than `heartbeat` after the last, or after a jump of the clock, says nothing of the time
    /// between.
    pub fn record(&mut self, round: u64, usage: Usage, heartbeat: Duration) {
        let Some(last) = self.last.replace(usage).filter(|last| usage.jump_since(last).is_none()) else { return };
        let (start, end) = (millis(last.time), millis(usage.time));
        if start < end && end - start <= millis(heartbeat) && end < END_OF_TIME {
            let rates = usage.rates_since(&last).map(|rate| rate.map_or(f32::NAN, |rate| rate as f32));
            let stretch = Stretch { start, end, rates };
            self.latest = Some(stretch);
            if self.pending.len() == MOST_PENDING {
                self.pending.pop_front();
            }
            self.pending.push_back((round, stretch));
        }
    }

    /// Rounds are counted from 1.
    pub fn pending_after(&self, round: u64) -> Vec<Stretch> {
        let first = self.pending.partition_point(|(own, _)| *own <= round);
        self.pending.range(first..).map(|(_, stretch)| *stretch).collect()
    }

    pub fn drop_until(&mut self, round: u64) {
        self.pending.retain(|(own, _)| *own > round);
    }

    pub fn latest(&self) -> Option<Stretch> {
        self.latest
    }

    /// Whether it holds nothing, and has had no sample since the steady clock showed `steady`.
    pub fn is_idle_since(&self, steady: Duration) -> bool {
        self.pending.is_empty() && self.last.is_none_or(|last| last.steady < steady)
    }
}
