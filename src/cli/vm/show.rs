//! `glebe vm list` and `glebe vm show`. Their JSON is a public interface: fields are added, never changed.

use anyhow::Result;
use glebe_core::Run;
use glebe_core::Size;
use glebe_vm::{AttachedDisk, Location, Named, Nic, OutOfReach, Port, Site, Status, Summary, Vm, VmMark};
use serde_json::{Value, json};

use super::select::Found;
use super::{Listing, read};
use crate::cli::count;
use crate::cli::terminal::{print, print_json, say, table};

pub async fn list(site: &dyn Site, run: &Run, listing: &Listing) -> Result<()> {
    let Found { selected, mut in_doubt } = listing.selectors.find(site, run).await?;
    for host in in_doubt.extract_if(.., |it| it.name.is_empty()) {
        say(&format!("warning: the VMs of host `{}` are missing: {}", host.zone, host.reason));
    }
    for part in in_doubt.chunk_by(|a, b| a.zone == b.zone) {
        say(&format!(
            "warning: zone `{}` is missing, with {}: {}",
            part[0].zone,
            count(part.len(), "VM"),
            part[0].reason
        ));
    }
    if !listing.json {
        return print(&table_of(&selected, &in_doubt));
    }
    let stub = |vm: &OutOfReach| json!({ "id": vm.id, "name": vm.name, "status": Status::Unknown, "zone": vm.zone, "unreachable": vm.reason });
    print_json(&selected.iter().map(summary_json).chain(in_doubt.iter().map(stub)).collect::<Vec<_>>())
}

pub async fn show(site: &dyn Site, run: &Run, listing: &Listing) -> Result<()> {
    listing.selectors.require_any()?;
    let selected = listing.selectors.select(site, run).await?;
    listing.selectors.check_unambiguous(&selected)?;
    let vms = read::listed_vms(site, &selected).await?;
    if !listing.json {
        return print(&vms.iter().map(describe).collect::<Vec<_>>().join("\n\n"));
    }
    let as_json = |vm: &Vm| Some(vm_json(selected.iter().find(|summary| summary.id == vm.id)?, vm));
    match vms.iter().filter_map(as_json).collect::<Vec<_>>().as_slice() {
        [only] if listing.selectors.names_one() => print_json(only),
        several => print_json(&several),
    }
}

fn name_of(object: Option<&Named>) -> Option<&str> {
    object.map(|object| object.name.as_str())
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).filter(|text| !text.is_empty()).unwrap_or_else(|| "-".into())
}

fn remark(location: &Location) -> &'static str {
    if location.unmanaged { ", unmanaged" } else { "" }
}

pub fn summary_table(vms: &[Summary]) -> String {
    table_of(vms, &[])
}

/// The column of zones comes last, and only where there are zones.
fn table_of(vms: &[Summary], in_doubt: &[OutOfReach]) -> String {
    let has_zones = !in_doubt.is_empty() || vms.iter().any(|vm| vm.location.is_some());
    let row = |vm: &Summary| {
        let cells = [
            vm.name.clone(),
            vm.status.to_string(),
            vm.cluster.name.clone(),
            or_dash(name_of(vm.host.as_ref())),
            vm.hardware.cpus().to_string(),
            vm.hardware.memory.to_string(),
            or_dash(vm.reboot_required.then_some("reboot")),
        ];
        cells
            .into_iter()
            .chain(vm.location.as_ref().map(|location| format!("{}{}", location.zone, remark(location))))
            .collect()
    };
    let stub = |vm: &OutOfReach| [&vm.name, "unknown", "-", "-", "-", "-", "-", &vm.zone].map(String::from).to_vec();
    let header = ["NAME", "STATUS", "CLUSTER", "HOST", "CPUS", "MEMORY", "PENDING", "ZONE"];
    table(&header[..header.len() - usize::from(!has_zones)], vms.iter().map(row).chain(in_doubt.iter().map(stub)))
}

