//! The daemon's procedures that Glebe calls, each with its number and the [`Manner`] in which it may be sent.
//!
//! libvirt never changes a procedure once it is released. A reply's last fields are left out where nothing reads them.

use glebe_core::{Result, Run};
use uuid::Uuid;

use super::xdr::{Decode, Encode, structures};
use super::{Client, Manner};

pub(super) const OPEN: u32 = 1;
pub(super) const AUTH_LIST: u32 = 66;
pub(super) const AUTH_POLKIT: u32 = 70;
pub(super) const OPEN_CONSOLE: u32 = 201;
pub(super) const UPLOAD_VOLUME: u32 = 208;
pub(super) const DOWNLOAD_VOLUME: u32 = 209;
/// Those that are refused for now, as an invalid operation, while the daemon is at work on their volume.
pub(super) const ON_VOLUMES: [u32; 4] = [94, 125, 260, DOWNLOAD_VOLUME];

/// The flags of the procedures below.
pub(crate) mod flag {
    /// Which definition of a domain a change is for.
    pub const LIVE: u32 = 1;
    pub const XML_SECURE: u32 = 1;
    pub const XML_INACTIVE: u32 = 2;
    pub const ONLY_SAVED_DOMAINS: u32 = 1 << 8;
    pub const ONLY_ACTIVE_NETWORKS: u32 = 2;
    pub const ONLY_ACTIVE_POOLS: u32 = 2;
    pub const ONLY_INACTIVE_POOLS: u32 = 1;
    pub const ONLY_ACTIVE_DOMAINS: u32 = 1;
    /// A domain that is busy with a job gives what it can without waiting.
    pub const STATS_WITHOUT_WAITING: u32 = 1 << 29;
    pub const USAGE_STATS: u32 = 1 << 1 | 1 << 2 | 1 << 3 | 1 << 4 | 1 << 5;
    pub const RESIZE_IN_BYTES: u32 = 1;
    pub const SPARSE_STREAM: u32 = 1;
    pub const ATOMIC_SNAPSHOT: u32 = 1 << 7;
    /// With its saved memory, and the records of its snapshots and checkpoints.
    pub const UNDEFINE_WHOLLY: u32 = 1 | 1 << 1 | 1 << 4;
    pub const DELETE_NVRAM: u32 = 1 << 2;
    pub const KEEP_NVRAM: u32 = 1 << 3;
    pub const KEEP_TPM: u32 = 1 << 6;
    /// Live, led by the source's daemon, with the definition, given up at an I/O error, and slowing a guest that outruns it.
    pub const MIGRATE_WHOLLY: u32 = 1 | 1 << 1 | 1 << 3 | 1 << 4 | 1 << 12 | 1 << 13;
    pub const MIGRATE_DISKS: u32 = 1 << 6;
    /// libvirt takes only the network file systems that it knows for shared.
    pub const MIGRATE_KNOWN_SHARED: u32 = 1 << 9;
    /// Into a volume that exists, and although the domain is persistent.
    pub const COPY_INTO_EXISTING: u32 = 1 << 1 | 1 << 2;
    pub const PIVOT: u32 = 1 << 1;
    pub const MIGRATABLE_CPU: u32 = 1 << 1;
    pub const INACTIVE_OBJECT: u32 = 1;
    /// libvirt asks for this where the guest must be restarted, or its disks have changed.
    pub const FORCE_REVERT: u32 = 1 << 2;
}

structures!(handles {
    DomainRef { name: String, uuid: Uuid, process: i32 }
    SnapshotRef { name: String, domain: DomainRef }
    NetworkRef { name: String, uuid: Uuid }
    InterfaceRef { name: String, mac: String }
    PoolRef { name: String, uuid: Uuid }
    VolumeRef { pool: String, name: String, key: String }
});

structures!(replies {
    State { state: i32, reason: i32 }
    // Each byte of the CPU's model takes a word.
    Node { _model: [u32; 32], kib: u64, cpus: u32 }
    BlockInfo { _allocation: u64, capacity: u64 }
    GuestInterface { _name: String, mac: Option<String>, addresses: Vec<GuestAddress> }
    GuestAddress { _family: i32, address: String, _prefix: u32 }
    DomainStats { domain: DomainRef, fields: Vec<Statistic> }
    Statistic { name: String, value: Count }
    Job { kind: i32, _elapsed: u64, _remaining: u64, total: u64, processed: u64 }
    DriveStats { _requests: u64, read: u64 }
    InterfaceStats { _received: [u64; 4], sent: u64 }
    Refusal { code: i32, _driver: i32, message: Option<String> }
});

/// A typed parameter's value, if it is an unsigned number.
#[derive(Clone, Debug)]
pub(crate) struct Count(pub Option<u64>);

