//! The life cycle of a named object on an engine, as a Terraform resource.

use std::marker::PhantomData;
use std::time::Duration;

use glebe_core::Run;
use glebe_core::text::capitalised;
use glebe_ovirt::Ovirt;
use glebe_ovirt::estate::{Estate, Fault, Kind, Outcome, Spec, Stage};
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostic, Diagnostics, Path, Resource, Result};
use glebe_vm::{Reference, Site};

use super::reading::is_id;
use crate::changes::Changes;
use crate::gaps::{self, Need};
use crate::ledger::{Custody, Fate};
use crate::provider::{Glebe, reading};
use crate::report::already_exists;

/// Every step is quick, so this bounds only the wait for locks.
const WORK_LIMIT: Duration = Duration::from_secs(600);

pub(super) type SpecOf<M> = <<M as Model>::Object as Kind>::Spec;

/// The attributes that every one of these resources has.
#[derive(Clone, Default)]
pub(super) struct Common {
    pub name: Attr<String>,
    pub id: Attr<String>,
    pub site: Attr<String>,
    pub planned_changes: Attr<Changes>,
}

/// Implemented by [`model!`].
pub(super) trait HasCommon: Block {
    fn common(&self) -> Common;

    fn with_common(self, common: Common) -> Self;
}

/// Declares a resource's schema. It must have a `name`, and gains the rest of [`Common`].
macro_rules! model {
    ($(#[doc = $doc:expr])* pub struct $name:ident { $($fields:tt)* }) => {
        glebe_tfplugin::block! {
            $(#[doc = $doc])*
            pub struct $name {
                $($fields)*
                /// The platform's id.
                computed id: String,
                /// Which site it is on.
                computed site: String,
                /// What this plan will do, by impact. Empty after a refresh.
                computed planned_changes: crate::changes::Changes,
            }
        }

        impl super::resource::HasCommon for $name {
            fn common(&self) -> super::resource::Common {
                let Self { name, id, site, planned_changes, .. } = self.clone();
                super::resource::Common { name, id, site, planned_changes }
            }

            fn with_common(self, common: super::resource::Common) -> Self {
                let super::resource::Common { name, id, site, planned_changes } = common;
                Self { name, id, site, planned_changes, ..self }
            }
        }
    };
}

pub(super) use model;

/// What sets one resource apart. None of it touches [`Common`].
pub(super) trait Model: HasCommon {
    const TYPE: &'static str;
    /// What users call the object.
    const KIND: &'static str = Self::Object::KIND;
    type Object: Kind;

    /// What the configuration asks for. What is not known yet is left out.
    fn spec(&self, prior: Option<&Self>) -> Result<SpecOf<Self>>;

    /// What is allowed in the configuration, but hardly meant.
    fn doubts(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// The plan for a new object: the configuration, with what the platform decides unknown.
    fn plan_new(self) -> Self;

    /// The plan for an existing one, with the prior value wherever the configuration has none or means the same.
    fn plan_over(self, prior: &Self, have: &Self::Object) -> Self;

    /// The object as a state, in the spellings of `self`. One that was just imported has no `site` yet.
    fn observed(&self, have: &Self::Object) -> Self;

    /// The attribute that holds an argument of the spec.
    fn locate(&self, argument: &str) -> String {
        argument.to_owned()
    }

    /// Refuses an object that belongs to another type of resource.
    fn admit(_: &Self::Object) -> Outcome<()> {
        Ok(())
    }

    /// The VLANs that this configuration moves the object's users onto.
    fn new_vlans(&self, _: &Self::Object) -> Vec<Need> {
        Vec::new()
    }

    /// What is wrong with the object that no change can mend.
    fn damage(_: &Self::Object) -> Option<&'static str> {
        None
    }
}

#[derive(Default)]
pub(super) struct Managed<M>(PhantomData<M>);

/// The objects of the site, if it is an engine.
pub(super) fn estate_of<'a>(site: &'a dyn Site, run: &'a Run, type_name: &str) -> Result<Estate<'a>> {
    let engine = site.platform().and_then(|platform| platform.downcast_ref::<Ovirt>());
    engine.map(|engine| engine.estate(run)).ok_or_else(|| {
        let summary = format!("`{type_name}` is not available on platform `{}`", site.rules().platform);
        Diagnostic::error(summary, "It needs a provider that is connected straight to an oVirt engine.").into()
    })
}

/// The diagnostic for a failure to `verb` the object that `title` names.
pub(super) fn explain(fault: Fault, verb: &str, title: &str, locate: impl Fn(&str) -> String) -> Diagnostics {
    match fault {
        Fault::Exists(id) => already_exists(title, &id, "name"),
        Fault::Failed { argument, step, cause } => {
            let step = step.map(|step| format!(" while trying to {step}")).unwrap_or_default();
            let summary = format!("Cannot {verb} {title}{step}: {}", cause.chain());
            let path = argument.map(|argument| Path::root(locate(argument)));
            Diagnostic { path, ..Diagnostic::error(summary, cause.hint().unwrap_or_default()) }.into()
        }
    }
}

/// Such as ``tag `prod` (id)``.
fn title<M: Model>(model: &M) -> String {
    let Common { name, id, .. } = model.common();
    let name = name.known().map(|name| format!(" `{name}`")).unwrap_or_default();
    format!("{}{name}{}", M::KIND, id.known().map(|id| format!(" ({id})")).unwrap_or_default())
}

fn id_of(model: &impl Model) -> String {
    model.common().id.into_known().unwrap_or_default()
}

/// For `map_err`. `source` is the configuration, if there is one.
fn failed_to<'a, M: Model>(verb: &'a str, object: &'a M, source: &'a M) -> impl Fn(Fault) -> Diagnostics + Copy + 'a {
    move |fault| explain(fault, verb, &title(object), |argument| source.locate(argument))
}

