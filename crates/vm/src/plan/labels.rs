//! Plans the settings that the guest does not see, and the VM's cluster.

use unicode_normalization::UnicodeNormalization;

use super::{Draft, Wish, unbound};
use crate::{Action, Argument, Labels};

impl Draft<'_> {
    pub(super) fn labels(&mut self) {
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
        let labels = Labels {
            name: text(Argument::Name, &vm.name, &spec.name),
            description: text(Argument::Description, &vm.description, &spec.description),
            comment: text(Argument::Comment, &vm.comment, &spec.comment),
            high_availability: spec.high_availability.filter(|&want| want != vm.high_availability),
            ..Labels::default()
        };
        if let Some(want) = labels.high_availability {
            changes.push(self.ruled(Argument::HighAvailability, format!("high_availability from {} to {want}", !want)));
        }
        if !changes.is_empty() {
            self.wishes.push(Wish { action: Action::Relabel(labels), changes });
        }
    }

    pub(super) fn changes_cluster(&self) -> bool {
        self.spec.cluster.as_ref().is_some_and(|want| !want.matches(&self.vm.cluster))
    }

    pub(super) fn cluster(&mut self) {
        let Some(want) = self.spec.cluster.as_ref().filter(|_| self.changes_cluster()) else { return };
        let Some(cluster) = &self.bindings.cluster else {
            return self.problems.push(unbound(Argument::Cluster.into(), want));
        };
        let loss = self.rules.cluster_change_drops.map(|what| format!(", dropping any {what}")).unwrap_or_default();
        let sentence = format!("cluster from `{}` to `{}`{loss}", self.vm.cluster.name, cluster.name);
        let (change, needs) = self.ruled(Argument::Cluster, sentence);
        self.wish(Action::ChangeCluster(cluster.id.clone()), change, needs);
    }
}

/// Callers may normalise text on its way here, so two spellings of one character are equal.
pub(crate) fn same_text(a: &str, b: &str) -> bool {
    a == b || a.nfc().eq(b.nfc())
}
