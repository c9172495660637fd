//! Plans and makes a new VM, without replacing a protected one and without losing one that is half made.

use std::sync::Arc;

use glebe_core::Run;
use glebe_reconcile::check_resumption;
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostic, Path, Resource, Result, Severity};
use glebe_vm::plan::Namesake;
use glebe_vm::{Argument, Deletion, DiskOwnership, Failure, Reference, Site, Vm, Waits, Witness};
use parking_lot::Mutex;

use super::model::VmModel;
use super::state::{disk_names, observed};
use super::warnings::{loss, warn_of_deletion, warn_of_missing_address};
use super::{Memo, VmResource, config, neighbours, planned, vlans};
use crate::owner::owner;
use crate::provider::{Glebe, Remarks, reading};
use crate::registry::{DeletionTerms, Refreshed};
use crate::report::{Located, already_exists, cannot_replace};
use crate::tainted;

/// How to be rid of an unfinished VM that no apply gets into the state.
const WAY_OUT: &str = "If the apply keeps failing and you want it gone, import it, apply `delete_protected = false` without \
                       the setting that fails, and then destroy.";

pub(super) async fn plan(cx: &Context<Glebe>, config: VmModel, replacing: Option<DeletionTerms>) -> Result<VmModel> {
    let desired = read(&config)?;
    if config.template.is_null() && config.template_id.is_null() {
        let summary = format!("Cannot create {}: it has no template", config.title());
        return Err(Diagnostic::error(summary, "Set `template` or `template_id`.").into());
    }
    if let (Some(_), Some(cluster)) = (&desired.spec.name, &desired.spec.cluster) {
        let place = if *cluster == Reference::default() { String::new() } else { format!(" in `{cluster}`") };
        cx.provider().registry.claim_name(config.title() + &place, "name")?;
    }
    let Some(site) = cx.provider().site_if_known()? else {
        return Ok(planned::creation(config, &desired, replacing.is_some()));
    };

    let remarks = Arc::<Remarks>::default();
    let run = reading(cx).watched_by(remarks.clone());
    let mut replaced = Vec::new();
    if let Some(deletion_terms) = &replacing
        && let Some(old) = site
            .get(&run, &deletion_terms.id)
            .await
            .map_err(Failure::during("reading it"))
            .map_err(config.failed_to("replace"))?
    {
        check_replacement(cx, site, &config, &old, deletion_terms).await?;
    }
    let namesake = site.preview_creation(&run, &desired.spec).await.map_err(config.failed_to("create"))?;
    remarks.show(cx, &config.title());
    if let Some(namesake) = namesake.filter(|namesake| replacing.as_ref().is_none_or(|old| old.id != namesake.vm().id))
    {
        let id = &namesake.vm().id;
        tainted::claim_namesake(cx, id, &config.title(), id, "name").await?;
        // A tainted VM is replaced without a note, and shows only as a namesake that is in the state.
        match (cx.provider().registry.stored(id), &namesake) {
            (Some(deletion_terms), _) if deletion_terms.protected && !namesake.vm().is_disposable() => {
                return Err(cannot_replace(&title_of(namesake.vm()), "name"));
            }
            (Some(deletion_terms), _) => {
                check_replacement(cx, site, &config, namesake.vm(), &deletion_terms).await?;
                replaced.push(id.clone());
            }
            (None, Namesake::Other(vm)) => return Err(already_exists(&config.title(), &vm.id, "name")),
            (None, Namesake::Resumable(vm)) => {
                let wanted = Some(owner(&config.delete_protected));
                check_resumption(Argument::Name, &vm.id, vm.owner, wanted).map_err(config.failed_to("create"))?;
                let detail = format!(
                    "An earlier run began to create it and did not finish. No second VM is made. It is not in the state \
                     yet, so to be rid of it, apply first, then destroy. {WAY_OUT}"
                );
                cx.warn(
                    Diagnostic::warning(format!("{} exists, and will be finished", title_of(vm)), detail)
                        .at(Path::root("name")),
                );
            }
        }
    }
    let mut replaces = replacing.is_some() || !replaced.is_empty();
    if replacing.is_none() {
        replaces |= announce_tainted(cx, site, replaced).await;
    }
    neighbours::check(cx, &config, &desired, None).await?;
    vlans::warn_of_missing_vlans(cx, &config, &desired.spec, None).await;
    Ok(planned::creation(config, &desired, replaces))
}

/// Warns of each VM that a creation without a replace note may be replacing. Returns whether any would be deleted.
async fn announce_tainted(cx: &Context<Glebe>, site: &dyn Site, namesakes: Vec<String>) -> bool {
    let mut deletes = false;
    for Refreshed { terms, title, .. } in tainted::possibly_replaced(cx, VmResource::NAME, namesakes).await {
        let is_first = cx.provider().registry.announce(&terms.id);
        let needs_a_look = is_first || (terms.protected && !deletes);
        let old = if needs_a_look { site.get(&reading(cx), &terms.id).await.ok().flatten() } else { None };
        // The guard does not hold a VM that never ran.
        let is_deleted = !terms.protected || old.as_ref().is_some_and(Vm::is_disposable);
        deletes |= is_deleted;
        if is_first {
            let ownership = DiskOwnership { recorded: terms.owned_disks, declared: Vec::new() };
            let loss = old.map_or_else(|| "Its own disks go with it.".into(), |old| loss(&old, &ownership));
            tainted::warn(cx, &title, is_deleted.then_some(&loss));
        }
    }
    deletes
}

