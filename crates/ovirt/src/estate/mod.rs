//! What only an engine has: networks, profiles, security groups, tags and affinity groups.
//!
//! Each [`Kind`] of object says how it is read, compared and written. [`Estate`] is the life cycle that all share.

pub mod affinity;
mod fault;
mod kind;
mod lifecycle;
pub mod network;
pub mod profile;
#[cfg(test)]
mod recordings;
mod sdn;
pub mod security;
pub mod subnet;
pub mod tag;
mod users;

pub use self::fault::{Fault, Outcome};
pub use self::kind::{Change, Heading, Kind, Labels, Spec, Stage};
pub use self::lifecycle::Estate;
