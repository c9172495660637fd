//! Plans FRR: what to keep of the running configuration, and whether to reload or restart.

use glebe_core::Impact;
use glebe_inventory::Diagnostic;

use super::frr_impact::{self, is_routing};
use super::spelling::Spellings;
use super::step::{Action, Change, Operation, Step};
use crate::configdb::{ConfigDb, INTERFACE_TABLES, address_of};
use crate::frr::{FrrConfig, neighbor_of, route_of, vrf_of};
use crate::image::Image;
use crate::intent::{BGP_TABLES, Intent};
use crate::observed::{Observed, Routing};
use crate::render;

const MODE: &str = "docker_routing_config_mode";
const SET_SOURCE: &str = "route-map RM_SET_SRC permit 10";
const INTEGRATED: &str = "service integrated-vtysh-config";

/// Starts of the lines that SONiC, or FRR itself, puts into the configuration.
pub const SONICS_OWN: [&str; 19] = [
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
    // From 202411 on, zebra prints its `ip nht` lines in each VRF's block as well.
    let line = match path {
        [block, line] if block.starts_with("vrf ") => line,
        [first, ..] => first,
        [] => "",
    };
    SONICS_OWN.iter().any(|start| line.strip_prefix("no ").unwrap_or(line).starts_with(start))
}

/// Whether a line that looks like SONiC's own can be taken away, once it is known to be the user's.
pub fn is_optional(path: &[&str]) -> bool {
    let is_vital = |line: &str| ["frr ", "hostname ", INTEGRATED, "RM_SET_SRC"].iter().any(|part| line.contains(part));
    matches!(path, [line] if is_sonics_own(path) && !is_vital(line))
}

