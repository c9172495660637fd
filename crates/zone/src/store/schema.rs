//! Brings a store to the present version. A released migration is never edited: a change is a new one.

use glebe_core::{Error, Result};
use sqlx::{AssertSqlSafe, query, query_as, raw_sql};

use super::{Pool, Refusal};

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

pub(super) const VERSION: usize = MIGRATIONS.len();

/// The zone's id and the store's version, unless it is empty. Nothing is written.
pub(super) async fn peek(pool: &Pool) -> Result<Option<(String, usize)>> {
    let look = async {
        let table = match pool.is_postgres() {
            true => query("SELECT 1 WHERE to_regclass('zone') IS NOT NULL"),
            false => query("SELECT 1 FROM sqlite_master WHERE name = 'zone'"),
        };
        match table.fetch_optional(pool).await? {
            Some(_) => query_as("SELECT id, version FROM zone").fetch_optional(pool).await,
            None => Ok(None),
        }
    };
    let found: Option<(String, i64)> =
        look.await.map_err(|error| Error::invalid(format!("cannot open its store: {error}")))?;
    Ok(found.map(|(id, version)| (id, usize::try_from(version).unwrap_or(usize::MAX))))
}

/// Migrates in one transaction, and returns the zone's id.
pub(super) async fn migrate(pool: &Pool) -> Result<String> {
    migrate_as(pool, &uuid::Uuid::new_v4().to_string()).await
}

/// The same, with the id that an empty store gets.
pub(super) async fn migrate_as(pool: &Pool, new_id: &str) -> Result<String> {
    let (id, version) = apply(pool, new_id).await.map_err(Refusal::from)?;
    if version > VERSION {
        let message = format!("its store has version {version}, and this Glebe knows only up to {VERSION}");
        return Err(Error::invalid(message).with_hint("Use a newer Glebe. The store was not changed."));
    }
    Ok(id)
}

async fn apply(pool: &Pool, new_id: &str) -> sqlx::Result<(String, usize)> {
    let (mut change, is_postgres) = (pool.begin_long().await?, pool.is_postgres());
    if is_postgres {
        raw_sql(TAKE_TURNS).execute(&mut *change).await?;
    }
    raw_sql("CREATE TABLE IF NOT EXISTS zone (id TEXT NOT NULL, version BIGINT NOT NULL)")
        .execute(&mut *change)
        .await?;
    let found: Vec<(String, i64)> = query_as("SELECT id, version FROM zone").fetch_all(&mut *change).await?;
    let (id, version) = found.into_iter().next().unwrap_or_else(|| (new_id.into(), 0));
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
    use super::*;
    use crate::api::Role;
    use crate::settings::{Database, Keying};
    use crate::store::{Place, SQLITE_FILE, Source, Store, Work, reported};

    /// Dumps of stores that each version wrote, with every kind of row. They are never edited.
    const SPECIMENS: [&str; VERSION] = [include_str!("specimens/1.sql"), include_str!("specimens/2.sql")];
    /// What sealed their secrets.
    const KEY: &str = "the key of the specimens, and of nothing else";

    /// The store's log is left as a killed zone leaves it, so the first pool stays open.
    async fn open(sql: String) -> (Result<Store>, (tempfile::TempDir, Pool)) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(SQLITE_FILE), "").unwrap();
        std::fs::write(folder.path().join("zone.key"), KEY).unwrap();
        let earlier = Pool::new(Source::Sqlite(folder.path().join(SQLITE_FILE)));
        raw_sql(AssertSqlSafe(sql)).execute(&earlier).await.unwrap();
        (Store::open(&Database::Sqlite, folder.path(), &Keying::default()).await, (folder, earlier))
    }

    #[tokio::test]
    async fn secrets_in_clear_are_sealed_and_leave_no_trace() {
        let ended = "PRAGMA secure_delete = OFF;
            INSERT INTO jobs (vm, id, task, holder, lease_until, digest)
            VALUES ('x', 'x', replace(hex(zeroblob(5000)), '00', 'placeholder'), '', 0, '');
            PRAGMA wal_checkpoint; DELETE FROM jobs WHERE vm = 'x';";
        let (store, (folder, _earlier)) = open(format!("{} {ended}", SPECIMENS[0])).await;
        assert_eq!(store.as_ref().unwrap().links().await.unwrap()[0].settings.token.as_deref(), Some("placeholder"));
        for file in std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
            assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("placeholder"), "{file:?}");
        }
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
            assert_eq!(store.links().await.unwrap()[0].settings.token.as_deref(), Some("placeholder"));
            assert!(!store.vm("gone").await.unwrap().unwrap().is_live());
            assert_eq!(store.claim("here").await.unwrap().unwrap().size.memory, 2 << 30);
            assert!(store.hosts().await.unwrap().iter().any(|host| host.traits().unwrap().cluster.name == "Default"));
            assert!(reported(&store.reports().await.unwrap()[0].1).unwrap().get("gpu").is_some());
            assert!(
                store.tokens().await.unwrap().iter().any(|(_, it)| it.role == Role::Reader && it.project.is_some())
            );
            let signers = store.tokens().await.unwrap().iter().filter(|(proof, _)| proof.public_key.is_some()).count();
            assert_eq!(signers, usize::from(specimen != SPECIMENS[0]));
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
