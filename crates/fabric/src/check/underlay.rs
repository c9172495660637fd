//! What keeps switches that are each in order from making a fabric: cables, AS numbers, EVPN, MTUs and pairs.

use std::collections::{BTreeSet, HashMap};

use glebe_inventory::{Diagnostic, Origin};

use super::across::Conflict;
use crate::configdb::DEFAULT_MTU;
use crate::intent::{Bgp, Family, Intent, Port};

/// What VXLAN adds to a packet.
const OVERHEAD: u32 = 50;
const LEAST_PAYLOAD: u32 = 1500;

struct Underlay<'a> {
    switches: &'a [(&'a str, &'a Intent)],
    conflicts: Vec<Conflict>,
}

pub(super) fn check(switches: &[(&str, &Intent)]) -> Vec<Conflict> {
    let mut underlay = Underlay { switches, conflicts: Vec::new() };
    underlay.cables();
    underlay.spines();
    underlay.mtus();
    underlay.forgotten_maps();
    underlay.pairs();
    underlay.conflicts
}

fn in_fabric(intent: &Intent) -> Option<&Bgp> {
    intent.bgp.as_deref().filter(|bgp| !bgp.fabric_ports.is_empty() && !intent.damaged.contains(&"bgp"))
}

impl<'a> Underlay<'a> {
    /// Each switch that has what `pick` looks for.
    fn with<T>(&self, pick: impl Fn(&'a Intent) -> Option<T>) -> Vec<(usize, T)> {
        self.switches.iter().enumerate().filter_map(|(index, (_, intent))| Some((index, pick(intent)?))).collect()
    }

    fn name(&self, index: usize) -> &'a str {
        self.switches[index].0
    }

    fn report(&mut self, problem: Diagnostic, here: (usize, &Origin), there: (usize, &Origin), hint: &str) {
        let problem = problem.at(here.1).with_related(format!("on {}", self.name(there.0)), there.1).with_hint(hint);
        self.conflicts.push(Conflict { between: [there.0, here.0], problem });
    }

    fn cables(&mut self) {
        let declared = self.with(|intent| intent.ports.as_ref());
        let ports = || declared.iter().flat_map(|(index, ports)| ports.iter().map(move |port| (*index, port)));
        let by_name: HashMap<_, _> =
            ports().map(|(index, port)| ((self.name(index), &*port.name), (index, port))).collect();
        for (ours, port) in ports() {
            let Some(peer) = &port.peer else { continue };
            let Some(&(theirs, other)) = by_name.get(&(peer.switch.as_str(), &peer.port)) else { continue };
            let (here, there) = ((ours, &port.name.origin), (theirs, &other.name.origin));
            let ends = || format!("{}:{} and {}", self.switches[ours].0, *port.name, **peer);
            let differs =
                |setting: fn(&Port) -> Option<String>| setting(port).zip(setting(other)).is_some_and(|(a, b)| a != b);
            let message = match other.peer.as_ref() {
                Some(back) if back.switch != self.name(ours) || back.port != *port.name => "disagree on their cable",
                Some(_) if theirs > ours => continue,
                _ if differs(|it| it.speed.as_deref().map(ToString::to_string)) => "have different speeds",
                _ if differs(|it| it.fec.as_deref().map(ToString::to_string).filter(|fec| fec != "auto")) => {
                    "have different FEC"
                }
                _ => continue,
            };
            self.report(
                Diagnostic::error(format!("{} {message}", ends())),
                here,
                there,
                "Both ends of a cable must agree.",
            );
        }
    }

    fn spines(&mut self) {
        let spines = self.with(|intent| in_fabric(intent).filter(|_| !intent.is_vtep()));
        let leaves = self.with(|intent| in_fabric(intent).filter(|_| intent.is_vtep()));
        let by_as: HashMap<_, _> = spines.iter().map(|spine| (*spine.1.asn, spine)).collect();
        for (leaf, bgp) in &leaves {
            let Some((spine, theirs)) = by_as.get(&*bgp.asn) else { continue };
            let message = format!("leaf {} has the AS of spine {}", self.name(*leaf), self.name(*spine));
            // With spines in several ASes, this leaf may hang on the others.
            let problem = if by_as.len() == 1 { Diagnostic::error(message) } else { Diagnostic::warning(message) };
            let hint = "The peers of `fabric_ports` must be in another AS.";
            self.report(problem, (*leaf, &bgp.asn.origin), (*spine, &theirs.asn.origin), hint);
        }
        let has_evpn = |bgp: &Bgp| bgp.fabric_af.contains(&Family::Evpn);
        let mut in_overlay = leaves.iter().filter(|(_, bgp)| {
            has_evpn(bgp)
                && !bgp
                    .neighbors
                    .iter()
                    .any(|it| it.address_families.contains(&Family::Evpn) && bgp.is_external(it.remote_as.as_ref()))
        });
        let Some((leaf, theirs)) = in_overlay.nth(1) else { return };
        for (spine, bgp) in spines.iter().filter(|(_, bgp)| !has_evpn(bgp)) {
            if !self.switches[*spine].1.frr_extra.as_ref().is_some_and(|extra| extra.to_text().contains("l2vpn evpn")) {
                let problem =
                    Diagnostic::warning(format!("spine {} does not pass EVPN between the leaves", self.name(*spine)));
                self.report(
                    problem,
                    (*spine, &bgp.asn.origin),
                    (*leaf, &theirs.asn.origin),
                    "Add `l2vpn_evpn` to its `bgp.fabric_af`.",
                );
            }
        }
    }

