//! How full hosts are, for people to look at. No choice rests on it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How much there is of one resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stock {
    /// What may be promised in all, with overcommitting.
    pub capacity: u64,
    /// What neither claims nor other people's VMs have taken of that.
    pub free: u64,
}

/// What one host, or all of a zone's own, can give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Room {
    /// Virtual CPUs.
    pub cpus: Stock,
    /// Bytes of memory.
    pub memory: Stock,
}

impl std::iter::Sum for Room {
    fn sum<I: Iterator<Item = Self>>(rooms: I) -> Self {
        let add = |a: Stock, b: Stock| Stock {
            capacity: a.capacity.saturating_add(b.capacity),
            free: a.free.saturating_add(b.free),
        };
        rooms.fold(Self::default(), |a, b| Self { cpus: add(a.cpus, b.cpus), memory: add(a.memory, b.memory) })
    }
}
