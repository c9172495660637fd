//! All measures in all resolutions, with one value for any moment.

use std::ops::Range;

use glebe_vm::PerMeasure;

use super::minutes::Minutes;
use super::ring::{ROW_BYTES, Ring};
use super::{MINUTE, Point, TIERS};
use crate::track::Stretch;

pub(super) struct Layer {
    pub measures: PerMeasure<Minutes>,
    pub rings: [Ring; TIERS.len()],
}

impl Default for Layer {
    fn default() -> Self {
        Self { measures: Default::default(), rings: TIERS.map(Ring::new) }
    }
}

impl Layer {
    /// Takes what is new in `stretch`. Returns whether any of it was not.
    pub fn add(&mut self, stretch: &Stretch, present: u64) -> bool {
        let mut was_stored = false;
        for (measure, (minutes, rate)) in self.measures.iter_mut().zip(stretch.rates).enumerate() {
            was_stored |= minutes.add(stretch.start..stretch.end, rate, present, |complete, value| {
                self.rings.iter_mut().for_each(|ring| ring.add(measure, complete.clone(), value, present));
            });
        }
        was_stored
    }

    /// The times that each measure has taken.
    pub fn spans(&self) -> impl Iterator<Item = &Range<u64>> {
        self.measures.iter().flat_map(|minutes| &minutes.spans)
    }

    /// The milliseconds of the measure that has most.
    pub fn known_time(&self) -> u64 {
        let time = |minutes: &Minutes| minutes.spans.iter().map(|span| span.end - span.start).sum();
        self.measures.iter().map(time).max().unwrap_or_default()
    }

    /// Fills its gaps from `other`. If that `prevails`, it also replaces points, except with a small part of one.
    pub fn take_points(&mut self, other: &Self, prevails: bool, present: u64) {
        for (ring, other) in self.rings.iter_mut().zip(&other.rings) {
            for row in &other.rows {
                for (cell, other) in ring.cells_mut(row.number, present).iter_mut().zip(row.cells) {
                    if cell.minutes == 0 || (prevails && other.minutes >= cell.minutes.div_ceil(2)) {
                        *cell = other;
                    }
                }
            }
        }
    }

    pub fn point(&self, tier: usize, row: u64, end: u64) -> Point {
        let (step, cells) = (TIERS[tier].minutes, self.rings[tier].cells(row));
        let least_minutes = if row < end / MINUTE / step { step.div_ceil(2) } else { 1 };
        std::array::from_fn(|measure| {
            let mut cell = cells[measure];
            for open in self.measures[measure].open.iter().filter(|open| open.number / step == row) {
                cell.add(if open.number < end / MINUTE { open.value() } else { open.average() }, 1);
            }
            let average = (cell.sum / f64::from(cell.minutes)) as f32;
            if u64::from(cell.minutes) >= least_minutes { [average, cell.maximum] } else { [f32::NAN; 2] }
        })
    }

    pub fn rough_length(&self) -> usize {
        4096 + self.rings.iter().map(|ring| ring.rows.len() * ROW_BYTES).sum::<usize>()
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        self.measures.iter().for_each(|minutes| minutes.encode(out));
        self.rings.iter().for_each(|ring| ring.encode(out));
    }

    pub fn decode(input: &mut &[u8]) -> Option<Self> {
        let mut layer = Self::default();
        for minutes in &mut layer.measures {
            *minutes = Minutes::decode(input)?;
        }
        for ring in &mut layer.rings {
            *ring = Ring::decode(ring.tier, input)?;
        }
        Some(layer)
    }
}
