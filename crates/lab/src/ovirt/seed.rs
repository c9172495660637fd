//! The inventory with which an engine starts, and the additions that tests make to it.

use serde_json::{Value, json};
use uuid::Uuid;

use super::model::{
    Attachment, BLANK, Cluster, DataCenter, Disk, Domain, External, GIB, Host, Named, Network, Profile, Run, Settings,
    Status, Tag, Template, Vm, World,
};
use super::wire::Doc;

const HOST_MEMORY: u64 = 512 * GIB;
const DOMAIN_CAPACITY: u64 = 16 * 1024 * GIB;

/// A [`TemplateSpec`] or a [`HostSpec`] names something that the engine does not have.
#[derive(Debug, thiserror::Error)]
#[error("the engine has no {kind} named `{name}`")]
pub struct UnknownName {
    kind: &'static str,
    name: String,
}

/// A template to add. It starts with 1 CPU, 1 GiB of memory (at most 4), a SCSI controller and no devices.
#[derive(Clone, Debug)]
#[must_use]
pub struct TemplateSpec {
    name: String,
    version: (u32, String),
    cluster: String,
    firmware: String,
    virtio_scsi: bool,
    initialization: Option<Value>,
    disks: Vec<TemplateDisk>,
    nics: Vec<(String, Option<String>)>,
}

impl TemplateSpec {
    /// Version 1 of `name`, in the cluster `Default`, with the firmware `q35_sea_bios`.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            version: (1, "base version".to_owned()),
            cluster: "Default".to_owned(),
            firmware: "q35_sea_bios".to_owned(),
            virtio_scsi: true,
            initialization: None,
            disks: Vec::new(),
            nics: Vec::new(),
        }
    }

    /// Makes it this version of its name.
    pub fn version(self, number: u32, name: &str) -> Self {
        Self { version: (number, name.to_owned()), ..self }
    }

    /// Puts it in this cluster, and its disks on the first domain of that cluster's data center.
    pub fn cluster(self, name: &str) -> Self {
        Self { cluster: name.to_owned(), ..self }
    }

    /// Sets `bios.type`.
    pub fn firmware(self, firmware: &str) -> Self {
        Self { firmware: firmware.to_owned(), ..self }
    }

    /// Turns the SCSI controller on or off.
    pub fn virtio_scsi(self, virtio_scsi: bool) -> Self {
        Self { virtio_scsi, ..self }
    }

    /// Sets `initialization`, in the API's layout but with real booleans.
    pub fn initialization(self, initialization: Value) -> Self {
        Self { initialization: Some(initialization), ..self }
    }

    /// Adds a disk. Aliases may repeat.
    pub fn disk(mut self, disk: TemplateDisk) -> Self {
        self.disks.push(disk);
        self
    }

    /// Adds a NIC, with the profile of that name in the template's data center or with none.
    pub fn nic(mut self, name: &str, profile: Option<&str>) -> Self {
        self.nics.push((name.to_owned(), profile.map(str::to_owned)));
        self
    }
}

/// A host in place of the usual ones.
#[derive(Clone, Debug)]
pub struct HostSpec {
    /// Its name.
    pub name: String,
    /// Its address.
    pub address: String,
    /// The name of its cluster.
    pub cluster: String,
    /// Bytes of memory.
    pub memory: u64,
}

/// A disk of a [`TemplateSpec`].
#[derive(Clone, Debug)]
#[must_use]
pub struct TemplateDisk {
    alias: String,
    size: u64,
    interface: String,
    bootable: bool,
    raw: bool,
}

impl TemplateDisk {
    /// A sparse `cow` disk of `size` bytes on `virtio_scsi`.
    pub fn new(alias: &str, size: u64) -> Self {
        Self { alias: alias.to_owned(), size, interface: "virtio_scsi".to_owned(), bootable: false, raw: false }
    }

    /// Sets the interface.
    pub fn interface(self, interface: &str) -> Self {
        Self { interface: interface.to_owned(), ..self }
    }

    /// Marks it as the boot disk.
    pub fn bootable(self) -> Self {
        Self { bootable: true, ..self }
    }

    /// Makes it `raw` and sparse, which block storage cannot hold.
    pub fn raw(self) -> Self {
        Self { raw: true, ..self }
    }
}

