//! What Glebe has set on a switch, each with the value from before, so that it can go when it is no longer declared.
//!
//! Invariant: only a write of Glebe's own enters it. What was there already is not Glebe's, and what Glebe has removed
//! is forgotten. It knows nothing of sections.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::delta::{Delta, borrowed, is_rival, set_row};
use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::observed::Observed;
use crate::plan::is_sonics_own;
use crate::secrets::Secrets;

/// The settings that are Glebe's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    #[serde(flatten)]
    set: Delta,
    /// Those among its values that must still be masked when the inventory no longer has them.
    pub(crate) secrets: Vec<String>,
}

impl Memory {
    /// The memory once `change` has left the switch as it is `now`.
    pub(crate) fn after(&self, change: &Delta, now: &Observed, secrets: &Secrets) -> Self {
        let mut set = self.set.clone();
        set.extend(change);
        // This follows the loopback, whose old address does not come back.
        let mut set = set.without_lines(|path| is_sonics_own(path) && path.iter().any(|it| it.starts_with("set src ")));
        set.spare_vitals();
        set.rows.remove("BREAKOUT_CFG");
        for (table, rows) in &mut set.rows {
            rows.retain(|key, row| {
                let Some(present) = now.db.row(table, key) else { return false };
                row.fields.retain(|name, (_, value)| value.is_some() && present.get(name) == value.as_ref());
                // Ports come and go only with a breakout.
                row.existed || table != "PORT"
            });
        }
        if let Some(routing) = &now.routing {
            let running: HashSet<_> = routing.config.paths().into_iter().collect();
            set.added.retain(|line| running.contains(&borrowed(line)));
        }
        let added: Vec<_> = set.added.iter().map(borrowed).collect();
        set.removed.retain(|line| added.iter().any(|added| is_rival(added, &borrowed(line))));
        set.tidy();
        Self { secrets: secrets.within(&set), set }
    }

    /// Forgets the rows that a breakout has made anew.
    pub(crate) fn forget(&mut self, table: &str, key: &str) {
        self.set.rows.get_mut(table).map(|rows| rows.remove(key));
    }

    /// Whether Glebe has set nothing in Config DB.
    pub(crate) fn has_no_rows(&self) -> bool {
        self.set.rows.is_empty()
    }

    /// `db` without Glebe's settings. A row of Glebe's that somebody has changed stays whole, unless it is `declared`.
    pub(crate) fn rows_without(&self, db: &ConfigDb, declared: &ConfigDb) -> ConfigDb {
        let mut bare = db.clone();
        for (table, key, set) in self.set.each_row() {
            let Some(row) = db.row(table, key) else { continue };
            let is_declared = declared.row(table, key).is_some();
            set_row(
                &mut bare,
                table,
                key,
                if is_declared { Some(set.with_old_fields(row)) } else { set.undone(Some(row)) },
            );
        }
        bare
    }

    /// Whether Glebe has given FRR no line.
    pub(crate) fn has_no_lines(&self) -> bool {
        !self.set.has_lines()
    }

    /// `running` without Glebe's lines, and with those whose place they took.
    pub(crate) fn lines_without(&self, running: &FrrConfig) -> FrrConfig {
        let present: HashSet<_> = running.paths().into_iter().collect();
        let ours: Vec<_> = self.set.added.iter().map(borrowed).filter(|path| present.contains(path)).collect();
        self.set.undo_lines(running, |old| ours.iter().any(|ours| is_rival(ours, old)))
    }
}
