//! Plans a VM's tags, its CD and the hosts that it is pinned to.

use glebe_core::text::quoted_list;

use super::{Change, Draft, unbound};
use crate::{Action, Argument, Needs, Power, Reference, Vm, VmSpec};

impl VmSpec {
    /// The medium to put in, or nothing to empty the drive, if that differs from what `vm` has.
    pub(crate) fn new_medium(&self, vm: &Vm) -> Option<&str> {
        let differs = |want: &&str| vm.cdrom.as_ref().map_or(!want.is_empty(), |have| !have.answers_to(want));
        self.cdrom.as_deref().filter(differs)
    }

    /// The hosts to be pinned to, if they differ from those of `vm`.
    pub(crate) fn new_pinning(&self, vm: &Vm) -> Option<&[String]> {
        let is_kept = |want: &[String]| {
            want.len() == vm.pinned_hosts.len() && vm.pinned_hosts.iter().all(|have| want.contains(&have.name))
        };
        self.pinned_hosts.as_deref().filter(|want| !is_kept(want))
    }
}

impl Draft<'_> {
    pub(super) fn tags(&mut self) {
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
            self.wish(Action::Retag { add, remove }, change, needs);
        }
    }

    pub(super) fn medium(&mut self) {
        let Some(want) = self.spec.new_medium(self.vm) else { return };
        let medium = self.bindings.medium.as_ref().filter(|_| !want.is_empty());
        let sentence = match medium {
            // As it is written, since the same run may rename the image between its plan and its apply.
            Some(_) => format!("insert the CD `{want}`"),
            None if want.is_empty() => "eject the CD".into(),
            None => return self.problems.push(unbound(Argument::Cdrom.into(), &Reference::by_name(want))),
        };
        let (change, needs) = self.ruled(Argument::Cdrom, sentence);
        self.wish(Action::ChangeMedium(medium.map(|medium| medium.id.clone())), change, needs);
    }

    pub(super) fn pinning(&mut self) {
        let Some(want) = self.spec.new_pinning(self.vm) else { return };
        let Some(ids) = want.iter().map(|name| self.bindings.hosts.get(name).cloned()).collect() else {
            return self.problems.push(unbound(Argument::PinnedHosts.into(), &Reference::by_name(want.join(", "))));
        };
        let (mut change, mut needs) = self.ruled(Argument::PinnedHosts, "let the VM run on any host".into());
        if let Some(first) = want.first() {
            change = Change::live(Argument::PinnedHosts, format!("pin the VM to {}", quoted_list(want)));
            if let Some(host) = self.vm.host.as_ref().filter(|host| !want.contains(&host.name)) {
                needs = Needs::Stop;
                if !self.spec.may_reboot && self.spec.power != Some(Power::Stopped) {
                    let message = format!("it runs on `{}`, so it cannot be pinned to other hosts", host.name);
                    let hint = format!(
                        "Move it first, with `glebe vm migrate {} --host {first}` (a pinned VM needs `pinned_hosts = []` \
                         before that), or allow a restart with `reboot_protected = false`.",
                        self.vm.name
                    );
                    return self.refuse(Argument::PinnedHosts, message, hint);
                }
            }
        }
        self.wish(Action::Pin(ids), change, needs);
    }
}

/// The members of `these` that `those` lacks.
pub(super) fn without(these: &[String], those: &[String]) -> Vec<String> {
    these.iter().filter(|member| !those.contains(member)).cloned().collect()
}
