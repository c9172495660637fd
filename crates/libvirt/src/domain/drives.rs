//! A domain's CD drives: the user's, the one for cloud-init's disc, and the latch.
//!
//! The latch is a drive whose file does not exist, so libvirt refuses to start the domain. While a half-made VM has it,
//! nobody can boot an incomplete disk, and that the VM never ran is certain.

use glebe_vm::DiskBus;

use super::disks::target;
use super::{Domain, devices};
use crate::storage::SEED_SUFFIX;
use crate::xml::Element;

/// libvirt quotes it when it refuses. It is a stored format.
const LATCH: &str = "/glebe/has-not-finished-creating-this-vm";

/// Where Fedora CoreOS and Flatcar each look.
const IGNITION: [&str; 2] = ["opt/com.coreos/config", "opt/org.flatcar-linux/config"];

fn path(drive: &Element) -> &str {
    drive.get("source", "file").unwrap_or_default()
}

/// The first drive that is not one of Glebe's own.
pub(crate) fn user_drive(definition: &Element) -> Option<&Element> {
    let mut drives = devices(definition, "disk").filter(|disk| disk.is("device", "cdrom"));
    drives.find(|drive| path(drive) != LATCH && !path(drive).ends_with(SEED_SUFFIX))
}

/// The same drive, holding the file at that path or nothing.
pub(crate) fn holding(drive: &Element, medium: Option<&str>) -> Element {
    let mut drive = drive.clone().with("type", "file");
    drive.remove_if(|part| matches!(part.name.as_str(), "source" | "backingStore"));
    drive.edit("driver", |driver| driver.set("type", "raw"));
    drive.edit("target", |target| target.unset("tray"));
    drive.containing(medium.map(|path| Element::new("source").with("file", path)))
}

fn new_drive(medium: Option<&str>) -> Element {
    holding(&Element::new("disk").with("device", "cdrom").containing([Element::new("readonly")]), medium)
}

impl Domain {
    pub fn is_latched(&self) -> bool {
        self.uses(LATCH)
    }

    /// The file that Ignition reads through QEMU's firmware configuration.
    pub fn ignition(&self) -> Option<&str> {
        let mut entries = self.stored.all("sysinfo").flat_map(|info| info.all("entry"));
        entries.find(|entry| entry.is("name", IGNITION[0]))?.attribute("file")
    }

    pub fn set_ignition(&mut self, file: Option<&str>) {
        self.stored.remove_if(|part| part.name == "sysinfo" && part.is("type", "fwcfg"));
        if let Some(file) = file {
            let entries = IGNITION.map(|name| Element::new("entry").with("name", name).with("file", file));
            self.stored.push(Element::new("sysinfo").with("type", "fwcfg").containing(entries));
        }
    }

    /// The drive of this definition that holds cloud-init's disc.
    pub fn seed_drive<'a>(&self, definition: &'a Element) -> Option<&'a Element> {
        devices(definition, "disk").find(|drive| drive.is("device", "cdrom") && path(drive).ends_with(SEED_SUFFIX))
    }

    pub fn set_latched(&mut self, latched: bool) {
        self.set_own_drive(LATCH, latched);
    }

    /// Gives the stored definition a drive for this file, or takes it away. The kernels of cloud images lack SATA.
    pub fn set_own_drive(&mut self, file: &str, present: bool) {
        if !present {
            self.edit_devices(|devices| {
                devices.remove_if(|device| device.is("device", "cdrom") && path(device) == file)
            });
        } else if !self.uses(file) {
            self.add_on_bus(new_drive(Some(file)), DiskBus::VirtioScsi);
        }
    }

    /// Changes what the user's drive holds at the next boot, and adds the drive if there is none.
    pub fn set_medium(&mut self, medium: Option<&str>) {
        match user_drive(&self.stored).map(|drive| target(drive).to_owned()) {
            Some(name) => self.fill_drive(&name, medium),
            None => self.add_on_bus(new_drive(medium), DiskBus::Sata),
        }
    }

    pub fn fill_drive(&mut self, name: &str, medium: Option<&str>) {
        self.edit_devices(|devices| {
            let drives = devices.children_mut().filter(|device| device.name == "disk" && target(device) == name);
            drives.for_each(|drive| *drive = holding(drive, medium));
        });
    }
}
