//! A VM as a platform reports it.
//!
//! These values hold no secrets, so a caller may store one and plan against it later.

use std::net::IpAddr;

use glebe_core::{Owner, Size};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::{
    Backup, CloudInstance, DiskBus, DiskFormat, DiskMark, DiskOptions, Hardware, LiveLimits, Named, Nic, Status, VmMark,
};

/// One VM with its devices.
#[skip_serializing_none]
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
    pub mark: Option<VmMark>,
    /// Who is making it, while it is unfinished. It means something only to the site that was asked.
    #[serde(skip)]
    pub owner: Option<Owner>,
    /// What it is doing.
    pub status: Status,
    /// False only if the platform can show that it never ran. That is asked only of an unfinished VM.
    pub may_have_run: bool,
    /// The cluster that it belongs to.
    pub cluster: Named,
    /// The host that it runs on.
    pub host: Option<Named>,
    /// The template that it was made from, if the platform remembers.
    pub template: Option<Named>,
    /// Whether its disks are independent of that template.
    pub cloned: bool,
    /// The platform's name for the guest's operating system.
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
    pub cdrom: Option<Named>,
    /// The hardware that the guest has now.
    pub hardware: Hardware,
    /// The hardware of the next boot, if the platform keeps it apart.
    pub staged: Option<Hardware>,
    /// What the running guest can be given, if that is less than the rules allow.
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
    /// Whether a move of it or of a disk was cut short, and has left a copy that nothing uses.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_leftovers: bool,
    /// Whether its TPM's state and UEFI variables outlast it even if none of its present disks does. Without a value
    /// they never do, and otherwise they do whenever a disk is kept.
    pub keeps_firmware_data: Option<bool>,
    /// The addresses that its first boot was told to take, where the platform remembers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub static_addresses: Vec<String>,
    /// Buses that its chipset does not have.
    pub missing_buses: Vec<DiskBus>,
    /// Every attached disk.
    pub disks: Vec<AttachedDisk>,
    /// Every NIC.
    pub nics: Vec<Nic>,
    /// Why the NICs' ports could not be read, if so. They then show none.
    pub ports_unread: Option<String>,
    /// The addresses that the guest reports, without link-local ones.
    pub ip_addresses: Vec<String>,
    /// Where it is, if a zone placed it.
    pub location: Option<Location>,
    /// What it has only in a public cloud.
    #[serde(rename = "ucloud")]
    pub cloud_instance: Option<CloudInstance>,
}

/// Where in a tree of zones a VM is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Location {
    /// The way from the zone that was asked to the one that runs it, such as `eu/paris`.
    pub zone: String,
    /// The kind of site that runs it.
    pub platform: String,
    /// Whether the zone that was asked only watches it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unmanaged: bool,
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
            has_leftovers: false,
            keeps_firmware_data: None,
            static_addresses: Vec::new(),
            missing_buses: Vec::new(),
            disks: Vec::new(),
            nics: Vec::new(),
            ports_unread: None,
            ip_addresses: Vec::new(),
            location: None,
            cloud_instance: None,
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

/// A disk, attached or not.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Disk {
    /// The platform's id.
    pub id: String,
    /// Its name, which need not be unique.
    pub alias: String,
    /// Its description, without Glebe's mark.
    pub description: String,
    /// Why Glebe made it.
    pub mark: Option<DiskMark>,
    /// Who is making it, while it is unfinished. Only its own site needs to know.
    #[serde(skip)]
    pub owner: Option<Owner>,
    /// Whether Glebe made it, under this alias, as a resource of its own.
    pub standalone: bool,
    /// The size that a guest sees. A directly mapped volume has none.
    pub size: Option<Size>,
    /// Where it is stored. Only a template's disk has several copies.
    pub storage: Vec<Named>,
    /// How its data is stored.
    pub format: Option<DiskFormat>,
    /// Whether it takes space only as it is written.
    pub sparse: Option<bool>,
    /// Whether several VMs can have it at once.
    pub shareable: bool,
    /// Whether it tracks changed blocks.
    pub backup: Backup,
}

/// A disk and the way it is connected to a VM.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AttachedDisk {
    /// The disk.
    pub disk: Disk,
    /// Its bus, if Glebe knows that kind.
    pub bus: Option<DiskBus>,
    /// Whether the guest boots from it.
    pub bootable: bool,
    /// Whether the guest sees it.
    pub plugged: bool,
    /// How the VM uses it.
    #[serde(default, skip_serializing_if = "DiskOptions::is_empty")]
    pub options: DiskOptions,
}

/// What a listing knows of a VM.
#[skip_serializing_none]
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
    pub host: Option<Named>,
    /// The hardware that the guest has now.
    pub hardware: Hardware,
    /// Whether staged and running settings differ.
    pub reboot_required: bool,
    /// Whether Glebe began to restart it and has not ended that.
    pub is_restarting: bool,
    /// Where it is, if a zone placed it.
    pub location: Option<Location>,
}
