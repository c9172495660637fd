//! Tests of the lab: the engine's traps, its replies against recorded ones, and independent clients against it.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail as the tests that call them do")]

mod copies;
mod creation;
mod daemon;
mod devices;
mod faults;
mod ovn;
mod peers;
mod ports;
mod power;
mod protocol;
mod resources;
mod runs;
mod shapes;
mod staging;
mod support;
mod transfers;
mod user;
mod varied;
