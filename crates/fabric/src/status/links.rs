//! Works out which switch is at the other end of each peering.
//!
//! A peer's host name is weak evidence, since FRR keeps the one that it started with, which is often `sonic`. A peering
//! that is down may have no router id either. So the clues are tried from the strongest on, and one counts only if it fits
//! a single switch.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::SwitchStatus;
use crate::configdb::INTERFACE_TABLES;
use crate::intent::Intent;
use crate::observed::{Observed, Peer};

/// The peerings between two switches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Link {
    /// Their names, in the inventory's order.
    pub between: [String; 2],
    /// How many of the peerings are established.
    pub up: usize,
    /// How many there are.
    pub total: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Clue {
    RouterId(String),
    Address(String),
    Hostname(String),
    Asn(String),
}

/// What a switch's peers can know it by.
pub(super) struct Identity(Vec<Clue>);

impl Identity {
    /// What the switch runs or, where that is not known, what it should.
    pub fn of(intent: &Intent, observed: Option<&Observed>) -> Self {
        let running = observed.and_then(|observed| observed.routing.as_ref()).map(|routing| &routing.config);
        let paths = running.map(|config| config.paths()).unwrap_or_default();
        let setting = |start| paths.iter().find_map(|path| path.last()?.strip_prefix(start)).map(str::to_owned);
        let asn = running.and_then(|config| config.asn()).map(str::to_owned);
        let named = [
            setting("bgp router-id ").or(intent.router_id.as_ref().map(|id| id.to_string())).map(Clue::RouterId),
            setting("hostname ").or(intent.hostname.as_ref().map(|name| name.to_string())).map(Clue::Hostname),
            asn.or(intent.bgp.as_ref().map(|bgp| bgp.asn.to_string())).map(Clue::Asn),
        ];
        let rows = observed.into_iter().flat_map(|it| INTERFACE_TABLES.iter().flat_map(|table| it.db.table(table)));
        let addresses = rows.filter_map(|(key, _)| key.split(['|', '/']).nth(1));
        Self(
            named.into_iter().flatten().chain(addresses.map(|address| Clue::Address(address.to_lowercase()))).collect(),
        )
    }
}

/// The switches that each clue fits.
struct Index<'a>(HashMap<&'a Clue, Vec<usize>>);

impl Index<'_> {
    fn fitting(&self, clue: &Clue) -> &[usize] {
        self.0.get(clue).map_or(&[], Vec::as_slice)
    }

    fn find(&self, peer: &Peer, asker: usize) -> Option<usize> {
        let asn = peer.remote_as.map(|asn| Clue::Asn(asn.to_string()));
        let clues = match &peer.router_id {
            // A router id that fits nobody is a stranger's, whatever else the peer has in common with a switch.
            Some(id) => vec![Clue::RouterId(id.clone())],
            None => {
                [Some(Clue::Address(peer.neighbor.clone())), peer.hostname.clone().map(Clue::Hostname), asn.clone()]
                    .into_iter()
                    .flatten()
                    .collect()
            }
        };
        clues.iter().find_map(|clue| {
            let is_in_as = |switch: &usize| asn.as_ref().is_none_or(|asn| self.fitting(asn).contains(switch));
            only(self.fitting(clue).iter().copied().filter(|switch| *switch != asker && is_in_as(switch)))
        })
    }
}

fn only(mut candidates: impl Iterator<Item = usize>) -> Option<usize> {
    let first = candidates.next()?;
    candidates.all(|other| other == first).then_some(first)
}

/// Names the peers of `switches`, and returns the links between them.
pub(super) fn identify(switches: &mut [SwitchStatus], identities: &[Identity]) -> Vec<Link> {
    let mut index = Index(HashMap::new());
    for (switch, identity) in identities.iter().enumerate() {
        identity.0.iter().for_each(|clue| index.0.entry(clue).or_default().push(switch));
    }
    let names: Vec<_> = switches.iter().map(|switch| switch.name.clone()).collect();
    // Up and total for each pair, as each of its two ends counts them.
    let mut counts: BTreeMap<[usize; 2], [(usize, usize); 2]> = BTreeMap::new();
    for (here, switch) in switches.iter_mut().enumerate() {
        let Some(bgp) = &mut switch.bgp else { continue };
        let found: Vec<_> = bgp.peers.iter().map(|peering| index.find(&peering.peer, here)).collect();
        for (peering, there) in bgp.peers.iter_mut().zip(&found) {
            // Spines share an AS, so a lost one is the one that no other peering leads to.
            let by_elimination = || {
                let is_lost = !peering.peer.is_up() && peering.peer.router_id.is_none();
                let asn = Clue::Asn(peering.peer.remote_as.filter(|_| is_lost)?.to_string());
                only(index.fitting(&asn).iter().copied().filter(|it| *it != here && !found.contains(&Some(*it))))
            };
            let Some(there) = there.or_else(by_elimination) else { continue };
            peering.switch = Some(names[there].clone());
            let (up, total) =
                &mut counts.entry([here.min(there), here.max(there)]).or_default()[usize::from(here > there)];
            *up += usize::from(peering.peer.is_up());
            *total += 1;
        }
    }
    let link = |(ends, views): ([usize; 2], [(usize, usize); 2])| {
        // One end notices a failure before the other does, and the worse view is the newer.
        let (total, down) =
            views.iter().fold((0, 0), |(most, down), (up, total)| (most.max(*total), down.max(total - up)));
        Link { between: ends.map(|end| names[end].clone()), up: total - down, total }
    };
    counts.into_iter().map(link).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_is_known_by_the_strongest_clue_that_fits_one_switch() {
        let clues = [
            (Clue::RouterId("10.0.0.1".into()), vec![1]),
            (Clue::Address("192.0.2.2".into()), vec![2]),
            (Clue::Hostname("sonic".into()), vec![0, 1, 2, 3]),
            (Clue::Asn("65100".into()), vec![1, 2]),
            (Clue::Asn("65003".into()), vec![3]),
        ];
        let index = Index(clues.iter().map(|(clue, switches)| (clue, switches.clone())).collect());
        let cases = [
            ("router id", "Ethernet0", Some("10.0.0.1"), Some(65100), Some(1)),
            ("address", "192.0.2.2", None, Some(65100), Some(2)),
            ("an AS of its own", "Ethernet0", None, Some(65003), Some(3)),
            ("a shared AS", "Ethernet0", None, Some(65100), None),
            ("a stranger in a known AS", "Ethernet0", Some("10.9.9.9"), Some(65003), None),
            ("a stranger at a known address", "192.0.2.2", None, Some(64999), None),
            ("never seen", "Ethernet0", None, None, None),
        ];
        for (case, neighbor, router_id, remote_as, expected) in cases {
            let peer = Peer {
                vrf: "default".into(),
                neighbor: neighbor.into(),
                state: "Active".into(),
                hostname: Some("sonic".into()),
                router_id: router_id.map(str::to_owned),
                remote_as,
                ..Peer::default()
            };
            assert_eq!(index.find(&peer, 0), expected, "{case}");
        }
    }
}
