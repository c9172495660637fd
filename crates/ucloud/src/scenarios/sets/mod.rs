//! Generated from `models/scenarios/ucloud` by `cargo xtask codegen`. Do not edit.

mod host;
mod link;
mod network;
