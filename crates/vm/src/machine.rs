//! A VM as a platform reports it.
//!
//! These values hold no secrets, so a caller may store one and plan against it later.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use glebe_core::{Owner, Size};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Argument, Backup, BootDevice, DiskBus, DiskFormat, DiskMark, Firmware, Keyword, Named, NicModel, Rental, Status,
    VmMark,
};

/// One VM with its devices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Vm {
    /// The platform's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its description.
    pub description: String,
    /// Its comment, without Glebe's mark.
    pub comment: String,
    /// Work that Glebe began on it and has not ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<VmMark>,
    /// Who is making it, while it is unfinished. Only its own site needs to know.
    #[serde(skip)]
    pub owner: Option<Owner>,
    /// What it is doing.
    pub status: Status,
    /// False only if the platform can show that it never ran. That is asked only of an unfinished VM.
    pub may_have_run: bool,
    /// The cluster that it belongs to.
    pub cluster: Named,
    /// The host that it runs on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Named>,
    /// The template that it was made from, if the platform remembers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Named>,
    /// Whether its disks are independent of that template.
    pub cloned: bool,
    /// The platform's name for the guest's operating system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os_type: Option<String>,
    /// Whether the platform restarts it after a failure.
    pub high_availability: bool,
    /// The platform's own guard against deletion.
    pub delete_protected: bool,
    /// The names of its tags, in order.
    pub tags: Vec<String>,
    /// Whether the account may not see its tags. It then shows none.
    #[serde(default)]
    pub tags_hidden: bool,
    /// The only hosts that it may run on, by name. Without any, it runs anywhere in its cluster.
    pub pinned_hosts: Vec<Named>,
    /// The medium that it boots with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cdrom: Option<Named>,
    /// The hardware that the guest has now.
    pub hardware: Hardware,
    /// The hardware of the next boot, if the platform keeps it apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub staged: Option<Hardware>,
    /// What the running guest can be given, if that is less than the rules allow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_limits: Option<LiveLimits>,
    /// The names of staged settings that Glebe does not manage.
    pub other_staged: Vec<String>,
    /// The names of its settings that the platform forgets when it applies staged ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_by_staging: Vec<String>,
    /// Whether its video device works only with UEFI.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub video_needs_uefi: bool,
    /// Whether the platform still keeps secrets that Glebe stored for the first boot.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_secrets: bool,
    /// Buses that its chipset does not have.
    pub missing_buses: Vec<DiskBus>,
    /// Every attached disk.
    pub disks: Vec<AttachedDisk>,
    /// Every NIC.
    pub nics: Vec<Nic>,
    /// Why the NICs' ports could not be read, if so. They then show none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ports_unread: Option<String>,
    /// The addresses that the guest reports, without link-local ones.
    pub ip_addresses: Vec<String>,
    /// Where it is, if a zone placed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// What it has only in a public cloud.
    #[serde(default, rename = "ucloud", skip_serializing_if = "Option::is_none")]
    pub rental: Option<Rental>,
}

/// Where in a tree of zones a VM is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Location {
    /// The way from the zone that was asked to the one that runs it, such as `eu/paris`.
    pub zone: String,
    /// The kind of site that runs it.
    pub platform: String,
}

impl Vm {
    /// A stopped VM that has nothing but this hardware, not even an id.
    pub fn blank(hardware: Hardware) -> Self {
        Self {
            id: String::new(),
            name: String::new(),
            description: String::new(),
            comment: String::new(),
            mark: None,
            owner: None,
            status: Status::Stopped,
            may_have_run: false,
            cluster: Named::default(),
            host: None,
            template: None,
            cloned: true,
            os_type: None,
            high_availability: false,
            delete_protected: false,
            tags: Vec::new(),
            tags_hidden: false,
            pinned_hosts: Vec::new(),
            cdrom: None,
            hardware,
            staged: None,
            live_limits: None,
            other_staged: Vec::new(),
            lost_by_staging: Vec::new(),
            video_needs_uefi: false,
            keeps_secrets: false,
            missing_buses: Vec::new(),
            disks: Vec::new(),
            nics: Vec::new(),
            ports_unread: None,
            ip_addresses: Vec::new(),
            location: None,
            rental: None,
        }
    }

