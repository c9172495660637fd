//! Lends connections, and gives every statement a deadline. sqlx's own pool does not: it waits for ever on a server
//! that has fallen silent, and keeps its other connections to that server.
//!
//! Invariant: a connection is lent again only outside a transaction, and only if no other was lost since it was made.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use parking_lot::Mutex;
use sqlx::any::{AnyArguments, AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo};
use sqlx::{Any, Either, Execute, Executor, SqlStr};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connecting::{Connection, Source, within};
use super::health::Ailment;
use super::key::HeldKey;

const POSTGRES_CONNECTIONS: u32 = 16;
const WAIT_FOR_CONNECTION: Duration = Duration::from_secs(5);
const STATEMENT_LIMIT: Duration = Duration::from_secs(10);
/// For statements that go through a whole store.
const LONG_LIMIT: Duration = Duration::from_secs(600);
const LONG_SETTINGS: &str =
    "SET LOCAL statement_timeout = '590s'; SET LOCAL idle_in_transaction_session_timeout = '600s'";
/// A firewall may forget a quiet connection, and tell neither end.
const LONGEST_REST: Duration = Duration::from_secs(60);

type Step = Either<AnyQueryResult, AnyRow>;

#[derive(Clone)]
pub(super) struct Pool(Arc<Shared>);

struct Shared {
    source: Source,
    size: u32,
    places: Arc<Semaphore>,
    idle: Mutex<Idle>,
    last_full: Mutex<Option<Instant>>,
    key: HeldKey,
}

#[derive(Default)]
struct Idle {
    /// How often a connection was lost.
    losses: u64,
    connections: Vec<(Connection, Instant)>,
}

/// Whether the server has ended the connection, or has become a standby.
fn is_ended(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Database(said) => said.code().is_some_and(|code| {
            code.len() == 5 && ["08", "57P", "25006", "25P03"].iter().any(|start| code.starts_with(start))
        }),
        sqlx::Error::Io(_) => !is_late(error),
        sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) | sqlx::Error::WorkerCrashed => true,
        _ => false,
    }
}

fn is_late(error: &sqlx::Error) -> bool {
    matches!(error, sqlx::Error::Io(error) if error.kind() == io::ErrorKind::TimedOut)
}

