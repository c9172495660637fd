//! The life of any [`Kind`] of object: previewed, made or resumed, changed under the guard, and deleted.

use async_trait::async_trait;
use glebe_core::Error;

use crate::{
    Argument, Change, Created, Failure, History, Kind, Namesake, Outcome, Permission, Relation, Stage, Subject,
    check_resumption, converge,
};

/// All that callers do with objects of one kind. Every [`Kind`] has it, and so keeps the same promises.
#[async_trait]
pub trait Lifecycle<Spec, Observed>: Send + Sync {
    /// The platform's id for the object.
    fn id_of<'a>(&self, have: &'a Observed) -> &'a str;

    /// The object with this id. `None` means that it certainly does not exist.
    async fn get(&self, id: &str, earlier: Option<&Observed>) -> Outcome<Option<Observed>>;

    /// The one object that a user means by this id or name.
    async fn look_up(&self, id_or_name: &str) -> Outcome<Observed>;

    /// Completes the spec of a new object, and returns what has its name. It writes nothing.
    async fn preview_namesakes(&self, spec: &mut Spec, stage: Stage) -> Outcome<Vec<Namesake>>;

    /// Checks that completed spec, given that the objects with the ids `leaving` go first. It writes nothing.
    async fn preview_creation(&self, spec: &Spec, leaving: &[String], stage: Stage) -> Outcome<()>;

    /// The changes that bring an object, as `seen` earlier, to the spec. It writes nothing.
    async fn preview(&self, seen: &Observed, spec: Spec, stage: Stage) -> Outcome<Vec<Change<&'static str>>>;

    /// Checks that an object can be deleted. It writes nothing.
    async fn preview_deletion(&self, id: &str, seen: Option<&Observed>) -> Outcome<()>;

    /// Makes an object, or finishes the one that an earlier try left.
    async fn create(&self, spec: Spec, created: Created<'_>) -> Outcome<Observed>;

    /// Makes the changes that [`Self::preview`] gives for `seen`. It stops rather than do more.
    async fn update(&self, seen: &Observed, spec: Spec) -> Outcome<Observed>;

    /// Deletes an object. One that is gone already is no error.
    async fn delete(&self, id: &str, earlier: Option<&Observed>) -> Outcome<()>;
}

#[async_trait]
impl<K: Kind> Lifecycle<K::Spec, K::Observed> for K {
    fn id_of<'a>(&self, have: &'a K::Observed) -> &'a str {
        self.id(have)
    }

    async fn get(&self, id: &str, earlier: Option<&K::Observed>) -> Outcome<Option<K::Observed>> {
        self.observe(id, earlier).await.map_err(named("reading it"))
    }

    async fn look_up(&self, id_or_name: &str) -> Outcome<K::Observed> {
        self.find(id_or_name).await.map_err(named("looking for it"))
    }

    async fn preview_namesakes(&self, spec: &mut K::Spec, stage: Stage) -> Outcome<Vec<Namesake>> {
        self.resolve(spec, None, stage).await.map_err(named(LOOKING_UP))?;
        self.namesakes(spec).await.map_err(named("looking for namesakes"))
    }

    async fn preview_creation(&self, spec: &K::Spec, leaving: &[String], stage: Stage) -> Outcome<()> {
        self.check_creation(spec, leaving, stage).await.map_err(named(CHECKING))
    }

    async fn preview(&self, seen: &K::Observed, mut spec: K::Spec, stage: Stage) -> Outcome<Vec<Change<&'static str>>> {
        self.resolve(&mut spec, Some(seen), stage).await.map_err(named(LOOKING_UP))?;
        let plan = self.plan(seen, &spec).map_err(Failure::by_name)?;
        self.vet(seen, &spec, &plan, stage).await.map_err(named(CHECKING))?;
        let by_name =
            |change: Change<K::Argument>| Change::new(Subject::by_name(change.subject), change.impact, change.sentence);
        Ok(plan.changes().cloned().map(by_name).collect())
    }

    async fn preview_deletion(&self, id: &str, seen: Option<&K::Observed>) -> Outcome<()> {
        self.check_deletion(id, seen).await.map_err(named(CHECKING))
    }

    async fn create(&self, mut spec: K::Spec, created: Created<'_>) -> Outcome<K::Observed> {
        let mut namesakes = self.preview_namesakes(&mut spec, Stage::Apply).await?;
        namesakes.retain(|namesake| namesake.relation != Relation::Unrelated);
        for Namesake { id, relation } in &namesakes {
            let Relation::Resumable(owner) = relation else {
                // A plan refuses these, so one that is here now has come since.
                let message = format!("it already exists, with id {id}, and has appeared since the plan");
                return Err(Failure::at(self.key(), message, "Plan again.").by_name());
            };
            check_resumption(self.key().name(), id, *owner, self.run().owner())?;
        }
        let earlier: Vec<_> = namesakes.into_iter().map(|namesake| namesake.id).collect();
        self.preview_creation(&spec, &earlier, Stage::Apply).await?;
        self.run().check_cancelled()?;
        let begun = match earlier.first() {
            Some(id) => self.resume(id, &spec, created).await,
            None => self.add(&spec, created).await,
        };
        bring_to(self, &begun.map_err(named("adding it"))?, None, &spec, Permission::Unlimited).await
    }

    async fn update(&self, seen: &K::Observed, mut spec: K::Spec) -> Outcome<K::Observed> {
        self.resolve(&mut spec, Some(seen), Stage::Apply).await.map_err(named(LOOKING_UP))?;
        let announced: Vec<_> = self.plan(seen, &spec).map_err(Failure::by_name)?.changes().cloned().collect();
        self.narrow(&mut spec, &announced);
        bring_to(self, self.id(seen), Some(seen), &spec, Permission::Announced(&announced)).await
    }

    async fn delete(&self, id: &str, earlier: Option<&K::Observed>) -> Outcome<()> {
        let Some(have) = self.get(id, earlier).await? else { return Ok(()) };
        self.run().check_cancelled()?;
        self.remove(&have).await.map_err(named("deleting it"))?;
        if self.get(id, Some(&have)).await?.is_none() {
            return Ok(());
        }
        let error = Error::failed("the platform reported success, but it is still there");
        Err(Failure::during("deleting it")(error.with_hint("Look at the platform's log, then run again.")))
    }
}

const LOOKING_UP: &str = "looking up what it refers to";
const CHECKING: &str = "checking it";

async fn bring_to<K: Kind>(
    kind: &K,
    id: &str,
    earlier: Option<&K::Observed>,
    spec: &K::Spec,
    permission: Permission<'_, K::Argument>,
) -> Outcome<K::Observed> {
    let have = kind.get(id, earlier).await?.ok_or_else(Failure::vanished)?;
    let converged = converge(kind, (id, have), spec, permission, &mut History::default()).await;
    converged.map_err(named("reading it"))?.ok_or_else(Failure::vanished)
}

fn named<A: Argument>(activity: &'static str) -> impl FnOnce(Failure<A>) -> Failure {
    move |failure| failure.or_during(activity).by_name()
}
