//! `glebe vm list` and `glebe vm show`. Their JSON is a public interface: fields are added, never changed.

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::Run;
use glebe_vm::{AttachedDisk, Named, Nic, Site, Summary, Vm};
use serde_json::{Value, json};

use super::Listing;
use crate::cli::terminal::{print, print_json, table};

const PARALLEL_READS: usize = 8;

pub async fn list(site: &dyn Site, run: &Run, listing: &Listing) -> Result<()> {
    let vms = listing.selectors.select(site, run).await?;
    if listing.json {
        print_json(&vms.iter().map(summary_json).collect::<Vec<_>>())
    } else {
        print(&summary_table(&vms))
    }
}

pub async fn show(site: &dyn Site, run: &Run, listing: &Listing) -> Result<()> {
    listing.selectors.require_any()?;
    let selected = listing.selectors.select(site, run).await?;
    listing.selectors.check_unambiguous(&selected)?;
    let details = stream::iter(&selected).map(|summary| async move {
        let vm = site
            .get(run, &summary.id)
            .await
            .with_context(|| format!("cannot read VM `{}` ({})", summary.name, summary.id))?;
        anyhow::Ok(vm.map(|vm| (summary, vm)))
    });
    let vms: Vec<_> = details.buffered(PARALLEL_READS).try_filter_map(async |found| Ok(found)).try_collect().await?;
    if !listing.json {
        return print(&vms.iter().map(|(_, vm)| describe(vm)).collect::<Vec<_>>().join("\n\n"));
    }
    match vms.iter().map(|(summary, vm)| vm_json(summary, vm)).collect::<Vec<_>>().as_slice() {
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

pub fn summary_table(vms: &[Summary]) -> String {
    let row = |vm: &Summary| {
        vec![
            vm.name.clone(),
            vm.status.to_string(),
            vm.cluster.name.clone(),
            or_dash(name_of(vm.host.as_ref())),
            vm.hardware.cpus().to_string(),
            vm.hardware.memory.to_string(),
            or_dash(vm.reboot_required.then_some("reboot")),
        ]
    };
    table(&["NAME", "STATUS", "CLUSTER", "HOST", "CPUS", "MEMORY", "PENDING"], vms.iter().map(row))
}

fn summary_json(vm: &Summary) -> Value {
    json!({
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
    })
}

fn vm_json(summary: &Summary, vm: &Vm) -> Value {
    let disk = |AttachedDisk { disk, bus, bootable, plugged }: &AttachedDisk| {
        json!({
            "id": disk.id, "alias": disk.alias, "size": disk.size, "storage_domain": name_of(disk.storage.first()),
            "interface": bus, "backup": disk.backup, "bootable": bootable, "plugged": plugged,
        })
    };
    let nic = |nic: &Nic| {
        json!({
            "id": nic.id, "name": nic.name, "vnic_profile": name_of(nic.profile.as_ref()), "interface": nic.model,
            "mac": nic.mac, "linked": nic.linked, "plugged": nic.plugged,
        })
    };
    let details = [
        ("description", json!(vm.description)),
        ("comment", json!(vm.comment)),
        ("template", json!(name_of(vm.template.as_ref()))),
        ("os_type", json!(vm.os_type)),
        ("firmware", json!(vm.hardware.firmware)),
        ("boot_order", json!(vm.hardware.boot_order)),
        ("maximum_memory", json!(vm.hardware.maximum_memory)),
        ("guaranteed_memory", json!(vm.hardware.guaranteed_memory)),
        ("high_availability", json!(vm.high_availability)),
        ("delete_protected", json!(vm.delete_protected)),
        ("unfinished", json!(vm.is_unfinished())),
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

fn describe(vm: &Vm) -> String {
    let hardware = &vm.hardware;
    let flag = |name: &'static str, is_set: bool| is_set.then_some(name);
    let flags = |flags: [Option<&str>; 2]| flags.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let disks = vm.disks.iter().map(|have| {
        let place = or_dash(name_of(have.disk.storage.first()));
        let remarks = flags([flag("bootable", have.bootable), flag("unplugged", !have.plugged)]);
        vec![have.disk.alias.clone(), or_dash(have.disk.size), place, or_dash(have.bus), have.disk.id.clone(), remarks]
    });
    let nics = vm.nics.iter().map(|nic| {
        let remarks = flags([flag("link down", !nic.linked), flag("unplugged", !nic.plugged)]);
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
        ("Status", format!("{}{}", vm.status, if vm.is_unfinished() { ", not finished by Glebe yet" } else { "" })),
        ("Cluster", vm.cluster.name.clone()),
        ("Host", or_dash(name_of(vm.host.as_ref()))),
        ("Template", or_dash(name_of(vm.template.as_ref()))),
        ("Description", vm.description.clone()),
        ("Comment", vm.comment.clone()),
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
            format!(
                "{} ({} guaranteed, up to {})",
                hardware.memory, hardware.guaranteed_memory, hardware.maximum_memory
            ),
        ),
        ("Protected", if vm.delete_protected { "yes" } else { "no" }.into()),
        ("Addresses", vm.ip_addresses.join(", ")),
        ("Disks", table(&[], disks)),
        ("NICs", table(&[], nics)),
        ("Pending", vm.pending_changes().join("\n")),
    ];
    table(&[], fields.into_iter().map(|(label, value)| vec![label.into(), or_dash(Some(value))]))
}
