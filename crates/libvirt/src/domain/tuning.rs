//! The CPU model, huge pages and the host's devices in a definition, and where its UEFI variables are.

use glebe_core::Size;

use super::devices;
use crate::xml::Element;

/// Besides the name of a model.
pub(crate) const CPU_MODES: [&str; 3] = ["host-passthrough", "host-model", "maximum"];
/// What libvirt takes where a definition names no size.
const USUAL_HUGE_PAGE: Size = Size::mib(2);

pub(crate) fn cpu_model(definition: &Element) -> String {
    let mode = definition.get("cpu", "mode").filter(|mode| CPU_MODES.contains(mode));
    mode.or(definition.text_at("cpu/model")).unwrap_or("qemu64").into()
}

pub(super) fn set_cpu_model(definition: &mut Element, model: &str) {
    let cpu = match CPU_MODES.contains(&model) {
        true => Element::new("cpu").with("mode", model),
        false => Element::new("cpu")
            .with("mode", "custom")
            .containing([Element::new("model").with("fallback", "forbid").with_text(model)]),
    };
    set_cpu(definition, &cpu);
}

/// Keeps the topology and the NUMA cells. Features and caches were chosen for the old model.
pub(crate) fn set_cpu(definition: &mut Element, cpu: &Element) {
    let layout = definition.find("cpu").into_iter().flat_map(Element::children);
    let layout: Vec<_> = layout.filter(|part| ["topology", "numa"].contains(&&*part.name)).cloned().collect();
    definition.put(cpu.clone().containing(layout));
}

pub(super) fn hugepages(definition: &Element) -> Size {
    let Some(pages) = definition.find("memoryBacking/hugepages") else { return Size(0) };
    pages
        .find("page")
        .and_then(|page| page.number::<u64>("size"))
        .map_or(USUAL_HUGE_PAGE, |kib| Size(kib.saturating_mul(1024)))
}

pub(super) fn set_hugepages(definition: &mut Element, size: Size) {
    definition.edit("memoryBacking", |backing| {
        backing.remove("hugepages");
        let page = Element::new("page").with("size", size.0 / 1024).with("unit", "KiB");
        (size.0 > 0).then(|| backing.push(Element::new("hugepages").containing([page])));
    });
}

fn pci_address(device: &Element) -> Option<String> {
    let address = device.find("source/address").filter(|_| device.name == "hostdev" && device.is("type", "pci"))?;
    let part = |name| address.attribute(name).map(|text| text.trim_start_matches("0x"));
    Some(format!("{}:{}:{}.{}", part("domain")?, part("bus")?, part("slot")?, part("function")?))
}

pub(crate) fn host_devices(definition: &Element) -> Vec<String> {
    let mut addresses: Vec<_> = devices(definition, "hostdev").filter_map(pci_address).collect();
    addresses.sort();
    addresses
}

pub(super) fn set_host_devices(definition: &mut Element, wanted: &[String]) {
    let present = host_devices(definition);
    definition.edit("devices", |devices| {
        devices.remove_if(|device| pci_address(device).is_some_and(|address| !wanted.contains(&address)));
        for address in wanted.iter().filter(|address| !present.contains(address)) {
            let parts = ["domain", "bus", "slot", "function"].into_iter().zip(address.split([':', '.']));
            let address =
                parts.fold(Element::new("address"), |address, (name, part)| address.with(name, format!("0x{part}")));
            let device = Element::new("hostdev").with("mode", "subsystem").with("type", "pci").with("managed", "yes");
            devices.push(device.containing([Element::new("source").containing([address])]));
        }
    });
}

/// The ports of PCI Express that hold no device. Other machines have a bus with many slots.
pub(super) fn free_slots(running: &Element) -> Option<usize> {
    let all = running.find("devices").into_iter().flat_map(Element::children);
    let addresses = all.filter_map(|device| device.find("address")).filter(|address| address.is("type", "pci"));
    let taken: Vec<_> = addresses
        .filter_map(|it| u32::from_str_radix(it.attribute("bus")?.trim_start_matches("0x"), 16).ok())
        .collect();
    let has_model = |model| devices(running, "controller").filter(move |controller| controller.is("model", model));
    has_model("pcie-root").next()?;
    Some(
        has_model("pcie-root-port")
            .filter(|port| port.number("index").is_some_and(|bus| !taken.contains(&bus)))
            .count(),
    )
}

/// The file of the UEFI variables, if the definition names it. Otherwise libvirt derives it from the domain's name.
pub(crate) fn variables(definition: &Element) -> Option<&str> {
    let nvram = definition.find("os/nvram")?;
    nvram.get("source", "file").or(Some(nvram.text().trim())).filter(|path| !path.is_empty())
}

pub(crate) fn set_variables(definition: &mut Element, path: &str) {
    definition.edit("os/nvram", |nvram| nvram.set_text(path));
}
