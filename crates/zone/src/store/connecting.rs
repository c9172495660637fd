//! Makes one connection: to a SQLite file, or to whichever of PostgreSQL's hosts takes writes.
//!
//! Invariant: no error quotes the URL, which may hold a password.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use glebe_core::{Error, Result};
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Row, raw_sql};
use sqlx_core::any::AnyConnectionBackend;

/// For each host.
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const SQLITE_SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";
/// The server gives a statement up before the zone does. The triggers on claims need this level of isolation.
const SESSION_SETTINGS: &str = "SET statement_timeout = '8s'; SET idle_in_transaction_session_timeout = '30s';
    SET client_min_messages = warning; SET default_transaction_isolation = 'read committed'";
/// The same for one transaction, since a pooler lends the session to others.
const BEGIN_BEHIND_POOLER: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '8s';
    SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL client_min_messages = warning";
/// The driver sends these three in its greeting. A pooler has greeted the server itself, so they come from elsewhere.
const LOOK_AROUND: &str = "SELECT current_setting('transaction_read_only') = 'on', COUNT(*) < 3 FROM pg_settings
    WHERE name IN ('application_name', 'DateStyle', 'TimeZone') AND source = 'client'";

pub(super) struct Connection {
    pub backend: Box<dyn AnyConnectionBackend>,
    /// Then nothing outlasts a transaction, not even a prepared statement.
    pub is_behind_pooler: bool,
}

impl Connection {
    pub fn beginning(&self) -> &'static str {
        if self.is_behind_pooler { BEGIN_BEHIND_POOLER } else { "BEGIN" }
    }
}

/// Where connections come from.
pub(super) enum Source {
    Sqlite(PathBuf),
    Postgres { hosts: Vec<PgConnectOptions>, last_good: AtomicUsize },
}

impl Source {
    pub fn postgres(url: &str) -> Result<Self> {
        let read = |url: String| {
            let options: PgConnectOptions =
                url.parse().map_err(|error| Error::invalid(format!("the database URL cannot be read: {error}")))?;
            let name = options.get_application_name().unwrap_or("glebe").to_owned();
            // PgBouncer refuses a greeting that sets the digits, and the store has no floats.
            Ok(options.extra_float_digits(None).application_name(&name))
        };
        let hosts = url_of_each_host(url.trim())?.into_iter().map(read).collect::<Result<_>>()?;
        Ok(Self::Postgres { hosts, last_good: AtomicUsize::new(0) })
    }

    pub async fn connect(&self) -> sqlx::Result<Connection> {
        let (hosts, last_good) = match self {
            Self::Postgres { hosts, last_good } => (hosts, last_good),
            Self::Sqlite(path) => {
                let open = async {
                    let mut line = SqliteConnectOptions::new().filename(path).connect().await?;
                    raw_sql(SQLITE_SETTINGS).execute(&mut line).await?;
                    Ok(Connection { backend: Box::new(line), is_behind_pooler: false })
                };
                // After a crash it first reads its journal.
                return within(CONNECT_LIMIT * 12, open).await;
            }
        };
        let (first, mut kind, mut reasons) = (last_good.load(Relaxed), io::ErrorKind::NotConnected, Vec::new());
        for index in (first..hosts.len()).chain(0..first) {
            let error = match within(CONNECT_LIMIT, greet(&hosts[index])).await {
                Ok(connection) => {
                    last_good.store(index, Relaxed);
                    return Ok(connection);
                }
                Err(error) if hosts.len() == 1 => return Err(error),
                Err(error) => error,
            };
            if matches!(&error, sqlx::Error::Io(it) if it.kind() == io::ErrorKind::ReadOnlyFilesystem) {
                kind = io::ErrorKind::ReadOnlyFilesystem;
            }
            reasons.push(format!("host {} of the URL: {error}", index + 1));
        }
        Err(io::Error::new(kind, reasons.join("; ")).into())
    }
}

async fn greet(host: &PgConnectOptions) -> sqlx::Result<Connection> {
    let mut line = host.connect().await?;
    let mut found = (false, false);
    for row in raw_sql(LOOK_AROUND).fetch_all(&mut line).await? {
        found = (row.try_get(0)?, row.try_get(1)?);
    }
    let (is_read_only, is_behind_pooler) = found;
    // Even reading is wrong there: a standby may not have heard of a revocation.
    if is_read_only {
        return Err(io::Error::new(io::ErrorKind::ReadOnlyFilesystem, "the server is read-only").into());
    }
    if !is_behind_pooler {
        raw_sql(SESSION_SETTINGS).execute(&mut line).await?;
    }
    Ok(Connection { backend: Box::new(line), is_behind_pooler })
}

pub(super) async fn within<T>(limit: Duration, call: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let late = || io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {} s", limit.as_secs()));
    tokio::time::timeout(limit, call).await.map_err(|_| late())?
}

/// The driver knows one host. PostgreSQL's URLs list several, as `a:5432,b:5433` or as `?host=a,b&port=5432,5433`.
fn url_of_each_host(url: &str) -> Result<Vec<String>> {
    let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://")).ok_or_else(|| {
        Error::invalid("the database URL must begin with postgres://").with_hint("Leave it out to use SQLite.")
    })?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (account, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let mut parts = vec![(format!("postgres://{account}"), hosts.split(',').collect::<Vec<_>>())];
    parts.push((String::new(), vec![path]));
    for (index, pair) in query.split('&').filter(|pair| !pair.is_empty()).enumerate() {
        let joint = if index == 0 { '?' } else { '&' };
        parts.push(match pair.split_once('=') {
            Some((key @ ("host" | "hostaddr" | "port"), list)) => (format!("{joint}{key}="), list.split(',').collect()),
            _ => (joint.into(), vec![pair]),
        });
    }
    let count = parts.iter().map(|(_, choices)| choices.len()).max().unwrap_or(1);
    if parts.iter().any(|(_, choices)| ![1, count].contains(&choices.len())) {
        return Err(Error::invalid("the database URL lists more hosts than ports, or more ports than hosts"));
    }
    let url =
        |index: usize| parts.iter().flat_map(|(start, choices)| [start, choices[index % choices.len()]]).collect();
    Ok((0..count).map(url).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_gets_its_own_url() {
        let cases: [(&str, &[&str]); 5] = [
            ("postgresql://u:a,b@h/db?sslmode=require", &["u:a,b@h/db?sslmode=require"]),
            ("postgres://u@a:1,[::1]:2/db", &["u@a:1/db", "u@[::1]:2/db"]),
            ("postgres://a,b", &["a", "b"]),
            ("postgres:///db?host=/a,b&port=1,2", &["/db?host=/a&port=1", "/db?host=b&port=2"]),
            ("postgres:///db?port=1&host=a,b", &["/db?port=1&host=a", "/db?port=1&host=b"]),
        ];
        for (url, expected) in cases {
            let expected: Vec<_> = expected.iter().map(|rest| format!("postgres://{rest}")).collect();
            assert_eq!(url_of_each_host(url).unwrap(), expected);
        }
        assert!(url_of_each_host("postgres:///db?host=a,b,c&port=1,2").is_err());
    }
}
