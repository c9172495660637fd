//! What Glebe keeps on a switch from one run to the next: what it has set, whether the switch is drained, and a history.
//!
//! Each file is a stored format. Everything here is pure: the keeper writes the files, and [`crate::remote`] reads them.

mod checkpoint;
mod delta;
mod memory;

use glebe_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::checkpoint::{Author, Checkpoint, Entry, Kind, Undo};
pub use self::delta::Delta;
pub use self::memory::Memory;

pub(crate) const MEMORY_FILE: &str = "/etc/sonic/glebe/settings.json";
/// SONiC carries this folder over to a new image, and a switch is drained for just that. It holds no secret.
pub(crate) const DRAIN_FILE: &str = "/etc/sonic/frr/glebe-drain.json";
pub(crate) const HISTORY_FOLDER: &str = "/etc/sonic/glebe/history";
/// How many checkpoints a switch keeps.
pub const KEPT: u32 = 20;
const VERSION: u32 = 1;

/// The records that every plan needs.
#[derive(Clone, Debug, Default)]
pub struct Records {
    /// What Glebe has set.
    pub memory: Memory,
    /// Who drained the switch, if it is to stay drained.
    pub drain: Option<Author>,
    /// The numbers of its checkpoints.
    pub checkpoints: Vec<u32>,
}

impl Records {
    /// The number of the newest checkpoint, or 0.
    pub fn latest(&self) -> u32 {
        self.checkpoints.iter().copied().max().unwrap_or(0)
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// The text of a record's file: one line of JSON.
pub(crate) fn encode(content: &impl Serialize) -> String {
    // All keys are strings.
    serde_json::to_string(&Versioned { version: VERSION, content }).unwrap_or_default() + "\n"
}

/// Reads a record from `place`. An error quotes nothing of it, since it may hold secrets.
pub(crate) fn decode<T: DeserializeOwned>(text: &str, place: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Anything {}

    let damaged = |_| {
        Error::failed(format!("Glebe's record in {place} is damaged"))
            .with_hint("Remove that file from the switch. Glebe then forgets what it held.")
    };
    let version = serde_json::from_str::<Versioned<Anything>>(text).map_err(damaged)?.version;
    if version > VERSION {
        return Err(Error::failed(format!("a later Glebe wrote {place}, in version {version} of its format"))
            .with_hint("Upgrade Glebe."));
    }
    serde_json::from_str(text).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_released_format_is_read_and_a_later_one_is_not() {
        let stored = include_str!("specimens/checkpoint-1.json");
        let checkpoint: Checkpoint = decode(stored, "here").unwrap();
        let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(json(&encode(&checkpoint)), json(stored));
        for (text, expected) in [(r#"{"version": 2}"#, "a later Glebe"), (r#"{"version": 1, "ro"#, "damaged")] {
            assert!(decode::<Memory>(text, "here").unwrap_err().chain().contains(expected));
        }
    }
}
