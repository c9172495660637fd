//! `glebe_vm`.
//!
//! Refresh keeps the whole observed VM in the state's private memo, and plans are made against that. So a plan sees
//! devices that no block declares, and the plan repeated during apply sees the same VM, whatever has happened since.

mod cloud_init;
mod config;
mod create;
mod import;
mod model;
mod moved;
mod neighbours;
mod placement;
mod planned;
mod port;
mod removals;
mod state;
mod sysprep;
mod tuning;
mod ucloud;
mod vlans;
mod warnings;

use glebe_core::{Impact, Run};
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostic, Diagnostics, Resource, Result};
use glebe_vm::plan::{Change, Plan, reach};
use glebe_vm::{Argument, DiskOwnership, Failure, Vm};
use serde::{Deserialize, Serialize};

use self::config::Desired;
pub(crate) use self::config::WORK_LIMIT;
pub(crate) use self::model::VmModel;
use self::planned::Update;
use self::warnings::{warn_of_deletion, warn_of_hot_plugs, warn_of_late_edits, warn_of_missing_address};
use crate::changes::Changes;
use crate::provider::{Glebe, reading};
use crate::registry::{DeletionTerms, Disposition};
use crate::report::{Located, no_longer_exists, owned_twice};

/// What is kept beside the state. If it is lost or has an older shape, the VM is read again.
#[derive(Serialize, Deserialize)]
struct Memo {
    vm: Vm,
    imported: bool,
    /// Its own disks that the refresh found to be protected resources too. A destroy with `-target` refreshes what the
    /// VM depends on, and then plans the VM alone, in another process.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    contested: Vec<String>,
}

impl Memo {
    fn new(vm: Vm, imported: bool) -> Self {
        Self { vm, imported, contested: Vec::new() }
    }
}

/// The part of the memo that reading cannot restore.
#[derive(Serialize, Deserialize)]
struct Origin {
    imported: bool,
}

pub(crate) struct VmResource;

impl Resource<Glebe> for VmResource {
    const NAME: &'static str = "glebe_vm";
    type Model = VmModel;

    fn take_over(&self, cx: &Context<Glebe>, source: &glebe_tfplugin::Foreign) -> Result<VmModel> {
        moved::take_over(cx, source)
    }

