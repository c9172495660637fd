//! Goes through the zone's own clusters that might take a new VM, best first, asking each one's site.

use std::sync::Arc;

use glebe_core::Error;
use glebe_placement::{Request, Standing, Verdict};
use glebe_vm::plan::Namesake;
use glebe_vm::{Failure, LocalSite, Reference, VmSpec};

use super::guards::check_host_devices;
use super::host_index::{HostEntry, Seeker};
use super::request::{PlacementRequest, Refusals, resources};
use super::{Zone, reading};
use crate::api::Reply;
use crate::store::{HostNeeds, Place};

/// A cluster whose site finds nothing wrong with the spec.
pub(super) struct Candidate<'a> {
    pub site: &'a LocalSite,
    /// The host that made the cluster worth asking.
    pub lead: Arc<HostEntry>,
    /// With the VM's whole size, which depends on the site's template.
    pub request: Request,
    /// What the site is to call it.
    pub local_name: String,
    /// The VM that has that name there.
    pub namesake: Option<Namesake>,
    pub host_needs: Option<HostNeeds>,
}

impl Candidate<'_> {
    pub fn has(&self, host_entry: &HostEntry) -> bool {
        self.lead.shares_cluster_with(&host_entry.traits)
    }
}

pub(super) struct Candidates<'a> {
    zone: &'a Zone,
    placement_request: &'a PlacementRequest,
    seeker: Seeker<'a>,
    is_limited: bool,
    /// As the caller gave it.
    asked: &'a VmSpec,
    /// As the sites take it.
    spec: VmSpec,
    /// A host to begin with whatever room it has, since the VM's own claim is on it.
    claimed: Option<Arc<HostEntry>>,
    passed: Vec<Arc<HostEntry>>,
}

impl<'a> Candidates<'a> {
    pub async fn new(
        zone: &'a Zone,
        placement_request: &'a PlacementRequest,
        seeker: Seeker<'a>,
        is_limited: bool,
        asked: &'a VmSpec,
        claimed: Option<&str>,
    ) -> Reply<Self> {
        check_host_devices(asked, None).map_err(Failure::from)?;
        zone.reload_ledger().await?;
        let claimed = claimed
            .and_then(|host| zone.host_index.host_entry(host, &placement_request.request))
            .filter(|(_, suits)| *suits);
        let naming = zone.naming(seeker.project);
        let mut spec = naming.tags_inward(naming.spec_inward(asked), None);
        if let Some(name) = &asked.name {
            spec.name = Some(zone.local_name_for(seeker.project, name).await?);
        }
        Ok(Self {
            zone,
            placement_request,
            seeker,
            is_limited,
            asked,
            spec,
            claimed: claimed.map(|(host_entry, _)| host_entry),
            passed: Vec::new(),
        })
    }

    /// The next, after noting in `tally` why those before it will not do.
    pub async fn next(&mut self, refusals: &mut Refusals) -> Reply<Option<Candidate<'a>>> {
        loop {
            let barred = self.seeker.barred_hosts(self.zone).await?;
            let cluster_id = self.spec.cluster.as_ref().and_then(|cluster| cluster.id.as_ref());
            let is_open = |host_entry: &HostEntry| {
                host_entry.traits.site.is_some()
                    && cluster_id.is_none_or(|id| *id == host_entry.traits.cluster.id)
                    && !self.passed.iter().any(|passed| passed.shares_cluster_with(&host_entry.traits))
            };
            let best = || {
                self.zone.host_index.peek(&self.placement_request.request, |host_entry| {
                    is_open(host_entry) && !barred.contains(&host_entry.id)
                })
            };
            let Some(lead) = self.claimed.take().filter(|host_entry| is_open(host_entry)).or_else(best) else {
                if self.passed.is_empty()
                    && self
                        .zone
                        .host_index
                        .peek(&self.placement_request.request, |host_entry| !barred.contains(&host_entry.id))
                        .is_some()
                {
                    refusals.note_own(Verdict::here(
                        Standing::Unsuitable,
                        "the hosts that fit only report, or are not in the cluster with that id",
                    ));
                }
                return Ok(None);
            };
            self.passed.push(Arc::clone(&lead));
            let failure = match Box::pin(self.ask(lead)).await {
                Ok(candidate) => return Ok(Some(candidate)),
                Err(failure) => failure,
            };
            match self.zone.conceal(failure, self.seeker.project, self.is_limited, self.asked).await {
                Failure::Rejected(problems) => {
                    let reason = problems.first().map(|problem| problem.message.clone()).unwrap_or_default();
                    refusals.note_own(Verdict::here(Standing::Unsuitable, reason));
                    refusals.note_problems(problems);
                }
                Failure::Step { cause, .. } => {
                    let standing = if cause.kind().is_transport() { Standing::Offline } else { Standing::Unsuitable };
                    refusals.note_own(Verdict::here(standing, cause.chain()));
                }
            }
        }
    }

    async fn ask(&self, lead: Arc<HostEntry>) -> Result<Candidate<'a>, Failure> {
        let (zone, site_name) = (self.zone, lead.traits.site.as_deref().unwrap_or_default());
        let connect = async { zone.own_site(site_name)?.connected().await };
        let site = connect.await.map_err(Failure::during("reaching its site"))?;
        let host_needs = zone.host_needs(self.asked, &self.placement_request.request, &lead);
        zone.check_host_rules(site, self.placement_request, host_needs.as_ref(), &lead).await?;
        zone.check_attachments(site_name, (self.seeker.project, self.is_limited), &self.spec, None).await?;
        zone.check_template(site_name, site, &self.spec).await?;
        let mut spec = VmSpec {
            cluster: Some(Reference { id: Some(lead.traits.cluster.id.clone()), name: None }),
            ..self.spec.clone()
        };
        let (mut footprint, mut namesake) = site.appraise(&reading(), &spec).await?;
        if let Some((other, name)) = zone.stranger(namesake.as_ref()).zip(self.asked.name.as_ref())
            && zone
                .store
                .vms_named(Some(self.seeker.project), name)
                .await
                .map_err(Error::from)?
                .iter()
                .all(|own| !matches!(own.place, Place::Here(_)))
            && zone.must_avoid(&other.id, self.is_limited).await.map_err(Error::from)?
        {
            spec.name = Some(zone.naming(self.seeker.project).spare_name(name, fastrand::u32(..)));
            (footprint, namesake) = site.appraise(&reading(), &spec).await?;
        }
        let request = Request { size: resources(footprint), ..self.placement_request.request.clone() };
        Ok(Candidate { site, lead, request, local_name: spec.name.unwrap_or_default(), namesake, host_needs })
    }
}
