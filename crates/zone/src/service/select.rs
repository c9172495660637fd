//! Says where a request would go, by walking the way that it would take. Nothing is written.

use std::collections::BTreeMap;

use glebe_placement::{Request, Standing, Verdict};
use glebe_vm::{Needs, Rules, Site, VmSpec};

use super::admission::{taken_below, taken_on_site};
use super::ledger::{Seat, Seeker};
use super::prospects::Prospects;
use super::wish::{Tally, Wish};
use super::{Caller, Zone};
use crate::api::{Code, Demand, Located, Reply, Selection};
use crate::settings::Kind;
use crate::store::Place;

impl Zone {
    pub async fn select(&self, caller: &Caller, demand: Demand) -> Reply<Selection> {
        let (wish, mut tally) = (self.wish(caller, &demand)?, Tally::new(caller));
        let seeker = wish.seeker("", caller.home());
        let mut chosen = match &demand.vm {
            Some(spec) => self.select_for_vm(&wish, seeker, spec, &mut tally).await?,
            None => {
                self.reload_ledger().await?;
                self.select_host(&wish.request, seeker, |_| true, &mut tally).await?
            }
        };
        let demand = Demand { inherited: wish.request.statics.clone(), ..demand };
        for peer in self.candidates(caller, &wish.request) {
            if chosen.is_some() {
                break;
            }
            let Some(peer) = tally.approach(peer) else { continue };
            match peer.client.select(&demand).await {
                Ok(selection) => {
                    let mut selection = selection.below(&peer.name);
                    tally.asked.insert(peer.id, std::mem::take(&mut selection.verdicts));
                    tally.note_problems(std::mem::take(&mut selection.problems));
                    tally.note_tried(std::mem::take(&mut selection.tried));
                    chosen = Some(selection).filter(|selection| selection.zone.is_some());
                }
                Err(fault) if fault.code == Code::NameTaken => return Err(taken_below(&peer, fault)),
                Err(fault) => tally.note_refusal(self, &wish, &peer, fault),
            }
        }
        let (verdicts, tried) = (tally.verdicts(self, &wish), tally.tried(self, !caller.via.is_empty()));
        Ok(Selection {
            verdicts,
            ..chosen.unwrap_or(Selection { problems: tally.problems, tried, ..Selection::default() })
        })
    }

    async fn select_for_vm(
        &self,
        wish: &Wish,
        seeker: Seeker<'_>,
        spec: &VmSpec,
        tally: &mut Tally,
    ) -> Reply<Option<Selection>> {
        // A namesake in the index is the caller's to judge, who may be about to replace it.
        let namesakes = self.store.vms_named(Some(seeker.project), spec.name.as_deref().unwrap_or_default()).await?;
        let own = namesakes.iter().find(|record| matches!(record.place, Place::Here(_)));
        let seeker = Seeker { id: own.map_or("", |record| &record.id), ..seeker };
        let mut prospects = Prospects::new(self, wish, seeker, spec, None).await?;
        while let Some(prospect) = prospects.next(tally).await? {
            if let Some(vm) = self.stranger(prospect.namesake.as_ref()).filter(|_| own.is_none()) {
                return Err(taken_on_site(self, vm));
            }
            match self.select_host(&prospect.request, seeker, |seat| prospect.has(seat), tally).await? {
                Some(selection) => return Ok(Some(selection)),
                None => tally.note_own(self.explain_own(&prospect.request)),
            }
        }
        Ok(None)
    }

    async fn select_host(
        &self,
        request: &Request,
        seeker: Seeker<'_>,
        allows: impl Fn(&Seat) -> bool,
        tally: &mut Tally,
    ) -> Reply<Option<Selection>> {
        let barred = seeker.barred_hosts(self).await?;
        let Some(seat) = self.ledger.peek(request, |seat| allows(seat) && !barred.contains(&seat.id)) else {
            return Ok(None);
        };
        let traits = &seat.traits;
        let caveat = if traits.site.is_none() { ", but only reports, and takes no VMs" } else { "" };
        let reason = format!("host `{}` has room for {}{caveat}", traits.name, request.size);
        tally.note_own(Verdict::here(Standing::Chosen, reason));
        let mut selection =
            Selection { zone: Some(String::new()), host: Some(traits.name.clone()), ..Selection::default() };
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
