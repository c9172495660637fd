//! Takes a VM that exists into the zone. Nothing is written to its site.
//!
//! Invariant: the zone that has the site writes first, and each parent after it. So a request that is cut short leaves the
//! VM as one that a zone below manages, and is simply repeated.

use glebe_placement::Resources;
use glebe_vm::{Site, Vm};

use super::children::Peer;
use super::host_index::{HostEntry, host_id};
use super::residents::OwnSite;
use super::room::usage;
use super::unique_names::{check_name, taken};
use super::{Caller, Zone, new_id};
use crate::api::{Adopted, Code, Fault, Reply, check_word};
use crate::store::{ClaimRow, Place, Record, Resident, Route, Spot, Stage};

fn conflict(message: String) -> Fault {
    Fault::new(Code::Conflict, message)
}

fn name_in_use(holder: &Record) -> Fault {
    taken(&holder.name, &holder.id).with_hint("Rename one of them, or adopt it into another project.")
}

impl Zone {
    pub async fn adopt(&self, caller: &Caller, id: &str, known_as: Option<Adopted>) -> Reply<Adopted> {
        caller.check_is_unlimited("adopt VMs")?;
        let earlier = self.store.vm(id).await?;
        if let Some(record) = earlier.as_ref().filter(|record| record.is_live()) {
            return self.hand_up(caller, record).await;
        }
        let view = self.unmanaged_vm(&Caller { project: None, ..caller.clone() }, id).await?;
        let way = view.vm.location.as_ref().map(|location| location.zone.clone());
        let earlier = earlier.unwrap_or_else(|| Record::unheard_of(id, ""));
        let mut record = Record { project: caller.home().into(), ticket: None, ..earlier };
        // It keeps the id that its parent and its owner's state have, unless this zone still knows that id.
        if let Some(Adopted { id, ticket, .. }) = known_as {
            check_word("an id", &id).and(check_word("a ticket", &ticket))?;
            if self.store.vm(&id).await?.is_none() {
                record = Record { ticket: Some(ticket), ..Record::unheard_of(&id, caller.home()) };
            }
        }
        let record = match self.toward(&Caller { way, project: Some(caller.home().into()), ..caller.clone() }).await? {
            Some(peer) => self.adopt_below(record, peer, id, &view.vm.name).await?,
            None => {
                let (own, vm) = self.on_own_site(id).await?;
                self.adopt_here(record, own, &vm).await?
            }
        };
        self.charge_fact(&record.project, &record.id, usage(&view.vm)).await?;
        tracing::info!(
            vm = record.id,
            name = record.name,
            project = record.project,
            token = caller.token.name,
            "adopted a VM"
        );
        self.hand_up(caller, &record).await
    }

    /// `listed_as` and `local_name` are the id and the name that the child shows.
    async fn adopt_below(&self, record: Record, peer: Peer, listed_as: &str, local_name: &str) -> Reply<Record> {
        let name = self.naming(&record.project).public_name(local_name);
        // Asked here first, so that the child does not take in what its parent cannot.
        let known_as = match self.store.vms_named(Some(&record.project), name).await?.pop() {
            Some(Record { id, name, place: Place::Below(route), .. }) if route.child == peer.id => {
                Some(Adopted { id, name, ticket: route.ticket })
            }
            Some(holder) => return Err(name_in_use(&holder)),
            None => {
                (record.id != listed_as).then(|| Adopted { id: record.id.clone(), name: name.into(), ticket: new_id() })
            }
        };
        let Adopted { id, name, ticket } =
            peer.client.adopt(listed_as, known_as).await.map_err(|fault| peer.relay(fault))?;
        if let Some(known) = self.store.vm(&id).await?.filter(Record::is_live) {
            return Ok(known);
        }
        let (job, digest) = Default::default();
        let route = Route { child: peer.id, link: peer.name, ticket, job, digest, stage: Stage::Settled };
        let revision = if id == record.id { record.revision } else { 0 };
        let mut record = Record { id, name, place: Place::Below(route), revision, ..record };
        self.check_is_free(&record, &record.name).await?;
        Ok(self.store.save(&mut record).await.map(|()| record)?)
    }

    /// The reply for a VM that the index has. A parent must be able to name it with a ticket.
    async fn hand_up(&self, caller: &Caller, record: &Record) -> Reply<Adopted> {
        if record.project != caller.home() {
            let message = format!("zone `{}` has it in the project `{}` already", self.settings.name, record.project);
            return Err(conflict(message).with_hint("Adopt it into that project."));
        }
        let fresh = new_id();
        let give = |record: &mut Record| {
            !caller.via.is_empty() && record.ticket.is_none() && record.ticket.replace(fresh.clone()).is_none()
        };
        let ticket = self.store.amend(&record.id, give).await?.and_then(|record| record.ticket);
        Ok(Adopted { id: record.id.clone(), name: record.name.clone(), ticket: ticket.unwrap_or_default() })
    }

    async fn adopt_here(&self, record: Record, own: &OwnSite, vm: &Vm) -> Reply<Record> {
        if vm.is_unfinished() {
            return Err(conflict(format!("the creation of `{}` is not finished", vm.name))
                .with_hint("Apply the state that began it."));
        }
        if let Some(known) = self.store.vm_with_local_id(&vm.id).await? {
            return Ok(known);
        }
        // The zone may have begun it, under another id.
        if let Some(mut made) = self.store.vm_called(&vm.name).await?
            && let Some(resident) = made.resident().filter(|it| it.site == own.name() && it.is_unrecorded())
        {
            (resident.local_id, resident.was_interrupted) = (Some(vm.id.clone()), false);
            if made.project == record.project {
                self.store.save(&mut made).await?;
            }
            return Ok(made);
        }
        let name = self.naming(&record.project).public_name(&vm.name).to_owned();
        check_name(Some(&name))?;
        if let Some(holder) = self.store.vms_named(Some(&record.project), &name).await?.pop() {
            return Err(name_in_use(&holder));
        }
        let resident = Resident {
            site: own.name().into(),
            identity: own.connected().await?.identity().into(),
            cluster_id: vm.cluster.id.clone(),
            local_name: vm.name.clone(),
            local_id: Some(vm.id.clone()),
            is_guarded: true,
            is_adopted: true,
            ..Resident::default()
        };
        let claim = ClaimRow {
            id: record.id.clone(),
            project: record.project.clone(),
            spot: self.spot_for(own, vm).await?,
            size: Resources { disk: 0, ..usage(vm) },
            anti_affinity: None,
            expires_at: None,
            revision: 0,
        };
        let record = Record { name, place: Place::Here(resident.into()), ..record };
        self.store.adopt(&record, &claim).await?;
        self.note_volumes(&self.home(&record).await?, vm).await?;
        Ok(record)
    }

    /// Its host, or for a VM that is stopped the emptiest of its cluster.
    async fn spot_for(&self, own: &OwnSite, vm: &Vm) -> Reply<Spot> {
        if let Some(id) = vm.host.as_ref().map(|host| host_id(Some(own.name()), &host.name))
            && let Some(pool) = self.store.pool_of(&id).await?
        {
            return Ok(Spot::Host { id, pool });
        }
        self.reload_ledger().await?;
        let is_near = |entry: &HostEntry| {
            entry.traits.site.as_deref() == Some(own.name()) && entry.traits.cluster.id == vm.cluster.id
        };
        let emptiest = self.host_index.peek(&Default::default(), is_near).map(|entry| entry.spot());
        emptiest.ok_or_else(|| conflict(format!("no host of its cluster `{}` is up", vm.cluster.name)))
    }
}
