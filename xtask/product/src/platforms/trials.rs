//! One change for each row of the table. An argument whose impact depends on the direction has a row for each.

use std::net::Ipv4Addr;

use glebe_core::Size;
use glebe_vm::catalog::VnicProfile;
use glebe_vm::plan::Bindings;
use glebe_vm::{
    Argument, AttachedDisk, Backup, BootDevice, ChargeType, CloudInit, CloudInstance, CloudInstanceSpec, Disk, DiskBus,
    DiskCache, DiskFormat, DiskKey, DiskSpec, Firmware, FixedAddress, Hardware, Named, Nic, NicModel, NicSpec, Port,
    PortSpec, Reference, Status, Sysprep, Vm, VmSpec,
};

/// What the VM has of each kind of thing, and what there is to change to.
const OLD: &str = "old";
const NEW: &str = "new";

type Row = (&'static str, Argument, fn(&mut Trial));

pub const TRIALS: &[Row] = &[
    ("`name`", Argument::Name, |it| it.spec.name = Some(NEW.into())),
    ("`description`", Argument::Description, |it| it.spec.description = Some(NEW.into())),
    ("`comment`", Argument::Comment, |it| it.spec.comment = Some(NEW.into())),
    ("`os_type`", Argument::OsType, |it| it.spec.os_type = Some(NEW.into())),
    ("`os_type`, to or from Windows", Argument::OsType, |it| it.spec.os_type = Some("windows_10".into())),
    ("`high_availability`", Argument::HighAvailability, |it| it.spec.high_availability = Some(true)),
    ("`cloud_init`", Argument::CloudInit, |it| it.spec.cloud_init = Some(CloudInit::default())),
    ("`ignition`", Argument::Ignition, |it| it.spec.cloud_init.get_or_insert_default().ignition = Some(NEW.into())),
    ("`sysprep`", Argument::Sysprep, |it| {
        it.spec.cloud_init.get_or_insert_default().sysprep = Some(Sysprep::default())
    }),
    ("`tags`", Argument::Tags, |it| it.spec.tags = Some(vec![NEW.into()])),
    ("`pinned_hosts`, with its present host", Argument::PinnedHosts, |it| {
        it.spec.pinned_hosts = Some(vec![OLD.into()])
    }),
    ("`pinned_hosts`, without it", Argument::PinnedHosts, |it| it.spec.pinned_hosts = Some(vec![NEW.into()])),
    ("`cdrom`", Argument::Cdrom, |it| it.spec.cdrom = Some(NEW.into())),
    ("`cluster`", Argument::Cluster, |it| it.spec.cluster = Some(Reference::by_name(NEW))),
    ("More `cpu_sockets`", Argument::CpuSockets, |it| it.spec.hardware.sockets = Some(2)),
    ("`cpu_cores`", Argument::CpuCores, |it| it.spec.hardware.cores = Some(2)),
    ("`cpu_threads`", Argument::CpuThreads, |it| it.spec.hardware.threads = Some(2)),
    ("`cpu_model`", Argument::CpuModel, |it| it.spec.hardware.cpu_model = Some(NEW.into())),
    ("`hugepages`", Argument::Hugepages, |it| it.spec.hardware.hugepages = Some(Size::mib(2))),
    ("Adding a `host_device`", Argument::HostDevice, |it| it.spec.hardware.host_devices = Some(vec![NEW.into()])),
    ("More `memory`", Argument::Memory, |it| it.spec.hardware.memory = Some(Size::gib(4))),
    ("Less `memory`", Argument::Memory, |it| it.spec.hardware.memory = Some(Size::gib(1))),
    ("`maximum_memory`", Argument::MaximumMemory, |it| it.spec.hardware.maximum_memory = Some(Size::gib(16))),
    ("`guaranteed_memory`", Argument::GuaranteedMemory, |it| it.spec.hardware.guaranteed_memory = Some(Size::gib(2))),
    ("`firmware`, from BIOS", Argument::Firmware, |it| it.spec.hardware.firmware = Some(Firmware::Uefi)),
    ("`firmware`, from UEFI", Argument::Firmware, |it| {
        (it.vm.hardware.firmware, it.spec.hardware.firmware) = (Some(Firmware::Uefi), Some(Firmware::Bios));
    }),
    ("`boot_order`", Argument::BootOrder, |it| it.spec.hardware.boot_order = Some(vec![BootDevice::Network])),
    ("Adding a `tpm`", Argument::Tpm, |it| it.spec.hardware.tpm = Some(true)),
    ("Removing a `tpm`", Argument::Tpm, |it| (it.vm.hardware.tpm, it.spec.hardware.tpm) = (Some(true), Some(false))),
    ("Adding a `disk_attachment`", Argument::Disk, |it| it.disk().key = DiskKey::Id(NEW.into())),
    ("A disk's `size`", Argument::DiskSize, |it| it.disk().size = Some(Size::gib(20))),
    ("A disk's `storage_domain`", Argument::DiskStorage, |it| it.disk().storage = Some(Reference::by_name(NEW))),
    ("A disk's `backup`", Argument::DiskBackup, |it| it.disk().backup = Some(Backup::Incremental)),
    ("A disk's `interface`", Argument::DiskBus, |it| it.disk().bus = Some(DiskBus::VirtioScsi)),
    ("A disk's `bootable`", Argument::DiskBootable, |it| it.disk().bootable = Some(true)),
    ("A disk's `cache`", Argument::DiskCache, |it| it.disk().options.cache = Some(DiskCache::None)),
    ("A disk's `discard`", Argument::DiskDiscard, |it| it.disk().options.discard = Some(true)),
    ("A disk's `read_only`", Argument::DiskReadOnly, |it| it.disk().options.read_only = Some(true)),
    ("A disk's `shareable`", Argument::DiskShareable, |it| {
        (it.vm.disks[0].disk.format, it.disk().options.shareable) = (Some(DiskFormat::Raw), Some(true));
    }),
    ("Adding a `nic`", Argument::Nic, |it| {
        *it.nic() = NicSpec { name: NEW.into(), profile: Some(Reference::by_name(NEW)), ..NicSpec::default() };
    }),
    ("A NIC's `vnic_profile`", Argument::NicProfile, |it| it.nic().profile = Some(Reference::by_name(NEW))),
    ("A NIC's `linked`, to `true`", Argument::NicLinked, |it| {
        it.vm.nics[0].linked = false;
        it.nic().linked = Some(true);
    }),
    ("A NIC's `linked`, to `false`", Argument::NicLinked, |it| it.nic().linked = Some(false)),
    ("A NIC's `interface`", Argument::NicModel, |it| it.nic().model = Some(NicModel::E1000)),
    ("A NIC's `mac`", Argument::NicMac, |it| it.nic().mac = Some("02:00:00:00:00:01".into())),
    ("An `sdn_port` joins a group", Argument::PortSecurity, |it| it.port().groups = Some(vec![OLD.into(), NEW.into()])),
    ("An `sdn_port` leaves a group", Argument::PortSecurity, |it| it.port().groups = Some(Vec::new())),
    ("A NIC's `fixed_ip`", Argument::PortAddress, |it| {
        it.port().address = Some(Some(FixedAddress { ip: Ipv4Addr::new(192, 0, 2, 1).into(), subnet_id: None }));
    }),
    ("`ucloud`", Argument::CloudInstance, |it| *it.cloud_instance() = CloudInstanceSpec::default()),
    ("`ucloud.machine_type`", Argument::MachineType, |it| it.cloud_instance().machine_type = Some(NEW.into())),
    ("`ucloud.charge_type`", Argument::ChargeType, |it| it.cloud_instance().charge_type = Some(ChargeType::Year)),
    ("`ucloud.firewall_id`", Argument::Firewall, |it| it.cloud_instance().firewall_id = Some(NEW.into())),
];

/// What the planner is given.
pub struct Trial {
    pub vm: Vm,
    pub spec: VmSpec,
    pub bindings: Bindings,
}

impl Trial {
    pub fn of(change: fn(&mut Self)) -> Self {
        let profile =
            VnicProfile { named: named(NEW), network: named(NEW), data_center: None, vlan: None, on_sdn: false };
        let bindings = Bindings {
            cluster: Some(named(NEW)),
            storage: [(Reference::by_name(NEW), named(NEW))].into(),
            profiles: [(Reference::by_name(NEW), profile)].into(),
            hosts: [OLD, NEW].map(|host| (host.into(), host.into())).into(),
            medium: Some(named(NEW)),
            ..Bindings::default()
        };
        let mut trial = Self { vm: running_vm(), spec: VmSpec::default(), bindings };
        change(&mut trial);
        trial
    }

    fn disk(&mut self) -> &mut DiskSpec {
        self.spec.disks = vec![DiskSpec::new(DiskKey::Alias(OLD.into()))];
        &mut self.spec.disks[0]
    }

    fn nic(&mut self) -> &mut NicSpec {
        self.spec.nics = vec![NicSpec { name: OLD.into(), ..NicSpec::default() }];
        &mut self.spec.nics[0]
    }

    /// Puts the NIC on a software-defined network.
    fn port(&mut self) -> &mut PortSpec {
        let groups = vec![OLD.into()];
        let port = Port { id: OLD.into(), filtered: true, groups, address: None, subnet_id: None, fixed_address: None };
        (self.vm.nics[0].on_sdn, self.vm.nics[0].port) = (true, Some(port));
        let port = &mut self.nic().port;
        (port.is_required, port.filtered) = (true, Some(true));
        port
    }

    fn cloud_instance(&mut self) -> &mut CloudInstanceSpec {
        self.vm.cloud_instance =
            Some(CloudInstance { machine_type: OLD.into(), charge_type: OLD.into(), firewall_id: None });
        self.spec.cloud_instance.get_or_insert_default()
    }
}

fn named(name: &str) -> Named {
    Named { id: name.into(), name: name.into() }
}

fn running_vm() -> Vm {
    let hardware = Hardware {
        sockets: 1,
        cores: 1,
        threads: 1,
        memory: Size::gib(2),
        maximum_memory: Size::gib(8),
        guaranteed_memory: Size::gib(1),
        firmware: Some(Firmware::Bios),
        boot_order: vec![BootDevice::Disk],
        tpm: Some(false),
        ..Hardware::default()
    };
    let disk = Disk {
        owner: None,
        id: OLD.into(),
        alias: OLD.into(),
        description: String::new(),
        mark: None,
        standalone: false,
        size: Some(Size::gib(10)),
        storage: vec![named(OLD)],
        format: Some(DiskFormat::Cow),
        sparse: Some(true),
        shareable: false,
        backup: Backup::None,
    };
    let nic = Nic {
        id: OLD.into(),
        name: OLD.into(),
        profile: Some(named(OLD)),
        on_sdn: false,
        model: Some(NicModel::Virtio),
        mac: None,
        linked: true,
        plugged: true,
        port: None,
    };
    Vm {
        id: OLD.into(),
        status: Status::Running,
        may_have_run: true,
        host: Some(named(OLD)),
        disks: vec![AttachedDisk {
            disk,
            bus: Some(DiskBus::Virtio),
            bootable: false,
            plugged: true,
            options: Default::default(),
        }],
        nics: vec![nic],
        ..Vm::blank(hardware)
    }
}
