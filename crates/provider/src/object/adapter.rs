//! The one adapter from the life of an object to Terraform's calls.
//!
//! It adds what only a state knows: the guard, which site an object was on, and which namesakes are the run's own.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use glebe_core::{Impact, Run};
use glebe_reconcile::{Failure, Namesake, Problem, Relation, Stage, check_resumption};
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostic, Diagnostics, Foreign, Path, Resource, Result};

use super::{Common, Model, Objects, Timeouts, text};
use crate::changes::Changes;
use crate::owner::owner;
use crate::provider::{Glebe, Remarks, reading};
use crate::registry::{DeletionTerms, Disposition, Refreshed};
use crate::report::{already_exists, cannot_replace, no_longer_exists};
use crate::values::Reader;
use crate::{moved, tainted};

#[derive(Default)]
pub(crate) struct Managed<M>(PhantomData<M>);

fn deletion_terms(model: &impl Model) -> DeletionTerms {
    let Common { id, delete_protected, .. } = model.common();
    DeletionTerms { id: text(&id).into(), protected: delete_protected != Attr::Known(false), owned_disks: Vec::new() }
}

/// For `map_err`, where the model is both the object and the source.
fn failed_to<M: Model>(verb: &str, model: &M) -> impl Fn(Failure) -> Diagnostics + Copy {
    move |failure| model.report(verb, model, &failure)
}

fn check_guard(terms: &DeletionTerms) -> glebe_reconcile::Outcome<()> {
    if terms.protected { Err(Problem::delete_protected("delete_protected").into()) } else { Ok(()) }
}

fn open<'a, M: Model>(cx: &'a Context<Glebe>, run: &'a Run, model: &M) -> Result<Objects<'a, M>> {
    model.open(cx.provider().site_of(&model.common().site, &model.title())?, run)
}

fn working<M: Model>(cx: &Context<Glebe>, model: &M, limit: fn(&Timeouts) -> &Attr<String>) -> Run {
    let own = model.common().timeouts.known().and_then(|limits| Reader::default().duration("", limit(limits)));
    Run::new(cx.stop().clone(), own.unwrap_or(M::TIME_LIMIT)).owned_by(owner(&model.common().delete_protected))
}

fn stage(config: &impl Block) -> Stage {
    if config.has_unknowns() { Stage::Draft } else { Stage::Plan }
}

/// The object as the last refresh saw it.
async fn recall<M: Model>(cx: &Context<Glebe>, objects: &Objects<'_, M>, prior: &M) -> Result<M::Observed> {
    if let Some(have) = cx.memo() {
        return Ok(have);
    }
    let found = objects.get(&deletion_terms(prior).id, None).await.map_err(failed_to("refresh", prior))?;
    let have = prior.refreshed(cx, found.ok_or_else(|| no_longer_exists(&prior.title()))?).await;
    cx.remember(&have);
    Ok(have)
}

/// The state for an object that was just read.
fn record<M: Model>(cx: &Context<Glebe>, objects: &Objects<'_, M>, spelled: &M, have: &M::Observed) -> Result<M> {
    cx.remember(have);
    let (site, Common { delete_protected, timeouts, .. }) = (cx.provider().site()?, spelled.common());
    Ok(spelled.observed(have, site).with_common(Common {
        id: objects.id_of(have).into(),
        site: site.identity().into(),
        planned_changes: Changes::none(),
        delete_protected: delete_protected.or(true.into()),
        platform: site.rules().platform.into(),
        timeouts,
    }))
}

fn finish_plan<M: Model>(planned: M, prior: Option<&M>, changes: &[(Impact, String)], uncertain: &[Impact]) -> M {
    let sentences: Vec<_> = changes.iter().map(|(impact, sentence)| (*impact, sentence.as_str())).collect();
    let planned = planned.completed(prior);
    let common = planned.common();
    planned.with_common(Common {
        planned_changes: Changes::of_sentences(&sentences, uncertain),
        delete_protected: common.delete_protected.or(true.into()),
        platform: prior.map_or(Attr::Unknown, |prior| prior.common().platform),
        ..common
    })
}

