//! Names for the parts of a spec, so that rules, changes and errors can point at one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One thing that a spec can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is described by the spec's field of that name")]
pub enum Argument {
    Name,
    Description,
    Comment,
    OsType,
    HighAvailability,
    DeleteProtected,
    RebootProtected,
    Power,
    Cluster,
    Template,
    CloudInit,
    Sysprep,
    Tags,
    PinnedHosts,
    Cdrom,
    Placement,
    CpuSockets,
    CpuCores,
    CpuThreads,
    Memory,
    MaximumMemory,
    GuaranteedMemory,
    Firmware,
    BootOrder,
    Tpm,
    CpuModel,
    Hugepages,
    HostDevice,
    Ignition,
    /// A disk as a whole: its making, attaching, detaching or deleting.
    Disk,
    DiskAlias,
    DiskDescription,
    DiskSize,
    DiskStorage,
    DiskBackup,
    DiskFormat,
    DiskSparse,
    DiskBus,
    DiskBootable,
    DiskCache,
    DiskDiscard,
    DiskReadOnly,
    DiskShareable,
    ImageSource,
    ImageSha256,
    /// The VM that a template or a snapshot is made from.
    Vm,
    TemplateSeal,
    TemplateBase,
    TemplateVersionName,
    SnapshotDisks,
    /// A NIC as a whole.
    Nic,
    NicProfile,
    NicModel,
    NicMac,
    NicLinked,
    /// Whether a NIC's port is filtered, and by which groups.
    PortSecurity,
    /// The fixed address of a NIC's port.
    PortAddress,
    /// The settings of a public cloud as a whole.
    #[serde(rename = "rental")]
    CloudInstance,
    MachineType,
    ChargeType,
    Firewall,
}

impl Argument {
    /// The name under which users write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Description | Self::DiskDescription => "description",
            Self::Comment => "comment",
            Self::OsType => "os_type",
            Self::HighAvailability => "high_availability",
            Self::DeleteProtected => "delete_protected",
            Self::RebootProtected => "reboot_protected",
            Self::Power => "power",
            Self::Cluster => "cluster",
            Self::Template => "template",
            Self::CloudInit => "cloud_init",
            Self::Sysprep => "sysprep",
            Self::Tags => "tags",
            Self::PinnedHosts => "pinned_hosts",
            Self::Cdrom => "cdrom",
            Self::Placement => "placement",
            Self::CpuSockets => "cpu_sockets",
            Self::CpuCores => "cpu_cores",
            Self::CpuThreads => "cpu_threads",
            Self::Memory => "memory",
            Self::MaximumMemory => "maximum_memory",
            Self::GuaranteedMemory => "guaranteed_memory",
            Self::Firmware => "firmware",
            Self::BootOrder => "boot_order",
            Self::Tpm => "tpm",
            Self::CpuModel => "cpu_model",
            Self::Hugepages => "hugepages",
            Self::HostDevice => "host_device",
            Self::Ignition => "ignition",
            Self::DiskCache => "cache",
            Self::DiskDiscard => "discard",
            Self::DiskReadOnly => "read_only",
            Self::DiskShareable => "shareable",
            Self::Disk => "disk_attachment",
            Self::DiskAlias => "alias",
            Self::DiskSize => "size",
            Self::DiskStorage => "storage_domain",
            Self::DiskBackup => "backup",
            Self::DiskFormat => "format",
            Self::DiskSparse => "sparse",
            Self::DiskBus | Self::NicModel => "interface",
            Self::DiskBootable => "bootable",
            Self::ImageSource => "source",
            Self::ImageSha256 => "sha256",
            Self::Vm => "vm_id",
            Self::TemplateSeal => "seal",
            Self::TemplateBase => "base_template_id",
            Self::TemplateVersionName => "version_name",
            Self::SnapshotDisks => "disks",
            Self::Nic => "nic",
            Self::NicProfile => "vnic_profile",
            Self::NicMac => "mac",
            Self::NicLinked => "linked",
            Self::PortSecurity => "sdn_port",
            Self::PortAddress => "fixed_ip",
            Self::CloudInstance => "ucloud",
            Self::MachineType => "machine_type",
            Self::ChargeType => "charge_type",
            Self::Firewall => "firewall_id",
        }
    }

    /// Whether it belongs to a NIC.
    pub fn is_of_nic(self) -> bool {
        use Argument::{Nic, NicLinked, NicMac, NicModel, NicProfile, PortAddress, PortSecurity};
        matches!(self, Nic | NicProfile | NicModel | NicMac | NicLinked | PortSecurity | PortAddress)
    }

    /// This argument of the device with that alias, id or name.
    pub fn of(self, device: &str) -> Subject {
        Subject { argument: self, device: Some(device.to_owned()) }
    }
}

impl glebe_reconcile::Argument for Argument {
    fn name(self) -> &'static str {
        self.name()
    }
}

/// The place in a spec that a change or a problem is about.
pub type Subject = glebe_reconcile::Subject<Argument>;
