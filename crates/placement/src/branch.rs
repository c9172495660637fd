//! Chooses the child that a request is offered to, and the ones after it.
//!
//! Invariant: equal descriptions give an equal order; ties go to the earlier branch. A child that only looks full is
//! still offered the request, last, because its description may be stale. One that could never suit is not.

use std::collections::HashMap;

use crate::board::no_room;
use crate::graph::index;
use crate::{Capabilities, Link, Node, Request, Requirement, Resources, Standing, Strategy, Summary, Verdict, Weights};

/// Bounds the work on a description whose zones are linked in very many ways.
const MOST_WAYS: usize = 10_000;

/// A child and all below it, as last described.
#[derive(Clone, Debug)]
pub struct Branch {
    link: Link,
    nodes: Vec<Node>,
    ways: Vec<Way>,
    hosts: u64,
    /// The memory that has been placed there since the description.
    sent: u64,
    /// The size that it has refused for lack of room since then.
    refused: Option<Resources>,
}

/// One way down to one zone.
#[derive(Clone, Debug)]
struct Way {
    /// The names of its links, joined by `/`.
    path: String,
    /// The ids of its zones.
    ids: Vec<String>,
    /// Missing if the zone has never described itself.
    summary: Option<Summary>,
    trouble: Option<String>,
    has_children: bool,
    statics: Capabilities,
    weights: Weights,
    online: bool,
}

impl Way {
    /// Whether the hosts of a site that does not answer might suit `request`.
    fn may_suit_later(&self, request: &Request) -> bool {
        let is_ruled_out = |it: &Requirement| self.statics.get(it.key()).is_some_and(|value| !it.holds(Some(value)));
        self.trouble.is_some() && !request.requires.iter().any(is_ruled_out)
    }

    fn along(&self, link: &Link, node: Option<&Node>) -> Self {
        Self {
            path: if self.path.is_empty() { link.name.clone() } else { format!("{}/{}", self.path, link.name) },
            ids: self.ids.iter().chain([&link.id]).cloned().collect(),
            summary: node.map(|node| node.summary.clone()),
            trouble: node.and_then(|node| node.trouble.clone()),
            has_children: node.is_some_and(|node| !node.links.is_empty()),
            statics: node.map_or_else(|| self.statics.clone(), |node| node.statics.over(&self.statics)),
            weights: self.weights.then(link.weights),
            online: self.online && link.online,
        }
    }
}

impl Branch {
    /// The child behind `link` of the zone `own_id`. `nodes` is its description, which may be empty.
    pub fn new(own_id: &str, link: Link, nodes: Vec<Node>) -> Self {
        let known = index(&nodes);
        let start = Way {
            path: String::new(),
            ids: vec![own_id.into()],
            summary: None,
            trouble: None,
            has_children: true,
            statics: Capabilities::default(),
            weights: Weights::default(),
            online: true,
        };
        let mut ways = vec![start.along(&link, known.get(link.id.as_str()).copied())];
        let (mut next, mut reached) = (0, HashMap::<&str, Vec<usize>>::new());
        while let Some(way) = ways.get(next).filter(|_| ways.len() < MOST_WAYS).cloned() {
            let node = way.ids.last().and_then(|id| known.get(id.as_str()));
            for link in node.iter().flat_map(|node| &node.links).filter(|link| !way.ids.contains(&link.id)) {
                let (onward, earlier) =
                    (way.along(link, known.get(link.id.as_str()).copied()), reached.entry(&link.id).or_default());
                // Among zones that all link each other, the ways are countless, and few of them differ.
                if !earlier
                    .iter()
                    .any(|&index| ways[index].statics == onward.statics && ways[index].online >= onward.online)
                {
                    earlier.push(ways.len());
                    ways.push(onward);
                }
            }
            next += 1;
        }
        let counts = ways.iter().filter_map(|way| Some((way.ids.last()?, way.summary.as_ref()?.hosts)));
        let hosts = counts.collect::<HashMap<_, _>>().into_values().fold(0, u64::saturating_add);
        Self { link, nodes, ways, hosts, sent: 0, refused: None }
    }

