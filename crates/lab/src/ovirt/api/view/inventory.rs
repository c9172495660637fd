//! Views of the API's root and of the things that VMs live in.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{ADMIN, entity, extend, wrap};
use crate::ovirt::model::{
    AffinityGroup, BLANK, Cluster, DataCenter, Domain, Host, Rule, Status, System, Tag, Tpm, Vm, World, reference,
};

const CPU_TYPE: &str = "Secure Intel Icelake Server Family";

fn compatibility_version() -> Value {
    json!({"major": 4, "minor": 8})
}

pub fn root(world: &World) -> Value {
    let all_active = |total: usize| json!({"active": total, "total": total});
    json!({
        "product_info": {
            "name": "oVirt Engine",
            "instance_id": world.instance.to_string(),
            "version": {"major": 4, "minor": 5, "build": 7, "revision": 0, "full_version": "4.5.7-glebe.lab"},
        },
        "special_objects": {"blank_template": reference("templates", BLANK), "root_tag": reference("tags", Uuid::nil())},
        "summary": {
            "vms": {"active": world.vms.values().filter(|vm| vm.is_running()).count(), "total": world.vms.len()},
            "hosts": all_active(world.inventory.hosts.len()),
            "storage_domains": all_active(world.inventory.domains.len()),
            "users": all_active(1),
        },
        "time": world.timeline.timestamp(),
        "authenticated_user": reference("users", ADMIN),
        "effective_user": reference("users", ADMIN),
    })
}

pub fn system(system: &System) -> Value {
    let tpm = match system.tpm {
        Tpm::Unsupported => "unsupported",
        Tpm::Supported => "supported",
        Tpm::Required => "required",
    };
    json!({
        "id": system.id.to_string(),
        "name": system.name,
        "description": system.title,
        "architecture": system.architecture,
        "tpm_support": tpm,
    })
}

pub fn data_center(data_center: &DataCenter) -> Value {
    let fields = json!({
        "name": data_center.name,
        "description": "",
        "status": "up",
        "local": false,
        "quota_mode": "disabled",
        "storage_format": "v5",
        "version": compatibility_version(),
    });
    entity("datacenters", data_center.id, &["storagedomains", "clusters", "networks"], &[], fields)
}

pub fn cluster(cluster: &Cluster) -> Value {
    let fields = json!({
        "name": cluster.name,
        "description": "",
        "comment": "",
        "data_center": reference("datacenters", cluster.data_center),
        "version": compatibility_version(),
        "cpu": {"architecture": "x86_64", "type": CPU_TYPE},
        "bios_type": Cluster::FIRMWARE,
        "switch_type": "legacy",
        "memory_policy": {"over_commit": {"percent": 100}},
        "ballooning_enabled": true,
        "threads_as_cores": false,
    });
    entity("clusters", cluster.id, &["networks", "affinitygroups"], &[], fields)
}

pub fn host(world: &World, host: &Host) -> Value {
    let active = world.vms_on(host.id).count();
    let migrating = world.vms_on(host.id).filter(|vm| vm.status == Status::Migrating).count();
    let fields = json!({
        "name": host.name,
        "comment": "",
        "address": host.address(),
        "cluster": reference("clusters", host.cluster),
        "status": host.status,
        "memory": host.memory,
        "max_scheduling_memory": world.free_memory(host),
        "summary": {"active": active, "migrating": migrating, "total": active},
        "cpu": {"speed": 2600, "type": CPU_TYPE, "topology": {"sockets": Host::SOCKETS, "cores": Host::CORES, "threads": 1}},
    });
    entity("hosts", host.id, &["nics"], &[], fields)
}

/// Each host has one link of 10 Gbit/s.
pub fn host_nic(host: &Host) -> Value {
    let id = Uuid::from_u128(!host.id.as_u128());
    let fields =
        json!({"name": "eno1", "status": "up", "speed": 10_000_000_000_u64, "host": reference("hosts", host.id)});
    entity(&format!("hosts/{}/nics", host.id), id, &[], &[], fields)
}

/// In `/storagedomains` an attached domain has no status.
pub fn domain(world: &World, domain: &Domain) -> Value {
    let available = world.free_space(domain);
    let first = world.inventory.domains.iter().find(|other| other.data_center == domain.data_center);
    let fields = json!({
        "name": domain.name,
        "description": "",
        "comment": "",
        "type": "data",
        "storage": {"type": if domain.block { "iscsi" } else { "nfs" }},
        "storage_format": "v5",
        "master": first.is_some_and(|first| first.id == domain.id),
        "available": available,
        "used": domain.capacity - available,
        "committed": world.disks_on(domain.id).map(|disk| disk.size).fold(0, u64::saturating_add),
        "critical_space_action_blocker": 5,
        "warning_low_space_indicator": 10,
        "wipe_after_delete": false,
        "data_centers": {"data_center": [reference("datacenters", domain.data_center)]},
    });
    entity("storagedomains", domain.id, &[], &[], fields)
}

pub fn attached_domain(world: &World, attached: &Domain) -> Value {
    let more = json!({"status": "active", "data_center": reference("datacenters", attached.data_center)});
    let collection = format!("datacenters/{}/storagedomains", attached.data_center);
    entity(&collection, attached.id, &[], &[], extend(domain(world, attached), more))
}

pub fn affinity_group(world: &World, group: &AffinityGroup) -> Value {
    let rule = |rule: Rule| json!({"enabled": rule.positive.is_some(), "positive": rule.positive == Some(true), "enforcing": rule.enforcing});
    let members = |element, collection, ids: &[Uuid]| {
        wrap(element, ids.iter().map(|&id| reference(collection, id))).unwrap_or_else(|| json!({}))
    };
    let fields = json!({
        "name": group.name,
        "description": group.description,
        "cluster": reference("clusters", group.cluster),
        "priority": group.priority,
        "broken": group.is_broken(world),
        "positive": group.vms_rule.positive,
        "enforcing": group.vms_rule.enforcing,
        "vms_rule": rule(group.vms_rule),
        "hosts_rule": rule(group.hosts_rule),
        "vms": members("vm", "vms", &group.vms),
        "hosts": members("host", "hosts", &group.hosts),
    });
    entity(&format!("clusters/{}/affinitygroups", group.cluster), group.id, &["vms", "hosts"], &[], fields)
}

/// A tag, by itself or as assigned to `vm`.
pub fn tag(tag: &Tag, vm: Option<&Vm>) -> Value {
    let fields = json!({
        "name": tag.name,
        // A VM's tags come from the database, which has an empty text in place of none.
        "description": tag.description.as_deref().or(vm.map(|_| "")),
        "parent": tag.parent.map(|parent| reference("tags", parent)),
        "vm": vm.map(|vm| reference("vms", vm.id)),
    });
    entity(&vm.map_or_else(|| "tags".to_owned(), |vm| format!("vms/{}/tags", vm.id)), tag.id, &[], &[], fields)
}
