//! What switches must agree on, and what no two may share.
//!
//! Each switch is compared with the first that made the same claim, so the work grows linearly.

use std::collections::BTreeSet;

use glebe_inventory::{Diagnostic, Origin};

use super::addresses::{Held, held};
use super::repeats::repeats;
use crate::intent::{Intent, TunnelMap, Vni};

/// A disagreement between two switches.
pub struct Conflict {
    /// Their positions in the list that was checked.
    pub between: [usize; 2],
    /// What is wrong.
    pub problem: Diagnostic,
}

/// Something that one switch declares.
struct Claim<'a, T> {
    switch: usize,
    name: &'a str,
    origin: &'a Origin,
    value: T,
}

struct Comparison<'a> {
    switches: &'a [(&'a str, &'a Intent)],
    conflicts: Vec<Conflict>,
}

/// Compares switches, each given with its name.
pub fn across(switches: &[(&str, &Intent)]) -> Vec<Conflict> {
    let mut comparison = Comparison { switches, conflicts: Vec::new() };
    comparison.identities();
    comparison.addresses();
    comparison.vnis();
    comparison.gateways();
    comparison.conflicts.extend(super::underlay::check(switches));
    comparison.conflicts
}

impl<'a> Comparison<'a> {
    /// Calls `judge` for each claim whose key another switch claimed first.
    fn compare<T, K: std::hash::Hash + Eq, C: IntoIterator<Item = (&'a Origin, T)>>(
        &mut self,
        claims: impl Fn(&'a Intent) -> C,
        key: impl Fn(&T) -> K,
        judge: impl Fn(&Claim<'a, T>, &Claim<'a, T>) -> Option<Diagnostic>,
    ) {
        let of_switch = |(switch, &(name, intent)): (usize, &(&'a str, &'a Intent))| {
            claims(intent).into_iter().map(move |(origin, value)| Claim { switch, name, origin, value })
        };
        let all: Vec<_> = self.switches.iter().enumerate().flat_map(of_switch).collect();
        for (first, second) in repeats(all.iter(), |claim| key(&claim.value)) {
            if let Some(problem) = judge(first, second).filter(|_| first.switch != second.switch) {
                let problem = problem.at(second.origin).with_related(format!("on {}", first.name), first.origin);
                self.conflicts.push(Conflict { between: [first.switch, second.switch], problem });
            }
        }
    }

    fn identities(&mut self) {
        self.compare(
            |intent| intent.hostname.iter().map(|name| (&name.origin, name.to_lowercase())),
            String::clone,
            |first, second| {
                let message = format!("{} and {} have the same `hostname`", first.name, second.name);
                Some(Diagnostic::error(message).with_hint("Give each switch its own."))
            },
        );
        self.compare(
            |intent| intent.bgp.iter().filter(|_| intent.is_vtep()).map(move |bgp| (&bgp.asn.origin, (&**bgp, intent))),
            |(bgp, _)| *bgp.asn,
            |first, second| {
                let [ours, theirs] = [second, first].map(|claim| claim.value.1.vtep_address().map(|address| **address));
                let is_pair = ours == theirs && second.value.1.mclag.is_some();
                let is_deaf = |bgp: &crate::intent::Bgp| bgp.allowas_in.is_none() && !bgp.fabric_ports.is_empty();
                let message = format!("leaves {} and {} share AS {}", first.name, second.name, *second.value.0.asn);
                let hint = "Each drops the other's routes. Give each its own AS, or set `bgp.allowas_in`.";
                (!is_pair && (is_deaf(first.value.0) || is_deaf(second.value.0)))
                    .then(|| Diagnostic::warning(message).with_hint(hint))
            },
        );
    }

    fn addresses(&mut self) {
        self.compare(
            |intent| {
                // A pair shares the one, and no other switch hears of the other.
                let of_pair = intent
                    .mclag
                    .iter()
                    .flat_map(move |mclag| intent.vtep_address().into_iter().chain([&mclag.source_ip]));
                let of_pair: Vec<_> = of_pair.map(|address| std::net::IpAddr::from(**address)).collect();
                held(intent)
                    .into_iter()
                    .filter(move |held| !of_pair.contains(&held.net.addr()))
                    .map(|held| (held.origin, held))
            },
            |held: &Held<'a>| (held.vrf, held.net.addr()),
            |first, second| {
                let (ours, theirs) = (&second.value, &first.value);
                let both = format!("{} and {} both have", first.name, second.name);
                let address = ours.net.addr();
                let (message, hint) = match (ours.interface.as_str(), theirs.interface.as_str()) {
                    _ if ours.gateway_of.is_some() && theirs.gateway_of.is_some() => return None,
                    ("Loopback0", "Loopback0") => (format!("{both} router id {address}"), "Give each switch its own."),
                    (interface, _) if interface.starts_with("Vlan") => {
                        (format!("{both} address {address}"), "A gateway that leaves share goes under `sag` on each.")
                    }
                    _ => (format!("{both} address {address}"), "Give each switch its own."),
                };
                Some(Diagnostic::error(message).with_hint(hint))
            },
        );
    }

    fn vnis(&mut self) {
        let meanings = |intent: &'a Intent| {
            let is_whole = !["vrfs", "vlan_interfaces"].iter().any(|section| intent.damaged.contains(section));
            intent.tunnel_maps().filter(move |_| is_whole).map(|map| (&map.vni.origin, Meaning::of(map, intent)))
        };
        self.compare(
            meanings,
            |meaning| *meaning.map.vni,
            |first, second| {
                let hint = first.value.difference(&second.value)?;
                let (vni, ours, theirs) = (*second.value.map.vni, &second.value, &first.value);
                let message = format!("VNI {vni} is {ours} on {}, but {theirs} on {}", second.name, first.name);
                Some(Diagnostic::error(message).with_hint(hint))
            },
        );
        let l2 =
            |intent: &'a Intent| meanings(intent).filter(|(_, meaning)| !meaning.is_l3 && !meaning.has_local_vid());
        self.compare(
            l2,
            |meaning| *meaning.map.vid,
            |first, second| {
                let (ours, theirs) = (second.value.map, first.value.map);
                let message = format!(
                    "VLAN {} is VNI {} on {}, but VNI {} on {}",
                    *ours.vid, *ours.vni, second.name, *theirs.vni, first.name
                );
                let hint = "Its servers will not reach each other. If that is meant, add `local_vid: true` to the map.";
                (*ours.vni != *theirs.vni).then(|| Diagnostic::warning(message).with_hint(hint))
            },
        );
        self.compare(
            |intent| {
                intent
                    .vrfs
                    .iter()
                    .flatten()
                    .filter_map(|vrf| vrf.vni.as_ref().map(|vni| (&vni.origin, (&*vrf.name, **vni))))
            },
            |(name, _)| *name,
            |first, second| {
                let ((name, ours), (_, theirs)) = (second.value, first.value);
                let message = format!("{name} has VNI {ours} on {}, but VNI {theirs} on {}", second.name, first.name);
                (ours != theirs)
                    .then(|| Diagnostic::error(message).with_hint("A VRF has one L3 VNI in the whole fabric."))
            },
        );
    }

