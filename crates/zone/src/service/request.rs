//! Turns what a caller asks for into the scheduler's request, and gathers why it was refused.

use std::collections::HashMap;

use glebe_placement::{Capabilities, Request, Requirement, Resources, Standing, Verdict, key};
use glebe_vm::{Argument, Failure, Footprint, Problem, VmSpec};

use super::children::Peer;
use super::host_index::Seeker;
use super::{Caller, Zone};
use crate::api::{Code, Demand, Fault, Reply, check_word};

/// They travel in a header.
const MOST_TRIED: usize = 128;

/// One placement.
pub(super) struct PlacementRequest {
    pub request: Request,
    pub anti_affinity: Option<String>,
}

impl PlacementRequest {
    pub fn seeker<'a>(&'a self, id: &'a str, project: &'a str) -> Seeker<'a> {
        Seeker { id, project, anti_affinity: self.anti_affinity.as_deref() }
    }

    /// Whether a refusal of it says that any request of its size would be refused.
    pub fn is_by_size_alone(&self) -> bool {
        self.request.requires.is_empty() && self.anti_affinity.is_none()
    }
}

pub(super) fn resources(footprint: Footprint) -> Resources {
    Resources { cpus: footprint.cpus, memory: footprint.memory.0, disk: footprint.disk.0 }
}

/// What a host must have for the names in `spec` to mean anything there. Ids are left to the site.
fn needs(spec: &VmSpec) -> Vec<Requirement> {
    let networks = spec.nics.iter().map(|nic| (key::NETWORK, &nic.profile));
    let references = [(key::TEMPLATE, &spec.template), (key::CLUSTER, &spec.cluster)].into_iter().chain(networks);
    let named =
        references.filter_map(|(key, reference)| Some(Requirement::one_of(key, [reference.as_ref()?.name.as_ref()?])));
    let pinned = spec.pinned_hosts.as_ref().filter(|hosts| !hosts.is_empty());
    named.chain(pinned.map(|hosts| Requirement::one_of(key::HOST, hosts))).collect()
}

impl Zone {
    pub(super) fn placement_request(&self, caller: &Caller, demand: &Demand) -> Reply<PlacementRequest> {
        let mut placement_request = match &demand.vm {
            Some(spec) => self.wish_for_vm(caller, spec, &demand.inherited)?,
            None => {
                let size = Resources { cpus: demand.cpus.into(), memory: demand.memory.0, disk: demand.disk.0 };
                self.wish_of(caller, size, &demand.requires, &demand.anti_affinity, &demand.inherited)?
            }
        };
        placement_request.request.strategy = demand.strategy.unwrap_or(placement_request.request.strategy);
        Ok(placement_request)
    }

    pub(super) fn wish_for_vm(
        &self,
        caller: &Caller,
        spec: &VmSpec,
        inherited: &Capabilities,
    ) -> Reply<PlacementRequest> {
        let (placement, size) = (spec.placement.clone().unwrap_or_default(), resources(Footprint::at_least(spec)));
        let placement_request = self.wish_of(caller, size, &placement.requires, &placement.anti_affinity, inherited);
        let mut placement_request = placement_request
            .map_err(|fault| Failure::from(Problem::new(Argument::Placement, fault.message, fault.hint)))?;
        placement_request.request.requires.extend(needs(spec));
        Ok(placement_request)
    }

    fn wish_of(
        &self,
        caller: &Caller,
        size: Resources,
        requires: &[String],
        anti_affinity: &Option<String>,
        inherited: &Capabilities,
    ) -> Reply<PlacementRequest> {
        anti_affinity.iter().try_for_each(|group| check_word("`anti_affinity`", group))?;
        let request = Request {
            size,
            requires: Requirement::parse_all(requires)?,
            strategy: self.settings.strategy,
            statics: self.settings.capabilities.over(inherited),
            via: caller.via.iter().chain(&caller.tried).cloned().collect(),
        };
        Ok(PlacementRequest { request, anti_affinity: anti_affinity.clone() })
    }
}

