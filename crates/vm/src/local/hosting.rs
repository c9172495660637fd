//! Answers a zone's questions about a site: what its hosts offer, what a new VM would take, and what VMs use.

use glebe_core::{Result, Run};

use super::LocalSite;
use crate::catalog::Host;
use crate::hosting::total;
use crate::plan::Namesake;
use crate::{Argument, Failure, Footprint, HostOffer, HostRule, Named, Outcome, Round, Vm, VmSpec};

impl LocalSite {
    /// Every host, as it is now.
    pub async fn offers(&self, run: &Run) -> Result<Vec<HostOffer>> {
        let platform = self.platform.as_ref();
        platform.refresh();
        let (hosts, speeds) = (platform.hosts(run).await?, platform.link_speeds(run).await?);
        let (templates, storage) = (platform.templates(run).await?, platform.storage_domains(run).await?);
        let mut offers = Vec::new();
        for cluster in platform.clusters(run).await? {
            let is_near = |place: &Option<Named>| place.as_ref().is_none_or(|it| it.id == cluster.data_center.id);
            let near_templates = templates.iter().filter(|template| is_near(&template.data_center));
            let near_storage = storage.iter().filter(|domain| is_near(&domain.data_center));
            let profiles = platform.vnic_profiles(run, Some(&cluster.named.id)).await?;
            let offer = |host: &Host| HostOffer {
                named: host.named.clone(),
                cluster: cluster.clone(),
                is_up: host.is_up(),
                is_quota: platform.is_quota(),
                cpus: host.cpus.unwrap_or_default(),
                memory: host.memory.unwrap_or_default(),
                disk: near_storage.clone().filter_map(|domain| domain.available).max().unwrap_or_default(),
                link_speed: speeds.get(&host.named.id).copied(),
                hypervisor: platform.hypervisor(),
                templates: near_templates.clone().map(|template| template.named.clone()).collect(),
                networks: profiles.iter().map(|profile| profile.named.name.clone()).collect(),
            };
            offers.extend(hosts.iter().filter(|host| host.cluster_id == cluster.named.id).map(offer));
        }
        Ok(offers)
    }

    /// Checks as much of a new VM's spec as is given. Tells what the VM would take, and what has its name.
    pub async fn appraise(&self, run: &Run, spec: &VmSpec) -> Outcome<(Footprint, Option<Namesake>)> {
        let prepared = self.prepare_creation(run, spec).await?;
        let Some(template) = prepared.template else { return Ok((Footprint::at_least(spec), prepared.namesake)) };
        let copy = Vm { disks: template.disks, ..Vm::blank(template.hardware) };
        let footprint = Footprint::after(&copy, spec);
        let disk = total(copy.disks.iter().filter_map(|have| have.disk.size).chain([footprint.disk]));
        Ok((Footprint { disk, ..footprint }, prepared.namesake))
    }

    /// Whether any volume can serve as a template.
    pub fn lends_any_volume(&self) -> bool {
        self.platform.lends_any_volume()
    }

    /// The ids of the templates that are really guests' disks.
    pub async fn guest_volumes(&self, run: &Run) -> Result<Vec<String>> {
        self.platform.guest_volumes(run).await
    }

    /// Whether [`Self::hold_to`] has its effect here.
    pub fn keeps_host_rules(&self) -> bool {
        self.platform.keeps_host_rules()
    }

    /// Has the platform hold `vm` to `rule`.
    pub async fn hold_to(&self, run: &Run, vm: &Vm, rule: HostRule<'_>) -> Outcome<()> {
        let activity = match rule {
            HostRule::Apart(_) => "keeping it apart from its group",
            HostRule::Among(_) => "keeping it on the hosts that meet its requirements",
        };
        let failure = |error| Failure::during(activity)(error).about(Some(Argument::Placement.into()));
        self.platform.hold_to(run, vm, rule).await.map_err(failure)
    }

    /// What these VMs use.
    pub async fn usage(&self, run: &Run, ids: &[&str]) -> Result<Round> {
        self.platform.usage(run, ids).await
    }
}
