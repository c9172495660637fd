//! One VM's round-robin archive: five rings of averages and maxima, made from one value for each minute.
//!
//! Invariant: it consolidates as rrdtool does with a step of 60 s and an `xff` of 0.5. Adding a stretch twice changes
//! nothing, so a fold can be repeated after a crash.

use bytes::{Buf, BufMut};
use glebe_vm::PerMeasure;

use crate::envelope::{self, Flaw, MALFORMED};
use crate::track::Stretch;

pub(crate) const MAGIC: &[u8; 8] = b"GLEBERRA";
pub(crate) const MINUTE: u64 = 60_000;
/// The year 10,000. A later time is nonsense, and could overflow.
pub(crate) const END_OF_TIME: u64 = 253_402_300_800_000;
const ROW_BYTES: usize = size_of::<Row>();

/// One resolution.
#[derive(Clone, Copy)]
pub(crate) struct Tier {
    pub minutes: u64,
    pub rows: u64,
}

/// Six hours, a day, a week, a month and two years.
pub(crate) const TIERS: [Tier; 5] = [
    Tier { minutes: 1, rows: 360 },
    Tier { minutes: 5, rows: 288 },
    Tier { minutes: 30, rows: 336 },
    Tier { minutes: 120, rows: 372 },
    Tier { minutes: 1440, rows: 732 },
];

/// Each measure's average and maximum. NaN is a gap.
pub(crate) type Row = PerMeasure<[f32; 2]>;
const GAP: Row = [[f32::NAN; 2]; 5];

/// What is known so far of a minute, by the millisecond, or of a row, by the minute.
#[derive(Clone, Copy, Default)]
struct Accumulator {
    sum: f64,
    known: u32,
    maximum: f32,
}

impl Accumulator {
    const BYTES: usize = 16;

    /// `weight` is at most a minute's milliseconds.
    fn add(&mut self, value: f32, weight: u64) {
        if !value.is_nan() && weight > 0 {
            self.sum += f64::from(value) * weight as f64;
            self.known = self.known.saturating_add(weight as u32);
            self.maximum = self.maximum.max(value);
        }
    }

    /// NaN if nothing is known.
    fn average(self) -> f32 {
        (self.sum / f64::from(self.known)) as f32
    }

    fn cell(self, least_known: u64) -> [f32; 2] {
        if u64::from(self.known) >= least_known { [self.average(), self.maximum] } else { [f32::NAN; 2] }
    }
}

fn add_all(accumulators: &mut PerMeasure<Accumulator>, values: PerMeasure<f32>, weight: u64) {
    accumulators.iter_mut().zip(values).for_each(|(accumulator, value)| accumulator.add(value, weight));
}

struct Ring {
    tier: Tier,
    /// The row that is not complete yet.
    open: PerMeasure<Accumulator>,
    /// As they are stored, since a fold touches few of them.
    rows: Vec<u8>,
}

impl Ring {
    /// Rows are numbered from 1970.
    fn place(&self, row: u64) -> std::ops::Range<usize> {
        let start = (row % self.tier.rows) as usize * ROW_BYTES;
        start..start + ROW_BYTES
    }

    fn get(&self, row: u64) -> Row {
        let mut bytes = &self.rows[self.place(row)];
        GAP.map(|cell| cell.map(|_| bytes.get_f32_le()))
    }

    fn set(&mut self, row: u64, cells: Row) {
        let place = self.place(row);
        let mut bytes = &mut self.rows[place];
        // A NaN's sign depends on the processor that made it.
        cells.as_flattened().iter().for_each(|&value| bytes.put_f32_le(if value.is_nan() { f32::NAN } else { value }));
    }

    fn add_minutes(&mut self, mut minute: u64, end: u64, values: PerMeasure<f32>) {
        let Tier { minutes, rows } = self.tier;
        while minute < end {
            let row = minute / minutes;
            let reached = end.min((row + 1) * minutes);
            add_all(&mut self.open, values, reached - minute);
            minute = reached;
            if minute.is_multiple_of(minutes) {
                let cells = std::mem::take(&mut self.open).map(|accumulator| accumulator.cell(minutes.div_ceil(2)));
                self.set(row, cells);
                // Rows that would be overwritten at once.
                minute += ((end - minute) / minutes).saturating_sub(rows) * minutes;
            }
        }
    }
}

pub(crate) struct Archive {
    /// The end of the last stretch.
    until: u64,
    /// The minute that is not complete yet.
    open: PerMeasure<Accumulator>,
    rings: [Ring; 5],
}

impl Default for Archive {
    fn default() -> Self {
        let gaps = |tier: Tier| f32::NAN.to_le_bytes().repeat(tier.rows as usize * ROW_BYTES / size_of::<f32>());
        let rings = TIERS.map(|tier| Ring { tier, open: Default::default(), rows: gaps(tier) });
        Self { until: 0, open: Default::default(), rings }
    }
}

impl Archive {
    pub fn until(&self) -> u64 {
        self.until
    }

    /// Takes the part of `stretch` that is later than all before it.
    pub fn add(&mut self, stretch: &Stretch) {
        self.extend(stretch.start, [f32::NAN; 5]);
        self.extend(stretch.end, stretch.rates);
    }

