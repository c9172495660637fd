//! What one process holds in memory of all its VMs, and what their samples say of its clock.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use glebe_vm::Usage;

use crate::journal::Journal;
use crate::track::{Track, millis};

#[derive(Default)]
pub(crate) struct Tracks {
    pub by_key: HashMap<String, Track>,
    /// How many rounds of samples there have been.
    rounds: u64,
    /// The last round that a journal holds.
    pub saved: u64,
    /// The sample that was taken last, and when it came.
    newest: Option<(Usage, Instant)>,
}

impl Tracks {
    /// Returns the seconds of each jump of the clock that shows in `samples`.
    pub fn record<'a>(&mut self, samples: impl Iterator<Item = (&'a str, Usage)>, heartbeat: Duration) -> Vec<f64> {
        let (mut jumps, now) = (Vec::new(), Instant::now());
        self.rounds += 1;
        for (key, usage) in samples {
            if self.newest.is_none_or(|(newest, _)| newest.steady <= usage.steady) {
                jumps.extend(self.newest.replace((usage, now)).and_then(|(before, _)| usage.jump_since(&before)));
            }
            match self.by_key.get_mut(key) {
                Some(track) => track.record(self.rounds, usage, heartbeat),
                None => self.by_key.entry(key.into()).or_default().record(self.rounds, usage, heartbeat),
            }
        }
        jumps
    }

    /// The time by the clock of the last sample.
    pub fn present(&self) -> u64 {
        millis(self.newest.map_or_else(glebe_vm::now, |(newest, came)| newest.time.saturating_add(came.elapsed())))
    }

    /// What no journal holds, and its last round.
    pub fn unsaved(&self) -> (Journal, u64) {
        let all = self.by_key.iter().map(|(key, track)| (key, track.pending_after(self.saved)));
        let some = all.filter(|(_, stretches)| !stretches.is_empty());
        (some.map(|(key, stretches)| (key.clone(), stretches)).collect(), self.rounds)
    }

    /// Frees the memory of what the archives have up to `round`, and of VMs that are no longer sampled.
    pub fn forget_until(&mut self, round: u64, is_archived: impl Fn(&str) -> bool, heartbeat: Duration) {
        let stale = self.newest.map(|(newest, _)| newest.steady).unwrap_or_default().saturating_sub(heartbeat);
        self.by_key.retain(|key, track| {
            if is_archived(key) {
                track.drop_until(round);
            }
            !track.is_idle_since(stale)
        });
    }
}
