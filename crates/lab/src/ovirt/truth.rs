//! What really happened to guests and data, for tests to judge by without trusting the REST API.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use super::model::{Initialization, Medium, Nic, Vm, World, find};
use super::wire::Doc;

/// A way for one VM to misbehave. Each is off until it is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Behaviour {
    /// The guest ignores shutdown and reboot requests; the VM goes back to `up` after five steps.
    IgnoresShutdown,
    /// The guest reports no devices, addresses or host name.
    NoGuestAgent,
    /// A start is accepted, then the VM goes back to `down`.
    LaunchFails,
    /// Creation is accepted, then the VM vanishes.
    TemplateCopyFails,
    /// A live change of CPUs or memory gets 200 and keeps the old value.
    HotPlugFails,
    /// A disk cannot be plugged into the running VM.
    DiskHotPlugFails,
    /// The guest does not let go of a disk that is unplugged or detached.
    DiskUnplugFails,
    /// A migration is accepted, then the VM stays where it was.
    MigrationFails,
}

/// Something that interrupted a running guest or destroyed data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Harm {
    /// The VM's name; empty for a disk that was attached to none.
    pub vm: String,
    /// What happened.
    pub kind: HarmKind,
    /// The disk's alias or the NIC's name, where one was concerned.
    pub device: Option<String>,
}

/// The kinds of [`Harm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HarmKind {
    /// The guest shut down gracefully.
    Shutdown,
    /// The guest lost power.
    PowerCut,
    /// The guest rebooted, warm or cold.
    Reboot,
    /// A disk was unplugged or detached from the running guest.
    DiskUnplugged,
    /// A NIC was unplugged from the running guest.
    NicUnplugged,
    /// A disk was destroyed, alone or with its VM.
    DiskDeleted,
    /// The VM was removed.
    VmDeleted,
}

/// What a guest saw as it booted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Boot {
    /// Bytes of memory.
    pub memory: u64,
    /// Sockets times cores times threads.
    pub cpus: u64,
    /// The plugged disks.
    pub disks: Vec<BootDisk>,
    /// The plugged NICs.
    pub nics: Vec<BootNic>,
    /// The VM's `initialization`, with the real `root_password`, if this boot applied it with cloud-init.
    pub cloud_init: Option<Value>,
    /// The same, if this boot applied it with sysprep.
    pub sysprep: Option<Value>,
    /// The drives that were there to set the guest up: the engine's own for cloud-init, and the VM's payload.
    pub media: Vec<Medium>,
    /// The VM's settings in the API's layout but with real numbers and booleans, devices such as `console` included.
    pub settings: Value,
    /// The name of the host.
    pub host: String,
    /// The alias of the ISO disk in the drive.
    pub cdrom: Option<String>,
}

/// A disk in a [`Boot`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BootDisk {
    /// Its alias.
    pub alias: String,
    /// Its size in bytes.
    pub size: u64,
}

/// A NIC in a [`Boot`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BootNic {
    /// Its name in the engine.
    pub name: String,
    /// Its MAC address.
    pub mac: String,
    /// The name of its network, if it has a profile.
    pub network: Option<String>,
    /// Its logical port, if the network is external.
    pub port: Option<BootPort>,
}

/// The logical port of a [`BootNic`], as the guest's first DHCP request met it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BootPort {
    /// Its id.
    pub id: String,
    /// The address that it leases, if its network has a subnet.
    pub address: Option<String>,
    /// Whether that address was asked for, rather than chosen by OVN.
    pub fixed: bool,
    /// Whether port security is on.
    pub port_security: bool,
    /// The groups as the provider lists them: ids, or the literal `Default`.
    pub security_groups: Vec<String>,
    /// The names of the groups whose rules really apply, sorted. A port that was created with port security is in
    /// `Default` even if it does not list it.
    pub enforced_groups: Vec<String>,
}