    fn mtus(&mut self) {
        let largest = self.with(largest_tunnelled_packet).into_iter().max_by_key(|(_, (size, _))| *size);
        let Some((leaf, (size, cause))) = largest else { return };
        for (index, (bgp, intent)) in self.with(|intent| Some((in_fabric(intent)?, intent))) {
            let mtus = declared_mtus(intent);
            let sized =
                bgp.fabric_ports.iter().map(|port| (port, mtus.get(port.as_str()).copied().unwrap_or(DEFAULT_MTU)));
            // SONiC's own default is the same on both sides, and servers that use jumbo frames stay below it.
            if let Some((port, mtu)) =
                sized.into_iter().find(|(_, mtu)| *mtu < size + OVERHEAD && (*mtu, size) != (DEFAULT_MTU, DEFAULT_MTU))
            {
                let message = format!(
                    "{} of {} has MTU {mtu}, and VXLAN needs {} there",
                    **port,
                    self.name(index),
                    size + OVERHEAD
                );
                let hint =
                    "A tunnel adds 50 bytes, and larger packets are dropped. Raise the MTU of the fabric's ports.";
                self.report(Diagnostic::warning(message), (index, &port.origin), (leaf, cause), hint);
            }
        }
    }

    fn forgotten_maps(&mut self) {
        let leaves = self.with(|intent| Some(intent).filter(|it| it.is_vtep() && !it.damaged.contains(&"vxlan")));
        let mut mapped = HashMap::new();
        for (leaf, intent) in &leaves {
            let routed: Vec<_> = intent.vrfs.iter().flatten().filter_map(|vrf| vrf.vni.as_deref()).collect();
            for map in intent.tunnel_maps().filter(|map| map.local_vid != Some(true) && !routed.contains(&&*map.vni)) {
                mapped.entry(*map.vid).or_insert((*leaf, &map.vid.origin));
            }
        }
        for (leaf, intent) in leaves {
            let own: BTreeSet<_> = intent.tunnel_maps().map(|map| *map.vid).collect();
            for vlan in
                intent.vlans.iter().flatten().filter(|vlan| !vlan.members.is_empty() && !own.contains(&*vlan.vid))
            {
                let Some(there) = mapped.get(&*vlan.vid) else { continue };
                let message =
                    format!("VLAN {} has a VNI on {}, but none on {}", *vlan.vid, self.name(there.0), self.name(leaf));
                let hint = "Its servers will not reach each other. Add it to `vxlan.tun_maps`, or give the other map `local_vid: true`.";
                self.report(Diagnostic::warning(message), (leaf, &vlan.vid.origin), *there, hint);
            }
        }
    }

    fn pairs(&mut self) {
        let mut first_with = HashMap::new();
        let mut seen = BTreeSet::new();
        for (index, (address, intent)) in self.with(|intent| Some((intent.vtep_address()?, intent))) {
            let (first, other) = *first_with.entry(**address).or_insert((index, intent));
            let (Some(ours), Some(theirs)) = (&intent.mclag, &other.mclag) else { continue };
            if first == index || [intent, other].iter().any(|half| !half.damaged.is_empty()) {
                continue;
            }
            let members = |half: &Intent| {
                half.mclag.iter().flat_map(|it| &it.members).map(|it| it.to_string()).collect::<BTreeSet<_>>()
            };
            let maps = |half: &Intent| half.tunnel_maps().map(|map| (*map.vid, *map.vni)).collect::<BTreeSet<_>>();
            let differences = [
                (!seen.insert(**address), "a VTEP address that a third switch has too"),
                (
                    (*ours.source_ip, *ours.peer_ip) != (*theirs.peer_ip, *theirs.source_ip),
                    "addresses that do not mirror each other",
                ),
                (ours.system_mac.as_deref() != theirs.system_mac.as_deref(), "different `system_mac`"),
                (ours.domain.map_or(1, |it| it.0) != theirs.domain.map_or(1, |it| it.0), "different `domain`"),
                (*ours.keepalive_vid != *theirs.keepalive_vid, "different `keepalive_vid`"),
                (members(intent) != members(other), "different `members`"),
                (maps(intent) != maps(other), "different `vxlan.tun_maps`"),
            ];
            if let Some((_, what)) = differences.iter().find(|(differs, _)| *differs) {
                let problem =
                    Diagnostic::error(format!("the pair {} and {} has {what}", self.name(first), self.name(index)));
                self.report(
                    problem,
                    (index, &ours.peer_link.origin),
                    (first, &theirs.peer_link.origin),
                    "A pair is two switches that act as one.",
                );
            }
        }
    }
}

/// The largest MTU that a leaf declares for a VLAN with a VNI or for one of its members, and where.
fn largest_tunnelled_packet(intent: &Intent) -> Option<(u32, &Origin)> {
    let mapped: BTreeSet<_> = intent.tunnel_maps().map(|map| *map.vid).collect();
    let mtus = declared_mtus(intent);
    let size = |vlan: &crate::intent::Vlan| {
        let members = vlan.members.iter().filter_map(|member| mtus.get(member.port.as_str()).copied());
        members.chain(vlan.mtu.map(|mtu| mtu.0)).max().unwrap_or(LEAST_PAYLOAD)
    };
    let vlans = intent.vlans.iter().flatten().filter(|vlan| mapped.contains(&*vlan.vid) && !vlan.members.is_empty());
    vlans.map(|vlan| (size(vlan), &vlan.vid.origin)).max_by_key(|(size, _)| *size)
}

fn declared_mtus(intent: &Intent) -> HashMap<&str, u32> {
    let ports = intent.ports.iter().flatten().filter_map(|port| Some((port.name.as_str(), port.mtu?.0)));
    let bundles = intent.portchannels.iter().flatten().filter_map(|it| Some((it.name.as_str(), it.mtu?.0)));
    ports.chain(bundles).collect()
}
