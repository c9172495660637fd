//! What a guest's system and its cluster ask of a VM's hardware. It is looked up before planning.

use glebe_core::Size;

use crate::catalog::Blueprint;
use crate::{Firmware, Hardware, HardwareSpec, Vm, VmSpec};

/// The bounds for one system in one cluster. The default bounds nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demands {
    /// Whether the system cannot do without a TPM.
    pub needs_tpm: bool,
    /// Why there can be no TPM, if so.
    pub no_tpm: Option<String>,
    /// Whether a TPM comes only with UEFI.
    pub tpm_needs_uefi: bool,
    /// The firmware that the system cannot boot by.
    pub unfit_firmware: Vec<Firmware>,
    /// The firmware of a VM whose template names none.
    pub default_firmware: Option<Firmware>,
    /// The fewest CPUs.
    pub least_cpus: u32,
    /// The most sockets.
    pub most_sockets: Option<u32>,
    /// The bound of `maximum_memory`.
    pub most_memory: Option<Size>,
}

impl Demands {
    /// What a new VM is made with although `spec` does not say so, because its system would be refused without.
    pub fn implied(&self, spec: &VmSpec, template: &Blueprint) -> HardwareSpec {
        let want = &spec.hardware;
        let tpm = (self.needs_tpm && want.tpm.is_none()).then_some(true);
        let inherited = template.hardware.firmware.or(self.default_firmware);
        let asked = want.over(&Hardware { firmware: inherited, ..template.hardware.clone() });
        let firmware = if self.tpm_needs_uefi && tpm.or(asked.tpm) == Some(true) && !asked.has_uefi() {
            Some(Firmware::Uefi)
        } else {
            let fit = [Firmware::Uefi, Firmware::Bios].into_iter().find(|it| !self.unfit_firmware.contains(it));
            fit.filter(|_| inherited.is_some_and(|it| self.unfit_firmware.contains(&it)))
        };
        let raised = |count: u32| {
            (asked.cpus() < self.least_cpus).then(|| self.least_cpus.div_ceil((asked.cpus() / count.max(1)).max(1)))
        };
        let sockets = raised(asked.sockets).filter(|_| want.sockets.is_none());
        HardwareSpec {
            sockets,
            cores: raised(asked.cores).filter(|_| want.cores.is_none() && sockets.is_none()),
            // A system that is installed already would not boot by other firmware.
            firmware: firmware.filter(|_| want.firmware.is_none() && template.disks.is_empty()),
            tpm,
            ..HardwareSpec::default()
        }
    }

    /// The hardware of a copy of `template`, before what `spec` itself says is applied.
    pub fn inherited(&self, spec: &VmSpec, template: &Blueprint) -> Hardware {
        let firmware = template.hardware.firmware.or(self.default_firmware);
        self.implied(spec, template).over(&Hardware { firmware, ..template.hardware.clone() })
    }

    /// A maximum that leaves `memory` room to grow `headroom` times, as far as the system allows.
    pub fn roomy(&self, memory: Size, headroom: u64) -> Size {
        let roomy = Size(memory.0.saturating_mul(headroom));
        self.most_memory.map_or(roomy, |most| roomy.min(most).max(memory))
    }
}

/// Whether this `os_type` is a Windows.
pub fn is_windows(os_type: &str) -> bool {
    os_type.starts_with("win")
}

impl VmSpec {
    /// The `os_type` to write, if it differs from that of `vm`.
    pub(crate) fn new_os_type(&self, vm: &Vm) -> Option<&String> {
        self.os_type.as_ref().filter(|&want| Some(want) != vm.os_type.as_ref())
    }

    /// Whether it asks for another system or other hardware than `vm` is known to boot with next.
    pub(crate) fn changes_hardware(&self, vm: &Vm) -> bool {
        self.new_os_type(vm).is_some() || self.hardware.over(vm.next_hardware()) != *vm.next_hardware()
    }
}
