//! Plans the settings of a VM in a public cloud.

use glebe_core::Impact;

use super::{Change, Draft};
use crate::{Action, Argument, Keyword};

impl Draft<'_> {
    pub(super) fn rental(&mut self) {
        // A VM that is yet to be made has none, and gets all of it with its creation.
        let (Some(have), Some(want)) = (&self.vm.rental, &self.spec.rental) else { return };
        let fixed = [
            (Argument::MachineType, &have.machine_type, want.machine_type.as_deref()),
            (Argument::ChargeType, &have.charge_type, want.charge_type.map(Keyword::word)),
        ];
        for (argument, from, to) in fixed {
            let sentence = to.filter(|to| to != from).map(|to| format!("{} from `{from}` to `{to}`", argument.name()));
            self.problems.extend(sentence.and_then(|sentence| self.rules.fixity_of(&argument.into(), &sentence)));
        }
        if let Some(id) = want.firewall_id.as_ref().filter(|&id| Some(id) != have.firewall_id.as_ref()) {
            let sentence = format!("firewall from {} to {id}", have.firewall_id.as_deref().unwrap_or("none"));
            // The new one may drop what the old one let through.
            let change = Change::new(Argument::Firewall, Impact::Disruptive, sentence);
            self.wish(Action::SetFirewall(id.clone()), change, self.rules.needs(Argument::Firewall));
        }
    }
}
