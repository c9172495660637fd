//! Bounds what inputs that are not known yet could do to a plan.

use glebe_core::Impact;

use crate::{Argument, Needs, Rules, Vm};

/// The impacts whose lists of changes could depend on the `unknown` arguments. Every other list is certain.
///
/// `may_reboot` must be true if that is itself unknown. `at_stake` holds the impacts of removals that wait on an
/// unknown device key.
pub fn reach(rules: &Rules, vm: &Vm, may_reboot: bool, unknown: &[Argument], at_stake: &[Impact]) -> Vec<Impact> {
    let mut impacts = Vec::new();
    for &argument in unknown {
        let worst = match argument {
            Argument::Template | Argument::CloudInit | Argument::Sysprep | Argument::Ignition | Argument::Placement => {
                continue;
            }
            Argument::DeleteProtected => Needs::Nothing,
            fixed if rules.needs(fixed) == Needs::Never => continue,
            // Whether these are live depends on their values and on each other.
            Argument::Memory | Argument::OsType | Argument::CpuSockets | Argument::GuaranteedMemory => Needs::Restart,
            Argument::Disk | Argument::Nic | Argument::NicProfile | Argument::NicLinked | Argument::PinnedHosts => {
                Needs::Stop
            }
            Argument::Power | Argument::RebootProtected => Needs::Restart,
            other => rules.needs(other),
        };
        impacts.push(Impact::Live);
        if crate::features::system::may_destroy(vm, argument) {
            impacts.push(Impact::Destructive);
        }
        if vm.status.has_guest() && matches!(argument, Argument::PortSecurity | Argument::Firewall) {
            impacts.push(Impact::Disruptive);
        }
        if !vm.status.has_guest() || worst == Needs::Nothing {
            continue;
        }
        let decides_power = matches!(argument, Argument::Power | Argument::RebootProtected);
        if decides_power || (worst == Needs::Restart && !may_reboot) {
            impacts.push(Impact::Staged);
        }
        // A link that goes down interrupts traffic, also on a protected VM.
        if decides_power || may_reboot || matches!(argument, Argument::Nic | Argument::NicLinked) {
            impacts.push(Impact::Disruptive);
        }
    }
    impacts.extend(at_stake.iter().filter(|&&impact| vm.status.has_guest() || impact == Impact::Destructive));
    impacts.sort_unstable();
    impacts.dedup();
    impacts
}
