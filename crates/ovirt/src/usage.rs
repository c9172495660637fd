//! Reads the statistics of many VMs, with those of their disks and NICs, in few requests.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use glebe_core::{ErrorKind, Result, Run};
use glebe_vm::{PerMeasure, Reading, Round, Usage};

use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::{hardware, is_id};

const FOLLOW: &str = "statistics,nics.statistics,disk_attachments.disk.statistics";
/// Keeps the address well under the 8 KiB that the engine's web server takes.
const IDS_PER_SEARCH: usize = 50;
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
        let mut batches: Vec<_> = ids.chunks(IDS_PER_SEARCH).rev().collect();
        let (mut round, mut searches, mut has_answered, mut failures) =
            (Round::default(), FuturesUnordered::new(), false, 0);
        loop {
            while searches.len() < PARALLEL_SEARCHES
                && failures < MOST_FAILURES
                && let Some(batch) = batches.pop()
            {
                searches.push(async move { (batch, self.search_usage(run, batch).await) });
            }
            match searches.next().await {
                None => break,
                Some((_, Ok(vms))) => {
                    let running = vms.iter().filter(|vm| vm.status.as_deref() != Some("down"));
                    let usage = |vm: &wire::Vm| Some((vm.id.clone()?, Usage::now(readings(vm, traffic))));
                    round.running.extend(running.filter_map(usage));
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

    async fn search_usage(&self, run: &Run, ids: &[&str]) -> Result<Vec<wire::Vm>> {
        run.check_deadline("reading statistics")?;
        let search = ids.iter().map(|id| format!("id={id}")).collect::<Vec<_>>().join(" or ");
        let query = api::SearchVmsFollowingQuery {
            search: Some(search),
            follow: Some(FOLLOW.into()),
            max: None,
            all_content: None,
        };
        Ok(self.client.read(run, api::search_vms_following(query)).await?.vm)
    }
}

fn datum(statistics: &wire::Statistics, name: &str) -> Option<f64> {
    let statistic = statistics.statistic.iter().find(|it| it.name.as_deref() == Some(name))?;
    let datum = statistic.values.as_ref()?.pointer("/value/0/datum")?;
    datum.as_f64().or_else(|| datum.as_str()?.parse().ok())
}

fn sum<'a>(devices: impl Iterator<Item = &'a wire::Statistics>, name: &str) -> Option<f64> {
    devices.filter_map(|device| datum(device, name)).reduce(|a, b| a + b)
}

fn readings(vm: &wire::Vm, traffic: Traffic) -> PerMeasure<Reading> {
    let attachments = vm.disk_attachments.iter().flat_map(|all| &all.disk_attachment);
    let disks = attachments.filter_map(|attachment| attachment.disk.as_ref()?.statistics.as_ref());
    let nics = vm.nics.iter().flat_map(|all| &all.nic).filter_map(|nic| nic.statistics.as_ref());
    let disk = |name| sum(disks.clone(), name).map(Reading::Gauge);
    let network = |way: &str| match traffic {
        Traffic::Totals => sum(nics.clone(), &format!("data.total.{way}")).map(|total| Reading::bytes(total as u64)),
        Traffic::Rates => sum(nics.clone(), &format!("data.current.{way}")).map(Reading::Gauge),
    };
    // The engine counts each busy CPU as 100.
    let busy = sum(vm.statistics.iter(), "cpu.current.total").zip(hardware(vm).ok());
    let cpu = busy.map(|(busy, hardware)| Reading::Gauge(busy / f64::from(hardware.cpus())));
    [cpu, disk("data.current.read"), disk("data.current.write"), network("rx"), network("tx")]
        .map(Option::unwrap_or_default)
}
