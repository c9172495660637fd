//! Reads `hugepages` and the `host_device` blocks.

use glebe_core::Size;
use glebe_tfplugin::{Attr, Path};
use glebe_vm::{Argument, Vm};

use super::model::{HostDeviceBlock, VmModel};
use crate::values::{Reader, respell, shown};

const PAGES: [Size; 2] = [Size::mib(2), Size::gib(1)];

/// Zero stands for none.
pub(super) fn parse_hugepages(text: &str) -> Result<Size, String> {
    match text.trim() {
        "true" => Ok(PAGES[0]),
        "false" | "none" => Ok(Size(0)),
        size => size
            .parse()
            .ok()
            .filter(|size| PAGES.contains(size))
            .ok_or(format!(r#"`{text}` is not "2MiB", "1GiB" or "none""#)),
    }
}

pub(super) fn shown_hugepages(size: Option<Size>, old: &Attr<String>) -> Attr<String> {
    respell(shown(size.map(|size| if size.0 == 0 { "none".into() } else { size.to_string() })), old, parse_hugepages)
}

/// As `0000:3b:00.0`, also from what plain `lspci` and `virsh nodedev-list` show.
fn parse_address(text: &str) -> Result<String, String> {
    let parts =
        text.trim().trim_start_matches("pci_").split([':', '.', '_']).map(|part| u16::from_str_radix(part, 16).ok());
    match parts.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[ref domain @ .., bus @ ..=0xff, slot @ ..=0x1f, function @ ..=7]) if domain.len() <= 1 => {
            Ok(format!("{:04x}:{bus:02x}:{slot:02x}.{function}", domain.first().unwrap_or(&0)))
        }
        _ => Err(format!(r#"`{text}` is not a PCI address such as "0000:3b:00.0""#)),
    }
}

/// The declared addresses, sorted, if all are known.
pub(super) fn host_devices(reader: &mut Reader, model: &VmModel) -> Option<Vec<String>> {
    let mut addresses = Vec::new();
    for (index, block) in model.host_device.items().iter().enumerate() {
        reader.block = Some(Path::root("host_device").index(index));
        let address = reader.parse("address", &block.address, |text| parse_address(text));
        if address.is_some() && addresses.contains(&address) {
            reader.fault("address", "two blocks declare this device");
        }
        addresses.push(address);
    }
    reader.block = None;
    addresses.sort();
    let known = addresses.into_iter().collect::<Option<_>>().filter(|_| !model.host_device.is_unknown());
    reader.unknown.extend(known.is_none().then_some(Argument::HostDevice));
    known
}

/// All that the VM is to have: what is declared, and what no block has ever declared.
pub(super) fn with_foreign_devices(prior: &VmModel, config: &VmModel, vm: &Vm) -> Option<Vec<String>> {
    let [before, now] = [prior, config].map(|model| host_devices(&mut Reader::default(), model));
    let (before, mut all) = before.zip(now).filter(|(before, now)| !before.is_empty() || !now.is_empty())?;
    all.extend(vm.next_hardware().host_devices.iter().flatten().filter(|it| !before.contains(it)).cloned());
    all.sort();
    all.dedup();
    Some(all)
}

/// A block whose device is gone is dropped, so that the plan shows it coming back.
pub(super) fn observed_blocks(old: &VmModel, vm: &Vm) -> Attr<Vec<HostDeviceBlock>> {
    let is_there = |block: &&HostDeviceBlock| {
        let address = block.address.known().and_then(|text| parse_address(text).ok());
        vm.is_unfinished()
            || address.is_some_and(|it| vm.next_hardware().host_devices.iter().flatten().any(|have| *have == it))
    };
    Attr::Known(old.host_device.items().iter().filter(is_there).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_each_tool_shows_it() {
        for text in ["0000:3b:00.1", "3B:00.1", " pci_0000_3b_00_1"] {
            assert_eq!(parse_address(text).as_deref(), Ok("0000:3b:00.1"));
        }
        for text in ["", "3b:00", "3b:20.0", "3b:00.8", "0:0:3b:00.0", "gpu"] {
            assert!(parse_address(text).is_err(), "{text}");
        }
    }
}
