//! What cannot work in `bgp`.

use glebe_core::text::suggest;
use glebe_inventory::Origin;

use super::{Bgp, FABRIC_GROUP, Neighbor, PeerGroup};
use crate::check::{Names, Report, once, repeats};
use crate::intent::{Family, Intent, Policy};

pub(super) fn check(bgp: &Bgp, intent: &Intent, report: &mut Report) {
    let mut names = Names { intent, report };
    for settings in bgp.all_settings() {
        names.vrf(settings.vrf);
        names.interface(settings.update_source);
        settings.route_maps.iter().for_each(|(_, map)| names.policy(Policy::RouteMap, *map));
    }
    bgp.networks.iter().for_each(|network| names.vrf(network.vrf.as_ref()));
    for routes in &bgp.redistribute {
        names.vrf(routes.vrf.as_ref());
        names.policy(Policy::RouteMap, routes.route_map.as_ref());
        for family in routes.address_families.iter().filter(|family| ***family == Family::Evpn) {
            let hint = "A VRF with a VNI passes its unicast routes to EVPN by itself.";
            names.report.error(&family.origin, "only unicast routes can be redistributed", hint);
        }
    }
    let grouped = bgp.peer_groups.iter().flat_map(|group| &group.interfaces);
    grouped.clone().for_each(|name| names.interface(Some(name)));

    once(report, "fabric port", bgp.fabric_ports.iter());
    once(report, "peer group", bgp.peer_groups.iter().map(|group| &group.name));
    once(report, "the peer on", grouped.clone());
    for name in grouped.filter(|name| bgp.fabric_ports.iter().any(|port| port.as_str() == name.as_str())) {
        report.error(&name.origin, format!("{} is in `fabric_ports` too", **name), "A link has one unnumbered peer.");
    }
    let vrf_of = |peer: &Neighbor| bgp.group_of(peer).map_or(&peer.vrf, |group| &group.vrf).as_deref().cloned();
    for (first, second) in repeats(bgp.neighbors.iter(), |peer| (vrf_of(peer), *peer.address)) {
        let message = format!("neighbor {} is declared twice", *second.address);
        report.clash(&first.address.origin, &second.address.origin, message, "Keep one of them.");
    }
    let ranges: Vec<_> =
        bgp.peer_groups.iter().flat_map(|group| group.listen.iter().map(|it| (group.vrf.as_deref(), it))).collect();
    for (index, (vrf, second)) in ranges.iter().enumerate() {
        let overlaps = |(other, first): &&(_, &crate::intent::At<crate::intent::Prefix>)| {
            other == vrf && (first.contains(&****second) || second.contains(&****first))
        };
        if let Some((_, first)) = ranges[..index].iter().find(overlaps) {
            report.clash(
                &first.origin,
                &second.origin,
                "two ranges to listen on overlap",
                "FRR takes only one of them.",
            );
        }
    }
    bgp.peer_groups.iter().for_each(|it| group(bgp, it, intent, report));
    bgp.neighbors.iter().for_each(|it| neighbor(bgp, it, intent, report));
}

fn group(bgp: &Bgp, group: &PeerGroup, intent: &Intent, report: &mut Report) {
    let (name, origin) = (group.name.as_str(), &group.name.origin);
    if (name == FABRIC_GROUP && !bgp.fabric_ports.is_empty()) || name.parse::<std::net::IpAddr>().is_ok() {
        report.error(origin, format!("a peer group cannot be called {name} here"), "Choose another name.");
    }
    if group.remote_as.is_none() && !(group.listen.is_empty() && group.interfaces.is_empty()) {
        report.error(origin, format!("group {name} needs `remote_as`"), "Give its peers' AS, or `external`.");
    }
    let numbers = bgp.members(group).filter_map(|peer| peer.remote_as.as_ref()).chain(&group.remote_as);
    let kinds: Vec<_> = numbers.map(|asn| bgp.is_external(Some(asn))).collect();
    if kinds.contains(&false) && (kinds.contains(&true) || group.ebgp_multihop.is_some()) {
        let hint = "FRR takes neither external members nor `ebgp_multihop` there. Make two groups.";
        report.error(origin, format!("group {name} has a peer in the switch's own AS"), hint);
    }
    let mut unguarded = bgp.unguarded_of_group(intent, group);
    // Each member may have a policy of its own.
    let has_only_members = group.listen.is_empty() && group.interfaces.is_empty();
    let is_open = |way: &str| {
        bgp.members(group)
            .any(|peer| bgp.unguarded(intent, &peer.address.to_string(), &peer.settings(), true).contains(&way))
    };
    unguarded.retain(|way| !has_only_members || is_open(way));
    no_policy(name, origin, &unguarded, report);
}

