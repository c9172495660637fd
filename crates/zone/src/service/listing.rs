//! Lists the VMs of the index, asking each site and each child about its own, and says which could not be asked.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use glebe_vm::{Filter, Site, Summary};
use tokio::time::Instant;

use super::{Caller, Zone, reading};
use crate::api::{Listed, MissingZone, Paging, Reply, VmPage, VmQuery};
use crate::store::{Place, Record, Stage};

/// How long the later pages of a listing may rest on what a site said for the first.
const LISTING_LIFE: Duration = Duration::from_secs(10);

/// Who has a VM: a site by its name, or a child by its id.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Holder<'a> {
    Site(&'a str),
    Child(&'a str),
}

fn entry(record: &Record, zone: &str, summary: Option<Summary>) -> Listed {
    let name = summary.as_ref().map_or(&record.name, |summary| &summary.name).clone();
    Listed { id: record.id.clone(), name, project: record.project.clone(), zone: zone.into(), summary }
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
        page.missing.sort_by(|a, b| a.zone.cmp(&b.zone));
        page.missing.dedup_by(|a, b| a.zone == b.zone);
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

    async fn list_site(&self, name: &str, query: &VmQuery, is_sequel: bool, records: &[&Record]) -> Reply<VmPage> {
        let own = self.own_site(name)?;
        let site = own.connected().await?;
        let kept = own
            .listed
            .lock()
            .clone()
            .filter(|(time, tag, _)| is_sequel && *tag == query.tag && time.elapsed() < LISTING_LIFE);
        let only = match records {
            [Record { place: Place::Here(resident), .. }] if query.name.is_some() => Some(resident.local_name.clone()),
            _ => None,
        };
        let vms = match kept {
            Some((.., vms)) => vms,
            None => {
                let (asked, filter) = (Instant::now(), Filter { name: only, tag: query.tag.clone() });
                let vms = Arc::new(site.list(&reading(), &filter).await?);
                if filter.name.is_none() {
                    *own.listed.lock() = Some((asked, filter.tag, Arc::clone(&vms)));
                }
                vms
            }
        };
        let by_id: HashMap<_, _> = vms.iter().map(|vm| (&vm.id, vm)).collect();
        let mut page = VmPage::default();
        for record in records {
            let home = match self.home(record).await {
                Ok(home) => home,
                Err(error) => {
                    page.lack(record, error.chain());
                    continue;
                }
            };
            let found = match &home.resident.local_id {
                Some(id) => by_id.get(id).copied(),
                None => vms.iter().find(|vm| vm.name == home.resident.local_name),
            };
            let summary = found.map(|vm| home.naming.summary_outward(vm, &record.id, site.rules().platform));
            page.items.extend(summary.map(|summary| entry(record, "", Some(summary))));
        }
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
        // The child may hold other parents' VMs among ours.
        while after.as_ref() < records.last().map(|record| &record.id) {
            let part = peer.relayed(peer.client.vms(query, &Paging { after: after.clone(), limit: None }).await)?;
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
