//! What a stand-in and the background process tell each other, as one line of JSON each.
//!
//! The stand-in sends [`Begin`] and gets the [`Quirk`](super::Quirk)s that strike it; it runs, sends [`End`] and gets
//! an empty line. A fault delays a command by delaying either answer.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Begin {
    pub switch: String,
    pub command: String,
}

#[derive(Serialize, Deserialize)]
pub struct End {
    pub status: u8,
    pub wrote: bool,
}