impl Pool {
    pub fn new(source: Source) -> Self {
        // SQLite's writers would only wait for each other.
        let size = if matches!(source, Source::Sqlite(_)) { 1 } else { POSTGRES_CONNECTIONS };
        let (idle, last_full, key) = Default::default();
        Self(Arc::new(Shared { source, size, places: Arc::new(Semaphore::new(size as usize)), idle, last_full, key }))
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.0.source, Source::Postgres { .. })
    }

    /// What seals the secrets that are written through it.
    pub fn key(&self) -> &HeldKey {
        &self.0.key
    }

    /// When a statement last failed for want of space.
    pub fn last_full(&self) -> Option<Instant> {
        *self.0.last_full.lock()
    }

    pub async fn acquire(&self) -> sqlx::Result<Line> {
        let place = tokio::time::timeout(WAIT_FOR_CONNECTION, Arc::clone(&self.0.places).acquire_owned()).await;
        let place = place.map_err(|_| sqlx::Error::PoolTimedOut)?.map_err(|_| sqlx::Error::PoolClosed)?;
        let (rested, losses) = {
            let mut idle = self.0.idle.lock();
            idle.connections.retain(|(_, since)| !self.is_postgres() || since.elapsed() < LONGEST_REST);
            (idle.connections.pop(), idle.losses)
        };
        let is_reused = rested.is_some();
        let connection = match rested {
            Some((connection, _)) => connection,
            None => self.0.source.connect().await?,
        };
        Ok(Line {
            pool: self.clone(),
            held: Some((connection, place)),
            losses,
            is_reused,
            limit: STATEMENT_LIMIT,
            is_in_transaction: false,
            is_waiting: false,
        })
    }

    pub async fn begin(&self) -> sqlx::Result<Transaction> {
        let mut line = self.acquire().await?;
        match line.begin().await {
            Err(error) if line.is_reused && is_ended(&error) => {
                line = self.acquire().await?;
                line.begin().await?;
            }
            begun => begun?,
        }
        Ok(Transaction(line))
    }

    /// A transaction whose statements may take minutes.
    pub async fn begin_long(&self) -> sqlx::Result<Transaction> {
        let mut change = self.begin().await?;
        if self.is_postgres() {
            change.send(SqlStr::from_static(LONG_SETTINGS), None).await?;
        }
        change.limit = LONG_LIMIT;
        Ok(change)
    }

    /// Runs a statement that may take minutes, and that no transaction may hold.
    pub async fn maintain(&self, sql: &'static str) -> sqlx::Result<()> {
        let mut line = self.acquire().await?;
        line.limit = LONG_LIMIT;
        let has_own_session = line.held.as_ref().is_some_and(|(it, _)| self.is_postgres() && !it.is_behind_pooler);
        if has_own_session {
            line.send(SqlStr::from_static("SET statement_timeout = '590s'"), None).await?;
        }
        let outcome = line.send(SqlStr::from_static(sql), None).await;
        line.held.take_if(|_| has_own_session);
        outcome.map(drop)
    }

    /// Testing each connection first would cost a round trip, so a statement that meets a dead one is sent again.
    async fn run(&self, sql: SqlStr, arguments: Option<AnyArguments>) -> sqlx::Result<Vec<Step>> {
        let mut line = self.acquire().await?;
        let copy = arguments.as_ref().map(|arguments| {
            let mut copy = AnyArguments::default();
            copy.values.0.clone_from(&arguments.values.0);
            copy
        });
        let error = match line.run(sql.clone(), arguments).await {
            Err(error) if line.is_reused && is_ended(&error) => error,
            outcome => return outcome,
        };
        let is_read = sql.as_str().starts_with("SELECT");
        let has_effect = |step: &Step| step.as_ref().left().is_some_and(|done| done.rows_affected() > 0);
        // A write states what it expects. If that no longer holds, the first try may be why, so the outcome is unknown.
        match self.acquire().await?.run(sql, copy).await {
            Ok(steps) if is_read || steps.iter().any(has_effect) => Ok(steps),
            _ => Err(error),
        }
    }

    /// Waits for the connections that are lent, and closes all.
    pub async fn close(&self) {
        let _all = tokio::time::timeout(STATEMENT_LIMIT, self.0.places.acquire_many(self.0.size)).await;
        self.0.places.close();
        let connections = std::mem::take(&mut self.0.idle.lock().connections);
        let close = |(connection, _): (Connection, _)| within(STATEMENT_LIMIT, connection.backend.close());
        futures_util::future::join_all(connections.into_iter().map(close)).await;
    }
}

/// One connection, until it is dropped.
pub(super) struct Line {
    pool: Pool,
    /// Missing once it is lost.
    held: Option<(Connection, OwnedSemaphorePermit)>,
    losses: u64,
    is_reused: bool,
    limit: Duration,
    is_in_transaction: bool,
    /// Stays set if the caller goes away before the reply.
    is_waiting: bool,
}

impl Line {
    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    async fn send(&mut self, sql: SqlStr, arguments: Option<AnyArguments>) -> sqlx::Result<Vec<Step>> {
        let (connection, _) = self.held.as_mut().ok_or_else(|| io::Error::from(io::ErrorKind::NotConnected))?;
        self.is_waiting = true;
        let steps = connection.backend.fetch_many(sql, !connection.is_behind_pooler, arguments);
        let outcome = within(self.limit, steps.try_collect()).await;
        self.is_waiting = false;
        match &outcome {
            Err(error) if is_ended(error) || (is_late(error) && self.pool.is_postgres()) => {
                // The others lead to the same server.
                let mut idle = self.pool.0.idle.lock();
                if idle.losses == self.losses {
                    *idle = Idle { losses: self.losses + 1, connections: Vec::new() };
                }
                self.held = None;
            }
            Err(error) if Ailment::of(error) == Ailment::Full => *self.pool.0.last_full.lock() = Some(Instant::now()),
            _ => {}
        }
        outcome
    }

    async fn begin(&mut self) -> sqlx::Result<()> {
        let sql = self.held.as_ref().map_or("BEGIN", |(connection, _)| connection.beginning());
        self.is_in_transaction = true;
        self.send(SqlStr::from_static(sql), None).await.map(drop)
    }

    async fn commit(&mut self) -> sqlx::Result<()> {
        self.send(SqlStr::from_static("COMMIT"), None).await?;
        self.is_in_transaction = false;
        Ok(())
    }

