//! Names that must be declared elsewhere on the same switch, and keys that go together.

use glebe_core::text::suggest;
use glebe_inventory::Origin;

use super::Report;
use crate::intent::{At, Intent, InterfaceName, Name, Policy, ServiceVrf, Vid, VrfName};

const ROLES: [&str; 8] = [
    "ToRRouter",
    "LeafRouter",
    "SpineRouter",
    "MgmtToRRouter",
    "MgmtLeafRouter",
    "BackEndToRRouter",
    "BackEndLeafRouter",
    "not-provisioned",
];

pub(super) fn check(intent: &Intent, report: &mut Report) {
    let mut names = Names { intent, report };
    for interface in intent.vlan_interfaces.iter().flatten() {
        names.vlan(&interface.vid);
        names.vrf(interface.vrf.as_ref());
        if let Some(settings) = &interface.router_advertisements
            && intent.ipv6_networks(interface).next().is_none()
            && !intent.damaged.contains(&"sag")
        {
            let message = format!("VLAN {} has no IPv6 network to advertise", *interface.vid);
            names.report.warning(&settings.origin, message, "Give it an IPv6 address or gateway.");
        }
    }
    for vlan in intent.vlans.iter().flatten().filter(|vlan| !vlan.dhcp_servers.is_empty()) {
        let routed = intent.vlan_interfaces.as_ref().filter(|_| !intent.damaged.contains(&"vlan_interfaces"));
        if routed.is_some_and(|all| !all.iter().any(|interface| *interface.vid == *vlan.vid)) {
            let message = format!("VLAN {} has no interface from which DHCP could be relayed", *vlan.vid);
            names.report.warning(&vlan.vid.origin, message, "Add it to `vlan_interfaces`, or remove `dhcp_servers`.");
        }
    }
    intent.tunnel_maps().for_each(|map| names.vlan(&map.vid));
    intent.interfaces.iter().flatten().for_each(|interface| names.vrf(interface.vrf.as_ref()));
    for link in intent.links().filter(|link| link.name.starts_with("PortChannel")) {
        names.portchannel(link.name, link.origin);
    }
    for gateway in intent.sag.iter().flat_map(|sag| sag.declared()) {
        let declared = intent.vlan_interfaces.as_ref().map(|all| all.iter().map(|interface| *interface.vid));
        names.require("vlan_interfaces", declared, "VLAN", &*gateway.vid, &gateway.vid.origin);
    }
    for route in intent.static_routes.iter().flatten() {
        names.vrf(route.vrf.as_ref());
        names.interface(route.interface.as_ref());
    }
    names.services();
    device(intent, report);
    routing(intent, report);
}

/// Reports the names that an intent uses and does not declare.
pub(crate) struct Names<'a> {
    pub intent: &'a Intent,
    pub report: &'a mut Report,
}

