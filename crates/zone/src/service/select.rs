//! Says where a request would go, by walking the way that it would take. Nothing is written.

use std::collections::BTreeMap;

use glebe_placement::{Request, Standing, Verdict};
use glebe_vm::{Needs, Rules, Site, VmSpec};

use super::admission::{taken_below, taken_on_site};
use super::candidates::Candidates;
use super::host_index::{HostEntry, Seeker};
use super::request::{PlacementRequest, Refusals};
use super::{Caller, Zone};
use crate::api::{Code, Demand, Located, Reply, Selection};
use crate::settings::Kind;
use crate::store::Place;

impl Zone {
    pub async fn select(&self, caller: &Caller, demand: Demand) -> Reply<Selection> {
        let selection = self.select_place(caller, demand.clone()).await?;
        let Some(size) = selection.size else { return Ok(selection) };
        Ok(match self.rehearse_charge(caller, &demand, size).await? {
            Some(reason) => Selection { verdicts: vec![Verdict::here(Standing::Full, reason)], ..Selection::default() },
            None => selection,
        })
    }

    /// The same, whatever this zone's quotas say.
    pub(super) async fn select_place(&self, caller: &Caller, demand: Demand) -> Reply<Selection> {
        let (placement_request, mut refusals) = (self.placement_request(caller, &demand)?, Refusals::new(caller));
        let seeker = placement_request.seeker("", caller.home());
        let mut chosen = match &demand.vm {
            Some(spec) => self.select_for_vm(caller, &placement_request, seeker, spec, &mut refusals).await?,
            None => {
                self.reload_ledger().await?;
                self.select_host(&placement_request.request, seeker, |_| true, &mut refusals).await?
            }
        };
        let demand = Demand { inherited: placement_request.request.statics.clone(), ..demand };
        for peer in self.candidates(caller, &placement_request.request) {
            if chosen.is_some() {
                break;
            }
            let Some(peer) = refusals.approach(peer) else { continue };
            match peer.client.select(&demand).await {
                Ok(selection) => {
                    let mut selection = selection.below(&peer.name);
                    refusals.asked.insert(peer.id, std::mem::take(&mut selection.verdicts));
                    refusals.note_problems(std::mem::take(&mut selection.problems));
                    refusals.note_tried(std::mem::take(&mut selection.tried));
                    chosen = Some(selection).filter(|selection| selection.zone.is_some());
                }
                Err(fault) if fault.code == Code::NameTaken => return Err(taken_below(&peer, fault)),
                Err(fault) => refusals.note_refusal(self, &placement_request, &peer, fault),
            }
        }
        let (verdicts, tried) =
            (refusals.verdicts(self, &placement_request), refusals.tried(self, !caller.via.is_empty()));
        Ok(Selection {
            verdicts,
            ..chosen.unwrap_or(Selection { problems: refusals.problems, tried, ..Selection::default() })
        })
    }

    async fn select_for_vm(
        &self,
        caller: &Caller,
        placement_request: &PlacementRequest,
        seeker: Seeker<'_>,
        spec: &VmSpec,
        refusals: &mut Refusals,
    ) -> Reply<Option<Selection>> {
        // A namesake in the index is the caller's to judge, who may be about to replace it.
        let namesakes = self.store.vms_named(Some(seeker.project), spec.name.as_deref().unwrap_or_default()).await?;
        let own = namesakes.iter().find(|record| matches!(record.place, Place::Here(_)));
        let seeker = Seeker { id: own.map_or("", |record| &record.id), ..seeker };
        let mut candidates = Candidates::new(self, placement_request, seeker, caller.is_limited, spec, None).await?;
        while let Some(candidate) = candidates.next(refusals).await? {
            if let Some(vm) = self.stranger(candidate.namesake.as_ref()).filter(|_| own.is_none()) {
                return Err(taken_on_site(self, vm));
            }
            match self.select_host(&candidate.request, seeker, |host_entry| candidate.has(host_entry), refusals).await?
            {
                Some(selection) => return Ok(Some(selection)),
                None => refusals.note_own(self.explain_own(&candidate.request)),
            }
        }
        Ok(None)
    }

    async fn select_host(
        &self,
        request: &Request,
        seeker: Seeker<'_>,
        allows: impl Fn(&HostEntry) -> bool,
        refusals: &mut Refusals,
    ) -> Reply<Option<Selection>> {
        let barred = seeker.barred_hosts(self).await?;
        let Some(host_entry) =
            self.host_index.peek(request, |host_entry| allows(host_entry) && !barred.contains(&host_entry.id))
        else {
            return Ok(None);
        };
        let traits = &host_entry.traits;
        let caveat = if traits.site.is_none() { ", but only reports, and takes no VMs" } else { "" };
        let reason = format!("host `{}` has room for {}{caveat}", traits.name, request.size);
        refusals.note_own(Verdict::here(Standing::Chosen, reason));
        let mut selection = Selection {
            zone: Some(String::new()),
            host: Some(traits.name.clone()),
            size: Some(request.size),
            ..Selection::default()
        };
        if let Some(site) = &traits.site {
            selection.cluster = Some(self.naming(seeker.project).public(Kind::Cluster, &traits.cluster.name).into());
            if let Ok(site) = self.own_site(site)?.connected().await {
                (selection.platform, selection.rules) = (Some(site.rules().platform.into()), table(site.rules()));
            }
        }
        Ok(Some(selection))
    }
}

fn table(rules: &Rules) -> BTreeMap<String, Needs> {
    let name = |argument| Some(serde_json::to_value(argument).ok()?.as_str()?.to_owned());
    rules.arguments.iter().filter_map(|&(argument, needs)| Some((name(argument)?, needs))).collect()
}
