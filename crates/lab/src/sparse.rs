//! Bytes of any amount, in a temporary file that takes room only for blocks that are not zeros.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use aws_lc_rs::digest;
use parking_lot::Mutex;

const BLOCK: u64 = 64 << 10;
static ZEROS: [u8; BLOCK as usize] = [0; BLOCK as usize];

pub(crate) struct SparseFile {
    file: File,
    /// The numbers of the blocks that have been written. Reading any other gives zeros.
    stored: Mutex<BTreeSet<u64>>,
}

/// Splits `range` at the borders of blocks.
pub(crate) fn pieces(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let blocks = range.start / BLOCK..range.end.div_ceil(BLOCK);
    blocks.map(move |block| (block * BLOCK).max(range.start)..((block + 1) * BLOCK).min(range.end))
}

impl SparseFile {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, stored: Mutex::default() })
    }

    /// Where the furthest write or zeroing ended.
    pub fn length(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let (mut stored, end) = (self.stored.lock(), offset + bytes.len() as u64);
        for piece in pieces(offset..end) {
            let part = &bytes[(piece.start - offset) as usize..(piece.end - offset) as usize];
            if stored.contains(&(piece.start / BLOCK)) || *part != ZEROS[..part.len()] {
                stored.insert(piece.start / BLOCK);
                self.file.write_all_at(part, piece.start)?;
            }
        }
        self.file.set_len(end.max(self.length()?))
    }

    pub fn zero(&self, range: Range<u64>) -> io::Result<()> {
        for piece in self.data(range.clone()).into_iter().flat_map(pieces) {
            self.write(piece.start, &ZEROS[..(piece.end - piece.start) as usize])?;
        }
        self.write(range.end, &[])
    }

    /// Writes all of `source` at `offset`.
    pub fn copy(&self, offset: u64, source: &Self) -> io::Result<()> {
        let length = source.length()?;
        self.zero(offset..offset + length)?;
        let mut stored = source.data(0..length).into_iter().flat_map(pieces);
        stored.try_for_each(|piece| self.write(offset + piece.start, &source.read(piece)?))
    }

    /// What lies beyond the end reads as zeros.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let present = self.length()?.min(range.end).saturating_sub(range.start);
        self.file.read_exact_at(&mut bytes[..present as usize], range.start).map(|()| bytes)
    }

    /// The stretches of `range` that may hold more than zeros, in order.
    pub fn data(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let mut stretches: Vec<Range<u64>> = Vec::new();
        for block in self.stored.lock().range(range.start / BLOCK..range.end.div_ceil(BLOCK)) {
            let piece = (block * BLOCK).max(range.start)..((block + 1) * BLOCK).min(range.end);
            match stretches.last_mut() {
                Some(last) if last.end == piece.start => last.end = piece.end,
                _ => stretches.push(piece),
            }
        }
        stretches
    }

    /// In lower-case hexadecimal.
    pub fn sha256(&self) -> io::Result<String> {
        let mut context = digest::Context::new(&digest::SHA256);
        for piece in pieces(0..self.length()?) {
            context.update(&self.read(piece)?);
        }
        Ok(hex::encode(context.finish()))
    }
}
