//! A zone's truth, in SQLite or PostgreSQL.
//!
//! Invariant: the database is the only arbiter. Each write is one statement or one transaction that states what it
//! expects, and has reached the disk when it returns. No rule rests on what a process remembers.

mod claims;
mod digest;
mod hosts;
mod jobs;
mod links;
mod quotas;
mod schema;
mod tokens;
mod vms;
mod volumes;

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use glebe_core::{Error, ErrorKind, ExposeSecret, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyPoolOptions, AnyQueryResult};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyPool, ConnectOptions, raw_sql};

pub(crate) use self::claims::{ClaimRow, Spot};
pub(crate) use self::hosts::{HostRow, Traits, reported};
pub(crate) use self::jobs::{JobRow, Lease, Task, Work};
pub(crate) use self::links::LinkRow;
pub(crate) use self::quotas::Charge;
pub(crate) use self::vms::{HostNeeds, Place, Record, Resident, Route, Stage};
pub(crate) use self::volumes::{Origin, Volume};
use crate::api::{Code, Fault};
use crate::settings::Database;

const SQLITE_FILE: &str = "zone.db";
const LOCK_FILE: &str = "zone.lock";
const SQLITE_SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";
const POSTGRES_SETTINGS: &str =
    "SET statement_timeout = '30s'; SET idle_in_transaction_session_timeout = '30s'; SET client_min_messages = warning";
const POSTGRES_CONNECTIONS: u32 = 16;
const PATIENCE: Duration = Duration::from_secs(5);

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
        const DEADLOCK: &str = "40P01";
        match error.as_database_error() {
            Some(said) if said.message() == "no room" => Self::NoRoom,
            Some(said) if said.is_unique_violation() || said.code().is_some_and(|it| it == DEADLOCK) => Self::Overtaken,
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
    pool: AnyPool,
    zone_id: String,
    /// Held on a store that only one process may use.
    lock: Option<File>,
}

impl Store {
    /// Opens the store, making or migrating it if need be.
    pub async fn open(database: &Database, folder: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let (url, settings, connections, lock) = match database {
            // One connection, since writers would only wait for each other.
            Database::Sqlite => {
                let lock = lock(folder)?;
                (sqlite_url(&folder.join(SQLITE_FILE))?, SQLITE_SETTINGS, 1, Some(lock))
            }
            Database::Postgres(url) => {
                (postgres_url(url.expose_secret())?, POSTGRES_SETTINGS, POSTGRES_CONNECTIONS, None)
            }
        };
        let options = AnyPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(PATIENCE)
            .test_before_acquire(false)
            .after_connect(move |line, _| Box::pin(async move { raw_sql(settings).execute(line).await.map(drop) }));
        // A pool hides the reason for as long as it tries again, so the first connection is made without one.
        let unusable = |error: sqlx::Error| Error::invalid(format!("cannot open its store: {error}"));
        let mut probe = <sqlx::AnyConnection as sqlx::Connection>::connect(&url).await.map_err(unusable)?;
        raw_sql(settings).execute(&mut probe).await.map_err(unusable)?;
        sqlx::Connection::close(probe).await.map_err(unusable)?;
        let pool = options.connect(&url).await.map_err(unusable)?;
        Ok(Self { zone_id: schema::migrate(&pool, lock.is_none()).await?, pool, lock })
    }

    /// What tells this zone from every other.
    pub fn zone_id(&self) -> &str {
        &self.zone_id
    }

    /// Whether other replicas may be at work on it.
    pub fn is_shared(&self) -> bool {
        self.lock.is_none()
    }

    /// Fails unless it answers.
    pub async fn check(&self) -> Stored<()> {
        Ok(raw_sql("SELECT id FROM zone").execute(&self.pool).await.map(drop)?)
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// Only its owner may read a file that is made here: the store holds the children's tokens.
fn touch(path: &Path) -> Result<File> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path);
    file.map_err(|error| Error::invalid(format!("cannot use {}", path.display())).caused_by(error))
}

fn lock(folder: &Path) -> Result<File> {
    let file = touch(&folder.join(LOCK_FILE))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(Error::invalid(format!("another zone is running in {}", folder.display()))
                .with_hint("Give each zone its own --dir. Replicas of one zone need PostgreSQL."))
        }
        Err(TryLockError::Error(error)) => {
            Err(Error::invalid(format!("cannot lock {}", folder.display())).caused_by(error))
        }
    }
}

fn sqlite_url(path: &Path) -> Result<String> {
    touch(path)?;
    let path = std::path::absolute(path).map_err(|error| Error::invalid("cannot find its folder").caused_by(error))?;
    Ok(SqliteConnectOptions::new().filename(path).to_url_lossy().into())
}

fn postgres_url(text: &str) -> Result<String> {
    let text = text.trim();
    if text.starts_with("postgres://") || text.starts_with("postgresql://") {
        return Ok(text.into());
    }
    Err(Error::invalid("the database URL must begin with postgres://").with_hint("Leave it out to use SQLite."))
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
    let damaged =
        |_| Refusal::Broken(Error::new(ErrorKind::Unanswered, format!("the zone's store has a damaged {what}")));
    serde_json::from_str(text).map_err(damaged)
}
