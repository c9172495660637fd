//! Cuts a spec down to what a plan announced.
//!
//! Invariant: whatever matched when the plan was made is not managed while it is applied. A caller cannot always tell
//! a wanted value from one that it only copied, and either may have been changed on purpose since.

use glebe_core::Impact;

use super::Change;
use crate::{Argument, DiskSpec, HardwareSpec, NicSpec, PortSpec, Power, Subject, Vm, VmSpec};

/// The part of `spec` that the `announced` changes serve, for `vm` as it is now.
pub fn narrow(spec: &VmSpec, vm: &Vm, announced: &[Change]) -> VmSpec {
    let notice = Notice(announced);
    VmSpec {
        name: notice.keep(Argument::Name, &spec.name),
        description: notice.keep(Argument::Description, &spec.description),
        comment: notice.keep(Argument::Comment, &spec.comment),
        os_type: notice.keep(Argument::OsType, &spec.os_type),
        high_availability: notice.keep(Argument::HighAvailability, &spec.high_availability),
        delete_protected: notice.keep(Argument::DeleteProtected, &spec.delete_protected),
        cluster: notice.keep(Argument::Cluster, &spec.cluster),
        tags: notice.keep(Argument::Tags, &spec.tags),
        pinned_hosts: notice.keep(Argument::PinnedHosts, &spec.pinned_hosts),
        cdrom: notice.keep(Argument::Cdrom, &spec.cdrom),
        relies_on_ports: spec.relies_on_ports || spec.nics.iter().any(|nic| nic.port.is_required),
        power: spec.power.filter(|&power| notice.sets_power(power, vm)),
        hardware: notice.hardware(&spec.hardware, vm),
        awaits_hardware: spec.awaits_hardware,
        disks: spec.disks.iter().filter_map(|want| notice.disk(want, vm)).collect(),
        nics: spec.nics.iter().filter_map(|want| notice.nic(want, vm)).collect(),
        removed_disks: spec
            .removed_disks
            .iter()
            .filter(|gone| notice.has(Argument::Disk.of(&gone.id)))
            .cloned()
            .collect(),
        removed_nics: spec.removed_nics.iter().filter(|name| notice.has(Argument::Nic.of(name))).cloned().collect(),
        may_reboot: spec.may_reboot,
        template: spec.template.clone(),
        thin: spec.thin,
        cloud_init: spec.cloud_init.clone(),
        waits: spec.waits,
        placement: None,
        rental: notice.keep(Argument::Firewall, &spec.rental),
    }
}

struct Notice<'a>(&'a [Change]);

impl Notice<'_> {
    fn has(&self, subject: impl Into<Subject>) -> bool {
        let subject = subject.into();
        self.0.iter().any(|change| change.subject == subject)
    }

    fn keep<T: Clone>(&self, subject: impl Into<Subject>, value: &Option<T>) -> Option<T> {
        value.clone().filter(|_| self.has(subject))
    }

    fn sets_power(&self, power: Power, vm: &Vm) -> bool {
        match power {
            // A restart is no leave to start a VM that somebody has stopped. Its own start follows from its mark.
            Power::Running => {
                self.0.iter().any(|change| change.subject.argument == Argument::Power && change.impact == Impact::Live)
            }
            // Without this, a mark would have the VM started.
            Power::Stopped => self.has(Argument::Power) || vm.mark.is_some(),
        }
    }

    fn hardware(&self, want: &HardwareSpec, vm: &Vm) -> HardwareSpec {
        // A bound that is left out would follow the memory, so it is held where it is.
        let bound = |argument, want: Option<_>, have| want.map(|want| if self.has(argument) { want } else { have });
        let have = vm.next_hardware();
        HardwareSpec {
            sockets: self.keep(Argument::CpuSockets, &want.sockets),
            cores: self.keep(Argument::CpuCores, &want.cores),
            threads: self.keep(Argument::CpuThreads, &want.threads),
            memory: self.keep(Argument::Memory, &want.memory),
            maximum_memory: bound(Argument::MaximumMemory, want.maximum_memory, have.maximum_memory),
            guaranteed_memory: bound(Argument::GuaranteedMemory, want.guaranteed_memory, have.guaranteed_memory),
            firmware: self.keep(Argument::Firmware, &want.firmware),
            boot_order: self.keep(Argument::BootOrder, &want.boot_order),
            tpm: self.keep(Argument::Tpm, &want.tpm),
        }
    }

    /// A device that is yet to be added needs all its settings.
    fn disk(&self, want: &DiskSpec, vm: &Vm) -> Option<DiskSpec> {
        let key = want.key.text();
        let as_a_whole = self.has(Argument::Disk.of(key));
        if as_a_whole && want.key.find(vm).is_empty() {
            return Some(want.clone());
        }
        let kept = DiskSpec {
            size: self.keep(Argument::DiskSize.of(key), &want.size),
            storage: self.keep(Argument::DiskStorage.of(key), &want.storage),
            backup: self.keep(Argument::DiskBackup.of(key), &want.backup),
            bus: self.keep(Argument::DiskBus.of(key), &want.bus),
            bootable: self.keep(Argument::DiskBootable.of(key), &want.bootable),
            ..want.clone()
        };
        let is_edited =
            (kept.size, &kept.storage, kept.backup, kept.bus, kept.bootable) != (None, &None, None, None, None);
        (as_a_whole || is_edited).then_some(kept)
    }

    fn nic(&self, want: &NicSpec, vm: &Vm) -> Option<NicSpec> {
        let name = &want.name;
        let as_a_whole = self.has(Argument::Nic.of(name));
        if as_a_whole && vm.nic(name).is_none() {
            return Some(want.clone());
        }
        let kept = NicSpec {
            name: name.clone(),
            profile: self.keep(Argument::NicProfile.of(name), &want.profile),
            awaits_profile: false,
            model: self.keep(Argument::NicModel.of(name), &want.model),
            mac: self.keep(Argument::NicMac.of(name), &want.mac),
            linked: self.keep(Argument::NicLinked.of(name), &want.linked),
            port: PortSpec {
                filtered: self.keep(Argument::PortSecurity.of(name), &want.port.filtered),
                groups: self.keep(Argument::PortSecurity.of(name), &want.port.groups),
                address: self.keep(Argument::PortAddress.of(name), &want.port.address),
                is_required: false,
            },
        };
        let is_edited = (&kept.profile, kept.model, &kept.mac, kept.linked) != (&None, None, &None, None)
            || kept.port != PortSpec::default();
        (as_a_whole || is_edited).then_some(kept)
    }
}