/// The daemon that reads a line, if SONiC does not always run it. Without it, vtysh drops the line and says nothing.
fn optional_daemon(path: &[&str]) -> Option<&'static str> {
    const DAEMONS: [(&str, &[&str]); 13] = [
        ("bfdd", &["bfd"]),
        ("ospf6d", &["router ospf6", "ipv6 ospf6"]),
        ("ospfd", &["router ospf", "ip ospf"]),
        ("ripngd", &["router ripng", "ipv6 ripng"]),
        ("ripd", &["router rip", "ip rip"]),
        ("isisd", &["router isis", "isis", "ip router isis", "ipv6 router isis"]),
        ("fabricd", &["router openfabric", "openfabric", "ip router openfabric"]),
        ("pimd", &["router pim", "ip pim", "ip igmp", "ip msdp"]),
        ("pim6d", &["router pim6", "ipv6 pim", "ipv6 mld"]),
        ("pbrd", &["pbr"]),
        ("vrrpd", &["vrrp"]),
        ("ldpd", &["mpls ldp"]),
        ("nhrpd", &["nhrp", "ip nhrp", "ipv6 nhrp"]),
    ];
    let line = path.last()?;
    if (neighbor_of(line).is_some() && line.split(' ').nth(2) == Some("bfd")) && !line.starts_with("no ") {
        return Some("bfdd");
    }
    DAEMONS.iter().find(|(_, starts)| starts.iter().any(|start| line.starts_with(start))).map(|(daemon, _)| *daemon)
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
    if !intent.manages_frr() && !super::release::has_lines(observed) {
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
    if !wanted_mode.is_some_and(|mode| image.routing_modes().contains(&mode)) {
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
        let hint = "Take BGP_GLOBALS out of `config_db_extra`, or leave out `bgp`.";
        return refuse("SONiC's frrcfgd configures BGP from Config DB here, and would fight with `bgp`", hint);
    }

    let extras = intent.frr_extra.iter().flat_map(|extra| extra.paths()).filter_map(|path| optional_daemon(&path));
    let absent = extras
        .chain(intent.bgp.iter().filter(|bgp| bgp.uses_bfd()).map(|_| "bfdd"))
        .find(|daemon| routing.lacks_daemon(daemon));
    if let Some(daemon) = absent.filter(|daemon| !is_drawn_from_db || !["bfdd", "ospfd", "pimd"].contains(daemon)) {
        let hint = "SONiC starts bfdd, ospfd and pimd if `frr_mgmt_framework_config` of DEVICE_METADATA is `true`.";
        return refuse(&format!("`frr_extra` needs {daemon}, which does not run, so FRR would drop those lines"), hint);
    }

    let comparison = Comparison { observed, routing, spellings: Spellings::of(intent, observed) };
    let mut wanted = target(intent, &super::release::lines(observed, running), wanted_db);
    let had_bgpcfgd = observed.db.get("DEVICE_METADATA", "localhost", "frr_mgmt_framework_config") != Some("true");
    // bgpcfgd would have pinned the switch's own traffic to its loopback, and frrcfgd takes its place.
    if let Some(id) =
        intent.router_id.as_deref().filter(|_| had_bgpcfgd && intent.bgp.as_ref().is_some_and(|bgp| bgp.uses_bfd()))
        && !wanted.lines().any(|(line, _)| line == SET_SOURCE)
    {
        wanted.add(SET_SOURCE).add(format!("set src {id}"));
        wanted.add("ip protocol bgp route-map RM_SET_SRC");
    }
    let wanted = super::drain::keep(observed, comparison.spellings.apply(&wanted));
    let runs_frrcfgd = observed.db.get("DEVICE_METADATA", "localhost", "frr_mgmt_framework_config") == Some("true");
    let loses_rows = |table: &&str| observed.db.table(table).any(|(key, _)| wanted_db.row(table, key).is_none());
    // Without BGP_GLOBALS it does nothing about peers.
    let is_followed = |table: &&&str| !table.starts_with("BGP_") || **table == "BGP_GLOBALS";
    let restart_reason =
        if intent.bgp.is_some() && runs_frrcfgd && BGP_TABLES.iter().filter(is_followed).any(loses_rows) {
            Some("frrcfgd takes down what it configured from Config DB, which frr.conf then brings back")
        } else if mode != wanted_mode {
            Some("a new routing mode acts only at a restart")
        } else if running.lines().any(|(line, _)| line.strip_prefix("no ") == Some(INTEGRATED)) {
            Some("FRR was started in a routing mode that ignores frr.conf")
        } else if absent.is_some() {
            Some("bfdd, ospfd and pimd start only with the container")
        } else {
            needs_restart(running, &wanted)
        };
    match restart_reason {
        Some(reason) => Steps { withdraw: None, apply: Some(comparison.restart(wanted, reason)) },
        None => comparison.reload(withdrawn, wanted),
    }
}

/// The steps that bring FRR to `wanted`, which is spelt as FRR prints it.
pub(super) fn towards<'a>(
    observed: &Observed,
    routing: &Routing,
    wanted: FrrConfig,
    db_steps: impl Iterator<Item = &'a Step>,
) -> Steps {
    let comparison = Comparison { observed, routing, spellings: Spellings::default() };
    if let Some(reason) = needs_restart(&routing.config, &wanted) {
        return Steps { withdraw: None, apply: Some(comparison.restart(wanted, reason)) };
    }
    comparison.reload(withdraw(&routing.config, db_steps), wanted)
}

/// Why typing the difference would not give `wanted`, if so.
fn needs_restart(running: &FrrConfig, wanted: &FrrConfig) -> Option<&'static str> {
    if running.asn().zip(wanted.asn()).is_some_and(|(old, new)| old != new) {
        return Some("FRR cannot change its AS while it runs");
    }
    let listens = |group: &str| {
        let ending = format!(" peer-group {group}");
        running
            .paths()
            .iter()
            .flat_map(|path| path.last())
            .any(|it| it.starts_with("bgp listen range ") && it.ends_with(&ending))
    };
    let is_such_a_password =
        |line: &&str| line.split(' ').nth(2) == Some("password") && neighbor_of(line).is_some_and(listens);
    let loses_one = running.missing_from(wanted).iter().flat_map(|path| path.last()).any(is_such_a_password);
    loses_one.then_some("FRR would go on asking the group's past dynamic peers for the old password")
}

