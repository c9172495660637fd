//! Holds a change that was called live to its word, by comparing FRR's state before and after it.

use glebe_core::{Error, Result};

use super::peerings::{find, is_excused};
use crate::observed::Observed;
use crate::plan::bridges_servers;

fn cost(what: String) -> Error {
    Error::failed(format!("the change was called live, but {what}")).with_hint(
        "If something else caused that, run again. Otherwise Glebe has misjudged the change: please report it.",
    )
}

/// A session that has ended meanwhile will not be undone by waiting.
pub(super) fn check_no_reset(before: &Observed, now: &Observed, excused: &[String]) -> Result<()> {
    let mut watched = before.peers().iter().filter(|peer| peer.is_up() && !is_excused(peer, excused));
    match watched.find(|peer| find(peer, now).is_some_and(|now| now.resets > peer.resets)) {
        Some(peer) => Err(cost(format!("the BGP peering with {} in VRF {} was reset", peer.neighbor, peer.vrf))),
        None => Ok(()),
    }
}

/// What other switches supply is judged only if the run `is_calm`.
pub(super) fn check_nothing_lost(before: &Observed, now: &Observed, is_calm: bool, excused: &[String]) -> Result<()> {
    let Some((old, new)) = before.routing.as_ref().zip(now.routing.as_ref()) else { return Ok(()) };
    for (number, vni) in old.vnis.iter().filter(|(number, vni)| vni.is_routed || bridges_servers(&before.db, number)) {
        let same = new.vnis.get(number).filter(|now| now.is_routed == vni.is_routed);
        let same = same.ok_or_else(|| cost(format!("VNI {number} is gone")))?;
        if let Some(vtep) = vni.remote_vteps.difference(&same.remote_vteps).next().filter(|_| is_calm) {
            return Err(cost(format!("VNI {number} has lost the remote VTEP {vtep}")));
        }
    }
    for peer in old.peers.iter().filter(|peer| is_calm && peer.is_up() && !is_excused(peer, excused)) {
        let (had, has) = (peer.unicast_prefixes, find(peer, now).map_or(0, |now| now.unicast_prefixes));
        // Some routes of a large table come and go at any time.
        if has < had - had / 10 {
            return Err(cost(format!("{} now sends {has} prefixes, where it sent {had}", peer.neighbor)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::configdb::ConfigDb;
    use crate::observed::{Peer, Routing, Vni};

    #[test]
    fn each_kind_of_loss_is_named() {
        let peer = Peer {
            neighbor: "Ethernet64".into(),
            state: "Established".into(),
            unicast_prefixes: 20,
            ..Peer::default()
        };
        let vni = Vni { is_routed: false, remote_vteps: ["10.0.0.2".into()].into() };
        let vnis = [("10".into(), vni.clone()), ("20".into(), vni)].into();
        let db =
            r#"{"VXLAN_TUNNEL_MAP": {"t|m": {"vni": "10", "vlan": "Vlan1"}}, "VLAN_MEMBER": {"Vlan1|Ethernet0": {}}}"#;
        let routing = Routing { peers: vec![peer], vnis, ..Routing::default() };
        let before =
            Observed { db: ConfigDb::parse(db).unwrap(), routing: Some(routing.clone()), ..Observed::default() };
        type Event = fn(&mut Routing);
        let cases: [(Event, &str); 7] = [
            (|_| {}, ""),
            (|it| it.peers[0].resets += 1, "was reset"),
            (|it| it.peers[0].unicast_prefixes = 18, ""),
            (|it| it.peers[0].unicast_prefixes = 17, "now sends 17 prefixes"),
            (|it| it.vnis.values_mut().for_each(|vni| vni.is_routed = true), "VNI 10 is gone"),
            (|it| it.vnis.values_mut().for_each(|vni| vni.remote_vteps.clear()), "lost the remote VTEP 10.0.0.2"),
            (|it| drop(it.vnis.remove("20")), ""),
        ];
        for (event, expected) in cases {
            let mut now = Observed { routing: Some(routing.clone()), ..before.clone() };
            now.routing.iter_mut().for_each(event);
            let outcome =
                check_no_reset(&before, &now, &[]).and_then(|()| check_nothing_lost(&before, &now, true, &[]));
            let said = outcome.err().map(|error| error.chain()).unwrap_or_default();
            assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{expected}: {said}");
        }
    }
}
