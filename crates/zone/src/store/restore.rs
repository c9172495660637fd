//! Puts a backup in the place of a zone's store, without what may have become wrong since it was made.
//!
//! Invariant: the backup is mended in a copy, which then replaces the store in one step. The store is kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use glebe_core::{Error, Result};
use sqlx::{query, query_as};

use super::calls::{Answer, call};
use super::connecting::Source;
use super::copying::copy;
use super::folder::{FIRST_TOKEN_FILE, Folder, SQLITE_FILE, sync, unusable};
use super::pool::Pool;
use super::token_log::TokenLog;
use super::{Place, Stage, Store, Stored, backup, pool_of, schema, sha256, tokens};
use crate::settings::{Database, Keying};

/// A restore to carry out.
pub struct Restore<'a> {
    /// The backup.
    pub file: &'a Path,
    /// The store to replace. No zone may be running on it.
    pub database: &'a Database,
    /// The zone's folder.
    pub folder: &'a Path,
    /// Where the key to the backup's secrets is.
    pub keying: &'a Keying,
    /// Whether to believe neither the store nor the folder that a token is still valid.
    pub revokes_all_tokens: bool,
}

/// What a restore has done.
pub struct Restored {
    /// The zone's id.
    pub zone_id: String,
    /// How many jobs were running in the backup, and have ended as failed.
    pub failed_jobs: u64,
    /// How many tokens still work.
    pub kept_tokens: usize,
    /// The names of those that worked at the time of the backup, and do not now.
    pub revoked_tokens: Vec<String>,
    /// Where the store that was there is now.
    pub replaced: Option<PathBuf>,
}

impl Restore<'_> {
    /// Carries it out.
    pub async fn run(&self) -> Result<Restored> {
        let folder = Folder::make(self.folder)?;
        let is_postgres = matches!(self.database, Database::Postgres(_));
        let _lock = (!is_postgres).then(|| folder.lock()).transpose().map_err(|it| it.with_hint("Stop it first."))?;
        let scratch = tempfile::tempdir_in(self.folder).map_err(unusable(self.folder))?;
        let draft_file = Folder::at(scratch.path()).file(SQLITE_FILE);
        let draft = self.open_copy(&Folder::at(scratch.path()), &folder).await?;
        if folder.zone_id()?.is_some_and(|own| own != draft.zone_id) {
            return Err(of_another_zone());
        }
        let present = pool_of(self.database, &folder)?;
        let witnessed = valid_in_present_store(&present, &folder, &draft.zone_id).await?;
        let had_store = witnessed.is_some();
        if is_postgres && had_store {
            schema::migrate(&present).await?;
            if !matches!(call(&present, false).await?, Answer::Silence) {
                return Err(Error::invalid("a replica is running on that database").with_hint("Stop them all first."));
            }
        }

        let failed_jobs = draft.interrupt_jobs("its zone was restored from a backup").await?;
        draft.drop_stale_verdicts().await?;
        draft.unlock(self.keying).await?;
        let log = TokenLog::read(&folder)?;
        let mut valid = &witnessed.unwrap_or(log.valid) - &log.revoked;
        valid.retain(|_| !self.revokes_all_tokens);
        let (kept, revoked_tokens) = draft.keep_only_tokens(&valid).await?;
        draft.reconcile_tokens(!is_postgres).await?;
        folder.mark(&draft.zone_id)?;

        let replaced = if is_postgres {
            let kept_as = had_store.then(|| folder.attic()).transpose()?.map(|attic| attic.file(SQLITE_FILE));
            match &kept_as {
                Some(file) => backup::write(&present, file).await?,
                None => schema::migrate_as(&present, &draft.zone_id).await.map(drop)?,
            }
            copy(&draft.pool, &present).await?;
            tokio::join!(draft.pool.close(), present.close());
            kept_as
        } else {
            backup::make_one_file(&draft.pool).await?;
            present.close().await;
            let attic = folder.set_aside(&[SQLITE_FILE, "zone.db-wal", "zone.db-shm"])?;
            std::fs::rename(draft_file, folder.file(SQLITE_FILE)).map_err(unusable(self.folder))?;
            sync(self.folder)?;
            attic.map(|attic| attic.file(SQLITE_FILE))
        };
        // The next start then writes one that works.
        if folder.read(FIRST_TOKEN_FILE)?.is_some_and(|secret| !kept.contains(&sha256(secret.trim()))) {
            std::fs::remove_file(folder.file(FIRST_TOKEN_FILE)).map_err(unusable(self.folder))?;
        }
        Ok(Restored { zone_id: draft.zone_id.clone(), failed_jobs, kept_tokens: kept.len(), revoked_tokens, replaced })
    }

    /// A copy of the backup, at the present version, as a store of the zone's folder.
    async fn open_copy(&self, scratch: &Folder, folder: &Folder) -> Result<Store> {
        let mut original = std::fs::File::open(self.file).map_err(unusable(self.file))?;
        std::io::copy(&mut original, &mut scratch.touch(SQLITE_FILE)?).map_err(unusable(self.file))?;
        let pool = Pool::new(Source::Sqlite(scratch.file(SQLITE_FILE)));
        let is_whole = async {
            let mut reading = pool.begin_long().await?;
            let (verdict,): (String,) = query_as("PRAGMA integrity_check(1)").fetch_one(&mut *reading).await?;
            reading.commit().await.map(|()| verdict == "ok")
        };
        if !is_whole.await.unwrap_or(false) || schema::peek(&pool).await?.is_none() {
            return Err(Error::invalid(format!("{} is no whole backup of a zone", self.file.display()))
                .with_hint("`glebe zone backup` makes one. A copy of `zone.db` is none."));
        }
        Ok(Store::of(schema::migrate(&pool).await?, pool, folder.clone(), None))
    }
}

