//! What each of an engine's named objects supplies, and the pieces that they have in common.

use std::marker::PhantomData;

use async_trait::async_trait;
use glebe_core::Result;
use glebe_vm::catalog::{Entry, pick};
use glebe_vm::{Argument, Mark, Named, Reference};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{EngineRun, Failure, Outcome, Problem, Stage, Step};
use crate::convert::required;

/// An object as it was read, and through its functions the kind that it belongs to.
#[async_trait]
pub trait Object: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// What users call it.
    const KIND: &'static str;
    /// The words before the name of its [`Heading::place`].
    const PLACE: &'static str = "";
    /// Whether its place holds only one, whatever the name.
    const IS_ALONE: bool = false;

    /// What the user asks for. Whatever is absent is not managed.
    type Spec: Spec;
    /// One write.
    type Action: Clone + PartialEq + Send + Sync;

    /// Which object this is.
    fn heading(&self) -> &Heading;

    /// What it takes to meet a resolved spec, in order. The last change takes the stamp off. This is pure.
    fn steps(&self, spec: &Self::Spec) -> Outcome<Vec<Step<Self::Action>>>;

    /// Every object of the kind.
    async fn headings(engine: EngineRun<'_>) -> Result<Vec<Heading>>;

    /// The object with this id. `earlier` is how it was last seen, which may help to find its parts.
    async fn get(engine: EngineRun<'_>, id: &str, earlier: Option<&Self>) -> Result<Option<Self>>;

    /// Checks and completes the spec's references. For a new object, `have` is absent, and defaults are filled in.
    async fn resolve(_: EngineRun<'_>, _spec: &mut Self::Spec, _have: Option<&Self>, _: Stage) -> Outcome<()> {
        Ok(())
    }

    /// Makes a stamped object, unless [`EngineRun::is_begun`].
    async fn add(engine: EngineRun<'_>, spec: &Self::Spec) -> Outcome<()>;

    /// Makes one write towards the spec.
    async fn perform(&self, engine: EngineRun<'_>, step: &Self::Action, spec: &Self::Spec) -> Outcome<()>;

    /// What would be hurt by its deletion, each as in ``VM `db1` ``.
    async fn users(&self, engine: EngineRun<'_>) -> Result<Vec<String>>;

    /// Deletes it and its parts.
    async fn remove(&self, engine: EngineRun<'_>) -> Result<()>;
}

/// What every spec tells.
pub trait Spec: Clone + Send + Sync {
    /// The name and the description.
    fn labels(&self) -> &Labels;

    /// Once resolved, the id of the place where it goes. That is empty for a kind whose names hold everywhere.
    fn place(&self) -> Option<&str> {
        Some("")
    }

    /// What a plan says of a new object, after the words that create it.
    fn particulars(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What every object has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    /// Its id and name.
    pub named: Named,
    /// Its description.
    pub description: String,
    /// What it lies in.
    pub place: Named,
    /// Whether it bears the stamp of a creation that has not ended.
    pub unfinished: bool,
    /// Whose creation that is.
    #[serde(skip)]
    pub owner: Option<glebe_core::Owner>,
}

/// The name and the description that a spec asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    /// Absent only while it is not known.
    pub name: Option<String>,
    /// The description.
    pub description: Option<String>,
}

struct Unfinished;

impl Mark for Unfinished {
    fn encode(&self) -> String {
        "unfinished".into()
    }

    fn decode(words: &[&str]) -> Option<Self> {
        (words == ["unfinished"]).then_some(Self)
    }
}

/// A name or a description with the stamp in front.
pub(super) fn stamped(run: &glebe_core::Run, text: &Option<String>) -> Option<String> {
    Some(Unfinished::join_owned(Some(&Unfinished), run.owner(), text.as_deref().unwrap_or_default()))
}

/// The wanted value, if it is not the present one.
pub(super) fn differing<'a, T: PartialEq>(want: &'a Option<T>, have: &T) -> Option<&'a T> {
    want.as_ref().filter(|&want| want != have)
}

impl Heading {
    /// The stamp may stand in either text.
    pub(super) fn read(id: Option<String>, name: Option<String>, description: Option<String>) -> Result<Self> {
        let (name, description) = (name.unwrap_or_default(), description.unwrap_or_default());
        let owner = glebe_reconcile::owner_in(&name).or(glebe_reconcile::owner_in(&description));
        let ((in_name, name), (in_description, description)) =
            (Unfinished::split(&name), Unfinished::split(&description));
        Ok(Self {
            named: Named { id: required(id, "an object's `id`")?, name: name.into() },
            description: description.into(),
            place: Named::default(),
            unfinished: in_name.or(in_description).is_some(),
            owner,
        })
    }

    pub(super) fn within(self, place: Named) -> Self {
        Self { place, ..self }
    }

    pub(super) fn id(&self) -> &str {
        &self.named.id
    }

    /// The changes to its labels, which `edit` makes.
    pub(super) fn steps<Action: Clone>(&self, want: &Labels, edit: Action) -> Vec<Step<Action>> {
        let changes = [
            differing(&want.name, &self.named.name).map(|name| ("name", format!("rename it to `{name}`"))),
            differing(&want.description, &self.description).map(|_| ("description", "change its description".into())),
            self.unfinished.then(|| ("name", "finish making it".into())),
        ];
        changes.into_iter().flatten().map(|(argument, words)| Step::live(argument, edit.clone(), words)).collect()
    }

    /// The name and the description to write, without the stamp.
    pub(super) fn relabelled(&self, want: &Labels) -> (Option<String>, Option<String>) {
        let or = |want: &Option<String>, have: &String| want.clone().or_else(|| Some(have.clone()));
        (or(&want.name, &self.named.name), or(&want.description, &self.description))
    }

    /// Refuses a reference to another place than its own.
    pub(super) fn stays_in(&self, want: &Option<Reference>, argument: &'static str) -> Outcome<()> {
        match want {
            Some(want) if want.id.as_ref() != Some(&self.place.id) => {
                Err(Problem::fixed(argument, &format!("`{}`", self.place.name)).into())
            }
            _ => Ok(()),
        }
    }
}

#[derive(Clone)]
struct Listed<K>(Heading, PhantomData<K>);

impl<K: Object> Entry for Listed<K> {
    const KIND: &'static str = K::KIND;

    fn named(&self) -> &Named {
        &self.0.named
    }

    fn distinction(&self) -> Option<String> {
        (!self.0.place.id.is_empty()).then(|| format!("{} `{}`", K::PLACE, self.0.place.name))
    }
}

/// The one entry that `argument` points at.
pub(super) fn choose<T: Entry>(among: &[T], wanted: &Reference, scope: &str, argument: &'static str) -> Outcome<T> {
    pick(among, wanted, scope, &Argument::Name.into()).map_err(|found| Failure::at(argument, found.message, found.hint))
}

/// The same among objects of the kind `K`.
pub(super) fn choose_heading<K: Object>(
    among: Vec<Heading>,
    wanted: &Reference,
    scope: &str,
    argument: &'static str,
) -> Outcome<Heading> {
    let among: Vec<_> = among.into_iter().map(|heading| Listed::<K>(heading, PhantomData)).collect();
    Ok(choose(&among, wanted, scope, argument)?.0)
}

/// Completes a reference to a `K`. In a plan, a name that nothing has yet is left to the apply, and so dropped.
pub(super) fn complete<K: Object>(
    reference: &mut Option<Reference>,
    among: Vec<Heading>,
    argument: &'static str,
    stage: Stage,
) -> Outcome<Option<Heading>> {
    let Some(wanted) = reference.take() else { return Ok(None) };
    let is_awaited = wanted.id.is_none() && !among.iter().any(|heading| wanted.matches(&heading.named));
    if is_awaited && stage != Stage::Apply {
        return Ok(None);
    }
    let found = choose_heading::<K>(among, &wanted, "", argument)?;
    *reference = Some(reference_to(&found.named));
    Ok(Some(found))
}

pub(super) fn reference_to(object: &Named) -> Reference {
    Reference { name: Some(object.name.clone()), id: Some(object.id.clone()) }
}

pub(super) fn id_in(reference: &Option<Reference>) -> Option<&str> {
    reference.as_ref()?.id.as_deref()
}
