//! What a zone does without being asked. Each chore has its own loop, so that a slow one holds up no other.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use glebe_core::{Error, ErrorKind, Result};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Zone;
use crate::api::Reply;
use crate::store::{Place, Record, Stored, now};

/// How soon a replica sees what another has written.
const TICK: Duration = Duration::from_secs(1);
/// How long a zone waits at its start for sites and children, before it serves without them.
const START_PATIENCE: Duration = Duration::from_secs(10);
/// A request that is younger than this may simply be slow, and settling its VM would send it on to the runner-up.
const SHORTEST_DOUBT: Duration = Duration::from_secs(5);
const PARALLEL_SETTLEMENTS: usize = 8;
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

fn ago(span: Duration) -> i64 {
    now() - i64::try_from(span.as_millis()).unwrap_or_default()
}

fn complain(chore: &str, outcome: Stored<()>) {
    if let Err(refusal) = outcome {
        tracing::error!(chore, reason = Error::from(refusal).chain(), "a chore failed");
    }
}

impl Zone {
    /// Learns what it can before the first request. Only a site's profile that can never work is an error.
    pub async fn prepare(&self) -> Result<()> {
        self.reload_children().await?;
        let surveys = join_all(self.sites.iter().map(|site| self.survey(site)));
        let first = timeout(START_PATIENCE, async { tokio::join!(surveys, self.poll_children()).0 }).await;
        for (site, outcome) in self.sites.iter().zip(first.unwrap_or_default()) {
            if let Some(error) = outcome.err().filter(|error| error.kind() == ErrorKind::Invalid) {
                let unusable = Error::invalid(format!("cannot use the site `{}`: {}", site.name(), error.chain()));
                return Err(error.hint().into_iter().fold(unusable, Error::with_hint));
            }
        }
        Ok(self.reload_ledger().await?)
    }

    /// The chores run until the set is dropped.
    pub fn start_upkeep(self: &Arc<Self>) -> JoinSet<()> {
        let (mut chores, interval) = (JoinSet::new(), self.settings.interval);
        let tick = TICK.min(interval);
        macro_rules! forever {
            (|$zone:ident| $round:block) => {{
                let $zone = Arc::clone(self);
                chores.spawn(async move { loop $round });
            }};
        }
        forever!(|zone| {
            complain("reading tokens", zone.reload_tokens().await);
            sleep(tick).await;
        });
        forever!(|zone| {
            complain("taking up jobs", zone.adopt_jobs().await);
            complain("reading children", zone.reload_children().await);
            sleep(tick).await;
        });
        forever!(|zone| {
            sleep(tick).await;
            complain("reading hosts", zone.reload_ledger().await);
        });
        forever!(|zone| {
            timeout(interval, zone.children.changed.notified()).await.ok();
            zone.poll_children().await;
        });
        forever!(|zone| {
            sleep(interval).await;
            complain("settling VMs", zone.settle_all(interval.max(SHORTEST_DOUBT)).await);
        });
        forever!(|zone| {
            complain("pruning jobs", zone.store.prune_jobs(ago(KEPT_FOR)).await);
            complain("pruning hosts", zone.store.prune_hosts(ago(KEPT_FOR)).await);
            zone.prune_uploads().await.ok();
            complain("pruning reports", zone.store.prune_report_stamps(ago(KEPT_FOR)).await);
            sleep(PRUNE_EVERY).await;
        });
        for index in 0..self.sites.len() {
            forever!(|zone| {
                if !zone.sites[index].awaits_first_survey() {
                    sleep(interval).await;
                }
                zone.survey(&zone.sites[index]).await.ok();
            });
        }
        self.start_recording(&mut chores);
        if let Some(exchange) = self.settings.exchange.clone() {
            forever!(|zone| {
                let reason = zone.listen(&exchange).await.err().map(|error| error.chain());
                tracing::warn!(reason, "no reports come from the exchange; trying again");
                sleep(interval.min(START_PATIENCE)).await;
            });
        }
        chores
    }

    fn start_recording(self: &Arc<Self>, chores: &mut JoinSet<()>) {
        let zone = Arc::clone(self);
        chores.spawn(async move { zone.keep_saving().await });
        let zone = Arc::clone(self);
        chores.spawn(async move { zone.keep_folding().await });
        for index in 0..self.sites.len() {
            let zone = Arc::clone(self);
            chores.spawn(async move { zone.keep_sampling(&zone.sites[index]).await });
        }
    }

    /// Finds out what became of the VMs whose callers went away. One that cannot be asked waits for the next round.
    async fn settle_all(&self, doubt: Duration) -> Stored<()> {
        let settle = |record: Record| async move { drop(self.settle_one(&record).await) };
        stream::iter(self.store.unsettled(ago(doubt)).await?).for_each_concurrent(PARALLEL_SETTLEMENTS, settle).await;
        Ok(())
    }

    async fn settle_one(&self, record: &Record) -> Reply<()> {
        match &record.place {
            Place::Below(route) => self.settle(&[], record, route).await.map(drop),
            _ if self.store.is_busy(&record.id).await? => Ok(()),
            _ => self.look_at(&self.home(record).await?).await.map(drop),
        }
    }

    pub async fn close(&self) {
        join_all(self.recorder.iter().map(|recorder| recorder.close())).await;
        join_all(self.sites.iter().map(|site| site.close())).await;
        self.store.close().await;
    }
}
