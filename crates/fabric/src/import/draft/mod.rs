//! The first draft of a switch's typed variables.
//!
//! A draft is hopeful. It leaves out what a variable would spell differently, but knows no range and no rule: those
//! belong to the reader and the checks, which have the last word.

mod aaa;
mod bgp;
mod cacl;
mod fields;
mod lines;
mod links;
mod overlay;
mod peers;
mod policy;
mod ports;
mod routing;
mod system;

use glebe_inventory::Diagnostic;

pub use self::lines::opening;
pub use self::overlay::FabricVlans;
pub use self::ports::Usual;
pub use self::routing::is_from_config_db;
use super::snapshot::Snapshot;
use super::stock::{is_stock_line, operators_part};
use super::takeover::has_bgp_in_tables;
use super::yaml::{Map, Node};
use crate::frr::FrrConfig;

#[derive(Clone)]
pub struct Draft {
    /// Everything but the escape hatches.
    pub variables: Map,
    pub manages_frr: bool,
    /// What has been given up so far.
    pub warnings: Vec<Diagnostic>,
}

pub fn of(switch: &Snapshot<'_>, fabric: &FabricVlans) -> Draft {
    let (observed, db, image, mut warnings) = (switch.observed, &switch.observed.db, switch.image(), Vec::new());
    if switch.reported_image().is_none() && switch.release.is_none() {
        let guess = Diagnostic::warning(format!("the image is not known, and is taken to be `{}`", image.release));
        warnings.push(guess.with_hint("If it is another, import again with --release."));
    }
    let frr = manageable_frr(switch, &mut warnings);
    let router_id = routing::router_id(db, observed.routing.as_ref().map(|routing| &routing.config));
    let gateways = overlay::Gateways::of(db, image);
    let own = operators_part(db, image);
    let vtep_address = overlay::vtep_address(db).filter(|address| Some(*address) != router_id);
    let variables = Map::default()
        .with("hostname", system::hostname(db))
        .with("router_id", router_id.map(Node::text))
        .with("device", system::device(switch))
        .with("ports", ports::ports(observed))
        .with("portchannels", links::portchannels(db))
        .with("bgp", frr.and_then(|running| bgp::bgp(running, db, router_id?, vtep_address)))
        .with("bfd", frr.and_then(|running| peers::bfd(running, db)))
        .with("prefix_lists", frr.and_then(policy::prefix_lists))
        .with("community_lists", frr.and_then(policy::community_lists))
        .with("route_maps", frr.and_then(policy::route_maps))
        .with("static_routes", frr.and_then(|running| routing::static_routes(running, db)))
        .with("vlans", links::vlans(db))
        .with("vlan_interfaces", links::vlan_interfaces(db, &gateways, frr))
        .with("interfaces", links::interfaces(&own, router_id, vtep_address))
        .with("subinterfaces", links::subinterfaces(db))
        .with("mclag", links::mclag(db, image))
        .with("vrfs", overlay::vrfs(db))
        .with("vxlan", overlay::vxlan(db, fabric, vtep_address))
        .with("sag", gateways.node())
        .with("snmp", system::snmp(db))
        .with("ntp", system::ntp(db, &own))
        .with("dns", system::dns(db).filter(|_| image.follows_name_servers()))
        .with("aaa", aaa::aaa(db))
        .with("syslog", system::syslog(db))
        .with("cacl", cacl::rules(observed, image, &mut warnings));
    Draft { variables, manages_frr: frr.is_some(), warnings }
}

/// The running FRR, if it has lines of the operator's and Glebe could take them over without a restart.
fn manageable_frr<'a>(switch: &Snapshot<'a>, warnings: &mut Vec<Diagnostic>) -> Option<&'a FrrConfig> {
    let mut refuse = |reason: &str, hint: &str| {
        warnings.push(Diagnostic::warning(format!("FRR is left unmanaged, because {reason}")).with_hint(hint));
        None
    };
    let Some(running) = switch.observed.routing.as_ref().map(|routing| &routing.config) else {
        return refuse("its configuration is not known", "Pass --frr with --config-db; on a switch, start `bgp`.");
    };
    let (mode, image) = (switch.routing_mode(), switch.image());
    let hint = "Declare `bgp` when you can afford a restart of BGP, and read the plan.";
    if running.paths().iter().all(|path| is_stock_line(path, &switch.observed.db)) {
        None
    } else if has_bgp_in_tables(&switch.observed.db) {
        refuse("frrcfgd configures its BGP from Config DB", "Its rows are in `config_db_extra`.")
    } else if !image.routing_modes().contains(&mode) {
        refuse(&format!("on this `{}` image routing mode `{mode}` does not keep frr.conf", image.release), hint)
    } else if running.lines().any(|(line, _)| line == "no service integrated-vtysh-config") {
        refuse("it was started in a routing mode that ignores frr.conf", hint)
    } else {
        Some(running)
    }
}
