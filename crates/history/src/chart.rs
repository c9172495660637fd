//! A part of an archive, as callers get it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use glebe_core::text::parse_duration;
use glebe_vm::{Measure, Rates};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::archive::{Archive, MINUTE, TIERS};
use crate::track::millis;

/// How far back a chart reaches. Some tier covers it.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    minutes: u64,
    tier: usize,
}

impl Span {
    /// The shortest.
    pub const MINUTE: Self = Self { minutes: 1, tier: 0 };
}

/// A day.
impl Default for Span {
    fn default() -> Self {
        Self { minutes: 1440, tier: 1 }
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let minutes = parse_duration(text).map_or(0, |span| millis(span).div_ceil(MINUTE));
        match TIERS.iter().position(|tier| (1..=tier.minutes * tier.rows).contains(&minutes)) {
            Some(tier) => Ok(Self { minutes, tier }),
            None => {
                Err(format!("a span must be a time of up to two years, such as 90m, 1d or 2y, and `{text}` is not"))
            }
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}m", self.minutes)
    }
}

/// What one VM has used.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Chart {
    /// When the first point begins, in seconds since 1970.
    pub start: u64,
    /// The seconds that each point covers. The last is not complete yet.
    pub step: u64,
    /// Each measure's points.
    pub series: BTreeMap<Measure, Series>,
    /// Why points may be missing.
    pub warnings: Vec<String>,
}

/// One measure. Null is a gap: the VM was not running, or nobody measured it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Series {
    /// What its numbers are in.
    pub unit: Unit,
    /// The latest sample, unless it is stale.
    pub current: Option<f32>,
    /// Each point's average, oldest first.
    pub average: Vec<Option<f32>>,
    /// The average of each point's busiest minute.
    pub maximum: Vec<Option<f32>>,
}

/// What a measure is in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Of all the VM's virtual CPUs.
    Percent,
    /// Summed over its devices.
    BytesPerSecond,
    /// An amount, and not a rate.
    Bytes,
}

pub(crate) fn known(value: f32) -> Option<f32> {
    value.is_finite().then_some(value)
}

impl Chart {
    /// A chart without a past.
    pub fn of_present(current: Rates, now: Duration) -> Self {
        let series = |(measure, current): (Measure, Option<f64>)| {
            let unit = match measure {
                Measure::Cpu => Unit::Percent,
                Measure::Memory => Unit::Bytes,
                _ => Unit::BytesPerSecond,
            };
            let current = current.map(|rate| rate as f32);
            (measure, Series { unit, current, average: Vec::new(), maximum: Vec::new() })
        };
        let series = Measure::ALL.into_iter().zip(current).map(series).collect();
        Self { start: now.as_secs(), step: MINUTE / 1000, series, warnings: Vec::new() }
    }

    /// The rates of the latest sample.
    pub fn current(&self) -> Rates {
        Measure::ALL.map(|measure| self.series.get(&measure)?.current.map(f64::from))
    }

    /// Gives it the points of `span`, up to the one that holds the moment before `end`.
    pub(crate) fn with_past(mut self, archive: &Archive, span: Span, end: u64) -> Self {
        let step = TIERS[span.tier].minutes;
        let beyond = end.div_ceil(step * MINUTE);
        let first = beyond.saturating_sub(span.minutes.div_ceil(step));
        for row in first..beyond {
            for (series, [average, maximum]) in self.series.values_mut().zip(archive.point(span.tier, row, end)) {
                series.average.push(known(average));
                series.maximum.push(known(maximum));
            }
        }
        Self { start: first * step * 60, step: step * 60, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_gets_the_finest_step_that_reaches_it() {
        let cases = [
            ("1m", 60, 1),
            ("6h", 60, 360),
            ("361m", 300, 73),
            ("1d", 300, 288),
            ("1w", 1800, 336),
            ("2y", 86400, 731),
        ];
        for (span, step, points) in cases {
            let present = Chart::of_present(Rates::default(), Duration::ZERO);
            let chart = present.with_past(&Archive::default(), span.parse().unwrap(), 1_800_000_000_000);
            assert_eq!((chart.step, chart.series[&Measure::Cpu].average.len()), (step, points), "{span}");
        }
        for span in ["0s", "3y", "soon", "", "-1h"] {
            assert!(span.parse::<Span>().is_err(), "{span}");
        }
    }
}
