//! What a user should know and `planned_changes` cannot say.

use glebe_core::text::quoted_list;
use glebe_tfplugin::{Context, Diagnostic, Path};
use glebe_vm::plan::{Plan, Step};
use glebe_vm::{Action, Argument, Converged, DiskOwnership, Vm, VmSpec};

use super::model::VmModel;
use crate::provider::Glebe;
use crate::report::AT_CREATION_ONLY;

pub(super) fn warn_of_late_edits(cx: &Context<Glebe>, prior: &VmModel, planned: &VmModel, vm: &Vm) {
    let once = |model: &VmModel| {
        model.ucloud.known().map(|block| (block.duration, block.key_pair_id.clone())).unwrap_or_default()
    };
    if once(planned) != once(prior) {
        let summary = format!("VM `{}` is unaffected by the new `duration` or `key_pair_id`", vm.name);
        cx.warn(Diagnostic::warning(summary, AT_CREATION_ONLY).at(Path::root("ucloud")));
    }
    let edits = [
        ("template", planned.template != prior.template),
        ("template_id", planned.template_id != prior.template_id),
        ("clone", planned.clone != prior.clone),
        (Argument::CloudInit.name(), planned.cloud_init != prior.cloud_init && !vm.awaits_first_start()),
        (Argument::Ignition.name(), planned.ignition != prior.ignition && !vm.awaits_first_start()),
        (Argument::Sysprep.name(), planned.sysprep != prior.sysprep && !vm.awaits_first_start()),
    ];
    for (name, _) in edits.into_iter().filter(|&(_, edited)| edited) {
        let summary = format!("The guest of VM `{}` is unaffected by the new `{name}`", vm.name);
        cx.warn(Diagnostic::warning(summary, AT_CREATION_ONLY).at(Path::root(name)));
    }
    if let Some(location) = vm.location.as_ref().filter(|_| planned.placement != prior.placement) {
        let summary = format!("VM `{}` stays in zone `{}` whatever the new `placement` says", vm.name, location.zone);
        let detail = "A placed VM never moves, and keeps the anti-affinity that it was made with. The new value is \
                      recorded in the state, and counts if the VM is replaced.";
        cx.warn(Diagnostic::warning(summary, detail));
    }
}

/// A destroy plan cannot carry `planned_changes`, so this says the same in words.
pub(super) fn warn_of_deletion(cx: &Context<Glebe>, vm: &Vm, ownership: &DiskOwnership) {
    cx.warn(Diagnostic::warning(format!("VM `{}` will be deleted", vm.name), loss(vm, ownership)));
}

/// What goes with a VM that is deleted, and what does not.
pub(super) fn loss(vm: &Vm, ownership: &DiskOwnership) -> String {
    let owned = ownership.owned(vm);
    let (deleted, kept): (Vec<_>, Vec<_>) = vm.disks.iter().partition(|have| owned.contains(have));
    let list = |disks: Vec<&glebe_vm::AttachedDisk>| {
        if disks.is_empty() { "none".into() } else { quoted_list(disks.iter().map(|have| &have.disk.alias)) }
    };
    let keeps_data = vm.keeps_firmware_data.is_some_and(|always| always || !kept.is_empty());
    let mut detail = format!("Disks deleted with it: {}.\nDisks detached and kept: {}.", list(deleted), list(kept));
    if vm.hardware.has_tpm() {
        detail += match keeps_data {
            true => "\nThe state of its TPM is kept on the host, under the VM's id.",
            false => "\nIts TPM is deleted too. A disk whose key is sealed in it then needs its recovery key.",
        };
    }
    if vm.hardware.has_uefi() {
        detail += if keeps_data {
            "\nIts UEFI variables are kept on the host."
        } else {
            "\nIts UEFI variables are deleted too."
        };
    }
    detail
}

pub(super) fn warn_of_missing_address(cx: &Context<Glebe>, converged: &Converged) {
    if converged.address_missing {
        let summary = format!("VM `{}` runs, but has reported no address in time", converged.vm.name);
        let detail = "Check that the guest has a network and runs its agent. A later refresh picks the address up.";
        cx.warn(Diagnostic::warning(summary, detail).at(Path::root("wait_for_ip")));
    }
}

/// Unlike a start, a hot plug cannot hold the guest back until the platform's reset of the address is undone.
pub(super) fn warn_of_hot_plugs(cx: &Context<Glebe>, vm: &Vm, spec: &VmSpec, plan: &Plan) {
    if !vm.status.has_guest() || plan.steps.iter().any(|step| matches!(step.action, Action::Shutdown(_))) {
        return;
    }
    for (index, want) in spec.nics.iter().enumerate().filter(|(_, want)| matches!(want.port.address, Some(Some(_)))) {
        let is_plugged = |step: &Step| match &step.action {
            Action::AddNic { name, .. } => *name == want.name,
            Action::PlugNic { id, plugged: true } => vm.nic(&want.name).is_some_and(|have| have.id == *id),
            _ => false,
        };
        if plan.steps.iter().any(is_plugged) {
            let summary = format!("NIC `{}` gets its fixed address only just after it is plugged", want.name);
            let detail = "The platform makes the address dynamic as it plugs the NIC, and Glebe puts it back with its \
                          next request. A guest that asks in between keeps the wrong one until it renews its lease.";
            cx.warn(Diagnostic::warning(summary, detail).at(Path::root("nic").index(index).attr("name")));
        }
    }
}
