//! `prefix_lists`, `community_lists` and `route_maps`: which routes pass, and what is done to them.

use std::collections::BTreeSet;

use super::Section;
use crate::check::{Names, Report, once, repeats};
use crate::frr::FrrConfig;
use crate::intent::{Asn, At, BgpCommunity, Intent, InterfaceName, Name, Number, Prefix, Verdict, section};

type Sequence = Number<1, 65535>;

section! {
    /// A list of networks of one family.
    PrefixList {
        /// The list's name.
        name: At<Name>,
        /// The first that matches decides, and a route that none matches is denied.
        entries: Vec<PrefixEntry>,
    }

    /// An entry of a prefix list.
    PrefixEntry(shorthand) {
        /// The network. Without `ge` and `le` it matches only itself.
        prefix: At<Prefix>,
        /// Matches the networks inside it whose length is at least this.
        ge: Option<Number<0, 128>>,
        /// Matches those whose length is at most this.
        le: Option<Number<0, 128>>,
        /// `permit` if left out.
        action: Option<Verdict>,
        /// Its number; ten more than the one before if left out.
        seq: Option<Sequence>,
    }

    /// A list of BGP communities.
    CommunityList {
        /// The list's name.
        name: At<Name>,
        /// It matches a route that has any of these.
        communities: Vec<At<BgpCommunity>>,
    }

    /// A route map.
    RouteMap {
        /// The map's name.
        name: At<Name>,
        /// The first that matches decides, and a route that none matches is denied.
        entries: Vec<At<RouteMapEntry>>,
    }

    /// An entry of a route map. Without a list or an interface it matches every route.
    RouteMapEntry {
        /// `permit` if left out.
        action: Option<Verdict>,
        /// Its number; ten more than the one before if left out.
        seq: Option<Sequence>,
        /// The prefix list that a route must match.
        prefix_list: Option<At<Name>>,
        /// The community list that a route must match.
        community_list: Option<At<Name>>,
        /// The interface that a route must lead to.
        interface: Option<InterfaceName>,
        /// What it changes in a route that it permits.
        set: Option<RouteChanges>,
    }

    /// What a route map changes.
    RouteChanges {
        /// The higher one wins inside the AS.
        local_preference: Option<Number<0, { u32::MAX }>>,
        /// The MED. The lower one wins.
        metric: Option<Number<0, { u32::MAX }>>,
        /// The route's communities.
        communities: Vec<BgpCommunity>,
        /// Whether those are added to the ones that it has.
        additive: Option<bool>,
        /// AS numbers to put in front of its path.
        prepend: Vec<Asn>,
    }
}

/// Each entry after its number.
fn numbered<T>(entries: &[T], given: impl Fn(&T) -> Option<Sequence>) -> impl Iterator<Item = (u32, &T)> {
    entries.iter().scan(0_u32, move |last, entry| {
        *last = given(entry).map_or(last.saturating_add(10), |seq| seq.0);
        Some((*last, entry))
    })
}

fn check_order<'a>(entries: impl Iterator<Item = (u32, &'a glebe_inventory::Origin)>, report: &mut Report) {
    let mut last = 0;
    for (seq, origin) in entries {
        if seq <= last || seq > 65535 {
            report.error(
                origin,
                format!("number {seq} cannot follow {last}"),
                "Each `seq` is above the one before, up to 65535.",
            );
        }
        last = seq;
    }
}

fn words(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

impl PrefixList {
    fn family(&self) -> &'static str {
        if self.entries.first().is_some_and(|entry| entry.prefix.addr().is_ipv6()) { "ipv6" } else { "ip" }
    }
}

impl Section for Vec<PrefixList> {
    fn write_lines(&self, _: &Intent, config: &mut FrrConfig) {
        for list in self {
            for (seq, entry) in numbered(&list.entries, |entry| entry.seq) {
                let bounds = [("ge", entry.ge), ("le", entry.le)];
                let bounds: String =
                    bounds.iter().filter_map(|(word, bound)| Some(format!(" {word} {}", (*bound)?))).collect();
                let (family, action) = (list.family(), entry.action.unwrap_or(Verdict::Permit));
                config.add(format!("{family} prefix-list {} seq {seq} {action} {}{bounds}", *list.name, *entry.prefix));
            }
        }
    }