    fn extend(&mut self, end: u64, rates: PerMeasure<f32>) {
        if end <= self.until {
            return;
        }
        let (minute, last) = (self.until / MINUTE, end / MINUTE);
        if minute < last {
            let elapsed = self.until % MINUTE;
            let is_mostly_unknown =
                self.open.map(|accumulator| elapsed.saturating_sub(accumulator.known.into()) > MINUTE / 2);
            add_all(&mut self.open, rates, MINUTE - elapsed);
            let closed = std::mem::take(&mut self.open);
            let values = std::array::from_fn(|at| if is_mostly_unknown[at] { f32::NAN } else { closed[at].average() });
            self.add_minutes(minute + 1, values);
            self.add_minutes(last, rates);
        }
        add_all(&mut self.open, rates, end - self.until);
        self.until = end;
    }

    /// Completes every minute before `end` with `values`.
    fn add_minutes(&mut self, end: u64, values: PerMeasure<f32>) {
        self.rings.iter_mut().for_each(|ring| ring.add_minutes(self.until / MINUTE, end, values));
        self.until = end * MINUTE;
    }

    /// A row of one of the [`TIERS`]. The one that is not complete yet shows what is known so far.
    pub fn row(&self, tier: usize, row: u64) -> Row {
        let ring = &self.rings[tier];
        match (self.until / MINUTE / ring.tier.minutes).checked_sub(row) {
            Some(0) => {
                let mut open = ring.open;
                add_all(&mut open, self.open.map(Accumulator::average), 1);
                open.map(|accumulator| accumulator.cell(1))
            }
            Some(age) if age <= ring.tier.rows => ring.get(row),
            _ => GAP,
        }
    }

    fn length() -> usize {
        let rows: usize = TIERS.iter().map(|tier| tier.rows as usize * ROW_BYTES).sum();
        size_of::<u64>() + (1 + TIERS.len()) * GAP.len() * Accumulator::BYTES + rows
    }

    pub fn encode(&self) -> Vec<u8> {
        envelope::seal(MAGIC, Self::length(), |out| {
            out.put_u64_le(self.until);
            for accumulator in self.open.iter().chain(self.rings.iter().flat_map(|ring| &ring.open)) {
                out.put_f64_le(accumulator.sum);
                out.put_u32_le(accumulator.known);
                out.put_f32_le(accumulator.maximum);
            }
            self.rings.iter().for_each(|ring| out.put_slice(&ring.rows));
        })
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Flaw> {
        let content = envelope::open(MAGIC, bytes)?;
        let mut input = Some(content).filter(|content| content.len() == Self::length()).ok_or(MALFORMED)?;
        let until = Some(input.get_u64_le()).filter(|&until| until < END_OF_TIME).ok_or(MALFORMED)?;
        let mut accumulator =
            || Accumulator { sum: input.get_f64_le(), known: input.get_u32_le(), maximum: input.get_f32_le() };
        let mut accumulators = || std::array::from_fn(|_| accumulator());
        let (open, opens) = (accumulators(), TIERS.map(|_| accumulators()));
        let rings = std::array::from_fn(|index| {
            let rows;
            (rows, input) = input.split_at(TIERS[index].rows as usize * ROW_BYTES);
            Ring { tier: TIERS[index], open: opens[index], rows: rows.to_vec() }
        });
        Ok(Self { until, open, rings })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stretch(start: u64, end: u64, rate: f32) -> Stretch {
        Stretch { start: start * 1000, end: end * 1000, rates: [rate; 5] }
    }

    #[test]
    fn what_is_added_again_or_by_a_second_replica_counts_once() {
        let (mut once, mut twice) = (Archive::default(), Archive::default());
        for start in (600..6000).step_by(50) {
            let (own, earlier) = (stretch(start, start + 50, start as f32), stretch(start - 20, start + 30, 1e6));
            once.add(&own);
            [own, own, earlier].iter().for_each(|stretch| twice.add(stretch));
        }
        assert!(once.encode() == twice.encode());
        assert_eq!(once.row(0, 10)[0], [(600.0 * 50.0 + 650.0 * 10.0) / 60.0; 2]);
    }

    #[test]
    fn a_ring_that_has_come_round_shows_no_old_row_as_new() {
        let mut archive = Archive::default();
        archive.add(&stretch(60, 120, 5.0));
        archive.add(&stretch(363 * 60, 364 * 60, 7.0));
        let minutes = [1, 361, 363, 364, 723].map(|row| Some(archive.row(0, row)[0][0]).filter(|it| !it.is_nan()));
        assert_eq!(minutes, [None, None, Some(7.0), None, None]);
    }

    #[test]
    fn its_size_is_constant_and_any_changed_or_missing_byte_is_noticed() {
        let mut archive = Archive::default();
        let empty = archive.encode().len();
        archive.add(&stretch(60, 900_000, 5.0));
        let bytes = archive.encode();
        assert_eq!((empty, bytes.len()), (84_024, 84_024));
        assert!(Archive::decode(&bytes).unwrap().encode() == bytes);
        for place in (0..600).chain((600..bytes.len()).step_by(997)) {
            let mut changed = bytes.clone();
            changed[place] ^= 0x10;
            assert!(matches!(Archive::decode(&changed), Err(Flaw::Damaged(_))), "{place}");
            assert!(matches!(Archive::decode(&bytes[..place]), Err(Flaw::Damaged(_))), "{place}");
        }
    }
}
