//! Plans the birth of a VM. Once it exists, the ordinary planner completes it.

use super::{Bindings, Change, Plan, plan, reject_any};
use crate::catalog::Blueprint;
use crate::{
    Argument, AttachedDisk, DiskFormat, DiskKey, DiskSpec, Named, NewVm, Outcome, Power, Problem, Vm, VmMark, VmSpec,
};

/// A VM that already has the name which a new one wants.
#[derive(Clone, Debug)]
pub enum Namesake {
    /// An earlier try at the same VM, which creation will finish.
    Resumable(Vm),
    /// Any other. A name alone is no reason to adopt it.
    Other(Vm),
}

impl Namesake {
    /// The VM in question.
    pub fn vm(&self) -> &Vm {
        let (Self::Resumable(vm) | Self::Other(vm)) = self;
        vm
    }
}

/// What creating a VM does, from its spec alone.
pub fn announce_creation(spec: &VmSpec) -> Vec<Change> {
    let template = spec.template.as_ref().map(|template| format!(" from template `{template}`")).unwrap_or_default();
    let name = spec.name.as_deref().unwrap_or_default();
    let mut changes = vec![Change::live(Argument::Name, format!("create VM `{name}`{template}"))];
    changes.extend(spec.disks.iter().filter_map(|disk| match &disk.key {
        DiskKey::Create(alias) => Some(super::creating_disk(alias, disk.size?)),
        DiskKey::Id(id) => Some(super::attaching_disk(id)),
        DiskKey::Alias(_) => None,
    }));
    changes.extend(
        spec.nics.iter().map(|nic| Change::live(Argument::Nic.of(&nic.name), format!("set up NIC `{}`", nic.name))),
    );
    if spec.power != Some(Power::Stopped) {
        changes.push(Change::live(Argument::Power, "start the VM"));
    }
    changes
}

/// Plans the completion of a fresh copy of the template, to find every problem before the copy is made.
pub(crate) fn check_creation(
    rules: &crate::Rules,
    spec: &VmSpec,
    template: &Blueprint,
    bindings: &Bindings,
) -> Outcome<Plan> {
    let (plan, mut problems) = match plan(rules, &fresh_copy(spec, template, bindings), spec, bindings) {
        Ok(plan) => (plan, Vec::new()),
        Err(crate::Failure::Rejected(problems)) => (Plan::default(), problems),
        Err(other) => return Err(other),
    };
    let name = &template.template.name;
    if let Some(system) = spec.os_type.as_ref().or(template.os_type.as_ref()).filter(|name| !crate::is_windows(name))
        && spec.cloud_init.as_ref().is_some_and(|told| told.sysprep.is_some())
    {
        let message = format!("`sysprep` is for Windows, and its `os_type` is `{system}`");
        problems.push(Problem::new(Argument::Sysprep, message, "Set `os_type`, or use `cloud_init`."));
    }
    for AttachedDisk { disk, .. } in &template.disks {
        let Some(want) = declared(spec, &disk.alias) else { continue };
        let alias = &disk.alias;
        if matches!(want.key, DiskKey::Create(_)) {
            let message = format!("template `{name}` already has a disk `{alias}`");
            problems.push(Problem::new(
                Argument::DiskAlias.of(alias),
                message,
                "Remove `create`, or choose another alias.",
            ));
        }
        if let Some(storage) =
            want.storage.as_ref().filter(|to| spec.thin && !disk.storage.iter().any(|at| to.matches(at)))
        {
            let message =
                format!("a thin disk must be beside its template's, and `{storage}` has no copy of `{alias}`");
            problems.push(Problem::new(Argument::DiskStorage.of(alias), message, "Set `clone = true`."));
        }
    }
    reject_any(problems).map(|()| plan)
}

/// The request that makes the VM. Its disks are copied straight to where they belong.
pub(crate) fn new_vm<'a>(
    spec: &'a VmSpec,
    template: &'a Blueprint,
    cluster_id: &'a str,
    bindings: &'a Bindings,
) -> NewVm<'a> {
    let proposals = template.disks.iter().map(|have| {
        let alias = &have.disk.alias;
        (chosen_storage(spec, bindings, alias).cloned(), declared(spec, alias).and_then(|want| want.backup))
    });
    NewVm {
        name: spec.name.as_deref().unwrap_or_default(),
        mark: VmMark::Unfinished {
            template_id: template.template.id.clone(),
            inherited: template.disks.iter().map(|have| have.disk.alias.clone()).collect(),
            started: false,
        },
        cluster_id,
        template,
        thin: spec.thin,
        hardware: &spec.hardware,
        disks: proposals.collect(),
        spec,
        profiles: &bindings.profiles,
    }
}

fn declared<'a>(spec: &'a VmSpec, alias: &str) -> Option<&'a DiskSpec> {
    spec.disks.iter().find(|want| !matches!(want.key, DiskKey::Id(_)) && want.key.text() == alias)
}

fn chosen_storage<'a>(spec: &VmSpec, bindings: &'a Bindings, alias: &str) -> Option<&'a Named> {
    bindings.storage.get(declared(spec, alias)?.storage.as_ref()?)
}

fn fresh_copy(spec: &VmSpec, template: &Blueprint, bindings: &Bindings) -> Vm {
    let mut disks = template.disks.clone();
    for have in &mut disks {
        // The copy gets whichever format its backup setting needs.
        have.disk.format = Some(DiskFormat::Cow);
        if let Some(storage) = chosen_storage(spec, bindings, &have.disk.alias) {
            have.disk.storage = vec![storage.clone()];
        }
    }
    Vm {
        name: spec.name.clone().unwrap_or_default(),
        cluster: bindings.cluster.clone().unwrap_or_default(),
        template: Some(template.template.clone()),
        missing_buses: template.missing_buses.clone(),
        disks,
        nics: template.nics.clone(),
        os_type: template.os_type.clone(),
        ..Vm::blank(bindings.demands.inherited(spec, template))
    }
}
