//! Looks up what a spec refers to, so that the planner needs no connection.
//!
//! A reference that matches what the VM already has is not looked up, so a plan without changes costs nothing here.

use glebe_core::text::{quoted_list, suggest};
use glebe_core::{Result, Run};

use super::LocalSite;
use crate::catalog::{Cluster, Entry, StorageDomain, pick};
use crate::plan::{Bindings, LooseDisks, reject_any};
use crate::{
    Argument, Catalog, DiskKey, Failure, Filter, Named, Outcome, Problem, Reference, Site, Subject, Summary, Vm, VmSpec,
};

pub(super) const LOOKING_UP: &str = "looking up what it refers to";

impl LocalSite {
    /// The bindings for changing `vm`. The disks that were `just_made` for it are not searched for.
    pub(super) async fn bind(&self, run: &Run, vm: &Vm, spec: &VmSpec, just_made: &LooseDisks) -> Outcome<Bindings> {
        self.check_os_type(run, spec.new_os_type(vm)).await?;
        let demands = self.demands_on(run, vm, spec).await?;
        let mut differing = spec.clone();
        differing.disks.retain(|want| match (want.key.find(vm).first(), &want.storage) {
            (Some(have), Some(storage)) => !have.disk.storage.iter().any(|at| storage.matches(at)),
            (have, _) => have.is_none(),
        });
        differing.nics.retain(|want| {
            let have = vm.nic(&want.name).and_then(|have| have.profile.as_ref());
            want.profile.as_ref().is_some_and(|profile| !have.is_some_and(|have| profile.matches(have)))
        });
        let new_cluster = spec.cluster.as_ref().filter(|want| !want.matches(&vm.cluster));
        let new_name = spec.name.as_ref().filter(|name| **name != vm.name);
        differing.cdrom = spec.new_medium(vm).map(Into::into);
        differing.pinned_hosts = spec.new_pinning(vm).map(Into::into);
        let has_references = !differing.disks.is_empty() || !differing.nics.is_empty();
        if (new_cluster, new_name, &differing.cdrom, &differing.pinned_hosts) == (None, None, &None, &None)
            && !has_references
        {
            return Ok(Bindings { demands, ..Bindings::default() });
        }

        let present = self.cluster(run, &Reference { id: Some(vm.cluster.id.clone()), name: None }).await?;
        let cluster = match new_cluster {
            Some(reference) => self.cluster(run, reference).await?,
            None => present.clone(),
        };
        if new_cluster.is_some() {
            self.check_move(run, vm, spec, &present, &cluster).await?;
        }
        if let Some(name) = new_name
            && let Some(other) = self.namesakes(run, name, &cluster).await?.iter().find(|other| other.id != vm.id)
        {
            let message = format!("a VM named `{name}` already exists, with id {}", other.id);
            return Err(Problem::new(Argument::Name, message, "Choose another name.").into());
        }
        let loose_disks = self.loose_disks(run, vm, &differing, just_made).await?;
        Ok(Bindings { loose_disks, demands, ..self.bind_devices(run, &differing, Some(&cluster)).await? })
    }

    /// Finds the disks that `vm` made and does not have: an interrupted run left them, or somebody detached them.
    async fn loose_disks(&self, run: &Run, vm: &Vm, spec: &VmSpec, known: &LooseDisks) -> Outcome<LooseDisks> {
        let mut loose = known.clone();
        let Some(disks) = self.platform.disks() else { return Ok(loose) };
        let missing =
            spec.disks.iter().filter(|want| matches!(want.key, DiskKey::Create(_)) && want.key.find(vm).is_empty());
        for alias in missing.map(|want| want.key.text()).filter(|&alias| !known.contains_key(alias)) {
            let Some(own) = disks.find_made_for(run, &vm.id, alias).await.map_err(Failure::during(LOOKING_UP))? else {
                continue;
            };
            let holders = disks.holders(run, &own.id).await.map_err(Failure::during(LOOKING_UP))?;
            if !holders.is_empty() {
                let message = format!("its disk `{alias}` is attached to {} now", quoted_list(holders));
                return Err(
                    Problem::new(Argument::Disk.of(alias), message, "Detach it there, or remove the block.").into()
                );
            }
            loose.insert(alias.to_owned(), own.id);
        }
        Ok(loose)
    }

    /// A platform may take an unknown name for its default, and say nothing.
    pub(super) async fn check_os_type(&self, run: &Run, name: Option<&String>) -> Outcome<()> {
        let Some(name) = name else { return Ok(()) };
        let known = self.platform.os_types(run).await.map_err(Failure::during(LOOKING_UP))?;
        if known.contains(name) {
            return Ok(());
        }
        let hint = suggest(name, known.iter().map(String::as_str));
        Err(Problem::new(Argument::OsType, format!("there is no `os_type` `{name}`"), hint).into())
    }

