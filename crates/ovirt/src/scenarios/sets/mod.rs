//! Generated from `models/scenarios/ovirt` by `cargo xtask codegen`. Do not edit.

mod abandoned_download;
mod download;
mod groups;
mod inventory;
mod network;
mod sdn;
mod storage;
mod vm;
