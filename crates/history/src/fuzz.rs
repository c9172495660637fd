//! The fuzzer's way in. Its bytes are sealed here, since it would never hit on the checksum.

use crate::archive::{self, Archive, END_OF_TIME, FIRST_FORMAT_LENGTH, MINUTE, TIERS};
use crate::envelope::{self, VERSION};
use crate::journal;
use crate::track::Stretch;

/// Takes `bytes` as an archive's content, and as the start of one in the first format, and goes on using those.
pub fn archive(bytes: &[u8]) {
    let mut padded = bytes.to_vec();
    padded.resize(FIRST_FORMAT_LENGTH, 0xff);
    for (version, content) in [(1, &padded[..]), (VERSION, bytes)] {
        if let Ok(archive) = Archive::decode(&envelope::seal_as(version, archive::MAGIC, 0, |out| out.extend(content)))
        {
            let start = archive.ends().max().unwrap_or_default().min(END_OF_TIME - 2 * MINUTE);
            fold(archive, &[Stretch { start, end: start + MINUTE, rates: [1.0; _] }]);
        }
    }
}

/// Takes `bytes` as a journal's content in each format, and folds its first VM.
pub fn journal(bytes: &[u8]) {
    for version in 1..=VERSION {
        let sealed = envelope::seal_as(version, journal::MAGIC, 0, |out| out.extend(bytes));
        let Ok(read) = journal::decode(&sealed) else { continue };
        assert!(version < VERSION || journal::encode(&read) == sealed);
        if let Some((_, stretches)) = read.first() {
            fold(Archive::default(), stretches);
        }
    }
}

fn fold(mut archive: Archive, stretches: &[Stretch]) {
    let end = stretches.last().map_or(0, |stretch| stretch.end);
    archive.add(stretches, end);
    assert!(Archive::decode(&archive.encode()).is_ok());
    for (index, tier) in TIERS.iter().enumerate() {
        let last = end / MINUTE / tier.minutes;
        std::hint::black_box([last.saturating_sub(1), last].map(|row| archive.point(index, row, end)));
    }
}
