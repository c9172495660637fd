//! The single operations that a platform performs. Every name in them is already resolved to an id.

use std::collections::BTreeMap;
use std::time::Duration;

use glebe_core::Size;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::catalog::{Blueprint, VnicProfile};
use crate::{
    Backup, DiskBus, DiskFormat, DiskMark, DiskOptions, DiskWork, Hardware, HardwareSpec, Labels, Named, NicEdit,
    PortSpec, Reference, VmMark, VmSpec,
};

/// One operation on an existing VM.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Action {
    /// Changes settings that the guest does not see. What is staged stays staged.
    Relabel(Labels),
    /// Gives the guest `now` at once and `next` from its next boot. They are equal for a stopped VM.
    /// A new `os_type` goes with them, since either may be invalid without the other.
    SetHardware { now: Hardware, next: Hardware, os_type: Option<String> },
    /// Moves a stopped VM to the cluster with this id.
    ChangeCluster(String),
    /// Adds and removes tags by name. One that the platform does not know yet is made.
    Retag { add: Vec<String>, remove: Vec<String> },
    /// Confines the VM to the hosts with these ids, or with none sets it free.
    Pin(Vec<String>),
    /// Puts the medium with this id into the drive, now and for later boots, or empties it.
    ChangeMedium(Option<String>),
    /// Makes a disk, through [`crate::Platform::allocate`]. The next plan attaches it, and can find it by its mark.
    CreateDisk(NewDisk, Attachment),
    /// Attaches and plugs an existing disk.
    AttachDisk { id: String, attachment: Attachment },
    /// Changes an attached disk.
    EditDisk { id: String, edit: DiskEdit },
    /// Changes how an attached disk is connected.
    Reconnect {
        id: String,
        bus: Option<DiskBus>,
        bootable: Option<bool>,
        #[serde(default)]
        options: DiskOptions,
    },
    /// Shows an attached disk to the guest.
    PlugDisk(String),
    /// Detaches a disk and keeps it.
    DetachDisk(String),
    /// Deletes an attached disk.
    DeleteDisk(String),
    /// Adds a NIC.
    AddNic { name: String, settings: NicEdit, plugged: bool },
    /// Changes a NIC.
    EditNic { id: String, edit: NicEdit },
    /// Shows a NIC to the guest, or takes it away.
    PlugNic { id: String, plugged: bool },
    /// Writes the port of the NIC of this name, which is on the profile with this id, and makes it if there is none.
    SetPort { nic: String, profile_id: String, edit: PortSpec },
    /// Removes a NIC.
    RemoveNic(String),
    /// Puts the VM behind the firewall with this id.
    SetFirewall(String),
    /// Starts or resumes the guest and waits until it runs. Like every action, it keeps the ports' fixed addresses.
    Start,
    /// Asks the guest to shut down and waits this long. It never cuts the power.
    Shutdown(Duration),
    /// Cuts the power.
    PowerOff,
    /// Restarts the guest gracefully, which applies what is staged.
    Reboot,
    /// Moves the running guest to the host with this id, or to one of the platform's choice.
    Migrate(Option<String>),
    /// Deletes the copies that an interrupted move has left.
    ClearLeftovers,
    /// Deletes the stopped VM and every disk still attached to it.
    Delete,
}

impl Action {
    /// Completes the words "failed while".
    pub fn activity(&self) -> &'static str {
        match self {
            Self::Relabel(_) => "writing its settings",
            Self::SetHardware { .. } => "changing its CPU, memory or boot settings",
            Self::ChangeCluster(_) => "moving it to another cluster",
            Self::Retag { .. } => "changing its tags",
            Self::Pin(_) => "pinning it to hosts",
            Self::ChangeMedium(_) => "changing its CD",
            Self::SetPort { .. } => "setting up a NIC's port",
            Self::CreateDisk(..) => "creating a disk",
            Self::AttachDisk { .. } => "attaching a disk",
            Self::EditDisk { edit, .. } => edit.activity(),
            Self::Reconnect { .. } => "changing a disk's attachment",
            Self::PlugDisk(_) => "plugging a disk",
            Self::DetachDisk(_) => "detaching a disk",
            Self::DeleteDisk(_) => "deleting a disk",
            Self::AddNic { .. } => "adding a NIC",
            Self::EditNic { .. } => "changing a NIC",
            Self::PlugNic { plugged: true, .. } => "plugging a NIC",
            Self::PlugNic { plugged: false, .. } => "unplugging a NIC",
            Self::RemoveNic(_) => "removing a NIC",
            Self::SetFirewall(_) => "changing its firewall",
            Self::Start => "starting it",
            Self::Shutdown(_) => "shutting it down",
            Self::PowerOff => "powering it off",
            Self::Reboot => "rebooting it",
            Self::Migrate(_) => "migrating it",
            Self::ClearLeftovers => "clearing up after an interrupted move",
            Self::Delete => "deleting it",
        }
    }
}

/// How a disk is to be connected.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// How the guest sees it.
    pub bus: DiskBus,
    /// Whether the guest boots from it.
    pub bootable: bool,
    /// How the VM uses it.
    #[serde(default)]
    pub options: DiskOptions,
}

/// A change to a disk itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiskEdit {
    /// Enlarges it.
    Grow(Size),
    /// Moves it to the storage with this id.
    Move(String),
    /// Switches the tracking of changed blocks.
    SetBackup(Backup),
    /// Gives it this alias.
    Rename(String),
    /// Writes its description and its mark.
    Describe(String, Option<DiskMark>),
}

impl DiskEdit {
    pub(crate) fn work(&self) -> DiskWork {
        match self {
            Self::Grow(_) => DiskWork::Grow,
            Self::Move(_) => DiskWork::Move,
            Self::SetBackup(_) | Self::Rename(_) | Self::Describe(..) => DiskWork::Relabel,
        }
    }

    /// Completes the words "failed while".
    pub fn activity(&self) -> &'static str {
        match self {
            Self::Grow(_) => "growing a disk",
            Self::Move(_) => "moving a disk",
            Self::SetBackup(_) | Self::Rename(_) | Self::Describe(..) => "writing a disk's settings",
        }
    }
}

/// A disk to make. The platform chooses what is `None`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of `Disk`")]
pub struct NewDisk {
    pub alias: String,
    pub description: String,
    pub mark: DiskMark,
    pub size: Size,
    pub storage: Named,
    pub format: Option<DiskFormat>,
    pub sparse: Option<bool>,
    pub backup: Backup,
}

/// A VM to make, stopped and not protected. The steps that follow complete it.
#[derive(Debug)]
pub struct NewVm<'a> {
    /// Its name.
    pub name: &'a str,
    /// The mark that it must carry from the first moment.
    pub mark: VmMark,
    /// The id of its cluster.
    pub cluster_id: &'a str,
    /// What it is made from.
    pub template: &'a Blueprint,
    /// Whether its disks are layers on the template's.
    pub thin: bool,
    /// Its hardware. The platform derives or inherits the rest.
    pub hardware: &'a HardwareSpec,
    /// For each of the template's disks, in order, what its copy should be like.
    pub disks: Vec<(Option<Named>, Option<Backup>)>,
    /// All that is asked of it, for a platform that boots it at once and so cannot wait for those steps.
    pub spec: &'a VmSpec,
    /// What the profiles of its NICs stand for.
    pub profiles: &'a BTreeMap<Reference, VnicProfile>,
}
