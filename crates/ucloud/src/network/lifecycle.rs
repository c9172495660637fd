//! Makes, changes and deletes an object: read it, take the first edit of its plan, and again until the plan is empty.

use glebe_core::text::suggest;
use glebe_core::{Error, Impact, Poll, Result, Run, wait};
use glebe_vm::Catalog;
use serde::de::DeserializeOwned;

use super::{Edit, Fault, Object, Outcome, refusal};
use crate::Ucloud;
use crate::api::wire::{Operation, Recoverable, Safe};
use crate::observe::{is_id, vanished};

/// The work on one region's objects.
#[derive(Clone, Copy)]
pub struct Network<'a> {
    pub(super) cloud: &'a Ucloud,
    pub(super) run: &'a Run,
}

impl Ucloud {
    /// Its network objects.
    pub fn network<'a>(&'a self, run: &'a Run) -> Network<'a> {
        Network { cloud: self, run }
    }
}

impl<'a> Network<'a> {
    /// The region.
    pub fn region(self) -> &'a str {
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
    pub async fn get<T: Object>(self, id: &str) -> Result<Option<T>> {
        if !is_id(id) {
            return Ok(None);
        }
        Ok(T::list(self, Some(id)).await?.into_iter().find(|object| object.heading().id == id))
    }

    /// The one object with this id or name.
    pub async fn find<T: Object>(self, id_or_name: &str) -> Result<T> {
        let all = T::list(self, None).await?;
        let found: Vec<_> = all
            .iter()
            .filter(|it| [&it.heading().id, &it.heading().name].iter().any(|key| *key == id_or_name))
            .collect();
        let keys = all.iter().map(T::heading).map(|it| if it.name.is_empty() { it.id.as_str() } else { &it.name });
        match found.as_slice() {
            [only] => Ok((*only).clone()),
            [] => {
                Err(Error::invalid(format!("no {} has that id or name", T::KIND)).with_hint(suggest(id_or_name, keys)))
            }
            several => {
                let ids = glebe_core::text::quoted_list(several.iter().map(|it| &it.heading().id));
                Err(Error::invalid(format!("{} have that name", several.len()))
                    .with_hint(format!("Choose one by its id: {ids}.")))
            }
        }
    }

    /// Checks that `spec` can be made once the object with the id `leaving` has gone. Returns an earlier try at it.
    pub async fn check_creation<T: Object>(self, spec: &T::Spec, leaving: Option<&str>) -> Outcome<Option<T>> {
        let mut all = T::list(self, None).await?.into_iter();
        match all.find(|it| it.is_meant(spec) && Some(it.heading().id.as_str()) != leaving) {
            Some(earlier) if earlier.heading().is_stamped() && earlier.edits(spec).is_ok() => Ok(Some(earlier)),
            Some(rival) => {
                let id = rival.heading().id.clone();
                let fault = refusal(
                    T::KEY,
                    format!("it already exists, with id {id}"),
                    &format!("If it is meant to be a second one, choose another `{}`.", T::KEY),
                );
                Err(Fault { existing: Some(id), ..fault })
            }
            None => T::check_new(self, spec, leaving).await.map(|()| None),
        }
    }

    /// Makes an object, or finishes the one that an earlier try left.
    pub async fn create<T: Object>(self, spec: &T::Spec) -> Outcome<T> {
        let id = match self.check_creation::<T>(spec, None).await? {
            Some(earlier) => earlier.heading().id.clone(),
            None => {
                self.run.check_cancelled()?;
                T::make(self, spec).await?
            }
        };
        self.finish(&id, spec).await.map_err(|fault| {
            let hint = format!(
                "{} It was bought, as {id}, and is not in the state. The next apply finds it.",
                fault.cause.hint().unwrap_or_default()
            );
            Fault { cause: fault.cause.with_hint(hint.trim_start()), ..fault }
        })
    }

    async fn finish<T: Object>(self, id: &str, spec: &T::Spec) -> Outcome<T> {
        wait(self.run, "it to be listed", || async { Ok(Poll::when(self.get::<T>(id).await?.is_some())) }).await?;
        self.cloud.refresh();
        // Nothing uses it yet, so no edit can disturb anything.
        self.converge(id, spec, |_| true).await
    }

    /// Brings an object to `spec`. It stops rather than do harm that is not among the `announced` sentences.
    pub async fn update<T: Object>(self, id: &str, spec: &T::Spec, announced: &[String]) -> Outcome<T> {
        self.converge(id, spec, |edit| edit.impact == Impact::Live || announced.contains(&edit.sentence)).await
    }

    async fn converge<T: Object>(self, id: &str, spec: &T::Spec, is_allowed: impl Fn(&Edit) -> bool) -> Outcome<T> {
        let mut done = Vec::new();
        loop {
            let object: T = self.get(id).await?.ok_or_else(|| vanished(T::KIND))?;
            let edits = object.edits(spec)?;
            object.check_change(self, spec).await?;
            if let Some(Edit { argument, impact, sentence, .. }) = edits.iter().find(|edit| !is_allowed(edit)) {
                let message = format!("it changed after the plan was made, and this would now be {impact}: {sentence}");
                return Err(refusal(argument, message, "Plan again."));
            }
            let Some(edit) = edits.first() else { return Ok(object) };
            let is_needed =
                |now: T| now.edits(spec).is_ok_and(|edits| edits.iter().any(|other| other.sentence == edit.sentence));
            self.perform(edit, &mut done, || async { Ok(!self.get::<T>(id).await?.is_some_and(is_needed)) }).await?;
        }
    }

    /// Deletes an object. One that is gone already is no error.
    pub async fn delete<T: Object>(self, id: &str) -> Outcome<()> {
        let mut done = Vec::new();
        while let Some(object) = self.get::<T>(id).await? {
            let edit = object.removal(self).await?;
            let is_done = || async {
                let Some(now) = self.get::<T>(id).await? else { return Ok(true) };
                Ok(now.removal(self).await.map_err(|fault| fault.cause)?.sentence != edit.sentence)
            };
            self.perform(&edit, &mut done, is_done).await?;
        }
        Ok(())
    }

    /// Performs an edit, unless it is among those `done`: then UCloud's success was not one.
    async fn perform<Look: Future<Output = Result<bool>>>(
        self,
        edit: &Edit,
        done: &mut Vec<String>,
        is_done: impl Fn() -> Look,
    ) -> Outcome<()> {
        let failure =
            |cause| Fault { argument: Some(edit.argument), step: Some(edit.sentence.clone()), existing: None, cause };
        if done.contains(&edit.sentence) {
            return Err(failure(Error::failed("UCloud reported success, but the change is not there")));
        }
        self.run.check_cancelled().map_err(failure)?;
        self.cloud.client.write_and_await(self.run, &edit.operation, is_done).await.map_err(failure)?;
        done.push(edit.sentence.clone());
        self.cloud.refresh();
        Ok(())
    }
}
