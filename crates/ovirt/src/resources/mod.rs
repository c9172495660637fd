//! What only an engine has: networks, profiles, security groups, tags and affinity groups.
//!
//! Each [`Object`] says how it is read, compared and written. [`Objects`] makes a kind for the shared life cycle of it.

pub mod affinity;
mod kind;
pub mod network;
mod object;
pub mod profile;
#[cfg(test)]
mod recordings;
mod sdn;
pub mod security;
pub mod subnet;
pub mod tag;
mod users;

use glebe_reconcile::{Failure, Outcome, Problem, Stage};

pub use self::kind::{EngineRun, Objects};
pub use self::object::{Heading, Labels, Object, Spec};

/// One write of the sort `Action`, and its sentence.
type Step<Action> = glebe_reconcile::Step<Action, &'static str>;
