//! Turns one measure's rates, over any spans of time, into one value for each minute.
//!
//! Invariant: no moment counts twice, and a minute is handed on once, when nothing more can come for it.

use std::ops::Range;

use bytes::{Buf, BufMut};

use super::{END_OF_TIME, MINUTE};

/// Between them lie the gaps that a late sample can still fill.
const MOST_SPANS: usize = 16;

/// A minute of which a part is known.
#[derive(Clone, Copy)]
pub(super) struct OpenMinute {
    /// Counted from 1970.
    pub number: u64,
    /// Of each known millisecond's rate.
    pub sum: f64,
    /// In milliseconds.
    pub known: u16,
    /// How far into it the samples have come. rrdtool does not hold what follows the last against the minute.
    pub reached: u16,
}

impl OpenMinute {
    /// NaN if nothing is known.
    pub fn average(self) -> f32 {
        (self.sum / f64::from(self.known)) as f32
    }

    /// What it counts as once it is over.
    pub fn value(self) -> f32 {
        if u64::from(self.reached.saturating_sub(self.known)) > MINUTE / 2 { f32::NAN } else { self.average() }
    }
}

#[derive(Default)]
pub(super) struct Minutes {
    /// The time that has been taken, in order, in milliseconds since 1970.
    pub spans: Vec<Range<u64>>,
    /// Those in which a span begins or ends.
    pub open: Vec<OpenMinute>,
}

impl Minutes {
    /// Calls `hand_on` with minutes that are now complete, and their value. Returns whether a part had been taken before.
    pub fn add(&mut self, time: Range<u64>, rate: f32, present: u64, mut hand_on: impl FnMut(Range<u64>, f32)) -> bool {
        if rate.is_nan() {
            // It takes no time, so that a replica which knows more still can.
            for edge in [time.start, time.end] {
                if let Some(open) = self.open.iter_mut().find(|open| open.number == edge / MINUTE) {
                    open.reached = open.reached.max((edge % MINUTE) as u16);
                }
            }
            return false;
        }
        let touched = self.spans.partition_point(|span| span.end < time.start)
            ..self.spans.partition_point(|span| span.start <= time.end);
        let (mut joined, mut from, mut was_taken) = (time.clone(), time.start, false);
        for index in touched.clone() {
            let span = self.spans[index].clone();
            self.take(from..span.start, rate, &mut hand_on);
            was_taken |= span.start < time.end && time.start < span.end;
            (from, joined) = (span.end, joined.start.min(span.start)..joined.end.max(span.end));
        }
        self.take(from..time.end, rate, &mut hand_on);
        self.spans.splice(touched, [joined.clone()]);
        self.close_within(&joined, &mut hand_on);
        if self.spans.len() > MOST_SPANS {
            self.give_up_a_gap(present, &mut hand_on);
        }
        was_taken
    }

    fn take(&mut self, time: Range<u64>, rate: f32, hand_on: &mut impl FnMut(Range<u64>, f32)) {
        let whole = time.start.div_ceil(MINUTE)..time.end / MINUTE;
        if whole.start > whole.end {
            return self.take_within_a_minute(time, rate);
        }
        self.take_within_a_minute(time.start..whole.start * MINUTE, rate);
        self.take_within_a_minute(whole.end * MINUTE..time.end, rate);
        hand_on(whole, rate);
    }

    fn take_within_a_minute(&mut self, time: Range<u64>, rate: f32) {
        if time.is_empty() {
            return;
        }
        let (number, length) = (time.start / MINUTE, (time.end - time.start) as u16);
        let index = self.open.iter().rposition(|open| open.number == number).unwrap_or_else(|| {
            self.open.push(OpenMinute { number, sum: 0.0, known: 0, reached: 0 });
            self.open.len() - 1
        });
        let open = &mut self.open[index];
        open.sum += f64::from(rate) * f64::from(length);
        open.known = open.known.saturating_add(length);
        open.reached = open.reached.max((time.end - number * MINUTE) as u16);
    }

    fn close_within(&mut self, span: &Range<u64>, hand_on: &mut impl FnMut(Range<u64>, f32)) {
        let whole = span.start.div_ceil(MINUTE)..span.end / MINUTE;
        for open in self.open.extract_if(.., |open| whole.contains(&open.number)) {
            hand_on(open.number..open.number + 1, open.value());
        }
    }

    /// The shortest for its age goes. That keeps the latest, and the one to which a clock that ran ahead will return.
    fn give_up_a_gap(&mut self, present: u64, hand_on: &mut impl FnMut(Range<u64>, f32)) {
        let worth = |index: usize| {
            let (start, end) = (self.spans[index - 1].end, self.spans[index].start);
            (end - start) as f64 / (present.abs_diff(present.clamp(start, end)) as f64 + 1.0)
        };
        let Some(index) = (1..self.spans.len()).min_by(|&a, &b| worth(a).total_cmp(&worth(b))) else { return };
        self.spans[index - 1].end = self.spans.remove(index).end;
        self.close_within(&self.spans[index - 1].clone(), hand_on);
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.put_u16_le(self.spans.len() as u16);
        for span in &self.spans {
            out.put_u64_le(span.start);
            out.put_u64_le(span.end);
        }
        out.put_u16_le(self.open.len() as u16);
        for open in &self.open {
            out.put_u32_le(open.number as u32);
            out.put_f64_le(open.sum);
            out.put_u16_le(open.known);
            out.put_u16_le(open.reached);
        }
    }

    pub fn decode(input: &mut &[u8]) -> Option<Self> {
        let spans: Vec<_> = records(input)?.map(|mut bytes| bytes.get_u64_le()..bytes.get_u64_le()).collect();
        let open = records(input)?.map(|mut bytes| OpenMinute {
            number: bytes.get_u32_le().into(),
            sum: bytes.get_f64_le(),
            known: bytes.get_u16_le(),
            reached: bytes.get_u16_le(),
        });
        let edges = spans.iter().flat_map(|span| [span.start, span.end]).chain([END_OF_TIME]);
        edges.is_sorted_by(|earlier, later| earlier < later).then(|| Self { spans, open: open.collect() })
    }
}

/// A count, and that many records of 16 bytes.
fn records<'a>(input: &mut &'a [u8]) -> Option<std::slice::ChunksExact<'a, u8>> {
    let count = usize::from(input.try_get_u16_le().ok()?);
    Some(input.split_off(..count * 16)?.chunks_exact(16))
}
