//! The history of many VMs: what is still in memory, over what is in storage.
//!
//! Invariant: a journal is deleted only once all that it holds is in archives, or in a later journal. No lock is held
//! while storage is asked, so recording never waits for it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::{Error, Result};
use glebe_vm::Usage;

use crate::archive::Archive;
use crate::chart::{Chart, Span, known};
use crate::envelope::Flaw;
use crate::journal::{self, Journal};
use crate::storage::{Location, Shelf, Storage};
use crate::track::{Stretch, Track, millis};

const PARALLEL_CALLS: usize = 16;
/// A fold gives up after this many archives have failed, since the storage is then probably down.
const MOST_FAILURES: usize = 64;
/// Somebody is waiting for a chart.
const CHART_LIMIT: Duration = Duration::from_secs(5);

/// How the storage fares.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Why the last journal could not be written.
    pub saving: Option<String>,
    /// Why the last fold was not complete.
    pub folding: Option<String>,
    /// How many damaged objects this process has set aside.
    pub damaged: u64,
}

/// One process's hold on a history. Several may share its storage.
pub struct History {
    storage: Storage,
    /// Ends the names of this process's journals.
    writer: String,
    journals_written: AtomicU64,
    heartbeat: Duration,
    tracks: Mutex<HashMap<String, Track>>,
    health: Mutex<Health>,
    /// When the archive of each key was set aside, in seconds since 1970.
    losses: Mutex<HashMap<String, u64>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn seconds_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn newer(name: &str, version: u32) -> Error {
    Error::refused(format!("`{name}` is in format {version}, which a later Glebe wrote, and is left alone"))
}

impl History {
    /// The history of `owner`, whose VMs are sampled every `interval`.
    pub fn open(location: &Location, owner: &str, interval: Duration) -> Result<Self> {
        let (journals_written, tracks, health, losses) = Default::default();
        let (storage, writer) = (Storage::open(location, owner)?, uuid::Uuid::new_v4().simple().to_string());
        // One sample may be missed.
        let heartbeat = interval.max(Duration::from_secs(60)).mul_f64(2.5);
        Ok(Self { storage, writer, journals_written, heartbeat, tracks, health, losses })
    }

    /// How its storage fares.
    pub fn health(&self) -> Health {
        lock(&self.health).clone()
    }

