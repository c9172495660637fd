//! A design, as users write it. The comments on fields are the reference page.

use std::net::{IpAddr, Ipv4Addr};

use glebe_inventory::{Kind, Value};

use crate::intent::{
    Address, Asn, At, Endpoint, HostName, Mac, Mtu, Named, Number, PortName, Prefix, Reader, Shape, Text, Variable,
    Vid, VlanRanges, Vni, VrfName, section,
};

section! {
    /// A fabric of spines and leaves.
    Design {
        /// A switch's `router_id` is the address in this network that its `id` counts to.
        loopbacks: At<Prefix>,
        /// The AS numbers.
        asn: Numbering,
        /// The MAC address of every anycast gateway. Gateways need it.
        gwmac: Option<At<Mac>>,
        /// The MTU of the links between switches. It must be 50 above the servers'.
        mtu: Option<At<Mtu>>,
        /// Whether BFD watches the links between switches.
        bfd: Option<At<bool>>,
        /// The spines, by their names in the inventory.
        spines: Named<Switch>,
        /// The leaves, by their names in the inventory.
        leaves: Named<Switch>,
        /// Leaves that act as one towards their servers, by MC-LAG.
        pairs: Vec<Pair>,
        /// The cables between switches, each as its two ends.
        links: Vec<At<Vec<At<Endpoint>>>>,
        /// The routing tables, with their networks.
        tenants: Vec<Tenant>,
        /// Networks that are only bridged, and belong to no tenant.
        networks: Vec<Network>,
        /// What is plugged into the leaves.
        servers: Vec<At<Server>>,
    }

    /// How switches get their AS.
    Numbering {
        /// The AS of every spine.
        spines: At<Asn>,
        /// A leaf's AS is this plus its `id`. A pair shares the lower.
        leaves: At<Asn>,
    }

    /// A spine or a leaf.
    Switch(shorthand) {
        /// Its own number in the fabric.
        id: At<Number<1, 16_777_215>>,
    }

    /// Two leaves.
    Pair {
        /// Their names.
        leaves: At<Vec<At<HostName>>>,
        /// The ports that join them, which are the same on both. They make `PortChannel9999`.
        peer_link: At<Vec<At<PortName>>>,
        /// The address of their common VTEP.
        vtep: At<Ipv4Addr>,
        /// The VLAN in which they talk; 4094 if left out.
        keepalive_vid: Option<At<Vid>>,
        /// Their addresses in that VLAN, which no other switch sees; `10.255.255.254/31` if left out.
        keepalive: Option<At<Prefix>>,
    }

    /// A VRF. It is on the leaves that have one of its networks, or whose own variables name it.
    Tenant {
        /// The VRF's name.
        name: At<VrfName>,
        /// Its L3 VNI.
        vni: At<Vni>,
        /// The VLAN that carries the L3 VNI.
        vid: At<Vid>,
        /// The VLAN in which the halves of a pair peer in this VRF. A pair that is its border needs it.
        peer_vid: Option<At<Vid>>,
        /// Its networks.
        networks: Vec<Network>,
    }

    /// A VLAN. It is on the leaves where a server has it, or whose own `vlans` name it.
    Network {
        /// Its id, or ids and ranges such as `100,200-210` for several networks without gateways.
        vid: At<VlanRanges>,
        /// Its VNI. For a range it is that of the lowest VLAN, and the others count up with their ids.
        vni: At<Vni>,
        /// The addresses with which each leaf answers in it.
        gateways: Vec<At<Address>>,
        /// The servers to which DHCP and DHCPv6 requests are relayed.
        dhcp_servers: Vec<At<IpAddr>>,
        /// Whether its IPv6 networks are advertised, so that servers make their own addresses.
        router_advertisements: Option<At<bool>>,
        /// A note for people.
        description: Option<At<Text>>,
    }

    /// A server, or a group of servers with the same networks.
    Server {
        /// Its name, which is `ports[].host`; or the group's.
        name: At<HostName>,
        /// Its ports. Several make a port channel, and ports on both leaves of a pair make an MC-LAG.
        ports: Vec<At<Endpoint>>,
        /// For a group, in place of `ports`: each server's ports, by its name.
        hosts: Named<Vec<At<Endpoint>>>,
        /// The network of its frames without a tag.
        untagged: Option<At<Vid>>,
        /// Its other networks.
        tagged: Option<Tagged>,
        /// The MTU of its ports.
        mtu: Option<At<Mtu>>,
    }
}

/// VLAN ids, as one text or as a list.
#[derive(Clone, Debug)]
pub struct Tagged(pub Vec<At<VlanRanges>>);

impl Variable for Tagged {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        match value.kind {
            Kind::List(_) => Vec::read(value, reader).map(Self),
            _ => At::read(value, reader).map(|ranges| Self(vec![ranges])),
        }
    }

    fn shape() -> Shape {
        Shape::OneOrList(Box::new(VlanRanges::shape()))
    }
}
