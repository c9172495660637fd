//! Translates between the names and ids that callers use and those of a site. It is pure.

use glebe_vm::{DiskMark, Location, Named, Reference, Summary, Vm, VmSpec};

use crate::api::DEFAULT_PROJECT;
use crate::settings::{Kind, Mapping};

/// For the VMs of one project.
#[derive(Clone, Copy)]
pub(super) struct NameMapping<'a> {
    pub mappings: &'a [Mapping],
    pub project: &'a str,
}

impl NameMapping<'_> {
    /// Two projects may each have a `web01`, and a site may not.
    pub fn local_name(&self, name: &str) -> String {
        if self.project == DEFAULT_PROJECT { name.into() } else { format!("{name}.{}", self.project) }
    }

    pub fn public_name<'n>(&self, local: &'n str) -> &'n str {
        let bare = local.strip_suffix(self.project).and_then(|rest| rest.strip_suffix('.'));
        bare.filter(|_| self.project != DEFAULT_PROJECT).unwrap_or(local)
    }

    pub fn public<'n>(&'n self, kind: Kind, local: &'n str) -> &'n str {
        self.mappings.iter().find(|it| it.kind == kind && it.local == local).map_or(local, |it| &it.public)
    }

    fn localise(&self, kind: Kind, name: &mut String) {
        if let Some(mapping) = self.mappings.iter().find(|it| it.kind == kind && it.public == *name) {
            name.clone_from(&mapping.local);
        }
    }

    /// `spec` as a site takes it.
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
        with_id(Vm { name: self.local_name(&vm.name), location: None, ..vm }, local_id)
    }

    /// A site's VM as callers see it.
    pub fn vm_outward(&self, mut vm: Vm, id: &str, platform: &str) -> Vm {
        references(&mut vm).for_each(|(kind, named)| named.name = self.public(kind, &named.name).into());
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
    Some(Location { zone: String::new(), platform: platform.into() })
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
