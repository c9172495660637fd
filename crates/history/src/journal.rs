//! A journal: the stretches of many VMs that their archives may lack, as one object.

use bytes::{Buf, BufMut};

use crate::archive::END_OF_TIME;
use crate::envelope::{self, Flaw, MALFORMED};
use crate::track::Stretch;

pub(crate) const MAGIC: &[u8; 8] = b"GLEBEJNL";
const STRETCH_BYTES: usize = 36;

/// Each VM's key with its stretches.
pub(crate) type Journal = Vec<(String, Vec<Stretch>)>;

pub(crate) fn encode(journal: &Journal) -> Vec<u8> {
    let length = journal.iter().map(|(key, stretches)| 4 + key.len() + stretches.len() * STRETCH_BYTES).sum();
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
    let (mut input, mut journal) = (envelope::open(MAGIC, bytes)?, Vec::new());
    while !input.is_empty() {
        journal.push(entry(&mut input).ok_or(MALFORMED)?);
    }
    Ok(journal)
}

fn entry(input: &mut &[u8]) -> Option<(String, Vec<Stretch>)> {
    let length = input.try_get_u16_le().ok()?.into();
    let key = str::from_utf8(input.split_off(..length)?).ok()?.to_owned();
    let count = input.try_get_u16_le().ok()?;
    let stretch = |_| {
        let mut bytes = input.split_off(..STRETCH_BYTES)?;
        let (start, end) = (bytes.get_u64_le(), bytes.get_u64_le());
        let rates = std::array::from_fn(|_| bytes.get_f32_le());
        (start < end && end < END_OF_TIME).then_some(Stretch { start, end, rates })
    };
    Some((key, (0..count).map(stretch).collect::<Option<_>>()?))
}
