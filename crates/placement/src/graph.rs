//! The zones below one zone, as a flat list of nodes that name each other.
//!
//! Invariant: each zone is in a list once, however many ways lead to it. So a cycle cannot make a description grow, and
//! a zone with two parents is not counted twice.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Capabilities, Room, Spread, Summary};

/// One zone, as it describes itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Node {
    /// What tells it from every other zone.
    pub id: String,
    /// What it calls itself.
    pub name: String,
    /// Its static capabilities.
    pub statics: Capabilities,
    /// Its own hosts.
    pub summary: Summary,
    /// How full those are.
    #[serde(default)]
    pub room: Room,
    /// Why one of its own sites cannot be used now.
    #[serde(default)]
    pub trouble: Option<String>,
    /// Its children.
    pub links: Vec<Link>,
}

/// A parent's link to a child.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Link {
    /// What the parent calls the child.
    pub name: String,
    /// The child's id.
    pub id: String,
    /// Whether the child answers.
    pub online: bool,
    /// How much the parent likes it.
    pub weights: Weights,
}

/// Turns a child's cost into `offset + scale × cost`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Weights {
    /// Costs run from 0 to 100, so 100 here makes a child the last resort.
    pub offset: f64,
    /// Above 1, the child looks fuller than it is.
    pub scale: f64,
}

impl Default for Weights {
    fn default() -> Self {
        Self { offset: 0.0, scale: 1.0 }
    }
}

impl Weights {
    /// Says what is wrong with an `offset`.
    pub fn check_offset(offset: f64) -> Result<(), &'static str> {
        (-1e6..=1e6).contains(&offset).then_some(()).ok_or("must be from -1000000 to 1000000")
    }

    /// Says what is wrong with a `scale`.
    pub fn check_scale(scale: f64) -> Result<(), &'static str> {
        (0.0..=1e6).contains(&scale).then_some(()).ok_or("must be from 0 to 1000000")
    }

    pub(crate) fn apply(self, cost: f64) -> f64 {
        self.offset + self.scale * cost
    }

    /// The weights of a way that takes this link, and then `inner`.
    pub(crate) fn then(self, inner: Self) -> Self {
        Self { offset: self.apply(inner.offset), scale: self.scale * inner.scale }
    }
}

/// Each node that can be reached from the first, nearest first, with how many links away it is.
fn by_distance<'a>(
    first: &'a Node,
    find: impl Fn(&str) -> Option<&'a Node>,
    online_only: bool,
) -> Vec<(usize, &'a Node)> {
    let (mut seen, mut queue, mut found) =
        (HashSet::from([first.id.as_str()]), VecDeque::from([(0, first)]), Vec::new());
    while let Some((distance, node)) = queue.pop_front() {
        let fresh = node.links.iter().filter(|link| (link.online || !online_only) && seen.insert(&link.id));
        queue.extend(fresh.filter_map(|link| Some((distance + 1, find(&link.id)?))));
        found.push((distance, node));
    }
    found
}

pub(crate) fn index(nodes: &[Node]) -> HashMap<&str, &Node> {
    nodes.iter().map(|node| (node.id.as_str(), node)).collect()
}

/// The list that a zone gives its parents: itself, and what its children last said.
///
/// Of several accounts of one zone, that of a child which answers wins, and then the nearest. A far one may be an echo
/// of this zone's own earlier list.
pub fn merge<'a>(own: &'a Node, children: impl IntoIterator<Item = (bool, &'a [Node])>) -> Vec<Node> {
    let mut best = HashMap::<&str, ((bool, usize), &Node)>::new();
    for (online, nodes) in children {
        let (Some(first), known) = (nodes.first(), index(nodes)) else { continue };
        for (distance, node) in by_distance(first, |id| known.get(id).copied().filter(|_| id != own.id), false) {
            let entry = best.entry(&node.id).or_insert(((!online, distance), node));
            if (!online, distance) < entry.0 {
                *entry = ((!online, distance), node);
            }
        }
    }
    by_distance(own, |id| Some(best.get(id)?.1), false).into_iter().map(|(_, node)| node.clone()).collect()
}

/// One way to each zone below the first of a list, such as `eu/paris`. A way that is online is preferred to a shorter one.
pub fn ways(nodes: &[Node]) -> Vec<String> {
    let (Some(first), known) = (nodes.first(), index(nodes)) else { return Vec::new() };
    let mut found = vec![(first.id.as_str(), String::new())];
    for online_only in [true, false] {
        let mut next = 0;
        while let Some((id, way)) = found.get(next).cloned() {
            for link in known.get(id).iter().flat_map(|node| &node.links).filter(|link| link.online || !online_only) {
                if found.iter().all(|(seen, _)| *seen != link.id) {
                    found.push((
                        &link.id,
                        if way.is_empty() { link.name.clone() } else { format!("{way}/{}", link.name) },
                    ));
                }
            }
            next += 1;
        }
    }
    found.into_iter().skip(1).map(|(_, way)| way).collect()
}

/// The number of hosts, and the values of each capability, in all the zones of a list that answer.
pub fn roll_up(nodes: &[Node]) -> (u64, BTreeMap<String, Spread>) {
    let (mut hosts, mut all, known) = (0_u64, BTreeMap::<String, Spread>::new(), index(nodes));
    for (_, node) in nodes.first().map(|own| by_distance(own, |id| known.get(id).copied(), true)).unwrap_or_default() {
        hosts = hosts.saturating_add(node.summary.hosts);
        node.statics.0.iter().for_each(|(key, value)| all.entry(key.clone()).or_default().add(value));
        node.summary.capabilities.iter().for_each(|(key, spread)| all.entry(key.clone()).or_default().merge(spread));
    }
    (hosts, all)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn link(id: &str) -> Link {
        Link { name: id.into(), id: id.into(), online: true, ..Link::default() }
    }

    pub(crate) fn node(id: &str, hosts: u64, children: &[&str]) -> Node {
        let (summary, links) = (Summary { hosts, ..Summary::default() }, children.iter().map(|id| link(id)).collect());
        Node { id: id.into(), name: id.into(), summary, links, ..Node::default() }
    }

    #[test]
    fn a_zone_with_two_parents_is_counted_once() {
        let ways = ["a", "b"].map(|id| [node(id, 1, &["leaf"]), node("leaf", 10, &[])]);
        let mut merged = merge(&node("root", 0, &["a", "b"]), ways.iter().map(|nodes| (true, &nodes[..])));
        assert_eq!((merged.len(), roll_up(&merged).0), (4, 12));
        assert_eq!(super::ways(&merged), ["a", "b", "a/leaf"]);
        merged[0].links[0].online = false;
        assert_eq!(super::ways(&merged), ["b", "b/leaf", "a"]);
    }

    #[test]
    fn a_cycle_does_not_keep_a_deleted_zone_alive() {
        let b = node("b", 2, &["a"]);
        let before = merge(&node("a", 1, &["b", "c"]), [(true, &[b.clone()][..]), (true, &[node("c", 4, &[])][..])]);
        let echo = merge(&b, [(true, &before[..])]);
        assert_eq!(roll_up(&echo).0, 7);
        assert_eq!(roll_up(&merge(&node("a", 1, &["b"]), [(true, &echo[..])])).0, 3);
    }

    #[test]
    fn an_offline_child_stays_in_the_list_and_leaves_the_totals() {
        let mut root = node("root", 1, &["a"]);
        root.links[0].online = false;
        let merged = merge(&root, [(false, &[node("a", 5, &[])][..])]);
        assert_eq!((merged.len(), roll_up(&merged).0), (2, 1));
    }
}
