//! `glebe_disk`.

mod model;

use glebe_core::text::quoted_list;
use glebe_core::{Impact, Run};
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostic, Diagnostics, Foreign, Path, Resource, Result};
use glebe_vm::disk::{Kinship, Spec, Store};
use glebe_vm::plan::Change;
use glebe_vm::{Argument, Disk, Site, Subject};

pub(crate) use self::model::DiskModel;
use crate::changes::Changes;
use crate::guarded::{check_guard, custody, finish_reading, working};
use crate::ledger::{Custody, Fate};
use crate::moved;
use crate::provider::{Glebe, reading};
use crate::report::{Located, already_exists, cannot_replace, locate_in_disk, no_longer_exists};
use crate::values::{
    Reader, disk_size, inherit, leave_open, name_and_id, offered, parse_size, plan_reference, respell, shown,
};

pub(crate) struct DiskResource;

impl Resource<Glebe> for DiskResource {
    const NAME: &'static str = "glebe_disk";
    type Model = DiskModel;

    fn take_over(&self, _: &Context<Glebe>, source: &Foreign) -> Result<DiskModel> {
        let id = moved::id_from(source, &["ovirt_disk", "ovirt_disk_from_image"], Self::NAME)?;
        Ok(DiskModel { id: id.into(), delete_protected: true.into(), ..DiskModel::default() })
    }

