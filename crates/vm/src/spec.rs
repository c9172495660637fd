//! What a user asks of a VM. Whatever is `None` is not managed.
//!
//! Invariant: in JSON a field is left out while it is unset, since an older zone refuses one that it does not know.

use std::net::IpAddr;
use std::time::Duration;

use glebe_core::{SecretString, Size};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::encoding::{optional_seconds, present, seconds, secret};
use crate::{
    Argument, AttachedDisk, Backup, BootDevice, DiskBus, Firmware, Hardware, NicModel, Power, Reference, RentalSpec, Vm,
};

/// A whole VM.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VmSpec {
    /// Its name. Needed for creation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Its comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// The platform's name for the guest's operating system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os_type: Option<String>,
    /// Whether the platform restarts it after a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high_availability: Option<bool>,
    /// What to write to the platform's own guard against deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_protected: Option<bool>,
    /// Whether a change may restart the guest or unplug a device that stays declared.
    pub may_reboot: bool,
    /// Whether it runs. If not managed, it is started once, at creation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<Power>,
    /// Its cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Reference>,
    /// What it is made from. Creation only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Reference>,
    /// Whether its disks are layers on the template's rather than copies. Creation only.
    pub thin: bool,
    /// What the guest is told at its first boot. Creation only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud_init: Option<CloudInit>,
    /// The names of all its tags.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    /// The names of the only hosts that it may run on. Without any, it runs anywhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned_hosts: Option<Vec<String>>,
    /// The name or the id of the medium in its drive, or nothing for an empty drive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cdrom: Option<String>,
    /// CPU, memory and boot settings.
    pub hardware: HardwareSpec,
    /// Whether some of `hardware` or `os_type` is not known yet, so that the rest cannot be checked against it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_hardware: bool,
    /// The disks that are managed.
    pub disks: Vec<DiskSpec>,
    /// Disks to take away.
    pub removed_disks: Vec<DiskRemoval>,
    /// The NICs that are managed.
    pub nics: Vec<NicSpec>,
    /// The names of NICs to take away.
    pub removed_nics: Vec<String>,
    /// Whether its ports must be readable although `nics` manages none, since a start could lose their addresses.
    pub relies_on_ports: bool,
    /// How long to wait for the guest.
    pub waits: Waits,
    /// Where in a tree of zones it may go. Creation only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// What only a public cloud has.
    #[serde(rename = "ucloud", skip_serializing_if = "Option::is_none")]
    pub rental: Option<RentalSpec>,
}

/// What a new VM asks of the zone and the host that it goes to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Placement {
    /// Conditions such as `region=eu`, all of which must hold.
    pub requires: Vec<String>,
    /// No two VMs of a project with the same word here share a host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anti_affinity: Option<String>,
}

/// The managed part of a VM's hardware.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are those of `Hardware`")]
pub struct HardwareSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sockets: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cores: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximum_memory: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guaranteed_memory: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firmware: Option<Firmware>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boot_order: Option<Vec<BootDevice>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tpm: Option<bool>,
}

impl HardwareSpec {
    /// `base` with whatever is managed here.
    pub fn over(&self, base: &Hardware) -> Hardware {
        Hardware {
            sockets: self.sockets.unwrap_or(base.sockets),
            cores: self.cores.unwrap_or(base.cores),
            threads: self.threads.unwrap_or(base.threads),
            memory: self.memory.unwrap_or(base.memory),
            maximum_memory: self.maximum_memory.unwrap_or(base.maximum_memory),
            guaranteed_memory: self.guaranteed_memory.unwrap_or(base.guaranteed_memory),
            firmware: self.firmware.or(base.firmware),
            boot_order: self.boot_order.as_ref().unwrap_or(&base.boot_order).clone(),
            tpm: self.tpm.or(base.tpm),
        }
    }
}

/// Time limits that depend on a guest rather than on the platform. In JSON they are seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Waits {
    /// For a guest to shut down.
    #[serde(with = "seconds")]
    #[schema(value_type = f64, minimum = 0)]
    pub shutdown: Duration,
    /// For another VM to let go of a disk, for which it may have to shut down.
    #[serde(with = "seconds")]
    #[schema(value_type = f64, minimum = 0)]
    pub detach: Duration,
    /// For a guest to report an address after a start, if that is waited for.
    #[serde(with = "optional_seconds", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>, minimum = 0)]
    pub address: Option<Duration>,
}

impl Default for Waits {
    fn default() -> Self {
        Self { shutdown: Duration::from_secs(300), detach: Duration::from_secs(300), address: None }
    }
}

/// How a disk is declared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiskKey {
    /// It is on the VM under this alias already.
    Alias(String),
    /// The VM makes it under this alias, unless it has it.
    Create(String),
    /// It belongs to something else, and only its attachment is managed.
    Id(String),
}

