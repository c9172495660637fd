//! Lays a request over a VM's settings and checks the result: the part that creating and updating have in common.

use serde_json::Value;
use uuid::Uuid;

use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{Cluster, Firmware, MIB, Settings, System, Tpm, World, find, reference, resolve};
use crate::ovirt::wire::Doc;

/// Fields of a VM's or a template's body that are not settings.
const NOT_SETTINGS: [&str; 9] =
    ["id", "name", "cluster", "template", "storage_domain", "disk_attachments", "vm", "version", "payloads"];
/// Wrapped lists. Giving the wrapper replaces the list, even with nothing.
const LISTS: [&str; 3] = ["custom_properties", "placement_policy.hosts", "initialization.nic_configurations"];
const CUSTOM_PROPERTIES: [&str; 6] = ["sap_agent", "sndbuf", "vhost", "viodiskcache", "hugepages", "mdev_type"];
const MAX_CPU_SHARES: u64 = 262_144;
const MAX_PAYLOAD_FILE: usize = 8192;

pub fn layer(world: &World, base: &Settings, body: &Doc) -> Result<Settings> {
    let mut changes = body.clone();
    NOT_SETTINGS.iter().for_each(|field| changes.remove(field));
    // A stored password wins until the whole block has been cleared.
    if base.has(Settings::PASSWORD) {
        changes.remove(Settings::PASSWORD);
    }
    for path in [Settings::MEMORY, Settings::GUARANTEED, Settings::MAX_MEMORY] {
        if let Some(bytes) = changes.number(path) {
            changes.set(path, bytes / MIB * MIB);
        }
    }
    if changes.text("bios.type") == Some("cluster_default") {
        changes.set("bios.type", Cluster::FIRMWARE);
    }
    if let Some(os) = changes.text("os.type") {
        changes.set("os.type", System::named(os).name);
    }
    let mut devices: Vec<Value> = Vec::new();
    for Doc(device) in changes.list(Settings::BOOT_DEVICES) {
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    if devices.is_empty() {
        changes.remove("os.boot");
    } else {
        changes.set(Settings::BOOT_DEVICES, devices);
    }
    if changes.has(Settings::HOSTS) {
        let link = |host: &Doc| Ok(reference("hosts", resolve(&world.inventory.hosts, host)?.id));
        changes.set(Settings::HOSTS, changes.list(Settings::HOSTS).iter().map(link).collect::<Result<Value>>()?);
    }

    let mut settings = base.clone();
    settings.merge(&changes);
    for path in LISTS.into_iter().chain(["initialization"]) {
        if body.get(path).is_some_and(is_empty) {
            settings.remove(path);
        }
    }
    Ok(settings)
}

fn is_empty(wrapper: &Value) -> bool {
    wrapper.as_object().is_some_and(|fields| fields.values().all(|field| field.as_array().is_some_and(Vec::is_empty)))
}

pub fn check_name(name: &str, doing: Doing) -> Result<()> {
    if name.is_empty() {
        return Err(doing.invalid("Name may not be empty."));
    }
    doing.check_name(name, 64)
}

/// Names are unique within a data center, case-sensitively.
pub fn check_name_unused(world: &World, name: &str, cluster: Uuid, doing: Doing) -> Result<()> {
    let data_center_of = |cluster| world.inventory.data_center_of(cluster).ok();
    if world.vms.values().any(|vm| vm.name == name && data_center_of(vm.cluster) == data_center_of(cluster)) {
        return Err(doing.conflict("The VM name is already in use, please choose a unique name and try again."));
    }
    Ok(())
}

pub fn check_hosts(world: &World, settings: &Settings, cluster: Uuid, doing: Doing) -> Result<()> {
    if settings.hosts().into_iter().any(|host| find(&world.inventory.hosts, host).is_ok_and(|it| it.cluster != cluster))
    {
        return Err(doing.conflict(
            "VM is pinned to a specific host. The host's cluster must be the same as the selected VM cluster.",
        ));
    }
    Ok(())
}

pub fn memory_above_maximum(memory: u64, maximum: u64, doing: Doing) -> Failure {
    let (memory, maximum) = (memory / MIB, maximum / MIB);
    doing.conflict(format!("Memory size ({memory}MB) cannot exceed maximum memory size ({maximum}MB)."))
}

pub fn check(settings: &Settings, doing: Doing) -> Result<()> {
    doing.check_description(settings.text("description").unwrap_or_default())?;
    // Windows has names of its own, none of which has the slash that all the others have.
    if settings.text(Settings::TIME_ZONE).is_some_and(|zone| zone.contains('/') == settings.is_windows()) {
        return Err(doing.invalid("Invalid time zone for given OS type., Attribute: vmStatic"));
    }
    let cpu_limits = [
        (settings.sockets(), 710, "sockets"),
        (settings.cores(), 254, "CPUs per socket"),
        (settings.threads(), 8, "threads per cpu"),
        (settings.cpus(), 710, "CPUs"),
    ];
    for (count, limit, what) in cpu_limits {
        if count == 0 {
            return Err(doing.invalid(format!("Number of {what} must be at least 1.")));
        }
        if count > limit {
            return Err(doing.invalid(format!("Maximum number of {what} exceeded.")));
        }
    }
    check_system(settings, doing)?;
    if settings.number("cpu_shares").is_some_and(|shares| shares > MAX_CPU_SHARES) {
        let why =
            format!("Cannot set the cpu shares to the requested value. It has to be between 0 and {MAX_CPU_SHARES}.");
        return Err(Failure::refused(400, why));
    }
    if settings.memory() == 0 {
        return Err(doing.invalid("Illegal memory size is provided, size needs to be at least 1 MB."));
    }
    if settings.guaranteed() > settings.memory() {
        return Err(doing.invalid("Physical Memory Guaranteed cannot exceed Memory Size."));
    }
    if settings.memory() > settings.max_memory() {
        return Err(memory_above_maximum(settings.memory(), settings.max_memory(), doing));
    }
    doing.check_properties(&settings.list("custom_properties.custom_property"), &CUSTOM_PROPERTIES)?;
    if settings.text("initialization.cloud_init_network_protocol") == Some("eni") {
        return Ok(());
    }
    let guest_nics = settings.list("initialization.nic_configurations.nic_configuration");
    guest_nics.iter().find_map(guest_nic_problem).map_or(Ok(()), |problem| Err(doing.invalid(problem)))
}

/// Checks the hardware against what its operating system needs and can use.
fn check_system(settings: &Settings, doing: Doing) -> Result<()> {
    let System { title, architecture, newest_firmware, tpm, minimum_cpus, .. } = *settings.system();
    let has_tpm = settings.is_true(Settings::TPM);
    Err(if architecture != System::NATIVE {
        doing.invalid("Selected operating system is not supported by the architecture.")
    } else if settings.cpus() < minimum_cpus {
        doing.conflict(format!("The guest OS requires at least {minimum_cpus} CPUs."))
    } else if settings.text("display.video_type") == Some("bochs") && !settings.is_uefi() {
        doing.invalid("Selected display type is not supported by the firmware.")
    } else if has_tpm && (tpm == Tpm::Unsupported || !settings.is_uefi()) {
        doing.invalid(format!(
            "TPM device is not supported on '{architecture}' architecture, or for the guest OS, or UEFI firmware is not \
             enabled, or insufficient compatibility level (4.6 required by default)."
        ))
    } else if !has_tpm && tpm == Tpm::Required {
        doing.conflict("TPM device is required by the guest OS.")
    } else if settings.is_q35() && newest_firmware == Firmware::I440fx {
        doing.conflict(format!("Q35 chipset is not supported by the guest OS {title}."))
    } else if settings.text("bios.type") == Some("q35_secure_boot") && newest_firmware != Firmware::SecureBoot {
        doing.conflict(format!("SecureBoot is not supported by the guest OS {title}."))
    } else {
        return Ok(());
    })
}

/// The payload that a request gives a VM. Of several, only the first counts.
pub fn payload_in(body: &Doc) -> Result<Option<Doc>> {
    let Some(payload) = body.list("payloads.payload").into_iter().next() else { return Ok(None) };
    if !payload.has("type") {
        return Err(Failure::refused(409, "VM Payload only supported in CDROM or Floppy devices"));
    }
    let length = |file: &Doc| file.text("content").unwrap_or_default().encode_utf16().count();
    if payload.list("files.file").iter().any(|file| length(file) > MAX_PAYLOAD_FILE) {
        return Err(Failure::refused(400, "Payload is limited to 16K"));
    }
    Ok(Some(payload))
}

fn guest_nic_problem(nic: &Doc) -> Option<&'static str> {
    let lacks_address = |protocol, address| nic.text(protocol) == Some("static") && !nic.has(address);
    if !nic.is_true("on_boot") {
        Some("Start On Boot selection in cloud-init configuration is invalid. Only 'true' is supported.")
    } else if lacks_address("boot_protocol", "ip.address") {
        Some("Static IPv4 address is missing in cloud-init configuration.")
    } else if lacks_address("ipv6_boot_protocol", "ipv6.address") {
        Some("Static IPv6 address is missing in cloud-init configuration.")
    } else if nic.text("ipv6_boot_protocol") == Some("autoconf") {
        Some("Option 'autoconf' in cloud-init configuration is not supported.")
    } else {
        None
    }
}