fn estate<'a, M: Model>(cx: &'a Context<Glebe>, run: &'a Run, model: &M) -> Result<Estate<'a>> {
    estate_of(cx.provider().site_of(&model.common().site, &title(model))?, run, M::TYPE)
}

fn working(cx: &Context<Glebe>) -> Run {
    Run::new(cx.stop().clone(), WORK_LIMIT)
}

fn stage(config: &impl Block) -> Stage {
    if config.has_unknowns() { Stage::Draft } else { Stage::Plan }
}

/// The object as the last refresh saw it.
async fn recall<M: Model>(cx: &Context<Glebe>, estate: Estate<'_>, prior: &M) -> Result<M::Object> {
    match cx.memo() {
        Some(object) => Ok(object),
        None => estate.must_get(&id_of(prior), None).await.map_err(failed_to("refresh", prior, prior)),
    }
}

/// The state for an object that was just read.
fn record<M: Model>(cx: &Context<Glebe>, spelled: &M, object: &M::Object) -> Result<M> {
    cx.remember(object);
    let (named, site) = (object.heading().named.clone(), cx.provider().site()?.identity().into());
    let common = Common { name: named.name.into(), id: named.id.into(), site, planned_changes: Changes::none() };
    Ok(spelled.observed(object).with_common(common))
}

/// Returns whether the new object replaces one.
async fn check_creation<M: Model>(cx: &Context<Glebe>, config: &M, replacing: Option<&str>) -> Result<bool> {
    let (run, failed) = (reading(cx), failed_to("create", config, config));
    let estate = estate(cx, &run, config)?;
    let spec = estate.resolve::<M::Object>(config.spec(None)?, None, stage(config)).await.map_err(failed)?;
    if let Some((place, name)) = spec.place().zip(spec.labels().name.as_ref()) {
        let (kind, words) = (M::Object::KIND, M::Object::PLACE);
        let place = if place.is_empty() { String::new() } else { format!(" {words} {place}") };
        match M::Object::IS_ALONE {
            true => cx.provider().ledger.claim_name(format!("the {kind}{place}"), &config.locate("network"))?,
            false => cx.provider().ledger.claim_name(format!("{kind} `{name}`{place}"), "name")?,
        }
    }
    // A tainted object is replaced without a note, and shows only as a rival that is in the state.
    let is_ours = |id: &str| replacing == Some(id) || cx.provider().ledger.stored(id).is_some();
    let rivals = estate.rivals::<M::Object>(&spec).await.map_err(failed)?;
    let (ours, strangers): (Vec<_>, Vec<_>) = rivals.into_iter().partition(|rival| is_ours(&rival.named.id));
    let is_another = |rival: &&glebe_ovirt::estate::Heading| {
        spec.labels().name.as_ref().is_some_and(|name| *name != rival.named.name)
    };
    if let Some(other) = strangers.iter().find(is_another) {
        let summary =
            format!("Cannot create {}: its network has `{}`, and can have only one", title(config), other.named.name);
        let detail = format!(
            "Use another network, or take that one over:\n  terraform import <resource address> {}",
            other.named.id
        );
        return Err(Diagnostic::error(summary, detail).at(Path::root(config.locate("network"))).into());
    }
    if estate.earlier_try::<M::Object>(&strangers, &spec).await.map_err(failed)?.is_some() {
        let summary = format!("An unfinished {} exists, and will be finished", title(config));
        cx.warn(Diagnostic::warning(summary, "An earlier run was interrupted while it made it."));
    }
    Ok(replacing.is_some() || !ours.is_empty())
}

impl<M: Model> Resource<Glebe> for Managed<M> {
    const NAME: &'static str = M::TYPE;
    const VERSION: i64 = 1;
    type Model = M;

