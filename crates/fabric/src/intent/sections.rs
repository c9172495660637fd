//! The sections of an intent, as users write them. The comments on fields are the reference page.

use std::net::IpAddr;

use super::scalars::{
    Access, Action, Address, AdminStatus, Asn, BreakoutMode, Community, Endpoint, Family, Fec, InterfaceName, LinkName,
    Mac, Mtu, Name, NtpVrf, Number, Password, Pointer, PortChannelName, PortName, PortRange, Prefix, Protocol, Release,
    RemoteAs, RoutedName, Server, Speed, Status, Tagging, Text, Vid, Vni, VrfName, VtepName,
};
use super::variable::{At, Entry, Reader, Shape, Variable, section};

section! {
    /// The switch itself.
    Device {
        /// SONiC's role for the switch, such as `ToRRouter`, `LeafRouter` or `SpineRouter`.
        role as "type": Option<At<Name>>,
        /// The model, such as `Accton-AS7326-56X`. With it, ports are checked offline and rendered whole.
        hwsku: Option<At<Name>>,
        /// The image to render for offline; `ec202111` if left out. A running switch says for itself.
        release: Option<At<Release>>,
        /// Whether `eth0` is in the management VRF.
        mgmt_vrf_enabled: Option<At<bool>>,
        /// The address of `eth0`. It replaces the others of its family.
        ipaddr: Option<At<Address>>,
        /// The gateway of `eth0`. It goes with `ipaddr`.
        gwaddr: Option<At<IpAddr>>,
    }

    /// A front-panel port.
    Port {
        /// The port, or a child that a breakout makes.
        name: At<PortName>,
        /// How to split the port. Quote a mode that has brackets.
        breakout: Option<At<BreakoutMode>>,
        /// The port's speed.
        speed: Option<At<Speed>>,
        /// The largest frame, in bytes.
        mtu: Option<Mtu>,
        /// Forward error correction. `auto` needs an image from 202311 on.
        fec: Option<At<Fec>>,
        /// Whether to negotiate the link.
        autoneg: Option<bool>,
        /// If left out, a port that another section uses is up, and any other stays as it is.
        admin_status: Option<AdminStatus>,
        /// The hypervisor behind it, as its site names it. It is only for [the check across layers](datacenter.md).
        host: Option<At<Name>>,
        /// The switch and the port at the other end of its cable. `status` sets LLDP against it.
        peer: Option<At<Endpoint>>,
        /// A note for people.
        description: Option<Text>,
    }

    /// A link aggregation group.
    PortChannel {
        /// The group's name.
        name: At<PortChannelName>,
        /// Its ports.
        members: Vec<At<PortName>>,
        /// The largest frame, in bytes.
        mtu: Option<Mtu>,
        /// The fewest members with which it is up.
        min_links: Option<Number<1, 1024>>,
        /// Whether LACP speaks every second.
        fast_rate: Option<bool>,
        /// Whether one member comes up when the peer speaks no LACP.
        fallback: Option<bool>,
        /// `up` if left out.
        admin_status: Option<AdminStatus>,
    }

    /// A VLAN.
    Vlan {
        /// The VLAN's id.
        vid: At<Vid>,
        /// Its ports and port channels.
        members: Vec<Member>,
        /// The largest packet that the ASIC routes into it, in bytes. SONiC leaves its Linux device at 9100.
        mtu: Option<Mtu>,
        /// The servers to which DHCP and DHCPv6 requests are relayed. This enables SONiC's `dhcp_relay` feature.
        dhcp_servers: Vec<IpAddr>,
        /// A note for people.
        description: Option<Text>,
    }

    /// A member of a VLAN.
    Member(shorthand) {
        /// The member.
        port: At<LinkName>,
        /// `tagged` if left out.
        mode: Option<Tagging>,
    }

    /// The routed interface of a VLAN.
    VlanInterface {
        /// The VLAN.
        vid: At<Vid>,
        /// Its VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
        /// This switch's own addresses. Gateways that leaves share go in `sag`.
        ipaddr_list: Vec<At<Address>>,
    }

    /// A routed port, port channel or loopback.
    Interface {
        /// The interface.
        name: At<RoutedName>,
        /// Its VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
        /// Its addresses.
        ipaddr_list: Vec<At<Address>>,
    }

    /// A routing table.
    Vrf {
        /// The VRF's name.
        name: At<VrfName>,
        /// Its L3 VNI. A VLAN in this VRF must be mapped to it.
        vni: Option<At<Vni>>,
    }

    /// The VXLAN tunnel endpoint.
    Vxlan {
        /// The endpoint's name. Its address is `router_id`.
        vtep: Option<At<VtepName>>,
        /// The name of the EVPN overlay. It goes with `vtep`.
        nvo: Option<At<Name>>,
        /// Which VNI carries which VLAN.
        tun_maps: Vec<TunnelMap>,
    }

    /// A VLAN and its VNI.
    TunnelMap {
        /// The VLAN.
        vid: At<Vid>,
        /// Its VNI.
        vni: At<Vni>,
        /// Says that other leaves give this VNI another VLAN id on purpose.
        local_vid: Option<bool>,
    }

    /// The static anycast gateway.
    Sag {
        /// The MAC address with which every leaf answers.
        gwmac: Option<At<Mac>>,
        /// The gateways of each VLAN.
        vlans: Vec<Gateway>,
        /// The IPv4 gateways.
        ipv4: Option<SagFamily>,
        /// The IPv6 gateways.
        ipv6: Option<SagFamily>,
    }

    /// The anycast gateways of one address family.
    SagFamily {
        /// If left out, `enable` where there are gateways of this family.
        status: Option<Status>,
        /// The same as `sag.vlans`.
        vlans: Vec<Gateway>,
    }

    /// The anycast gateways of one VLAN.
    Gateway {
        /// The VLAN, which must be in `vlan_interfaces`.
        vid: At<Vid>,
        /// The gateways' addresses.
        ipaddr_list: Vec<At<Address>>,
    }

    /// The BGP speaker.
    Bgp {
        /// The switch's AS.
        asn: At<Asn>,
        /// The links with an unnumbered eBGP peer.
        fabric_ports: Vec<At<LinkName>>,
        /// What those peers exchange. IPv4 always is, since it carries the VTEPs' addresses.
        fabric_af: Vec<Family>,
        /// How often the switch's own AS may be in a path from those peers. Leaves that share an AS need it.
        allowas_in: Option<Number<1, 10>>,
        /// What to announce beside `router_id`.
        networks: Vec<Prefix>,
        /// Peers with an address.
        neighbors: Vec<Neighbor>,
    }

    /// A numbered BGP peer.
    Neighbor {
        /// The peer's address.
        address: At<IpAddr>,
        /// The peer's AS.
        remote_as: RemoteAs,
        /// The peer's VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
        /// What is exchanged; the family of `address` if left out.
        address_families: Vec<Family>,
        /// The interface whose address the switch uses.
        update_source: Option<At<InterfaceName>>,
        /// The TCP MD5 password.
        password: Option<Password>,
        /// A note for people.
        description: Option<At<Text>>,
    }

    /// A static route.
    StaticRoute {
        /// The destination.
        prefix: At<Prefix>,
        /// The next router.
        next_hop: Option<At<IpAddr>>,
        /// The way out.
        interface: Option<At<InterfaceName>>,
        /// Discards the traffic, in place of `next_hop` and `interface`.
        blackhole: Option<bool>,
        /// The route's VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
        /// The administrative distance; 1 if left out.
        distance: Option<Number<1, 255>>,
    }

    /// The SNMP agent.
    Snmp {
        /// Who may ask.
        communities: Vec<SnmpCommunity>,
        /// Where the switch is.
        location: Option<SnmpLabel>,
        /// Who looks after it. SONiC serves it after the word `Contact`.
        contact: Option<SnmpLabel>,
    }

    /// An SNMP community.
    SnmpCommunity(shorthand) {
        /// The community.
        name: At<Community>,
        /// `RO` if left out.
        access as "type": Option<Access>,
    }

    /// A text that SNMP reports.
    SnmpLabel(shorthand) {
        /// The text.
        name: Text,
    }

    /// The time service.
    Ntp {
        /// At most ten servers.
        servers: Vec<At<Server>>,
        /// The interface whose address the switch uses. It cannot be a VLAN.
        source_interface: Option<At<InterfaceName>>,
        /// `mgmt` needs `device.mgmt_vrf_enabled`, and is then the default.
        vrf: Option<At<NtpVrf>>,
    }

    /// Remote logging.
    Syslog {
        /// Where logs go.
        servers: Vec<SyslogServer>,
    }

    /// A syslog server.
    SyslogServer(shorthand) {
        /// The server's address.
        address: At<IpAddr>,
        /// Its UDP port.
        port: Option<Number<1, 65535>>,
        /// The address that the switch uses.
        source: Option<At<IpAddr>>,
        /// `default`, `mgmt` or a VRF's name.
        vrf: Option<At<Name>>,
    }

    /// A rule for traffic to the switch itself.
    CaclRule {
        /// The protocol.
        protocol: Protocol,
        /// The port on the switch.
        port: At<PortRange>,
        /// The senders; everyone, in both families, if left out.
        source: Option<Prefix>,
        /// `accept` if left out.
        action: Option<Action>,
    }

    /// How Config DB is validated.
    ApplyPatch {
        /// Parts of Config DB to leave unvalidated, for an image whose models refuse its own settings.
        ignore_paths: Vec<Pointer>,
        /// Whether tables that have no model may change; `true` if left out.
        allow_unmodelled_tables: Option<bool>,
    }
}

impl Sag {
    /// Every gateway as written, whichever key it is under.
    pub fn declared(&self) -> impl Iterator<Item = &Gateway> {
        self.vlans.iter().chain([&self.ipv4, &self.ipv6].into_iter().flatten().flat_map(|family| &family.vlans))
    }

    /// Every gateway address with its VLAN.
    pub fn addresses(&self) -> impl Iterator<Item = (Vid, &At<Address>)> {
        self.declared().flat_map(|gateway| gateway.ipaddr_list.iter().map(|address| (*gateway.vid, address)))
    }

    /// Whether the gateways of one family answer.
    pub fn is_enabled(&self, ipv4: bool) -> bool {
        match if ipv4 { &self.ipv4 } else { &self.ipv6 }.as_ref().and_then(|family| family.status) {
            Some(status) => status == Status::Enable,
            None => self.addresses().any(|(_, address)| address.addr().is_ipv4() == ipv4),
        }
    }
}