impl Decode for Count {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        Some(Self(match u32::decode(input)? {
            2 => Some(u32::decode(input)?.into()),
            4 => Some(u64::decode(input)?),
            // An int or a boolean; a long or a double; a string.
            1 | 6 => u32::decode(input).map(|_| None)?,
            3 | 5 => u64::decode(input).map(|_| None)?,
            7 => String::decode(input).map(|_| None)?,
            _ => return None,
        }))
    }
}

/// A typed parameter that is text.
pub(crate) struct Parameter<'a>(pub &'a str, pub &'a str);

impl Encode for Parameter<'_> {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(encoded(&[&self.0, &7_u32, &self.1]));
    }
}

/// The reservations of a network, in whichever of its ranges they fit.
pub(crate) struct DhcpHosts;

impl Encode for DhcpHosts {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(encoded(&[&4_u32, &-1_i32]));
    }
}

impl DomainRef {
    /// The daemon goes by the UUID alone.
    pub fn of(uuid: Uuid) -> Self {
        Self { name: String::new(), uuid, process: -1 }
    }

    pub fn is_active(&self) -> bool {
        self.process >= 0
    }
}

/// `; a, b` after the parameters stands for further arguments that are always the same.
macro_rules! procedures {
    ($($manner:ident $number:literal $name:ident($($parameter:ident: $type:ty),* $(; $($fixed:expr),+)?) -> $reply:ty;)+) => {
        impl Client {$(
            pub async fn $name(&self, run: &Run, $($parameter: $type),*) -> Result<$reply> {
                let arguments = encoded(&[$(&$parameter,)* $($(&$fixed),+)?]);
                self.call(run, Manner::$manner, $number, &arguments).await
            }
        )+}
    };
}

pub(super) fn encoded(arguments: &[&dyn Encode]) -> Vec<u8> {
    let mut bytes = Vec::new();
    arguments.iter().for_each(|argument| argument.encode(&mut bytes));
    bytes
}

const NONE: u32 = 0;
const EVERY_DOMAIN: u32 = 0;
const NO_ITEMS: u32 = 0;
const NO_TEXT: Option<&str> = None;

