//! VMs, templates and their NICs.

use std::net::Ipv4Addr;
use std::time::Duration;

use uuid::Uuid;

use super::{Attachment, JobId, Settings, World};
use crate::ovirt::failure::{Failure, Result};
use crate::ovirt::wire::Doc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Down,
    ImageLocked,
    WaitForLaunch,
    PoweringUp,
    Up,
    PoweringDown,
    RebootInProgress,
    Migrating,
    Paused,
    SavingState,
    Suspended,
    RestoringState,
}

impl Status {
    /// As messages spell it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Down => "Down",
            Self::ImageLocked => "Image Locked",
            Self::WaitForLaunch => "Wait For Launch",
            Self::PoweringUp => "Powering Up",
            Self::Up => "Up",
            Self::PoweringDown => "Powering Down",
            Self::RebootInProgress => "Reboot In Progress",
            Self::Migrating => "Migrating",
            Self::Paused => "Paused",
            Self::SavingState => "Saving State",
            Self::Suspended => "Suspended",
            Self::RestoringState => "Restoring State",
        }
    }

    /// As the field `status` spells it.
    pub fn name(self) -> String {
        self.title().to_lowercase().replace(' ', "_")
    }
}

pub struct Vm {
    pub id: Uuid,
    pub name: String,
    pub cluster: Uuid,
    /// What the disks are layered on: `Blank` for a clone.
    pub template: Uuid,
    pub original_template: Uuid,
    pub status: Status,
    pub settings: Settings,
    /// The whole configuration for the next run, if anything was staged.
    pub staged: Option<Settings>,
    pub attachments: Vec<Attachment>,
    pub nics: Vec<Nic>,
    pub tags: Vec<Uuid>,
    /// The ISO disk for the next boot.
    pub cdrom: Option<Uuid>,
    /// The files of an extra drive, as the request gave them.
    pub payload: Option<Doc>,
    pub snapshots: Vec<Snapshot>,
    /// The id of the snapshot that stands for the present state.
    pub active_snapshot: Uuid,
    /// When the live moves of its disks, which take turns, will be over.
    pub moving_until: Duration,
    /// Present from launch to power-off, and so also while the guest is suspended.
    pub run: Option<Run>,
    /// Whether the VM has ever booted. The API does not show this.
    pub initialized: bool,
    /// The `initialization` that the guest last applied, and so its host name and static addresses.
    pub guest_setup: Doc,
    /// The power action under way.
    pub job: Option<JobId>,
    /// Counts changes of status, so that a scheduled change can tell that it was overtaken.
    pub generation: u64,
    pub created: u64,
    pub stopped: u64,
    pub stop_reason: Option<String>,
}

/// As much of a snapshot as shows, and as binds its disks. Only the settings can be restored from it.
pub struct Snapshot {
    pub id: Uuid,
    pub description: String,
    pub disks: Vec<Uuid>,
    pub memory: bool,
    pub locked: bool,
    pub taken: u64,
    pub settings: Settings,
}

/// The `initialization` that a start hands to the guest.
#[derive(Clone)]
pub struct Initialization {
    pub setup: Doc,
    /// It is for sysprep rather than cloud-init.
    pub sysprep: bool,
}

impl Initialization {
    /// The kind of drive in which it reaches the guest.
    pub fn drive(&self) -> &'static str {
        if self.sysprep { "floppy" } else { "cdrom" }
    }
}

/// One life of a VM's process.
pub struct Run {
    pub host: Uuid,
    pub started: u64,
    /// The sizes of the hot-plugged memory modules.
    pub modules: Vec<u64>,
    /// What the guest has yet to read.
    pub initialization: Option<Initialization>,
    pub cdrom: Option<Uuid>,
    /// The guest is already dead, although the status does not say so yet.
    pub power_cut: bool,
    /// The guest has booted, and the engine has yet to hear from its agent.
    pub unheard: bool,
}

impl Run {
    pub fn new(host: Uuid, started: u64) -> Self {
        Self { host, started, modules: Vec::new(), initialization: None, cdrom: None, power_cut: false, unheard: false }
    }
}

impl Vm {
    /// A VM that is down and has no devices.
    pub fn new(id: Uuid, name: &str, cluster: Uuid, template: &Template, now: u64) -> Self {
        let mut settings = template.settings.clone();
        ["description", "comment"].into_iter().for_each(|text| settings.set(text, ""));
        if !settings.has("bios.type") {
            settings.set("bios.type", super::Cluster::FIRMWARE);
        }
        Self {
            id,
            name: name.to_owned(),
            cluster,
            template: template.id,
            original_template: template.id,
            status: Status::Down,
            settings,
            staged: None,
            attachments: Vec::new(),
            nics: Vec::new(),
            tags: Vec::new(),
            cdrom: template.cdrom,
            payload: None,
            snapshots: Vec::new(),
            active_snapshot: Uuid::new_v4(),
            moving_until: Duration::ZERO,
            run: None,
            initialized: false,
            guest_setup: Doc::default(),
            job: None,
            generation: 0,
            created: now,
            stopped: now,
            stop_reason: None,
        }
    }

