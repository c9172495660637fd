//! Keeps the index true: which VMs a child really has.
//!
//! Invariant: a row is marked as deleted only on its child's word that the VM is gone, and only if the row is as it was when the
//! child was asked.

use super::children::Peer;
use super::residents::{busy, deleted};
use super::{Caller, ROUNDS, Zone};
use crate::api::{Code, Fault, Handover, Holding, Reply};
use crate::store::{Place, Record, Refusal, Route, Stage};

pub(super) fn unknown(zone: &Zone, id: &str) -> Fault {
    Fault::new(
        Code::Unknown,
        format!("zone `{}` has no record of a VM {id} that this token may see", zone.settings.name),
    )
}

impl Route {
    pub(super) fn handover(&self) -> Handover {
        Handover { ticket: self.ticket.clone(), was_accepted: self.stage != Stage::Sending, ..Handover::default() }
    }
}

impl Zone {
    /// The row of a VM that the caller may see, be it live or gone.
    pub(super) async fn record(&self, caller: &Caller, id: &str) -> Reply<Record> {
        self.store.vm(id).await?.filter(|record| caller.sees(&record.project)).ok_or_else(|| unknown(self, id))
    }

    pub(super) async fn live_record(&self, caller: &Caller, id: &str) -> Reply<Record> {
        Some(self.record(caller, id).await?).filter(Record::is_live).ok_or_else(|| deleted(id))
    }

    /// The same, but `None` for a VM that the caller may look for among those that the zone does not manage.
    pub(super) async fn indexed(&self, caller: &Caller, id: &str) -> Reply<Option<Record>> {
        if !caller.sees_estate() {
            return self.live_record(caller, id).await.map(Some);
        }
        let is_meant = |record: &Record| match &caller.way {
            Some(way) => way.is_empty() && matches!(record.place, Place::Here(_)),
            None => record.is_live(),
        };
        Ok(self.store.vm(id).await?.filter(is_meant))
    }

    pub(super) async fn peer_of(&self, via: &[String], record: &Record, route: &Route) -> Reply<Peer> {
        self.peer(&route.child, &route.link, via, Some(&record.project)).await
    }

    /// What a child's fault about a VM means here.
    pub(super) async fn heed(&self, record: &Record, route: &Route, peer: &Peer, fault: Fault) -> Fault {
        match fault.code {
            // The request that makes it may still be on its way.
            Code::Deleted | Code::Unknown if route.stage == Stage::Sending => busy(&record.id),
            Code::Deleted => self.store.mark_deleted(record).await.map_or_else(Fault::from, |()| deleted(&record.id)),
            _ => peer.relay(fault),
        }
    }

    pub(super) async fn set_stage(&self, record: &Record, route: &Route, stage: Stage) -> Reply<()> {
        let edit = |record: &mut Record| match &mut record.place {
            Place::Below(now) if now.ticket == route.ticket => std::mem::replace(&mut now.stage, stage) != stage,
            _ => false,
        };
        Ok(self.store.amend(&record.id, edit).await.map(drop)?)
    }

    /// Asks the child whether it has the VM, and writes the answer down. One that it lacks, it will never make.
    pub(super) async fn settle(&self, via: &[String], record: &Record, route: &Route) -> Reply<Holding> {
        let peer = self.peer_of(via, record, route).await?;
        let holding = peer.client.withdraw(&record.id, &route.handover()).await.map_err(|fault| peer.relay(fault))?;
        match holding {
            Holding { is_held: false, .. } => self.store.mark_deleted(record).await?,
            Holding { is_busy: true, .. } => self.set_stage(record, route, Stage::Working).await?,
            Holding { .. } => self.set_stage(record, route, Stage::Settled).await?,
        }
        Ok(holding)
    }

    /// The child's side of [`Self::settle`].
    pub async fn withdraw(&self, caller: &Caller, id: &str, handover: &Handover) -> Reply<Holding> {
        const ABSENT: Holding = Holding { is_held: false, is_busy: false };
        for _ in 0..ROUNDS {
            let found = self.store.vm(id).await?;
            if handover.was_accepted && found.as_ref().is_none_or(|record| !caller.sees(&record.project)) {
                return Err(unknown(self, id));
            }
            let mut record = found.unwrap_or_else(|| Record::unheard_of(id, caller.home()));
            let is_that_vm = record.ticket.as_ref() == Some(&handover.ticket) && caller.sees(&record.project);
            match &record.place {
                // Another VM has the id, so the request is refused now. It must also be when that VM is gone.
                Place::Here(_) | Place::Below(_) if !is_that_vm => record.spend(&handover.ticket),
                Place::Here(_) => return Ok(Holding { is_held: true, is_busy: self.store.is_busy(id).await? }),
                Place::Below(route) => match self.settle(&caller.via, &record, route).await? {
                    holding if holding.is_held => return Ok(holding),
                    _ => continue,
                },
                Place::Gone(_) if record.spent.contains(&handover.ticket) => return Ok(ABSENT),
                Place::Gone(_) => record.spend(&handover.ticket),
            }
            match self.store.save(&mut record).await {
                Err(Refusal::Overtaken) => {}
                saved => return Ok(saved.map(|()| ABSENT)?),
            }
        }
        Err(Fault::contended())
    }

    /// Gives up a VM that cannot be reached.
    pub async fn forget(&self, caller: &Caller, id: &str) -> Reply<()> {
        let record = self.live_record(caller, id).await?;
        if self.store.is_busy(id).await? {
            return Err(busy(id));
        }
        match self.vm(caller, id).await {
            Ok(view) => {
                let message = format!("`{}` can be reached, so it is not lost", view.vm.name);
                return Err(Fault::new(Code::Conflict, message)
                    .with_hint("Delete it with Terraform, or with `DELETE /v1/vms/ID`."));
            }
            Err(fault) if fault.code == Code::Deleted => return Ok(()),
            Err(_) => {}
        }
        tracing::warn!(vm = id, name = record.name, token = caller.token.name, "forgetting a VM");
        Ok(self.store.mark_deleted(&record).await?)
    }
}
