//! The interfaces in a domain's definitions. libvirt knows one by its MAC address, and Glebe's record names it.

use glebe_vm::{Keyword, Named, Nic, NicEdit, NicModel};

use super::{Domain, devices};
use crate::xml::Element;

/// The profile, and the type of interface, that QEMU serves by itself.
pub(crate) const USER: &str = "user";

/// In the id of a bridge, what comes before the VLAN that an interface has on it.
pub(crate) const TAGGED: &str = " vlan ";

/// One interface in either definition, or both.
pub(crate) struct Interface<'a> {
    pub name: String,
    pub stored: Option<&'a Element>,
    pub running: Option<&'a Element>,
    /// As the next boot has it, if that has it at all.
    pub element: &'a Element,
}

/// A libvirt network or a bridge as a profile. `kind` is the word that libvirt has for it.
pub(crate) fn profile(kind: &str, name: &str) -> Named {
    Named { id: format!("{kind}:{name}"), name: name.into() }
}

pub(crate) fn mac(interface: &Element) -> &str {
    interface.get("mac", "address").unwrap_or_default()
}

pub(crate) fn profile_of(interface: &Element) -> Option<Named> {
    if interface.is("type", USER) {
        return Some(crate::named(USER));
    }
    // A running interface on a network also shows that network's bridge.
    let found =
        ["network", "bridge"].into_iter().find_map(|kind| Some(profile(kind, interface.get("source", kind)?)))?;
    Some(match interface.get("vlan/tag", "id").filter(|_| interface.get("source", "network").is_none()) {
        Some(tag) => Named { id: format!("{}{TAGGED}{tag}", found.id), ..found },
        None => found,
    })
}

fn is_linked(interface: &Element) -> bool {
    interface.get("link", "state") != Some("down")
}

impl Interface<'_> {
    pub fn is_staged(&self) -> bool {
        let settings = |it: &Element| (profile_of(it), it.get("model", "type").map(String::from), is_linked(it));
        self.stored.map(settings) != self.running.map(settings)
    }

    pub fn to_nic(&self, has_guest: bool) -> Nic {
        Nic {
            id: self.name.clone(),
            name: self.name.clone(),
            profile: profile_of(self.element),
            on_sdn: false,
            model: self.element.get("model", "type").and_then(|word| NicModel::parse(word).ok()),
            mac: Some(mac(self.element).into()),
            linked: is_linked(self.element),
            plugged: !has_guest || self.running.is_some(),
            port: None,
        }
    }
}

/// The interface with these settings.
pub(crate) fn edited(interface: &Element, edit: &NicEdit) -> Element {
    let mut interface = interface.clone();
    if let Some(Some(id)) = &edit.profile {
        // The others belong to the switch that it leaves.
        interface.remove_if(|part| ["source", "virtualport", "vlan"].contains(&&*part.name));
        let source = id.split_once(':');
        interface.set("type", source.map_or(USER, |(kind, _)| kind));
        source.inspect(|(kind, name)| interface.push(Element::new("source").with(kind, name)));
    }
    if let Some(model) = edit.model {
        interface.edit("model", |element| element.set("type", model));
        // Models differ in the kind of slot that they need.
        interface.remove("address");
    }
    edit.mac.as_ref().inspect(|mac| interface.edit("mac", |element| element.set("address", mac)));
    edit.linked.inspect(|&up| interface.edit("link", |link| link.set("state", if up { "up" } else { "down" })));
    interface
}

impl Domain {
    /// Those that the record does not name are `nic1`, `nic2` and so on.
    pub fn nics(&self) -> Vec<Interface<'_>> {
        let unnamed = |stored, running, element| Interface { name: String::new(), stored, running, element };
        let mut found: Vec<_> = devices(&self.stored, "interface").map(|it| unnamed(Some(it), None, it)).collect();
        for element in self.running.iter().flat_map(|running| devices(running, "interface")) {
            match found.iter_mut().find(|nic| nic.running.is_none() && mac(nic.element) == mac(element)) {
                Some(nic) => nic.running = Some(element),
                None => found.push(unnamed(None, Some(element), element)),
            }
        }
        for (name, address) in &self.record.nics {
            if let Some(nic) = found.iter_mut().find(|nic| nic.name.is_empty() && mac(nic.element) == address) {
                nic.name.clone_from(name);
            }
        }
        let taken: Vec<_> = found.iter().map(|nic| nic.name.clone()).collect();
        let free = (1..).map(|number| format!("nic{number}")).filter(|name| !taken.contains(name));
        found.iter_mut().filter(|nic| nic.name.is_empty()).zip(free).for_each(|(nic, name)| nic.name = name);
        found
    }

    pub fn nic(&self, name: &str) -> Option<Interface<'_>> {
        self.nics().into_iter().find(|nic| nic.name == name)
    }

    /// Records the names that the NICs have now, so that removing one cannot rename the rest.
    pub fn pin_nic_names(&mut self) {
        self.record.nics = self.nics().into_iter().map(|nic| (nic.name, mac(nic.element).to_owned())).collect();
    }

    /// Replaces, adds or removes the NIC of this name in the stored definition.
    pub fn set_nic(&mut self, name: &str, new: Option<Element>) {
        self.pin_nic_names();
        let old = self.nic(name).and_then(|nic| nic.stored).cloned();
        self.record.nics.retain(|(known, _)| known != name);
        self.record.nics.extend(new.iter().map(|new| (name.to_owned(), mac(new).to_owned())));
        self.edit_devices(|devices| match (old, new) {
            (Some(old), Some(new)) => devices.children_mut().filter(|it| **it == old).for_each(|it| *it = new.clone()),
            (Some(old), None) => devices.remove_if(|device| *device == old),
            (None, new) => new.into_iter().for_each(|new| devices.push(new)),
        });
    }
}
