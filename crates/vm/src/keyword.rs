//! The closed sets of words that users type and read.

use glebe_core::text::quoted_list;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A value that is spelt as one of a few words.
pub trait Keyword: Copy + 'static {
    /// Every value.
    const ALL: &'static [Self];

    /// How users spell this value.
    fn word(self) -> &'static str;

    /// The value spelt `word`, or a message that lists the choices.
    fn parse(word: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|value| value.word() == word).ok_or_else(|| {
            format!("`{word}` is not one of {}", quoted_list(Self::ALL.iter().map(|value| value.word())))
        })
    }
}

// A word is a `tt`, since the schema's derive overlooks a `literal`.
macro_rules! keywords {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:tt),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] #[serde(rename = $word)] $variant),+
        }

        impl Keyword for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }
    )+};
}

keywords! {
    /// Whether a guest should run.
    Power { Running = "running", Stopped = "stopped" }
    /// What a VM is doing.
    Status {
        Creating = "creating",
        Stopped = "stopped",
        Starting = "starting",
        Running = "running",
        Migrating = "migrating",
        Rebooting = "rebooting",
        Stopping = "stopping",
        Paused = "paused",
        Suspended = "suspended",
        Unknown = "unknown",
    }
    /// What boots the guest.
    Firmware { Bios = "bios", Uefi = "uefi", UefiSecureBoot = "uefi_secure_boot" }
    /// Where the firmware looks for a system.
    BootDevice { Disk = "hd", Cdrom = "cdrom", Network = "network" }
    /// How a disk is presented to the guest.
    DiskBus { Virtio = "virtio", VirtioScsi = "virtio_scsi", Sata = "sata", Ide = "ide" }
    /// How a disk's data is stored.
    DiskFormat { Cow = "cow", Raw = "raw" }
    /// How the host caches a disk's data. With `none` it does not.
    DiskCache { None = "none", Writeback = "writeback", Writethrough = "writethrough", Directsync = "directsync", Unsafe = "unsafe" }
    /// Whether a disk tracks changed blocks for backups.
    Backup { None = "none", Incremental = "incremental" }
    /// How something in a public cloud is paid for. `dynamic` and `postpay` are by the hour.
    ChargeType { Dynamic = "dynamic", Postpay = "postpay", Month = "month", Year = "year" }
    /// How a NIC is presented to the guest.
    NicModel { Virtio = "virtio", E1000 = "e1000", E1000e = "e1000e", Rtl8139 = "rtl8139", Passthrough = "pci_passthrough" }
}

impl Status {
    /// Whether a guest exists that a change could hurt. A VM in an unknown status is assumed to have one.
    pub fn has_guest(self) -> bool {
        !matches!(self, Self::Creating | Self::Stopped)
    }

    /// Whether the platform will leave this status by itself.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::Creating | Self::Starting | Self::Migrating | Self::Rebooting | Self::Stopping)
    }

    /// Whether the guest can answer a request to shut down or to take more memory, now or in a moment.
    pub fn is_responsive(self) -> bool {
        self.has_guest() && !matches!(self, Self::Paused | Self::Suspended | Self::Unknown)
    }

    /// The `power` setting that this status satisfies.
    pub fn power(self) -> Power {
        if self.has_guest() && self != Self::Suspended { Power::Running } else { Power::Stopped }
    }
}
