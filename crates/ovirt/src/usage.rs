//! Reads the statistics of many VMs, with those of their disks and NICs, in few requests.

use std::collections::HashMap;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use glebe_core::{ErrorKind, Result, Run};
use glebe_vm::{PerMeasure, Reading, Round, Usage};

use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::{hardware, is_id};

/// On a list the engine follows a third link for the first member only, so the disks have a search of their own.
const FOLLOW: &str = "statistics,nics.statistics,disk_attachments";
const VMS_PER_SEARCH: usize = 50;
/// Keeps the address under the 8 KiB that the engine's web server takes.
const DISKS_PER_SEARCH: usize = 150;
const PARALLEL_SEARCHES: usize = 4;
/// Enough to single out a few VMs, and too few to add to the trouble of an engine that fails every search.
const MOST_FAILURES: usize = 40;

/// Which of a NIC's statistics are read.
#[derive(Clone, Copy)]
pub(crate) enum Traffic {
    /// Exact, but the engine hears from its hosts only every 15 seconds.
    Totals,
    /// At hand at once, but made from a rounded share of the NIC's nominal speed.
    Rates,
}

impl Ovirt {
    /// It fails only if no search was answered.
    pub(crate) async fn read_usage(&self, run: &Run, ids: &[&str], traffic: Traffic) -> Result<Round> {
        let ids: Vec<_> = ids.iter().copied().filter(|id| is_id(id)).collect();
        let mut batches: Vec<_> = ids.chunks(VMS_PER_SEARCH).rev().collect();
        let (mut round, mut searches, mut has_answered, mut failures) =
            (Round::default(), FuturesUnordered::new(), false, 0);
        loop {
            while searches.len() < PARALLEL_SEARCHES
                && failures < MOST_FAILURES
                && let Some(batch) = batches.pop()
            {
                searches.push(async move { (batch, self.search_usage(run, batch, traffic).await) });
            }
            match searches.next().await {
                None => break,
                Some((_, Ok(running))) => {
                    round.running.extend(running);
                    has_answered = true;
                }
                // One dangling link fails a whole search, which is halved until that VM stands alone.
                Some((batch, Err(error))) if error.kind() == ErrorKind::Failed => {
                    failures += 1;
                    match batch.split_at(batch.len() / 2) {
                        (first @ [_, ..], second) if failures < MOST_FAILURES => {
                            drop(batches.splice(..0, [second, first]));
                        }
                        _ => round.trouble = Some(error),
                    }
                }
                Some((_, Err(error))) => (round.trouble, failures) = (Some(error), MOST_FAILURES),
            }
        }
        round.trouble.take_if(|_| !has_answered).map_or(Ok(round), Err)
    }

    /// That of those which run, by id.
    async fn search_usage(&self, run: &Run, ids: &[&str], traffic: Traffic) -> Result<Vec<(String, Usage)>> {
        run.check_deadline("reading statistics")?;
        let query =
            api::SearchVmsFollowingQuery { search: any_of(ids), follow: Some(FOLLOW.into()), ..Default::default() };
        let mut vms = self.client.read(run, api::search_vms_following(query)).await?.vm;
        vms.retain(|vm| vm.status.as_deref() != Some("down"));
        let mut disks = HashMap::new();
        for ids in vms.iter().flat_map(disk_ids).collect::<Vec<_>>().chunks(DISKS_PER_SEARCH) {
            let query = api::SearchDisksFollowingQuery { search: any_of(ids), follow: Some("statistics".into()) };
            let found = self.client.read(run, api::search_disks_following(query)).await?.disk;
            disks.extend(found.into_iter().filter_map(|disk| disk.id.zip(disk.statistics)));
        }
        Ok(vms.iter().filter_map(|vm| Some((vm.id.clone()?, Usage::now(readings(vm, &disks, traffic))))).collect())
    }
}

fn any_of(ids: &[&str]) -> Option<String> {
    Some(ids.iter().map(|id| format!("id={id}")).collect::<Vec<_>>().join(" or "))
}

fn disk_ids(vm: &wire::Vm) -> impl Iterator<Item = &str> + Clone {
    vm.disk_attachments.iter().flat_map(|all| &all.disk_attachment).filter_map(|attachment| attachment.id.as_deref())
}

fn datum(statistics: &wire::Statistics, name: &str) -> Option<f64> {
    let statistic = statistics.statistic.iter().find(|it| it.name.as_deref() == Some(name))?;
    let datum = statistic.values.as_ref()?.pointer("/value/0/datum")?;
    datum.as_f64().or_else(|| datum.as_str()?.parse().ok())
}

fn sum<'a>(devices: impl Iterator<Item = &'a wire::Statistics>, name: &str) -> Option<f64> {
    devices.filter_map(|device| datum(device, name)).reduce(|a, b| a + b)
}

fn readings(vm: &wire::Vm, disks: &HashMap<String, wire::Statistics>, traffic: Traffic) -> PerMeasure<Reading> {
    let disks = disk_ids(vm).filter_map(|id| disks.get(id));
    let nics = vm.nics.iter().flat_map(|all| &all.nic).filter_map(|nic| nic.statistics.as_ref());
    let disk = |name| sum(disks.clone(), name).map(Reading::Gauge);
    let network = |way: &str| match traffic {
        Traffic::Totals => sum(nics.clone(), &format!("data.total.{way}")).map(|total| Reading::bytes(total as u64)),
        Traffic::Rates => sum(nics.clone(), &format!("data.current.{way}")).map(Reading::Gauge),
    };
    // The engine counts each busy CPU as 100.
    let busy = sum(vm.statistics.iter(), "cpu.current.total").zip(hardware(vm).ok());
    let cpu = busy.map(|(busy, hardware)| Reading::Gauge(busy / f64::from(hardware.cpus())));
    // It is zero until the guest's agent or balloon driver reports, and a running guest never uses nothing.
    let memory = sum(vm.statistics.iter(), "memory.used").filter(|&bytes| bytes > 0.0).map(Reading::Gauge);
    [cpu, disk("data.current.read"), disk("data.current.write"), network("rx"), network("tx"), memory]
        .map(Option::unwrap_or_default)
}

#[cfg(test)]
mod tests {
    use glebe_vm::Measure;
    use serde_json::json;

    use super::*;

    #[test]
    fn memory_that_no_guest_has_reported_is_unknown() {
        for (datum, expected) in [(214_748_364, Reading::Gauge(214_748_364.0)), (0, Reading::Unknown)] {
            let used = json!({ "name": "memory.used", "values": { "value": [{ "datum": datum }] } });
            let vm = serde_json::from_value(json!({ "statistics": { "statistic": [used] } })).unwrap();
            assert_eq!(readings(&vm, &HashMap::new(), Traffic::Totals)[Measure::Memory as usize], expected);
        }
    }
}
