//! What one committed run leaves on a switch: an entry for people, and the way back.

use serde::{Deserialize, Serialize};

use super::{Delta, Memory};

/// One run on one switch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// What may be shown.
    #[serde(flatten)]
    pub entry: Entry,
    /// What may not: it holds secrets.
    pub(crate) undo: Undo,
}

/// One line of a switch's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// It counts from 1, on each switch by itself.
    pub number: u32,
    /// The command.
    pub kind: Kind,
    /// Who ran it, and when.
    #[serde(flatten)]
    pub author: Author,
    /// The most harm that a step did.
    pub impact: String,
    /// The lines of its plan, masked.
    pub changes: Vec<String>,
}

/// The commands that leave a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is the command of that name")]
pub enum Kind {
    Apply,
    Drain,
    Undrain,
    Rollback,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Who began a run, and when. It is the same on all of that run's switches, and tells it from any other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    /// The user, the machine and the process.
    pub by: String,
    /// In UTC, by that machine's clock, as RFC 3339 writes it.
    pub time: String,
    /// The inventory's git commit, which ends in `-dirty` if files differed from it.
    pub commit: Option<String>,
}

/// The text of a file before and after, where it exists.
pub(crate) type FileChange = Option<(Option<String>, Option<String>)>;

/// What it takes to go back over one checkpoint, or over several.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Undo {
    pub(crate) delta: Delta,
    pub(crate) acl_file: FileChange,
    pub(crate) spellings_file: FileChange,
    /// As it was before.
    pub(crate) memory: Memory,
    pub(crate) secrets: Vec<String>,
}

impl Undo {
    /// The way back over these checkpoints, given with the oldest first.
    pub(crate) fn over<'a>(checkpoints: impl IntoIterator<Item = &'a Checkpoint>) -> Self {
        let join = |earlier: FileChange, later: &FileChange| match (earlier, later.clone()) {
            (Some((before, _)), Some((_, after))) => Some((before, after)),
            (earlier, later) => earlier.or(later),
        };
        let mut undos = checkpoints.into_iter().map(|checkpoint| &checkpoint.undo);
        let mut all = undos.next().cloned().unwrap_or_default();
        for later in undos {
            all.delta.extend(&later.delta);
            all.acl_file = join(all.acl_file, &later.acl_file);
            all.spellings_file = join(all.spellings_file, &later.spellings_file);
            all.secrets.extend_from_slice(&later.secrets);
        }
        all
    }
}
