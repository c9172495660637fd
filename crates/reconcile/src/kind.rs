//! What a kind of object supplies, beyond its steps, to be found, made and deleted.

use async_trait::async_trait;
use glebe_core::Owner;
use glebe_core::text::{quoted_list, suggest};

use crate::{Argument, Change, Failure, Outcome, Reconcile};

/// Told the id of a new object as early as possible, so that no failure can lose it.
pub type Created<'a> = &'a (dyn for<'id> Fn(&'id str) + Sync);

/// How much can be expected of a spec.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// A plan in which some arguments are not known yet.
    Draft,
    /// A plan. What it names may be made or renamed by the same run.
    Plan,
    /// An apply.
    Apply,
}

/// An object that has the name of one that is to be made.
#[derive(Clone, Debug)]
pub struct Namesake {
    /// Its id.
    pub id: String,
    /// What it is to the new one.
    pub relation: Relation,
}

/// What an existing object is to a new one of its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// A run of this owner began it, and creation can finish it. See [`crate::check_resumption`].
    Resumable(Option<Owner>),
    /// It may be the very object that is wanted, made by a run that was killed before it could store the id. The
    /// platform may allow a second, but nothing may be made twice.
    Conflicting,
    /// It belongs to something else, and is no obstacle by its name.
    Unrelated,
}

/// Objects that are resources of their own.
#[async_trait]
pub trait Kind: Reconcile {
    /// The argument that tells one from the others.
    fn key(&self) -> Self::Argument;

    /// The platform's id for the object.
    fn id<'a>(&self, have: &'a Self::Observed) -> &'a str;

    /// The one object that a user means by this id or name.
    async fn find(&self, id_or_name: &str) -> Outcome<Self::Observed, Self::Argument>;

    /// Checks and completes the spec's references. For a new object `have` is absent, and defaults are filled in.
    async fn resolve(
        &self,
        _spec: &mut Self::Spec,
        _have: Option<&Self::Observed>,
        _stage: Stage,
    ) -> Outcome<(), Self::Argument> {
        Ok(())
    }

    /// Drops from the spec what was not announced, so that an update goes on past a stranger's change and keeps it.
    /// Without this the guard stops such an update.
    fn narrow(&self, _spec: &mut Self::Spec, _announced: &[Change<Self::Argument>]) {}

    /// The objects that stand where one of this spec would go.
    async fn namesakes(&self, spec: &Self::Spec) -> Outcome<Vec<Namesake>, Self::Argument>;

    /// Refuses a new object that would not fit among the others. Those with the ids `leaving` do not count.
    async fn check_creation(
        &self,
        _spec: &Self::Spec,
        _leaving: &[String],
        _stage: Stage,
    ) -> Outcome<(), Self::Argument> {
        Ok(())
    }

    /// Makes an object that is marked as unfinished by the run's owner, and returns its id. The last step of its plan
    /// removes the mark.
    async fn add(&self, spec: &Self::Spec, created: Created<'_>) -> Outcome<String, Self::Argument>;

    /// Takes up what an interrupted [`Self::add`] left, and returns the id to go on with.
    async fn resume(&self, id: &str, _spec: &Self::Spec, created: Created<'_>) -> Outcome<String, Self::Argument> {
        created(id);
        Ok(id.into())
    }

    /// Refuses at plan time a deletion that is sure to fail. What the same run may clear away first is no reason.
    async fn check_deletion(&self, _id: &str, _seen: Option<&Self::Observed>) -> Outcome<(), Self::Argument> {
        Ok(())
    }

    /// Deletes the object and its parts, unless something uses it.
    async fn remove(&self, have: &Self::Observed) -> Outcome<(), Self::Argument>;
}

/// The only one of `matches`, which have the id or the name `wanted`. `names` are suggested if there is none.
pub fn only_match<'a, T, A: Argument>(
    (noun, key): (&str, A),
    wanted: &str,
    mut matches: Vec<T>,
    id: impl Fn(&T) -> &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Outcome<T, A> {
    if matches.len() > 1 {
        let hint = format!("Choose one by its id: {}.", quoted_list(matches.iter().map(id)));
        return Err(Failure::at(key, format!("{} {noun}s have that {}", matches.len(), key.name()), hint));
    }
    let mut names = names.into_iter().peekable();
    let hint = if names.peek().is_some() { suggest(wanted, names) } else { "Check it on the platform.".into() };
    matches.pop().ok_or_else(|| Failure::at(key, format!("no {noun} has that {} or id", key.name()), hint))
}
