//! A domain's definitions, read as a VM's parts and edited in place. Nothing here does I/O.
//!
//! Invariant: an edit touches only the elements that it is about.

pub(crate) mod disks;
pub(crate) mod drives;
pub(crate) mod hardware;
mod identity;
pub(crate) mod nics;
pub(crate) mod record;
pub(crate) mod tuning;

use std::collections::HashMap;

use glebe_core::Result;
use glebe_vm::{Firmware, Status};
use uuid::Uuid;

pub(crate) use self::record::Record;
use crate::rpc::DomainRef;
use crate::xml::Element;

/// PCI Express takes a device into a running guest only at a port that was there at its boot. With more ports than
/// this, SeaBIOS runs out of I/O addresses.
const ROOT_PORTS: usize = 14;

/// One domain as it was read.
#[derive(Clone)]
pub(crate) struct Domain {
    pub handle: DomainRef,
    pub status: Status,
    /// Whether it is stopped because its guest has migrated to another host.
    pub has_left: bool,
    /// The definition of its next boot.
    pub stored: Element,
    /// That of its guest, which may be saved to disk.
    pub running: Option<Element>,
    /// What Glebe keeps in the stored definition.
    pub record: Record,
    /// The paths of the volumes that its disks name by pool and name.
    pub paths: HashMap<(String, String), String>,
}

impl Domain {
    pub fn id(&self) -> String {
        self.handle.uuid.to_string()
    }

    pub fn name(&self) -> &str {
        self.stored.text_at("name").unwrap_or_default()
    }

    /// Whether QEMU is running for it.
    pub fn is_active(&self) -> bool {
        self.status.has_guest() && self.status != Status::Suspended
    }

    /// Whether an agent runs in its guest.
    pub fn has_agent(&self) -> bool {
        let mut targets = devices(self.current(), "channel").filter_map(|channel| channel.find("target"));
        targets.any(|target| target.is("name", "org.qemu.guest_agent.0") && target.is("state", "connected"))
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Element> {
        [&self.stored].into_iter().chain(&self.running)
    }

    /// The definition that the guest has, or would start with.
    pub fn current(&self) -> &Element {
        self.running.as_ref().unwrap_or(&self.stored)
    }

    pub fn edit_devices(&mut self, change: impl FnOnce(&mut Element)) {
        self.stored.edit("devices", change);
    }

    /// The devices that the next boot will have differently. Glebe leaves such only when it is cut short.
    pub fn staged_devices(&self) -> Vec<String> {
        if self.running.is_none() {
            return Vec::new();
        }
        let disks = self
            .disks()
            .into_iter()
            .filter(|disk| disk.stored.is_none() || disk.running.is_none() || self.has_diverged(disk));
        let nics = self.nics().into_iter().filter(nics::Interface::is_staged);
        let disks = disks.map(|disk| format!("disk `{}`", self.alias_of(&disk.id)));
        disks.chain(nics.map(|nic| format!("NIC `{}`", nic.name))).collect()
    }
}

pub(crate) fn devices<'a>(definition: &'a Element, name: &'a str) -> impl Iterator<Item = &'a Element> {
    definition.find("devices").into_iter().flat_map(move |devices| devices.all(name))
}

/// The definition of a new VM, with [`hardware::initial`] and no disks or NICs.
pub(crate) fn blank(name: &str, uuid: Uuid, emulates: bool, firmware: Option<Firmware>) -> Result<Element> {
    let mut domain = Element::parse(include_str!("blank.xml"))?;
    domain.put(Element::new("name").with_text(name));
    domain.put(Element::new("uuid").with_text(uuid));
    if emulates {
        domain.set("type", "qemu");
        // The default model lacks instructions that today's distributions need.
        domain.edit("cpu", |cpu| cpu.set("mode", "maximum"));
    }
    let port = Element::new("controller").with("type", "pci").with("model", "pcie-root-port");
    domain
        .edit("devices", |devices| (1..=ROOT_PORTS).for_each(|index| devices.push(port.clone().with("index", index))));
    hardware::set_firmware(&mut domain, firmware);
    Ok(domain)
}