    /// The link that leads to it.
    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Its description.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Makes the child look fuller, so that a burst of requests does not all go to the one that was best.
    pub fn note_placed(&mut self, size: Resources) {
        self.sent = self.sent.saturating_add(size.memory);
    }

    /// Moves the child to the end for requests of this size, which it lacks room for whatever they require.
    pub fn note_full(&mut self, size: Resources) {
        self.refused = Some(size);
    }

    /// The ways that neither begin nor end at a zone where `request` has been. The child minds those in between.
    fn open_ways<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = &'a Way> {
        let is_open = |way: &&Way| !request.via.iter().any(|id| *id == self.link.id || Some(id) == way.ids.last());
        self.ways.iter().filter(is_open)
    }

    /// How `way` stands, and what it costs.
    fn judge(&self, way: &Way, request: &Request) -> (Standing, f64) {
        let unfit = |standing| (standing, f64::INFINITY);
        let Some(summary) = &way.summary else {
            return unfit(if way.online { Standing::Full } else { Standing::Offline });
        };
        if summary.objection(request, &way.statics).is_some() {
            return unfit(if way.may_suit_later(request) { Standing::Offline } else { Standing::Unsuitable });
        }
        let drift = self.sent / self.hosts.max(1);
        let free = match request.strategy {
            Strategy::Spread => summary.most_free.memory.saturating_sub(drift),
            Strategy::Pack => summary.least_free_memory.max(request.size.memory),
        };
        let looks_full = !summary.may_have_room(request) || self.refused.is_some_and(|size| request.size.covers(size));
        let standing = match (way.online, looks_full) {
            (false, _) => Standing::Offline,
            (true, true) => Standing::Full,
            (true, false) => Standing::RunnerUp,
        };
        (standing, way.weights.apply(request.strategy.cost(free)))
    }

    /// What the description says of each zone in the branch. One that only leads to others is left out.
    pub fn verdicts(&self, request: &Request) -> Vec<Verdict> {
        let only_leads_on = |way: &&Way| {
            way.has_children && way.trouble.is_none() && way.summary.as_ref().is_some_and(|it| it.hosts == 0)
        };
        let verdict = |way: &Way| {
            let (standing, cost) = self.judge(way, request);
            let objection =
                way.summary.as_ref().and_then(|it| Some(it.objection(request, &way.statics)?.describe(it, request)));
            let reason = match standing {
                Standing::Offline => way.trouble.clone().filter(|_| way.online).unwrap_or("it does not answer".into()),
                Standing::Unsuitable => objection.unwrap_or_default(),
                Standing::Full if way.summary.is_none() => "it has not described itself yet".into(),
                Standing::Full => no_room(request),
                Standing::Chosen | Standing::RunnerUp => format!("it may have room, at a cost of {cost:.1}"),
            };
            Verdict { zone: way.path.clone(), standing, reason }
        };
        self.open_ways(request).filter(|way| !only_leads_on(way)).map(verdict).collect()
    }
}

