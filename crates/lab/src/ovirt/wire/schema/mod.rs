//! Which fields a request body may have. A field that is not listed is a syntax error, as on a real engine.

mod resources;
mod storage;

pub use resources::{AFFINITY_GROUP, HOST, NETWORK, PROFILE};
pub use storage::{CDROM, SNAPSHOT, TEMPLATE, TRANSFER};

use Kind::{Choice, Flag, Id, Ignored, Integer, List, NotEmulated, Object, Text};

pub type Fields = &'static [(&'static str, Kind)];

pub enum Kind {
    Text,
    Integer,
    Decimal,
    Flag,
    Id,
    /// One of these space-separated words.
    Choice(&'static str),
    Object(Fields),
    List(&'static Kind),
    /// Accepted and unused, by the real engine too.
    Ignored,
    /// Meaningful to a real engine, so accepting it here would be a made-up success.
    NotEmulated,
}

/// The body of one kind of request.
pub struct Schema {
    /// The XML root element.
    pub root: &'static str,
    pub fields: Fields,
}

/// Allowed, and unused, in every object.
pub const DECORATIONS: [&str; 3] = ["href", "link", "actions"];

const REFERENCE: Kind = Object(&[("id", Id), ("name", Text)]);
const SWITCH: Kind = Object(&[("enabled", Flag)]);
const PROPERTIES: Kind = Object(&[("custom_property", List(&Object(&[("name", Text), ("value", Text)])))]);
const IP: Kind = Object(&[("address", Text), ("netmask", Text), ("gateway", Text), ("version", Choice("v4 v6"))]);
const BOOT_PROTOCOL: Kind = Choice("none dhcp static autoconf poly_dhcp_autoconf");

const NIC_CONFIGURATION: Kind = Object(&[
    ("name", Text),
    ("on_boot", Flag),
    ("boot_protocol", BOOT_PROTOCOL),
    ("ip", IP),
    ("ipv6_boot_protocol", BOOT_PROTOCOL),
    ("ipv6", IP),
]);

const INITIALIZATION: Kind = Object(&[
    ("host_name", Text),
    ("domain", Text),
    ("timezone", Text),
    ("user_name", Text),
    ("root_password", Text),
    ("authorized_ssh_keys", Text),
    ("regenerate_ssh_keys", Flag),
    ("dns_servers", Text),
    ("dns_search", Text),
    ("custom_script", Text),
    ("cloud_init_network_protocol", Choice("eni openstack_metadata")),
    ("nic_configurations", Object(&[("nic_configuration", List(&NIC_CONFIGURATION))])),
    ("windows_license_key", Text),
    ("org_name", Text),
    ("active_directory_ou", Text),
    ("input_locale", Text),
    ("ui_language", Text),
    ("system_locale", Text),
    ("user_locale", Text),
    ("configuration", NotEmulated),
    ("cloud_init", NotEmulated),
]);

const MEMORY_POLICY: Kind = Object(&[("guaranteed", Integer), ("max", Integer), ("ballooning", Flag)]);

const CPU: Kind = Object(&[
    ("topology", Object(&[("sockets", Integer), ("cores", Integer), ("threads", Integer)])),
    ("architecture", Ignored),
    ("mode", Choice("custom host_model host_passthrough")),
    ("cpu_tune", NotEmulated),
]);

const OS: Kind = Object(&[
    ("type", Text),
    ("boot", Object(&[("devices", Object(&[("device", List(&Choice("hd cdrom network")))]))])),
    ("kernel", Text),
    ("initrd", Text),
    ("cmdline", Text),
]);

const BIOS: Kind = Object(&[
    ("type", Choice("cluster_default i440fx_sea_bios q35_sea_bios q35_ovmf q35_secure_boot")),
    ("boot_menu", SWITCH),
]);

const PLACEMENT: Kind = Object(&[
    ("affinity", Choice("migratable user_migratable pinned")),
    ("hosts", Object(&[("host", List(&REFERENCE))])),
]);

const DISPLAY: Kind = Object(&[
    ("type", Choice("vnc spice")),
    ("video_type", Choice("vga qxl bochs cirrus")),
    ("monitors", Integer),
    ("keyboard_layout", Text),
    ("copy_paste_enabled", Flag),
    ("file_transfer_enabled", Flag),
    ("smartcard_enabled", Flag),
    ("allow_override", NotEmulated),
    ("disconnect_action", NotEmulated),
    ("disconnect_action_delay", NotEmulated),
]);

const PAYLOAD: Kind = Object(&[
    ("type", Choice("cdrom floppy")),
    ("volume_id", Text),
    ("files", Object(&[("file", List(&Object(&[("name", Text), ("content", Text), ("type", Ignored)])))])),
]);

pub const VM: Schema = Schema {
    root: "vm",
    fields: &[
        ("id", Id),
        ("name", Text),
        ("description", Text),
        ("comment", Text),
        ("cluster", REFERENCE),
        ("template", REFERENCE),
        ("storage_domain", REFERENCE),
        ("disk_attachments", Object(&[("disk_attachment", List(&Object(ATTACHMENT.fields)))])),
        ("memory", Integer),
        ("memory_policy", MEMORY_POLICY),
        ("cpu", CPU),
        ("cpu_shares", Integer),
        ("os", OS),
        ("bios", BIOS),
        ("type", Choice("desktop server high_performance")),
        ("high_availability", Object(&[("enabled", Flag), ("priority", Integer)])),
        ("placement_policy", PLACEMENT),
        ("delete_protected", Flag),
        ("stateless", Flag),
        ("start_paused", Flag),
        ("custom_properties", PROPERTIES),
        ("time_zone", Object(&[("name", Text)])),
        ("io", Object(&[("threads", Integer)])),
        ("usb", SWITCH),
        ("multi_queues_enabled", Flag),
        ("virtio_scsi", SWITCH),
        ("console", SWITCH),
        ("soundcard_enabled", Flag),
        ("tpm_enabled", Flag),
        ("initialization", INITIALIZATION),
        ("payloads", Object(&[("payload", List(&PAYLOAD))])),
        ("display", DISPLAY),
        ("rng_device", Object(&[("source", Choice("urandom random hwrng")), ("rate", NotEmulated)])),
        ("sso", Object(&[("methods", Object(&[("method", List(&Object(&[("id", Choice("guest_agent"))])))]))])),
        ("serial_number", Object(&[("policy", Choice("host vm custom none")), ("value", Text)])),
        ("storage_error_resume_behaviour", Choice("auto_resume leave_paused kill")),
        ("custom_cpu_model", Text),
        ("custom_emulated_machine", Text),
        ("virtio_scsi_multi_queues_enabled", Flag),
        ("cpu_pinning_policy", Choice("none")),
        ("status", Ignored),
        ("status_detail", Ignored),
        ("stop_reason", Ignored),
        ("host", Ignored),
        ("origin", Ignored),
        ("original_template", Ignored),
        ("next_run_configuration_exists", Ignored),
        ("creation_time", Ignored),
        ("start_time", Ignored),
        ("stop_time", Ignored),
        ("fqdn", Ignored),
        ("run_once", Ignored),
        ("nics", Ignored),
        ("tags", Ignored),
        ("reported_devices", Ignored),
        ("cdroms", Ignored),
        ("cpu_profile", NotEmulated),
        ("custom_compatibility_version", NotEmulated),
        ("instance_type", NotEmulated),
        ("lease", NotEmulated),
        ("migration", NotEmulated),
        ("quota", NotEmulated),
        ("snapshots", NotEmulated),
        ("use_latest_template_version", NotEmulated),
    ],
};

pub const DISK: Schema = Schema {
    root: "disk",
    fields: &[
        ("id", Id),
        ("alias", Text),
        ("name", Text),
        ("description", Text),
        ("provisioned_size", Integer),
        ("initial_size", Integer),
        ("format", Choice("cow raw")),
        ("sparse", Flag),
        ("backup", Choice("none incremental")),
        ("shareable", Flag),
        ("wipe_after_delete", Flag),
        ("content_type", Choice("data iso")),
        ("storage_domains", Object(&[("storage_domain", List(&REFERENCE))])),
        ("comment", Ignored),
        ("status", Ignored),
        ("actual_size", Ignored),
        ("total_size", Ignored),
        ("image_id", Ignored),
        ("storage_type", Ignored),
        ("vms", Ignored),
        ("disk_profile", NotEmulated),
        ("lun_storage", NotEmulated),
        ("quota", NotEmulated),
    ],
};

pub const ATTACHMENT: Schema = Schema {
    root: "disk_attachment",
    fields: &[
        ("id", Id),
        ("active", Flag),
        ("bootable", Flag),
        ("interface", Choice("virtio virtio_scsi sata ide spapr_vscsi")),
        ("read_only", Flag),
        ("pass_discard", Flag),
        ("uses_scsi_reservation", Flag),
        ("disk", Object(DISK.fields)),
        ("logical_name", Ignored),
        ("vm", Ignored),
    ],
};

pub const NIC: Schema = Schema {
    root: "nic",
    fields: &[
        ("id", Id),
        ("name", Text),
        ("interface", Choice("virtio e1000 e1000e rtl8139 rtl8139_virtio spapr_vlan pci_passthrough")),
        ("mac", Object(&[("address", Text)])),
        ("plugged", Flag),
        ("linked", Flag),
        ("vnic_profile", REFERENCE),
        ("synced", Ignored),
        ("reported_devices", Ignored),
        ("vm", Ignored),
    ],
};

pub const TAG: Schema =
    Schema { root: "tag", fields: &[("id", Id), ("name", Text), ("description", Text), ("parent", REFERENCE)] };

pub const ACTION: Schema = Schema {
    root: "action",
    fields: &[
        ("async", Flag),
        ("force", Flag),
        ("reason", Text),
        ("pause", Flag),
        ("restore_memory", Flag),
        ("use_initialization", Flag),
        ("use_cloud_init", Flag),
        ("use_sysprep", Flag),
        ("use_ignition", Flag),
        ("host", REFERENCE),
        ("data_center", REFERENCE),
        ("storage_domain", REFERENCE),
        ("vm", NotEmulated),
        ("volatile", NotEmulated),
        ("cluster", NotEmulated),
        ("migrate_vms_in_affinity_closure", NotEmulated),
    ],
};
