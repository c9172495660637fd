//! Checks that values fit together: inside one switch, against its hardware and image, and across the fabric.
//!
//! Every check is pure, and reports all that it finds.

mod across;
mod addresses;
mod equipment;
mod extra;
mod overlay;
mod references;
mod repeats;
mod underlay;

use glebe_inventory::{Diagnostic, Origin};

pub use self::across::{Conflict, across};
pub use self::equipment::{against_image, against_platform, against_ports};
pub(crate) use self::references::Names;
pub(crate) use self::repeats::{once, repeats};
use crate::intent::Intent;

/// Lets a peer that is another of these switches exchange everything, as those of `fabric_ports` do.
pub fn trust_one_another(intents: &mut [&mut Intent]) {
    if intents.iter().flat_map(|intent| &intent.bgp).all(|bgp| bgp.neighbors.is_empty()) {
        return;
    }
    let of_switch = |intent: &&mut Intent| {
        addresses::held(intent).iter().map(|held| (held.vrf.to_owned(), held.net.addr())).collect::<Vec<_>>()
    };
    let ours: std::collections::HashSet<_> = intents.iter().flat_map(of_switch).collect();
    for peer in intents.iter_mut().flat_map(|intent| &mut intent.bgp).flat_map(|bgp| &mut bgp.value.neighbors) {
        let vrf = peer.vrf.as_deref().map_or("default".into(), ToString::to_string);
        if peer.peer_group.is_none() && ours.contains(&(vrf, *peer.address)) {
            peer.unfiltered.get_or_insert(true);
        }
    }
}

/// What is wrong inside one switch's intent.
pub fn within(intent: &Intent) -> Vec<Diagnostic> {
    let mut report = Report::default();
    repeats::check(intent, &mut report);
    references::check(intent, &mut report);
    overlay::check(intent, &mut report);
    addresses::check(intent, &mut report);
    extra::check(intent, &mut report);
    for (_, section) in intent.sections().filter(|(name, _)| !intent.damaged.contains(name)) {
        section.check(intent, &mut report);
    }
    report.0
}

#[derive(Default)]
pub(crate) struct Report(pub Vec<Diagnostic>);

impl Report {
    pub fn error(&mut self, origin: &Origin, message: impl Into<String>, hint: impl Into<String>) {
        self.0.push(Diagnostic::error(message).at(origin).with_hint(hint));
    }

    pub fn warning(&mut self, origin: &Origin, message: impl Into<String>, hint: impl Into<String>) {
        self.0.push(Diagnostic::warning(message).at(origin).with_hint(hint));
    }

    /// An error at `second`, which cannot stand beside `first`.
    pub fn clash(&mut self, first: &Origin, second: &Origin, message: impl Into<String>, hint: impl Into<String>) {
        self.0.push(Diagnostic::error(message).at(second).with_related("first here", first).with_hint(hint));
    }
}
