//! The life cycle of a network object of UCloud, as a Terraform resource.
//!
//! A creation that fails stores nothing: what it bought is stamped or has its name, so the next run finds it.

use std::fs::{File, TryLockError};
use std::marker::PhantomData;
use std::time::Duration;

use glebe_core::text::capitalised;
use glebe_core::{Impact, Poll, Run, wait};
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostic, Diagnostics, Path, Resource, Result};
use glebe_ucloud::network::{Fault, Network, Object};

use super::region_of;
use crate::changes::Changes;
use crate::ledger::Fate;
use crate::provider::{Glebe, reading};
use crate::report::{AT_CREATION_ONLY, no_longer_exists};

/// Every step is quick, so this bounds only throttling and locks.
const WORK_LIMIT: Duration = Duration::from_secs(600);

pub(super) type SpecOf<M> = <<M as Model>::Object as Object>::Spec;

/// The attributes that every one of these resources has.
#[derive(Default)]
pub(super) struct Common {
    pub id: Attr<String>,
    pub site: Attr<String>,
    pub planned_changes: Attr<Changes>,
}

/// Implemented by [`model!`].
pub(super) trait Schema: Block {
    fn common(&self) -> Common;
    fn with_common(self, common: Common) -> Self;
    /// Gives what UCloud decides and the user left out its `prior` value, or else makes it unknown.
    fn completed(self, prior: Option<&Self>) -> Self;
}

