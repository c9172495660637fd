//! Reads an image file in pieces of bounded size, and hashes what it hands out.

use std::fs::Metadata;
use std::io::{self, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{Context, SHA256};
use glebe_core::{Error, ErrorKind, Result, Run, Size};
use serde::{Deserialize, Serialize};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::Format;
use super::download::{download, shown, url_of};
use super::format::{Flaw, identify};

const BLOCK: usize = 1 << 20;
const LARGEST_DATA: usize = 8 * BLOCK;
/// Some storage has to write zeroes out, and one request must not take too long.
const MOST_ZEROES: u64 = 128 << 20;

/// What the file system says of a file. While it stays the same, so does the content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    length: u64,
    modified: (i64, i64),
    /// Unlike the other time, `cp -p` and `touch` cannot set this one back.
    changed: (i64, i64),
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        let (modified, changed) = ((file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec()));
        Self { inode: file.ino(), length: file.len(), modified, changed }
    }
}

/// A file's hash, and the means to tell that it still holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprint {
    /// In lower-case hexadecimal.
    pub sha256: String,
    stamp: Stamp,
}

impl Fingerprint {
    /// That of the file as it is now, or `None` if there is none. It is read only if `earlier` no longer holds.
    pub async fn of(run: &Run, path: &Path, earlier: Option<Self>) -> Result<Option<Self>> {
        if url_of(path).is_some() {
            return Ok(None);
        }
        let (file, stamp) = match open(path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        match earlier.filter(|earlier| earlier.stamp == stamp) {
            None => Reader::new(path, file, stamp).drain(run).await.map(Some),
            earlier => Ok(earlier),
        }
    }
}

/// A stretch of a file. Together they cover it, in order.
#[derive(Debug, PartialEq)]
pub enum Piece {
    /// These bytes.
    Data(Vec<u8>),
    /// So many zeroes.
    Zeroes(u64),
}

/// An image file that is fit to upload.
pub struct Source {
    /// What it is.
    pub format: Format,
    /// The size that a guest sees.
    pub size: Size,
    reader: Reader,
    occupied: u64,
    expected: Option<String>,
    /// The block that ended the piece before.
    ahead: Option<Vec<u8>>,
}

impl Source {
    /// Opens a file and checks its structure. `expected` is the hash that it must turn out to have.
    pub async fn open(path: &Path, expected: Option<String>) -> Result<Self> {
        let (file, stamp) = open(path).await?;
        Self::inspect(path, file, stamp, expected).await
    }

    /// The same for a path or a URL. What a URL gives is judged by its hash before anything else.
    pub(super) async fn fetch(run: &Run, source: &Path, expected: Option<String>) -> Result<Self> {
        let Some(url) = url_of(source) else { return Self::open(source, expected).await };
        let path = &PathBuf::from(shown(&url));
        let expected = expected.ok_or_else(|| unfit(path, "needs `sha256`", "Its publisher lists that beside it."))?;
        let file = download(run, &url).await?;
        let stamp = file.metadata().await.map_err(|error| unreadable(path, error))?.into();
        let mut reader = Reader::new(path, file, stamp);
        verify(path, Some(&expected), &reader.drain(run).await?)?;
        reader.file.rewind().await.map_err(|error| unreadable(path, error))?;
        Self::inspect(path, reader.file, reader.stamp, Some(expected)).await
    }

    async fn inspect(path: &Path, file: File, stamp: Stamp, expected: Option<String>) -> Result<Self> {
        let occupied = file.metadata().await.map_or(0, |file| file.blocks().saturating_mul(512)).min(stamp.length);
        let (mut file, length) = (file.into_std().await, stamp.length);
        let inspection = tokio::task::spawn_blocking(move || {
            let found = identify(&mut file, length)?;
            file.rewind()?;
            Ok((file, found))
        });
        let inspected = inspection.await.unwrap_or_else(|error| Err(Flaw::Unreadable(error.into())));
        let (file, (format, size)) = inspected.map_err(|flaw| match flaw {
            Flaw::Unreadable(error) => unreadable(path, error),
            Flaw::Truncated => unfit(path, "is truncated: its own tables reach past its end", "Fetch it again."),
            Flaw::Unfit(what, remedy) => unfit(path, &what, remedy),
        })?;
        Ok(Self { format, size, reader: Reader::new(path, file.into(), stamp), occupied, expected, ahead: None })
    }