fn summary_json(vm: &Summary) -> Value {
    let mut object = json!({
        "id": vm.id,
        "name": vm.name,
        "status": vm.status,
        "cluster": vm.cluster.name,
        "host": name_of(vm.host.as_ref()),
        "cpu_sockets": vm.hardware.sockets,
        "cpu_cores": vm.hardware.cores,
        "cpu_threads": vm.hardware.threads,
        "memory": vm.hardware.memory,
        "reboot_required": vm.reboot_required,
    });
    if let Some(location) = &vm.location {
        (object["zone"], object["platform"]) = (json!(location.zone), json!(location.platform));
        object["managed"] = json!(!location.unmanaged);
    }
    object
}

fn vm_json(summary: &Summary, vm: &Vm) -> Value {
    let disk = |AttachedDisk { disk, bus, bootable, plugged, options }: &AttachedDisk| {
        json!({
            "id": disk.id, "alias": disk.alias, "size": disk.size, "storage_domain": name_of(disk.storage.first()),
            "interface": bus, "backup": disk.backup, "bootable": bootable, "plugged": plugged,
            "cache": options.cache, "discard": options.discard, "read_only": options.read_only, "shareable": disk.shareable,
        })
    };
    let nic = |nic: &Nic| {
        json!({
            "id": nic.id, "name": nic.name, "vnic_profile": name_of(nic.profile.as_ref()), "interface": nic.model,
            "mac": nic.mac, "linked": nic.linked, "plugged": nic.plugged, "sdn_port": nic.port.as_ref().map(port_json),
        })
    };
    let details = [
        ("description", json!(vm.description)),
        ("comment", json!(vm.comment)),
        ("template", json!(name_of(vm.template.as_ref()))),
        ("os_type", json!(vm.os_type)),
        ("firmware", json!(vm.hardware.firmware)),
        ("tpm", json!(vm.hardware.tpm)),
        ("cpu_model", json!(vm.hardware.cpu_model)),
        ("hugepages", json!(vm.hardware.hugepages)),
        ("host_devices", json!(vm.hardware.host_devices)),
        ("boot_order", json!(vm.hardware.boot_order)),
        ("maximum_memory", json!(vm.hardware.maximum_memory)),
        ("guaranteed_memory", json!(vm.hardware.guaranteed_memory)),
        ("high_availability", json!(vm.high_availability)),
        ("delete_protected", json!(vm.delete_protected)),
        ("restarting", json!(vm.mark == Some(VmMark::Restarting))),
        ("unfinished", json!(vm.is_unfinished())),
        ("tags", json!(vm.tags)),
        ("cdrom", json!(name_of(vm.cdrom.as_ref()))),
        ("pinned_hosts", json!(pinned_hosts(vm))),
        ("sdn_ports_unread", json!(vm.ports_unread)),
        ("ip_addresses", json!(vm.ip_addresses)),
        ("pending_changes", json!(vm.pending_changes())),
        ("disks", vm.disks.iter().map(disk).collect()),
        ("nics", vm.nics.iter().map(nic).collect()),
    ];
    let mut object = summary_json(summary);
    for (key, value) in details {
        object[key] = value;
    }
    object
}

fn port_json(port: &Port) -> Value {
    json!({
        "id": port.id, "security_groups_enabled": port.filtered, "security_group_ids": port.groups,
        "subnet_id": port.subnet_id, "ip_address": port.address, "fixed_ip_address": port.fixed_address,
    })
}

fn pinned_hosts(vm: &Vm) -> Vec<&str> {
    vm.pinned_hosts.iter().map(|host| host.name.as_str()).collect()
}

fn describe_ports(vm: &Vm) -> String {
    let row = |nic: &Nic| {
        let port = nic.port.as_ref()?;
        let fixed = match port.fixed_address {
            Some(fixed) if Some(fixed) == port.address => " (fixed)".into(),
            Some(fixed) => format!(" (should be {fixed})"),
            None => String::new(),
        };
        let groups = if port.filtered {
            format!("groups: {}", or_dash(Some(port.groups.join(", "))))
        } else {
            "unfiltered".into()
        };
        Some(vec![nic.name.clone(), format!("{}{fixed}", or_dash(port.address)), groups])
    };
    match &vm.ports_unread {
        Some(reason) => format!("cannot be read: {reason}"),
        None => table(&[], vm.nics.iter().filter_map(row)),
    }
}