    /// The hardware that the next boot will have.
    pub fn next_hardware(&self) -> &Hardware {
        self.staged.as_ref().unwrap_or(&self.hardware)
    }

    /// One sentence for each setting that waits for a reboot.
    pub fn pending_changes(&self) -> Vec<String> {
        let hardware = self.hardware.differences(self.next_hardware()).map(|(_, sentence)| sentence);
        hardware.chain(self.other_staged.iter().map(|name| format!("{name}, staged outside Glebe"))).collect()
    }

    /// Whether its creation was begun by Glebe and not finished.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.mark, Some(VmMark::Unfinished { .. }))
    }

    /// Whether it is half made, is not running, and Glebe has not started it.
    pub fn awaits_first_start(&self) -> bool {
        matches!(self.mark, Some(VmMark::Unfinished { started: false, .. })) && !self.status.has_guest()
    }

    /// Whether a creation that ended in `failure` keeps it out of the state, for the next run to resume by its mark.
    ///
    /// Stored beside an error it would be tainted, and the next run would want to delete a VM that may hold data. An
    /// interrupted client fails by itself, so then it can be stored without an error.
    pub fn is_left_to_resume(&self, failure: &crate::Failure) -> bool {
        self.is_unfinished() && !self.awaits_first_start() && !failure.is_cancellation()
    }

    /// Whether nobody else has started it either, so that it can hold no data.
    pub fn is_disposable(&self) -> bool {
        self.awaits_first_start() && !self.may_have_run
    }

    /// The plugged NICs whose address Glebe keeps, each with that address.
    pub fn fixed_addresses(&self) -> impl Iterator<Item = (&Nic, IpAddr)> {
        self.nics.iter().filter(|nic| nic.plugged).filter_map(|nic| Some((nic, nic.port.as_ref()?.fixed_address?)))
    }

    /// The attached disk with that id.
    pub fn disk(&self, id: &str) -> Option<&AttachedDisk> {
        self.disks.iter().find(|attached| attached.disk.id == id)
    }

    /// The NIC with that name.
    pub fn nic(&self, name: &str) -> Option<&Nic> {
        self.nics.iter().find(|nic| nic.name == name)
    }
}

/// The settings that can differ between a running guest and its next boot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hardware {
    /// CPU sockets.
    pub sockets: u32,
    /// Cores per socket.
    pub cores: u32,
    /// Threads per core.
    pub threads: u32,
    /// The guest's memory.
    pub memory: Size,
    /// How far memory can grow without a restart.
    pub maximum_memory: Size,
    /// What the host never takes back.
    pub guaranteed_memory: Size,
    /// What boots the guest, if the platform says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firmware: Option<Firmware>,
    /// Where it boots from.
    pub boot_order: Vec<BootDevice>,
    /// Whether it has a TPM, if that was read. A listing may leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tpm: Option<bool>,
}

