//! Translates between the engine's objects and Glebe's, without I/O.
//!
//! A field that a decision rests on must be present. Guessing it could turn a sparse reply into a harmful plan.

use std::net::IpAddr;

use glebe_core::{Error, Result, Size};
use glebe_vm::{BootDevice, DiskBus, Firmware, Hardware, Keyword, Status};
use uuid::Uuid;

use crate::api::types::{
    Bios, Boot, BootDevices, Cpu, CpuTopology, Display, Event, Link, Mac, MemoryPolicy, Nic, OperatingSystem,
    ReportedDevice, Vm,
};

/// The id of the template that has nothing, and that a cloned VM names as its own.
pub(crate) const BLANK: &str = "00000000-0000-0000-0000-000000000000";

/// The value of a field that cannot be done without. `what` is such as "a VM's `status`".
pub(crate) fn required<T>(value: Option<T>, what: &str) -> Result<T> {
    value.ok_or_else(|| {
        Error::failed(format!("the engine's reply lacks {what}"))
            .with_hint("Check that the engine is oVirt 4.4 or later and that the account may see the object.")
    })
}

pub(crate) fn link(id: &str) -> Option<Link> {
    Some(Link { id: Some(id.to_owned()), name: None })
}

pub(crate) fn id_of(link: &Option<Link>) -> Option<&str> {
    link.as_ref()?.id.as_deref()
}

/// The engine spells these values as Glebe does. One that Glebe does not know reads as none.
pub(crate) fn keyword<K: Keyword>(word: &Option<String>) -> Option<K> {
    K::parse(word.as_ref()?).ok()
}

pub(crate) fn word(value: Option<impl Keyword>) -> Option<String> {
    value.map(|value| value.word().to_owned())
}

pub(crate) fn status(vm: &Vm) -> Result<Status> {
    Ok(match required(vm.status.as_deref(), "a VM's `status`")? {
        "down" => Status::Stopped,
        "image_locked" => Status::Creating,
        "wait_for_launch" | "powering_up" | "restoring_state" => Status::Starting,
        "up" => Status::Running,
        "migrating" => Status::Migrating,
        "reboot_in_progress" => Status::Rebooting,
        "powering_down" | "saving_state" => Status::Stopping,
        "paused" => Status::Paused,
        "suspended" => Status::Suspended,
        _ => Status::Unknown,
    })
}

/// Whether a VM's events leave it possible that it ever ran.
///
/// Nothing on the VM itself tells: its stop time also moves when a copy ends. Every VM has events from its creation,
/// so none at all means that they are purged or hidden, and prove nothing.
pub(crate) fn may_have_run(events: &[Event]) -> bool {
    const UP_STOPPED_DOWN_OR_SHUTTING_DOWN: [u64; 4] = [32, 33, 61, 73];
    events.is_empty()
        || events.iter().any(|event| event.code.is_none_or(|code| UP_STOPPED_DOWN_OR_SHUTTING_DOWN.contains(&code)))
}

fn bios_type(vm: &Vm) -> Option<&str> {
    vm.bios.as_ref()?.r#type.as_deref()
}

pub(crate) fn firmware(bios_type: &str) -> Option<Firmware> {
    match bios_type {
        "i440fx_sea_bios" | "q35_sea_bios" => Some(Firmware::Bios),
        "q35_ovmf" => Some(Firmware::Uefi),
        "q35_secure_boot" => Some(Firmware::UefiSecureBoot),
        _ => None,
    }
}

pub(crate) fn missing_buses(vm: &Vm) -> Vec<DiskBus> {
    match bios_type(vm).and_then(|name| name.split_once('_')) {
        Some(("i440fx", _)) => vec![DiskBus::Sata],
        Some(("q35", _)) => vec![DiskBus::Ide],
        _ => Vec::new(),
    }
}

pub(crate) fn video_needs_uefi(display: &Option<Display>) -> bool {
    display.as_ref().is_some_and(|display| display.video_type.as_deref() == Some("bochs"))
}

pub(crate) fn hardware(vm: &Vm) -> Result<Hardware> {
    let topology = required(vm.cpu.as_ref().and_then(|cpu| cpu.topology.as_ref()), "a VM's `cpu.topology`")?;
    let count = |count: Option<u64>| required(count.and_then(|count| u32::try_from(count).ok()), "a VM's CPU count");
    let policy = required(vm.memory_policy.as_ref(), "a VM's `memory_policy`")?;
    let devices = vm.os.iter().filter_map(|os| os.boot.as_ref()?.devices.as_ref()).flat_map(|devices| &devices.device);
    let firmware = bios_type(vm).and_then(firmware);
    Ok(Hardware {
        sockets: count(topology.sockets)?,
        cores: count(topology.cores)?,
        threads: count(topology.threads)?,
        memory: Size(required(vm.memory, "a VM's `memory`")?),
        maximum_memory: Size(required(policy.max, "a VM's maximum memory")?),
        guaranteed_memory: Size(required(policy.guaranteed, "a VM's guaranteed memory")?),
        firmware,
        // The engine gives a TPM only to UEFI.
        tpm: vm.tpm_enabled.or((firmware == Some(Firmware::Bios)).then_some(false)),
        boot_order: devices.filter_map(|device| BootDevice::parse(device).ok()).collect(),
        ..Hardware::default()
    })
}

