//! CPUs, memory, firmware, boot order and TPM in a definition.
//!
//! Memory is what is plugged in, and not the balloon's size, which moves by itself. Spare sockets are vCPUs that the
//! definition allows and the guest does not have.

use glebe_core::{Error, Result, Size};
use glebe_vm::{BootDevice, Firmware, Hardware, Keyword, LiveLimits};

use super::{devices, disks, tuning};
use crate::RULES;
use crate::xml::Element;

const MEMORY_SLOTS: usize = 16;
const USUAL_SOCKETS: u32 = 16;
/// More vCPUs than this need an IOMMU.
const MOST_CPUS: u32 = 255;

/// What a new VM has unless it says otherwise.
pub(crate) fn initial() -> Hardware {
    Hardware {
        sockets: 1,
        cores: 1,
        threads: 1,
        memory: Size::gib(1),
        maximum_memory: Size::gib(RULES.memory_headroom),
        guaranteed_memory: Size(0),
        firmware: Some(Firmware::Bios),
        boot_order: vec![BootDevice::Disk],
        tpm: Some(false),
        cpu_model: None,
        hugepages: Some(Size(0)),
        host_devices: Some(Vec::new()),
    }
}

/// libvirt writes KiB, and rounds up to MiB when it starts a guest.
fn size(definition: &Element, path: &str) -> Option<Size> {
    let kib: u64 = definition.text_at(path)?.trim().parse().ok()?;
    kib.div_ceil(1024).checked_mul(1 << 20).map(Size)
}

fn most_cpus(definition: &Element) -> Option<u32> {
    definition.text_at("vcpu")?.trim().parse().ok()
}

pub(crate) fn read(definition: &Element) -> Result<Hardware> {
    let missing = |what: &str| Error::failed(format!("libvirt's definition of the domain has no usable `<{what}>`"));
    let memory = size(definition, "memory").ok_or_else(|| missing("memory"))?;
    let cpus = definition.find("vcpu").and_then(|vcpu| vcpu.number("current")).or(most_cpus(definition));
    let count = |name| definition.find("cpu/topology").and_then(|it| it.number::<u32>(name)).unwrap_or(1).max(1);
    let (cores, threads) =
        (count("cores").saturating_mul(count("dies")).saturating_mul(count("clusters")), count("threads"));
    Ok(Hardware {
        sockets: cpus.ok_or_else(|| missing("vcpu"))?.div_ceil(cores.saturating_mul(threads)),
        cores,
        threads,
        memory,
        maximum_memory: size(definition, "maxMemory").unwrap_or(memory),
        guaranteed_memory: Size(0),
        firmware: Some(firmware(definition)),
        boot_order: boot_order(definition),
        tpm: Some(devices(definition, "tpm").next().is_some()),
        cpu_model: Some(tuning::cpu_model(definition)),
        hugepages: Some(tuning::hugepages(definition)),
        host_devices: Some(tuning::host_devices(definition)),
    })
}

/// A guest may drop a CPU that libvirt goes on counting, and then hangs its next snapshot. So none is taken away live.
pub(crate) fn live_limits(running: &Element, has: &Hardware) -> LiveLimits {
    let most_sockets = most_cpus(running).unwrap_or_default() / has.cores.saturating_mul(has.threads);
    let slots = running.find("maxMemory").and_then(|most| most.number("slots")).unwrap_or(0);
    LiveLimits {
        sockets: has.sockets..=most_sockets.max(has.sockets),
        takes_memory: cells(running) == 1 && devices(running, "memory").count() < slots,
        free_slots: tuning::free_slots(running),
    }
}

pub(crate) fn has_plugged_cpus(running: &Element) -> bool {
    let mut cpus = running.find("vcpus").into_iter().flat_map(Element::children);
    cpus.any(|cpu| cpu.is("enabled", "yes") && cpu.is("hotpluggable", "yes"))
}

pub(crate) fn memory_module(size: Size) -> Element {
    let target = [in_kib("size", size), Element::new("node").with_text(0)];
    Element::new("memory").with("model", "dimm").containing([Element::new("target").containing(target)])
}

fn in_kib(name: &str, size: Size) -> Element {
    Element::new(name).with("unit", "KiB").with_text(size.0 / 1024)
}

fn cells(definition: &Element) -> usize {
    definition.find("cpu/numa").map_or(0, |numa| numa.all("cell").count())
}

