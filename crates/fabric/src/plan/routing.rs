//! Plans FRR: what to keep of the running configuration, and whether to reload or restart.

use glebe_core::Impact;
use glebe_inventory::Diagnostic;

use super::frr_impact;
use super::step::{Action, Change, Operation, Step};
use crate::configdb::{ConfigDb, INTERFACE_TABLES};
use crate::frr::{FrrConfig, neighbor_of, vrf_of};
use crate::image::Image;
use crate::intent::Intent;
use crate::observed::{Observed, Routing};
use crate::render;

const MODE: &str = "docker_routing_config_mode";
const SET_SOURCE: &str = "route-map RM_SET_SRC permit 10";
const INTEGRATED: &str = "service integrated-vtysh-config";

/// Starts of the lines that SONiC, or FRR itself, puts into the configuration.
const SONICS_OWN: [&str; 19] = [
    "frr ",
    "hostname ",
    "domainname ",
    "service ",
    "log ",
    "password ",
    "enable password ",
    "agentx",
    "fpm ",
    "zebra nexthop ",
    "ip nht ",
    "ipv6 nht ",
    "ip forwarding",
    "ipv6 forwarding",
    "line vty",
    "route-map RM_SET_SRC",
    "ip protocol bgp route-map RM_SET_SRC",
    "ipv6 protocol bgp route-map RM_SET_SRC",
    "zebra nexthop-group ",
];

/// Whether a line, given with the blocks around it, is the image's and not the user's.
pub fn is_sonics_own(path: &[&str]) -> bool {
    let first = path.first().map_or("", |line| line.strip_prefix("no ").unwrap_or(line));
    SONICS_OWN.iter().any(|start| first.starts_with(start))
}

#[derive(Default)]
pub(super) struct Steps {
    /// Before Config DB changes.
    pub withdraw: Option<Step>,
    /// After it.
    pub apply: Option<Step>,
}

pub(super) fn plan<'a>(
    intent: &Intent,
    image: Image,
    observed: &Observed,
    wanted_db: &ConfigDb,
    db_steps: impl Iterator<Item = &'a Step>,
    problems: &mut Vec<Diagnostic>,
) -> Steps {
    let mut refuse = |message: &str, hint: &str| {
        problems.push(Diagnostic::error(message).with_hint(hint));
        Steps::default()
    };
    let routing = match &observed.routing {
        Some(routing) => routing,
        None if intent.manages_frr() => {
            return refuse(
                "FRR does not answer, or one of zebra, bgpd and staticd is down",
                "Look at `systemctl status bgp` on the switch.",
            );
        }
        None => return Steps::default(),
    };
    let (running, withdrawn) = (&routing.config, withdraw(&routing.config, db_steps));
    if !intent.manages_frr() {
        return match running.missing_from(&withdrawn).iter().find_map(|path| neighbor_of(path.last()?)) {
            Some(port) => refuse(
                &format!("{port} would lose its interface, but has a BGP peer"),
                "Declare `bgp`, or keep the interface.",
            ),
            None => Steps::default(),
        };
    }
    let (mode, wanted_mode) =
        (observed.db.get("DEVICE_METADATA", "localhost", MODE), wanted_db.get("DEVICE_METADATA", "localhost", MODE));
    if !wanted_mode.is_some_and(|mode| image.routing_modes.contains(&mode)) {
        let hint = "Use an image from 202205 on, or Edgecore's, and leave the mode out of `config_db_extra`.";
        return refuse("the switch would be in a routing mode that discards frr.conf at the next restart", hint);
    }

    let on_file = observed.frr_file.as_deref().map(FrrConfig::parse).unwrap_or_default();
    if intent.bgp.is_none() && on_file.asn().is_some() && running.asn().is_none() {
        let hint =
            "It may still be starting. Otherwise restart it, declare `bgp`, or remove those lines from the file.";
        return refuse("FRR does not run the BGP of its frr.conf, which writing that file would lose", hint);
    }
    let is_drawn_from_db = wanted_db.get("DEVICE_METADATA", "localhost", "frr_mgmt_framework_config") == Some("true");
    if intent.bgp.is_some() && is_drawn_from_db && wanted_db.table("BGP_GLOBALS").next().is_some() {
        let hint = "Set `frr_mgmt_framework_config` of DEVICE_METADATA to `false`, or leave out `bgp`.";
        return refuse("SONiC's frrcfgd configures BGP from Config DB here, and would fight with `bgp`", hint);
    }

    let wanted = target(intent, running, wanted_db);
    let restart_reason = if mode != wanted_mode {
        Some("a new routing mode acts only at a restart")
    } else if running.lines().any(|(line, _)| line.strip_prefix("no ") == Some(INTEGRATED)) {
        Some("FRR was started in a routing mode that ignores frr.conf")
    } else {
        running
            .asn()
            .zip(wanted.asn())
            .filter(|(old, new)| old != new)
            .map(|_| "FRR cannot change its AS while it runs")
    };
    let steps = match restart_reason {
        Some(reason) => Steps { withdraw: None, apply: Some(restart(routing, wanted, reason)) },
        None => reload(routing, withdrawn, wanted, observed.frr_file.as_deref()),
    };
    let runs_reload = |step: &Step| !matches!(step.action, Action::WriteFrr(_));
    if !observed.can_reload_frr && steps.withdraw.iter().chain(&steps.apply).any(runs_reload) {
        let hint = "Community images leave it out: install the frr-pythontools package in the `bgp` container.";
        return refuse("the image has no /usr/lib/frr/frr-reload.py", hint);
    }
    steps
}