    fn validate(&self, config: &DiskModel, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.spec().err().unwrap_or_default());
    }

    fn reopen(&self, provider: &Glebe, state: DiskModel) -> DiskModel {
        provider.ledger.note_stored(state.custody());
        DiskModel { planned_changes: Changes::none(), ..state }
    }

    fn replace_note(&self, prior: &DiskModel) -> Option<String> {
        prior.custody().to_note()
    }

    async fn plan_create(
        &self,
        cx: &Context<Glebe>,
        mut model: DiskModel,
        replacing: Option<String>,
    ) -> Result<DiskModel> {
        let (spec, _) = model.spec()?;
        if spec.alias.is_some() {
            cx.provider().ledger.claim_name(model.title(), "alias")?;
        }
        let replaces = match cx.provider().site_if_known()? {
            Some(site) => check_creation(cx, site, &model, &spec, Custody::from_note(replacing)).await?,
            None => replacing.is_some(),
        };
        let changes = spec.alias.zip(spec.size).map(|(alias, size)| vec![Change::creating_disk(&alias, size)]);
        model.planned_changes = Changes::of_creation(changes, replaces);
        model.delete_protected = model.delete_protected.or(true.into());
        leave_open!(
            model,
            [storage_domain, storage_domain_id, description, backup, format, sparse, id, platform, site]
        );
        Ok(model)
    }

    async fn plan_update(&self, cx: &Context<Glebe>, prior: DiskModel, mut model: DiskModel) -> Result<DiskModel> {
        let (spec, is_certain) = model.spec()?;
        cx.provider().ledger.claim_disk(&prior.custody().id, prior.title())?;
        cx.provider().ledger.claim_fate(&prior.custody().id, Fate::Kept, &prior.title())?;
        let (run, disk) = (reading(cx), recall(cx, &prior).await?);
        let changes = prior.store(cx, &run)?.preview(&disk, &spec).await;
        let changes = changes.map_err(|failure| model.report("update", &prior.title(), &failure))?;
        model.planned_changes = Changes::new(&changes, if is_certain { &[] } else { &[Impact::Live] });
        model.delete_protected = model.delete_protected.or(true.into());
        model.size = respell(model.size, &prior.size, parse_size);
        (model.storage_domain, model.storage_domain_id) = plan_reference(
            (model.storage_domain, model.storage_domain_id),
            (&prior.storage_domain, &prior.storage_domain_id),
        );
        inherit!(model, prior, [description, backup, format, sparse, id, platform, site]);
        Ok(model)
    }

    /// Whether it is attached is left to the apply, since the same run may destroy its VM first.
    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: DiskModel) -> Result<()> {
        cx.provider().ledger.claim_fate(&prior.custody().id, Fate::Destroyed, &prior.title())?;
        check_guard(&prior.custody()).map_err(prior.failed_to("destroy"))
    }

    async fn create(
        &self,
        cx: &Context<Glebe>,
        planned: DiskModel,
        config: DiskModel,
        checkpoint: Checkpoint<DiskModel>,
    ) -> Result<DiskModel> {
        let (site, (spec, _)) = (cx.provider().site()?, config.spec()?);
        let run = working(cx, &config.timeouts, |limits| &limits.create);
        // A failed creation hands the disk to nobody, so it is stored without the guard that would block its clean-up.
        let half_made = DiskModel { site: site.identity().into(), delete_protected: false.into(), ..planned.clone() };
        let created = |id: &str| checkpoint.save(DiskModel { id: id.into(), ..half_made.clone() });
        let disk = config.store(cx, &run)?.create(&spec, &created).await.map_err(config.failed_to("create"))?;
        cx.remember(&disk);
        let found = planned.observed(&disk, site);
        Ok(planned.fill_unknowns(&found))
    }

    async fn update(
        &self,
        cx: &Context<Glebe>,
        prior: DiskModel,
        planned: DiskModel,
        config: DiskModel,
        _: Checkpoint<DiskModel>,
    ) -> Result<DiskModel> {
        let run = working(cx, &config.timeouts, |limits| &limits.update);
        let (store, (spec, _), seen) = (prior.store(cx, &run)?, config.spec()?, recall(cx, &prior).await?);
        let failed = |failure| config.report("update", &prior.title(), &failure);
        let announced = store.preview(&seen, &spec).await.map_err(failed)?;
        let disk = store.converge(&seen.id, &spec.narrowed(&announced)).await.map_err(failed)?;
        cx.remember(&disk);
        let found = planned.observed(&disk, cx.provider().site()?);
        Ok(planned.fill_unknowns(&found))
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: DiskModel) -> Result<()> {
        let (run, custody) = (working(cx, &prior.timeouts, |limits| &limits.delete), prior.custody());
        check_guard(&custody).map_err(prior.failed_to("destroy"))?;
        prior.store(cx, &run)?.delete(&custody.id).await.map_err(prior.failed_to("destroy"))
    }

    async fn read(&self, cx: &Context<Glebe>, state: DiskModel) -> Result<Option<DiskModel>> {
        let Some(disk) = fetch(cx, &state).await? else {
            moved::confirm_arrived(&state.site, &state.title())?;
            return cx.provider().confirm_gone(&reading(cx), &state.site, &state.title()).await.map(|()| None);
        };
        let disk = Spec {
            format: Reader::default().keyword(Argument::DiskFormat, &state.format),
            sparse: state.sparse.into_known(),
            ..Spec::default()
        }
        .beneath_snapshots(disk);
        cx.remember(&disk);
        cx.provider().ledger.note_refreshed(state.custody());
        Ok(Some(state.observed(&disk, cx.provider().site()?)))
    }

    async fn import(&self, cx: &Context<Glebe>, id: &str) -> Result<DiskModel> {
        let (run, wanted) = (reading(cx), DiskModel { alias: id.trim().into(), ..DiskModel::default() });
        let store = wanted.store(cx, &run)?;
        let disk = store.find(id.trim()).await.map_err(wanted.failed_to("import"))?;
        let holders = store.holders(&disk.id).await.map_err(wanted.failed_to("import"))?;
        if !holders.is_empty() {
            let summary = format!("Disk `{}` is attached to {}", disk.alias, quoted_list(holders));
            let detail = "If it is in that VM's `deleted_on_destroy`, declare it there with `disk_attachment { id = … }` \
                          and apply. Until then, destroying or replacing the VM with `-target` can delete it.";
            cx.warn(Diagnostic::warning(summary, detail));
        }
        Ok(DiskModel { id: disk.id.into(), ..DiskModel::default() })
    }
}