    fn validate(&self, config: &VmModel, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config::read(config).err().unwrap_or_default());
    }

    fn reopen(&self, provider: &Glebe, state: VmModel) -> VmModel {
        provider.registry.note_stored(state.deletion_terms(), Self::NAME, state.title(), false);
        VmModel { planned_changes: Changes::none(), ..state }
    }

    fn replace_note(&self, prior: &VmModel) -> Option<String> {
        prior.deletion_terms().to_note()
    }

    async fn plan_create(&self, cx: &Context<Glebe>, config: VmModel, replacing: Option<String>) -> Result<VmModel> {
        port::warn_of_conflicts(cx, &config);
        create::plan(cx, config, DeletionTerms::from_note(replacing)).await
    }

    async fn plan_update(&self, cx: &Context<Glebe>, prior: VmModel, config: VmModel) -> Result<VmModel> {
        if config.name == prior.name {
            cx.provider().registry.note_staying(&prior.deletion_terms().id)?;
        }
        cx.provider().registry.note_planned(&prior.deletion_terms().id);
        let Memo { vm, imported, .. } = recall(cx, &prior).await?;
        let config = config.with_declarations_of(&prior);
        let (desired, plan, uncertain) = preview(cx, &prior, &config, &vm).await?;
        let ownership = DiskOwnership { declared: config.declared_disks(), ..prior.ownership() };
        let owned: Vec<_> = ownership.owned(&vm).iter().map(|have| have.disk.id.clone()).collect();
        // An unknown block may yet turn out to hand one of them over.
        if !desired.unknown.contains(&Argument::Disk) {
            cx.provider().registry.claim_owned_disks(&owned, &prior.title())?;
        }
        cx.provider().registry.note_disposition(&vm.id, Disposition::Kept, &prior.title())?;
        neighbours::check(cx, &config, &desired, Some(&vm)).await?;
        vlans::warn_of_missing_vlans(cx, &config, &desired.spec, Some(&vm)).await;
        warn_of_hot_plugs(cx, &vm, &desired.spec, &plan);
        port::warn_of_conflicts(cx, &config);
        let rules = cx.provider().site()?.rules_of(&vm);
        let update =
            Update { rules, prior: &prior, vm: &vm, imported, desired: &desired, plan: &plan, uncertain: &uncertain };
        // Only the plan that follows a refresh may end in no change: the one during apply must repeat its forerunner.
        if cx.provider().registry.is_refreshed(&vm.id)
            && let Some(reordered) = planned::in_prior_order(&config, &prior)
            && without_secrets(update.planned(reordered)) == prior
        {
            return Ok(prior);
        }
        let planned = without_secrets(update.planned(config));
        warn_of_late_edits(cx, &prior, &planned, &vm);
        Ok(planned)
    }

    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: VmModel) -> Result<()> {
        cx.provider().registry.note_planned(&prior.deletion_terms().id);
        if cx.provider().registry.is_created(&prior.deletion_terms().id) {
            return Ok(());
        }
        let site = cx.provider().site_of(&prior.site, &prior.title())?;
        let Memo { vm, contested, .. } = recall(cx, &prior).await?;
        cx.provider().registry.note_disposition(&vm.id, Disposition::Destroyed, &prior.title())?;
        let (deletion, _) = prior.deletion();
        site.preview_deletion(&reading(cx), &vm, &deletion).await.map_err(prior.failed_to("destroy"))?;
        cx.provider().registry.note_vm_deletion(&vm.id, prior.title())?;
        cx.provider().registry.claim_owned_disks(&deletion.ownership.recorded, &prior.title())?;
        if let Some(have) = contested.iter().find_map(|id| vm.disk(id)) {
            return Err(owned_twice(&format!("disk `{}` ({})", have.disk.alias, have.disk.id), &prior.title()));
        }
        warn_of_deletion(cx, &vm, &deletion.ownership);
        Ok(())
    }

    async fn create(
        &self,
        cx: &Context<Glebe>,
        planned: VmModel,
        config: VmModel,
        checkpoint: Checkpoint<VmModel>,
    ) -> Result<VmModel> {
        create::apply(cx, planned, config, checkpoint).await
    }

    /// On failure the prior state stays. It still holds the blocks whose devices may have yet to be removed.
    async fn update(
        &self,
        cx: &Context<Glebe>,
        prior: VmModel,
        planned: VmModel,
        config: VmModel,
        _: Checkpoint<VmModel>,
    ) -> Result<VmModel> {
        let site = cx.provider().site_of(&prior.site, &prior.title())?;
        let Memo { vm, imported, .. } = recall(cx, &prior).await?;
        let config = config.with_declarations_of(&prior);
        if vm.awaits_first_start() {
            cloud_init::check_secrets(&config, &prior.title())?;
        }
        let (desired, plan, _) = preview(cx, &prior, &config, &vm).await?;
        let announced: Vec<Change> = plan.changes().filter(|change| planned.announces(change)).cloned().collect();
        let run = Run::new(cx.stop().clone(), desired.update_limit);
        let outcome = site.converge(&run, &vm.id, &desired.spec, &announced).await;
        let converged = outcome.map_err(|failure| config.report("update", &prior.title(), &failure))?;
        warn_of_missing_address(cx, &converged);
        let with_claims = VmModel { deleted_on_destroy: prior.deleted_on_destroy, ..planned.clone() };
        let found = state::updated(&with_claims, &converged.vm, site);
        cx.remember(&Memo::new(converged.vm, imported));
        Ok(planned.fill_unknowns(&found))
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: VmModel) -> Result<()> {
        let site = cx.provider().site_of(&prior.site, &prior.title())?;
        let ((deletion, limit), id) = (prior.deletion(), prior.deletion_terms().id);
        if crate::tainted::is_superseded(cx, &id, &prior.title()) {
            return Ok(());
        }
        if !deletion.protected {
            crate::tainted::check_announced(cx, &id, &prior.title())?;
        }
        site.delete(&Run::new(cx.stop().clone(), limit), &id, &deletion).await.map_err(prior.failed_to("destroy"))
    }

    async fn read(&self, cx: &Context<Glebe>, state: VmModel) -> Result<Option<VmModel>> {
        let Some(vm) = fetch(cx, &state).await? else {
            // A creation that failed before the first start has no data to lose, and the platform may have removed it.
            let is_disposable = cx.memo::<Memo>().map_or(state.platform.is_null(), |memo| memo.vm.is_disposable());
            let is_protected = state.deletion_terms().protected && !is_disposable;
            return cx
                .provider()
                .confirm_gone(&reading(cx), &state.site, &state.title(), is_protected)
                .await
                .map(|()| None);
        };
        if let Some(reason) = &vm.ports_unread
            && state.nic.items().iter().any(|block| block.sdn_port.is_known())
        {
            let summary = format!("Cannot refresh {}: its SDN ports cannot be read", state.title());
            return Err(Diagnostic::error(summary, reason).into());
        }
        let state = state::observed(&state, &vm, cx.provider().site()?);
        let registry = &cx.provider().registry;
        registry.note_stored(state.deletion_terms(), Self::NAME, state.title(), true);
        let mut contested = state.ownership().recorded;
        contested.retain(|id| registry.stored(id).is_some_and(|disk| disk.protected));
        cx.remember(&Memo { vm, imported: is_imported(cx), contested });
        Ok(Some(state))
    }

    async fn import(&self, cx: &Context<Glebe>, id: &str) -> Result<VmModel> {
        let (id_or_name, selector) = import::split(id);
        let wanted = VmModel { name: id_or_name.into(), ..VmModel::default() };
        let vm = cx.provider().site()?.find(&reading(cx), id_or_name).await.map_err(wanted.failed_to("import"))?;
        let state = import::skeleton(&vm, selector).map_err(Failure::from).map_err(wanted.failed_to("import"))?;
        cx.remember(&Memo::new(vm, true));
        Ok(state)
    }
}

