//! Reads the statistics of many VMs, with those of their disks and NICs, in few requests.

use std::collections::BTreeMap;

use glebe_core::{ErrorKind, Result, Run};
use glebe_vm::{PerMeasure, Reading, Usage};

use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::is_id;

const FOLLOW: &str = "statistics,nics.statistics,disk_attachments.disk.statistics";
/// Keeps the address well under the 8 KiB that the engine's web server takes.
const IDS_PER_SEARCH: usize = 50;

/// Which of a NIC's statistics are read.
#[derive(Clone, Copy)]
pub(crate) enum Traffic {
    /// Exact, but the engine hears from its hosts only every 15 seconds.
    Totals,
    /// At hand at once, but made from a rounded share of the NIC's nominal speed.
    Rates,
}

impl Ovirt {
    pub(crate) async fn read_usage(
        &self,
        run: &Run,
        ids: &[&str],
        traffic: Traffic,
    ) -> Result<BTreeMap<String, Usage>> {
        let ids: Vec<_> = ids.iter().copied().filter(|id| is_id(id)).collect();
        let (mut batches, mut found): (Vec<_>, _) = (ids.chunks(IDS_PER_SEARCH).rev().collect(), BTreeMap::new());
        let (mut has_answered, mut failures) = (false, 0);
        while let Some(batch) = batches.pop() {
            let search = batch.iter().map(|id| format!("id={id}")).collect::<Vec<_>>().join(" or ");
            let query = api::SearchVmsFollowingQuery { search: Some(search), follow: Some(FOLLOW.into()) };
            match self.client.read(run, api::search_vms_following(query)).await {
                // One dangling link fails a whole search, which is halved until that VM stands alone.
                Err(error) if error.kind() == ErrorKind::Failed => match batch.split_at(batch.len() / 2) {
                    ([], _) if !has_answered && (failures > 2 || batches.is_empty()) => return Err(error),
                    ([], _) => failures += 1,
                    (first, second) => batches.extend([second, first]),
                },
                reply => {
                    let running = reply?.vm.into_iter().filter(|vm| vm.status.as_deref() != Some("down"));
                    found.extend(running.filter_map(|vm| Some((vm.id.clone()?, Usage::now(readings(&vm, traffic))))));
                    has_answered = true;
                }
            }
        }
        Ok(found)
    }
}

pub(crate) fn datum(statistics: &wire::Statistics, name: &str) -> Option<f64> {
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
    let cpu = sum(vm.statistics.iter(), "cpu.current.guest").map(Reading::Gauge);
    [cpu, disk("data.current.read"), disk("data.current.write"), network("rx"), network("tx")]
        .map(Option::unwrap_or_default)
}
