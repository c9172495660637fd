//! Reads a `glebe_vm` block into a spec. What is not known yet is left out of the spec, and listed.

use std::time::Duration;

use glebe_tfplugin::{Attr, Path, Result};
use glebe_vm::{
    Argument, BootDevice, CloudInit, DiskKey, DiskOptions, DiskSpec, HardwareSpec, Keyword, NicSpec, PortSpec, VmSpec,
    Waits,
};

use super::model::{DiskBlock, NicBlock, Timeouts, VmModel};
use super::{cloud_init, placement, sysprep, tuning};
use crate::values::{Reader, parse_mac};

pub(crate) const WORK_LIMIT: Duration = Duration::from_secs(3600);
const ADDRESS_LIMIT: Duration = Duration::from_secs(300);

pub(super) const MEMORY: [Argument; 3] = [Argument::Memory, Argument::MaximumMemory, Argument::GuaranteedMemory];
const VALID_TOGETHER: [Argument; 7] = [
    Argument::Cluster,
    Argument::OsType,
    Argument::Firmware,
    Argument::Tpm,
    Argument::CpuSockets,
    Argument::CpuCores,
    Argument::CpuThreads,
];

/// What a configuration asks for.
pub(super) struct Desired {
    pub spec: VmSpec,
    pub unknown: Vec<Argument>,
    pub create_limit: Duration,
    pub update_limit: Duration,
}

pub(super) fn read(config: &VmModel) -> Result<Desired> {
    let mut reader = Reader::default();
    let mut spec = VmSpec {
        name: reader.plain(Argument::Name, &config.name),
        description: reader.plain(Argument::Description, &config.description),
        comment: reader.plain(Argument::Comment, &config.comment),
        os_type: reader.plain(Argument::OsType, &config.os_type),
        high_availability: reader.plain(Argument::HighAvailability, &config.high_availability),
        delete_protected: reader.plain(Argument::DeleteProtected, &config.delete_protected.or(true.into())),
        // What depends on an unknown guard or an unknown power setting is judged when that is known.
        may_reboot: reader.plain(Argument::RebootProtected, &config.reboot_protected.or(true.into())) != Some(true)
            || config.power.is_unknown(),
        power: reader.keyword(Argument::Power, &config.power),
        cluster: reader.reference(Argument::Cluster, &config.cluster, &config.cluster_id),
        template: reader.reference(Argument::Template, &config.template, &config.template_id),
        thin: config.clone == Attr::Known(false),
        tags: reader.set(Argument::Tags, "tags", &config.tags),
        pinned_hosts: reader.set(Argument::PinnedHosts, "pinned_hosts", &config.pinned_hosts),
        cdrom: reader.plain(Argument::Cdrom, &config.cdrom),
        hardware: hardware(&mut reader, config),
        disks: disks(&mut reader, &config.disk_attachment),
        nics: nics(&mut reader, &config.nic),
        placement: config.placement.known().map(|block| placement::read(&mut reader, block)),
        cloud_instance: config.ucloud.known().map(|block| block.read(&mut reader)),
        cloud_init: config.cloud_init.known().map(|block| cloud_init::read(&mut reader, block)),
        // These follow below, or from the prior state.
        awaits_hardware: false,
        waits: Waits::default(),
        removed_disks: Vec::new(),
        removed_nics: Vec::new(),
        relies_on_ports: false,
    };
    spec.awaits_hardware = VALID_TOGETHER.iter().chain(&MEMORY).any(|argument| reader.unknown.contains(argument));
    if reader.unknown.contains(&Argument::Cluster) {
        // Names are looked up within the cluster.
        spec.nics
            .iter_mut()
            .for_each(|nic| (nic.profile, nic.awaits_profile, nic.port) = (None, true, PortSpec::default()));
        spec.pinned_hosts = None;
        if config.nic.items().iter().any(|block| !block.sdn_port.is_null()) {
            reader.unknown.extend([Argument::PortSecurity, Argument::PortAddress]);
        }
    }
    if let Some(block) = config.sysprep.known()
        && spec.cloud_init.replace(sysprep::read(&mut reader, block)).is_some()
    {
        reader.fault("sysprep", "give `cloud_init` or `sysprep`, not both");
    }
    if let Some(text) = reader.read(Argument::Ignition, &config.ignition, |text| cloud_init::ignition(text))
        && spec.cloud_init.replace(CloudInit { ignition: Some(text), ..CloudInit::default() }).is_some()
    {
        reader.fault("ignition", "a guest gets `ignition` in place of `cloud_init` and `sysprep`, not beside them");
    }
    let limits = limits(&mut reader, config);
    spec.waits = limits.waits;
    Ok(Desired { spec, unknown: reader.finish()?, create_limit: limits.create, update_limit: limits.update })
}

