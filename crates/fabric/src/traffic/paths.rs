//! Judges from one neighbour's BGP tables what it still sends to a drained switch. It is pure.

use std::collections::BTreeSet;

use serde_json::Value;

/// The destinations for which a neighbour still uses the drained switch.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Reliance {
    /// It has another path to these.
    pub lingering: Vec<String>,
    /// It has none, or only one that is drained too.
    pub stuck: Vec<String>,
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Reads the answers of [`crate::remote::bgp_paths`]. Nothing if they show no peering with the drained switch, or none of
/// the paths that it is said to have sent.
///
/// That switch has the `router_ids`, and its `own` prefixes can be reached nowhere else.
pub(super) fn reliance(output: &str, router_ids: &BTreeSet<String>, own: &BTreeSet<String>) -> Option<Reliance> {
    let answers = serde_json::Deserializer::from_str(output).into_iter().collect::<Result<Vec<Value>, _>>().ok()?;
    let [neighbors, ipv4, ipv6] = &answers[..] else { return None };
    let peers = members(neighbors).flat_map(|(vrf, peers)| members(peers).map(move |(name, peer)| (vrf, name, peer)));
    let (drained, others): (Vec<_>, Vec<_>) = peers
        .filter(|(.., peer)| peer["bgpState"] == "Established")
        .partition(|(.., peer)| peer["remoteRouterId"].as_str().is_some_and(|id| router_ids.contains(id)));
    drained.first()?;

    let (mut found, mut has_path) = (Reliance::default(), false);
    for (vrf, table) in members(ipv4).chain(members(ipv6)) {
        // A path names an unnumbered peer by its link-local address.
        let is_drained = |path: &Value| {
            let from = path["peerId"].as_str();
            let is_it = |name: &str, peer: &Value| {
                from.is_some() && [Some(name), peer["bgpNeighborAddr"].as_str()].contains(&from)
            };
            drained.iter().any(|(its_vrf, name, peer)| *its_vrf == vrf && is_it(name, peer))
        };
        has_path |= members(&table["routes"]).filter_map(|(_, paths)| paths.as_array()).flatten().any(is_drained);
        for (prefix, paths) in members(&table["routes"]).filter(|(prefix, _)| !own.contains(*prefix)) {
            let valid = || paths.as_array().into_iter().flatten().filter(|path| path["valid"] == true);
            if valid().any(|path| is_drained(path) && (path["bestpath"] == true || path["multipath"] == true)) {
                let has_other = valid().any(|path| !is_drained(path) && path["locPrf"] != 0);
                let name = if vrf == "default" { prefix.clone() } else { format!("{prefix} in {vrf}") };
                if has_other { &mut found.lingering } else { &mut found.stuck }.push(name);
            }
        }
    }
    let gives = |peers: &[(_, _, &Value)], family: &str| {
        peers.iter().any(|(.., peer)| peer["addressFamilyInfo"][family]["acceptedPrefixCounter"].as_u64() > Some(0))
    };
    if gives(&drained, "l2VpnEvpn") && !gives(&others, "l2VpnEvpn") {
        found.stuck.push("the EVPN routes".into());
    }
    (has_path || !(gives(&drained, "ipv4Unicast") || gives(&drained, "ipv6Unicast"))).then_some(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_in_use_lingers_beside_a_sound_one_and_is_stuck_without() {
        let peer = |id, address| json!({"bgpState": "Established", "remoteRouterId": id, "bgpNeighborAddr": address});
        let neighbors =
            json!({"default": {"vrfId": 0, "e0": peer("1.1.1.1", "fe80::1"), "e4": peer("2.2.2.2", "fe80::2")}});
        let path = |from, is_used, preference| json!({"valid": true, "peerId": from, "multipath": is_used, "locPrf": preference});
        let routes = json!({
            "left": [path("fe80::1", false, 0), path("fe80::2", true, 100)],
            "lingering": [path("fe80::1", true, 100), path("fe80::2", true, 100)],
            "alone": [path("fe80::1", true, 0)],
            "both drained": [path("fe80::1", true, 0), path("fe80::2", true, 0)],
            "own": [path("fe80::1", true, 0)],
        });
        let output = format!("{neighbors}\n{}\n{{}}", json!({"default": {"routes": routes}}));
        let judge = |id: &str| reliance(&output, &[id.to_owned()].into(), &["own".to_owned()].into());
        let expected =
            Reliance { lingering: vec!["lingering".into()], stuck: vec!["alone".into(), "both drained".into()] };
        assert_eq!((judge("1.1.1.1"), judge("3.3.3.3")), (Some(expected), None));
    }
}
