//! Answers a large refresh from pages of the whole estate, which cost the engine a fraction of single reads.
//!
//! Invariant: an entry answers once, and never after a write. It guards nothing, and a VM that it lacks is read afresh.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::try_join;
use glebe_core::{Result, Run};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::Ovirt;
use crate::api::operations::{self as api, ListDisksQuery, SearchVmsFollowingQuery};
use crate::api::types as wire;

const PAGE: usize = 500;
/// The clients ask for this many at a time.
const FEW: u64 = 10;
/// Nothing tells how many VMs a refresh has. Once it has asked for one in this many, it is taken to want many more.
const SHARE: u64 = 20;
/// A refresh has ended if nothing was asked for this long.
const LULL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Survey(Mutex<Progress>);

#[derive(Default)]
struct Progress {
    asked: u64,
    last_asked: Option<Instant>,
    /// How many writes had been sent when it began.
    writes: u64,
    pages: usize,
    is_exhausted: bool,
    vms: HashMap<String, wire::Vm>,
    disks: HashMap<String, wire::Disk>,
}

impl Ovirt {
    /// The VM with its devices, if this refresh is large enough to list the estate and the listing has it.
    pub(crate) async fn surveyed_vm(&self, run: &Run, id: &str) -> Option<wire::Vm> {
        let mut survey = self.survey.0.lock().await;
        let writes = self.client.writes();
        if survey.writes != writes || survey.last_asked.is_some_and(|asked| asked.elapsed() > LULL) {
            *survey = Progress { writes, ..Progress::default() };
        }
        survey.asked += 1;
        // One page costs little more than the single reads that would be spent on finding out.
        let share = self.estate_size.filter(|&size| size > PAGE as u64).unwrap_or_default() / SHARE;
        let is_large = survey.asked >= FEW && survey.asked > share;
        while is_large && !survey.is_exhausted && !survey.vms.contains_key(id) {
            // Single reads then meet the fault, and report it for their own VM.
            survey.is_exhausted = self.turn_page(run, id, &mut survey).await.unwrap_or(true);
        }
        survey.last_asked = Some(Instant::now());
        let mut vm = survey.vms.remove(id)?;
        for attachment in vm.disk_attachments.iter_mut().flat_map(|list| &mut list.disk_attachment) {
            if let Some(disk) = attachment.id.as_ref().and_then(|id| survey.disks.remove(id)) {
                attachment.disk = Some(disk);
            }
        }
        Some(vm)
    }

    /// Returns whether that was the last page.
    async fn turn_page(&self, run: &Run, id: &str, survey: &mut Progress) -> Result<bool> {
        survey.pages += 1;
        // An ordinary user can page in this order only.
        let search = Some(format!("sortby name asc page {}", survey.pages));
        let page = self.following_devices(run, id, "disk_attachments", |follow| {
            let query = SearchVmsFollowingQuery {
                search: search.clone(),
                follow,
                max: Some(PAGE.to_string()),
                all_content: None,
            };
            self.client.read(run, api::search_vms_following(query))
        });
        // The engine loads every disk for any listing of them, so paging would only repeat that.
        let disks = async {
            if survey.pages > 1 {
                return Ok(Vec::new());
            }
            Ok(self.client.read(run, api::list_disks(ListDisksQuery::default())).await?.disk)
        };
        let (page, disks) = try_join(page, disks).await?;
        survey.disks.extend(disks.into_iter().filter_map(|disk| Some((disk.id.clone()?, disk))));
        let (known, is_full) = (survey.vms.len(), page.vm.len() == PAGE);
        survey.vms.extend(page.vm.into_iter().filter_map(|vm| Some((vm.id.clone()?, vm))));
        Ok(!is_full || survey.vms.len() == known)
    }
}
