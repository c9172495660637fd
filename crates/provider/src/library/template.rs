//! `glebe_template`.

use glebe_core::{Impact, Run};
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostic, Diagnostics, Path, Resource, Result, block};
use glebe_vm::library::template::{Spec, Store, Template};
use glebe_vm::{Argument, Site, Subject};

use crate::changes::Changes;
use crate::guarded::{Fixed, Namesake, Timeouts, check_guard, check_namesakes, custody, finish_reading, text, working};
use crate::ledger::{Custody, Fate};
use crate::provider::{Glebe, reading};
use crate::report::{Located, no_longer_exists, reference_argument};
use crate::values::{Reader, inherit, leave_open, name_and_id, plan_reference};

const REMEDY: &str = "To keep the template as it is, remove the argument. To copy a VM again, declare another \
                      `glebe_template`, perhaps as a version with `base_template_id`.";

block! {
    /// A template that is copied from a stopped VM, or one more version of a template.
    ///
    /// It outlives that VM, and is not copied again when the VM changes. Give its `id` to a VM's `template_id`.
    pub struct TemplateModel {
        /// Its name, unique within the data center. A version has its base's, so leave it out there.
        optional_computed name: String,
        /// The VM to copy, which must be stopped. Needed to create it, fixed afterwards, and empty after an import.
        optional_computed vm_id: String,
        /// Its description.
        optional_computed description: String,
        /// Removes SSH host keys, the machine id and the like from the copy of a Linux guest. Fixed when it is made.
        optional_computed seal: bool,
        /// The cluster that it belongs to, by name. Defaults to the VM's. Fixed when it is made.
        optional_computed cluster: String,
        /// The cluster that it belongs to, by id.
        optional_computed cluster_id: String,
        /// Makes it a new version of the template with this id. Fixed when it is made.
        optional_computed base_template_id: String,
        /// What this version is called. A new version needs one that no other of its base has.
        optional_computed version_name: String,
        /// While true, the default, destroying and replacing are refused. Lifting it takes an apply of its own.
        optional_computed delete_protected: bool,
        /// The number of this version.
        computed version: i64,
        /// The id of this version.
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

pub(super) struct TemplateResource;

impl Resource<Glebe> for TemplateResource {
    const NAME: &'static str = "glebe_template";
    const VERSION: i64 = 1;
    type Model = TemplateModel;

    fn validate(&self, config: &TemplateModel, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.spec().err().unwrap_or_default());
    }

    fn reopen(&self, provider: &Glebe, state: TemplateModel) -> TemplateModel {
        provider.ledger.note_stored(state.custody());
        TemplateModel { planned_changes: Changes::none(), ..state }
    }

    fn replace_note(&self, prior: &TemplateModel) -> Option<String> {
        prior.custody().to_note()
    }

    async fn plan_create(
        &self,
        cx: &Context<Glebe>,
        mut model: TemplateModel,
        note: Option<String>,
    ) -> Result<TemplateModel> {
        let is_version = !model.base_template_id.is_null();
        let (argument, name) = if is_version { ("version_name", &model.version_name) } else { ("name", &model.name) };
        for (argument, attr) in [(argument, name), ("vm_id", &model.vm_id)] {
            if !attr.is_unknown() && text(attr).is_empty() {
                let summary = format!("Cannot create {}: it has no `{argument}`", model.title());
                return Err(Diagnostic::error(summary, format!("Set `{argument}`.")).into());
            }
        }
        model.seal = model.seal.or(false.into());
        let (mut spec, _) = model.spec()?;
        if model.base_template_id.is_unknown() {
            // The name would be taken for that of a new base.
            spec.name = None;
        }
        if let Some(name) = name.known().filter(|_| !model.base_template_id.is_unknown()) {
            let what = match (&spec.base_id, &spec.cluster) {
                (Some(base), _) => format!("version `{name}` of template {base}"),
                (None, Some(cluster)) => format!("{} in `{cluster}`", model.title()),
                (None, None) => model.title(),
            };
            cx.provider().ledger.claim_name(what, argument)?;
        }
        let mut replaces = note.is_some();
        if cx.provider().site_if_known()?.is_some() {
            let found = model.store(cx, &reading(cx))?.preview_creation(&spec).await;
            let found = found.map_err(model.failed_to("create"))?.into_iter();
            let namesakes = found.map(|(have, kinship)| Namesake { import_id: have.id.clone(), id: have.id, kinship });
            let replaced = check_namesakes(cx, &model, argument, Custody::from_note(note), namesakes)?;
            for id in &replaced {
                model.store(cx, &reading(cx))?.check_copies_can_go(id).await.map_err(model.failed_to("replace"))?;
            }
            replaces = !replaced.is_empty();
        }
        model.planned_changes = Changes::of_creation(spec.changes(is_version), replaces);
        model.delete_protected = model.delete_protected.or(true.into());
        leave_open!(model, [name, description, cluster, cluster_id, version_name, version, id, platform, site]);
        Ok(model)
    }

    async fn plan_update(
        &self,
        cx: &Context<Glebe>,
        prior: TemplateModel,
        mut model: TemplateModel,
    ) -> Result<TemplateModel> {
        let (spec, is_certain) = model.spec()?;
        cx.provider().ledger.claim_fate(text(&prior.id), Fate::Kept, &prior.title())?;
        let changes = prior.store(cx, &reading(cx))?.preview(&recall(cx, &prior).await?, &spec).await;
        let changes = changes.map_err(|failure| model.report("update", &prior.title(), &failure))?;
        let mut fixed = Fixed::new(cx, &prior, REMEDY);
        if text(&prior.vm_id).is_empty() {
            // The platform does not remember how an imported template was made.
            (model.vm_id, model.seal) = (prior.vm_id.clone(), prior.seal);
        }
        fixed.plan("vm_id", &mut model.vm_id, &prior.vm_id);
        fixed.plan("seal", &mut model.seal, &prior.seal);
        fixed.plan("base_template_id", &mut model.base_template_id, &prior.base_template_id);
        fixed.finish()?;
        model.planned_changes = Changes::new(&changes, if is_certain { &[] } else { &[Impact::Live] });
        model.delete_protected = model.delete_protected.or(true.into());
        (model.cluster, model.cluster_id) =
            plan_reference((model.cluster, model.cluster_id), (&prior.cluster, &prior.cluster_id));
        inherit!(model, prior, [name, description, version_name, version, id, platform, site]);
        Ok(model)
    }

    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: TemplateModel) -> Result<()> {
        cx.provider().ledger.claim_fate(text(&prior.id), Fate::Destroyed, &prior.title())?;
        check_guard(&prior.custody()).map_err(prior.failed_to("destroy"))?;
        cx.memo().iter().try_for_each(Store::preview_deletion).map_err(prior.failed_to("destroy"))?;
        if cx.provider().site_if_known()?.is_none() {
            return Ok(());
        }
        prior.store(cx, &reading(cx))?.check_copies_can_go(text(&prior.id)).await.map_err(prior.failed_to("destroy"))
    }

    async fn create(
        &self,
        cx: &Context<Glebe>,
        planned: TemplateModel,
        config: TemplateModel,
        checkpoint: Checkpoint<TemplateModel>,
    ) -> Result<TemplateModel> {
        let (site, (spec, _)) = (cx.provider().site()?, config.spec()?);
        let run = working(cx, &config.timeouts, |limits| &limits.create);
        // A failed creation hands it to nobody, so it is stored without the guard that would block its clean-up.
        let half_made =
            TemplateModel { site: site.identity().into(), delete_protected: false.into(), ..planned.clone() };
        let created = |id: &str| checkpoint.save(TemplateModel { id: id.into(), ..half_made.clone() });
        let template = config.store(cx, &run)?.create(&spec, &created).await.map_err(config.failed_to("create"))?;
        cx.remember(&template);
        let found = planned.observed(&template, site);
        Ok(planned.fill_unknowns(&found))
    }

    async fn update(
        &self,
        cx: &Context<Glebe>,
        prior: TemplateModel,
        planned: TemplateModel,
        config: TemplateModel,
        _: Checkpoint<TemplateModel>,
    ) -> Result<TemplateModel> {
        let (run, (spec, _)) = (working(cx, &config.timeouts, |limits| &limits.update), config.spec()?);
        let outcome = prior.store(cx, &run)?.converge(&recall(cx, &prior).await?, &spec).await;
        let template = outcome.map_err(|failure| config.report("update", &prior.title(), &failure))?;
        cx.remember(&template);
        Ok(planned.fill_unknowns(&prior.observed(&template, cx.provider().site()?)))
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: TemplateModel) -> Result<()> {
        let run = working(cx, &prior.timeouts, |limits| &limits.delete);
        check_guard(&prior.custody()).map_err(prior.failed_to("destroy"))?;
        prior.store(cx, &run)?.delete(text(&prior.id)).await.map_err(prior.failed_to("destroy"))
    }

    async fn read(&self, cx: &Context<Glebe>, state: TemplateModel) -> Result<Option<TemplateModel>> {
        let Some(template) = fetch(cx, &state).await? else {
            return cx.provider().confirm_gone(&reading(cx), &state.site, &state.title()).await.map(|()| None);
        };
        cx.remember(&template);
        cx.provider().ledger.note_refreshed(state.custody());
        Ok(Some(state.observed(&template, cx.provider().site()?)))
    }

    async fn import(&self, cx: &Context<Glebe>, id: &str) -> Result<TemplateModel> {
        let (run, wanted) = (reading(cx), TemplateModel { name: id.trim().into(), ..TemplateModel::default() });
        let Template { id, base_id, .. } =
            wanted.store(cx, &run)?.find(id.trim()).await.map_err(wanted.failed_to("import"))?;
        let (id, base_template_id) = (id.into(), base_id.into());
        Ok(TemplateModel { id, base_template_id, vm_id: "".into(), seal: false.into(), ..TemplateModel::default() })
    }
}