    pub fn is_running(&self) -> bool {
        self.run.is_some()
    }

    /// Whether its guest is already dead, although the status does not say so yet.
    pub fn is_dying(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.power_cut)
    }

    pub fn host(&self) -> Option<Uuid> {
        self.run.as_ref().filter(|_| self.status != Status::Suspended).map(|run| run.host)
    }

    /// The configuration that the next boot will have.
    pub fn next_run(&self) -> &Settings {
        self.staged.as_ref().unwrap_or(&self.settings)
    }

    /// What the API calls `next_run_configuration_exists`.
    pub fn awaits_restart(&self) -> bool {
        self.staged.is_some() || self.nics.iter().any(|nic| !nic.synced)
    }

    pub fn guest_host_name(&self) -> &str {
        self.guest_setup.text("host_name").unwrap_or(&self.name)
    }

    pub fn attachment(&self, disk: Uuid) -> Result<&Attachment> {
        self.attachments.iter().find(|attachment| attachment.disk == disk).ok_or(Failure::NOT_FOUND)
    }

    pub fn attachment_mut(&mut self, disk: Uuid) -> Result<&mut Attachment> {
        self.attachments.iter_mut().find(|attachment| attachment.disk == disk).ok_or(Failure::NOT_FOUND)
    }

    /// Records a snapshot, which takes over the id of the active one, and returns that id.
    pub fn take_snapshot(&mut self, description: &str, disks: Vec<Uuid>, memory: bool, taken: u64) -> Uuid {
        let id = std::mem::replace(&mut self.active_snapshot, Uuid::new_v4());
        self.snapshots.push(Snapshot {
            id,
            description: description.to_owned(),
            disks,
            memory,
            locked: false,
            taken,
            settings: self.settings.clone(),
        });
        id
    }

    pub fn snapshot(&self, id: Uuid) -> Result<&Snapshot> {
        self.snapshots.iter().find(|snapshot| snapshot.id == id).ok_or(Failure::NOT_FOUND)
    }

    pub fn nic(&self, id: Uuid) -> Result<&Nic> {
        self.nics.iter().find(|nic| nic.id == id).ok_or(Failure::NOT_FOUND)
    }

    /// The NICs that the guest sees, each with the guest's name for it.
    pub fn guest_nics(&self) -> impl Iterator<Item = (String, &Nic)> {
        self.nics.iter().enumerate().filter(|(_, nic)| nic.plugged).map(|(index, nic)| (format!("eth{index}"), nic))
    }
}

pub struct Template {
    pub id: Uuid,
    pub name: String,
    /// `Blank` has none.
    pub cluster: Option<Uuid>,
    /// The first version with this name.
    pub base: Uuid,
    pub version_number: u32,
    pub version_name: String,
    pub settings: Settings,
    pub attachments: Vec<Attachment>,
    pub nics: Vec<Nic>,
    pub cdrom: Option<Uuid>,
    pub created: u64,
    pub locked: bool,
    pub sealed: bool,
}

#[derive(Clone)]
pub struct Nic {
    pub id: Uuid,
    pub name: String,
    pub interface: String,
    pub mac: String,
    /// Its place in the order of creation, from which its leased address follows.
    pub serial: u32,
    pub plugged: bool,
    pub linked: bool,
    pub profile: Option<Uuid>,
    /// False while its network has changed since it was plugged.
    pub synced: bool,
}

impl Nic {
    /// The `device_owner` of the logical ports that the engine takes for its own.
    pub const PORT_OWNER: &str = "oVirt";
}

impl World {
    /// A plugged and linked `virtio` NIC with the pool's next MAC address.
    pub fn new_nic(&mut self, name: &str, profile: Option<Uuid>) -> Nic {
        let serial = self.macs_issued;
        self.macs_issued += 1;
        let [_, high, middle, low] = serial.to_be_bytes();
        Nic {
            id: Uuid::new_v4(),
            name: name.to_owned(),
            interface: "virtio".to_owned(),
            mac: format!("56:6f:1a:{high:02x}:{middle:02x}:{low:02x}"),
            serial,
            plugged: true,
            linked: true,
            profile,
            synced: true,
        }
    }

    /// The address of the guest's interface `device`: the one that cloud-init set, or else a lease.
    pub fn guest_address(&self, vm: &Vm, device: &str, nic: &Nic) -> Option<String> {
        let network = self.inventory.network_of(nic.profile).filter(|_| nic.linked)?;
        let configurations = vm.guest_setup.list("nic_configurations.nic_configuration");
        let fixed = configurations
            .iter()
            .find(|setup| setup.text("name") == Some(device) && setup.text("boot_protocol") == Some("static"))
            .and_then(|setup| setup.text("ip.address"));
        let (first, count) = network.pool;
        match (fixed, network.external) {
            (Some(fixed), _) => Some(fixed.to_owned()),
            (None, Some(_)) => Some(self.port_of(nic.id)?.address?.to_string()),
            (None, None) => Some(Ipv4Addr::from(u32::from(first) + nic.serial % count).to_string()),
        }
    }
}
