//! Finds the key that a store's secrets are sealed with, and seals those that an earlier version left in clear.
//!
//! Invariant: the store gets another key only while it holds no secret and no replica runs, or on the operator's word.

use glebe_core::{Error, ExposeSecret, Result};
use sqlx::{query, query_as};

use super::calls::{Answer, call};
use super::folder::{Folder, KEY_FILE};
use super::key::Key;
use super::pool::Pool;
use super::{Refusal, Store, Stored, changed, jobs, links};
use crate::settings::Keying;

/// Empty until the store has a key.
pub(super) async fn fingerprint(pool: &Pool) -> Stored<String> {
    Ok(query_as::<_, (String,)>("SELECT key_fingerprint FROM housekeeping").fetch_one(pool).await?.0)
}

impl Store {
    pub(super) async fn unlock(&self, keying: &Keying) -> Result<()> {
        let key = loop {
            if let Some(key) = self.find_key(keying).await? {
                break key;
            }
        };
        // Before anything is sealed with it.
        if keying.file.is_none() && own_key(&self.folder)?.is_none_or(|own| own.fingerprint != key.fingerprint) {
            self.folder.set_aside(&[KEY_FILE])?;
            self.folder.write(KEY_FILE, &format!("{}\n", key.text.expose_secret()))?;
        }
        self.pool.key().set(Some(key));
        Ok(self.seal_leftovers().await?)
    }

    /// `None` means that another process has given the store a key meanwhile.
    async fn find_key(&self, keying: &Keying) -> Result<Option<Key>> {
        let own = match &keying.file {
            Some(path) => Some(Key::read(path)?),
            None => own_key(&self.folder)?,
        };
        let wanted = fingerprint(&self.pool).await?;
        if own.as_ref().is_some_and(|key| key.fingerprint == wanted) {
            return Ok(own);
        }
        let path = keying.file.clone().unwrap_or_else(|| self.folder.file(KEY_FILE));
        let fault = format!("{} {}", path.display(), if own.is_some() { "is another key" } else { "is missing" });
        if self.is_shared() && !wanted.is_empty() {
            match call(&self.pool, keying.file.is_none()).await? {
                Answer::Key(key) if key.fingerprint == wanted => return Ok(Some(key)),
                Answer::Silence => {}
                _ => {
                    return Err(Error::invalid(format!("it lacks the key of the running replicas: {fault}"))
                        .with_hint("Give every replica the same --key-file."));
                }
            }
        }
        if !wanted.is_empty() && self.has_sealed_secrets().await? {
            if !keying.may_forget_secrets {
                return Err(Error::invalid(format!("it lacks the key to its store's secrets: {fault}")).with_hint(
                    "Put the zone's key there, or name it with --key-file. Nothing was lost. If the key is gone for \
                     good, --forget-secrets gives up the running jobs and the children's tokens.",
                ));
            }
            self.interrupt_jobs("its zone has lost its key").await?;
            query("UPDATE children SET sealed_token = NULL").execute(&self.pool).await.map_err(Refusal::from)?;
        }
        let key = own.map_or_else(Key::generate, Ok)?;
        let replace = query("UPDATE housekeeping SET key_fingerprint = $2 WHERE key_fingerprint = $1");
        let replaced = replace.bind(&wanted).bind(&key.fingerprint).execute(&self.pool).await.map_err(Refusal::from)?;
        Ok(changed(replaced).ok().map(|()| key))
    }

    async fn has_sealed_secrets(&self) -> Stored<bool> {
        let find = query(
            "SELECT id FROM children WHERE sealed_token IS NOT NULL
             UNION ALL SELECT id FROM jobs WHERE ended_at IS NULL AND task NOT LIKE '{%'",
        );
        Ok(find.fetch_optional(&self.pool).await?.is_some())
    }

    /// Rewriting a row leaves its old bytes in the journal and in freed space, so those go too.
    async fn seal_leftovers(&self) -> Stored<()> {
        if query("SELECT 1 FROM housekeeping WHERE needs_scrub > 0").fetch_optional(&self.pool).await?.is_none() {
            return Ok(());
        }
        links::seal_clear_tokens(&self.pool).await?;
        jobs::seal_clear_tasks(&self.pool).await?;
        if self.is_shared() {
            self.pool.maintain("VACUUM (FULL, ANALYZE) children, jobs").await?;
        } else {
            self.pool.maintain("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").await?;
        }
        Ok(query("UPDATE housekeeping SET needs_scrub = 0").execute(&self.pool).await.map(drop)?)
    }
}

fn own_key(folder: &Folder) -> Result<Option<Key>> {
    let path = folder.file(KEY_FILE);
    path.exists().then(|| Key::read(&path)).transpose()
}