    async fn run(&mut self, sql: SqlStr, arguments: Option<AnyArguments>) -> sqlx::Result<Vec<Step>> {
        if self.is_in_transaction || self.held.as_ref().is_none_or(|(connection, _)| !connection.is_behind_pooler) {
            return self.send(sql, arguments).await;
        }
        // Between preparing a statement and running it, a pooler could otherwise change the session.
        self.begin().await?;
        let steps = self.send(sql, arguments).await?;
        self.commit().await.map(|()| steps)
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        // SQLite takes its orders in turn. PostgreSQL's driver may be anywhere in a message.
        let Some(held) = self.held.take().filter(|_| !(self.is_waiting && self.pool.is_postgres())) else { return };
        if !self.is_in_transaction {
            let mut idle = self.pool.0.idle.lock();
            if idle.losses == self.losses {
                idle.connections.push((held.0, Instant::now()));
            }
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (pool, losses) = (self.pool.clone(), self.losses);
            runtime.spawn(async move {
                let mut line = Line {
                    pool,
                    held: Some(held),
                    losses,
                    is_reused: true,
                    limit: STATEMENT_LIMIT,
                    is_in_transaction: false,
                    is_waiting: false,
                };
                // SQLite refuses this if a failure has already rolled it back.
                if line.send(SqlStr::from_static("ROLLBACK"), None).await.is_err() && line.pool.is_postgres() {
                    line.held = None;
                }
            });
        }
    }
}

/// It is rolled back unless it is committed.
pub(super) struct Transaction(Line);

impl Transaction {
    pub async fn commit(mut self) -> sqlx::Result<()> {
        self.0.commit().await
    }
}

impl Deref for Transaction {
    type Target = Line;

    fn deref(&self) -> &Line {
        &self.0
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Line {
        &mut self.0
    }
}

/// Lets sqlx's queries run on a type with a method `run`.
macro_rules! executor {
    ($name:ident, $borrowed:ty) => {
        impl fmt::Debug for $name {
            fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
                output.write_str(stringify!($name))
            }
        }

        impl<'c> Executor<'c> for $borrowed {
            type Database = Any;

            fn fetch_many<'e, 'q: 'e, E>(self, mut query: E) -> BoxStream<'e, sqlx::Result<Step>>
            where
                'c: 'e,
                E: 'q + Execute<'q, Any>,
            {
                let (arguments, sql) = (query.take_arguments().map_err(sqlx::Error::Encode), query.sql());
                let steps = async move { self.run(sql, arguments?).await };
                steps.map_ok(|steps| stream::iter(steps).map(Ok)).try_flatten_stream().boxed()
            }

            fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<AnyRow>>>
            where
                'c: 'e,
                E: 'q + Execute<'q, Any>,
            {
                self.fetch_all(query).map_ok(|rows| rows.into_iter().next()).boxed()
            }

            fn prepare_with<'e>(self, _: SqlStr, _: &'e [AnyTypeInfo]) -> BoxFuture<'e, sqlx::Result<AnyStatement>>
            where
                'c: 'e,
            {
                let why = "a statement cannot be prepared ahead, since a pooler would lose it";
                std::future::ready(Err(sqlx::Error::InvalidArgument(why.into()))).boxed()
            }
        }
    };
}

executor!(Pool, &'c Pool);
executor!(Line, &'c mut Line);

#[cfg(test)]
mod tests {
    use sqlx::{query, query_as};

    use super::*;

    #[tokio::test]
    async fn a_transaction_that_is_dropped_at_any_point_is_whole_or_absent() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        std::fs::write(&path, "").unwrap();
        let pool = Pool::new(Source::Sqlite(path));
        query("CREATE TABLE halves (round BIGINT)").execute(&pool).await.unwrap();
        for round in 0..200_i64 {
            let write = async {
                let mut change = pool.begin().await?;
                for _ in 0..2 {
                    query("INSERT INTO halves VALUES ($1)").bind(round).execute(&mut *change).await?;
                }
                change.commit().await
            };
            let (mut write, mut polls) = (Box::pin(write), 0);
            let cut_short = std::future::poll_fn(|context| {
                polls += 1;
                if polls > round % 20 { std::task::Poll::Ready(Ok(())) } else { write.as_mut().poll(context) }
            });
            cut_short.await.unwrap();
        }
        let counts: Vec<(i64,)> =
            query_as("SELECT COUNT(*) FROM halves GROUP BY round").fetch_all(&pool).await.unwrap();
        assert!((1..200).contains(&counts.len()) && counts.iter().all(|count| *count == (2,)), "{counts:?}");
    }
}
