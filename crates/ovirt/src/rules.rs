//! What the engine can change, and at what cost.

use glebe_core::Size;
use glebe_vm::Needs::{Nothing, Restart, Stop, Unplug};
use glebe_vm::{Argument, DiskBus, NameRule, Rules};

/// The rules of oVirt 4.4 and later, on x86.
pub static RULES: Rules = Rules {
    platform: "ovirt",
    arguments: &[
        (Argument::Name, Nothing),
        (Argument::Description, Nothing),
        (Argument::Comment, Nothing),
        (Argument::OsType, Nothing),
        (Argument::HighAvailability, Nothing),
        (Argument::CloudInit, Nothing),
        (Argument::Cluster, Stop),
        (Argument::CpuSockets, Nothing),
        (Argument::CpuCores, Restart),
        (Argument::CpuThreads, Restart),
        (Argument::Memory, Nothing),
        (Argument::MaximumMemory, Restart),
        (Argument::GuaranteedMemory, Nothing),
        (Argument::Firmware, Restart),
        (Argument::BootOrder, Restart),
        (Argument::Disk, Nothing),
        (Argument::DiskSize, Nothing),
        (Argument::DiskStorage, Nothing),
        (Argument::DiskBackup, Nothing),
        // The engine would settle for an unplug, but pulling a mounted disk is worse than a clean restart.
        (Argument::DiskBus, Stop),
        (Argument::DiskBootable, Stop),
        (Argument::Nic, Nothing),
        (Argument::NicProfile, Nothing),
        (Argument::NicLinked, Nothing),
        (Argument::NicModel, Unplug),
        (Argument::NicMac, Unplug),
    ],
    size_step: Size::mib(1),
    live_memory_step: Size::mib(128),
    staged_memory_holds_back: true,
    memory_headroom: 4,
    most_cores: 254,
    most_threads: 8,
    hot_buses: &[DiskBus::Virtio, DiskBus::VirtioScsi],
    sdn_rewiring: Unplug,
    cluster_change_drops: Some("affinity and host pinning"),
    vm_name: NameRule { longest: 64, unicode: true, punctuation: "._-" },
    disk_alias: NameRule { longest: 255, unicode: true, punctuation: "._-" },
    nic_name: NameRule { longest: 50, unicode: false, punctuation: "._-" },
    longest_description: 255,
    plain_descriptions: true,
};