    pub(super) async fn cluster(&self, run: &Run, reference: &Reference) -> Outcome<Cluster> {
        let catalog = self.platform.as_ref();
        let home = catalog.home_cluster().filter(|_| *reference == Reference::default());
        let home = home.map(|id| Reference { id: Some(id.into()), name: None });
        look_up(catalog, || catalog.clusters(run), home.as_ref().unwrap_or(reference), "", Argument::Cluster.into())
            .await
    }

    /// The VMs whose name would clash with that of a VM in `cluster`.
    pub(super) async fn namesakes(&self, run: &Run, name: &str, cluster: &Cluster) -> Outcome<Vec<Summary>> {
        let filter = Filter { name: Some(name.into()), ..Filter::default() };
        let mut found = self.platform.list(run, &filter).await.map_err(Failure::during("checking its name"))?;
        let clusters = self.platform.clusters(run).await.map_err(Failure::during(LOOKING_UP))?;
        let is_elsewhere = |id: &str| clusters.iter().any(|c| c.named.id == id && c.data_center != cluster.data_center);
        found.retain(|vm| !is_elsewhere(&vm.cluster.id));
        Ok(found)
    }

    /// A move that the platform would refuse must not cost a stop first.
    async fn check_move(&self, run: &Run, vm: &Vm, spec: &VmSpec, from: &Cluster, to: &Cluster) -> Outcome<()> {
        let target = &to.named.name;
        if from.data_center != to.data_center {
            let message = format!("cluster `{target}` is in another data center, and a VM cannot leave its own");
            return Err(Problem::new(
                Argument::Cluster,
                message,
                format!("Choose a cluster in `{}`.", from.data_center.name),
            )
            .into());
        }
        let offered =
            self.platform.vnic_profiles(run, Some(&to.named.id)).await.map_err(Failure::during(LOOKING_UP))?;
        let stranded = vm.nics.iter().filter(|nic| !spec.removed_nics.contains(&nic.name)).filter_map(|nic| {
            let profile = nic.profile.as_ref().filter(|have| !offered.iter().any(|offer| offer.named.id == have.id))?;
            let wanted = spec.nics.iter().find(|want| want.name == nic.name).and_then(|want| want.profile.as_ref());
            wanted.is_none_or(|wanted| wanted.matches(profile)).then(|| {
                let message = format!("NIC `{}` is on `{}`, which cluster `{target}` lacks", nic.name, profile.name);
                Problem::new(Argument::Cluster, message, "Give the NIC a profile of that cluster in the same change.")
            })
        });
        reject_any(stranded.collect())
    }

    /// Binds every reference of the spec's devices and hosts, and reports all that fail at once.
    pub(super) async fn bind_devices(&self, run: &Run, spec: &VmSpec, cluster: Option<&Cluster>) -> Outcome<Bindings> {
        let catalog = self.platform.as_ref();
        let data_center = cluster.map(|cluster| &cluster.data_center);
        let mut bindings = Bindings { cluster: cluster.map(|cluster| cluster.named.clone()), ..Bindings::default() };
        let mut problems = Vec::new();
        for disk in &spec.disks {
            let key = disk.key.text();
            if let Some(reference) = &disk.storage {
                let found = bind_storage(catalog, run, reference, data_center, Argument::DiskStorage.of(key)).await;
                bindings.storage.extend(set_aside(found, &mut problems)?.map(|found| (reference.clone(), found)));
            } else if matches!(disk.key, DiskKey::Create(_)) {
                bindings.default_storage = default_storage(catalog, run, data_center).await?;
            }
            if matches!(disk.key, DiskKey::Id(_))
                && let Some(disks) = self.platform.disks()
                && disks.get(run, key).await.map_err(Failure::during(LOOKING_UP))?.is_none()
            {
                let hint = "Check the id. A disk that is on the VM already can be declared by `alias`.";
                problems.push(Problem::new(Argument::Disk.of(key), format!("there is no disk with id `{key}`"), hint));
            }
        }
        let cluster_id = cluster.map(|cluster| cluster.named.id.as_str());
        let scope = cluster.map(|cluster| format!(" in cluster `{}`", cluster.named.name)).unwrap_or_default();
        for nic in &spec.nics {
            let Some(reference) = &nic.profile else { continue };
            let offered = || catalog.vnic_profiles(run, cluster_id);
            let mut found = look_up(catalog, offered, reference, &scope, Argument::NicProfile.of(&nic.name)).await;
            if matches!(found, Err(Failure::Rejected(_))) {
                let unlisted = catalog.unlisted_profile(run, reference).await.map_err(Failure::during(LOOKING_UP))?;
                found = unlisted.map_or(found, Ok);
            }
            bindings.profiles.extend(set_aside(found, &mut problems)?.map(|found| (reference.clone(), found)));
        }
        if !bindings.profiles.is_empty() {
            let offered = catalog.vnic_profiles(run, cluster_id).await.map_err(Failure::during(LOOKING_UP))?;
            bindings.networks = offered.into_iter().map(|profile| (profile.named.id, profile.network.id)).collect();
        }
        for name in spec.pinned_hosts.iter().flatten() {
            let found =
                self.host(run, &Reference::by_name(name), cluster.map(|it| &it.named), Argument::PinnedHosts).await;
            bindings.hosts.extend(set_aside(found, &mut problems)?.map(|host| (name.clone(), host.id)));
        }
        if let Some(wanted) = spec.cdrom.as_ref().filter(|wanted| !wanted.is_empty()) {
            bindings.medium = set_aside(self.medium(run, wanted).await, &mut problems)?;
        }
        reject_any(problems).map(|()| bindings)
    }

