//! The history of many VMs: what is still in memory, over what is in storage.
//!
//! Invariant: no lock is held while storage is asked, so recording never waits for it.

use std::collections::HashMap;
use std::time::Duration;

use glebe_core::{Error, Result};
use glebe_vm::Usage;
use parking_lot::Mutex;

use crate::archive::Archive;
use crate::chart::{Chart, Span, known};
use crate::envelope::Flaw;
use crate::journal::{self, Journal};
use crate::storage::{Location, Shelf, Storage};
use crate::track::{Track, millis};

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
    pub(crate) storage: Storage,
    heartbeat: Duration,
    pub(crate) tracks: Mutex<HashMap<String, Track>>,
    pub(crate) health: Mutex<Health>,
    /// When the archive of each key was set aside, in seconds since 1970.
    pub(crate) losses: Mutex<HashMap<String, u64>>,
}

impl History {
    /// The history of `owner`, whose VMs are sampled every `interval`.
    pub fn open(location: &Location, owner: &str, interval: Duration) -> Result<Self> {
        let (tracks, health, losses) = Default::default();
        // One sample may be missed.
        let heartbeat = interval.max(Duration::from_secs(60)).mul_f64(2.5);
        Ok(Self { storage: Storage::open(location, owner)?, heartbeat, tracks, health, losses })
    }

    /// The time between two samples beyond which it is a gap.
    pub fn heartbeat(&self) -> Duration {
        self.heartbeat
    }

    /// How its storage fares.
    pub fn health(&self) -> Health {
        self.health.lock().clone()
    }

    /// Takes samples, each under a VM's key: letters, digits and `._-`.
    pub fn record<'a>(&self, samples: impl IntoIterator<Item = (&'a str, Usage)>) {
        let mut tracks = self.tracks.lock();
        for (key, usage) in samples {
            match tracks.get_mut(key) {
                Some(track) => track.record(usage, self.heartbeat),
                None => tracks.entry(key.into()).or_default().record(usage, self.heartbeat),
            }
        }
    }

    /// Makes what was recorded so far survive a crash, with one write.
    pub async fn save(&self) -> Result<()> {
        let entry = |(key, track): (&String, &Track)| {
            Some(track.unsaved()).filter(|stretches| !stretches.is_empty()).map(|stretches| (key.clone(), stretches))
        };
        let journal: Journal = self.tracks.lock().iter().filter_map(entry).collect();
        let outcome = self.write_journal(&journal).await;
        self.health.lock().saving = outcome.as_ref().err().map(Error::chain);
        outcome?;
        let mut tracks = self.tracks.lock();
        for (key, stretches) in &journal {
            if let Some((track, last)) = tracks.get_mut(key).zip(stretches.last()) {
                track.note_saved(last.end);
            }
        }
        Ok(())
    }

    /// Returns its name, unless it is empty. Names sort by the oldest that their journals hold.
    pub(crate) async fn write_journal(&self, journal: &Journal) -> Result<Option<String>> {
        let Some(oldest) = journal.iter().filter_map(|(_, all)| all.first()).map(|it| it.start).min() else {
            return Ok(None);
        };
        let name = format!("{oldest:015}-{}", uuid::Uuid::new_v4().simple());
        self.storage.put(Shelf::Journals, &name, journal::encode(journal)).await.map(|()| Some(name))
    }

    /// Frees the memory of VMs that are no longer sampled.
    pub(crate) fn forget_idle(&self) {
        let mut tracks = self.tracks.lock();
        let stale = tracks.values().map(Track::sampled_at).max().unwrap_or_default().saturating_sub(self.heartbeat);
        tracks.retain(|_, track| track.sampled_at() > stale || !track.unsaved().is_empty());
    }

    /// What a VM has used up to `now`. If its archive cannot be had, that is a warning, and the rest is shown.
    pub async fn chart(&self, key: &str, span: Span, now: Duration) -> Chart {
        // In this order: a fold that runs meanwhile takes from memory only what it has stored.
        let recent = self.tracks.lock().get(key).map(|track| (track.pending().to_vec(), track.latest()));
        let (pending, latest) = recent.unwrap_or_default();
        let stored = self.stored(key).await;
        let trouble = stored.as_ref().err().map(|reason| format!("older points are missing: {reason}"));
        let mut archive = stored.unwrap_or_default();
        pending.iter().for_each(|stretch| archive.add(stretch));

        let is_fresh = |time: u64| millis(now).abs_diff(time) <= millis(self.heartbeat);
        let rates = latest.filter(|stretch| is_fresh(stretch.end)).map_or([f32::NAN; 5], |stretch| stretch.rates);
        let end = if is_fresh(archive.until()) { archive.until() } else { millis(now) };
        let mut chart =
            Chart::of_present(rates.map(|rate| known(rate).map(f64::from)), now).with_past(&archive, span, end);
        chart.warnings.extend(trouble);
        if self.losses.lock().get(key).is_some_and(|&time| time > chart.start) {
            chart.warnings.push("older points are missing: the archive was damaged, and is set aside".into());
        }
        if archive.until() > millis(now + self.heartbeat) {
            chart.warnings.push("the archive is ahead of the clock, and takes no samples until that catches up".into());
        }
        chart
    }

    /// The storage's own words may name its account, so they are left to the log.
    async fn stored(&self, key: &str) -> std::result::Result<Archive, &'static str> {
        let read = tokio::time::timeout(CHART_LIMIT, self.storage.get(Shelf::Archives, key)).await;
        let bytes = read.map_err(|_| "the storage does not answer")?.map_err(|_| "the storage fails")?;
        bytes.map_or_else(|| Ok(Archive::default()), |bytes| Archive::decode(&bytes)).map_err(|flaw| match flaw {
            Flaw::Newer(_) => "a later Glebe wrote the archive",
            Flaw::Damaged(_) => "the archive is damaged",
        })
    }

    /// The keys that have archives.
    pub async fn keys(&self) -> Result<Vec<String>> {
        self.storage.list(Shelf::Archives).await
    }

    /// Drops all that is known of a VM.
    pub async fn delete(&self, key: &str) -> Result<()> {
        self.tracks.lock().remove(key);
        self.losses.lock().remove(key);
        self.storage.delete(Shelf::Archives, key).await
    }
}
