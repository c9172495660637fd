//! Reads many whole VMs or disks, several at a time.

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::Run;
use glebe_vm::{Disk, Site, Summary, Vm};

use crate::cli::reading;

const PARALLEL_READS: usize = 8;

/// The VMs of a listing, in its order, without those that have gone since.
pub async fn listed_vms(site: &dyn Site, listed: &[Summary]) -> Result<Vec<Vm>> {
    vms(site, listed.iter().map(|vm| (vm.id.as_str(), format!("VM `{}`", vm.name)))).await
}

/// Each is wanted by its id, and comes with the words that an error calls it by.
pub async fn vms<'a>(site: &dyn Site, wanted: impl Iterator<Item = (&'a str, String)>) -> Result<Vec<Vm>> {
    each(wanted, async |run, id| site.get(run, id).await).await
}

pub async fn disks<'a>(site: &dyn Site, wanted: impl Iterator<Item = (&'a str, String)>) -> Result<Vec<Disk>> {
    let Some(disks) = site.disks() else { return Ok(Vec::new()) };
    each(wanted, async |run, id| disks.get(run, id).await).await
}

async fn each<'a, T>(
    wanted: impl Iterator<Item = (&'a str, String)>,
    get: impl AsyncFn(&Run, &str) -> glebe_core::Result<Option<T>>,
) -> Result<Vec<T>> {
    // Each read has its own time limit, so that a large site does not run out of it.
    let read = async |(id, title)| get(&reading(), id).await.with_context(|| format!("cannot read {title} ({id})"));
    stream::iter(wanted).map(&read).buffered(PARALLEL_READS).try_filter_map(async |found| Ok(found)).try_collect().await
}