/// Returns whether the new disk replaces one.
async fn check_creation(
    cx: &Context<Glebe>,
    site: &dyn Site,
    config: &DiskModel,
    spec: &Spec,
    replacing: Option<Custody>,
) -> Result<bool> {
    if let Some(old) = &replacing {
        check_guard(old).map_err(config.failed_to("replace"))?;
    }
    let run = reading(cx);
    let store = Store::open(site, &run).map_err(config.failed_to("create"))?;
    let namesakes = store.preview_creation(spec).await.map_err(config.failed_to("create"))?;
    let mut replaces = replacing.is_some();
    for (disk, kinship) in &namesakes {
        let title = format!("disk `{}` ({})", disk.alias, disk.id);
        // A tainted disk is replaced without a note, and shows only as a namesake that is in the state.
        let custody =
            replacing.clone().filter(|old| old.id == disk.id).or_else(|| cx.provider().ledger.stored(&disk.id));
        match (custody, kinship) {
            (Some(custody), _) if custody.protected => return Err(cannot_replace(&title, "alias")),
            (Some(_), _) => {
                cx.provider().occupancy.replace_disk(&disk.id, title)?;
                replaces = true;
            }
            (None, Kinship::Rival) => return Err(already_exists(&config.title(), &disk.id, "alias")),
            (None, Kinship::EarlierTry | Kinship::Unrelated) => {}
        }
    }
    Ok(replaces)
}

async fn fetch(cx: &Context<Glebe>, state: &DiskModel) -> Result<Option<Disk>> {
    state.store(cx, &reading(cx))?.get(&state.custody().id).await.map_err(state.failed_to("refresh"))
}

/// The disk as the last refresh saw it.
async fn recall(cx: &Context<Glebe>, prior: &DiskModel) -> Result<Disk> {
    if let Some(disk) = cx.memo() {
        return Ok(disk);
    }

    fetch(cx, prior).await?.ok_or_else(|| no_longer_exists(&prior.title()))
}

impl DiskModel {
    /// The spec, and whether all of it is known.
    fn spec(&self) -> Result<(Spec, bool)> {
        let mut reader = Reader::default();
        let spec = Spec {
            alias: reader.plain(Argument::DiskAlias, &self.alias),
            description: reader.plain(Argument::DiskDescription, &self.description),
            size: reader.size(Argument::DiskSize, &self.size, "GiB"),
            storage: reader.reference(Argument::DiskStorage, &self.storage_domain, &self.storage_domain_id),
            backup: reader.keyword(Argument::DiskBackup, &self.backup),
            format: reader.keyword(Argument::DiskFormat, &self.format),
            sparse: reader.plain(Argument::DiskSparse, &self.sparse),
        };
        Ok((spec, finish_reading(reader, &self.timeouts)?))
    }

    fn store<'a>(&self, cx: &'a Context<Glebe>, run: &'a Run) -> Result<Store<'a>> {
        Store::open(cx.provider().site_of(&self.site, &self.title())?, run).map_err(self.failed_to("manage"))
    }

    fn custody(&self) -> Custody {
        custody(&self.id, self.delete_protected)
    }

    fn observed(&self, disk: &Disk, site: &dyn Site) -> Self {
        let (storage_domain, storage_domain_id) = name_and_id(disk.storage.first());
        Self {
            alias: disk.alias.clone().into(),
            size: disk_size(site.rules(), disk.size, &self.size),
            storage_domain,
            storage_domain_id,
            description: offered(site.rules(), Argument::DiskDescription, disk.description.clone().into()),
            backup: offered(site.rules(), Argument::DiskBackup, shown(Some(disk.backup))),
            format: shown(disk.format),
            sparse: disk.sparse.into(),
            delete_protected: self.delete_protected.or(true.into()),
            id: disk.id.clone().into(),
            platform: site.rules().platform.into(),
            site: site.identity().into(),
            planned_changes: Changes::none(),
            timeouts: self.timeouts.clone(),
        }
    }
}

impl Located for DiskModel {
    const KIND: &'static str = "disk";

    fn name(&self) -> &Attr<String> {
        &self.alias
    }

    fn id(&self) -> &Attr<String> {
        &self.id
    }

    fn locate(&self, subject: &Subject) -> Option<Path> {
        Some(locate_in_disk(subject, &self.storage_domain, &self.storage_domain_id))
    }
}
