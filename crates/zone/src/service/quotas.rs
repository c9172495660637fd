//! Holds each project to its quota, over everything that is asked through this zone.
//!
//! Invariant: a VM is charged before it is made or grows, and its charge is lowered only after it was seen smaller.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use glebe_placement::{Capabilities, Resources, Standing, Verdict};
use glebe_vm::{Failure, Footprint, VmSpec};
use parking_lot::Mutex;

use super::request::resources;
use super::room::usage;
use super::{Caller, Zone};
use crate::api::{Code, Demand, Fault, Paging, Quota, QuotaView, Reply, SnapshotQuery, VmQuery, check_word};
use crate::store::{Charge, ClaimRow, Record, Refusal, Stored, after, now};

/// Longer than a request takes to store its job.
const HOLD: Duration = Duration::from_secs(90);

/// The projects that have a quota. The others' requests cost the store nothing.
#[derive(Default)]
pub(super) struct Quotas(Mutex<HashSet<String>>);

fn charge(project: &str, id: &str, size: Resources, held_until: i64) -> Charge {
    Charge { project: project.into(), id: id.into(), cpus: size.cpus, memory: size.memory, held_until }
}

impl Zone {
    pub(super) async fn reload_quotas(&self) -> Stored<()> {
        *self.quotas.0.lock() = self.store.quotas().await?.into_iter().map(|(project, _)| project).collect();
        Ok(())
    }

    pub(super) fn has_quota(&self, project: &str) -> bool {
        self.quotas.0.lock().contains(project)
    }

    pub async fn quotas(&self, caller: &Caller) -> Reply<Vec<QuotaView>> {
        let mut views = Vec::new();
        for (project, quota) in self.store.quotas().await?.into_iter().filter(|(project, _)| caller.sees(project)) {
            self.recount(caller, &project).await?;
            views.push(QuotaView { used: self.store.used(&project).await?, project, quota });
        }
        Ok(views)
    }

    pub async fn put_quota(&self, caller: &Caller, project: String, quota: Quota) -> Reply<QuotaView> {
        check_word("a project", &project)?;
        self.store.put_quota(&project, quota).await?;
        self.reload_ledger().await?;
        self.recount(caller, &project).await?;
        Ok(QuotaView { used: self.store.used(&project).await?, project, quota })
    }

    pub async fn delete_quota(&self, project: &str) -> Reply<()> {
        match self.store.delete_quota(project).await {
            Err(Refusal::Overtaken) => Err(Fault::new(Code::Unknown, format!("the project `{project}` has no quota"))),
            deleted => Ok(deleted.and(self.reload_ledger().await)?),
        }
    }

    /// Makes the project's charges say what its VMs really have.
    async fn recount(&self, caller: &Caller, project: &str) -> Reply<()> {
        self.store.prune_charges(project).await?;
        let charges: HashMap<_, _> =
            self.store.charges(project).await?.into_iter().map(|it| (it.id.clone(), it)).collect();
        let (caller, mut paging) =
            (&Caller { project: Some(project.into()), way: None, ..caller.clone() }, Paging::default());
        loop {
            let page = Box::pin(self.vms(caller, &VmQuery::default(), &paging)).await?;
            for vm in page.items {
                let earlier = charges.get(&vm.id);
                let listed =
                    vm.summary.map(|it| (u64::from(it.hardware.cpus()), it.hardware.memory.0, it.reboot_required));
                if earlier.is_some_and(|it| {
                    it.held_until > now() || listed.is_none_or(|now| now == (it.cpus, it.memory, false))
                }) {
                    continue;
                }
                let size = match listed {
                    Some((cpus, memory, false)) if earlier.is_none() => Resources { cpus, memory, disk: 0 },
                    _ => match self.present_size(caller, &vm.id, &VmSpec::default()).await {
                        Some((size, is_settled)) if is_settled || earlier.is_none() => size,
                        _ if earlier.is_none() => Resources::default(),
                        _ => continue,
                    },
                };
                let earlier_size =
                    earlier.map(|it| Resources { cpus: it.cpus, memory: it.memory, disk: 0 }).unwrap_or_default();
                // A snapshot can bring the earlier size back.
                let is_reversible = !size.covers(earlier_size)
                    && !self.snapshots(caller, &vm.id, &SnapshotQuery::default()).await.is_ok_and(|all| all.is_empty());
                let size = if is_reversible { size.zip(earlier_size, u64::max) } else { size };
                self.store.correct_charge(earlier, &charge(project, &vm.id, size, 0)).await?;
            }
            if page.next.is_none() {
                return Ok(());
            }
            paging.after = page.next;
        }
    }

