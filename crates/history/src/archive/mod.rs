//! One VM's archive: five rings of averages and maxima, made from one value for each minute.
//!
//! Invariant: it consolidates as rrdtool does with a step of 60 s and an `xff` of 0.5. Unlike rrdtool it takes
//! stretches in any order, and a time that is far off pushes out no more than any other. So it bears a clock that jumps,
//! a replica that is late, and a fold that is repeated.

mod first_format;
mod layer;
mod minutes;
mod ring;

use std::ops::Range;

use bytes::{Buf, BufMut};
use glebe_vm::PerMeasure;

pub(crate) use self::first_format::LENGTH as FIRST_FORMAT_LENGTH;
use self::layer::Layer;
use crate::envelope::{self, Flaw, MALFORMED};
use crate::track::Stretch;

pub(crate) const MAGIC: &[u8; 8] = b"GLEBERRA";
pub(crate) const MINUTE: u64 = 60_000;
/// The year 10,000. A later time is nonsense, and could overflow.
pub(crate) const END_OF_TIME: u64 = 253_402_300_800_000;
/// How far the clocks of replicas may differ before one counts as set back.
pub(crate) const LEEWAY: u64 = 150_000;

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
pub(crate) type Point = PerMeasure<[f32; 2]>;

/// What is sampled while a clock that was set back passes over stored time again. Only the end tells which of the two
/// clocks was wrong, so until then both are kept.
struct Repetition {
    time: Range<u64>,
    layer: Layer,
}

#[derive(Default)]
pub(crate) struct Archive {
    layer: Layer,
    repetition: Option<Repetition>,
}

impl Archive {
    /// `present` is what the clock says now. It may be wrong.
    pub fn add(&mut self, stretches: &[Stretch], present: u64) {
        for stretch in stretches {
            let was_stored = self.layer.add(stretch, present);
            if !was_stored || stretch.end > present.saturating_add(LEEWAY) {
                continue;
            }
            if self.repetition.is_none() {
                let until = self.layer.spans().filter(|span| span.contains(&present)).map(|span| span.end).max();
                let time = until.filter(|until| until - present > LEEWAY).map(|until| stretch.start..until);
                self.repetition = time.map(|time| Repetition { time, layer: Layer::default() });
            }
            if let Some(repetition) = &mut self.repetition {
                repetition.layer.add(stretch, present);
            }
        }
        let is_over = |it: &mut Repetition| !(it.time.start.saturating_sub(LEEWAY)..it.time.end).contains(&present);
        if let Some(Repetition { time, layer }) = self.repetition.take_if(is_over) {
            let has_lasted = layer.known_time() >= time.end.saturating_sub(time.start) / 2;
            self.layer.take_points(&layer, has_lasted, present);
        }
    }

    /// Whether the clock is passing over stored time again.
    pub fn is_repeating(&self) -> bool {
        self.repetition.is_some()
    }

    /// The times at which what is known breaks off.
    pub fn ends(&self) -> impl Iterator<Item = u64> {
        self.layer.spans().map(|span| span.end)
    }

    /// A row of one of the [`TIERS`], numbered from 1970. One that is not complete at `end` shows what is known so far.
    pub fn point(&self, tier: usize, row: u64, end: u64) -> Point {
        let first = self.layer.point(tier, row, end);
        let Some(second) = self.repetition.as_ref().map(|it| it.layer.point(tier, row, end)) else { return first };
        std::array::from_fn(|measure| if second[measure][0].is_nan() { first[measure] } else { second[measure] })
    }

    pub fn encode(&self) -> Vec<u8> {
        envelope::seal(MAGIC, self.layer.rough_length(), |out| {
            self.layer.encode(out);
            if let Some(Repetition { time, layer }) = &self.repetition {
                out.put_u64_le(time.start);
                out.put_u64_le(time.end);
                layer.encode(out);
            }
        })
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Flaw> {
        match envelope::open(MAGIC, bytes)? {
            (1, content) => first_format::decode(content).map(|layer| Self { layer, repetition: None }),
            (_, content) => Self::decode_content(content),
        }
        .ok_or(MALFORMED)
    }

    fn decode_content(mut input: &[u8]) -> Option<Self> {
        let mut archive = Self { layer: Layer::decode(&mut input)?, repetition: None };
        if !input.is_empty() {
            let time = input.try_get_u64_le().ok()?..input.try_get_u64_le().ok()?;
            archive.repetition = Some(Repetition { time, layer: Layer::decode(&mut input)? });
        }
        input.is_empty().then_some(archive)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stretch(start: u64, end: u64, rate: f32) -> Stretch {
        Stretch { start: start * 1000, end: end * 1000, rates: [rate; 6] }
    }

    #[test]
    fn what_is_added_again_or_by_a_second_replica_counts_once() {
        let (mut once, mut twice) = (Archive::default(), Archive::default());
        for start in (600..6000).step_by(50) {
            let (own, earlier) = (stretch(start, start + 50, start as f32), stretch(start + 1, start + 30, 1e6));
            once.add(&[own], own.end);
            twice.add(&[own, own, earlier], own.end);
        }
        assert!(once.encode() == twice.encode());
        assert_eq!(once.point(0, 10, 6_000_000)[0], [(600.0 * 50.0 + 650.0 * 10.0) / 60.0; 2]);
    }

    #[test]
    fn the_order_of_stretches_does_not_matter() {
        let all: Vec<_> = (607..6000).step_by(50).map(|start| stretch(start, start + 50, start as f32)).collect();
        let (end, mut in_order, mut mixed) = (6_007_000, Archive::default(), Archive::default());
        in_order.add(&all, end);
        for part in [5, 0, 8, 2, 7, 3, 1, 6, 4] {
            mixed.add(&all[part * 12..][..12], end);
            mixed = Archive::decode(&mixed.encode()).unwrap();
        }
        for (tier, row) in (10..=100).map(|row| (0, row)).chain((2..=20).map(|row| (1, row))) {
            let [got, wanted] = [&mixed, &in_order].map(|archive| archive.point(tier, row, end)[0]);
            assert!((got[0] - wanted[0]).abs() < 0.01 && got[1] == wanted[1], "{tier}, {row}: {got:?}");
        }
    }

    #[test]
    fn its_size_is_bounded_and_any_changed_or_missing_byte_is_noticed() {
        let (mut archive, years) = (Archive::default(), 3 * 365 * 86_400);
        archive.add(&[stretch(60, years, 5.0)], years * 1000);
        for start in (years..).step_by(200).take(100) {
            archive.add(&[stretch(start + 1, start + 101, 5.0)], start * 1000);
        }
        let bytes = archive.encode();
        assert!((138_000..141_000).contains(&bytes.len()), "{}", bytes.len());
        assert!(Archive::decode(&bytes).unwrap().encode() == bytes);
        for place in (0..600).chain((600..bytes.len()).step_by(997)) {
            let mut changed = bytes.clone();
            changed[place] ^= 0x10;
            assert!(matches!(Archive::decode(&changed), Err(Flaw::Damaged(_))), "{place}");
            assert!(matches!(Archive::decode(&bytes[..place]), Err(Flaw::Damaged(_))), "{place}");
        }
    }
}
