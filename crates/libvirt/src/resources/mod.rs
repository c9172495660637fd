//! Objects that exist, under one name, on every host of a site: networks and pools.
//!
//! A pool has no place for a mark, so the UUID of either kind is derived from its owner. That tells what an interrupted
//! run has begun from a stranger's namesake.

mod network;
mod pool;

use std::marker::PhantomData;

use async_trait::async_trait;
use glebe_core::{Error, Owner, Result, Run};
use glebe_reconcile::{
    Change, Created, Failure, Kind, Lifecycle, Namesake, Outcome, Plan, Problem, Reconcile, Relation, Stage, Step,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use self::network::{Mode, Network, NetworkSpec, Reservation, Wiring};
pub use self::pool::{POOL_KINDS, PoolSpec, StoragePool};
use crate::cluster::as_obstacle;
use crate::host::Host;
use crate::{Libvirt, RULES};

const NAME: &str = "name";

/// One object as the hosts that answer have it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Everywhere<T> {
    /// Its name, which is its id.
    pub name: String,
    /// As the first host that has it does.
    pub settings: T,
    hosts: Vec<(String, Option<OnHost<T>>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OnHost<T> {
    uuid: String,
    is_running: bool,
    autostarts: bool,
    settings: T,
}

/// What a user asks of one.
#[derive(Clone, Debug, Default)]
pub struct Wanted<Spec> {
    /// Its name, once that is known.
    pub name: Option<String>,
    /// The rest.
    pub settings: Spec,
}

/// One write on one host.
#[derive(Clone, Debug, PartialEq)]
enum Work<T, Edit> {
    Define(T),
    Edit(Edit),
    Autostart,
    Start,
}

/// An edit with the argument that asks for it, and its sentence.
type Edits<Edit> = Vec<(Edit, &'static str, String)>;

/// What sets a kind apart.
#[async_trait]
trait Definition: Clone + PartialEq + Send + Sync + 'static {
    const NOUN: &'static str;
    type Spec: Send + Sync;
    type Edit: Clone + PartialEq + Send + Sync;

    /// The settings of the object `name`, where what `spec` leaves out follows `base`.
    fn of(name: &str, spec: &Self::Spec, base: Option<&Self>) -> Outcome<Self>;
    fn edits(&self, wanted: &Self, spec: &Self::Spec) -> Outcome<Edits<Self::Edit>>;

    async fn read(host: Host<'_>, run: &Run, name: &str) -> Result<Option<OnHost<Self>>>;
    /// Refuses what the host would. It writes nothing.
    async fn check(host: Host<'_>, run: &Run, name: &str, work: &Work<Self, Self::Edit>) -> Result<()>;
    async fn perform(host: Host<'_>, run: &Run, name: &str, uuid: Uuid, work: &Work<Self, Self::Edit>) -> Result<()>;
    async fn check_unused(host: Host<'_>, run: &Run, name: &str) -> Result<()>;
    async fn remove(host: Host<'_>, run: &Run, name: &str, is_running: bool) -> Result<()>;
}

struct Objects<'a, T> {
    site: &'a Libvirt,
    run: &'a Run,
    kind: PhantomData<T>,
}

impl Libvirt {
    /// Its networks.
    pub fn networks<'a>(&'a self, run: &'a Run) -> Box<dyn Lifecycle<Wanted<NetworkSpec>, Everywhere<Network>> + 'a> {
        Box::new(Objects::<Network> { site: self, run, kind: PhantomData })
    }

    /// Its pools.
    pub fn storage_pools<'a>(
        &'a self,
        run: &'a Run,
    ) -> Box<dyn Lifecycle<Wanted<PoolSpec>, Everywhere<StoragePool>> + 'a> {
        Box::new(Objects::<StoragePool> { site: self, run, kind: PhantomData })
    }
}

fn uuid_of(owner: Option<Owner>, name: &str) -> Uuid {
    owner.map_or_else(Uuid::new_v4, |owner| Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{owner} {name}").as_bytes()))
}

impl<T: Definition> Objects<'_, T> {
    async fn check(
        &self,
        host: Host<'_>,
        name: &str,
        work: &Work<T, T::Edit>,
        change: &Change<&'static str>,
    ) -> Outcome<()> {
        let obstacle = as_obstacle(T::check(host, self.run, name, work).await.map_err(|error| host.blame(error)))?;
        obstacle.map_or(Ok(()), |reason| Err(Problem::refusing(change, reason).into()))
    }
}

#[async_trait]
impl<T: Definition> Reconcile for Objects<'_, T> {
    type Argument = &'static str;
    type Spec = Wanted<T::Spec>;
    type Observed = Everywhere<T>;
    type Action = (String, Work<T, T::Edit>);

    fn run(&self) -> &Run {
        self.run
    }

    async fn observe(&self, id: &str, _: Option<&Everywhere<T>>) -> Outcome<Option<Everywhere<T>>> {
        let answers = self.site.ask(self.run, |host| T::read(host, self.run, id)).await?;
        let Some(settings) = answers.given.iter().find_map(|(_, it)| Some(it.as_ref()?.settings.clone())) else {
            return Ok(answers.all().map(|_| None)?);
        };
        let hosts = answers.given.into_iter().map(|(host, it)| (host.name().to_owned(), it)).collect();
        Ok(Some(Everywhere { name: id.into(), settings, hosts }))
    }

    fn plan(&self, have: &Everywhere<T>, spec: &Self::Spec) -> Outcome<Plan<Self::Action, &'static str>> {
        if spec.name.as_ref().is_some_and(|name| *name != have.name) {
            return Err(Failure::at(NAME, format!("libvirt cannot rename a {}", T::NOUN), "Declare another one."));
        }
        let mut steps = Vec::new();
        for (host, present) in &have.hosts {
            let wanted =
                T::of(&have.name, &spec.settings, Some(present.as_ref().map_or(&have.settings, |it| &it.settings)))?;
            let mut work = match present {
                None => vec![(Work::Define(wanted), NAME, "define it".to_owned())],
                Some(it) => it
                    .settings
                    .edits(&wanted, &spec.settings)?
                    .into_iter()
                    .map(|it| (Work::Edit(it.0), it.1, it.2))
                    .collect(),
            };
            let lacks = |has: fn(&OnHost<T>) -> bool| !present.as_ref().is_some_and(has);
            work.extend(lacks(|it| it.autostarts).then(|| (Work::Autostart, NAME, "have it start at boot".into())));
            work.extend(lacks(|it| it.is_running).then(|| (Work::Start, NAME, "start it".into())));
            let place = if self.site.is_cluster { format!(" on `{host}`") } else { String::new() };
            steps.extend(work.into_iter().map(|(work, argument, sentence)| Step {
                action: (host.clone(), work),
                changes: vec![Change::live(argument, sentence + &place)],
            }));
        }
        Ok(Plan { steps })
    }

    fn waits_for(&self, _: &Everywhere<T>, later: &Self::Action, earlier: &Self::Action) -> bool {
        later.0 == earlier.0
    }

    async fn vet(
        &self,
        have: &Everywhere<T>,
        _: &Self::Spec,
        plan: &Plan<Self::Action, &'static str>,
        _: Stage,
    ) -> Outcome<()> {
        for Step { action: (host, work), changes } in &plan.steps {
            for change in changes {
                self.check(self.site.host_named(host)?, &have.name, work, change).await?;
            }
        }
        Ok(())
    }

    async fn perform(&self, have: &Everywhere<T>, _: &Self::Spec, (host, work): &Self::Action) -> Outcome<()> {
        let host = self.site.host_named(host)?;
        let done = T::perform(host, self.run, &have.name, uuid_of(self.run.owner(), &have.name), work).await;
        host.outdate_readings();
        Ok(done?)
    }
}

#[async_trait]
impl<T: Definition> Kind for Objects<'_, T> {
    fn key(&self) -> &'static str {
        NAME
    }

    fn id<'a>(&self, have: &'a Everywhere<T>) -> &'a str {
        &have.name
    }

    async fn find(&self, name: &str) -> Outcome<Everywhere<T>> {
        let missing = || Failure::at(NAME, format!("no {} has that name", T::NOUN), "Check it with `virsh`.");
        self.observe(name, None).await?.ok_or_else(missing)
    }

    async fn namesakes(&self, spec: &Self::Spec) -> Outcome<Vec<Namesake>> {
        let Some(name) = &spec.name else { return Ok(Vec::new()) };
        let found = self.site.ask(self.run, |host| T::read(host, self.run, name)).await?.all()?;
        let uuids: Vec<_> = found.into_iter().filter_map(|(_, it)| Some(it?.uuid)).collect();
        let owner = self.run.owner();
        let is_own = uuids.iter().all(|uuid| *uuid == uuid_of(owner, name).to_string());
        let relation = if is_own { Relation::Resumable(owner) } else { Relation::Conflicting };
        Ok(Vec::from_iter((!uuids.is_empty()).then(|| Namesake { id: name.clone(), relation })))
    }

    async fn check_creation(&self, spec: &Self::Spec, _: &[String], stage: Stage) -> Outcome<()> {
        let Some(name) = spec.name.as_ref().filter(|_| stage != Stage::Draft) else { return Ok(()) };
        let reserved = || {
            (name == crate::cluster::DRAINED || name == crate::domain::nics::USER)
                .then(|| format!("`{name}` has a meaning of its own"))
        };
        if let Some(objection) = RULES.vm_name.objection(name).or_else(reserved) {
            return Err(Failure::at(NAME, objection, "Choose another name."));
        }
        let (work, change) = (Work::Define(T::of(name, &spec.settings, None)?), Change::live(NAME, "define it"));
        for host in self.site.each_host() {
            self.check(host, name, &work, &change).await?;
        }
        Ok(())
    }

    /// The plan then sees to the other hosts.
    async fn add(&self, spec: &Self::Spec, created: Created<'_>) -> Outcome<String> {
        let (Some(name), Some(host)) = (&spec.name, self.site.each_host().next()) else {
            return Err(Failure::at(NAME, "it needs a name", ""));
        };
        let work = Work::Define(T::of(name, &spec.settings, None)?);
        T::perform(host, self.run, name, uuid_of(self.run.owner(), name), &work).await?;
        created(name);
        Ok(name.clone())
    }

    async fn remove(&self, have: &Everywhere<T>) -> Outcome<()> {
        self.site.ask(self.run, |host| T::check_unused(host, self.run, &have.name)).await?.all()?;
        for (name, present) in &have.hosts {
            let (host, Some(present)) = (self.site.host_named(name)?, present) else { continue };
            T::remove(host, self.run, &have.name, present.is_running).await.map_err(|error| host.blame(error))?;
            host.outdate_readings();
        }
        Ok(())
    }
}

fn still_used(by: Vec<&str>) -> Result<()> {
    if by.is_empty() {
        Ok(())
    } else {
        Err(Error::refused(format!("It is still used by {}.", glebe_core::text::quoted_list(by))))
    }
}