fn of_another_zone() -> Error {
    Error::invalid("the backup is of another zone than the one that is here")
        .with_hint("Check --dir and --database, or restore it to a new folder and an empty database.")
}

/// The valid tokens of the store that is to be replaced, unless it is empty or damaged.
async fn valid_in_present_store(present: &Pool, folder: &Folder, id: &str) -> Result<Option<BTreeSet<String>>> {
    if !present.is_postgres() && !folder.has_sqlite_store() {
        return Ok(None);
    }
    // PostgreSQL may merely be away, but a file that cannot be read is what a restore is for.
    let unless_damaged = |error: Error| if present.is_postgres() { Err(error) } else { Ok(None) };
    match schema::peek(present).await {
        Ok(None) => Ok(None),
        Ok(Some((found, _))) if found != id => Err(of_another_zone()),
        Ok(Some(_)) => {
            tokens::hashes(present).await.map_or_else(|it| unless_damaged(it.into()), |all| Ok(Some(all.valid)))
        }
        Err(error) => unless_damaged(error),
    }
}

impl Store {
    /// Forgets each id that the backup has as gone, or was still offering to a child. A VM may have been made under
    /// it since, wherever there was room. Unknown is an error to its owner, while deleted would be believed.
    async fn drop_stale_verdicts(&self) -> Stored<()> {
        let live = self.vms(None, "", usize::MAX).await?;
        let mut change = self.pool.begin_long().await?;
        for record in live.iter().filter(|it| matches!(&it.place, Place::Below(to) if to.stage == Stage::Sending)) {
            query("DELETE FROM names WHERE vm = $1").bind(&record.id).execute(&mut *change).await?;
            query("DELETE FROM vms WHERE id = $1").bind(&record.id).execute(&mut *change).await?;
        }
        query("DELETE FROM vms WHERE name IS NULL").execute(&mut *change).await?;
        query("DELETE FROM calls").execute(&mut *change).await?;
        Ok(change.commit().await?)
    }

    /// Returns the hashes of those that are kept, and the names of the others.
    async fn keep_only_tokens(&self, valid: &BTreeSet<String>) -> Stored<(Vec<String>, Vec<String>)> {
        let read = query_as("SELECT hash, name FROM tokens WHERE name IS NOT NULL ORDER BY name");
        let all: Vec<(String, String)> = read.fetch_all(&self.pool).await?;
        let (mut kept, mut revoked) = (Vec::new(), Vec::new());
        for (hash, name) in all {
            if valid.contains(&hash) {
                kept.push(hash);
            } else {
                self.revoke_hash(&hash).await?;
                revoked.push(name);
            }
        }
        Ok((kept, revoked))
    }
}
