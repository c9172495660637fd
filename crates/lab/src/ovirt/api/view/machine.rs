//! Views of VMs, templates and their devices.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{entity, extend, ovf, wrap};
use crate::ovirt::model::{Attachment, Disk, Nic, Settings, Template, Vm, World, reference};
use crate::ovirt::wire::Doc;

const VM_LINKS: [&str; 7] = ["cdroms", "diskattachments", "nics", "reporteddevices", "snapshots", "statistics", "tags"];
const VM_ACTIONS: [&str; 6] = ["start", "shutdown", "stop", "reboot", "suspend", "migrate"];

#[derive(Clone, Copy)]
pub struct Detail {
    pub all_content: bool,
    pub next_run: bool,
    /// The VM was asked for by its id, and not as a member of a list.
    pub alone: bool,
}

/// What a disk attachment or a NIC belongs to.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Vm(&'a Vm),
    Template(&'a Template),
}

impl Owner<'_> {
    /// The path of one of its sub-collections, and the field with which a member points back.
    fn place(self, sub_collection: &str) -> (String, Value) {
        let (field, collection, id) = match self {
            Self::Vm(vm) => ("vm", "vms", vm.id),
            Self::Template(template) => ("template", "templates", template.id),
        };
        (format!("{collection}/{id}/{sub_collection}"), json!({field: reference(collection, id)}))
    }
}

fn settings(settings: &Settings, all_content: bool) -> Value {
    let mut shown = Doc::clone(settings);
    if shown.has(Settings::PASSWORD) {
        shown.set(Settings::PASSWORD, "******");
    }
    if shown.has("initialization") {
        fill_in_initialization(&mut shown);
    }
    if !all_content {
        Settings::DEVICES.iter().for_each(|device| shown.remove(device));
    }
    shown.0
}

/// Adds what the engine's database has in place of nothing.
fn fill_in_initialization(shown: &mut Doc) {
    const NICS: &str = "initialization.nic_configurations.nic_configuration";
    const REGENERATE: &str = "initialization.regenerate_ssh_keys";
    shown.set(REGENERATE, shown.is_true(REGENERATE));
    if shown.has(NICS) {
        let usual = json!({"boot_protocol": "none", "ip": {}, "ipv6_boot_protocol": "none", "ipv6": {}});
        shown.set(NICS, shown.list(NICS).into_iter().map(|nic| extend(usual.clone(), nic.0)).collect::<Value>());
    } else {
        shown.set("initialization.nic_configurations", json!({}));
    }
}

pub fn vm(world: &World, vm: &Vm, detail: Detail) -> Value {
    let payload = vm.payload.as_ref().filter(|_| detail.alone || detail.all_content);
    let state = json!({
        "name": vm.name,
        "status": vm.status.name(),
        "cluster": reference("clusters", vm.cluster),
        "template": reference("templates", vm.template),
        "original_template": reference("templates", vm.original_template),
        "host": vm.host().map(|host| reference("hosts", host)),
        "next_run_configuration_exists": vm.awaits_restart(),
        "creation_time": vm.created,
        "start_time": vm.host().and(vm.run.as_ref()).map(|run| run.started),
        "stop_time": vm.stopped,
        "stop_reason": vm.stop_reason,
        "run_once": vm.host().map(|_| false),
        "fqdn": world.agent_reports(vm).then(|| vm.guest_host_name()),
        "payloads": wrap("payload", payload.map(|payload| payload.0.clone())),
    });
    let mut shown = Doc(settings(if detail.next_run { vm.next_run() } else { &vm.settings }, detail.all_content));
    if detail.all_content {
        Settings::DEVICES.iter().for_each(|device| shown.copy_from(&vm.settings, device));
        // The view of a next run has no OVF, whether or not it has an `initialization`.
        let configuration = ovf::configuration(world, vm).filter(|_| !(detail.next_run && vm.staged.is_some()));
        configuration.into_iter().for_each(|configuration| shown.set("initialization.configuration", configuration));
    }
    entity("vms", vm.id, &VM_LINKS, &VM_ACTIONS, extend(shown.0, state))
}