/// Changes what differs from `to`.
pub(crate) fn write(definition: &mut Element, to: &Hardware) -> Result<()> {
    let (from, cpus_before) = (read(definition)?, most_cpus(definition));
    if (from.sockets, from.cores, from.threads) != (to.sockets, to.cores, to.threads) {
        write_cpus(definition, &from, to);
    }
    if from.memory != to.memory {
        if let Some(limit) =
            size(definition, "memtune/hard_limit").filter(|limit| to.memory >= *limit && to.memory > from.memory)
        {
            let reason = format!(
                "The host would kill the guest at the domain's `hard_limit` of {limit}. Raise that with `virsh memtune`."
            );
            return Err(Error::refused(reason));
        }
        definition.put(in_kib("memory", to.memory));
        definition.put(in_kib("currentMemory", to.memory));
    }
    let resizes = (from.memory, from.maximum_memory) != (to.memory, to.maximum_memory);
    if resizes {
        let slots = definition.find("maxMemory").and_then(|most| most.number("slots")).unwrap_or(MEMORY_SLOTS);
        definition.remove("maxMemory");
        if to.maximum_memory > to.memory || devices(definition, "memory").next().is_some() {
            definition.push(in_kib("maxMemory", to.maximum_memory).with("slots", slots));
        }
    }
    if from.memory != to.memory || most_cpus(definition) != cpus_before || (resizes && cells(definition) == 0) {
        fit_cell(definition, to.memory)?;
    }
    if from.boot_order != to.boot_order {
        write_boot_order(definition, &to.boot_order)?;
    }
    to.cpu_model.iter().filter(|_| from.cpu_model != to.cpu_model).for_each(|it| tuning::set_cpu_model(definition, it));
    to.hugepages
        .iter()
        .filter(|_| from.hugepages != to.hugepages)
        .for_each(|it| tuning::set_hugepages(definition, *it));
    to.host_devices.iter().for_each(|wanted| tuning::set_host_devices(definition, wanted));
    match to.tpm.filter(|_| from.tpm != to.tpm) {
        Some(true) => definition.edit("devices", |devices| devices.push(emulated_tpm())),
        Some(false) => definition.edit("devices", |devices| devices.remove("tpm")),
        None => {}
    }
    Ok(())
}

/// Every firmware and guest has a driver for the TIS interface.
fn emulated_tpm() -> Element {
    let backend = Element::new("backend").with("type", "emulator").with("version", "2.0");
    Element::new("tpm").with("model", "tpm-tis").containing([backend])
}

fn write_cpus(definition: &mut Element, from: &Hardware, to: &Hardware) {
    let per_socket = to.cores.saturating_mul(to.threads).max(1);
    let same_shape = (from.cores, from.threads) == (to.cores, to.threads);
    // It lists each vCPU's state, and would overrule the count.
    definition.remove("vcpus");
    definition.edit("vcpu", |vcpu| vcpu.set("current", to.cpus()));
    if same_shape && most_cpus(definition).is_some_and(|most| to.cpus() <= most) {
        return;
    }
    let sockets = to.sockets.saturating_mul(2).max(USUAL_SOCKETS).min(MOST_CPUS / per_socket).max(to.sockets);
    definition.edit("vcpu", |vcpu| vcpu.set_text(sockets.saturating_mul(per_socket)));
    let reshapes = !same_shape || definition.find("cpu/topology").is_none();
    definition.edit("cpu/topology", |topology| {
        // Dies and clusters count as cores, so they stay only while that number does.
        if reshapes {
            *topology = Element::new("topology").with("cores", to.cores).with("threads", to.threads);
        }
        topology.set("sockets", sockets);
    });
}

/// Memory can be plugged only into a NUMA cell, so a VM with room for more has one, which holds all that it has.
fn fit_cell(definition: &mut Element, memory: Size) -> Result<()> {
    let by_hand = |what: &str| Error::refused(format!("The domain has {what}. Change it with `virsh edit`."));
    match cells(definition) {
        0 if definition.find("maxMemory").is_none() => return Ok(()),
        0 | 1 => {}
        _ => return Err(by_hand("several NUMA cells, and nothing tells how to share this among them")),
    }
    let plugged: u64 = devices(definition, "memory").filter_map(|it| size(it, "target/size")).map(|size| size.0).sum();
    let rest = memory.0.checked_sub(plugged).filter(|rest| *rest > 0);
    let rest = rest.ok_or_else(|| by_hand("more than that in memory modules"))?;
    let last_cpu = most_cpus(definition).unwrap_or(1).saturating_sub(1);
    definition.edit("cpu/numa/cell", |cell| {
        cell.set("id", 0);
        cell.set("cpus", format!("0-{last_cpu}"));
        cell.set("memory", rest / 1024);
        cell.set("unit", "KiB");
    });
    Ok(())
}

fn firmware(definition: &Element) -> Firmware {
    let is_uefi =
        definition.get("os", "firmware") == Some("efi") || definition.get("os/loader", "type") == Some("pflash");
    let mut features = definition.find("os/firmware").into_iter().flat_map(|firmware| firmware.all("feature"));
    let asked = features.find(|feature| feature.is("name", "secure-boot")).and_then(|it| it.attribute("enabled"));
    match asked.or(definition.get("os/loader", "secure")) {
        _ if !is_uefi => Firmware::Bios,
        Some("yes") => Firmware::UefiSecureBoot,
        _ => Firmware::Uefi,
    }
}

