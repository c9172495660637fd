//! What every stored object is wrapped in: eight letters, the format's version, the content, and a CRC-32 of all that.
//!
//! Invariant: every later version keeps this wrapping, so that a newer object is never taken for a damaged one.

use glebe_core::Error;

pub(crate) const VERSION: u32 = 2;
/// Format 1 lacks memory, which is the last.
pub(crate) const FIRST_MEASURES: usize = 5;
pub(crate) const OVERHEAD: usize = 16;

/// Why an object cannot be used.
#[derive(Debug, PartialEq)]
pub(crate) enum Flaw {
    Damaged(&'static str),
    Newer(u32),
}

pub(crate) const MALFORMED: Flaw = Flaw::Damaged("its content is not in the format");

pub(crate) fn newer(name: &str, version: u32) -> Error {
    Error::refused(format!("`{name}` is in format {version}, which a later Glebe wrote, and is left alone"))
}

/// `fill` appends the content, which is about `length` long.
pub(crate) fn seal(magic: &[u8; 8], length: usize, fill: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    seal_as(VERSION, magic, length, fill)
}

pub(crate) fn seal_as(version: u32, magic: &[u8; 8], length: usize, fill: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length + OVERHEAD);
    bytes.extend(magic);
    bytes.extend(version.to_le_bytes());
    fill(&mut bytes);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The format's version, and the content.
pub(crate) fn open<'a>(magic: &[u8; 8], bytes: &'a [u8]) -> Result<(u32, &'a [u8]), Flaw> {
    let (sealed, sum) = bytes.split_last_chunk().ok_or(Flaw::Damaged("it is cut short"))?;
    let rest = sealed.strip_prefix(magic).ok_or(Flaw::Damaged("it does not begin as it should"))?;
    if crc32fast::hash(sealed) != u32::from_le_bytes(*sum) {
        return Err(Flaw::Damaged("its checksum is wrong"));
    }
    match rest.split_first_chunk().map(|(version, content)| (u32::from_le_bytes(*version), content)) {
        Some((version @ 1..=VERSION, content)) => Ok((version, content)),
        Some((version, _)) if version > VERSION => Err(Flaw::Newer(version)),
        _ => Err(MALFORMED),
    }
}