fn named<'a, T: Named>(mut entities: impl Iterator<Item = &'a T>, name: &str) -> Result<&'a T, UnknownName> {
    entities.find(|entity| entity.name() == name).ok_or_else(|| UnknownName { kind: T::KIND, name: name.to_owned() })
}

impl World {
    /// Fills an empty world with the standard inventory and `vms` running VMs.
    pub(super) fn seed(&mut self, vms: usize) -> Result<(), UnknownName> {
        let data_center = self.new_data_center("Default");
        let management = self.new_network(data_center, "ovirtmgmt", |_| {});
        let vlan = self.new_network(data_center, "vlan100", |network| network.vlan = Some(100));
        let external = self.new_ovn_network();
        let sdn = self.new_network(data_center, "sdn1", |network| network.external = external);
        self.new_cluster(data_center, "Default", vec![management, vlan, sdn], &["host1", "host2", "host3"]);
        self.new_cluster(data_center, "Edge", vec![management], &["edge1"]);
        self.new_domain(data_center, "data1", false);
        self.new_domain(data_center, "data2", true);
        let root = Tag { id: Uuid::nil(), name: "root".to_owned(), description: Some("root".to_owned()), parent: None };
        self.inventory.tags.push(root);

        let mut settings = Settings::blank();
        settings.set("description", "Blank template");
        self.templates.push(Template {
            id: BLANK,
            name: "Blank".to_owned(),
            cluster: None,
            base: BLANK,
            version_number: 0,
            version_name: String::new(),
            settings,
            attachments: Vec::new(),
            nics: Vec::new(),
            cdrom: None,
            created: self.timeline.timestamp(),
            locked: false,
            sealed: false,
        });
        let boot = TemplateDisk::new("boot", 10 * GIB).bootable();
        self.add_template(TemplateSpec::new("debian12").disk(boot).disk(TemplateDisk::new("data", 20 * GIB)))?;
        (0..vms).try_for_each(|index| self.seed_running_vm(index))
    }

    pub(super) fn add_data_center(&mut self, name: &str, cluster: &str, networks: &[&str]) -> Uuid {
        let data_center = self.new_data_center(name);
        let networks = networks.iter().map(|network| self.new_network(data_center, network, |_| {})).collect();
        self.new_cluster(data_center, cluster, networks, &[&format!("{cluster}-host1")]);
        self.new_domain(data_center, &format!("{name}-data1"), false);
        data_center
    }

    pub(super) fn set_hosts(&mut self, specs: Vec<HostSpec>) -> Result<(), UnknownName> {
        let host = |HostSpec { name, address, cluster, memory }| {
            let cluster = named(self.inventory.clusters.iter(), &cluster)?.id;
            Ok(Host { id: Uuid::new_v4(), name, address, cluster, memory, status: Host::UP })
        };
        self.inventory.hosts = specs.into_iter().map(host).collect::<Result<_, _>>()?;
        Ok(())
    }

    pub(super) fn add_template(&mut self, spec: TemplateSpec) -> Result<Uuid, UnknownName> {
        let inventory = &self.inventory;
        let &Cluster { id: cluster, data_center, .. } = named(inventory.clusters.iter(), &spec.cluster)?;
        let domain = inventory.domains.iter().find(|domain| domain.data_center == data_center);
        let domain = domain.map(|domain| domain.id).unwrap_or_default();
        let is_local = |profile: &&Profile| {
            inventory.network_of(Some(profile.id)).is_some_and(|network| network.data_center == data_center)
        };
        let mut nics = Vec::new();
        for (name, profile) in &spec.nics {
            let profile = profile.as_ref().map(|name| named(inventory.profiles.iter().filter(is_local), name));
            nics.push((name, profile.transpose()?.map(|profile| profile.id)));
        }
        let nics = nics.into_iter().map(|(name, profile)| self.new_nic(name, profile)).collect();

        let mut attachments = Vec::new();
        for TemplateDisk { alias, size, interface, bootable, raw } in spec.disks {
            let disk = Disk { raw, in_template: true, ..Disk::new(&alias, size, domain) };
            attachments.push(Attachment { disk: disk.id, interface, bootable, active: true, ..Attachment::default() });
            self.disks.insert(disk.id, disk);
        }

        let mut settings = Settings::blank();
        settings.set("os.type", "other_linux");
        settings.default_time_zone();
        settings.set("bios.type", spec.firmware);
        settings.set("virtio_scsi.enabled", spec.virtio_scsi);
        if let Some(initialization) = spec.initialization {
            settings.set("initialization", initialization);
        }
        let id = Uuid::new_v4();
        let is_earlier_version = |template: &&Template| {
            template.name == spec.name
                && template.cluster.and_then(|cluster| self.inventory.data_center_of(cluster).ok()) == Some(data_center)
        };
        let base = self.templates.iter().find(is_earlier_version).map_or(id, |template| template.base);
        self.templates.push(Template {
            id,
            name: spec.name,
            cluster: Some(cluster),
            base,
            version_number: spec.version.0,
            version_name: spec.version.1,
            settings,
            attachments,
            nics,
            cdrom: None,
            created: self.timeline.timestamp(),
            locked: false,
            sealed: false,
        });
        Ok(id)
    }

