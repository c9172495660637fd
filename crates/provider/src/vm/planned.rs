//! Builds the values that a plan shows. They rest on the prior state and the configuration alone, because the client
//! plans again during apply and demands the same.

use glebe_core::Impact;
use glebe_tfplugin::{Attr, Block};
use glebe_vm::plan::{Plan, announce_creation};
use glebe_vm::{Action, Argument, DiskKey, DiskOwnership, Nic, Rules, Vm};

use super::config::{Desired, MEMORY};
use super::model::{DiskBlock, NicBlock, PortBlock, VmModel};
use super::state::{disk_block, disk_names, nic_block};
use crate::changes::Changes;
use crate::values::{inherit, leave_open, parse_mac, parse_size, plan_reference, reorder, respell};

/// The plan for a new VM: whatever the configuration does not say is unknown.
pub(super) fn creation(mut model: VmModel, desired: &Desired, replaces: bool) -> VmModel {
    model.clone = model.clone.or(true.into());
    guard_by_default(&mut model);
    model.complete(None);
    model.disk_attachment.known_mut().into_iter().flatten().for_each(|block| plan_disk(block, None));
    model.nic.known_mut().into_iter().flatten().for_each(|block| plan_nic(block, None, |_| true));
    let is_announced = |argument: &Argument| {
        matches!(argument, Argument::Name | Argument::Template | Argument::Disk | Argument::Nic | Argument::Power)
    };
    let is_certain = !desired.unknown.iter().any(is_announced);
    model.planned_changes = Changes::of_creation(is_certain.then(|| announce_creation(&desired.spec)), replaces);
    model
}

fn guard_by_default(model: &mut VmModel) {
    model.delete_protected = model.delete_protected.or(true.into());
    model.reboot_protected = model.reboot_protected.or(true.into());
}

/// What the plan for an existing VM rests on.
pub(super) struct Update<'a> {
    pub rules: &'a Rules,
    pub prior: &'a VmModel,
    pub vm: &'a Vm,
    pub imported: bool,
    pub desired: &'a Desired,
    pub plan: &'a Plan,
    /// The lists of changes that are not known yet.
    pub uncertain: &'a [Impact],
}

