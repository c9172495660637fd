//! Chooses between a name and an id, and asks the planner which values a configuration may hold.

use std::collections::{BTreeMap, BTreeSet};

use glebe_vm::catalog::{Cluster, Entry, StorageDomain, Template, VnicProfile, newest_versions};
use glebe_vm::plan::{Bindings, plan};
use glebe_vm::{Argument, Named, Needs, Rules, Vm, VmSpec};

use super::hcl::Body;

/// The template that stands for none.
const BLANK: &str = "00000000-0000-0000-0000-000000000000";

/// What a site has besides its VMs.
pub struct Surroundings<'a> {
    pub rules: &'a Rules,
    /// In a zone, the rules of each VM's own platform, by the VM's id.
    pub own_rules: BTreeMap<String, &'a Rules>,
    pub clusters: Vec<Cluster>,
    pub templates: Vec<Template>,
    pub storage_domains: Vec<StorageDomain>,
    pub profiles: Vec<VnicProfile>,
    /// The aliases that several CD images have.
    pub ambiguous_media: BTreeSet<String>,
}

impl Surroundings<'_> {
    pub(super) fn rules_of(&self, vm: &Vm) -> &Rules {
        self.own_rules.get(&vm.id).unwrap_or(&self.rules)
    }

    /// Whether the planner takes `spec`. A platform may hold values that it would not take from Glebe.
    pub(super) fn accepts(&self, vm: &Vm, spec: &VmSpec) -> bool {
        plan(self.rules_of(vm), vm, spec, &Bindings::default()).is_ok()
    }

    pub(super) fn set_cluster(&self, body: &mut Body, vm: &Vm) {
        if self.rules_of(vm).needs(Argument::Cluster) != Needs::Never || self.clusters.len() > 1 {
            refer(body, ["cluster", "cluster_id"], &vm.cluster, self.clusters.iter());
        }
    }

    /// Says nothing of a template that is gone or blank, since no VM like this one could be made from it.
    pub(super) fn set_template(&self, body: &mut Body, vm: &Vm) {
        let Some(template) = vm.template.as_ref().filter(|it| it.id != BLANK && !is_nameless(it)) else { return };
        let namesakes: Vec<_> = self.templates.iter().filter(|it| it.named.name == template.name).cloned().collect();
        let families = newest_versions(&namesakes);
        let near = families.iter().filter(|it| self.is_near(vm, it.data_center.as_ref()));
        refer(body, ["template", "template_id"], template, near);
    }

    pub(super) fn set_storage(&self, body: &mut Body, storage: &[Named]) {
        if let Some(domain) = storage.first() {
            refer(body, ["storage_domain", "storage_domain_id"], domain, self.storage_domains.iter());
        }
    }

    pub(super) fn set_profile(&self, body: &mut Body, vm: &Vm, profile: &Named) {
        let near = self.profiles.iter().filter(|it| self.is_near(vm, it.data_center.as_ref()));
        refer(body, ["vnic_profile", "vnic_profile_id"], profile, near);
    }

    /// Whether something in this data center could be what a name in the VM's block means.
    fn is_near(&self, vm: &Vm, data_center: Option<&Named>) -> bool {
        let home = self.clusters.iter().find(|cluster| cluster.named.id == vm.cluster.id);
        home.zip(data_center).is_none_or(|(home, data_center)| home.data_center.id == data_center.id)
    }
}

/// Whether the object is gone, or hidden from the account.
pub(super) fn is_nameless(object: &Named) -> bool {
    object.name == object.id
}

fn refer<'a, T: Entry + 'a>(
    body: &mut Body,
    [by_name, by_id]: [&'static str; 2],
    object: &Named,
    candidates: impl Iterator<Item = &'a T>,
) {
    let namesakes = candidates.filter(|it| it.named().name == object.name).count();
    if is_nameless(object) && namesakes == 0 {
        body.set(by_id, &object.id);
    } else if namesakes > 1 {
        body.comment(&format!("More than one {} is called `{}`.", T::KIND, object.name));
        body.set(by_id, &object.id);
    } else {
        body.set(by_name, &object.name);
    }
}