    pub(super) async fn host(
        &self,
        run: &Run,
        reference: &Reference,
        cluster: Option<&Named>,
        argument: Argument,
    ) -> Outcome<Named> {
        let catalog = self.platform.as_ref();
        let hosts = || async {
            let mut hosts = catalog.hosts(run).await?;
            hosts.retain(|host| cluster.is_none_or(|cluster| host.cluster_id == cluster.id));
            Ok(hosts)
        };
        let scope = cluster.map(|cluster| format!(" in cluster `{}`", cluster.name)).unwrap_or_default();
        Ok(look_up(catalog, hosts, reference, &scope, argument.into()).await?.named)
    }

    async fn medium(&self, run: &Run, name_or_id: &str) -> Outcome<Named> {
        let media = self.platform.media(run).await.map_err(Failure::during(LOOKING_UP))?;
        if let Some(medium) = media.iter().find(|medium| medium.named.id == name_or_id) {
            return Ok(medium.named.clone());
        }
        let (catalog, reference) = (self.platform.as_ref(), Reference::by_name(name_or_id));
        Ok(look_up(catalog, || catalog.media(run), &reference, "", Argument::Cdrom.into()).await?.named)
    }
}

pub(crate) fn catalog_of(site: &dyn Site) -> Outcome<&dyn Catalog> {
    site.catalog().map_err(Failure::during(LOOKING_UP))
}

/// Collects a rejection for later. Any other failure ends the look-ups.
pub(super) fn set_aside<T>(outcome: Outcome<T>, problems: &mut Vec<Problem>) -> Outcome<Option<T>> {
    match outcome {
        Ok(found) => Ok(Some(found)),
        Err(Failure::Rejected(more)) => {
            problems.extend(more);
            Ok(None)
        }
        Err(failure) => Err(failure),
    }
}

/// Picks from a listing. A miss is confirmed against a fresh one, since the object may be newer than the cache.
pub(super) async fn look_up<T: Entry, Listing: Future<Output = Result<Vec<T>>>>(
    catalog: &dyn Catalog,
    list: impl Fn() -> Listing,
    reference: &Reference,
    scope: &str,
    subject: Subject,
) -> Outcome<T> {
    if let Ok(found) = pick(&list().await.map_err(Failure::during(LOOKING_UP))?, reference, scope, &subject) {
        return Ok(found);
    }
    catalog.refresh();
    Ok(pick(&list().await.map_err(Failure::during(LOOKING_UP))?, reference, scope, &subject)?)
}

async fn storage_within(catalog: &dyn Catalog, run: &Run, data_center: Option<&Named>) -> Result<Vec<StorageDomain>> {
    let mut domains = catalog.storage_domains(run).await?;
    domains.retain(|domain| {
        data_center.is_none_or(|wanted| domain.data_center.as_ref().is_none_or(|own| own.id == wanted.id))
    });
    Ok(domains)
}

async fn bind_storage(
    catalog: &dyn Catalog,
    run: &Run,
    reference: &Reference,
    data_center: Option<&Named>,
    subject: Subject,
) -> Outcome<Named> {
    let scope = data_center.map(|data_center| format!(" in data center `{}`", data_center.name)).unwrap_or_default();
    Ok(look_up(catalog, || storage_within(catalog, run, data_center), reference, &scope, subject).await?.named)
}

/// The storage for a disk about which nothing is said, if there is exactly one such.
async fn default_storage(catalog: &dyn Catalog, run: &Run, data_center: Option<&Named>) -> Outcome<Option<Named>> {
    let mut domains = storage_within(catalog, run, data_center).await.map_err(Failure::during(LOOKING_UP))?;
    domains.retain(|domain| domain.is_default);
    Ok(<[StorageDomain; 1]>::try_from(domains).ok().map(|[only]| only.named))
}