    /// The length of the file.
    pub fn length(&self) -> u64 {
        self.reader.stamp.length
    }

    /// The space that the file takes, which for a sparse one is less than its length.
    pub fn occupied(&self) -> u64 {
        self.occupied
    }

    /// The next piece and its offset. The end comes only if the file stayed the same and has the expected hash.
    pub async fn next(&mut self, run: &Run) -> Result<Option<(u64, Piece)>> {
        let first = match self.ahead.take() {
            Some(block) => Some(block),
            None => self.reader.block(run).await?,
        };
        let Some(first) = first else { return self.verify(&self.fingerprint()).map(|()| None) };
        let offset = self.reader.position - first.len() as u64;
        let mut piece = if is_zero(&first) { Piece::Zeroes(first.len() as u64) } else { Piece::Data(first) };
        while let Some(block) = self.reader.block(run).await? {
            match (&mut piece, is_zero(&block)) {
                (Piece::Zeroes(count), true) if *count < MOST_ZEROES => *count += block.len() as u64,
                (Piece::Data(bytes), false) if bytes.len() < LARGEST_DATA => bytes.extend_from_slice(&block),
                _ => {
                    self.ahead = Some(block);
                    break;
                }
            }
        }
        Ok(Some((offset, piece)))
    }

    /// That of the file, once all its pieces have been taken.
    pub fn fingerprint(&self) -> Fingerprint {
        self.reader.fingerprint()
    }

    /// The file's hash before any piece is taken. The pieces must then turn out to have it.
    pub async fn hash_ahead(&mut self, run: &Run) -> Result<String> {
        if let Some(expected) = &self.expected {
            return Ok(expected.clone());
        }
        let (file, stamp) = open(&self.reader.path).await?;
        let found = Reader::new(&self.reader.path, file, stamp).drain(run).await?;
        Ok(self.expected.insert(found.sha256).clone())
    }

    /// Reads the file through, if a hash is expected of it.
    pub(super) async fn check_hash(mut self, run: &Run) -> Result<()> {
        if self.expected.is_none() {
            return Ok(());
        }
        let found = self.reader.drain(run).await?;
        self.verify(&found)
    }

    fn verify(&self, found: &Fingerprint) -> Result<()> {
        verify(&self.reader.path, self.expected.as_ref(), found)
    }
}

fn verify(path: &Path, expected: Option<&String>, found: &Fingerprint) -> Result<()> {
    if expected.is_none_or(|expected| *expected == found.sha256) {
        return Ok(());
    }
    let what = format!("does not match `sha256`: its own is {}", found.sha256);
    Err(unfit(path, &what, "Fetch it again, or correct `sha256`."))
}

struct Reader {
    path: PathBuf,
    file: File,
    stamp: Stamp,
    position: u64,
    hash: Context,
}

impl Reader {
    fn new(path: &Path, file: File, stamp: Stamp) -> Self {
        Self { path: path.into(), file, stamp, position: 0, hash: Context::new(&SHA256) }
    }

    async fn block(&mut self, run: &Run) -> Result<Option<Vec<u8>>> {
        run.check_cancelled()?;
        run.check_deadline(&format!("work on {}", self.path.display()))?;
        let left = self.stamp.length - self.position;
        let mut block = vec![0; usize::try_from(left).map_or(BLOCK, |left| left.min(BLOCK))];
        let read = self.file.read_exact(&mut block).await;
        if left == 0 || read.is_err() {
            let now = self.file.metadata().await.map_err(|error| unreadable(&self.path, error))?;
            if Stamp::from(now) != self.stamp {
                return Err(unfit(&self.path, "changed while it was read", "Run again once it is complete."));
            }
        }
        read.map_err(|error| unreadable(&self.path, error))?;
        self.hash.update(&block);
        self.position += block.len() as u64;
        Ok((left > 0).then_some(block))
    }

