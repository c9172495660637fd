//! What Glebe keeps in a domain's `<metadata>`: all that libvirt has no place for. It is a stored format.
//!
//! Invariant: a volume is recorded before it is made, so no interruption can leave one that nothing accounts for.

use glebe_core::{Error, Owner, Result};
use glebe_vm::VmMark;

use crate::xml::Element;

pub(crate) const NAMESPACE: &str = "urn:glebe:vm";
pub(crate) const PREFIX: &str = "glebe";
const VERSION: &str = "1";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Record {
    pub comment: String,
    pub delete_protected: bool,
    pub mark: Option<VmMark>,
    /// Stored only with the mark of an unfinished VM.
    pub owner: Option<Owner>,
    /// The path of the volume that the VM was made from.
    pub template: Option<String>,
    pub is_thin: bool,
    pub tags: Vec<String>,
    pub disks: Vec<DiskRecord>,
    /// Each NIC's name and MAC address.
    pub nics: Vec<(String, String)>,
    /// The path of cloud-init's disc.
    pub seed: Option<String>,
    /// The path of the disc without secrets, until it has taken the place of `seed`.
    pub clean_seed: Option<String>,
    /// Those that the seed gives the guest.
    pub static_addresses: Vec<String>,
    /// The disks that it had at Glebe's last write.
    pub attached: Vec<AttachedRecord>,
    /// Whether a disk has left it and was kept. That may be sealed to its TPM, or boot only by its UEFI variables.
    pub has_kept_a_disk: bool,
    pub migration: Option<Migration>,
    pub copies: Vec<Pair>,
}

/// What tells a disk again once its path has changed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AttachedRecord {
    pub id: String,
    pub target: String,
    pub serial: String,
}

/// A migration that was begun, and not yet cleared up after.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Migration {
    pub from: String,
    pub to: String,
    pub autostarts: bool,
}

impl Migration {
    pub fn involves(&self, host: &str) -> bool {
        self.from == host || self.to == host
    }
}

/// A volume, and the copy that is to take its place. One of the two must go.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pair {
    pub original: Place,
    pub copy: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    /// Empty for the domain's own.
    pub host: String,
    pub path: String,
}

/// A volume that Glebe has made for the VM, or is about to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DiskRecord {
    pub path: String,
    pub alias: String,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    /// It is being copied from the template, and may be incomplete.
    Copying,
    Template,
    Block,
    /// A block made it, and has given it up.
    Released,
}

const ORIGINS: [(Origin, &str); 4] = [
    (Origin::Copying, "copying"),
    (Origin::Template, "template"),
    (Origin::Block, "block"),
    (Origin::Released, "released"),
];

/// Other tools may give the namespace another prefix.
fn is_ours(element: &Element) -> bool {
    let declaration = element.name.split_once(':').map_or("xmlns".into(), |(prefix, _)| format!("xmlns:{prefix}"));
    element.is(&declaration, NAMESPACE)
}