fn hardware(reader: &mut Reader, config: &VmModel) -> HardwareSpec {
    let mut count = |argument, attr| {
        reader.read(argument, attr, |&count: &i64| {
            u32::try_from(count)
                .ok()
                .filter(|count| (1..=4096).contains(count))
                .ok_or_else(|| format!("{count} is not from 1 to 4096"))
        })
    };
    let mut hardware = HardwareSpec {
        sockets: count(Argument::CpuSockets, &config.cpu_sockets),
        cores: count(Argument::CpuCores, &config.cpu_cores),
        threads: count(Argument::CpuThreads, &config.cpu_threads),
        memory: reader.size(Argument::Memory, &config.memory, "MiB"),
        maximum_memory: reader.size(Argument::MaximumMemory, &config.maximum_memory, "MiB"),
        guaranteed_memory: reader.size(Argument::GuaranteedMemory, &config.guaranteed_memory, "MiB"),
        firmware: reader.keyword(Argument::Firmware, &config.firmware),
        boot_order: boot_order(reader, &config.boot_order),
        tpm: reader.plain(Argument::Tpm, &config.tpm),
        cpu_model: reader.read(Argument::CpuModel, &config.cpu_model, |text| cloud_init::one_word(text)),
        hugepages: reader.read(Argument::Hugepages, &config.hugepages, |text| tuning::parse_hugepages(text)),
        host_devices: tuning::host_devices(reader, config).filter(|addresses| !addresses.is_empty()),
    };
    // The three are checked against each other, so the known ones wait for the rest.
    if MEMORY.iter().any(|argument| reader.unknown.contains(argument)) {
        (hardware.memory, hardware.maximum_memory, hardware.guaranteed_memory) = (None, None, None);
    }
    hardware
}

fn boot_order(reader: &mut Reader, list: &Attr<Vec<Attr<String>>>) -> Option<Vec<BootDevice>> {
    let devices = reader.each("boot_order", list, BootDevice::parse);
    if list.is_unknown() || list.items().iter().any(Attr::is_unknown) {
        reader.unknown.push(Argument::BootOrder);
        return None;
    }
    let repeats = devices.iter().enumerate().any(|(index, device)| devices[..index].contains(device));
    if list.known()?.is_empty() || repeats {
        reader.fault("boot_order", "it must name at least one device, and each only once");
    }
    Some(devices)
}

impl DiskBlock {
    /// How the block declares its disk, if that is known. In a state, where both are filled in, `declared_by` says.
    pub(super) fn key(&self) -> Option<DiskKey> {
        if self.alias.is_null() || self.declared_by.known().is_some_and(|way| way == "id") {
            return self.id.known().cloned().map(DiskKey::Id);
        }
        let alias = self.alias.known()?.clone();
        match self.create {
            Attr::Unknown => None,
            Attr::Known(true) => Some(DiskKey::Create(alias)),
            Attr::Known(false) | Attr::Null => Some(DiskKey::Alias(alias)),
        }
    }
}

fn disks(reader: &mut Reader, blocks: &Attr<Vec<DiskBlock>>) -> Vec<DiskSpec> {
    let mut keys: Vec<DiskKey> = Vec::new();
    let mut specs = Vec::new();
    if blocks.is_unknown() {
        reader.unknown.push(Argument::Disk);
    }
    for (index, block) in blocks.items().iter().enumerate() {
        reader.block = Some(Path::root("disk_attachment").index(index));
        check_disk(reader, block);
        let size = reader.size(Argument::DiskSize, &block.size, "GiB");
        let storage = reader.reference(Argument::DiskStorage, &block.storage_domain, &block.storage_domain_id);
        let backup = reader.keyword(Argument::DiskBackup, &block.backup);
        let bus = reader.keyword(Argument::DiskBus, &block.interface);
        let bootable = reader.plain(Argument::DiskBootable, &block.bootable);
        let options = DiskOptions {
            cache: reader.keyword(Argument::DiskCache, &block.cache),
            discard: reader.plain(Argument::DiskDiscard, &block.discard),
            read_only: reader.plain(Argument::DiskReadOnly, &block.read_only),
            shareable: reader.plain(Argument::DiskShareable, &block.shareable),
        };
        let Some(key) = block.key() else {
            reader.unknown.push(Argument::Disk);
            continue;
        };
        if keys.iter().any(|earlier| earlier.text() == key.text()) {
            reader.fault(
                if block.alias.is_null() { "id" } else { "alias" },
                &format!("two blocks declare the disk `{}`", key.text()),
            );
        }
        keys.push(key.clone());
        let place_unknown = block.storage_domain.is_unknown() || block.storage_domain_id.is_unknown();
        if matches!(key, DiskKey::Create(_)) && (block.size.is_unknown() || place_unknown) {
            reader.unknown.push(Argument::Disk);
            continue;
        }
        let expected_id = block.id.known().filter(|_| !block.alias.is_null()).cloned();
        specs.push(match key {
            // `ignore_changes` can fill such a block with the disk's own values.
            DiskKey::Id(_) => DiskSpec { bus, bootable, options, ..DiskSpec::new(key) },
            _ => DiskSpec { key, expected_id, last_id: None, size, storage, backup, bus, bootable, options },
        });
    }
    reader.block = None;
    specs
}

