//! The settings that the guest does not see, such as the name and the flags, and the VM's cluster.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use unicode_normalization::UnicodeNormalization;

use crate::encoding::present;
use crate::plan::{Draft, Proposal, unbound};
use crate::{Action, Argument, VmMark};

/// Settings to write. Whatever is `None` stays.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of `Vm`")]
pub struct Labels {
    pub name: Option<String>,
    pub description: Option<String>,
    pub comment: Option<String>,
    #[serde(default, deserialize_with = "present")]
    pub mark: Option<Option<VmMark>>,
    pub high_availability: Option<bool>,
    pub delete_protected: Option<bool>,
    /// Whether the secrets of the first boot are deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forgets_secrets: bool,
}

impl Labels {
    /// Sets or clears the mark, and nothing else.
    pub fn marking(mark: Option<VmMark>) -> Self {
        Self { mark: Some(mark), ..Self::default() }
    }
}

impl Draft<'_> {
    pub(crate) fn labels(&mut self) {
        let (vm, spec) = (self.vm, self.spec);
        let mut changes = Vec::new();
        let mut text = |argument: Argument, have: &str, want: &Option<String>| {
            let want = want.as_ref().filter(|want| !same_text(have, want))?;
            // Free text may be sensitive, which the caller knows and the sentence would not show.
            let sentence = match argument {
                Argument::Description | Argument::Comment => format!("change the {}", argument.name()),
                _ => format!("{} from `{have}` to `{want}`", argument.name()),
            };
            changes.push(self.ruled(argument, sentence));
            Some(want.clone())
        };
        let name = text(Argument::Name, &vm.name, &spec.name);
        let description = text(Argument::Description, &vm.description, &spec.description);
        let comment = text(Argument::Comment, &vm.comment, &spec.comment);
        let mut flag = |argument: Argument, have: bool, want: Option<bool>| {
            let want = want.filter(|&want| want != have)?;
            changes.push(self.ruled(argument, format!("{} from {have} to {want}", argument.name())));
            Some(want)
        };
        let labels = Labels {
            name,
            description,
            comment,
            high_availability: flag(Argument::HighAvailability, vm.high_availability, spec.high_availability),
            // The schedule sets these, around the other steps.
            mark: None,
            delete_protected: None,
            forgets_secrets: false,
        };
        if !changes.is_empty() {
            self.proposals.push(Proposal { action: Action::Relabel(labels), changes });
        }
    }

    pub(crate) fn changes_cluster(&self) -> bool {
        self.spec.cluster.as_ref().is_some_and(|want| !want.matches(&self.vm.cluster))
    }

    pub(crate) fn cluster(&mut self) {
        let Some(want) = self.spec.cluster.as_ref().filter(|_| self.changes_cluster()) else { return };
        let Some(cluster) = &self.bindings.cluster else {
            return self.problems.push(unbound(Argument::Cluster.into(), want));
        };
        let loss = self.rules.cluster_change_drops.map(|what| format!(", dropping any {what}")).unwrap_or_default();
        let sentence = format!("cluster from `{}` to `{}`{loss}", self.vm.cluster.name, cluster.name);
        let (change, needs) = self.ruled(Argument::Cluster, sentence);
        self.propose(Action::ChangeCluster(cluster.id.clone()), change, needs);
    }
}

/// Callers may normalise text on its way here, so two spellings of one character are equal.
pub(crate) fn same_text(a: &str, b: &str) -> bool {
    a == b || a.nfc().eq(b.nfc())
}