    fn check(&self, _: &Intent, report: &mut Report) {
        once(report, "prefix list", self.iter().map(|list| &list.name));
        for list in self {
            let Some(first) = list.entries.first() else {
                report.error(&list.name.origin, "FRR has no empty prefix list", "Give it an entry, or remove it.");
                continue;
            };
            check_order(numbered(&list.entries, |entry| entry.seq).map(|(seq, it)| (seq, &it.prefix.origin)), report);
            for (first, second) in repeats(list.entries.iter(), |entry| (&*entry.prefix, entry.ge, entry.le)) {
                report.clash(
                    &first.prefix.origin,
                    &second.prefix.origin,
                    "this entry is declared twice",
                    "Keep one of them.",
                );
            }
            for entry in &list.entries {
                let (net, origin) = (&**entry.prefix, &entry.prefix.origin);
                let (shortest, longest) = (u32::from(net.prefix_len()), u32::from(net.max_prefix_len()));
                let lengths = [Some(shortest), entry.ge.map(|it| it.0), entry.le.map(|it| it.0), Some(longest)];
                if net.addr().is_ipv4() != first.prefix.addr().is_ipv4() {
                    report.clash(&first.prefix.origin, origin, "a prefix list has one family", "Make a list for each.");
                } else if !lengths.iter().flatten().is_sorted() || lengths[1..3].contains(&Some(0)) {
                    let hint = format!("`ge` is at most `le`, and both are from {} to {longest}.", shortest.max(1));
                    report.error(origin, format!("no network inside {net} has such a length"), hint);
                }
            }
        }
    }
}

impl Section for Vec<CommunityList> {
    fn write_lines(&self, _: &Intent, config: &mut FrrConfig) {
        for list in self {
            // FRR's own numbering.
            for (seq, community) in (5_u32..).step_by(5).zip(&list.communities) {
                config.add(format!("bgp community-list standard {} seq {seq} permit {}", *list.name, **community));
            }
        }
    }

    fn check(&self, _: &Intent, report: &mut Report) {
        once(report, "community list", self.iter().map(|list| &list.name));
        for list in self {
            once(report, "community", list.communities.iter());
            if list.communities.is_empty() || list.name.bytes().all(|byte| byte.is_ascii_digit()) {
                let message = "a community list needs a community, and a name that is no number";
                report.error(&list.name.origin, message, "FRR would not keep it as it is written.");
            }
        }
    }
}

impl Section for Vec<RouteMap> {
    fn write_lines(&self, intent: &Intent, config: &mut FrrConfig) {
        let entries = self.iter().flat_map(|map| numbered(&map.entries, |it| it.seq).map(move |entry| (map, entry)));
        for (map, (seq, entry)) in entries {
            let block =
                config.add(format!("route-map {} {} {seq}", *map.name, entry.action.unwrap_or(Verdict::Permit)));
            if let Some(name) = entry.prefix_list.as_deref() {
                let list = intent.prefix_lists.iter().flatten().find(|list| *list.name == *name);
                block.add(format!("match {} address prefix-list {name}", list.map_or("ip", PrefixList::family)));
            }
            if let Some(name) = entry.community_list.as_deref() {
                block.add(format!("match community {name}"));
            }
            block.extend(entry.interface.as_ref().map(|name| format!("match interface {name}")));
            let Some(set) = &entry.set else { continue };
            let additive = if set.additive == Some(true) { " additive" } else { "" };
            let communities: BTreeSet<_> = set.communities.iter().collect();
            let lines = [
                set.local_preference.map(|preference| format!("set local-preference {preference}")),
                set.metric.map(|metric| format!("set metric {metric}")),
                (!communities.is_empty()).then(|| format!("set community {}{additive}", words(communities))),
                (!set.prepend.is_empty()).then(|| format!("set as-path prepend {}", words(&set.prepend))),
            ];
            block.extend(lines.into_iter().flatten());
        }
    }

    fn check(&self, intent: &Intent, report: &mut Report) {
        once(report, "route map", self.iter().map(|map| &map.name));
        for map in self {
            if map.entries.is_empty() {
                report.error(&map.name.origin, "FRR has no empty route map", "To deny all, give it `{action: deny}`.");
            }
            check_order(numbered(&map.entries, |entry| entry.seq).map(|(seq, entry)| (seq, &entry.origin)), report);
            for entry in &map.entries {
                let mut names = Names { intent, report };
                names.policy(Policy::PrefixList, entry.prefix_list.as_ref());
                names.policy(Policy::CommunityList, entry.community_list.as_ref());
            }
        }
    }
}

/// The kinds of thing that policy names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// One of `prefix_lists`.
    PrefixList,
    /// One of `community_lists`.
    CommunityList,
    /// One of `route_maps`.
    RouteMap,
}

impl Policy {
    /// Its section, and its word in FRR.
    pub(crate) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::PrefixList => ("prefix_lists", "prefix-list"),
            Self::CommunityList => ("community_lists", "community-list"),
            Self::RouteMap => ("route_maps", "route-map"),
        }
    }

    /// The names that the section and `frr_extra` define.
    pub(crate) fn names(self, intent: &Intent) -> Vec<&str> {
        let mut names: Vec<_> = match self {
            Self::PrefixList => intent.prefix_lists.iter().flatten().map(|it| it.name.as_str()).collect(),
            Self::CommunityList => intent.community_lists.iter().flatten().map(|it| it.name.as_str()).collect(),
            Self::RouteMap => intent.route_maps.iter().flatten().map(|it| it.name.as_str()).collect(),
        };
        let lines = intent.frr_extra.iter().flat_map(|extra| extra.lines()).map(|(line, _)| line);
        names.extend(lines.filter(|line| line.contains(self.words().1)).filter_map(crate::frr::policy_of));
        names
    }
}
