//! The configuration of a VM or a template.
//!
//! It stays a tree of the API's fields because the engine treats it as one: layered, merged and staged by path.

use std::ops::{Deref, DerefMut};

use serde_json::json;
use uuid::Uuid;

use super::{GIB, System};
use crate::ovirt::wire::Doc;

#[derive(Clone, PartialEq)]
pub struct Settings(Doc);

impl Settings {
    pub const MEMORY: &str = "memory";
    pub const GUARANTEED: &str = "memory_policy.guaranteed";
    pub const MAX_MEMORY: &str = "memory_policy.max";
    pub const SOCKETS: &str = "cpu.topology.sockets";
    pub const PASSWORD: &str = "initialization.root_password";
    pub const BOOT_DEVICES: &str = "os.boot.devices.device";
    pub const TIME_ZONE: &str = "time_zone.name";
    pub const HOSTS: &str = "placement_policy.hosts.host";
    pub const TPM: &str = "tpm_enabled";
    /// The devices that show only with all content, and always as they are now, even in the view of the next run.
    pub const DEVICES: [&str; 5] = ["virtio_scsi", "console", "soundcard_enabled", "rng_device", Self::TPM];

    /// The settings of the template `Blank`.
    pub fn blank() -> Self {
        Self(Doc(json!({
            "description": "",
            "comment": "",
            "type": "server",
            "origin": "ovirt",
            "memory": GIB,
            "memory_policy": {"guaranteed": GIB, "max": 4 * GIB, "ballooning": true},
            "cpu": {"architecture": "x86_64", "topology": {"sockets": 1, "cores": 1, "threads": 1}},
            "cpu_shares": 0,
            "os": {"type": "other", "boot": {"devices": {"device": ["hd"]}}},
            "bios": {"boot_menu": {"enabled": false}},
            "high_availability": {"enabled": false, "priority": 0},
            "placement_policy": {"affinity": "migratable"},
            "delete_protected": false,
            "stateless": false,
            "start_paused": false,
            "io": {"threads": 1},
            "usb": {"enabled": false},
            "multi_queues_enabled": true,
            "virtio_scsi": {"enabled": true},
            "console": {"enabled": false},
            "soundcard_enabled": false,
            "tpm_enabled": false,
            "rng_device": {"source": "urandom"},
            "display": {
                "type": "vnc",
                "video_type": "vga",
                "monitors": 1,
                "copy_paste_enabled": true,
                "file_transfer_enabled": true,
                "smartcard_enabled": false,
            },
            "sso": {"methods": {"method": [{"id": "guest_agent"}]}},
            "cpu_pinning_policy": "none",
            "storage_error_resume_behaviour": "auto_resume",
            "virtio_scsi_multi_queues_enabled": false,
        })))
    }

    /// What is left of these settings once they are staged, since the OVF that holds them has no place for the rest.
    pub fn through_ovf(mut self) -> Self {
        const LOST: &str = "user_name org_name active_directory_ou input_locale ui_language system_locale user_locale \
                            cloud_init_network_protocol root_password";
        self.set("cpu_shares", 0);
        LOST.split(' ').for_each(|field| self.remove(&format!("initialization.{field}")));
        self
    }

    pub fn system(&self) -> &'static System {
        System::named(self.text("os.type").unwrap_or_default())
    }

    pub fn is_uefi(&self) -> bool {
        matches!(self.text("bios.type"), Some("q35_ovmf" | "q35_secure_boot"))
    }

    pub fn memory(&self) -> u64 {
        self.amount(Self::MEMORY)
    }

    pub fn guaranteed(&self) -> u64 {
        self.amount(Self::GUARANTEED)
    }

    pub fn max_memory(&self) -> u64 {
        self.amount(Self::MAX_MEMORY)
    }

    pub fn sockets(&self) -> u64 {
        self.amount(Self::SOCKETS)
    }

    pub fn cores(&self) -> u64 {
        self.amount("cpu.topology.cores")
    }

    pub fn threads(&self) -> u64 {
        self.amount("cpu.topology.threads")
    }

    pub fn cpus(&self) -> u64 {
        self.sockets().saturating_mul(self.cores()).saturating_mul(self.threads())
    }

    pub fn has_scsi_controller(&self) -> bool {
        self.is_true("virtio_scsi.enabled")
    }

    pub fn is_q35(&self) -> bool {
        self.text("bios.type").is_some_and(|firmware| firmware.starts_with("q35"))
    }

    pub fn is_windows(&self) -> bool {
        self.system().is_windows()
    }

    /// Gives settings that have no time zone the default of their kind of system.
    pub fn default_time_zone(&mut self) {
        if !self.has(Self::TIME_ZONE) {
            let zone = if self.is_windows() { "GMT Standard Time" } else { "Etc/GMT" };
            self.set(Self::TIME_ZONE, zone);
        }
    }

    /// The hosts that the VM prefers, or is pinned to.
    pub fn hosts(&self) -> Vec<Uuid> {
        self.list(Self::HOSTS).iter().filter_map(|host| host.id("id")).collect()
    }

    pub fn is_pinned(&self) -> bool {
        self.text("placement_policy.affinity") == Some("pinned")
    }

    fn amount(&self, path: &str) -> u64 {
        self.number(path).unwrap_or_default()
    }
}

impl Deref for Settings {
    type Target = Doc;

    fn deref(&self) -> &Doc {
        &self.0
    }
}

impl DerefMut for Settings {
    fn deref_mut(&mut self) -> &mut Doc {
        &mut self.0
    }
}