    fn validate(&self, config: &M, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.spec(None).err().unwrap_or_default());
        diagnostics.extend(config.doubts());
    }

    fn reopen(&self, provider: &Glebe, state: M) -> M {
        provider.ledger.note_stored(Custody { id: id_of(&state), protected: false, owned_disks: Vec::new() });
        let common = Common { planned_changes: Changes::none(), ..state.common() };
        state.with_common(common)
    }

    fn replace_note(&self, prior: &M) -> Option<String> {
        Some(id_of(prior))
    }

    async fn plan_create(&self, cx: &Context<Glebe>, config: M, replacing: Option<String>) -> Result<M> {
        let spec = config.spec(None)?;
        let replaces = match cx.provider().site_if_known()? {
            Some(_) => check_creation(cx, &config, replacing.as_deref()).await?,
            None => replacing.is_some(),
        };
        let mut changes = Changes::of_creation(Some(Vec::new()), replaces);
        if let Some(changes) = changes.known_mut() {
            let sentences = [vec![format!("create {}", title(&config))], spec.particulars()].concat();
            changes.live = if config.has_unknowns() { Attr::Unknown } else { sentences.into() };
        }
        let common = Common { id: Attr::Unknown, site: Attr::Unknown, planned_changes: changes, ..config.common() };
        Ok(config.plan_new().with_common(common))
    }

    async fn plan_update(&self, cx: &Context<Glebe>, prior: M, config: M) -> Result<M> {
        cx.provider().ledger.claim_fate(&id_of(&prior), Fate::Kept, &title(&prior))?;
        let (run, failed) = (reading(cx), failed_to("update", &prior, &config));
        let estate = estate(cx, &run, &prior)?;
        let have = recall(cx, estate, &prior).await?;
        let spec = estate.resolve(config.spec(Some(&prior))?, Some(&have), stage(&config)).await.map_err(failed)?;
        let changes = have.changes(&spec).map_err(failed)?;
        for need in config.new_vlans(&have) {
            gaps::warn(cx, &title(&prior), Some(Path::root("vlan")), Ok(need)).await;
        }
        let sentences: Vec<_> = changes.iter().map(|change| (change.impact, change.sentence.as_str())).collect();
        let planned_changes =
            Changes::of_sentences(&sentences, if config.has_unknowns() { M::Object::IMPACTS } else { &[] });
        let common = Common { name: config.common().name, planned_changes, ..prior.common() };
        Ok(config.clone().plan_over(&prior, &have).with_common(common))
    }

    /// Whether it is in use is left to the apply, since the same run may destroy its users first.
    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: M) -> Result<()> {
        cx.provider().ledger.claim_fate(&id_of(&prior), Fate::Destroyed, &title(&prior))
    }

    async fn create(&self, cx: &Context<Glebe>, planned: M, config: M, checkpoint: Checkpoint<M>) -> Result<M> {
        let (run, site) = (working(cx), cx.provider().site()?.identity());
        let created = |id: &str| {
            checkpoint.save(planned.clone().with_common(Common {
                id: id.into(),
                site: site.into(),
                ..planned.common()
            }));
        };
        let made = estate(cx, &run, &config)?.create::<M::Object>(config.spec(None)?, &created).await;
        let found = record(cx, &planned, &made.map_err(failed_to("create", &config, &config))?)?;
        Ok(planned.fill_unknowns(&found))
    }

    async fn update(&self, cx: &Context<Glebe>, prior: M, planned: M, config: M, _: Checkpoint<M>) -> Result<M> {
        let run = working(cx);
        let estate = estate(cx, &run, &prior)?;
        let changed = estate.update(&recall(cx, estate, &prior).await?, config.spec(Some(&prior))?).await;
        let found = record(cx, &planned, &changed.map_err(failed_to("update", &prior, &config))?)?;
        Ok(planned.fill_unknowns(&found))
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: M) -> Result<()> {
        let (run, earlier) = (working(cx), cx.memo::<M::Object>());
        let estate = estate(cx, &run, &prior)?;
        estate.delete(&id_of(&prior), earlier.as_ref()).await.map_err(failed_to("destroy", &prior, &prior))
    }

    async fn read(&self, cx: &Context<Glebe>, state: M) -> Result<Option<M>> {
        let (run, earlier) = (reading(cx), cx.memo::<M::Object>());
        let found = estate(cx, &run, &state)?.get(&id_of(&state), earlier.as_ref()).await;
        let Some(object) = found.map_err(failed_to("refresh", &state, &state))? else {
            return cx.provider().confirm_gone(&reading(cx), &state.common().site, &title(&state)).await.map(|()| None);
        };
        if let Some(damage) = M::damage(&object) {
            let detail = "Destroy it, or have it made again:\n  terraform taint <resource address>";
            cx.warn(Diagnostic::warning(format!("{} {damage}", capitalised(&title(&state))), detail));
        }
        record(cx, &state, &object).map(Some)
    }

    async fn import(&self, cx: &Context<Glebe>, text: &str) -> Result<M> {
        let (run, text) = (reading(cx), text.trim());
        let wanted = if is_id(text) {
            Reference { name: None, id: Some(text.to_lowercase()) }
        } else {
            Reference::by_name(text)
        };
        let named = M::default().with_common(Common { name: text.into(), ..Common::default() });
        let failed = failed_to("import", &named, &named);
        let object: M::Object = estate(cx, &run, &named)?.find(&wanted, None).await.map_err(failed)?;
        M::admit(&object).map_err(failed)?;
        Ok(named.clone().with_common(Common { id: object.heading().named.id.clone().into(), ..named.common() }))
    }
}
