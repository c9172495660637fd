//! What libvirt can change, and at what cost.

use glebe_core::Size;
use glebe_vm::Needs::{Never, Nothing, Restart, Stop, Unplug};
use glebe_vm::{Argument, DiskBus, DiskWork, NameRule, Rules};

/// The rules of libvirt's QEMU driver, on x86.
pub static RULES: Rules = Rules {
    platform: "libvirt",
    arguments: &[
        (Argument::Name, Stop),
        (Argument::Description, Nothing),
        (Argument::Comment, Nothing),
        (Argument::HighAvailability, Nothing),
        (Argument::CloudInit, Nothing),
        (Argument::Tags, Nothing),
        (Argument::Cdrom, Nothing),
        (Argument::Cluster, Never),
        (Argument::CpuSockets, Nothing),
        (Argument::CpuCores, Restart),
        (Argument::CpuThreads, Restart),
        (Argument::Memory, Nothing),
        (Argument::MaximumMemory, Restart),
        // A change would keep or lose the firmware's variables, and either can leave the guest unable to boot.
        (Argument::Firmware, Never),
        (Argument::BootOrder, Restart),
        (Argument::Tpm, Restart),
        (Argument::CpuModel, Restart),
        (Argument::Hugepages, Restart),
        (Argument::HostDevice, Restart),
        (Argument::Ignition, Nothing),
        (Argument::Disk, Nothing),
        // libvirt cannot rename a volume.
        (Argument::DiskAlias, Never),
        (Argument::DiskStorage, Nothing),
        (Argument::DiskCache, Stop),
        (Argument::DiskDiscard, Stop),
        (Argument::DiskReadOnly, Stop),
        (Argument::DiskShareable, Stop),
        (Argument::DiskFormat, Never),
        (Argument::DiskSize, Nothing),
        (Argument::DiskBus, Stop),
        (Argument::Nic, Nothing),
        (Argument::NicProfile, Nothing),
        (Argument::NicLinked, Nothing),
        (Argument::NicModel, Unplug),
        (Argument::NicMac, Unplug),
        (Argument::ImageSource, Never),
        (Argument::SnapshotDisks, Never),
    ],
    size_step: Size::mib(1),
    // That of LVM, unless the volume group was made with another.
    disk_extent: Size::mib(4),
    // Everything else rewrites the domain's one definition.
    overlaps: &[DiskWork::Grow],
    // Linux brings memory online in blocks of this size.
    live_memory_step: Size::mib(128),
    staged_memory_holds_back: false,
    memory_headroom: 4,
    most_cores: 240,
    most_threads: 8,
    hot_buses: &[DiskBus::Virtio, DiskBus::VirtioScsi],
    nics_need_profiles: true,
    configures_nics_by_mac: true,
    reboots: false,
    boots_at_creation: false,
    sdn_rewiring: Nothing,
    cluster_change_drops: None,
    windows_switch_stages: None,
    vm_name: NameRule { longest: 64, unicode: false, punctuation: "._-" },
    disk_alias: NameRule { longest: 128, unicode: false, punctuation: "._-" },
    nic_name: NameRule { longest: 50, unicode: false, punctuation: "._-" },
    tag_name: NameRule { longest: 50, unicode: true, punctuation: "._-" },
    longest_description: 4096,
    plain_descriptions: false,
};
