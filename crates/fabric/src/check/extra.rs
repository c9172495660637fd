//! Lines of `frr_extra` that cannot work beside the sections.

use super::{Names, Report};
use crate::intent::{Intent, Policy};

pub(super) fn check(intent: &Intent, report: &mut Report) {
    // Without `bgp`, the switch may have lines of its own that these go with.
    let (Some(extra), Some(bgp)) = (&intent.frr_extra, &intent.bgp) else { return };
    let (mut found, mut unknown) = (Report::default(), Report::default());
    for path in extra.paths() {
        let words: Vec<_> = path.last().into_iter().flat_map(|line| line.split(' ')).collect();
        let mut names = Names { intent, report: &mut unknown };
        match words[..] {
            ["router", "bgp", asn] if asn != bgp.asn.to_string() => {
                let message = format!("`frr_extra` has `router bgp {asn}`, but the switch's AS is {}", *bgp.asn);
                found.error(&extra.origin, message, "FRR runs one AS in the default VRF.");
            }
            ["neighbor", _, "description", ..] | ["description", ..] => {}
            ["neighbor", _, "route-map", name, _]
            | ["redistribute" | "network" | "advertise", .., "route-map", name] => {
                names.policy_named(Policy::RouteMap, name, &extra.origin);
            }
            ["neighbor", _, "prefix-list", name, _] | ["match", .., "prefix-list", name] => {
                names.policy_named(Policy::PrefixList, name, &extra.origin);
            }
            _ => {}
        }
    }
    // FRR runs with such a name, and denies every route.
    unknown.0.iter().for_each(|it| found.warning(&extra.origin, it.message(), it.hint().unwrap_or_default()));
    // Its text may hold a password.
    report.0.extend(found.0.into_iter().map(glebe_inventory::Diagnostic::without_excerpt));
}