/// What FRR should run. With `bgp` declared, little of the rest is left.
fn target(intent: &Intent, running: &FrrConfig, db: &ConfigDb) -> FrrConfig {
    let is_kept = |path: &[&str]| {
        let (Some(block), Some(line)) = (path.first(), path.last()) else { return false };
        // SONiC itself gives FRR the routes of this table.
        let is_from_db = |prefix: &str| db.table("STATIC_ROUTE").any(|(key, _)| key.rsplit('|').next() == Some(prefix));
        let is_unmanaged_vrf = intent.vrfs.is_none() && vrf_of(block).is_some_and(|vrf| db.row("VRF", vrf).is_some());
        match route_of(line) {
            _ if line.ends_with(INTEGRATED) => false,
            _ if *block == "vrf mgmt" => true,
            _ if is_sonics_own(path) => vrf_of(block).is_none_or(|vrf| db.row("VRF", vrf).is_some()),
            Some(prefix) if intent.static_routes.is_some() => is_from_db(prefix),
            Some(prefix) if is_from_db(prefix) => true,
            _ if intent.owns_policy(block) => false,
            _ => intent.bgp.is_none() || is_unmanaged_vrf,
        }
    };
    let mut wanted = running.filter(&is_kept);
    wanted.add(INTEGRATED);
    // SONiC sets this source address once, and does not follow a new loopback.
    let is_stale = |path: &Vec<&str>| {
        let [SET_SOURCE, line] = path[..] else { return false };
        let mut addresses =
            INTERFACE_TABLES.iter().flat_map(|table| db.table(table)).filter_map(|(key, _)| address_of(key));
        line.strip_prefix("set src ")
            .is_some_and(|source| !addresses.any(|address| address.addr().to_string() == source))
    };
    if let Some(id) = intent.router_id.as_deref().filter(|_| running.paths().iter().any(is_stale)) {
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

struct Comparison<'a> {
    observed: &'a Observed,
    routing: &'a Routing,
    spellings: Spellings,
}

impl Comparison<'_> {
    fn restart(&self, wanted: FrrConfig, reason: &str) -> Step {
        let impact = if is_routing(self.routing) { Impact::Disruptive } else { Impact::Live };
        let mut changes = self.differences(&self.routing.config, &wanted);
        changes.push(Change::restart("bgp", impact).because(reason));
        Step::new(Action::RestartFrr(wanted), changes)
    }

    fn reload(&self, withdrawn: FrrConfig, wanted: FrrConfig) -> Steps {
        let (early, late) = (self.differences(&self.routing.config, &withdrawn), self.differences(&withdrawn, &wanted));
        let ours = |config: &FrrConfig| config.filter(&|path| !is_sonics_own(path));
        let file = self.observed.frr_file.as_deref().map(FrrConfig::parse);
        let is_written = file.is_some_and(|file| self.differences(&ours(&file), &ours(&wanted)).is_empty());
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

    fn differences(&self, from: &FrrConfig, to: &FrrConfig) -> Vec<Change> {
        let is_of_lost_vrf =
            |path: &[&str]| is_sonics_own(path) && path.first().is_some_and(|it| it.starts_with("vrf "));
        let removed = from.missing_from(to).into_iter().filter(|path| !is_of_lost_vrf(path));
        let added = to.missing_from(from).into_iter().filter(|path| !self.spellings.is_hidden(path));
        let all = removed.map(|path| (Operation::Remove, path)).chain(added.map(|path| (Operation::Add, path)));
        let real = all.filter(|(_, path)| !path.iter().any(|line| line.ends_with(INTEGRATED)));
        let change = |(operation, path): (Operation, Vec<&str>)| {
            Change::new(operation, path.join(" > "), frr_impact::of_line(self.observed, self.routing, operation, &path))
        };
        real.map(change).collect()
    }
}
