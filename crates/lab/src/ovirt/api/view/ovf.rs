//! As much of a VM's OVF as tells which devices it has. It is the only place where staged devices show.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use quick_xml::escape::escape;
use serde_json::{Value, json};

use crate::ovirt::model::{Settings, Status, Vm, World};

const NAMESPACES: &str = "xmlns:ovf=\"http://schemas.dmtf.org/ovf/envelope/1/\" \
    xmlns:rasd=\"http://schemas.dmtf.org/wbem/wscim/1/cim-schema/2/CIM_ResourceAllocationSettingData\" \
    xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\"";

/// The VM's `initialization.configuration`. The engine writes none while the VM or one of its disks is locked.
pub fn configuration(world: &World, vm: &Vm) -> Option<Value> {
    if vm.status == Status::ImageLocked || world.disks_of(vm).any(|(_, disk)| disk.locked) {
        return None;
    }
    let mut snapshots = snapshot("ACTIVE", "Active VM", None);
    snapshots.extend(vm.snapshots.iter().map(|taken| snapshot("REGULAR", &taken.description, None)));
    let next_run = vm.staged.as_ref().map(|staged| envelope(vm, staged, ""));
    snapshots.extend(next_run.map(|ovf| snapshot("NEXT_RUN", "Next Run configuration snapshot", Some(&ovf))));
    let section = format!("<Section xsi:type=\"ovf:SnapshotsSection_Type\">{snapshots}</Section>");
    Some(json!({"type": "ovf", "data": envelope(vm, &vm.settings, &section)}))
}

fn snapshot(kind: &str, description: &str, ovf: Option<&str>) -> String {
    let inner = ovf.map(|ovf| format!("<VmConfiguration>{}</VmConfiguration>", BASE64_STANDARD.encode(ovf)));
    let (description, inner) = (escape(description), inner.unwrap_or_default());
    format!("<Snapshot><Type>{kind}</Type><Description>{description}</Description>{inner}</Snapshot>")
}

fn envelope(vm: &Vm, settings: &Settings, snapshots: &str) -> String {
    let present = |flag, device| settings.is_true(flag).then_some(device);
    let source = settings.text("rng_device.source");
    let devices = [
        ("video", settings.text("display.video_type")),
        ("graphics", settings.text("display.type")),
        ("disk", Some("cdrom")),
        ("controller", present("virtio_scsi.enabled", "virtio-scsi")),
        ("console", present("console.enabled", "console")),
        ("sound", present("soundcard_enabled", if settings.is_q35() { "ich9" } else { "ich6" })),
        ("tpm", present(Settings::TPM, "tpm")),
        ("rng", source.map(|_| "virtio")),
    ];
    let item = |(kind, device): (&str, Option<&str>)| {
        let source = source.filter(|_| kind == "rng");
        let parameters = source.map(|source| format!("<SpecParams><source>{source}</source></SpecParams>"));
        let (device, parameters) = (device?, parameters.unwrap_or_default());
        Some(format!(
            "<Item><Type>{kind}</Type><Device>{device}</Device><IsPlugged>true</IsPlugged>{parameters}</Item>"
        ))
    };
    let (name, items) = (escape(&vm.name), devices.into_iter().filter_map(item).collect::<String>());
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?><ovf:Envelope {NAMESPACES} ovf:version=\"4.4.0.0\">\
         <Content ovf:id=\"out\" xsi:type=\"ovf:VirtualSystem_Type\"><Name>{name}</Name>\
         <Section xsi:type=\"ovf:VirtualHardwareSection_Type\">{items}</Section>{snapshots}</Content></ovf:Envelope>"
    )
}
