//! Whether the store can do its work, which is more than answering.

use std::io;
use std::time::{Duration, Instant};

use sqlx::query;

use super::connecting::within;
use super::{Store, now};

const CHECK_LIMIT: Duration = Duration::from_secs(5);
/// Anybody may ask for a check, and each write goes to the disk.
const WRITE_EVERY: Duration = Duration::from_secs(1);
/// PostgreSQL rewrites the check's row in place, which works when no table can grow. SQLite appends to its log.
const FULL_FOR: Duration = Duration::from_secs(10);

/// What is wrong with a store, in words that anybody may read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ailment {
    Silent,
    ReadOnly,
    Full,
    KeyReplaced,
}

impl Ailment {
    pub(super) fn of(error: &sqlx::Error) -> Self {
        match error {
            sqlx::Error::Io(error) if error.kind() == io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            // PostgreSQL's code, then SQLite's.
            sqlx::Error::Database(said) => match said.code().as_deref() {
                Some("25006" | "8") => Self::ReadOnly,
                Some("53100" | "13" | "778") => Self::Full,
                _ => Self::Silent,
            },
            _ => Self::Silent,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Silent => "the zone's store does not answer",
            Self::ReadOnly => "the zone's store is read-only",
            Self::Full => "the zone's store cannot write: its disk is full or failing",
            Self::KeyReplaced => "the zone has a new key, so this replica must be restarted",
        }
    }
}

impl Store {
    /// Fails unless it takes writes.
    pub async fn check(&self) -> Result<(), Ailment> {
        let probe = async {
            let mut written = self.last_check.lock().await;
            if written.is_some_and(|time| time.elapsed() < WRITE_EVERY) {
                drop(written);
                return query("SELECT id FROM zone").execute(&self.pool).await;
            }
            let done = query("UPDATE housekeeping SET checked_at = $1").bind(now()).execute(&self.pool).await?;
            *written = Some(Instant::now());
            Ok(done)
        };
        within(CHECK_LIMIT, probe).await.map_err(|error| Ailment::of(&error))?;
        if self.is_shared() && self.pool.last_full().is_some_and(|time| time.elapsed() < FULL_FOR) {
            return Err(Ailment::Full);
        }
        self.pool.key().get().map(drop).map_err(|_| Ailment::KeyReplaced)
    }
}
