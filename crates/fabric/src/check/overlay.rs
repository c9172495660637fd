//! The rules of VXLAN and the anycast gateway that SONiC's models do not check.

use super::Report;
use crate::frr::takes_over_peering;
use crate::intent::{Family, Intent};

pub(super) fn check(intent: &Intent, report: &mut Report) {
    let is_whole = |sections: &[&str]| !sections.iter().any(|section| intent.damaged.contains(section));
    if let Some(vxlan) = intent.vxlan.as_ref().filter(|_| is_whole(&["vxlan"])) {
        let is_used = vxlan.vtep.is_some() || vxlan.nvo.is_some() || !vxlan.tun_maps.is_empty();
        for (key, is_given) in [("vtep", vxlan.vtep.is_some()), ("nvo", vxlan.nvo.is_some())] {
            if is_used && !is_given {
                report.error(&vxlan.origin, format!("`vxlan.{key}` is missing"), format!("Add `{key}: {key}`."));
            }
        }
    }
    if let Some(vtep) = intent.vxlan.as_ref().and_then(|vxlan| vxlan.vtep.as_ref()) {
        if intent.router_id.is_none() && is_whole(&["router_id"]) {
            report.error(&vtep.origin, "`vxlan` needs `router_id`", "Add `router_id`, which is the VTEP's address.");
        }
        if let Some(bgp) = intent.bgp.as_ref().filter(|_| is_whole(&["bgp"]) && intent.frr_extra.is_none())
            && !bgp
                .fabric_af
                .iter()
                .chain(bgp.neighbors.iter().flat_map(|peer| &peer.address_families))
                .any(|family| *family == Family::Evpn)
        {
            report.warning(&vtep.origin, "no BGP peer hears of this VTEP", "Add `l2vpn_evpn` to `bgp.fabric_af`.");
        }
    }
    if is_whole(&["vxlan", "vlan_interfaces"]) && intent.vxlan.is_some() {
        l3_vnis(intent, report);
    }
    if let Some(sag) = intent.sag.as_ref().filter(|sag| sag.gwmac.is_none() && is_whole(&["sag"]))
        && sag.declared().next().is_some()
    {
        report.error(&sag.origin, "`sag.gwmac` is missing", "Give the MAC address with which every leaf answers.");
    }
    for interface in intent.interfaces.iter().flatten() {
        let is_unnumbered = intent.bgp.iter().flat_map(|bgp| &bgp.fabric_ports).any(|port| ***port == **interface.name);
        for address in interface.ipaddr_list.iter().filter(|address| is_unnumbered && takes_over_peering(address)) {
            let message = format!("FRR will dial the other end of {}, and not its link-local address", **address);
            report.warning(
                &address.origin,
                message,
                "Give that end its address too, or take this one off the fabric port.",
            );
        }
    }
    let families = intent.sag.iter().flat_map(|sag| [(&sag.ipv4, "ipv4"), (&sag.ipv6, "ipv6")]);
    for (family, key) in families {
        for address in family.iter().flat_map(|family| &family.vlans).flat_map(|gateway| &gateway.ipaddr_list) {
            if address.addr().is_ipv4() != (key == "ipv4") {
                let message = format!("{} is of the wrong family for `sag.{key}`", **address);
                report.error(&address.origin, message, "Move it to `sag.vlans`, which takes both.");
            }
        }
    }
}

fn l3_vnis(intent: &Intent, report: &mut Report) {
    let is_peer_link = |name: &str| intent.mclag.as_ref().is_some_and(|mclag| mclag.peer_link.as_str() == name);
    for vrf in intent.vrfs.iter().flatten() {
        let Some(vni) = &vrf.vni else { continue };
        match intent.tunnel_maps().find(|map| *map.vni == **vni) {
            None => {
                let message = format!("no VLAN is mapped to VNI {} of {}", **vni, *vrf.name);
                report.error(
                    &vni.origin,
                    message,
                    "SONiC carries an L3 VNI on a spare VLAN: add one to `vxlan.tun_maps`.",
                );
            }
            Some(map) if intent.vlan_interfaces.is_some() && intent.vrf_of(*map.vid) != Some(&vrf.name) => {
                let message = format!("VLAN {} carries the L3 VNI of {}, but is not in that VRF", *map.vid, *vrf.name);
                let hint = format!("Add `{{vid: {}, vrf: {}}}` to `vlan_interfaces`.", *map.vid, *vrf.name);
                report.error(&map.vid.origin, message, hint);
            }
            Some(map)
                if intent
                    .vlans
                    .iter()
                    .flatten()
                    .any(|vlan| *vlan.vid == *map.vid && vlan.members.iter().any(|it| !is_peer_link(&it.port))) =>
            {
                let message = format!("VLAN {} has members, which the L3 VNI of {} cuts off", *map.vid, *vrf.name);
                report.warning(&vni.origin, message, "Give the VRF a VNI of its own, on a VLAN without members.");
            }
            Some(_) => {}
        }
    }
}