impl Hardware {
    /// Each setting that `other` has differently, with a sentence such as `memory from 4GiB to 8GiB`.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = (Argument, String)> + use<> {
        let pairs = (self != other).then(|| self.settings().into_iter().zip(other.settings()));
        pairs.into_iter().flatten().filter_map(|((argument, from), (_, to))| {
            (from != to).then(|| (argument, format!("{} from {from} to {to}", argument.name())))
        })
    }

    fn settings(&self) -> [(Argument, String); 9] {
        let boot_order: Vec<_> = self.boot_order.iter().map(|device| device.word()).collect();
        [
            (Argument::CpuSockets, self.sockets.to_string()),
            (Argument::CpuCores, self.cores.to_string()),
            (Argument::CpuThreads, self.threads.to_string()),
            (Argument::Memory, self.memory.to_string()),
            (Argument::MaximumMemory, self.maximum_memory.to_string()),
            (Argument::GuaranteedMemory, self.guaranteed_memory.to_string()),
            (Argument::Firmware, self.firmware.map_or("the default", Keyword::word).to_owned()),
            (Argument::BootOrder, format!("[{}]", boot_order.join(", "))),
            (Argument::Tpm, self.has_tpm().to_string()),
        ]
    }

    /// Whether it is known to have a TPM.
    pub fn has_tpm(&self) -> bool {
        self.tpm == Some(true)
    }

    /// Whether it is known to boot by UEFI.
    pub fn has_uefi(&self) -> bool {
        matches!(self.firmware, Some(Firmware::Uefi | Firmware::UefiSecureBoot))
    }

    /// How many CPUs the guest sees.
    pub fn cpus(&self) -> u32 {
        self.sockets.saturating_mul(self.cores).saturating_mul(self.threads)
    }
}

/// What one running guest can be given without a boot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LiveLimits {
    /// How many sockets it can have.
    #[schema(value_type = Object)]
    pub sockets: RangeInclusive<u32>,
    /// Whether it has a slot for more memory.
    pub takes_memory: bool,
}

/// A disk, attached or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Disk {
    /// The platform's id.
    pub id: String,
    /// Its name, which need not be unique.
    pub alias: String,
    /// Its description, without Glebe's mark.
    pub description: String,
    /// Why Glebe made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<DiskMark>,
    /// Who is making it, while it is unfinished. Only its own site needs to know.
    #[serde(skip)]
    pub owner: Option<Owner>,
    /// Whether Glebe made it, under this alias, as a resource of its own.
    pub standalone: bool,
    /// The size that a guest sees. A directly mapped volume has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// Where it is stored. Only a template's disk has several copies.
    pub storage: Vec<Named>,
    /// How its data is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<DiskFormat>,
    /// Whether it takes space only as it is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sparse: Option<bool>,
    /// Whether several VMs can have it at once.
    pub shareable: bool,
    /// Whether it tracks changed blocks.
    pub backup: Backup,
}

/// A disk and the way it is connected to a VM.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AttachedDisk {
    /// The disk.
    pub disk: Disk,
    /// Its bus, if Glebe knows that kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus: Option<DiskBus>,
    /// Whether the guest boots from it.
    pub bootable: bool,
    /// Whether the guest sees it.
    pub plugged: bool,
}

/// A network interface.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Nic {
    /// The platform's id.
    pub id: String,
    /// Its name, unique within the VM.
    pub name: String,
    /// What it is connected to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Named>,
    /// Whether that profile is on a software-defined network.
    pub on_sdn: bool,
    /// Its model, if Glebe knows that kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<NicModel>,
    /// Its MAC address, in lower case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mac: Option<String>,
    /// Whether its link is up.
    pub linked: bool,
    /// Whether the guest sees it.
    pub plugged: bool,
    /// Where it joins a software-defined network. It may have none before its first start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<Port>,
}

/// A NIC's place on a software-defined network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Port {
    /// The network's id for it.
    pub id: String,
    /// Whether it is held to its MAC address and its security groups. There is one switch for both.
    pub filtered: bool,
    /// The ids of its security groups, in order.
    pub groups: Vec<String>,
    /// The address that it has now.
    #[schema(value_type = Option<String>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
    /// The subnet of that address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subnet_id: Option<String>,
    /// The address that Glebe keeps it at.
    #[schema(value_type = Option<String>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_address: Option<IpAddr>,
}

/// What a listing knows of a VM.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// The platform's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// What it is doing.
    pub status: Status,
    /// The cluster that it belongs to.
    pub cluster: Named,
    /// The host that it runs on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Named>,
    /// The hardware that the guest has now.
    pub hardware: Hardware,
    /// Whether staged and running settings differ.
    pub reboot_required: bool,
    /// Whether Glebe began to restart it and has not ended that.
    pub is_restarting: bool,
    /// Where it is, if a zone placed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}
