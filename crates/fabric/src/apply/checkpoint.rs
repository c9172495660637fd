//! Works out what a verified run leaves on record: its checkpoint, and what Glebe has set from now on.

use glebe_core::Impact;

use crate::intent::Intent;
use crate::observed::Observed;
use crate::plan::{Action, Goal, Spellings, Step, is_drain_line};
use crate::record::{Author, Checkpoint, Delta, Entry, Memory, Undo};
use crate::secrets::Secrets;

/// A run on one switch that is about to be committed.
pub(super) struct Finished<'a> {
    pub intent: &'a Intent,
    pub goal: &'a Goal,
    pub performed: &'a [Step],
    pub secrets: &'a Secrets,
    pub before: &'a Observed,
    /// The switch after its breakouts, if it had any.
    pub broken_out: &'a Observed,
    pub after: &'a Observed,
}

impl Finished<'_> {
    pub fn checkpoint(&self, author: &Author) -> Checkpoint {
        let Self { before, after, performed, .. } = *self;
        let changed = |old: &Option<String>, new: &Option<String>| (old != new).then(|| (old.clone(), new.clone()));
        let mut undo = Undo {
            delta: self.delta(before, performed),
            acl_file: changed(&before.acl_file, &after.acl_file),
            spellings_file: changed(&before.spellings_file, &after.spellings_file),
            memory: before.records.memory.clone(),
            secrets: Vec::new(),
        };
        undo.secrets = self.secrets.within(&undo);
        let entry = Entry {
            number: before.records.latest().saturating_add(1),
            kind: self.goal.kind(),
            author: author.clone(),
            impact: performed.iter().map(Step::impact).max().unwrap_or(Impact::Live).to_string(),
            changes: performed.iter().flat_map(|step| &step.changes).map(ToString::to_string).collect(),
        };
        Checkpoint { entry, undo }
    }

    pub fn memory(&self) -> Memory {
        if let Goal::Rollback(way) = self.goal {
            return way.undo.memory.clone();
        }
        let last_breakout = self.performed.iter().rposition(|step| matches!(step.action, Action::Breakout { .. }));
        let (breakouts, rest) = self.performed.split_at(last_breakout.map_or(0, |last| last + 1));
        let mut memory = self.before.records.memory.clone();
        for row in breakouts.iter().flat_map(Step::rows).filter(|row| row.before != row.after) {
            memory.forget(&row.table, &row.key);
        }
        memory.after(&self.delta(self.broken_out, rest), self.after, self.secrets)
    }

    fn delta(&self, from: &Observed, steps: &[Step]) -> Delta {
        let rows = Delta::of_rows(steps.iter().flat_map(Step::rows), &from.db, &self.after.db);
        let typed = steps.iter().rev().find_map(|step| match &step.action {
            Action::ReloadFrr(config) | Action::RestartFrr(config) | Action::WithdrawFrr(config) => Some(config),
            _ => None,
        });
        let Some((typed, (old, new))) = typed.zip(from.routing.as_ref().zip(self.after.routing.as_ref())) else {
            return rows;
        };
        let is_drained = self.goal.moves_traffic() || from.records.drain.is_some();
        rows.with_lines(&Spellings::of(self.intent, self.after).apply(typed), &old.config, &new.config)
            .without_lines(|path| is_drained && is_drain_line(path))
    }
}
