//! Takes over from the provider `ovirt/ovirt`, v2 or v0, or from `dmacvicar/libvirt`, 0.8 or 0.9.
//!
//! Invariant: every block of that provider gets a `removed` block, whatever becomes of its objects, since that provider
//! would stop, unplug or delete whatever merely left the configuration. Of its state only ids are trusted.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use glebe_vm::{Disk, Vm};
use serde_json::Value;

use super::hcl::{Body, Expression};
use super::state::Instance;
use super::{Adoption, Surroundings, names};

pub const VM_TYPES: [&str; 2] = ["ovirt_vm", "libvirt_domain"];
pub const DISK_TYPES: [&str; 3] = ["ovirt_disk", "ovirt_disk_from_image", "libvirt_volume"];

/// The types whose work the block of a VM or disk takes over, each with the attribute that has that object's id.
const PARTS: [(&str, &str); 7] = [
    ("ovirt_disk_attachment", "vm_id"),
    ("ovirt_disk_attachments", "vm_id"),
    ("ovirt_disk_resize", "disk_id"),
    ("ovirt_nic", "vm_id"),
    ("ovirt_vm_disks_resize", "vm_id"),
    ("ovirt_vm_tag", "vm_id"),
    ("ovirt_vnic", "vm_id"),
];

/// The old provider's objects in a state.
pub struct OldState {
    instances: Vec<Instance>,
    /// The ids of what the same state has under Glebe already.
    adopted: BTreeSet<String>,
}

/// A configuration that takes over from an old state.
pub struct Migration {
    pub adoption: Adoption,
    /// The addresses of the blocks that the user must delete.
    pub old_blocks: BTreeSet<String>,
    /// The addresses of the objects that nothing manages afterwards.
    pub released: Vec<String>,
}

impl OldState {
    pub fn new(mut instances: Vec<Instance>) -> Result<Self> {
        let ours = instances.iter().filter(|instance| instance.kind.starts_with("glebe_"));
        let adopted = ours.filter_map(|instance| instance.text("id").map(str::to_owned)).collect();
        instances.retain(|instance| ["ovirt_", "libvirt_"].iter().any(|provider| instance.kind.starts_with(provider)));
        ensure!(!instances.is_empty(), "it has no resource of the provider `ovirt/ovirt` or `dmacvicar/libvirt`");
        for domain in instances.iter_mut().filter(|it| it.kind == "libvirt_domain" && it.text("uuid").is_some()) {
            // From 0.9 on, `id` is the number of the running guest.
            domain.attributes["id"] = domain.attributes["uuid"].clone();
        }
        for instance in &instances {
            let mut words = instance.path.iter().map(|step| &step.name).chain([&instance.kind]);
            let is_valid = words.all(|word| hcl_edit::Ident::try_new(word.as_str()).is_ok());
            ensure!(is_valid, "`{}` is not a resource's address", instance.block());
        }
        Ok(Self { instances, adopted })
    }

    /// By id, the objects of these types that are to be imported.
    pub fn candidates(&self, types: &[&str]) -> BTreeMap<&str, &Instance> {
        let current = self.instances.iter().filter(|it| types.contains(&it.kind.as_str()) && !it.deposed);
        // Where two resources have one object, the first names it.
        current.rev().filter_map(|it| Some((it.text("id").filter(|id| !self.adopted.contains(*id))?, it))).collect()
    }

    /// `vms` and `disks` are those of the [`Self::candidates`] that the site has.
    pub fn migrate(&self, surroundings: &Surroundings, vms: &[Vm], disks: &[Disk]) -> Migration {
        let mut adoption = Adoption::default();
        let mut disk_labels = BTreeMap::new();
        for (disk, label, old) in self.pair(&DISK_TYPES, disks, |disk| &disk.id, &mut adoption.warnings) {
            adoption.body.comment(&format!("Was {}.", old.address()));
            if adoption.add_disk(surroundings, disk, &label) {
                disk_labels.insert(disk.id.clone(), label);
            }
        }
        for (vm, label, old) in self.pair(&VM_TYPES, vms, |vm| &vm.id, &mut adoption.warnings) {
            adoption.body.comment(&format!("Was {}.", old.address()));
            adoption.add_vm(surroundings, vm, &label, &disk_labels);
        }

        let old_blocks: BTreeSet<_> = self.instances.iter().map(Instance::block).collect();
        adoption.body.comment("These make the client forget the old resources. Without them it would destroy them.");
        for address in &old_blocks {
            let mut removed = Body::with("from", Expression::Reference(address.clone()));
            removed.block("lifecycle", &[], Body::with("destroy", Expression::Flag(false)));
            adoption.body.block("removed", &[], removed);
        }
        let released = self.released(&adoption, vms);
        Migration { adoption, old_blocks, released }
    }

