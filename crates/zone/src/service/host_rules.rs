//! Has a site hold a VM to its `placement` for good: the zone's claim alone does not bind a platform that picks hosts itself.

use glebe_core::text::quoted_list;
use glebe_placement::{Request, Requirement, key};
use glebe_vm::{Argument, Failure, HostRule, LocalSite, Outcome, Power, Reference, Vm, VmSpec};

use super::Zone;
use super::host_index::HostEntry;
use super::request::PlacementRequest;
use super::work::Worker;
use crate::store::{HostNeeds, Place, Resident, Stored, Traits, sha256};

/// What the hosts of a cluster share, or what counts only on the day of the placement.
const NOT_OF_ONE_HOST: [&str; 6] =
    [key::PLATFORM, key::HYPERVISOR, key::CLUSTER, key::TEMPLATE, key::NETWORK, key::DISK];

impl Zone {
    /// Those of the spec's requirements that tell the hosts of `lead`'s cluster apart, or may do so when one is added.
    pub(super) fn host_needs(&self, spec: &VmSpec, request: &Request, lead: &HostEntry) -> Option<HostNeeds> {
        let is_of_one_host = |text: &&String| {
            let Ok(requirement) = text.parse::<Requirement>() else { return false };
            let key = requirement.key();
            let has_key = |entry: &HostEntry, _: &_, _| entry.shares_cluster_with(&lead.traits) && entry.has(key);
            !NOT_OF_ONE_HOST.contains(&key)
                && !key::FREE.contains(&key)
                && self.host_index.each(has_key).contains(&true)
        };
        let requires: Vec<_> =
            spec.placement.iter().flat_map(|it| &it.requires).filter(is_of_one_host).cloned().collect();
        let (statics, cluster_id) = (request.statics.clone(), lead.traits.cluster.id.clone());
        let needs = (!requires.is_empty()).then(|| HostNeeds { requires, statics, cluster_id, hosts: Vec::new() })?;
        Some(HostNeeds { hosts: self.hosts_meeting(&needs, |traits| lead.shares_cluster_with(traits)), ..needs })
    }

    /// The names of the hosts that meet `needs`, among those that `is_near` lets through.
    fn hosts_meeting(&self, needs: &HostNeeds, is_near: impl Fn(&Traits) -> bool) -> Vec<String> {
        let Ok(requires) = Requirement::parse_all(&needs.requires) else { return Vec::new() };
        let request = Request { requires, statics: needs.statics.clone(), ..Request::default() };
        let near = self.host_index.each(|entry, _, _| is_near(&entry.traits).then(|| entry.id.clone()));
        let suited = near.into_iter().flatten().filter_map(|id| self.host_index.host_entry(&id, &request));
        suited.filter(|(_, suits)| *suits).map(|(entry, _)| entry.traits.name.clone()).collect()
    }

    /// Refuses a placement that `site` could break at once.
    pub(super) async fn check_host_rules(
        &self,
        site: &LocalSite,
        placement: &PlacementRequest,
        needs: Option<&HostNeeds>,
        lead: &HostEntry,
    ) -> Outcome<()> {
        if site.keeps_host_rules() {
            return Ok(());
        }
        let is_near = |traits: &Traits| lead.shares_cluster_with(traits);
        let lapsed =
            self.store.lapsed_hosts().await.map_err(|refusal| Failure::from(glebe_core::Error::from(refusal)))?;
        let all = self
            .host_index
            .each(|entry, _, _| is_near(&entry.traits))
            .into_iter()
            .chain(lapsed.iter().map(|it| is_near(&it.1)));
        let all = all.filter(|&is_near| is_near).count();
        if placement.anti_affinity.is_none() && needs.is_none_or(|needs| needs.hosts.len() == all) {
            return Ok(());
        }
        let message = format!(
            "cluster `{}` chooses its hosts by their room alone, so it would not keep to `placement`",
            lead.traits.cluster.name
        );
        Err(Failure::at(Argument::Placement, message, "Give the zone each of its hosts as a site of its own."))
    }

    /// What a site is to call a group, if not `PROJECT.GROUP`. With a dot in the project, that could be another project's.
    pub(super) async fn local_group(&self, project: &str, group: Option<&str>) -> Stored<Option<String>> {
        let Some(group) = group.filter(|_| project.contains('.')) else { return Ok(None) };
        Ok(match self.store.member_of(project, group).await?.map(|member| member.place) {
            Some(Place::Here(member)) => member.local_group,
            _ => Some(format!("{}-{}.{group}", project.replace('.', "-"), &sha256(project)[..8])),
        })
    }
}

