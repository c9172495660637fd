//! The history of many VMs: what is still in memory, over what is in storage.
//!
//! Invariant: recording takes no lock that is held while storage is asked, so it never waits for that.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use glebe_core::Result;
use glebe_vm::Usage;
use parking_lot::Mutex;

use crate::archive::Archive;
use crate::chart::{Chart, Span, known};
use crate::envelope::Flaw;
use crate::storage::{Location, Shelf, Storage};
use crate::track::millis;
use crate::tracks::Tracks;

/// Somebody is waiting for a chart.
const CHART_LIMIT: Duration = Duration::from_secs(5);
const SPOOL: &str = "unsent-history";

/// How the storage fares.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Why the last journal could not be written.
    pub saving: Option<String>,
    /// Why the last fold was not complete.
    pub folding: Option<String>,
    /// How many damaged objects this process has set aside.
    pub damaged: u64,
    /// How many jumps of the clock it has seen.
    pub clock_jumps: u64,
}

/// One process's hold on a history. Several may share its storage.
pub struct History {
    pub(crate) storage: Storage,
    /// Where journals wait while the storage fails.
    pub(crate) spool: Option<Storage>,
    owner: String,
    heartbeat: Duration,
    pub(crate) tracks: Mutex<Tracks>,
    /// Saves take turns by it. It holds whether the spool may have journals.
    pub(crate) saving: tokio::sync::Mutex<bool>,
    pub(crate) next_journal: AtomicU64,
    /// The journals that the last fold has left for the next.
    pub(crate) folded: Mutex<HashSet<String>>,
    pub(crate) health: Mutex<Health>,
    /// When the archive of each key was set aside, in seconds since 1970.
    pub(crate) losses: Mutex<HashMap<String, u64>>,
}

impl History {
    /// The history of `owner`, whose VMs are sampled every `interval`.
    pub fn open(location: &Location, owner: &str, interval: Duration) -> Result<Self> {
        let (tracks, next_journal, folded, health, losses) = Default::default();
        // One sample may be missed.
        let heartbeat = interval.max(Duration::from_secs(60)).mul_f64(2.5);
        let (storage, owner, saving) = (Storage::open(location, owner)?, owner.into(), true.into());
        Ok(Self { storage, spool: None, owner, heartbeat, tracks, saving, next_journal, folded, health, losses })
    }

    /// Has samples wait below `folder` while the storage fails, where they outlive the process.
    pub fn spooling_in(self, folder: &Path) -> Result<Self> {
        let spool = Storage::below(folder, [SPOOL, &self.owner].into_iter().collect())?;
        Ok(Self { spool: Some(spool), ..self })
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
        let jumps = self.tracks.lock().record(samples.into_iter(), self.heartbeat);
        for seconds in jumps {
            let way = if seconds > 0.0 { "ahead" } else { "back" };
            tracing::warn!(seconds = seconds.abs() as u64, "the clock has jumped {way}, and the history follows it");
            self.health.lock().clock_jumps += 1;
        }
    }

    /// What a VM has used up to `now`. If its archive cannot be had, that is a warning, and the rest is shown.
    pub async fn chart(&self, key: &str, span: Span, now: Duration) -> Chart {
        // In this order: a fold that runs meanwhile takes from memory only what it has stored.
        let recent = self.tracks.lock().by_key.get(key).map(|track| (track.pending_after(0), track.latest()));
        let (pending, latest) = recent.unwrap_or_default();
        let stored = self.stored(key).await;
        let trouble = stored.as_ref().err().map(|reason| format!("older points are missing: {reason}"));
        let mut archive = stored.unwrap_or_default();
        archive.add(&pending, millis(now));

        let is_fresh = |time: u64| millis(now).abs_diff(time) <= millis(self.heartbeat);
        let rates = latest.filter(|stretch| is_fresh(stretch.end)).map_or([f32::NAN; _], |stretch| stretch.rates);
        let ends = archive.ends().chain(latest.map(|stretch| stretch.end));
        let end = ends.filter(|&end| is_fresh(end)).max().unwrap_or(millis(now));
        let mut chart =
            Chart::of_present(rates.map(|rate| known(rate).map(f64::from)), now).with_past(&archive, span, end);
        chart.warnings.extend(trouble);
        if self.losses.lock().get(key).is_some_and(|&time| time > chart.start) {
            chart.warnings.push("older points are missing: the archive was damaged, and is set aside".into());
        }
        if archive.is_repeating() {
            chart.warnings.push("the clock has jumped back, so points from before that are shown too late".into());
        }
        chart
    }

    /// The storage's own words may name its account, so they are left to the log.
    async fn stored(&self, key: &str) -> std::result::Result<Archive, &'static str> {
        let read = tokio::time::timeout(CHART_LIMIT, self.storage.get(Shelf::Archives, key)).await;
        let stored = read.map_err(|_| "the storage does not answer")?.map_err(|_| "the storage fails")?;
        stored.map_or_else(|| Ok(Archive::default()), |it| Archive::decode(&it.bytes)).map_err(|flaw| match flaw {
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
        self.tracks.lock().by_key.remove(key);
        self.losses.lock().remove(key);
        self.storage.delete(Shelf::Archives, key).await
    }
}