impl DiskKey {
    /// The alias or the id.
    pub fn text(&self) -> &str {
        match self {
            Self::Alias(text) | Self::Create(text) | Self::Id(text) => text,
        }
    }

    /// The disks of `vm` that answer to this key. An alias may have several.
    pub fn find<'a>(&self, vm: &'a Vm) -> Vec<&'a AttachedDisk> {
        let answers = |attached: &&AttachedDisk| match self {
            Self::Alias(alias) | Self::Create(alias) => attached.disk.alias == *alias,
            Self::Id(id) => attached.disk.id == *id,
        };
        vm.disks.iter().filter(answers).collect()
    }
}

/// One managed disk.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DiskSpec {
    /// Which disk.
    pub key: DiskKey,
    /// The id that a disk declared by alias must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_id: Option<String>,
    /// The id of the disk that answered to this key last time, if the caller remembers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_id: Option<String>,
    /// Its size, which can only grow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// Where it is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Reference>,
    /// Whether it tracks changed blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup: Option<Backup>,
    /// How the guest sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus: Option<DiskBus>,
    /// Whether the guest boots from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bootable: Option<bool>,
}

impl DiskSpec {
    /// A disk that must be attached, with nothing else managed.
    pub fn new(key: DiskKey) -> Self {
        Self {
            key,
            expected_id: None,
            last_id: None,
            size: None,
            storage: None,
            backup: None,
            bus: None,
            bootable: None,
        }
    }
}

/// A disk that is no longer declared and leaves the VM.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DiskRemoval {
    /// Which disk.
    pub id: String,
    /// Whether its data is deleted too.
    pub delete: bool,
}

/// One managed NIC.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NicSpec {
    /// Which NIC.
    pub name: String,
    /// What it is connected to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Reference>,
    /// Whether it is to have a profile that is not known yet.
    pub awaits_profile: bool,
    /// How the guest sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<NicModel>,
    /// Its MAC address, in lower case with colons.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mac: Option<String>,
    /// Whether its link is up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linked: Option<bool>,
    /// Its place on a software-defined network.
    pub port: PortSpec,
}

/// The managed part of a port.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PortSpec {
    /// Whether it is held to its MAC address and its groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filtered: Option<bool>,
    /// The ids of all its security groups, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<String>>,
    /// The address to keep it at, or none to let the network choose.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<FixedAddress>)]
    pub address: Option<Option<FixedAddress>>,
    /// Whether the NIC must be on such a network, even if nothing else is asked.
    pub is_required: bool,
}

/// An address that a port keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FixedAddress {
    /// The address.
    #[schema(value_type = String)]
    pub ip: IpAddr,
    /// The subnet that it must be in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subnet_id: Option<String>,
}

/// What a guest is told at its first boot.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CloudInit {
    /// Its host name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    /// The account that gets the keys and the password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// That account's password.
    #[serde(default, with = "secret", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, write_only)]
    pub password: Option<SecretString>,
    /// That account's public keys.
    #[serde(default)]
    pub ssh_keys: Vec<String>,
    /// Name servers.
    #[schema(value_type = Vec<String>)]
    #[serde(default)]
    pub dns_servers: Vec<IpAddr>,
    /// Search domains.
    #[serde(default)]
    pub dns_search: Vec<String>,
    /// Its time zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    /// More cloud-config, which often holds secrets.
    #[serde(default, with = "secret", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, write_only)]
    pub user_data: Option<SecretString>,
    /// Its interfaces.
    #[serde(default)]
    pub networks: Vec<GuestNetwork>,
    /// Present if the guest is Windows, and is told by sysprep. `user_data` is then an answer file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sysprep: Option<Sysprep>,
}

impl CloudInit {
    /// The block that it is written in.
    pub(crate) fn argument(&self) -> Argument {
        if self.sysprep.is_some() { Argument::Sysprep } else { Argument::CloudInit }
    }
}

/// What only Windows is told.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Sysprep {
    /// The Active Directory domain to join.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// Where in that domain its account goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organizational_unit: Option<String>,
    /// The registered organization.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<String>,
    /// Its product key.
    #[serde(default, with = "secret", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, write_only)]
    pub license_key: Option<SecretString>,
    /// Its keyboard layout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_locale: Option<String>,
    /// The language of its interface.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ui_language: Option<String>,
    /// The locale of programs that lack Unicode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_locale: Option<String>,
    /// The format of dates and numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_locale: Option<String>,
}

/// The addresses of one of the guest's interfaces. With none, it uses DHCP.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GuestNetwork {
    /// The guest's name for the interface.
    pub interface: String,
    /// Its IPv4 address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ipv4: Option<StaticAddress>,
    /// Its IPv6 address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ipv6: Option<StaticAddress>,
}

/// An address that is not leased.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StaticAddress {
    /// The address and its prefix.
    #[schema(value_type = String)]
    pub network: ipnet::IpNet,
    /// The default route.
    #[schema(value_type = Option<String>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<IpAddr>,
}