    /// Takes samples, each under a VM's key: letters, digits and `._-`.
    pub fn record<'a>(&self, samples: impl IntoIterator<Item = (&'a str, Usage)>) {
        let mut tracks = lock(&self.tracks);
        for (key, usage) in samples {
            match tracks.get_mut(key) {
                Some(track) => track.record(usage, self.heartbeat),
                None => tracks.entry(key.into()).or_default().record(usage, self.heartbeat),
            }
        }
    }

    /// Makes what was recorded so far survive a crash, with one write.
    pub async fn save(&self) -> Result<()> {
        let outcome = self.write_journal(|track| track.unsaved().copied().collect()).await;
        lock(&self.health).saving = outcome.as_ref().err().map(Error::chain);
        outcome
    }

    async fn write_journal(&self, choose: impl Fn(&Track) -> Vec<Stretch>) -> Result<()> {
        let entry = |(key, track): (&String, &Track)| {
            Some(choose(track)).filter(|stretches| !stretches.is_empty()).map(|stretches| (key.clone(), stretches))
        };
        let journal: Journal = lock(&self.tracks).iter().filter_map(entry).collect();
        if journal.is_empty() {
            return Ok(());
        }
        let number = self.journals_written.fetch_add(1, Ordering::Relaxed);
        let name = format!("{}-{number:08}-{}", seconds_now(), self.writer);
        self.storage.put(Shelf::Journals, &name, journal::encode(&journal)).await?;
        let mut tracks = lock(&self.tracks);
        for (key, stretches) in &journal {
            if let Some((track, last)) = tracks.get_mut(key).zip(stretches.last()) {
                track.note_saved(last.end);
            }
        }
        Ok(())
    }

    /// Moves what is in memory and in any journal into the archives.
    ///
    /// An archive that fails shows in [`Self::health`], and its part waits for the next fold. An error means that the
    /// storage as a whole failed.
    pub async fn fold(&self) -> Result<()> {
        let outcome = self.fold_all().await;
        lock(&self.health).folding = outcome.as_ref().map_or_else(Some, Option::as_ref).map(Error::chain);
        outcome.map(drop)
    }

    async fn fold_all(&self) -> Result<Option<Error>> {
        let (mut spent, mut failures) = (Vec::new(), Vec::new());
        for name in self.storage.list(Shelf::Journals).await? {
            match self.recover(&name).await? {
                Some(version) => failures.push(newer(&name, version)),
                None => spent.push(name),
            }
        }
        let keys: Vec<_> = lock(&self.tracks).keys().cloned().collect();
        let mut folds = stream::iter(keys).map(|key| self.fold_one(key)).buffer_unordered(PARALLEL_CALLS);
        let enough = failures.len() + MOST_FAILURES;
        while failures.len() < enough
            && let Some(outcome) = folds.next().await
        {
            failures.extend(outcome.err());
        }
        drop(folds);
        self.write_journal(|track| track.pending().to_vec()).await?;
        let delete = |name: String| async move { self.storage.delete(Shelf::Journals, &name).await };
        stream::iter(spent).map(Ok).try_for_each_concurrent(PARALLEL_CALLS, delete).await?;
        self.forget_idle();
        Ok(failures.pop())
    }

    /// Frees the memory of VMs that are no longer sampled.
    fn forget_idle(&self) {
        let mut tracks = lock(&self.tracks);
        let stale = tracks.values().map(Track::sampled_at).max().unwrap_or_default().saturating_sub(self.heartbeat);
        tracks.retain(|_, track| !track.pending().is_empty() || track.sampled_at() > stale);
    }

    /// Brings another process's journal into memory. If a later Glebe wrote it, returns its version instead.
    async fn recover(&self, name: &str) -> Result<Option<u32>> {
        if name.ends_with(&self.writer) {
            return Ok(None);
        }
        let Some(bytes) = self.storage.get(Shelf::Journals, name).await? else { return Ok(None) };
        match journal::decode(&bytes) {
            Err(Flaw::Newer(version)) => return Ok(Some(version)),
            Err(Flaw::Damaged(reason)) => self.set_aside(Shelf::Journals, name, bytes, reason).await?,
            Ok(journal) => {
                let mut tracks = lock(&self.tracks);
                for (key, stretches) in journal {
                    let track = tracks.entry(key).or_default();
                    stretches.into_iter().for_each(|stretch| track.add(stretch));
                }
            }
        }
        Ok(None)
    }

    async fn fold_one(&self, key: String) -> Result<()> {
        let pending = lock(&self.tracks).get(&key).map(|track| track.pending().to_vec()).unwrap_or_default();
        let Some(until) = pending.iter().map(|stretch| stretch.end).max() else { return Ok(()) };
        let stored = self.storage.get(Shelf::Archives, &key).await?;
        let mut archive = match stored.map(|bytes| (Archive::decode(&bytes), bytes)) {
            None => Archive::default(),
            Some((Ok(archive), _)) => archive,
            Some((Err(Flaw::Newer(version)), _)) => return Err(newer(&key, version)),
            Some((Err(Flaw::Damaged(reason)), bytes)) => {
                self.set_aside(Shelf::Archives, &key, bytes, reason).await?;
                lock(&self.losses).insert(key.clone(), seconds_now());
                Archive::default()
            }
        };
        pending.iter().for_each(|stretch| archive.add(stretch));
        self.storage.put(Shelf::Archives, &key, archive.encode()).await?;
        lock(&self.tracks).entry(key).or_default().drop_until(until);
        Ok(())
    }

    async fn set_aside(&self, shelf: Shelf, name: &str, bytes: Bytes, reason: &str) -> Result<()> {
        let copy = format!("{name}.{}", seconds_now());
        self.storage.put(Shelf::Damaged, &copy, bytes).await?;
        self.storage.delete(shelf, name).await?;
        tracing::error!(
            object = name,
            reason,
            copy = format!("damaged/{copy}"),
            "a damaged part of the history is set aside"
        );
        lock(&self.health).damaged += 1;
        Ok(())
    }

    /// What a VM has used up to `now`. If its archive cannot be had, that is a warning, and the rest is shown.
    pub async fn chart(&self, key: &str, span: Span, now: Duration) -> Chart {
        // In this order: a fold that runs meanwhile takes from memory only what it has stored.
        let recent = lock(&self.tracks).get(key).map(|track| (track.pending().to_vec(), track.latest()));
        let (pending, latest) = recent.unwrap_or_default();
        let stored = self.stored(key).await;
        let trouble = stored.as_ref().err().map(|error| format!("older points are missing: {}", error.chain()));
        let mut archive = stored.unwrap_or_default();
        pending.iter().for_each(|stretch| archive.add(stretch));

        let is_fresh = |time: u64| millis(now).abs_diff(time) <= millis(self.heartbeat);
        let rates = latest.filter(|stretch| is_fresh(stretch.end)).map_or([f32::NAN; 5], |stretch| stretch.rates);
        let end = if is_fresh(archive.until()) { archive.until() } else { millis(now) };
        let mut chart =
            Chart::of_present(rates.map(|rate| known(rate).map(f64::from)), now).with_past(&archive, span, end);
        chart.warnings.extend(trouble);
        if lock(&self.losses).get(key).is_some_and(|&time| time > chart.start) {
            chart.warnings.push("older points are missing: the archive was damaged, and is set aside".into());
        }
        if archive.until() > millis(now + self.heartbeat) {
            chart.warnings.push("the archive is ahead of the clock, and takes no samples until that catches up".into());
        }
        chart
    }

    async fn stored(&self, key: &str) -> Result<Archive> {
        let read = tokio::time::timeout(CHART_LIMIT, self.storage.get(Shelf::Archives, key)).await;
        match read.map_err(|_| Error::failed("the storage does not answer"))??.map(|bytes| Archive::decode(&bytes)) {
            None => Ok(Archive::default()),
            Some(Ok(archive)) => Ok(archive),
            Some(Err(Flaw::Newer(version))) => Err(newer(key, version)),
            Some(Err(Flaw::Damaged(reason))) => Err(Error::failed(format!("the archive is damaged: {reason}"))),
        }
    }

    /// The keys that have archives.
    pub async fn keys(&self) -> Result<Vec<String>> {
        self.storage.list(Shelf::Archives).await
    }

    /// Drops all that is known of a VM.
    pub async fn delete(&self, key: &str) -> Result<()> {
        lock(&self.tracks).remove(key);
        lock(&self.losses).remove(key);
        self.storage.delete(Shelf::Archives, key).await
    }
}