/// What the places that were tried have said. For the others, their last description speaks.
pub(super) struct Refusals {
    /// On the zone's own hosts.
    pub own: Option<Verdict>,
    /// By child id.
    pub asked: HashMap<String, Vec<Verdict>>,
    /// Of the first site that found fault with the spec.
    pub problems: Vec<Problem>,
    /// The ids of the zones with children that have refused. Asking those by every way would take factorial time.
    tried: Vec<String>,
}

impl Refusals {
    pub fn new(caller: &Caller) -> Self {
        Self { own: None, asked: HashMap::new(), problems: Vec::new(), tried: caller.tried.clone() }
    }

    /// The child, told which zones to leave out, unless it is one of them itself.
    pub fn approach(&self, peer: Peer) -> Option<Peer> {
        (!self.tried.contains(&peer.id)).then(|| Peer { client: peer.client.avoiding(self.tried.clone()), ..peer })
    }

    pub fn note_tried(&mut self, ids: Vec<String>) {
        let fresh = ids.into_iter().filter(|id| !self.tried.contains(id) && check_word("", id).is_ok());
        self.tried.extend(fresh.take(MOST_TRIED.saturating_sub(self.tried.len())).collect::<Vec<_>>());
    }

    /// What a parent is told with a refusal.
    pub fn tried(&self, zone: &Zone, caller_is_parent: bool) -> Vec<String> {
        let own = zone.children.exist().then(|| zone.id().to_owned());
        self.tried.iter().cloned().chain(own).filter(|_| caller_is_parent).collect()
    }

    /// Keeps the verdict that gives the most hope.
    pub fn note_own(&mut self, verdict: Verdict) {
        if self.own.as_ref().is_none_or(|known| verdict.standing < known.standing) {
            self.own = Some(verdict);
        }
    }

    pub fn note_problems(&mut self, problems: Vec<Problem>) {
        if self.problems.is_empty() {
            self.problems = problems;
        }
    }

    /// Notes why `peer` did not take the request. `fault` is as the child gave it.
    pub fn note_refusal(&mut self, zone: &Zone, placement_request: &PlacementRequest, peer: &Peer, fault: Fault) {
        if fault.code == Code::NoRoom && placement_request.is_by_size_alone() {
            zone.children.note_full(&peer.id, placement_request.request.size);
        }
        let standing = if fault.code == Code::Rejected { Standing::Unsuitable } else { Standing::Offline };
        let mut fault = peer.relay(fault);
        if fault.verdicts.is_empty() {
            fault.verdicts.push(Verdict { zone: peer.name.clone(), standing, reason: fault.message });
        }
        self.asked.insert(peer.id.clone(), fault.verdicts);
        self.note_problems(fault.problems);
        self.note_tried(fault.tried);
    }

    /// Best first. A zone that only leads to others says nothing of its own hosts.
    pub fn verdicts(&mut self, zone: &Zone, placement_request: &PlacementRequest) -> Vec<Verdict> {
        let mut all = Vec::new();
        let via = placement_request.request.via.iter().chain(&self.tried).cloned().collect();
        for (id, described) in zone.child_verdicts(&Request { via, ..placement_request.request.clone() }) {
            all.extend(self.asked.remove(&id).unwrap_or(described));
        }
        if all.is_empty() || !zone.sites.is_empty() || zone.host_index.summary().hosts > 0 {
            all.insert(0, self.own.take().unwrap_or_else(|| zone.explain_own(&placement_request.request)));
        }
        all.sort_by_key(|verdict| verdict.standing);
        all
    }

    /// The fault for a request that nobody took. A spec's problems count only if no zone merely lacks room.
    pub fn refusal(mut self, zone: &Zone, placement_request: &PlacementRequest) -> Fault {
        let (verdicts, tried) =
            (self.verdicts(zone, placement_request), self.tried(zone, !placement_request.request.via.is_empty()));
        let best = verdicts.first().map_or(Standing::Unsuitable, |verdict| verdict.standing);
        let fault = match best {
            Standing::Offline => Fault::new(Code::NoRoom, "no zone that answers can take it"),
            Standing::Unsuitable if self.problems.is_empty() => Fault::new(Code::NoRoom, "no zone suits it"),
            Standing::Unsuitable => Failure::Rejected(self.problems).into(),
            _ => Fault::new(Code::NoRoom, "no zone has room for it"),
        };
        Fault { verdicts, tried, ..fault }
    }
}