fn check_disk(reader: &mut Reader, block: &DiskBlock) {
    let is_set = |flag: &Attr<bool>| *flag == Attr::Known(true);
    if block.alias.is_null() && block.id.is_null() {
        reader.fault("alias", "a `disk_attachment` needs an `alias` or an `id`");
    } else if block.alias.is_null() {
        let of_the_disk = [
            ("size", block.size.is_known()),
            ("storage_domain", block.storage_domain.is_known()),
            ("storage_domain_id", block.storage_domain_id.is_known()),
            ("backup", block.backup.is_known()),
            ("create", is_set(&block.create)),
        ];
        for (name, _) in of_the_disk.into_iter().filter(|&(_, given)| given) {
            reader.fault(name, "a block with only an `id` manages the attachment; set this on the disk's own resource");
        }
    } else if is_set(&block.create) && block.size.is_null() {
        reader.fault("create", "a new disk needs a `size`");
    }
    if is_set(&block.delete_on_remove) && !is_set(&block.create) && !block.create.is_unknown() {
        reader.fault("delete_on_remove", "only a disk with `create = true` can be deleted with its block");
    }
}

fn nics(reader: &mut Reader, blocks: &Attr<Vec<NicBlock>>) -> Vec<NicSpec> {
    let mut specs: Vec<NicSpec> = Vec::new();
    if blocks.is_unknown() {
        reader.unknown.push(Argument::Nic);
    }
    for (index, block) in blocks.items().iter().enumerate() {
        reader.block = Some(Path::root("nic").index(index));
        let profile = reader.reference(Argument::NicProfile, &block.vnic_profile, &block.vnic_profile_id);
        let model = reader.keyword(Argument::NicModel, &block.interface);
        let mac = reader.read(Argument::NicMac, &block.mac, |text| parse_mac(text));
        let linked = reader.plain(Argument::NicLinked, &block.linked);
        if mac.is_some() && specs.iter().any(|earlier| earlier.mac == mac) {
            reader.fault("mac", "two NICs have this address");
        }
        let Some(name) = reader.plain(Argument::Nic, &block.name) else { continue };
        if specs.iter().any(|earlier| earlier.name == name) {
            reader.fault("name", &format!("two blocks declare the NIC `{name}`"));
        }
        let mut port = block.sdn_port.known().map(|port| port.read(reader)).unwrap_or_default();
        let awaits_profile = block.vnic_profile.is_unknown() || block.vnic_profile_id.is_unknown();
        if block.sdn_port.is_unknown() || (awaits_profile && block.sdn_port.is_known()) {
            // What a port takes depends on its network.
            port = PortSpec::default();
            reader.unknown.extend([Argument::PortSecurity, Argument::PortAddress]);
        }
        specs.push(NicSpec { name, profile, awaits_profile, model, mac, linked, port });
    }
    reader.block = None;
    specs
}

pub(super) struct Limits {
    create: Duration,
    update: Duration,
    pub delete: Duration,
    pub waits: Waits,
}

pub(super) fn limits(reader: &mut Reader, model: &VmModel) -> Limits {
    let unset = Timeouts::default();
    let block = model.timeouts.known().unwrap_or(&unset);
    reader.block = Some(Path::root("timeouts"));
    let address = reader.duration("wait_for_ip", &block.wait_for_ip).unwrap_or(ADDRESS_LIMIT);
    Limits {
        create: reader.duration("create", &block.create).unwrap_or(WORK_LIMIT),
        update: reader.duration("update", &block.update).unwrap_or(WORK_LIMIT),
        delete: reader.duration("delete", &block.delete).unwrap_or(WORK_LIMIT),
        waits: Waits {
            shutdown: reader.duration("shutdown", &block.shutdown).unwrap_or(Waits::default().shutdown),
            detach: reader.duration("detach", &block.detach).unwrap_or(Waits::default().detach),
            address: (model.wait_for_ip == Attr::Known(true)).then_some(address),
        },
    }
}
