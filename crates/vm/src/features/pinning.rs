//! The hosts that a VM is pinned to.

use glebe_core::text::quoted_list;

use crate::plan::{Change, Draft, unbound};
use crate::{Action, Argument, Needs, Power, Reference, Vm, VmSpec};

impl VmSpec {
    /// The hosts to be pinned to, if they differ from those of `vm`.
    pub(crate) fn new_pinning(&self, vm: &Vm) -> Option<&[String]> {
        let is_kept = |want: &[String]| {
            want.len() == vm.pinned_hosts.len() && vm.pinned_hosts.iter().all(|have| want.contains(&have.name))
        };
        self.pinned_hosts.as_deref().filter(|want| !is_kept(want))
    }
}

impl Draft<'_> {
    pub(crate) fn pinning(&mut self) {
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
        self.propose(Action::Pin(ids), change, needs);
    }
}
