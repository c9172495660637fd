//! What one switch should be, read from its inventory variables.
//!
//! Each value is checked by itself here. How values fit together is the job of [`crate::check`].

mod extra;
mod ranges;
mod scalars;
pub mod schema;
mod variable;

use std::net::{IpAddr, Ipv4Addr};

use glebe_inventory::{Diagnostic, Host, Key, Kind, Value};

pub use self::extra::ConfigDbExtra;
pub use self::scalars::*;
pub use self::variable::{At, Entry, Named, Shape};
pub(crate) use self::variable::{Reader, Variable, section};
use crate::frr::FrrConfig;
use crate::sections::Section;
pub use crate::sections::{
    aaa::*, apply_patch::*, bfd::*, bgp::*, cacl::*, device::*, dns::*, interfaces::*, mclag::*, ntp::*, policy::*,
    portchannels::*, ports::*, sag::*, snmp::*, static_routes::*, subinterfaces::*, syslog::*, vlan_interfaces::*,
    vlans::*, vrfs::*, vxlan::*,
};

macro_rules! intent {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty,)+) => {
        /// The variables of one switch. A section that is `None` is not managed.
        #[derive(Clone, Debug)]
        pub struct Intent {
            $($(#[doc = $doc])+ pub $name: Option<$type>,)+
            /// Sections with a mistake in them. They are incomplete, so nothing is concluded from what they lack.
            pub damaged: Vec<&'static str>,
            /// Text that came from a vault.
            pub secrets: Vec<String>,
        }

        impl Intent {
            const SECTIONS: &[&str] = &[$(stringify!($name)),+];

            /// Reads what can be read, and adds the rest to `problems`.
            pub fn read(host: Host<'_>, problems: &mut Vec<Diagnostic>) -> Self {
                Self::read_over(host, None, problems)
            }

            /// The same, with the host's own variables on top of those that a design gives it.
            pub(crate) fn read_over(host: Host<'_>, derived: Option<&Value>, problems: &mut Vec<Diagnostic>) -> Self {
                let (mut reader, mut damaged) = (Reader::default(), Vec::new());
                $(let $name = read_section(host, derived, stringify!($name), &mut reader, &mut damaged);)+
                problems.append(&mut reader.problems);
                problems.extend(near_misses(&host.variable_names()));
                Self { $($name,)+ damaged, secrets: reader.secrets }
            }

            /// Whether no section is declared, rightly or wrongly.
            pub fn is_empty(&self) -> bool {
                self.damaged.is_empty() $(&& self.$name.is_none())+
            }

            /// Every variable that Glebe reads.
            pub fn entries() -> Vec<Entry> {
                vec![$(Entry {
                    name: stringify!($name),
                    doc: concat!($($doc),+).trim(),
                    required: false,
                    shape: <$type>::shape(),
                }),+]
            }
        }
    };
}

intent! {
    /// The switch's name for itself.
    hostname: At<Hostname>,
    /// The address of `Loopback0`, which is also the BGP router id and the VTEP's address. Owns `LOOPBACK_INTERFACE`.
    router_id: At<Ipv4Addr>,
    /// The switch and its management port. Owns only what is declared.
    device: Device,
    /// Front-panel ports. Owns only the fields declared.
    ports: Vec<Port>,
    /// Link aggregation groups. Owns `PORTCHANNEL` and `PORTCHANNEL_MEMBER`.
    portchannels: Vec<PortChannel>,
    /// VLANs. Owns `VLAN`, `VLAN_MEMBER` and the servers of `DHCP_RELAY`.
    vlans: Vec<Vlan>,
    /// The routed interfaces of VLANs. Owns `VLAN_INTERFACE`.
    vlan_interfaces: Vec<VlanInterface>,
    /// Routed ports, port channels and loopbacks. Owns `INTERFACE` and `PORTCHANNEL_INTERFACE`.
    interfaces: Vec<Interface>,
    /// Routed 802.1Q subinterfaces of ports and port channels. Owns `VLAN_SUB_INTERFACE`.
    subinterfaces: Vec<Subinterface>,
    /// This switch's half of an MC-LAG pair. Owns `MCLAG_DOMAIN`, `MCLAG_INTERFACE` and `MCLAG_UNIQUE_IP`.
    mclag: At<Mclag>,
    /// VRFs. Owns `VRF`.
    vrfs: Vec<Vrf>,
    /// The VXLAN endpoint. Owns `VXLAN_TUNNEL`, `VXLAN_EVPN_NVO` and `VXLAN_TUNNEL_MAP`.
    vxlan: At<Vxlan>,
    /// The static anycast gateway. Owns `SAG` and `SAG_GLOBAL`.
    sag: At<Sag>,
    /// BGP. Owns FRR's configuration, but for SONiC's own lines; the rows of unnumbered interfaces; and the tables
    /// from which SONiC configures BGP and its policy, such as `BGP_NEIGHBOR`, `BGP_GLOBALS` and `ROUTE_MAP`, which it empties.
    bgp: At<Bgp>,
    /// Lists of networks for route maps to match, in FRR.
    prefix_lists: Vec<PrefixList>,
    /// Lists of BGP communities for route maps to match, in FRR.
    community_lists: Vec<CommunityList>,
    /// Route policy, in FRR.
    route_maps: Vec<RouteMap>,
    /// The timers of BFD, for the BGP peers that use it.
    bfd: Bfd,
    /// Static routes, in FRR.
    static_routes: Vec<StaticRoute>,
    /// The SNMP agent. Owns `SNMP` and `SNMP_COMMUNITY`.
    snmp: Snmp,
    /// The time service. Owns `NTP_SERVER`, and the source and the VRF in `NTP`.
    ntp: Ntp,
    /// Name servers. Owns `DNS_NAMESERVER`.
    dns: At<Dns>,
    /// Who checks logins. Owns `AAA`, `TACPLUS`, `TACPLUS_SERVER`, `RADIUS` and `RADIUS_SERVER`.
    aaa: At<Aaa>,
    /// Remote logging. Owns `SYSLOG_SERVER`.
    syslog: Syslog,
    /// Rules for traffic to the switch itself; the first that matches wins. Owns `iptables.json` on
    /// Edgecore's images, and on the others the ACL tables whose names begin with `GLEBE_`.
    cacl: Vec<CaclRule>,
    /// How Config DB is validated.
    apply_patch: ApplyPatch,
    /// Table, key and field, merged over everything else. It owns only the fields named. `__absent__` in place of a row
    /// or a value removes it.
    config_db_extra: ConfigDbExtra,
    /// Lines merged into FRR's configuration, block by block. One that sets what Glebe also does, such as `neighbor FABRIC
    /// timers 1 3`, takes its place. Indent them as `show running-config` does.
    frr_extra: At<FrrConfig>,
}

impl Intent {
    /// The image to render for when no switch can be asked.
    pub fn release(&self) -> Release {
        self.device.as_ref().and_then(|device| device.release.as_deref().copied()).unwrap_or(Release::Ec202111)
    }

    /// The model, if it is declared.
    pub fn hwsku(&self) -> Option<&At<Name>> {
        self.device.as_ref()?.hwsku.as_ref()
    }

    /// Whether the switch ends VXLAN tunnels.
    pub fn is_vtep(&self) -> bool {
        self.vxlan.as_ref().is_some_and(|vxlan| vxlan.vtep.is_some())
    }

    /// Whether anything in FRR is managed.
    pub fn manages_frr(&self) -> bool {
        let has_policy = self.prefix_lists.is_some() || self.community_lists.is_some() || self.route_maps.is_some();
        let advertises = self.vlan_interfaces.iter().flatten().any(|it| it.router_advertisements.is_some());
        self.bgp.is_some() || self.static_routes.is_some() || self.frr_extra.is_some() || has_policy || advertises
    }

    /// The address at which the switch ends VXLAN tunnels, if it does.
    pub fn vtep_address(&self) -> Option<&At<Ipv4Addr>> {
        self.vxlan.as_ref().filter(|_| self.is_vtep())?.address.as_ref().or(self.router_id.as_ref())
    }

    /// The declared sections, each after its name. A later one may build on the rows of an earlier.
    pub(crate) fn sections(&self) -> impl Iterator<Item = (&'static str, &dyn Section)> {
        fn declared<'a>(name: &'static str, it: Option<&'a impl Section>) -> Option<(&'static str, &'a dyn Section)> {
            Some((name, it?))
        }
        let sections = [
            declared("hostname", self.hostname.as_ref()),
            declared("device", self.device.as_ref()),
            declared("ports", self.ports.as_ref()),
            declared("portchannels", self.portchannels.as_ref()),
            declared("vlans", self.vlans.as_ref()),
            declared("router_id", self.router_id.as_ref()),
            declared("vrfs", self.vrfs.as_ref()),
            declared("interfaces", self.interfaces.as_ref()),
            declared("vlan_interfaces", self.vlan_interfaces.as_ref()),
            declared("vxlan", self.vxlan.as_ref()),
            declared("sag", self.sag.as_ref()),
            declared("static_routes", self.static_routes.as_ref()),
            declared("snmp", self.snmp.as_ref()),
            declared("ntp", self.ntp.as_ref()),
            declared("syslog", self.syslog.as_ref()),
            declared("subinterfaces", self.subinterfaces.as_ref()),
            declared("mclag", self.mclag.as_ref()),
            declared("prefix_lists", self.prefix_lists.as_ref()),
            declared("community_lists", self.community_lists.as_ref()),
            declared("route_maps", self.route_maps.as_ref()),
            declared("bfd", self.bfd.as_ref()),
            declared("bgp", self.bgp.as_ref()),
            declared("dns", self.dns.as_ref()),
            declared("aaa", self.aaa.as_ref()),
        ];
        sections.into_iter().flatten()
    }

    /// Whether a line at FRR's top level defines a list or a route map that a section declares.
    pub fn owns_policy(&self, line: &str) -> bool {
        let Some(name) = crate::frr::policy_of(line) else { return false };
        let lists = self.prefix_lists.iter().flatten().filter(|_| line.contains(" prefix-list ")).map(|it| &it.name);
        let tags =
            self.community_lists.iter().flatten().filter(|_| line.contains(" community-list ")).map(|it| &it.name);
        let maps = self.route_maps.iter().flatten().filter(|_| line.starts_with("route-map ")).map(|it| &it.name);
        lists.chain(tags).chain(maps).any(|declared| declared.as_str() == name)
    }

    /// Which VNI carries which VLAN.
    pub fn tunnel_maps(&self) -> impl Iterator<Item = &TunnelMap> {
        self.vxlan.iter().flat_map(|vxlan| &vxlan.tun_maps)
    }

    /// The VRF of a VLAN's interface, if it has one outside the default VRF.
    pub fn vrf_of(&self, vid: Vid) -> Option<&VrfName> {
        self.vlan_interfaces.iter().flatten().find(|interface| *interface.vid == vid)?.vrf.as_deref()
    }

    /// The IPv6 networks of a VLAN's own addresses and gateways.
    pub fn ipv6_networks<'a>(&'a self, interface: &'a VlanInterface) -> impl Iterator<Item = ipnet::IpNet> + 'a {
        let gateways = self.sag.iter().flat_map(|sag| sag.addresses()).filter(|(vid, _)| *vid == *interface.vid);
        let addresses = interface.ipaddr_list.iter().chain(gateways.map(|(_, address)| address));
        addresses
            .filter(|address| matches!(address.addr(), IpAddr::V6(it) if !it.is_unicast_link_local()))
            .map(|it| it.trunc())
    }

    /// Every port and port channel that a section gives a job to.
    pub fn links(&self) -> impl Iterator<Item = Link<'_>> {
        fn link<'a, T: std::ops::Deref<Target = String>>(name: &'a At<T>, job: Job) -> Link<'a> {
            Link { name: name.as_str(), origin: &name.origin, job }
        }
        let bundled = self.portchannels.iter().flatten().flat_map(|group| &group.members);
        let bridged = self.vlans.iter().flatten().flat_map(|vlan| &vlan.members);
        let routed = self.interfaces.iter().flatten().filter(|interface| !interface.name.starts_with("Loopback"));
        let unnumbered = self.bgp.iter().flat_map(|bgp| &bgp.fabric_ports);
        let grouped = self.bgp.iter().flat_map(|bgp| &bgp.peer_groups).flat_map(|group| &group.interfaces);
        (bundled.map(|port| link(port, Job::Bundled)))
            .chain(bridged.map(|member| link(&member.port, Job::Bridged)))
            .chain(routed.map(|interface| link(&interface.name, Job::Routed)))
            .chain(self.subinterfaces.iter().flatten().map(|interface| link(&interface.parent, Job::Routed)))
            .chain(grouped.filter(|name| !name.starts_with("Vlan")).map(|name| link(name, Job::Routed)))
            .chain(unnumbered.map(|port| link(port, Job::Unnumbered)))
    }
}

