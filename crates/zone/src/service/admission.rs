//! Places a new VM exactly once.
//!
//! A VM's row names one place at a time, and is written before that place hears of it. It moves on to another child only
//! when the first certainly does not have it: either that child has given a final refusal, after which it turns the
//! ticket away for good, or no copy of the request can have reached it. Whoever sends a copy rewrites the row first, so
//! the first sender cannot move it on meanwhile. Without an answer the row stays, and so does the VM's one chance.

use std::sync::Arc;

use glebe_reconcile::check_resumption;
use glebe_vm::{Argument, Failure, Problem, Reference, Site, Vm, VmSpec};

use super::candidates::{Candidate, Candidates};
use super::children::Peer;
use super::guards::check_host_devices;
use super::host_index::{HostEntry, Search};
use super::jobs::{reused, task};
use super::request::{PlacementRequest, Refusals};
use super::residents::{busy, deleted};
use super::routing::unknown;
use super::unique_names::taken;
use super::{Caller, ROUNDS, Zone, new_id};
use crate::api::{Code, Fault, Handover, Job, JobQuery, Located, Reply, VmRequest};
use crate::store::{ClaimRow, Place, Record, Refusal, Resident, Route, Spot, Stage, Stored, Work};

/// How an attempt to place a VM ended, unless it is in doubt.
enum Placing {
    Accepted(Job),
    /// Nothing below this zone has it.
    Refused(Fault),
    /// Another request has changed the row.
    Overtaken,
}

/// Whether a write went through, rather than lost a race.
fn won(written: Stored<()>) -> Reply<bool> {
    match written {
        Err(Refusal::Overtaken) => Ok(false),
        other => Ok(other.map(|()| true)?),
    }
}

pub(super) fn taken_on_site(zone: &Zone, vm: &Vm) -> Fault {
    let message = format!("the site of zone `{}` has another VM named `{}`", zone.settings.name, vm.name);
    Fault::new(Code::NameTaken, message).with_hint("Choose another name.")
}

/// A child's refusal of a name that is free in this zone's own index.
pub(super) fn taken_below(peer: &Peer, fault: Fault) -> Fault {
    let hint = "It was not made through this zone, or was forgotten here. Choose another name, or delete it there.";
    let message = format!("in zone `{}`, {}", peer.name, fault.message);
    Fault { message, ..peer.relay(fault).with_hint(hint) }
}

/// One request to make a VM, or to go on with that.
pub(super) struct Admission<'a> {
    pub zone: &'a Arc<Zone>,
    pub caller: &'a Caller,
    pub id: &'a str,
    /// With the job's id filled in.
    pub request: &'a VmRequest,
}

