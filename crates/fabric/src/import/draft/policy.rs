//! Drafts `prefix_lists`, `community_lists` and `route_maps`.
//!
//! Each is drafted whole or not at all: half of a policy would read as another policy.

use ipnet::IpNet;

use super::fields::{is_canonical, switch, texts};
use super::lines::{after, value};
use crate::frr::{FrrConfig, policy_of};
use crate::import::yaml::{Map, Node};
use crate::intent::DENY_ALL;

/// The words of a line after its policy's name, and its block.
type Entry<'a> = (Vec<&'a str>, &'a FrrConfig);

/// The policies whose lines begin with one of `starts`. `entries` gets the lines of one in order, each with its number.
fn policies<'a>(
    running: &'a FrrConfig,
    starts: &[&str],
    key: &str,
    entries: impl Fn(&[(u32, Entry<'a>)]) -> Option<Vec<Node>>,
) -> Option<Node> {
    let mut all = Vec::<(&str, Vec<Option<(u32, Entry<'a>)>>)>::new();
    for (line, block) in running.lines() {
        let Some((name, rest)) = policy_of(line).zip(starts.iter().find_map(|start| line.strip_prefix(start))) else {
            continue;
        };
        let words: Vec<_> = rest.split(' ').skip_while(|word| *word != name).skip(1).collect();
        let number = words.get(1).filter(|_| !rest.starts_with("expanded ")).and_then(|seq| seq.parse().ok());
        let entry = number.map(|number| (number, (words, block)));
        match all.iter_mut().find(|(other, _)| *other == name) {
            Some((_, lines)) => lines.push(entry),
            None => all.push((name, vec![entry])),
        }
    }
    let policy = |(name, lines): (&str, Vec<Option<(u32, Entry<'a>)>>)| {
        let mut lines: Vec<_> = lines.into_iter().collect::<Option<_>>()?;
        lines.sort_by_key(|(number, _)| *number);
        Map::default().needs("name", Node::text(name)).needs(key, Node::list(entries(&lines)?)).node()
    };
    Node::list(all.into_iter().filter(|(name, _)| *name != DENY_ALL).filter_map(policy))
}

/// Drafts each entry. `draft` gets the keys for its verdict and its number, which are left out where they go without saying.
fn numbered<'a>(lines: &[(u32, Entry<'a>)], draft: impl Fn(Map, &Entry<'a>) -> Option<Node>) -> Option<Vec<Node>> {
    let earlier = [0].into_iter().chain(lines.iter().map(|(number, _)| *number));
    let entry = |((number, entry), earlier): (&(u32, Entry<'a>), u32)| {
        let head = Map::default()
            .with("seq", Node::number(&number.to_string()).filter(|_| number - earlier != 10))
            .with("action", entry.0.contains(&"deny").then(|| Node::text("deny")));
        draft(head, entry)
    };
    lines.iter().zip(earlier).map(entry).collect()
}

pub fn prefix_lists(running: &FrrConfig) -> Option<Node> {
    let entry = |head: Map, (words, _): &Entry<'_>| {
        let ["seq", _, _, prefix, bounds @ ..] = &words[..] else { return None };
        let is_known = matches!(bounds, [] | ["ge" | "le", _] | ["ge", _, "le", _]) && is_canonical::<IpNet>(prefix);
        if head.is_empty() && bounds.is_empty() {
            return is_known.then(|| Node::text(*prefix));
        }
        let bound = |entry: Map, pair: &[&str]| Some(entry.with(pair.first()?, Node::number(pair.get(1)?)?));
        bounds
            .chunks(2)
            .try_fold(head.with("prefix", Node::text(*prefix)), bound)
            .filter(|_| is_known)
            .map(Node::Inline)
    };
    policies(running, &["ip prefix-list ", "ipv6 prefix-list "], "entries", |lines| numbered(lines, entry))
}

pub fn community_lists(running: &FrrConfig) -> Option<Node> {
    let community = |((number, (words, _)), usual): (&(u32, Entry<'_>), u32)| match words[..] {
        ["seq", _, "permit", community] if *number == usual => Some(Node::text(community)),
        _ => None,
    };
    let communities = |lines: &[_]| lines.iter().zip((5..).step_by(5)).map(community).collect();
    policies(running, &["bgp community-list "], "communities", communities)
}

pub fn route_maps(running: &FrrConfig) -> Option<Node> {
    policies(running, &["route-map "], "entries", |lines| numbered(lines, |head, (_, block)| map_entry(head, block)))
}

fn map_entry(head: Map, block: &FrrConfig) -> Option<Node> {
    let word = |start| value(block, start).filter(|rest| !rest.contains(' ')).map(Node::text);
    let number = |start| value(block, start).and_then(Node::number);
    let tags = value(block, "set community ").filter(|tags| *tags != "none");
    let path = after(block, "set as-path prepend ").into_iter().flat_map(|path| path.split(' ')).map(Node::number);
    let changes = Map::default()
        .with("local_preference", number("set local-preference "))
        .with("metric", number("set metric "))
        .with("communities", tags.and_then(|tags| texts(tags.split(' ').filter(|tag| *tag != "additive"))))
        .with("prepend", Node::list(path.collect::<Option<Vec<_>>>()?));
    let conditions = [
        ("prefix_list", word("match ip address prefix-list ").or(word("match ipv6 address prefix-list "))),
        ("community_list", word("match community ")),
        ("interface", word("match interface ")),
    ];
    let said = changes.keys().count() + conditions.iter().filter(|(_, name)| name.is_some()).count();
    let entry = conditions.into_iter().fold(head, |entry, (key, name)| entry.with(key, name));
    let changes = changes.with("additive", switch(tags.is_some_and(|tags| tags.ends_with(" additive"))));
    (said == block.lines().count()).then(|| Node::Map(entry.with("set", changes.node())))
}