/// Writes into `patch` the settings in which `to` differs from `from`. The chipset stays that of `running` if it can.
pub(crate) fn patch_hardware(patch: &mut Vm, from: &Hardware, to: &Hardware, running: &Vm) {
    fn changed<T: PartialEq>(from: T, to: T) -> Option<T> {
        (from != to).then_some(to)
    }
    let topology = CpuTopology {
        sockets: changed(from.sockets, to.sockets).map(u64::from),
        cores: changed(from.cores, to.cores).map(u64::from),
        threads: changed(from.threads, to.threads).map(u64::from),
    };
    if topology != CpuTopology::default() {
        patch.cpu.get_or_insert_with(Cpu::default).topology = Some(topology);
    }
    patch.memory = changed(from.memory.0, to.memory.0);
    if let Some(max) = changed(from.maximum_memory.0, to.maximum_memory.0) {
        patch.memory_policy.get_or_insert_with(MemoryPolicy::default).max = Some(max);
    }
    if let Some(guaranteed) = changed(from.guaranteed_memory.0, to.guaranteed_memory.0) {
        patch.memory_policy.get_or_insert_with(MemoryPolicy::default).guaranteed = Some(guaranteed);
    }
    if let Some(wanted) = changed(from.firmware, to.firmware).flatten() {
        let name = bios_type(running).filter(|&name| firmware(name) == Some(wanted)).unwrap_or(match wanted {
            Firmware::Bios => "q35_sea_bios",
            Firmware::Uefi => "q35_ovmf",
            Firmware::UefiSecureBoot => "q35_secure_boot",
        });
        patch.bios.get_or_insert_with(Bios::default).r#type = Some(name.into());
        if wanted == Firmware::Bios && video_needs_uefi(&running.display) {
            patch.display.get_or_insert_with(Display::default).video_type = Some("vga".into());
        }
    }
    if from.has_tpm() != to.has_tpm() && to.tpm.is_some() {
        patch.tpm_enabled = to.tpm;
    }
    if let Some(order) = changed(&from.boot_order, &to.boot_order) {
        let devices = BootDevices { device: order.iter().map(|device| device.word().into()).collect() };
        patch.os.get_or_insert_with(OperatingSystem::default).boot = Some(Boot { devices: Some(devices) });
    }
}

/// The guest's addresses on these NICs. Its own bridges and tunnels are not among them.
pub(crate) fn ip_addresses(nics: &[Nic], devices: &[ReportedDevice]) -> Vec<String> {
    let address = |mac: &Option<Mac>| mac.as_ref()?.address.as_ref().map(|address| address.to_lowercase());
    let mut nics: Vec<_> = nics.iter().filter(|nic| nic.mac.is_some()).collect();
    // The engine's order varies, and users take the first address.
    nics.sort_by_key(|nic| &nic.name);
    let devices = nics.into_iter().flat_map(|nic| devices.iter().filter(|it| address(&it.mac) == address(&nic.mac)));
    let reported = devices.filter_map(|device| device.ips.as_ref()).flat_map(|list| &list.ip);
    let mut addresses = Vec::new();
    for address in reported.filter_map(|ip| ip.address.as_ref()?.parse::<IpAddr>().ok()) {
        let is_link_local = match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        if !is_link_local && !address.is_loopback() && !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    addresses.sort_by_key(IpAddr::is_ipv6);
    addresses.iter().map(IpAddr::to_string).collect()
}

/// A search term that matches `value` as text, unless the search language cannot say that.
pub(crate) fn search_term(field: &str, value: &str) -> Option<String> {
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    (is_plain && !value.is_empty() && !value.eq_ignore_ascii_case("null")).then(|| format!("{field}=\"{value}\""))
}

/// An id for a standalone disk: half of it is random, and half a digest of the alias.
///
/// The engine has no hidden place for a lasting mark, so this is how the disk is recognised later. It is a stored format.
pub(crate) fn standalone_disk_id(alias: &str) -> String {
    Uuid::from_u64_pair(Uuid::new_v4().as_u64_pair().0, alias_digest(alias)).to_string()
}

pub(crate) fn is_standalone_disk_id(id: &str, alias: &str) -> bool {
    Uuid::try_parse(id).is_ok_and(|id| id.as_u64_pair().1 == alias_digest(alias))
}

fn alias_digest(alias: &str) -> u64 {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("glebe-disk:{alias}").as_bytes()).as_u64_pair().1
}

/// Whether `text` could be one of the engine's ids.
pub(crate) fn is_id(text: &str) -> bool {
    Uuid::try_parse(text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_standalone_disk_is_known_by_its_id_in_every_release() {
        let stored = "00000000-0000-4000-b23c-208d27f0e114";
        assert!(is_standalone_disk_id(stored, "tables") && !is_standalone_disk_id(stored, "rows"));
        let [first, second] = ["tables"; 2].map(standalone_disk_id);
        assert!(first != second && is_standalone_disk_id(&first, "tables"));
    }

    #[test]
    fn a_name_never_becomes_search_syntax() {
        assert_eq!(search_term("name", "база-1.a").as_deref(), Some("name=\"база-1.a\""));
        for name in ["", "NULL", "a*", "a%", "a\" or name=b", "a b"] {
            assert_eq!(search_term("name", name), None, "{name}");
        }
    }
}
