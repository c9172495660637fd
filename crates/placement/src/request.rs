//! What is to be placed, and what a place for it costs.

use std::fmt;
use std::str::FromStr;

use glebe_core::Size;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Capabilities, Requirement};

/// The free memory at which a host costs half of the most.
const MIDDLE: Size = Size::gib(64);
const HIGHEST_COST: f64 = 100.0;

/// Amounts of what a host has or a VM takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Resources {
    /// Virtual CPUs.
    pub cpus: u64,
    /// Bytes of memory.
    pub memory: u64,
    /// Bytes of storage.
    pub disk: u64,
}

impl Resources {
    /// Whether there is at least `other` of each.
    pub fn covers(self, other: Self) -> bool {
        self.cpus >= other.cpus && self.memory >= other.memory && self.disk >= other.disk
    }

    /// `merge` applied to each pair of amounts.
    #[must_use]
    pub fn zip(self, other: Self, merge: fn(u64, u64) -> u64) -> Self {
        Self {
            cpus: merge(self.cpus, other.cpus),
            memory: merge(self.memory, other.memory),
            disk: merge(self.disk, other.disk),
        }
    }

    /// In the order of [`crate::key::FREE`].
    pub(crate) fn amounts(self) -> [f64; 3] {
        [self.cpus, self.memory, self.disk].map(|amount| amount as f64)
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.cpus == 1 { "" } else { "s" };
        write!(f, "{} CPU{plural}", self.cpus)?;
        if self.memory > 0 {
            write!(f, " and {} of memory", Size(self.memory))?;
        }
        if self.disk > 0 { write!(f, ", with {} of disk", Size(self.disk)) } else { Ok(()) }
    }
}

/// Which of the hosts that fit is best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// The one with the most free memory.
    #[default]
    Spread,
    /// The one with the least.
    Pack,
}

impl Strategy {
    /// From 0 to 100, and the lower the better. It depends on nothing but the host, so that zones can be compared.
    pub fn cost(self, free_memory: u64) -> f64 {
        let fullness = MIDDLE.0 as f64 / (MIDDLE.0 as f64 + free_memory as f64);
        HIGHEST_COST * if self == Self::Spread { fullness } else { 1.0 - fullness }
    }
}

impl FromStr for Strategy {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word {
            "spread" => Ok(Self::Spread),
            "pack" => Ok(Self::Pack),
            _ => Err("the strategies are `spread` and `pack`"),
        }
    }
}

/// One placement, as one zone sees it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// What it takes.
    pub size: Resources,
    /// What must hold.
    pub requires: Vec<Requirement>,
    /// How to choose.
    pub strategy: Strategy,
    /// The static capabilities of this zone and of those above it, which hold for a host that does not say otherwise.
    pub statics: Capabilities,
    /// The ids of the zones that it has been in.
    pub via: Vec<String>,
}
