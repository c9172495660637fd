//! The fuzzer's way in. Its bytes are sealed here, since it would never hit on the checksum.

use crate::archive::{self, Archive, MINUTE, TIERS};
use crate::track::Stretch;
use crate::{envelope, journal};

/// Takes `bytes` as the start of an archive's content, and goes on using that archive.
pub fn archive(bytes: &[u8]) {
    let empty = Archive::default().encode();
    let mut content = envelope::open(archive::MAGIC, &empty).unwrap_or_default().to_vec();
    content.iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
    if let Ok(archive) = Archive::decode(&envelope::seal(archive::MAGIC, 0, |out| out.extend(content))) {
        let start = archive.until();
        fold(archive, &[Stretch { start, end: start + MINUTE, rates: [1.0; 5] }]);
    }
}

/// Takes `bytes` as a journal's content, and folds its first VM.
pub fn journal(bytes: &[u8]) {
    let Ok(read) = journal::decode(&envelope::seal(journal::MAGIC, 0, |out| out.extend(bytes))) else { return };
    assert_eq!(envelope::open(journal::MAGIC, &journal::encode(&read)), Ok(bytes));
    if let Some((_, stretches)) = read.first() {
        fold(Archive::default(), stretches);
    }
}

fn fold(mut archive: Archive, stretches: &[Stretch]) {
    stretches.iter().for_each(|stretch| archive.add(stretch));
    for (index, tier) in TIERS.iter().enumerate() {
        let last = archive.until() / MINUTE / tier.minutes;
        std::hint::black_box([last.saturating_sub(1), last].map(|row| archive.row(index, row)));
    }
}