impl Zone {
    /// The hosts of `cluster` that the VM may run on, unless that is any. They are chosen once for each cluster, since a
    /// site would hold the VM to every choice at once.
    fn allowed_hosts(&self, resident: &Resident, cluster: &Reference) -> Outcome<Option<Vec<String>>> {
        let Some(needs) = &resident.host_needs else { return Ok(None) };
        if cluster.id.as_ref() == Some(&needs.cluster_id) {
            return Ok(Some(needs.hosts.clone()));
        }
        let is_near =
            |traits: &Traits| traits.site.as_ref() == Some(&resident.site) && cluster.matches(&traits.cluster);
        let hosts = self.hosts_meeting(needs, is_near);
        if hosts.is_empty() {
            let message = format!("no host of its cluster meets {}", quoted_list(&needs.requires));
            return Err(Failure::at(
                Argument::Placement,
                message,
                "Check that the hosts are up, and that they report.",
            ));
        }
        Ok(Some(hosts))
    }

    /// Refuses a change after which the VM could run against its `placement`, or nowhere.
    pub(super) fn check_placement(&self, resident: &Resident, spec: &VmSpec, vm: &Vm) -> Outcome<()> {
        let new_cluster = spec.cluster.as_ref().filter(|to| !to.matches(&vm.cluster));
        let new_pins =
            spec.pinned_hosts.iter().flatten().filter(|name| vm.pinned_hosts.iter().all(|it| it.name != **name));
        let allowed = match new_cluster {
            None if new_pins.clone().next().is_none() => return Ok(()),
            cluster => self.allowed_hosts(resident, cluster.unwrap_or(&cluster_of(vm)))?,
        };
        if let Some((name, allowed)) =
            allowed.as_ref().and_then(|allowed| Some((new_pins.clone().find(|it| !allowed.contains(it))?, allowed)))
        {
            let message = format!("host `{name}` does not meet its requirements");
            return Err(Failure::at(Argument::PinnedHosts, message, format!("Choose among {}.", quoted_list(allowed))));
        }
        // A platform drops its rules with the old cluster, and would start it before they are back.
        let will_run = spec.power.map_or(vm.status.has_guest() || vm.mark.is_some(), |power| power == Power::Running);
        if new_cluster.is_some() && will_run && (allowed.is_some() || resident.anti_affinity.is_some()) {
            let hint = "Change its cluster with `power = \"stopped\"`, and start it in the next apply.";
            return Err(Failure::at(
                Argument::Cluster,
                "its `placement` would not hold at its first start there",
                hint,
            ));
        }
        Ok(())
    }
}

fn cluster_of(vm: &Vm) -> Reference {
    Reference { id: Some(vm.cluster.id.clone()), name: None }
}

impl Worker<'_> {
    pub async fn hold_to_placement(&self, vm: &Vm) -> Outcome<()> {
        let (site, resident) = (self.home.site, self.home.resident);
        if let Some(group) = &resident.anti_affinity {
            let usual = format!("{}.{group}", self.home.record.project);
            site.hold_to(self.run, vm, HostRule::Apart(resident.local_group.as_ref().unwrap_or(&usual))).await?;
        }
        let Some(hosts) = self.zone.allowed_hosts(resident, &cluster_of(vm))? else { return Ok(()) };
        if resident.host_needs.as_ref().is_some_and(|needs| needs.cluster_id != vm.cluster.id) {
            let choose =
                |needs: &mut HostNeeds| (needs.cluster_id, needs.hosts) = (vm.cluster.id.clone(), hosts.clone());
            self.amend(|resident| resident.host_needs.iter_mut().for_each(choose)).await?;
        }
        site.hold_to(self.run, vm, HostRule::Among(&hosts)).await?;
        match vm.host.as_ref().filter(|host| !hosts.contains(&host.name)) {
            Some(host) => {
                let message = format!("it runs on `{}`, which does not meet its requirements", host.name);
                Err(Failure::at(Argument::Placement, message, "Move it with `glebe vm migrate`."))
            }
            None => Ok(()),
        }
    }
}
