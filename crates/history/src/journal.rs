//! A journal: the stretches of many VMs that their archives may lack, as one object.

use bytes::{Buf, BufMut};
use glebe_vm::Measure;

use crate::archive::END_OF_TIME;
use crate::envelope::{self, FIRST_MEASURES, Flaw, MALFORMED};
use crate::track::Stretch;

pub(crate) const MAGIC: &[u8; 8] = b"GLEBEJNL";

const fn stretch_bytes(measures: usize) -> usize {
    16 + 4 * measures
}

/// Each VM's key with its stretches.
pub(crate) type Journal = Vec<(String, Vec<Stretch>)>;

pub(crate) fn encode(journal: &Journal) -> Vec<u8> {
    let each = stretch_bytes(Measure::ALL.len());
    let length = journal.iter().map(|(key, stretches)| 4 + key.len() + stretches.len() * each).sum();
    envelope::seal(MAGIC, length, |out| {
        for (key, stretches) in journal {
            // A key is a file's name, and nothing holds 65,536 stretches.
            out.put_u16_le(key.len() as u16);
            out.put_slice(key.as_bytes());
            out.put_u16_le(stretches.len() as u16);
            for stretch in stretches {
                out.put_u64_le(stretch.start);
                out.put_u64_le(stretch.end);
                stretch.rates.iter().for_each(|&rate| out.put_f32_le(rate));
            }
        }
    })
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Journal, Flaw> {
    let ((version, mut input), mut journal) = (envelope::open(MAGIC, bytes)?, Vec::new());
    let measures = if version == 1 { FIRST_MEASURES } else { Measure::ALL.len() };
    while !input.is_empty() {
        journal.push(entry(&mut input, measures).ok_or(MALFORMED)?);
    }
    Ok(journal)
}

fn entry(input: &mut &[u8], measures: usize) -> Option<(String, Vec<Stretch>)> {
    let length = input.try_get_u16_le().ok()?.into();
    let key = str::from_utf8(input.split_off(..length)?).ok()?.to_owned();
    let count = input.try_get_u16_le().ok()?;
    let stretch = |_| {
        let mut bytes = input.split_off(..stretch_bytes(measures))?;
        let (start, end) = (bytes.get_u64_le(), bytes.get_u64_le());
        let rates = std::array::from_fn(|_| bytes.try_get_f32_le().unwrap_or(f32::NAN));
        (start < end && end < END_OF_TIME).then_some(Stretch { start, end, rates })
    };
    Some((key, (0..count).map(stretch).collect::<Option<_>>()?))
}
