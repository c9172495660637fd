//! A region's network objects as a kind. UCloud's listings lag, so each write waits until it shows.

use std::marker::PhantomData;

use async_trait::async_trait;
use glebe_core::{Poll, Result, Run, wait};
use glebe_reconcile::{Created, Kind, Namesake, Outcome, Plan, Reconcile, Relation, Stage, only_match};
use glebe_vm::Catalog;
use serde::de::DeserializeOwned;

use super::{Object, Write};
use crate::Ucloud;
use crate::api::wire::{Operation, Recoverable, Safe};
use crate::observe::is_id;

/// The work on one region's objects.
#[derive(Clone, Copy)]
pub struct Network<'a> {
    pub(super) cloud: &'a Ucloud,
    pub(super) run: &'a Run,
}

/// Those of the sort `T`.
pub struct Objects<'a, T>(Network<'a>, PhantomData<T>);

impl Ucloud {
    /// The region that it is connected to.
    pub fn region(&self) -> &str {
        &self.region
    }

    /// Its VPCs, subnets, firewalls, EIPs or links.
    pub fn objects<'a, T>(&'a self, run: &'a Run) -> Objects<'a, T> {
        Objects(Network { cloud: self, run }, PhantomData)
    }
}

impl<'a> Network<'a> {
    pub(super) fn region(self) -> &'a str {
        &self.cloud.region
    }

    pub(super) async fn read<Item: DeserializeOwned, T>(
        self,
        listing: Operation<Vec<Item>, Safe>,
        convert: impl Fn(Item) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.cloud.client.read(self.run, listing).await?.into_iter().map(convert).collect()
    }

    pub(super) async fn buy<T: Object, Reply: DeserializeOwned>(
        self,
        spec: &T::Spec,
        operation: Operation<Reply, Recoverable>,
        id_of: fn(Reply) -> Option<String>,
    ) -> Result<String> {
        // There was none such just before, so one that shows now is this one.
        let look = || async {
            Ok(T::list(self, None).await?.iter().find(|it| it.is_meant(spec)).map(|it| it.heading().id.clone()))
        };
        self.cloud.client.buy(self.run, operation, id_of, look).await
    }

    /// The object with this id. `None` means that it certainly does not exist.
    pub(super) async fn get<T: Object>(self, id: &str) -> Result<Option<T>> {
        if !is_id(id) {
            return Ok(None);
        }
        Ok(T::list(self, Some(id)).await?.into_iter().find(|object| object.heading().id == id))
    }

    /// Sends a write, and waits until the object with this id `shows` its effect or is gone.
    pub(super) async fn write<T: Object>(self, id: &str, write: &Write, shows: impl Fn(&T) -> bool) -> Result<()> {
        let is_done = || async { Ok(self.get::<T>(id).await?.as_ref().is_none_or(&shows)) };
        let written = self.cloud.client.write_and_await(self.run, write, is_done).await;
        self.cloud.refresh();
        written
    }
}

#[async_trait]
impl<T: Object> Reconcile for Objects<'_, T> {
    type Argument = &'static str;
    type Spec = T::Spec;
    type Observed = T;
    type Action = Write;

    fn run(&self) -> &Run {
        self.0.run
    }

    async fn observe(&self, id: &str, _: Option<&T>) -> Outcome<Option<T>> {
        Ok(self.0.get(id).await?)
    }

    fn plan(&self, have: &T, spec: &T::Spec) -> Outcome<Plan<Write, &'static str>> {
        Ok(have.steps(spec)?.into_iter().collect())
    }

    async fn vet(&self, have: &T, spec: &T::Spec, _: &Plan<Write, &'static str>, stage: Stage) -> Outcome<()> {
        match have.check_change(self.0, spec).await {
            Err(failure) if stage != Stage::Apply => {
                self.0.run.warn(&format!(
                    "its update may fail: {}\nIt does, unless this run clears that first.",
                    failure.reason()
                ));
                Ok(())
            }
            checked => checked,
        }
    }

    async fn perform(&self, have: &T, spec: &T::Spec, write: &Write) -> Outcome<()> {
        let is_needed = |now: &T| now.steps(spec).is_ok_and(|steps| steps.iter().any(|step| step.action == *write));
        Ok(self.0.write(&have.heading().id, write, |now| !is_needed(now)).await?)
    }
}

#[async_trait]
impl<T: Object> Kind for Objects<'_, T> {
    fn key(&self) -> &'static str {
        T::KEY
    }

    fn id<'a>(&self, have: &'a T) -> &'a str {
        &have.heading().id
    }

    async fn find(&self, id_or_name: &str) -> Outcome<T> {
        let all = T::list(self.0, None).await?;
        let found = all.iter().filter(|it| it.heading().id == id_or_name || it.heading().name == id_or_name);
        let names = all.iter().map(T::heading).map(|it| if it.name.is_empty() { it.id.as_str() } else { &it.name });
        only_match((T::KIND, "name"), id_or_name, found.cloned().collect(), |it: &T| &it.heading().id, names)
    }

    async fn namesakes(&self, spec: &T::Spec) -> Outcome<Vec<Namesake>> {
        let classify = |other: T| {
            let stamp = other.heading().stamp().filter(|_| other.steps(spec).is_ok());
            let relation = stamp.map_or(Relation::Conflicting, |stamp| Relation::Resumable(stamp.owner));
            Namesake { id: other.heading().id.clone(), relation }
        };
        Ok(T::list(self.0, None).await?.into_iter().filter(|it| it.is_meant(spec)).map(classify).collect())
    }

    async fn check_creation(&self, spec: &T::Spec, leaving: &[String], _: Stage) -> Outcome<()> {
        T::check_new(self.0, spec, leaving).await
    }

    async fn add(&self, spec: &T::Spec, created: Created<'_>) -> Outcome<String> {
        let id = T::make(self.0, spec).await?;
        created(&id);
        wait(self.0.run, "it to be listed", || async { Ok(Poll::when(self.0.get::<T>(&id).await?.is_some())) }).await?;
        self.0.cloud.refresh();
        Ok(id)
    }

    async fn remove(&self, have: &T) -> Outcome<()> {
        Ok(self.0.write(&have.heading().id, &have.removal(self.0).await?, |_: &T| false).await?)
    }
}
