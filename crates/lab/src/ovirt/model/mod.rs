//! Everything the engine knows, as one value.
//!
//! Nothing here decides what is allowed: that is the job of [`super::commands`].

mod affinity;
mod audit;
mod disk;
mod inventory;
mod locks;
mod medium;
mod network;
mod pace;
mod settings;
mod systems;
mod timeline;
mod transfer;
mod vm;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::json;
use uuid::Uuid;

pub use affinity::{AffinityGroup, Members, Rule};
pub use audit::{Audit, Code, Event, Job, JobId, JobStatus};
pub use disk::{Attachment, Disk};
pub use inventory::{Cluster, DataCenter, Domain, Host, Inventory, Named, Tag, find, find_mut, resolve};
pub use locks::{Lock, Locks, Mode};
pub use medium::Medium;
pub use network::{External, Filter, Network, PROVIDER, Profile};
pub use pace::{Pace, Task};
pub use settings::Settings;
pub use systems::{Firmware, SYSTEMS, System, Tpm};
pub use timeline::{Cause, Timeline};
pub use transfer::{Content, Phase, Transfer};
pub use vm::{Initialization, Nic, Run, Status, Template, Vm};

use super::failure::{Failure, Result};
use super::ovn::Ovn;
use super::truth::{Behaviour, Truth};

pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;
/// Block storage is allocated in multiples of this.
pub const EXTENT: u64 = 128 * MIB;
/// The id of the template `Blank`.
pub const BLANK: Uuid = Uuid::nil();
pub const API: &str = "/ovirt-engine/api";

/// A link to the entity `id` of a collection, as the API shows it.
pub fn reference(collection: &str, id: Uuid) -> serde_json::Value {
    json!({"href": format!("{API}/{collection}/{id}"), "id": id.to_string()})
}

/// Where the engine's companions listen, each as a URL without a path.
#[derive(Clone, Default)]
pub struct Endpoints {
    pub keystone: String,
    pub neutron: String,
    pub imageio: String,
}

pub struct World {
    /// What tells this engine from others.
    pub instance: Uuid,
    pub pace: Pace,
    pub timeline: Timeline,
    pub locks: Locks,
    /// How long the request at hand has to wait for its reply.
    pub reply_delay: Duration,
    pub inventory: Inventory,
    pub templates: Vec<Template>,
    pub vms: HashMap<Uuid, Vm>,
    pub disks: HashMap<Uuid, Disk>,
    pub transfers: Vec<Transfer>,
    pub ovn: Ovn,
    pub endpoints: Endpoints,
    pub audit: Audit,
    pub truth: Truth,
    pub behaviours: HashSet<(String, Behaviour)>,
    /// How many MAC addresses the pool has handed out.
    pub macs_issued: u32,
}

impl World {
    pub fn new(pace: Pace, timeline: Timeline) -> Self {
        Self {
            instance: Uuid::new_v4(),
            pace,
            timeline,
            locks: Locks::default(),
            reply_delay: Duration::ZERO,
            inventory: Inventory::default(),
            templates: Vec::new(),
            vms: HashMap::new(),
            disks: HashMap::new(),
            transfers: Vec::new(),
            ovn: Ovn::default(),
            endpoints: Endpoints::default(),
            audit: Audit::default(),
            truth: Truth::default(),
            behaviours: HashSet::new(),
            macs_issued: 0,
        }
    }

    pub fn vm(&self, id: Uuid) -> Result<&Vm> {
        self.vms.get(&id).ok_or(Failure::NOT_FOUND)
    }

    pub fn vm_mut(&mut self, id: Uuid) -> Result<&mut Vm> {
        self.vms.get_mut(&id).ok_or(Failure::NOT_FOUND)
    }

    pub fn disk(&self, id: Uuid) -> Result<&Disk> {
        self.disks.get(&id).ok_or(Failure::NOT_FOUND)
    }

    pub fn disk_mut(&mut self, id: Uuid) -> Result<&mut Disk> {
        self.disks.get_mut(&id).ok_or(Failure::NOT_FOUND)
    }

    pub fn transfer_mut(&mut self, id: Uuid) -> Result<&mut Transfer> {
        let now = self.timeline.timestamp();
        self.transfers.iter_mut().find(|transfer| transfer.id == id && transfer.is_kept(now)).ok_or(Failure::NOT_FOUND)
    }

    pub fn is_in_snapshot(&self, disk: &Disk) -> bool {
        self.vms_with(disk).flat_map(|vm| &vm.snapshots).any(|snapshot| snapshot.disks.contains(&disk.id))
    }

    pub fn behaves(&self, vm: &Vm, behaviour: Behaviour) -> bool {
        self.behaviours.contains(&(vm.name.clone(), behaviour))
    }

    pub fn disks_of<'a>(&'a self, vm: &'a Vm) -> impl Iterator<Item = (&'a Attachment, &'a Disk)> {
        vm.attachments.iter().filter_map(|attachment| Some((attachment, self.disks.get(&attachment.disk)?)))
    }

    /// The VMs to which `disk` is attached, plugged or not.
    pub fn vms_with<'a>(&'a self, disk: &'a Disk) -> impl Iterator<Item = &'a Vm> {
        disk.vms.iter().filter_map(|id| self.vms.get(id))
    }

    pub fn vms_plugged_into<'a>(&'a self, disk: &'a Disk) -> impl Iterator<Item = &'a Vm> {
        self.vms_with(disk).filter(|vm| vm.attachment(disk.id).is_ok_and(|attachment| attachment.active))
    }

    pub fn vms_on(&self, host: Uuid) -> impl Iterator<Item = &Vm> {
        self.vms.values().filter(move |vm| vm.host() == Some(host))
    }

    /// The memory that `host` can still give to VMs.
    pub fn free_memory(&self, host: &Host) -> u64 {
        self.vms_on(host.id).fold(host.memory, |free, vm| free.saturating_sub(vm.settings.memory()))
    }

    pub fn disks_on(&self, domain: Uuid) -> impl Iterator<Item = &Disk> {
        self.disks.values().filter(move |disk| disk.domain == domain)
    }

    pub fn free_space(&self, domain: &Domain) -> u64 {
        self.disks_on(domain.id).fold(domain.capacity, |free, disk| free.saturating_sub(disk.actual_size()))
    }

    /// Whether a guest agent is reporting from inside `vm`.
    pub fn agent_reports(&self, vm: &Vm) -> bool {
        matches!(vm.status, Status::Up | Status::Migrating | Status::PoweringDown)
            && vm.run.as_ref().is_some_and(|run| !run.unheard)
            && !self.behaves(vm, Behaviour::NoGuestAgent)
    }
}