impl Admission<'_> {
    pub async fn run(&self) -> Reply<Job> {
        for round in 0..ROUNDS {
            if let Some(job) = Box::pin(self.round()).await? {
                return Ok(job);
            }
            // Requests that stay in step would overtake each other for ever.
            tokio::time::sleep(std::time::Duration::from_millis(fastrand::u64(..=5 * round as u64))).await;
        }
        Err(Fault::contended())
    }

    fn job_id(&self) -> &str {
        self.request.job.as_deref().unwrap_or_default()
    }

    fn work(&self) -> Work {
        Work::Create { spec: self.request.spec.clone() }
    }

    /// `None` means that it must start over.
    async fn round(&self) -> Reply<Option<Job>> {
        let (Self { zone, caller, id, request }, handover) = (self, self.request.handover.as_ref());
        let conflict = |whose: &str| {
            let fault = Fault::new(Code::Conflict, format!("the id {id} belongs to {whose}"));
            Err(Fault { is_final: true, ..fault.with_hint("Choose another id.") })
        };
        let record = match zone.store.vm(id).await? {
            // Also a deleted VM's id stays with its project, which may still ask about it and its jobs.
            Some(record) if !caller.sees(&record.project) || (!record.is_live() && record.project != caller.home()) => {
                return conflict("another project");
            }
            Some(record) if record.is_live() => match handover {
                Some(it) if record.ticket.as_ref() != Some(&it.ticket) => {
                    return zone.withdraw(caller, id, it).await.and(conflict("another VM"));
                }
                _ => return self.resume(record, handover.is_some_and(|it| it.by_name)).await,
            },
            None if handover.is_some_and(|it| it.was_accepted) => return Err(unknown(zone, id)),
            gone => gone.unwrap_or_else(|| Record::unheard_of(id, caller.home())),
        };
        match (self.earlier_job(&record).await, handover) {
            (Ok(None), _) => {}
            (Err(fault), Some(it)) if fault.code == Code::Conflict => {
                return zone.withdraw(caller, id, it).await.and(Err(Fault { is_final: true, ..fault }));
            }
            (earlier, _) => return earlier,
        }
        if handover.is_some_and(|it| it.was_accepted || record.spent.contains(&it.ticket)) {
            return Err(Fault { is_final: true, ..deleted(id) });
        }
        let name = request.spec.name.clone().unwrap_or_default();
        let ticket = handover.map(|it| it.ticket.clone());
        let mut record = Record { name, next_name: None, place: Place::Gone(None), ticket, ..record };
        handover.inspect(|it| record.spend(&it.ticket));
        let placing = match zone.store.vms_named(Some(&record.project), &record.name).await?.pop() {
            // A parent has no way to learn another id, so only the first zone resumes by name.
            Some(namesake) if handover.is_none() => return self.resume(namesake, true).await,
            Some(namesake) => Placing::Refused(taken(&namesake.name, &namesake.id)),
            None => {
                let placing = self.place(&mut record).await;
                zone.end_charging(&record.project, id).await;
                placing?
            }
        };
        match placing {
            Placing::Accepted(job) => Ok(Some(job)),
            Placing::Overtaken => Ok(None),
            Placing::Refused(fault) => {
                let must_remember = handover.is_some() || record.is_live();
                if must_remember && !won(zone.store.mark_deleted(&record).await)? {
                    Ok(None)
                } else {
                    Err(Fault { is_final: true, ..fault })
                }
            }
        }
    }

    /// The job of this very request, if that has made a VM before which is gone by now.
    async fn earlier_job(&self, record: &Record) -> Reply<Option<Job>> {
        let Self { zone, caller, id, .. } = self;
        match &record.place {
            Place::Gone(Some(route)) if route.stage != Stage::Sending && route.job == self.job_id() => {
                match zone.job(caller, id, &route.job, &JobQuery::default(), false).await {
                    Err(fault) if fault.code == Code::Unknown => Ok(None),
                    Ok(_) if route.digest != self.work().digest() => Err(reused(&route.job)),
                    job => job.map(Some),
                }
            }
            _ => zone.repeated_job(id, self.job_id(), &self.work()).await,
        }
    }

    /// Tries the zone's own hosts, then its children. A claim of the VM's id has its place tried first.
    async fn place(&self, record: &mut Record) -> Reply<Placing> {
        let Self { zone, caller, id, request } = self;
        let inherited = request.handover.as_ref().map(|it| it.inherited.clone()).unwrap_or_default();
        let placement_request =
            match check_is_whole(&request.spec).and_then(|()| zone.wish_for_vm(caller, &request.spec, &inherited)) {
                Ok(placement_request) => placement_request,
                Err(fault) => return Ok(Placing::Refused(fault)),
            };
        if zone.sites.iter().any(|site| site.has_surveyed(id)) {
            return Ok(Placing::Refused(Fault::new(Code::Conflict, format!("the id {id} belongs to another VM"))));
        }
        if let Err(fault) = zone.charge_new_vm(caller, id, &request.spec, &inherited).await {
            return Ok(Placing::Refused(fault));
        }
        let claim = zone.store.claim(id).await?;
        if claim.as_ref().is_some_and(|claim| claim.project != record.project) {
            return Ok(Placing::Refused(Fault::new(
                Code::Conflict,
                format!("another project has a claim with the id {id}"),
            )));
        }
        let is_claimed = |peer: &Peer| claim.as_ref().is_some_and(|claim| claim.spot == Spot::Child(peer.id.clone()));
        let (claimed, others): (Vec<_>, Vec<_>) =
            zone.candidates(caller, &placement_request.request).into_iter().partition(is_claimed);
        let mut refusals = Refusals::new(caller);
        for peer in claimed.into_iter().map(Some).chain([None]).chain(others.into_iter().map(Some)).collect::<Vec<_>>()
        {
            let is_child = peer.is_some();
            let placing = match peer.map(|peer| refusals.approach(peer)) {
                Some(Some(peer)) => self.offer(record, &placement_request, &peer, &mut refusals).await?,
                Some(None) => None,
                None => {
                    self.place_here(record, &placement_request, claim.as_ref().and_then(ClaimRow::host), &mut refusals)
                        .await?
                }
            };
            if let (Some(Placing::Accepted(_)), true, Some(claim)) = (&placing, is_child, &claim) {
                // It would expire by itself.
                zone.store.delete_claim(claim).await.ok();
            }
            if let Some(placing) = placing {
                return Ok(placing);
            }
        }
        Ok(Placing::Refused(refusals.refusal(zone, &placement_request)))
    }

    async fn place_here(
        &self,
        record: &Record,
        placement_request: &PlacementRequest,
        claimed: Option<&str>,
        refusals: &mut Refusals,
    ) -> Reply<Option<Placing>> {
        let (zone, seeker) = (self.zone.as_ref(), placement_request.seeker(self.id, &record.project));
        let mut candidates =
            Candidates::new(zone, placement_request, seeker, self.caller.is_limited, &self.request.spec, claimed)
                .await?;
        while let Some(candidate) = candidates.next(refusals).await? {
            if let Some(vm) = zone.stranger(candidate.namesake.as_ref()) {
                return Ok(Some(Placing::Refused(taken_on_site(zone, vm))));
            }
            let mut search = Search::new(zone, seeker, &candidate.request);
            let mut host_entry = match claimed.and_then(|host| zone.host_index.host_entry(host, &candidate.request)) {
                Some((host_entry, true)) if candidate.has(&host_entry) => Some(host_entry),
                _ => search.next(|host_entry| candidate.has(host_entry)).await?,
            };
            while let Some(chosen) = host_entry {
                match self.admit(record, placement_request, &candidate, &chosen).await? {
                    Err(Refusal::NoRoom) => {}
                    // Only a rival of its group leaves the row and the name as they were.
                    Err(Refusal::Overtaken) if seeker.barred_hosts(zone).await?.contains(&chosen.id) => {}
                    Err(Refusal::Overtaken) => return Ok(Some(Placing::Overtaken)),
                    admitted => return Ok(Some(Placing::Accepted(admitted?))),
                }
                host_entry = search.next(|host_entry| candidate.has(host_entry)).await?;
            }
            refusals.note_own(zone.explain_own(&candidate.request));
        }
        Ok(None)
    }

    async fn admit(
        &self,
        record: &Record,
        placement_request: &PlacementRequest,
        candidate: &Candidate<'_>,
        host_entry: &HostEntry,
    ) -> Reply<Stored<Job>> {
        let Self { zone, caller, id, request } = self;
        let resident = Resident {
            site: host_entry.traits.site.clone().unwrap_or_default(),
            identity: candidate.site.identity().into(),
            cluster_id: host_entry.traits.cluster.id.clone(),
            local_name: candidate.local_name.clone(),
            local_group: zone.local_group(&record.project, placement_request.anti_affinity.as_deref()).await?,
            host_needs: candidate.host_needs.clone(),
            template: request.spec.template.clone(),
            anti_affinity: placement_request.anti_affinity.clone(),
            is_provisional: request.provisional,
            owner: caller.owner.map(|owner| owner.to_string()),
            is_guarded: request.spec.delete_protected != Some(false),
            ..Resident::default()
        };
        let claim = ClaimRow {
            id: record.id.clone(),
            project: record.project.clone(),
            spot: host_entry.spot(),
            size: candidate.request.size,
            anti_affinity: placement_request.anti_affinity.clone(),
            expires_at: None,
            revision: 0,
        };
        let task = task(caller, id, self.job_id(), request.timeout, self.work())?;
        let record = Record { place: Place::Here(resident.into()), ..record.clone() };
        Ok(zone.store.admit(&record, &claim, &task, &zone.lease()).await.map(|()| {
            tracing::info!(vm = id, name = record.name, project = record.project, host = host_entry.id, "placed a VM");
            zone.launch(&task.vm, &task.id)
        }))
    }

    /// Offers the VM to one child. `None` means that the child certainly does not have it.
    async fn offer(
        &self,
        record: &mut Record,
        placement_request: &PlacementRequest,
        peer: &Peer,
        refusals: &mut Refusals,
    ) -> Reply<Option<Placing>> {
        let zone = self.zone;
        let route = Route {
            child: peer.id.clone(),
            link: peer.name.clone(),
            ticket: new_id(),
            job: self.job_id().into(),
            digest: self.work().digest(),
            stage: Stage::Sending,
        };
        record.place = Place::Below(route.clone());
        if !won(zone.store.save(record).await)? {
            return Ok(Some(Placing::Overtaken));
        }
        // From here on the link is not deleted unless that is forced.
        if !zone.store.has_link(&peer.id).await? {
            return Ok(None);
        }
        match self.send(record, &route, peer, false).await {
            Ok(job) => {
                zone.children.note_placed(&peer.id, placement_request.request.size);
                Ok(Some(Placing::Accepted(job)))
            }
            Err(fault) if fault.is_final && fault.code == Code::NameTaken => {
                Ok(Some(Placing::Refused(taken_below(peer, fault))))
            }
            Err(fault) if fault.is_final || fault.had_no_effect() => {
                refusals.note_refusal(zone, placement_request, peer, fault);
                Ok(None)
            }
            Err(fault) => Err(in_doubt(peer, fault)),
        }
    }

    /// A fault comes back as the child gave it.
    async fn send(&self, record: &Record, route: &Route, peer: &Peer, by_name: bool) -> Reply<Job> {
        let above = self.request.handover.as_ref().map(|it| it.inherited.clone()).unwrap_or_default();
        let handover =
            Handover { by_name, inherited: self.zone.settings.capabilities.over(&above), ..route.handover() };
        let request = VmRequest { handover: Some(handover), ..self.request.clone() };
        let job = peer.client.put_vm(&record.id, &request, self.caller.owner).await?;
        self.zone.set_stage(record, route, Stage::Working).await?;
        Ok(job.below(&peer.name))
    }

    /// Goes on with a VM that is in the index. `None` means that it has turned out to be gone, or the row has changed.
    async fn resume(&self, mut record: Record, by_name: bool) -> Reply<Option<Job>> {
        let Self { zone, caller, request, .. } = self;
        Box::pin(zone.charge_growth(caller, &record, &request.spec)).await?;
        let Place::Below(route) = record.place.clone() else { return self.resume_here(record, by_name).await };
        let peer = zone.peer_of(&caller.via, &record, &route).await?.serving(caller);
        if route.stage == Stage::Sending && !won(zone.store.save(&mut record).await)? {
            return Ok(None);
        }
        let record = zone.reserve_name(record, request.spec.name.as_deref()).await?;
        match self.send(&record, &route, &peer, by_name).await {
            Err(fault) if fault.is_final => won(zone.store.mark_deleted(&record).await).map(|_| None),
            sent => sent.map(Some).map_err(|fault| in_doubt(&peer, fault)),
        }
    }

    async fn resume_here(&self, record: Record, by_name: bool) -> Reply<Option<Job>> {
        let Self { zone, caller, request, .. } = self;
        match zone.repeated_job(&record.id, self.job_id(), &self.work()).await {
            Ok(None) => {}
            Err(fault) if by_name && fault.code == Code::Conflict => return Err(taken(&record.name, &record.id)),
            repeated => return repeated,
        }
        if zone.store.is_busy(&record.id).await? {
            return Err(Fault { vm: Some(record.id.as_str().into()), ..busy(&record.id) });
        }
        let home = zone.home(&record).await?;
        // A site refuses a second VM of one name, so the same site can be asked again.
        let is_unfinished = home.may_yet_appear()
            || match zone.look_at(&home).await {
                Err(fault) if fault.code == Code::Deleted => return Ok(None),
                found => found?.is_unfinished(),
            };
        // A caller that confirms keeps a state. It must not take up a VM that another state has confirmed.
        let is_open = home.resident.is_provisional || (is_unfinished && !request.provisional);
        if by_name && !(is_open && home.resident.template == request.spec.template) {
            return Err(taken(&record.name, &record.id));
        }
        // Also by id: a parent may have sent it down for a second state before the first one's request arrived.
        if by_name || caller.owner.is_some() {
            let mut maker = home.resident.maker();
            // The guard is checked below, by what the spec asks.
            maker.iter_mut().for_each(|maker| maker.protects = false);
            check_resumption(Argument::Name, &record.id, maker, caller.owner)?;
        }
        if by_name {
            let wanted = zone.owner(request.spec.delete_protected != Some(false));
            check_resumption(Argument::Name, &record.id, Some(zone.owner(home.resident.is_guarded)), Some(wanted))?;
        }
        let record = zone.reserve_name(record, request.spec.name.as_deref()).await?;
        zone.submit(task(caller, &record.id, self.job_id(), request.timeout, self.work())?).await.map(Some)
    }
}

/// This zone has written a row by now, so it must not answer in a way that tells its own parent that it did nothing.
fn in_doubt(peer: &Peer, fault: Fault) -> Fault {
    let fault = peer.relay(fault);
    if fault.had_no_effect() { Fault { code: Code::Unavailable, ..fault } } else { fault }
}

fn check_is_whole(spec: &VmSpec) -> Reply<()> {
    let has_template = spec.template.as_ref().is_some_and(|template| *template != Reference::default());
    if spec.name.as_ref().is_none_or(String::is_empty) || !has_template {
        return Err(Failure::from(Problem::new(Argument::Name, "a new VM needs a name and a template", "")).into());
    }
    Ok(check_host_devices(spec, None).map_err(Failure::from)?)
}
