//! The client against real `sshd`, `ssh-agent` and `sudo` on loopback.
//!
//! No test reads the real `~/.ssh` or agent, and none alters the machine's users.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail as the tests that call them do")]

mod arguments;
mod commands;
mod config_file;
mod host_keys;
mod login;
mod network;
mod proxies;
mod sudo;
mod support;
