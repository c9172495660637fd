//! The disks in a domain's definitions. A disk's id is the path of its file or device.
//!
//! Invariant: adding or reconnecting a disk never changes which one the guest boots from.

use glebe_vm::DiskBus;

use super::{Domain, devices, drives};
use crate::xml::Element;

/// virtio shows the guest no more of a serial number.
const LONGEST_SERIAL: usize = 20;

/// One disk in either definition, or both.
pub(crate) struct Attached<'a> {
    pub id: String,
    pub stored: Option<&'a Element>,
    pub running: Option<&'a Element>,
    /// As the next boot has it, if that has it at all.
    pub element: &'a Element,
}

/// What a new disk element stands for.
pub(crate) struct Backing<'a> {
    pub path: &'a str,
    pub is_file: bool,
    pub format: &'a str,
}

fn is_data_disk(device: &Element) -> bool {
    device.name == "disk" && matches!(device.attribute("device"), None | Some("disk" | "lun"))
}

pub(crate) fn data_disks(definition: &Element) -> impl Iterator<Item = &Element> {
    devices(definition, "disk").filter(|disk| is_data_disk(disk))
}

/// The one that is ranked best, or else the first.
pub(crate) fn boot_disk(definition: &Element) -> Option<&Element> {
    data_disks(definition)
        .min_by_key(|disk| disk.find("boot").and_then(|boot| boot.number("order")).unwrap_or(u32::MAX))
}

