//! Has a site hold a VM to its `placement` for good: the zone's claim alone does not bind a platform that picks hosts itself.

use glebe_placement::{Request, Requirement, key};
use glebe_vm::{Argument, Failure, HostRule, LocalSite, Outcome, Reference, Vm, VmSpec};

use super::Zone;
use super::host_index::HostEntry;
use super::request::PlacementRequest;
use super::work::Worker;
use crate::store::{HostNeeds, Place, Stored, Traits, sha256};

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
        (!requires.is_empty()).then(|| HostNeeds { requires, statics: request.statics.clone() })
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
        if placement.anti_affinity.is_none()
            && needs.is_none_or(|needs| self.hosts_meeting(needs, is_near).len() == all)
        {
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

impl Worker<'_> {
    /// The hosts of `cluster` that the VM may run on, unless that is any.
    pub fn allowed_hosts(&self, cluster: &Reference) -> Outcome<Option<Vec<String>>> {
        let resident = self.home.resident;
        let Some(needs) = &resident.host_needs else { return Ok(None) };
        let is_near =
            |traits: &Traits| traits.site.as_ref() == Some(&resident.site) && cluster.matches(&traits.cluster);
        let hosts = self.zone.hosts_meeting(needs, is_near);
        if hosts.is_empty() {
            let message = format!("no host of its cluster meets {}", glebe_core::text::quoted_list(&needs.requires));
            return Err(Failure::at(
                Argument::Placement,
                message,
                "Check that the hosts are up, and that they report.",
            ));
        }
        Ok(Some(hosts))
    }

    pub async fn hold_to_placement(&self, vm: &Vm) -> Outcome<()> {
        let (site, resident) = (self.home.site, self.home.resident);
        if let Some(group) = &resident.anti_affinity {
            let usual = format!("{}.{group}", self.home.record.project);
            site.hold_to(self.run, vm, HostRule::Apart(resident.local_group.as_ref().unwrap_or(&usual))).await?;
        }
        let Some(hosts) = self.allowed_hosts(&Reference { id: Some(vm.cluster.id.clone()), name: None })? else {
            return Ok(());
        };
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