/// Refuses a creation that would replace a protected object or repeat a stranger. Returns whether it replaces one.
async fn check_creation<M: Model>(cx: &Context<Glebe>, config: &M, replacing: Option<DeletionTerms>) -> Result<bool> {
    let (run, failed) = (working(cx, config, |limits| &limits.create), failed_to("create", config));
    let (objects, mut spec) = (open(cx, &run, config)?, config.spec(None)?);
    replacing.iter().try_for_each(check_guard).map_err(failed_to("replace", config))?;
    let namesakes = objects.preview_namesakes(&mut spec, stage(config)).await.map_err(failed)?;
    config.claim(cx.provider(), &mut spec)?;

    let title_of = |id: &str| format!("{} ({id})", config.title());
    let (registry, has_note) = (&cx.provider().registry, replacing.is_some());
    let (mut replaced, mut resumed) = (Vec::from_iter(replacing.map(|old| old.id)), Vec::new());
    for Namesake { id, relation } in namesakes {
        if relation != Relation::Unrelated && !replaced.contains(&id) {
            tainted::claim_namesake(cx, &id, &config.title(), &config.import_id(&id), config.naming_argument()).await?;
        }
        // A tainted object is replaced without a note, and shows only as a namesake that is in the state.
        match (registry.stored(&id), relation) {
            _ if replaced.contains(&id) => {}
            (Some(old), _) if old.protected => return Err(cannot_replace(&title_of(&id), config.naming_argument())),
            (Some(_), _) => replaced.push(id),
            (None, Relation::Conflicting) => {
                return Err(already_exists(&config.title(), &config.import_id(&id), config.naming_argument()));
            }
            (None, Relation::Resumable(owner)) => {
                check_resumption(config.naming_argument(), &config.import_id(&id), owner, run.owner())
                    .map_err(failed)?;
                resumed.push(id);
            }
            (None, Relation::Unrelated) => {}
        }
    }
    for id in &replaced {
        registry.announce(id);
        objects.preview_deletion(id, None).await.map_err(failed_to("replace", config))?;
        M::replace(cx.provider(), id, title_of(id))?;
    }
    if !resumed.is_empty() {
        let summary = format!("An unfinished {} exists, and will be finished", config.title());
        cx.warn(Diagnostic::warning(summary, "An earlier run was interrupted while it made it."));
    }
    objects.preview_creation(&spec, &[replaced.as_slice(), &resumed].concat(), stage(config)).await.map_err(failed)?;
    let mut replaces = !replaced.is_empty();
    if !has_note {
        for Refreshed { terms, title, .. } in tainted::possibly_replaced(cx, M::TYPE, replaced).await {
            replaces |= !terms.protected;
            if registry.announce(&terms.id) {
                tainted::warn(cx, &title, (!terms.protected).then_some("All its data goes with it."));
            }
        }
    }
    Ok(replaces)
}

impl<M: Model> Resource<Glebe> for Managed<M> {
    const NAME: &'static str = M::TYPE;
    type Model = M;

    fn take_over(&self, _: &Context<Glebe>, source: &Foreign) -> Result<M> {
        if M::MOVES_FROM.is_empty() {
            return Err(source.refusal(M::TYPE, "No other type can be moved to it."));
        }
        let id = moved::id_from(source, M::MOVES_FROM, M::TYPE)?.into();
        Ok(M::default().with_common(Common { id, delete_protected: true.into(), ..Common::default() }))
    }

    fn validate(&self, config: &M, diagnostics: &mut Diagnostics) {
        let mut reader = Reader { block: Some(Path::root("timeouts")), ..Reader::default() };
        if let Some(limits) = config.common().timeouts.known() {
            for (name, limit) in [("create", &limits.create), ("update", &limits.update), ("delete", &limits.delete)] {
                reader.duration(name, limit);
            }
        }
        diagnostics.extend(config.spec(None).err().unwrap_or_default());
        diagnostics.extend(reader.faults.into_iter().chain(config.doubts()));
    }

    fn reopen(&self, provider: &Glebe, state: M) -> M {
        provider.registry.note_stored(deletion_terms(&state), M::TYPE, state.title(), false);
        let common = Common { planned_changes: Changes::none(), ..state.common() };
        state.with_common(common)
    }

    fn replace_note(&self, prior: &M) -> Option<String> {
        deletion_terms(prior).to_note()
    }

    async fn plan_create(&self, cx: &Context<Glebe>, config: M, replacing: Option<String>) -> Result<M> {
        let planned = config.plan_new()?;
        let (changes, mut uncertain) = planned.announce(&planned.spec(None)?);
        let replaces = match cx.provider().site_if_known()? {
            Some(_) => check_creation(cx, &planned, DeletionTerms::from_note(replacing)).await?,
            None => replacing.is_some(),
        };
        // The plan that is repeated during apply no longer knows of the deletion, and empty lists would deny it.
        uncertain.extend([Impact::Disruptive, Impact::Destructive].into_iter().filter(|_| replaces));
        Ok(finish_plan(planned, None, &changes, &uncertain))
    }

