//! Lets go of what Glebe has set and the inventory no longer declares.
//!
//! All of Glebe's settings are taken off a copy, and the intent is then rendered over it. So whatever is still declared
//! comes back, whichever section it belongs to.

use super::drain;
use super::ownership::target;
use super::step::Step;
use crate::configdb::{ConfigDb, Dangling};
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::Intent;
use crate::observed::Observed;

/// What `owned` becomes, which already has all that the intent declares.
pub(super) fn rows(intent: &Intent, image: Image, observed: &Observed, owned: &ConfigDb) -> ConfigDb {
    let memory = &observed.records.memory;
    if memory.has_no_rows() {
        return owned.clone();
    }
    let mut bare = memory.rows_without(owned, &target(intent, image, &ConfigDb::default()));
    loop {
        let (wanted, mut is_settled) = (target(intent, image, &bare), true);
        // A row stays for as long as another needs it.
        for Dangling { needs: (table, key), .. } in wanted.dangling() {
            if let Some(row) = owned.row(table, &key).filter(|_| bare.row(table, &key).is_none()) {
                bare.row_mut(table, &key).clone_from(row);
                is_settled = false;
            }
        }
        if is_settled {
            return wanted;
        }
    }
}

/// Says of each change that follows from [`rows`] why it is made.
pub(super) fn explain(patches: &mut [Step], owned: &ConfigDb, wanted: &ConfigDb) {
    let released: std::collections::HashSet<_> =
        owned.changes_to(wanted).iter().map(|row| format!("{}|{}", row.table, row.key)).collect();
    for change in patches.iter_mut().flat_map(|step| &mut step.changes).filter(|it| released.contains(&it.subject)) {
        change.detail = format!("{}  (no longer declared)", change.detail).trim_start().to_owned();
    }
}

/// `running` without Glebe's own lines, for the intent to be rendered over.
pub(super) fn lines(observed: &Observed, running: &FrrConfig) -> FrrConfig {
    let (memory, running) = (&observed.records.memory, drain::set_aside(observed, running));
    if memory.has_no_lines() { running } else { memory.lines_without(&running) }
}

/// Whether FRR runs a line of Glebe's that could go.
pub(super) fn has_lines(observed: &Observed) -> bool {
    let can_lose = |running| !drain::set_aside(observed, running).missing_from(&lines(observed, running)).is_empty();
    !observed.records.memory.has_no_lines() && observed.routing.as_ref().is_some_and(|it| can_lose(&it.config))
}