/// Such as `vda`. It names the disk within its domain.
pub(crate) fn target(disk: &Element) -> &str {
    disk.get("target", "dev").unwrap_or_default()
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The pool and the name, if that is how a disk names its volume.
pub(crate) fn named_volume(disk: &Element) -> Option<(String, String)> {
    Some((disk.get("source", "pool")?.into(), disk.get("source", "volume")?.into()))
}

pub(crate) fn missing_buses(definition: &Element) -> Vec<DiskBus> {
    let is_q35 = definition.get("os/type", "machine").is_some_and(|machine| machine.contains("q35"));
    Vec::from_iter(is_q35.then_some(DiskBus::Ide))
}

pub(crate) fn scsi_controller(definition: &Element) -> Option<&Element> {
    devices(definition, "controller").find(|controller| is_virtio_scsi(controller))
}

fn is_virtio_scsi(controller: &Element) -> bool {
    controller.is("type", "scsi") && controller.attribute("model").is_some_and(|model| model.starts_with("virtio"))
}

pub(crate) fn bus(definition: &Element, disk: &Element) -> Option<DiskBus> {
    let is_its_own = |controller: &&Element| controller.attribute("index") == disk.get("address", "controller");
    match disk.get("target", "bus")? {
        "virtio" => Some(DiskBus::Virtio),
        "sata" => Some(DiskBus::Sata),
        "ide" => Some(DiskBus::Ide),
        "scsi" if devices(definition, "controller").filter(is_its_own).any(is_virtio_scsi) => Some(DiskBus::VirtioScsi),
        _ => None,
    }
}

impl Domain {
    /// The id of what a `<disk>` or a `<backingStore>` reads from, if anything.
    pub fn source(&self, disk: &Element) -> Option<String> {
        if let Some(key) = named_volume(disk) {
            return Some(self.paths.get(&key).cloned().unwrap_or_else(|| format!("{}/{}", key.0, key.1)));
        }
        let source = disk.find("source")?;
        let remote =
            || Some(format!("{}:{}", source.attribute("protocol")?, source.attribute("name").unwrap_or(target(disk))));
        source.attribute("file").or(source.attribute("dev")).map(Into::into).or_else(remote)
    }

    pub fn disk_id(&self, disk: &Element) -> String {
        self.source(disk).unwrap_or_else(|| format!("{}:{}", self.handle.uuid, target(disk)))
    }

    pub fn alias_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.record.disk(id).map_or(file_name(id), |disk| &disk.alias)
    }

    pub fn disks(&self) -> Vec<Attached<'_>> {
        let mut found: Vec<Attached> = Vec::new();
        for element in data_disks(&self.stored) {
            found.push(Attached { id: self.disk_id(element), stored: Some(element), running: None, element });
        }
        for element in self.running.iter().flat_map(data_disks) {
            let id = self.disk_id(element);
            match found.iter_mut().find(|disk| disk.id == id) {
                Some(disk) => disk.running = Some(element),
                None => found.push(Attached { id, stored: None, running: Some(element), element }),
            }
        }
        found
    }

    pub fn disk(&self, id: &str) -> Option<Attached<'_>> {
        self.disks().into_iter().find(|disk| disk.id == id)
    }

    /// All that its disks and drives read from, the layers beneath them too.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        let disks = self.definitions().flat_map(|definition| devices(definition, "disk"));
        let layers = disks.flat_map(|disk| std::iter::successors(Some(disk), |layer| layer.find("backingStore")));
        layers.filter_map(|layer| self.source(layer))
    }

    pub fn uses(&self, path: &str) -> bool {
        self.sources().any(|source| source == path)
    }

    /// Adds a disk to the stored definition. The guest finds it under `/dev/disk/by-id` by its alias, if that fits.
    pub fn add_disk(&mut self, backing: &Backing, bus: DiskBus) {
        let (kind, attribute) = if backing.is_file { ("file", "file") } else { ("block", "dev") };
        let alias = self.alias_of(backing.path);
        let is_taken = self.disks().iter().any(|disk| disk.element.text_at("serial") == Some(alias));
        let fits = alias.len() <= LONGEST_SERIAL && crate::RULES.disk_alias.objection(alias).is_none();
        let serial = (fits && !is_taken).then(|| Element::new("serial").with_text(alias));
        let driver = Element::new("driver").with("name", "qemu").with("type", backing.format).with("discard", "unmap");
        let source = Element::new("source").with(attribute, backing.path);
        let disk = Element::new("disk").with("type", kind).with("device", "disk");
        self.add_on_bus(disk.containing([driver, source]).containing(serial), bus);
    }

    /// Adds a disk or a drive to the stored definition, after all others on that bus.
    pub(super) fn add_on_bus(&mut self, mut disk: Element, bus: DiskBus) {
        let boot = boot_disk(&self.stored).map(|disk| target(disk).to_owned());
        self.connect(&mut disk, bus);
        self.edit_devices(|devices| devices.push(disk));
        boot.inspect(|boot| self.put_first(boot));
    }

    pub fn remove_disk(&mut self, id: &str) {
        if let Some(leaving) = self.disk(id).and_then(|disk| disk.stored).cloned() {
            self.edit_devices(|devices| devices.remove_if(|device| *device == leaving));
        }
        self.record.disks.retain(|disk| disk.path != id);
    }

    /// Moves a disk of the stored definition to another bus.
    pub fn reconnect_disk(&mut self, id: &str, bus: DiskBus) {
        let Some(old) = self.disk(id).and_then(|disk| disk.stored).cloned() else { return };
        let (boots, mut disk) = (boot_disk(&self.stored) == Some(&old), old.clone());
        self.edit_devices(|devices| devices.remove_if(|device| *device == old));
        if !boots {
            return self.add_on_bus(disk, bus);
        }
        // On one bus the lowest target boots, so the others there line up behind it again.
        let is_neighbour = |other: &&Element| self::bus(&self.stored, other) == Some(bus);
        let neighbours: Vec<_> = data_disks(&self.stored).filter(is_neighbour).cloned().collect();
        self.edit_devices(|devices| devices.remove_if(|device| neighbours.contains(device)));
        self.connect(&mut disk, bus);
        let name = target(&disk).to_owned();
        self.edit_devices(|devices| devices.push(disk));
        self.put_first(&name);
        neighbours.into_iter().for_each(|neighbour| self.add_on_bus(neighbour, bus));
    }

    /// libvirt groups disks and drives by bus, in the order in which it meets each bus, and boots the first of each kind.
    fn put_first(&mut self, boot: &str) {
        let disks = || data_disks(&self.stored);
        let is_apart = |drive: &&Element| disks().all(|disk| disk.get("target", "bus") != drive.get("target", "bus"));
        let drive = drives::user_drive(&self.stored).filter(is_apart);
        let leaders: Vec<_> = disks().find(|disk| target(disk) == boot).into_iter().chain(drive).cloned().collect();
        self.edit_devices(|devices| {
            devices.remove_if(|device| leaders.contains(device));
            leaders.into_iter().for_each(|leader| devices.push_front(leader));
        });
    }

    fn connect(&mut self, disk: &mut Element, bus: DiskBus) {
        let (prefix, word) = match bus {
            DiskBus::Virtio => ("vd", "virtio"),
            DiskBus::VirtioScsi => ("sd", "scsi"),
            DiskBus::Sata => ("sd", "sata"),
            DiskBus::Ide => ("hd", "ide"),
        };
        let all = || self.definitions().flat_map(|definition| devices(definition, "disk"));
        let next =
            all().filter_map(|disk| index_of(target(disk).strip_prefix(prefix)?)).max().map_or(0, |last| last + 1);
        let on_scsi = all().filter(|disk| disk.get("target", "bus") == Some("scsi"));
        let unit =
            on_scsi.filter_map(|disk| disk.find("address")?.number::<u32>("unit")).max().map_or(0, |last| last + 1);
        disk.put(Element::new("target").with("dev", format!("{prefix}{}", letters(next))).with("bus", word));
        disk.remove("address");
        if bus == DiskBus::VirtioScsi {
            // Left to itself, libvirt would add an emulated controller for every seventh name.
            let controller = self.ensure_scsi_controller();
            disk.push(Element::new("address").with("type", "drive").with("controller", controller).with("unit", unit));
        }
    }

    /// Returns its index.
    fn ensure_scsi_controller(&mut self) -> u32 {
        if let Some(index) = scsi_controller(&self.stored).and_then(|controller| controller.number("index")) {
            return index;
        }
        let all = self.definitions().flat_map(|definition| devices(definition, "controller"));
        let taken = all.filter(|it| it.is("type", "scsi")).filter_map(|it| it.number::<u32>("index"));
        let index = taken.max().map_or(0, |last| last + 1);
        let controller =
            Element::new("controller").with("type", "scsi").with("index", index).with("model", "virtio-scsi");
        self.edit_devices(|devices| devices.push(controller));
        index
    }
}

/// `a` is 0, and `aa` follows `z`.
fn index_of(letters: &str) -> Option<u32> {
    let mut digits = letters.bytes().take_while(u8::is_ascii_lowercase).map(|letter| u32::from(letter - b'a') + 1);
    digits.try_fold(0_u32, |sum, digit| sum.checked_mul(26)?.checked_add(digit))?.checked_sub(1)
}

fn letters(index: u32) -> String {
    let higher = (index / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{higher}{}", char::from(b'a' + (index % 26) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_count_as_linux_does() {
        for (index, name) in [(0, "a"), (25, "z"), (26, "aa"), (701, "zz"), (702, "aaa")] {
            assert_eq!((letters(index).as_str(), index_of(name)), (name, Some(index)));
        }
        assert_eq!([index_of(""), index_of("zzzzzzzzzz")], [None, None]);
    }
}
