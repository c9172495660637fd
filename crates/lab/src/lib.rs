//! Emulators to try and test Glebe against.
//!
//! Invariant: nothing here shares code with Glebe's clients, so that their mistakes cannot cancel out.
//! An emulated API ([`ovirt`], [`ucloud`]) is a function from request to reply; serving it and the [`Faults`] are the same for all.
//! The [`fabric`] and the zones are real processes instead. The parts share one [`Journal`], and the [`daemon`] runs them in
//! the background for `glebe lab`.

pub mod daemon;
pub mod fabric;
mod faults;
mod journal;
mod message;
pub mod ovirt;
mod serve;
mod sparse;
mod stream;
mod tls;
pub mod ucloud;
mod zones;

pub use faults::{Effect, Fault, FaultHandle, Faults};
pub use journal::{Journal, Request};
