//! Shows the VMs of all sites in the tree that this zone does not manage.
//!
//! Invariant: nothing is stored about them. Each zone speaks only of its own sites, and is reached by one way, so that no
//! cycle or second parent shows a VM twice. Such a VM's id is its site's, unless a zone below manages it.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use glebe_history::{Chart, Span};
use glebe_placement::ways;
use glebe_vm::{Site, Summary};

use super::listing::confirm_staging;
use super::residents::{OwnSite, deleted};
use super::routing::unknown;
use super::{Caller, Zone, reading};
use crate::api::{
    Code, DEFAULT_PROJECT, Fault, LARGEST_PAGE, Listed, Located, MissingZone, Paging, Reply, UNMANAGED, VmPage,
    VmQuery, VmView,
};
use crate::store::{HostNeeds, Place, Record, Stored};

const ZONES_AT_ONCE: usize = 32;

/// Where a listing is within the zone at the end of `way`.
fn cursor(way: &str, id: &str) -> String {
    format!("{UNMANAGED}{way}{UNMANAGED}{id}")
}

/// The zone's VMs by what their sites know them by: the id, or until that is written the name.
pub(super) struct Roster(HashMap<String, Record>);

impl Roster {
    pub fn host_needs_of(&self, local_id: &str) -> Option<&HostNeeds> {
        let Place::Here(resident) = &self.0.get(local_id)?.place else { return None };
        resident.host_needs.as_ref()
    }

    pub fn find(&self, vm: &Summary) -> Option<&Record> {
        self.0.get(&vm.id).or_else(|| self.0.get(&format!("/{}", vm.name)))
    }
}

impl Zone {
    pub(super) async fn roster(&self) -> Stored<Roster> {
        let entry = |record: Record| match &record.place {
            Place::Here(resident) if !resident.is_unrecorded() => {
                Some((resident.local_id.clone().unwrap_or_else(|| format!("/{}", resident.local_name)), record))
            }
            _ => None,
        };
        Ok(Roster(self.store.residents().await?.into_iter().filter_map(entry).collect()))
    }

    /// This zone and each below it, in the order of their cursors.
    async fn all_ways(&self) -> Reply<Vec<String>> {
        let mut all = if self.children.exist() { ways(&self.info().await?.nodes) } else { Vec::new() };
        all.push(String::new());
        all.sort_by_key(|way| cursor(way, ""));
        Ok(all)
    }

    /// Fills `page` up to `limit` with the VMs that come after the cursor `after`.
    pub(super) async fn list_unmanaged(
        &self,
        caller: &Caller,
        query: &VmQuery,
        after: &str,
        limit: usize,
        page: &mut VmPage,
    ) -> Reply<()> {
        let mut ways = self.all_ways().await?;
        ways.retain(|way| after.starts_with(&cursor(way, "")) || cursor(way, "").as_str() > after);
        // A search finds little in each zone, and a plain listing fills its page from the first.
        let at_once = if query.name.is_some() || query.tag.is_some() { ZONES_AT_ONCE } else { 1 };
        let wanted = (limit - page.items.len()).max(1);
        let parts = stream::iter(ways).map(|way| async move {
            let from = after.strip_prefix(&cursor(&way, "")).map(Into::into);
            (self.unmanaged_of(&Caller { way: Some(way.clone()), ..caller.clone() }, query, from, wanted).await, way)
        });
        let mut parts = parts.buffered(at_once);
        while let Some((part, way)) = parts.next().await {
            let mut part = part.unwrap_or_else(|fault| VmPage {
                missing: vec![MissingZone { zone: way.clone(), reason: fault.message }],
                ..VmPage::default()
            });
            page.missing.append(&mut part.missing);
            let room = limit - page.items.len();
            if part.items.len() > room {
                part.items.truncate(room);
                part.next = Some(part.items.last().map(|last| last.id.clone()).unwrap_or_default());
            }
            page.items.append(&mut part.items);
            if let Some(id) = part.next {
                page.next = Some(cursor(&way, &id));
                break;
            }
        }
        Ok(())
    }

    /// At least `wanted` of one zone's VMs that this zone's index lacks, or all that are left.
    async fn unmanaged_of(
        &self,
        caller: &Caller,
        query: &VmQuery,
        after: Option<String>,
        wanted: usize,
    ) -> Reply<VmPage> {
        let (mut found, mut paging) = (VmPage::default(), Paging { after, limit: Some(wanted) });
        loop {
            let mut part = self.site_vms(caller, query, &paging).await?;
            if let Some((first, last)) = part.items.first().zip(part.items.last()) {
                let indexed = self.store.ids_between(&first.id, &last.id).await?;
                part.items.retain(|vm| !indexed.contains(&vm.id));
            }
            for vm in &mut part.items {
                vm.unmanaged = true;
                vm.summary.iter_mut().flat_map(|it| &mut it.location).for_each(|location| location.unmanaged = true);
            }
            found.items.append(&mut part.items);
            found.missing = part.missing;
            found.next = part.next.filter(|next| Some(next) > paging.after.as_ref());
            if found.next.is_none() || found.items.len() >= wanted {
                return Ok(found);
            }
            paging = Paging { after: found.next.clone(), limit: Some(LARGEST_PAGE) };
        }
    }

