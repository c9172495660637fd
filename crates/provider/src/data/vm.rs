//! The data source `glebe_vm`.

use glebe_tfplugin::{Attr, Context, DataSource, Diagnostic, Result, block, object};
use glebe_vm::{Argument, AttachedDisk, Nic, Port, Problem, Vm};

use super::{report, wanted};
use crate::provider::{Glebe, reading};
use crate::values::{name_and_id, shown};

block! {
    /// A VM that is managed elsewhere, by name or id. CPU and memory are those that the guest has now.
    pub struct VmFacts {
        /// Its name.
        optional_computed name: String,
        /// Its id.
        optional_computed id: String,
        /// The name of its cluster.
        computed cluster: String,
        /// The id of its cluster.
        computed cluster_id: String,
        /// Its description.
        computed description: String,
        /// Its comment.
        computed comment: String,
        /// The platform's name for the guest's system.
        computed os_type: String,
        /// The names of its tags.
        computed tags: Vec<String>,
        /// The alias of the image in its CD drive.
        computed cdrom: String,
        /// The only hosts that it may run on. Empty if it runs anywhere in its cluster.
        computed pinned_hosts: Vec<String>,
        /// CPU sockets.
        computed cpu_sockets: i64,
        /// Cores per socket.
        computed cpu_cores: i64,
        /// Threads per core.
        computed cpu_threads: i64,
        /// The guest's memory, such as `"8GiB"`.
        computed memory: String,
        /// What it is doing, as for the resource.
        computed status: String,
        /// The host that it runs on.
        computed host: String,
        /// The addresses that the guest's agent reports.
        computed ip_addresses: Vec<String>,
        /// Whether staged and running settings differ.
        computed reboot_required: bool,
        /// What waits for a reboot.
        computed pending_changes: Vec<String>,
        /// Its disks, by alias.
        computed disks: Vec<DiskFacts>,
        /// Its NICs, by name.
        computed nics: Vec<NicFacts>,
    }
}

object! {
    /// An attached disk.
    pub struct DiskFacts {
        /// Its id.
        id: String,
        /// Its alias.
        alias: String,
        /// Its size.
        size: String,
        /// The name of its storage domain.
        storage_domain: String,
        /// How the guest sees it.
        interface: String,
        /// Whether the guest boots from it.
        bootable: bool,
    }

    /// A network interface.
    pub struct NicFacts {
        /// Its id.
        id: String,
        /// Its name.
        name: String,
        /// The name of its profile.
        vnic_profile: String,
        /// Its MAC address.
        mac: String,
        /// Its port, if it is on a software-defined network and has one yet.
        sdn_port: PortFacts,
    }

    /// A NIC's place on a software-defined network.
    pub struct PortFacts {
        /// Its id.
        id: String,
        /// Whether it is held to its MAC address and its security groups.
        security_groups_enabled: bool,
        /// The ids of its security groups.
        security_group_ids: Vec<String>,
        /// The address that it has now.
        ip_address: String,
        /// The subnet of that address.
        subnet_id: String,
        /// The address that Glebe keeps it at, if any.
        fixed_ip_address: String,
    }
}

pub(crate) struct VmSource;

impl DataSource<Glebe> for VmSource {
    const NAME: &'static str = "glebe_vm";
    type Model = VmFacts;

    async fn read(&self, cx: &Context<Glebe>, config: VmFacts) -> Result<VmFacts> {
        let reference = wanted(&config.name, &config.id)?;
        let key = reference.id.as_ref().or(reference.name.as_ref()).cloned().unwrap_or_default();
        let found = cx.provider().site()?.find(&reading(cx), &key).await.and_then(|vm| {
            if reference.matches(&glebe_vm::Named { id: vm.id.clone(), name: vm.name.clone() }) {
                return Ok(vm);
            }
            let message = format!("the VM with id `{}` is called `{}`", vm.id, vm.name);
            Err(Problem::new(Argument::Name, message, "Give the name or the id, or make them agree.").into())
        });
        let vm = found.map_err(|failure| report("VM", &reference, &failure))?;
        if let Some(reason) = &vm.ports_unread {
            cx.warn(Diagnostic::warning(format!("The SDN ports of VM `{}` cannot be read", vm.name), reason));
        }
        Ok(facts(vm))
    }
}

fn facts(vm: Vm) -> VmFacts {
    let pending_changes = vm.pending_changes();
    let disk = |AttachedDisk { disk, bus, bootable, .. }| DiskFacts {
        id: disk.id.into(),
        alias: disk.alias.into(),
        size: shown(disk.size),
        storage_domain: name_and_id(disk.storage.first()).0,
        interface: shown(bus),
        bootable: bootable.into(),
    };
    let port_facts = |port: Port| PortFacts {
        id: port.id.into(),
        security_groups_enabled: port.filtered.into(),
        security_group_ids: port.groups.into(),
        ip_address: shown(port.address),
        subnet_id: port.subnet_id.into(),
        fixed_ip_address: shown(port.fixed_address),
    };
    let nic = |Nic { id, name, profile, mac, port, .. }| NicFacts {
        id: id.into(),
        name: name.into(),
        vnic_profile: name_and_id(profile.as_ref()).0,
        mac: mac.into(),
        sdn_port: port.map(port_facts).into(),
    };
    VmFacts {
        name: vm.name.into(),
        id: vm.id.into(),
        cluster: vm.cluster.name.into(),
        cluster_id: vm.cluster.id.into(),
        description: vm.description.into(),
        comment: vm.comment.into(),
        os_type: vm.os_type.into(),
        tags: vm.tags.into(),
        cdrom: name_and_id(vm.cdrom.as_ref()).0,
        pinned_hosts: Attr::Known(vm.pinned_hosts.into_iter().map(|host| host.name).collect()),
        cpu_sockets: i64::from(vm.hardware.sockets).into(),
        cpu_cores: i64::from(vm.hardware.cores).into(),
        cpu_threads: i64::from(vm.hardware.threads).into(),
        memory: shown(Some(vm.hardware.memory)),
        status: shown(Some(vm.status)),
        host: name_and_id(vm.host.as_ref()).0,
        ip_addresses: vm.ip_addresses.into(),
        reboot_required: (!pending_changes.is_empty()).into(),
        pending_changes: pending_changes.into(),
        disks: Attr::Known(vm.disks.into_iter().map(disk).collect()),
        nics: Attr::Known(vm.nics.into_iter().map(nic).collect()),
    }
}
