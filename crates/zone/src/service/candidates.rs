//! Goes through the zone's own clusters that might take a new VM, best first, asking each one's site.

use std::sync::Arc;

use glebe_placement::{Request, Standing, Verdict};
use glebe_vm::plan::Namesake;
use glebe_vm::{Failure, LocalSite, Reference, VmSpec};

use super::guards::check_attachments;
use super::host_index::{HostEntry, Seeker};
use super::request::{PlacementRequest, Refusals, resources};
use super::{Zone, reading};
use crate::api::Reply;

/// A cluster whose site finds nothing wrong with the spec.
pub(super) struct Candidate<'a> {
    pub site: &'a LocalSite,
    /// The host that made the cluster worth asking.
    pub lead: Arc<HostEntry>,
    /// With the VM's whole size, which depends on the site's template.
    pub request: Request,
    /// The VM that has its name on the site.
    pub namesake: Option<Namesake>,
}

impl Candidate<'_> {
    pub fn has(&self, host_entry: &HostEntry) -> bool {
        share_cluster(&self.lead, host_entry)
    }
}

fn share_cluster(a: &HostEntry, b: &HostEntry) -> bool {
    a.traits.site == b.traits.site && a.traits.cluster.id == b.traits.cluster.id
}

pub(super) struct Candidates<'a> {
    zone: &'a Zone,
    placement_request: &'a PlacementRequest,
    seeker: Seeker<'a>,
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
        spec: &VmSpec,
        claimed: Option<&str>,
    ) -> Reply<Self> {
        check_attachments(spec, None).map_err(Failure::from)?;
        zone.reload_ledger().await?;
        let claimed = claimed
            .and_then(|host| zone.host_index.host_entry(host, &placement_request.request))
            .filter(|(_, suits)| *suits);
        let spec = zone.naming(seeker.project).spec_inward(spec);
        Ok(Self {
            zone,
            placement_request,
            seeker,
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
                    && !self.passed.iter().any(|passed| share_cluster(passed, host_entry))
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
            match Box::pin(self.ask(lead)).await {
                Ok(candidate) => return Ok(Some(candidate)),
                Err(Failure::Rejected(problems)) => {
                    let reason = problems.first().map(|problem| problem.message.clone()).unwrap_or_default();
                    refusals.note_own(Verdict::here(Standing::Unsuitable, reason));
                    refusals.note_problems(problems);
                }
                Err(Failure::Step { cause, .. }) => {
                    let standing = if cause.kind().is_transport() { Standing::Offline } else { Standing::Unsuitable };
                    refusals.note_own(Verdict::here(standing, cause.chain()));
                }
            }
        }
    }

    async fn ask(&self, lead: Arc<HostEntry>) -> Result<Candidate<'a>, Failure> {
        let connect = async { self.zone.own_site(lead.traits.site.as_deref().unwrap_or_default())?.connected().await };
        let site = connect.await.map_err(Failure::during("reaching its site"))?;
        let spec = VmSpec {
            cluster: Some(Reference { id: Some(lead.traits.cluster.id.clone()), name: None }),
            ..self.spec.clone()
        };
        let (footprint, namesake) = site.appraise(&reading(), &spec).await?;
        Ok(Candidate {
            site,
            lead,
            request: Request { size: resources(footprint), ..self.placement_request.request.clone() },
            namesake,
        })
    }
}
