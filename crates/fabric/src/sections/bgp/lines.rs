//! The lines of FRR that `bgp` declares.

use super::{Bgp, DENY_ALL, FABRIC_GROUP, Neighbor, PeerGroup, Settings, unicast};
use crate::frr::FrrConfig;
use crate::intent::{At, Family, Implied, Intent, RouteSource, Vrf, VrfName};
use crate::sections::bfd::PROFILE;

/// The `frr defaults` line of `config` says which lines go without saying.
pub(super) fn write(bgp: &Bgp, intent: &Intent, config: &mut FrrConfig) {
    let is_datacenter = config.lines().any(|(line, _)| line == "frr defaults datacenter");
    let speaker = Speaker { intent, bgp, is_datacenter };
    speaker.fabric(config);
    intent.vrfs.iter().flatten().filter(|vrf| vrf.vni.is_some()).for_each(|vrf| speaker.tenant(vrf, config));
    speaker.announcements(config);
    bgp.peer_groups.iter().for_each(|group| speaker.group(group, config));
    bgp.neighbors.iter().for_each(|peer| speaker.neighbor(peer, config));
}

fn family(instance: &mut FrrConfig, family: Family) -> &mut FrrConfig {
    instance.add(match family {
        Family::Ipv4 => "address-family ipv4 unicast",
        Family::Ipv6 => "address-family ipv6 unicast",
        Family::Evpn => "address-family l2vpn evpn",
    })
}

fn or_else(declared: &[Family], implied: impl IntoIterator<Item = Family>) -> Vec<Family> {
    if declared.is_empty() { implied.into_iter().collect() } else { declared.to_vec() }
}

struct Speaker<'a> {
    intent: &'a Intent,
    bgp: &'a Bgp,
    is_datacenter: bool,
}

