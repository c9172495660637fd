//! Brings a store to the present version. A released migration is never edited: a change is a new one.

use glebe_core::{Error, Result};
use sqlx::{AnyPool, AssertSqlSafe, query, query_as, raw_sql};

use super::Refusal;

struct Migration {
    common: &'static str,
    sqlite: &'static str,
    postgres: &'static str,
}

/// The first is version 1.
const MIGRATIONS: [Migration; 1] = [Migration {
    common: include_str!("migrations/1.sql"),
    sqlite: include_str!("migrations/1.sqlite.sql"),
    postgres: include_str!("migrations/1.postgres.sql"),
}];

/// Makes replicas that start together take turns. The number is `glebe` in ASCII.
const TAKE_TURNS: &str = "SELECT pg_advisory_xact_lock(444200215141)";

/// Migrates in one transaction, and returns the zone's id.
pub(super) async fn migrate(pool: &AnyPool, is_postgres: bool) -> Result<String> {
    let (id, version) = apply(pool, is_postgres).await.map_err(Refusal::from)?;
    if version > MIGRATIONS.len() {
        let message = format!("its store has version {version}, and this Glebe knows only up to {}", MIGRATIONS.len());
        return Err(Error::invalid(message).with_hint("Use a newer Glebe. The store was not changed."));
    }
    Ok(id)
}

async fn apply(pool: &AnyPool, is_postgres: bool) -> sqlx::Result<(String, usize)> {
    let mut change = pool.begin().await?;
    if is_postgres {
        raw_sql(TAKE_TURNS).execute(&mut *change).await?;
    }
    raw_sql("CREATE TABLE IF NOT EXISTS zone (id TEXT NOT NULL, version BIGINT NOT NULL)")
        .execute(&mut *change)
        .await?;
    let found: Vec<(String, i64)> = query_as("SELECT id, version FROM zone").fetch_all(&mut *change).await?;
    let (id, version) = found.into_iter().next().unwrap_or_else(|| (uuid::Uuid::new_v4().to_string(), 0));
    let version = usize::try_from(version).unwrap_or(usize::MAX);
    for migration in MIGRATIONS.iter().skip(version) {
        let (bytewise, own) = if is_postgres { (r#"COLLATE "C""#, migration.postgres) } else { ("", migration.sqlite) };
        raw_sql(AssertSqlSafe(migration.common.replace("{bytewise}", bytewise) + own)).execute(&mut *change).await?;
    }
    if version < MIGRATIONS.len() {
        query("DELETE FROM zone").execute(&mut *change).await?;
        query("INSERT INTO zone VALUES ($1, $2)").bind(&id).bind(MIGRATIONS.len() as i64).execute(&mut *change).await?;
    }
    change.commit().await.map(|()| (id, version))
}
