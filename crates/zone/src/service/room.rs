//! Keeps a VM's claim in step with the VM: larger before it grows, and smaller only after it has shrunk.

use glebe_placement::{Request, Resources};
use glebe_vm::{Argument, Failure, Footprint, Outcome, Problem, Vm, VmSpec};

use super::host_index::{HostEntry, Search, Seeker, host_id, host_name};
use super::request::resources;
use super::residents::Home;
use super::work::Worker;
use super::{ROUNDS, Zone};
use crate::api::{Code, Fault, Reply};
use crate::store::{ClaimRow, Refusal, Spot, Stored};

/// What `vm` takes now or at its next boot, whichever is more.
pub(super) fn usage(vm: &Vm) -> Resources {
    let now = Resources { cpus: vm.hardware.cpus().into(), memory: vm.hardware.memory.0, disk: 0 };
    now.zip(resources(Footprint::after(vm, &VmSpec::default())), u64::max)
}

impl Zone {
    /// A host for the claim of a VM that runs nowhere, if that claim is not in the VM's cluster.
    pub(super) fn way_home(&self, site: &str, claim: &ClaimRow, cluster_id: &str) -> Option<Spot> {
        let (any, is_home) = (Request::default(), |host_entry: &HostEntry| {
            host_entry.traits.site.as_deref() == Some(site) && host_entry.traits.cluster.id == cluster_id
        });
        self.host_index.host_entry(claim.host()?, &any).filter(|(host_entry, _)| !is_home(host_entry))?;
        self.host_index.peek(&any, is_home).map(|host_entry| host_entry.spot())
    }

    /// Corrects the VM's claim by how the VM is, and returns it. Its disk stays claimed until a survey has counted it.
    pub(super) async fn record_usage(&self, home: &Home<'_>, vm: &Vm) -> Stored<ClaimRow> {
        let mut spot = None;
        if let Some(id) = vm.host.as_ref().map(|host| host_id(Some(&home.resident.site), &host.name)) {
            spot = self.store.pool_of(&id).await?.map(|pool| Spot::Host { id, pool });
        }
        for _ in 0..ROUNDS {
            let claim = self.store.claim(&home.record.id).await?.ok_or(Refusal::Overtaken)?;
            // A half-made VM may not have its size yet.
            let floor = if vm.is_unfinished() {
                claim.size
            } else {
                Resources { disk: claim.size.disk, ..Resources::default() }
            };
            let spot = spot.clone().or_else(|| self.way_home(&home.resident.site, &claim, &vm.cluster.id));
            match self.correct(claim, spot, usage(vm).zip(floor, u64::max)).await {
                Err(Refusal::Overtaken) => {}
                corrected => return corrected,
            }
        }
        Err(Refusal::Overtaken)
    }
}

impl Worker<'_> {
    /// Claims what `vm` needs beyond what it has in order to match `spec`, which is as its site takes it.
    pub async fn make_room(&self, vm: &Vm, spec: &VmSpec) -> Outcome<()> {
        let wanted = resources(Footprint::after(vm, spec));
        let mut outcome = Err(Fault::contended());
        for _ in 0..ROUNDS {
            outcome = self.try_for_room(vm, spec, wanted).await;
            if !outcome.as_ref().is_err_and(|fault| fault.code == Code::Busy) {
                break;
            }
        }
        outcome.map_err(|fault| match fault.code {
            Code::NoRoom => {
                let (have, hint) =
                    (usage(vm), "Ask for less, or make room there. A placed VM never moves to another zone.");
                let grown = [
                    (spec.cluster.as_ref().is_some_and(|to| !to.matches(&vm.cluster)), Argument::Cluster),
                    (wanted.memory > have.memory, Argument::Memory),
                    (wanted.cpus > have.cpus, Argument::CpuSockets),
                ];
                let argument = grown.into_iter().find(|(has_grown, _)| *has_grown).map_or(Argument::Name, |(_, it)| it);
                Problem::new(argument, fault.message, hint).into()
            }
            _ => Failure::during("claiming room for it")(fault.into()),
        })
    }

    async fn try_for_room(&self, vm: &Vm, spec: &VmSpec, wanted: Resources) -> Reply<()> {
        let (zone, site) = (self.zone, Some(self.home.resident.site.as_str()));
        let held = zone.record_usage(&self.home, vm).await?;
        let mut claim = ClaimRow { size: held.size.zip(wanted, u64::max), ..held.clone() };
        let new_cluster = spec.cluster.as_ref().filter(|to| !to.matches(&vm.cluster));
        let request = Request { size: claim.size, strategy: zone.settings.strategy, ..Request::default() };
        let host = held.host().unwrap_or_default();
        if new_cluster.is_none() {
            let outgrows_host = zone.host_index.host_entry(host, &request).is_some_and(|(_, suits)| !suits);
            let written = if claim.size == held.size {
                Ok(())
            } else if outgrows_host && !held.size.covers(Resources { disk: 0, ..wanted }) {
                Err(Refusal::NoRoom)
            } else {
                zone.store.change_claim(&mut claim, false).await
            };
            match written {
                Err(Refusal::NoRoom) if vm.status.has_guest() => {
                    return Err(Fault::new(
                        Code::NoRoom,
                        format!("its host `{}` has no room for {wanted}", host_name(host)),
                    ));
                }
                Err(Refusal::NoRoom) => {}
                written => return Ok(written?),
            }
        }
        // A VM that is stopped, or will be, can start on any host of its cluster.
        let is_near = |host_entry: &HostEntry| {
            let cluster = &host_entry.traits.cluster;
            host_entry.traits.site.as_deref() == site
                && new_cluster.map_or(cluster.id == vm.cluster.id, |to| to.matches(cluster))
        };
        let seeker = Seeker { id: &held.id, project: &held.project, anti_affinity: held.anti_affinity.as_deref() };
        let mut search = Search::new(zone, seeker, &request);
        while let Some(host_entry) = search.next(is_near).await? {
            claim.spot = host_entry.spot();
            match zone.store.change_claim(&mut claim, false).await {
                Err(Refusal::NoRoom) => {}
                written => return Ok(written?),
            }
        }
        let cluster = new_cluster.map_or_else(|| vm.cluster.name.clone(), ToString::to_string);
        Err(Fault::new(Code::NoRoom, format!("no host of cluster `{cluster}` has room for {wanted}")))
    }
}