async fn fetch(cx: &Context<Glebe>, state: &TemplateModel) -> Result<Option<Template>> {
    state.store(cx, &reading(cx))?.get(text(&state.id)).await.map_err(state.failed_to("refresh"))
}

/// The template as the last refresh saw it.
async fn recall(cx: &Context<Glebe>, prior: &TemplateModel) -> Result<Template> {
    match cx.memo() {
        Some(template) => Ok(template),
        None => fetch(cx, prior).await?.ok_or_else(|| no_longer_exists(&prior.title())),
    }
}

impl TemplateModel {
    /// The spec, and whether all that can change in place is known.
    fn spec(&self) -> Result<(Spec, bool)> {
        let mut reader = Reader::default();
        let spec = Spec {
            name: reader.plain(Argument::Name, &self.name),
            description: reader.plain(Argument::Description, &self.description),
            cluster: reader.reference(Argument::Cluster, &self.cluster, &self.cluster_id),
            version_name: reader.plain(Argument::TemplateVersionName, &self.version_name),
            vm_id: self.vm_id.known().cloned(),
            sealed: self.seal.or(false.into()).into_known(),
            base_id: self.base_template_id.known().cloned(),
        };
        Ok((spec, finish_reading(reader, &self.timeouts)?))
    }

    fn store<'a>(&self, cx: &'a Context<Glebe>, run: &'a Run) -> Result<Store<'a>> {
        Store::open(cx.provider().site_of(&self.site, &self.title())?, run).map_err(self.failed_to("manage"))
    }

