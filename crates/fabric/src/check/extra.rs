//! Lines of `frr_extra` that cannot work beside the sections.

use super::Report;
use crate::intent::{Intent, Policy};

pub(super) fn check(intent: &Intent, report: &mut Report) {
    // Without `bgp`, the switch may have lines of its own that these go with.
    let (Some(extra), Some(bgp)) = (&intent.frr_extra, &intent.bgp) else { return };
    let mut found = Report::default();
    for path in extra.paths() {
        let words: Vec<_> = path.last().into_iter().flat_map(|line| line.split(' ')).collect();
        let mut needs = |kind: Policy, name: &str| {
            let (section, word) = kind.words();
            if !intent.damaged.contains(&section) && !kind.names(intent).contains(&name) {
                let message = format!("{} {name} is not in `{section}` or `frr_extra`", word.replace('-', " "));
                found.warning(&extra.origin, message, "FRR lets no route pass one that it does not know.");
            }
        };
        match words[..] {
            ["router", "bgp", asn] if asn != bgp.asn.to_string() => {
                let message = format!("`frr_extra` has `router bgp {asn}`, but the switch's AS is {}", *bgp.asn);
                found.error(&extra.origin, message, "FRR runs one AS in the default VRF.");
            }
            ["neighbor", _, "description", ..] | ["description", ..] => {}
            ["neighbor", _, "route-map", name, _]
            | ["redistribute" | "network" | "advertise", .., "route-map", name] => {
                needs(Policy::RouteMap, name);
            }
            ["neighbor", _, "prefix-list", name, _] | ["match", .., "prefix-list", name] => {
                needs(Policy::PrefixList, name);
            }
            _ => {}
        }
    }
    // Its text may hold a password.
    report.0.extend(found.0.into_iter().map(glebe_inventory::Diagnostic::without_excerpt));
}
