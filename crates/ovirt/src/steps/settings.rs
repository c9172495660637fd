//! Writes a VM's own settings without losing what is staged.
//!
//! Invariant: a write says again whatever it would discard, and is refused if no request can say that. Every write goes
//! to the next run, which also applies at once whatever needs no boot. Only hot plugging and the CD need a plain `PUT`.

use std::time::Duration;

use glebe_core::text::quoted_list;
use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{Action, DiskBus, Firmware, Hardware, Labels, Mark, NewVm, Vm, VmMark, is_windows};
use serde_json::json;

use super::Work;
use super::pinning::placement_policy;
use crate::api::operations::{self as api, UpdateVmQuery};
use crate::api::types as wire;
use crate::api::wire::{Operation, Safe};
use crate::convert::{self, link, patch_hardware};
use crate::next_run::{self, NextRun, Update, Views};
use crate::systems::{lacks_q35, lacks_virtio_scsi};
use crate::{Ovirt, RULES, first_boot};

/// How long the engine may take, after a stop, to make the staged settings the VM's own.
const HANDOVER_LIMIT: Duration = Duration::from_secs(30);
const RESTAGING_LIMIT: Duration = Duration::from_secs(120);

pub(super) const NEXT_RUN: UpdateVmQuery = UpdateVmQuery { next_run: Some(true) };

impl Ovirt {
    /// The settings of a new VM, all in the request that makes it. What it inherits is left out.
    pub(super) async fn creation_settings(&self, run: &Run, new: &NewVm<'_>) -> Result<wire::Vm> {
        let (spec, template) = (new.spec, new.template);
        let os_type = spec.os_type.as_deref().or(template.os_type.as_deref());
        let demands = self.system_demands(run, os_type, new.cluster_id).await?;
        let from =
            Hardware { firmware: template.hardware.firmware.or(demands.default_firmware), ..template.hardware.clone() };
        let to = new.hardware.over(&demands.inherited(spec, template));
        let mut body = wire::Vm {
            description: spec.description.clone(),
            comment: Some(VmMark::join_owned(
                Some(&new.mark),
                run.owner(),
                spec.comment.as_deref().unwrap_or_default(),
            )),
            high_availability: spec.high_availability.map(|on| wire::Switch { enabled: Some(on) }),
            placement_policy: self.pinning_by_name(run, new).await?,
            ..wire::Vm::default()
        };
        patch_hardware(&mut body, &from, &to, &wire::Vm::default());
        if to.firmware == Some(Firmware::Bios) && from.firmware != to.firmware {
            let request = api::get_template(&template.template.id, api::GetTemplateQuery::default());
            // Only an update can choose the video device, so the firmware waits for the step that writes both.
            if convert::video_needs_uefi(&self.client.read(run, request).await?.display) {
                body.bios = None;
            }
        }
        patch_system(&mut body, template.os_type.as_deref(), spec.os_type.as_deref());
        if os_type.is_some_and(lacks_q35) {
            body.bios = old_chipset();
        }
        if os_type.is_some_and(lacks_virtio_scsi) {
            body.virtio_scsi = Some(wire::Switch { enabled: Some(false) });
        }
        // A thin copy of `Blank` inherits no devices.
        body.tpm_enabled = to.tpm.filter(|&has_one| has_one).or(body.tpm_enabled);
        // Given the memory, the engine derives the bounds that are left out rather than inherit them.
        body.memory = new.hardware.memory.map(|size| size.0);
        let roomy = new.hardware.memory.map(|memory| demands.roomy(memory, RULES.memory_headroom));
        let policy = wire::MemoryPolicy {
            max: new.hardware.maximum_memory.or(roomy.filter(|_| demands.most_memory.is_some())).map(|size| size.0),
            guaranteed: new.hardware.guaranteed_memory.map(|size| size.0),
            ballooning: None,
        };
        body.memory_policy = Some(policy).filter(|policy| *policy != wire::MemoryPolicy::default());
        Ok(body)
    }

    async fn pinning_by_name(&self, run: &Run, new: &NewVm<'_>) -> Result<Option<wire::PlacementPolicy>> {
        let Some(names) = new.spec.pinned_hosts.as_ref().filter(|names| !names.is_empty()) else { return Ok(None) };
        let hosts = self.host_list(run).await?;
        let chosen = hosts.iter().filter(|host| host.cluster_id == new.cluster_id && names.contains(&host.named.name));
        Ok(Some(placement_policy(&chosen.map(|host| host.named.id.clone()).collect::<Vec<_>>())))
    }