    async fn plan_update(&self, cx: &Context<Glebe>, prior: M, config: M) -> Result<M> {
        let (registry, id) = (&cx.provider().registry, deletion_terms(&prior).id);
        if config.label() == prior.label() {
            registry.note_staying(&id)?;
        }
        registry.note_planned(&id);
        registry.note_disposition(&id, Disposition::Kept, &prior.title())?;
        let remarks = Arc::<Remarks>::default();
        let run = reading(cx).watched_by(remarks.clone());
        let (objects, spec) = (open(cx, &run, &prior)?, config.spec(Some(&prior))?);
        let have = recall(cx, &objects, &prior).await?;
        let changes = objects.preview(&have, spec, stage(&config)).await;
        let changes = changes.map_err(|failure| config.report("update", &prior, &failure))?;
        remarks.show(cx, &prior.title());
        let changes: Vec<_> = changes.into_iter().map(|change| (change.impact, change.sentence)).collect();
        let uncertain = if config.has_unknowns() { M::IMPACTS } else { &[] };
        Ok(finish_plan(config.plan_over(cx, &prior, &have).await?, Some(&prior), &changes, uncertain))
    }

    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: M) -> Result<()> {
        let (terms, run, failed) = (deletion_terms(&prior), reading(cx), failed_to("destroy", &prior));
        cx.provider().registry.note_planned(&terms.id);
        if cx.provider().registry.is_created(&terms.id) {
            return Ok(());
        }
        cx.provider().registry.note_disposition(&terms.id, Disposition::Destroyed, &prior.title())?;
        tainted::note_destroy_plan(cx);
        check_guard(&terms).map_err(failed)?;
        if cx.provider().site_if_known()?.is_none() {
            return Ok(());
        }
        open(cx, &run, &prior)?.preview_deletion(&terms.id, cx.memo().as_ref()).await.map_err(failed)
    }

    async fn create(&self, cx: &Context<Glebe>, planned: M, config: M, checkpoint: Checkpoint<M>) -> Result<M> {
        let (run, failed) = (working(cx, &config, |limits| &limits.create), failed_to("create", &config));
        let (objects, site, begun) = (open(cx, &run, &config)?, cx.provider().site()?.identity(), OnceLock::new());
        let created = |id: &str| {
            begun.get_or_init(|| id.to_owned());
            // A failed creation hands it to nobody, so it is stored without the guard that would block its clean-up.
            let common =
                Common { id: id.into(), site: site.into(), delete_protected: false.into(), ..planned.common() };
            if M::STORES_UNFINISHED {
                checkpoint.save(planned.clone().with_common(common));
            }
        };
        let _lock = M::lock_creation(&run).await.map_err(|error| failed(error.into()))?;
        let made = objects.create(config.spec(None)?, &created).await.map_err(|failure| {
            let lost = begun.get().filter(|_| !M::STORES_UNFINISHED);
            let note = lost.map(|id| format!("It exists, as {id}, and is not in the state. The next apply finds it."));
            failed(failure.with_aftermath(note.unwrap_or_default()))
        })?;
        cx.provider().registry.note_created(objects.id_of(&made));
        let found = record(cx, &objects, &planned, &made)?;
        Ok(planned.fill_unknowns(&found))
    }

    async fn update(&self, cx: &Context<Glebe>, prior: M, planned: M, config: M, _: Checkpoint<M>) -> Result<M> {
        let run = working(cx, &config, |limits| &limits.update);
        let objects = open(cx, &run, &prior)?;
        let changed = objects.update(&recall(cx, &objects, &prior).await?, config.spec(Some(&prior))?).await;
        let changed = changed.map_err(|failure| config.report("update", &prior, &failure))?;
        let found = record(cx, &objects, &planned, &changed)?;
        Ok(planned.fill_unknowns(&found))
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: M) -> Result<()> {
        let (run, terms) = (working(cx, &prior, |limits| &limits.delete), deletion_terms(&prior));
        if tainted::is_superseded(cx, &terms.id, &prior.title()) {
            return Ok(());
        }
        check_guard(&terms).map_err(failed_to("destroy", &prior))?;
        tainted::check_announced(cx, &terms.id, &prior.title())?;
        open(cx, &run, &prior)?.delete(&terms.id, cx.memo().as_ref()).await.map_err(failed_to("destroy", &prior))
    }

    async fn read(&self, cx: &Context<Glebe>, state: M) -> Result<Option<M>> {
        let (run, terms, site) = (reading(cx), deletion_terms(&state), state.common().site);
        let objects = open(cx, &run, &state)?;
        let found = objects.get(&terms.id, cx.memo().as_ref()).await.map_err(failed_to("refresh", &state))?;
        let Some(have) = found else {
            if state.was_cleared_up() {
                return Ok(None);
            }
            return cx.provider().confirm_gone(&run, &site, &state.title(), terms.protected).await.map(|()| None);
        };
        cx.provider().registry.note_stored(terms, M::TYPE, state.title(), true);
        record(cx, &objects, &state, &state.refreshed(cx, have).await).map(Some)
    }

    async fn import(&self, cx: &Context<Glebe>, id_or_name: &str) -> Result<M> {
        let (run, wanted) = (reading(cx), M::default().with_key(id_or_name.trim()));
        let (objects, failed) = (open(cx, &run, &wanted)?, failed_to("import", &wanted));
        let have = objects.look_up(id_or_name.trim()).await.map_err(failed)?;
        let state = M::imported(cx, &have).await.map_err(failed)?;
        Ok(state.with_common(Common { id: objects.id_of(&have).into(), ..Common::default() }))
    }
}
