//! `mclag`: two switches that a server's port channel takes for one.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr};

use super::Section;
use crate::check::{Names, Report, once};
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{At, Intent, Mac, Number, PortChannelName, Vid, section};
use crate::render::config_db::row;

section! {
    /// One half of a pair.
    Mclag {
        /// The port channel between the two halves. It must carry every VLAN of `members`.
        peer_link: At<PortChannelName>,
        /// The VLAN on that link in which they talk.
        keepalive_vid: At<Vid>,
        /// Further VLANs in which each half has its own address, such as those for a peering in a VRF.
        unique_vids: Vec<At<Vid>>,
        /// This half's address in that VLAN.
        source_ip: At<Ipv4Addr>,
        /// The other half's address in that VLAN.
        peer_ip: At<Ipv4Addr>,
        /// The port channels that have members on both halves, under one name.
        members: Vec<At<PortChannelName>>,
        /// The LACP system id of both halves. Only Edgecore's images take one; the others use the active half's own.
        system_mac: Option<At<Mac>>,
        /// The domain's id; 1 if left out.
        domain: Option<Number<1, 4095>>,
    }
}

impl Section for At<Mclag> {
    fn tables(&self) -> &'static [&'static str] {
        &["MCLAG_DOMAIN", "MCLAG_INTERFACE", "MCLAG_UNIQUE_IP"]
    }

    fn write_rows(&self, _: &Intent, image: Image, db: &mut ConfigDb) {
        let domain = self.domain.unwrap_or(Number(1));
        row(db, "MCLAG_DOMAIN", domain)
            .set("source_ip", *self.source_ip)
            .set("peer_ip", *self.peer_ip)
            .set("peer_link", &*self.peer_link)
            .maybe("mclag_system_id", self.system_mac.as_deref().filter(|_| image.is_edgecore()));
        for member in &self.members {
            row(db, "MCLAG_INTERFACE", format_args!("{domain}|{}", **member)).set("if_type", "PortChannel");
        }
        // Otherwise the standby half takes the other's MAC address in this VLAN too.
        for vid in self.unique_vids.iter().chain([&self.keepalive_vid]) {
            row(db, "MCLAG_UNIQUE_IP", format_args!("Vlan{}", **vid)).set("unique_ip", "enable");
        }
        if db.get("FEATURE", "iccpd", "state") == Some("disabled") {
            row(db, "FEATURE", "iccpd").set("state", "enabled");
        }
    }

    fn check(&self, intent: &Intent, report: &mut Report) {
        let bundles = || [&self.peer_link].into_iter().chain(&self.members);
        once(report, "MC-LAG's port channel", bundles());
        bundles().for_each(|name| Names { intent, report }.portchannel(name, &name.origin));
        let members: HashSet<_> = self.members.iter().map(|name| name.as_str()).collect();
        for group in intent.portchannels.iter().flatten().filter(|group| members.contains(group.name.as_str())) {
            if group.fallback == Some(true) {
                let message = format!("{} cannot have `fallback` in an MC-LAG", *group.name);
                report.error(&group.name.origin, message, "Both halves would forward, which makes a loop. Remove it.");
            }
        }
        if ["vlans", "vlan_interfaces"].iter().any(|section| intent.damaged.contains(section)) {
            return;
        }
        for vlan in intent.vlans.iter().flatten() {
            let has = |is_it: &dyn Fn(&str) -> bool| vlan.members.iter().any(|member| is_it(&member.port));
            let is_shared = *vlan.vid == *self.keepalive_vid || has(&|port| members.contains(port));
            let crosses = has(&|port| port == self.peer_link.as_str());
            let routes = |vni| intent.vrfs.iter().flatten().any(|vrf| vrf.vni.as_deref() == Some(vni));
            if !crosses && intent.tunnel_maps().any(|map| *map.vid == *vlan.vid && routes(&*map.vni)) {
                let message = format!("the halves will announce two router MACs for the L3 VNI of VLAN {}", *vlan.vid);
                report.warning(&vlan.vid.origin, message, format!("Add {} to its members.", *self.peer_link));
            }
            if is_shared && !crosses {
                let message = format!("VLAN {} must cross the peer link", *vlan.vid);
                report.error(&vlan.vid.origin, message, format!("Add {} to its members.", *self.peer_link));
            }
        }
        let interface =
            intent.vlan_interfaces.iter().flatten().filter(|it| *it.vid == *self.keepalive_vid && it.vrf.is_none());
        let (ours, theirs) = (IpAddr::from(*self.source_ip), IpAddr::from(*self.peer_ip));
        if ours == theirs
            || !interface.flat_map(|it| &it.ipaddr_list).any(|it| it.addr() == ours && it.contains(&theirs))
        {
            let message = format!("{ours} does not reach {theirs} in VLAN {}", *self.keepalive_vid);
            let hint = "Give that VLAN `source_ip` in `vlan_interfaces`, in the default VRF and in one network with `peer_ip`.";
            report.error(&self.source_ip.origin, message, hint);
        }
        one_sided_routes(intent, report);
        if intent.vxlan.as_ref().is_some_and(|vxlan| vxlan.vtep.is_some() && vxlan.address.is_none()) {
            let hint =
                "Other leaves would see each server move between two VTEPs. Give both halves one `vxlan.address`.";
            report.error(&self.peer_link.origin, "the halves of a pair must share their VTEP's address", hint);
        }
    }
}

/// Other leaves send to either half, and a half ignores the EVPN routes of the other.
fn one_sided_routes(intent: &Intent, report: &mut Report) {
    let Some(bgp) = intent.bgp.as_ref().filter(|_| !intent.damaged.contains(&"bgp")) else { return };
    let links = intent
        .interfaces
        .iter()
        .flatten()
        .map(|it| &it.vrf)
        .chain(intent.subinterfaces.iter().flatten().map(|it| &it.vrf));
    let used: Vec<_> = links.chain(intent.static_routes.iter().flatten().map(|route| &route.vrf)).flatten().collect();
    for vrf in intent.vrfs.iter().flatten().filter(|vrf| vrf.vni.is_some()) {
        let mut peers = bgp.neighbors.iter().filter(|peer| peer.vrf.as_deref() == Some(&vrf.name));
        let peers_with_mate = peers.any(|peer| peer.remote_as.as_ref().is_some_and(|asn| !bgp.is_external(Some(asn))));
        if let Some(name) = used.iter().find(|name| name.value == *vrf.name).filter(|_| !peers_with_mate) {
            let message = format!("the other half of the pair drops what only this one reaches in {}", name.value);
            let hint = "Give the tenant a `peer_vid`. Without a design, let the halves peer in this VRF, in one of `mclag.unique_vids`.";
            report.warning(&name.origin, message, hint);
        }
    }
}
