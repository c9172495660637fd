//! Reads UCloud's hosts and disks as Glebe's values. It is pure.

use glebe_core::{Error, Result, Size};
use glebe_vm::{
    AttachedDisk, Backup, CloudInstance, Disk, DiskBus, DiskMark, Hardware, Mark, Named, Nic, Status, Summary, Vm,
    VmMark,
};

use crate::api::types::{self as wire, Host, HostAddress, HostDisk};
use crate::marks::{Origin, Record, Stamp};

pub(crate) const BOOT_ALIAS: &str = "boot";
pub(crate) const NIC_NAME: &str = "nic1";
pub(crate) const MISSING_BUSES: [DiskBus; 3] = [DiskBus::VirtioScsi, DiskBus::Sata, DiskBus::Ide];

/// The kinds of storage as hosts name them and as a new disk does. The first is the default.
pub(crate) const STORAGE: [(&str, &str); 3] =
    [("CLOUD_SSD", "SSDDataDisk"), ("CLOUD_NORMAL", "DataDisk"), ("CLOUD_RSSD", "RSSDDataDisk")];

/// Something whose name serves as its id.
pub(crate) fn named(name: &str) -> Named {
    Named { id: name.into(), name: name.into() }
}

pub(crate) fn storage(zone: &str, kind: &str) -> Named {
    named(&format!("{zone}/{}", kind.to_lowercase()))
}

/// The zone of a storage domain, and its entry of [`STORAGE`].
pub(crate) fn place_of(storage: &Named) -> Result<(&str, (&'static str, &'static str))> {
    let place = storage
        .id
        .split_once('/')
        .and_then(|(zone, kind)| Some((zone, *STORAGE.iter().find(|it| it.0.eq_ignore_ascii_case(kind))?)));
    place.ok_or_else(|| {
        Error::refused(format!("no disk can be made on `{}`", storage.name)).with_hint("Give it a `storage_domain`.")
    })
}

pub(crate) fn gigabytes(size: Size) -> u64 {
    size.0 >> 30
}

/// A field without which nothing can be said of its object. Guessing it would have a plan act on the guess.
pub(crate) fn needed<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| Error::failed(format!("UCloud's reply lacks `{name}`")).with_hint("Run again."))
}

pub(crate) fn hardware(cpus: u64, memory: Size) -> Hardware {
    Hardware {
        sockets: u32::try_from(cpus).unwrap_or(u32::MAX),
        cores: 1,
        threads: 1,
        memory,
        // The most that a host can be resized to, so that it never has to follow the memory.
        maximum_memory: Size::gib(1920).max(memory),
        guaranteed_memory: Size(0),
        ..Hardware::default()
    }
}

pub(crate) fn nic(profile: Option<Named>, mac: Option<&String>) -> Nic {
    let (id, name, mac) = (NIC_NAME.into(), NIC_NAME.into(), mac.map(|mac| mac.to_lowercase()));
    Nic { id, name, profile, on_sdn: false, model: None, mac, linked: true, plugged: true, port: None }
}

pub(crate) fn disk(id: &str, name: &str, gigabytes: u64, storage: Named) -> Disk {
    let (alias, origin) = Origin::of(name);
    let (mark, owner) = match origin.clone() {
        Some(Origin::Marked(mark)) => (Some(mark), None),
        Some(Origin::BegunBy(owner)) => (Some(DiskMark::Unfinished), Some(owner)),
        _ => (None, None),
    };
    Disk {
        id: id.into(),
        alias: alias.into(),
        description: String::new(),
        standalone: origin == Some(Origin::Standalone),
        mark,
        owner,
        size: Some(Size(gigabytes.saturating_mul(1 << 30))),
        storage: vec![storage],
        format: None,
        sparse: None,
        shareable: false,
        backup: Backup::None,
    }
}

pub(crate) fn attached(disk: Disk, bootable: bool) -> AttachedDisk {
    AttachedDisk { disk, bus: Some(DiskBus::Virtio), bootable, plugged: true, options: Default::default() }
}

fn is_true(flag: Option<&String>) -> bool {
    flag.is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
}

impl wire::Disk {
    pub(crate) fn to_disk(&self) -> Result<Disk> {
        let place = storage(needed(self.zone.as_ref(), "Zone")?, needed(self.disk_type.as_ref(), "DiskType")?);
        let (id, name) = (needed(self.udisk_id.as_ref(), "UDiskId")?, needed(self.name.as_ref(), "Name")?);
        Ok(disk(id, name, needed(self.size, "Size")?, place))
    }

    pub(crate) fn boots(&self) -> bool {
        is_true(self.is_boot.as_ref())
    }

    pub(crate) fn holder(&self) -> Option<&str> {
        [&self.uhost_id, &self.host_id].into_iter().flatten().map(String::as_str).find(|id| !id.is_empty())
    }

