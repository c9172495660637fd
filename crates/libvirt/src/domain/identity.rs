//! Which disk a `<disk>` is. Its id is the path that it had when Glebe first knew it, and stays when the path changes.
//!
//! Invariant: a disk is taken for a known one only on evidence. Its place on a bus is none, since a stranger's disk may
//! get that, and would then be deleted with the VM.

use super::disks::{Attached, data_disks, target};
use super::record::{AttachedRecord, Origin};
use super::{Domain, devices};
use crate::storage::moved;
use crate::xml::Element;

pub(super) fn serial(disk: &Element) -> &str {
    disk.text_at("serial").unwrap_or_default()
}

impl Domain {
    /// What a disk reads from: the volume that it writes to, and then each layer beneath.
    pub fn chain(&self, disk: &Element) -> Vec<String> {
        let layers = std::iter::successors(Some(disk), |layer| layer.find("backingStore"));
        layers.filter_map(|layer| self.source(layer)).collect()
    }

    /// The ids that the record has, each with its serial number. Earlier releases gave a disk its alias for that.
    fn known_disks(&self) -> impl Iterator<Item = (&str, &str)> {
        let made = self.record.disks.iter().filter(|disk| disk.origin != Origin::Copying);
        let attached = self.record.attached.iter().map(|it| (it.id.as_str(), it.serial.as_str()));
        attached.chain(made.map(|it| (it.path.as_str(), it.alias.as_str())))
    }

    pub fn disk_id(&self, disk: &Element) -> String {
        let chain = self.chain(disk);
        let Some(path) = chain.first() else { return format!("{}:{}", self.handle.uuid, target(disk)) };
        let is_taken = |id: &str| {
            let mut others = self.definitions().flat_map(data_disks).filter(|other| target(other) != target(disk));
            others.any(|other| self.source(other).is_some_and(|its| moved::is_same_disk(&its, id)))
        };
        // An overlay lies on the disk, and a block copy keeps the serial number.
        let beneath = |layer: &String| {
            self.known_disks().find(|(id, _)| moved::is_same_disk(layer, id) && (layer == path || !is_taken(id)))
        };
        let copied =
            || self.known_disks().find(|(id, known)| !known.is_empty() && *known == serial(disk) && !is_taken(id));
        chain.iter().find_map(beneath).or_else(copied).map_or(path.as_str(), |(id, _)| id).to_owned()
    }

    /// The volumes that hold nothing but this disk, topmost first. What lies beneath them may be a template.
    pub fn own_layers(&self, disk: &Attached) -> Vec<String> {
        let mut chain = self.chain(disk.running.unwrap_or(disk.element));
        chain.truncate(chain.iter().position(|layer| moved::is_same_disk(layer, &disk.id)).unwrap_or(0) + 1);
        chain
    }

    /// Whether the next boot would have another volume than the guest writes to, as after a copy of a transient domain.
    pub fn has_diverged(&self, disk: &Attached) -> bool {
        disk.stored.is_some_and(|stored| self.source(stored).is_some_and(|path| path != disk.path))
    }

    /// A disk that may be the one with this id at another path, although nothing proves it.
    pub fn suspected_copy(&self, id: &str) -> Option<String> {
        let old_target = self.record.attached.iter().find(|it| it.id == id).map(|it| it.target.as_str());
        let is_suspect = |disk: &Attached| {
            let is_stranger = self.record.disk(&disk.id).is_none();
            let is_new = self.known_disks().all(|(known, _)| known != disk.id);
            let has_its_name =
                serial(disk.element) == self.alias_of(id) && super::disks::file_name(&disk.id) != serial(disk.element);
            self.chain(disk.running.unwrap_or(disk.element)).iter().any(|layer| layer == id)
                || (is_stranger && has_its_name)
                || (is_new && old_target == Some(target(disk.element)))
        };
        self.disks().into_iter().find(|disk| disk.id != id && is_suspect(disk)).map(|disk| disk.path)
    }