    async fn drain(&mut self, run: &Run) -> Result<Fingerprint> {
        while self.block(run).await?.is_some() {}
        Ok(self.fingerprint())
    }

    fn fingerprint(&self) -> Fingerprint {
        let sha256 = self.hash.clone().finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        Fingerprint { sha256, stamp: self.stamp.clone() }
    }
}

async fn open(path: &Path) -> Result<(File, Stamp)> {
    // Asked first, since opening a pipe would wait for ever.
    if !tokio::fs::metadata(path).await.map_err(|error| unreadable(path, error))?.is_file() {
        return Err(unfit(path, "is not a regular file", "Give the path of a qcow2, raw or ISO image."));
    }
    let file = File::open(path).await.map_err(|error| unreadable(path, error))?;
    let stamp = file.metadata().await.map_err(|error| unreadable(path, error))?.into();
    Ok((file, stamp))
}

fn is_zero(block: &[u8]) -> bool {
    static ZEROES: [u8; 4096] = [0; 4096];
    block.chunks(ZEROES.len()).all(|part| *part == ZEROES[..part.len()])
}

fn unfit(path: &Path, what: &str, remedy: &str) -> Error {
    Error::invalid(format!("{} {what}", path.display())).with_hint(remedy)
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    let kind = if error.kind() == io::ErrorKind::NotFound { ErrorKind::NotFound } else { ErrorKind::Invalid };
    unfit(path, "cannot be read", "Give the path of a file on this machine.").with_kind(kind).caused_by(error)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;
    use std::time::Duration;

    use glebe_core::CancellationToken;

    use super::*;

    const MIB: u64 = 1 << 20;

    fn run() -> Run {
        Run::new(CancellationToken::new(), Duration::from_secs(600))
    }

    #[tokio::test]
    async fn pieces_are_bounded_and_cover_the_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().write_all_at(&vec![7; 9 * BLOCK], 0).unwrap();
        file.as_file().write_all_at(&[7], 140 * MIB + 511).unwrap();
        let (mut source, mut pieces) = (Source::open(file.path(), None).await.unwrap(), Vec::new());
        while let Some((offset, piece)) = source.next(&run()).await.unwrap() {
            pieces.push(match piece {
                Piece::Data(bytes) => (offset / MIB, "data", bytes.len() as u64),
                Piece::Zeroes(count) => (offset / MIB, "zeroes", count),
            });
        }
        let zeroes = [(9, "zeroes", 128 * MIB), (137, "zeroes", 3 * MIB)];
        assert_eq!(pieces, [(0, "data", 8 * MIB), (8, "data", MIB), zeroes[0], zeroes[1], (140, "data", 512)]);
    }

    #[tokio::test]
    async fn a_file_that_changes_or_has_another_hash_never_ends_well() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (length, expected, fault) in [(512, None, "changed"), (2048, None, "changed"), (1024, Some("00"), "match")]
        {
            file.as_file().set_len(1024).unwrap();
            let mut source = Source::open(file.path(), expected.map(Into::into)).await.unwrap();
            if length != 1024 {
                file.as_file().set_len(length).unwrap();
            }
            let error = async { source.next(&run()).await.and(source.next(&run()).await) }.await.unwrap_err();
            assert!(error.to_string().contains(fault), "{error}");
        }
    }

    #[tokio::test]
    async fn a_file_is_hashed_again_only_when_it_was_touched() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let stamp = file.as_file().metadata().unwrap().into();
        let earlier = Fingerprint { sha256: "earlier".into(), stamp };
        let now = async || Fingerprint::of(&run(), file.path(), Some(earlier.clone())).await.unwrap().unwrap().sha256;
        assert_eq!(now().await, "earlier");
        std::fs::write(file.path(), "abc").unwrap();
        assert_eq!(now().await, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    }
}
