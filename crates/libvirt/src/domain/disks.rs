//! The disks in a domain's definitions. Which disk each is, `identity` tells.
//!
//! Invariant: adding or reconnecting a disk never changes which one the guest boots from.

use glebe_vm::{DiskBus, DiskCache, DiskOptions, Keyword};

use super::identity::serial;
use super::{Domain, devices, drives};
use crate::storage::{RAW, moved};
use crate::xml::Element;

/// virtio shows the guest no more of a serial number.
const LONGEST_SERIAL: usize = 20;

/// One disk in either definition, or both.
pub(crate) struct Attached<'a> {
    pub id: String,
    /// The volume that the guest writes to.
    pub path: String,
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

/// How the guest's QEMU reads it, which unlike a pool's guess does not rest on what the guest has written.
pub(crate) fn format(disk: &Element) -> &str {
    disk.get("driver", "type").unwrap_or(RAW)
}

pub(crate) fn set_source(disk: &mut Element, backing: &Backing) {
    let (kind, attribute) = if backing.is_file { ("file", "file") } else { ("block", "dev") };
    disk.set("type", kind);
    disk.remove("backingStore");
    disk.edit("driver", |driver| driver.set("type", backing.format));
    disk.put(Element::new("source").with(attribute, backing.path));
}

pub(crate) fn options(disk: &Element) -> DiskOptions {
    let cache = disk.get("driver", "cache").filter(|word| *word != "default");
    DiskOptions {
        cache: cache.map_or(Some(DiskCache::Writeback), |word| DiskCache::parse(word).ok()),
        discard: Some(disk.get("driver", "discard") == Some("unmap")),
        read_only: Some(disk.find("readonly").is_some()),
        shareable: Some(disk.find("shareable").is_some()),
    }
}

fn set_options(disk: &mut Element, DiskOptions { cache, discard, read_only, shareable }: DiskOptions) {
    disk.edit("driver", |driver| {
        if let Some(cache) = cache {
            driver.set("cache", cache);
            // QEMU has native I/O only past the host's cache.
            if !matches!(cache, DiskCache::None | DiskCache::Directsync) && driver.is("io", "native") {
                driver.unset("io");
            }
        }
        discard.inspect(|&on| driver.set("discard", if on { "unmap" } else { "ignore" }));
    });
    for (name, wanted) in [("readonly", read_only), ("shareable", shareable)] {
        match wanted {
            Some(true) => disk.put(Element::new(name)),
            Some(false) => disk.remove(name),
            None => {}
        }
    }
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

pub(crate) fn is_encrypted(disk: &Element) -> bool {
    disk.find("encryption").or(disk.find("source/encryption")).is_some()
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

    pub fn alias_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.record.disk(id).map_or(file_name(id), |disk| &disk.alias)
    }

    pub fn disks(&self) -> Vec<Attached<'_>> {
        let attached = |element, stored, running| {
            let id = self.disk_id(element);
            Attached { path: self.source(element).unwrap_or(id.clone()), id, stored, running, element }
        };
        let mut found: Vec<_> = data_disks(&self.stored).map(|it| attached(it, Some(it), None)).collect();
        for live in self.running.iter().flat_map(data_disks).map(|it| attached(it, None, Some(it))) {
            match found.iter_mut().find(|disk| disk.id == live.id) {
                Some(disk) => (disk.running, disk.path) = (live.running, live.path),
                None => found.push(live),
            }
        }
        found
    }

    pub fn disk(&self, id: &str) -> Option<Attached<'_>> {
        self.disks().into_iter().find(|disk| disk.id == id)
    }

    /// The disk or drive of the stored definition that has the same target.
    pub fn stored_disk(&self, disk: &Element) -> Option<&Element> {
        devices(&self.stored, "disk").find(|stored| target(stored) == target(disk))
    }

    /// All that its disks and drives read from or are being copied to, the layers beneath them too.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        let disks = self.definitions().flat_map(|definition| devices(definition, "disk"));
        let tops = disks.flat_map(|disk| [disk].into_iter().chain(disk.find("mirror")));
        tops.flat_map(|top| self.chain(top)).chain(self.ignition().map(Into::into))
    }

    /// The volumes that its guest needs, each with the disk that writes to it, if one does.
    pub fn files(&self) -> Vec<(Option<&Element>, String)> {
        let disks = devices(self.current(), "disk");
        let disks = disks.filter_map(|it| Some((it.find("readonly").is_none().then_some(it), self.source(it)?)));
        let others = self.ignition().into_iter().chain(self.record.clean_seed.as_deref());
        disks.chain(others.map(|path| (None, path.into()))).collect()
    }

    /// Whether that is the topmost volume of one of its disks.
    pub fn writes_to(&self, path: &str) -> bool {
        self.definitions().flat_map(data_disks).any(|disk| self.source(disk).is_some_and(|its| its == path))
    }

    pub fn uses(&self, path: &str) -> bool {
        self.sources().any(|source| source == path)
    }

    /// Adds a disk to the stored definition. The guest finds it under `/dev/disk/by-id` by its alias, if that fits.
    pub fn add_disk(&mut self, id: &str, backing: &Backing, bus: DiskBus, options: DiskOptions) {
        let alias = self.alias_of(id);
        let is_taken = self.disks().iter().any(|disk| serial(disk.element) == alias);
        let fits = alias.len() <= LONGEST_SERIAL && crate::RULES.disk_alias.objection(alias).is_none();
        let serial = if fits && !is_taken { alias.to_owned() } else { moved::digest(id) };
        let driver = Element::new("driver").with("name", "qemu").with("discard", "unmap");
        let mut disk =
            Element::new("disk").with("device", "disk").containing([driver, Element::new("serial").with_text(&serial)]);
        set_source(&mut disk, backing);
        set_options(&mut disk, options);
        if backing.format == RAW {
            // Then the other disks can have a snapshot without it.
            disk.set("snapshot", "no");
        }
        self.record.attached.push(super::record::AttachedRecord { id: id.into(), target: String::new(), serial });
        self.add_on_bus(disk, bus);
    }

    fn edit_stored_disk(&mut self, id: &str, change: impl Fn(&mut Element)) {
        let Some(old) = self.disk(id).and_then(|disk| disk.stored).cloned() else { return };
        self.edit_devices(|devices| devices.children_mut().filter(|device| **device == old).for_each(change));
    }

    pub fn set_disk_source(&mut self, id: &str, backing: &Backing) {
        self.edit_stored_disk(id, |disk| set_source(disk, backing));
    }

    pub fn set_disk_options(&mut self, id: &str, options: DiskOptions) {
        self.edit_stored_disk(id, |disk| set_options(disk, options));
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