    /// Records the ids that the disks have now.
    pub fn pin_disk_ids(&mut self) {
        let pin = |disk: Attached| AttachedRecord {
            id: disk.id,
            target: target(disk.element).into(),
            serial: serial(disk.element).into(),
        };
        self.record.attached = self.disks().into_iter().map(pin).collect();
    }

    /// Whether its guest, or else its next boot, has this path in any disk or drive.
    pub fn has_open(&self, path: &str) -> bool {
        devices(self.current(), "disk").any(|disk| self.chain(disk).iter().any(|layer| layer == path))
            || self.ignition().is_some_and(|file| file == path)
            || self.record.clean_seed.as_deref() == Some(path)
    }

    /// Gives the next boot the volume at `path`, if the guest has that on a disk.
    pub fn follow_running_source(&mut self, path: &str) {
        let disks = self.disks();
        let Some(disk) = disks.iter().find(|disk| disk.path == path && self.has_diverged(disk)) else { return };
        let (id, running) = (disk.id.clone(), disk.running.unwrap_or(disk.element));
        let (is_file, format) = (!running.is("type", "block"), super::disks::format(running).to_owned());
        self.set_disk_source(&id, &super::disks::Backing { path, is_file, format: &format });
    }
}

#[cfg(test)]
mod tests {
    use glebe_vm::Status;

    use super::*;
    use crate::domain::Record;
    use crate::rpc::DomainRef;

    /// Each disk is `target serial top beneath...`. The record knows `/p/a` on vda as `a`, and `/p/b` on vdb without a serial.
    fn domain(disks: &str) -> Domain {
        let disk = |words: &str| {
            let words: Vec<_> = words.split(' ').collect();
            let chain =
                words[2..].iter().map(|path| format!("<source file='{path}'/><backingStore>")).collect::<String>();
            let (ends, serial) = ("</backingStore>".repeat(words.len() - 2), words[1].replace('-', ""));
            format!("<disk><target dev='{}'/><serial>{serial}</serial>{chain}{ends}</disk>", words[0])
        };
        let stored = Element::parse(&format!(
            "<domain><devices>{}</devices></domain>",
            disks.split(", ").map(disk).collect::<String>()
        ));
        let known = [("/p/a", "vda", "a"), ("/p/b", "vdb", "")];
        let attached = known.map(|(id, target, serial)| AttachedRecord {
            id: id.into(),
            target: target.into(),
            serial: serial.into(),
        });
        let (handle, record) =
            (DomainRef::of(uuid::Uuid::nil()), Record { attached: attached.into(), ..Record::default() });
        Domain {
            handle,
            status: Status::Stopped,
            has_left: false,
            stored: stored.unwrap(),
            running: None,
            record,
            paths: [].into(),
        }
    }

    #[test]
    fn a_disk_is_followed_on_evidence_only() {
        let moved = format!("vdb - /q/{}", moved::next_name("/p/b", "/p/b"));
        let cases = [
            ("a thin copy of a template", "vda a /p/a /p/template", "/p/a = /p/a", None),
            ("a block copy", "vda a /q/x", "/p/a = /q/x", None),
            ("overlays", "vdb - /q/2 /q/1 /p/b /p/template", "/p/b = /q/2 /q/1 /p/b", None),
            ("a copy beside its original", "vda a /p/a, vdc a /q/x", "/p/a = /p/a, /q/x = /q/x", None),
            ("a move by Glebe", &moved, &moved.replace("vdb -", "/p/b ="), None),
            ("a copy without a serial, or a stranger", "vdb - /q/x", "/q/x = /q/x", Some("/q/x")),
            ("a stranger elsewhere", "vdc - /q/x", "/q/x = /q/x", None),
        ];
        for (case, disks, expected, suspect) in cases {
            let domain = domain(disks);
            let found: Vec<_> =
                domain.disks().iter().map(|it| format!("{} = {}", it.id, domain.own_layers(it).join(" "))).collect();
            assert_eq!(
                (found.join(", ").as_str(), domain.suspected_copy("/p/b").as_deref()),
                (expected, suspect),
                "{case}"
            );
        }
    }
}
