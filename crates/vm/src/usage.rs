//! What a guest uses of its CPUs, disks, network and memory, as platforms tell it and as rates.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use glebe_core::Error;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The two clocks are not read at quite the same moment, so less than this many seconds is no jump.
const LEAST_JUMP: f64 = 2.0;

/// One thing that is measured of every VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The share of its virtual CPUs that is busy, in percent.
    Cpu,
    /// Bytes per second from all its disks.
    DiskRead,
    /// Bytes per second to all its disks.
    DiskWrite,
    /// Bytes per second that all its NICs receive.
    NetworkIn,
    /// Bytes per second that all its NICs send.
    NetworkOut,
    /// Bytes of its memory that the guest uses.
    Memory,
}

impl Measure {
    /// The order of every [`PerMeasure`]. Archives are stored in it.
    pub const ALL: PerMeasure<Self> =
        [Self::Cpu, Self::DiskRead, Self::DiskWrite, Self::NetworkIn, Self::NetworkOut, Self::Memory];

    /// What JSON calls it.
    pub fn name(self) -> &'static str {
        ["cpu", "disk_read", "disk_write", "network_in", "network_out", "memory"][self as usize]
    }
}

/// One value for each of [`Measure::ALL`].
pub type PerMeasure<T> = [T; 6];

/// How much is used, where that is known.
pub type Rates = PerMeasure<Option<f64>>;

/// What a platform says of one measure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reading {
    /// Nothing.
    #[default]
    Unknown,
    /// The rate or the amount itself.
    Gauge(f64),
    /// A total that grows until it is reset.
    Counter {
        /// Its value.
        total: u64,
        /// Turns its growth per second into the measure's unit.
        scale: f64,
    },
}

impl Reading {
    /// A counter of bytes.
    pub fn bytes(total: u64) -> Self {
        Self::Counter { total, scale: 1.0 }
    }
}

/// One VM's readings at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    /// Since 1970.
    pub time: Duration,
    /// By a clock that never jumps, since any moment.
    pub steady: Duration,
    /// The readings.
    pub readings: PerMeasure<Reading>,
}

/// What some VMs use.
#[derive(Debug, Default)]
pub struct Round {
    /// By id, those that are running.
    pub running: BTreeMap<String, Usage>,
    /// Why others may be missing that run too.
    pub trouble: Option<Error>,
}

/// The time since 1970.
pub fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

impl Usage {
    /// Readings that were just taken.
    pub fn now(readings: PerMeasure<Reading>) -> Self {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        Self { time: now(), steady: ORIGIN.elapsed(), readings }
    }

    /// Readings that were taken at `time`, by a clock that has never jumped.
    pub fn at(time: Duration, readings: PerMeasure<Reading>) -> Self {
        Self { time, steady: time, readings }
    }

    /// The seconds by which the clock has jumped ahead since `earlier`, or if negative back.
    pub fn jump_since(&self, earlier: &Self) -> Option<f64> {
        let offset = |usage: &Self| usage.time.as_secs_f64() - usage.steady.as_secs_f64();
        Some(offset(self) - offset(earlier)).filter(|jump| jump.abs() >= LEAST_JUMP)
    }

    /// The rates in the time since `earlier`. A counter that fell was reset at some unknown moment, so it has none.
    pub fn rates_since(&self, earlier: &Self) -> Rates {
        let seconds = self.steady.saturating_sub(earlier.steady).as_secs_f64();
        std::array::from_fn(|index| {
            let rate = match (self.readings[index], earlier.readings[index]) {
                (Reading::Gauge(rate), _) => rate,
                (Reading::Counter { total, scale }, Reading::Counter { total: before, .. }) => {
                    total.checked_sub(before)? as f64 * scale / seconds
                }
                _ => return None,
            };
            // The emulator's own threads count too, so a busy guest reads as a little over all it has.
            let ceiling = if Measure::ALL[index] == Measure::Cpu { 100.0 } else { f32::MAX.into() };
            (rate.is_finite() && rate >= 0.0).then(|| rate.min(ceiling))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Reading::{Counter, Gauge, Unknown};
    use super::*;

    #[test]
    fn two_readings_make_a_rate() {
        let cases = [
            ("a gauge needs no past", Unknown, Gauge(7.0), Some(7.0)),
            ("a counter does", Unknown, Reading::bytes(50), None),
            ("growth", Reading::bytes(50), Reading::bytes(250), Some(20.0)),
            ("idle", Reading::bytes(50), Reading::bytes(50), Some(0.0)),
            ("a reset", Reading::bytes(50), Reading::bytes(49), None),
            ("scaled", Reading::bytes(0), Counter { total: 100, scale: 0.5 }, Some(5.0)),
            ("stopped", Gauge(1.0), Unknown, None),
            ("more than all", Unknown, Gauge(104.0), Some(100.0)),
            ("below nothing", Unknown, Gauge(-1.0), None),
            ("no number", Unknown, Gauge(f64::NAN), None),
        ];
        for (case, before, after, rate) in cases {
            let at = |seconds, reading| Usage::at(Duration::from_secs(seconds), [reading; _]);
            assert_eq!(at(20, after).rates_since(&at(10, before))[0], rate, "{case}");
        }
    }
}
