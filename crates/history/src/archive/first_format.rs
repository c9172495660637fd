//! Reads an archive of format 1: five measures, and rings in which a row's place tells its time.

use bytes::Buf;

use super::layer::Layer;
use super::minutes::OpenMinute;
use super::ring::{Cell, Ring, Row};
use super::{END_OF_TIME, MINUTE, TIERS, Tier};
use crate::envelope::FIRST_MEASURES;

/// Of its content.
pub(crate) const LENGTH: usize = 84_008;
const ROW_BYTES: usize = FIRST_MEASURES * 8;

/// What was known of a minute, by the millisecond, or of a row, by the minute.
fn unfinished(input: &mut &[u8]) -> [Cell; FIRST_MEASURES] {
    std::array::from_fn(|_| {
        let (sum, known, maximum) = (input.get_f64_le(), input.get_u32_le(), input.get_f32_le());
        Cell { sum, maximum, minutes: known.try_into().unwrap_or(u16::MAX) }
    })
}

fn finished(mut row: &[u8], tier: Tier) -> [Cell; FIRST_MEASURES] {
    std::array::from_fn(|_| {
        let (mut cell, average, maximum) = (Cell::default(), row.get_f32_le(), row.get_f32_le());
        cell.add(average, tier.minutes);
        Cell { maximum: maximum.max(0.0), ..cell }
    })
}

fn push(ring: &mut Ring, number: u64, known: [Cell; FIRST_MEASURES]) {
    if known.iter().any(|cell| cell.minutes > 0) {
        let cells = std::array::from_fn(|measure| known.get(measure).copied().unwrap_or_default());
        ring.rows.push_back(Row { number, cells });
    }
}

pub(super) fn decode(content: &[u8]) -> Option<Layer> {
    let mut input = Some(content).filter(|content| content.len() == LENGTH)?;
    let until = Some(input.get_u64_le()).filter(|&until| until < END_OF_TIME)?;
    let mut layer = Layer::default();
    for (minutes, Cell { sum, minutes: known, .. }) in layer.measures.iter_mut().zip(unfinished(&mut input)) {
        minutes.spans.extend((until > 0).then_some(0..until));
        let (number, reached) = (until / MINUTE, (until % MINUTE) as u16);
        minutes.open.extend((reached > 0).then_some(OpenMinute { number, sum, known, reached }));
    }
    let last_rows = TIERS.map(|_| unfinished(&mut input));
    for (ring, last_row) in layer.rings.iter_mut().zip(last_rows) {
        let tier = ring.tier;
        let (rows, last) = (input.split_off(..tier.rows as usize * ROW_BYTES)?, until / MINUTE / tier.minutes);
        for number in last.saturating_sub(tier.rows)..last {
            push(ring, number, finished(&rows[(number % tier.rows) as usize * ROW_BYTES..], tier));
        }
        push(ring, last, last_row);
    }
    Some(layer)
}