impl Record {
    pub fn read(definition: &Element) -> Result<Self> {
        let Some(root) = definition.find("metadata").and_then(|all| all.children().find(|child| is_ours(child))) else {
            return Ok(Self::default());
        };
        if !root.is("version", VERSION) {
            let (name, version) = (definition.text_at("name").unwrap_or_default(), root.attribute("version"));
            let message = format!("Glebe's metadata in domain `{name}` has version {}", version.unwrap_or("none"));
            return Err(Error::failed(message).with_hint(format!("This Glebe reads version {VERSION}. Upgrade it.")));
        }
        let text = |element: &Element, attribute| element.attribute(attribute).unwrap_or_default().to_owned();
        let all = |name: &'static str| root.children().filter(move |child| child.name.rsplit(':').next() == Some(name));
        let unfinished = all("unfinished").next().map(|mark| VmMark::Unfinished {
            template_id: text(mark, "template"),
            inherited: text(mark, "disks").split_whitespace().map(Into::into).collect(),
            started: mark.is("started", "yes"),
        });
        let disk = |disk: &Element| DiskRecord {
            path: text(disk, "path"),
            alias: text(disk, "alias"),
            origin: ORIGINS.iter().find(|(_, word)| disk.is("origin", word)).map_or(Origin::Released, |known| known.0),
        };
        Ok(Self {
            comment: text(root, "comment"),
            delete_protected: root.is("delete-protected", "yes"),
            mark: unfinished.or(all("restarting").next().map(|_| VmMark::Restarting)),
            owner: all("unfinished").find_map(|mark| Owner::parse(mark.attribute("by")?)),
            template: all("template").next().map(|template| text(template, "path")),
            is_thin: all("template").any(|template| template.is("thin", "yes")),
            tags: all("tag").map(|tag| text(tag, "name")).collect(),
            disks: all("disk").map(disk).collect(),
            nics: all("nic").map(|nic| (text(nic, "name"), text(nic, "mac"))).collect(),
            seed: all("seed").next().map(|seed| text(seed, "path")),
            clean_seed: all("clean-seed").next().map(|seed| text(seed, "path")),
            static_addresses: all("address").map(|address| text(address, "ip")).collect(),
            attached: all("attached")
                .map(|it| AttachedRecord { id: text(it, "id"), target: text(it, "target"), serial: text(it, "serial") })
                .collect(),
            has_kept_a_disk: all("kept-a-disk").next().is_some(),
            migration: all("migration").next().map(|it| Migration {
                from: text(it, "from"),
                to: text(it, "to"),
                autostarts: it.is("autostart", "yes"),
            }),
            copies: all("copy")
                .map(|it| Pair {
                    original: Place { host: text(it, "from-host"), path: text(it, "from") },
                    copy: Place { host: text(it, "to-host"), path: text(it, "to") },
                })
                .collect(),
        })
    }

    pub fn write(&self, definition: &mut Element) {
        let root = self.element(&format!("{PREFIX}:")).with(&format!("xmlns:{PREFIX}"), NAMESPACE);
        definition.edit("metadata", |metadata| {
            metadata.remove_if(is_ours);
            metadata.push(root);
        });
    }

    /// The record without its namespace, and with this before each name.
    pub fn element(&self, prefix: &str) -> Element {
        let new = |name: &str| Element::new(&format!("{prefix}{name}"));
        let yes_or_no = |flag| if flag { "yes" } else { "no" };
        let mark = self.mark.as_ref().map(|mark| match mark {
            VmMark::Restarting => new("restarting"),
            VmMark::Unfinished { template_id, inherited, started } => {
                let mark = new("unfinished").with("template", template_id).with("disks", inherited.join(" "));
                let mark = mark.with("started", yes_or_no(*started));
                self.owner.iter().fold(mark, |mark, owner| mark.with("by", owner.to_string()))
            }
        });
        let disk = |disk: &DiskRecord| {
            let origin = ORIGINS.iter().find(|(origin, _)| *origin == disk.origin).map_or("", |known| known.1);
            new("disk").with("alias", &disk.alias).with("origin", origin).with("path", &disk.path)
        };
        let template = |path| new("template").with("path", path).with("thin", yes_or_no(self.is_thin));
        let attached = |it: &AttachedRecord| {
            new("attached").with("id", &it.id).with("target", &it.target).with("serial", &it.serial)
        };
        let migration = |it: &Migration| {
            new("migration").with("from", &it.from).with("to", &it.to).with("autostart", yes_or_no(it.autostarts))
        };
        let copy = |Pair { original, copy }: &Pair| {
            let pair = new("copy").with("from-host", &original.host).with("from", &original.path);
            pair.with("to-host", &copy.host).with("to", &copy.path)
        };
        new("vm")
            .with("version", VERSION)
            .with("delete-protected", yes_or_no(self.delete_protected))
            .with("comment", &self.comment)
            .containing(mark)
            .containing(self.template.iter().map(template))
            .containing(self.tags.iter().map(|tag| new("tag").with("name", tag)))
            .containing(self.disks.iter().map(disk))
            .containing(self.nics.iter().map(|(name, mac)| new("nic").with("name", name).with("mac", mac)))
            .containing(self.seed.iter().map(|path| new("seed").with("path", path)))
            .containing(self.clean_seed.iter().map(|path| new("clean-seed").with("path", path)))
            .containing(self.static_addresses.iter().map(|address| new("address").with("ip", address)))
            .containing(self.attached.iter().map(attached))
            .containing(self.has_kept_a_disk.then(|| new("kept-a-disk")))
            .containing(self.migration.iter().map(migration))
            .containing(self.copies.iter().map(copy))
    }

