//! Reserves room without a VM: on one of the zone's own hosts, or else in the best child that grants it.
//!
//! Invariant: the child that is asked is written down first. What a lost reply leaves behind there expires.

use std::time::Duration;

use glebe_core::Size;

use super::children::Peer;
use super::host_index::{Search, host_name};
use super::request::{PlacementRequest, Refusals};
use super::telemetry::Placed;
use super::{Caller, ROUNDS, Zone};
use crate::api::{Claim, Code, Demand, Fault, Page, Paging, Reply};
use crate::store::{ClaimRow, Place, Refusal, Spot, after, now};

const DEFAULT_TTL: u32 = 300;
const LONGEST_TTL: u32 = 86_400;
/// A parent remembers the way for longer than its child keeps the claim.
const ROUTE_MARGIN: i64 = 120_000;

fn shown(claim: &ClaimRow) -> Claim {
    Claim {
        id: claim.id.clone(),
        project: claim.project.clone(),
        zone: String::new(),
        host: host_name(claim.host().unwrap_or_default()).into(),
        cpus: claim.size.cpus,
        memory: Size(claim.size.memory),
        disk: Size(claim.size.disk),
        expires_in: claim.expires_at.map(|time| (time - now()).max(0).cast_unsigned().div_ceil(1000)),
    }
}

fn unknown(id: &str) -> Fault {
    Fault::new(Code::Unknown, format!("there is no claim {id}")).with_hint("A claim that no VM takes over expires.")
}

fn used(id: &str) -> Fault {
    Fault::new(Code::Conflict, format!("a VM has the claim {id}")).with_hint("It changes and ends with the VM.")
}

/// One request for a claim.
struct Claimant<'a> {
    zone: &'a Zone,
    caller: &'a Caller,
    id: &'a str,
    placement_request: PlacementRequest,
    ttl: Duration,
    /// As a child is asked.
    demand: Demand,
}

impl Claimant<'_> {
    async fn run(&self) -> Reply<(Claim, bool)> {
        for _ in 0..ROUNDS {
            if let Some(granted) = self.round().await? {
                return Ok(granted);
            }
        }
        Err(Fault::contended())
    }

    fn row(&self, spot: Spot) -> ClaimRow {
        let margin = if matches!(spot, Spot::Child(_)) { ROUTE_MARGIN } else { 0 };
        ClaimRow {
            id: self.id.into(),
            project: self.caller.home().into(),
            spot,
            size: self.placement_request.request.size,
            anti_affinity: self.placement_request.anti_affinity.clone(),
            expires_at: Some(after(self.ttl) + margin),
            revision: 0,
        }
    }

    /// `None` means that it lost a race, and must start over. With the claim comes whether it is new.
    async fn round(&self) -> Reply<Option<(Claim, bool)>> {
        let Self { zone, id, placement_request, .. } = self;
        // A VM that was sent to a child has no claim here to collide with.
        if zone.children.exist() && zone.store.vm(id).await?.is_some_and(|record| record.is_live()) {
            return Err(used(id));
        }
        // Most claims are new and fit at once, so the id is looked up only when that fails.
        let mut search =
            Search::new(zone, placement_request.seeker(id, self.caller.home()), &placement_request.request);
        loop {
            let claim = search.next(|_| true).await?.map(|host_entry| self.row(host_entry.spot()));
            if let Some(claim) = &claim {
                match zone.store.add_claim(claim).await {
                    Err(Refusal::NoRoom | Refusal::Overtaken) => {}
                    added => return Ok(added.map(|()| Some((shown(claim), true)))?),
                }
            }
            match zone.store.claim(id).await? {
                Some(earlier) => return Ok(self.repeat(earlier).await?.map(|claim| (claim, false))),
                None if claim.is_none() => return Ok(self.ask_children().await?.map(|claim| (claim, true))),
                None => {}
            }
        }
    }

    async fn ask_children(&self) -> Reply<Option<Claim>> {
        let Self { zone, placement_request, .. } = self;
        let mut refusals = Refusals::new(self.caller);
        for peer in zone.candidates(self.caller, &placement_request.request) {
            let Some(peer) = refusals.approach(peer) else { continue };
            let route = self.row(Spot::Child(peer.id.clone()));
            match zone.store.add_claim(&route).await {
                Err(Refusal::Overtaken) => return Ok(None),
                added => added?,
            }
            match peer.client.put_claim(self.id, &self.demand).await {
                Err(fault) if fault.had_no_effect() || matches!(fault.code, Code::NoRoom | Code::Conflict) => {
                    match zone.store.delete_claim(&route).await {
                        Err(Refusal::Overtaken) => return Ok(None),
                        deleted => deleted?,
                    }
                    refusals.note_refusal(zone, placement_request, &peer, fault);
                }
                reply => {
                    zone.children.note_placed(&peer.id, placement_request.request.size);
                    return peer.relayed(reply).map(Some);
                }
            }
        }
        Err(refusals.refusal(zone, placement_request))
    }

    /// Renews a claim where it is, at the size that is asked now.
    async fn repeat(&self, earlier: ClaimRow) -> Reply<Option<Claim>> {
        let Self { zone, id, placement_request, .. } = self;
        let conflict =
            |why: &str| Fault::new(Code::Conflict, format!("the claim {id} {why}")).with_hint("Choose another id.");
        if earlier.project != self.caller.home() {
            return Err(conflict("belongs to another project"));
        }
        earlier.expires_at.ok_or_else(|| used(id))?;
        if earlier.anti_affinity != placement_request.anti_affinity {
            return Err(conflict("has another `anti_affinity`"));
        }
        if earlier
            .host()
            .and_then(|host| zone.host_index.host_entry(host, &placement_request.request))
            .is_some_and(|(_, suits)| !suits)
        {
            return Err(conflict("is on a host that does not suit what is asked now"));
        }
        let mut claim = ClaimRow { revision: earlier.revision, ..self.row(earlier.spot) };
        match zone.store.change_claim(&mut claim, false).await {
            Err(Refusal::Overtaken) => return Ok(None),
            changed => changed?,
        }
        let Spot::Child(child) = &claim.spot else { return Ok(Some(shown(&claim))) };
        let peer = zone.peer(child, child, &self.caller.via, Some(&claim.project)).await?;
        match peer.client.put_claim(id, &self.demand).await {
            // With verdicts, the child did not have the claim and sought a place, so its siblings get their turn.
            Err(fault) if fault.code == Code::NoRoom && !fault.verdicts.is_empty() => {
                match zone.store.delete_claim(&claim).await {
                    Err(Refusal::Overtaken) => Ok(None),
                    deleted => Ok(deleted.map(|()| None)?),
                }
            }
            reply => peer.relayed(reply).map(Some),
        }
    }
}

