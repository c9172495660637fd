//! Finds the devices whose blocks have left the configuration. Only the prior state knows that they had one.

use glebe_core::Impact;
use glebe_tfplugin::Attr;
use glebe_vm::{Argument, AttachedDisk, DiskKey, DiskRemoval, Vm};

use super::config::Desired;
use super::model::VmModel;

/// Adds to the intent what follows from the change of configuration, rather than from the new one alone.
///
/// A block with an unknown key may turn out to be one that seems removed. Such removals are left out, and their
/// impacts returned.
pub(super) fn complete(desired: &mut Desired, prior: &VmModel, config: &VmModel, vm: &Vm) -> Vec<Impact> {
    let mut at_stake = Vec::new();
    let spec = &mut desired.spec;
    if !vm.is_unfinished() && spec.delete_protected.as_ref() == prior.delete_protected.known() {
        spec.delete_protected = None;
    }

    spec.hardware.host_devices = super::tuning::with_foreign_devices(prior, config, vm);
    for want in &mut spec.disks {
        let was = prior.disk_attachment.items().iter().find(|block| block.key().as_ref() == Some(&want.key));
        want.last_id = was.and_then(|block| block.id.known().cloned());
    }

    let declared = config.declared_disks();
    let keys_are_known = config.disk_attachment.known().is_some_and(|blocks| blocks.len() == declared.len());
    let owned = prior.ownership().recorded;
    for block in prior.disk_attachment.items().iter().filter(|block| !matches!(block.key(), Some(DiskKey::Alias(_)))) {
        let is_declared = |have: &&AttachedDisk| {
            declared.iter().any(|key| key.find(vm).contains(have) || block.key().as_ref() == Some(key))
        };
        let Some(have) = block.find(vm).or_else(|| block.find_by_id(vm)).filter(|have| !is_declared(have)) else {
            continue;
        };
        let delete = block.delete_on_remove == Attr::Known(true) && owned.contains(&have.disk.id);
        if keys_are_known {
            spec.removed_disks.push(DiskRemoval { id: have.disk.id.clone(), delete });
        } else {
            at_stake.push(if delete { Impact::Destructive } else { Impact::Disruptive });
        }
    }

    let had_port = |name: &String, model: &VmModel| {
        model.nic.items().iter().any(|block| block.name.known() == Some(name) && !block.sdn_port.is_null())
    };
    for want in spec.nics.iter_mut().filter(|want| had_port(&want.name, prior) && !had_port(&want.name, config)) {
        want.port.address = Some(None);
    }

    // An unknown NIC name puts the disruptive list in doubt by itself.
    if !desired.unknown.contains(&Argument::Nic) {
        let names = prior.nic.items().iter().filter_map(|block| block.name.known());
        spec.removed_nics = names.filter(|&name| !spec.nics.iter().any(|nic| nic.name == *name)).cloned().collect();
    }
    at_stake
}
