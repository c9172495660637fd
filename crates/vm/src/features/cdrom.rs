//! The medium in a VM's drive.

use crate::plan::{Draft, unbound};
use crate::{Action, Argument, Reference, Vm, VmSpec};

impl VmSpec {
    /// The medium to put in, or nothing to empty the drive, if that differs from what `vm` has.
    pub(crate) fn new_medium(&self, vm: &Vm) -> Option<&str> {
        let differs = |want: &&str| vm.cdrom.as_ref().map_or(!want.is_empty(), |have| !have.answers_to(want));
        self.cdrom.as_deref().filter(differs)
    }
}

impl Draft<'_> {
    pub(crate) fn medium(&mut self) {
        let Some(want) = self.spec.new_medium(self.vm) else { return };
        let medium = self.bindings.medium.as_ref().filter(|_| !want.is_empty());
        let sentence = match medium {
            // As it is written, since the same run may rename the image between its plan and its apply.
            Some(_) => format!("insert the CD `{want}`"),
            None if want.is_empty() => "eject the CD".into(),
            None => return self.problems.push(unbound(Argument::Cdrom.into(), &Reference::by_name(want))),
        };
        let (change, needs) = self.ruled(Argument::Cdrom, sentence);
        self.propose(Action::ChangeMedium(medium.map(|medium| medium.id.clone())), change, needs);
    }
}
