//! Generated from `models/ovirt.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! The objects of the oVirt engine. Any field may be absent.

use serde::{Deserialize, Serialize};

use super::wire;

/// A reference to another object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// The root of the API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Api {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product_info: Option<ProductInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<ApiSummary>,
}

/// How much the engine manages. Only administrators see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiSummary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vms: Option<Count>,
}

/// How many objects of one kind there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Count {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
}

/// Which engine this is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProductInfo {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// A VM, or the changes to make to one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vm {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_template: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics: Option<Statistics>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_policy: Option<MemoryPolicy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Cpu>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<OperatingSystem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bios: Option<Bios>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high_availability: Option<Switch>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub delete_protected: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub next_run_configuration_exists: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub run_once: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_time: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initialization: Option<Initialization>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtio_scsi: Option<Switch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub console: Option<Switch>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub soundcard_enabled: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub tpm_enabled: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rng_device: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_attachments: Option<DiskAttachments>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nics: Option<Nics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Tags>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cdroms: Option<Cdroms>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_devices: Option<ReportedDevices>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement_policy: Option<PlacementPolicy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_pinning_policy: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_shares: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_compatibility_version: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_cpu_model: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_emulated_machine: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_properties: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display: Option<Display>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_host_provider: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub io: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub multi_queues_enabled: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numa_tune_mode: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payloads: Option<Payloads>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial_number: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sso: Option<serde_json::Value>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub start_paused: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub stateless: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_error_resume_behaviour: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usb: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtio_scsi_multi_queues: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtio_scsi_multi_queues_enabled: Option<serde_json::Value>,
}

/// A list of [`Vm`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vms {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vm: Vec<Vm>,
}

/// Where a VM may run. Unless it is `pinned`, its hosts are only a preference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlacementPolicy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosts: Option<HostLinks>,
}

/// Some hosts. Without any, it clears a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostLinks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub host: Vec<Link>,
}

/// A VM's drive. The id of its file is that of an ISO disk, or empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cdrom {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Link>,
}

/// A list of [`Cdrom`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cdroms {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cdrom: Vec<Cdrom>,
}

/// The bounds of a VM's memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryPolicy {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub guaranteed: Option<u64>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub max: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ballooning: Option<serde_json::Value>,
}

/// A VM's processors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cpu {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology: Option<CpuTopology>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_tune: Option<serde_json::Value>,
}

/// How the processors are arranged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CpuTopology {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub sockets: Option<u64>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub cores: Option<u64>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub threads: Option<u64>,
}

/// What a VM runs and how it boots.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OperatingSystem {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boot: Option<Boot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initrd: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cmdline: Option<serde_json::Value>,
}

/// The boot settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Boot {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devices: Option<BootDevices>,
}

/// The boot order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BootDevices {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub device: Vec<String>,
}

/// Chipset and firmware.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bios {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boot_menu: Option<serde_json::Value>,
}

/// The settings of the console that can be staged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Display {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_paste_enabled: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_transfer_enabled: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keyboard_layout: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monitors: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smartcard_enabled: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub video_type: Option<String>,
}

/// Files that the guest finds on a drive of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<PayloadFiles>,
}

/// A list of [`Payload`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Payloads {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub payload: Vec<Payload>,
}

/// One such file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PayloadFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

impl std::fmt::Debug for PayloadFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PayloadFile").finish_non_exhaustive()
    }
}

/// A list of [`PayloadFile`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PayloadFiles {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file: Vec<PayloadFile>,
}

/// A feature that is on or off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Switch {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
}

/// What a guest is told at its first boot.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Initialization {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root_password: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authorized_ssh_keys: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub regenerate_ssh_keys: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dns_servers: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dns_search: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_script: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud_init_network_protocol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nic_configurations: Option<NicConfigurations>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub windows_license_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub org_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_directory_ou: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_locale: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ui_language: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_locale: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_locale: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configuration: Option<Configuration>,
}

impl std::fmt::Debug for Initialization {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Initialization").finish_non_exhaustive()
    }
}

/// The whole VM as an OVF, with those of its snapshots inside. Only with `all_content`, and while no disk is locked.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Configuration {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
}

impl std::fmt::Debug for Configuration {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Configuration").finish_non_exhaustive()
    }
}

/// The addressing of one of the guest's interfaces.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NicConfiguration {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub on_boot: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boot_protocol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip: Option<Ip>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ipv6_boot_protocol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ipv6: Option<Ip>,
}

/// A list of [`NicConfiguration`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NicConfigurations {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nic_configuration: Vec<NicConfiguration>,
}

/// An address.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ip {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub netmask: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// A list of [`Ip`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ips {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ip: Vec<Ip>,
}

/// The connection of a disk to a VM or a template. Its id is the disk's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DiskAttachment {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub active: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub bootable: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interface: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<Disk>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub pass_discard: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
}

/// A list of [`DiskAttachment`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DiskAttachments {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disk_attachment: Vec<DiskAttachment>,
}

/// A measurement of a VM, a disk or a NIC.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Statistic {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<serde_json::Value>,
}

/// A list of [`Statistic`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Statistics {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statistic: Vec<Statistic>,
}

/// A network interface.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Nic {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interface: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mac: Option<Mac>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub plugged: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub linked: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vnic_profile: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics: Option<Statistics>,
}

/// A list of [`Nic`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Nics {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nic: Vec<Nic>,
}

/// A hardware address.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mac {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

