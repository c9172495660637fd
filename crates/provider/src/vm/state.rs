//! Shows an observed VM as a state, and reads from a state what only it knows.

use glebe_tfplugin::{Attr, Path};
use glebe_vm::{Argument, AttachedDisk, Deletion, DiskKey, DiskOwnership, Nic, Rules, Site, Subject, Vm};

use super::config::limits;
use super::model::{DiskBlock, DiskName, NicBlock, VmModel};
use super::tuning;
use crate::changes::Changes;
use crate::registry::DeletionTerms;
use crate::report::{Located, reference_argument};
use crate::values::{Reader, disk_size, name_and_id, offered, parse_mac, parse_size, reorder, respell, shown, words};

/// `old` brought up to date. Its blocks keep their order, and its values their spelling.
pub(super) fn observed(old: &VmModel, vm: &Vm, site: &dyn Site) -> VmModel {
    let (hardware, rules) = (vm.next_hardware(), site.rules_of(vm));
    let size = |size: glebe_core::Size, old| respell(shown(Some(size)), old, parse_size);
    let (template, template_id) = name_and_id(vm.template.as_ref());
    let or_observed = |old: &Attr<String>, observed| if old.is_known() { old.clone() } else { observed };
    let pending_changes = vm.pending_changes();
    let ownership = old.ownership();
    // A block whose device is gone is dropped, so that the plan shows it coming back. Those of an unfinished VM stay:
    // their devices may be half made, and clearing up after them needs their names. So does that of a
    // disk which was only renamed, or it would be made anew.
    let disks = old.disk_attachment.items().iter().filter_map(|block| match block.find(vm) {
        Some(have) => Some(disk_block(rules, block, have)),
        None => (vm.is_unfinished() || block.find_by_id(vm).is_some()).then(|| block.clone()),
    });
    let nics = old.nic.items().iter().filter_map(|block| match block.find(vm) {
        Some(have) => Some(nic_block(block, have)),
        None => vm.is_unfinished().then(|| block.clone()),
    });
    VmModel {
        name: vm.name.clone().into(),
        cluster: vm.cluster.name.clone().into(),
        cluster_id: vm.cluster.id.clone().into(),
        template: or_observed(&old.template, template),
        template_id: or_observed(&old.template_id, template_id),
        clone: old.clone.or(vm.cloned.into()),
        cpu_sockets: i64::from(hardware.sockets).into(),
        cpu_cores: i64::from(hardware.cores).into(),
        cpu_threads: i64::from(hardware.threads).into(),
        cpu_model: offered(rules, Argument::CpuModel, hardware.cpu_model.clone().into()),
        hugepages: offered(rules, Argument::Hugepages, tuning::shown_hugepages(hardware.hugepages, &old.hugepages)),
        host_device: tuning::observed_blocks(old, vm),
        ignition: old.ignition.clone(),
        memory: size(hardware.memory, &old.memory),
        maximum_memory: offered(rules, Argument::MaximumMemory, size(hardware.maximum_memory, &old.maximum_memory)),
        guaranteed_memory: offered(
            rules,
            Argument::GuaranteedMemory,
            size(hardware.guaranteed_memory, &old.guaranteed_memory),
        ),
        description: vm.description.clone().into(),
        comment: offered(rules, Argument::Comment, vm.comment.clone().into()),
        os_type: vm.os_type.clone().into(),
        firmware: shown(hardware.firmware),
        // A refresh of many VMs may not read it. A plan does, if it matters.
        tpm: offered(rules, Argument::Tpm, hardware.tpm.or(old.tpm.known().copied()).into()),
        boot_order: offered(
            rules,
            Argument::BootOrder,
            Attr::Known(hardware.boot_order.iter().map(|device| shown(Some(device))).collect()),
        ),
        high_availability: offered(rules, Argument::HighAvailability, vm.high_availability.into()),
        tags: offered(rules, Argument::Tags, reorder(words(&vm.tags), &old.tags)),
        cdrom: offered(rules, Argument::Cdrom, medium(vm, &old.cdrom)),
        pinned_hosts: offered(
            rules,
            Argument::PinnedHosts,
            reorder(words(vm.pinned_hosts.iter().map(|host| &host.name)), &old.pinned_hosts),
        ),
        power: shown(Some(vm.status.power())),
        // Were it read from the platform, clearing the flag there would let a destroy through.
        delete_protected: old.delete_protected.or(true.into()),
        reboot_protected: old.reboot_protected.or(true.into()),
        wait_for_ip: old.wait_for_ip,
        id: vm.id.clone().into(),
        platform: rules.platform.into(),
        zone: vm.location.as_ref().map(|location| location.zone.clone()).into(),
        site: site.identity().into(),
        status: shown(Some(vm.status)),
        host: name_and_id(vm.host.as_ref()).0,
        ip_addresses: vm.ip_addresses.clone().into(),
        reboot_required: (!pending_changes.is_empty()).into(),
        pending_changes: pending_changes.into(),
        deleted_on_destroy: disk_names(ownership.owned(vm)),
        foreign_disks: disk_names(ownership.foreign(vm)),
        planned_changes: Changes::none(),
        disk_attachment: Attr::Known(disks.collect()),
        nic: Attr::Known(nics.collect()),
        cloud_init: old.cloud_init.clone(),
        sysprep: old.sysprep.clone(),
        placement: old.placement.clone(),
        ucloud: old.ucloud.as_ref().map(|block| block.observed(vm.cloud_instance.as_ref())),
        timeouts: old.timeouts.clone(),
    }
}