    fn gateways(&mut self) {
        self.compare(
            |intent| intent.sag.iter().filter_map(|sag| sag.gwmac.as_ref()).map(|mac| (&mac.origin, &**mac)),
            |_| (),
            |first, second| {
                let message = format!(
                    "the anycast MAC is {} on {}, but {} on {}",
                    second.value, second.name, first.value, first.name
                );
                let hint = "A server that moves must find the same gateway. Use one `sag.gwmac` everywhere.";
                (first.value != second.value).then(|| Diagnostic::error(message).with_hint(hint))
            },
        );
        self.compare(
            gateways_by_vni,
            |(vni, _)| *vni,
            |first, second| {
                let ((vni, ours), (_, theirs)) = (&second.value, &first.value);
                let list = |all: &BTreeSet<String>| all.iter().cloned().collect::<Vec<_>>().join(", ");
                let message = || {
                    format!(
                        "the gateway of VNI {vni} is {} on {}, but {} on {}",
                        list(ours),
                        second.name,
                        list(theirs),
                        first.name
                    )
                };
                (ours != theirs)
                    .then(|| Diagnostic::error(message()).with_hint("Use the same `ipaddr_list` on every leaf."))
            },
        );
    }
}

fn gateways_by_vni(intent: &Intent) -> Vec<(&Origin, (Vni, BTreeSet<String>))> {
    let Some(sag) = intent.sag.as_ref().filter(|_| !intent.damaged.contains(&"sag")) else { return Vec::new() };
    let of_map = |map: &TunnelMap| {
        let addresses: Vec<_> =
            sag.addresses().filter(|(vid, _)| *vid == *map.vid).map(|(_, address)| address).collect();
        Some((
            &addresses.first().copied()?.origin,
            (*map.vni, addresses.iter().map(|address| address.to_string()).collect()),
        ))
    };
    intent.tunnel_maps().filter_map(of_map).collect()
}

/// What one leaf uses a VNI for.
struct Meaning<'a> {
    map: &'a TunnelMap,
    is_l3: bool,
    /// Nothing where the leaf only bridges the VLAN.
    vrf: Option<&'a str>,
}

impl<'a> Meaning<'a> {
    fn of(map: &'a TunnelMap, intent: &'a Intent) -> Self {
        let routed = intent.vrfs.iter().flatten().find(|vrf| vrf.vni.as_deref() == Some(&map.vni));
        let interface = intent.vlan_interfaces.iter().flatten().find(|interface| *interface.vid == *map.vid);
        let own = interface.map(|interface| interface.vrf.as_ref().map_or("default", |vrf| vrf.as_str()));
        Self { map, is_l3: routed.is_some(), vrf: routed.map(|vrf| vrf.name.as_str()).or(own) }
    }

    fn has_local_vid(&self) -> bool {
        self.map.local_vid == Some(true)
    }

    /// A hint, if the two cannot both hold.
    fn difference(&self, other: &Self) -> Option<&'static str> {
        if self.is_l3 != other.is_l3 || self.vrf.zip(other.vrf).is_some_and(|(ours, theirs)| ours != theirs) {
            return Some("Traffic would leak between the two. Give each its own VNI.");
        }
        let is_meant = self.is_l3 || self.has_local_vid() || other.has_local_vid();
        (*self.map.vid != *other.map.vid && !is_meant)
            .then_some("The two VLANs would be one network. If that is meant, add `local_vid: true` to the map.")
    }
}

impl std::fmt::Display for Meaning<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.vrf {
            Some(vrf) if self.is_l3 => write!(f, "the L3 VNI of {vrf}"),
            Some(vrf) => write!(f, "VLAN {} in VRF {vrf}", *self.map.vid),
            None => write!(f, "VLAN {}", *self.map.vid),
        }
    }
}
