//! Finds the VMs that are on the zone's own sites.
//!
//! Invariant: a VM counts as gone only on the word of the very site that it was on, and of the zone's other sites.

use std::sync::Arc;

use glebe_core::{Error, ErrorKind, Owner, Result, Run};
use glebe_vm::plan::Namesake;
use glebe_vm::{Filter, LocalSite, Site, Summary, Vm};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::name_mapping::NameMapping;
use super::{Zone, reading};
use crate::api::{Code, Fault, Reply};
use crate::settings::SiteSource;
use crate::store::{Place, Record, Resident, now};

pub(super) struct OwnSite {
    source: SiteSource,
    site: OnceCell<LocalSite>,
    /// Why the last survey failed, if it did.
    pub trouble: Mutex<Option<String>>,
    /// The same for the last sampling.
    pub sampling_trouble: Mutex<Option<String>>,
    /// For the pages that follow a first.
    pub listed: Mutex<Option<Listing>>,
    /// Every VM that the last survey found, unless none has succeeded yet.
    pub surveyed: Mutex<Option<Arc<Vec<Summary>>>>,
}

/// Until when a listing counts, for which tags it was made, and what the site listed.
pub(super) type Listing = (Instant, Vec<String>, Arc<Vec<Summary>>);

impl OwnSite {
    pub fn new(source: SiteSource) -> Self {
        let (site, trouble, sampling_trouble, listed, surveyed) = Default::default();
        Self { source, site, trouble, sampling_trouble, listed, surveyed }
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// A slow site is not waited for at the zone's start.
    pub fn awaits_first_survey(&self) -> bool {
        self.surveyed.lock().is_none() && self.trouble.lock().is_none()
    }

    pub fn has_surveyed(&self, id: &str) -> bool {
        self.surveyed.lock().iter().any(|vms| vms.iter().any(|vm| vm.id == id))
    }

    pub async fn connected(&self) -> Result<&LocalSite> {
        self.site.get_or_try_init(|| (self.source.connect)(reading())).await
    }

    pub async fn close(&self) {
        if let Some(site) = self.site.get() {
            site.close().await;
        }
    }
}

/// One VM of the index, and the site that has it.
pub(super) struct Home<'a> {
    pub site: &'a LocalSite,
    pub naming: NameMapping<'a>,
    pub record: &'a Record,
    pub resident: &'a Resident,
    pub owner: Owner,
}

impl Home<'_> {
    /// The VM as its site shows it. `None` means that the site certainly has none.
    pub async fn locate(&self, run: &Run) -> Result<Option<Vm>> {
        if let Some(id) = &self.resident.local_id {
            return match self.site.get(run, id).await? {
                None => self.site.confirm_absence(run).await.map(|()| None),
                found => Ok(found),
            };
        }
        for namesake in self.namesakes(run).await? {
            let found = self.site.get(run, &namesake.id).await?;
            let found = found.filter(|vm| vm.owner.is_none_or(|owner| owner.is(self.owner)));
            if let Some(vm) = found.filter(|vm| vm.is_unfinished() && vm.cluster.id == self.resident.cluster_id) {
                return Ok(Some(vm));
            }
        }
        Ok(None)
    }

    pub async fn namesakes(&self, run: &Run) -> Result<Vec<Summary>> {
        let filter = Filter { name: Some(self.resident.local_name.clone()), is_rough: true, ..Filter::default() };
        self.site.list(run, &filter).await
    }

    /// Whether a request to make it may still take effect, so that not finding it proves nothing.
    pub fn may_yet_appear(&self) -> bool {
        self.resident.local_id.is_none() && now() < self.resident.in_doubt_until
    }

    pub fn outward(&self, vm: Vm) -> Vm {
        self.naming.vm_outward(vm, &self.record.id, self.site.rules().platform)
    }
}

pub(super) fn deleted(id: &str) -> Fault {
    Fault::new(Code::Deleted, format!("the VM {id} no longer exists"))
}

pub(super) fn in_doubt(id: &str) -> Fault {
    Fault::unavailable(format!("its site did not answer the request to make the VM {id}, and may yet do so"))
        .with_hint("Create it again, which makes no second one, or wait five minutes.")
}

pub(super) fn unrecorded(record: &Record) -> Fault {
    let (id, name) = (&record.id, &record.name);
    Fault::new(Code::Failed, format!("the creation of the VM {id} was cut short, and may have been finished without a record"))
        .with_hint(format!(
            "If its site has the VM, take it in with `glebe zone adopt --project {}`, which gives `{name}` its id again. If not, run `glebe zone forget {id}`.",
            record.project
        ))
}

pub(super) fn busy(id: &str) -> Fault {
    Fault::new(Code::Busy, format!("a job is at work on the VM {id}")).with_hint("Try again when it has ended.")
}