/// Who knows about a claim.
enum Keeper {
    Own(ClaimRow),
    /// With this zone's note of the way, unless a VM has taken the claim over.
    Child(Peer, Option<ClaimRow>),
}

impl Zone {
    /// Returns whether the claim is new.
    pub async fn put_claim(&self, caller: &Caller, id: &str, demand: Demand) -> Reply<(Claim, bool)> {
        let ttl = demand.ttl.unwrap_or(DEFAULT_TTL);
        if demand.cpus == 0 || demand.memory.0 == 0 || demand.vm.is_some() || !(1..=LONGEST_TTL).contains(&ttl) {
            let message =
                format!("a claim needs `cpus` and `memory` above 0, a `ttl` from 1 to {LONGEST_TTL}, and no `vm`");
            return Err(Fault::invalid(message));
        }
        let placement_request = self.placement_request(caller, &demand)?;
        let demand = Demand { inherited: placement_request.request.statics.clone(), ..demand };
        let claimant =
            Claimant { zone: self, caller, id, placement_request, ttl: Duration::from_secs(ttl.into()), demand };
        if self.has_quota(caller.home()) {
            // A VM's charge must not be rewritten as a claim's.
            if self.store.vm(id).await?.is_some_and(|record| record.is_live()) {
                return Err(used(id));
            }
            self.charge(caller, caller.home(), id, claimant.placement_request.request.size, claimant.ttl).await?;
        }
        let granted = self.latency.of(Placed::Claim, claimant.run()).await;
        if granted.is_err() {
            self.end_charging(caller.home(), id).await;
        }
        granted
    }

    pub async fn claim(&self, caller: &Caller, id: &str) -> Reply<Claim> {
        match self.keeper(caller, id).await? {
            Keeper::Own(claim) => Ok(shown(&claim)),
            Keeper::Child(peer, _) => match peer.client.claim(id).await {
                Err(fault) if fault.code == Code::Unknown => Err(unknown(id)),
                reply => peer.relayed(reply),
            },
        }
    }

    pub async fn delete_claim(&self, caller: &Caller, id: &str) -> Reply<()> {
        let claim = match self.keeper(caller, id).await? {
            Keeper::Own(claim) if claim.expires_at.is_some() => claim,
            Keeper::Child(peer, Some(route)) => match peer.client.delete_claim(id).await {
                Err(fault) if fault.code != Code::Unknown => return Err(peer.relay(fault)),
                _ => route,
            },
            _ => return Err(used(id)),
        };
        self.store.delete_claim(&claim).await?;
        self.end_charging(&claim.project, id).await;
        Ok(())
    }

    /// The claims on the zone's own hosts.
    pub async fn claims(&self, caller: &Caller, paging: &Paging) -> Reply<Page<Claim>> {
        let (after, limit) = paging.bounds()?;
        let claims = self.store.claims(caller.project.as_deref(), after, limit + 1).await?;
        paging.cut(claims.iter().map(shown).collect(), |claim| &claim.id)
    }

    async fn keeper(&self, caller: &Caller, id: &str) -> Reply<Keeper> {
        if let Some(claim) = self.store.claim(id).await?.filter(|claim| caller.sees(&claim.project)) {
            let Spot::Child(child) = &claim.spot else { return Ok(Keeper::Own(claim)) };
            return Ok(Keeper::Child(self.peer(child, child, &caller.via, Some(&claim.project)).await?, Some(claim)));
        }
        let record =
            self.store.vm(id).await?.filter(|record| caller.sees(&record.project)).ok_or_else(|| unknown(id))?;
        let Place::Below(route) = &record.place else { return Err(unknown(id)) };
        Ok(Keeper::Child(self.peer_of(&caller.via, &record, route).await?, None))
    }
}
