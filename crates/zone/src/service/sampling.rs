//! Samples the VMs on the zone's own sites, and keeps their history.
//!
//! Invariant: nothing that places or changes a VM waits for anything here.

use std::collections::HashSet;
use std::time::Duration;

use glebe_core::{CancellationToken, Error, Result, Run};
use glebe_history::{Chart, History, Span};
use glebe_vm::{Site, Usage};
use tokio::sync::Notify;
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::residents::OwnSite;
use super::{Zone, reading};
use crate::api::Reply;
use crate::settings::Settings;
use crate::store::{Place, Record};

/// Archives are rewritten once in this many samples. Until then, journals hold them.
const SAMPLES_PER_FOLD: u32 = 60;
const LAST_SAVE_LIMIT: Duration = Duration::from_secs(3);

pub(super) struct Recorder {
    pub history: History,
    sampled: Notify,
}

impl Recorder {
    /// A zone without sites has nothing to record.
    pub fn open(settings: &Settings, zone_id: &str) -> Result<Option<Self>> {
        let Some(location) = settings.history.as_ref().filter(|_| !settings.sites.is_empty()) else { return Ok(None) };
        let history = History::open(location, zone_id, settings.sample_interval)?.spooling_in(&settings.folder)?;
        Ok(Some(Self { history, sampled: Notify::new() }))
    }

    pub async fn close(&self) {
        if let Err(error) = self.history.close(LAST_SAVE_LIMIT).await {
            tracing::error!(reason = error.chain(), "the last samples of the history are lost");
        }
    }
}

/// An id may be used again for another VM, which must not inherit a history.
fn key(id: &str, local_id: &str) -> String {
    format!("{id}.{local_id}")
}

fn key_of(record: &Record) -> Option<String> {
    let Place::Here(resident) = &record.place else { return None };
    Some(key(&record.id, resident.local_id.as_ref()?))
}

/// Logs trouble when it begins and when it ends, and not each time between.
fn log_change(chore: &str, before: Option<String>, now: Option<&str>) {
    match (before, now) {
        (None, Some(reason)) => tracing::error!(chore, reason, "the history has trouble"),
        (Some(_), None) => tracing::info!(chore, "the history's trouble is over"),
        _ => {}
    }
}

impl Zone {
    pub(super) async fn keep_sampling(&self, own: &OwnSite) {
        let Some(recorder) = &self.recorder else { return };
        // It tells which VMs there are.
        while own.awaits_first_survey() {
            sleep(Duration::from_millis(100)).await;
        }
        let mut rounds = interval(self.settings.sample_interval);
        rounds.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            rounds.tick().await;
            let trouble = Box::pin(self.sample(own, &recorder.history)).await.err().map(|error| error.chain());
            let before = std::mem::replace(&mut *own.sampling_trouble.lock(), trouble.clone());
            log_change(&format!("sampling `{}`", own.name()), before, trouble.as_deref());
            recorder.sampled.notify_one();
        }
    }

    async fn sample(&self, own: &OwnSite, history: &History) -> Result<()> {
        let site = own.connected().await?;
        let (residents, roster) = (self.residents_of(own, site).await?, self.roster().await?);
        let placed = residents.iter().filter_map(|(id, resident)| Some((id, resident.local_id.as_deref()?)));
        // Under its site's id, which it keeps when it is adopted.
        let surveyed = own.surveyed.lock().clone().unwrap_or_default();
        let unmanaged = surveyed.iter().filter(|vm| roster.find(vm).is_none()).map(|vm| (&vm.id, vm.id.as_str()));
        let (keys, ids): (Vec<_>, Vec<_>) =
            placed.chain(unmanaged).map(|(id, local_id)| (key(id, local_id), local_id)).unzip();
        if ids.is_empty() {
            return Ok(());
        }
        // What a longer round brought would be too late to count.
        let round = site.usage(&Run::new(CancellationToken::new(), history.heartbeat().mul_f64(0.8)), &ids).await?;
        let unknown = Usage::now(Default::default());
        history
            .record(keys.iter().zip(ids).map(|(key, id)| (key.as_str(), *round.running.get(id).unwrap_or(&unknown))));
        round.trouble.map_or(Ok(()), Err)
    }

    pub(super) async fn keep_saving(&self) {
        let Some(Recorder { history, sampled }) = &self.recorder else { return };
        loop {
            sampled.notified().await;
            let before = history.health().saving;
            history.save().await.ok();
            log_change("saving samples", before, history.health().saving.as_deref());
        }
    }

    /// The first fold takes up what an earlier process left in journals.
    pub(super) async fn keep_folding(&self) {
        let Some(Recorder { history, .. }) = &self.recorder else { return };
        let mut patience = 1;
        loop {
            let before = history.health().folding;
            let has_folded = history.fold().await.is_ok();
            log_change("writing archives", before, history.health().folding.as_deref());
            if has_folded && let Err(error) = self.prune(history).await {
                tracing::warn!(reason = error.chain(), "the archives of deleted VMs stay for now");
            }
            // A fold that fails late has read every archive, so it is not repeated at every sample.
            sleep(self.settings.sample_interval * if has_folded { SAMPLES_PER_FOLD } else { patience }).await;
            patience = if has_folded { 1 } else { SAMPLES_PER_FOLD.min(patience * 2) };
        }
    }

    /// An archive goes only on the index's word that its VM has. That of a VM which the zone did not manage goes when no
    /// site has it and a month has brought no sample, since a site may hide a VM for a while.
    async fn prune(&self, history: &History) -> Result<()> {
        let mut live: HashSet<_> = self.store.residents().await?.iter().filter_map(key_of).collect();
        let surveys: Option<Vec<_>> = self.sites.iter().map(|site| site.surveyed.lock().clone()).collect();
        live.extend(surveys.iter().flatten().flat_map(|vms| vms.iter()).map(|vm| key(&vm.id, &vm.id)));
        for stored in history.keys().await?.into_iter().filter(|key| !live.contains(key)) {
            let Some((id, local_id)) = stored.rsplit_once('.') else { continue };
            let is_gone = match self.store.vm(id).await? {
                Some(record) => key_of(&record).as_ref() != Some(&stored),
                None if id == local_id && surveys.is_some() => {
                    let month = history.chart(&stored, "31d".parse().map_err(Error::failed)?, glebe_vm::now()).await;
                    month.warnings.is_empty() && month.series.values().all(|it| it.average.iter().all(Option::is_none))
                }
                None => false,
            };
            if is_gone {
                history.delete(&stored).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn chart(&self, site: &str, id: &str, local_id: Option<&str>, span: Span) -> Reply<Chart> {
        let now = glebe_vm::now();
        let Some(recorder) = &self.recorder else {
            let local_id = local_id.ok_or_else(|| Error::refused("it is not made yet"))?;
            let rates = self.own_site(site)?.connected().await?.rates(&reading(), local_id).await?;
            let warning = format!("zone `{}` keeps no history, so these are only current values", self.settings.name);
            return Ok(Chart { warnings: vec![warning], ..Chart::of_present(rates, now) });
        };
        // The site is not asked: its VMs' past matters most while it is down.
        let mut chart = recorder.history.chart(&key(id, local_id.unwrap_or_default()), span, now).await;
        let trouble =
            self.own_site(site).map_or_else(|error| Some(error.chain()), |own| own.sampling_trouble.lock().clone());
        chart.warnings.extend(trouble.map(|reason| format!("its site could not be sampled in full: {reason}")));
        Ok(chart)
    }
}
