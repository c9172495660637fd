//! The schema of `glebe_vm`. Its doc comments are the reference page.

use glebe_tfplugin::{Attr, block, object};

use crate::changes::Changes;

block! {
    /// A whole VM: CPU, memory, disks, NICs and first boot.
    ///
    /// No argument forces replacement, and an argument that is left out is not managed. Sizes are a number of bytes or
    /// text such as `"8GiB"`, `"8 GB"` or `"8g"`, all powers of 1024.
    pub struct VmModel {
        /// Its name.
        required name: String,
        /// Its cluster, by name. A new VM needs this or `cluster_id`, unless the site has only one. Changing it needs a stop.
        optional_computed cluster: String,
        /// Its cluster, by id.
        optional_computed cluster_id: String,
        /// The template to make it from, by name, which means the newest version. A new VM needs this or
        /// `template_id`. Matters at creation only.
        optional_computed template: String,
        /// The template, by id, which means exactly that version.
        optional_computed template_id: String,
        /// Whether its disks are copies (the default) rather than layers on the template's. Matters at creation only.
        optional_computed clone: bool,
        /// CPU sockets.
        optional_computed cpu_sockets: i64,
        /// Cores per socket.
        optional_computed cpu_cores: i64,
        /// Threads per core.
        optional_computed cpu_threads: i64,
        /// The CPU that the guest sees: `host-passthrough`, `host-model`, or a model such as `EPYC-Rome`. In a cluster
        /// of libvirt a new VM defaults to one that all its hosts have.
        optional_computed cpu_model: String,
        /// The size of the host's huge pages that hold its memory: `"2MiB"`, `"1GiB"` or `"none"`. `true` is the first.
        optional_computed hugepages: String,
        /// The guest's memory.
        optional_computed memory: String,
        /// How far memory can grow without a restart. If left out, it rises when `memory` would not fit.
        optional_computed maximum_memory: String,
        /// The memory that the host never takes back. If left out, it falls when `memory` drops below it.
        optional_computed guaranteed_memory: String,
        /// Its description.
        optional_computed description: String,
        /// Its comment.
        optional_computed comment: String,
        /// The platform's name for the guest's system, such as `rhel_9x64`.
        optional_computed os_type: String,
        /// `bios`, `uefi` or `uefi_secure_boot`. A change deletes the UEFI variables that the VM has.
        optional_computed firmware: String,
        /// Whether it has an emulated TPM 2.0. If left out, it gets one when its `os_type` needs one. Removing it
        /// deletes the keys in it, and is refused while the VM is `delete_protected`.
        optional_computed tpm: bool,
        /// Where it boots from, out of `hd`, `cdrom` and `network`.
        optional_computed boot_order: Vec<Attr<String>>,
        /// Whether the platform restarts it after a failure.
        optional_computed high_availability: bool,
        /// The names of all its tags, in any order. A tag that does not exist yet is made.
        optional_computed tags: Vec<Attr<String>>,
        /// The ISO image in its drive, by name or id, or `""` for none. A running guest gets it at once.
        optional_computed cdrom: String,
        /// The names of the only hosts that it may run on, or `[]` for any. A pinned VM does not migrate.
        optional_computed pinned_hosts: Vec<Attr<String>>,
        /// `running` or `stopped`. If left out, the VM is started at creation, and an operator's stop is not undone.
        optional_computed power: String,
        /// While true, the default, destroying and replacing are refused. Lifting it takes an apply of its own.
        optional_computed delete_protected: bool,
        /// While true, the default, a change that needs a restart is staged, and one that cannot be staged is an error.
        /// When false, the VM restarts once, gracefully, if a change needs that.
        optional_computed reboot_protected: bool,
        /// The Ignition configuration for the first boot of Fedora CoreOS or Flatcar, in place of `cloud_init`. The
        /// guest gets it byte for byte. Matters at creation only.
        sensitive ignition: String,
        /// Whether to wait, after a start, until the guest reports an address. Running out of time is a warning.
        optional wait_for_ip: bool,

        /// The platform's id, or in a zone the zone's.
        computed id: String,
        /// The kind of site that it is on.
        computed platform: String,
        /// Which site it is on.
        computed site: String,
        /// In a tree of zones, the way to the one that runs it, such as `eu` or `eu/paris`.
        computed zone: String,
        /// `running`, `stopped`, `starting`, `stopping`, `rebooting`, `migrating`, `paused`, `suspended`, `creating` or
        /// `unknown`.
        computed status: String,
        /// The host that it runs on.
        computed host: String,
        /// The addresses that the guest's agent reports on its NICs, IPv4 first, without link-local ones.
        computed ip_addresses: Vec<String>,
        /// Whether staged and running settings differ.
        computed reboot_required: bool,
        /// What waits for a reboot.
        computed pending_changes: Vec<String>,
        /// The disks that destroying the VM deletes. Every other disk is detached and kept.
        computed deleted_on_destroy: Vec<DiskName>,
        /// The attached disks that are neither declared nor the VM's own. Glebe leaves them alone.
        computed foreign_disks: Vec<DiskName>,
        /// What this plan will do, by impact. Empty after a refresh.
        computed planned_changes: Changes,

        /// A disk. Blocks are paired with disks by `alias` or `id`, never by position.
        blocks disk_attachment: DiskBlock,
        /// A network interface. One that the VM has already is adopted, and removing the block removes it.
        blocks nic: NicBlock,
        /// A PCI device of the host, such as a GPU. Removing the block removes it, and others that the VM has stay.
        blocks host_device: HostDeviceBlock,
        /// What the guest is told at its first boot. Matters at creation only.
        block cloud_init: CloudInitBlock,
        /// The same for Windows, in place of `cloud_init`. It needs an `os_type` of Windows.
        block sysprep: SysprepBlock,
        /// Where in a tree of zones it may go. Matters at creation only: a placed VM never moves.
        block placement: PlacementBlock,
        /// What only a VM on UCloud has.
        block ucloud: UcloudBlock,
        /// Time limits, such as `"90s"`, `"10m"` or `"1h30m"`.
        block timeouts: Timeouts,
    }

    /// What a new VM asks of the zone and the host that it goes to.
    pub struct PlacementBlock {
        /// Conditions that must all hold, such as `region=eu`, `os!=windows;bsd` or `compute_memory>=256GiB`.
        optional requires: Vec<Attr<String>>,
        /// No two VMs of a project with the same word here share a host.
        optional anti_affinity: String,
    }

    /// What only a VM on UCloud has.
    pub struct UcloudBlock {
        /// The family of machines, such as `N` or `O`. Defaults to UCloud's choice. Fixed at creation.
        optional machine_type: String,
        /// `dynamic`, the default, or `postpay`, which are both by the hour; or `month` or `year`. Fixed at creation.
        optional charge_type: String,
        /// How many months or years are paid in advance. Defaults to 1; 0 months run to the month's end. Matters at
        /// creation only.
        optional duration: i64,
        /// Its firewall. Defaults to UCloud's own for web servers, which admits SSH, RDP and HTTP from anywhere.
        optional firewall_id: String,
        /// The key pair that logs in to it. Matters at creation only.
        optional key_pair_id: String,
    }

    /// A disk of a VM.
    pub struct DiskBlock {
        /// Declares a disk that the VM has, or that `create` makes. Removing the block leaves the disk attached, unless
        /// `create` is set.
        optional_computed alias: String,
        /// Declares a disk that belongs to something else. Only its attachment is managed, and removing the block
        /// detaches it. Beside `alias`, it only has to agree.
        optional_computed id: String,
        /// Makes the disk, which needs `alias` and `size`. Removing the block detaches the disk and keeps it.
        optional_computed create: bool,
        /// With `create`: removing the block deletes the disk. It must have been applied before the removal.
        optional_computed delete_on_remove: bool,
        /// Its size, which can only grow.
        optional_computed size: String,
        /// Where it is stored, by name. A new disk defaults to the boot disk's domain. A change moves it live.
        optional_computed storage_domain: String,
        /// Where it is stored, by id.
        optional_computed storage_domain_id: String,
        /// `virtio`, `virtio_scsi`, `sata` or `ide`. A new attachment defaults to the boot disk's. Changing it needs a
        /// stop.
        optional_computed interface: String,
        /// `none`, or `incremental` to track changed blocks.
        optional_computed backup: String,
        /// Whether the guest boots from it. Changing it needs a stop.
        optional_computed bootable: bool,
        /// How the host caches it: `none`, `writeback`, `writethrough`, `directsync` or `unsafe`. Changing this or the
        /// next three needs a stop.
        optional_computed cache: String,
        /// Whether space that the guest frees goes back to the storage.
        optional_computed discard: bool,
        /// Whether the guest may only read it.
        optional_computed read_only: bool,
        /// Whether other VMs may write to it at the same time. It must be `raw`, and outlasts the VM.
        optional_computed shareable: bool,
        /// `alias` or `id`: how the disk was declared.
        computed declared_by: String,
    }

    /// A device of the host that the guest has to itself. Such a VM does not migrate.
    pub struct HostDeviceBlock {
        /// Its PCI address as `lspci -D` shows it, such as `0000:3b:00.0`.
        required address: String,
    }

    /// A network interface of a VM.
    pub struct NicBlock {
        /// Its name, unique within the VM.
        required name: String,
        /// What it connects to, by name.
        optional_computed vnic_profile: String,
        /// What it connects to, by id.
        optional_computed vnic_profile_id: String,
        /// `virtio`, `e1000`, `e1000e`, `rtl8139` or `pci_passthrough`. Changing it unplugs the NIC for a moment.
        optional_computed interface: String,
        /// Its MAC address. Changing it unplugs the NIC for a moment.
        optional_computed mac: String,
        /// Whether its link is up.
        optional_computed linked: bool,
        /// The platform's id.
        computed id: String,
        /// Its port, if its network is software-defined. Removing the block leaves the groups as they are, and ends the
        /// keeping of the fixed address.
        block sdn_port: PortBlock,
    }

    /// A NIC's port on a software-defined network.
    pub struct PortBlock {
        /// Whether only what its security groups allow may pass. Defaults to true if `security_group_ids` is given.
        optional_computed security_groups_enabled: bool,
        /// The ids of all its security groups, in any order. If left out, a new port is in the group `Default`.
        optional_computed security_group_ids: Vec<Attr<String>>,
        /// Whether the guest may use other MAC addresses than its own. The SDN has one switch for this and for security
        /// groups, so with groups it has no effect, and the plan warns.
        optional mac_learning: bool,
        /// An address that the port keeps, and that the network's DHCP server gives the guest.
        block fixed_ip: FixedIpBlock,
    }

    /// An address that a port keeps.
    pub struct FixedIpBlock {
        /// The address, without a prefix.
        required ip_address: String,
        /// Its subnet. A network has only one, so give this when the same run makes it.
        optional_computed subnet_id: String,
    }

    /// What Windows is told at its first boot.
    pub struct SysprepBlock {
        /// Its computer name, of at most 15 characters.
        optional hostname: String,
        /// The account that gets the password.
        optional user: String,
        /// Its time zone, by its name in Windows, such as `GMT Standard Time`.
        optional timezone: String,
        /// The Active Directory domain to join.
        optional domain: String,
        /// Where in that domain its account goes.
        optional organizational_unit: String,
        /// The registered organization.
        optional organization: String,
        /// Its keyboard layout, such as `en-US`.
        optional input_locale: String,
        /// The language of its interface.
        optional ui_language: String,
        /// The locale of programs that lack Unicode.
        optional system_locale: String,
        /// The format of dates and numbers.
        optional user_locale: String,
        /// The account's password.
        write_only password_wo: String,
        /// Records which `password_wo` the VM was given.
        optional password_wo_version: i64,
        /// Its product key.
        write_only license_key_wo: String,
        /// Records which `license_key_wo` the VM was given.
        optional license_key_wo_version: i64,
        /// A whole answer file, in place of the platform's own.
        write_only unattend_wo: String,
        /// Records which `unattend_wo` the VM was given.
        optional unattend_wo_version: i64,
    }

    /// What a guest is told at its first boot.
    pub struct CloudInitBlock {
        /// Its host name.
        optional hostname: String,
        /// The account that gets the keys and the password.
        optional user: String,
        /// That account's public keys.
        optional ssh_keys: Vec<Attr<String>>,
        /// The addresses of name servers.
        optional dns_servers: Vec<Attr<String>>,
        /// Search domains.
        optional dns_search: Vec<Attr<String>>,
        /// Its time zone, such as `Etc/UTC`.
        optional timezone: String,
        /// More for cloud-init, in any of its text formats, such as cloud-config or a script. It overrules the other
        /// settings. It is stored in the state; `user_data_wo` is not.
        sensitive user_data: String,
        /// The same as `user_data`.
        write_only user_data_wo: String,
        /// Records which `user_data_wo` the VM was given.
        optional user_data_wo_version: i64,
        /// The account's password.
        write_only password_wo: String,
        /// Records which `password_wo` the VM was given.
        optional password_wo_version: i64,
        /// One of the guest's interfaces. Without an address it uses DHCP.
        blocks network: NetworkBlock,
    }

    /// The addresses of one of the guest's interfaces.
    pub struct NetworkBlock {
        /// The guest's name for the interface, such as `eth0`.
        required name: String,
        /// Its IPv4 address and prefix, such as `192.0.2.10/24`.
        optional address: String,
        /// The IPv4 default route.
        optional gateway: String,
        /// Its IPv6 address and prefix.
        optional ipv6_address: String,
        /// The IPv6 default route.
        optional ipv6_gateway: String,
    }

    /// Time limits.
    pub struct Timeouts {
        /// For creating the VM. Defaults to 1 hour.
        optional create: String,
        /// For changing it. Defaults to 1 hour.
        optional update: String,
        /// For destroying it. Defaults to 1 hour.
        optional delete: String,
        /// For the guest to shut down. Defaults to 5 minutes.
        optional shutdown: String,
        /// For another VM to let go of a disk that this one attaches. Defaults to 5 minutes.
        optional detach: String,
        /// For `wait_for_ip`. Defaults to 5 minutes.
        optional wait_for_ip: String,
    }
}

object! {
    /// Which disk.
    pub struct DiskName {
        /// Its alias.
        alias: String,
        /// Its id.
        id: String,
    }
}