fn neighbor(bgp: &Bgp, peer: &Neighbor, intent: &Intent, report: &mut Report) {
    let (name, origin, group) = (peer.address.to_string(), &peer.address.origin, bgp.group_of(peer));
    if let Some(wanted) = peer.peer_group.as_ref().filter(|_| group.is_none()) {
        let hint = suggest(wanted, bgp.peer_groups.iter().map(|group| group.name.as_str()));
        return report.error(&wanted.origin, format!("peer group {} is not in `bgp.peer_groups`", **wanted), hint);
    }
    let shared_as = group.and_then(|group| group.remote_as.as_ref());
    let remote_as = peer.remote_as.as_ref().or(shared_as);
    if remote_as.is_none() {
        report.error(origin, "`bgp.neighbors.remote_as` is missing", "Give it an AS number, `internal` or `external`.");
    }
    if peer.ebgp_multihop.is_some() && !bgp.is_external(remote_as) {
        report.error(origin, "`ebgp_multihop` is for a peer in another AS", "Remove it.");
    }
    if peer.bfd.or(group.and_then(|group| group.bfd)) == Some(true) {
        let ports =
            intent.interfaces.iter().flatten().flat_map(|it| &it.ipaddr_list).filter(|it| it.addr() == it.network());
        let vlans = intent
            .vlan_interfaces
            .iter()
            .flatten()
            .flat_map(|it| &it.ipaddr_list)
            .filter(|it| it.hosts().next() == Some(it.addr()));
        if let Some(own) = ports.chain(vlans).find(|own| own.contains(&*peer.address)) {
            let message = format!("SONiC's firewall drops BFD that is sent to {}", own.addr());
            report.warning(
                &own.origin,
                message,
                "It guards the first address of a network. Use another, or a subinterface.",
            );
        }
    }
    if let Some(group) = group {
        let contradictions = [
            ("remote_as", shared_as.is_some() && remote_as != shared_as),
            ("vrf", peer.vrf.is_some() && peer.vrf.as_deref() != group.vrf.as_deref()),
            ("unfiltered", peer.unfiltered == Some(true) && group.unfiltered != Some(true)),
        ];
        for (key, _) in contradictions.iter().filter(|(_, differs)| *differs) {
            let message = format!("{name} cannot have another `{key}` than its group");
            report.clash(&group.name.origin, origin, message, "Set it on the group, or take the peer out of it.");
        }
    }
    no_policy(&name, origin, &bgp.unguarded_of_peer(intent, peer), report);
}

fn no_policy(name: &str, origin: &Origin, directions: &[&str], report: &mut Report) {
    let (effect, keys) = match directions {
        [] => return,
        ["in"] => ("nothing is taken from it", "`route_map_in`"),
        [_] => ("nothing is sent to it", "`route_map_out`"),
        _ => ("it exchanges nothing", "`route_map_in` and `route_map_out`"),
    };
    let hint = format!("Give it {keys}, or `unfiltered: true` to let everything pass.");
    report.warning(origin, format!("external peer {name} has no policy, so {effect}"), hint);
}