fn describe(vm: &Vm) -> String {
    let hardware = &vm.hardware;
    let flag = |name: &'static str, is_set: bool| is_set.then_some(name);
    let flags = |flags: &[Option<&str>]| flags.iter().flatten().copied().collect::<Vec<_>>().join(", ");
    let disks = vm.disks.iter().map(|have| {
        let place = or_dash(name_of(have.disk.storage.first()));
        let remarks = flags(&[
            flag("bootable", have.bootable),
            flag("unplugged", !have.plugged),
            flag("read-only", have.options.read_only == Some(true)),
            flag("shareable", have.disk.shareable),
        ]);
        vec![have.disk.alias.clone(), or_dash(have.disk.size), place, or_dash(have.bus), have.disk.id.clone(), remarks]
    });
    let nics = vm.nics.iter().map(|nic| {
        let remarks = flags(&[flag("link down", !nic.linked), flag("unplugged", !nic.plugged)]);
        vec![
            nic.name.clone(),
            or_dash(name_of(nic.profile.as_ref())),
            or_dash(nic.model),
            or_dash(nic.mac.as_ref()),
            remarks,
        ]
    });
    let fields = [
        ("Name", vm.name.clone()),
        ("Id", vm.id.clone()),
        (
            "Status",
            match vm.mark {
                None => vm.status.to_string(),
                Some(VmMark::Unfinished { .. }) => format!("{}, not finished by Glebe yet", vm.status),
                Some(VmMark::Restarting) => format!("{}, in a restart that Glebe has not finished", vm.status),
            },
        ),
        ("Cluster", vm.cluster.name.clone()),
        ("Host", or_dash(name_of(vm.host.as_ref()))),
        ("Pinned to", pinned_hosts(vm).join(", ")),
        ("Template", or_dash(name_of(vm.template.as_ref()))),
        ("Description", vm.description.clone()),
        ("Comment", vm.comment.clone()),
        ("Tags", vm.tags.join(", ")),
        (
            "CPUs",
            format!(
                "{} (sockets {}, cores {}, threads {})",
                hardware.cpus(),
                hardware.sockets,
                hardware.cores,
                hardware.threads
            ),
        ),
        (
            "Memory",
            match hardware.guaranteed_memory {
                Size(0) => format!("{} (up to {})", hardware.memory, hardware.maximum_memory),
                guaranteed => {
                    format!("{} ({guaranteed} guaranteed, up to {})", hardware.memory, hardware.maximum_memory)
                }
            },
        ),
        ("TPM", or_dash(hardware.tpm.map(|has_one| if has_one { "yes" } else { "no" }))),
        ("Protected", if vm.delete_protected { "yes" } else { "no" }.into()),
        ("Addresses", vm.ip_addresses.join(", ")),
        ("Disks", table(&[], disks)),
        ("CD", or_dash(name_of(vm.cdrom.as_ref()))),
        ("NICs", table(&[], nics)),
        ("SDN ports", describe_ports(vm)),
        ("Pending", vm.pending_changes().join("\n")),
    ];
    let zone = vm
        .location
        .as_ref()
        .map(|location| ("Zone", format!("{} ({}){}", location.zone, location.platform, remark(location))));
    let tuning = [
        ("CPU model", hardware.cpu_model.clone()),
        ("Huge pages", hardware.hugepages.filter(|size| size.0 > 0).map(|size| size.to_string())),
        ("Host devices", hardware.host_devices.as_ref().filter(|all| !all.is_empty()).map(|all| all.join(", "))),
    ];
    let tuning = tuning.into_iter().filter_map(|(label, value)| Some((label, value?)));
    table(
        &[],
        fields.into_iter().chain(tuning).chain(zone).map(|(label, value)| vec![label.into(), or_dash(Some(value))]),
    )
}