/// One use of a port or a port channel.
pub struct Link<'a> {
    /// The port or port channel.
    pub name: &'a str,
    /// Where it is used.
    pub origin: &'a glebe_inventory::Origin,
    /// What it is used for.
    pub job: Job,
}

/// What a link is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    /// A member of a port channel.
    Bundled,
    /// A member of a VLAN.
    Bridged,
    /// A routed interface.
    Routed,
    /// A link to an unnumbered BGP peer.
    Unnumbered,
}

fn read_section<T: Variable>(
    host: Host<'_>,
    derived: Option<&Value>,
    name: &'static str,
    reader: &mut Reader,
    damaged: &mut Vec<&'static str>,
) -> Option<T> {
    let earlier = reader.problems.len();
    let own = host.get(name).map(|own| own.map(|own| ranges::expand(name, own, reader)));
    let merged = own.map(|own| match (derived.and_then(|all| all.get(name)), own) {
        (Some(derived), Some(own)) => {
            Some(crate::design::merge(derived, own, (name, &T::shape()), &mut reader.problems))
        }
        (derived, own) => own.or(derived.cloned()),
    });
    let section = match merged {
        Ok(None) => return None,
        Ok(Some(value)) if matches!(value.kind, Kind::Null) => {
            let hint = match T::shape() {
                Shape::List(_) => "To remove everything in it from the switch, write `[]`.",
                _ => "Give it a value, or leave it out.",
            };
            let blank = Diagnostic::warning(format!("`{name}` is blank, so it counts as left out"));
            reader.problems.push(blank.at(&value.origin).with_hint(hint));
            return None;
        }
        Ok(Some(value)) => reader.within(name, |reader| T::read(&value, reader)),
        Err(problem) => {
            reader.problems.push(problem);
            None
        }
    };
    if reader.problems.len() > earlier {
        damaged.push(name);
    }
    section
}

/// Warns of variables that look like a section which the host lacks.
fn near_misses(variables: &[&Key]) -> Vec<Diagnostic> {
    let near_miss = |variable: &Key| {
        let typed = variable.name.to_lowercase().replace('-', "_");
        let meant = Intent::SECTIONS.iter().find(|section| resembles(&typed, section))?;
        if variables.iter().any(|other| &*other.name == *meant) {
            return None;
        }
        let warning = Diagnostic::warning(format!("`{}` is not a variable that Glebe reads", variable.name));
        Some(warning.at(&variable.origin).with_hint(format!("Did you mean `{meant}`?")))
    };
    variables.iter().filter(|key| !Intent::SECTIONS.contains(&&*key.name)).filter_map(|key| near_miss(key)).collect()
}

fn resembles(typed: &str, section: &str) -> bool {
    // In a short name one other letter makes another word, as `stp` is to `ntp`.
    let is_other_word = section.len() <= 4 && strsim::hamming(typed, section) == Ok(1);
    typed.len().abs_diff(section.len()) <= 1 && strsim::osa_distance(typed, section) <= 1 && !is_other_word
}
