//! `planned_changes`: a plan's sentences, sorted by impact.

use glebe_core::Impact;
use glebe_tfplugin::{Attr, object};
use glebe_vm::plan::Change;

object! {
    /// What an apply will do.
    pub struct Changes {
        /// Takes effect now and interrupts nothing.
        live: Vec<String>,
        /// Is stored now and takes effect at the next boot.
        staged: Vec<String>,
        /// Stops or restarts the guest, unplugs a device, or interrupts traffic.
        disruptive: Vec<String>,
        /// Deletes data.
        destructive: Vec<String>,
    }
}

impl Changes {
    /// A list that an unknown input could touch is unknown as a whole, since the client lets no known list change.
    pub fn new(changes: &[Change], uncertain: &[Impact]) -> Attr<Self> {
        let sentences: Vec<_> = changes.iter().map(|change| (change.impact, change.sentence.as_str())).collect();
        Self::of_sentences(&sentences, uncertain)
    }

    /// The same for changes that are not a VM's or a disk's.
    pub fn of_sentences(changes: &[(Impact, &str)], uncertain: &[Impact]) -> Attr<Self> {
        let list = |impact| {
            let sentences = changes.iter().filter(|(of, _)| *of == impact).map(|&(_, sentence)| sentence.to_owned());
            if uncertain.contains(&impact) { Attr::Unknown } else { Attr::Known(sentences.collect()) }
        };
        Attr::Known(Self {
            live: list(Impact::Live),
            staged: list(Impact::Staged),
            disruptive: list(Impact::Disruptive),
            destructive: list(Impact::Destructive),
        })
    }

    /// The changes of a new object, if they are known.
    ///
    /// When it `replaces` another, that one's deletion cannot be listed: the plan repeated during apply no longer
    /// knows of it. Empty lists would deny it, so they are left unknown.
    pub fn of_creation(changes: Option<Vec<Change>>, replaces: bool) -> Attr<Self> {
        let doubts =
            [(Impact::Live, changes.is_none()), (Impact::Disruptive, replaces), (Impact::Destructive, replaces)];
        let uncertain: Vec<_> =
            doubts.into_iter().filter_map(|(impact, in_doubt)| in_doubt.then_some(impact)).collect();
        Self::new(&changes.unwrap_or_default(), &uncertain)
    }

    pub fn list(&self, impact: Impact) -> &[String] {
        match impact {
            Impact::Live => self.live.items(),
            Impact::Staged => self.staged.items(),
            Impact::Disruptive => self.disruptive.items(),
            Impact::Destructive => self.destructive.items(),
        }
    }

    pub fn none() -> Attr<Self> {
        Self::new(&[], &[])
    }
}
