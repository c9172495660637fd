//! Reads the settings of a VM's next boot, which the engine keeps apart while the VM runs.
//!
//! Invariant: a VM without a next run costs no request. Writing is the job of `steps::settings`.

mod compare;
mod ovf;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use glebe_core::{Error, Poll, Result, Run, wait};
use glebe_vm::{DiskBus, Hardware, LiveLimits, Vm};

pub(crate) use self::compare::{NextRun, Update, forgotten};
use self::ovf::Ovf;
use crate::api::operations::{self as api, GetVmQuery};
use crate::api::types as wire;
use crate::convert::{self, required};
use crate::{Ovirt, systems};

/// How long the OVF may be missing because somebody else is writing to the VM.
const OVF_PATIENCE: Duration = Duration::from_secs(5);

/// The parts of a [`Vm`] that depend on its next run.
pub(crate) struct Settings {
    pub hardware: Hardware,
    pub staged: Option<Hardware>,
    pub other_staged: Vec<String>,
    pub lost_by_staging: Vec<String>,
    pub live_limits: Option<LiveLimits>,
    pub missing_buses: Vec<DiskBus>,
    pub video_needs_uefi: bool,
}

impl Settings {
    /// The engine's own flag stays set when nothing differs any more.
    pub fn await_reboot(&self) -> bool {
        !self.other_staged.is_empty() || self.staged.as_ref().is_some_and(|staged| *staged != self.hardware)
    }
}

/// A VM as it is just before a write.
pub(crate) struct Views {
    pub running: wire::Vm,
    pub next_run: Option<NextRun>,
}

impl Ovirt {
    pub(crate) async fn settings(&self, run: &Run, vm: &wire::Vm) -> Result<Settings> {
        // A VM that was run once shows that run's boot order as its own.
        let has_next_run = vm.next_run_configuration_exists == Some(true) || vm.run_once == Some(true);
        let (mut whole, mut staged) = (None, None);
        if has_next_run {
            let id = required(vm.id.as_deref(), "a VM's `id`")?;
            staged = self.client.find(run, api::get_vm(id, next_run_view())).await?;
            // A listing lacks the devices and the NUMA nodes.
            if vm.tpm_enabled.is_none() || staged.as_ref().is_some_and(|it| it.numa_tune_mode != vm.numa_tune_mode) {
                whole = self.client.find(run, api::get_vm(id, whole_view())).await?;
            }
        }
        let vm = whole.as_ref().unwrap_or(vm);
        let next_run = staged.as_ref().map(|staged| compare(vm, staged, ovfs(vm).as_ref())).transpose()?;
        let (staged_hardware, other_staged) = next_run.map(|it| (it.hardware, it.names)).unzip();
        let (hardware, next) = (convert::hardware(vm)?, staged.as_ref().unwrap_or(vm));
        Ok(Settings {
            live_limits: convert::status(vm)?.has_guest().then(|| systems::live_limits(vm, &hardware)),
            hardware,
            staged: staged_hardware,
            other_staged: other_staged.unwrap_or_default(),
            lost_by_staging: compare::lost_by_staging(vm),
            missing_buses: convert::missing_buses(next),
            video_needs_uefi: convert::video_needs_uefi(&vm.display),
        })
    }

    /// `vm` with its TPM and all that staging would cost it, which a listing does not show.
    pub(crate) async fn with_unlisted(&self, run: &Run, mut vm: Vm) -> Result<Vm> {
        let Some(whole) = self.client.find(run, api::get_vm(&vm.id, whole_view())).await? else { return Ok(vm) };
        vm.lost_by_staging = compare::lost_by_staging(&whole);
        vm.hardware.tpm = vm.hardware.tpm.or(whole.tpm_enabled);
        Ok(vm)
    }

    /// Reads the VM afresh, and waits until the engine shows all that is staged. It does not while a disk is locked.
    pub(crate) async fn views(&self, run: &Run, id: &str) -> Result<Views> {
        let give_up = Instant::now() + OVF_PATIENCE;
        wait(run, "the engine to show what is staged", || async {
            let running = self.client.read(run, api::get_vm(id, whole_view())).await?;
            if running.next_run_configuration_exists != Some(true) && running.run_once != Some(true) {
                return Ok(Poll::Ready(Views { running, next_run: None }));
            }
            let ovfs = ovfs(&running);
            if ovfs.is_none() && running.next_run_configuration_exists == Some(true) {
                let may_come = Instant::now() < give_up || self.has_locked_disk(run, id).await?;
                // The lock may have ended just now.
                return if may_come || self.shows_ovf(run, id).await? { Ok(Poll::Pending) } else { Err(hidden()) };
            }
            let staged = self.client.read(run, api::get_vm(id, next_run_view())).await?;
            Ok(Poll::Ready(Views { next_run: Some(compare(&running, &staged, ovfs.as_ref())?), running }))
        })
        .await
    }

    /// What this update would discard for good, as far as the engine shows it without a wait.
    pub(crate) async fn obstacles(&self, run: &Run, id: &str, update: Update) -> Result<Vec<String>> {
        let running = self.client.read(run, api::get_vm(id, whole_view())).await?;
        let staged = self.client.read(run, api::get_vm(id, next_run_view())).await?;
        Ok(compare(&running, &staged, ovfs(&running).as_ref())?.obstacles(update))
    }

    /// How many memory modules were plugged into the running guest.
    pub(crate) async fn memory_modules(&self, run: &Run, id: &str) -> Result<usize> {
        let running = self.client.read(run, api::get_vm(id, whole_view())).await?;
        Ok(ovfs(&running).map_or(0, |(ovf, _)| ovf.devices("memory").count()))
    }

    async fn shows_ovf(&self, run: &Run, id: &str) -> Result<bool> {
        Ok(ovfs(&self.client.read(run, api::get_vm(id, whole_view())).await?).is_some())
    }

    async fn has_locked_disk(&self, run: &Run, id: &str) -> Result<bool> {
        let query = GetVmQuery { follow: Some("disk_attachments.disk".into()), ..GetVmQuery::default() };
        let attachments = self.client.read(run, api::get_vm(id, query)).await?.disk_attachments.unwrap_or_default();
        Ok(attachments
            .disk_attachment
            .iter()
            .filter_map(|it| it.disk.as_ref())
            .any(|it| it.status.as_deref() == Some("locked")))
    }
}

fn whole_view() -> GetVmQuery {
    GetVmQuery { all_content: Some(true), ..GetVmQuery::default() }
}

fn next_run_view() -> GetVmQuery {
    GetVmQuery { next_run: Some(true), ..GetVmQuery::default() }
}

/// The VM's own OVF and that of its next run, if it has one. Nothing, if the engine does not show them.
fn ovfs(vm: &wire::Vm) -> Option<(Ovf, Option<Ovf>)> {
    Ovf::parse(vm.initialization.as_ref()?.configuration.as_ref()?.data.as_ref()?)?.with_next_run()
}

fn compare(running: &wire::Vm, staged: &wire::Vm, ovfs: Option<&(Ovf, Option<Ovf>)>) -> Result<NextRun> {
    NextRun::between(running, staged, ovfs.and_then(|(now, next)| Some((now, next.as_ref()?))))
}

fn hidden() -> Error {
    Error::refused("something is staged that the engine does not show, and a write could discard it")
        .with_hint("Apply it first, by shutting the VM down and starting it.")
}
