//! Moves journals into archives.
//!
//! Invariant: a journal is deleted only once all that it holds is in archives, or in another journal, and no replica can
//! put an older archive in their place.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::{Error, Result};

use crate::archive::{Archive, LEEWAY};
use crate::envelope::{Flaw, newer};
use crate::history::History;
use crate::journal::{self, Journal};
use crate::storage::{Arbiter, PARALLEL_CALLS, Shelf};
use crate::track::Stretch;

/// Bounds the memory that a backlog takes. It holds an hour of three replicas.
const JOURNALS_AT_ONCE: usize = 200;
/// When so many archives fail, the storage as a whole does.
const MOST_FAILURES: usize = 64;
/// What waits for one archive that keeps failing: a month, at one sample a minute.
const MOST_CARRIED: usize = 45_000;
/// Each attempt but the last was overtaken by another replica.
const MOST_ATTEMPTS: usize = 8;

/// Each VM's stretches, as the journals have them.
type Pile = HashMap<String, Vec<Stretch>>;

impl History {
    /// Saves, and moves every journal into the archives, whoever wrote it.
    ///
    /// An archive that fails shows in [`Self::health`], and its part waits for the next fold. An error means that the
    /// storage as a whole failed.
    pub async fn fold(&self) -> Result<()> {
        let outcome = self.fold_all().await;
        self.health.lock().folding = outcome.as_ref().map_or_else(Some, Option::as_ref).map(Error::chain);
        outcome.map(drop)
    }

    async fn fold_all(&self) -> Result<Option<Error>> {
        let round = self.save_rounds().await?;
        let arbiter = self.storage.arbiter().await?;
        let (mut trouble, mut carried, mut failed, mut kept) = (None, None, HashSet::new(), HashSet::new());
        for batch in self.storage.list(Shelf::Journals).await?.chunks(JOURNALS_AT_ONCE) {
            let (mut pile, mut spent) = (Pile::new(), Vec::new());
            for name in carried.iter().chain(batch) {
                match self.pile_up(name, &mut pile).await? {
                    Some(version) => trouble = Some(newer(name, version)),
                    None => spent.push(String::clone(name)),
                }
            }
            let (left, failure) = self.fold_pile(&arbiter, pile).await?;
            (carried, trouble) = (self.write_journal(&self.storage, &left).await?, failure.or(trouble));
            failed.extend(left.into_iter().map(|(key, _)| key));
            if matches!(arbiter, Arbiter::Nobody) {
                // What a replica overwrites now, the next fold puts back.
                let folded_before = self.folded.lock();
                kept.extend(spent.extract_if(.., |name| !folded_before.contains(name)));
            }
            let delete = |name: String| async move { self.storage.delete(Shelf::Journals, &name).await };
            stream::iter(spent).map(Ok).try_for_each_concurrent(PARALLEL_CALLS, delete).await?;
        }
        *self.folded.lock() = kept;
        self.tracks.lock().forget_until(round, |key| !failed.contains(key), self.heartbeat());
        Ok(trouble)
    }

    /// Adds a journal to `pile`. If a later Glebe wrote it, returns its version instead.
    async fn pile_up(&self, name: &str, pile: &mut Pile) -> Result<Option<u32>> {
        let Some(stored) = self.storage.get(Shelf::Journals, name).await? else { return Ok(None) };
        match journal::decode(&stored.bytes) {
            Err(Flaw::Newer(version)) => return Ok(Some(version)),
            Err(Flaw::Damaged(reason)) => self.set_aside(name, stored.bytes, reason).await?,
            Ok(journal) => journal.into_iter().for_each(|(key, more)| pile.entry(key).or_default().extend(more)),
        }
        Ok(None)
    }

    /// Returns what no archive has taken, and a reason why.
    async fn fold_pile(&self, arbiter: &Arbiter, pile: Pile) -> Result<(Journal, Option<Error>)> {
        let present = self.tracks.lock().present();
        let lead = pile.values().flatten().map(|stretch| stretch.end.saturating_sub(present)).max();
        if let Some(seconds) = lead.filter(|&lead| lead > LEEWAY).map(|lead| lead / 1000) {
            tracing::warn!(seconds, "samples are ahead of the clock: it has jumped back, or a replica's differs");
        }
        let fold = |(key, stretches): (String, Vec<Stretch>)| async move {
            (self.fold_one(arbiter, &key, &stretches).await, key, stretches)
        };
        let (mut folds, mut left, mut failure) =
            (stream::iter(pile).map(fold).buffer_unordered(PARALLEL_CALLS), Journal::new(), None);
        while let Some((outcome, key, mut stretches)) = folds.next().await {
            let Err(error) = outcome else { continue };
            if left.len() == MOST_FAILURES {
                return Err(error);
            }
            let mut seen = HashSet::new();
            stretches.retain(|stretch| seen.insert((stretch.start, stretch.end, stretch.rates.map(f32::to_bits))));
            left.push((key, stretches.split_off(stretches.len().saturating_sub(MOST_CARRIED))));
            failure = Some(error);
        }
        Ok((left, failure))
    }

    async fn fold_one(&self, arbiter: &Arbiter, key: &str, stretches: &[Stretch]) -> Result<()> {
        for _ in 0..MOST_ATTEMPTS {
            let stored = self.storage.get(Shelf::Archives, key).await?;
            let mut archive = match stored.as_ref().map(|stored| (Archive::decode(&stored.bytes), stored)) {
                None => Archive::default(),
                Some((Ok(archive), _)) => archive,
                Some((Err(Flaw::Newer(version)), _)) => return Err(newer(key, version)),
                Some((Err(Flaw::Damaged(reason)), stored)) => {
                    self.set_aside(key, stored.bytes.clone(), reason).await?;
                    self.losses.lock().insert(key.into(), glebe_vm::now().as_secs());
                    Archive::default()
                }
            };
            let present = self.tracks.lock().present();
            archive.add(stretches, present);
            let bytes = archive.encode();
            let is_unchanged = stored.as_ref().is_some_and(|stored| stored.bytes == bytes);
            if is_unchanged || self.storage.replace(arbiter, Shelf::Archives, key, stored.as_ref(), bytes).await? {
                return Ok(());
            }
        }
        Err(Error::failed(format!("cannot write the archive `{key}`: others keep changing it")))
    }

    /// Keeps a copy. The caller replaces or deletes the object itself.
    async fn set_aside(&self, name: &str, bytes: Bytes, reason: &str) -> Result<()> {
        // By its content, so that an object which cannot be replaced is not copied at every fold.
        let copy = format!("{name}.{:08x}", crc32fast::hash(&bytes));
        self.storage.put(Shelf::Damaged, &copy, bytes).await?;
        let copy = format!("damaged/{copy}");
        tracing::error!(object = name, reason, copy, "a damaged part of the history is set aside");
        self.health.lock().damaged += 1;
        Ok(())
    }
}
