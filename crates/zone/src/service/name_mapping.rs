//! Translates between the names and ids that callers use and those of a site. It is pure.

use std::collections::BTreeSet;

use glebe_vm::plan::Plan;
use glebe_vm::{Argument, DiskMark, Location, Named, Reference, Summary, Vm, VmSpec};

use crate::api::DEFAULT_PROJECT;
use crate::settings::{Kind, Mapping};

/// Leaves room for a suffix within the 63 characters that every platform takes.
const LONGEST_STEM: usize = 54;

/// For the VMs of one project.
#[derive(Clone, Copy)]
pub(super) struct NameMapping<'a> {
    pub mappings: &'a [Mapping],
    pub project: &'a str,
    /// One VM's present and next name, each with what its site calls it. That need not follow the rule.
    pub own_names: [Option<(&'a str, &'a str)>; 2],
}

impl<'a> NameMapping<'a> {
    /// Two projects may each have a `web01`, and a site may not.
    fn qualified(&self, name: &str) -> String {
        if self.project == DEFAULT_PROJECT { name.into() } else { format!("{name}.{}", self.project) }
    }

    fn bare<'n>(&self, local: &'n str) -> &'n str {
        let bare = local.strip_suffix(self.project).and_then(|rest| rest.strip_suffix('.'));
        bare.filter(|_| self.project != DEFAULT_PROJECT).unwrap_or(local)
    }

    pub fn local_name(&self, name: &str) -> String {
        let own = self.own_names.into_iter().flatten().find(|(public, _)| *public == name);
        own.map_or_else(|| self.qualified(name), |(_, local)| local.into())
    }

    /// For when somebody else has the usual one.
    pub fn spare_name(&self, name: &str, random: u32) -> String {
        // With a letter in front it never reads as a date.
        let random = random | 0xc000_0000;
        format!("{}-{random:08x}", self.qualified(name).chars().take(LONGEST_STEM).collect::<String>())
    }

    pub fn public_name<'n>(&self, local: &'n str) -> &'n str
    where
        'a: 'n,
    {
        let own = self.own_names.into_iter().flatten().find(|(_, its)| *its == local);
        own.map_or_else(|| self.bare(local), |(public, _)| public)
    }

    /// What a site may call a tag. A VM keeps the plain one that it was adopted with, or got from an earlier release.
    pub fn local_tags(&self, tag: &str) -> Vec<String> {
        let mut both = vec![self.qualified(tag), tag.to_owned()];
        both.dedup();
        both.retain(|local| self.bare(local) == tag);
        both
    }

    /// `spec` with the tags that `vm`, as its site shows it, is to have there.
    pub fn tags_inward(&self, spec: VmSpec, vm: Option<&Vm>) -> VmSpec {
        let local = |tag: &String| {
            let held = vm.iter().flat_map(|vm| &vm.tags).filter(|have| self.bare(have) == tag).cloned();
            Some(held.collect::<Vec<_>>()).filter(|held| !held.is_empty()).unwrap_or_else(|| vec![self.qualified(tag)])
        };
        VmSpec { tags: spec.tags.as_ref().map(|tags| tags.iter().flat_map(local).collect()), ..spec }
    }

    /// A plan in the caller's names.
    pub fn plan_outward(&self, mut plan: Plan) -> Plan {
        let changes = plan.steps.iter_mut().flat_map(|step| &mut step.changes);
        for change in changes.filter(|change| [Argument::Name, Argument::Tags].contains(&change.subject.argument)) {
            let public = |(index, part): (usize, &'_ str)| match change.subject.argument {
                _ if index % 2 == 0 => part.to_owned(),
                Argument::Name => self.public_name(part).to_owned(),
                _ => self.bare(part).to_owned(),
            };
            change.sentence = change.sentence.split('`').enumerate().map(public).collect::<Vec<_>>().join("`");
        }
        plan
    }

    pub fn public<'n>(&'n self, kind: Kind, local: &'n str) -> &'n str {
        self.mappings.iter().find(|it| it.kind == kind && it.local == local).map_or(local, |it| &it.public)
    }

    fn localise(&self, kind: Kind, name: &mut String) {
        if let Some(mapping) = self.mappings.iter().find(|it| it.kind == kind && it.public == *name) {
            name.clone_from(&mapping.local);
        }
    }

    /// `spec` as a site takes it, but for [its tags](Self::tags_inward).
    pub fn spec_inward(&self, spec: &VmSpec) -> VmSpec {
        let mut spec =
            VmSpec { name: spec.name.as_ref().map(|name| self.local_name(name)), placement: None, ..spec.clone() };
        spec.cluster.take_if(|cluster| *cluster == Reference::default());
        let own = [(Kind::Template, &mut spec.template), (Kind::Cluster, &mut spec.cluster)];
        let networks = spec.nics.iter_mut().map(|nic| (Kind::Network, &mut nic.profile));
        let storage = spec.disks.iter_mut().map(|disk| (Kind::Storage, &mut disk.storage));
        for (kind, reference) in own.into_iter().chain(networks).chain(storage) {
            reference.iter_mut().flat_map(|it| &mut it.name).for_each(|name| self.localise(kind, name));
        }
        spec
    }

    /// A VM that a caller read earlier, as its site showed it.
    pub fn vm_inward(&self, mut vm: Vm, local_id: &str) -> Vm {
        references(&mut vm).for_each(|(kind, named)| self.localise(kind, &mut named.name));
        vm.tags = vm.tags.iter().map(|tag| self.qualified(tag)).collect();
        with_id(Vm { name: self.local_name(&vm.name), location: None, ..vm }, local_id)
    }

    /// A site's VM as callers see it.
    pub fn vm_outward(&self, mut vm: Vm, id: &str, platform: &str) -> Vm {
        references(&mut vm).for_each(|(kind, named)| named.name = self.public(kind, &named.name).into());
        vm.tags = vm.tags.iter().map(|tag| self.bare(tag).to_owned()).collect::<BTreeSet<_>>().into_iter().collect();
        with_id(Vm { name: self.public_name(&vm.name).into(), location: here(platform), ..vm }, id)
    }

    pub fn summary_outward(&self, vm: &Summary, id: &str, platform: &str) -> Summary {
        let cluster = Named { id: vm.cluster.id.clone(), name: self.public(Kind::Cluster, &vm.cluster.name).into() };
        Summary {
            id: id.into(),
            name: self.public_name(&vm.name).into(),
            cluster,
            location: here(platform),
            ..vm.clone()
        }
    }
}

fn here(platform: &str) -> Option<Location> {
    Some(Location { zone: String::new(), platform: platform.into(), unmanaged: false })
}

fn references(vm: &mut Vm) -> impl Iterator<Item = (Kind, &mut Named)> {
    let networks = vm.nics.iter_mut().flat_map(|nic| &mut nic.profile).map(|it| (Kind::Network, it));
    let storage = vm.disks.iter_mut().flat_map(|have| &mut have.disk.storage).map(|it| (Kind::Storage, it));
    let template = vm.template.iter_mut().map(|it| (Kind::Template, it));
    template.chain([(Kind::Cluster, &mut vm.cluster)]).chain(networks).chain(storage)
}

/// The marks of its own disks follow, since they decide which disks go with it.
fn with_id(mut vm: Vm, id: &str) -> Vm {
    for have in &mut vm.disks {
        match &mut have.disk.mark {
            Some(DiskMark::MadeFor(owner)) if *owner == vm.id => id.clone_into(owner),
            // The new id may happen to be that of the disk's real owner.
            Some(DiskMark::MadeFor(owner)) if owner == id => owner.clone_from(&vm.id),
            _ => {}
        }
    }
    Vm { id: id.into(), ..vm }
}