    fn custody(&self) -> Custody {
        custody(&self.id, self.delete_protected)
    }

    /// Its base stays as it was made: when that is deleted, the platform promotes a version by itself.
    fn observed(&self, template: &Template, site: &dyn Site) -> Self {
        let (cluster, cluster_id) = name_and_id(template.cluster.as_ref());
        Self {
            name: template.name.clone().into(),
            description: template.description.clone().into(),
            cluster,
            cluster_id,
            version_name: template.version_name.clone().into(),
            delete_protected: self.delete_protected.or(true.into()),
            version: i64::try_from(template.version).ok().into(),
            id: template.id.clone().into(),
            platform: site.rules().platform.into(),
            site: site.identity().into(),
            planned_changes: Changes::none(),
            ..self.clone()
        }
    }
}

impl Located for TemplateModel {
    const KIND: &'static str = "template";

    fn name(&self) -> &Attr<String> {
        if self.name.is_null() { &self.version_name } else { &self.name }
    }

    fn id(&self) -> &Attr<String> {
        &self.id
    }

    fn locate(&self, subject: &Subject) -> Option<Path> {
        let name = subject.argument.name();
        Some(Path::root(match subject.argument {
            Argument::Cluster => reference_argument(name, &self.cluster, &self.cluster_id),
            _ => name.into(),
        }))
    }
}
