//! `static_routes`, in FRR.

use std::net::IpAddr;

use super::Section;
use crate::frr::FrrConfig;
use crate::intent::{At, Intent, InterfaceName, Number, Prefix, VrfName, section};

section! {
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
}

impl Section for Vec<StaticRoute> {
    fn write_lines(&self, _: &Intent, config: &mut FrrConfig) {
        for route in self {
            match route.vrf.as_deref() {
                Some(vrf) => config.add(format!("vrf {vrf}")).add(static_route(route)),
                None => config.add(static_route(route)),
            };
        }
    }
}

fn static_route(route: &StaticRoute) -> String {
    let family = if route.prefix.addr().is_ipv4() { "ip" } else { "ipv6" };
    let words = [
        Some(format!("{family} route {}", *route.prefix)),
        route.next_hop.as_ref().map(|hop| hop.to_string()),
        route.interface.as_ref().map(|interface| interface.to_string()),
        (route.blackhole == Some(true)).then(|| "blackhole".to_owned()),
        route.distance.filter(|distance| distance.0 != 1).map(|distance| distance.to_string()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
