//! `glebe_image`.

use glebe_core::{Impact, Run};
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostic, Diagnostics, Path, Resource, Result, block};
use glebe_vm::library::image::{Fingerprint, Image, Spec, Store, parse_sha256};
use glebe_vm::{Argument, Site, Subject};
use serde::{Deserialize, Serialize};

use super::image_file;
use crate::changes::Changes;
use crate::guarded::{Namesake, Timeouts, check_guard, check_namesakes, custody, finish_reading, text, working};
use crate::ledger::{Custody, Fate};
use crate::provider::{Glebe, reading};
use crate::report::{Located, locate_in_disk, no_longer_exists};
use crate::values::{Reader, inherit, leave_open, name_and_id, plan_reference, respell, shown};

block! {
    /// A disk that is uploaded from a local qcow2, raw or ISO file.
    ///
    /// Give its `id` to a VM's `disk_attachment`, or an ISO's to `cdrom`. It is never overwritten: a file that has
    /// changed is a plan error, and one that has gone is none.
    pub struct ImageModel {
        /// Its name. When it is made, no other `glebe_image`, no `glebe_disk` and no unattached disk may have it.
        /// On oVirt, an ISO's is fixed.
        required alias: String,
        /// The path of the file, whose content tells its format. Needed to create it, and empty after an import.
        optional_computed source: String,
        /// The file's SHA-256 hash. If given, it is checked before the upload and again on the bytes that are sent.
        optional_computed sha256: String,
        /// Where it is stored, by name. Defaults to the master domain, if the site has only one.
        optional_computed storage_domain: String,
        /// Where it is stored, by id.
        optional_computed storage_domain_id: String,
        /// While true, the default, destroying and replacing are refused. Lifting it takes an apply of its own.
        optional_computed delete_protected: bool,
        /// `qcow2`, `raw` or `iso`.
        computed format: String,
        /// The size that a guest sees.
        computed size: String,
        /// The id of the disk.
        computed id: String,
        /// The kind of site that it is on.
        computed platform: String,
        /// Which site it is on.
        computed site: String,
        /// What this plan will do, by impact. Empty after a refresh.
        computed planned_changes: Changes,
        /// Time limits, such as `"90s"`, `"10m"` or `"1h30m"`.
        block timeouts: Timeouts,
    }
}

/// What is kept beside the state. If it is lost, the image and its file are read again.
#[derive(Serialize, Deserialize)]
struct Memo {
    image: Image,
    file: Option<Fingerprint>,
}

pub(super) struct ImageResource;

impl Resource<Glebe> for ImageResource {
    const NAME: &'static str = "glebe_image";
    const VERSION: i64 = 1;
    type Model = ImageModel;