/// Only for a new definition. libvirt picks the files.
pub(super) fn set_firmware(definition: &mut Element, firmware: Option<Firmware>) {
    let secure = match firmware {
        None | Some(Firmware::Bios) => return,
        Some(Firmware::Uefi) => "no",
        Some(Firmware::UefiSecureBoot) => "yes",
    };
    let feature = |name| Element::new("feature").with("enabled", secure).with("name", name);
    definition.edit("os", |os| {
        os.set("firmware", "efi");
        os.push(Element::new("firmware").containing(["secure-boot", "enrolled-keys"].map(feature)));
    });
    if firmware == Some(Firmware::UefiSecureBoot) {
        definition.edit("features/smm", |smm| smm.set("state", "on"));
    }
}

/// A definition orders either kinds of device, under `<os>`, or single devices.
fn boot_order(definition: &Element) -> Vec<BootDevice> {
    let all = definition.find("devices").into_iter().flat_map(Element::children);
    let mut ranked: Vec<(u32, _)> = all.filter_map(|it| Some((it.find("boot")?.number("order")?, it))).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    let kind = |device: &Element| match device.name.as_str() {
        "interface" => BootDevice::Network,
        _ if device.is("device", "cdrom") => BootDevice::Cdrom,
        _ => BootDevice::Disk,
    };
    let by_kind = definition.find("os").into_iter().flat_map(|os| os.all("boot"));
    let by_kind = by_kind.filter_map(|boot| BootDevice::parse(boot.attribute("dev")?).ok());
    let mut order = Vec::new();
    for device in ranked.into_iter().map(|(_, device)| kind(device)).chain(by_kind) {
        order.extend(Some(device).filter(|device| !order.contains(device)));
    }
    order
}

fn write_boot_order(definition: &mut Element, order: &[BootDevice]) -> Result<()> {
    if disks::boot_disk(definition) != disks::data_disks(definition).next() {
        return Err(Error::refused("The domain boots from another disk than its first. Reorder it with `virsh edit`."));
    }
    definition.edit("devices", |devices| devices.children_mut().for_each(|device| device.remove("boot")));
    definition.edit("os", |os| {
        os.remove("boot");
        order.iter().for_each(|device| os.push(Element::new("boot").with("dev", device)));
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn definition(more: &str) -> Element {
        Element::parse(&format!("<domain><memory>1048000</memory><vcpu>4</vcpu>{more}</domain>")).unwrap()
    }

    #[test]
    fn whatever_is_written_is_read_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut definition = definition(r#"<cpu><topology sockets="1" dies="2" cores="2" threads="1"/></cpu>"#);
        assert_eq!(read(&definition).map(|it| (it.sockets, it.cores, it.memory)).unwrap(), (1, 4, Size::gib(1)));
        let more_sockets = Hardware { sockets: 3, ..read(&definition).unwrap() };
        write(&mut definition, &more_sockets).unwrap();
        assert_eq!((read(&definition).unwrap(), definition.get("cpu/topology", "dies")), (more_sockets, Some("2")));
        for _ in 0..500 {
            let memory = Size::gib(rng.u64(1..4));
            let mut boot_order = BootDevice::ALL.to_vec();
            rng.shuffle(&mut boot_order);
            let (sockets, cores, threads) = (rng.u32(1..40), rng.u32(1..3), rng.u32(1..3));
            let maximum_memory = Size(memory.0 * rng.u64(1..3));
            let (tpm, cpu_model) = (Some(rng.bool()), rng.choice(["host-model", "EPYC"]).map(Into::into));
            let hugepages = rng.choice([Size(0), Size::mib(2), Size::gib(1)]);
            let devices = ["0000:01:00.0", "0000:af:1e.7"].into_iter().filter(|_| rng.bool());
            let host_devices = Some(devices.map(Into::into).collect());
            let wanted = Hardware {
                sockets,
                cores,
                threads,
                memory,
                maximum_memory,
                boot_order,
                tpm,
                cpu_model,
                hugepages,
                host_devices,
                ..initial()
            };
            write(&mut definition, &wanted).unwrap();
            assert_eq!(read(&definition).unwrap(), wanted);
            assert_eq!(live_limits(&definition, &wanted).takes_memory, maximum_memory > memory);
        }
    }

    #[test]
    fn what_was_laid_out_by_hand_is_not_guessed_at() {
        let two_cells = "<cpu><numa><cell/><cell/></numa></cpu>";
        let second_boots = r#"<devices><disk device="disk"/><disk device="disk"><boot order="1"/></disk></devices>"#;
        let module =
            "<cpu><numa><cell/></numa></cpu><devices><memory><target><size>524288</size></target></memory></devices>";
        let limited = "<memtune><hard_limit>2097152</hard_limit></memtune>";
        let larger = Hardware { memory: Size::gib(2), ..initial() };
        assert!(write(&mut definition(limited), &larger).unwrap_err().chain().contains("`hard_limit` of 2GiB"));
        for (more, reason) in [(two_cells, "NUMA"), (second_boots, "another disk"), (module, "modules")] {
            let wanted =
                Hardware { sockets: 4, memory: Size::mib(512), boot_order: vec![BootDevice::Cdrom], ..initial() };
            assert!(write(&mut definition(more), &wanted).unwrap_err().chain().contains(reason), "{reason}");
        }
    }
}
