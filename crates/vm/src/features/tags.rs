//! A VM's tags.

use glebe_core::text::quoted_list;

use super::without;
use crate::plan::Draft;
use crate::{Action, Argument};

impl Draft<'_> {
    pub(crate) fn tags(&mut self) {
        let Some(want) = &self.spec.tags else { return };
        if self.vm.tags_hidden {
            let hint = "Leave `tags` out, or use an administrator's account.";
            return self.refuse(Argument::Tags, "this account may not see its tags".into(), hint);
        }
        let (add, remove) = (without(want, &self.vm.tags), without(&self.vm.tags, want));
        for message in add.iter().filter_map(|name| self.rules.tag_name.objection(name)) {
            self.refuse(Argument::Tags, message, format!("That is the rule of `{}`.", self.rules.platform));
        }
        let clauses = [("add", &add), ("remove", &remove)].into_iter().filter(|(_, names)| !names.is_empty());
        let clauses: Vec<_> = clauses.map(|(verb, names)| format!("{verb} {}", quoted_list(names))).collect();
        if !clauses.is_empty() {
            let (change, needs) = self.ruled(Argument::Tags, format!("tags: {}", clauses.join("; ")));
            self.propose(Action::Retag { add, remove }, change, needs);
        }
    }
}
