//! `vlans`: bridging, and the relay of DHCP.

use std::net::IpAddr;

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{At, Intent, LinkName, Mtu, Tagging, Text, Vid, section};
use crate::render::config_db::row;

section! {
    /// A VLAN.
    Vlan {
        /// The VLAN's id. Ids and ranges such as `100,200-210` declare several VLANs alike.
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
}

impl Section for Vec<Vlan> {
    fn tables(&self) -> &'static [&'static str] {
        &["VLAN", "VLAN_MEMBER"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for vlan in self {
            row(db, "VLAN", format_args!("Vlan{}", *vlan.vid))
                .set("vlanid", *vlan.vid)
                .maybe("mtu", vlan.mtu)
                .maybe("description", vlan.description.as_ref())
                .list("dhcp_servers", vlan.dhcp_servers.iter().filter(|server| server.is_ipv4()));
            row(db, "DHCP_RELAY", format_args!("Vlan{}", *vlan.vid))
                .list("dhcpv6_servers", vlan.dhcp_servers.iter().filter(|server| server.is_ipv6()));
            // The factory leaves the relay's container off.
            if !vlan.dhcp_servers.is_empty() && db.get("FEATURE", "dhcp_relay", "state") == Some("disabled") {
                row(db, "FEATURE", "dhcp_relay").set("state", "enabled");
            }
            for member in &vlan.members {
                row(db, "VLAN_MEMBER", format_args!("Vlan{}|{}", *vlan.vid, *member.port))
                    .set("tagging_mode", member.mode.unwrap_or(Tagging::Tagged));
            }
        }
    }
}
