//! What VMs have used, from the last minutes to two years ago, in a bounded size for each.
//!
//! Samples become stretches in memory. Each round of those is saved as one journal for all VMs, and now and then those
//! are folded into each VM's archive. Only `storage` does I/O.

mod archive;
mod bucket;
mod chart;
mod envelope;
mod fold;
#[doc(hidden)]
pub mod fuzz;
mod history;
mod journal;
mod save;
mod storage;
mod track;
mod tracks;

pub use bucket::Bucket;
pub use chart::{Chart, Series, Span, Unit};
pub use history::{Health, History};
pub use storage::Location;