/// A new VM without a cluster goes to the site's only one.
fn read(config: &VmModel) -> Result<config::Desired> {
    let mut desired = config::read(config)?;
    if config.cluster.is_null() && config.cluster_id.is_null() {
        desired.spec.cluster = Some(Reference::default());
    }
    Ok(desired)
}

fn title_of(vm: &Vm) -> String {
    format!("VM `{}` ({})", vm.name, vm.id)
}

async fn check_replacement(
    cx: &Context<Glebe>,
    site: &dyn Site,
    config: &VmModel,
    old: &Vm,
    deletion_terms: &DeletionTerms,
) -> Result<()> {
    cx.provider().registry.announce(&old.id);
    let ownership = DiskOwnership { recorded: deletion_terms.owned_disks.clone(), declared: Vec::new() };
    let deletion =
        Deletion { protected: deletion_terms.protected, ownership, shutdown_limit: Waits::default().shutdown };
    let checked = site.preview_deletion(&reading(cx), old, &deletion).await;
    checked.map_err(|failure| config.report("replace", &title_of(old), &failure))?;
    cx.provider().registry.note_vm_deletion(&old.id, title_of(old))?;
    cx.provider().registry.claim_owned_disks(&deletion_terms.owned_disks, &title_of(old))?;
    warn_of_deletion(cx, old, &deletion.ownership);
    cx.provider().occupancy.vacate(&old.id);
    Ok(())
}

pub(super) async fn apply(
    cx: &Context<Glebe>,
    planned: VmModel,
    config: VmModel,
    checkpoint: Checkpoint<VmModel>,
) -> Result<VmModel> {
    let site = cx.provider().site()?;
    let desired = read(&config)?;
    let record = Record { planned: &planned, site, checkpoint, seen: Mutex::default() };
    let remarks = Arc::<Remarks>::default();
    let run = Run::new(cx.stop().clone(), desired.create_limit).watched_by(remarks.clone());
    let run = run.owned_by(owner(&config.delete_protected));
    let outcome = site.create(&run, &desired.spec, &record).await;
    remarks.show(cx, &config.title());
    let Seen { state, vm, .. } = record.seen.into_inner();
    if let Some(vm) = &vm {
        cx.remember(&Memo::new(vm.clone(), false));
    }
    match outcome {
        Ok(converged) => warn_of_missing_address(cx, &converged),
        Err(failure) => {
            let title = if state.id.is_known() { state.title() } else { config.title() };
            if vm.as_ref().is_some_and(|vm| vm.is_left_to_resume(&failure)) {
                record.checkpoint.discard();
                let note = format!(
                    "The VM was started, so it is kept. It is not in the state yet, and the next apply finishes it. {WAY_OUT}"
                );
                return Err(config.report("create", &title, &failure.with_aftermath(note)));
            }
            let errors = config.report("create", &title, &failure);
            if vm.is_none_or(|vm| vm.awaits_first_start()) {
                return Err(errors);
            }
            // It is finished after all, or the client was interrupted and fails by itself. An error would taint it.
            for error in errors {
                let detail = format!("The VM is kept, and the next apply does what is left. {}", error.detail);
                cx.warn(Diagnostic { severity: Severity::Warning, detail, ..error });
            }
        }
    }
    cx.provider().registry.note_created(&state.deletion_terms().id);
    Ok(state)
}

/// Keeps the state that is to be stored, however the creation ends.
struct Record<'a> {
    planned: &'a VmModel,
    site: &'a dyn Site,
    checkpoint: Checkpoint<VmModel>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    state: VmModel,
    vm: Option<Vm>,
    /// The last step removes the mark that tells the template's disks, so they are noted before it.
    ownership: DiskOwnership,
}

impl Witness for Record<'_> {
    fn created(&self, id: &str) {
        let state = VmModel { id: id.into(), site: self.site.identity().into(), ..self.planned.clone() };
        // Stored now, it would be tainted and then replaced, although it runs. Its stamp lets the next run finish it.
        if !self.site.rules().boots_at_creation {
            self.checkpoint.save(state.clone());
        }
        self.seen.lock().state = state;
    }

    fn observed(&self, vm: &Vm) {
        let mut seen = self.seen.lock();
        seen.ownership.declared = self.planned.declared_disks();
        seen.ownership.update(vm);
        let deleted_on_destroy: Attr<_> = disk_names(seen.ownership.owned(vm));
        let found = observed(&VmModel { deleted_on_destroy, ..self.planned.clone() }, vm, self.site);
        seen.state = self.planned.clone().fill_unknowns(&found);
        seen.vm = Some(vm.clone());
        self.checkpoint.save(seen.state.clone());
    }
}
