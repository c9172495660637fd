//! Goes through the zone's own clusters that might take a new VM, best first, asking each one's site.

use std::sync::Arc;

use glebe_placement::{Request, Standing, Verdict};
use glebe_vm::plan::Namesake;
use glebe_vm::{Failure, LocalSite, Reference, VmSpec};

use super::guards::check_attachments;
use super::ledger::{Seat, Seeker};
use super::wish::{Tally, Wish, resources};
use super::{Zone, reading};
use crate::api::Reply;

/// A cluster whose site finds nothing wrong with the spec.
pub(super) struct Prospect<'a> {
    pub site: &'a LocalSite,
    /// The host that made the cluster worth asking.
    pub lead: Arc<Seat>,
    /// With the VM's whole size, which depends on the site's template.
    pub request: Request,
    /// The VM that has its name on the site.
    pub namesake: Option<Namesake>,
}

impl Prospect<'_> {
    pub fn has(&self, seat: &Seat) -> bool {
        share_cluster(&self.lead, seat)
    }
}

fn share_cluster(a: &Seat, b: &Seat) -> bool {
    a.traits.site == b.traits.site && a.traits.cluster.id == b.traits.cluster.id
}

pub(super) struct Prospects<'a> {
    zone: &'a Zone,
    wish: &'a Wish,
    seeker: Seeker<'a>,
    /// As the sites take it.
    spec: VmSpec,
    /// A host to begin with whatever room it has, since the VM's own claim is on it.
    claimed: Option<Arc<Seat>>,
    passed: Vec<Arc<Seat>>,
}

impl<'a> Prospects<'a> {
    pub async fn new(
        zone: &'a Zone,
        wish: &'a Wish,
        seeker: Seeker<'a>,
        spec: &VmSpec,
        claimed: Option<&str>,
    ) -> Reply<Self> {
        check_attachments(spec, None).map_err(Failure::from)?;
        zone.reload_ledger().await?;
        let claimed = claimed.and_then(|host| zone.ledger.seat(host, &wish.request)).filter(|(_, suits)| *suits);
        let spec = zone.naming(seeker.project).spec_inward(spec);
        Ok(Self { zone, wish, seeker, spec, claimed: claimed.map(|(seat, _)| seat), passed: Vec::new() })
    }

    /// The next, after noting in `tally` why those before it will not do.
    pub async fn next(&mut self, tally: &mut Tally) -> Reply<Option<Prospect<'a>>> {
        loop {
            let barred = self.seeker.barred_hosts(self.zone).await?;
            let cluster_id = self.spec.cluster.as_ref().and_then(|cluster| cluster.id.as_ref());
            let is_open = |seat: &Seat| {
                seat.traits.site.is_some()
                    && cluster_id.is_none_or(|id| *id == seat.traits.cluster.id)
                    && !self.passed.iter().any(|passed| share_cluster(passed, seat))
            };
            let best = || self.zone.ledger.peek(&self.wish.request, |seat| is_open(seat) && !barred.contains(&seat.id));
            let Some(lead) = self.claimed.take().filter(|seat| is_open(seat)).or_else(best) else {
                if self.passed.is_empty()
                    && self.zone.ledger.peek(&self.wish.request, |seat| !barred.contains(&seat.id)).is_some()
                {
                    tally.note_own(Verdict::here(
                        Standing::Unsuitable,
                        "the hosts that fit only report, or are not in the cluster with that id",
                    ));
                }
                return Ok(None);
            };
            self.passed.push(Arc::clone(&lead));
            match Box::pin(self.ask(lead)).await {
                Ok(prospect) => return Ok(Some(prospect)),
                Err(Failure::Rejected(problems)) => {
                    let reason = problems.first().map(|problem| problem.message.clone()).unwrap_or_default();
                    tally.note_own(Verdict::here(Standing::Unsuitable, reason));
                    tally.note_problems(problems);
                }
                Err(Failure::Step { cause, .. }) => {
                    let standing = if cause.kind().is_transport() { Standing::Offline } else { Standing::Unsuitable };
                    tally.note_own(Verdict::here(standing, cause.chain()));
                }
            }
        }
    }

    async fn ask(&self, lead: Arc<Seat>) -> Result<Prospect<'a>, Failure> {
        let connect = async { self.zone.own_site(lead.traits.site.as_deref().unwrap_or_default())?.connected().await };
        let site = connect.await.map_err(Failure::during("reaching its site"))?;
        let spec = VmSpec {
            cluster: Some(Reference { id: Some(lead.traits.cluster.id.clone()), name: None }),
            ..self.spec.clone()
        };
        let (footprint, namesake) = site.appraise(&reading(), &spec).await?;
        Ok(Prospect {
            site,
            lead,
            request: Request { size: resources(footprint), ..self.wish.request.clone() },
            namesake,
        })
    }
}
