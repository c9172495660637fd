//! Runs commands as root on a remote machine over SSH.
//!
//! Describe the machine with a [`Target`], open a [`Session`], and [`run`](Session::run) scripts on it. The kind of an
//! error says how far things got: `Invalid` and `Unreachable` mean that nothing was sent, `Refused` that the host key,
//! the login or sudo stood in the way, and `Unanswered` that a script may have run.
//!
//! Nothing here prompts, and nothing here knows what the scripts do.

mod args;
mod config_file;
mod connection;
mod exec;
mod file_cache;
mod host_key;
mod jump;
mod key_file;
mod known_hosts;
mod launcher;
mod login;
mod options;
mod patterns;
mod proxy_command;
mod session;
mod settings;
mod target;
mod text;

pub use exec::{MAX_OUTPUT, Output};
pub use session::Session;
pub use target::{Agent, Escalation, HostKeyCheck, Proxy, Target};