    fn seed_running_vm(&mut self, index: usize) -> Result<(), UnknownName> {
        let profile = named(self.inventory.profiles.iter(), "ovirtmgmt")?.id;
        let nic = self.new_nic("nic1", Some(profile));
        let template = named(self.templates.iter(), "debian12")?;
        let host = named(self.inventory.hosts.iter(), &format!("host{}", index % 3 + 1))?;
        let (host, cluster, now) = (host.id, host.cluster, self.timeline.timestamp());
        let mut vm = Vm {
            template: BLANK,
            status: Status::Up,
            nics: vec![nic],
            run: Some(Run::new(host, now)),
            initialized: true,
            ..Vm::new(Uuid::new_v4(), &format!("vm{:04}", index + 1), cluster, template, now)
        };
        for attachment in &template.attachments {
            if let Some(disk) = self.disks.get(&attachment.disk).map(|source| source.copy_for(vm.id)) {
                vm.attachments.push(Attachment { disk: disk.id, ..attachment.clone() });
                self.disks.insert(disk.id, disk);
            }
        }
        // However many VMs are asked for, the hosts keep the same room for new ones.
        for host in self.inventory.hosts.iter_mut().filter(|candidate| candidate.id == host) {
            host.memory += vm.settings.memory();
        }
        self.vms.insert(vm.id, vm);
        Ok(())
    }

    fn new_data_center(&mut self, name: &str) -> Uuid {
        let id = Uuid::new_v4();
        self.inventory.data_centers.push(DataCenter { id, name: name.to_owned() });
        id
    }

    fn new_cluster(&mut self, data_center: Uuid, name: &str, networks: Vec<Uuid>, hosts: &[&str]) {
        let cluster = Uuid::new_v4();
        let networks = networks.into_iter().enumerate().map(|(index, network)| (network, index == 0)).collect();
        self.inventory.clusters.push(Cluster { id: cluster, name: name.to_owned(), data_center, networks });
        for &name in hosts {
            let (name, address) = (name.to_owned(), format!("{name}.lab.invalid"));
            self.inventory.hosts.push(Host {
                id: Uuid::new_v4(),
                name,
                address,
                cluster,
                memory: HOST_MEMORY,
                status: Host::UP,
            });
        }
    }

    fn new_domain(&mut self, data_center: Uuid, name: &str, block: bool) {
        let domain =
            Domain { id: Uuid::new_v4(), name: name.to_owned(), data_center, block, capacity: DOMAIN_CAPACITY };
        self.inventory.domains.push(domain);
    }

    /// Adds a network with a profile of the same name.
    fn new_network(&mut self, data_center: Uuid, name: &str, adjust: impl FnOnce(&mut Network)) -> Uuid {
        let mut network = self.inventory.design_network(name, data_center);
        adjust(&mut network);
        self.inventory.admit_network(network, true)
    }

    fn new_ovn_network(&mut self) -> Option<External> {
        let network = self.ovn.add("networks", &Doc(json!({"name": "sdn1"})), 0).ok()?;
        let subnet = json!({
            "name": "sdn1",
            "network_id": network.to_string(),
            "cidr": "192.168.0.0/24",
            "gateway_ip": "192.168.0.254",
            "ip_version": 4,
        });
        self.ovn.add("subnets", &Doc(subnet), 0).ok().map(|_| External { network, physical: None })
    }
}