    pub(crate) async fn relabel(&self, run: &Run, vm: &Vm, labels: &Labels) -> Result<()> {
        let comment = (labels.comment.is_some() || labels.mark.is_some()).then(|| {
            let mark = labels.mark.as_ref().unwrap_or(&vm.mark);
            VmMark::join_owned(mark.as_ref(), vm.owner, labels.comment.as_ref().unwrap_or(&vm.comment))
        });
        let patch = wire::Vm {
            name: labels.name.clone(),
            description: labels.description.clone(),
            comment,
            high_availability: labels.high_availability.map(|on| wire::Switch { enabled: Some(on) }),
            delete_protected: labels.delete_protected,
            ..wire::Vm::default()
        };
        self.stage_observed(run, vm, &patch).await
    }

    pub(crate) async fn change_cluster(&self, run: &Run, vm: &Vm, cluster_id: &str) -> Result<()> {
        self.stage_observed(run, vm, &wire::Vm { cluster: link(cluster_id), ..wire::Vm::default() }).await
    }

    /// Writes `patch` to the next run, and keeps the rest of that.
    pub(super) async fn stage(&self, run: &Run, id: &str, patch: &wire::Vm) -> Result<()> {
        if *patch == wire::Vm::default() {
            return Ok(());
        }
        self.stage_over(run, id, self.views(run, id).await?.next_run.as_ref(), patch).await
    }

    /// The same without another look, where nobody is likely to have staged anything since the last.
    pub(super) async fn stage_observed(&self, run: &Run, vm: &Vm, patch: &wire::Vm) -> Result<()> {
        if vm.staged.is_none() && (!vm.status.has_guest() || vm.is_unfinished()) {
            return self.stage_over(run, &vm.id, None, patch).await;
        }
        self.stage(run, &vm.id, patch).await
    }

    async fn stage_over(&self, run: &Run, id: &str, next_run: Option<&NextRun>, patch: &wire::Vm) -> Result<()> {
        if *patch != wire::Vm::default() {
            self.client.write(run, update(id, NEXT_RUN, &keeping(next_run, Update::NextRun, patch)?)).await?;
        }
        Ok(())
    }

    /// Why the engine would refuse a write to the settings, or what it would discard.
    pub(crate) async fn objection_to_settings(&self, run: &Run, vm: &Vm, action: &Action) -> Result<Option<String>> {
        let update = match action {
            Action::SetHardware { next, os_type: Some(name), .. }
                if lacks_q35(name)
                    && vm.missing_buses.contains(&DiskBus::Ide)
                    && next.firmware == vm.hardware.firmware =>
            {
                return Ok(Some(format!("`{name}` does not run on its Q35 chipset. Change that in the portal first.")));
            }
            Action::SetHardware { os_type: Some(name), .. }
                if lacks_virtio_scsi(name) && !self.lacks_controller(run, vm, Some(DiskBus::VirtioScsi)).await? =>
            {
                return Ok(Some(format!(
                    "`{name}` has no driver for its VirtIO-SCSI controller. Remove that in the portal first."
                )));
            }
            Action::SetHardware { now, .. } if vm.status.has_guest() && *now != vm.hardware => {
                if let Some(reason) = self.objection_to_plugging(run, vm, now).await? {
                    return Ok(Some(reason));
                }
                Update::Plain
            }
            Action::ChangeMedium(_) if vm.status.has_guest() => Update::Plain,
            Action::Relabel(_) | Action::SetHardware { .. } | Action::Pin(_) => Update::NextRun,
            _ => return Ok(None),
        };
        if vm.staged.is_none() || !vm.status.has_guest() {
            return Ok(None);
        }
        Ok(objection(&self.obstacles(run, &vm.id, update).await?).map(|reason| format!("It {reason}. {APPLY_FIRST}")))
    }