/// The medium in the VM's drive: as it was written if that is still right, and else by name.
fn medium(vm: &Vm, old: &Attr<String>) -> Attr<String> {
    match &vm.cdrom {
        Some(have) if old.known().is_some_and(|text| have.answers_to(text)) => old.clone(),
        have => have.as_ref().map(|have| have.name.clone()).unwrap_or_default().into(),
    }
}

/// The same after an update. Blocks fill in the plan's by position, so one whose device has gone meanwhile stays.
pub(super) fn updated(planned: &VmModel, vm: &Vm, site: &dyn Site) -> VmModel {
    let disk = |block: &DiskBlock| {
        block.find(vm).map_or_else(|| block.clone(), |have| disk_block(site.rules_of(vm), block, have))
    };
    let nic = |block: &NicBlock| block.find(vm).map_or_else(|| block.clone(), |have| nic_block(block, have));
    VmModel {
        disk_attachment: Attr::Known(planned.disk_attachment.items().iter().map(disk).collect()),
        nic: Attr::Known(planned.nic.items().iter().map(nic).collect()),
        host_device: planned.host_device.clone(),
        ..observed(planned, vm, site)
    }
}

pub(crate) fn disk_names<'a>(disks: impl IntoIterator<Item = &'a AttachedDisk>) -> Attr<Vec<DiskName>> {
    let name = |AttachedDisk { disk, .. }: &AttachedDisk| DiskName {
        alias: disk.alias.clone().into(),
        id: disk.id.clone().into(),
    };
    Attr::Known(disks.into_iter().map(name).collect())
}

pub(super) fn disk_block(rules: &Rules, old: &DiskBlock, have: &AttachedDisk) -> DiskBlock {
    let (storage_domain, storage_domain_id) = name_and_id(have.disk.storage.first());
    DiskBlock {
        alias: have.disk.alias.clone().into(),
        id: have.disk.id.clone().into(),
        create: old.create,
        delete_on_remove: old.delete_on_remove,
        size: disk_size(rules, have.disk.size, &old.size),
        storage_domain,
        storage_domain_id,
        interface: shown(have.bus),
        backup: offered(rules, Argument::DiskBackup, shown(Some(have.disk.backup))),
        bootable: offered(rules, Argument::DiskBootable, have.bootable.into()),
        cache: shown(have.options.cache),
        discard: have.options.discard.into(),
        read_only: have.options.read_only.into(),
        shareable: have.options.shareable.into(),
        declared_by: old.declared_by.clone(),
    }
}

pub(super) fn nic_block(old: &NicBlock, have: &Nic) -> NicBlock {
    let (vnic_profile, vnic_profile_id) = name_and_id(have.profile.as_ref());
    NicBlock {
        name: have.name.clone().into(),
        vnic_profile,
        vnic_profile_id,
        interface: shown(have.model),
        mac: respell(have.mac.clone().into(), &old.mac, parse_mac),
        linked: have.linked.into(),
        id: have.id.clone().into(),
        sdn_port: old.sdn_port.known().map(|block| block.observed(have.port.as_ref())).into(),
    }
}

impl DiskBlock {
    /// The block's disk. Among several of one alias, only the recorded id can tell.
    pub(super) fn find<'a>(&self, vm: &'a Vm) -> Option<&'a AttachedDisk> {
        match self.key()?.find(vm).as_slice() {
            [only] => Some(only),
            several => several.iter().copied().find(|have| Some(&have.disk.id) == self.id.known()),
        }
    }

    /// The disk that the block had, whatever it is called now.
    pub(super) fn find_by_id<'a>(&self, vm: &'a Vm) -> Option<&'a AttachedDisk> {
        vm.disk(self.id.known()?)
    }
}