    /// Every VM on the own sites of the zone that the caller names, by id.
    pub(super) async fn site_vms(&self, caller: &Caller, query: &VmQuery, paging: &Paging) -> Reply<VmPage> {
        if let Some(peer) = self.toward(caller).await? {
            return peer.relayed(peer.client.vms(query, paging).await);
        }
        let (mut page, mut all, mut listings) = (VmPage::default(), Vec::new(), Vec::new());
        for own in &self.sites {
            match self
                .listing_of(own, query.name.as_deref(), query.tag.iter().cloned().collect(), paging.after.is_some())
                .await
            {
                Ok(vms) => listings.push((own, vms)),
                Err(error) => page.missing.push(MissingZone { zone: String::new(), reason: error.chain() }),
            }
        }
        let roster = self.roster().await?;
        for (own, vms) in &listings {
            all.extend(vms.iter().map(|vm| (*own, vm, roster.find(vm))));
        }
        let part = paging.cut(all, |(_, vm, record)| record.map_or(&vm.id, |record| &record.id))?;
        let mut entries = Vec::new();
        for (own, vm, record) in part.items {
            let site = own.connected().await?;
            let (id, project) = record.map_or((vm.id.as_str(), ""), |record| (&record.id, &record.project));
            let naming = match record {
                Some(record @ Record { place: Place::Here(resident), .. }) => self.naming_of(record, resident),
                _ => self.naming(DEFAULT_PROJECT),
            };
            let summary = naming.summary_outward(vm, id, site.rules().platform);
            let (id, name, project) = (id.into(), summary.name.clone(), project.into());
            let listed =
                Listed { id, name, project, unmanaged: record.is_none(), zone: String::new(), summary: Some(summary) };
            entries.push((listed, site, vm.id.as_str()));
        }
        Ok(VmPage { next: part.next, items: confirm_staging(entries).await?, ..page })
    }

    /// Asks `ask` of the zone that the caller names, or else of every zone, until one knows the id.
    async fn search<T, Asking: Future<Output = Reply<T>>>(
        &self,
        caller: &Caller,
        id: &str,
        ask: impl Fn(Caller) -> Asking,
    ) -> Reply<T> {
        let ways = match &caller.way {
            Some(way) => vec![way.clone()],
            None => self.all_ways().await?,
        };
        let mut answers = stream::iter(ways)
            .map(|way| ask(Caller { way: Some(way), ..caller.clone() }))
            .buffer_unordered(ZONES_AT_ONCE);
        let mut trouble = None;
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(found) => return Ok(found),
                Err(fault) if matches!(fault.code, Code::Unknown | Code::Deleted | Code::Invalid) => {}
                Err(fault) => trouble = Some(fault),
            }
        }
        Err(match (self.store.vm(id).await?, trouble) {
            (Some(gone), _) if !gone.is_live() && caller.way.is_none() => deleted(id),
            (_, Some(fault)) if caller.way.is_some() => fault,
            _ => unknown(self, id),
        })
    }

    pub(super) async fn unmanaged_vm(&self, caller: &Caller, id: &str) -> Reply<VmView> {
        let ask = |caller: Caller| async move {
            if let Some(peer) = self.toward(&caller).await? {
                return peer.client.vm(id).await.map(|view| view.below(&peer.name));
            }
            let (own, vm) = self.on_own_site(id).await?;
            let vm = self.naming(DEFAULT_PROJECT).vm_outward(vm, id, own.connected().await?.rules().platform);
            let (project, pending_changes) = (String::new(), vm.pending_changes());
            Ok(VmView {
                project,
                vm,
                is_busy: false,
                resumable_from: None,
                resumable_by: None,
                unmanaged: true,
                pending_changes,
            })
        };
        let mut view = self.search(caller, id, ask).await?;
        view.vm.location.iter_mut().for_each(|location| location.unmanaged = true);
        Ok(VmView { unmanaged: true, ..view })
    }

    pub(super) async fn unmanaged_chart(&self, caller: &Caller, id: &str, span: Span) -> Reply<Chart> {
        let ask = |caller: Caller| async move {
            if let Some(peer) = self.toward(&caller).await? {
                return peer.client.metrics(id, span).await;
            }
            // The site is asked last: its VMs' past matters most while it is down.
            let own = match self.sites.iter().find(|own| own.has_surveyed(id)) {
                Some(own) => own,
                None => self.on_own_site(id).await?.0,
            };
            self.chart(own.name(), id, Some(id), span).await
        };
        self.search(caller, id, ask).await
    }

    /// The VM that one of the zone's own sites knows by this id.
    pub(super) async fn on_own_site(&self, id: &str) -> Reply<(&OwnSite, glebe_vm::Vm)> {
        let mut fault = unknown(self, id);
        for own in &self.sites {
            match async { own.connected().await?.get(&reading(), id).await }.await {
                Ok(Some(vm)) => return Ok((own, vm)),
                Ok(None) => {}
                Err(error) => fault = Fault::unavailable(error.chain()),
            }
        }
        Err(fault)
    }
}