impl Resident {
    /// Whether it may exist, finished, although the index does not know its id.
    pub(super) fn is_unrecorded(&self) -> bool {
        self.was_interrupted && self.local_id.is_none()
    }
}

impl Zone {
    pub(super) fn naming<'a>(&'a self, project: &'a str) -> NameMapping<'a> {
        NameMapping { mappings: &self.settings.mappings, project, own_names: [None; 2] }
    }

    pub(super) fn naming_of<'a>(&'a self, record: &'a Record, resident: &'a Resident) -> NameMapping<'a> {
        let next = resident.next_names.as_ref().map(|(public, local)| (public.as_str(), local.as_str()));
        NameMapping { own_names: [Some((&record.name, &resident.local_name)), next], ..self.naming(&record.project) }
    }

    /// The zone, as the marks on its VMs name it.
    pub(super) fn owner(&self, protects: bool) -> Owner {
        Owner::new(self.id(), protects)
    }

    /// A namesake on a site that the zone did not begin, and so does not take up.
    pub(super) fn stranger<'a>(&self, namesake: Option<&'a Namesake>) -> Option<&'a Vm> {
        match namesake? {
            Namesake::Resumable(vm) if vm.owner.is_some_and(|owner| owner.is(self.owner(true))) => None,
            other => Some(other.vm()),
        }
    }

    /// Asks the other sites for a VM that its own lacks, and records where it has migrated to.
    pub(super) async fn follow(&self, home: &Home<'_>) -> Result<Option<Vm>> {
        let Some(id) = &home.resident.local_id else { return Ok(None) };
        for other in self.sites.iter().filter(|other| other.name() != home.resident.site) {
            let site = other.connected().await.map_err(|error| error.with_kind(ErrorKind::Unreachable))?;
            let Some(vm) = site.get(&reading(), id).await? else { continue };
            for have in &vm.disks {
                self.store.move_volume(&have.disk.id, &home.resident.site, other.name()).await?;
            }
            let relocate = |resident: &mut Resident| {
                (resident.site, resident.identity) = (other.name().into(), site.identity().into());
                resident.cluster_id.clone_from(&vm.cluster.id);
            };
            self.store.amend(&home.record.id, |record| record.resident().map(relocate).is_some()).await?;
            tracing::info!(vm = home.record.id, site = other.name(), "a VM has moved to another site");
            return Ok(Some(vm));
        }
        Ok(None)
    }

    pub(super) fn own_site(&self, name: &str) -> Result<&OwnSite> {
        self.sites.iter().find(|site| site.name() == name).ok_or_else(|| {
            Error::new(
                ErrorKind::Unreachable,
                format!("its site `{name}` is not among those of zone `{}`", self.settings.name),
            )
            .with_hint(format!("Start the zone with `--site {name}`."))
        })
    }

    /// Whether `site` is the one that `resident` was made on.
    pub(super) fn is_home(&self, site: &LocalSite, resident: &Resident) -> bool {
        site.is_known_as(&resident.identity) || self.settings.moved_from.contains(&resident.identity)
    }

    pub(super) async fn home<'a>(&'a self, record: &'a Record) -> Result<Home<'a>> {
        let Place::Here(resident) = &record.place else { return Err(deleted(&record.id).into()) };
        // A fault in the zone's own profile is not the caller's.
        let connected = self.own_site(&resident.site)?.connected().await;
        let site = connected.map_err(|error| error.with_kind(ErrorKind::Unreachable))?;
        if !self.is_home(site, resident) {
            let (was, now) = (&resident.identity, site.identity());
            return Err(Error::new(
                ErrorKind::Unreachable,
                format!("it is on {was}, and its zone is connected to {now}"),
            )
            .with_hint(format!("If that is the same site, start the zone with `--moved-from '{was}'`.")));
        }
        Ok(Home {
            site,
            naming: self.naming_of(record, resident),
            record,
            resident,
            owner: self.owner(resident.is_guarded),
        })
    }

    /// The VM as its site shows it. One that no site has is marked as gone, unless a job may yet make it.
    pub(super) async fn look_at(&self, home: &Home<'_>) -> Reply<Vm> {
        // In this order: a job that starts later rewrites the row first, so that it is not marked as deleted.
        let is_busy = self.store.is_busy(&home.record.id).await?;
        match home.locate(&reading()).await? {
            Some(vm) => Ok(vm),
            None if is_busy => Err(busy(&home.record.id)),
            None if home.may_yet_appear() => Err(in_doubt(&home.record.id)),
            None if home.resident.is_unrecorded() => Err(unrecorded(home.record)),
            None => match self.follow(home).await? {
                Some(vm) => Ok(vm),
                None => {
                    self.store.mark_deleted(home.record).await.map_err(Fault::from).and(Err(deleted(&home.record.id)))
                }
            },
        }
    }
}
