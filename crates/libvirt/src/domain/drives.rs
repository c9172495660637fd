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
        let Some(name) = user_drive(&self.stored).map(|drive| target(drive).to_owned()) else {
            return self.add_on_bus(new_drive(medium), DiskBus::Sata);
        };
        self.edit_devices(|devices| {
            let drives = devices.children_mut().filter(|device| device.name == "disk" && target(device) == name);
            drives.for_each(|drive| *drive = holding(drive, medium));
        });
    }
}
