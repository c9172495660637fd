//! The actions `glebe_vm_reboot`, `glebe_vm_shutdown` and `glebe_vm_start`.
//!
//! A plan cannot tell whether there will be anything to do, since the same apply may start the VM or stage a change.
//! So it always warns of a reboot or a shutdown.

use glebe_tfplugin::{Action, Attr, Context, Diagnostics, Progress, Result, block};
use glebe_vm::{PowerRequest, Vm};

use super::target::{Target, target, title_of, warn_of_disruption};
use crate::provider::Glebe;

block! {
    /// Restarts a running VM gracefully, which applies its staged changes, and waits until it is up again.
    ///
    /// This is disruptive, and the plan warns of it. Writing the action allows the restart, so `reboot_protected` does
    /// not hold it back. Only Terraform has actions.
    pub struct RebootConfig {
        /// The VM, by name. This or `vm_id` is needed.
        optional vm: String,
        /// The VM, by id.
        optional vm_id: String,
        /// If true, a VM that has no `pending_changes` when the action runs is left alone.
        optional only_if_pending: bool,
        /// How long to wait, such as `"90s"`. Defaults to 10 minutes.
        optional timeout: String,
    }

    /// Shuts a VM down gracefully, unless it is stopped already. Its power is never cut.
    ///
    /// This is disruptive, and the plan warns of it. Writing the action allows the stop, so `reboot_protected` does not
    /// hold it back. If the `glebe_vm` has `power = "running"`, the next apply starts it again. Only Terraform has
    /// actions.
    pub struct ShutdownConfig {
        /// The VM, by name. This or `vm_id` is needed.
        optional vm: String,
        /// The VM, by id.
        optional vm_id: String,
        /// How long the guest may take, such as `"90s"`. Defaults to 10 minutes.
        optional timeout: String,
    }

    /// Starts or resumes a VM, unless it runs already, and waits until it is up.
    ///
    /// If the `glebe_vm` has `power = "stopped"`, the next apply stops it again. Only Terraform has actions.
    pub struct StartConfig {
        /// The VM, by name. This or `vm_id` is needed.
        optional vm: String,
        /// The VM, by id.
        optional vm_id: String,
        /// How long to wait, such as `"90s"`. Defaults to 10 minutes.
        optional timeout: String,
    }
}

pub(super) struct Reboot;

impl Action<Glebe> for Reboot {
    const NAME: &'static str = "glebe_vm_reboot";
    type Config = RebootConfig;

    fn validate(&self, config: &RebootConfig, diagnostics: &mut Diagnostics) {
        target!("reboot", config).validate(diagnostics);
    }

    async fn plan(&self, cx: &Context<Glebe>, config: RebootConfig) -> Result<()> {
        let condition = if config.only_if_pending == Attr::Known(true) { " if it has staged changes" } else { "" };
        warn_of_disruption(cx, &target!("reboot", config), condition).await
    }

    async fn invoke(&self, cx: &Context<Glebe>, config: RebootConfig, progress: Progress) -> Result<()> {
        let target = target!("reboot", config);
        let vm = target.find(cx).await?;
        if config.only_if_pending == Attr::Known(true) && vm.pending_changes().is_empty() {
            progress.report(format!("{}: nothing waits for a reboot", title_of(&vm)));
            return Ok(());
        }
        order(cx, &target, &vm, &PowerRequest::Reboot, &progress).await
    }
}

pub(super) struct Shutdown;

impl Action<Glebe> for Shutdown {
    const NAME: &'static str = "glebe_vm_shutdown";
    type Config = ShutdownConfig;

    fn validate(&self, config: &ShutdownConfig, diagnostics: &mut Diagnostics) {
        target!("shut down", config).validate(diagnostics);
    }

    async fn plan(&self, cx: &Context<Glebe>, config: ShutdownConfig) -> Result<()> {
        warn_of_disruption(cx, &target!("shut down", config), "").await
    }

    async fn invoke(&self, cx: &Context<Glebe>, config: ShutdownConfig, progress: Progress) -> Result<()> {
        let target = target!("shut down", config);
        order(cx, &target, &target.find(cx).await?, &PowerRequest::Shutdown(target.limit()), &progress).await
    }
}

pub(super) struct Start;

impl Action<Glebe> for Start {
    const NAME: &'static str = "glebe_vm_start";
    type Config = StartConfig;

    fn validate(&self, config: &StartConfig, diagnostics: &mut Diagnostics) {
        target!("start", config).validate(diagnostics);
    }

    async fn plan(&self, cx: &Context<Glebe>, config: StartConfig) -> Result<()> {
        target!("start", config).preview(cx).await.map(drop)
    }

    async fn invoke(&self, cx: &Context<Glebe>, config: StartConfig, progress: Progress) -> Result<()> {
        let target = target!("start", config);
        order(cx, &target, &target.find(cx).await?, &PowerRequest::Start, &progress).await
    }
}

async fn order(
    cx: &Context<Glebe>,
    target: &Target<'_>,
    vm: &Vm,
    request: &PowerRequest,
    progress: &Progress,
) -> Result<()> {
    let run = target.run(cx, vm, progress);
    let acted = cx.provider().site()?.power(&run, &vm.id, request).await.map_err(target.failed_on(vm))?;
    run.report(if acted { "done" } else { "nothing to do" });
    Ok(())
}
