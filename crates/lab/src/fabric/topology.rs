//! Who is in the lab, and what is cabled to what.

use std::net::Ipv4Addr;

use anyhow::Context;

use super::platform::Platform;

/// The node from which the management network is reached. It is also that network's gateway.
pub const CONTROLLER: &str = "controller";
pub const CONTROLLER_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 168, 10, 254);
pub const USER: &str = "admin";
pub const PASSWORD: &str = "example";

pub const SERVERS: [&str; 3] = ["server1", "server2", "server3"];
pub const SERVER_VLAN: u16 = 100;
pub const SERVER_GATEWAY: Ipv4Addr = Ipv4Addr::new(172, 16, 1, 254);
/// On each leaf: the port of its server, and its ports towards the spines in their order.
pub const SERVER_PORT: &str = "Ethernet0";
pub const UPLINKS: [&str; 2] = ["Ethernet64", "Ethernet68"];
/// On each spine: its ports towards the leaves in their order.
pub const DOWNLINKS: [&str; 3] = ["Ethernet0", "Ethernet4", "Ethernet8"];

pub static SWITCHES: [Switch; 5] = [
    Switch { name: "Leaf01", role: Role::Leaf, number: 1 },
    Switch { name: "Leaf02", role: Role::Leaf, number: 2 },
    Switch { name: "Leaf03", role: Role::Leaf, number: 3 },
    Switch { name: "Spine01", role: Role::Spine, number: 101 },
    Switch { name: "Spine02", role: Role::Spine, number: 102 },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Leaf,
    Spine,
}

impl Role {
    pub fn switches(self) -> impl Iterator<Item = &'static Switch> {
        SWITCHES.iter().filter(move |switch| switch.role == self)
    }
}

#[derive(Debug)]
pub struct Switch {
    pub name: &'static str,
    pub role: Role,
    /// The last byte of its addresses.
    pub number: u8,
}

impl Switch {
    pub fn named(name: &str) -> anyhow::Result<&'static Self> {
        SWITCHES.iter().find(|switch| switch.name == name).with_context(|| format!("there is no switch `{name}`"))
    }

    /// The management address with which it starts.
    pub fn address(&self) -> Ipv4Addr {
        Ipv4Addr::new(192, 168, 10, self.number)
    }

    pub fn mac(&self) -> String {
        format!("02:5c:00:00:00:{:02x}", self.number)
    }

    pub fn platform(&self) -> Platform {
        match self.role {
            Role::Leaf => Platform::As7326,
            Role::Spine => Platform::As7726,
        }
    }

    pub fn cabled_ports(&self) -> impl Iterator<Item = &'static str> {
        cables().into_iter().flatten().filter(|(node, _)| *node == self.name).map(|(_, port)| port)
    }
}

/// A node and one of its ports.
pub type Socket = (&'static str, &'static str);

/// Every cable outside the management network.
pub fn cables() -> Vec<[Socket; 2]> {
    let mut cables = Vec::new();
    for ((leaf, downlink), server) in Role::Leaf.switches().zip(DOWNLINKS).zip(SERVERS) {
        cables.push([(leaf.name, SERVER_PORT), (server, "eth0")]);
        for (spine, uplink) in Role::Spine.switches().zip(UPLINKS) {
            cables.push([(leaf.name, uplink), (spine.name, downlink)]);
        }
    }
    cables
}

/// The address of the server of that name.
pub fn server_address(name: &str) -> Option<Ipv4Addr> {
    SERVERS.into_iter().zip(1..).find(|(server, _)| *server == name).map(|(_, last)| Ipv4Addr::new(172, 16, 1, last))
}
