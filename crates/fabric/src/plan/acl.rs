//! Plans `cacl`. What configures it and the kernel's rules must both be right.

use glebe_core::Impact;
use glebe_inventory::Diagnostic;

use super::step::{Action, Change, Operation, Step};
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{CaclRule, Intent};
use crate::observed::Observed;
use crate::render::acl::Rules;
use crate::render::control_plane::{OTHERWISE, rules_in};

/// The rules in the switch's file, unless it cannot be read.
pub(super) fn on_file(observed: &Observed) -> Option<Rules> {
    observed.acl_file.as_deref().map_or(Some(Rules::default()), |text| serde_json::from_str(text).ok())
}

/// What follows from the first CTRLPLANE rule, or from the loss of Glebe's way around it.
pub(super) fn final_drop(current: &ConfigDb, wanted: &ConfigDb) -> Option<Change> {
    let change = Change::new(Operation::Add, "caclmgrd's final drop", Impact::Disruptive);
    (drops(wanted) && !drops(current)).then(|| change.because("whatever no rule accepts no longer reaches the switch"))
}

fn drops(db: &ConfigDb) -> bool {
    rules_in(db).next().is_some() && !rules_in(db).any(|key| key.starts_with(OTHERWISE))
}

/// caclmgrd makes exceptions to its final drop for BGP, but not for FRR's BFD or for iccpd.
pub(super) fn dropped_protocols(intent: &Intent, wanted: &ConfigDb) -> Option<Diagnostic> {
    const ICCP: u32 = 8888;
    let accepts = |rule: &CaclRule| {
        rule.action != Some(crate::intent::Action::Drop) && (rule.port.0..=rule.port.1).contains(&ICCP)
    };
    let (protocol, hint) = if intent.bgp.as_ref().is_some_and(|bgp| bgp.uses_bfd()) {
        ("BFD", "Do without BFD or without those rules. From 202505 on, `cacl` alone causes no such drop.")
    } else if intent.mclag.is_some() && !intent.cacl.iter().flatten().any(accepts) {
        ("MC-LAG's messages", "Accept TCP port 8888 from the other half in `cacl`.")
    } else {
        return None;
    };
    let message = format!("with control-plane rules, SONiC drops all that none accepts, and so {protocol}");
    drops(wanted).then(|| Diagnostic::error(message).with_hint(hint))
}

/// On a community image the rules are rows, and all that is left is that they are in force.
fn control_plane(declared: &[CaclRule], running: &Rules) -> Option<Step> {
    let wanted = Rules::by_port(declared);
    let changes = not_in_force(&wanted, running);
    (!changes.is_empty()).then(|| Step::new(Action::Restart("caclmgrd"), changes))
}

fn lacking(rules: &Rules, from: &Rules, operation: Operation) -> Vec<Change> {
    let lacking = rules.labelled().filter(|rule| !from.labelled().any(|other| other == *rule));
    lacking.map(|(family, rule)| Change::new(operation, format!("{family} {rule}"), impact_of(rule))).collect()
}

/// Edgecore does not say whether its rules come before caclmgrd's own, which let in BGP and DHCP.
fn impact_of(rule: &str) -> Impact {
    const CARRY_TRAFFIC: [u32; 7] = [67, 179, 547, 3784, 4784, 4789, 8888];
    let ports = rule.split_once("--dport ").and_then(|(_, rest)| rest.strip_suffix(" -j DROP")).unwrap_or_default();
    let (first, last) = ports.split_once(':').unwrap_or((ports, ports));
    let range = first.parse().unwrap_or(0)..=last.parse().unwrap_or(0);
    if CARRY_TRAFFIC.iter().any(|port| range.contains(port)) { Impact::Disruptive } else { Impact::Live }
}

fn not_in_force(wanted: &Rules, running: &Rules) -> Vec<Change> {
    let missing = lacking(wanted, running, Operation::Add).into_iter();
    missing.map(|change| change.because("configured, but not in force")).collect()
}

pub(super) fn plan(intent: &Intent, image: Image, observed: &Observed, is_patched: bool) -> Option<Step> {
    let declared = intent.cacl.as_deref()?;
    if !image.has_extended_cacl() {
        return control_plane(declared, observed.firewall.as_ref().filter(|_| !is_patched)?);
    }
    towards(observed, Rules::of(declared))
}

/// The step that gives Extended CACL these rules.
pub(super) fn towards(observed: &Observed, wanted: Rules) -> Option<Step> {
    let file = on_file(observed);
    let changes = if file.as_ref() != Some(&wanted) {
        let file = file.unwrap_or_default();
        let write = Change::write("/etc/sonic/iptables.json");
        [lacking(&file, &wanted, Operation::Remove), lacking(&wanted, &file, Operation::Add), vec![write]].concat()
    } else {
        not_in_force(&wanted, observed.firewall.as_ref()?)
    };
    (!changes.is_empty()).then(|| Step::new(Action::Acl(wanted), changes))
}
