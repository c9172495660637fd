//! The first draft of a switch's typed variables.
//!
//! A draft is hopeful. It leaves out what a variable would spell differently, but knows no range and no rule: those
//! belong to the reader and the checks, which have the last word.

mod cacl;
mod fields;
mod links;
mod overlay;
mod ports;
mod routing;
mod system;

use glebe_inventory::Diagnostic;

pub use self::overlay::FabricVlans;
pub use self::ports::Usual;
pub use self::routing::is_from_config_db;
use super::snapshot::Snapshot;
use super::stock::{is_stock_line, operators_part};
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
    let variables = Map::default()
        .with("hostname", system::hostname(db))
        .with("router_id", router_id.map(Node::text))
        .with("device", system::device(switch))
        .with("ports", ports::ports(observed))
        .with("portchannels", links::portchannels(db))
        .with("bgp", frr.and_then(|running| routing::bgp(running, db, router_id?)))
        .with("static_routes", frr.and_then(|running| routing::static_routes(running, db)))
        .with("vlans", links::vlans(db))
        .with("vlan_interfaces", links::vlan_interfaces(db, &gateways))
        .with("interfaces", links::interfaces(&own, router_id))
        .with("vrfs", overlay::vrfs(db))
        .with("vxlan", overlay::vxlan(db, fabric))
        .with("sag", gateways.node())
        .with("snmp", system::snmp(db))
        .with("ntp", system::ntp(db, &own))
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
    } else if !image.routing_modes().contains(&mode) {
        refuse(&format!("on this `{}` image routing mode `{mode}` does not keep frr.conf", image.release), hint)
    } else if running.lines().any(|(line, _)| line == "no service integrated-vtysh-config") {
        refuse("it was started in a routing mode that ignores frr.conf", hint)
    } else {
        Some(running)
    }
}
