//! What UCloud can change, and at what cost.

use glebe_core::Size;
use glebe_vm::Needs::{Never, Nothing, Stop};
use glebe_vm::{Argument, DiskBus, DiskWork, NameRule, Rules};

const NAME: NameRule = NameRule { longest: 63, unicode: true, punctuation: "._-" };

/// The rules of UHost.
pub static RULES: Rules = Rules {
    platform: "ucloud",
    arguments: &[
        (Argument::Name, Nothing),
        (Argument::Description, Nothing),
        (Argument::CloudInit, Nothing),
        (Argument::Cluster, Never),
        (Argument::CpuSockets, Stop),
        (Argument::CpuCores, Never),
        (Argument::CpuThreads, Never),
        (Argument::Memory, Stop),
        (Argument::Disk, Nothing),
        (Argument::DiskAlias, Nothing),
        (Argument::DiskSize, Nothing),
        (Argument::DiskStorage, Never),
        (Argument::DiskBus, Never),
        (Argument::Nic, Never),
        (Argument::NicProfile, Never),
        (Argument::NicMac, Never),
        (Argument::NicLinked, Never),
        (Argument::CloudInstance, Never),
        (Argument::MachineType, Never),
        (Argument::ChargeType, Never),
        (Argument::Firewall, Nothing),
    ],
    size_step: Size::gib(1),
    disk_extent: Size::gib(1),
    overlaps: &[DiskWork::Allocate],
    live_memory_step: Size::gib(1),
    staged_memory_holds_back: false,
    memory_headroom: 1,
    most_cores: 1,
    most_threads: 1,
    hot_buses: &[DiskBus::Virtio],
    nics_need_profiles: false,
    configures_nics_by_mac: false,
    // A host is `Running` before and after its own reboot, so a lost reply could not be told from a lost request.
    reboots: false,
    boots_at_creation: true,
    sdn_rewiring: Never,
    cluster_change_drops: None,
    windows_switch_stages: None,
    vm_name: NAME,
    // A disk's name and a host's remark must have room for Glebe's marks too.
    disk_alias: NameRule { longest: 40, unicode: true, punctuation: "_-" },
    longest_description: 150,
    nic_name: NAME,
    tag_name: NAME,
    plain_descriptions: false,
};