procedures! {
    Read 59 hostname() -> String;
    Read 6 node() -> Node;
    Read 102 free_memory() -> u64;
    Read 342 domain_capabilities(emulator: Option<&str>, arch: Option<&str>, machine: Option<&str>, kind: Option<&str>; NONE) -> String;
    Read 157 version() -> u64;
    Read 7 capabilities() -> String;
    Read 394 common_cpu(emulator: Option<&str>, arch: Option<&str>, machine: Option<&str>, kind: Option<&str>, cpus: &[String]; flag::MIGRATABLE_CPU) -> String;
    Read 112 list_devices(capability: Option<&str>, most: u32; NONE) -> Vec<String>;

    Read 283 networks(with_results: bool, flags: u32) -> Vec<NetworkRef>;
    Read 46 network_by_name(name: &str) -> NetworkRef;
    Read 43 network_xml(network: &NetworkRef, flags: u32) -> String;
    Read 152 is_network_active(network: &NetworkRef) -> bool;
    Read 44 network_autostarts(network: &NetworkRef) -> bool;
    Safe 41 define_network(xml: &str) -> NetworkRef;
    Safe 48 set_network_autostart(network: &NetworkRef; true) -> ();
    Once 39 start_network(network: &NetworkRef) -> ();
    Once 42 stop_network(network: &NetworkRef) -> ();
    Once 49 undefine_network(network: &NetworkRef) -> ();
    Once 291 update_network(network: &NetworkRef, command: u32, place: DhcpHosts, xml: &str, flags: u32) -> ();
    Read 284 interfaces(; true, NONE) -> Vec<InterfaceRef>;
    Read 130 interface_xml(interface: &InterfaceRef; NONE) -> String;

    Read 273 list_domains(with_results: bool, flags: u32) -> Vec<DomainRef>;
    Read 24 domain_by_uuid(uuid: Uuid) -> DomainRef;
    Read 23 domain_by_name(name: &str) -> DomainRef;
    Read 14 domain_xml(domain: &DomainRef, flags: u32) -> String;
    Read 212 domain_state(domain: &DomainRef; NONE) -> State;
    Read 183 is_saved(domain: &DomainRef; NONE) -> bool;
    Read 388 saved_xml(domain: &DomainRef; NONE) -> String;
    Read 151 is_persistent(domain: &DomainRef) -> bool;
    Read 15 autostarts(domain: &DomainRef) -> bool;
    Read 194 block_info(domain: &DomainRef, target: &str; NONE) -> BlockInfo;
    Read 163 job(domain: &DomainRef) -> Job;
    Read 64 drive_stats(domain: &DomainRef, target: &str) -> DriveStats;
    Read 65 interface_stats(domain: &DomainRef, mac: &str) -> InterfaceStats;
    Sample 344 domain_stats(; EVERY_DOMAIN, flag::USAGE_STATS, flag::ONLY_ACTIVE_DOMAINS | flag::STATS_WITHOUT_WAITING) -> Vec<DomainStats>;
    Read 353 guest_interfaces(domain: &DomainRef, source: u32; NONE) -> Vec<GuestInterface>;
    AskGuest 353 agent_interfaces(domain: &DomainRef, source: u32; NONE) -> Vec<GuestInterface>;

    Safe 11 define(xml: &str) -> DomainRef;
    Safe 29 set_autostart(domain: &DomainRef, autostart: bool) -> ();
    Safe 264 set_live_description(domain: &DomainRef, kind: i32, text: Option<&str>; NO_TEXT, NO_TEXT, flag::LIVE) -> ();
    Safe 264 set_live_metadata(domain: &DomainRef, kind: i32, xml: Option<&str>, prefix: Option<&str>, namespace: Option<&str>; flag::LIVE) -> ();
    Safe 199 set_live_cpus(domain: &DomainRef, count: u32; flag::LIVE) -> ();
    Safe 174 update_live_device(domain: &DomainRef, xml: &str; flag::LIVE) -> ();
    Safe 184 discard_saved(domain: &DomainRef; NONE) -> ();
    Safe 231 undefine(domain: &DomainRef, flags: u32) -> ();
    Once 358 rename(domain: &DomainRef, name: Option<&str>; NONE) -> ();
    Once 160 plug(domain: &DomainRef, xml: &str; flag::LIVE) -> ();
    Once 161 unplug(domain: &DomainRef, xml: &str; flag::LIVE) -> ();
    Once 251 resize_live_disk(domain: &DomainRef, target: &str, bytes: u64; flag::RESIZE_IN_BYTES) -> ();
    Once 28 resume(domain: &DomainRef) -> ();
    Once 267 wake(domain: &DomainRef; NONE) -> ();
    Once 12 cut_power(domain: &DomainRef) -> ();
    // Through a guest's agent, this waits for the guest.
    Slow 33 shut_down(domain: &DomainRef) -> ();
    Slow 9 start(domain: &DomainRef) -> ();
    Slow 305 migrate(domain: &DomainRef, peer: Option<&str>, parameters: &[Parameter<'_>], cookie: &str, flags: u32) -> ();
    Once 164 abort_job(domain: &DomainRef) -> ();
    Once 345 begin_block_copy(domain: &DomainRef, target: &str, xml: &str; NO_ITEMS, flag::COPY_INTO_EXISTING) -> ();
    Once 237 end_block_job(domain: &DomainRef, target: &str, flags: u32) -> ();

    Read 274 snapshots(domain: &DomainRef; true, NONE) -> Vec<SnapshotRef>;
    Read 186 snapshot_xml(snapshot: &SnapshotRef; NONE) -> String;
    Slow 185 take_snapshot(domain: &DomainRef, xml: &str; flag::ATOMIC_SNAPSHOT) -> SnapshotRef;
    Slow 192 revert(snapshot: &SnapshotRef; flag::FORCE_REVERT) -> ();
    Slow 193 delete_snapshot(snapshot: &SnapshotRef; NONE) -> ();

    Read 281 list_pools(with_results: bool, flags: u32) -> Vec<PoolRef>;
    Read 84 pool_by_name(name: &str) -> PoolRef;
    Read 88 pool_xml(pool: &PoolRef; NONE) -> String;
    Read 154 is_pool_active(pool: &PoolRef) -> bool;
    Read 89 pool_autostarts(pool: &PoolRef) -> bool;
    Safe 77 define_pool(xml: &str; NONE) -> PoolRef;
    Safe 90 set_pool_autostart(pool: &PoolRef; true) -> ();
    // Only for a folder, which it makes. It would format other kinds of storage.
    Safe 79 build_pool(pool: &PoolRef; NONE) -> ();
    Slow 78 start_pool(pool: &PoolRef; NONE) -> ();
    Slow 80 stop_pool(pool: &PoolRef) -> ();
    Once 82 undefine_pool(pool: &PoolRef) -> ();
    Read 83 rescan_pool(pool: &PoolRef; NONE) -> ();
    Read 282 volumes(pool: &PoolRef; true, NONE) -> Vec<VolumeRef>;
    Read 95 volume_by_name(pool: &PoolRef, name: &str) -> VolumeRef;
    Read 97 volume_by_path(path: &str) -> VolumeRef;
    Read 99 volume_xml(volume: &VolumeRef; NONE) -> String;
    Once 93 create_volume(pool: &PoolRef, xml: &str; NONE) -> VolumeRef;
    Slow 125 copy_volume(pool: &PoolRef, xml: &str, original: &VolumeRef; NONE) -> VolumeRef;
    // Without a flag that allows it, this never shrinks a volume.
    Safe 260 grow_volume(volume: &VolumeRef, bytes: u64; NONE) -> ();
    Impatient 94 delete_idle_volume(volume: &VolumeRef; NONE) -> ();
    Safe 94 delete_volume(volume: &VolumeRef; NONE) -> ();
}
