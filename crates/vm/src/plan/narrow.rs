//! Cuts a spec down to what a plan announced.
//!
//! Invariant: whatever matched when the plan was made is not managed while it is applied. A caller cannot always tell
//! a wanted value from one that it only copied, and either may have been changed on purpose since.

use glebe_core::Impact;

use super::Change;
use crate::features::Settings;
use crate::{Argument, DiskSpec, NicSpec, Power, Subject, Vm, VmSpec};

/// The part of `spec` that the `announced` changes serve, for `vm` as it is now.
pub fn narrow(spec: &VmSpec, vm: &Vm, announced: &[Change]) -> VmSpec {
    let announced = Announced(announced);
    let mut kept = VmSpec {
        relies_on_ports: spec.relies_on_ports || spec.nics.iter().any(|nic| nic.port.is_required),
        power: spec.power.filter(|&power| announced.sets_power(power, vm)),
        disks: spec.disks.iter().filter_map(|want| announced.disk(want.clone(), vm)).collect(),
        nics: spec.nics.iter().filter_map(|want| announced.nic(want.clone(), vm)).collect(),
        placement: None,
        ..spec.clone()
    };
    announced.keep(kept.settings(), None);
    kept.removed_disks.retain(|gone| announced.has(Argument::Disk.of(&gone.id)));
    kept.removed_nics.retain(|name| announced.has(Argument::Nic.of(name)));
    kept.cloud_instance.take_if(|_| !announced.has(Argument::Firewall));
    // A bound that is left out would follow the memory, so it is held where it is.
    let (hardware, want, have) = (&mut kept.hardware, &spec.hardware, vm.next_hardware());
    hardware.maximum_memory = hardware.maximum_memory.or(want.maximum_memory.map(|_| have.maximum_memory));
    hardware.guaranteed_memory = hardware.guaranteed_memory.or(want.guaranteed_memory.map(|_| have.guaranteed_memory));
    kept
}

struct Announced<'a>(&'a [Change]);

impl Announced<'_> {
    fn has(&self, subject: impl Into<Subject>) -> bool {
        let subject = subject.into();
        self.0.iter().any(|change| change.subject == subject)
    }

    /// Unsets what was not announced, and returns whether anything is left.
    fn keep(&self, settings: Settings<'_>, device: Option<&str>) -> bool {
        let mut is_any_left = false;
        for (argument, value) in settings {
            if !self.has(Subject { argument, device: device.map(str::to_owned) }) {
                value.unset();
            }
            is_any_left |= value.is_set();
        }
        is_any_left
    }

    fn sets_power(&self, power: Power, vm: &Vm) -> bool {
        match power {
            // A restart is no permission to start a VM that somebody has stopped. Its own start follows from its mark.
            Power::Running => {
                self.0.iter().any(|change| change.subject.argument == Argument::Power && change.impact == Impact::Live)
            }
            // Without this, a mark would have the VM started.
            Power::Stopped => self.has(Argument::Power) || vm.mark.is_some(),
        }
    }

    /// A device that is yet to be added needs all its settings.
    fn disk(&self, mut want: DiskSpec, vm: &Vm) -> Option<DiskSpec> {
        let key = want.key.text().to_owned();
        let as_a_whole = self.has(Argument::Disk.of(&key));
        if as_a_whole && want.key.find(vm).is_empty() {
            return Some(want);
        }
        (self.keep(want.settings(), Some(&key)) || as_a_whole).then_some(want)
    }

    fn nic(&self, mut want: NicSpec, vm: &Vm) -> Option<NicSpec> {
        let name = want.name.clone();
        let as_a_whole = self.has(Argument::Nic.of(&name));
        if as_a_whole && vm.nic(&name).is_none() {
            return Some(want);
        }
        (want.awaits_profile, want.port.is_required) = (false, false);
        let edited = [self.keep(want.settings(), Some(&name)), self.keep(want.port.settings(), Some(&name))];
        (as_a_whole || edited.contains(&true)).then_some(want)
    }
}