    fn validate(&self, config: &ImageModel, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.spec().err().unwrap_or_default());
    }

    fn reopen(&self, provider: &Glebe, state: ImageModel) -> ImageModel {
        provider.ledger.note_stored(state.custody());
        ImageModel { planned_changes: Changes::none(), ..state }
    }

    fn replace_note(&self, prior: &ImageModel) -> Option<String> {
        prior.custody().to_note()
    }

    async fn plan_create(
        &self,
        cx: &Context<Glebe>,
        mut model: ImageModel,
        note: Option<String>,
    ) -> Result<ImageModel> {
        let (spec, _) = model.spec()?;
        if spec.source.is_none() && !model.source.is_unknown() {
            let summary = format!("Cannot create {}: it has no `source`", model.title());
            return Err(Diagnostic::error(summary, "Give the path of a qcow2, raw or ISO file.").into());
        }
        if let Some(alias) = &spec.alias {
            // Under the title of a `glebe_disk`, since the two share their names.
            cx.provider().ledger.claim_name(format!("disk `{alias}`"), "alias")?;
        }
        let mut replaces = note.is_some();
        if cx.provider().site_if_known()?.is_some() {
            let run = working(cx, &model.timeouts, |limits| &limits.create);
            let found = model.store(cx, &run)?.preview_creation(&spec).await.map_err(model.failed_to("create"))?;
            let namesakes =
                found.into_iter().map(|(disk, kinship)| Namesake { import_id: disk.id.clone(), id: disk.id, kinship });
            for id in check_namesakes(cx, &model, "alias", Custody::from_note(note), namesakes)? {
                cx.provider().occupancy.replace_disk(&id, format!("{} ({id})", model.title()))?;
                replaces = true;
            }
        }
        model.planned_changes = Changes::of_creation(spec.changes(), replaces);
        model.delete_protected = model.delete_protected.or(true.into());
        leave_open!(model, [sha256, storage_domain, storage_domain_id, format, size, id, platform, site]);
        Ok(model)
    }

    async fn plan_update(&self, cx: &Context<Glebe>, prior: ImageModel, mut model: ImageModel) -> Result<ImageModel> {
        let (spec, is_certain) = model.spec()?;
        cx.provider().ledger.claim_disk(text(&prior.id), prior.title())?;
        cx.provider().ledger.claim_fate(text(&prior.id), Fate::Kept, &prior.title())?;
        let (run, Memo { image, file }) = (working(cx, &model.timeouts, |l| &l.update), recall(cx, &prior).await?);
        let failed = |failure| model.report("update", &prior.title(), &failure);
        let changes = prior.store(cx, &run)?.preview(&image, &spec).await.map_err(failed)?;
        let file = image_file::check(cx, &run, &prior, &spec, file).await.map_err(failed)?;
        cx.remember(&Memo { image, file });

        model.planned_changes = Changes::new(&changes, if is_certain { &[] } else { &[Impact::Live] });
        model.delete_protected = model.delete_protected.or(true.into());
        model.sha256 = respell(model.sha256, &prior.sha256, read_sha256);
        // What an import could not find out stays empty, so that the plan after it changes nothing.
        for (planned, stored) in [(&mut model.source, &prior.source), (&mut model.sha256, &prior.sha256)] {
            if planned.is_known() && text(stored).is_empty() {
                planned.clone_from(stored);
            }
        }
        (model.storage_domain, model.storage_domain_id) = plan_reference(
            (model.storage_domain, model.storage_domain_id),
            (&prior.storage_domain, &prior.storage_domain_id),
        );
        inherit!(model, prior, [source, sha256, format, size, id, platform, site]);
        Ok(model)
    }

    /// Whether it is attached is left to the apply, since the same run may destroy its VM first.
    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: ImageModel) -> Result<()> {
        cx.provider().ledger.claim_fate(text(&prior.id), Fate::Destroyed, &prior.title())?;
        check_guard(&prior.custody()).map_err(prior.failed_to("destroy"))
    }

    async fn create(
        &self,
        cx: &Context<Glebe>,
        planned: ImageModel,
        config: ImageModel,
        checkpoint: Checkpoint<ImageModel>,
    ) -> Result<ImageModel> {
        let (site, (spec, _)) = (cx.provider().site()?, config.spec()?);
        let run = working(cx, &config.timeouts, |limits| &limits.create);
        // A failed creation hands it to nobody, so it is stored without the guard that would block its clean-up.
        let half_made = ImageModel { site: site.identity().into(), delete_protected: false.into(), ..planned.clone() };
        let created = |id: &str| checkpoint.save(ImageModel { id: id.into(), ..half_made.clone() });
        let (image, file) =
            config.store(cx, &run)?.create(&spec, &created).await.map_err(config.failed_to("create"))?;
        let found = ImageModel { sha256: file.sha256.as_str().into(), ..planned.observed(&image, site) };
        cx.remember(&Memo { image, file: Some(file) });
        Ok(planned.fill_unknowns(&found))
    }

    async fn update(
        &self,
        cx: &Context<Glebe>,
        prior: ImageModel,
        planned: ImageModel,
        config: ImageModel,
        _: Checkpoint<ImageModel>,
    ) -> Result<ImageModel> {
        let (run, (spec, _)) = (working(cx, &config.timeouts, |limits| &limits.update), config.spec()?);
        let Memo { image, file } = recall(cx, &prior).await?;
        let outcome = prior.store(cx, &run)?.converge(&image, &spec).await;
        let image = outcome.map_err(|failure| config.report("update", &prior.title(), &failure))?;
        let found = prior.observed(&image, cx.provider().site()?);
        cx.remember(&Memo { image, file });
        Ok(planned.fill_unknowns(&found))
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: ImageModel) -> Result<()> {
        let run = working(cx, &prior.timeouts, |limits| &limits.delete);
        check_guard(&prior.custody()).map_err(prior.failed_to("destroy"))?;
        prior.store(cx, &run)?.delete(text(&prior.id)).await.map_err(prior.failed_to("destroy"))
    }

    async fn read(&self, cx: &Context<Glebe>, state: ImageModel) -> Result<Option<ImageModel>> {
        let Some(image) = fetch(cx, &state).await? else {
            // An upload that failed has no format, and was removed by Glebe itself.
            if !state.format.is_known() {
                return Ok(None);
            }
            return cx.provider().confirm_gone(&reading(cx), &state.site, &state.title()).await.map(|()| None);
        };
        if image.is_damaged && !image.is_unfinished {
            let detail = "Look at the platform's log. To upload it again, lift `delete_protected` and use `-replace`.";
            cx.warn(Diagnostic::warning(format!("The platform cannot use {}", state.title()), detail));
        }
        // Only what a refresh remembers is stored when nothing changes. A file that cannot be read is the plan's matter.
        let (run, earlier) = (reading(cx), cx.memo::<Memo>().and_then(|memo| memo.file));
        let file = Fingerprint::of(&run, text(&state.source).as_ref(), earlier).await.ok().flatten();
        let found = state.observed(&image, cx.provider().site()?);
        cx.remember(&Memo { image, file });
        cx.provider().ledger.note_refreshed(state.custody());
        Ok(Some(found))
    }

    async fn import(&self, cx: &Context<Glebe>, id: &str) -> Result<ImageModel> {
        let (run, wanted) = (reading(cx), ImageModel { alias: id.trim().into(), ..ImageModel::default() });
        let image = wanted.store(cx, &run)?.find(id.trim()).await.map_err(wanted.failed_to("import"))?;
        Ok(ImageModel { id: image.disk.id.into(), source: "".into(), ..ImageModel::default() })
    }
}