/// The positions of the branches to offer `request` to, best first.
pub fn rank<'a>(branches: impl IntoIterator<Item = &'a Branch>, request: &Request) -> Vec<usize> {
    let order = |a: &(Standing, f64), b: &(Standing, f64)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1));
    let best = |branch: &Branch| branch.open_ways(request).map(|way| branch.judge(way, request)).min_by(order);
    let judged = branches.into_iter().enumerate().filter_map(|(index, branch)| Some((best(branch)?, index)));
    let mut open: Vec<_> = judged.filter(|((standing, _), _)| *standing <= Standing::Full).collect();
    open.sort_by(|a, b| order(&a.0, &b.0));
    open.into_iter().map(|(_, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use glebe_core::Size;

    use super::*;
    use crate::graph::tests::{link, node};
    use crate::{Board, Host};

    fn leaf(id: &str, statics: &str, free_gib: u64) -> Node {
        let host =
            Host { cpus: 8, memory: 1 << 40, free_cpus: 8, free_memory: Size::gib(free_gib).0, ..Host::default() };
        let summary = Board::new(vec![host], Vec::new()).summary();
        Node { statics: Capabilities::parse([statics]).unwrap(), summary, ..node(id, 0, &[]) }
    }

    fn branch(nodes: Vec<Node>) -> Branch {
        Branch::new("root", link(&nodes[0].id), nodes)
    }

    fn request(requires: &[&str]) -> Request {
        let size = Resources { cpus: 1, memory: Size::gib(8).0, disk: 0 };
        Request { size, requires: requires.iter().map(|text| text.parse().unwrap()).collect(), ..Request::default() }
    }

    #[test]
    fn children_are_ordered_by_cost_and_those_that_look_full_come_last() {
        let sizes = [("a", "region=eu", 4), ("b", "region=eu", 64), ("c", "region=us", 512), ("d", "region=eu", 128)];
        let mut branches = sizes.map(|(id, statics, free)| branch(vec![leaf(id, statics, free)]));
        let in_europe = request(&["region=eu"]);
        assert_eq!(rank(&branches, &request(&[])), [2, 3, 1, 0]);
        assert_eq!(rank(&branches, &Request { strategy: Strategy::Pack, ..request(&[]) }), [1, 3, 2, 0]);
        assert_eq!(rank(&branches, &in_europe), [3, 1, 0]);
        branches[3].note_placed(Resources { memory: Size::gib(100).0, ..Resources::default() });
        assert_eq!(rank(&branches, &in_europe), [1, 3, 0]);
        branches[1].note_full(in_europe.size);
        assert_eq!(rank(&branches, &in_europe), [3, 1, 0]);
    }

    #[test]
    fn a_zone_whose_site_is_down_is_not_called_unsuitable() {
        let statics = Capabilities::parse(["region=eu"]).unwrap();
        let branch = branch(vec![Node { statics, trouble: Some("its site is down".into()), ..node("a", 0, &[]) }]);
        let verdict = |requires| branch.verdicts(&request(&[requires])).remove(0);
        assert_eq!(verdict("template=debian12").standing, Standing::Offline);
        assert_eq!(verdict("region=eu").reason, "its site is down");
        assert_eq!(verdict("region=us").standing, Standing::Unsuitable);
    }

    #[test]
    fn weights_and_silence_count() {
        let with = |edit: fn(&mut Link)| {
            let mut roomy = link("a");
            edit(&mut roomy);
            let branches = [Branch::new("root", roomy, vec![leaf("a", "", 512)]), branch(vec![leaf("b", "", 16)])];
            rank(&branches, &request(&[]))
        };
        assert_eq!(with(|_| ()), [0, 1]);
        assert_eq!(with(|link| link.weights.offset = 100.0), [1, 0]);
        assert_eq!(with(|link| link.weights.scale = 10.0), [1, 0]);
        assert_eq!(with(|link| link.online = false), [1]);
    }

    #[test]
    fn statics_hold_for_all_below_and_each_way_is_judged_on_its_own() {
        let hub =
            |id, statics| Node { statics: Capabilities::parse([statics]).unwrap(), ..node(id, 0, &["l", "root"]) };
        let branch =
            branch(vec![node("m", 0, &["a", "b"]), hub("a", "region=eu"), hub("b", "region=us"), leaf("l", "", 64)]);
        let verdicts = |request: &Request| -> Vec<_> {
            branch.verdicts(request).into_iter().map(|verdict| (verdict.zone, verdict.standing)).collect()
        };
        let expected = |a, b| [("m/a/l".to_owned(), a), ("m/b/l".to_owned(), b)];
        assert_eq!(verdicts(&request(&["region=us"])), expected(Standing::Unsuitable, Standing::RunnerUp));
        assert_eq!(verdicts(&Request { via: vec!["l".into()], ..request(&[]) }), []);
    }

    #[test]
    fn zones_that_all_link_each_other_have_one_way_each() {
        let ids: Vec<_> = (0..12).map(|n| format!("z{n}")).collect();
        let all: Vec<_> = ids.iter().map(String::as_str).collect();
        assert_eq!(branch(all.iter().map(|id| node(id, 1, &all)).collect()).ways.len(), 12);
    }
}
