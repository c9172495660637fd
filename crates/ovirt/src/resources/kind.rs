//! An engine's named objects as a kind. Each is made with a mark, which the last step of its plan takes off.

use std::marker::PhantomData;
use std::time::Duration;

use async_trait::async_trait;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::{Created, Kind, Namesake, Plan, Reconcile, Relation};
use glebe_vm::Reference;

use super::object::{choose_heading, differing};
use super::{Failure, Heading, Object, Outcome, Spec, Stage};
use crate::Ovirt;
use crate::client::Client;
use crate::convert::is_id;

const MOST_USERS_NAMED: usize = 12;
/// Time to learn a new object's id, which Ctrl-C must not keep from the state.
const LISTING_LIMIT: Duration = Duration::from_secs(30);

/// An engine's named objects, for the length of one run.
#[derive(Clone, Copy)]
pub struct EngineRun<'a> {
    pub(super) engine: &'a Ovirt,
    pub(super) client: &'a Client,
    pub(super) run: &'a Run,
}

/// Those of the sort `T`.
pub struct Objects<'a, T>(EngineRun<'a>, PhantomData<T>);

impl Ovirt {
    pub(crate) fn engine<'a>(&'a self, run: &'a Run) -> EngineRun<'a> {
        EngineRun { engine: self, client: &self.client, run }
    }

    /// Its networks, profiles, subnets, security groups, tags or affinity groups.
    pub fn objects<'a, T>(&'a self, run: &'a Run) -> Objects<'a, T> {
        Objects(self.engine(run), PhantomData)
    }
}

impl EngineRun<'_> {
    /// The objects that stand where one of this resolved spec would go.
    async fn in_the_way<T: Object>(self, spec: &T::Spec) -> Result<Vec<Heading>> {
        let Some((place, name)) = spec.place().zip(spec.labels().name.as_ref()) else { return Ok(Vec::new()) };
        let is_in_the_way = |other: &Heading| {
            (place.is_empty() || other.place.id == place) && (T::IS_ALONE || other.named.name == *name)
        };
        Ok(T::headings(self).await?.into_iter().filter(is_in_the_way).collect())
    }

    /// Whether the request that makes an object of this spec has had its effect.
    pub(super) async fn is_begun<T: Object>(self, spec: &T::Spec) -> Result<bool> {
        Ok(!self.in_the_way::<T>(spec).await?.is_empty())
    }

    pub(super) async fn is_gone<T: Object>(self, object: &T) -> Result<bool> {
        Ok(T::get(self, object.heading().id(), Some(object)).await?.is_none())
    }
}

impl<T: Object> Objects<'_, T> {
    /// The one object that is `wanted`, among those in the place of this name if one is given.
    pub async fn find_in(&self, wanted: &Reference, place: Option<&str>) -> Outcome<T> {
        let mut listed = T::headings(self.0).await?;
        listed.retain(|heading| place.is_none_or(|place| heading.place.name == place));
        let scope = place.map(|place| format!(" {} `{place}`", T::PLACE)).unwrap_or_default();
        let found = choose_heading::<T>(listed, wanted, &scope, if wanted.name.is_some() { "name" } else { "id" })?;
        self.observe(found.id(), None).await?.ok_or_else(Failure::vanished)
    }

    /// Any write may change what the names in the inventory stand for.
    fn after_write<U>(&self, outcome: U) -> U {
        self.0.engine.forget_inventory();
        outcome
    }
}

