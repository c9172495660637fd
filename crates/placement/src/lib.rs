//! The scheduler of zones. It is pure: no clock, no store, no network.
//!
//! A zone ranks its own hosts on a [`Board`], and its children by the [`Branch`] that each last described. Both rest on
//! figures that may be stale, so they only propose: a store grants the room, and a child has the last word on its hosts.

mod board;
mod branch;
mod capability;
mod graph;
mod request;
mod requirement;
mod room;
mod summary;
mod verdict;

pub use board::{Board, Host};
pub use branch::{Branch, rank};
pub use capability::{Capabilities, Value, check_key, key};
pub use graph::{Link, Node, Weights, merge, roll_up, ways};
pub use request::{Request, Resources, Strategy};
pub use requirement::{LONGEST_REQUIREMENT, MOST_REQUIREMENTS, Requirement};
pub use room::{Room, Stock};
pub use summary::{Range, Spread, Summary};
pub use verdict::{Standing, Verdict};
