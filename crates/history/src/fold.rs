//! Moves journals into archives, oldest first, since an archive takes nothing that is older than what it has.
//!
//! Invariant: a journal is deleted only once all that it holds is in archives, or in another journal.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::{Error, Result};

use crate::archive::Archive;
use crate::envelope::{Flaw, newer};
use crate::history::History;
use crate::journal::{self, Journal};
use crate::storage::Shelf;
use crate::track::Stretch;

const PARALLEL_CALLS: usize = 16;
/// Bounds the memory that a backlog takes. It holds an hour of three replicas.
const JOURNALS_AT_ONCE: usize = 200;
/// When so many archives fail, the storage as a whole does.
const MOST_FAILURES: usize = 64;
/// What waits for one archive that keeps failing: a month, at one sample a minute.
const MOST_CARRIED: usize = 45_000;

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
        self.save().await?;
        let (mut trouble, mut carried) = (None, None);
        for batch in self.storage.list(Shelf::Journals).await?.chunks(JOURNALS_AT_ONCE) {
            let (mut pile, mut spent) = (HashMap::new(), Vec::new());
            for name in carried.iter().chain(batch) {
                match self.pile_up(name, &mut pile).await? {
                    Some(version) => trouble = Some(newer(name, version)),
                    None => spent.push(String::clone(name)),
                }
            }
            let (left, failure) = self.fold_pile(pile).await?;
            (carried, trouble) = (self.write_journal(&left).await?, failure.or(trouble));
            let delete = |name: String| async move { self.storage.delete(Shelf::Journals, &name).await };
            stream::iter(spent).map(Ok).try_for_each_concurrent(PARALLEL_CALLS, delete).await?;
        }
        self.forget_idle();
        Ok(trouble)
    }

    /// Adds a journal to `pile`. If a later Glebe wrote it, returns its version instead.
    async fn pile_up(&self, name: &str, pile: &mut HashMap<String, Vec<Stretch>>) -> Result<Option<u32>> {
        let Some(bytes) = self.storage.get(Shelf::Journals, name).await? else { return Ok(None) };
        match journal::decode(&bytes) {
            Err(Flaw::Newer(version)) => return Ok(Some(version)),
            Err(Flaw::Damaged(reason)) => self.set_aside(Shelf::Journals, name, bytes, reason).await?,
            Ok(journal) => journal.into_iter().for_each(|(key, more)| pile.entry(key).or_default().extend(more)),
        }
        Ok(None)
    }

    /// Returns what no archive has taken, and a reason why.
    async fn fold_pile(&self, pile: HashMap<String, Vec<Stretch>>) -> Result<(Journal, Option<Error>)> {
        let fold = |(key, mut stretches): (String, Vec<Stretch>)| async move {
            stretches.sort_unstable_by_key(|stretch| (stretch.start, stretch.end));
            stretches.dedup_by_key(|stretch| (stretch.start, stretch.end));
            (self.fold_one(&key, &stretches).await, key, stretches)
        };
        let (mut folds, mut left, mut failure) =
            (stream::iter(pile).map(fold).buffer_unordered(PARALLEL_CALLS), Journal::new(), None);
        while let Some((outcome, key, mut stretches)) = folds.next().await {
            let Err(error) = outcome else { continue };
            if left.len() == MOST_FAILURES {
                return Err(error);
            }
            left.push((key, stretches.split_off(stretches.len().saturating_sub(MOST_CARRIED))));
            failure = Some(error);
        }
        Ok((left, failure))
    }

    async fn fold_one(&self, key: &str, stretches: &[Stretch]) -> Result<()> {
        let stored = self.storage.get(Shelf::Archives, key).await?;
        let mut archive = match stored.map(|bytes| (Archive::decode(&bytes), bytes)) {
            None => Archive::default(),
            Some((Ok(archive), _)) => archive,
            Some((Err(Flaw::Newer(version)), _)) => return Err(newer(key, version)),
            Some((Err(Flaw::Damaged(reason)), bytes)) => {
                self.set_aside(Shelf::Archives, key, bytes, reason).await?;
                self.losses.lock().insert(key.into(), glebe_vm::now().as_secs());
                Archive::default()
            }
        };
        let before = archive.until();
        stretches.iter().for_each(|stretch| archive.add(stretch));
        if archive.until() > before {
            self.storage.put(Shelf::Archives, key, archive.encode()).await?;
        }
        self.tracks.lock().get_mut(key).into_iter().for_each(|track| track.drop_until(archive.until()));
        Ok(())
    }

    async fn set_aside(&self, shelf: Shelf, name: &str, bytes: Bytes, reason: &str) -> Result<()> {
        let copy = format!("{name}.{}", glebe_vm::now().as_secs());
        self.storage.put(Shelf::Damaged, &copy, bytes).await?;
        self.storage.delete(shelf, name).await?;
        let copy = format!("damaged/{copy}");
        tracing::error!(object = name, reason, copy, "a damaged part of the history is set aside");
        self.health.lock().damaged += 1;
        Ok(())
    }
}