    /// The `found` objects in the order of their new labels, each with its old resource. The others are reported.
    fn pair<'a, T>(
        &'a self,
        types: &[&str],
        found: &'a [T],
        id_of: fn(&T) -> &String,
        warnings: &mut Vec<String>,
    ) -> Vec<(&'a T, String, &'a Instance)> {
        let candidates = self.candidates(types);
        let wishes: Vec<_> = candidates.iter().map(|(id, old)| (*id, wished_label(old))).collect();
        let labels = names::labels(wishes.iter().map(|(id, wish)| (*id, wish.as_str())));
        let mut pairs = Vec::new();
        for ((id, old), label) in candidates.into_iter().zip(labels.into_values()) {
            match found.iter().find(|object| id_of(object) == id) {
                Some(object) => {
                    let warning = || format!("{} is tainted; it is kept as it is, and not replaced", old.address());
                    warnings.extend(old.tainted.then(warning));
                    pairs.push((object, label, old));
                }
                None => warnings.push(format!("{} ({id}) is not on this site, and is only forgotten", old.address())),
            }
        }
        pairs.sort_by(|a, b| a.1.cmp(&b.1));
        pairs
    }

    fn released(&self, adoption: &Adoption, vms: &[Vm]) -> Vec<String> {
        let mut managed: BTreeSet<_> = adoption.imports.iter().map(|(_, id)| id).chain(&self.adopted).collect();
        let imported: Vec<_> = vms.iter().filter(|vm| managed.contains(&vm.id)).collect();
        managed.extend(imported.iter().flat_map(|vm| &vm.disks).filter(|it| it.plugged).map(|it| &it.disk.id));
        let is_taken_over = |old: &Instance| {
            let is_whole = VM_TYPES.iter().chain(&DISK_TYPES).any(|kind| *kind == old.kind);
            let part = PARTS.iter().find(|(kind, _)| *kind == old.kind).map(|(_, attribute)| *attribute);
            let id = part.or(is_whole.then_some("id")).and_then(|attribute| old.text(attribute));
            id.is_some_and(|id| managed.contains(&id.to_owned()))
        };
        let describe = |old: &Instance| match old.text("id") {
            Some(id) if old.deposed => format!("{}: the deposed object {id}, which is yours to delete", old.address()),
            _ => old.address(),
        };
        self.instances.iter().filter(|old| !is_taken_over(old)).map(describe).collect()
    }
}

/// The old label, between the names of its modules and its key. The dots make it yield to a label that was typed so.
fn wished_label(old: &Instance) -> String {
    let key = |key: &Value| (!key.is_null()).then(|| key.as_str().map_or_else(|| key.to_string(), str::to_owned));
    let words = old.path.iter().flat_map(|step| [Some(step.name.clone()), key(&step.key)]);
    words.flatten().collect::<Vec<_>>().join(".")
}

impl Adoption {
    /// Adds the disk as a resource of its own, or says why it cannot. Returns whether it did.
    fn add_disk(&mut self, surroundings: &Surroundings, disk: &Disk, label: &str) -> bool {
        let obstacle = match disk.size {
            None => Some("it is a directly mapped volume".into()),
            Some(_) => surroundings.rules.disk_alias.objection(&disk.alias).map(|why| format!("its alias {why}")),
        };
        if let Some(reason) = obstacle {
            self.skip(format!("disk `{}` ({}) gets no `glebe_disk`: {reason}", disk.alias, disk.id));
            return false;
        }
        let mut body = Body::with("alias", &disk.alias);
        surroundings.describe_disk(&mut body, disk);
        body.set_any("format", disk.format);
        if let Some(sparse) = disk.sparse {
            body.set("sparse", Expression::Flag(sparse));
        }
        self.add_resource("glebe_disk", label, &disk.id, "", body);
        true
    }
}
