//! A zone's truth, in SQLite or PostgreSQL.
//!
//! Invariant: the database is the only arbiter. Each write is one statement or one transaction that states what it
//! expects, and has reached the disk when it returns. No rule rests on what a process remembers.

mod backup;
mod calls;
mod claims;
mod connecting;
mod copying;
mod digest;
mod folder;
mod health;
mod hosts;
mod jobs;
mod key;
mod links;
mod pool;
mod quotas;
mod report_stamps;
mod restore;
mod schema;
mod sealing;
mod token_log;
mod tokens;
mod vms;
mod volumes;

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use glebe_core::{Error, ErrorKind, ExposeSecret, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::AnyQueryResult;
use tokio_util::task::AbortOnDropHandle;

pub use self::backup::back_up;
pub(crate) use self::claims::{ClaimRow, Spot};
use self::connecting::Source;
pub(crate) use self::folder::FIRST_TOKEN_FILE;
use self::folder::{Folder, SQLITE_FILE};
use self::health::Ailment;
pub(crate) use self::hosts::{HostRow, Traits, reported};
pub(crate) use self::jobs::{JobRow, Lease, Task, Work};
pub(crate) use self::key::random;
pub(crate) use self::links::LinkRow;
use self::pool::{Line, Pool};
pub(crate) use self::quotas::Charge;
pub use self::restore::{Restore, Restored};
pub(crate) use self::tokens::Proof;
pub(crate) use self::vms::{HostNeeds, Place, Record, Resident, Route, Stage};
pub(crate) use self::volumes::{Origin, Volume};
use crate::api::{Code, Fault};
use crate::settings::{Database, Keying};

/// The outcome of a call to the store.
pub(crate) type Stored<T> = std::result::Result<T, Refusal>;

/// Why the store did not do it.
#[derive(Debug)]
pub(crate) enum Refusal {
    /// A host or its storage lacks the room.
    NoRoom,
    /// Something else has the id, the name or the place, or the row has changed since it was read.
    Overtaken,
    /// The store failed. A write may have had its effect.
    Broken(Error),
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        // A deadlock, and a failure to serialise.
        let lost_a_race = |code: &str| ["40P01", "40001"].contains(&code);
        match error.as_database_error() {
            Some(said) if said.message() == "no room" => Self::NoRoom,
            Some(said) if said.is_unique_violation() || said.code().is_some_and(|it| lost_a_race(&it)) => {
                Self::Overtaken
            }
            _ => Self::Broken(Error::new(ErrorKind::Unanswered, format!("the zone's store failed: {error}"))),
        }
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NoRoom => Self::new(Code::NoRoom, "its host has no room for that"),
            Refusal::Overtaken => Self::contended(),
            Refusal::Broken(error) => error.into(),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Fault::from(refusal).into()
    }
}

/// An open store.
pub(crate) struct Store {
    pool: Pool,
    zone_id: String,
    pub folder: Folder,
    /// Held on a store that only one process may use.
    _lock: Option<File>,
    answering: Option<AbortOnDropHandle<()>>,
    /// When a check of health last wrote.
    last_check: tokio::sync::Mutex<Option<Instant>>,
}

impl Store {
    /// Opens the store, making or migrating it if need be.
    pub async fn open(database: &Database, folder: &Path, keying: &Keying) -> Result<Self> {
        let folder = Folder::make(folder)?;
        let pool = pool_of(database, &folder)?;
        let lock = (!pool.is_postgres()).then(|| folder.lock()).transpose()?;
        if !pool.is_postgres() && !folder.has_sqlite_store() {
            // Before SQLite sees it, which would delete a log that has lost its database.
            folder.admit(None)?;
            folder.touch(SQLITE_FILE)?;
        }
        check_belonging(&pool, &folder).await?;
        let mut store = Self::of(schema::migrate(&pool).await?, pool, folder, lock);
        store.folder.mark(&store.zone_id)?;
        store.unlock(keying).await?;
        if store.is_shared() {
            let answer = calls::keep_answering(store.pool.clone(), keying.file.is_none());
            store.answering = Some(AbortOnDropHandle::new(tokio::spawn(answer)));
        }
        store.reconcile_tokens(!store.is_shared()).await?;
        Ok(store)
    }

    fn of(zone_id: String, pool: Pool, folder: Folder, lock: Option<File>) -> Self {
        Self { pool, zone_id, folder, _lock: lock, answering: None, last_check: tokio::sync::Mutex::default() }
    }

    /// What tells this zone from every other.
    pub fn zone_id(&self) -> &str {
        &self.zone_id
    }

    /// Whether other replicas may be at work on it.
    pub fn is_shared(&self) -> bool {
        self.pool.is_postgres()
    }

    pub async fn close(&self) {
        self.answering.iter().for_each(AbortOnDropHandle::abort);
        self.pool.close().await;
    }
}

/// It connects when it is first used.
fn pool_of(database: &Database, folder: &Folder) -> Result<Pool> {
    Ok(Pool::new(match database {
        Database::Sqlite => Source::Sqlite(folder.file(SQLITE_FILE)),
        Database::Postgres(url) => Source::postgres(url.expose_secret())?,
    }))
}

/// Fails if the folder has had another zone than the store's.
async fn check_belonging(pool: &Pool, folder: &Folder) -> Result<()> {
    let id = schema::peek(pool).await?.map(|(id, _)| id);
    folder.admit(id.as_deref())?;
    // An earlier version wrote no id in the folder, but its token is in its own store.
    if let (Some(id), None, Some(secret)) = (id, folder.zone_id()?, folder.read(FIRST_TOKEN_FILE)?) {
        let (known, hash) = (tokens::hashes(pool).await?, sha256(secret.trim()));
        if !known.valid.contains(&hash) && !known.revoked.contains(&hash) {
            return Err(folder.mismatch(&format!("of the zone {id} does not know its `{FIRST_TOKEN_FILE}`")));
        }
    }
    Ok(())
}

/// The store's clock: milliseconds since 1970. Replicas must agree on it to within a second or two.
pub(crate) fn now() -> i64 {
    after(Duration::ZERO)
}

/// The time when `span` will have passed.
pub(crate) fn after(span: Duration) -> i64 {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_add(span);
    i64::try_from(since.as_millis()).unwrap_or(i64::MAX)
}

/// Cut so that sums of amounts cannot overflow.
fn amount(number: u64) -> i64 {
    number.min(1 << 60).cast_signed()
}

fn unsigned(number: i64) -> u64 {
    number.max(0).cast_unsigned()
}

/// For a statement whose `WHERE` says what it expects.
fn changed(result: AnyQueryResult) -> Stored<()> {
    if result.rows_affected() == 0 { Err(Refusal::Overtaken) } else { Ok(()) }
}

fn to_json(value: &impl Serialize) -> Stored<String> {
    serde_json::to_string(value).map_err(|error| Refusal::Broken(Error::failed("cannot write a row").caused_by(error)))
}

pub(crate) fn sha256(text: &str) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, text.as_bytes()))
}

/// The parser's words are left out, since they may quote a secret.
fn from_json<T: DeserializeOwned>(text: &str, what: &str) -> Stored<T> {
    serde_json::from_str(text).map_err(|_| damaged(what))
}

fn damaged(what: &str) -> Refusal {
    Refusal::Broken(Error::new(ErrorKind::Unanswered, format!("the zone's store has a damaged {what}")))
}
