//! `vlan_interfaces`: routing into VLANs, and their router advertisements.

use std::net::Ipv6Addr;

use super::Section;
use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::{Address, At, Intent, Number, Vid, VrfName, section};
use crate::render::config_db::routed;

section! {
    /// The routed interface of a VLAN.
    VlanInterface {
        /// The VLAN.
        vid: At<Vid>,
        /// Its VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
        /// This switch's own addresses. Gateways that leaves share go in `sag`.
        ipaddr_list: Vec<At<Address>>,
        /// Advertises its IPv6 networks and gateways to the servers, through FRR. `{}` takes the defaults.
        router_advertisements: Option<At<RouterAdvertisements>>,
    }

    /// IPv6 router advertisements.
    RouterAdvertisements {
        /// The most seconds between two; 600 if left out.
        interval: Option<Number<4, 1800>>,
        /// Whether servers get their addresses by DHCPv6.
        managed: Option<bool>,
        /// Whether they get other settings by DHCPv6.
        other_config: Option<bool>,
        /// Their name servers.
        dns_servers: Vec<Ipv6Addr>,
    }
}

impl Section for Vec<VlanInterface> {
    fn tables(&self) -> &'static [&'static str] {
        &["VLAN_INTERFACE"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for interface in self {
            routed(db, &format!("Vlan{}", *interface.vid), interface.vrf.as_deref(), &interface.ipaddr_list);
        }
    }

    fn write_lines(&self, intent: &Intent, config: &mut FrrConfig) {
        // SONiC's own radvd has no settings, and tells servers not to make their own addresses.
        for interface in self {
            let Some(settings) = interface.router_advertisements.as_deref() else { continue };
            let block = config.add(format!("interface Vlan{}", *interface.vid));
            let lines = [
                settings
                    .interval
                    .filter(|seconds| seconds.0 != 600)
                    .map(|seconds| format!("ipv6 nd ra-interval {seconds}")),
                (settings.managed == Some(true)).then(|| "ipv6 nd managed-config-flag".to_owned()),
                (settings.other_config == Some(true)).then(|| "ipv6 nd other-config-flag".to_owned()),
            ];
            block.extend(lines.into_iter().flatten());
            block.extend(intent.ipv6_networks(interface).map(|network| format!("ipv6 nd prefix {network}")));
            block.extend(settings.dns_servers.iter().map(|server| format!("ipv6 nd rdnss {server}")));
            block.add("no ipv6 nd suppress-ra");
        }
    }
}