/// What FRR should run. With `bgp` declared, little of the rest is left.
fn target(intent: &Intent, running: &FrrConfig, db: &ConfigDb) -> FrrConfig {
    let is_kept = |path: &[&str]| {
        let (Some(block), Some(line)) = (path.first(), path.last()) else { return false };
        let route =
            line.strip_prefix("ip route ").or(line.strip_prefix("ipv6 route ")).and_then(|rest| rest.split(' ').next());
        // SONiC itself gives FRR the routes of this table.
        let is_from_db = |prefix: &str| db.table("STATIC_ROUTE").any(|(key, _)| key.rsplit('|').next() == Some(prefix));
        let is_unmanaged_vrf = intent.vrfs.is_none() && vrf_of(block).is_some_and(|vrf| db.row("VRF", vrf).is_some());
        match route {
            _ if line.ends_with(INTEGRATED) => false,
            _ if is_sonics_own(path) => true,
            Some(prefix) if intent.static_routes.is_some() => is_from_db(prefix),
            Some(prefix) if is_from_db(prefix) => true,
            _ => intent.bgp.is_none() || is_unmanaged_vrf,
        }
    };
    let mut wanted = running.filter(&is_kept);
    wanted.add(INTEGRATED);
    // SONiC sets this source address once, and does not follow a new loopback.
    if let Some(id) = intent.router_id.as_deref().filter(|_| running.lines().any(|(line, _)| line == SET_SOURCE)) {
        wanted = wanted.filter(&|path| !matches!(path, [SET_SOURCE, line] if line.starts_with("set src ")));
        wanted.add(SET_SOURCE).add(format!("set src {id}"));
    }
    render::frr::write(intent, &mut wanted);
    wanted.spell_like(running);
    wanted
}

/// `running` without the peers whose interface goes and the L3 VNIs that are unbound. The other order crashes bgpd.
fn withdraw<'a>(running: &FrrConfig, db_steps: impl Iterator<Item = &'a Step>) -> FrrConfig {
    let rows: Vec<_> = db_steps.flat_map(Step::rows).collect();
    let loses_interface = |name: &str| {
        rows.iter().any(|row| row.key == name && row.after.is_none() && INTERFACE_TABLES.contains(&row.table.as_str()))
    };
    let loses_vni = |vrf: &str| {
        let is_unbound =
            |row: &&crate::configdb::RowChange| row.fields().any(|(field, old, _)| field == "vni" && old.is_some());
        rows.iter().filter(|row| row.table == "VRF" && row.key == vrf).any(is_unbound)
    };
    running.filter(&|path| match path {
        [block, line] if line.starts_with("vni ") => !vrf_of(block).is_some_and(loses_vni),
        [.., line] => !neighbor_of(line).is_some_and(loses_interface),
        [] => true,
    })
}

fn restart(routing: &Routing, wanted: FrrConfig, reason: &str) -> Step {
    let has_routes = routing
        .config
        .paths()
        .iter()
        .flatten()
        .any(|line| line.starts_with("ip route ") || line.starts_with("ipv6 route "));
    let impact =
        if has_routes || routing.peers.iter().any(|peer| peer.is_up()) { Impact::Disruptive } else { Impact::Live };
    let mut changes = differences(routing, &routing.config, &wanted);
    changes.push(Change::restart("bgp", impact).because(reason));
    Step::new(Action::RestartFrr(wanted), changes)
}

fn reload(routing: &Routing, withdrawn: FrrConfig, wanted: FrrConfig, file: Option<&str>) -> Steps {
    let (early, late) = (differences(routing, &routing.config, &withdrawn), differences(routing, &withdrawn, &wanted));
    let ours = |config: &FrrConfig| config.filter(&|path| !is_sonics_own(path));
    let is_written =
        file.map(FrrConfig::parse).is_some_and(|file| differences(routing, &ours(&file), &ours(&wanted)).is_empty());
    let apply = if !late.is_empty() {
        Some(Step::new(Action::ReloadFrr(wanted), late))
    } else if !is_written || !early.is_empty() {
        let write = Change::write("/etc/sonic/frr/frr.conf").because("a restart would load something else");
        Some(Step::new(Action::WriteFrr(wanted), vec![write]))
    } else {
        None
    };
    Steps { withdraw: (!early.is_empty()).then(|| Step::new(Action::WithdrawFrr(withdrawn), early)), apply }
}

fn differences(routing: &Routing, from: &FrrConfig, to: &FrrConfig) -> Vec<Change> {
    let removed = from.missing_from(to).into_iter().map(|path| (Operation::Remove, path));
    let added = to.missing_from(from).into_iter().map(|path| (Operation::Add, path));
    let real = removed.chain(added).filter(|(_, path)| !path.iter().any(|line| line.ends_with(INTEGRATED)));
    let change = |(operation, path): (Operation, Vec<&str>)| {
        Change::new(operation, path.join(" > "), frr_impact::of_line(routing, operation, &path))
    };
    real.map(change).collect()
}
