//! The life cycle of a named object: make it stamped, take one step, read it again, and take the stamp off last.

use glebe_core::{Error, Result, Run};
use glebe_vm::Reference;

use super::kind::{choose_heading, differing};
use super::{Change, Fault, Heading, Kind, Outcome, Spec, Stage};
use crate::Ovirt;
use crate::client::Client;

const MOST_USERS_NAMED: usize = 12;

/// An engine's named objects, for the length of one run.
#[derive(Clone, Copy)]
pub struct Estate<'a> {
    pub(super) engine: &'a Ovirt,
    pub(super) client: &'a Client,
    pub(super) run: &'a Run,
}

impl Ovirt {
    /// Its networks, profiles, security groups, tags and affinity groups.
    pub fn estate<'a>(&'a self, run: &'a Run) -> Estate<'a> {
        Estate { engine: self, client: &self.client, run }
    }
}

impl Estate<'_> {
    /// The object with this id. `None` means that it certainly does not exist.
    pub async fn get<K: Kind>(self, id: &str, earlier: Option<&K>) -> Outcome<Option<K>> {
        let found = K::get(self, id, earlier).await.map_err(Fault::during("read it", None))?;
        if found.is_none() {
            self.engine.check_sees_all(self.run).await.map_err(Fault::during("read it", None))?;
        }
        Ok(found)
    }

    /// The one object that is `wanted`, among those in the place of this name if one is given.
    pub async fn find<K: Kind>(self, wanted: &Reference, place: Option<&str>) -> Outcome<K> {
        let mut listed = self.list::<K>().await?;
        listed.retain(|heading| place.is_none_or(|place| heading.place.name == place));
        let scope = place.map(|place| format!(" {} `{place}`", K::PLACE)).unwrap_or_default();
        let argument = if wanted.name.is_some() { "name" } else { "id" };
        self.must_get(choose_heading::<K>(listed, wanted, &scope, argument)?.id(), None).await
    }

    /// The spec with its references checked and completed. It writes nothing.
    pub async fn resolve<K: Kind>(self, mut spec: K::Spec, have: Option<&K>, stage: Stage) -> Outcome<K::Spec> {
        K::resolve(self, &mut spec, have, stage).await?;
        Ok(spec)
    }

    /// The objects that stand where one of this resolved spec would go.
    pub async fn rivals<K: Kind>(self, spec: &K::Spec) -> Outcome<Vec<Heading>> {
        self.list_rivals::<K>(spec).await.map_err(Fault::during("look for namesakes", None))
    }

    async fn list_rivals<K: Kind>(self, spec: &K::Spec) -> Result<Vec<Heading>> {
        let Some((place, name)) = spec.place().zip(spec.labels().name.as_ref()) else { return Ok(Vec::new()) };
        let is_rival = |other: &Heading| {
            (place.is_empty() || other.place.id == place) && (K::IS_ALONE || other.named.name == *name)
        };
        Ok(K::headings(self).await?.into_iter().filter(is_rival).collect())
    }

    /// What an earlier try at this spec left, if that is the only rival. Any other rival is a fault.
    pub async fn earlier_try<K: Kind>(self, rivals: &[Heading], spec: &K::Spec) -> Outcome<Option<K>> {
        match rivals {
            [] => Ok(None),
            [only] if only.unfinished && Some(&only.named.name) == spec.labels().name.as_ref() => {
                let found: K = self.must_get(only.id(), None).await?;
                if found.changes(spec).is_ok() { Ok(Some(found)) } else { Err(Fault::Exists(only.id().into())) }
            }
            [first, ..] => Err(Fault::Exists(first.id().into())),
        }
    }

    /// Whether the request that makes an object of this spec has had its effect.
    pub(super) async fn is_begun<K: Kind>(self, spec: &K::Spec) -> Result<bool> {
        Ok(!self.list_rivals::<K>(spec).await?.is_empty())
    }

    /// Makes an object, or finishes the one that an earlier try left. `created` is told its id as soon as it has one.
    pub async fn create<K: Kind>(self, spec: K::Spec, created: &(dyn Fn(&str) + Sync)) -> Outcome<K> {
        let spec = self.resolve::<K>(spec, None, Stage::Apply).await?;
        let mut rivals = self.rivals::<K>(&spec).await?;
        if rivals.is_empty() {
            self.run.check_cancelled()?;
            let added = K::add(self, &spec).await;
            self.engine.forget_inventory();
            added.map_err(Fault::during("add it", None))?;
            // Ctrl-C must not keep the new object's id from the state.
            let shielded = self.run.shielded(std::time::Duration::from_secs(30));
            rivals = Estate { run: &shielded, ..self }.rivals::<K>(&spec).await?;
            if let [only @ Heading { unfinished: true, .. }] = rivals.as_slice() {
                created(only.id());
            }
        }
        let begun: K = self.earlier_try(&rivals, &spec).await?.ok_or_else(|| had_no_effect("add it", None))?;
        created(begun.heading().id());
        self.converge(begun, &spec, None).await
    }

    /// Brings an object that the plan saw as `seen` to the spec. It stops rather than do what the plan lacked.
    pub async fn update<K: Kind>(self, seen: &K, spec: K::Spec) -> Outcome<K> {
        let spec = self.resolve(spec, Some(seen), Stage::Apply).await?;
        let announced = seen.changes(&spec)?;
        let have = self.must_get(seen.heading().id(), Some(seen)).await?;
        if let Some(name) = differing(&spec.labels().name, &have.heading().named.name) {
            let is_elsewhere = |other: &Heading| spec.place() != Some("") && other.place != have.heading().place;
            let listed = self.list::<K>().await?;
            if let Some(other) = listed.iter().find(|other| other.named.name == *name && !is_elsewhere(other)) {
                let message = format!("the {} with id {} is called `{name}` already", K::KIND, other.id());
                return Err(Fault::at("name", message, "Choose another `name`."));
            }
        }
        self.converge(have, &spec, Some(&announced)).await
    }

    async fn converge<K: Kind>(self, mut have: K, spec: &K::Spec, announced: Option<&[Change<K::Step>]>) -> Outcome<K> {
        let is_allowed =
            |change: &Change<K::Step>| announced.is_none_or(|all| all.iter().any(|other| other.is(change)));
        let mut done: Vec<Change<K::Step>> = Vec::new();
        loop {
            let changes = have.changes(spec)?;
            if let Some(surprise) = changes.iter().find(|change| !is_allowed(change)) {
                let message = format!("it has changed since the plan, which did not say \"{}\"", surprise.sentence);
                return Err(Fault::at(surprise.argument, message, "Plan again."));
            }
            let Some(next) = changes.into_iter().next() else { return Ok(have) };
            if done.iter().any(|earlier| earlier.is(&next)) {
                return Err(had_no_effect(&next.sentence, Some(next.argument)));
            }
            self.run.check_cancelled()?;
            let performed = have.perform(self, &next.step, spec).await;
            self.engine.forget_inventory();
            performed.map_err(Fault::during(&next.sentence, Some(next.argument)))?;
            have = self.must_get(have.heading().id(), Some(&have)).await?;
            done.push(next);
        }
    }

    /// Deletes an object that nothing uses. One that is gone already is no error.
    pub async fn delete<K: Kind>(self, id: &str, earlier: Option<&K>) -> Outcome<()> {
        let Some(have) = self.get(id, earlier).await? else { return Ok(()) };
        let users = have.users(self).await.map_err(Fault::during("find what uses it", None))?;
        if !users.is_empty() {
            return Err(in_use(users).into());
        }
        self.run.check_cancelled()?;
        let removed = have.remove(self).await;
        self.engine.forget_inventory();
        removed.map_err(Fault::during("remove it", None))?;
        match self.is_gone(&have).await.map_err(Fault::during("read it", None))? {
            true => Ok(()),
            false => Err(had_no_effect("remove it", None)),
        }
    }

    pub(super) async fn is_gone<K: Kind>(self, object: &K) -> Result<bool> {
        Ok(K::get(self, object.heading().id(), Some(object)).await?.is_none())
    }

    async fn list<K: Kind>(self) -> Outcome<Vec<Heading>> {
        K::headings(self).await.map_err(Fault::during("list them", None))
    }

    /// The object with this id, which is expected to exist.
    pub async fn must_get<K: Kind>(self, id: &str, earlier: Option<&K>) -> Outcome<K> {
        let gone = || Error::failed("it no longer exists").with_hint("Plan again, with refresh.").into();
        self.get(id, earlier).await?.ok_or_else(gone)
    }
}

fn had_no_effect(step: &str, argument: Option<&'static str>) -> Fault {
    let cause = Error::failed("the request was accepted, but reading back shows no effect");
    Fault::during(step, argument)(cause.with_hint("Look at the engine's events, then run again."))
}

fn in_use(mut users: Vec<String>) -> Error {
    users.sort();
    users.dedup();
    let others = users.split_off(users.len().min(MOST_USERS_NAMED)).len();
    let others = if others > 0 { format!(" and {others} more") } else { String::new() };
    Error::refused(format!("it is in use by {}{others}", users.join(", "))).with_hint(
        "Take it out of use first, in an apply of its own. If this run destroys its users too, run it again, and \
         have them refer to this resource so that they go first.",
    )
}
