//! The order in which switches change.

use std::collections::HashSet;

use crate::intent::Intent;

/// A switch that has something to do.
pub(super) struct Pending {
    pub index: usize,
    pub changes_alone: bool,
    /// What other switches may back it up in. No two that share one change together.
    pub duties: Vec<String>,
}

impl Pending {
    pub fn of(index: usize, intent: &Intent, changes_management: bool) -> Self {
        let role = intent.device.as_ref().and_then(|device| device.role.as_ref());
        let has_servers = intent.vlans.iter().flatten().any(|vlan| !vlan.members.is_empty());
        let is_spine = match role.map(|role| role.as_str()) {
            Some("SpineRouter") => true,
            Some("ToRRouter") if intent.is_vtep() => false,
            // A spine may have a VTEP too.
            _ => intent.bgp.is_some() && !(intent.is_vtep() && has_servers),
        };
        let pair = intent.vtep_address().map(|address| format!("VTEP {}", **address));
        let halves = intent.mclag.iter().map(|it| {
            format!("pair {} {}", (*it.source_ip).min(*it.peer_ip), intent.bgp.as_ref().map_or(0, |bgp| bgp.asn.0))
        });
        let borders = intent.bgp.iter().flat_map(|bgp| bgp.external_vrfs()).map(|vrf| format!("border {vrf}"));
        let servers =
            intent.ports.iter().flatten().filter_map(|port| Some(format!("server {}", port.host.as_deref()?)));
        let duties = pair.into_iter().chain(halves).chain(borders).chain(servers).collect();
        Self { index, changes_alone: is_spine || changes_management, duties }
    }
}

/// Groups the switches. The first wave is one switch, a leaf if possible.
pub(super) fn waves(pending: &[Pending], batch: usize) -> Vec<Vec<usize>> {
    let mut waves: Vec<(Vec<usize>, HashSet<&str>)> = Vec::new();
    for switch in pending.iter().filter(|switch| !switch.changes_alone) {
        let has_room = |(members, duties): &(Vec<_>, HashSet<_>)| {
            members.len() < batch && !switch.duties.iter().any(|duty| duties.contains(duty.as_str()))
        };
        let place = waves.iter().skip(1).position(has_room).map_or(waves.len(), |later| later + 1);
        waves.resize_with(waves.len().max(place + 1), Default::default);
        waves[place].0.push(switch.index);
        waves[place].1.extend(switch.duties.iter().map(String::as_str));
    }
    let alone = pending.iter().filter(|switch| switch.changes_alone).map(|switch| vec![switch.index]);
    waves.into_iter().map(|(members, _)| members).chain(alone).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_leaf_goes_first_spines_go_alone_and_partners_go_apart() {
        let cases = [
            ("spine - - spine - -", 2, "[[1], [2, 4], [5], [0], [3]]"),
            ("spine spine", 8, "[[0], [1]]"),
            ("a a b b c c", 8, "[[0], [1, 2, 4], [3, 5]]"),
            ("- a+border a b+border b", 8, "[[0], [1, 4], [2, 3]]"),
            ("", 8, "[]"),
        ];
        for (switches, batch, expected) in cases {
            let pending = |(index, duties): (usize, &str)| Pending {
                index,
                changes_alone: duties == "spine",
                duties: duties.split('+').filter(|duty| *duty != "-").map(Into::into).collect(),
            };
            let pending: Vec<_> = switches.split_whitespace().enumerate().map(pending).collect();
            assert_eq!(format!("{:?}", waves(&pending, batch)), expected, "{switches}");
        }
    }
}