impl Update<'_> {
    pub(super) fn planned(&self, mut model: VmModel) -> VmModel {
        let prior = self.prior;
        guard_by_default(&mut model);
        self.plan_origin(&mut model);
        (model.cluster, model.cluster_id) =
            plan_reference((model.cluster, model.cluster_id), (&prior.cluster, &prior.cluster_id));
        model.hugepages = respell(model.hugepages, &prior.hugepages, super::tuning::parse_hugepages);
        model.memory = respell(model.memory, &prior.memory, parse_size);
        model.maximum_memory = respell(model.maximum_memory, &prior.maximum_memory, parse_size);
        model.guaranteed_memory = respell(model.guaranteed_memory, &prior.guaranteed_memory, parse_size);
        model.tags = reorder(model.tags, &prior.tags);
        model.pinned_hosts = reorder(model.pinned_hosts, &prior.pinned_hosts);
        let is_inserted = |cdrom: &Attr<String>| {
            self.vm.cdrom.as_ref().zip(cdrom.known()).is_some_and(|(have, text)| have.answers_to(text))
        };
        if is_inserted(&model.cdrom) && is_inserted(&prior.cdrom) {
            model.cdrom = prior.cdrom.clone();
        }
        self.plan_devices(&mut model);
        self.open_what_may_change(&mut model);
        model.complete(Some(prior));
        model.planned_changes = Changes::new(&self.plan.changes().cloned().collect::<Vec<_>>(), self.uncertain);
        model
    }

    /// An imported VM was not made from this configuration, so what that says about its origin is no change.
    fn plan_origin(&self, model: &mut VmModel) {
        let prior = self.prior;
        if self.imported && prior.template.is_known() && prior.template_id.is_known() {
            for attr in [&mut model.template, &mut model.template_id].into_iter().filter(|attr| attr.is_known()) {
                *attr = Attr::Null;
            }
            if model.clone.is_known() {
                model.clone = Attr::Null;
            }
        }
        inherit!(model, prior, [template, template_id, clone]);
    }

    fn does(&self, is_it: impl Fn(&Action) -> bool) -> bool {
        self.plan.steps.iter().any(|step| is_it(&step.action))
    }

    /// Anything else keeps its prior value, so that what depends on the VM is not disturbed without cause.
    fn open_what_may_change(&self, model: &mut VmModel) {
        let is_unknown = |argument| self.desired.unknown.contains(&argument);
        let may_change = |argument| {
            MEMORY.into_iter().any(is_unknown) || self.plan.changes().any(|change| change.subject.argument == argument)
        };
        if may_change(Argument::MaximumMemory) {
            leave_open!(model, [maximum_memory]);
        }
        if may_change(Argument::GuaranteedMemory) {
            leave_open!(model, [guaranteed_memory]);
        }
        if is_unknown(Argument::OsType) || self.plan.changes().any(|change| change.subject.argument == Argument::Tpm) {
            leave_open!(model, [tpm]);
        }
        if is_unknown(Argument::Cluster) || self.does(|action| matches!(action, Action::ChangeCluster(_))) {
            leave_open!(model, [pinned_hosts]);
        }
        let power_may_change = self.does(|action| matches!(action, Action::Start | Action::Shutdown(_)))
            || is_unknown(Argument::Power)
            || (self.desired.spec.may_reboot && self.uncertain.contains(&Impact::Disruptive));
        if power_may_change {
            leave_open!(model, [power, status, host, ip_addresses]);
        }
        let stages = self.vm.staged.is_some() && self.does(|action| matches!(action, Action::SetHardware { .. }))
            || self.plan.changes().any(|change| change.impact == Impact::Staged);
        if power_may_change || stages || self.uncertain.contains(&Impact::Staged) {
            leave_open!(model, [reboot_required, pending_changes]);
        }
    }

    fn plan_devices(&self, model: &mut VmModel) {
        let (prior, vm) = (self.prior, self.vm);
        let ownership = DiskOwnership { declared: model.declared_disks(), ..prior.ownership() };
        // The client takes a prior spelling in place of a configured one only from the block at the same position.
        for (index, block) in model.disk_attachment.known_mut().into_iter().flatten().enumerate() {
            let beside = prior.disk_attachment.items().get(index).cloned().unwrap_or_default();
            block.size = respell(block.size.clone(), &beside.size, parse_size);
            let present = block.find(vm).map(|have| {
                let was = prior.disk_attachment.items().iter().find(|was| was.id.known() == Some(&have.disk.id));
                was.cloned().unwrap_or_else(|| disk_block(self.rules, block, have))
            });
            plan_disk(block, present.as_ref());
        }
        for (index, block) in model.nic.known_mut().into_iter().flatten().enumerate() {
            let beside = prior.nic.items().get(index).cloned().unwrap_or_default();
            block.mac = respell(block.mac.clone(), &beside.mac, parse_mac);
            if let Some((port, beside)) = block.sdn_port.known_mut().zip(beside.sdn_port.known()) {
                port.respell(beside);
            }
            let was = prior.nic.items().iter().find(|was| was.name == block.name).unwrap_or(block);
            let present = block
                .find(vm)
                .map(|have| NicBlock { sdn_port: present_port(block, was, have), ..nic_block(was, have) });
            let name = block.name.known().cloned().unwrap_or_default();
            let may_change = |argument: Argument| {
                let subjects = [argument.of(&name), Argument::NicProfile.of(&name)];
                self.desired.unknown.contains(&argument)
                    || self.plan.changes().any(|change| subjects.contains(&change.subject))
            };
            plan_nic(block, present.as_ref(), may_change);
        }

        if self.desired.unknown.contains(&Argument::Disk) {
            return leave_open!(model, [deleted_on_destroy, foreign_disks]);
        }
        let removed = &self.desired.spec.removed_disks;
        let stays = |have: &&glebe_vm::AttachedDisk| !removed.iter().any(|removal| removal.id == have.disk.id);
        model.foreign_disks = disk_names(ownership.foreign(vm).into_iter().filter(stays));
        // A disk that is shared belongs to no one VM.
        let changes_sharing = self.desired.unknown.contains(&Argument::DiskShareable)
            || self.plan.changes().any(|change| change.subject.argument == Argument::DiskShareable);
        model.deleted_on_destroy = if changes_sharing
            || ownership.declared.iter().any(|key| matches!(key, DiskKey::Create(_)) && key.find(vm).is_empty())
        {
            Attr::Unknown
        } else {
            disk_names(ownership.owned(vm).into_iter().filter(stays))
        };
    }
}

