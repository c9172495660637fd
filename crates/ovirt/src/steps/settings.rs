//! Writes a VM's own settings without losing what is staged.
//!
//! A plain `PUT` rebuilds the staged settings from the running ones, so even a new comment would discard them. Every
//! write therefore goes to the next run, which also applies at once whatever needs no boot. Only hot plugging needs a
//! plain `PUT`, and that one carries the staged settings along.

use std::time::Duration;

use glebe_core::{ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{Hardware, Labels, Mark, Vm, VmMark};
use serde_json::json;

use super::Work;
use crate::Ovirt;
use crate::api::operations::{self as api, GetVmQuery, UpdateVmQuery};
use crate::api::types as wire;
use crate::convert::{self, link, patch_hardware};

/// How long the engine may take, after a stop, to make the staged settings the VM's own.
const HANDOVER_LIMIT: Duration = Duration::from_secs(30);
const RESTAGING_LIMIT: Duration = Duration::from_secs(120);

pub(super) const NEXT_RUN: UpdateVmQuery = UpdateVmQuery { next_run: Some(true) };

impl Ovirt {
    pub(crate) async fn relabel(&self, run: &Run, vm: &Vm, labels: &Labels) -> Result<()> {
        let comment = (labels.comment.is_some() || labels.mark.is_some()).then(|| {
            let mark = labels.mark.as_ref().unwrap_or(&vm.mark);
            VmMark::join(mark.as_ref(), labels.comment.as_ref().unwrap_or(&vm.comment))
        });
        // Windows has its own names for time zones, and the engine refuses one of the other kind.
        let time_zone =
            labels.os_type.as_ref().filter(|name| vm.switches_windows(name)).map(|name| name.starts_with("win"));
        let patch = wire::Vm {
            time_zone: time_zone
                .map(|windows| json!({ "name": if windows { "GMT Standard Time" } else { "Etc/GMT" } })),
            name: labels.name.clone(),
            description: labels.description.clone(),
            comment,
            os: labels.os_type.clone().map(|name| wire::OperatingSystem { r#type: Some(name), ..Default::default() }),
            high_availability: labels.high_availability.map(|on| wire::Switch { enabled: Some(on) }),
            delete_protected: labels.delete_protected,
            ..wire::Vm::default()
        };
        self.stage(run, &vm.id, &patch).await
    }

    pub(crate) async fn change_cluster(&self, run: &Run, vm: &Vm, cluster_id: &str) -> Result<()> {
        self.stage(run, &vm.id, &wire::Vm { cluster: link(cluster_id), ..wire::Vm::default() }).await
    }

    pub(super) async fn stage(&self, run: &Run, id: &str, patch: &wire::Vm) -> Result<()> {
        if *patch != wire::Vm::default() {
            self.client.write(run, api::update_vm(id, NEXT_RUN, patch)).await?;
        }
        Ok(())
    }

    async fn next_run_view(&self, run: &Run, id: &str) -> Result<wire::Vm> {
        self.client.read(run, api::get_vm(id, GetVmQuery { next_run: Some(true), ..GetVmQuery::default() })).await
    }

    pub(crate) async fn set_hardware(&self, run: &Run, vm: &Vm, now: &Hardware, next: &Hardware) -> Result<()> {
        let running = self.running_view(run, &vm.id).await?;
        if !vm.status.has_guest() || *now == vm.hardware {
            return self.stage_hardware(run, &vm.id, vm.next_hardware(), next, &running).await;
        }
        let (old, stored) = (&vm.hardware, vm.next_hardware());
        let mut patch = wire::Vm::default();
        if running.next_run_configuration_exists == Some(true) {
            patch = convert::staged_elsewhere(&running, &self.next_run_view(run, &vm.id).await?).1;
        }
        self.unstage_memory(run, vm, &running).await?;
        patch_hardware(&mut patch, old, &with_staged_settings(now, stored, next), &running);
        let receipt = self.client.write(run, api::update_vm(&vm.id, UpdateVmQuery::default(), &patch)).await?;

        // Some staged settings may be missing until the last write, so Ctrl-C has to wait for that.
        let run = &run.shielded(RESTAGING_LIMIT);
        // A hot plug that fails is answered with 200 too.
        let reached = convert::hardware(&self.running_view(run, &vm.id).await?)?;
        let left_staged = convert::hardware(&self.next_run_view(run, &vm.id).await?)?;
        let Some((_, missing)) = reached.differences(now).next() else {
            return self.stage_hardware(run, &vm.id, &left_staged, next, &running).await;
        };
        self.stage_hardware(run, &vm.id, &left_staged, stored, &running).await?;
        Err(self
            .explain(run, &Work::of(receipt), &format!("the engine did not change {missing} in the running guest"))
            .await)
    }

    /// The engine refuses any plain update while another memory size is staged.
    async fn unstage_memory(&self, run: &Run, vm: &Vm, running: &wire::Vm) -> Result<()> {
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
        self.stage_hardware(run, &vm.id, stored, &unstaged, running).await
    }

    /// Makes a `write` that the engine takes for a plain update, and stages again what that discards.
    pub(super) async fn keeping_staged(
        &self,
        run: &Run,
        vm: &Vm,
        write: impl AsyncFnOnce(&Run) -> Result<()>,
    ) -> Result<()> {
        if vm.pending_changes().is_empty() {
            return write(run).await;
        }
        let running = self.running_view(run, &vm.id).await?;
        let mut patch = convert::staged_elsewhere(&running, &self.next_run_view(run, &vm.id).await?).1;
        let run = &run.shielded(RESTAGING_LIMIT);
        self.unstage_memory(run, vm, &running).await?;
        let written = write(run).await;
        let left_staged = convert::hardware(&self.next_run_view(run, &vm.id).await?)?;
        patch_hardware(&mut patch, &left_staged, vm.next_hardware(), &running);
        written.and(self.stage(run, &vm.id, &patch).await)
    }

    async fn stage_hardware(
        &self,
        run: &Run,
        id: &str,
        from: &Hardware,
        to: &Hardware,
        running: &wire::Vm,
    ) -> Result<()> {
        let mut patch = wire::Vm::default();
        patch_hardware(&mut patch, from, to, running);
        self.stage(run, id, &patch).await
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

/// `now`, with each staged setting that is still wanted and that a plain `PUT` would stage rather than plug.
fn with_staged_settings(now: &Hardware, stored: &Hardware, next: &Hardware) -> Hardware {
    fn kept<T: PartialEq + Clone>(now: &T, stored: &T, next: &T) -> T {
        if stored == next { next.clone() } else { now.clone() }
    }
    Hardware {
        cores: kept(&now.cores, &stored.cores, &next.cores),
        threads: kept(&now.threads, &stored.threads, &next.threads),
        maximum_memory: kept(&now.maximum_memory, &stored.maximum_memory, &next.maximum_memory).max(now.memory),
        firmware: kept(&now.firmware, &stored.firmware, &next.firmware),
        boot_order: kept(&now.boot_order, &stored.boot_order, &next.boot_order),
        ..now.clone()
    }
}