    /// The name of whatever holds it. Only its status can show that nothing does.
    pub(crate) fn holder_name(&self) -> Option<&str> {
        let name =
            [&self.uhost_name, &self.host_name].into_iter().flatten().map(String::as_str).find(|name| !name.is_empty());
        let is_free = matches!(self.status.as_deref(), Some("Available" | "Initializating" | "Failed"));
        name.or(self.holder()).or((!is_free).then_some("a host that UCloud does not name"))
    }
}

impl HostDisk {
    fn to_attached(&self, zone: &str) -> Result<AttachedDisk> {
        let (id, kind) = (needed(self.disk_id.as_ref(), "DiskId")?, needed(self.disk_type.as_ref(), "DiskType")?);
        let boots = is_true(Some(needed(self.is_boot.as_ref(), "IsBoot")?));
        let name = [&self.name, &self.drive].into_iter().flatten().find(|name| !name.is_empty()).unwrap_or(id);
        let mut disk = disk(id, if boots { BOOT_ALIAS } else { name }, needed(self.size, "Size")?, storage(zone, kind));
        if boots || kind.contains("LOCAL") {
            disk.mark = Some(DiskMark::BuiltIn);
        }
        Ok(attached(disk, boots))
    }
}

impl Host {
    pub(crate) fn status(&self) -> Status {
        match self.state.as_deref().unwrap_or_default() {
            "Initializing" | "Starting" => Status::Starting,
            "Running" => Status::Running,
            "Stopping" => Status::Stopping,
            "Rebooting" => Status::Rebooting,
            "Stopped" | "ResizeFail" | "Install Fail" => Status::Stopped,
            _ => Status::Unknown,
        }
    }

    pub(crate) fn has_state(&self) -> bool {
        self.state.as_ref().is_some_and(|state| !state.is_empty())
    }

    pub(crate) fn failed_to_install(&self) -> bool {
        self.state.as_deref() == Some("Install Fail")
    }

    pub(crate) fn stamp(&self) -> Option<&str> {
        Stamp::of(self.tag.as_deref()?)?.image
    }

    /// Glebe's record, and the user's description.
    pub(crate) fn record(&self) -> (Record, &str) {
        let (record, description) = Record::split(self.remark.as_deref().unwrap_or_default());
        let record = record.unwrap_or_default();
        (Record { image: self.stamp().map(str::to_owned).or(record.image), ..record }, description)
    }

    pub(crate) fn private_address(&self) -> Option<&HostAddress> {
        self.ip_set.iter().find(|address| address.r#type.as_deref() == Some("Private"))
    }

    /// The region stands in for the hypervisor, which UCloud does not show.
    pub(crate) fn to_summary(&self, region: &str) -> Result<Summary> {
        Ok(Summary {
            id: needed(self.uhost_id.clone(), "UHostId")?,
            name: needed(self.name.clone(), "Name")?,
            status: self.status(),
            cluster: named(needed(self.zone.as_ref(), "Zone")?),
            host: Some(named(region)),
            hardware: hardware(needed(self.cpu, "CPU")?, Size(needed(self.memory, "Memory")?.saturating_mul(1 << 20))),
            reboot_required: false,
            is_restarting: self.record().0.restarting,
            location: None,
        })
    }

    pub(crate) fn to_vm(
        &self,
        region: &str,
        image: Option<Named>,
        subnet: Option<Named>,
        firewall_id: Option<String>,
    ) -> Result<Vm> {
        let Summary { id, name, status, cluster, host, hardware, .. } = self.to_summary(region)?;
        let ((record, description), may_have_run) = (self.record(), !self.failed_to_install());
        let unfinished = |image: &str| VmMark::Unfinished {
            template_id: image.into(),
            inherited: vec![BOOT_ALIAS.into()],
            started: may_have_run,
        };
        let mut disks = self.disk_set.iter().map(|disk| disk.to_attached(&cluster.id)).collect::<Result<Vec<_>>>()?;
        needed(Some(()).filter(|()| !disks.is_empty() || status.is_passing() || !may_have_run), "DiskSet")?;
        disks.sort_by_key(|have| !have.bootable);
        let mut addresses: Vec<_> = self.ip_set.iter().collect();
        addresses.sort_by_key(|address| address.r#type.as_deref() != Some("Private"));
        let machine_type = self.machine_type.as_deref().unwrap_or_default().to_uppercase();
        let charge_type = self.charge_type.as_deref().unwrap_or_default().to_lowercase();
        Ok(Vm {
            description: description.into(),
            mark: self.stamp().map(unfinished).or(record.restarting.then_some(VmMark::Restarting)),
            owner: self.tag.as_deref().and_then(Stamp::of).and_then(|stamp| stamp.owner),
            template: image,
            delete_protected: record.protected,
            missing_buses: MISSING_BUSES.into(),
            nics: vec![nic(subnet, self.private_address().and_then(|address| address.mac.as_ref()))],
            ip_addresses: addresses.into_iter().filter_map(|address| address.ip.clone()).collect(),
            cloud_instance: Some(CloudInstance { machine_type, charge_type, firewall_id }),
            id,
            name,
            status,
            may_have_run,
            cluster,
            host,
            disks,
            ..Vm::blank(hardware)
        })
    }
}