/// Fills in a configured block from the `present` disk, or with unknowns if there is none yet.
fn plan_disk(block: &mut DiskBlock, present: Option<&DiskBlock>) {
    let declared_by = match block.alias {
        Attr::Null => "id".into(),
        Attr::Known(_) => "alias".into(),
        Attr::Unknown => Attr::Unknown,
    };
    block.declared_by = block.declared_by.clone().or(declared_by);
    block.create = block.create.or(false.into());
    block.delete_on_remove = block.delete_on_remove.or(false.into());
    if let Some(present) = present {
        let configured = (block.storage_domain.clone(), block.storage_domain_id.clone());
        (block.storage_domain, block.storage_domain_id) =
            plan_reference(configured, (&present.storage_domain, &present.storage_domain_id));
    }
    block.complete(present);
}

/// The port as the state would show it under the configured block. A list that is left out keeps its prior order.
fn present_port(block: &NicBlock, was: &NicBlock, have: &Nic) -> Attr<PortBlock> {
    let Some(configured) = block.sdn_port.known() else { return Attr::Null };
    let mut present = configured.observed(have.port.as_ref());
    was.sdn_port.known().inspect(|was| present.respell(was));
    present.into()
}

fn plan_nic(block: &mut NicBlock, present: Option<&NicBlock>, may_change: impl Fn(Argument) -> bool) {
    if let Some(port) = block.sdn_port.known_mut() {
        port.plan(present.and_then(|present| present.sdn_port.known()), may_change);
    }
    if let Some(present) = present {
        let configured = (block.vnic_profile.clone(), block.vnic_profile_id.clone());
        (block.vnic_profile, block.vnic_profile_id) =
            plan_reference(configured, (&present.vnic_profile, &present.vnic_profile_id));
    }
    block.complete(present);
}

/// `config` with its blocks in the order of `prior`, if the client would take the prior blocks in their place.
///
/// It does so only where the prior block at each position has a value for whatever is configured there.
pub(super) fn in_prior_order(config: &VmModel, prior: &VmModel) -> Option<VmModel> {
    fn sorted<B: Clone, K: PartialEq>(
        new: &Attr<Vec<B>>,
        old: &[B],
        key: impl Fn(&B) -> K,
        is_full: impl Fn(&B) -> bool,
    ) -> Option<Attr<Vec<B>>> {
        let new = new.known().filter(|new| new.len() == old.len())?;
        let can_stand_in = new.iter().zip(old).all(|(new, old)| key(new) == key(old) || is_full(old));
        let paired = old.iter().map(|old| new.iter().find(|new| key(new) == key(old)).cloned());
        paired.collect::<Option<Vec<B>>>().filter(|_| can_stand_in).map(Attr::Known)
    }
    let disk_key = |block: &DiskBlock| -> Option<DiskKey> { block.key() };
    let full_disk = |block: &DiskBlock| {
        [&block.id, &block.size, &block.storage_domain, &block.interface].iter().all(|attr| attr.is_known())
    };
    let full_nic =
        |block: &NicBlock| [&block.vnic_profile, &block.interface, &block.mac].iter().all(|attr| attr.is_known());
    // Nor can one block stand in for another that has other blocks or plain arguments in it.
    let names = |model: &VmModel| model.nic.items().iter().map(|block| block.name.clone()).collect::<Vec<_>>();
    if names(config) != names(prior) && config.nic.items().iter().any(|block| !block.sdn_port.is_null()) {
        return None;
    }
    let disk_attachment = sorted(&config.disk_attachment, prior.disk_attachment.items(), disk_key, full_disk)?;
    let nic = sorted(&config.nic, prior.nic.items(), |block| block.name.clone(), full_nic)?;
    (disk_attachment != config.disk_attachment || nic != config.nic).then(|| VmModel {
        disk_attachment,
        nic,
        ..config.clone()
    })
}