async fn fetch(cx: &Context<Glebe>, state: &VmModel) -> Result<Option<Vm>> {
    let site = cx.provider().site_of(&state.site, &state.title())?;
    let found = site.glance(&reading(cx), state.id.known().map_or("", String::as_str)).await;
    found.map_err(Failure::during("reading it")).map_err(state.failed_to("refresh"))
}

fn is_imported(cx: &Context<Glebe>) -> bool {
    cx.memo::<Origin>().is_some_and(|origin| origin.imported)
}

/// The VM as the last refresh saw it.
async fn recall(cx: &Context<Glebe>, prior: &VmModel) -> Result<Memo> {
    if let Some(memo) = cx.memo() {
        return Ok(memo);
    }

    let memo = Memo::new(fetch(cx, prior).await?.ok_or_else(|| no_longer_exists(&prior.title()))?, is_imported(cx));
    cx.remember(&memo);
    Ok(memo)
}

/// What the change asks for, the steps to it, and the impacts about which unknown inputs leave doubt.
async fn preview(
    cx: &Context<Glebe>,
    prior: &VmModel,
    config: &VmModel,
    vm: &Vm,
) -> Result<(Desired, Plan, Vec<Impact>)> {
    let site = cx.provider().site_of(&prior.site, &prior.title())?;
    let mut desired = config::read(config)?;
    let at_stake = removals::complete(&mut desired, prior, config, vm);
    let plan = site.preview(&reading(cx), vm, &desired.spec).await;
    let plan = plan.map_err(|failure| config.report("update", &prior.title(), &failure))?;
    let uncertain = reach(site.rules_of(vm), vm, desired.spec.may_reboot, &desired.unknown, &at_stake);
    Ok((desired, plan, uncertain))
}

impl VmModel {
    /// Whether the plan that the user approved holds this sentence under its impact.
    fn announces(&self, change: &Change) -> bool {
        self.planned_changes.known().is_some_and(|changes| changes.list(change.impact).contains(&change.sentence))
    }
}

/// Write-only values are in the configuration alone, and would make it differ from every state.
fn without_secrets(mut model: VmModel) -> VmModel {
    if let Some(block) = model.cloud_init.known_mut() {
        (block.password_wo, block.user_data_wo) = (Attr::Null, Attr::Null);
    }
    if let Some(block) = model.sysprep.known_mut() {
        (block.password_wo, block.license_key_wo, block.unattend_wo) = (Attr::Null, Attr::Null, Attr::Null);
    }
    model
}