    /// The most that the VM takes on its way to `spec`, and whether nothing is at work on it.
    async fn present_size(&self, caller: &Caller, id: &str, spec: &VmSpec) -> Option<(Resources, bool)> {
        let view = Box::pin(self.vm(caller, id)).await.ok()?;
        Some((
            usage(&view.vm).zip(resources(Footprint::after(&view.vm, spec)), u64::max),
            !view.is_busy && !view.vm.is_unfinished(),
        ))
    }

    /// Why the quota does not allow `charge`. A refusal rests on a fresh count.
    async fn try_charge(&self, caller: &Caller, charge: &Charge, is_rehearsal: bool) -> Reply<Option<String>> {
        if !self.store.lacks_charges(&charge.project).await? && self.store.charge(charge, is_rehearsal).await?.is_none()
        {
            return Ok(None);
        }
        self.recount(caller, &charge.project).await?;
        Ok(self.store.charge(charge, is_rehearsal).await?)
    }

    /// Counts `size` for the id, and for `life` even without a VM.
    pub(super) async fn charge(
        &self,
        caller: &Caller,
        project: &str,
        id: &str,
        size: Resources,
        life: Duration,
    ) -> Reply<()> {
        if !self.has_quota(project) {
            return Ok(());
        }
        let Some(reason) = self.try_charge(caller, &charge(project, id, size, after(life)), false).await? else {
            return Ok(());
        };
        let fault = Fault::new(Code::NoRoom, &reason).with_hint("`glebe zone quota list` shows what the project has.");
        Err(Fault { verdicts: vec![Verdict::here(Standing::Full, reason)], ..fault })
    }

    /// A VM's size depends on its template, which only a site knows.
    pub(super) async fn charge_new_vm(
        &self,
        caller: &Caller,
        id: &str,
        spec: &VmSpec,
        inherited: &Capabilities,
    ) -> Reply<()> {
        if !self.has_quota(caller.home()) {
            return Ok(());
        }
        let demand = Demand { vm: Some(spec.clone()), inherited: inherited.clone(), ..Demand::default() };
        let selection = Box::pin(self.select_place(caller, demand)).await?;
        let size = match selection.size {
            Some(size) => size,
            // Its own claim may hold the last room, or the zone that it would go to is an older one.
            None if spec.hardware.memory.is_some() => resources(Footprint::at_least(spec)),
            None if !selection.problems.is_empty() => return Err(Failure::Rejected(selection.problems).into()),
            None => {
                let message = "no zone tells its size, which its project's quota needs. Give it `memory`, or make room";
                return Err(Fault { verdicts: selection.verdicts, ..Fault::new(Code::NoRoom, message) });
            }
        };
        self.charge(caller, caller.home(), id, size, HOLD).await
    }

    pub(super) async fn charge_growth(&self, caller: &Caller, record: &Record, spec: &VmSpec) -> Reply<()> {
        let hardware = &spec.hardware;
        let is_sized = hardware.memory.is_some() || [hardware.sockets, hardware.cores, hardware.threads] != [None; 3];
        if !is_sized || !self.has_quota(&record.project) {
            return Ok(());
        }
        let wanted =
            self.present_size(caller, &record.id, spec).await.map_or(resources(Footprint::at_least(spec)), |it| it.0);
        let earlier = self.store.charges(&record.project).await?.into_iter().find(|it| it.id == record.id);
        let earlier = earlier.map(|it| Resources { cpus: it.cpus, memory: it.memory, disk: 0 }).unwrap_or_default();
        if earlier.covers(Resources { disk: 0, ..wanted }) {
            return Ok(());
        }
        self.charge(caller, &record.project, &record.id, wanted.zip(earlier, u64::max), HOLD).await
    }

    /// An adopted VM counts, whatever the quota says.
    pub(super) async fn charge_fact(&self, project: &str, id: &str, size: Resources) -> Stored<()> {
        if self.has_quota(project) {
            self.store.correct_charge(None, &charge(project, id, size, 0)).await
        } else {
            Ok(())
        }
    }

    /// From now on the id counts only while it has a VM. Should that not be written, its charge lapses by itself.
    pub(super) async fn end_charging(&self, project: &str, id: &str) {
        if self.has_quota(project)
            && matches!(self.store.claim(id).await, Ok(None | Some(ClaimRow { expires_at: None, .. })))
        {
            self.store.release_charge(project, id).await.ok();
        }
    }

    /// Why the quota would refuse what a selection asks about.
    pub(super) async fn rehearse_charge(
        &self,
        caller: &Caller,
        demand: &Demand,
        size: Resources,
    ) -> Reply<Option<String>> {
        if !self.has_quota(caller.home()) {
            return Ok(None);
        }
        // The caller may be about to replace a namesake.
        let name = demand.vm.as_ref().and_then(|spec| spec.name.as_deref()).unwrap_or_default();
        let id =
            self.store.vms_named(Some(caller.home()), name).await?.pop().map(|record| record.id).unwrap_or_default();
        self.try_charge(caller, &charge(caller.home(), &id, size, after(HOLD)), true).await
    }
}
