//! The rows of one resolution. Each knows its time, so a gap takes no room, however long it is.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::{Buf, BufMut};
use glebe_vm::{Measure, PerMeasure};

use super::{MINUTE, Tier};

/// For the row that is not complete yet, and for those that a jump of the clock begins.
const SPARE_ROWS: usize = 8;
const CELL_BYTES: usize = 10;
pub(super) const ROW_BYTES: usize = 4 + Measure::ALL.len() * CELL_BYTES;

/// The known minutes of one measure in one row.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub sum: f64,
    pub maximum: f32,
    pub minutes: u16,
}

impl Cell {
    /// `minutes` is at most a day's.
    pub fn add(&mut self, value: f32, minutes: u64) {
        if !value.is_nan() {
            self.sum += f64::from(value) * minutes as f64;
            self.maximum = self.maximum.max(value);
            self.minutes = self.minutes.saturating_add(minutes as u16);
        }
    }
}

pub(super) struct Row {
    /// Counted from 1970.
    pub number: u64,
    pub cells: PerMeasure<Cell>,
}

pub(super) struct Ring {
    pub tier: Tier,
    /// In the order in which they were begun.
    pub rows: VecDeque<Row>,
}

impl Ring {
    pub fn new(tier: Tier) -> Self {
        Self { tier, rows: VecDeque::new() }
    }

    pub fn cells(&self, number: u64) -> PerMeasure<Cell> {
        self.rows.iter().rfind(|row| row.number == number).map(|row| row.cells).unwrap_or_default()
    }

    /// A new row takes the place of the first that no chart shows at `present`. If that time is wrong, then that is
    /// simply the first of all, which would have gone anyway.
    pub fn cells_mut(&mut self, number: u64, present: u64) -> &mut PerMeasure<Cell> {
        let index = self.rows.iter().rposition(|row| row.number == number).unwrap_or_else(|| {
            if self.rows.len() >= self.tier.rows as usize + SPARE_ROWS {
                let last = present / MINUTE / self.tier.minutes;
                let shown = last.saturating_sub(self.tier.rows)..=last;
                self.rows.remove(self.rows.iter().position(|row| !shown.contains(&row.number)).unwrap_or(0));
            }
            self.rows.push_back(Row { number, cells: Default::default() });
            self.rows.len() - 1
        });
        &mut self.rows[index].cells
    }

    pub fn add(&mut self, measure: usize, minutes: Range<u64>, value: f32, present: u64) {
        let Tier { minutes: step, rows } = self.tier;
        // Earlier rows would be pushed out at once.
        let mut minute = minutes.start.max((minutes.end / step).saturating_sub(rows) * step);
        while minute < minutes.end && !value.is_nan() {
            let reached = minutes.end.min((minute / step + 1) * step);
            self.cells_mut(minute / step, present)[measure].add(value, reached - minute);
            minute = reached;
        }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.put_u16_le(self.rows.len() as u16);
        for row in &self.rows {
            out.put_u32_le(row.number as u32);
            for cell in &row.cells {
                out.put_f32_le(cell.sum as f32);
                out.put_f32_le(cell.maximum);
                out.put_u16_le(cell.minutes);
            }
        }
    }

    pub fn decode(tier: Tier, input: &mut &[u8]) -> Option<Self> {
        let count = usize::from(input.try_get_u16_le().ok()?);
        let row = |mut bytes: &[u8]| Row {
            number: bytes.get_u32_le().into(),
            cells: std::array::from_fn(|_| Cell {
                sum: bytes.get_f32_le().into(),
                maximum: bytes.get_f32_le(),
                minutes: bytes.get_u16_le(),
            }),
        };
        Some(Self { tier, rows: input.split_off(..count * ROW_BYTES)?.chunks_exact(ROW_BYTES).map(row).collect() })
    }
}