    pub fn has_leftovers(&self) -> bool {
        self.migration.is_some() || !self.copies.is_empty()
    }

    pub fn disk(&self, path: &str) -> Option<&DiskRecord> {
        self.disks.iter().find(|disk| disk.path == path)
    }

    /// The copy of the template, if it was begun and not finished.
    pub fn unfinished_copy(&self) -> Option<&DiskRecord> {
        self.disks.iter().find(|disk| disk.origin == Origin::Copying)
    }

    pub fn set_origin(&mut self, path: &str, origin: Origin) {
        self.disks.iter_mut().filter(|disk| disk.path == path).for_each(|disk| disk.origin = origin);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As it was released. It must stay readable, so never edit it.
    const VERSION_1: &str = include_str!("../../stored/metadata-1.xml");

    #[test]
    fn version_1_opens_whole_under_any_prefix_and_is_written_the_same() {
        let disk = |alias: &str, origin| DiskRecord { path: format!("/pool/{alias}"), alias: alias.into(), origin };
        let expected = Record {
            comment: "two\nlines".into(),
            delete_protected: true,
            owner: None,
            mark: Some(VmMark::Unfinished {
                template_id: "/pool/t".into(),
                inherited: vec!["a".into()],
                started: true,
            }),
            template: Some("/pool/t".into()),
            is_thin: true,
            tags: vec!["prod".into()],
            disks: ["a", "b", "c", "d"].into_iter().zip(ORIGINS).map(|(alias, known)| disk(alias, known.0)).collect(),
            nics: vec![("nic1".into(), "52:54:00:00:00:01".into())],
            seed: Some("/pool/s".into()),
            ..Record::default()
        };
        let renamed = VERSION_1.replace("<glebe:", "<g:").replace("</glebe:", "</g:").replace("xmlns:glebe", "xmlns:g");
        for text in [VERSION_1, &renamed] {
            assert_eq!(Record::read(&Element::parse(text).unwrap()).unwrap(), expected);
        }
        let mut written = Element::new("domain");
        expected.write(&mut written);
        let bare = |text: String| text.split_whitespace().collect::<String>();
        assert_eq!(bare(written.to_string()), bare(VERSION_1.into()));

        let restarting = Record { mark: Some(VmMark::Restarting), ..Record::default() };
        restarting.write(&mut written);
        assert!(written.to_string().contains("<glebe:restarting/>"));
        assert_eq!(Record::read(&written).unwrap(), restarting);
    }

    #[test]
    fn what_version_1_has_gained_is_read_and_written_the_same() {
        const LATER: &str = include_str!("../../stored/metadata-1-moves.xml");
        let record = Record::read(&Element::parse(LATER).unwrap()).unwrap();
        assert_eq!((record.copies[0].copy.host.as_str(), record.attached[0].serial.as_str()), ("kvm2", "data"));
        let mut written = Element::new("domain");
        record.write(&mut written);
        assert_eq!(
            written.to_string().split_whitespace().collect::<String>(),
            LATER.split_whitespace().collect::<String>()
        );
    }

    #[test]
    fn a_later_version_is_not_guessed_at() {
        let later = Element::parse(&VERSION_1.replace(r#"version="1""#, r#"version="2""#)).unwrap();
        assert!(Record::read(&later).unwrap_err().chain().contains("has version 2"));
    }
}