impl NicBlock {
    pub(super) fn find<'a>(&self, vm: &'a Vm) -> Option<&'a Nic> {
        vm.nic(self.name.known()?)
    }
}

impl VmModel {
    /// `ignore_changes = all` copies the prior blocks, with both `alias` and `id` but not how each was declared.
    pub(super) fn with_declarations_of(mut self, prior: &Self) -> Self {
        for (block, was) in self.disk_attachment.known_mut().into_iter().flatten().zip(prior.disk_attachment.items()) {
            if *was == (DiskBlock { declared_by: was.declared_by.clone(), ..block.clone() }) {
                block.clone_from(was);
            }
        }
        self
    }

    pub(super) fn declared_disks(&self) -> Vec<DiskKey> {
        self.disk_attachment.items().iter().filter_map(DiskBlock::key).collect()
    }

    pub(super) fn ownership(&self) -> DiskOwnership {
        let recorded = self.deleted_on_destroy.items().iter().filter_map(|disk| disk.id.known().cloned()).collect();
        DiskOwnership { recorded, declared: self.declared_disks() }
    }

    pub(super) fn deletion_terms(&self) -> DeletionTerms {
        DeletionTerms {
            id: self.id.known().cloned().unwrap_or_default(),
            protected: self.delete_protected != Attr::Known(false),
            owned_disks: self.ownership().recorded,
        }
    }

    /// The terms for deleting the VM, and how long that may take.
    pub(super) fn deletion(&self) -> (Deletion, std::time::Duration) {
        let limits = limits(&mut Reader::default(), self);
        let protected = self.deletion_terms().protected;
        (Deletion { protected, ownership: self.ownership(), shutdown_limit: limits.waits.shutdown }, limits.delete)
    }
}

impl Located for VmModel {
    const KIND: &'static str = "VM";

    fn name(&self) -> &Attr<String> {
        &self.name
    }

    fn id(&self) -> &Attr<String> {
        &self.id
    }

    fn locate(&self, Subject { argument, device }: &Subject) -> Option<Path> {
        let name = argument.name();
        let Some(device) = device else {
            return Some(Path::root(match argument {
                Argument::Cluster => reference_argument(name, &self.cluster, &self.cluster_id),
                Argument::Template => reference_argument(name, &self.template, &self.template_id),
                Argument::MachineType | Argument::ChargeType | Argument::Firewall => {
                    return Some(Path::root("ucloud").attr(name));
                }
                Argument::HostDevice if !self.host_device.items().is_empty() => {
                    return Some(Path::root(name).index(0).attr("address"));
                }
                Argument::HostDevice => "name".into(),
                // A path ends at an attribute, and a VM is placed also without the block.
                Argument::Placement => {
                    let block = self.placement.known();
                    return Some(match block.map(|block| (block.requires.is_null(), block.anti_affinity.is_null())) {
                        Some((false, _)) => Path::root(name).attr("requires"),
                        Some((true, false)) => Path::root(name).attr("anti_affinity"),
                        _ => Path::root("name"),
                    });
                }
                _ => name.into(),
            }));
        };
        // A path ends at an attribute, since OpenTofu does not point at a block.
        if argument.is_of_nic() {
            let (index, block) =
                self.nic.items().iter().enumerate().find(|(_, block)| block.name.known() == Some(device))?;
            let nic = Path::root("nic").index(index);
            return Some(match (argument, block.sdn_port.known()) {
                (Argument::PortSecurity | Argument::PortAddress, Some(port)) => port.locate(&nic, *argument),
                (Argument::Nic | Argument::PortSecurity | Argument::PortAddress, _) => nic.attr("name"),
                (Argument::NicProfile, _) => {
                    nic.attr(reference_argument(name, &block.vnic_profile, &block.vnic_profile_id))
                }
                _ => nic.attr(name),
            });
        }
        let declares = |block: &DiskBlock| block.key().is_some_and(|key| key.text() == device);
        let (index, block) = self.disk_attachment.items().iter().enumerate().find(|(_, block)| declares(block))?;
        Some(Path::root("disk_attachment").index(index).attr(match argument {
            Argument::Disk => if block.alias.is_null() { "id" } else { "alias" }.into(),
            Argument::DiskStorage => reference_argument(name, &block.storage_domain, &block.storage_domain_id),
            _ => name.into(),
        }))
    }
}