pub fn template(template: &Template, all_content: bool) -> Value {
    let state = json!({
        "name": template.name,
        "status": if template.locked { "locked" } else { "ok" },
        "cluster": template.cluster.map(|cluster| reference("clusters", cluster)),
        "creation_time": template.created,
        "version": {
            "version_number": template.version_number,
            "version_name": template.version_name,
            "base_template": reference("templates", template.base),
        },
    });
    let fields = extend(settings(&template.settings, all_content), state);
    entity("templates", template.id, &["diskattachments", "nics"], &[], fields)
}

pub fn disk(world: &World, disk: &Disk, with_vms: bool) -> Value {
    // What shows is the top layer, and a snapshot puts a sparse `cow` one on any disk.
    let layered = world.is_in_snapshot(disk);
    let fields = json!({
        "alias": disk.alias,
        "name": disk.alias,
        "description": disk.description,
        "status": disk.status(),
        "provisioned_size": disk.size,
        "actual_size": disk.actual_size(),
        "total_size": disk.actual_size(),
        "format": if layered { "cow" } else { disk.format() },
        "sparse": disk.sparse || layered,
        "backup": disk.backup(),
        "shareable": disk.shareable,
        "wipe_after_delete": disk.wipe_after_delete,
        "content_type": disk.content_type(),
        "storage_type": "image",
        "image_id": disk.image_id.to_string(),
        "storage_domains": {"storage_domain": [reference("storagedomains", disk.domain)]},
        "vms": wrap("vm", world.vms_with(disk).filter(|_| with_vms).map(|vm| reference("vms", vm.id))),
    });
    entity("disks", disk.id, &["statistics"], &["move"], fields)
}

/// A disk as a snapshot lists it: without a link of any kind.
pub fn disk_in_snapshot(world: &World, held: &Disk) -> Value {
    let domains = json!({"storage_domain": [{"id": held.domain.to_string()}]});
    extend(disk(world, held, false), json!({"href": null, "link": null, "actions": null, "storage_domains": domains}))
}

/// An attachment has the id of its disk, and neither its alias nor its size.
pub fn attachment(owner: Owner, attachment: &Attachment) -> Value {
    let (collection, back_link) = owner.place("diskattachments");
    let fields = json!({
        "active": attachment.active,
        "bootable": attachment.bootable,
        "interface": attachment.interface,
        "read_only": attachment.read_only,
        "pass_discard": attachment.pass_discard,
        "uses_scsi_reservation": attachment.uses_scsi_reservation,
        "disk": reference("disks", attachment.disk),
    });
    entity(&collection, attachment.disk, &[], &[], extend(fields, back_link))
}

pub fn nic(owner: Owner, nic: &Nic) -> Value {
    let (collection, back_link) = owner.place("nics");
    let fields = json!({
        "name": nic.name,
        "interface": nic.interface,
        "plugged": nic.plugged,
        "linked": nic.linked,
        "vnic_profile": nic.profile.map(|profile| reference("vnicprofiles", profile)),
    });
    let fields = extend(fields, back_link);
    let Owner::Vm(_) = owner else { return entity(&collection, nic.id, &[], &[], fields) };
    let more = json!({"mac": {"address": nic.mac}, "synced": nic.synced});
    entity(&collection, nic.id, &["reporteddevices", "statistics"], &["activate", "deactivate"], extend(fields, more))
}

/// What the guest agent says about its interfaces.
pub fn reported_devices(world: &World, vm: &Vm) -> Vec<Value> {
    if !world.agent_reports(vm) {
        return Vec::new();
    }
    let view = |(device, nic): (String, &Nic)| {
        let ips = world.guest_address(vm, &device, nic).map(|address| {
            let link_local = format!("fe80::546f:1aff:fe{:02x}:{:x}", nic.serial >> 16 & 0xff, nic.serial & 0xffff);
            json!({"ip": [{"address": address, "version": if address.contains(':') { "v6" } else { "v4" }}, {"address": link_local, "version": "v6"}]})
        });
        let fields = json!({
            "name": device,
            "description": "guest reported data",
            "type": "network",
            "mac": {"address": nic.mac},
            "ips": ips,
            "vm": reference("vms", vm.id),
        });
        entity(&format!("vms/{}/reporteddevices", vm.id), Uuid::new_v5(&nic.id, b"reported"), &[], &[], fields)
    };
    vm.guest_nics().map(view).collect()
}
