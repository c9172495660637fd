//! How an apply behaves, and how users say that.

use std::time::Duration;

use glebe_core::text::parse_duration;
use glebe_core::{CancellationToken, Error};

use crate::record::Author;

/// How an apply behaves.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many leaves change at a time.
    pub batch: usize,
    /// How long a switch waits for word from us before it rolls back.
    pub lease: Duration,
    /// How long a switch may take to accept a new connection and bring its peerings back.
    pub verify_timeout: Duration,
    /// How long one of SONiC's commands may run.
    pub command_timeout: Duration,
    /// The BGP neighbours that need not come back, by address or interface, or `all`.
    pub peers_that_may_drop: Vec<String>,
    /// The switches that may be disrupted even if they are the last working path of a leaf or a server.
    pub last_paths: Vec<String>,
    /// Names us to whoever finds a switch taken, and in its history.
    pub author: Author,
    /// Rolls back the switches under way, and starts no more.
    pub cancel: CancellationToken,
}

/// The defaults, as users write them.
#[expect(missing_docs, reason = "each is described by the field of that name")]
impl Options {
    pub const BATCH: &str = "8";
    pub const LEASE: &str = "60s";
    pub const VERIFY_TIMEOUT: &str = "60s";
    pub const COMMAND_TIMEOUT: &str = "30m";
}

/// Reads one of the time limits.
pub fn time_limit(text: &str) -> glebe_core::Result<Duration> {
    let range = Duration::from_secs(1)..=Duration::from_secs(24 * 3600);
    Some(parse_duration(text)?)
        .filter(|limit| range.contains(limit))
        .ok_or_else(|| Error::invalid("it must be from 1s to 24h"))
}
