//! Checks that a qcow2 file needs no other file, and holds every cluster that its tables point at.

use std::io::{Read, Seek};

use glebe_core::Size;

use super::format::{CONVERT, Flaw, read_at};

pub(super) const SIGNATURE: &[u8] = b"QFI\xfb";

const CORRUPT: u64 = 1 << 1;
const EXTERNAL_DATA: u64 = 1 << 2;
const SUBCLUSTERS: u64 = 1 << 4;

const OFFSET: u64 = 0x00ff_ffff_ffff_fe00;
const COMPRESSED: u64 = 1 << 62;
const READS_AS_ZEROES: u64 = 1;
/// QEMU opens no image with a larger table.
const LARGEST_TABLE: u64 = 32 << 20;

fn big(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Returns the size that a guest sees.
pub(super) fn check(file: &mut (impl Read + Seek), length: u64) -> Result<Size, Flaw> {
    let header = read_at(file, 0, 80)?;
    let field = |offset: usize, width: usize| big(&header[offset..][..width]);
    let (version, bits, size) = (field(4, 4), field(20, 4), field(24, 8));
    let features = if version == 3 { field(72, 8) } else { 0 };
    let repair = "Fetch it again, or repair it: `qemu-img check -r all FILE`.";
    let damaged = || Flaw::Unfit("is a damaged qcow2 image".into(), repair);
    let flaws = [
        (!matches!(version, 2 | 3), format!("is of version {version}"), CONVERT),
        (field(8, 8) != 0, "needs a backing file".into(), CONVERT),
        (features & EXTERNAL_DATA != 0, "needs an external data file".into(), CONVERT),
        (field(32, 4) != 0, "is encrypted".into(), CONVERT),
        (features & CORRUPT != 0, "is marked as corrupt".into(), repair),
    ];
    if let Some((_, what, remedy)) = flaws.into_iter().find(|flaw| flaw.0) {
        return Err(Flaw::Unfit(format!("is a qcow2 image that {what}"), remedy));
    }
    if !(9..=21).contains(&bits) || size == 0 || i64::try_from(size).is_err() {
        return Err(damaged());
    }

    let cluster = 1 << bits;
    let reaches =
        |offset: u64, bytes: u64| if offset.saturating_add(bytes) <= length { Ok(()) } else { Err(Flaw::Truncated) };
    let mut table = |offset: u64, bytes: u64| {
        let fitting = usize::try_from(bytes).ok().filter(|_| bytes <= LARGEST_TABLE).ok_or_else(damaged)?;
        reaches(offset, bytes)?;
        Ok::<_, Flaw>(read_at(file, offset, fitting)?)
    };
    for block in offsets(&table(field(48, 8), field(56, 4) * cluster)?) {
        reaches(block, 1)?;
    }
    let has_subclusters = features & SUBCLUSTERS != 0;
    let first_level = table(field(40, 8), field(36, 4) * 8)?;
    // Tables do not overlap, so more than fit the file would only make this slow.
    if offsets(&first_level).count() as u64 > length / cluster {
        return Err(Flaw::Truncated);
    }
    for second_level in offsets(&first_level) {
        for entry in table(second_level, cluster)?.chunks_exact(if has_subclusters { 16 } else { 8 }) {
            match big(&entry[..8]) {
                entry if entry & COMPRESSED != 0 => reaches(last_compressed_sector(entry, bits), 1)?,
                entry if entry & OFFSET == 0 || entry & READS_AS_ZEROES != 0 => {}
                // These may end before their cluster does.
                entry if has_subclusters || !size.is_multiple_of(cluster) => reaches(entry & OFFSET, 1)?,
                entry => reaches(entry & OFFSET, cluster)?,
            }
        }
    }
    Ok(Size(size))
}

fn offsets(table: &[u8]) -> impl Iterator<Item = u64> {
    table.chunks_exact(8).map(|entry| big(entry) & OFFSET).filter(|&offset| offset != 0)
}

/// The entry holds an offset in its low bits, and above it how many more sectors the data takes.
fn last_compressed_sector(entry: u64, cluster_bits: u64) -> u64 {
    let offset_bits = 62 - (cluster_bits - 8);
    let (offset, more) = (entry & ((1 << offset_bits) - 1), (entry & (COMPRESSED - 1)) >> offset_bits);
    (offset / 512 + more) * 512
}
