//! How much a change can hurt.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The harm that a change does, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    /// Takes effect now and interrupts nothing.
    Live,
    /// Stored now, takes effect at the next boot.
    Staged,
    /// Stops or reboots a guest, unplugs a device, or interrupts traffic.
    Disruptive,
    /// Deletes data.
    Destructive,
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Live => "live",
            Self::Staged => "staged",
            Self::Disruptive => "disruptive",
            Self::Destructive => "destructive",
        })
    }
}
