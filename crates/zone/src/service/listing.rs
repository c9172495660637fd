//! Lists the VMs of the index, asking each site and each child about its own, and says which could not be asked.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::Result;
use glebe_vm::{Filter, LocalSite, Site, Summary};
use tokio::time::Instant;

use super::residents::{OwnSite, unrecorded};
use super::{Caller, Zone, reading};
use crate::api::{Code, Fault, LARGEST_PAGE, Listed, MissingZone, Paging, Reply, UNMANAGED, VmPage, VmQuery};
use crate::store::{Place, Record, Stage};

/// How long the later pages of a listing may rest on what a site said for the first. A slow site's word counts for longer.
const LISTING_LIFE: Duration = Duration::from_secs(10);

const PARALLEL_READS: usize = 32;

/// Who has a VM: a site by its name, or a child by its id.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Holder<'a> {
    Site(&'a str),
    Child(&'a str),
}

fn entry(record: &Record, zone: &str, summary: Option<Summary>) -> Listed {
    let name = summary.as_ref().map_or(&record.name, |summary| &summary.name).clone();
    Listed {
        id: record.id.clone(),
        name,
        project: record.project.clone(),
        unmanaged: false,
        zone: zone.into(),
        summary,
    }
}

/// Sites are listed roughly, so only the VMs on a page are asked whether what they have staged still differs. With each
/// entry come its site and its id there.
pub(super) async fn confirm_staging(entries: Vec<(Listed, &LocalSite, &str)>) -> Result<Vec<Listed>> {
    let mut readings = Vec::new();
    for (mut listed, site, local_id) in entries {
        readings.push(async move {
            if let Some(summary) = listed.summary.as_mut().filter(|summary| summary.reboot_required)
                && let Some(vm) = site.get(&reading(), local_id).await?
            {
                summary.reboot_required = !vm.pending_changes().is_empty();
            }
            Ok(listed)
        });
    }
    stream::iter(readings).buffered(PARALLEL_READS).try_collect().await
}

impl VmPage {
    fn lack(&mut self, record: &Record, reason: String) {
        let zone = if let Place::Below(route) = &record.place { route.link.as_str() } else { "" };
        self.items.push(entry(record, zone, None));
        self.missing.push(MissingZone { zone: zone.into(), reason });
    }
}

impl Zone {
    pub async fn vms(&self, caller: &Caller, query: &VmQuery, paging: &Paging) -> Reply<VmPage> {
        let (after, limit) = paging.bounds()?;
        if caller.way.is_some() {
            let refusal = || Fault::new(Code::Forbidden, "a listing of one zone's sites is about every project");
            return if caller.sees_estate() { self.site_vms(caller, query, paging).await } else { Err(refusal()) };
        }
        let mut page = if after.starts_with(UNMANAGED) {
            VmPage::default()
        } else {
            self.indexed_vms(caller, query, paging).await?
        };
        // A parent asks each zone about its sites itself.
        if page.next.is_none() && caller.sees_estate() && caller.via.is_empty() {
            Box::pin(self.list_unmanaged(caller, query, after, limit, &mut page)).await?;
        }
        page.missing.sort_by(|a, b| a.zone.cmp(&b.zone));
        page.missing.dedup_by(|a, b| a.zone == b.zone);
        Ok(page)
    }

    async fn indexed_vms(&self, caller: &Caller, query: &VmQuery, paging: &Paging) -> Reply<VmPage> {
        let ((after, limit), project) = (paging.bounds()?, caller.project.as_deref());
        let records = match &query.name {
            Some(name) => self.store.vms_named(project, name).await?,
            None => self.store.vms(project, after, limit + 1).await?,
        };
        let records = paging.cut(records, |record| &record.id)?;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for record in &records.items {
            match &record.place {
                Place::Here(resident) => groups.entry(Holder::Site(&resident.site)).or_default().push(record),
                Place::Below(route) => groups.entry(Holder::Child(&route.child)).or_default().push(record),
                Place::Gone(_) => {}
            }
        }
        let mut parts = Vec::new();
        for group in groups.values() {
            parts.push(self.list_group(caller, query, paging, group));
        }
        let mut page = VmPage { next: records.next.clone(), ..VmPage::default() };
        for part in join_all(parts).await {
            page.items.extend(part.items);
            page.missing.extend(part.missing);
        }
        page.items.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(page)
    }

    /// `records` have one holder, and are in the order of their ids.
    async fn list_group(&self, caller: &Caller, query: &VmQuery, paging: &Paging, records: &[&Record]) -> VmPage {
        let listed = match records.first().map(|record| &record.place) {
            Some(Place::Here(resident)) => self.list_site(&resident.site, query, paging.after.is_some(), records).await,
            Some(Place::Below(route)) => {
                self.list_child(caller, (&route.child, &route.link), query, paging, records).await
            }
            _ => Ok(VmPage::default()),
        };
        listed.unwrap_or_else(|fault| {
            let mut page = VmPage::default();
            records.iter().for_each(|record| page.lack(record, fault.message.clone()));
            page
        })
    }

    /// A site's VMs of this name, or all, with any of `tags` if there are some. A sequel may rest on the listing before it.
    pub(super) async fn listing_of(
        &self,
        own: &OwnSite,
        name: Option<&str>,
        tags: Vec<String>,
        is_sequel: bool,
    ) -> Result<Arc<Vec<Summary>>> {
        let kept = own.listed.lock().clone().filter(|_| is_sequel && name.is_none());
        if let Some((.., vms)) = kept.filter(|(time, its_tags, _)| *its_tags == tags && Instant::now() < *time) {
            return Ok(vms);
        }
        let (site, asked, mut vms) = (own.connected().await?, Instant::now(), Vec::new());
        for tag in tags.iter().cloned().map(Some).chain(tags.is_empty().then_some(None)) {
            vms.extend(site.list(&reading(), &Filter { name: name.map(Into::into), tag, is_rough: true }).await?);
        }
        let vms = Arc::new(vms);
        if name.is_none() {
            *own.listed.lock() = Some((Instant::now() + LISTING_LIFE + asked.elapsed() * 10, tags, Arc::clone(&vms)));
        }
        Ok(vms)
    }

    async fn list_site(&self, name: &str, query: &VmQuery, is_sequel: bool, records: &[&Record]) -> Reply<VmPage> {
        let (own, mut page) = (self.own_site(name)?, VmPage::default());
        let tags_of =
            |record: &Record| query.tag.iter().flat_map(|tag| self.naming(&record.project).local_tags(tag)).collect();
        let (mut homes, mut listings) = (Vec::new(), BTreeMap::<Vec<String>, _>::new());
        for record in records {
            match self.home(record).await {
                Ok(home) if home.resident.is_unrecorded() => page.lack(record, unrecorded(record).message),
                Ok(home) => homes.push(home),
                Err(error) => page.lack(record, error.chain()),
            }
        }
        for home in &homes {
            let Entry::Vacant(vacant) = listings.entry(tags_of(home.record)) else { continue };
            let only = Some(home.resident.local_name.as_str()).filter(|_| homes.len() == 1);
            let mut vms = self.listing_of(own, only, vacant.key().clone(), is_sequel).await?;
            // It may have been renamed on its site.
            if only.is_some() && !vms.iter().any(|vm| home.resident.local_id.as_ref().is_none_or(|id| *id == vm.id)) {
                vms = self.listing_of(own, None, vacant.key().clone(), is_sequel).await?;
            }
            vacant.insert(vms);
        }
        let by_id: HashMap<_, _> =
            listings.iter().flat_map(|(tags, vms)| vms.iter().map(move |vm| ((tags, &vm.id), vm))).collect();
        let mut entries = Vec::new();
        for home in &homes {
            let tags = tags_of(home.record);
            let found = match &home.resident.local_id {
                Some(id) => by_id.get(&(&tags, id)).copied(),
                None => listings.get(&tags).and_then(|vms| vms.iter().find(|vm| vm.name == home.resident.local_name)),
            };
            entries.extend(found.map(|vm| {
                let summary = home.naming.summary_outward(vm, &home.record.id, home.site.rules().platform);
                (entry(home.record, "", Some(summary)), home.site, vm.id.as_str())
            }));
        }
        page.items.extend(confirm_staging(entries).await?);
        Ok(page)
    }

    async fn list_child(
        &self,
        caller: &Caller,
        (id, link): (&str, &str),
        query: &VmQuery,
        paging: &Paging,
        records: &[&Record],
    ) -> Reply<VmPage> {
        let peer = self.peer(id, link, &caller.via, caller.project.as_deref()).await?;
        let (mut said, mut missing, mut after) = (HashMap::new(), Vec::new(), paging.after.clone());
        // The child may hold other parents' VMs among ours, so a page that falls short is followed by a longer one.
        let mut limit = records.len();
        while after.as_ref() < records.last().map(|record| &record.id) {
            let part =
                peer.relayed(peer.client.vms(query, &Paging { after: after.clone(), limit: Some(limit) }).await)?;
            limit = LARGEST_PAGE.min(limit * 4);
            said.extend(part.items.into_iter().map(|item| (item.id.clone(), item)));
            missing.extend(part.missing);
            if part.next <= after {
                break;
            }
            after = part.next;
        }
        let mut page = VmPage::default();
        for record in records {
            match (said.remove(&record.id).filter(|item| item.project == record.project), &record.place) {
                (Some(item), _) => page.items.push(item),
                // It may be deleted, or the child may have lost its store.
                (None, Place::Below(route)) if query.tag.is_none() && route.stage != Stage::Sending => {
                    if let Err(fault) = self.settle(&caller.via, record, route).await {
                        page.lack(record, fault.message);
                    }
                }
                (None, _) => {}
            }
        }
        missing.retain(|absent| page.items.iter().any(|item| item.summary.is_none() && item.zone == absent.zone));
        page.missing.extend(missing);
        Ok(page)
    }
}