    pub(crate) async fn set_hardware(
        &self,
        run: &Run,
        vm: &Vm,
        now: &Hardware,
        next: &Hardware,
        os_type: Option<&str>,
    ) -> Result<()> {
        let before = self.views(run, &vm.id).await?;
        let (old, stored) = (&vm.hardware, vm.next_hardware());
        let finish = async |run: &Run, views: &Views, from: &Hardware| {
            let mut patch = wire::Vm::default();
            patch_hardware(&mut patch, from, next, &views.running);
            patch_system(&mut patch, vm.os_type.as_deref(), os_type);
            if patch.bios.is_some() && os_type.or(vm.os_type.as_deref()).is_some_and(lacks_q35) {
                patch.bios = old_chipset();
            }
            self.stage_over(run, &vm.id, views.next_run.as_ref(), &patch).await
        };
        if !vm.status.has_guest() || now == old {
            return finish(run, &before, stored).await;
        }
        let mut patch = wire::Vm::default();
        patch_hardware(&mut patch, old, &with_staged_settings(now, stored, next), &before.running);
        let patch = keeping(before.next_run.as_ref(), Update::Plain, &patch)?;
        self.unstage_memory(run, vm, &before).await?;
        let receipt = self.client.write(run, update(&vm.id, UpdateVmQuery::default(), &patch)).await?;

        // Some staged settings may be missing until the last write, so Ctrl-C has to wait for that.
        let run = &run.shielded(RESTAGING_LIMIT);
        let after = self.views(run, &vm.id).await?;
        // A hot plug that fails is answered with 200 too.
        let reached = Hardware { tpm: now.tpm, ..convert::hardware(&after.running)? };
        let left_staged = after.next_run.as_ref().map_or(&reached, |next_run| &next_run.hardware);
        let Some((_, missing)) = reached.differences(now).next() else { return finish(run, &after, left_staged).await };
        self.stage_hardware(run, vm, &after, left_staged, stored).await?;
        Err(self
            .explain(run, &Work::of(receipt), &format!("the engine did not change {missing} in the running guest"))
            .await)
    }

    /// The engine refuses any plain update while another memory size is staged.
    async fn unstage_memory(&self, run: &Run, vm: &Vm, views: &Views) -> Result<()> {
        let (old, stored) = (&vm.hardware, vm.next_hardware());
        if stored.memory == old.memory {
            return Ok(());
        }
        let unstaged = Hardware {
            memory: old.memory,
            maximum_memory: stored.maximum_memory.max(old.memory),
            guaranteed_memory: stored.guaranteed_memory.min(old.memory),
            ..stored.clone()
        };
        self.stage_hardware(run, vm, views, stored, &unstaged).await
    }

    /// Makes a `write` that the engine takes for a plain update, and stages again what that discards.
    pub(super) async fn keeping_staged(
        &self,
        run: &Run,
        vm: &Vm,
        write: impl AsyncFnOnce(&Run) -> Result<()>,
    ) -> Result<()> {
        if !vm.status.has_guest() {
            return write(run).await;
        }
        let before = self.views(run, &vm.id).await?;
        let Some(next_run) = &before.next_run else { return write(run).await };
        let mut patch = wire::Vm::default();
        patch_hardware(&mut patch, &convert::hardware(&before.running)?, &next_run.hardware, &before.running);
        let patch = keeping(Some(next_run), Update::Plain, &patch)?;
        let run = &run.shielded(RESTAGING_LIMIT);
        self.unstage_memory(run, vm, &before).await?;
        let written = write(run).await;
        written.and(self.stage_over(run, &vm.id, None, &patch).await)
    }

    async fn stage_hardware(&self, run: &Run, vm: &Vm, views: &Views, from: &Hardware, to: &Hardware) -> Result<()> {
        let mut patch = wire::Vm::default();
        patch_hardware(&mut patch, from, to, &views.running);
        self.stage_over(run, &vm.id, views.next_run.as_ref(), &patch).await
    }

