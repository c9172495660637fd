//! The folder's own record of tokens, by their hashes, so that a revocation outlives the store.
//!
//! Invariant: a token counts as valid here only if no revocation can have passed the folder by. So a replica, which
//! sees only its own, records none as valid.

use std::collections::BTreeSet;
use std::io::Write;

use glebe_core::Result;

use super::folder::{Folder, unusable};

const LOG_FILE: &str = "tokens.log";
const VALID: &str = "valid ";
const REVOKED: &str = "revoked ";

#[derive(Default, PartialEq)]
pub(super) struct TokenLog {
    pub valid: BTreeSet<String>,
    pub revoked: BTreeSet<String>,
}

impl TokenLog {
    pub fn read(folder: &Folder) -> Result<Self> {
        let text = folder.read(LOG_FILE)?.unwrap_or_default();
        let hashes = |word| text.lines().filter_map(|line| line.strip_prefix(word)).map(str::to_owned).collect();
        let (valid, revoked): (BTreeSet<_>, _) = (hashes(VALID), hashes(REVOKED));
        Ok(Self { valid: &valid - &revoked, revoked })
    }

    pub fn write(&self, folder: &Folder) -> Result<()> {
        let lines = self.valid.iter().map(|hash| (VALID, hash)).chain(self.revoked.iter().map(|hash| (REVOKED, hash)));
        folder.write(LOG_FILE, &lines.flat_map(|(word, hash)| [word, hash, "\n"]).collect::<String>())
    }

    /// If this fails, the token merely does not outlive the store.
    pub fn note_valid(folder: &Folder, hash: &str) {
        append(folder, VALID, hash).ok();
    }

    /// If that cannot be written, as on a full disk, the log goes, since it would vouch for the token.
    pub fn note_revoked(folder: &Folder, hash: &str) -> Result<()> {
        append(folder, REVOKED, hash).or_else(|error| match std::fs::remove_file(folder.file(LOG_FILE)) {
            Err(also) if also.kind() != std::io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        })
    }
}

/// It starts a line of its own, in case a crash has cut the last one short.
fn append(folder: &Folder, word: &str, hash: &str) -> Result<()> {
    let mut file = folder.touch(LOG_FILE)?;
    let written = file.write_all(format!("\n{word}{hash}\n").as_bytes()).and_then(|()| file.sync_all());
    written.map_err(unusable(&folder.file(LOG_FILE)))
}