impl Speaker<'_> {
    fn implies(&self, line: Implied) -> bool {
        !self.bgp.omit.contains(&line)
    }

    /// Whether FRR itself exchanges nothing with an external peer that has no policy.
    fn requires_policy(&self) -> bool {
        let mut extra = self.intent.frr_extra.iter().flat_map(|extra| extra.paths());
        !self.is_datacenter
            && !self.implies(Implied::NoRequiredPolicy)
            && !extra.any(|path| path.last() == Some(&"no bgp ebgp-requires-policy"))
    }

    /// Unless told not to, FRR gives IPv4 to each group and each peer outside one, and prints only the exceptions.
    fn activate(&self, name: &str, exchanged: Family, is_member: bool, block: &mut FrrConfig) {
        if exchanged != Family::Ipv4 || is_member || self.implies(Implied::NoDefaultIpv4) {
            block.add(format!("neighbor {name} activate"));
        }
    }

    fn instance<'c>(&self, vrf: Option<&At<VrfName>>, config: &'c mut FrrConfig) -> &'c mut FrrConfig {
        let suffix = vrf.map(|vrf| format!(" vrf {}", **vrf)).unwrap_or_default();
        let instance = config.add(format!("router bgp {}{suffix}", *self.bgp.asn));
        let id = self.intent.router_id.as_deref().filter(|_| self.implies(Implied::RouterId));
        instance.extend(id.map(|id| format!("bgp router-id {id}")));
        instance
    }

    /// An instance that has peers.
    fn peering<'c>(&self, vrf: Option<&At<VrfName>>, config: &'c mut FrrConfig) -> &'c mut FrrConfig {
        let instance = self.instance(vrf, config);
        let lines = [
            (Implied::LogNeighborChanges, "bgp log-neighbor-changes", self.is_datacenter),
            (Implied::NoRequiredPolicy, "no bgp ebgp-requires-policy", self.is_datacenter),
            (Implied::NoDefaultIpv4, "no bgp default ipv4-unicast", false),
            (Implied::MultipathRelax, "bgp bestpath as-path multipath-relax", false),
        ];
        instance.extend(lines.iter().filter(|(kind, _, is_default)| !is_default && self.implies(*kind)).map(|it| it.1));
        instance
    }

    fn watch(&self, name: &str, instance: &mut FrrConfig) {
        instance.add(format!("neighbor {name} bfd"));
        instance.extend(self.intent.bfd.as_ref().map(|_| format!("neighbor {name} bfd profile {PROFILE}")));
    }

    fn fabric(&self, config: &mut FrrConfig) {
        let (bgp, instance) = (self.bgp, self.peering(None, config));
        let loopbacks = self.intent.router_id.iter().chain(self.intent.vtep_address());
        for address in loopbacks.filter(|_| self.implies(Implied::LoopbackNetworks)) {
            family(instance, Family::Ipv4).add(format!("network {}/32", **address));
        }
        for network in bgp.networks.iter().filter(|network| network.vrf.is_none()) {
            family(instance, unicast(network.prefix.addr())).add(format!("network {}", network.prefix));
        }
        if !bgp.fabric_ports.is_empty() {
            instance.extend(
                ["peer-group", "remote-as external", "timers 3 9"].map(|it| format!("neighbor {FABRIC_GROUP} {it}")),
            );
            if bgp.fabric_bfd == Some(true) {
                self.watch(FABRIC_GROUP, instance);
            }
            instance.extend(
                bgp.fabric_ports.iter().map(|port| format!("neighbor {} interface peer-group {FABRIC_GROUP}", **port)),
            );
            for exchanged in [Family::Ipv4].iter().chain(&bgp.fabric_af) {
                let block = family(instance, *exchanged);
                self.activate(FABRIC_GROUP, *exchanged, false, block);
                if let Some(count) = bgp.allowas_in {
                    let count = if count.0 == 3 { String::new() } else { format!(" {count}") };
                    block.add(format!("neighbor {FABRIC_GROUP} allowas-in{count}"));
                }
            }
        }
        if self.intent.is_vtep() && self.implies(Implied::AdvertiseAllVni) {
            family(instance, Family::Evpn).add("advertise-all-vni");
        }
    }

    /// Announces a VRF's own networks to the other leaves.
    fn tenant(&self, vrf: &Vrf, config: &mut FrrConfig) {
        let (intent, is_ours) = (self.intent, |name: Option<&VrfName>| name == Some(&*vrf.name));
        let vlans = intent.vlan_interfaces.iter().flatten().map(|it| (&it.vrf, &it.ipaddr_list));
        let links = intent.interfaces.iter().flatten().map(|it| (&it.vrf, &it.ipaddr_list));
        let tagged = intent.subinterfaces.iter().flatten().map(|it| (&it.vrf, &it.ipaddr_list));
        let mut own =
            vlans.chain(links).chain(tagged).filter(|(vrf, _)| is_ours(vrf.as_deref())).flat_map(|(_, all)| all);
        let mut gateways = intent.sag.iter().flat_map(|sag| sag.addresses());
        let has_ipv6 = own.any(|address| address.addr().is_ipv6())
            || gateways.any(|(vid, address)| address.addr().is_ipv6() && is_ours(intent.vrf_of(vid)));

        let exchanged = [(Family::Ipv4, "ipv4"), (Family::Ipv6, "ipv6")];
        let exchanged = || exchanged.into_iter().filter(|(exchanged, _)| has_ipv6 || *exchanged == Family::Ipv4);
        let declared =
            self.bgp.redistribute.iter().filter(|it| it.source == RouteSource::Connected && is_ours(it.vrf.as_deref()));
        let declared: Vec<_> = declared.flat_map(|it| it.families()).collect();
        for (exchanged, _) in exchanged().filter(|(exchanged, _)| !declared.contains(exchanged)) {
            if self.implies(Implied::RedistributeConnected) {
                family(self.instance(Some(&vrf.name), config), exchanged).add("redistribute connected");
            }
        }
        for (_, word) in exchanged().filter(|_| self.implies(Implied::AdvertiseUnicast)) {
            family(self.instance(Some(&vrf.name), config), Family::Evpn).add(format!("advertise {word} unicast"));
        }
    }

    fn announcements(&self, config: &mut FrrConfig) {
        for network in self.bgp.networks.iter().filter(|network| network.vrf.is_some()) {
            let instance = self.instance(network.vrf.as_ref(), config);
            family(instance, unicast(network.prefix.addr())).add(format!("network {}", network.prefix));
        }
        for routes in &self.bgp.redistribute {
            let map = routes.route_map.as_deref().map(|map| format!(" route-map {map}")).unwrap_or_default();
            for exchanged in routes.families() {
                let instance = self.instance(routes.vrf.as_ref(), config);
                family(instance, exchanged).add(format!("redistribute {}{map}", routes.source));
            }
        }
    }

    fn families_of(&self, group: &PeerGroup) -> Vec<Family> {
        let ranges = group.listen.iter().map(|range| unicast(range.addr()));
        let members = self.bgp.members(group).map(|peer| unicast(*peer.address));
        or_else(&or_else(&group.address_families, ranges.chain(members)), [Family::Ipv4])
    }

    fn group(&self, group: &PeerGroup, config: &mut FrrConfig) {
        let (name, families) = (group.name.as_str(), self.families_of(group));
        self.peering(group.vrf.as_ref(), config).add(format!("neighbor {name} peer-group"));
        self.settings(
            name,
            &group.settings(),
            (&families, &families),
            &self.bgp.unguarded_of_group(self.intent, group),
            config,
        );
        let instance = self.peering(group.vrf.as_ref(), config);
        instance.extend(group.interfaces.iter().map(|link| format!("neighbor {} interface peer-group {name}", **link)));
        instance.extend(group.listen.iter().map(|range| format!("bgp listen range {} peer-group {name}", **range)));
    }

    fn neighbor(&self, peer: &Neighbor, config: &mut FrrConfig) {
        let (name, mut settings, group) = (peer.address.to_string(), peer.settings(), self.bgp.group_of(peer));
        let inherited = group.map(|group| self.families_of(group)).unwrap_or_default();
        let mut activated = or_else(&peer.address_families, group.is_none().then(|| unicast(*peer.address)));
        activated.retain(|family| !inherited.contains(family));
        if let Some(group) = group {
            // FRR prints a member's setting only where it differs.
            let shared = group.settings();
            settings.general.retain(|line| !shared.general.contains(line));
            settings.unicast.retain(|line| !shared.unicast.contains(line));
            for ((_, own), (_, theirs)) in settings.route_maps.iter_mut().zip(shared.route_maps) {
                own.take_if(|own| theirs.is_some_and(|theirs| theirs.value == own.value));
            }
            settings.has_bfd &= !shared.has_bfd;
            settings.vrf = shared.vrf;
            // FRR takes a member only once it or its group has an AS.
            let instance = self.peering(shared.vrf, config);
            let own_as = settings.general.iter().filter(|line| line.starts_with("remote-as "));
            instance.extend(own_as.map(|line| format!("neighbor {name} {line}")));
            instance.add(format!("neighbor {name} peer-group {}", *group.name));
        }
        let exchanged = [&activated[..], &inherited].concat();
        let unguarded = self.bgp.unguarded_of_peer(self.intent, peer);
        self.settings(&name, &settings, (&activated, &exchanged), &unguarded, config);
    }

    fn settings(
        &self,
        name: &str,
        settings: &Settings<'_>,
        (activated, exchanged): (&[Family], &[Family]),
        unguarded: &[&str],
        config: &mut FrrConfig,
    ) {
        let (unguarded, is_member) = (if self.requires_policy() { &[] } else { unguarded }, activated != exchanged);
        config.extend(unguarded.first().map(|_| format!("route-map {DENY_ALL} deny 10")));
        let (instance, line) = (self.peering(settings.vrf, config), |end: &str| format!("neighbor {name} {end}"));
        instance.extend(settings.general.iter().map(|end| line(end)));
        if settings.has_bfd {
            self.watch(name, instance);
        }
        if !is_member && !activated.contains(&Family::Ipv4) && !self.implies(Implied::NoDefaultIpv4) {
            family(instance, Family::Ipv4).add(format!("no {}", line("activate")));
        }
        for exchanged in exchanged {
            let block = family(instance, *exchanged);
            // The policy comes first, so that a new peer is never without it.
            for (direction, map) in settings.route_maps {
                let map = map.map(|map| map.as_str()).or(unguarded.contains(&direction).then_some(DENY_ALL));
                block.extend(map.map(|map| line(&format!("route-map {map} {direction}"))));
            }
            if activated.contains(exchanged) {
                self.activate(name, *exchanged, is_member, block);
            }
            block.extend(settings.unicast.iter().filter(|_| *exchanged != Family::Evpn).map(|end| line(end)));
        }
    }
}

impl super::Redistribution {
    fn families(&self) -> Vec<Family> {
        or_else(&self.address_families.iter().map(|family| **family).collect::<Vec<_>>(), [Family::Ipv4])
    }
}