    /// Waits for `stop`, and puts back the settings that the engine forgets as it applies the staged ones. Only now
    /// can the disc of the first boot lose its secrets.
    pub(crate) async fn keeping_over_stop(
        &self,
        run: &Run,
        vm: &Vm,
        stop: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let before = self.running_view(run, &vm.id).await?;
        let lost =
            |after: &wire::Vm| vm.staged.as_ref().map(|_| next_run::forgotten(&before, after)).unwrap_or_default();
        let at_stake = vm.staged.as_ref().filter(|_| !vm.lost_by_staging.is_empty()).map(|_| {
            let shares = before
                .cpu_shares
                .as_ref()
                .map(|shares| format!(" Its CPU shares are {}.", shares.to_string().trim_matches('"')));
            format!(
                "Once the VM is down, set its {} again in the portal.{}",
                quoted_list(&vm.lost_by_staging),
                shares.unwrap_or_default()
            )
        });
        let advise = |error: Error| {
            let hint = error.hint().into_iter().chain(at_stake.as_deref()).collect::<Vec<_>>().join(" ");
            if hint.is_empty() { error } else { error.with_hint(hint) }
        };
        stop.await.map_err(advise)?;

        let run = &run.shielded(RESTAGING_LIMIT);
        let seed = first_boot::later_seed(&before)
            .filter(|seed| vm.staged.is_some() || before.payloads.as_ref() != Some(seed));
        let patch = if at_stake.is_some() { lost(&wire::Vm::default()) } else { wire::Vm::default() };
        let patch = wire::Vm { payloads: seed.or(patch.payloads.clone()), ..patch };
        if patch == wire::Vm::default() {
            return Ok(());
        }
        // The engine clears its flag first and writes the settings afterwards, under a lock that this has to wait for.
        self.stage_over(run, &vm.id, None, &patch).await.map_err(advise)?;
        if at_stake.is_some() && lost(&self.running_view(run, &vm.id).await?) != wire::Vm::default() {
            return Err(advise(Error::failed("the VM is down, but the engine did not take its settings back")));
        }
        Ok(())
    }

    /// Just after a stop the engine applies what was staged, and that would overwrite a change made before it.
    pub(crate) async fn await_staged_settings(&self, run: &Run, id: &str) -> Result<()> {
        let run = &run.with_limit(HANDOVER_LIMIT);
        let applied = wait(run, "the staged settings to be applied", || async {
            Ok(Poll::when(self.running_view(run, id).await?.next_run_configuration_exists != Some(true)))
        });
        match applied.await {
            // The flag has other causes too, which no waiting ends.
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(()),
            other => other,
        }
    }
}

/// What is said again may hold a script with secrets.
fn update(id: &str, query: UpdateVmQuery, patch: &wire::Vm) -> Operation<wire::Vm, Safe> {
    let script = patch.initialization.iter().filter_map(|told| told.custom_script.clone());
    api::update_vm(id, query, patch).concealing(script.map(Into::into).collect())
}

const APPLY_FIRST: &str = "Apply what is staged first, with `glebe vm shutdown` and `glebe vm start`.";

fn objection(obstacles: &[String]) -> Option<String> {
    (!obstacles.is_empty()).then(|| {
        format!("would discard the {} of the next boot, which no request can stage again", quoted_list(obstacles))
    })
}

/// `patch` with what must be said again.
fn keeping(next_run: Option<&NextRun>, update: Update, patch: &wire::Vm) -> Result<wire::Vm> {
    let Some(next_run) = next_run else { return Ok(patch.clone()) };
    match objection(&next_run.obstacles(update)) {
        Some(reason) => Err(Error::refused(format!("the write {reason}")).with_hint(APPLY_FIRST)),
        None => Ok(next_run.kept_in(update, patch)),
    }
}

/// Windows has its own names for time zones, and the engine refuses one of the other kind.
fn patch_system(patch: &mut wire::Vm, from: Option<&str>, to: Option<&str>) {
    let Some(name) = to else { return };
    patch.os.get_or_insert_default().r#type = Some(name.into());
    if is_windows(name) != from.is_some_and(is_windows) {
        patch.time_zone = Some(json!({ "name": if is_windows(name) { "GMT Standard Time" } else { "Etc/GMT" } }));
    }
}

fn old_chipset() -> Option<wire::Bios> {
    Some(wire::Bios { r#type: Some("i440fx_sea_bios".into()), boot_menu: None })
}

/// `now`, with the staged settings that a plain `PUT` would stage rather than plug. Firmware and TPM are valid only as
/// they were staged together, and the others are left out once they are no longer wanted.
fn with_staged_settings(now: &Hardware, stored: &Hardware, next: &Hardware) -> Hardware {
    fn kept<T: PartialEq + Clone>(now: &T, stored: &T, next: &T) -> T {
        if stored == next { next.clone() } else { now.clone() }
    }
    Hardware {
        cores: kept(&now.cores, &stored.cores, &next.cores),
        threads: kept(&now.threads, &stored.threads, &next.threads),
        maximum_memory: kept(&now.maximum_memory, &stored.maximum_memory, &next.maximum_memory).max(now.memory),
        boot_order: kept(&now.boot_order, &stored.boot_order, &next.boot_order),
        firmware: stored.firmware,
        tpm: stored.tpm,
        ..now.clone()
    }
}
