//! Writes what was recorded as journals: to the storage, or while that fails to a folder of this machine.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::{Error, Result};

use crate::history::History;
use crate::journal::{self, Journal};
use crate::storage::{PARALLEL_CALLS, Shelf, Storage};

/// A week, at one sample a minute.
const MOST_SPOOLED_JOURNALS: usize = 10_080;
/// The zone's store may be on the same disk.
const MOST_SPOOLED_BYTES: u64 = 1 << 30;

impl History {
    /// Makes what was recorded so far survive a crash, with one write.
    ///
    /// An error means that the storage lacks some of it. That then waits in the spool, if there is one.
    pub async fn save(&self) -> Result<()> {
        self.save_rounds().await.map(drop)
    }

    /// Returns the round up to which the storage has all.
    pub(crate) async fn save_rounds(&self) -> Result<u64> {
        let mut may_have_spooled = self.saving.lock().await;
        let outcome = async {
            let round = self.write_unsaved(&self.storage).await?;
            if let Some(spool) = self.spool.as_ref().filter(|_| *may_have_spooled) {
                self.empty(spool).await?;
            }
            Ok(round)
        }
        .await;
        *may_have_spooled = outcome.is_err();
        let spooled = if outcome.is_err() { self.spool_unsaved().await } else { Ok(()) };
        let mut troubles = [outcome.as_ref().err(), spooled.as_ref().err()].into_iter().flatten().map(Error::chain);
        self.health.lock().saving = troubles.next().map(|first| troubles.fold(first, |all, it| all + "; " + &it));
        outcome
    }

    /// The last save of a process. What the storage has not taken within `patience` goes to the spool.
    pub async fn close(&self, patience: Duration) -> Result<()> {
        match tokio::time::timeout(patience, self.save()).await {
            Ok(outcome) if self.spool.is_none() => outcome,
            Err(_) if self.spool.is_none() => Err(Error::failed("the storage does not answer")),
            _ => self.spool_unsaved().await,
        }
    }

    async fn write_unsaved(&self, target: &Storage) -> Result<u64> {
        let (journal, round) = self.tracks.lock().unsaved();
        self.write_journal(target, &journal).await?;
        let mut tracks = self.tracks.lock();
        tracks.saved = tracks.saved.max(round);
        Ok(round)
    }

    /// Returns its name, unless it is empty. Names sort by time, and those of one process as it wrote them.
    pub(crate) async fn write_journal(&self, target: &Storage, journal: &Journal) -> Result<Option<String>> {
        let Some(oldest) = journal.iter().filter_map(|(_, all)| all.first()).map(|it| it.start).min() else {
            return Ok(None);
        };
        self.next_journal.fetch_max(oldest, Ordering::Relaxed);
        let number = self.next_journal.fetch_add(1, Ordering::Relaxed);
        let name = format!("{number:015}-{}", uuid::Uuid::new_v4().simple());
        target.put(Shelf::Journals, &name, journal::encode(journal)).await.map(|()| Some(name))
    }

    async fn spool_unsaved(&self) -> Result<()> {
        let Some(spool) = &self.spool else { return Ok(()) };
        self.write_unsaved(spool).await?;
        for name in beyond_the_limits(&spool.sizes(Shelf::Journals).await?) {
            tracing::warn!(
                journal = name,
                "too many samples wait for the history's storage, so the oldest are dropped"
            );
            spool.delete(Shelf::Journals, name).await?;
        }
        Ok(())
    }

    async fn empty(&self, spool: &Storage) -> Result<()> {
        let send = |name: String| async move {
            if let Some(journal) = spool.get(Shelf::Journals, &name).await? {
                self.storage.put(Shelf::Journals, &name, journal.bytes).await?;
            }
            spool.delete(Shelf::Journals, &name).await
        };
        stream::iter(spool.list(Shelf::Journals).await?).map(Ok).try_for_each_concurrent(PARALLEL_CALLS, send).await
    }
}

/// The first of `journals`, without which the others fit the spool.
fn beyond_the_limits(journals: &[(String, u64)]) -> Vec<&str> {
    let (mut count, mut bytes) = (0, 0_u64);
    let fits = |(_, size): &&(String, u64)| {
        (count, bytes) = (count + 1, bytes.saturating_add(*size));
        count <= MOST_SPOOLED_JOURNALS && bytes <= MOST_SPOOLED_BYTES
    };
    journals.iter().rev().skip_while(fits).map(|(name, _)| name.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_spool_drops_its_oldest() {
        let cases = [("room", 4, 1 << 28, ""), ("too large", 6, 1 << 28, "1 0"), ("too many", 10_081, 100, "0")];
        for (case, count, size, dropped) in cases {
            let journals: Vec<_> = (0..count).map(|number: u32| (number.to_string(), size)).collect();
            assert_eq!(beyond_the_limits(&journals).join(" "), dropped, "{case}");
        }
    }
}
