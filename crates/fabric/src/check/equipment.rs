//! An intent against the hardware and the image that must carry it, whether assumed offline or read from the switch.

use glebe_core::text::{quoted_list, suggest};
use glebe_inventory::Diagnostic;

use super::Report;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{Action, Fec, Intent, Protocol, Release};
use crate::platform::PortLayout;
use crate::render::control_plane::service_of;

/// Features that `image` lacks.
pub fn against_image(intent: &Intent, image: Image) -> Vec<Diagnostic> {
    let (mut report, release) = (Report::default(), image.release);
    if let Some(mac) = intent.sag.as_ref().and_then(|sag| sag.gwmac.as_ref()).filter(|_| image.sag_dialect().is_none())
    {
        let message = format!("a `{release}` image has no static anycast gateway");
        report.error(&mac.origin, message, "Remove `sag`, or run Edgecore's image or `master`.");
    }
    for rule in intent.cacl.iter().flatten().filter(|rule| !image.has_extended_cacl() && service_of(rule).is_none()) {
        let message = format!("a `{release}` image cannot filter {} port {}", rule.protocol, *rule.port);
        report.error(&rule.port.origin, message, "It takes up to 100 TCP ports in a rule, and UDP ports 123 and 161.");
    }
    for rule in
        intent.cacl.iter().flatten().filter(|rule| !image.has_extended_cacl() && rule.action == Some(Action::Drop))
    {
        if rule.protocol == Protocol::Tcp && (rule.port.0..=rule.port.1).contains(&179) {
            report.error(&rule.port.origin, format!("a `{release}` image always accepts BGP"), "Leave port 179 out.");
        }
    }
    intent.sections().for_each(|(_, section)| section.check_image(image, &mut report));
    for fec in intent.ports.iter().flatten().filter_map(|port| port.fec.as_ref()) {
        if **fec == Fec::Auto && !image.has_automatic_fec() {
            report.error(&fec.origin, format!("a `{release}` image has no `fec: auto`"), "Use `rs`, `fc` or `none`.");
        }
    }
    for server in intent.syslog.iter().flat_map(|syslog| &syslog.servers).filter(|_| release == Release::Ec202111) {
        // Edgecore's models are not public, so only its own dry run can say for sure.
        if server.port.is_some() || server.source.is_some() || server.vrf.is_some() {
            let message = "images of 202111 may take no `port`, `source` or `vrf` for a syslog server";
            report.warning(&server.address.origin, message, "If the switch refuses the patch, give the address alone.");
        }
    }
    report.0
}

/// Breakouts that `platform` lacks, and speeds that it cannot reach or that their mode does not list.
pub fn against_platform(intent: &Intent, platform: &PortLayout) -> Vec<Diagnostic> {
    let mut report = Report::default();
    for port in intent.ports.iter().flatten() {
        if let Some((speed, fastest)) =
            port.speed.as_ref().and_then(|speed| Some((speed, platform.fastest(&port.name)?)))
            && ***speed > fastest
        {
            let message = format!("{} cannot run at {} Mb/s on this model", *port.name, **speed);
            report.error(&speed.origin, message, format!("No mode gives it more than {fastest}."));
        }
        let Some(mode) = &port.breakout else { continue };
        let Some(cage) = platform.cages.get(port.name.as_str()) else {
            let hint = format!(
                "Name the first port of a cage. {}",
                suggest(&port.name, platform.cages.keys().map(String::as_str))
            );
            report.error(&port.name.origin, format!("{} cannot be broken out on this model", *port.name), hint);
            continue;
        };
        let Some(children) = cage.children(&port.name, mode) else {
            let hint = format!("Its modes are {}.", quoted_list(cage.modes()));
            report.error(&mode.origin, format!("{} has no breakout mode `{}`", *port.name, **mode), hint);
            continue;
        };
        for child in children {
            let declared = intent.ports.iter().flatten().find(|other| **other.name == child.name);
            if let Some(speed) =
                declared.and_then(|port| port.speed.as_ref()).filter(|speed| !child.speeds.contains(speed))
            {
                let message = format!("mode `{}` does not list speed {} for {}", **mode, **speed, child.name);
                report.warning(
                    &speed.origin,
                    message,
                    format!("It lists {}.", quoted_list(child.speeds.iter().map(u32::to_string))),
                );
            }
        }
    }
    report.0
}

/// Ports that the `PORT` table of `db`, taken after all breakouts, lacks.
pub fn against_ports(intent: &Intent, db: &ConfigDb) -> Vec<Diagnostic> {
    let declared = intent.ports.iter().flatten().map(|port| (port.name.as_str(), &port.name.origin));
    let routes = intent.static_routes.iter().flatten().map(|route| &route.interface);
    let peers = intent.bgp.iter().flat_map(|bgp| &bgp.neighbors).map(|peer| &peer.update_source);
    let sources = routes.chain(peers).chain(intent.ntp.iter().map(|ntp| &ntp.source_interface)).flatten();
    let used =
        intent.links().map(|link| (link.name, link.origin)).chain(sources.map(|name| (name.as_str(), &name.origin)));

    let mut report = Report::default();
    for (name, origin) in
        declared.chain(used).filter(|(name, _)| name.starts_with("Ethernet") && db.row("PORT", name).is_none())
    {
        let number = |port: &str| port.strip_prefix("Ethernet")?.parse::<u32>().ok();
        let below = db
            .table("PORT")
            .filter_map(|(port, row)| Some((number(port)?, row)))
            .filter(|(n, _)| Some(*n) < number(name));
        let hint = match below.max_by_key(|(n, _)| *n) {
            Some((n, row)) if Some(n.saturating_add(lane_count(row))) > number(name) => {
                format!("It is a lane of Ethernet{n}. A `breakout` under `ports` can make it a port.")
            }
            Some((n, _)) => format!("The nearest port below it is Ethernet{n}."),
            None => "Ports are named as in the switch's PORT table.".to_owned(),
        };
        report.error(origin, format!("this switch has no port {name}"), hint);
    }
    report.0
}

fn lane_count(row: &crate::configdb::Row) -> u32 {
    crate::configdb::text(row, "lanes").map_or(1, |lanes| lanes.split(',').map(|_| 1).sum())
}
