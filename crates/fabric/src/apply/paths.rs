//! Finds the switches that are the last working path of something that was built to have two.

use std::collections::BTreeSet;

use glebe_core::Impact;
use glebe_inventory::Diagnostic;

use crate::configdb::interface_table;
use crate::fabric::Switch;
use crate::frr::vrf_of;
use crate::intent::{FABRIC_GROUP, Intent};
use crate::observed::{Observed, Peer};
use crate::plan::{Change, Operation, Plan};
use crate::survey::{self, Survey};

/// A switch of the inventory, with its state if it could be read.
struct Seen<'a> {
    name: &'a str,
    intent: &'a Intent,
    observed: Option<&'a Observed>,
}

/// Reads the switches that depend on these anew, and gives a refusal for each that is a last path.
///
/// `fabric` has every switch, even those that a limit leaves out.
pub async fn last_paths<'a>(surveys: &[&'a Survey<'_>], fabric: &[&Switch<'_>]) -> Vec<(&'a str, Diagnostic)> {
    let at_risk = surveys
        .iter()
        .filter_map(|survey| Some((survey.switch, survey.observed.as_ref()?, survey.plan.as_ref().ok()?)));
    let at_risk: Vec<_> = at_risk.filter(|(.., plan)| may_cut_a_path(plan)).collect();
    let peers: BTreeSet<_> =
        at_risk.iter().flat_map(|(_, observed, _)| observed.peers()).filter_map(|it| it.router_id.as_deref()).collect();
    let is_near = |other: &&&Switch<'_>| {
        // Only a leaf depends on a switch that it peers with.
        let is_peer = has_servers(&other.intent)
            && other.intent.router_id.as_ref().is_some_and(|id| peers.contains(id.to_string().as_str()));
        is_peer
            || at_risk
                .iter()
                .any(|(switch, ..)| other.host.name() != switch.host.name() && is_pair(&other.intent, &switch.intent))
    };
    let near: Vec<_> = fabric.iter().filter(is_near).collect();
    let states =
        survey::each(&near, async |other| survey::read(other.host).await.ok().map(|(_, observed)| observed)).await;
    let others: Vec<_> = near
        .iter()
        .zip(&states)
        .map(|(it, state)| Seen { name: it.host.name(), intent: &it.intent, observed: state.as_ref() })
        .collect();

    let refusal = |(switch, observed, plan): &(&'a Switch<'_>, &Observed, &Plan)| {
        let name = switch.host.name();
        let ours = Seen { name, intent: &switch.intent, observed: Some(observed) };
        let loser = cuts_own_uplinks(&ours, plan)
            .or_else(|| others.iter().filter(|other| other.name != name).find_map(|other| depends_on(other, &ours)))?;
        let hint = format!("Mend the other path first. To go ahead even so, pass `--allow-last-path {name}`.");
        Some((
            name,
            Diagnostic::error(format!("this change would take the last working path of {loser}")).with_hint(hint),
        ))
    };
    at_risk.iter().filter_map(refusal).collect()
}

fn may_cut_a_path(plan: &Plan) -> bool {
    let is_management = |subject: &str| subject.starts_with("MGMT_") || subject == "interfaces-config";
    plan.changes().any(|change| change.impact >= Impact::Disruptive && !is_management(&change.subject))
}

fn has_servers(intent: &Intent) -> bool {
    intent.is_vtep() || intent.vlans.iter().flatten().any(|vlan| !vlan.members.is_empty())
}

fn is_pair(one: &Intent, other: &Intent) -> bool {
    let [ours, theirs] =
        [one, other].map(|half| (half.vtep_address().map(|it| **it), half.bgp.as_ref().map(|bgp| *bgp.asn)));
    let mirror = one
        .mclag
        .as_ref()
        .zip(other.mclag.as_ref())
        .is_some_and(|(a, b)| (*a.source_ip, *a.peer_ip) == (*b.peer_ip, *b.source_ip));
    mirror && ours == theirs
}

impl Seen<'_> {
    fn uplinks(&self) -> impl Iterator<Item = &Peer> {
        let ports = || self.intent.bgp.iter().flat_map(|bgp| &bgp.fabric_ports);
        self.observed
            .into_iter()
            .flat_map(Observed::peers)
            .filter(move |peer| ports().any(|port| port.as_str() == peer.neighbor))
    }

    fn is_cut_off(&self) -> bool {
        let has_uplinks = self.intent.bgp.as_ref().is_some_and(|bgp| !bgp.fabric_ports.is_empty());
        self.observed.is_none() || (has_uplinks && !self.uplinks().any(Peer::is_up))
    }
}

/// Who would have no path left if `ours` stopped, as far as `other` tells.
fn depends_on(other: &Seen<'_>, ours: &Seen<'_>) -> Option<String> {
    if is_pair(other.intent, ours.intent) {
        if other.is_cut_off() && !ours.is_cut_off() {
            let state = if other.observed.is_none() { "does not answer" } else { "has no working uplink" };
            return Some(format!("the pair's servers, since {} {state}", other.name));
        }
        let is_up = |half: &Seen<'_>, name: &str| {
            half.observed.is_some_and(|it| it.in_effect.get("LAG_TABLE", name, "oper_status") == Some("up"))
        };
        let mut members = ours.intent.mclag.iter().flat_map(|mclag| &mclag.members);
        let lone = members.find(|name| is_up(ours, name) && !is_up(other, name))?;
        return Some(format!("the server on {}, which is down on {}", **lone, other.name));
    }
    let id = ours.intent.router_id.as_ref()?.to_string();
    let (through_us, elsewhere): (Vec<_>, Vec<_>) =
        other.uplinks().partition(|peer| peer.router_id.as_ref() == Some(&id));
    let is_last = through_us.iter().any(|peer| peer.is_up())
        && !elsewhere.is_empty()
        && !elsewhere.iter().any(|peer| peer.is_up());
    is_last.then(|| format!("{}, whose uplink {} is down", other.name, elsewhere[0].neighbor))
}

/// A leaf's plan may itself shut the only uplink that works.
fn cuts_own_uplinks(ours: &Seen<'_>, plan: &Plan) -> Option<String> {
    let peers = ours.observed?.peers().iter().filter(|peer| peer.group.as_deref() == Some(FABRIC_GROUP));
    let (up, down): (Vec<_>, Vec<_>) = peers.partition(|peer| peer.is_up());
    let is_cut = |peer: &&Peer| {
        let (port, db) = (peer.neighbor.as_str(), &plan.config_db);
        let is_shut = ["PORT", "PORTCHANNEL"].iter().any(|table| db.get(table, port, "admin_status") == Some("down"));
        let ends_session = |change: &Change| {
            let (instance, line) = change.subject.split_once(" > ").unwrap_or_default();
            let is_shutdown = match line.split(' ').collect::<Vec<_>>()[..] {
                ["neighbor", name, "shutdown", ..] => name == port || name == FABRIC_GROUP,
                ["bgp", "shutdown", ..] => vrf_of(instance).is_none(),
                _ => false,
            };
            is_shutdown && change.operation == Operation::Add
        };
        let is_shut = is_shut || plan.changes().any(ends_session);
        let mut edits = plan.changes().filter(|change| change.subject.strip_prefix("PORT|") == Some(port));
        is_shut
            || db.row(interface_table(port), port).is_none()
            || (up.len() == 1 && edits.any(|it| it.impact >= Impact::Disruptive))
    };
    let is_last = has_servers(ours.intent) && !up.is_empty() && up.len() + down.len() > 1 && up.iter().all(is_cut);
    is_last.then(|| format!("{} itself, through {}", ours.name, up[0].neighbor))
}