#[async_trait]
impl<T: Object> Reconcile for Objects<'_, T> {
    type Argument = &'static str;
    type Spec = T::Spec;
    type Observed = T;
    type Action = T::Action;

    fn run(&self) -> &Run {
        self.0.run
    }

    async fn observe(&self, id: &str, earlier: Option<&T>) -> Outcome<Option<T>> {
        let found = T::get(self.0, id, earlier).await?;
        if found.is_none() {
            self.0.engine.check_sees_all(self.0.run).await?;
        }
        Ok(found)
    }

    fn plan(&self, have: &T, spec: &T::Spec) -> Outcome<Plan<T::Action, &'static str>> {
        Ok(have.steps(spec)?.into_iter().collect())
    }

    /// Not at plan time, since the same run may free the new name first.
    async fn vet(&self, have: &T, spec: &T::Spec, _: &Plan<T::Action, &'static str>, stage: Stage) -> Outcome<()> {
        let renamed = differing(&spec.labels().name, &have.heading().named.name);
        let Some(name) = renamed.filter(|_| stage == Stage::Apply) else { return Ok(()) };
        let is_beside_it = |other: &Heading| spec.place() == Some("") || other.place == have.heading().place;
        let listed = T::headings(self.0).await?;
        let Some(other) = listed.iter().find(|other| other.named.name == *name && is_beside_it(other)) else {
            return Ok(());
        };
        let message = format!("the {} with id {} is called `{name}` already", T::KIND, other.id());
        Err(Failure::at("name", message, "Choose another `name`."))
    }

    async fn perform(&self, have: &T, spec: &T::Spec, action: &T::Action) -> Outcome<()> {
        self.after_write(have.perform(self.0, action, spec).await)
    }
}

#[async_trait]
impl<T: Object> Kind for Objects<'_, T> {
    fn key(&self) -> &'static str {
        "name"
    }

    fn id<'a>(&self, have: &'a T) -> &'a str {
        have.heading().id()
    }

    async fn find(&self, text: &str) -> Outcome<T> {
        let by_id = Reference { name: None, id: Some(text.to_lowercase()) };
        self.find_in(&if is_id(text) { by_id } else { Reference::by_name(text) }, None).await
    }

    async fn resolve(&self, spec: &mut T::Spec, have: Option<&T>, stage: Stage) -> Outcome<()> {
        T::resolve(self.0, spec, have, stage).await
    }

    async fn namesakes(&self, spec: &T::Spec) -> Outcome<Vec<Namesake>> {
        let mut namesakes = Vec::new();
        for other in self.0.in_the_way::<T>(spec).await? {
            let relation = if Some(&other.named.name) != spec.labels().name.as_ref() {
                Relation::Unrelated
            } else if other.unfinished && self.observe(other.id(), None).await?.is_some_and(|it| it.steps(spec).is_ok())
            {
                Relation::Resumable(other.owner)
            } else {
                Relation::Conflicting
            };
            namesakes.push(Namesake { id: other.named.id, relation });
        }
        Ok(namesakes)
    }

    async fn check_creation(&self, spec: &T::Spec, leaving: &[String], _: Stage) -> Outcome<()> {
        let others = if T::IS_ALONE { self.0.in_the_way::<T>(spec).await? } else { Vec::new() };
        let Some(other) = others.iter().find(|other| !leaving.contains(&other.named.id)) else { return Ok(()) };
        let hint = format!(
            "Use another network, or take that one over:\n  terraform import <resource address> {}",
            other.id()
        );
        Err(Failure::at("network", format!("its network has `{}`, and can have only one", other.named.name), hint))
    }

    /// The engine's reply may be lost, so the new object is known by its name and its mark.
    async fn add(&self, spec: &T::Spec, created: Created<'_>) -> Outcome<String> {
        self.after_write(T::add(self.0, spec).await)?;
        match (EngineRun { run: &self.0.run.shielded(LISTING_LIMIT), ..self.0 }).in_the_way::<T>(spec).await?.as_slice()
        {
            [only] if only.unfinished && only.owner == self.0.run.owner() => {
                created(only.id());
                Ok(only.id().into())
            }
            [] => Err(Error::failed("the platform reported success, but it is not there").into()),
            [other, ..] => {
                Err(Failure::at("name", format!("it already exists, with id {}", other.id()), "Plan again."))
            }
        }
    }

    async fn remove(&self, have: &T) -> Outcome<()> {
        let mut users = have.users(self.0).await.map_err(Failure::during("finding what uses it"))?;
        if users.is_empty() {
            return Ok(self.after_write(have.remove(self.0).await)?);
        }
        users.sort();
        users.dedup();
        let others = users.split_off(users.len().min(MOST_USERS_NAMED)).len();
        let others = if others > 0 { format!(" and {others} more") } else { String::new() };
        let hint = "Take it out of use first, in an apply of its own. If this run destroys its users too, run it again, \
                    and have them refer to this resource so that they go first.";
        Err(Failure::at("name", format!("it is in use by {}{others}", users.join(", ")), hint))
    }
}
