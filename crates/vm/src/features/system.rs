//! Holds new hardware to what the guest's system demands, and finds the data outside disks that it would destroy.

use glebe_core::Impact;

use crate::plan::{Change, Draft};
use crate::{Argument, Hardware, Keyword, Needs, Vm};

impl Draft<'_> {
    /// A rule is checked only if something that it speaks of changes, so a VM that breaks one can be changed otherwise.
    pub(crate) fn check_demands(&mut self, next: &Hardware) {
        let (vm, spec, demands) = (self.vm, self.spec, &self.bindings.demands);
        if spec.awaits_hardware {
            return;
        }
        let system = spec.os_type.as_deref().or(vm.os_type.as_deref()).unwrap_or_default();
        // A VM without an id stands in for one that is yet to be made.
        let is_new = spec.new_os_type(vm).is_some() || vm.id.is_empty();
        let changed: Vec<_> = vm.next_hardware().differences(next).map(|(argument, _)| argument).collect();
        let mut refuse = |about: &[Argument], message: String, hint: &str| {
            if let Some(&argument) =
                about.iter().find(|it| changed.contains(it)).or(is_new.then_some(&Argument::OsType))
            {
                self.refuse(argument, message, hint);
            }
        };
        if demands.needs_tpm && !next.has_tpm() {
            refuse(
                &[Argument::Tpm],
                format!("`{system}` needs a TPM"),
                "Leave `tpm` out, or choose another `os_type`.",
            );
        }
        if let Some(reason) = demands.no_tpm.as_ref().filter(|_| next.has_tpm()) {
            refuse(&[Argument::Tpm], format!("it cannot have a TPM: {reason}"), "Mend that, or set `tpm = false`.");
        } else if demands.tpm_needs_uefi && next.has_tpm() && !next.has_uefi() {
            let hint = "Set `firmware = \"uefi\"`, if the guest can boot that way.";
            refuse(&[Argument::Firmware, Argument::Tpm], "a TPM needs UEFI, and it would boot by BIOS".into(), hint);
        }
        if let Some(firmware) = next.firmware.filter(|it| demands.unfit_firmware.contains(it)) {
            let message = format!("`{system}` cannot boot by `{}`", firmware.word());
            refuse(&[Argument::Firmware], message, "Choose another `firmware`.");
        }
        if next.cpus() < demands.least_cpus {
            let message =
                format!("`{system}` needs at least {} CPUs, and it would have {}", demands.least_cpus, next.cpus());
            let counts = [Argument::CpuSockets, Argument::CpuCores, Argument::CpuThreads];
            refuse(&counts, message, "Raise `cpu_sockets` or `cpu_cores`.");
        }
        if let Some(most) = demands.most_sockets.filter(|&most| next.sockets > most) {
            refuse(
                &[Argument::CpuSockets],
                format!("its cluster allows at most {most} sockets"),
                "Use more cores instead.",
            );
        }
        if let Some(most) = demands.most_memory.filter(|&most| next.maximum_memory > most) {
            let message = format!(
                "`{system}` can have at most {most} of memory, and its maximum would be {}",
                next.maximum_memory
            );
            refuse(&[Argument::Memory, Argument::MaximumMemory], message, "Lower it, or choose a 64-bit `os_type`.");
        }
    }

    /// The TPM's state goes with the device, and UEFI's variables with any change of firmware.
    pub(crate) fn lost_data(&mut self, next: &Hardware) -> Vec<(Change, Needs)> {
        let (vm, stored) = (self.vm, self.vm.next_hardware());
        let loss = |argument, sentence| (Change::new(argument, Impact::Destructive, sentence), Needs::Nothing);
        let mut losses = Vec::new();
        // A stop in this plan comes first, and makes what is staged the VM's own.
        let may_stop = self.spec.may_reboot || self.spec.power == Some(crate::Power::Stopped);
        let stopped = may_stop.then(|| Vm { hardware: stored.clone(), ..vm.clone() });
        let after_stop = |argument| stopped.as_ref().is_some_and(|vm| may_destroy(vm, argument));
        let is_at_stake = may_destroy(vm, Argument::Firmware) && next.firmware != vm.hardware.firmware;
        if (is_at_stake || after_stop(Argument::Firmware)) && next.firmware != stored.firmware {
            losses.push(loss(Argument::Firmware, "delete its UEFI variables: boot entries and enrolled keys"));
        }
        if (may_destroy(vm, Argument::Tpm) || after_stop(Argument::Tpm)) && stored.has_tpm() && !next.has_tpm() {
            losses.push(loss(Argument::Tpm, "delete the state of its TPM, and every key that is sealed in it"));
            if vm.delete_protected || self.spec.delete_protected == Some(true) {
                let message = "it is delete-protected, and removing its TPM deletes every key that is sealed in it";
                self.refuse(Argument::Tpm, message.into(), "Apply `delete_protected = false` first, by itself.");
            }
        }
        losses
    }
}

/// Whether `vm` may hold data that some value of this argument destroys.
pub(crate) fn may_destroy(vm: &Vm, argument: Argument) -> bool {
    vm.may_have_run
        && match argument {
            Argument::Firmware => vm.hardware.has_uefi(),
            Argument::Tpm => vm.hardware.tpm != Some(false),
            _ => false,
        }
}
