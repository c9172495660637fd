//! What only a VM in a public cloud has: its machine type, how it is paid for, and the firewall in front of it.

use glebe_core::Impact;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::plan::{Change, Draft};
use crate::{Action, Argument, ChargeType, Keyword};

/// As the cloud reports them.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CloudInstance {
    /// The family of machines, in upper case.
    pub machine_type: String,
    /// How it is paid for, in the cloud's own word, in lower case.
    pub charge_type: String,
    /// The firewall that it is behind.
    pub firewall_id: Option<String>,
}

/// As a user asks for them.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CloudInstanceSpec {
    /// The family of machines, in upper case. Fixed at creation.
    pub machine_type: Option<String>,
    /// How it is paid for, by the hour unless this says otherwise. Fixed at creation.
    pub charge_type: Option<ChargeType>,
    /// How many months or years are paid in advance. Creation only.
    pub duration: Option<u32>,
    /// The firewall that it is behind.
    pub firewall_id: Option<String>,
    /// The key pair that logs in to it. Creation only.
    pub key_pair_id: Option<String>,
}

impl Draft<'_> {
    pub(crate) fn cloud_instance(&mut self) {
        // A VM that is yet to be made has none, and gets all of it with its creation.
        let (Some(have), Some(want)) = (&self.vm.cloud_instance, &self.spec.cloud_instance) else { return };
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
            self.propose(Action::SetFirewall(id.clone()), change, self.rules.needs(Argument::Firewall));
        }
    }
}