/// Declares a resource's schema, which gains the attributes of [`Common`], and lists what UCloud may decide.
macro_rules! model {
    ($(#[doc = $doc:expr])* pub struct $name:ident { $($fields:tt)* } decided [$($decided:ident),+]) => {
        glebe_tfplugin::block! {
            $(#[doc = $doc])*
            pub struct $name {
                $($fields)*
                /// UCloud's id.
                computed id: String,
                /// Which site it is on.
                computed site: String,
                /// What this plan will do, by impact. Empty after a refresh.
                computed planned_changes: crate::changes::Changes,
            }
        }

        impl super::resource::Schema for $name {
            fn common(&self) -> super::resource::Common {
                let Self { id, site, planned_changes, .. } = self.clone();
                super::resource::Common { id, site, planned_changes }
            }

            fn with_common(self, super::resource::Common { id, site, planned_changes }: super::resource::Common) -> Self {
                Self { id, site, planned_changes, ..self }
            }

            fn completed(mut self, prior: Option<&Self>) -> Self {
                match prior {
                    Some(prior) => crate::values::inherit!(self, prior, [id, site, $($decided),+]),
                    None => crate::values::leave_open!(self, [id, site, $($decided),+]),
                }
                self
            }
        }
    };
}
pub(super) use model;

/// What sets one resource apart. None of it touches [`Common`].
pub(super) trait Model: Schema {
    const TYPE: &'static str;
    /// Whether a provider of another region, which is another process, can make the very same object.
    const SPANS_REGIONS: bool = false;
    type Object: Object;

    /// What follows its kind in messages, such as `` `prod` ``.
    fn label(&self) -> Option<String>;

    /// What the configuration asks for. What is not known yet is left out.
    fn spec(&self) -> Result<SpecOf<Self>>;

    /// The object as a state, in the spellings of `self`.
    fn observed(&self, have: &Self::Object) -> Self;

    /// The configuration with its defaults, and with the prior spelling wherever it means the same.
    fn normalised(self, _prior: Option<&Self>) -> Self {
        self
    }

    /// An argument that matters only at creation, and differs from its prior value.
    fn late_edit(&self, _prior: &Self) -> Option<&'static str> {
        None
    }

    /// Tells the rest of the run about a new object, and completes its spec from what the rest has told.
    fn claim(&self, provider: &Glebe, _region: &str, _spec: &mut SpecOf<Self>) -> Result<()> {
        self.label().map_or(Ok(()), |_| provider.ledger.claim_name(title(self), "name"))
    }

    /// Tells the rest of the run what an existing object will be like.
    fn announce(_provider: &Glebe, _id: &str, _spec: &SpecOf<Self>) {}
}

#[derive(Default)]
pub(super) struct Managed<M>(PhantomData<M>);

pub(super) fn quoted(name: &Attr<String>) -> Option<String> {
    name.known().map(|name| format!("`{name}`"))
}

/// Such as ``VPC `prod` (id)``.
fn title<M: Model>(model: &M) -> String {
    let id = model.common().id.known().map(|id| format!("({id})"));
    [Some(M::Object::KIND.into()), model.label(), id].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn id_of(model: &impl Model) -> String {
    model.common().id.into_known().unwrap_or_default()
}

/// For `map_err`.
fn failed_to<'a, E: Into<Fault>>(verb: &'a str, model: &'a impl Model) -> impl Fn(E) -> Diagnostics + 'a {
    move |error| {
        let Fault { argument, step, existing, cause } = error.into();
        let step = step.map(|step| format!(" while trying to {step}")).unwrap_or_default();
        let import = existing.map(|id| format!("If no resource has it, as after an interrupted run, take it over:\n  terraform import <resource address> {id}\n"));
        let detail = format!("{}{}", import.unwrap_or_default(), cause.hint().unwrap_or_default());
        let summary = format!("Cannot {verb} {}{step}: {}", title(model), cause.chain());
        Diagnostic { path: argument.map(Path::root), ..Diagnostic::error(summary, detail) }.into()
    }
}

fn network<'a, M: Model>(cx: &'a Context<Glebe>, run: &'a Run, model: &M) -> Result<Network<'a>> {
    Ok(region_of(cx.provider().site_of(&model.common().site, &title(model))?, M::TYPE)?.network(run))
}

/// Keeps the providers of one run, which share their working folder, from passing the same check at once.
async fn take_turn(run: &Run) -> glebe_core::Result<Option<File>> {
    let Ok(folder) = File::open(".") else { return Ok(None) };
    let is_ours = || std::future::ready(Ok(Poll::when(!matches!(folder.try_lock(), Err(TryLockError::WouldBlock)))));
    wait(run, "another provider of this run", is_ours).await.map(|()| Some(folder))
}

/// The object as the last refresh saw it.
async fn recall<M: Model>(cx: &Context<Glebe>, prior: &M) -> Result<M::Object> {
    let run = reading(cx);
    let network = network(cx, &run, prior)?;
    if let Some(object) = cx.memo() {
        return Ok(object);
    }

    network
        .get(&id_of(prior))
        .await
        .map_err(failed_to("refresh", prior))?
        .ok_or_else(|| no_longer_exists(&title(prior)))
}

/// The state for an object that was just read.
fn record<M: Model>(cx: &Context<Glebe>, spelled: &M, object: &M::Object) -> Result<M> {
    cx.remember(object);
    let (id, site) = (object.heading().id.clone().into(), cx.provider().site()?.identity().into());
    Ok(spelled.observed(object).with_common(Common { id, site, planned_changes: Changes::none() }))
}

impl<M: Model> Resource<Glebe> for Managed<M> {
    const NAME: &'static str = M::TYPE;
    type Model = M;

    fn validate(&self, config: &M, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.spec().err().unwrap_or_default());
    }

    fn reopen(&self, _: &Glebe, state: M) -> M {
        let common = Common { planned_changes: Changes::none(), ..state.common() };
        state.with_common(common)
    }

    fn replace_note(&self, prior: &M) -> Option<String> {
        Some(id_of(prior))
    }

    async fn plan_create(&self, cx: &Context<Glebe>, config: M, replacing: Option<String>) -> Result<M> {
        let (run, mut spec) = (reading(cx), config.spec()?);
        if cx.provider().site_if_known()?.is_some() {
            let network = network(cx, &run, &config)?;
            config.claim(cx.provider(), network.region(), &mut spec)?;
            let earlier = network.check_creation::<M::Object>(&spec, replacing.as_deref()).await;
            if earlier.map_err(failed_to("create", &config))?.is_some() {
                let summary = format!("An unfinished {} exists, and will be finished", title(&config));
                cx.warn(Diagnostic::warning(summary, "An earlier run was interrupted while it made it."));
            }
        }
        let mut planned_changes = Changes::of_creation(None, replacing.is_some());
        if let Some(changes) = planned_changes.known_mut().filter(|_| config.label().is_some()) {
            changes.live = vec![format!("create {}", title(&config))].into();
        }
        let planned = config.normalised(None).completed(None);
        let common = Common { planned_changes, ..planned.common() };
        Ok(planned.with_common(common))
    }

    async fn plan_update(&self, cx: &Context<Glebe>, prior: M, config: M) -> Result<M> {
        cx.provider().ledger.claim_fate(&id_of(&prior), Fate::Kept, &title(&prior))?;
        let spec = config.spec()?;
        M::announce(cx.provider(), &id_of(&prior), &spec);
        let (run, have) = (reading(cx), recall(cx, &prior).await?);
        let edits = have.edits(&spec).map_err(failed_to("update", &prior))?;
        if let Err(Fault { argument, cause, .. }) = have.check_change(network(cx, &run, &prior)?, &spec).await {
            let summary = format!("The update of {} may fail: {}", title(&prior), cause.chain());
            cx.warn(Diagnostic {
                path: argument.map(Path::root),
                ..Diagnostic::warning(summary, "It does, unless this run clears that first.")
            });
        }
        if let Some(argument) = config.late_edit(&prior) {
            let summary = format!("{} is unaffected by the new `{argument}`", capitalised(&title(&prior)));
            cx.warn(Diagnostic::warning(summary, AT_CREATION_ONLY).at(Path::root(argument)));
        }
        let sentences: Vec<_> = edits.iter().map(|edit| (edit.impact, edit.sentence.as_str())).collect();
        let uncertain: &[_] = if config.has_unknowns() { &[Impact::Live, Impact::Disruptive] } else { &[] };
        let common = Common { planned_changes: Changes::of_sentences(&sentences, uncertain), ..prior.common() };
        Ok(config.normalised(Some(&prior)).completed(Some(&prior)).with_common(common))
    }

    /// Whether it is in use is left to the apply, since the same run may destroy its users first.
    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: M) -> Result<()> {
        cx.provider().ledger.claim_fate(&id_of(&prior), Fate::Destroyed, &title(&prior))
    }

    async fn create(&self, cx: &Context<Glebe>, planned: M, config: M, _: Checkpoint<M>) -> Result<M> {
        let (run, spec) = (Run::new(cx.stop().clone(), WORK_LIMIT), config.spec()?);
        let _turn = if M::SPANS_REGIONS { take_turn(&run).await.map_err(failed_to("create", &config))? } else { None };
        let made = network(cx, &run, &config)?.create::<M::Object>(&spec).await;
        let found = record(cx, &planned, &made.map_err(failed_to("create", &config))?)?;
        Ok(planned.fill_unknowns(&found))
    }

    async fn update(&self, cx: &Context<Glebe>, prior: M, planned: M, config: M, _: Checkpoint<M>) -> Result<M> {
        let (run, spec, id) = (Run::new(cx.stop().clone(), WORK_LIMIT), config.spec()?, id_of(&prior));
        let announced = planned.common().planned_changes.into_known().unwrap_or_default();
        let changed =
            network(cx, &run, &prior)?.update::<M::Object>(&id, &spec, announced.list(Impact::Disruptive)).await;
        let found = record(cx, &planned, &changed.map_err(failed_to("update", &prior))?)?;
        Ok(planned.fill_unknowns(&found))
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: M) -> Result<()> {
        let run = Run::new(cx.stop().clone(), WORK_LIMIT);
        network(cx, &run, &prior)?.delete::<M::Object>(&id_of(&prior)).await.map_err(failed_to("destroy", &prior))
    }

    async fn read(&self, cx: &Context<Glebe>, state: M) -> Result<Option<M>> {
        let run = reading(cx);
        let found = network(cx, &run, &state)?.get(&id_of(&state)).await;
        match found.map_err(failed_to("refresh", &state))? {
            Some(object) => record(cx, &state, &object).map(Some),
            None => cx.provider().confirm_gone(&run, &state.common().site, &title(&state)).await.map(|()| None),
        }
    }

    async fn import(&self, cx: &Context<Glebe>, text: &str) -> Result<M> {
        let with_id = |id: &str| M::default().with_common(Common { id: id.into(), ..Common::default() });
        let (run, wanted) = (reading(cx), with_id(text.trim()));
        let found = network(cx, &run, &wanted)?.find::<M::Object>(text.trim()).await;
        Ok(with_id(&found.map_err(failed_to("import", &wanted))?.heading().id))
    }
}