impl Names<'_> {
    /// Reports `name` unless `section` declares it.
    fn require<T: PartialEq + std::fmt::Display>(
        &mut self,
        section: &str,
        declared: Option<impl Iterator<Item = T> + Clone>,
        what: &str,
        name: &T,
        origin: &Origin,
    ) {
        if self.intent.damaged.contains(&section) {
            return;
        }
        let Some(declared) = declared else {
            let message = format!("{what} {name} must already be on the switch, since `{section}` is not declared");
            return self.report.warning(origin, message, format!("Declare it under `{section}` to have it made."));
        };
        if !declared.clone().any(|other| other == *name) {
            let declared: Vec<_> = declared.map(|other| other.to_string()).collect();
            let choices = suggest(&name.to_string(), declared.iter().map(String::as_str));
            let hint = format!("Add it there, or name another. {choices}");
            self.report.error(origin, format!("{what} {name} is not in `{section}`"), hint);
        }
    }

    fn vlan(&mut self, vid: &At<Vid>) {
        let declared = self.intent.vlans.as_ref().map(|all| all.iter().map(|vlan| *vlan.vid));
        self.require("vlans", declared, "VLAN", &**vid, &vid.origin);
    }

    pub fn vrf(&mut self, name: Option<&At<VrfName>>) {
        if let Some(name) = name {
            self.vrf_named(name, &name.origin);
        }
    }

    fn vrf_named(&mut self, name: &str, origin: &Origin) {
        let declared = self.intent.vrfs.as_ref().map(|all| all.iter().map(|vrf| vrf.name.as_str()));
        self.require("vrfs", declared, "VRF", &name, origin);
    }

    pub fn portchannel(&mut self, name: &str, origin: &Origin) {
        let declared = self.intent.portchannels.as_ref().map(|all| all.iter().map(|group| group.name.as_str()));
        self.require("portchannels", declared, "port channel", &name, origin);
    }

    pub fn interface(&mut self, name: Option<&At<InterfaceName>>) {
        let (Some(name), intent) = (name, self.intent) else { return };
        if let Some(vid) = name.strip_prefix("Vlan") {
            let declared = intent.vlan_interfaces.as_ref().map(|all| all.iter().map(|other| other.vid.to_string()));
            self.require("vlan_interfaces", declared, "VLAN", &vid.to_owned(), &name.origin);
        } else if name.starts_with("PortChannel") {
            self.portchannel(name, &name.origin);
        } else if name.starts_with("Loopback") && !(***name == "Loopback0" && intent.router_id.is_some()) {
            let declared = intent.interfaces.as_ref().map(|all| all.iter().map(|other| other.name.as_str()));
            self.require("interfaces", declared, "interface", &name.as_str(), &name.origin);
        }
    }

    /// FRR takes a name that it does not know, and then denies every route.
    pub fn policy(&mut self, kind: Policy, name: Option<&At<Name>>) {
        let (section, word) = kind.words();
        if let Some(name) = name.filter(|_| !self.intent.damaged.contains(&"frr_extra")) {
            let declared = Some(kind.names(self.intent).into_iter());
            self.require(section, declared, &word.replace('-', " "), &name.as_str(), &name.origin);
        }
    }

    fn management_vrf(&mut self, origin: &Origin) {
        if self.intent.device.as_ref().and_then(|device| device.mgmt_vrf_enabled.as_deref()) == Some(&false) {
            self.report.error(
                origin,
                "the management VRF is off",
                "Set `device.mgmt_vrf_enabled: true`, or use `default`.",
            );
        }
    }

    fn services(&mut self) {
        if let Some(ntp) = &self.intent.ntp {
            if let Some(server) = ntp.servers.get(10) {
                self.report.error(&server.origin, "SONiC takes at most ten NTP servers", "Remove some.");
            }
            match &ntp.source_interface {
                Some(name) if name.starts_with("Vlan") => {
                    self.report.error(
                        &name.origin,
                        "NTP cannot use a VLAN's address",
                        "Name a loopback, a port or `eth0`.",
                    );
                }
                name => self.interface(name.as_ref()),
            }
            if let Some(vrf) = ntp.vrf.as_ref().filter(|vrf| vrf.value == ServiceVrf::Mgmt) {
                self.management_vrf(&vrf.origin);
            }
        }
        for vrf in self.intent.syslog.iter().flat_map(|syslog| &syslog.servers).filter_map(|server| server.vrf.as_ref())
        {
            match vrf.as_str() {
                "default" => {}
                "mgmt" => self.management_vrf(&vrf.origin),
                name => self.vrf_named(name, &vrf.origin),
            }
        }
    }
}

fn device(intent: &Intent, report: &mut Report) {
    let Some(device) = &intent.device else { return };
    // Each release adds roles, so one that is not known here may still be right.
    if let Some(role) = device.role.as_ref().filter(|role| !ROLES.contains(&role.as_str())) {
        report.warning(
            &role.origin,
            format!("`{}` is not a role that every image knows", **role),
            suggest(role, ROLES),
        );
    }
    match (&device.ipaddr, &device.gwaddr) {
        _ if intent.damaged.contains(&"device") => {}
        (Some(address), None) => {
            report.error(&address.origin, "`device.ipaddr` needs `device.gwaddr`", "Add the gateway.")
        }
        (None, Some(gateway)) => {
            report.error(&gateway.origin, "`device.gwaddr` needs `device.ipaddr`", "Add the address.")
        }
        _ => {}
    }
}

fn routing(intent: &Intent, report: &mut Report) {
    if let Some(bgp) =
        intent.bgp.as_ref().filter(|_| intent.router_id.is_none() && !intent.damaged.contains(&"router_id"))
    {
        report.error(&bgp.asn.origin, "`bgp` needs `router_id`", "Add `router_id`, with the address for Loopback0.");
    }
    for route in intent.static_routes.iter().flatten().filter(|_| !intent.damaged.contains(&"static_routes")) {
        if (route.next_hop.is_some() || route.interface.is_some()) == (route.blackhole == Some(true)) {
            let message = format!("the route to {} needs one way to go", *route.prefix);
            report.error(
                &route.prefix.origin,
                message,
                "Give `next_hop`, `interface` or both; or else `blackhole: true`.",
            );
        }
    }
}