/// A disk that exists and belongs to no template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiskRecord {
    /// Its id.
    pub id: String,
    /// Its alias.
    pub alias: String,
    /// Its size in bytes.
    pub size: u64,
    /// The names of the VMs to which it is attached.
    pub vms: Vec<String>,
}

/// What was uploaded to a disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiskContent {
    /// Where the furthest write or zeroing ended.
    pub length: u64,
    /// The SHA-256 of that many bytes, in lower-case hexadecimal.
    pub sha256: String,
}

/// A template, with what the API does not show of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateRecord {
    /// Its id.
    pub id: String,
    /// The name that all its versions share.
    pub name: String,
    /// Its version number.
    pub version: u32,
    /// Whether it was made with `seal`.
    pub sealed: bool,
}

#[derive(Default)]
pub(super) struct Truth {
    pub harm: Vec<Harm>,
    /// By the VM's name at the time.
    pub boots: HashMap<String, Vec<Boot>>,
    pub hot_plugs: HashMap<String, Vec<BootNic>>,
}

impl Truth {
    pub fn hurt(&mut self, vm: &str, kind: HarmKind, device: Option<&str>) {
        self.harm.push(Harm { vm: vm.to_owned(), kind, device: device.map(str::to_owned) });
    }
}

impl Boot {
    /// What the guest's cloud-init was given as its user-data.
    pub fn user_data(&self) -> Option<&str> {
        self.media.iter().find_map(Medium::user_data)
    }

    pub(super) fn of(world: &World, vm: &Vm, initialization: Option<&Initialization>) -> Self {
        let applied = |sysprep| initialization.filter(|it| it.sysprep == sysprep).map(|it| &it.setup);
        // A start that asks for an initialization displaces a payload in the same kind of drive.
        let is_displaced = |payload: &Medium| initialization.is_some_and(|it| it.drive() == payload.device);
        let payload = vm.payload.as_ref().map(Medium::of_payload).filter(|payload| !is_displaced(payload));
        let mut settings = vm.settings.clone();
        settings.remove("initialization");
        let host = vm.host().and_then(|host| find(&world.inventory.hosts, host).ok());
        let cdrom = vm.run.as_ref().and_then(|run| world.disk(run.cdrom?).ok());
        let plugged_disks = world.disks_of(vm).filter(|(attachment, _)| attachment.active);
        let nics = vm.guest_nics().map(|(_, nic)| BootNic::of(world, nic));
        Self {
            memory: vm.settings.memory(),
            cpus: vm.settings.cpus(),
            disks: plugged_disks.map(|(_, disk)| BootDisk { alias: disk.alias.clone(), size: disk.size }).collect(),
            nics: nics.collect(),
            cloud_init: applied(false).map(|setup| setup.0.clone()),
            sysprep: applied(true).map(|setup| setup.0.clone()),
            media: applied(false).map(Medium::for_cloud_init).into_iter().chain(payload).collect(),
            settings: Doc::clone(&settings).0,
            host: host.map(|host| host.name.clone()).unwrap_or_default(),
            cdrom: cdrom.map(|disk| disk.alias.clone()),
        }
    }
}

impl BootNic {
    pub(super) fn of(world: &World, nic: &Nic) -> Self {
        let port = world.inventory.external_of(nic.profile).and_then(|_| world.port_of(nic.id)).map(|port| {
            let names = port.member_of.iter().filter_map(|&group| world.ovn.group_name(group));
            let mut enforced_groups: Vec<_> = names.map(str::to_owned).collect();
            enforced_groups.sort();
            BootPort {
                id: port.id.to_string(),
                address: port.address.map(|address| address.to_string()),
                fixed: port.fixed,
                port_security: port.security,
                security_groups: port.listed_groups.clone(),
                enforced_groups,
            }
        });
        let network = world.inventory.network_of(nic.profile).map(|network| network.name.clone());
        Self { name: nic.name.clone(), mac: nic.mac.clone(), network, port }
    }
}