/// An interface as the guest's agent sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReportedDevice {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mac: Option<Mac>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ips: Option<Ips>,
}

/// A list of [`ReportedDevice`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReportedDevices {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reported_device: Vec<ReportedDevice>,
}

/// Clusters that share storage and networks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DataCenter {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// A list of [`DataCenter`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DataCenters {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data_center: Vec<DataCenter>,
}

/// Hosts between which VMs move.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_center: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bios_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Level>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub threads_as_cores: Option<bool>,
}

/// A list of [`Cluster`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clusters {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster: Vec<Cluster>,
}

/// The release of the engine whose features a cluster has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Level {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub major: Option<u64>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub minor: Option<u64>,
}

/// A hypervisor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub max_scheduling_memory: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Cpu>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nics: Option<HostNics>,
}

/// A list of [`Host`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hosts {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub host: Vec<Host>,
}

/// A hypervisor's interface. Its speed is in bit/s, and missing while it is down.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostNic {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub speed: Option<u64>,
}

/// A list of [`HostNic`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostNics {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub host_nic: Vec<HostNic>,
}

/// A place for disks or images.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageDomain {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub master: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub available: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_centers: Option<DataCenters>,
}

/// A list of [`StorageDomain`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageDomains {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub storage_domain: Vec<StorageDomain>,
}

/// What backs a storage domain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Storage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
}

/// A kind of guest that the engine knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OperatingSystemInfo {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tpm_support: Option<String>,
}

/// A list of [`OperatingSystemInfo`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OperatingSystemInfos {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operating_system: Vec<OperatingSystemInfo>,
}

/// An SDN that the engine uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NetworkProvider {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authentication_url: Option<String>,
}

/// A list of [`NetworkProvider`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NetworkProviders {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub openstack_network_provider: Vec<NetworkProvider>,
}

/// The arguments of an action, or the reply to one. `complete` means accepted, not done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Action {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_domain: Option<Link>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub pause: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub restore_memory: Option<bool>,
}

/// A guest's screen, by one protocol.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GraphicsConsole {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// A list of [`GraphicsConsole`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GraphicsConsoles {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub graphics_console: Vec<GraphicsConsole>,
}

/// The reply to the opening of a console, with its password.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ViewerFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_viewer_connection_file: Option<String>,
}

impl std::fmt::Debug for ViewerFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ViewerFile").finish_non_exhaustive()
    }
}

/// Why a request was refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fault {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// Work that goes on after the reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
}

/// A list of [`Job`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Jobs {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub job: Vec<Job>,
}

/// A line of the engine's log, and the only place that tells why background work failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub index: Option<u64>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub code: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vm: Option<Link>,
}

/// A list of [`Event`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Events {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub event: Vec<Event>,
}

/// A logical network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_center: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vlan: Option<Vlan>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub mtu: Option<u64>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_provider: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_provider_physical_network: Option<Link>,
}

/// A list of [`Network`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Networks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub network: Vec<Network>,
}

/// A network's tag. Without an id, it takes the tag away.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vlan {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
}

/// A way to connect to a network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VnicProfile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<Link>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub port_mirroring: Option<bool>,
}

/// A list of [`VnicProfile`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VnicProfiles {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vnic_profile: Vec<VnicProfile>,
}

/// A label that VMs can carry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tag {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Link>,
}

/// A list of [`Tag`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tags {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tag: Vec<Tag>,
}

/// VMs that the scheduler keeps together or apart, and on or off some hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AffinityGroup {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vms_rule: Option<AffinityRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosts_rule: Option<AffinityRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vms: Option<VmLinks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosts: Option<HostLinks>,
}

/// A list of [`AffinityGroup`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AffinityGroups {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub affinity_group: Vec<AffinityGroup>,
}

/// One half of an affinity group. It is switched on only together with `positive`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AffinityRule {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub positive: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub enforcing: Option<bool>,
}

/// One version of a template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Template {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub delete_protected: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vm: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<TemplateVersion>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_policy: Option<MemoryPolicy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Cpu>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<OperatingSystem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bios: Option<Bios>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display: Option<Display>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub tpm_enabled: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initialization: Option<Initialization>,
}

/// A list of [`Template`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Templates {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub template: Vec<Template>,
}

/// A template's place among those of its name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TemplateVersion {
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub version_number: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_template: Option<Link>,
}

/// A disk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub provisioned_size: Option<u64>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub initial_size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub sparse: Option<bool>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub shareable: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_domains: Option<StorageLinks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vms: Option<VmLinks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics: Option<Statistics>,
}

/// A list of [`Disk`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disk: Vec<Disk>,
}

/// The domains that hold a disk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageLinks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub storage_domain: Vec<Link>,
}

/// The VMs that a disk is attached to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VmLinks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vm: Vec<Link>,
}

/// A snapshot of a VM. One that stands for the present state is always listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_status: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub persist_memorystate: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_attachments: Option<DiskAttachments>,
}

/// A list of [`Snapshot`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshots {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub snapshot: Vec<Snapshot>,
}

/// A way into a disk. It is asked for by `disk`, and names that disk as `image`. Its URLs are credentials.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImageTransfer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    #[serde(with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub inactivity_timeout: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_policy: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfer_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy_url: Option<String>,
}

impl std::fmt::Debug for ImageTransfer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ImageTransfer").finish_non_exhaustive()
    }
}

/// A list of [`ImageTransfer`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImageTransfers {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub image_transfer: Vec<ImageTransfer>,
}