async fn fetch(cx: &Context<Glebe>, state: &ImageModel) -> Result<Option<Image>> {
    state.store(cx, &reading(cx))?.get(text(&state.id)).await.map_err(state.failed_to("refresh"))
}

/// The image and its file as the last refresh saw them.
async fn recall(cx: &Context<Glebe>, prior: &ImageModel) -> Result<Memo> {
    match cx.memo() {
        Some(memo) => Ok(memo),
        None => {
            Ok(Memo { image: fetch(cx, prior).await?.ok_or_else(|| no_longer_exists(&prior.title()))?, file: None })
        }
    }
}

fn read_sha256(text: &str) -> std::result::Result<String, String> {
    parse_sha256(text).ok_or_else(|| format!("`{text}` is not 64 hexadecimal digits, as `sha256sum` prints them"))
}

impl ImageModel {
    /// The spec, and whether all that can change in place is known.
    fn spec(&self) -> Result<(Spec, bool)> {
        let mut reader = Reader::default();
        let spec = Spec {
            alias: reader.plain(Argument::DiskAlias, &self.alias),
            storage: reader.reference(Argument::DiskStorage, &self.storage_domain, &self.storage_domain_id),
            source: self.source.known().filter(|path| !path.is_empty()).map(Into::into),
            // `ignore_changes` and generated configurations hand back the empty value of an import.
            sha256: reader
                .parse("sha256", &self.sha256, |text| match text.as_str() {
                    "" => Ok(None),
                    text => read_sha256(text).map(Some),
                })
                .flatten(),
        };
        Ok((spec, finish_reading(reader, &self.timeouts)?))
    }

    fn store<'a>(&self, cx: &'a Context<Glebe>, run: &'a Run) -> Result<Store<'a>> {
        Store::open(cx.provider().site_of(&self.site, &self.title())?, run).map_err(self.failed_to("manage"))
    }

    fn custody(&self) -> Custody {
        custody(&self.id, self.delete_protected)
    }

    fn observed(&self, image: &Image, site: &dyn Site) -> Self {
        let (storage_domain, storage_domain_id) = name_and_id(image.disk.storage.first());
        Self {
            alias: image.disk.alias.clone().into(),
            source: self.source.clone(),
            sha256: self.sha256.clone().or(image.sha256.clone().unwrap_or_default().into()),
            storage_domain,
            storage_domain_id,
            delete_protected: self.delete_protected.or(true.into()),
            // Under a snapshot every disk reads as qcow2.
            format: self.format.known().cloned().unwrap_or_else(|| image.format.to_string()).into(),
            size: shown(image.disk.size),
            id: image.disk.id.clone().into(),
            platform: site.rules().platform.into(),
            site: site.identity().into(),
            planned_changes: Changes::none(),
            timeouts: self.timeouts.clone(),
        }
    }
}

impl Located for ImageModel {
    const KIND: &'static str = "image";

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
