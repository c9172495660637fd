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
const MIGRATIONS: [Migration; 2] = [
    Migration {
        common: include_str!("migrations/1.sql"),
        sqlite: include_str!("migrations/1.sqlite.sql"),
        postgres: include_str!("migrations/1.postgres.sql"),
    },
    Migration { common: include_str!("migrations/2.sql"), sqlite: "", postgres: "" },
];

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

#[cfg(test)]
mod tests {
    use sqlx::{AnyConnection, Connection};

    use super::*;
    use crate::api::Role;
    use crate::settings::Database;
    use crate::store::{Place, SQLITE_FILE, Store, Work, reported, sqlite_url};

    /// Dumps of stores that each version wrote, with every kind of row. They are never edited.
    const SPECIMENS: [&str; 1] = [include_str!("specimens/1.sql")];

    async fn open(sql: String) -> (Result<Store>, tempfile::TempDir) {
        sqlx::any::install_default_drivers();
        let folder = tempfile::tempdir().unwrap();
        let mut line = AnyConnection::connect(&sqlite_url(&folder.path().join(SQLITE_FILE)).unwrap()).await.unwrap();
        raw_sql(AssertSqlSafe(sql)).execute(&mut line).await.unwrap();
        line.close().await.unwrap();
        (Store::open(&Database::Sqlite, folder.path()).await, folder)
    }

    #[tokio::test]
    async fn the_store_of_every_version_opens_whole() {
        for specimen in SPECIMENS {
            let (store, _folder) = open(specimen.into()).await;
            let store = &store.unwrap();
            assert!(specimen.contains(store.zone_id()));
            let mut here = store.vm("here").await.unwrap().unwrap();
            let resident = here.resident().unwrap();
            assert_eq!((resident.owned_disks.len(), resident.born.as_ref().unwrap().name.as_str()), (3, "db"));
            assert_eq!((resident.anti_affinity.as_deref(), resident.is_provisional), (Some("pair"), true));
            let Place::Below(route) = store.vm("below").await.unwrap().unwrap().place else { panic!() };
            assert_eq!(route.child, store.links().await.unwrap()[0].id);
            assert!(!store.vm("gone").await.unwrap().unwrap().is_live());
            assert_eq!(store.claim("here").await.unwrap().unwrap().size.memory, 2 << 30);
            assert!(store.hosts().await.unwrap().iter().any(|host| host.traits().unwrap().cluster.name == "Default"));
            assert!(reported(&store.reports().await.unwrap()[0].1).unwrap().get("gpu").is_some());
            assert!(
                store.tokens().await.unwrap().iter().any(|(_, it)| it.role == Role::Reader && it.project.is_some())
            );
            let outcome = |id| async move { store.job("here", id).await.unwrap().unwrap().outcome().unwrap().unwrap() };
            assert!(outcome("make").await.vm.is_some() && outcome("refused").await.failure().is_some());
            let work = |vm, id| async move { store.job(vm, id).await.unwrap().unwrap().task().unwrap().work };
            assert_eq!(store.running_jobs().await.unwrap().len(), 3);
            assert!(matches!(work("here", "change").await, Work::Change { announced, .. } if announced.len() == 1));
            assert!(matches!(work("new", "make").await, Work::Create { spec } if spec.cloud_init.is_some()));
            assert!(matches!(work("old", "end").await, Work::Act { terms: Some(_), .. }));
            let Work::Change { spec, .. } = work("here", "change").await else { panic!() };
            assert!(SPECIMENS[0].contains(&crate::store::digest::spelled_out(&spec)), "its digest would change");
        }
    }

    #[tokio::test]
    async fn a_newer_store_is_refused() {
        let (store, _folder) = open(format!("{} UPDATE zone SET version = 1000;", SPECIMENS[0])).await;
        assert!(store.err().unwrap().to_string().contains("its store has version 1000"));
    }

    /// A store that exists has run these very statements, so an edit would make new stores differ from old ones.
    #[test]
    fn released_migrations_are_never_edited() {
        let digest = |it: &Migration| {
            uuid::Uuid::new_v5(&uuid::Uuid::nil(), [it.common, it.sqlite, it.postgres].concat().as_bytes())
        };
        let released = ["9732981e-b2ea-5f41-a5a8-c6eec59c4f5b"];
        for (migration, expected) in MIGRATIONS.iter().zip(released) {
            assert_eq!(digest(migration).to_string(), expected);
        }
    }
}
